"""A researcher extends a copy of the study as the manual says, and never touches the library."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from cpscli.book.study_copy import copy_study
from cpscli.report.downloads import extract_python_blocks

MANUAL = (Path(__file__).parents[2] / "book" / "own_method.md").read_text("utf-8")
OWN_FILE, NEW_EXPERIMENT = extract_python_blocks(MANUAL)


@pytest.fixture
def study_copy(tmp_path, monkeypatch):
    copy_study(tmp_path / "study [2027]")
    monkeypatch.chdir(tmp_path / "study [2027]")


@pytest.mark.slow
def test_own_classifiers_appear_in_the_chapter(study_copy, command):
    assert len(OWN_FILE.splitlines()) < 20
    Path("notebooks/cpsstudy/own.py").write_text(OWN_FILE)
    (line,) = re.findall(r"^cpslib (build --only .*)", MANUAL, re.MULTILINE)
    command(*shlex.split(line)).wait_for_exit()
    page = Path("_build/rerun/html/notebooks/imbalance/nine_methods.html").read_text("utf-8")
    for name in ("Naive Bayes", "One layer", "LRCL-NearMiss"):
        assert re.search(rf"<t[dh][^>]*>{name}<", page)


@pytest.mark.slow
def test_notebook_experiment_is_recorded_and_edited_one_is_recomputed(study_copy, command):
    source = "from cpsstudy.experiments.plant_facts import PlantOverview\n"
    source += "(own,) = obtain([PlantOverview('simulated', 'quick')])\n"
    source += "print('ORIGIN', record.origin, 'KEYS', *own.result)"
    cells = f"# %% [markdown]\n# # Mine\n\n# %%\n{NEW_EXPERIMENT}\n\n# %%\n{source}\n"
    Path("notebooks/mine.py").write_text(cells)
    with open("_toc.yml", "a") as toc:
        toc.write("      - file: notebooks/mine\n")

    def build_and_read_output():
        command("build", "--only", "mine", "--record").wait_for_exit()
        return re.search("ORIGIN (?!<).*", Path("_build/html/notebooks/mine.html").read_text())[0]

    assert build_and_read_output().startswith("ORIGIN computed now")
    with open("notebooks/cpsstudy/experiments/plant_facts.py", "a") as file:
        file.write("\nclass PlantOverview(PlantOverview):\n    compute = lambda _: {'edited': 1}\n")
    assert build_and_read_output() == "ORIGIN recorded KEYS edited"


@pytest.mark.slow
def test_own_classifier_with_a_built_in_name_is_rejected(study_copy):
    Path("notebooks/cpsstudy/own.py").write_text(OWN_FILE.replace("Naive Bayes", "XGBoost"))
    process = subprocess.run(
        [sys.executable, "-c", "import cpsstudy.imbalance"], capture_output=True
    )
    assert b"'XGBoost', as the book does. Rename yours." in process.stderr
