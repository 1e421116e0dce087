"""Fit a copy of a scikit-learn model to whichever classes the closed loop's memory holds."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.dummy import DummyClassifier


class LabelEncodedClassifier(ClassifierMixin, BaseEstimator):
    """Wraps a classifier that, like XGBoost's, accepts only the labels 0, 1, ..., n_classes - 1.

    Attributes:
        classes_: The labels seen in training, shape (n_classes,).
        estimator_: The fitted copy of `estimator`, which predicts indices into `classes_`.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Fit a copy of `estimator` to the index of each label."""
        self.classes_, indices = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, indices)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return one of `classes_` for each row."""
        return self.classes_[self.estimator_.predict(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of `classes_`, shape (n_rows, n_classes)."""
        return self.estimator_.predict_proba(X)


def fit_copy(model: Any, X: Any, y: pd.Series) -> Any:
    """Return a fitted copy of `model`, or a constant classifier if `y` has only one class.

    Args:
        model: A scikit-learn classifier or regressor.
        X: The training rows, shape (n_rows, n_columns).
        y: Their labels, shape (n_rows,), of which at least one is not missing.
    """
    if is_regressor(model):
        return clone(model).fit(X, y.to_numpy())
    classes = y.dropna().drop_duplicates().infer_objects()
    if len(classes) == 1:  # many classifiers refuse a single class
        return DummyClassifier().fit(np.zeros((1, 1)), classes)
    has_gaps = set(classes) != set(range(len(classes)))
    if has_gaps and not y.hasnans and _contains_xgboost(model):
        return LabelEncodedClassifier(model).fit(X, y.infer_objects().to_numpy())
    return clone(model).fit(X, y.to_numpy())


def _contains_xgboost(model: Any) -> bool:
    """Other models get the real labels, to which parameters such as `class_weight` refer."""
    if hasattr(model, "assess"):  # a FaultClassifier encodes its labels itself
        return False
    estimators = [model, *model.get_params().values()]
    return any(hasattr(estimator, "get_xgb_params") for estimator in estimators)
