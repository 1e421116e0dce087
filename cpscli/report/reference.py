"""The reference pages of commands and of parameters, generated from the code that takes them."""

import re
import subprocess
import sys

from cpscli.book.notebooks import Notebook
from cpscli.report.chapters import Chapters
from cpsstudy.options import format_yaml
from cpsstudy.parameters import PARAMETERS
from cpsstudy.plain_markdown import escape_markdown

_CODE_OR_FLAG = re.compile(r"(`[^`]+`|(?<![\w-])--[a-z][\w-]*)")


def render_command_reference(_: Chapters) -> str:
    """Return typer's own reference, from the first command's heading on."""
    command = [sys.executable, "-P", "-X", "utf8", "-m", "typer", "cpscli.main", "utils", "docs"]
    text = subprocess.check_output([*command, "--name", "cpslib"], encoding="utf-8")
    return text[text.index("\n## ") :]


def render_parameter_reference(chapters: Chapters) -> str:
    shared_rows = [
        [f"`{name}`", parameter.requirement, parameter.description]
        for name, parameter in PARAMETERS.items()
    ]
    notebook_rows = [
        [
            f"`{name}`<br>[{chapter.title}](../{chapter.notebook.page}.ipynb)",
            _format_defaults(chapter.notebook),
        ]
        for name, chapter in chapters.items()
    ]
    notebook_headings = ["Notebook, as named in `--only`", "Parameters and their defaults"]
    return "\n\n".join(
        [
            "## Shared parameters",
            "These mean the same in every notebook that has them.",
            _format_table(["Name", "Must be", "Meaning"], shared_rows),
            "## Each notebook's parameters",
            _format_table(notebook_headings, notebook_rows),
        ]
    )


def _format_defaults(notebook: Notebook) -> str:
    """List the defaults. Own parameters, and a window left to the page, get their descriptions."""
    parameters = notebook.inspect_parameters()
    bare = []
    described = []
    for name, default in notebook.read_defaults().items():
        setting = f"`{name}={format_yaml(default)}`".replace("|", r"\|")
        description = parameters[name]["help"]
        if description and (name not in PARAMETERS or name.startswith("window") and not default):
            described.append(f"{setting}: {_format_description(description)}")
        else:
            bare.append(setting)
    return "<br>".join(filter(None, [" ".join(bare), *described])) or "none"


def _format_description(comment: str) -> str:
    """Convert a comment to Markdown, with flags and text in backticks as code."""
    parts = _CODE_OR_FLAG.split(comment)
    return "".join(
        f"`{part.strip('`')}`" if index % 2 else escape_markdown(part)
        for index, part in enumerate(parts)
    )


def _format_table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cells).replace("\n", " ") + " |" for cells in lines)
