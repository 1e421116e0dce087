"""Three ways in which the authors' released code differs from their paper's text.

They were read from github.com/minelabwot/DeepLearning_WoT at commit 6b0abb5, and are implemented
here anew. The original is in Lua, and we did not run it.
"""

import numpy as np
from torch import Tensor

from cpslib.faults.base import Model
from cpslib.faults.fast_layers import gather_windows
from cpslib.faults.losses import InverseFrequency
from cpslib.faults.networks import LRCL
from cpslib.faults.samplers import Samples
from cpslib.faults.splits import UNLABELLED
from cpslib.faults.training import NetworkModel
from cpslib.faults.windows import SAMPLE_WINDOWS

RELEASED = "released"  # the value of `FaultRun.variant`


class AcrossWindowsLRCL(LRCL):
    """An LRCL whose inner LSTMs step through a sample's 20 windows, once for each row position."""

    def compute_features(self, rows: Tensor, starts: Tensor) -> Tensor:
        maps = self.convolve(rows)
        windows = gather_windows(maps, self.get_window_starts(maps), self.steps_left)
        samples = gather_windows(windows, starts, SAMPLE_WINDOWS)
        sequences = samples.transpose(2, 3).flatten(0, 2)  # one for each sample and row position
        first_step = starts.new_zeros(1)
        states = self.inner_lstm.second(self.inner_lstm.first(sequences)[0])[0]
        encodings = states.unflatten(0, (-1, self.steps_left)).transpose(1, 2).flatten(2)
        features = self.outer_lstm(self.rescale(encodings), first_step)
        return features.reshape(*samples.shape[:3], -1)


class SampleNormalizedLoss(InverseFrequency):
    """Divides each sample's loss by the sum of its own 20 class weights.

    In a sample whose windows all have one class, the weight cancels.
    """

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        classes = labels.clamp(min=0)
        weights = ((labels != UNLABELLED) * self.weights[classes]).view(-1, SAMPLE_WINDOWS)
        losses = self.compute_window_losses(logits, classes).view(-1, SAMPLE_WINDOWS)
        return ((weights * losses).sum(dim=1) / weights.sum(dim=1)).mean()


class ClassSortedModel(NetworkModel):
    """Trains on the samples of each fault in turn, and on the normal ones last."""

    def order_samples(self, samples: Samples, rng: np.random.Generator) -> np.ndarray:
        shuffled = rng.permutation(len(samples))
        classes = samples.labels[samples.ends[shuffled], -1]
        return shuffled[np.lexsort((classes, classes == 0))]


def make_released_model(model: Model, variant: str) -> NetworkModel:
    """Return an untrained model like the LRCL `model`, but as the released code would train it.

    Args:
        model: An untrained LRCL, wLRCL, LRCL-D or wLRCL-D.
        variant: `RELEASED`.
    """
    if variant != RELEASED:
        raise ValueError(f"variant must be {RELEASED!r} or None; got {variant!r}.")
    if not (isinstance(model, NetworkModel) and model.kind is LRCL):
        raise ValueError(f"variant={variant!r} needs an LRCL method; got {type(model).__name__}.")
    loss = SampleNormalizedLoss if model.loss is InverseFrequency else model.loss
    return ClassSortedModel(AcrossWindowsLRCL, model.sampler, loss, model.settings)
