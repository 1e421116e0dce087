"""Cross-entropy, and four variants for imbalanced classes."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cpslib.faults.scores import per_class
from cpslib.faults.splits import UNLABELLED


class Unweighted(nn.Module):
    """The mean over labelled windows of class weight times cross-entropy, with all weights 1.

    Args:
        counts: Training sample count per class after resampling, shape (n_classes,).

    Attributes:
        shares: The fraction of the samples in each class.
        weights: The weight of each class.
    """

    weights: Tensor
    shares: Tensor

    def __init__(self, counts: np.ndarray) -> None:
        super().__init__()
        fractions = np.maximum(counts, 1) / counts.sum()
        self.register_buffer("shares", torch.tensor(fractions, dtype=torch.float32))
        self.register_buffer("weights", torch.ones_like(self.shares))

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Return the scalar loss.

        Args:
            logits: Shape (n_windows, n_classes).
            labels: Class codes, shape (n_windows,), with -1 for unlabelled windows.
        """
        is_labelled = labels != UNLABELLED
        labels = labels.clamp(min=0)
        losses = is_labelled * self.weights[labels] * self.compute_window_losses(logits, labels)
        return losses.sum() / is_labelled.sum()

    def compute_window_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Return the unweighted loss of each window, given its `logits` and `labels`."""
        return functional.cross_entropy(logits, labels, reduction="none")

    def update_weights(self, validation: np.ndarray) -> None:
        """React to `validation`, the confusion matrix of a validation check. A no-op here."""


class InverseFrequency(Unweighted):
    """Equation 8: class j has the weight N / Nj."""

    def __init__(self, counts: np.ndarray) -> None:
        super().__init__(counts)
        self.weights = 1 / self.shares


class Adaptive(InverseFrequency):
    """The paper's future work: weights that start at N / Nj and follow the validation errors."""

    def update_weights(self, validation: np.ndarray) -> None:
        """Multiply each weight by exp(precision - recall), from the `validation` confusions."""
        is_predicted = validation.sum(axis=0) > 0
        precision = np.where(is_predicted, per_class(validation, "precision"), 1)
        difference = np.nan_to_num(precision - per_class(validation, "recall"))
        self.weights = self.weights * torch.tensor(np.exp(difference)).to(self.weights)


class Focal(Unweighted):
    """Lin et al. 2017: each window has the weight (1 - p)², which suppresses the easy ones."""

    def compute_window_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """See `Unweighted.compute_window_losses`."""
        losses = super().compute_window_losses(logits, labels)
        return (1 - torch.exp(-losses)) ** 2 * losses


class LogitAdjusted(Unweighted):
    """Menon et al. 2021: the log of each class's prior is added to its logit, in training only."""

    def compute_window_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """See `Unweighted.compute_window_losses`."""
        return super().compute_window_losses(logits + self.shares.log(), labels)


class CustomLoss(Unweighted):
    """Any torch loss, applied to the labelled windows.

    Args:
        function: Maps logits and labels to a scalar, or to one loss per window.
        counts: As for `Unweighted`.
    """

    def __init__(self, function: Callable[[Tensor, Tensor], Tensor], counts: np.ndarray) -> None:
        super().__init__(counts)
        self.function = deepcopy(function)  # training moves a module to its device in place

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        """See `Unweighted.forward`."""
        is_labelled = labels != UNLABELLED
        return self.function(logits[is_labelled], labels[is_labelled]).mean()
