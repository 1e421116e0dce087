"""The chapters on IKASL, in a browser."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

IKASL = "notebooks/drift/ikasl"


@pytest.fixture
def explorer_steps(visit):
    """What the stepper says at each window, and how many nodes it draws there."""
    page = visit(IKASL, "phone")
    slider = page.get_by_role("slider", name="Window")
    steps = []
    slider.press("Home")
    for _ in range(int(slider.get_attribute("max"))):
        text = page.locator(".explorer .story").inner_text()
        steps.append((text, page.locator(".explorer circle.node").count()))
        slider.press("ArrowRight")
    return page, steps


def test_explorer_alarms_match_printed_events(explorer_steps):
    page, steps = explorer_steps
    alarms = [re.search(r"to (\d+) give.*the alarm: (.*)\.", text) for text, _ in steps]
    printed = page.locator(".output.stream").first.inner_text().strip().splitlines()
    assert [f"row {alarm[1]}: {alarm[2]}" for alarm in alarms if alarm] == printed
    page.get_by_role("button", name="Back", exact=True).click()
    expect(page.locator(".explorer .story")).to_contain_text(f"Window {len(steps) - 1} of")


def test_explorer_explains_every_rise(explorer_steps):
    page, steps = explorer_steps
    texts = [text for text, _ in steps]
    for text, following in pairwise(texts):
        if "above the threshold" in text:
            assert "alarm" in text
        if "No alarm yet" in text:
            assert "alarm" in following
    dismissed = sum("No alarm: " in text for text in texts)
    assert dismissed == page.locator(".explorer .dismissed").count() > 0


def test_explorer_node_counts_are_consistent(explorer_steps):
    _, steps = explorer_steps
    splits = 0
    for (_, drawn_before), (text, drawn) in pairwise(steps):
        numbers = re.search(r"give (\d+) .* had (\d+): (\d+) forgotten, (\d+) .*, (\d+) born", text)
        now, before, forgotten, split, born = map(int, numbers.groups())
        assert (before, now) == (drawn_before, drawn)
        assert before - forgotten + split + born == now
        splits += split
    assert splits > 0


def test_explorer_text_matches_slider_after_back(visit, book):
    page = visit(IKASL)
    slider = page.get_by_role("slider", name="Window")
    slider.press("End")
    page.goto((book / "notebooks/drift/sea.html").as_uri())
    page.go_back(wait_until="load")
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator(".explorer .story")).to_contain_text(f"Window {slider.input_value()} of")


@pytest.mark.parametrize(
    "chapter", ["sea", "activity", "drift_window_length", "energy", "drift_claims"]
)
def test_exhibits_show_no_python_missing_value(visit, chapter):
    exhibits = visit(f"notebooks/drift/{chapter}").locator("figure.exhibit").all_inner_texts()
    assert exhibits
    assert not re.findall(r"\b(?:None|nan|NaN|NaT|undefined)\b", " ".join(exhibits))
