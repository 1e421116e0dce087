"""The chapters on Wu et al., and the score explorer, in the browser."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cpsstudy.estimates import Estimate
from cpsstudy.experiments.fault_run import FaultRun
from cpsstudy.imbalance import grid, plans
from cpsstudy.paths import get_results_directory
from cpsstudy.records import Record

DIRECTORY = "notebooks/imbalance/"
CHAPTERS = sorted(file.stem for file in (Path(__file__).parents[2] / DIRECTORY).glob("*.py"))
MENUS = ("Data", "Method", "Window length", "Split", "Size")
PLANT_1 = {"plant": 1, "effort": "full"}


def select_options(page, *values):
    for name, value in zip(MENUS, values, strict=False):
        page.get_by_label(name, exact=True).select_option(str(value))


def load_headline_runs(protocol):
    return grid.run_grid(plans.BOOK_CONFIG.plan(["wLRCL-D"], protocol))


@pytest.mark.parametrize(
    ("choice", "fields"),
    [
        (("Plant 1", "wLRCL-D", 24, "Held out", "Wide"), {"protocol": "weeks", **PLANT_1}),
        (("Plant 1", "wLRCL", 48, "Authors' split", "Wide"), {"protocol": "paper", **PLANT_1}),
        (("Plant 31", "XGBoost", 24, "Random split", "Compact"), {"protocol": "random"}),
        (("SKAB", "CNN-D", 24, "Held out", "Compact"), {"protocol": "weeks", "dataset": "skab"}),
        (("Plant 31", "wLRCL-D", 24, "Authors' split", "Authors'"), {"effort": "paper"}),
    ],
)
def test_explorer_scores_match_records(visit, choice, fields):
    runs = grid.run_grid(grid.plan_runs(method=choice[1], window_length=choice[2], **fields))
    page = visit(DIRECTORY + "explore", "phone")
    select_options(page, *choice)
    expect(page.locator(".summary")).to_contain_text(f"Macro-F1 {grid.estimate_f1(runs):.2f}")
    classes = runs.classes[0]
    shown = page.locator(".matrix .count").all_inner_texts()
    assert list(map(int, shown)) == runs.counts.sum()[classes][:, classes].ravel().tolist()


def test_explorer_scores_match_menus_after_back(visit, book):
    page = visit(DIRECTORY + "explore")
    select_options(page, "Plant 1", "wLRCL-D", 24, "Held out")
    page.goto((book / f"{DIRECTORY}split.html").as_uri())
    page.go_back()
    split = page.get_by_label("Split", exact=True).input_value()
    runs = load_headline_runs({"Held out": "weeks", "Authors' split": "paper"}[split])
    expect(page.locator(".summary")).to_contain_text(f"Macro-F1 {grid.estimate_f1(runs):.2f}")


def load_explorer_runs(visit):
    values = visit(DIRECTORY + "explore").locator(".explorer").get_attribute("data-values")
    return json.loads(values)["runs"]


def test_explorer_offers_runs_of_main_chapters(visit):
    """It has no menu for the step, the loss or the code variant."""
    offered = {tuple(run["choice"]) for run in load_explorer_runs(visit)}
    shown = set()
    for chapter in ("first_run", "nine_methods", "rare_faults", "split", "fault_claims"):
        record_list = get_results_directory() / "used_by" / f"{chapter}.txt"
        for name in record_list.read_text(encoding="utf-8").split():
            run = Record.load(get_results_directory() / name).experiment
            if isinstance(run, FaultRun) and run.step == 2 and not run.train_labels_only:
                data = run.fault_data
                split = "Held out" if run.protocol == "weeks" else data.split_names[run.protocol]
                size = plans.SIZE_NAMES[run.effort]
                shown.add((data.title, run.method, str(run.window_length), split, size))
    # Twelve methods on two splits, nine and two at two more lengths, and three on two more splits.
    assert len(shown) == 12 * 2 + (9 + 2) * 2 + 3 * 2
    assert shown - offered == set()


def test_explorer_reports_leak_for_every_leaky_split(visit):
    for run in load_explorer_runs(visit):
        is_leaky = run["choice"][3] in ("Authors' split", "Random split")
        assert (run["figures"]["Leak"] != "none") == is_leaky
        assert not re.search(r"\b0%", run["figures"]["Leak"])


@pytest.mark.parametrize(
    ("chapter", "label", "scale", "format_spec"),
    [
        ("first_run", "first-run-scores", 1, ".2f"),
        ("split", "split-protocols", 1, ".2f"),
        ("fault_claims", "fault-claim-2", 1, ".2f"),
        ("window_length", "wu-table-4", 100, ".1f"),
        ("paper_tables", "paper-tables-4", 100, ".1f"),
    ],
)
def test_headline_score_is_equal_in_every_chapter(visit, chapter, label, scale, format_spec):
    draws = scale * grid.bootstrap_f1(load_headline_runs("paper"), weighted=True)
    expected = format(Estimate.from_samples(draws), format_spec)
    expect(visit(DIRECTORY + chapter).locator(f"figure#{label}")).to_contain_text(expected)


@pytest.mark.parametrize(
    ("chapter", "label"), [("nine_methods", "wu-table-3"), ("paper_tables", "paper-tables-3")]
)
def test_table_3_averages_three_lengths(visit, chapter, label):
    runs = grid.run_grid(plans.plan_table_3(plans.BOOK_CONFIG, ["wLRCL-D"]))
    by_length = runs.groupby("window_length").weighted_f1.mean()
    assert list(by_length.index) == [24, 48, 100]
    row = visit(DIRECTORY + chapter).locator(f"figure#{label} tr", has_text="wLRCL-D")
    expect(row).to_contain_text(f"{100 * by_length.mean():.1f} (")


def test_fig_9_shows_plant_1(visit):
    provenance = visit(DIRECTORY + "rare_faults").locator("#wu-fig-9 .provenance")
    expect(provenance).to_contain_text("plant 1, as in the paper")


@pytest.mark.parametrize("name", CHAPTERS)
def test_exhibits_show_no_raw_missing_values(visit, name):
    text = " ".join(visit(DIRECTORY + name).locator("figure.exhibit").all_inner_texts())
    assert text and not re.search(r"\b(None|nan|NaN|undefined)\b", text)


def test_leak_figure_is_legible_on_phone(visit):
    image = visit(DIRECTORY + "first_run", "phone").locator("#leak img")
    css_width = image.evaluate("image => image.naturalWidth") / 150 * 96  # from dots to CSS pixels
    assert 0.75 * css_width < image.bounding_box()["width"] <= 390


def test_explorer_provenance_names_each_dataset_once(visit):
    provenance = visit(DIRECTORY + "explore").locator("#explore-scores .provenance").inner_text()
    assert [provenance.count(name) for name in ("SKAB", "hydraulic", "Tennessee")] == [1, 1, 1]


def test_compute_source_is_shown_once_and_linked_elsewhere(book):
    pages = {name: (book / f"{DIRECTORY}{name}.html").read_text("utf-8") for name in CHAPTERS}
    printing = [name for name, html in pages.items() if FaultRun.compute.__doc__ in html]
    assert printing == ["first_run"]
    for name in ("nine_methods", "window_length", "rare_faults", "split", "four_data_sets"):
        assert "first_run.html#one-experiment" in pages[name]


def test_interval_does_not_wrap_on_phone(visit):
    intervals = visit(DIRECTORY + "nine_methods", "phone").locator("#wu-table-3 .interval")
    assert set(intervals.evaluate_all("all => all.map((i) => i.getClientRects().length)")) == {1}
