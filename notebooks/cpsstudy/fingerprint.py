"""A digest of the code behind an experiment, so that an edited one is not answered from a record.

It covers the experiment's `compute`, and every function, class and constant that this can reach in
cpslib, cpsstudy and the user's own modules. Definitions are numbered in the order in which they
are reached, so moving or renaming one changes nothing. Where the source leaves doubt, code counts.
"""

import ast
import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import astuple
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from cpsstudy import own
from cpsstudy.code_fragments import (
    AttributeName,
    GlobalName,
    ImportPath,
    KeywordName,
    Name,
    is_inert,
    make_fragment,
)
from cpsstudy.code_index import DottedPath, SourceModule, is_project_package, load_module
from cpsstudy.records import Experiment

PREFIX = "2:"  # the version of this algorithm; the fingerprints of the first have no prefix

# These members of an experiment describe it, and cannot change its result.
_DESCRIPTIVE_MEMBERS = ("data", "seconds", "differences", "uses_accelerator", "recipe")
# Nor can these modules. Data files are compared by checksum, and a method in `own` counts only
# for the experiments that name it.
_INFRASTRUCTURE = {
    *(("cpsstudy", name) for name in ("options", "own", "paths", "processes", "records", "runner")),
    ("cpslib", "serialization"),
    ("cpslib", "datasets", "download"),
    ("cpslib", "study", "used"),
}
_OWN_REGISTRIES = ("CLASSIFIERS", "DETECTORS")
# An entry of these dictionaries counts only if its key is a field's value or a string in the code.
_REGISTRIES = ("METHODS", "EFFORTS", *_OWN_REGISTRIES)
_PLAIN_BASES = ("abc", "typing", "cpsstudy")  # they call no method of a subclass

_get_fragment = lru_cache(maxsize=10_000)(make_fragment)


class CodeTrace(NamedTuple):
    """What is known of an experiment's code.

    Attributes:
        fingerprint: A digest that changes with any edit that can change the result.
        files: The source files that hold the code.
        selectors: Every string that would select code if it were the value of a field.
    """

    fingerprint: str
    files: set[Path]
    selectors: set[str]


class TraceCache:
    """Traces experiments, once for all those whose fields select the same code."""

    def __init__(self) -> None:
        self._traces: dict[type, list[tuple[set[str], CodeTrace]]] = defaultdict(list)

    def get_trace(self, experiment: Experiment) -> CodeTrace:
        """Return the trace of `experiment`'s code."""
        strings = set(_flatten_strings(astuple(experiment)))
        traces = self._traces[type(experiment)]
        for traced_strings, trace in traces:
            if trace.selectors.isdisjoint(strings ^ traced_strings):
                return trace
        trace = _Tracer(type(experiment), strings).run()
        traces.append((strings, trace))
        return trace


def compute_fingerprint(experiment: Experiment) -> str:
    """Return a digest that changes with any edit that can change the result of `experiment`."""
    return TraceCache().get_trace(experiment).fingerprint


class _Code(NamedTuple):
    """A part of the definition with the number `owner`."""

    owner: int
    module: SourceModule
    node: ast.AST
    is_class_member: bool = False


class _Member(NamedTuple):
    """A part of a class, which counts once its name is used."""

    name: str
    is_implicit: bool  # whether Python or a library may call it without naming it in our code
    code: _Code


class _Entry(NamedTuple):
    """An entry of a registry, which counts once its key is used."""

    key: str
    code: _Code


class _Tracer:
    def __init__(self, experiment_class: type, string_fields: set[str]) -> None:
        self._experiment_classes = {(c.__module__, c.__name__) for c in experiment_class.__mro__}
        self._load_module = cache(load_module)
        self._is_project_package = cache(is_project_package)
        self._resolve = cache(self._resolve_name)
        self._numbers: dict[tuple[SourceModule, str], int] = {}
        self._queue: deque[_Code] = deque()
        self._members: list[_Member] = []
        self._entries: list[_Entry] = []
        self._iterated_registries: set[int] = set()
        self._dynamic_modules: dict[SourceModule, None] = {}  # as in getattr(cpslib, name)
        self._strings = set(string_fields)
        self._attribute_numbers = {"compute": 0}
        self._defined_attributes: set[str] = set()
        self._tokens: list[str | AttributeName] = []
        self._selectors: set[str] = set()
        self._add_root(experiment_class.__module__, experiment_class.__qualname__.split(".")[0])
        for registry in _OWN_REGISTRIES:
            self._selectors.update(getattr(own, registry))
            if not string_fields.isdisjoint(getattr(own, registry)):
                self._add_root(own.__name__, registry)

    def run(self) -> CodeTrace:
        while self._queue:
            self._add_code(self._queue.popleft())
            if not self._queue:
                self._enqueue_used_parts()
        text = " ".join(map(self._format_token, self._tokens))
        files = {module.file for module, _ in self._numbers if module.file}
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        return CodeTrace(PREFIX + digest, files, self._selectors | self._defined_attributes)

    def _add_root(self, module_name: str, name: str) -> None:
        if module := self._load_module(module_name):
            self._number_definition(module, name)

    def _format_token(self, token: str | AttributeName) -> str:
        if isinstance(token, str):
            return token
        # A single word such as `mean` may be a library's attribute too, so its spelling counts.
        is_ours = token.name in self._defined_attributes and "_" in token.name
        if is_ours and not token.name.startswith("__") and token.name not in self._strings:
            return f".{self._attribute_numbers[token.name]}"
        return f".{token.name}"

    def _add_code(self, code: _Code) -> None:
        fragment = _get_fragment(code.node, code.is_class_member)
        self._strings.update(fragment.strings)
        self._tokens += [str(code.owner), fragment.digest]
        for name in fragment.names:
            self._add_name(code.module, name)

    def _add_name(self, module: SourceModule, name: Name) -> None:
        match name:
            case GlobalName(path, is_lookup):
                self._add_global(*self._resolve(module, path), is_lookup)
            case ImportPath(path):
                self._add_global(*self._resolve_import(path), is_lookup=False)
            case AttributeName(attribute, is_definition):
                self._attribute_numbers.setdefault(attribute, len(self._attribute_numbers))
                if is_definition:
                    self._defined_attributes.add(attribute)
                self._tokens.append(name)
            case KeywordName(keyword, callee):
                parameters = self._list_parameters(module, callee) if callee else []
                position = parameters.index(keyword) if keyword in parameters else keyword
                self._tokens.append(f"{position}=")

    def _add_global(self, module: SourceModule | None, path: DottedPath, is_lookup: bool) -> None:
        if module is None:
            self._tokens.append(".".join(path))
            self._strings.add(path[0])  # in a class body, it may name another member
        elif not path:
            self._dynamic_modules[module] = None
        else:
            number = self._number_definition(module, path[0])
            self._tokens.append(f"#{number}")
            if not is_lookup:
                self._iterated_registries.add(number)
            for attribute in path[1:]:
                self._add_name(module, AttributeName(attribute))

    def _number_definition(self, module: SourceModule, name: str) -> int:
        """Return the number of a top-level name, and queue its statements on the first call."""
        if (module, name) not in self._numbers:
            number = self._numbers[module, name] = len(self._numbers)
            for statement in module.statements.get(name, ()):
                self._add_statement(name, _Code(number, module, statement))
            if name in module.imports:  # imported, and then mutated
                self._add_global(*self._resolve_import(module.imports[name]), is_lookup=False)
        return self._numbers[module, name]

    def _add_statement(self, name: str, code: _Code) -> None:
        if isinstance(code.node, ast.ClassDef):
            self._add_class(code, code.node)
            return
        entries = _list_entries(code.node) if name in _REGISTRIES else None
        if entries is None:
            self._queue.append(code)
        for key_node, entry_node in entries or ():
            if (key := self._evaluate_string(code.module, key_node)) is None:
                self._queue.append(code._replace(node=entry_node))
            else:
                self._entries.append(_Entry(key, code._replace(node=entry_node)))

    def _add_class(self, code: _Code, node: ast.ClassDef) -> None:
        is_experiment = (code.module.name, node.name) in self._experiment_classes
        has_callers = not is_experiment and self._has_unknown_callers(code.module, node)
        self._queue += [code._replace(node=part) for part in (*node.decorator_list, *node.bases)]
        for member in node.body:
            name = _get_member_name(member)
            is_skipped = is_experiment and (name in _DESCRIPTIVE_MEMBERS or _is_field(member))
            if is_inert(member) or is_skipped:  # a field's value is in the record itself
                continue
            member_code = code._replace(node=member, is_class_member=True)
            if isinstance(member, ast.FunctionDef):
                is_implicit = name.startswith("__") or (has_callers and not name.startswith("_"))
                self._members.append(_Member(name, is_implicit, member_code))
            else:
                self._queue.append(member_code)

    def _has_unknown_callers(self, module: SourceModule, node: ast.ClassDef) -> bool:
        """Return whether a library may call the class's methods, as torch calls `forward`."""
        if module.name == own.__name__ or not module.name.startswith(("cpslib.", "cpsstudy.")):
            return True
        for base in node.bases:
            base_module, path = self._resolve(module, tuple(ast.unparse(base).split(".")))
            if base_module is None:
                if path[0] not in _PLAIN_BASES:
                    return True
                continue
            parent = self._find_statement(base_module, path)
            if not isinstance(parent, ast.ClassDef) or parent is node:
                return True
            if self._has_unknown_callers(base_module, parent):
                return True
        return False

    def _enqueue_used_parts(self) -> None:
        self._selectors.update(item.name for item in self._members)
        self._selectors.update(item.key for item in self._entries)
        numbers = self._attribute_numbers
        used_names = numbers.keys() | self._strings
        members = [item for item in self._members if item.is_implicit or item.name in used_names]
        members.sort(key=lambda item: (numbers.get(item.name, len(numbers)), item.name))
        entries = [
            item
            for item in self._entries
            if item.key in self._strings or item.code.owner in self._iterated_registries
        ]
        self._queue += [item.code for item in members] + [item.code for item in entries]
        self._members = [item for item in self._members if item not in members]
        self._entries = [item for item in self._entries if item not in entries]
        for module in list(self._dynamic_modules):
            names = module.statements.keys() | module.imports.keys()
            self._selectors.update(names)
            for name in sorted(names & self._strings):
                target, path = self._resolve(module, (name,))
                if target and path:
                    self._number_definition(target, path[0])

    def _resolve_name(
        self, module: SourceModule, path: DottedPath
    ) -> tuple[SourceModule | None, DottedPath]:
        """Return the defining module and the path in it, or None and the path in a library."""
        if not path or path[0] in module.statements:
            return module, path
        if path[0] in module.imports:
            return self._resolve_import(module.imports[path[0]] + path[1:])
        for star_import in module.star_imports:
            if (found := self._resolve_import(star_import + path))[0]:
                return found
        return None, path

    def _resolve_import(self, path: DottedPath) -> tuple[SourceModule | None, DottedPath]:
        prefixes = [path[:length] for length in range(len(path), 0, -1)]
        if self._is_project_package(path[0]) and _INFRASTRUCTURE.isdisjoint(prefixes):
            for prefix in prefixes:
                if module := self._load_module(".".join(prefix)):
                    return self._resolve(module, path[len(prefix) :])
        return None, path

    def _find_statement(self, module: SourceModule, path: DottedPath) -> ast.stmt | None:
        target, target_path = self._resolve(module, path)
        return target.statements[target_path[0]][-1] if target and len(target_path) == 1 else None

    def _list_parameters(self, module: SourceModule, callee: DottedPath) -> list[str]:
        if isinstance(function := self._find_statement(module, callee), ast.FunctionDef):
            return [parameter.arg for parameter in (*function.args.args, *function.args.kwonlyargs)]
        return []

    def _evaluate_string(self, module: SourceModule, node: ast.expr) -> str | None:
        value: ast.AST | None = node
        if isinstance(node, ast.Name):
            value = getattr(self._find_statement(module, (node.id,)), "value", None)
        match value:
            case ast.Constant(str(text)):
                return text
        return None


@lru_cache
def _list_entries(statement: ast.AST) -> list[tuple[ast.expr, ast.expr]] | None:
    """Return the key and the whole of each entry that a statement puts in a dictionary."""
    match statement:
        case ast.Assign([ast.Subscript(ast.Name(), key)], value):
            return [(key, ast.Tuple([key, value]))]
        case (
            ast.Assign([ast.Name()], ast.Dict(keys, values))
            | ast.AnnAssign(value=ast.Dict(keys, values))
        ):
            pairs = [
                (key or ast.Constant(None), value) for key, value in zip(keys, values, strict=True)
            ]
            return [(key, ast.Tuple([key, value])) for key, value in pairs]
    return None


def _get_member_name(member: ast.stmt) -> str:
    match member:
        case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return ""


def _is_field(member: ast.stmt) -> bool:
    return isinstance(member, ast.AnnAssign) and "ClassVar" not in ast.unparse(member.annotation)


def _flatten_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _flatten_strings(item)
