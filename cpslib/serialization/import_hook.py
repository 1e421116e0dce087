"""Apply the migration table to plain `pickle.load` and `joblib.load`.

An unpickler imports a stored module path, reads the class from it and calls `__setstate__`. It
has no other extension point, so this import hook supplies the three: modules that were removed,
classes that were moved, and renamed attributes. The modules themselves need no code for it.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from cpslib.serialization.migrations import CURRENT_PATHS, MIGRATIONS, migrate_state

_OLD_MODULES = {path.rpartition(".")[0] for path in CURRENT_PATHS}
_MODULES = _OLD_MODULES | {path.rpartition(".")[0] for path in MIGRATIONS}


def install_import_hook() -> None:
    """Make the modules that are imported from now on accept pickles of earlier releases."""
    sys.meta_path.insert(0, _MigrationFinder())


class _MigrationFinder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MODULES or not name.startswith("cpslib."):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _RemovedModuleLoader())
        spec.loader = _MigratingLoader(name, spec.origin)
        return spec


class _RemovedModuleLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_resolve_old_path, module.__name__)


class _MigratingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if module.__name__ in _OLD_MODULES:
            vars(module)["__getattr__"] = partial(_resolve_old_path, module.__name__)
        for path, entry in MIGRATIONS.items():
            module_name, _, class_name = path.rpartition(".")
            if module_name == module.__name__ and (entry.attributes or entry.upgrade):
                _wrap_setstate(getattr(module, class_name))


def _resolve_old_path(module_name: str, name: str) -> Any:
    if (path := CURRENT_PATHS.get(f"{module_name}.{name}")) is None:
        raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
    return resolve_name(":".join(path.rsplit(".", 1)))


def _wrap_setstate(cls: Any) -> None:
    set_state = getattr(cls, "__setstate__", _set_attributes)

    def set_migrated_state(instance: object, state: Any) -> None:
        if isinstance(state, tuple):  # a class with slots stores a pair of dictionaries
            state = (state[0] or {}) | state[1]
        set_state(instance, migrate_state(type(instance), state))

    cls.__setstate__ = set_migrated_state


def _set_attributes(instance: object, state: dict[str, Any]) -> None:
    for name, value in state.items():
        object.__setattr__(instance, name, value)
