"""Reduce a statement to what can change a result, for `fingerprint`.

Comments, docstrings, annotations, layout, local names and the text of messages are dropped.
"""

import ast
import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_SCOPES = (
    ast.FunctionDef,
    ast.Lambda,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)
_IGNORED_FIELDS = ("annotation", "returns", "ctx", "type_params", "msg", "cause")
_IMPORT_PATH = re.compile(r"cps(lib|study)[\w.]*:[\w.]+")
_MESSAGE_CALLS = ("warnings.warn", "logging.", "logger.", "_logger.")


class GlobalName(NamedTuple):
    """A module-level name and the attributes read from it, as in ``("np", "linalg", "norm")``."""

    path: tuple[str, ...]
    is_lookup: bool = False  # whether it is only subscripted or searched with `in`


class AttributeName(NamedTuple):
    name: str
    is_definition: bool = False  # a method, or an assignment to an attribute of `self`


class KeywordName(NamedTuple):
    name: str
    callee: tuple[str, ...]  # the path of the called function; empty unless it is global


class ImportPath(NamedTuple):
    """A definition that a string names for `pkgutil.resolve_name`, as "cpslib.module:Class"."""

    path: tuple[str, ...]


type Name = GlobalName | AttributeName | KeywordName | ImportPath


class Fragment(NamedTuple):
    """A statement without its names, and the names that are not local, in order of appearance."""

    digest: str
    names: list[Name]
    strings: list[str]


def make_fragment(node: ast.AST, is_class_member: bool = False) -> Fragment:
    """Return the fragment of a top-level statement, a class member or an expression."""
    builder = _FragmentBuilder()
    builder.visit(node, is_class_member)
    digest = hashlib.sha256(" ".join(builder.tokens).encode()).hexdigest()
    return Fragment(digest, builder.names, builder.strings)


def is_inert(node: object) -> bool:
    """Return whether `node` is a docstring, an import, `pass` or the output of a message."""
    match node:
        case ast.Expr(ast.Constant()) | ast.Import() | ast.ImportFrom() | ast.Pass():
            return True
        case ast.Expr(ast.Call(function)):
            name = ast.unparse(function)
            return name == "print" or name.startswith(_MESSAGE_CALLS)
    return False


def get_dotted_path(node: ast.AST) -> tuple[str, ...]:
    """Return the parts of an expression such as ``a.b.c``, or () for any other expression."""
    match node:
        case ast.Name(name):
            return (name,)
        case ast.Attribute(value, attribute) if path := get_dotted_path(value):
            return (*path, attribute)
    return ()


class _FragmentBuilder:
    def __init__(self) -> None:
        self.tokens: list[str] = []
        self.names: list[Name] = []
        self.strings: list[str] = []
        self._scopes: list[tuple[ast.AST, set[str]]] = []
        self._local_numbers: dict[tuple[ast.AST, str], int] = {}

    def visit(self, node: ast.AST, is_class_member: bool = False, is_lookup: bool = False) -> None:
        self.tokens.append(f"{type(node).__name__}(")
        path = self._get_global_path(node)
        match node:
            case ast.Name(name, ast.Store()) if is_class_member:
                self.tokens.append(name)  # a field's name can become a key of a result
            case _ if path:
                self.names.append(GlobalName(path, is_lookup))
            case ast.Name(name):
                self._add_variable(name)
            case ast.Attribute(value, name, context):
                self.visit(value)
                is_own = get_dotted_path(value) == ("self",) and isinstance(context, ast.Store)
                self.names.append(AttributeName(name, is_own))
            case ast.Constant(str(text)) if _IMPORT_PATH.fullmatch(text):
                self.names.append(ImportPath(tuple(re.split("[.:]", text))))
            case ast.Constant(value):
                self.tokens.append(ascii(value))
                if isinstance(value, str):
                    self.strings.append(value)
            case ast.Raise(ast.Call(exception_class)):
                self.visit(exception_class)
            case ast.Call(function, arguments, keywords):
                self._visit_call(function, arguments, keywords)
            case ast.AnnAssign(target, _, ast.expr() as value) if not is_class_member:
                self.tokens.pop()
                self.visit(ast.Assign([target], value))
                return
            case _:
                self._visit_fields(node, is_class_member)
        self.tokens.append(")")

    def _visit_call(
        self, function: ast.expr, arguments: list[ast.expr], keywords: list[ast.keyword]
    ) -> None:
        for expression in (function, *arguments):
            self.visit(expression)
        for keyword in keywords:
            self.tokens.append("=")
            self.names.append(KeywordName(keyword.arg or "**", self._get_global_path(function)))
            self.visit(keyword.value)

    def _visit_fields(self, node: ast.AST, is_class_member: bool) -> None:
        if isinstance(node, ast.FunctionDef) and is_class_member:
            self.names.append(AttributeName(node.name, is_definition=True))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            self._add_variable(node.name)
        for field, value in ast.iter_fields(node):
            is_own_name = field == "name" and isinstance(node, ast.FunctionDef | ast.ClassDef)
            if field in _IGNORED_FIELDS or is_own_name:
                continue
            for part in value if isinstance(value, list) else [value]:
                if part is not None and not is_inert(part):
                    self.tokens.append(field)
                    self._visit_part(node, field, part, is_class_member)

    def _visit_part(self, node: ast.AST, field: str, part: object, is_class_member: bool) -> None:
        if isinstance(part, str) and field in ("arg", "name", "names", "rest"):
            self._add_variable(part)
        elif not isinstance(part, ast.AST):
            self.tokens.append(ascii(part))
        elif isinstance(node, _SCOPES) and field != "decorator_list":
            self._scopes.append((node, _list_local_names(node)))
            self.visit(part)
            self._scopes.pop()
        elif field in ("defaults", "kw_defaults"):  # evaluated outside their function
            scope = self._scopes.pop()
            self.visit(part)
            self._scopes.append(scope)
        elif isinstance(node, ast.ClassDef):
            self.visit(part, is_class_member=field == "body")
        else:
            is_lookup = (type(node), field) in [
                (ast.Subscript, "value"),
                (ast.Compare, "comparators"),
            ]
            self.visit(part, is_class_member, is_lookup)

    def _add_variable(self, name: str) -> None:
        if scope := self._find_scope(name):
            number = self._local_numbers.setdefault((scope, name), len(self._local_numbers))
            self.tokens.append(f"local{number}")
        else:
            self.names.append(GlobalName((name,)))

    def _find_scope(self, name: str) -> ast.AST | None:
        return next((scope for scope, names in reversed(self._scopes) if name in names), None)

    def _get_global_path(self, node: ast.AST) -> tuple[str, ...]:
        path = get_dotted_path(node)
        return path if path and not self._find_scope(path[0]) else ()


@lru_cache
def _list_local_names(scope: ast.AST) -> set[str]:
    bound: set[str] = set()
    declared_outside: set[str] = set()
    for node in _walk_scope(scope):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                bound.add(name)
            case ast.FunctionDef() | ast.ClassDef():
                bound.add(node.name)
            case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar() if node.name:
                bound.add(node.name)
            case ast.Global(names) | ast.Nonlocal(names):
                declared_outside.update(names)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                bound.update(_list_walrus_targets(node))
    if not isinstance(scope, ast.FunctionDef | ast.Lambda):
        declared_outside.update(_list_walrus_targets(scope))
    return bound - declared_outside


def _list_walrus_targets(comprehension: ast.AST) -> list[str]:
    """These names belong to the scope around the comprehension."""
    return [node.target.id for node in ast.walk(comprehension) if isinstance(node, ast.NamedExpr)]


def _walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, (*_SCOPES, ast.ClassDef)):
            yield from _walk_scope(child)
