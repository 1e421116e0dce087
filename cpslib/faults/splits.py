"""The evaluation protocols: which rows a model is trained, validated and tested on."""

from dataclasses import dataclass

import numpy as np

# The protocols that test on the end of a record, with the fraction of the rows before the test.
CHRONOLOGICAL_TRAIN_FRACTIONS = {"forward": 0.6, "last_tenth": 0.9}
LEAKY_PROTOCOLS = ("paper", "random")
PROTOCOLS = (*LEAKY_PROTOCOLS, "weeks", *CHRONOLOGICAL_TRAIN_FRACTIONS)
DAY = 96  # in 15-minute steps
WEEK = 7 * DAY
FOLDS = 4
FIRST_SCORED_ROW = 62  # one sample's span at the authors' settings; the same for every length
UNLABELLED = -1


@dataclass(frozen=True)
class Split:
    """A division of one record's samples.

    Attributes:
        train: Ascending indices of the rows at which training samples end.
        validation: The same for the validation samples.
        test: The same for the test samples.
        labelled: Mask of the rows whose labels a loss or a fitted statistic may use.
        readable: Mask of the rows whose readings training may use.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    labelled: np.ndarray
    readable: np.ndarray

    def mask_held_out(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Remove the held-out data, so that no model can use it by mistake.

        Args:
            X: Readings, shape (n_rows, n_channels).
            y: Class indices, shape (n_rows,).

        Returns:
            Copies of `X` and `y`, with NaN and `UNLABELLED` for the held-out values.
        """
        has_label = self.labelled.copy()
        has_label[self.validation] = True
        return np.where(self.readable[:, None], X, np.nan), np.where(has_label, y, UNLABELLED)


def make_split(
    protocol: str,
    y: np.ndarray,
    *,
    step: int = 2,
    context: int = DAY,
    fold: int = 0,
    seed: int = 0,
    folds: np.ndarray | None = None,
    gap: int | None = None,
) -> Split:
    """Split a record's samples into training, validation and test sets.

    Args:
        protocol: `paper` is the split in the authors' code, and `random` the one in their text.
            `weeks` tests on every fourth week. `forward` tests on the last 40% of the rows, and
            `last_tenth` on the last 10%.
        y: Class indices in time order, with 0 for normal, shape (n_rows,).
        step: Rows between the ends of consecutive samples.
        context: Rows that one prediction reads.
        fold: The fold that `weeks` tests on.
        seed: Seed of the shuffling and of the choice of validation rows.
        folds: For `weeks`, the fold that tests each row, shape (n_rows,). By default it is the
            row's week modulo 4.
        gap: For `weeks`, the rows on each side of a test row that training excludes. By default
            it is a day, or `context` if that is longer.

    Returns:
        The split, with at least one training sample and one test sample.
    """
    rows = np.arange(len(y))
    rng = np.random.default_rng(seed)
    ends = rows[FIRST_SCORED_ROW::step]
    ends = ends[y[ends] != UNLABELLED]
    if protocol == "paper":
        split = make_authors_split(y, ends, rng)
    elif protocol == "random":
        split = make_random_split(y, ends, rng)
    elif protocol == "weeks":
        is_test = (rows // WEEK % FOLDS if folds is None else folds) == fold
        is_usable = ~near(is_test, max(DAY, context) if gap is None else gap)
        split = make_held_out_split(y, ends, rng, is_test, is_usable)
    elif protocol in CHRONOLOGICAL_TRAIN_FRACTIONS:
        is_test = rows >= int(CHRONOLOGICAL_TRAIN_FRACTIONS[protocol] * len(y))
        split = make_held_out_split(y, ends, rng, is_test, ~is_test)
    else:
        raise ValueError(f"protocol must be one of {', '.join(PROTOCOLS)}; got {protocol!r}.")
    if not len(split.train) or not len(split.test):
        raise ValueError(
            f"y has {len(y)} rows, too few for protocol={protocol!r} with step={step} and "
            f"context={context}: that leaves {len(split.train)} training samples and "
            f"{len(split.test)} test samples."
        )
    return split


def make_authors_split(y: np.ndarray, ends: np.ndarray, rng: np.random.Generator) -> Split:
    """Split as the authors' code does: normal samples by time, and faulty samples at random.

    Args:
        y: Class indices, with 0 for normal, shape (n_rows,).
        ends: Indices of the rows at which samples end.
        rng: The source of randomness.

    Returns:
        A split whose validation set is part of its test set, and which hides no row.
    """
    normal_train, normal_test = _split_at_fraction(ends[y[ends] == 0], 0.9)
    fault_train, fault_test = _split_at_fraction(rng.permutation(ends[y[ends] != 0]), 0.8)
    train = np.union1d(normal_train, fault_train)
    test = np.union1d(normal_test, fault_test)
    validation, _ = _split_at_fraction(rng.permutation(test), 0.4)
    return Split(train, np.sort(validation), test, y != UNLABELLED, np.full(len(y), True))


def make_random_split(y: np.ndarray, ends: np.ndarray, rng: np.random.Generator) -> Split:
    """Split as the paper's text says, 9:1. The arguments are those of `make_authors_split`."""
    remaining, test = _split_at_fraction(rng.permutation(ends), 0.9)
    train, validation = map(np.sort, _split_at_fraction(remaining, 0.9))
    return Split(train, validation, np.sort(test), y != UNLABELLED, np.full(len(y), True))


def make_held_out_split(
    y: np.ndarray,
    ends: np.ndarray,
    rng: np.random.Generator,
    is_test: np.ndarray,
    is_usable: np.ndarray,
) -> Split:
    """Split without a leak.

    Args:
        y: Class indices, shape (n_rows,).
        ends: Indices of the rows at which samples end.
        rng: The source of randomness for the validation set.
        is_test: Mask of the test rows, shape (n_rows,).
        is_usable: Mask of the only rows whose readings and labels training may use.

    Returns:
        A split that hides every row outside `is_usable`.
    """
    train, validation, labelled = hold_out_validation(np.where(is_usable, y, UNLABELLED), ends, rng)
    return Split(train, validation, ends[is_test[ends]], labelled, is_usable)


def hold_out_validation(
    y: np.ndarray, ends: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reserve about a sixth of each class for early stopping, in contiguous blocks of rows.

    Every class keeps at least half of its samples for training.

    Args:
        y: Class indices, with `UNLABELLED` for rows that must not be used, shape (n_rows,).
        ends: Indices of the rows at which samples end.
        rng: The source of randomness.

    Returns:
        The training ends, the validation ends, and a mask of the rows that the loss may use.
    """
    labelled = y != UNLABELLED
    ends = ends[labelled[ends]]
    block_ids = (labelled.cumsum() - 1) // np.clip(labelled.sum() // 30, 1, 2 * DAY)
    block_counts = np.zeros((block_ids.max(initial=0) + 1, y.max(initial=0) + 1))
    np.add.at(block_counts, (block_ids[ends], y[ends]), 1)
    class_counts = block_counts.sum(axis=0)
    is_selected = np.zeros(len(block_counts), dtype=bool)
    selected_counts = np.zeros_like(class_counts)
    block_order = rng.permutation(len(block_counts))
    for label in np.argsort(class_counts):  # rarest first, since it occurs in the fewest blocks
        for block in block_order[block_counts[block_order, label] > 0]:
            needs_block = selected_counts[label] < class_counts[label] / 6
            leaves_half = (selected_counts + block_counts[block] <= class_counts / 2).all()
            if needs_block and leaves_half and not is_selected[block]:
                is_selected[block] = True
                selected_counts += block_counts[block]
    is_validation = is_selected[block_ids]
    return ends[~is_validation[ends]], ends[is_validation[ends]], labelled & ~is_validation


def near(marked: np.ndarray, gap: int) -> np.ndarray:
    """Dilate a mask.

    Args:
        marked: A boolean mask, shape (n_rows,).
        gap: The largest distance from a marked row, in rows.

    Returns:
        A mask of the rows within `gap` of a marked row, shape (n_rows,).
    """
    rows = np.arange(len(marked))
    cumulative_counts = np.concatenate([[0], marked.cumsum()])
    starts = np.maximum(rows - gap, 0)
    stops = np.minimum(rows + gap + 1, len(marked))
    return cumulative_counts[stops] > cumulative_counts[starts]


def _split_at_fraction(rows: np.ndarray, fraction: float) -> tuple[np.ndarray, np.ndarray]:
    count = round(fraction * len(rows))
    return rows[:count], rows[count:]
