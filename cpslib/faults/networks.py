"""LRCL (Section 3.2 of Wu et al.) and the paper's two baseline networks.

A network reads segments of consecutive rows, not separate samples. Neighbouring samples share 19
of their 20 windows, and neighbouring windows share most of their rows, so the convolutions process
each row once and the inner LSTMs each window once. Only the outer LSTMs run for every sample.

With `adapted`, a network has the additions that `TrainingConfig` lists, and on a CPU it computes
the same layers by the faster functions of `fast_layers` and `overlapping_lstm`.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cpslib.faults.fast_layers import convolve_in_groups, gather_windows, run_lstm_on_shared_inputs
from cpslib.faults.overlapping_lstm import run_lstms_over_windows
from cpslib.faults.recency import initialize_near_identity, scale_by_recency
from cpslib.faults.task import Settings
from cpslib.faults.windows import SAMPLE_WINDOWS

KERNEL_SIZE = 5


class Network(nn.Module):
    """Convolutions along time, applied to each channel separately. A subclass adds the rest.

    Args:
        channels: Number of input signals.
        n_classes: Number of classes.
        settings: The window length, the step and the layer sizes.
    """

    layers = 4
    adapted = False
    output: nn.Linear

    def __init__(self, channels: int, n_classes: int, settings: Settings) -> None:
        super().__init__()
        config = settings.effort
        self.step = settings.step
        self.adapted = config.adapted
        self.steps_left = settings.window_length - self.get_min_window_length() + 1  # equation 6
        self.width = config.filters * channels
        self.convolutions = nn.Sequential()
        for layer_index in range(self.layers):
            input_count = config.filters if layer_index else 1
            convolution = nn.Conv2d(input_count, config.filters, (KERNEL_SIZE, 1))
            if self.adapted:
                initialize_near_identity(convolution)
            norm = nn.BatchNorm2d(config.filters)
            dropout = nn.Dropout2d(config.dropout)
            self.convolutions.append(nn.Sequential(convolution, norm, nn.ReLU(), dropout))

    @classmethod
    def get_min_window_length(cls) -> int:
        """Return the length of the window that the convolutions reduce to one row."""
        return cls.layers * (KERNEL_SIZE - 1) + 1

    def forward(self, rows: Tensor, starts: Tensor) -> Tensor:
        """Classify every window of every sample.

        Args:
            rows: Standardised readings, shape (n_segments, n_rows, channels).
            starts: Index of each sample's first window within a segment, shape (n_samples,).

        Returns:
            Logits, shape (n_segments, n_samples, 20, n_classes).
        """
        return self.output(self.compute_features(rows, starts))

    def compute_features(self, rows: Tensor, starts: Tensor) -> Tensor:
        """Like `forward`, but return the output layer's inputs in place of the logits."""
        return self.combine_windows(self.encode(self.convolve(rows)), starts)

    def convolve(self, rows: Tensor) -> Tensor:
        """Return the feature maps of `rows`, shape (n_segments, n_map_rows, filters * channels)."""
        if self.adapted and rows.is_cpu:
            return convolve_in_groups(self.convolutions, rows)
        return self.convolutions(rows[:, None]).transpose(1, 2).flatten(2)

    def get_window_starts(self, maps: Tensor) -> Tensor:
        """Return the index of each window's first row in the feature `maps`."""
        return torch.arange(0, maps.shape[1] - self.steps_left + 1, self.step, device=maps.device)

    def apply_inner_lstm(self, lstm: "WindowLSTM", maps: Tensor) -> Tensor:
        """Run `lstm` within each window of the feature `maps`.

        Returns:
            Hidden states, shape (n_segments, n_windows, steps_left, hidden_size).
        """
        if self.adapted and maps.is_cpu:
            return run_lstms_over_windows(lstm.first, lstm.second, maps, self.steps_left, self.step)
        return lstm(maps, self.get_window_starts(maps))

    def encode(self, maps: Tensor) -> Tensor:
        """Return a vector for each window of `maps`, shape (n_segments, n_windows, n_features)."""
        raise NotImplementedError

    def combine_windows(self, encodings: Tensor, starts: Tensor) -> Tensor:
        """Return the features of the samples at `starts`, from the windows' `encodings`.

        Without an outer LSTM, each window of a sample is classified independently.
        """
        return gather_windows(encodings, starts, SAMPLE_WINDOWS)


class CNN(Network):
    """Four convolutions and a dense layer."""

    def __init__(self, channels: int, n_classes: int, settings: Settings) -> None:
        super().__init__(channels, n_classes, settings)
        self.dense = nn.Linear(self.steps_left * self.width, settings.effort.outer[0])
        self.output = nn.Linear(settings.effort.outer[0], n_classes)

    def encode(self, maps: Tensor) -> Tensor:
        flattened = gather_windows(maps, self.get_window_starts(maps), self.steps_left).flatten(2)
        weights: Tensor = self.dense.weight
        if self.adapted:  # equivalent to scaling `flattened`, which is much larger
            weights = scale_by_recency(weights, self.steps_left)
        activations = functional.linear(flattened, weights, self.dense.bias)
        # Without the norm, these ReLU units die at the learning rate that the LSTMs need.
        return functional.layer_norm(activations, [self.dense.out_features]).relu()


class DeepConvLSTM(Network):
    """Four convolutions and two LSTMs, whose last hidden state encodes the window."""

    def __init__(self, channels: int, n_classes: int, settings: Settings) -> None:
        super().__init__(channels, n_classes, settings)
        sizes = settings.effort.baseline_inner or settings.effort.inner
        self.inner_lstm = WindowLSTM(self.width, sizes, self.steps_left)
        self.output = nn.Linear(sizes[1], n_classes)

    def encode(self, maps: Tensor) -> Tensor:
        return self.apply_inner_lstm(self.inner_lstm, maps)[:, :, -1]


class LRCL(Network):
    """Two convolutions, two LSTMs within each window, and two across the windows (Fig. 3)."""

    layers = 2

    def __init__(self, channels: int, n_classes: int, settings: Settings) -> None:
        super().__init__(channels, n_classes, settings)
        config = settings.effort
        encoding_size = self.steps_left * config.inner[1]
        self.inner_lstm = WindowLSTM(self.width, config.inner, self.steps_left)
        if self.adapted:
            self.norm = nn.BatchNorm1d(encoding_size, affine=False)
        self.outer_lstm = WindowLSTM(encoding_size, config.outer, SAMPLE_WINDOWS)
        self.output = nn.Linear(config.outer[1], n_classes)

    def encode(self, maps: Tensor) -> Tensor:
        return self.rescale(self.apply_inner_lstm(self.inner_lstm, maps).flatten(2))

    def rescale(self, encodings: Tensor) -> Tensor:
        """Return `encodings`, normalised and scaled by recency if the network is `adapted`."""
        if not self.adapted:
            return encodings
        normalized = self.norm(encodings.flatten(0, -2))
        return scale_by_recency(normalized, self.steps_left).view_as(encodings)

    def combine_windows(self, encodings: Tensor, starts: Tensor) -> Tensor:
        return self.outer_lstm(encodings, starts)


class SharedLRCL(LRCL):
    """Applies one LRCL to every component, and takes each feature's maximum over the components.

    Columns that belong to none of `settings.components` are given to every component.
    """

    columns: Tensor

    def __init__(self, channels: int, n_classes: int, settings: Settings) -> None:
        components = settings.components or (tuple(range(channels)),)
        common_columns = sorted(set(range(channels)).difference(*components))
        super().__init__(len(components[0]) + len(common_columns), n_classes, settings)
        columns = [[*component, *common_columns] for component in components]
        self.register_buffer("columns", torch.tensor(columns))

    def compute_features(self, rows: Tensor, starts: Tensor) -> Tensor:
        component_rows = rows[:, :, self.columns].transpose(1, 2).flatten(0, 1)
        features = super().compute_features(component_rows, starts)
        return features.unflatten(0, (len(rows), -1)).amax(dim=1)


class WindowLSTM(nn.Module):
    """Two stacked LSTMs, which start from a zero state in each window of a sequence.

    Args:
        inputs: Number of input features.
        sizes: Hidden sizes of the two LSTMs.
        length: Time steps in a window.
    """

    def __init__(self, inputs: int, sizes: tuple[int, int], length: int) -> None:
        super().__init__()
        self.length = length
        self.first = nn.LSTM(inputs, sizes[0], batch_first=True)
        self.second = nn.LSTM(sizes[0], sizes[1], batch_first=True)
        for lstm in (self.first, self.second):
            # With torch's default initialisation, the signal vanishes in four stacked LSTMs.
            nn.init.normal_(lstm.get_parameter("weight_ih_l0"), std=2 / lstm.input_size**0.5)

    def forward(self, sequence: Tensor, starts: Tensor) -> Tensor:
        """Run both LSTMs over each window.

        Args:
            sequence: Inputs, shape (n_segments, n_steps, inputs).
            starts: Index of each window's first step, shape (n_windows,).

        Returns:
            The second LSTM's hidden states, shape (n_segments, n_windows, length, sizes[1]).
        """
        if sequence.is_cpu and len(starts) * self.length > 2 * sequence.shape[1]:
            states = run_lstm_on_shared_inputs(self.first, sequence, starts, self.length)
        else:  # the windows overlap little, or a GPU's fused kernel is faster
            states = self.first(gather_windows(sequence, starts, self.length).flatten(0, 1))[0]
        return self.second(states)[0].unflatten(0, (len(sequence), -1))
