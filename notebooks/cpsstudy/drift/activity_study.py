"""The experiments on activity data, shared by their chapter and by the verdicts."""

from typing import NamedTuple

import pandas as pd

from cpslib.drift.distances import Distance
from cpslib.study.style import WINE, colour
from cpsstudy.drift.event_matching import Scoring
from cpsstudy.drift.outcome_tables import tabulate_dummy_outcomes, tabulate_recordings
from cpsstudy.drift.stream_datasets import PAMAP2_DATASETS, get_dataset
from cpsstudy.experiments.activity import ActivityDrifts, NodeNeighbours
from cpsstudy.experiments.stream_events import (
    AdaptiveRuleEvents,
    PeakRuleEvents,
    TrackerEvents,
    Window,
)
from cpsstudy.records import Record
from cpsstudy.runner import obtain

PAPER_RULE = "IKASL with the paper's rule"
OUR_RULE = "IKASL with our rule"
TRACKER = "ConceptTracker"
DUMMY = "Dummy: periodic alarms"
DETECTOR_COLOURS = {PAPER_RULE: WINE, OUR_RULE: colour("IKASLDetector"), TRACKER: colour(TRACKER)}


class ActivityRecords(NamedTuple):
    """The paper's rule on the chosen data set and on HAPT."""

    events: Record
    example: Record
    hapt_events: Record
    hapt_neighbours: Record

    @property
    def uses_pamap2(self) -> bool:
        return self.events.experiment.dataset in PAMAP2_DATASETS


def plan_paper_rule(dataset: str, window: Window | None, distance: Distance) -> PeakRuleEvents:
    """Return the paper's rule with the paper's scoring. A `window` of None is the default."""
    default_window = get_dataset(dataset).paper_window
    timing, tolerance = Scoring.from_window(window if isinstance(window, int) else default_window)
    return PeakRuleEvents(
        dataset, window or default_window, timing=timing, tolerance=tolerance, distance=distance
    )


def obtain_activity_records(
    dataset: str, window: Window | None, distance: Distance
) -> ActivityRecords:
    """Load or compute the records behind claims 5 to 7. `window` applies to `dataset` only."""
    main_run = plan_paper_rule(dataset, window, distance)
    hapt_run = main_run if dataset == "hapt" else plan_paper_rule("hapt", None, distance)
    neighbours_run = NodeNeighbours("hapt", hapt_run.window)
    events, hapt_events, hapt_neighbours = obtain([main_run, hapt_run, neighbours_run])
    threshold = events.result["recordings"][0]["threshold"]  # chosen without that subject
    example_run = ActivityDrifts(dataset, main_run.window, threshold=threshold, distance=distance)
    (example,) = obtain([example_run])
    return ActivityRecords(events, example, hapt_events, hapt_neighbours)


def tabulate_mapped_outcomes(events: Record) -> pd.DataFrame:
    """Return the outcomes of a `PeakRuleEvents` record, by the scoring that chose its threshold."""
    scoring = Scoring(events.experiment.timing, events.experiment.tolerance)
    return tabulate_recordings(events.result["recordings"], scoring)


def compare_detectors(
    mapped_run: PeakRuleEvents,
) -> tuple[dict[tuple[str, str], pd.DataFrame], list[Record]]:
    """Score both versions of IKASL, the tracker and the dummy by both scorings.

    Args:
        mapped_run: The result of `plan_paper_rule`. Our own detectors get their usual window.

    Returns:
        The outcomes for each detector and `Scoring.timing`, and the records behind them.
    """
    name = mapped_run.dataset
    dataset = get_dataset(name)
    distance = mapped_run.distance
    adaptive, tracker = records = obtain(
        [
            AdaptiveRuleEvents(name, dataset.adaptive_window, distance=distance),
            TrackerEvents(name, dataset.adaptive_window),
        ]
    )
    outcomes: dict[tuple[str, str], pd.DataFrame] = {}
    for scoring in (Scoring("onset", mapped_run.tolerance), Scoring("alarm", dataset.tolerance)):
        peak_run = PeakRuleEvents(name, mapped_run.window, distance=distance, **scoring._asdict())
        (peak,) = obtain([peak_run])
        records.append(peak)
        for detector, record in {PAPER_RULE: peak, OUR_RULE: adaptive, TRACKER: tracker}.items():
            recordings = record.result["recordings"]
            outcomes[detector, scoring.timing] = tabulate_recordings(recordings, scoring)
        outcomes[DUMMY, scoring.timing] = tabulate_dummy_outcomes(recordings, scoring)
    return outcomes, records
