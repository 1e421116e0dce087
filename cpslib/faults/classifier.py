"""Any of the methods as a scikit-learn classifier."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cpslib.faults import validation
from cpslib.faults.base import Model, NearestInTime
from cpslib.faults.features import CONTEXT_ROWS
from cpslib.faults.labels import AmbiguousNormalClassError, find_normal_class
from cpslib.faults.methods import make_model, uses_normal_class, uses_window
from cpslib.faults.novelty import MIN_RANGE_READINGS, NoveltyDetector, compute_outage_length
from cpslib.faults.runs import Runs
from cpslib.faults.splits import UNLABELLED
from cpslib.faults.stream import Assessment, Stream
from cpslib.faults.task import EFFORTS, Settings
from cpslib.faults.trees import DEFAULT_METHOD
from cpslib.row_order import check_row_order
from cpslib.serialization.versions import check_format_version
from cpslib.validation import convert_rows, validate_integer

FORMAT = 3  # of a pickled classifier
DEFAULT_WINDOW_LENGTH = 24
# How far a whole column may lie outside its training range, as a multiple of that range's width.
STRICT_RANGE_TOLERANCE = 0.5  # in `check_ranges`
PREDICT_RANGE_TOLERANCE = 5


class FaultClassifier(ClassifierMixin, BaseEstimator):
    """Labels each row of a multivariate time series from that row and earlier ones.

    Rows are in time order, and a missing reading is NaN. A row whose label is missing is context
    only: it adds nothing to the loss or to any fitted statistic. `groups` or `group_column`
    identifies each row's run, such as a machine or a day, and no window spans two runs.

    Args:
        method: A key of `cpslib.faults.methods.METHODS`, a `Method`, or a scikit-learn classifier.
        window_length: Rows in a window, for the paper's methods. The others reject a change to it.
        step: Rows between the windows of one sample, for the networks.
        effort: A key of `cpslib.faults.task.EFFORTS`: the size and budget of the paper's methods.
        components: For each of several similar units, its columns by label or index, with the
            signals in the same order.
        normal: The label that means no fault. By default `find_normal_class` decides.
        group_column: A column or index level of `X` that identifies each row's run. It is not a
            reading, and is used whenever `groups` is not passed.
        device: Where the paper's methods train: "cpu", "cuda", "cuda:N" or "mps". By default a
            network uses a GPU if there is one. The other methods always use the CPU.
        progress: Whether a network's training shows a progress bar.
        random_state: The random seed.

    Example:
        >>> X = np.sin(np.arange(600) / 9)[:, None]
        >>> y = np.where(X[:, 0] > 0.5, "hot", "fine")
        >>> FaultClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9
        True
    """

    # With scikit-learn's metadata routing enabled, these methods request `groups` by default.
    __metadata_request__fit = __metadata_request__score = {"groups": True}  # noqa: RUF012
    __metadata_request__predict = __metadata_request__predict_proba = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        method: Any = DEFAULT_METHOD,
        *,
        window_length: int = DEFAULT_WINDOW_LENGTH,
        step: int = 2,
        effort: str = "standard",
        components: Sequence[Sequence[int | str]] | None = None,
        normal: Any = None,
        group_column: Hashable = None,
        device: str | None = None,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.window_length = window_length
        self.step = step
        self.effort = effort
        self.components = components
        self.normal = normal
        self.group_column = group_column
        self.device = device
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the model. If this raises an error, an earlier fit stays intact.

        Args:
            X: Readings in time order, shape (n_rows, n_columns): an array or a DataFrame.
            y: Labels, shape (n_rows,), with None or NaN for an unlabelled row.
            sample_weight: The weight of each row, shape (n_rows,).
            groups: The run of each row, shape (n_rows,).

        Returns:
            This classifier.
        """
        fitted = type(self)(**self.get_params(deep=False))
        fitted._fit(X, y, sample_weight, groups)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(fitted))
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        runs, order = self._validate_runs(X, groups, reset=True)
        weights = validation.validate_sample_weight(sample_weight, len(order))
        is_labelled, labels = validation.validate_labels(y, len(order), weights > 0)
        codes = np.full(len(order), UNLABELLED)
        self.classes_, codes[is_labelled], counts = np.unique(
            labels, return_inverse=True, return_counts=True
        )
        self.model_ = self._make_model(len(order))
        self._has_normal_class = True
        try:
            normal = find_normal_class(self.classes_, counts, self.normal, len(order) - len(labels))
        except AmbiguousNormalClassError:
            if uses_normal_class(self.method):
                raise
            # This method only needs a reference class, for scaling and for rows without readings.
            normal = int(counts.argmax())
            self._has_normal_class = False
        self.model_.fit(self.model_.make_task(runs, codes[order], weights[order], normal))
        self.novelty_detector_: NoveltyDetector | None = NoveltyDetector(
            runs, codes[order], normal, self.model_.settings.seed
        )

    @property
    def context_(self) -> int:
        """The maximum number of rows that one prediction reads, including its own."""
        return max(self.model_.context, CONTEXT_ROWS)

    @property
    def normal_(self) -> Any:
        """The label that means no fault, or None if it was not given and is unclear."""
        if self.novelty_detector_ and self._has_normal_class:
            return self.classes_[self.novelty_detector_.normal]
        return self.normal

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """Predict a label for every row, even an unfamiliar one.

        Args:
            X: Readings in time order, shape (n_rows, n_columns).
            groups: The run of each row, shape (n_rows,).

        Returns:
            Elements of `classes_`, shape (n_rows,).

        Raises:
            ValueError: If a whole column lies far outside its training range.
        """
        codes = self._predict_batch(X, groups)[0]
        return self.classes_[codes]

    def predict_proba(self, X: Any, groups: Any = None) -> np.ndarray:
        """Predict class probabilities. `X` and `groups` are as for `predict`.

        Returns:
            Shape (n_rows, n_classes), in the order of `classes_`.
        """
        return self._predict_batch(X, groups)[1]

    def score(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> float:
        """Return the accuracy over the labelled rows. The arguments are as for `fit`."""
        y_pred = self.predict(X, groups)
        is_labelled, y_true = validation.validate_labels(y, len(y_pred))
        weights = validation.validate_sample_weight(sample_weight, len(y_pred))[is_labelled]
        return float(accuracy_score(y_true, y_pred[is_labelled], sample_weight=weights))

    def familiar(self, X: Any, groups: Any = None) -> np.ndarray:
        """Test whether each row resembles the normal training rows, or those of its own label.

        Do not trust the label of a row that does not. `X` and `groups` are as for `predict`.

        Returns:
            Booleans, shape (n_rows,).
        """
        return self.assess(X, groups).familiar

    def assess(self, X: Any, groups: Any = None) -> Assessment:
        """Return labels, probabilities and familiarity in one pass.

        `X` and `groups` are as for `predict`. Readings far outside the training range raise no
        error here: their rows are unfamiliar.
        """
        runs, order = self._validate_runs(X, groups)
        return self._assess(runs, np.arange(len(order))).take(np.argsort(order))

    def stream(self) -> Stream:
        """Return a `Stream`, which assesses rows as they arrive and remembers the earlier ones."""
        check_is_fitted(self)
        return Stream(self._assess, self._get_column_labels(), self.context_, self.group_column)

    def check_ranges(self, X: Any, names: Sequence[str] | None = None) -> None:
        """Raise ValueError if a whole column lies outside its training range, as in other units.

        Args:
            X: Readings, shape (n_rows, n_columns).
            names: The column names to use in the message. By default those seen in `fit`.
        """
        runs = self._validate_runs(X, None)[0]
        labels = self._get_column_labels() if names is None else list(names)
        self._check_ranges(runs, labels, STRICT_RANGE_TOLERANCE)

    def _check_ranges(self, runs: Runs, labels: Sequence[Hashable], tolerance: float) -> None:
        """Check all the rows together, and then each run that is long enough."""
        if (detector := self.novelty_detector_) is None:
            return
        run_tables = np.split(runs.X, runs.starts[1:]) if len(runs.starts) > 1 else []
        for X in [runs.X, *(table for table in run_tables if len(table) >= MIN_RANGE_READINGS)]:
            if message := " ".join(
                f"The column {labels[column]!r} runs from {low:.6g} to {high:.6g}"
                f"{'' if X is runs.X else ' in one group'}, but in training from "
                f"{detector.low[column]:.6g} to {detector.high[column]:.6g}. Is it in other units?"
                for column, low, high in detector.find_out_of_range_columns(X, tolerance)
            ):
                raise ValueError(message)

    def _predict_batch(self, X: Any, groups: Any) -> tuple[np.ndarray, np.ndarray]:
        """Validate `X`, and return class codes and probabilities in the order of its rows."""
        runs, order = self._validate_runs(X, groups)
        if len(order) == 1 and self.model_.context > 1:
            warnings.warn(
                f"X has 1 row, but predictions use up to {self.context_} rows (context_). "
                "Use stream() to predict row by row.",
                stacklevel=3,
            )
        self._check_ranges(runs, self._get_column_labels(), PREDICT_RANGE_TOLERANCE)
        codes, probabilities = self._predict_rows(runs, np.arange(len(order)))
        return codes[np.argsort(order)], probabilities[np.argsort(order)]

    def _predict_rows(self, runs: Runs, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return class codes and probabilities. An outage longer than any in training is normal."""
        probabilities = self.model_.predict_proba(runs.X, rows, runs.starts)
        codes = self.model_.decide(probabilities)
        if detector := self.novelty_detector_:
            is_long_outage = compute_outage_length(runs, rows) > detector.max_outage_length
            codes[is_long_outage] = detector.normal
            probabilities[is_long_outage] = detector.class_priors
        return codes, probabilities

    def _assess(self, runs: Runs, rows: np.ndarray) -> Assessment:
        # A pickled `Stream` refers to this method by name.
        codes, probabilities = self._predict_rows(runs, rows)
        is_blank = np.isnan(runs.X).all(axis=1)[rows]
        distances = self.novelty_detector_(runs, rows, codes) if self.novelty_detector_ else 0.0
        distances = np.where(is_blank, np.inf, distances)
        return Assessment(self.classes_[codes], probabilities, distances, is_blank)

    def _validate_runs(self, X: Any, groups: Any, reset: bool = False) -> tuple[Runs, np.ndarray]:
        """Return `Runs.gather` of the validated readings. With `reset`, record their columns."""
        if not reset:
            check_is_fitted(self)
        if self.group_column is not None:
            X, column_groups = validation.split_group_column(X, self.group_column)
            groups = column_groups if groups is None else groups
        is_table = hasattr(X, "columns")
        is_datetime = isinstance(X, np.ndarray) and X.dtype.kind in "mM"
        # In double precision, because the small steps of a large counter would vanish in single.
        readings = check_array(
            convert_rows(X)[0] if is_table or is_datetime else X,
            dtype=np.float64,
            ensure_all_finite="allow-nan",
            estimator=self,
            input_name="X",
        )
        if reset:
            self.column_labels_ = pd.Index(X.columns).tolist() if is_table else None
        elif is_table and self.column_labels_ is not None:
            validation.check_column_labels(pd.Index(X.columns).tolist(), self.column_labels_)
        validate_data(self, X if is_table else readings, reset=reset, skip_check_array=True)
        runs, order = Runs.gather(readings, groups)
        if isinstance(X, pd.DataFrame):
            check_row_order(X.index, order, runs.starts)
        return runs, order

    def _get_column_labels(self) -> list[Hashable]:
        default_labels = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return self.column_labels_ or list(default_labels)

    def _make_model(self, row_count: int) -> Model:
        """Validate the parameters and the size of the data, and return the untrained model."""
        if self.effort not in EFFORTS:
            raise ValueError(f"effort must be one of {', '.join(EFFORTS)}; got {self.effort!r}.")
        settings = Settings(
            window_length=validate_integer("window_length", self.window_length, 1),
            step=validate_integer("step", self.step, 1),
            effort=EFFORTS[self.effort],
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            components=validation.validate_components(self.components, self._get_column_labels()),
            progress=self.progress,
            device=validation.validate_device(self.device),
        )
        model = make_model(self.method, settings, row_count)
        if isinstance(model, NearestInTime):
            raise ValueError(f"method={self.method!r} measures a split, and cannot label new data.")
        if self.window_length != DEFAULT_WINDOW_LENGTH and not uses_window(self.method):
            raise ValueError(
                f"method={self.method!r} would ignore window_length={self.window_length}: it "
                f"always reads {model.context} rows. Omit window_length, or use one of the paper's "
                "methods, or Method(classifier, inputs='window')."
            )
        column_count = self.n_features_in_
        if column_count > validation.MAX_COLUMNS:
            raise ValueError(
                f"X has {column_count:,} columns; the limit is {validation.MAX_COLUMNS:,}."
            )
        if (
            uses_window(self.method)
            and model.context * column_count > validation.MAX_SAMPLE_READINGS
        ):
            raise ValueError(
                f"With window_length={self.window_length} and step={self.step}, a sample has "
                f"{model.context:,} rows of {column_count:,} columns; the limit is "
                f"{validation.MAX_SAMPLE_READINGS:,} readings."
            )
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format_version("This classifier", state.pop("_format"), FORMAT)
        super().__setstate__(state)
