"""What a chapter shows beyond a lesson: glued values, source code, and its results' origin."""

import inspect
import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from numbers import Integral, Real
from typing import Any

from IPython.display import Markdown, display
from matplotlib.figure import Figure

from cpslib.study.exhibit import Exhibit
from cpslib.study.page import COMPUTED_NOTE, Page
from cpsstudy.chapter_text import clear_text_values, set_text_values
from cpsstudy.options import format_parameter_flags
from cpsstudy.papers import PaperExhibit
from cpsstudy.records import Record

_GLUE_PREFIX = "application/papermill.record/"

# The records behind an exhibit, or a description of data that the notebook computed itself.
ExhibitData = Sequence[Record] | Record | str


class ChapterPage(Page):
    """A page whose exhibits can take records as their `data`.

    Args:
        name: The notebook's name, as `cpslib build --only` takes it.
        **parameters: The notebook's parameters, for the rerun command under each exhibit.
    """

    def __init__(self, name: str, **parameters: Any) -> None:
        super().__init__(name)
        clear_text_values()
        if not self.is_build:  # only a build knows which parameters differ from their defaults
            given = {key: value for key, value in parameters.items() if value is not None}
            given = json.loads(json.dumps(given, default=lambda value: value.tolist()))  # no NumPy
            self.command = f"cpslib build --only {name} {format_parameter_flags(given)}".strip()

    def glue(self, **values: Any) -> None:
        """Make numbers and strings available to `show_text`, and to the book's other pages."""
        values = {name: _convert_to_builtin(value) for name, value in values.items()}
        set_text_values(values)
        if self.is_build:
            for name, value in values.items():
                # The output of `myst_nb.glue`, whose import would take seconds in every kernel.
                metadata = {"scrapbook": {"name": name, "mime_prefix": _GLUE_PREFIX}}
                display({f"{_GLUE_PREFIX}text/plain": repr(value)}, raw=True, metadata=metadata)

    def glue_json(self, **values: Any) -> None:
        """Make lists, dictionaries and dataclasses available to the book's generated pages."""
        self.glue(**{name: json.dumps(value, default=asdict) for name, value in values.items()})

    def show_source(self, *definitions: Any) -> None:
        """Show the source code of functions or classes, under the name of their file."""
        for location, group in groupby(definitions, _format_source_location):
            sources = (textwrap.dedent(inspect.getsource(definition)) for definition in group)
            code = "\n\n".join(sources)
            display(Markdown(f"From {location}:\n\n````python\n{code}````"))

    def show_explorer(
        self, label: str, values: Any, figure: Figure, caption: str, *, alt: str, data: ExhibitData
    ) -> None:
        """Show `figure`, which the script book/static/`label`.js replaces with controls.

        `values` is passed to that script as JSON. The other arguments are those of `figure`.
        """
        explorer_json = json.dumps(values, separators=(",", ":"), allow_nan=False)
        self._show_figure(label, figure, caption, data, alt=alt, explorer_json=explorer_json)

    def _show(
        self, label: str, caption: str, data: ExhibitData, export: dict, **fields: str
    ) -> None:
        if original := PaperExhibit.from_label(label):  # a label such as wu-fig-3
            fields["title"] = f"After {original.authors}, {original.name}."
        if isinstance(data, str):
            return super()._show(label, caption, data, export, **fields)
        records = [data] if isinstance(data, Record) else data
        descriptions = dict.fromkeys(record.experiment.data() for record in records)
        exhibit = Exhibit(label, caption, "; ".join(descriptions), **fields)
        self._display(exhibit, export, _describe_origin(records), f"{self.command} --recompute")


def _describe_origin(records: Sequence[Record]) -> str:
    origins = {record.origin for record in records}
    if "computed now" in origins:
        is_partial = len(origins) > 1
        return "Partly computed in this run, and partly loaded." if is_partial else COMPUTED_NOTE
    if "cached" in origins:
        return "Loaded from an earlier run on this computer."
    return "Loaded from a stored result."


def _convert_to_builtin(value: Any) -> int | float | str:
    if isinstance(value, Integral):
        return int(value)
    return float(value) if isinstance(value, Real) else str(value)


def _format_source_location(definition: Any) -> str:
    """Name the file of a function or class, and its enclosing class if it has one."""
    module = definition.__module__
    owner = definition.__qualname__.rpartition(".")[0]
    file = "this notebook" if module == "__main__" else f"`{module.replace('.', '/')}.py`"
    return f"`{owner}` in {file}" if owner else file
