"""The three packages: imports run one way."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE_ROOTS = {"cpslib": ROOT, "cpsstudy": ROOT / "notebooks", "cpscli": ROOT}
FILES = {
    ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file
    for package, root in PACKAGE_ROOTS.items()
    for file in (root / package).rglob("*.py")
}


def list_imports(file):
    """Every module that a file names in an import, also inside a function."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in FILES else node.module


IMPORTS = {module: set(list_imports(file)) for module, file in FILES.items()}


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("cpslib", ("cpsstudy", "cpscli")),
        ("cpsstudy", ("cpscli",)),
        *((f"cpscli.{name}", ("cpsstudy",)) for name in ("drift", "diagnosis", "io")),
        ("cpslib.faults", ("cpslib.drift", "cpslib.datasets", "cpslib.study", "matplotlib")),
        ("cpslib.drift", ("cpslib.faults", "cpslib.datasets", "cpslib.study", "matplotlib")),
    ],
)
def test_imports_run_one_way(package, forbidden):
    modules = [module for module in IMPORTS if module.startswith(package)]
    assert modules
    for module in modules:
        assert [name for name in IMPORTS[module] if name.startswith(forbidden)] == [], module


def test_imports_have_no_cycle():
    graph = {module: names & FILES.keys() for module, names in IMPORTS.items()}
    assert set(TopologicalSorter(graph).static_order()) == FILES.keys()


def test_minimum_versions_equal_pinned_versions():
    pins = (ROOT / "constraints.txt").read_text().lower().replace("_", "-").split()
    bounds = re.findall(r'"([\w-]+)>=([\w.]+)', (ROOT / "pyproject.toml").read_text())
    tested = {f"{name}=={version}" for name, version in bounds}
    assert "torch" in dict(bounds)
    assert tested <= set(pins)
