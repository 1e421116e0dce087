"""Display a figure or a table in a notebook, with a caption and a description of its data."""

import os
from dataclasses import asdict
from html import escape
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import HTML, display
from matplotlib.figure import Figure

from cpslib.study.exhibit import Exhibit
from cpslib.study.figure_formats import encode_figure
from cpslib.study.injected_parameters import validate_injected_parameters
from cpslib.study.style import apply_style
from cpslib.study.tables import extract_cells, render_table_html
from cpslib.study.used import get_dependency_log_path

COMPUTED_NOTE = "Computed in this run."


class Page:
    """A notebook's page. Creating one sets the style of all later figures.

    Captions and table cells are shown as text, never as markup.

    Args:
        name: The notebook's name, as `cpslib build --only` takes it.

    Raises:
        ValueError: papermill was given a parameter that the notebook does not declare.
    """

    def __init__(self, name: str) -> None:
        if shell := get_ipython():
            validate_injected_parameters(shell.user_ns["In"])
        apply_style()
        self.is_build = bool(get_dependency_log_path())
        flags = os.environ.get("CPSLIB_OVERRIDES", "")  # the build's -p options
        # A student reruns a notebook in Jupyter, and needs no command.
        self.command = f"cpslib build --only {name} {flags}".strip() if self.is_build else ""

    def figure(self, label: str, figure: Figure, caption: str, *, alt: str, data: Any) -> None:
        """Show a figure, and close it.

        Args:
            label: HTML id, and the stem of the PDF and SVG files that a build exports.
            figure: The figure.
            caption: The figure's message.
            alt: Alternative text, for screen readers.
            data: Description of the data shown, such as "simulated pump".
        """
        self._show_figure(label, figure, caption, data, alt=alt)

    def table(
        self,
        label: str,
        table: pd.DataFrame,
        caption: str,
        *,
        data: Any,
        digits: int = 2,
        main: str | None = None,
    ) -> None:
        """Show a table.

        Args:
            label: HTML id, and the stem of the CSV and LaTeX files that a build exports.
            table: The table. An unnamed index is omitted, and a missing value is shown as a dash.
            caption: The table's message.
            data: Description of the data shown, such as "simulated pump".
            digits: Decimal places of floating-point cells.
            main: The column that stays visible while the table scrolls. By default, the first
                whose heading contains "F1" or "Verdict".
        """
        headings, rows = extract_cells(table)
        export = {"headings": headings, "rows": rows, "digits": digits}
        self._show(label, caption, data, export, table=render_table_html(table, digits, main))

    def _show_figure(
        self, label: str, figure: Figure, caption: str, data: Any, **fields: str
    ) -> None:
        files = encode_figure(figure, ["png", "pdf", "svg"] if self.is_build else ["png"])
        png = files.pop("png")
        self._show(label, caption, data, files, png=png, **fields)

    def _show(self, label: str, caption: str, data: Any, export: dict, **fields: str) -> None:
        """Display an exhibit. A subclass overrides this to accept other kinds of `data`."""
        self._display(Exhibit(label, caption, data, **fields), export, COMPUTED_NOTE, self.command)

    def _display(self, exhibit: Exhibit, export: dict, note: str, command: str) -> None:
        """Display an exhibit. A build reads its fields and `export` from the output's metadata."""
        if command:
            note += f" Rerun: <code>{escape(command)}</code>"
        metadata = {"exhibit": asdict(exhibit), "export": export} if self.is_build else {}
        display(HTML(exhibit.render_html(note)), metadata=metadata)
