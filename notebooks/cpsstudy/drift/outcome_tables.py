"""Tables and interval estimates from the records on Jayaratne et al."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cpslib.datasets import sea
from cpslib.drift.scoring import Score, changes_of
from cpslib.study.experiments.ikasl_run import RecordedEvent, unpack_events
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.estimates import Estimate, bootstrap_totals
from cpsstudy.records import Record, Result
lazy from cpsstudy.drift.baselines import run_periodic

OUTCOME_COLUMNS = [
    "row",
    "from",
    "to",
    "true_kind",
    "reported_kind",
    "onset",
    "delay",
    "same_concept",
]


def tabulate_outcomes(
    stored_events: list[Any], labels: np.ndarray, scoring: Scoring
) -> pd.DataFrame:
    """Return a row for each true change and for each unmatched event, in time order.

    `true_kind` is missing for an unmatched event, and `reported_kind` for a missed change.
    `same_concept` is whether a returning label got the concept number that it had last time.
    An unmatched event has a `delay` only if it is late: the first one after a missed change.
    """
    events = unpack_events(stored_events)
    changes = changes_of(labels)
    matched = scoring.match_events(events, changes)
    outcomes = []
    last_concepts = {}
    for change in changes:
        earlier = [event for event in events if event.detected_at < change]
        last_concepts[labels[change - 1]] = earlier[-1].concept if earlier else 0
        outcome = {"row": change, "from": labels[change - 1], "to": labels[change]}
        outcome["true_kind"] = "reoccurring" if labels[change] in last_concepts else "abrupt"
        if event := matched.get(change):
            outcome |= {"reported_kind": event.kind, "onset": event.onset}
            outcome["delay"] = event.detected_at - change
            outcome["same_concept"] = last_concepts.get(labels[change]) == event.concept
        outcomes.append(outcome)

    undetected = set(changes) - set(matched)
    for event in events:
        if event in matched.values():
            continue
        row = scoring.get_row(event)
        outcome = {"row": row, "to": labels[row], "reported_kind": event.kind, "onset": event.onset}
        latest_change = max((change for change in changes if change <= row), default=-1)
        if latest_change in undetected:
            undetected.remove(latest_change)
            outcome["delay"] = event.detected_at - latest_change
        outcomes.append(outcome)
    table = pd.DataFrame(outcomes, columns=OUTCOME_COLUMNS).sort_values("row", ignore_index=True)
    return table.assign(same_concept=table.same_concept.eq(True), delay=table.delay.astype(float))


def expand_recording_labels(recording: Result) -> np.ndarray:
    """Return the label of every row of a recording, from its segments."""
    return np.repeat(recording["activities"], recording["lengths"])


def tabulate_recordings(recordings: Sequence[Result], scoring: Scoring) -> pd.DataFrame:
    """Return `tabulate_outcomes` of all `recordings`, with a categorical column for the subject."""
    tables = [
        tabulate_outcomes(r["events"], expand_recording_labels(r), scoring).assign(user=r["user"])
        for r in recordings
    ]
    table = pd.concat(tables, ignore_index=True)
    users = sorted({recording["user"] for recording in recordings})
    return table.assign(user=pd.Categorical(table.user, users))


def tabulate_dummy_outcomes(recordings: Sequence[Result], scoring: Scoring) -> pd.DataFrame:
    """Return the outcomes of periodic alarms, at the period that scores best on `recordings`."""
    events: dict[str, list[list[RecordedEvent]]] = {}
    scores: dict[str, Score] = {}
    for recording in recordings:
        labels = expand_recording_labels(recording)
        changes = changes_of(labels)
        for period, rows in run_periodic(labels, scoring.tolerance):
            alarms = [RecordedEvent(row, row, "abrupt", 0) for row in rows]
            events.setdefault(period, []).append(alarms)
            scores[period] = scores.get(period, Score()) + scoring.score_events(alarms, changes)
    best = max(scores, key=lambda period: scores[period].f1)
    pairs = zip(recordings, events[best], strict=True)
    return tabulate_recordings([r | {"events": alarms} for r, alarms in pairs], scoring)


def tabulate_sea_outcomes(record: Record) -> pd.DataFrame:
    """Return the outcomes of a `SeaDrifts` record. A round is one pass of the four concepts."""
    labels = record.experiment.get_labels()
    scoring = Scoring("alarm", record.experiment.tolerance)
    tables = [
        tabulate_outcomes(events, labels, scoring).assign(user=seed)
        for seed, events in enumerate(record.result["events"])
    ]
    table = pd.concat(tables, ignore_index=True)
    return table.assign(round=table.row // (len(sea.THRESHOLDS) * sea.CONCEPT_ROWS) + 1)


def score_outcomes(outcomes: pd.DataFrame, kind: str | None = None) -> Score:
    """Score a table of outcomes. For one `kind`, an event must also report that kind."""
    is_true = outcomes.true_kind == kind if kind else outcomes.true_kind.notna()
    is_reported = outcomes.reported_kind == kind if kind else outcomes.reported_kind.notna()
    delays = tuple(outcomes.delay[is_true & is_reported].astype(int))
    return Score(delays, int((is_reported & ~is_true).sum()), int((is_true & ~is_reported).sum()))


def sample_scores(counts: Any, groups: Any) -> pd.DataFrame:
    """Return pooled precision, recall and F1, first of the data and then of each bootstrap sample.

    Args:
        counts: The changes found, false alarms and changes missed, shape (n_streams, 3).
        groups: The subject of each stream. Equal `groups` give the same samples, so that the
            difference between two results is paired.
    """
    # The constant column keeps a subject without changes or alarms in the samples.
    table = pd.DataFrame(counts, columns=["found", "false_alarms", "missed"]).assign(streams=1)
    totals = bootstrap_totals(table, groups)
    errors = totals.false_alarms + totals.missed
    return pd.DataFrame(
        {
            "precision": totals.found / (totals.found + totals.false_alarms),
            "recall": totals.found / (totals.found + totals.missed),
            "f1": 2 * totals.found / (2 * totals.found + errors),
        }
    )


def sample_outcome_scores(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Return `sample_scores` for a table of outcomes, resampling whole subjects."""
    scores = {user: score_outcomes(part) for user, part in outcomes.groupby("user", observed=False)}
    return sample_scores(
        [(s.found, s.false_alarms, s.missed) for s in scores.values()], list(scores)
    )


def estimate_f1(outcomes: pd.DataFrame) -> Estimate:
    """Return the pooled F1 of a table of outcomes, with its interval over subjects."""
    return Estimate.from_samples(sample_outcome_scores(outcomes).f1)


def bootstrap_scores(scores: list[Score], groups: list[int]) -> tuple[Estimate, ...]:
    """Return precision, recall and F1, with intervals from resampling whole `groups`."""
    samples = sample_scores([(s.found, s.false_alarms, s.missed) for s in scores], groups)
    return tuple(Estimate.from_samples(samples[name]) for name in samples)


def bootstrap_mean(values: pd.Series, groups: pd.Series) -> Estimate:
    """Return the mean of `values`, with an interval from resampling whole `groups`."""
    if values.empty:
        return Estimate(np.nan)
    totals = bootstrap_totals(pd.DataFrame({"total": values, "size": 1}), groups[values.index])
    return Estimate.from_samples(totals["total"] / totals["size"])


def estimate_neighbour_agreement(record: Record) -> dict[str, Estimate]:
    """Return each count of `activity.count_neighbours` as a fraction of the nodes."""
    counts = pd.DataFrame(record.result["neighbours"])
    totals = bootstrap_totals(counts.drop(columns="user"), counts.user)
    fractions = totals.drop(columns="total").div(totals.total, axis="index")
    if counts.user.nunique() == 1:
        fractions = fractions.head(1)  # one subject gives no interval
    return {str(name): Estimate.from_samples(fractions[name]) for name in fractions}
