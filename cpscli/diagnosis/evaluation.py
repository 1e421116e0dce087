"""Compare methods on a user's labelled table by blocked cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone

from cpscli.diagnosis.holdout import assign_holdout_units
from cpscli.diagnosis.labelled_data import LabelledData
from cpscli.io.messages import track_progress
from cpslib.datasets.table.cells import format_count, format_names, normalize_name
from cpslib.faults.baselines import BASELINE_METHOD
from cpslib.faults.blocks import Folds, find_episodes, make_folds
from cpslib.faults.classifier import DEFAULT_WINDOW_LENGTH, FaultClassifier
from cpslib.faults.features import CONTEXT_ROWS
from cpslib.faults.methods import METHODS, make_model, uses_window
from cpslib.faults.scores import average, confusion, interval, per_class, resample
from cpslib.faults.splits import FOLDS, UNLABELLED
from cpslib.faults.task import EFFORTS, Settings, Task
from cpslib.faults.trees import DEFAULT_METHOD
from cpslib.faults.windows import compute_sample_span
from cpslib.labeller import Labeller

DEFAULT_METHODS = (DEFAULT_METHOD, "XGBoost", BASELINE_METHOD)
DUMMY_METHODS = ("Always-normal", "Nearest-in-time")
MIN_EPISODES = 4  # of a class, for its score to be meaningful
MAX_RANDOM_TEST_ROWS = 40_000
BOOTSTRAP_COUNT = 1000


class FoldSplit(NamedTuple):
    """The class indices to train on, the rows that training may read, and the rows to test."""

    y: np.ndarray
    train_mask: np.ndarray
    test_mask: np.ndarray


class FoldPredictions(NamedTuple):
    """The predicted class index of each test row, and whether the row is unlike the training."""

    y_pred: np.ndarray
    is_unfamiliar: np.ndarray
    model: Labeller | None = None


@dataclass
class Diagnosis:
    """The cross-validation of several methods. The dictionaries are keyed by method.

    Attributes:
        classifier: Holds the settings that all methods share.
        predictions: For every row, the prediction of the fold that tested it.
        block_confusions: Shape (n_blocks, n_classes, n_classes), true classes by predicted.
        random_split_confusions: Shape (n_classes, n_classes), under a random split of the rows.
    """

    data: LabelledData
    classifier: FaultClassifier
    methods: list[str]
    folds: Folds
    predictions: dict[str, FoldPredictions] = field(default_factory=dict)
    block_confusions: dict[str, np.ndarray] = field(default_factory=dict)
    random_split_confusions: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def prepare(
        cls, data: LabelledData, classifier: FaultClassifier, extra_methods: Sequence[str] = ()
    ) -> Diagnosis:
        """Validate the data and the methods, and split the rows into folds."""
        spellings = {normalize_name(name): name for name in METHODS}
        names = [name for text in extra_methods for name in text.split(",")]
        names = [*DEFAULT_METHODS, *(spellings.get(normalize_name(name), name) for name in names)]
        methods = [name for name in dict.fromkeys(names) if name not in DUMMY_METHODS]
        validate_row_count(data, classifier)
        for method in methods:
            make_model(method, Settings(classifier.window_length), len(data.table))
        folds = make_folds(data.y, get_context_length(classifier), assign_holdout_units(data))
        return cls(data, classifier, [*methods, *DUMMY_METHODS], folds)

    def cross_validate(self, include_random_split: bool = False, job_count: int = 1) -> None:
        """Fit and test every method on every fold, and optionally on a random split of the rows."""
        y = self.data.y
        class_count = len(self.data.classes)
        is_labelled = y != UNLABELLED
        fold_splits = [
            FoldSplit(
                y, self.folds.get_training_mask(fold), is_labelled & (self.folds.folds == fold)
            )
            for fold in range(self.folds.folds.max() + 1)
        ]
        splits = [*fold_splits, self._make_random_split()] if include_random_split else fold_splits
        tasks = [
            delayed(fit_and_predict_fold)(self.data, self.make_classifier(method), split)
            for method in self.methods
            for split in splits
        ]
        # With `max_nbytes`, joblib would copy the user's values to a temporary directory.
        pool = Parallel(
            min(job_count, len(splits)), return_as="generator", max_nbytes=None, batch_size=1
        )
        results = batched(track_progress(pool(tasks), len(tasks), "fit"), len(splits), strict=True)

        for method, method_results in zip(self.methods, results, strict=True):
            y_pred = np.full(len(y), UNLABELLED)
            is_unfamiliar = np.zeros(len(y), dtype=bool)
            for split, result in zip(fold_splits, method_results, strict=False):
                y_pred[split.test_mask] = result.y_pred
                is_unfamiliar[split.test_mask] = result.is_unfamiliar
            self.predictions[method] = FoldPredictions(y_pred, is_unfamiliar)
            self.block_confusions[method] = confusion(
                y[is_labelled], y_pred[is_labelled], class_count, self.folds.blocks[is_labelled]
            )
            if include_random_split:
                self.random_split_confusions[method] = confusion(
                    y[splits[-1].test_mask], method_results[-1].y_pred, class_count
                )

    def make_classifier(self, method: str) -> FaultClassifier:
        window_length = (
            self.classifier.window_length if uses_window(method) else DEFAULT_WINDOW_LENGTH
        )
        return clone(self.classifier).set_params(method=method, window_length=window_length)

    def get_confusion(self, method: str) -> np.ndarray:
        return self.block_confusions[method].sum(axis=0)

    def rank_methods(self) -> list[str]:
        """Return the methods other than the dummies, the highest macro-F1 first."""
        methods = [method for method in self.methods if method not in DUMMY_METHODS]
        return sorted(methods, key=lambda method: -average(self.get_confusion(method)))

    def compute_scores(self) -> pd.DataFrame:
        """Return the command's CSV output, with one row per method."""
        rows = []
        for method, block_confusions in self.block_confusions.items():
            matrix = self.get_confusion(method)
            # A resample that lacks a class gets that class's overall score, and does not skip it.
            resampled_f1 = per_class(resample(block_confusions, BOOTSTRAP_COUNT))
            resampled_f1 = np.where(np.isnan(resampled_f1), per_class(matrix), resampled_f1)
            low, high = interval(resampled_f1.mean(axis=1))
            rows.append(
                {
                    "method": method,
                    "macro_f1": float(average(matrix)),
                    "macro_f1_low": low,
                    "macro_f1_high": high,
                    "weighted_f1": float(average(matrix, weighted=True)),
                    "accuracy": matrix.trace() / matrix.sum(),
                }
            )
        return pd.DataFrame(rows)

    def summarize_classes(self) -> pd.DataFrame:
        """Count each class's rows, episodes and folds, and say whether those are sufficient."""
        y = self.data.y
        class_count = len(self.data.classes)
        if self.data.table.groups is None:
            episodes = find_episodes(y)
        else:
            order = np.lexsort((self.data.table.file_positions, self.folds.blocks))
            episodes = find_episodes(y[order], self.folds.blocks[order])
        row_counts = np.bincount(y[y != UNLABELLED], minlength=class_count)
        summary = pd.DataFrame({"rows": row_counts}, self.data.classes)
        summary["fraction"] = row_counts / row_counts.sum()
        summary["episodes"] = np.bincount(episodes[:, 2], minlength=class_count)
        summary["folds"] = [len(np.unique(self.folds.folds[y == c])) for c in range(class_count)]
        summary["is_sufficient"] = (summary.episodes >= MIN_EPISODES) & (summary.folds > 1)
        return summary

    def describe_comparison(self) -> str:
        """Describe how the best method compares with the baseline and the dummies."""
        scores = self.compute_scores().set_index("method")
        best_method = self.rank_methods()[0]
        best = scores.loc[best_method]
        # Guessing in proportion to the class sizes gives each class its fraction as F1.
        chance_f1 = max(1 / len(self.data.classes), scores.macro_f1[list(DUMMY_METHODS)].max())
        text = (
            f"{best_method} scores best, with a macro-F1 of {best.macro_f1:.2f} (90% interval "
            f"{best.macro_f1_low:.2f} to {best.macro_f1_high:.2f}). "
        )
        if BASELINE_METHOD in scores.index.drop(best_method):
            baseline_f1 = scores.macro_f1[BASELINE_METHOD]
            text += f"The plain baseline, {BASELINE_METHOD}, gets {baseline_f1:.2f}. "
        if best.macro_f1_low > chance_f1:
            return f"{text}Without reading a sensor, one gets {chance_f1:.2f}."
        return (
            f"{text}That is not clearly above the {chance_f1:.2f} that one gets without a sensor."
        )

    def describe_folds(self) -> list[str]:
        folds = self.folds
        groups = self.data.table.groups
        units = format_count(folds.blocks.max() + 1, "block")
        if groups is not None and not folds.gap:
            units = f"{format_count(len(groups.categories), self.data.group_noun)}, as {units},"
        gap = f", with a gap of {format_count(folds.gap, 'row')} on each side" if folds.gap else ""
        messages = [f"Testing on {units} in {folds.folds.max() + 1} folds{gap}."]
        if unlabelled_count := int((self.data.y == UNLABELLED).sum()):
            rows = format_count(unlabelled_count, "row")
            messages.append(f"{rows} had no label to learn from or to score.")
        return messages

    def _make_random_split(self) -> FoldSplit:
        y = self.data.y
        is_labelled = y != UNLABELLED
        test_fraction = min(1 / FOLDS, MAX_RANDOM_TEST_ROWS / is_labelled.sum())
        rng = np.random.default_rng(self.classifier.random_state)
        test_mask = is_labelled & (rng.random(len(y)) < test_fraction)
        return FoldSplit(np.where(test_mask, UNLABELLED, y), np.ones(len(y), bool), test_mask)


def get_context_length(classifier: FaultClassifier) -> int:
    """Return the most rows that any method reads for one prediction."""
    return max(CONTEXT_ROWS, compute_sample_span(classifier.window_length, classifier.step))


def validate_row_count(data: LabelledData, classifier: FaultClassifier) -> None:
    labelled_count = int((data.y != UNLABELLED).sum())
    context_length = get_context_length(classifier)
    if labelled_count < context_length:
        raise ValueError(
            f"Too short to judge: {format_count(labelled_count, 'labelled row')}, and the models' "
            f"window needs at least {context_length:,}."
        )
    if classifier.effort not in EFFORTS:
        efforts = format_names(list(EFFORTS), "or")
        raise ValueError(f"--effort is {efforts}; got {classifier.effort!r}.")


def fit_and_predict_fold(
    data: LabelledData, classifier: FaultClassifier, split: FoldSplit
) -> FoldPredictions:
    """Train a clone of `classifier` on the split's training rows, and predict its test rows."""
    y, train_mask, test_mask = split
    is_trainable = train_mask & (y != UNLABELLED)
    if not is_trainable.any():
        raise ValueError("The labels lie too close together to hold some of them out.")
    if classifier.method in DUMMY_METHODS:
        dummy = make_model(classifier.method, Settings())
        X = data.table.values
        rows = np.flatnonzero(is_trainable)
        dummy.fit(Task(X, y, rows, rows[:0], is_trainable, len(data.classes), data.normal))
        y_pred = dummy.predict(X, np.flatnonzero(test_mask))
        return FoldPredictions(y_pred, np.zeros(len(y_pred), dtype=bool))
    model = data.train_model(clone(classifier), y, train_mask)
    rows = _select_rows_with_context(test_mask, get_context_length(classifier))
    assessment = model.classifier.assess(*data.get_model_inputs(model, rows))
    is_unfamiliar = ~assessment.familiar & ~assessment.blank
    is_tested = test_mask[rows]
    return FoldPredictions(
        assessment.labels[is_tested].astype(int), is_unfamiliar[is_tested], model
    )


def _select_rows_with_context(test_mask: np.ndarray, context_length: int) -> np.ndarray:
    """Return the indices of the test rows, and of the earlier rows that their predictions read."""
    later_test_counts = pd.Series(test_mask[::-1]).rolling(context_length, min_periods=1).sum()
    return np.flatnonzero(later_test_counts.to_numpy()[::-1] > 0)
