"""Keeps the tests away from the user's kernel cache, and sets up JAX as their oracle."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap

import pytest

# Set before any test module imports either library.
os.environ["LANEWISE_CACHE_DIR"] = tempfile.mkdtemp(prefix="lanewise-tests-")
os.environ["JAX_ENABLE_X64"] = "1"
os.environ["JAX_PLATFORMS"] = "cpu"
atexit.register(shutil.rmtree, os.environ["LANEWISE_CACHE_DIR"], ignore_errors=True)


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a fresh process with an empty kernel cache, and gives what it printed."""

    def run(script, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env={**os.environ, "LANEWISE_CACHE_DIR": str(tmp_path / "cache"), **environment},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
