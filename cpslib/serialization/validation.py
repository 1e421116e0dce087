"""Checks of the objects in a saved model or state, made as the file is opened.

Compiled code does not check its indices, so a wrong shape or index in a detector could crash the
process, and a cycle in a tree could hang it. Other classes may define `validate_loaded_state`.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cpslib.serialization.field_types import find_mistyped_field
from cpslib.serialization.migrations import get_path

MAX_ROW_INDEX = 10**12
# A tracker's counter may point this far outside the stream, as to the end of a gradual drift.
MAX_COUNTER_LEAD = 1000
# These attributes of a detector follow from its window and its columns.
_DERIVED_ATTRIBUTES = ("_step", "_step_bytes", "_column_count")


class DamagedFileError(ValueError):
    """A saved model or state has values that cpslib cannot have written."""


def require(condition: object, message: str) -> None:
    """Raise DamagedFileError with `message`, unless `condition` is true."""
    if not condition:
        raise DamagedFileError(message)


def require_indices(subject: str, indices: np.ndarray, count: int) -> None:
    """Raise DamagedFileError, unless all `indices` are integers from 0 to `count` - 1."""
    require(indices.dtype.kind in "iu", f"{subject} must be an integer; got {indices.dtype}.")
    invalid = indices[(indices < 0) | (indices >= count)]
    if invalid.size:
        raise DamagedFileError(f"{subject} must be from 0 to {count - 1}; got {invalid[0]}.")


def validate_instance(instance: Any) -> None:
    """Check an object whose attributes have just been loaded.

    Raises:
        DamagedFileError: For a wrong shape or index. Other malformed values may raise any error.
    """
    if name := find_mistyped_field(instance):
        value = getattr(instance, name, "no value")
        raise DamagedFileError(f"{type(instance).__name__}.{name} cannot be {value!r:.40}.")
    if validate := _VALIDATORS.get(get_path(type(instance))):
        validate(instance)
    if validate_own_state := getattr(type(instance), "validate_loaded_state", None):
        validate_own_state(instance)


def _validate_extra_trees(forest: Any) -> None:
    node_count = len(forest.feature)
    children = forest.children.reshape(node_count, 2)
    parents = np.flatnonzero(forest.feature >= 0)
    require(
        len(forest.threshold) == len(forest.leaf_probabilities) == node_count,
        f"A forest has {node_count} nodes, and arrays of another length.",
    )
    require_indices("A forest's feature", forest.feature[parents], len(forest.feature_importances))
    require_indices("A forest's root", forest.roots, node_count)
    require_indices("A forest's child", children[parents], node_count)
    require(np.all(children[parents] > parents[:, None]), "A forest's nodes do not form trees.")


def _validate_novelty_detector(detector: Any) -> None:
    """A trial prediction uses the region of only one class, so try the others here."""
    class_count = len(detector.class_priors)
    require(len(detector.regions) == class_count, f"{class_count} classes need as many regions.")
    row = np.zeros((1, len(detector.regions[detector.normal].clusters[0].centre)))
    for region in detector.regions:
        require(region(row).shape == (1,), "A class's region has arrays of the wrong shape.")


def _validate_tracker(tracker: Any) -> None:
    _validate_detector(tracker, type(tracker)(tracker.window, tuning=tracker.tuning))
    if tracker.columns is None:
        return
    counters = tracker._state.counters
    for name in counters.dtype.names:
        if counters.dtype[name].kind == "i":
            value = counters[name].item()
            require(
                -MAX_COUNTER_LEAD <= value <= tracker.rows_seen + MAX_COUNTER_LEAD,
                f"The tracker's {name} cannot be {value} after {tracker.rows_seen} rows.",
            )
    archive = tracker._archive
    slots = np.array(list(archive.slots.values()), dtype=int)
    require_indices("A concept's slot", slots, len(archive.moments))


def _validate_ikasl(detector: Any) -> None:
    settings = replace(detector.settings)  # which validates them again
    template = type(detector)(detector.window, detector.distance, settings)
    if detector.window == "auto":
        template.next_window = type(detector)(detector.next_window).next_window
    require(
        detector.next_window == template.next_window,
        f"next_window must be {template.next_window}; got {detector.next_window!r}.",
    )
    _validate_detector(detector, template)
    archived_layers = [layer for layers in detector._archive.values() for layer in layers]
    for layer in [*archived_layers, *_find_instances(detector, "cpslib.drift.layers.Layer")]:
        _validate_layer(layer, len(detector.columns))


def _validate_layer(layer: Any, column_count: int) -> None:
    node_count = max(len(layer.nodes), 1)
    shapes = {
        "nodes": (node_count, column_count),
        "means": (node_count, column_count),
        "standard_deviations": (node_count, column_count),
        "hits": (node_count,),
        "window_moments": (2, column_count),
        "coverage": (column_count,),
    }
    for name, shape in shapes.items():
        _compare_structure(f"Layer.{name}", getattr(layer, name), np.broadcast_to(0.0, shape))


def _validate_detector(detector: Any, template: Any) -> None:
    """Compare `detector` with `template`, a new one that has the same parameters."""
    name = type(detector).__name__
    if detector.columns is not None:
        template.update_many([dict.fromkeys(detector.columns, np.nan)])
        row_bytes = 8 * len(detector.columns)
        byte_count = len(detector._row_buffer)
        require(
            byte_count % row_bytes == 0 and byte_count < template._step_bytes,
            f"{name} has {byte_count} bytes of waiting rows, which do not fit its step.",
        )
    _compare_structure(name, detector, template)
    require_indices(f"{name}.rows_seen", np.array(detector.rows_seen), MAX_ROW_INDEX)
    for attribute in vars(template).keys() & _DERIVED_ATTRIBUTES:
        value = getattr(detector, attribute)
        expected = getattr(template, attribute)
        require(value == expected, f"{name}.{attribute} must be {expected}; got {value!r}.")


def _compare_structure(path: str, value: Any, template: Any) -> None:
    """Require the types and array shapes of `template`. An empty array may have grown."""
    if template is None or callable(template):
        return
    if isinstance(template, int | float):
        number_types: tuple[type, ...] = (int, np.integer, np.bool_)
        if isinstance(template, float):  # it may stand for an array with one value per column
            number_types += (float, np.floating, np.ndarray)
        require(isinstance(value, number_types), f"{path} must be a number; got {value!r:.40}.")
        return
    require(type(value) is type(template), f"{path} must be a {type(template).__name__}.")
    if isinstance(template, np.ndarray):
        shape = template.shape if len(template) else (len(value), *template.shape[1:])
        require(
            value.shape == shape and value.dtype == template.dtype,
            f"{path} must have the shape {shape} and the type {template.dtype}; "
            f"got {value.shape} and {value.dtype}.",
        )
    else:
        for name in getattr(template, "_fields", None) or getattr(template, "__dict__", ()):
            _compare_structure(f"{path}.{name}", getattr(value, name), getattr(template, name))


def _find_instances(root: Any, class_path: str) -> Iterator[Any]:
    visited_ids = set()
    stack = [root]
    while stack:
        value = stack.pop()
        if id(value) in visited_ids:
            continue
        visited_ids.add(id(value))
        if get_path(type(value)) == class_path:
            yield value
        elif isinstance(value, list | tuple | deque):
            stack += value
        elif isinstance(value, dict):
            stack += value.values()
        else:
            stack += getattr(value, "__dict__", {}).values()


_VALIDATORS = {
    "cpslib.drift.ikasl.IKASLDetector": _validate_ikasl,
    "cpslib.drift.tracker.ConceptTracker": _validate_tracker,
    "cpslib.faults.ensemble.ExtraTrees": _validate_extra_trees,
    "cpslib.faults.novelty.NoveltyDetector": _validate_novelty_detector,
}
