"""Find the statements that define a name, by reading source files and importing nothing."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path

from cpsstudy.code_fragments import get_dotted_path

_PACKAGES = ("cpslib", "cpsstudy")
_INSTALL_DIRECTORIES = {"site-packages", "dist-packages"}
_MUTATING_METHODS = ("add", "append", "extend", "insert", "pop", "remove", "setdefault", "update")

type DottedPath = tuple[str, ...]


class SourceModule:
    """The parsed source of a module, or of the cells that a notebook has run.

    Attributes:
        statements: The top-level statements that assign or mutate each name.
        imports: The absolute path behind each imported name, also from inside functions.
        star_imports: The modules of which all names are imported.
    """

    def __init__(self, name: str, file: Path | None, texts: list[str]) -> None:
        self.name = name
        self.file = file
        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        self.imports: dict[str, DottedPath] = {}
        self.star_imports: list[DottedPath] = []
        for text in texts:
            with suppress(SyntaxError):  # a cell that failed
                self._add_tree(ast.parse(text))

    def _add_tree(self, tree: ast.Module) -> None:
        for statement in tree.body:
            for name in dict.fromkeys(_list_assigned_names(statement)):
                self.statements[name].append(statement)
        for node in _walk_statements(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    path = tuple(alias.name.split("."))
                    self.imports[alias.asname or path[0]] = path if alias.asname else path[:1]
            elif isinstance(node, ast.ImportFrom):
                self._add_import_from(node)

    def _add_import_from(self, node: ast.ImportFrom) -> None:
        is_package = self.file is not None and self.file.stem == "__init__"
        package = self.name if is_package else self.name.rpartition(".")[0]
        path = tuple(resolve_name("." * node.level + (node.module or ""), package).split("."))
        for alias in node.names:
            if alias.name == "*":
                self.star_imports.append(path)
            else:
                self.imports[alias.asname or alias.name] = (*path, alias.name)


# A module is read again only when it is imported again. Until then, an edit to its file has not
# changed the code that runs.
_MODULES: dict[str, tuple[object, SourceModule | None]] = {}


def load_module(name: str) -> SourceModule | None:
    """Return the source of the module `name`, or None if there is no such Python file."""
    imported = sys.modules.get(name)
    if name == "__main__" and (cells := getattr(imported, "In", None)):
        return SourceModule(name, None, list(dict.fromkeys(reversed(cells)))[::-1])
    spec = getattr(imported, "__spec__", None)
    if name not in _MODULES or _MODULES[name][0] is not spec:
        file = _find_file(name)
        module = SourceModule(name, file, [file.read_text("utf-8")]) if file else None
        _MODULES[name] = spec, module
    return _MODULES[name][1]


def is_project_package(name: str) -> bool:
    """Return whether a top-level module is ours or the user's, and not an installed library."""
    if name in _PACKAGES or name in sys.stdlib_module_names:
        return name in _PACKAGES
    file = _find_file(name)
    return file is not None and _INSTALL_DIRECTORIES.isdisjoint(file.parts)


def _find_file(name: str) -> Path | None:
    package, _, last_name = name.rpartition(".")
    if origin := getattr(sys.modules.get(name), "__file__", None):
        candidates = [Path(origin)]
    elif not package:
        spec = None if name in sys.modules else find_spec(name)
        candidates = [Path(spec.origin)] if spec and spec.origin else []
    else:
        directories = list(map(Path, getattr(sys.modules.get(package), "__path__", ())))
        if not directories and (parent := _find_file(package)) and parent.stem == "__init__":
            directories = [parent.parent]
        names = [f"{last_name}/__init__.py", f"{last_name}.py"]
        candidates = [directory / file_name for directory in directories for file_name in names]
    return next((file for file in candidates if file.suffix == ".py" and file.is_file()), None)


def _walk_statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _walk_statements(child)


def _list_assigned_names(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            yield name
        case ast.Subscript(value, _, ast.Store()) | ast.Attribute(value, _, ast.Store()):
            while isinstance(value, ast.Subscript):
                value = value.value
            yield from get_dotted_path(value)[:1]
        case ast.Expr(ast.Call(ast.Attribute(value, method))) if method in _MUTATING_METHODS:
            yield from get_dotted_path(value)[:1]
        case ast.comprehension() | ast.Lambda():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _list_assigned_names(child)
