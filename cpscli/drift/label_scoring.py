"""Score the events of `cpslib drift` against the changes of the `--label` column."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from cpscli.drift.state import MonitoredRun
from cpslib.datasets.table.cells import format_count
from cpslib.drift import scoring

TOLERANCE_WINDOWS = 5  # an alarm is correct within this many windows after a label change
DUMMY_INTERVALS = (1, 2, 3, 4)  # between a dummy's alarms, as multiples of the tolerance


@dataclass
class _LabelledRun:
    """The row indices of one run's label changes and alarms."""

    tolerance: int
    last_label: object = None
    row_count: int = 0
    label_changes: list[int] = field(default_factory=list)
    alarms: list[int] = field(default_factory=list)

    def score_alarms(self, alarms: Sequence[int]) -> scoring.Score:
        return scoring.score(alarms, self.label_changes, self.tolerance)

    def score_dummy(self, multiple: int) -> scoring.Score:
        interval = multiple * self.tolerance
        return self.score_alarms(range(interval, self.row_count, interval))


class LabelScorer:
    """Accumulates label changes and alarms batch by batch."""

    def __init__(self) -> None:
        self._runs: dict[str, _LabelledRun] = {}

    def add_run(self, run: MonitoredRun) -> None:
        if run.table.labels is None:
            return
        tolerance = TOLERANCE_WINDOWS * run.monitor.base_window
        labelled = self._runs.setdefault(run.name, _LabelledRun(tolerance))
        labels = pd.Series([labelled.last_label, *run.table.labels], dtype=object).dropna()
        changed_rows = labels.index[scoring.changes_of(labels)] - 1
        labelled.label_changes += (labelled.row_count + changed_rows).tolist()
        labelled.last_label = labels.iloc[-1] if len(labels) else None
        labelled.row_count += len(run.table)
        first_row = run.monitor.buffer.stop - labelled.row_count
        labelled.alarms += [event.alarm - first_row for event in run.events]

    def describe_score(self) -> list[str]:
        """Return one message with the score, or none if no run has labels."""
        runs = self._runs.values()
        if not runs:
            return []
        total = sum((run.score_alarms(run.alarms) for run in runs), scoring.Score())
        false_alarms = format_count(total.false_alarms, "false alarm")
        change_count = total.found + total.missed
        if not change_count:
            return [f"The label never changes, so there is nothing to find: {false_alarms}."]
        dummy_f1 = max(
            sum((run.score_dummy(multiple) for run in runs), scoring.Score()).f1
            for multiple in DUMMY_INTERVALS
        )
        delay = f", with a median delay of {total.median_delay:,.0f} rows," if total.found else ""
        return [
            f"Against the label: found {total.found:,} of {format_count(change_count, 'change')} "
            f"within {TOLERANCE_WINDOWS} windows{delay} and raised {false_alarms}. F1 is "
            f"{total.f1:.2f}. Alarms at the best fixed interval would score {dummy_f1:.2f}."
        ]
