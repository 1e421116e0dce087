"""A run at the authors' full size takes hours on a processor, so none starts unless asked for."""

from pathlib import Path

import jupytext
import pytest

from cpsstudy.imbalance import grid
from cpsstudy.options import BuildOptions
from cpsstudy.store import RecordStore

CHAPTERS = Path(__file__).parents[3] / "notebooks" / "imbalance"


class PlannedError(Exception):
    """Stops a chapter once it has asked for its runs."""


@pytest.fixture
def plan_full_size_runs(monkeypatch):
    """Gives the full-size runs that a chapter asks for under some parameters."""

    def raise_planned(runs):
        raise PlannedError([run for run in runs if run.effort == "paper"])

    def plan_chapter(chapter, **parameters):
        variables = {}
        with pytest.raises(PlannedError) as stopped:
            for cell in jupytext.read(CHAPTERS / f"{chapter}.py").cells:
                exec(cell.source if cell.cell_type == "code" else "", variables)
                if "parameters" in cell.metadata.get("tags", ()):
                    variables |= parameters
        return stopped.value.args[0]

    monkeypatch.setattr(grid, "obtain", raise_planned)
    monkeypatch.setattr("cpslib.study.page.apply_style", lambda: None)
    return plan_chapter


@pytest.mark.parametrize("chapter", ["full_recipe", "explore"])
def test_chapter_plans_only_recorded_full_size_runs(plan_full_size_runs, chapter):
    runs = plan_full_size_runs(chapter)
    assert runs
    for parameters in (
        {"seeds": [0, 5]},
        {"seeds": [5]},
        {"methods": ["aLRCL", "wLRCL-D"]},
        {"window_lengths": [24, 32]},
        {"window_lengths": [32]},
        {"step": 4},
        {"plant": "simulated"},
        {"dataset": "skab"},
    ):
        runs += plan_full_size_runs(chapter, **parameters)
    store = RecordStore(BuildOptions())
    assert [run for run in runs if not store.get_path(run).is_file()] == []


def test_full_recipe_follows_parameters_at_paper_effort(plan_full_size_runs):
    runs = plan_full_size_runs(
        "full_recipe", effort="paper", methods=["CNN-D"], window_lengths=[32]
    )
    assert {(run.method, run.window_length) for run in runs} == {("CNN-D", 32)}
