"""Step 5: builds simple_mul.c as a shared library, and loads its operator and its entry."""

import subprocess
import tempfile
from pathlib import Path

from step1_cases import show

import lanewise
from lanewise.testing import check

SOURCE = Path(__file__).with_name("simple_mul.c")


def build(source: Path, folder: Path) -> Path:
    library = folder / f"lib{source.stem}.so"
    flags = ["-std=c11", "-O2", "-Wall", "-Wextra", "-shared", "-fPIC", f"-I{lanewise.get_include()}"]
    linking = [f"-L{lanewise.get_library_dir()}", "-llanewise"]
    subprocess.run(["cc", *flags, source, *linking, "-o", library], check=True)
    return library


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        loaded = lanewise.load_library(build(SOURCE, Path(folder)))
    show(loaded.simple_mul)
    check(loaded.op_infos)
