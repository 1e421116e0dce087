import ast
import json
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
import yaml
from IPython.core.inputtransformer2 import TransformerManager

import cpslib
from cpscli.course import colab
from cpscli.course.handouts import find_course_notebooks, find_lessons, render_handout
from cpscli.report.preprocess import preprocess_sources

ROOT = Path(__file__).parents[3]
PAGE = "notebooks/course/lesson_1_accuracy.ipynb"


def build_lesson_page():
    """The lesson's title in the book, and the code of the notebook that the book offers."""
    files = preprocess_sources(ROOT, {PAGE: render_handout(find_lessons()[0]).encode()})
    cells = nbformat.reads(files[f"_static/notebooks/{Path(PAGE).name}"].decode(), 4).cells
    title = json.loads(files[PAGE])["cells"][0]["source"]
    return title, [cell.source for cell in cells if cell.cell_type == "code"]


def test_unpublished_book_does_not_mention_colab():
    title, code = build_lesson_page()
    assert "Colab" not in title.split("data-copy")[0] + "".join(code)


def test_published_lesson_has_button_and_installs_only_on_colab(monkeypatch):
    monkeypatch.setenv("CPSLIB_REPOSITORY", "some-one/fork")
    title, (first, *_) = build_lesson_page()
    assert f"colab.research.google.com/github/some-one/fork/blob/colab/{Path(PAGE).name}" in title
    calls = []
    shell = SimpleNamespace(run_line_magic=lambda *arguments: calls.append(" ".join(arguments)))
    code = TransformerManager().transform_cell(first)
    exec(code, {"get_ipython": lambda: shell})
    assert calls == []
    monkeypatch.setitem(sys.modules, "google.colab", shell)
    exec(code, {"get_ipython": lambda: shell})
    flags = "--quiet --no-deps --ignore-requires-python"
    assert calls[-1] == f"pip install {flags} git+https://github.com/some-one/fork"


def test_get_repository_rejects_url(monkeypatch):
    monkeypatch.setenv("CPSLIB_REPOSITORY", "https://github.com/some-one/fork")
    with pytest.raises(ValueError, match="must be OWNER/NAME"):
        build_lesson_page()


def test_workflow_sets_repository_and_pushes_colab_branch():
    jobs = yaml.safe_load((ROOT / ".github/workflows/pages.yml").read_bytes())["jobs"]
    assert any("CPSLIB_REPOSITORY" in step.get("env", {}) for step in jobs["build"]["steps"])
    assert jobs["colab"]["steps"][-1]["run"].split()[-1] == colab.BRANCH


def iterate_imports(path):
    """The modules that a file imports when it is loaded."""
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            for name in (alias.name for alias in node.names):
                is_public = node.module == "cpslib" and name in cpslib.__all__
                yield getattr(cpslib, name).__module__ if is_public else f"{node.module}.{name}"


def test_colab_installs_every_library_that_a_lesson_imports():
    pending_paths = find_course_notebooks()
    modules = set()
    while pending_paths:
        new_modules = set(iterate_imports(pending_paths.pop())) - modules
        modules |= new_modules
        paths = [ROOT / module.replace(".", "/") for module in new_modules]
        files = [path for p in paths for path in (p.with_suffix(".py"), p / "__init__.py")]
        pending_paths += filter(Path.is_file, files)
    libraries = {module.split(".")[0] for module in modules} - sys.stdlib_module_names
    distributions = metadata.packages_distributions()
    required = {
        distributions[library][0].lower().removesuffix("-cpu")
        for library in libraries - {"cpslib", "IPython"}
    }
    assert {"river", "torch"} < required <= set(colab.LIBRARIES.split())
