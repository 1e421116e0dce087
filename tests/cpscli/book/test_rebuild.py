"""Which notebooks a build runs again. Sphinx has no part in that, and is left out."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from cpscli.book import build, manifest
from cpscli.book.cache import BuildCache
from cpslib.datasets.simulated_plant import simulate_plant
from cpsstudy.options import BuildOptions

EXPERIMENT_NOTEBOOK = """\
# %%
from cpsstudy.experiments.plant_facts import SplitMap
from cpsstudy.runner import obtain

obtain([SplitMap(107)]);
"""
IMPORTING_NOTEBOOK = """\
# %% tags=["parameters"]
size = 1

# %%
import cpsstudy.papers
import helper
"""


@pytest.fixture
def rebuild(study, monkeypatch, capsys):
    """A function that builds the study, and returns the names of the notebooks that ran."""
    for name, text in {"one": EXPERIMENT_NOTEBOOK, "two": IMPORTING_NOTEBOOK, "helper": ""}.items():
        (study / "notebooks" / f"{name}.py").write_text(text)
    monkeypatch.setattr(
        build, "render_book", lambda study, cache, excerpt: cache.directory / "html"
    )

    def rebuild(*assignments, only=(), **options):
        build.build_book(only, assignments, None, BuildOptions(jobs=1, **options))
        return re.findall(r"^\[\d/\d\] (\w+)", capsys.readouterr().out, re.MULTILINE)

    return rebuild


def edit_keeping_mtime(file):
    """Change a file's content but not its mtime, as restoring a backup can."""
    status = file.stat()
    file.write_bytes(file.read_bytes() + b"\n")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.slow
def test_build_reruns_only_notebooks_whose_inputs_changed(
    study, package, rebuild, write_plant, tmp_path, monkeypatch
):
    data_directory = write_plant(simulate_plant(900), 107)
    assert rebuild(record=True) == ["one", "two"]

    for file in [*study.rglob("*.*"), *package.rglob("*.py"), *data_directory.iterdir()]:
        file.touch()
    edit_keeping_mtime(study / "book/index.md")
    edit_keeping_mtime(package / "cpslib/drift/tracker.py")  # which neither imports
    (study / "notebooks/results/another.json").write_text("{}")
    data_directory = Path(shutil.move(data_directory.parent, tmp_path / "moved"))
    monkeypatch.setenv("CPSLIB_DATA", str(data_directory))
    monkeypatch.setenv("CPSLIB_CACHE", str(tmp_path / "another cache"))
    assert rebuild() == []

    for file, notebook in [
        (study / "notebooks/two.py", "two"),
        (study / "notebooks/helper.py", "two"),
        (package / "cpsstudy/papers.py", "two"),
        (next(study.glob("notebooks/results/*/*.json")), "one"),
        (data_directory / "phm15/plant_107c.csv", "one"),
    ]:
        edit_keeping_mtime(file)
        assert rebuild() == [notebook], file

    upgraded_versions = manifest._get_library_versions() | {"matplotlib": "99"}
    assert manifest._get_library_versions()["matplotlib"] != "99"
    monkeypatch.setattr(manifest, "_get_library_versions", lambda: upgraded_versions)
    (study / "notebooks/one.py").unlink()
    assert rebuild() == ["two"]


@pytest.mark.slow
def test_rerun_has_own_cache_keyed_by_parameters(study, rebuild):
    (study / "notebooks/one.py").unlink()
    runs = [rebuild(*assignments) for assignments in ([], ["size=2"], ["size=2"], ["size=3"], [])]
    assert runs == [["two"], ["two"], [], ["two"], []]


@pytest.mark.slow
def test_edit_during_run_makes_notebook_stale(study, rebuild):
    (study / "notebooks/one.py").unlink()
    first_run_guard = "import os\nif not os.path.exists('done'):\n    os.mkdir('done')\n"
    (study / "notebooks/helper.py").write_text(
        first_run_guard + "    open('two.py', 'a').write('size = 2')"
    )
    assert [rebuild(), rebuild(), rebuild()] == [["two"], ["two"], []]


@pytest.mark.slow
def test_damaged_manifest_or_executed_notebook_is_rebuilt(study, rebuild):
    (study / "notebooks/one.py").write_text("# %%\n1")
    rebuild()
    next(study.rglob("*two.manifest")).write_bytes(b"\xff\0")
    assert rebuild() == ["two"]
    next(study.rglob("two.ipynb")).write_text("{")
    assert rebuild(only=["one"]) == ["one", "two"]


def test_interrupted_sphinx_directory_is_discarded(tmp_path):
    cache = BuildCache(tmp_path)
    state_survived = []
    for is_interrupted in (False, True, False):
        with suppress(KeyboardInterrupt), cache.open_sphinx_directory() as directory:
            state_survived.append((directory / "state").exists())
            (directory / "state").touch()
            if is_interrupted:
                raise KeyboardInterrupt
    assert state_survived == [False, True, False]
