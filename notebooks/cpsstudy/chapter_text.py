"""Prose that shows the results of the current run, in the book and in Jupyter alike.

A kernel cannot edit a markdown cell, so such prose is the output of a code cell. Jupyter can
update an output later, so a chapter's answer can stand above the code that computes it.
"""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

from IPython.display import DisplayHandle, Markdown, display

from cpslib.study.used import get_dependency_log_path
from cpsstudy.plain_markdown import convert_to_plain_markdown

MYST_METADATA_KEY = "myst_text"  # a build turns an output with this key into a markdown cell
_FIELD = re.compile(r"\{\{(\w+(?::[^{}`\n]*)?)\}\}")

_values: dict[str, Any] = {}
_displays: dict[str, DisplayHandle] = {}  # by MyST text


def show_text(text: str) -> None:
    """Display MyST prose.

    Args:
        text: MyST Markdown. `{{name}}` or `{{name:.2f}}` stands for a value that the notebook
            gives to `ChapterPage.glue`, before or after this call. Until then it is an ellipsis.
    """
    myst = _FIELD.sub(r"{glue:text}`\1`", textwrap.dedent(text).strip())
    if get_dependency_log_path():
        display(Markdown(myst), metadata={MYST_METADATA_KEY: myst})
    else:
        _displays.setdefault(myst, DisplayHandle()).display(_render_text(myst))


def set_text_values(values: Mapping[str, Any]) -> None:
    """Set the values of fields, and update the displayed prose that contains them."""
    _values.update(values)
    for myst, handle in _displays.items():
        if any(f"`{name}" in myst for name in values):
            handle.update(_render_text(myst))


def clear_text_values() -> None:
    """Reset every field to an ellipsis, so that a rerun never shows the last run's results."""
    set_text_values(dict.fromkeys(_values))


def _render_text(myst: str) -> Markdown:
    return Markdown(convert_to_plain_markdown(myst, _values.get))
