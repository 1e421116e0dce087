"""Input checks for `FaultClassifier`. The commands get them by calling it."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from cpslib.validation import is_polars

# Limits beyond which memory would grow to many gigabytes.
MAX_COLUMNS = 2000
MAX_CLASSES = 256
MAX_SAMPLE_READINGS = 100_000  # columns times the rows that one prediction reads


def validate_labels(y: Any, row_count: int, mask: Any = True) -> tuple[np.ndarray, np.ndarray]:
    """Check the labels, and find the rows that have one.

    Args:
        y: Labels, shape (row_count,). None and NaN are missing.
        row_count: The expected length.
        mask: Rows where this is False count as unlabelled.

    Returns:
        A mask of the labelled rows, and their labels.
    """
    # With any other dtype, NumPy would convert a NaN among strings to "nan".
    y = column_or_1d(np.asarray(y, dtype=object), warn=True)
    if len(y) != row_count:
        raise ValueError(
            f"y must hold one label for each of the {row_count} rows; got shape {y.shape}."
        )
    is_labelled = ~pd.isna(y) & mask
    if not is_labelled.any():
        raise ValueError(f"y has no labelled rows: all {row_count} are missing or have weight 0.")
    labels = y[is_labelled].tolist()
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("The labels in y mix text and numbers.")
    check_classification_targets(np.array(labels))
    if (class_count := len(set(labels))) > MAX_CLASSES:
        raise ValueError(f"y has {class_count:,} classes; the limit is {MAX_CLASSES}.")
    return is_labelled, np.array(labels)


def validate_sample_weight(sample_weight: Any, row_count: int) -> np.ndarray:
    """Return `sample_weight` as floats of shape (row_count,). None gives ones."""
    weights = np.ones(row_count) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (row_count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            f"sample_weight must hold a finite number >= 0 for each of the {row_count} rows."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero.")
    return weights


def validate_components(
    components: Sequence[Sequence[Hashable]] | None, columns: Sequence[Hashable]
) -> tuple[tuple[int, ...], ...] | None:
    """Return `components` as column indices.

    Args:
        components: The columns of each component, by label or by index, or None.
        columns: The labels of all columns.
    """
    if components is None:
        return None
    if not len(components) or any(np.ndim(component) != 1 for component in components):  # type: ignore[arg-type]
        raise ValueError(f"components must be a list of lists of columns; got {components!r:.100}.")
    listed = [column for component in components for column in component]
    indices = {label: index for index, label in enumerate(columns)}
    if not indices.keys() >= set(listed):
        indices |= {index: index for index in range(len(columns))}
    if unknown := [column for column in listed if column not in indices]:
        raise ValueError(f"components names the column {unknown[0]!r}, which X does not have.")
    if len({indices[column] for column in listed}) < len(listed):
        raise ValueError(f"components names a column twice: {components!r:.100}.")
    if len(sizes := {len(component) for component in components}) > 1 or not listed:
        raise ValueError(f"components must all have the same number of columns; got {sizes}.")
    return tuple(tuple(indices[column] for column in component) for component in components)


def validate_device(device: Any) -> str | None:
    """Return `device` if it is None, "cpu", or an accelerator that this machine has."""
    if device is None or device == "cpu":
        return device
    if not (match := re.fullmatch(r"cpu|(cuda|mps)(?::(\d+))?", str(device))):
        raise ValueError(f"device must be None, 'cpu', 'cuda', 'cuda:N' or 'mps'; got {device!r}.")
    import torch  # slow to import, and only an accelerator needs it

    if match[1] and int(match[2] or 0) >= torch.get_device_module(match[1]).device_count():
        raise ValueError(f"device={str(device)!r} is not available on this machine.")
    return str(device)


def split_group_column(X: Any, name: Hashable) -> tuple[Any, np.ndarray]:
    """Return the DataFrame `X` without the column `name`, and that column's values.

    For pandas, `name` may also be a level of the index.
    """
    if isinstance(X, pd.DataFrame) and name in X.columns:
        return X.drop(columns=[name]), X[name].to_numpy()
    if isinstance(X, pd.DataFrame) and name in X.index.names:
        return X, X.index.get_level_values(name).to_numpy()
    if is_polars(X) and name in X.columns:
        return X.drop(name), X[name].to_numpy()
    raise ValueError(f"group_column={name!r}, but X is not a DataFrame with such a column.")


def check_column_labels(labels: Sequence[Hashable], fitted_labels: Sequence[Hashable]) -> None:
    """Raise ValueError unless a table's column `labels` match the `fitted_labels`.

    The default labels 0, 1, 2, ... are positions, and match any other labels but a permutation.
    """
    positions = list(range(len(labels)))
    is_positional = positions in (labels, fitted_labels) and set(labels) != set(fitted_labels)
    if labels != fitted_labels and not is_positional:
        raise ValueError(
            f"X has the columns {labels!r:.200}, but the feature names in fit were "
            f"{fitted_labels!r:.200}. They must be the same, in the same order."
        )
