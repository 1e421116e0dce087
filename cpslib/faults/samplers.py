"""Under-sampling and SMOTE (Table 2).

A sampler is a function that returns a target sample count per class, which `resample` then meets.
`apply_sampler` also accepts any imbalanced-learn sampler.
"""

__lazy_modules__ = ["imblearn.over_sampling", "imblearn.under_sampling", "sklearn.base"]

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone

from cpslib.faults.labels import find_normal_class

# (sample count per class, index of the normal class) -> target count per class
Sampler = Callable[[np.ndarray, int], np.ndarray]

# The paper's 10,000 and 5,000 samples, as multiples of its plant's largest fault class.
UNDER_RATIO = 1.15
OVER_RATIO = 0.58
SMOTE_NEIGHBOURS = 5
SMOTE_BATCH_READINGS = 6_000_000  # generated in one SMOTE call, to bound its scratch memory
MAX_SAMPLER_READINGS = 25_000_000  # passed to an imbalanced-learn sampler, to bound its memory
MIN_SAMPLES_PER_CLASS = 100  # subsampling for that limit leaves a class at least this many


def keep_all(counts: np.ndarray, normal: int) -> np.ndarray:
    """Return `counts` unchanged: no resampling.

    Args:
        counts: Sample count per class, shape (n_classes,).
        normal: Index of the normal class. Unused.
    """
    return counts


def under_sample(counts: np.ndarray, normal: int) -> np.ndarray:
    """Return target class counts for under-sampling (the paper's "-D" methods).

    Args:
        counts: Sample count per class, shape (n_classes,).
        normal: Index of the normal class.

    Returns:
        `counts`, with the normal class capped at UNDER_RATIO times the largest fault count.
    """
    target = counts.copy()
    if max_fault_count := _get_max_fault_count(counts, normal):
        target[normal] = min(counts[normal], round(UNDER_RATIO * max_fault_count))
    return target


def over_sample(counts: np.ndarray, normal: int) -> np.ndarray:
    """Return target class counts for SMOTE over-sampling (the paper's "-O" methods).

    Args:
        counts: Sample count per class, shape (n_classes,).
        normal: Index of the normal class, whose count is unchanged.

    Returns:
        `counts`, with each non-empty fault class raised to at least OVER_RATIO times the largest
        fault count.
    """
    is_observed_fault = (counts > 0) & (np.arange(len(counts)) != normal)
    min_count = round(OVER_RATIO * _get_max_fault_count(counts, normal))
    return np.where(is_observed_fault, np.maximum(counts, min_count), counts)


def under_and_over_sample(counts: np.ndarray, normal: int) -> np.ndarray:
    """Return target class counts for Easy-SMT: `under_sample`, then `over_sample`.

    Args:
        counts: Sample count per class, shape (n_classes,).
        normal: Index of the normal class.
    """
    return over_sample(under_sample(counts, normal), normal)


def as_strategy(sampler: Sampler, normal: Any = None) -> Callable[[Any], dict[Any, int]]:
    """Convert a sampler to a `sampling_strategy` for imbalanced-learn.

    Args:
        sampler: A function such as `under_sample`.
        normal: The label that means no fault. By default `find_normal_class` decides.

    Returns:
        A function from labels to the target count of each label.

    Example:
        >>> as_strategy(under_sample)(["fine"] * 90 + ["hot"] * 20)
        {'fine': 23, 'hot': 20}
    """
    return partial(_compute_target_counts, sampler, normal)


def _compute_target_counts(sampler: Sampler, normal: Any, y: Any) -> dict[Any, int]:
    labels, counts = np.unique(y, return_counts=True)
    target = sampler(counts, find_normal_class(labels, counts, normal))
    return dict(zip(labels.tolist(), target.tolist(), strict=True))


def _get_max_fault_count(counts: np.ndarray, normal: int) -> int:
    return int(np.delete(counts, normal).max(initial=0))


@dataclass(frozen=True)
class Samples:
    """Real samples, identified by their last rows, followed by any synthetic ones.

    Attributes:
        spans: `spans[t]` holds the readings of the sample that ends at row t, shape
            (n_rows, span, n_channels). It is usually a view.
        labels: `labels[t]` holds the labels of that sample's windows, shape (n_rows, n_windows).
            The last one is the sample's class.
        ends: The last row of each real sample.
        synthetic: The readings and window labels of each synthetic sample.
    """

    spans: np.ndarray
    labels: np.ndarray
    ends: np.ndarray
    synthetic: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    def __len__(self) -> int:
        return len(self.ends) + len(self.synthetic)

    @property
    def classes(self) -> np.ndarray:
        """The class of each real sample."""
        return self.labels[self.ends, -1]

    def take(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Copy one batch.

        Args:
            positions: Sample indices, from 0 to `len(self) - 1`.

        Returns:
            Readings, shape (n, span, n_channels), and window labels, shape (n, n_windows). Real
            samples come first.
        """
        real_count = len(self.ends)
        is_real = positions < real_count
        pairs = [(self.spans[end], self.labels[end]) for end in self.ends[positions[is_real]]]
        pairs += [self.synthetic[position - real_count] for position in positions[~is_real]]
        return np.stack([span for span, _ in pairs]), np.stack([labels for _, labels in pairs])


def apply_sampler(
    sampler: Any, samples: Samples, counts: np.ndarray, normal: int, seed: int
) -> tuple[Samples, np.ndarray]:
    """Return the samples to draw from, and the target counts to pass to `resample`.

    Args:
        sampler: A `Sampler`, which only sets the targets, or an imbalanced-learn sampler, which
            is applied once to the flattened samples.
        samples: The training samples, all of them real.
        counts: Their count per class, shape (n_classes,).
        normal: Index of the normal class.
        seed: Replaces any `random_state` of the sampler that is None.
    """
    if not hasattr(sampler, "fit_resample"):
        return samples, sampler(counts, normal)
    samples = limit_samples(samples, MAX_SAMPLER_READINGS)
    spans, labels = samples.take(np.arange(len(samples)))
    spans, labels, classes = _fit_resample(clone_estimator(sampler, seed, normal), spans, labels)
    labels[:, -1] = classes
    return Samples(spans, labels, np.arange(len(spans))), np.bincount(classes, None, len(counts))


def limit_samples(samples: Samples, max_readings: int) -> Samples:
    """Subsample evenly in time to about `max_readings` readings, sparing the rare classes.

    Args:
        samples: Real samples.
        max_readings: The limit on samples times readings per sample.
    """
    stride = 1 + len(samples) * samples.spans[0].size // max_readings
    by_class = [samples.ends[samples.classes == code] for code in np.unique(samples.classes)]
    kept = [ends[:: np.clip(len(ends) // MIN_SAMPLES_PER_CLASS, 1, stride)] for ends in by_class]
    return replace(samples, ends=np.sort(np.concatenate(kept)))


def clone_estimator(estimator: Any, seed: int, normal: int) -> Any:
    """Return an unfitted copy of a scikit-learn estimator, to be fitted to class codes.

    Args:
        estimator: A classifier, a sampler or a pipeline.
        seed: Replaces each `random_state` that is None.
        normal: The code of the normal class, for each `as_strategy` that names none.
    """
    estimator = clone(estimator)
    parameters: dict[str, Any] = {}
    for name, value in estimator.get_params().items():
        if value is None and name.endswith("random_state"):
            parameters[name] = seed
        elif getattr(value, "func", None) is _compute_target_counts and value.args[1] is None:
            parameters[name] = as_strategy(value.args[0], normal)
    return estimator.set_params(**parameters)


def resample(
    samples: Samples, target: np.ndarray, rng: np.random.Generator, every: int = 1
) -> Samples:
    """Bring each class to its target count, by SMOTE or by random under-sampling.

    Args:
        samples: Real samples.
        target: Target count per class, shape (n_classes,).
        rng: The source of randomness.
        every: Keep only one in this many of the resulting samples.

    Returns:
        The selected real samples and the synthetic ones.
    """
    ends = samples.ends
    classes = samples.classes
    counts = np.bincount(classes, minlength=len(target))
    batch_size = 1 + SMOTE_BATCH_READINGS // samples.spans[0].size
    synthetic: list[tuple[np.ndarray, np.ndarray]] = []
    for code in np.flatnonzero(target > counts):
        new_count = (target[code] - counts[code] + rng.integers(every)) // every
        parents = replace(samples, ends=ends[classes == code])
        for start in range(0, new_count, batch_size):
            synthetic += _generate_smote_samples(parents, min(batch_size, new_count - start), rng)
    if reduced_counts := {code: target[code] for code in np.flatnonzero(target < counts)}:
        sampler = RandomUnderSampler(sampling_strategy=reduced_counts, random_state=_draw_seed(rng))
        ends = np.sort(sampler.fit_resample(ends[:, None], classes)[0][:, 0])
    ends = ends[rng.integers(min(every, len(ends))) :: every]
    return replace(samples, ends=ends, synthetic=tuple(synthetic))


def _generate_smote_samples(
    parents: Samples, new_count: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Interpolate whole spans, so that the windows of a new sample overlap as real ones do."""
    parent_count = max(len(parents), 2)  # a single sample is its own neighbour
    # SMOTE requires a second class, so one extra sample is a placeholder for it.
    positions = np.arange(parent_count + 1)
    smote = SMOTE(
        sampling_strategy={0: parent_count + new_count},
        k_neighbors=min(SMOTE_NEIGHBOURS, parent_count - 1),
        random_state=_draw_seed(rng),
    )
    spans, labels = parents.take(positions % len(parents))
    spans, labels, _ = _fit_resample(smote, spans, labels, positions // parent_count)
    return list(zip(spans[-new_count:].copy(), labels[-new_count:], strict=True))


def _fit_resample(
    sampler: Any, spans: np.ndarray, labels: np.ndarray, classes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Apply an imbalanced-learn sampler, and return the new spans, window labels and classes.

    The window labels are appended as one-hot columns, scaled down so that they do not affect the
    choice of neighbours. An interpolated window thus gets the label of the nearer parent.
    """
    codes = np.unique(labels)
    one_hot = np.float32(1e-3) * (labels[..., None] == codes)
    table = np.hstack([spans.reshape(len(spans), -1), one_hot.reshape(len(spans), -1)])
    table, classes = sampler.fit_resample(table, labels[:, -1] if classes is None else classes)
    flat_spans, flat_labels = np.hsplit(table.astype(spans.dtype, copy=False), [spans[0].size])
    labels = codes[flat_labels.reshape(-1, *one_hot.shape[1:]).argmax(axis=-1)]
    return flat_spans.reshape(-1, *spans.shape[1:]), labels, np.asarray(classes)


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
