import json
from dataclasses import asdict
from types import SimpleNamespace

import pytest

from cpscli.report.ledger import render_ledger, render_verdict_list
from cpsstudy.claims import Answer, Claim, Verdict

CLAIM = Claim(
    2,
    "A <title>",
    "its <words>",
    "Section 5",
    "Above 90%.",
    Answer(Verdict.PARTLY, "Plant 1.", "F1 ≥ 0.9.", ["F1: 0.74 (0.68–0.79)"], "wu-table-3"),
    Answer.not_testable("No data."),
)


class FakeChapters:
    def __getitem__(self, name):
        claims = json.loads(json.dumps([asdict(CLAIM)]))
        return SimpleNamespace(notebook=SimpleNamespace(page=name), get_glued_json=lambda _: claims)

    def get_exhibit(self, label):
        return SimpleNamespace(url=f"chapter.html#{label}")


@pytest.mark.parametrize(
    "expected",
    [
        '<tr id="wu-claim-2">',
        "<strong>2. A &lt;title&gt;</strong>",
        "<q>its &lt;words&gt;</q> (Section 5)",
        '<span class="verdict partly">partly</span>',
        'F1: 0.74 <span class="interval">(0.68–0.79)</span>',
        '<a href="chapter.html#wu-table-3">Evidence: Table 3</a>',
        "not testable</span><small>No data.</small>",
    ],
)
def test_render_ledger_shows_claim_and_both_answers(expected):
    assert expected in render_ledger(FakeChapters())


def test_render_verdict_list_links_to_ledger_row():
    html = render_verdict_list(FakeChapters())
    assert '<a href="ledger.html#jayaratne-claim-2">A &lt;title&gt;</a>' in html
    assert "Unseen data: not testable" in html
