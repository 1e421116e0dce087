"""Adds the classifiers of `own.py` to the table of methods, and says what each one reads."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

lazy from torch import Tensor, nn

from cpslib.faults.base import Model
from cpslib.faults.methods import METHODS, Method, get_method, make_model, uses_window
from cpslib.faults.samplers import under_sample
from cpslib.faults.task import Settings
lazy from cpslib.faults.fast_layers import gather_windows
lazy from cpslib.faults.losses import InverseFrequency
lazy from cpslib.faults.networks import Network


def register_classifiers(classifiers: Mapping[str, Any]) -> None:
    """Validate `classifiers`, in the forms that `own.py` describes, and add them to `METHODS`."""
    for name, classifier in classifiers.items():
        if name in METHODS:
            raise ValueError(f"own.py names a classifier {name!r}, as the book does. Rename yours.")
        if isinstance(classifier, Method):
            method = classifier
        elif _is_network_builder(classifier):
            method = Method(classifier, under_sample, InverseFrequency)
        else:
            method = Method(classifier)
        try:
            METHODS[name] = get_method(replace(method, model=_convert_model(method.model)))
        except ValueError as error:
            raise ValueError(f"In own.py, {name!r}: {error}") from None


def describe_inputs(methods: Iterable[str]) -> str:
    """Return a caption's sentences on those `methods` that ignore the window length, if any."""
    contexts = {
        name: make_model(name, Settings()).context for name in methods if not uses_window(name)
    }
    return " ".join(
        f"{name} reads features of the last {context} rows, whatever the window length."
        for name, context in contexts.items()
        if context > 1  # a dummy reads nothing
    )


def _is_network_builder(model: Any) -> bool:
    is_complete = isinstance(model, nn.Module) or hasattr(model, "fit")
    is_network_class = isinstance(model, type) and issubclass(model, Network)
    return callable(model) and not is_complete and not is_network_class


def _convert_model(model: Any) -> Any:
    if _is_network_builder(model):
        return _make_network_class(model)
    is_estimator_class = isinstance(model, type) and not issubclass(model, (Model, Network))
    return model() if is_estimator_class else model


def _make_network_class(build: Callable[[int, int, int], nn.Module]) -> type[Network]:
    class OwnNetwork(Network):
        """Applies the user's network to each window separately, with no convolutions before it."""

        layers = 0

        def __init__(self, channels: int, n_classes: int, settings: Settings) -> None:
            super().__init__(channels, n_classes, settings)
            self.network = build(settings.window_length, channels, n_classes)

        def forward(self, rows: Tensor, starts: Tensor) -> Tensor:
            windows = gather_windows(rows, self.get_window_starts(rows), self.steps_left)
            logits = self.network(windows.flatten(0, 1)).unflatten(0, windows.shape[:2])
            return self.combine_windows(logits, starts)

    return OwnNetwork
