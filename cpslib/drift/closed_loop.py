"""The closed loop of Jayaratne et al. (2021), section 3.1 and Fig. 1."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.metrics import mean_absolute_error

from cpslib.drift.retraining import fit_copy
from cpslib.drift.training_buffer import (
    TrainingBuffer,
    concat_nonempty,
    to_data_frame,
    to_label_series,
)
from cpslib.row_order import check_row_order
from cpslib.serialization.versions import check_format_version
from cpslib.validation import validate_integer

MAX_MODELS = 64  # kept for concepts that may return; the least recently used is dropped first
RETRIES_PER_WARM_UP = 10  # a training that raised is tried again after warm_up / 10 more labels


def compute_error_rate(labels: Any, predictions: Any) -> float:
    """Return the fraction of `predictions` that differ from `labels`."""
    return float(np.mean(np.asarray(labels) != np.asarray(predictions)))


@dataclass(frozen=True)
class Action:
    """From `row` on, the loop had a new model for `concept`, or reused an old one."""

    row: int
    kind: Literal["trained", "recalled"]
    concept: int | None


class _Alarm(NamedTuple):
    next_row: int  # the row after the one that raised the alarm
    onset: int
    concept: int | None  # a timer, or one of river's detectors, names none


class _PendingTraining(NamedTuple):
    due_label_count: int
    alarm: _Alarm
    recalled_model: Any = None


class ClosedLoop:
    """Retrain a scikit-learn model when a detector finds a drift and the late labels have come.

    Live, call `predict` as rows come and `learn` as their labels do. `run` replays a labelled
    stream, holding the labels back. With neither `detector` nor `every`, the model is trained once.

    Args:
        model: A fresh copy of it is fitted at each training.
        detector: One of this library's, or anything with river's ``update`` and ``drift_detected``.
        every: Retrain on a timer, each time this many more rows have come.
        memory: A model is trained on this many of the latest labelled rows; None keeps them all.
        warm_up: The number of labelled rows before the first training. By default, `memory`.
        wait: After an alarm, wait for the labels of this many more rows before training.
        context: The number of earlier rows that the model needs to predict a row; at least its
            ``context_``, if it has one. Above 0, its ``fit`` also gets rows whose label was lost.
        recall: When a concept returns, switch at once to the model that it had before. Train only
            if the late labels show that this model does worse than the one that it replaced.
        loss: A function of labels and predictions. By default the error rate, or for a
            regressor the mean absolute error.

    Attributes:
        fitted: The model in use, or None before the first training.
        actions: Every `Action` so far.

    Example:
        >>> from sklearn.dummy import DummyClassifier
        >>> loop = ClosedLoop(DummyClassifier(), every=100, memory=50)
        >>> predictions = loop.run(np.zeros((300, 1)), np.arange(300) % 2, label_delay=10)
        >>> [action.row for action in loop.actions]
        [60, 160, 260]
    """

    format_version: ClassVar[int] = 2

    def __init__(
        self,
        model: Any,
        detector: Any = None,
        *,
        every: int | None = None,
        memory: int | None = 1000,
        warm_up: int | None = None,
        wait: int = 0,
        context: int = 0,
        recall: bool = False,
        loss: Callable[[Any, Any], float] | None = None,
    ) -> None:
        if isinstance(model, type) or not hasattr(model, "fit"):
            raise ValueError(f"model must be a scikit-learn estimator instance; got {model!r}.")
        if isinstance(detector, type) or not (detector is None or hasattr(detector, "update")):
            raise ValueError(
                f"detector must be an instance such as ConceptTracker(); got {detector!r}."
            )
        if recall and not hasattr(detector, "events"):
            raise ValueError(
                "recall=True needs a detector that names concepts, such as ConceptTracker; "
                f"got {type(detector).__name__}."
            )
        self.model = model
        self.detector = detector
        self.recall = recall
        self.every = None if every is None else validate_integer("every", every, 1)
        # A FaultClassifier needs context, but knows how much only after its first training.
        self.memory = TrainingBuffer(memory, context or int(hasattr(model, "assess")))
        name = "with memory=None, warm_up" if memory is None else "warm_up"
        self.warm_up = validate_integer(name, memory if warm_up is None else warm_up, 1)
        self.wait = validate_integer("wait", wait, 0)
        self.loss = loss or (mean_absolute_error if is_regressor(model) else compute_error_rate)
        self.fitted: Any = None
        self.actions: list[Action] = []
        self._concept: int | None = None
        if hasattr(detector, "events"):
            self._concept = detector.events[-1].concept if detector.events else 0
        self._models: dict[int | None, Any] = {}
        self._pending_trainings = [_PendingTraining(self.warm_up, _Alarm(0, 0, self._concept))]

    def predict(self, X: Any, watch: Any = None) -> pd.Series:
        """Predict the next rows. If the call raises, the loop expects no labels for them.

        Args:
            X: The rows, shape (n_rows, n_columns).
            watch: What the detector sees, with a row for each of `X`. By default, `X` itself.

        Returns:
            The predictions, indexed by row number. Rows before the first model are left out.
        """
        rows = self._validate_rows(X)
        alarms = self._detect_alarms(rows, watch)
        memory_before = copy(self.memory)
        pending_before = list(self._pending_trainings)
        try:
            return self._predict_and_act(rows, deque(alarms))
        except BaseException:
            self.memory = memory_before
            self._pending_trainings = pending_before
            # The detector has seen the rows, and will not raise their alarms again.
            for alarm in alarms:
                self._schedule_training(alarm._replace(next_row=self.memory.row_count))
            raise

    def learn(self, y: Any) -> None:
        """Take the labels of the oldest rows that have none yet, and train if that is due.

        If the model's ``fit`` raises, so does this call. The labels are kept, the previous model
        stays in use, and the training is tried again after a tenth of `warm_up` more labels.

        Args:
            y: One label, or labels of shape (n_rows,). None or NaN is a lost label.
        """
        self.memory.add_labels(to_label_series(y))
        label_count = self.memory.label_count
        pending = self._pending_trainings
        due = [training for training in pending if training.due_label_count <= label_count]
        self._pending_trainings = [item for item in pending if item.due_label_count > label_count]
        if due:
            self._run_training(max(reversed(due), key=lambda training: training.alarm.next_row))
        self.memory.drop_old_rows()

    def run(self, X: Any, y: Any, label_delay: int = 0, watch: Any = None) -> pd.Series:
        """Replay a stream, with the result of `predict` and `learn` row by row, but in batches.

        Args:
            X: The whole stream, shape (n_rows, n_columns).
            y: Its labels, shape (n_rows,). None or NaN is a lost label.
            label_delay: The number of rows after its row at which each label arrives.
            watch: What the detector sees, with a row for each of `X`. By default, `X` itself.

        Returns:
            The predictions, indexed by row number. Rows before the first model are left out.
        """
        delay = validate_integer("label_delay", label_delay, 0)
        if self.memory.row_count:
            raise ValueError(
                f"run replays a stream from its start, but this loop has had "
                f"{self.memory.row_count} rows. Use a new ClosedLoop."
            )
        rows = self._validate_rows(X)
        labels = to_label_series(y)
        if len(rows) != len(labels):
            raise ValueError(f"X has {len(rows)} rows, but y has {len(labels)} labels.")
        alarms = deque(self._detect_alarms(rows, watch))
        batches = []
        while self.memory.row_count < len(rows):
            # No training is possible before the first of these label counts.
            due_counts = [training.due_label_count for training in self._pending_trainings]
            if alarms:
                due_counts.append(self._get_due_label_count(alarms[0]))
            stop = min(min(due_counts, default=len(rows)) + delay, len(rows))
            batches.append(self._predict_and_act(rows.iloc[self.memory.row_count : stop], alarms))
            self.learn(labels.iloc[self.memory.label_count : max(stop - delay, 0)])
        return concat_nonempty(batches)

    @property
    def estimated_loss(self) -> float:
        """The loss on the latest labelled rows, of what was predicted for them at the time."""
        labels, predictions = self.memory.get_outcomes()
        return float(self.loss(labels, predictions)) if len(labels) else np.nan

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"format_version": self.format_version}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format_version("This ClosedLoop", state.pop("format_version", 1), self.format_version)
        vars(self).update(state)

    def _validate_rows(self, X: Any) -> pd.DataFrame:
        if isinstance(X, Iterator):
            X = list(X)
        first_item: Any = next(iter(X.values() if isinstance(X, Mapping) else X), [])
        if pd.api.types.is_scalar(first_item) and not hasattr(X, "columns"):
            raise ValueError("X must be a table of rows by columns. Give a single row as [row].")
        if isinstance(X, pd.DataFrame):
            check_row_order(X.index)
        return self.memory.validate_rows(X)

    def _detect_alarms(self, rows: pd.DataFrame, watch: Any) -> list[_Alarm]:
        """Return the alarms that the detector and the timer raise in the next `rows`."""
        start = self.memory.row_count
        watch = rows if watch is None else watch
        if len(watch) != len(rows):
            raise ValueError(f"X has {len(rows)} rows, but watch has {len(watch)}.")
        alarms = []
        if hasattr(self.detector, "events"):
            offset = start - self.detector.rows_seen
            for event in self.detector.update_many(watch):
                next_row = event.detected_at + offset + 1
                alarms.append(_Alarm(next_row, event.onset + offset, event.concept))
        elif self.detector is not None:
            for index, row in enumerate(to_data_frame(watch).to_dict("records"), start):
                if self._update_river_detector(row):
                    alarms.append(_Alarm(index + 1, index, None))
        if self.every:
            ticks = range(self.warm_up + self.every, start + len(rows) + 1, self.every)
            past_tick_count = max(start - self.warm_up, 0) // self.every
            alarms += [_Alarm(tick, tick, None) for tick in ticks[past_tick_count:]]
        return sorted(alarms, key=lambda alarm: alarm.next_row)

    def _update_river_detector(self, row: dict[Any, Any]) -> bool:
        """Pass a row to a detector with river's interface, and return whether it fired."""
        value = next(iter(row.values())) if len(row) == 1 else row
        if pd.isna(value):  # one NaN would stop river's ADWIN from ever raising an alarm
            return False
        try:
            self.detector.update(value)
        except TypeError as error:
            raise ValueError(
                f"{type(self.detector).__name__} refused the row {row!r:.60} ({error}). "
                "River's detectors take one column of numbers: give it as `watch`."
            ) from None
        return bool(self.detector.drift_detected)

    def _predict_and_act(self, rows: pd.DataFrame, alarms: deque[_Alarm]) -> pd.Series:
        """Predict `rows`, and remove and act on those of `alarms` that they raise."""
        start = self.memory.row_count
        batches = []
        self.memory.add_rows(rows)
        while alarms and alarms[0].next_row <= self.memory.row_count:
            alarm = alarms.popleft()
            recalled_model = None if alarm.concept is None else self._models.get(alarm.concept)
            if recalled_model is not None:
                batches.append(self._predict_range(self.fitted, start, alarm.next_row))
                start = alarm.next_row
                self.fitted = recalled_model
                self._store_model(alarm.concept, recalled_model)
                self.actions.append(Action(start, "recalled", alarm.concept))
            self._schedule_training(alarm, recalled_model)
        batches.append(self._predict_range(self.fitted, start, self.memory.row_count))
        predictions = concat_nonempty(batches)
        self.memory.add_predictions(predictions)
        return predictions

    def _schedule_training(self, alarm: _Alarm, recalled_model: Any = None) -> None:
        if alarm.concept is not None:
            self._concept = alarm.concept
        alarm = alarm._replace(concept=self._concept)
        training = _PendingTraining(self._get_due_label_count(alarm), alarm, recalled_model)
        self._pending_trainings.append(training)

    def _get_due_label_count(self, alarm: _Alarm) -> int:
        return max(alarm.next_row + self.wait, self.warm_up)

    def _predict_range(self, model: Any, start: int, stop: int) -> pd.Series:
        if model is None or start >= stop:
            return pd.Series()
        X = self.memory.get_rows(start, stop)
        # A FaultClassifier's `predict` refuses values far outside training's, as after a drift.
        predictions = model.assess(X).labels if hasattr(model, "assess") else model.predict(X)
        return pd.Series(np.asarray(predictions)[start - stop :], index=range(start, stop))

    def _run_training(self, training: _PendingTraining) -> None:
        """Train unless a recalled model is good enough. A training that fails is postponed."""
        X, y = self.memory.get_training_set()
        try:
            if self._confirm_recall(training):
                return
            if y.isna().all():
                self._postpone_training(training, self.warm_up)
                return
            model = fit_copy(self.model, X, y)
        except BaseException as error:
            delay = max(self.warm_up // RETRIES_PER_WARM_UP, 1)
            self._postpone_training(training, delay)
            error.add_note(f"ClosedLoop kept the labels, and trains again after {delay} more.")
            raise
        self.memory.context = max(self.memory.context, getattr(model, "context_", 0))
        # A model that was recalled since is for a later concept than these labels are.
        if all(pending.recalled_model is None for pending in self._pending_trainings):
            self.fitted = model
        self._store_model(training.alarm.concept, model)
        self.actions.append(Action(self.memory.row_count, "trained", training.alarm.concept))

    def _postpone_training(self, training: _PendingTraining, label_count: int) -> None:
        due_label_count = self.memory.label_count + label_count
        self._pending_trainings.append(training._replace(due_label_count=due_label_count))

    def _confirm_recall(self, training: _PendingTraining) -> bool:
        """Return whether a recalled model is no worse since the onset than its predecessor."""
        if training.recalled_model is None:
            return False
        labels, served = self.memory.get_outcomes(training.alarm.onset, training.alarm.next_row)
        if labels.empty:
            return True
        start = labels.index[0]
        recalled = self._predict_range(training.recalled_model, start, labels.index[-1] + 1)
        return self.loss(labels, recalled[labels.index]) <= self.loss(labels, served)

    def _store_model(self, concept: int | None, model: Any) -> None:
        if self.recall:
            self._models.pop(concept, None)
            self._models[concept] = model
            if len(self._models) > MAX_MODELS:
                del self._models[next(iter(self._models))]
