"""The documented installs: the Makefile's choice of torch, and the light install."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
MOCK_INDEX = "file:///mock-index"
# Replaces both python3 and the virtual environment's python, and logs their arguments.
MOCK_PYTHON = """#!/bin/sh
echo "$*" >> calls.log
case "$*" in
  "-m venv .venv") mkdir -p .venv/bin && cp "$0" .venv/bin/python ;;
  *--index-url*) exit "$INDEX_STATUS" ;;
esac
"""
NEEDS_TORCH = {"lesson_4_building_lrcl", "lab_1_leakage"}


@pytest.fixture
def run_make(tmp_path):
    """Run `make` on a copy of the Makefile with mock tools, and return pip's arguments."""
    if not shutil.which("make"):
        pytest.skip("needs make")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)

    def run_make(target, system="Linux", has_gpu=False, is_reachable=True, index=MOCK_INDEX):
        scripts = {
            "mock-python": MOCK_PYTHON,
            "uname": f"#!/bin/sh\necho {system}\n",
            "nvidia-smi": f"#!/bin/sh\nexit {int(not has_gpu)}\n",
        }
        for name, script in scripts.items():
            (tmp_path / name).write_text(script)
            (tmp_path / name).chmod(0o755)
        environment = {
            "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
            "INDEX_STATUS": str(int(not is_reachable)),
        }
        command = ["make", target, "PYTHON=mock-python", f"TORCH_CPU_INDEX={index}"]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
        _, *pip_calls = (tmp_path / "calls.log").read_text().splitlines()
        return [call.partition("--constraint constraints.txt ")[2] for call in pip_calls]

    return run_make


@pytest.mark.parametrize("is_reachable", [True, False])
def test_make_tries_cpu_torch_once_without_gpu_and_then_installs(run_make, is_reachable):
    assert run_make(".venv/installed", is_reachable=is_reachable) == [
        f"--index-url {MOCK_INDEX} --retries 0 --timeout 5 --no-deps torch",
        "--editable .",
    ]


@pytest.mark.parametrize("options", [{"has_gpu": True}, {"system": "Darwin"}, {"index": ""}])
def test_make_skips_cpu_torch_where_it_does_not_apply(run_make, options):
    assert run_make(".venv/installed-test", **options) == ["--editable .", "--editable .[test]"]


def test_make_light_install_skips_the_dependencies_of_cpslib(run_make):
    assert run_make(".venv/installed-light") == ["--group light", "--no-deps --editable ."]


def find_light_distributions():
    """Return the group `light` with all that it requires, as far as that is installed here."""
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["dependency-groups"]
    pending = list(groups["light"])
    names = set()
    while pending:
        requirement = Requirement(pending.pop())
        name = canonicalize_name(requirement.name)
        if name not in names and (not requirement.marker or requirement.marker.evaluate()):
            names.add(name)
            for distribution in metadata.distributions(name=name):
                pending += distribution.requires or []
    return names


def test_light_group_has_no_gpu_library():
    names = find_light_distributions()
    assert {"jupyterlab", "scipy"} < names
    assert not [name for name in names if name.startswith(("torch", "xgboost", "nvidia", "cuda"))]


@pytest.mark.slow
def test_light_group_suffices_for_course_command_and_notebook_imports(tmp_path):
    available = find_light_distributions() | {"cpslib"}
    blocked_packages = [
        package
        for package, distributions in metadata.packages_distributions().items()
        if available.isdisjoint(map(canonicalize_name, distributions))
    ]
    assert "torch" in blocked_packages
    imports = [
        ast.unparse(node)
        for source in sorted(ROOT.glob("notebooks/course/*.py"))
        if source.stem not in NEEDS_TORCH
        for node in ast.parse(source.read_bytes()).body
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    script = f"""
import sys
from importlib.machinery import PathFinder

class LightFinder(PathFinder):
    @classmethod
    def find_spec(cls, name, *arguments):
        if name not in {json.dumps(blocked_packages)}:
            return super().find_spec(name, *arguments)

sys.meta_path[sys.meta_path.index(PathFinder)] = LightFinder
{"\n".join(imports)}
from cpslib.study.course.answers import submit
from cpscli.main import app
app(["course", "lessons"])
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "lessons/lesson_1_accuracy.ipynb").is_file()
