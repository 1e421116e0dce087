"""Check the fields of a loaded dataclass or named tuple against their annotations."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np


def find_mistyped_field(instance: Any) -> str | None:
    """Return the name of a field whose value cannot have its annotated type, or None.

    The check is lenient. NumPy scalars count as numbers, a list and a tuple are interchangeable,
    and any value matches a protocol, a literal or another special form.
    """
    cls: type = type(instance)
    for name, annotation in _get_field_annotations(cls).items():
        if not hasattr(instance, name) or not _matches_type(getattr(instance, name), annotation):
            return name
    return None


@cache
def _get_field_annotations(cls: type) -> dict[str, Any]:
    names = (
        [field.name for field in fields(cls)] if is_dataclass(cls) else getattr(cls, "_fields", ())
    )
    annotations = get_type_hints(cls) if names else {}
    return {name: annotations[name] for name in names if name in annotations}


def _matches_type(value: Any, annotation: Any) -> bool:
    origin = get_origin(annotation) or annotation
    arguments = get_args(annotation)
    if origin in (Union, UnionType):
        return any(_matches_type(value, argument) for argument in arguments)
    if origin in (bool, int):
        return abs(value) < 2**63 if isinstance(value, int) else isinstance(value, np.generic)
    if origin is float:
        return isinstance(value, int | float | np.generic)
    if origin in (list, tuple, Sequence):
        is_uniform = arguments and (origin is not tuple or arguments[-1] is ...)
        item_type = arguments[0] if is_uniform else Any
        is_sequence = isinstance(value, list | tuple)
        return is_sequence and all(_matches_type(item, item_type) for item in value)
    if origin is dict:
        item_type = arguments[1] if arguments else Any
        is_dict = isinstance(value, dict)
        return is_dict and all(_matches_type(item, item_type) for item in value.values())
    is_ours = isinstance(origin, type) and origin.__module__.startswith(("cpslib.", "cpscli."))
    if origin in (NoneType, str, np.ndarray) or (is_ours and is_dataclass(origin)):
        return isinstance(value, origin)
    return True
