import json
import re
from dataclasses import asdict

import numpy as np
import pytest

from cpsstudy.claims import (
    Answer,
    Claim,
    Verdict,
    combine_verdicts,
    format_tally,
    judge_at_least,
    judge_at_most,
)
from cpsstudy.estimates import Estimate

YES, PARTLY, NO, TOO_CLOSE, NOT_TESTABLE = Verdict


def make_claim(replicates, generalises):
    first = Answer(replicates, "experiment", "rule", ["F1: 0.50"], "figure-1")
    second = Answer(generalises, "experiment", "rule", ["F1: 0.25"], "figure-2")
    return Claim(3, "title", "it works", "Section 1", "0.9", first, second)


@pytest.mark.parametrize(
    ("threshold", "at_least", "at_most"),
    [
        (0.5, YES, NO),
        (1, YES, TOO_CLOSE),
        (2, TOO_CLOSE, TOO_CLOSE),
        (3, TOO_CLOSE, YES),
        (4, NO, YES),
    ],
)
def test_judge_requires_whole_interval(threshold, at_least, at_most):
    estimate = Estimate(2, 1, 3)
    assert judge_at_least(estimate, threshold) == at_least
    assert judge_at_most(estimate, threshold) == at_most


@pytest.mark.parametrize(("value", "expected"), [(0, NO), (2, YES), (np.nan, NOT_TESTABLE)])
def test_judge_at_least_without_interval(value, expected):
    assert judge_at_least(Estimate(value), 1) == expected


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([YES, YES], YES),
        ([YES, NO, TOO_CLOSE], PARTLY),
        ([PARTLY, NO], PARTLY),
        ([NO, TOO_CLOSE], NO),
        ([YES, TOO_CLOSE], TOO_CLOSE),
        ([YES, NOT_TESTABLE], NOT_TESTABLE),
    ],
)
def test_combine_verdicts(verdicts, expected):
    assert combine_verdicts(*verdicts) == expected


def test_format_tally_counts_every_claim_for_each_question():
    claims = [make_claim(verdict, NO) for verdict in [*Verdict, YES]]
    first, second = format_tally(claims).split(". ")
    assert re.findall(r"(\d) “(.*?)”", first) == [("2", "yes")] + [("1", v) for v in Verdict][1:]
    assert second.endswith("are 6 “no”.")


def test_claim_survives_json_round_trip():
    claim = make_claim(YES, PARTLY)
    restored = Claim.from_json(json.loads(json.dumps(asdict(claim))))
    assert restored == claim
    assert restored.generalises.verdict is PARTLY


def test_format_caption_gives_only_the_answer_of_that_exhibit():
    caption = make_claim(YES, NO).format_caption("figure-2")
    assert caption == "Claim 3: “it works”. Holds on unseen data? No — F1: 0.25."
