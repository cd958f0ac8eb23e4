"""Both ways of installing work from outside the checkout. Each builds the library, so these run apart."""

import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "gradients.c"
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

# The same program as EXAMPLE.
MAIN_JOB = """
import lanewise
import lanewise.numpy as lnp

def loss(w, x, y):
    return (lnp.tanh(w @ x) - y) ** 2

each = lanewise.jit(lanewise.vmap(lanewise.grad(loss), in_axes=(None, 0, 0)))
arguments = lnp.array([0.5, -1]), lnp.arange(1.0, 7).reshape(3, 2), lnp.array([0.0, 1, 0])
print(each.lower(*arguments).compile()(*arguments))
"""

CLIENT_PROJECT = f"""
cmake_minimum_required(VERSION 3.21)
project(client C)
find_package(lanewise 0.1 REQUIRED)
foreach(library lanewise lanewise_static)
  add_executable(with_${{library}} "{EXAMPLE}")
  target_link_libraries(with_${{library}} lanewise::${{library}})
endforeach()
"""


def run(*command, folder):
    environment = {**ENVIRONMENT, "LANEWISE_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_right_gradients(printed):
    expected = []
    for x, y in [((1, 2), 0), ((3, 4), 1), ((5, 6), 0)]:
        predicted = math.tanh(0.5 * x[0] - x[1])
        expected += [2 * (predicted - y) * (1 - predicted**2) * element for element in x]
    assert [float(word) for word in re.findall(r"[^][\s]+", printed)] == pytest.approx(expected, abs=1e-8)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cmake")
    options = ["-DLANEWISE_TESTS=OFF", "-DCMAKE_INSTALL_LIBDIR=lib"]
    run("cmake", "-S", ROOT, "-B", "build", *options, folder=folder)
    run("cmake", "--build", "build", folder=folder)
    run("cmake", "--install", "build", "--prefix", folder / "prefix", folder=folder)
    return folder / "prefix"


@pytest.mark.parametrize("library", ["liblanewise.a", "liblanewise.so"])
def test_the_example_builds_cleanly_and_prints_the_right_gradients(prefix, library, tmp_path):
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include", f"-Wl,-rpath,{prefix}/lib"]
    run("cc", *flags, EXAMPLE, prefix / "lib" / library, "-lm", "-pthread", folder=tmp_path)
    assert_right_gradients(run("./a.out", folder=tmp_path))


def test_cmake_finds_both_libraries(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(CLIENT_PROJECT)
    run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", folder=tmp_path)
    run("cmake", "--build", ".", folder=tmp_path)
    for program in "./with_lanewise", "./with_lanewise_static":
        assert_right_gradients(run(program, folder=tmp_path))


@pytest.mark.parametrize("library, table", [("liblanewise.a", "--extern-only"), ("liblanewise.so", "-D")])
def test_exactly_the_declared_names_are_exported(prefix, library, table):
    listing = run("nm", table, "--defined-only", prefix / "lib" / library, folder=prefix)
    exported = set(re.findall(r"^[0-9a-f]+ \w (\S+)$", listing, re.M))
    headers = run("cc", "-E", "-Iinclude", "include/lanewise.h", folder=prefix)
    assert exported == set(re.findall(r'visibility\("default"\)\)\)[^;]*?\b(lw_\w+)\)?\(', headers))
    assert "lw_jit_with" in exported


def test_pip_installs_a_package_that_runs_the_main_job(tmp_path):
    run(sys.executable, "-m", "venv", "environment", folder=tmp_path)
    run("environment/bin/pip", "install", ROOT, folder=tmp_path)
    assert_right_gradients(run("environment/bin/python", "-W", "error", "-c", MAIN_JOB, folder=tmp_path))
    (package,) = tmp_path.glob("environment/lib/*/site-packages/lanewise")
    assert all((package / name).exists() for name in ["py.typed", "_core.pyi", "include/lanewise.h"])
    from_c = ROOT / "examples" / "simple_mul" / "step5_from_c.py"
    assert "D (3, 2) True" in run("environment/bin/python", "-B", from_c, folder=tmp_path)
