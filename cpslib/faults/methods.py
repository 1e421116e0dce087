"""The named methods, each a model with a sampler and a loss, and the factory that builds them."""

__lazy_modules__ = ["sklearn.base"]

from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, Literal

from sklearn.base import is_regressor

from cpslib.faults.base import AlwaysNormal, Model, NearestInTime, WindowModel
from cpslib.faults.baselines import (
    BASELINE_METHOD,
    RollingTrees,
    SklearnAdapter,
    WindowSklearnAdapter,
)
from cpslib.faults.samplers import keep_all, over_sample, under_and_over_sample, under_sample
from cpslib.faults.task import Settings
from cpslib.faults.trees import DEFAULT_METHOD, BoostedTrees, DefaultModel, EasyEnsemble


@dataclass(frozen=True)
class Method:
    """A model, and how it handles imbalance.

    A network or a loss may also be named as `"module:name"`, which defers the import of torch.

    Attributes:
        model: A subclass of `Network` or `Model`, or an instance of a scikit-learn classifier.
        sampler: A function such as `under_sample`, or any imbalanced-learn sampler.
        loss: A subclass of `Unweighted`, or for a network any torch loss: a function of logits,
            shape (n, n_classes), and labels, shape (n,). None is plain cross-entropy.
        inputs: What a scikit-learn classifier gets: the default model's `"features"`, or the
            flattened `"window"` of `window_length` rows.
    """

    model: Any
    sampler: Any = keep_all
    loss: Any = None
    inputs: Literal["features", "window"] = "features"


_LRCL = "cpslib.faults.networks:LRCL"
_INVERSE_FREQUENCY = "cpslib.faults.losses:InverseFrequency"

METHODS = {
    # The paper's nine.
    "XGBoost": Method(BoostedTrees),
    "Easy-SMT": Method(EasyEnsemble, under_and_over_sample),
    "CNN-D": Method("cpslib.faults.networks:CNN", under_sample),
    "DeepConvLSTM-D": Method("cpslib.faults.networks:DeepConvLSTM", under_sample),
    "LRCL": Method(_LRCL),
    "wLRCL": Method(_LRCL, keep_all, _INVERSE_FREQUENCY),
    "LRCL-O": Method(_LRCL, over_sample),
    "LRCL-D": Method(_LRCL, under_sample),
    "wLRCL-D": Method(_LRCL, under_sample, _INVERSE_FREQUENCY),
    # Dummies.
    "Always-normal": Method(AlwaysNormal),
    "Nearest-in-time": Method(NearestInTime),
    # Beyond the paper.
    "aLRCL": Method(_LRCL, keep_all, "cpslib.faults.losses:Adaptive"),
    "LRCL-focal": Method(_LRCL, keep_all, "cpslib.faults.losses:Focal"),
    "LRCL-logit": Method(_LRCL, keep_all, "cpslib.faults.losses:LogitAdjusted"),
    "wLRCL-shared": Method("cpslib.faults.networks:SharedLRCL", keep_all, _INVERSE_FREQUENCY),
    BASELINE_METHOD: Method(RollingTrees),
    DEFAULT_METHOD: Method(DefaultModel),
}


def get_method(method: Any) -> Method:
    """Return a validated `Method`, with its model and loss imported.

    Args:
        method: A key of `METHODS`, a `Method`, or a scikit-learn classifier.
    """
    method = _look_up_method(method)
    paths = {name: getattr(method, name) for name in ("model", "loss")}
    method = replace(method, **{k: resolve_name(v) for k, v in paths.items() if isinstance(v, str)})
    model = method.model
    if not (_is_subclass(model, Model) or _is_network(model) or _is_classifier(model)):
        raise ValueError(
            "method must be a name, a Method or a scikit-learn classifier; "
            f"got the model {model!r:.100}."
        )
    if method.inputs not in ("features", "window"):
        raise ValueError(f"inputs must be 'features' or 'window'; got {method.inputs!r}.")
    sampler = method.sampler
    if isinstance(sampler, type) or not (callable(sampler) or hasattr(sampler, "fit_resample")):
        raise ValueError(
            f"sampler must be a function or an imbalanced-learn sampler object; got {sampler!r}."
        )
    if sampler is not keep_all and not uses_window(method):
        raise ValueError(
            f"{model!r:.100} would ignore sampler={sampler!r}. For a scikit-learn classifier, "
            "pass inputs='window', or put the sampler in an imbalanced-learn pipeline."
        )
    takes_weights = _is_subclass(model, BoostedTrees) and hasattr(method.loss, "update_weights")
    if method.loss is not None and not (_is_network(model) or takes_weights):
        raise ValueError(f"{model!r:.100} would ignore loss={method.loss!r}: it is not a network.")
    return method


def uses_window(method: Any) -> bool:
    """Return whether `window_length` affects `method`: a name, a `Method` or a classifier."""
    method = _look_up_method(method)
    if _is_subclass(method.model, Model):
        return issubclass(method.model, WindowModel)
    return isinstance(method.model, str | type) or method.inputs == "window"


def uses_network(method: Any) -> bool:
    """Return whether `method` trains a network, without importing torch."""
    model = _look_up_method(method).model
    return isinstance(model, str) or _is_network(model)


def uses_normal_class(method: Any) -> bool:
    """Return whether the training of `method` depends on which class is the normal one."""
    method = _look_up_method(method)
    is_paper_sampler = callable(method.sampler) and method.sampler is not keep_all
    return is_paper_sampler or method.model is AlwaysNormal


def make_model(method: Any, settings: Settings, row_count: int | None = None) -> Model:
    """Build an untrained model.

    Args:
        method: A key of `METHODS`, a `Method`, or a scikit-learn classifier.
        settings: The window, the training budget and the seed.
        row_count: The length of the data, if it is known.

    Raises:
        ValueError: If the method is invalid, or its window is too short for it or longer than
            `row_count`.
    """
    spec = get_method(method)
    length = settings.window_length
    if not uses_window(spec):
        if _is_classifier(spec.model):
            return SklearnAdapter(spec.model, settings)
        return spec.model(settings)
    if row_count is not None and length > row_count:
        raise ValueError(
            f"window_length={length} is longer than the data, which has {row_count} rows."
        )
    if _is_classifier(spec.model):
        return WindowSklearnAdapter(spec.model, spec.sampler, settings)
    if not _is_network(spec.model):
        return spec.model(spec.sampler, spec.loss, settings)
    if length < (min_length := spec.model.get_min_window_length()):
        name = method if isinstance(method, str) else spec.model.__name__
        raise ValueError(
            f"window_length={length} is too short for {name}: its {spec.model.layers} "
            f"convolutions need at least {min_length} rows."
        )
    # These import torch, which takes seconds.
    from cpslib.faults.losses import CustomLoss, Unweighted
    from cpslib.faults.training import NetworkModel

    loss: Any = spec.loss or Unweighted
    if not _is_subclass(loss, Unweighted):
        loss = partial(CustomLoss, loss() if isinstance(loss, type) else loss)
    return NetworkModel(spec.model, spec.sampler, loss, settings)


def _look_up_method(method: Any) -> Method:
    if not isinstance(method, str):
        return method if isinstance(method, Method) else Method(method)
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}. The methods: {', '.join(METHODS)}.")
    return METHODS[method]


def _is_subclass(value: Any, base: type) -> bool:
    return isinstance(value, type) and issubclass(value, base)


def _is_network(model: Any) -> bool:
    """Return whether `model` is a subclass of `Network`, without importing torch."""
    return isinstance(model, type) and hasattr(model, "get_min_window_length")


def _is_classifier(model: Any) -> bool:
    is_estimator = not isinstance(model, type) and hasattr(model, "get_params")
    return is_estimator and not hasattr(model, "fit_resample") and not is_regressor(model)
