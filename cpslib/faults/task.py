"""A model's training data, and the settings that fix its size and training budget."""

from dataclasses import dataclass, replace

import numpy as np

from cpslib.faults.splits import UNLABELLED


@dataclass(frozen=True)
class Task:
    """The data that a model is fitted to.

    Attributes:
        X: Readings in time order, shape (n_rows, n_channels). A missing reading is NaN.
        y: Class index of each row, shape (n_rows,). A missing label is `UNLABELLED`.
        train: Ascending indices of the rows at which training samples end.
        validation: Ascending indices of the rows at which validation samples end.
        labelled: Mask of the rows that may enter a loss or a fitted statistic, shape (n_rows,).
        n_classes: Number of classes, including any that do not occur in `y`.
        normal: Index of the normal class.
        run_starts: Index of the first row of each independent run, such as a machine's record.
        weights: Weight of each row, shape (n_rows,), or None for equal weights.
    """

    X: np.ndarray
    y: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    labelled: np.ndarray
    n_classes: int
    normal: int = 0
    run_starts: tuple[int, ...] = (0,)
    weights: np.ndarray | None = None

    @property
    def targets(self) -> np.ndarray:
        """`y`, with `UNLABELLED` outside `labelled`: the labels that the loss may use."""
        return np.where(self.labelled, self.y, UNLABELLED)

    @property
    def counts(self) -> np.ndarray:
        """Training sample count per class, shape (n_classes,)."""
        return np.bincount(self.y[self.train], minlength=self.n_classes)


@dataclass(frozen=True)
class TrainingConfig:
    """A model's size and training budget.

    A pass is a sweep over the training data in which each window enters the loss about once.

    Attributes:
        filters: Filters in each convolution.
        inner: Hidden sizes of the two inner LSTMs.
        outer: Hidden sizes of the two outer LSTMs.
        passes: Maximum number of passes.
        max_windows: Maximum number of windows in all passes together, which limits long records.
        validation_checks: Number of times that the validation macro-F1 is computed.
        early_stopping_checks: Consecutive checks without improvement after which training stops.
        batch_size: Samples in one update.
        learning_rate: The peak learning rate.
        anneal: Whether the learning rate warms up and then decays to zero.
        dropout: Probability of dropping a filter's feature map.
        rounds: Maximum number of boosting rounds, for the tree methods.
        adapted: Whether to use our additions to the authors' recipe, without which long windows
            are not learned in a short budget: Muon for the hidden layers, the additions in
            `cpslib.faults.recency`, a batch norm before the outer LSTM, and the same number of
            updates for every sampler.
        baseline_inner: Hidden sizes of DeepConvLSTM's two LSTMs, if they differ from `inner`. That
            network has no outer LSTM to hold most of its weights.
    """

    filters: int = 4
    inner: tuple[int, int] = (16, 8)
    outer: tuple[int, int] = (32, 32)
    passes: int = 32
    max_windows: int = 800_000
    validation_checks: int = 4
    early_stopping_checks: int = 4
    batch_size: int = 16
    learning_rate: float = 0.025
    anneal: bool = True
    dropout: float = 0.0
    rounds: int = 300
    adapted: bool = False
    baseline_inner: tuple[int, int] | None = None

    def with_layer_sizes(self, other: "TrainingConfig") -> "TrainingConfig":
        """Return this budget with the layer sizes and the learning rate of `other`."""
        names = ("filters", "inner", "outer", "baseline_inner", "learning_rate")
        return replace(self, **{name: getattr(other, name) for name in names})


_STANDARD_CONFIG = TrainingConfig(adapted=True)
EFFORTS = {
    "quick": replace(_STANDARD_CONFIG, max_windows=80_000, validation_checks=3, rounds=30),
    "standard": _STANDARD_CONFIG,
    # Wide enough to fit the training samples of the paper's plant. Most weights are in the outer
    # LSTM, which runs one step for each window, where the inner LSTM runs one for each row.
    "full": replace(
        _STANDARD_CONFIG,
        filters=2,
        outer=(192, 64),
        baseline_inner=(64, 32),
        passes=200,
        max_windows=1_800_000,
        batch_size=128,
        learning_rate=0.035,
    ),
    # The authors' width and recipe. Each window is in 20 samples, so their epoch is 20 passes.
    "paper": TrainingConfig(
        filters=8,
        inner=(128, 64),
        outer=(512, 128),
        passes=200 * 20,
        max_windows=10**10,
        validation_checks=200,
        early_stopping_checks=40,
        batch_size=128,
        learning_rate=5e-3,
        anneal=False,
        dropout=0.3,
        rounds=5000,
    ),
}


@dataclass(frozen=True)
class Settings:
    """The hyperparameters of one model.

    Attributes:
        window_length: Rows in a window.
        step: Rows between the starts of consecutive windows.
        effort: The size and training budget, usually a value of `EFFORTS`.
        seed: Seed of the initial weights and of all sampling.
        components: For each of several identical units, the indices of its columns.
        progress: Whether training shows a progress bar.
        device: A torch device name. With None, a network uses CUDA or MPS if it is available.
    """

    window_length: int = 24
    step: int = 2
    effort: TrainingConfig = EFFORTS["standard"]
    seed: int = 0
    components: tuple[tuple[int, ...], ...] | None = None
    progress: bool = False
    device: str | None = None
