from dataclasses import replace

import pytest

from cpsstudy.claims import Verdict
from cpsstudy.drift import jayaratne, jayaratne_claims
from cpsstudy.drift.activity_study import obtain_activity_records
from cpsstudy.experiments.energy import EnergyWeek
from cpsstudy.experiments.ikasl_choices import Ramps
from cpsstudy.experiments.sea import NEVER, ON_DRIFT, SeaDrifts, SeaLoop
from cpsstudy.runner import obtain

PERFECT_EVENTS = [[row, row, "abrupt", 1] for row in (15_500, 30_500, 45_500)]


def make_matches(*agreements):
    return {"matches": {index: {"agrees": each} for index, each in enumerate(agreements)}}


def make_accuracies(with_retraining):
    return {NEVER: {"accuracy": [0.5, 0.5]}, ON_DRIFT: {"accuracy": with_retraining}}


@pytest.mark.parametrize(
    ("judge", "experiment", "result", "expected"),
    [
        ("judge_sea_streams", SeaDrifts(), {"events": [PERFECT_EVENTS] * 2}, Verdict.YES),
        ("judge_sea_streams", SeaDrifts(), {"events": [[]] * 2}, Verdict.NO),
        ("judge_retraining", SeaLoop(), make_accuracies([0.51, 0.52]), Verdict.YES),
        ("judge_retraining", SeaLoop(), make_accuracies([0.5, 0.5]), Verdict.NO),
        ("judge_sunday", EnergyWeek(), make_matches(True, True), Verdict.YES),
        ("judge_sunday", EnergyWeek(), make_matches(True, False), Verdict.PARTLY),
        ("judge_ramps", Ramps(), {"found": [1.0] * 7}, Verdict.NO),
        ("judge_ramps", Ramps(), {"found": [0.0] * 7}, Verdict.NOT_TESTABLE),
    ],
)
def test_verdict_follows_record(judge, experiment, result, expected):
    (record,) = obtain([experiment])
    changed = replace(record, result=record.result | result)
    assert getattr(jayaratne_claims, judge)(changed).verdict == expected


def test_activity_claims_cannot_replicate_on_hapt():
    records = obtain_activity_records("pamap2-wrist", None, "euclidean")
    claims = jayaratne_claims.make_activity_claims(records._replace(events=records.hapt_events))
    assert {claim.replicates.verdict for claim in claims} == {Verdict.NOT_TESTABLE}


def test_match_activity_drifts_follows_protocol_order():
    activities = ["ironing", "vacuuming", *["upstairs", "downstairs"] * 2, "walking"]
    matched = jayaratne.match_activity_drifts(zip(activities, activities[1:], strict=False))
    assert [text and text[:3] for text in matched] == [None, "CD5", "CD6", None, "CD8", None]
