"""The package as a user gets it: a wheel, built from the sdist."""

import ast
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PACKAGES = {"cpslib", "cpsstudy", "cpscli"}
OPTIONAL_DISTRIBUTIONS = {"distributed", "nbgrader"}  # from the extras dask and grading


def read_files(directory, *names):
    """Map the relative path of each file at or under `names` to its content."""
    roots = [directory / name for name in names] or [directory]
    paths = [path for root in roots for path in (root, *root.rglob("*"))]
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and "__pycache__" not in path.parts
    }


def find_imported_packages(directory):
    packages = set()
    for path in directory.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                packages |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                packages.add(node.module.split(".")[0])
    return packages


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    """A directory with the wheel unpacked in it."""
    directory = tmp_path_factory.mktemp("wheel")
    build_command = [sys.executable, "-m", "hatchling", "build", "-d", directory, "-t"]
    subprocess.run([*build_command, "sdist"], cwd=ROOT, check=True)
    shutil.unpack_archive(next(directory.glob("*.tar.gz")), directory / "sdist")
    subprocess.run([*build_command, "wheel"], cwd=next(directory.glob("sdist/*")), check=True)
    shutil.unpack_archive(next(directory.glob("*.whl")), directory / "mes paquets é", "zip")
    return directory / "mes paquets é"


@pytest.mark.slow
def test_wheel_builds_and_copies_its_study_without_modifying_itself(
    site_directory, command, tmp_path, monkeypatch
):
    (tmp_path / "mon étude").mkdir()
    monkeypatch.chdir(tmp_path / "mon étude")
    monkeypatch.setenv("PYTHONPATH", str(site_directory))
    installed = read_files(site_directory)
    assert {name.split("/")[0].split("-")[0] for name in installed} == PACKAGES

    command("init", "copy").wait_for_exit()
    study = read_files(ROOT, "_config.yml", "_toc.yml", "book", "notebooks")
    assert read_files(Path("copy")) == {
        name: content for name, content in study.items() if not re.search(r"/\.|\.ipynb$", name)
    }

    command("build", "--only", "first_run").wait_for_exit()
    page = Path("_build/html/notebooks/imbalance/first_run.html").read_text("utf-8")
    assert "Loaded from a stored result." in page
    # Only the study inside the wheel refuses to record.
    assert "cpslib init" in command("build", "--record").wait_for_exit(1)
    assert read_files(site_directory) == installed


def test_wheel_declares_every_imported_library(site_directory):
    requirements = metadata.Distribution.at(next(site_directory.glob("*.dist-info"))).requires
    declared = OPTIONAL_DISTRIBUTIONS | {
        canonicalize_name(Requirement(line).name) for line in requirements if "extra ==" not in line
    }
    distributions = metadata.packages_distributions()
    undeclared = {
        package
        for package in find_imported_packages(site_directory) - sys.stdlib_module_names - PACKAGES
        if declared.isdisjoint(map(canonicalize_name, [package, *distributions[package]]))
    }
    assert undeclared == set()
