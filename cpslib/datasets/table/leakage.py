"""Find columns that leak the label, such as a work order number or an "any fault" flag.

Predictive power does not distinguish a leak from a good sensor, but behaviour over time does. A
sensor fluctuates within an episode (a run of one label). A column that is derived from the label is
constant, or increments evenly, until the label changes.
"""

import re
from dataclasses import replace

import numpy as np

from cpslib.datasets.table.cells import normalize_name
from cpslib.datasets.table.container import Table
from cpslib.datasets.table.messages import logger
from cpslib.datasets.table.segments import find_segment_starts

# Correlations with a fault. A derived column may lag by a few rows, or miss some episodes.
MIN_CORRELATION = 0.7
MIN_DROPOUT_CORRELATION = 0.95  # stricter, because a real sensor may drop out during a fault
MAX_CHANGES_PER_EPISODE = 2
MIN_EPISODES = 6  # to distinguish a counter from a sensor with a linear trend
INCREMENT_TOLERANCE = 0.2  # relative to a counter's median increment
# A column's changes coincide with the label's if they meet all four limits.
MIN_COINCIDENCES = 3
MIN_CHANGE_RECALL = 0.5
MIN_CHANGE_PRECISION = 1 / 3
MAX_CHANGE_RATE = 0.1  # among the rows where the label does not change

_LABEL_WORDS = r"class|anomaly|outlier|fault|failure|attack|change ?point|labels?|ground ?truth"
_LABEL_NAME_PATTERN = re.compile(
    rf"(is ?)?({_LABEL_WORDS}|target)( ?(id|code|type|flag))?|.* labels?"
)
_LABEL_WORD_PATTERN = re.compile(
    rf"\b({_LABEL_WORDS}|faulty|faults|anomalous|anomalies|labell?ed|annotation|truth|y true)\b"
)


def find_label_columns(table: Table) -> list[str]:
    """Return the signals of `table` that hold class labels, judging by name and values.

    Integers suffice under a name such as "fault". If the word is only part of the name, as in
    "fault current", the values must also be a few small codes that rarely change, or a flag.
    """
    labels = []
    for name, column in zip(table.names, table.values.T, strict=True):
        words = normalize_name(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name))
        if not (_LABEL_NAME_PATTERN.fullmatch(words) or _LABEL_WORD_PATTERN.search(words)):
            continue
        values = column[~np.isnan(column)]
        codes = np.unique(values)
        is_persistent = np.count_nonzero(np.diff(values)) <= MAX_CHANGE_RATE * len(values)
        is_categorical = np.isin(codes, [-1, 0, 1]).all() or (
            len(codes) <= 30 and abs(codes).min() <= 1 and is_persistent
        )
        if not (codes % 1).any() and (is_categorical or _LABEL_NAME_PATTERN.fullmatch(words)):
            labels.append(name)
    return labels


def drop_leaks(table: Table, normal: int) -> Table:
    """Remove the columns that `find_leaks` finds, and log why.

    Args:
        table: A table with labels.
        normal: The index of the normal class in `table.labels.categories`.

    Returns:
        The table without those columns.
    """
    leaks = find_leaks(table, normal)
    is_kept = [name not in leaks for name in table.names]
    reasons = [f"{name!r:.60} gives the label away: {reason}." for name, reason in leaks.items()]
    if not any(is_kept):
        raise ValueError(
            f"No signal is left. {reasons[0]} If it is a sensor, name it in `columns`."
        )
    for reason in reasons:
        logger.warning("%s It was left out (`columns` keeps it).", reason)
    names = [name for name in table.names if name not in leaks]
    return replace(table, names=names, values=table.values[:, is_kept]) if leaks else table


def find_leaks(table: Table, normal: int) -> dict[str, str]:
    """Find the signals that are derived from the label.

    Args:
        table: A table with labels.
        normal: The index of the normal class in `table.labels.categories`.

    Returns:
        The reason as a phrase, by column name.
    """
    assert table.labels is not None
    rows = np.flatnonzero((table.labels.codes >= 0) & ~np.isnan(table.values).all(axis=1))
    y = table.labels.codes[rows]
    if len(np.unique(y)) < 2:
        return {}
    segments = np.searchsorted(find_segment_starts(table), rows, side="right")
    columns = zip(table.names, table.values.T, strict=True)
    reasons = {name: _diagnose_leak(column[rows], y, segments, normal) for name, column in columns}
    return {name: reason for name, reason in reasons.items() if reason}


def _diagnose_leak(
    column: np.ndarray, y: np.ndarray, segments: np.ndarray, normal: int
) -> str | None:
    is_present = ~np.isnan(column)
    is_normal = y == normal
    if _compute_best_correlation(is_present, y, normal) >= MIN_CORRELATION:
        return "it is filled in during faults, and blank otherwise"
    expected_count = is_present[~is_normal].mean() * is_normal.sum()
    # Adding 1 exempts a sensor with very few readings.
    if is_present[is_normal].sum() + 1 < (1 - MIN_DROPOUT_CORRELATION) * expected_count:
        return "it is filled in during some faults, and hardly ever otherwise"
    if _compute_best_correlation(~is_present, y, normal) >= MIN_DROPOUT_CORRELATION:
        return "it is blank during faults, and filled in otherwise"
    values = column[is_present]
    if _is_noiseless(values, y[is_present], segments[is_present]):
        correlations = (
            _compute_best_correlation(s, y[is_present], normal) for s in (values, -values)
        )
        if max(correlations) >= MIN_CORRELATION:
            return "it has none of a sensor's noise, and its value says when there is a fault"
    if _changes_with_label(np.where(is_present, column, np.inf), y, segments):
        return "it changes on the very rows where the label does, and seldom elsewhere"
    return None


def _compute_best_correlation(score: np.ndarray, y: np.ndarray, normal: int) -> float:
    """Return the best Matthews correlation of `score > threshold` with one fault or any fault."""
    from sklearn.metrics import roc_curve  # slow to import, and unlabelled tables do not need it

    best = 0.0
    is_normal = y == normal
    if not is_normal.any() or score.min() == score.max():
        return best
    for is_fault in [~is_normal, *(y == code for code in np.unique(y[~is_normal]))]:
        if is_fault.any():
            y_true = is_fault[is_fault | is_normal]
            curve = roc_curve(y_true, score[is_fault | is_normal])
            false_positive_rate, true_positive_rate, _ = (rates[1:-1] for rates in curve)
            prevalence = y_true.mean()
            alarm_rate = prevalence * true_positive_rate + (1 - prevalence) * false_positive_rate
            scale = np.sqrt(prevalence * (1 - prevalence) / (alarm_rate * (1 - alarm_rate)))
            best = ((true_positive_rate - false_positive_rate) * scale).max(initial=best)
    return best


def _is_noiseless(values: np.ndarray, y: np.ndarray, segments: np.ndarray) -> bool:
    """Return whether `values` are constant, or increment evenly, within each episode."""
    in_episode = (np.diff(y) == 0) & (np.diff(segments) == 0)
    episode_count = 1 + (~in_episode).sum()
    increments = np.diff(values)[in_episode]
    changes = increments[increments != 0]
    if episode_count >= MIN_EPISODES and len(changes):
        is_even = np.isclose(changes, np.median(changes), rtol=INCREMENT_TOLERANCE, atol=0)
        changes = changes[~is_even] if 1 - is_even.mean() < MAX_CHANGE_RATE else changes
    max_changes = min(MAX_CHANGES_PER_EPISODE * episode_count, MAX_CHANGE_RATE * len(increments))
    return len(changes) <= max_changes


def _changes_with_label(values: np.ndarray, y: np.ndarray, segments: np.ndarray) -> bool:
    in_segment = np.diff(segments) == 0
    value_changes = in_segment & (values[1:] != values[:-1])
    label_changes = in_segment & (np.diff(y) != 0)
    near_label_change = np.convolve(label_changes, np.ones(3), "same") > 0  # a pulse changes twice
    min_coincidences = max(MIN_COINCIDENCES, MIN_CHANGE_RECALL * label_changes.sum())
    max_other_changes = MAX_CHANGE_RATE * (in_segment & ~label_changes).sum()
    return bool(
        (value_changes & label_changes).sum() >= min_coincidences
        and (value_changes & near_label_change).sum() >= MIN_CHANGE_PRECISION * value_changes.sum()
        and (value_changes & ~label_changes).sum() < max_other_changes
    )
