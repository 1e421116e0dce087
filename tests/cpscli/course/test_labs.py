"""The labs as students get them. Tests have no data and no network, so they use the substitutes."""

import re

import nbformat
import numpy as np
import pytest

from cpscli.course.handouts import find_course_notebooks, render_handout
from cpslib.faults.task import EFFORTS
from cpslib.study.course.plant_lab import load_lab_plant
from cpslib.study.course.wrist_lab import load_recordings

LABS = {source.stem: source for source in find_course_notebooks() if source.stem.startswith("lab")}


def read_code_cells(name):
    cells = nbformat.reads(render_handout(LABS[name], solutions=True), 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


@pytest.mark.parametrize("name", LABS)
def test_book_uses_substitute_and_handout_asks_for_real_data(name):
    assert "\nuse_real_data = False" in LABS[name].read_text("utf-8")
    assert "use_real_data = True" in render_handout(LABS[name])


@pytest.mark.slow
def test_lab_1_without_data_says_so_and_shows_the_leak(run_cells, capsys):
    lab = run_cells(read_code_cells("lab_1_leakage"))
    output = capsys.readouterr().out
    assert "Plant 1 is unavailable, so a simulated plant replaces it" in output
    assert re.findall("[✓✗]", output) == ["✓"]
    assert not lab["split"].labelled[lab["is_held_out"]].any()
    assert lab["is_leaked"][lab["is_faulty"]].mean() > 0.9
    for model in ("wLRCL-D", "Nearest in time"):
        authors_recall, held_out_recall = (
            np.trace(counts[model][1:, 1:]) / counts[model][1:].sum()
            for counts in (lab["authors_counts"], lab["held_out_counts"])
        )
        assert authors_recall > 0.7 > 0.4 > held_out_recall


@pytest.mark.slow
def test_lab_2_without_data_says_so_and_shows_both_kinds_of_false_alarm(run_cells, capsys):
    lab = run_cells(read_code_cells("lab_2_window"))
    output = capsys.readouterr().out
    assert "PAMAP2 is unavailable, so simulated recordings replace it" in output
    assert re.findall("[✓✗]", output) == ["✓"]
    shortest, *middle, longest = lab["sweep"]["IKASL, paper's rule"]
    assert max(result.f1 for result in middle) > max(shortest.f1, longest.f1) + 0.2
    assert shortest.false_alarms > longest.false_alarms > 0
    test_f1 = {name: result.f1 for name, (_, _, result) in lab["results"].items()}
    assert test_f1["ConceptTracker"] > test_f1["Clock"] < test_f1["IKASL, paper's rule"]


@pytest.mark.slow
def test_labs_load_the_papers_data_only_when_asked(real_data):
    plant = load_lab_plant(use_real_data=True)
    assert (plant.readings.shape, plant.config) == ((113_202, 48), EFFORTS["full"])
    (recording,) = load_recordings([101], use_real_data=True)
    assert (recording.description, recording.rate) == ("PAMAP2 subject 101, wrist sensors", 100)
    assert len(np.unique(recording.labels)) == 9
    assert load_lab_plant(use_real_data=False).description.startswith("simulated")
    assert load_recordings([101], use_real_data=False)[0].description.startswith("simulated")
