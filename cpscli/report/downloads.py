"""Export each page that has code as a notebook that runs in any directory."""

import base64
import re
from functools import partial
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from cpscli.course import colab
from cpscli.course.handouts import find_course_notebooks, render_handout
from cpscli.report.chapters import Chapter, Chapters
from cpscli.report.plain_notebook import serialize_plain_notebook
from cpsstudy.plain_markdown import convert_to_plain_markdown

_PYTHON_BLOCK = re.compile(r"^```python\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_NOTE = "*A page of the cpslib book. It runs in any directory where cpslib is installed.*"


def extract_python_blocks(text: str) -> list[str]:
    """Return a prose page's examples. A fragment that cannot run is fenced as `py`, and omitted."""
    return _PYTHON_BLOCK.findall(text)


def export_chapter(chapter: Chapter, chapters: Chapters) -> str:
    """Return a lesson or lab as the students' notebook, or a chapter with the page's parameters.

    The cells that show prose come with the book's text as their output, which a run replaces.
    """
    if chapter.notebook.source in find_course_notebooks():
        install_code = colab.render_install_code() if colab.get_repository() else ""
        return render_handout(chapter.notebook.source, first_code=install_code)
    get_glued = partial(_get_glued_value, chapters, chapter.notebook.name)
    notebook = chapter.notebook.read_source()
    for cell in chapter.cells:
        if "injected-parameters" in cell["metadata"].get("tags", ()):
            tags = [source_cell.metadata.get("tags", ()) for source_cell in notebook.cells]
            index = next(index for index, names in enumerate(tags) if "parameters" in names)
            injected = new_code_cell(cell["source"], metadata={"tags": ["injected-parameters"]})
            notebook.cells.insert(index + 1, injected)
        for source_cell in notebook.cells:
            if source_cell.source == cell["metadata"].get("code"):
                markdown = convert_to_plain_markdown(cell["source"], get_glued)
                source_cell.outputs.append(new_output("display_data", {"text/markdown": markdown}))
    return serialize_plain_notebook(notebook, _NOTE, get_glued)


def export_prose_page(text: str, chapters: Chapters) -> str:
    """Return a Markdown page as a notebook, with a code cell for each Python block."""
    parts = _PYTHON_BLOCK.split(_FRONT_MATTER.sub("", text))
    cells = [
        (new_code_cell if index % 2 else new_markdown_cell)(part.strip("\n"))
        for index, part in enumerate(parts)
        if part.strip()
    ]
    get_glued = partial(_get_glued_value, chapters, "")
    return serialize_plain_notebook(new_notebook(cells=cells), _NOTE, get_glued)


def get_notebook_path(page: str) -> str:
    """Return the path of a page's notebook, relative to the HTML directory."""
    return f"_static/notebooks/{Path(page).name}.ipynb"


def get_root_url(page: str) -> str:
    """Return the URL of the HTML directory, relative to a page."""
    return "../" * page.count("/")


def render_download_link(page: str, notebook_text: str) -> str:
    """Return the HTML link to a page's notebook.

    From file://, a browser shows a linked file instead of saving it, so book/static/download.js
    then follows the data URL in `data-copy`.
    """
    encoded = base64.b64encode(notebook_text.encode()).decode()
    return (
        f'<a href="{get_root_url(page)}{get_notebook_path(page)}" '
        f'download="{Path(page).name}.ipynb" '
        f'data-copy="data:application/x-ipynb+json;base64,{encoded}">Download as a notebook</a>'
    )


def _get_glued_value(chapters: Chapters, current_name: str, key: str) -> Any:
    """Look up a glue key, which is NAME in the current notebook or PATH::NAME in another."""
    path, _, name = key.rpartition("::")
    return chapters[Path(path).stem or current_name].get_glued_value(name)
