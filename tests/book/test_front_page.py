"""The first screen gives each paper's claim, our finding and the reason, also on a phone."""

import re

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("size", ["desktop", "phone"])
def test_findings_are_in_first_viewport(visit, size):
    page = visit("book/index", size)
    for paper in ("faults", "drift"):
        for word in ("Claimed.", "Found.", "Why."):
            expect(page.locator(f".findings .{paper} p", has_text=word)).to_be_in_viewport(ratio=1)


def test_findings_and_bars_match_ledger(visit):
    page = visit("book/index")
    paragraphs = page.locator(".findings p", has_text=re.compile("^(Claimed|Found)"))
    quoted = re.findall(r"\d\.\d\d", " ".join(paragraphs.all_inner_texts()))
    assert quoted == page.locator("figure.headline .value").all_text_contents()
    ledger = visit("book/ledger")
    rows = ledger.locator("#wu-claim-2, #jayaratne-claim-5").all_inner_texts()
    ledger_text = re.sub(r"(?<![\d.])(\d\d)%", r"0.\1", " ".join(rows))  # one paper writes 90%
    *scores, dummy_score = quoted
    assert set(scores) <= set(re.findall(r"\d\.\d\d(?!\d)", ledger_text))
    activity_text = visit("notebooks/drift/activity").locator("article").first.inner_text()
    assert f"fixed times gets {dummy_score}" in " ".join(activity_text.split())
