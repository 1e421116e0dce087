"""Run `jupyter-book build` on the executed notebooks of a cache."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from cpscli.book.cache import BuildCache
from cpscli.book.notebooks import Notebook
from cpscli.gc_threshold import GC_THRESHOLD_CODE
from cpslib.serialization.atomic_write import write_text
from cpsstudy.processes import build_python_command

# For cpscli.book.extension, which then neither locks the cache nor executes a notebook.
CACHE_VARIABLE = "CPSLIB_RENDER_CACHE"
EXCERPT_VARIABLE = "CPSLIB_RENDER_EXCERPT"  # the command that an excerpt's front page shows

_MAX_REPORTED_WARNINGS = 20


@dataclass(frozen=True)
class Excerpt:
    """A book of a few notebooks and the references."""

    notebooks: list[Notebook]
    command: str  # which its front page shows


def render_book(study: Path, cache: BuildCache, excerpt: Excerpt | None = None) -> Path:
    """Render the book inside `cache`, and return the HTML directory. A warning is an error."""
    with cache.open_sphinx_directory() as directory:
        code = f"{GC_THRESHOLD_CODE}; from jupyter_book.cli.main import main; main()"
        command = build_python_command(code)
        command += ["build", str(study), "--path-output", str(directory)]
        command += ["--warningiserror", "--keep-going", "--quiet"]
        variables = {CACHE_VARIABLE: str(cache.directory), EXCERPT_VARIABLE: ""}
        if excerpt:
            write_text(directory / "_toc.yml", _format_toc(excerpt))
            command += ["--toc", str(directory / "_toc.yml")]
            variables[EXCERPT_VARIABLE] = " ".join(excerpt.command.split())
        process = subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, errors="replace"
        )
        if process.returncode:
            raise ValueError(_format_failure(process, study))
    return directory / "_build" / "html"


def _format_toc(excerpt: Excerpt) -> str:
    pages = [*(notebook.page for notebook in excerpt.notebooks), "book/references"]
    chapters = [{"file": page} for page in pages]
    return yaml.safe_dump({"format": "jb-book", "root": "book/index", "chapters": chapters})


def _format_failure(process: subprocess.CompletedProcess[str], study: Path) -> str:
    without_colours = re.sub(r"\x1b\[[\d;]*m", "", process.stderr)
    lines = without_colours.replace(f"{study}{os.sep}", "").splitlines()
    causes = [line for line in lines if re.search("WARNING|ERROR|Error", line)]
    causes = causes[:_MAX_REPORTED_WARNINGS] or lines[-1:]
    causes = causes or [f"it exited with status {process.returncode}"]
    return "\n".join(["jupyter-book could not render the book:", *causes])
