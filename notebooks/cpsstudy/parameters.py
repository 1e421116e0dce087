"""The notebooks' shared parameters: what each one means, and which values it takes."""

import re
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

ACTIVITY_DATASETS = ("pamap2-wrist", "pamap2", "hapt")
FAULT_DATASETS = ("skab", "hydraulic", "tep")
_NAMED_DATASETS = (*FAULT_DATASETS, *ACTIVITY_DATASETS, "simulated")
DEFAULT_SEEDS = (0, 1, 2)

# papermill passes a tuple, a range or a NumPy array as its str(), such as "(np.int64(20), 32)".
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_INTEGER_ARRAY = re.compile(r"\[[\d\s]+\]")
_RANGE = re.compile(r"range\((\d+), (\d+)(?:, (\d+))?\)")

Validator = Callable[[Any], bool]


@dataclass(frozen=True)
class Parameter:
    requirement: str  # completes "must be ..."
    description: str  # Markdown, for the manual
    is_valid: Validator


def _is_integer(value: Any, minimum: int) -> bool:
    return type(value) is int and value >= minimum


def _is_unique_list(value: Any, is_valid_item: Validator) -> bool:
    if not isinstance(value, list | tuple) or not all(map(is_valid_item, value)):
        return False
    return 0 < len(set(value)) == len(value)


def _is_integer_list(value: Any, minimum: int) -> bool:
    return _is_unique_list(value, lambda item: _is_integer(item, minimum))


def _is_path(dataset: Any) -> bool:
    return isinstance(dataset, str) and dataset not in ("", *_NAMED_DATASETS)


def _is_dataset(value: Any) -> bool:
    if _is_path(value):
        return Path(value).expanduser().exists()
    return value in (None, *_NAMED_DATASETS)


def _make_choice_parameter(choices: tuple[str, ...], description: str) -> Parameter:
    return Parameter(f"one of {', '.join(choices)}", description, lambda value: value in choices)


def _make_column_parameter(description: str) -> Parameter:
    return Parameter("a column's name", description, lambda value: isinstance(value, str | None))


PARAMETERS = {
    "plant": Parameter(
        "a plant's number, or simulated",
        "A PHM 2015 plant, downloaded if need be. The paper's is 1.",
        lambda value: value == "simulated" or _is_integer(value, 1),
    ),
    "dataset": Parameter(
        f"one of {', '.join(_NAMED_DATASETS)}, or the path of a file or directory",
        "`skab`, `hydraulic` and `tep` replace `plant` in the fault chapters. `pamap2-wrist`, "
        "`pamap2` and `hapt` choose the activity data of the drift chapters. A path goes to every "
        "chapter that has `label`, and `simulated` to those of them that are about drift.",
        _is_dataset,
    ),
    "label": _make_column_parameter(
        "In your own `dataset`, the column that names each row's class."
    ),
    "group": _make_column_parameter(
        "In your own `dataset`, the column that names each row's machine or run."
    ),
    "methods": Parameter(
        "a list of different method names, as in [XGBoost, wLRCL-D]",
        "Names from {doc}`classifier`.",
        lambda value: _is_unique_list(value, lambda item: isinstance(item, str)),
    ),
    "window_lengths": Parameter(
        "a list of different whole numbers, as in [20, 32]",
        "Rows in a window. LRCL needs 9, and the networks with four convolutions 17. An exhibit of "
        "one length shows the first.",
        lambda value: value is None or _is_integer_list(value, 1),
    ),
    "step": Parameter(
        "a whole number from 1", "Rows between windows.", lambda value: _is_integer(value, 1)
    ),
    "effort": _make_choice_parameter(
        ("quick", "standard", "full", "paper"),
        "The networks' size and training budget. `quick` trains briefly, and has a small simulated "
        "plant. `standard` trains a compact network in under a minute. `full` trains a wide one, "
        "which can fit plant 1, in about three. `paper` has the authors' size, and needs a GPU.",
    ),
    "seeds": Parameter(
        "a list of different whole numbers from 0, as in [0, 1]",
        "Scores are averaged over them. By default there are three, or one with `effort=quick`. "
        "Held-out folds count up from the first, one seed each.",
        lambda value: value is None or _is_integer_list(value, 0),
    ),
    "window": Parameter(
        "a number of rows from 2, auto, or null for the page's own",
        "Rows in a detector's window. Only IKASL has `auto`.",
        lambda value: value in ("auto", None) or _is_integer(value, 2),
    ),
    "tolerance": Parameter(
        "a number of rows from 1, or null to scale it with the window",
        "The longest delay after a change at which an alarm still counts as finding it.",
        lambda value: value is None or _is_integer(value, 1),
    ),
    "distance": _make_choice_parameter(
        ("euclidean", "heom", "mahalanobis", "hellinger"), "IKASL's distance between nodes."
    ),
}


def read_parameters(variables: MutableMapping[str, Any]) -> dict[str, Any]:
    """Normalize and validate the shared parameters among a notebook's variables.

    Args:
        variables: The notebook's `globals()`, updated in place. A tuple, a NumPy value, or text
            such as "[20,32]" becomes the built-in value. `seeds=None` becomes the default seeds.

    Returns:
        The shared parameters that the notebook has.
    """
    parameters = {
        name: _normalize_value(name, variables[name]) for name in PARAMETERS if name in variables
    }
    if parameters.get("seeds", ()) is None:
        is_quick = parameters.get("effort") == "quick"
        parameters["seeds"] = list(DEFAULT_SEEDS[:1] if is_quick else DEFAULT_SEEDS)
    validate_parameters(parameters)
    variables.update(parameters)
    return parameters


def select_overrides(defaults: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a build's -p values that apply to a notebook with `defaults`, validated."""
    selected = {
        name: _normalize_value(name, overrides[name]) for name in defaults if name in overrides
    }
    if "dataset" in selected:
        dataset = selected["dataset"]
        _validate_value("dataset", dataset)
        if not _accepts_dataset(defaults, dataset):
            del selected["dataset"]
        elif _is_path(dataset):  # the notebook runs in another directory
            selected["dataset"] = str(Path(dataset).expanduser().resolve())
    if selected:
        validate_parameters({**defaults, **selected})
    for name in selected.keys() - PARAMETERS.keys():
        _validate_type(name, selected[name], defaults[name])
    return selected


def validate_parameters(parameters: Mapping[str, Any]) -> None:
    """Raise ValueError if a shared parameter is invalid. Other parameters are not checked."""
    for name, value in parameters.items():
        _validate_value(name, value)
    if "step" in parameters and parameters.get("window_lengths", ()) is None:
        raise ValueError("The parameter window_lengths must be a list in this chapter; got None.")
    is_own_data = _is_path(parameters.get("dataset"))
    if is_own_data and not parameters.get("label"):
        raise ValueError("Name the column of your data that holds the classes: -p label=COLUMN.")
    if not is_own_data and (parameters.get("label") or parameters.get("group")):
        raise ValueError("label and group name columns of your own data: add -p dataset=PATH.")
    if "methods" in parameters:
        _validate_methods(parameters)


def _accepts_dataset(defaults: Mapping[str, Any], dataset: Any) -> bool:
    is_drift_chapter = defaults["dataset"] in ACTIVITY_DATASETS
    if _is_path(dataset):
        return "label" in defaults
    if dataset == "simulated":
        return is_drift_chapter and "label" in defaults
    return is_drift_chapter == (dataset in ACTIVITY_DATASETS)


def _normalize_value(name: str, value: Any) -> Any:
    """Return the valid built-in value that `value` stands for, or else `value` itself."""
    if name not in PARAMETERS:
        return value
    is_valid = PARAMETERS[name].is_valid
    if isinstance(value, str) and is_valid(value):
        return value
    converted = _convert_to_builtin(value)
    if is_valid(converted):
        return converted
    return value.tolist() if hasattr(value, "tolist") else value


def _convert_to_builtin(value: Any) -> Any:
    if isinstance(value, str):
        value = _parse_text(value)
    if hasattr(value, "tolist"):  # a NumPy array or scalar
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_convert_to_builtin(item) for item in value]
    return value


def _parse_text(text: str) -> Any:
    """Parse YAML, or the str() of a tuple, a range or an integer array."""
    if bounds := _RANGE.fullmatch(text):
        return range(*map(int, filter(None, bounds.groups())))
    if _INTEGER_ARRAY.fullmatch(text):
        return text.strip("[]").split()
    with suppress(yaml.YAMLError):
        return yaml.safe_load(re.sub(r"^\((.*)\)$", r"[\1]", _NUMPY_SCALAR.sub(r"\1", text)))
    return text


def _validate_value(name: str, value: Any) -> None:
    if name in PARAMETERS and not PARAMETERS[name].is_valid(value):
        requirement = PARAMETERS[name].requirement
        raise ValueError(f"The parameter {name} must be {requirement}; got {value!r}.")


def _validate_type(name: str, value: Any, default: Any) -> None:
    allowed_types = (int, float) if type(default) is float else (type(default),)
    if default is not None and type(value) not in allowed_types:
        raise ValueError(f"The parameter {name} must be like {default!r}; got {value!r}.")


def _validate_methods(parameters: Mapping[str, Any]) -> None:
    """Refuse an unknown method or a window too short for one, before anything is trained."""
    # Imported here, so that a page without these methods does not wait for them.
    import cpsstudy.imbalance  # noqa: F401 - it adds the methods of cpsstudy.own
    from cpslib.faults.methods import make_model, uses_network
    from cpslib.faults.task import Settings

    for method in parameters["methods"]:
        for length in parameters.get("window_lengths", [Settings.window_length]):
            # Building a network imports torch. `run_grid` validates it before it is trained.
            if length < Settings.window_length or not uses_network(method):
                make_model(method, Settings(length))
