"""The classes and functions that a saved model or state may name."""

from importlib import import_module
from typing import Any

from cpslib.serialization.migrations import CURRENT_PATHS, get_path

_PACKAGE_PREFIXES = ("cpslib.faults.", "cpslib.drift.", "cpslib.serialization.legacy_")
_FUNCTION_MODULE = "cpslib.faults.samplers"


def resolve_stored_path(path: str, root_class: type) -> Any:
    """Return the class or sampler that a file names.

    Args:
        path: Its dotted path, in this or an earlier release.
        root_class: The class of the saved object. It and its `stored_parts` are allowed too, and
            are matched by their own names alone.

    Raises:
        ValueError: For any other path, including a name that a module of cpslib only imports.
    """
    path = CURRENT_PATHS.get(path, path)
    module_name, _, name = path.rpartition(".")
    if path.startswith(_PACKAGE_PREFIXES):
        definition = getattr(import_module(module_name), name)
        is_allowed = isinstance(definition, type) or module_name == _FUNCTION_MODULE
        if is_allowed and get_path(definition) == path:
            return definition
    else:
        for cls in (root_class, *getattr(root_class, "stored_parts", ())):
            if cls.__name__ == name:
                return cls
    raise ValueError(f"{path} cannot be stored.")
