import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import cpslib
from cpslib.drift.jit import jit

CALLER = """
from cpslib.drift.callee import get_value
from cpslib.drift.jit import jit

@jit()
def call_callee():
    return get_value()

print(call_callee(), sum(call_callee.stats.cache_hits.values()))
"""
CALLEE = (
    "from cpslib.drift.jit import jit_internal\n@jit_internal()\ndef get_value():\n    return {}\n"
)


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with a compiled function that calls one in another file."""
    directory = tmp_path / "site" / "cpslib" / "drift"
    directory.mkdir(parents=True)
    shutil.copy(Path(cpslib.__file__).parent / "drift" / "jit.py", directory)
    (directory.parent / "__init__.py").touch()
    (directory / "caller.py").write_text(CALLER)
    (directory / "callee.py").write_text(CALLEE.format(1))
    return directory


def run_caller(package, cache):
    return subprocess.check_output(
        [sys.executable, "-B", "-m", "cpslib.drift.caller"],
        cwd=package.parents[1],
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        text=True,
    ).split()


def test_jit_reuses_cache_until_any_source_changes(package, tmp_path):
    assert run_caller(package, tmp_path / "numba") == ["1", "0"]
    assert run_caller(package, tmp_path / "numba") == ["1", "1"]
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run_caller(package, tmp_path / "numba") == ["2", "0"]


def test_jit_writes_nothing_in_package_without_cache_directory(package, tmp_path):
    (tmp_path / "file").touch()
    assert run_caller(package, tmp_path / "file") == ["1", "0"]
    assert not list(package.rglob("*.nb?"))


def test_jit_leaves_cache_directory_of_other_functions():
    def return_one():
        return 1

    default_path = numba.njit(cache=True)(return_one).stats.cache_path
    cache_path = Path(jit()(return_one).stats.cache_path)
    assert numba.njit(cache=True)(return_one).stats.cache_path == default_path != str(cache_path)
    assert not cache_path.is_relative_to(Path(cpslib.__file__).parent)
