"""The training loop and the prediction code that all the networks share."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from cpslib.faults.base import WindowModel
from cpslib.faults.losses import Unweighted
from cpslib.faults.networks import Network
from cpslib.faults.optimizers import make_optimizers
from cpslib.faults.samplers import Sampler, Samples, apply_sampler, resample
from cpslib.faults.scores import average, confusion
from cpslib.faults.splits import UNLABELLED
from cpslib.faults.task import Settings, Task
from cpslib.faults.windows import (
    SAMPLE_WINDOWS,
    ChannelScaler,
    compute_sample_span,
    pad_start,
    sliding_windows,
)

MIN_SAMPLES_PER_PASS = 128  # so that a short record still gets enough updates
WARM_UP_FRACTION = 0.05  # of the updates, over which the learning rate rises
MAX_GRADIENT_NORM = 1.0
# Windows in one forward pass at prediction. On a CPU, their activations fit in the cache.
CPU_SEGMENT_WINDOWS = 384
GPU_SEGMENT_WINDOWS = 4096


class Schedule(NamedTuple):
    """The length of training. A pass uses one sample in every `sample_stride`."""

    sample_stride: int
    pass_count: int
    updates_per_pass: int


class NetworkModel(WindowModel):
    """Trains a network, and keeps the weights that had the best validation macro-F1.

    Args:
        kind: The class of the network.
        sampler: Gives the sample count of each class after resampling.
        loss: The class of the loss.
        settings: The window, the layer sizes and the training budget.
    """

    def __init__(
        self, kind: type[Network], sampler: Sampler, loss: type[Unweighted], settings: Settings
    ) -> None:
        super().__init__(sampler, loss, settings)
        self.kind = kind
        self.context = compute_sample_span(settings.window_length, settings.step)

    def fit(self, task: Task) -> None:
        """Train a new network on `task`."""
        self.scaler = ChannelScaler.fit(task.X[task.labelled])
        self.unseen = task.counts == 0
        self.history: list[tuple[int, float]] = []  # completed passes, and validation macro-F1
        device = self._get_device()
        with _seed_torch(self.settings.seed, device):
            self.network = self.kind(task.X.shape[1], task.n_classes, self.settings)
            with self._move_to_device():
                self._train_network(task, device)

    def _predict_run(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        with self._move_to_device():
            logits = self._compute_logits(self._prepare_inputs(X), rows)
        return torch.from_numpy(logits).double().softmax(dim=1).numpy()

    def compute_features(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the inputs of the output layer, which the paper's Fig. 6 shows.

        Args:
            X: Readings in time order, shape (n_rows, n_channels).
            rows: Ascending indices of the rows at which samples end, shape (n_samples,).

        Returns:
            Features, shape (n_samples, n_features).
        """
        with self._move_to_device():
            return self._evaluate(self.network.compute_features, self._prepare_inputs(X), rows)

    def order_samples(self, samples: Samples, rng: np.random.Generator) -> np.ndarray:
        """Return the indices of `samples` in the order of training: a random permutation."""
        return rng.permutation(len(samples))

    def _train_network(self, task: Task, device: torch.device) -> None:
        config = self.settings.effort
        inputs = self._prepare_inputs(task.X)
        samples, target_counts = self._make_samples(task, inputs)
        sample_stride, pass_count, updates_per_pass = self._make_schedule(task, target_counts)
        self.updates = pass_count * updates_per_pass
        validation_passes = np.linspace(0, pass_count, config.validation_checks + 1)[1:].round()

        loss = self.loss(target_counts).to(device)
        optimizers = make_optimizers(self.network, config)
        batches = self._generate_batches(samples, target_counts, sample_stride)
        sample_starts = torch.zeros(1, dtype=torch.long, device=device)
        best_state = None
        checks_since_best = 0
        passes = trange(pass_count, unit="pass", disable=not self.settings.progress, leave=False)
        for pass_index in passes:
            self.network.train()
            for update_index in range(updates_per_pass):
                progress = (pass_index + (update_index + 0.5) / updates_per_pass) / pass_count
                rate_factor = _compute_rate_factor(progress) if config.anneal else 1
                readings, labels = (torch.from_numpy(array).to(device) for array in next(batches))
                self.network.zero_grad()
                logits = self.network(readings, sample_starts)
                loss(logits.flatten(0, 2), labels.flatten()).backward()
                torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
                for optimizer in optimizers:
                    optimizer.param_groups[0]["lr"] = rate_factor * config.learning_rate
                    optimizer.step()
            if pass_index + 1 in validation_passes and len(task.validation):
                y_pred = self._compute_logits(inputs, task.validation).argmax(axis=1)
                counts = confusion(task.y[task.validation], y_pred, task.n_classes)
                loss.update_weights(counts)
                macro_f1 = float(average(counts))
                self.history.append((pass_index + 1, macro_f1))
                checks_since_best += 1
                if macro_f1 >= max(score for _, score in self.history):
                    best_state = deepcopy(self.network.state_dict())
                    checks_since_best = 0
                if checks_since_best >= config.early_stopping_checks:
                    break
        if best_state:
            self.network.load_state_dict(best_state)

    def _make_schedule(self, task: Task, target_counts: np.ndarray) -> Schedule:
        config = self.settings.effort
        step = self.settings.step
        # Counting before resampling gives every sampler the same number of updates.
        sample_count = len(task.train) if config.adapted else target_counts.sum()
        # The loss covers all 20 windows of a sample, so every 20th sample covers each window once.
        max_stride = SAMPLE_WINDOWS * step // np.diff(task.train).min(initial=step)
        sample_stride = np.clip(sample_count // MIN_SAMPLES_PER_PASS, 1, max_stride)
        windows_per_pass = SAMPLE_WINDOWS * sample_count / sample_stride
        pass_count = int(np.clip(config.max_windows / windows_per_pass, 2, config.passes))
        updates_per_pass = math.ceil(sample_count / sample_stride / config.batch_size)
        return Schedule(sample_stride, pass_count, updates_per_pass)

    def _make_samples(self, task: Task, inputs: np.ndarray) -> tuple[Samples, np.ndarray]:
        """Return the training samples, and each class's sample count after resampling."""
        step = self.settings.step
        label_span = (SAMPLE_WINDOWS - 1) * step + 1
        labels = sliding_windows(pad_start(task.targets, label_span, UNLABELLED), label_span)
        samples = Samples(sliding_windows(inputs, self.context), labels[:, ::step], task.train)
        return apply_sampler(self.sampler, samples, task.counts, task.normal, self.settings.seed)

    def _generate_batches(
        self, samples: Samples, target_counts: np.ndarray, sample_stride: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield batches of readings and labels indefinitely, resampling after each sweep."""
        rng = np.random.default_rng(self.settings.seed)
        while True:
            resampled = resample(samples, target_counts, rng, sample_stride)
            batch_count = math.ceil(len(resampled) / self.settings.effort.batch_size)
            for indices in np.array_split(self.order_samples(resampled, rng), batch_count):
                yield resampled.take(indices)

    def _prepare_inputs(self, X: np.ndarray) -> np.ndarray:
        """Standardise `X`, and pad it so that a complete sample ends at every row."""
        return pad_start(self.scaler(X), self.context)

    def _compute_logits(self, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.where(self.unseen, -np.inf, self._evaluate(self.network, inputs, rows))

    @torch.inference_mode()
    def _evaluate(
        self, forward: Callable[[Tensor, Tensor], Tensor], inputs: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """Return the output of `forward` for each sample's last window, segment by segment."""
        self.network.eval()
        step = self.settings.step
        device = next(self.network.parameters()).device
        segment_rows = step * (CPU_SEGMENT_WINDOWS if device.type == "cpu" else GPU_SEGMENT_WINDOWS)
        # Samples share windows only if their ends are a multiple of `step` apart.
        segment_ids = rows // segment_rows * step + rows % step
        order = np.argsort(segment_ids, kind="stable")
        outputs = []
        for ends in np.split(rows[order], np.flatnonzero(np.diff(segment_ids[order])) + 1):
            segment = torch.from_numpy(inputs[None, ends[0] : ends[-1] + self.context]).to(device)
            sample_starts = torch.from_numpy((ends - ends[0]) // step).to(device)
            outputs.append(forward(segment, sample_starts)[0, :, -1].clone())
        return torch.cat(outputs).cpu().numpy()[np.argsort(order)]

    def _get_device(self) -> torch.device:
        """Without an accelerator, even a network that was trained on one runs on the CPU."""
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        return torch.device((self.settings.device or accelerator) if accelerator else "cpu")

    @contextmanager
    def _move_to_device(self) -> Iterator[None]:
        """Return the network to the CPU afterwards, so that its pickle loads on any machine."""
        try:
            self.network.to(self._get_device(), torch.float32)
            yield
        finally:
            self.network.zero_grad()
            self.network.cpu()


def _compute_rate_factor(progress: float) -> float:
    """Return the learning rate's multiplier: a linear warm-up, then a cosine decay."""
    return min(progress / WARM_UP_FRACTION, math.cos(math.pi * progress / 2) ** 2)


@contextmanager
def _seed_torch(seed: int, device: torch.device) -> Iterator[None]:
    """Make training deterministic, also on CUDA, and restore torch's global state afterwards."""
    previous_dtype = torch.get_default_dtype()
    enable_determinism = device.type == "cuda" and not torch.are_deterministic_algorithms_enabled()
    # `manual_seed` seeds every GPU, and not only `device`.
    gpu_count = 0 if device.type == "cpu" else torch.accelerator.device_count()
    forked_rng = torch.random.fork_rng(range(gpu_count), device_type=device.type)
    with forked_rng, torch.inference_mode(False), torch.enable_grad():
        torch.manual_seed(seed)
        try:
            torch.set_default_dtype(torch.float32)
            if enable_determinism:
                torch.use_deterministic_algorithms(True, warn_only=True)
            yield
        finally:
            torch.set_default_dtype(previous_dtype)
            if enable_determinism:
                torch.use_deterministic_algorithms(False)
