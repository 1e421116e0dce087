"""The study's pages and notebooks, as its table of contents lists them, and their parameters."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import yaml
from nbformat import NotebookNode
lazy from papermill import inspect_notebook
lazy from sphinx_external_toc.api import SiteMap
lazy from sphinx_external_toc.parsing import MalformedError, parse_toc_yaml

from cpscli.report.plain_notebook import KERNELSPEC
from cpslib.study.injected_parameters import format_unknown_name
from cpsstudy.parameters import select_overrides

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Notebook:
    page: str  # as in _toc.yml
    source: Path

    @property
    def name(self) -> str:
        return self.source.stem

    def read_source(self) -> NotebookNode:
        with _report_yaml_errors(self.source):  # in its header
            notebook = jupytext.read(self.source)
        notebook.metadata.kernelspec = KERNELSPEC
        return notebook

    def inspect_parameters(self) -> dict[str, dict[str, str]]:
        """Return each parameter's "default", "inferred_type_name" and "help", as source text."""
        return inspect_notebook(self.read_source())

    def read_defaults(self) -> Parameters:
        """Return each parameter's default, or None if that is not a literal."""
        parameters = self.inspect_parameters()
        return {name: _parse_literal(fields["default"]) for name, fields in parameters.items()}


def read_site_map(toc_path: Path) -> SiteMap:
    with _report_yaml_errors(toc_path):
        try:
            return parse_toc_yaml(toc_path)
        except MalformedError as error:
            raise ValueError(f"{toc_path.name} is malformed: {error}") from None


def list_notebooks(study: Path, toc_path: Path | None = None) -> list[Notebook]:
    """Return the py:percent notebooks in `toc_path`, by default the study's _toc.yml."""
    pages = read_site_map(toc_path or study / "_toc.yml")
    notebooks = [Notebook(page, study / f"{page}.py") for page in pages]
    return [notebook for notebook in notebooks if notebook.source.is_file()]


def select_notebooks(notebooks: Sequence[Notebook], names: Sequence[str]) -> list[Notebook]:
    """Return the notebooks with these names, or all of them if `names` is empty."""
    known_names = [notebook.name for notebook in notebooks]
    for name in names:
        if name not in known_names:
            raise ValueError(format_unknown_name("notebook", name, known_names))
    return [notebook for notebook in notebooks if not names or notebook.name in names]


def parse_overrides(assignments: Sequence[str]) -> Parameters:
    """Parse the NAME=VALUE arguments of -p. Each VALUE is YAML."""
    overrides = {}
    for assignment in assignments:
        name, separator, text = assignment.partition("=")
        if not separator:
            raise ValueError(f"-p takes NAME=VALUE; got {assignment!r}.")
        try:
            overrides[name.strip()] = yaml.safe_load(text)
        except yaml.YAMLError:
            raise ValueError(f"The value of the parameter {name} is not YAML: {text!r}.") from None
    return overrides


def assign_overrides(
    overrides: Mapping[str, Any], notebooks: Sequence[Notebook]
) -> dict[Notebook, Parameters]:
    """Give each notebook the overrides that it takes. One that none takes is an error."""
    defaults = {notebook: notebook.read_defaults() if overrides else {} for notebook in notebooks}
    known_names = set().union(*defaults.values())
    for name in overrides:
        if name not in known_names:
            raise ValueError(format_unknown_name("parameter", name, known_names))
    assigned = {notebook: select_overrides(defaults[notebook], overrides) for notebook in notebooks}
    for name, value in overrides.items():
        if not any(name in parameters for parameters in assigned.values()):
            raise ValueError(f"None of these notebooks takes {name}={value}.")
    return assigned


def _parse_literal(source: str) -> Any:
    try:
        return ast.literal_eval(source)
    except ValueError, SyntaxError:
        return None


@contextmanager
def _report_yaml_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except yaml.YAMLError as error:
        raise ValueError(f"{path.name} has bad YAML: {' '.join(str(error).split())}") from None
