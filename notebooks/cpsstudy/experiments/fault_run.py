"""One fault classifier, trained and scored once."""

from dataclasses import dataclass, replace

import numpy as np
lazy from sklearn.manifold import TSNE

from cpslib.datasets.download import DataSource
from cpslib.datasets.phm15 import PLANT_1_STEPS
from cpslib.datasets.plant import FAULT_CODES
from cpslib.faults.base import AlwaysNormal, Model, NearestInTime
from cpslib.faults.methods import METHODS, get_method, make_model, uses_network
from cpslib.faults.scores import average, confusion
from cpslib.faults.splits import LEAKY_PROTOCOLS, Split
from cpslib.faults.task import EFFORTS, Settings, Task
from cpslib.faults.trees import BoostedTrees, DefaultModel, EasyEnsemble
from cpslib.faults.windows import SAMPLE_WINDOWS
from cpsstudy.imbalance.fault_data import FaultData, FaultDataset
from cpsstudy.options import BuildOptions
from cpsstudy.records import Experiment, Result
lazy from cpslib.faults.networks import LRCL, SharedLRCL
lazy from cpslib.faults.training import NetworkModel
lazy from cpsstudy.imbalance.released_code import make_released_model

PLANT_CLASS_COUNT = len(FAULT_CODES) + 1
# The largest accepted difference between a recomputed F1 and its record, slightly above the largest
# one observed on another processor. Different rounding affects a network like a different seed.
TOLERANCES = {
    "no network": {"macro": 0.08, "weighted": 0.08},
    "shuffled plant": {"macro": 0.11, "weighted": 0.11},
    "training labels only": {"macro": 0.12, "weighted": 0.25},
    "other": {"macro": 0.25, "weighted": 0.2},  # a fold may contain one episode of a rare fault
}
# The cost model of `FaultRun.seconds`, on one core and for 48 channels.
BOOSTING_SECONDS = 0.7e-6  # for each row of each window in each round
INNER_SECONDS = 0.06e-6  # for each unit of the inner LSTM and each row of each window
OUTER_SECONDS = 2e-9  # for each window, times the square of the outer LSTM's size
WINDOW_OVERHEAD_ROWS = 20  # the cost of a window that is independent of its length, in rows
UPDATE_SECONDS = 0.01  # for each update, whatever its batch size
BASELINE_SECONDS = 0.6e-3  # for each window
EMBEDDED_SAMPLES_PER_CLASS = 60


@dataclass(frozen=True)
class FaultRun(Experiment):
    """One method, trained and scored under one protocol.

    Attributes:
        width: An effort whose layer sizes replace those of `effort`.
        train_labels_only: Whether the loss uses only labels at which a training sample ends.
        variant: A variant of `cpsstudy.imbalance.released_code`, or None for the paper's text.
    """

    method: str
    protocol: str = "paper"
    plant: int | str = 31
    window_length: int = 24
    step: int = 2
    effort: str = "standard"
    seed: int = 0
    fold: int = 0
    width: str | None = None
    train_labels_only: bool = False
    dataset: str | None = None
    label: str | None = None
    group: str | None = None
    variant: str | None = None

    @property
    def recipe(self) -> int:  # type: ignore[override]
        """The version, raised only for the runs that a change affects, since some need a GPU."""
        if self._has_model(DefaultModel):
            return 3
        adapted = self._is_network and EFFORTS[self.effort].adapted
        return 2 if adapted or self.plant == "simulated" else 1

    @property
    def uses_accelerator(self) -> bool:
        return self._is_network

    @property
    def fault_data(self) -> FaultData:
        return FaultData(self.plant, self.dataset, self.label, self.group)

    def sources(self) -> list[DataSource]:
        return self.fault_data.sources()

    def data(self) -> str:
        return self.fault_data.description

    def make_settings(self, components: list[list[int]] | None = None) -> Settings:
        """Return the model's settings, for data whose identical units have these columns."""
        config = EFFORTS[self.effort].with_layer_sizes(EFFORTS[self.width or self.effort])
        unit_columns = tuple(map(tuple, components)) if components else None
        device = BuildOptions.current().device or None
        return Settings(
            self.window_length, self.step, config, self.seed, unit_columns, device=device
        )

    def seconds(self) -> float:
        config = self.make_settings().effort
        row_count = self.fault_data.get_row_count(self.effort) or PLANT_1_STEPS
        window_count = 0.7 * row_count / self.step
        if self._has_model(AlwaysNormal, NearestInTime):
            return 1
        if self._has_model(BoostedTrees):
            # On a long record, early stopping comes after more rounds.
            rounds = min(config.rounds, 50 + window_count / 200)
            rounds *= 4 if self._has_model(EasyEnsemble) else 1
            return 1 + BOOSTING_SECONDS * self.window_length * window_count * rounds
        if not self._is_network:
            return 1 + BASELINE_SECONDS * window_count
        # Predicting every window costs about as much as one more pass.
        window_count += min(max(window_count, 2560) * config.passes, config.max_windows)
        inner = INNER_SECONDS * config.inner[0] * (self.window_length + WINDOW_OVERHEAD_ROWS)
        outer = OUTER_SECONDS * config.outer[0] ** 2
        window_seconds = inner + outer + UPDATE_SECONDS / (SAMPLE_WINDOWS * config.batch_size)
        is_shared = issubclass(get_method(self.method).model, SharedLRCL)
        return 1 + window_count * window_seconds * (4 if is_shared else 1)

    def compute(self) -> Result:
        """Split the rows, train the model on one part, and count its predictions on the other."""
        data = self.fault_data.load(self.effort)
        model = make_model(self.method, self.make_settings(data.components), len(data.y))
        if self.variant:
            model = make_released_model(model, self.variant)
        split = data.make_split(self.protocol, self.step, model.context, self.fold, self.seed)
        data, split = data.separate_runs(split, self.step, model.context)
        if self.train_labels_only:
            split = replace(split, labelled=np.isin(np.arange(len(data.y)), split.train))
        X, y = split.mask_held_out(data.X, data.y)
        task = Task(X, y, split.train, split.validation, split.labelled, len(data.classes))
        model.fit(task)
        y_pred = model.predict(data.X, split.test)
        weekly = confusion(data.y[split.test], y_pred, task.n_classes, data.blocks[split.test])
        return self._make_result(weekly, data, split, task, model)

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        """The splits must be equal, and the scores equal within `TOLERANCES`."""
        is_dummy = self._has_model(AlwaysNormal, NearestInTime)
        exact_parts = []
        total_counts = []
        for result in (recorded, fresh):
            weekly = decode_weekly_counts(result)
            keys = ("train", "validation", "trained_on", "parameters")
            exact_counts = weekly if is_dummy else weekly.sum(axis=2)
            exact_parts.append({key: result.get(key) for key in keys})
            exact_parts[-1]["counts"] = exact_counts.tolist()
            total_counts.append(weekly.sum(axis=0))
        messages = super().differences(*exact_parts)
        for kind, tolerance in self._get_tolerances().items():
            old_f1, new_f1 = average(np.stack(total_counts), weighted=kind == "weighted")
            if not abs(old_f1 - new_f1) <= tolerance:
                messages.append(f"{kind} F1 was {old_f1:.3f}, and is now {new_f1:.3f}")
        return messages

    @property
    def _is_network(self) -> bool:
        return self.method in METHODS and uses_network(self.method)

    def _has_model(self, *model_classes: type) -> bool:
        model = METHODS[self.method].model if self.method in METHODS else None
        return isinstance(model, type) and issubclass(model, model_classes)

    def _make_result(
        self, weekly: np.ndarray, data: FaultDataset, split: Split, task: Task, model: Model
    ) -> Result:
        windows_in_loss = SAMPLE_WINDOWS if isinstance(model, NetworkModel) else 1
        result: Result = {
            "weeks": data.blocks[-1] + 1,
            "counts": np.column_stack([np.argwhere(weekly), weekly[weekly > 0]]),
            "train": task.counts,
            "validation": np.bincount(data.y[split.validation], minlength=task.n_classes),
            "trained_on": _count_leaked_labels(task, split, self.step, windows_in_loss),
        }
        if self.dataset:
            result["classes"] = data.classes
        if isinstance(model, NetworkModel):
            result["history"] = np.round(model.history, 4)
            result["parameters"] = sum(weights.numel() for weights in model.network.parameters())
            result["updates"] = model.updates
            y_pred = model.predict(data.X, split.train)
            training_counts = confusion(data.y[split.train], y_pred, task.n_classes)
            result["training_f1"] = average(training_counts).round(4)
            if self.protocol == "paper" and model.kind is LRCL:
                result["embedding"] = _embed_features(model, data.X, data.y, split.test)
        return result

    def _get_tolerances(self) -> dict[str, float]:
        if not self._is_network:
            return TOLERANCES["no network"]
        if self.train_labels_only:
            return TOLERANCES["training labels only"]
        is_real_plant = self.plant != "simulated" and not self.dataset
        if is_real_plant and self.protocol in LEAKY_PROTOCOLS:
            return TOLERANCES["shuffled plant"]
        return TOLERANCES["other"]


def decode_weekly_counts(result: Result) -> np.ndarray:
    """Expand a result's sparse confusion counts to the shape (n_weeks, n_classes, n_classes)."""
    class_count = len(result["train"])
    counts = np.zeros((result["weeks"], class_count, class_count), dtype=np.int64)
    week, y_true, y_pred, count = np.array(result["counts"], dtype=np.int64).reshape(-1, 4).T
    counts[week, y_true, y_pred] = count
    return counts


def _count_leaked_labels(task: Task, split: Split, step: int, windows_in_loss: int) -> np.ndarray:
    """Count, for each class, the test samples whose label is a window's label in the loss."""
    loss_rows = (split.train[:, None] - step * np.arange(windows_in_loss)).ravel()
    leaked_rows = split.test[np.isin(split.test, loss_rows) & split.labelled[split.test]]
    return np.bincount(task.y[leaked_rows], minlength=task.n_classes)


def _embed_features(
    model: NetworkModel, X: np.ndarray, y: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Return the class and two t-SNE coordinates for a random subset of the `test` samples."""
    test = np.random.default_rng(0).permutation(test)
    subsets = [test[y[test] == label][:EMBEDDED_SAMPLES_PER_CLASS] for label in np.unique(y[test])]
    rows = np.sort(np.concatenate(subsets))
    tsne = TSNE(perplexity=min(20, len(rows) - 1), max_iter=500, random_state=0)
    coordinates = tsne.fit_transform(model.compute_features(X, rows))
    return np.column_stack([y[rows], coordinates]).round(1)
