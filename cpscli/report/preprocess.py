"""Preprocess the book's pages just before Sphinx reads them, and generate the files they link to.

Everything is derived from the executed notebooks at every build, so it cannot become stale, and no
notebook runs again for it.
"""

import json
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from cpscli.book.text_cells import only_calls
from cpscli.course import colab
from cpscli.course.handouts import find_course_notebooks, find_lessons
from cpscli.course.slides import render_slides
from cpscli.report import downloads
from cpscli.report.chapters import Chapter, Chapters
from cpscli.report.exhibit_files import export_exhibits
from cpscli.report.gallery import render_gallery
from cpscli.report.headline import render_headline
from cpscli.report.ledger import render_ledger, render_verdict_list
from cpscli.report.reference import render_command_reference, render_parameter_reference
from cpscli.report.search import EXHIBIT_INDEX_PATH, render_exhibit_index
from cpsstudy.plain_markdown import remove_page_links

# A prose page includes a generated section with a line such as: <!-- gathered: ledger -->
# It includes a chapter's exhibit by its label: <!-- gathered: exhibit wu-fig-1 -->
SECTION_RENDERERS = {
    "headline": render_headline,
    "verdicts": render_verdict_list,
    "ledger": render_ledger,
    "gallery": render_gallery,
    "commands": render_command_reference,
    "parameters": render_parameter_reference,
}
_SECTION_REQUEST = re.compile(r"^<!-- gathered: (.*) -->$", re.MULTILINE)
_TITLE = re.compile(r"^# .+", re.MULTILINE)
_NOTEBOOK_REFERENCE = re.compile(r"(?P<stem>(?:\]\(|\}`)[\w./-]+)\.ipynb(?=[#)]|::)")
_PARAMETER_PROMPTS = {
    "code_prompt_show": "Show the parameters",
    "code_prompt_hide": "Hide the parameters",
}


def preprocess_sources(
    study: Path, files: Mapping[str, bytes], is_excerpt: bool = False
) -> dict[str, bytes]:
    """Return the preprocessed pages, and the generated files.

    Args:
        study: The study's directory.
        files: The prose pages as PAGE.md, and the executed notebooks as PAGE.ipynb.
        is_excerpt: Whether most of the book's pages are absent, so that links to them must go.

    Returns:
        Each page under its name in `files`, and each generated file under its path in the HTML
        directory.
    """
    chapters = Chapters(study, files)
    generated = {EXHIBIT_INDEX_PATH: render_exhibit_index(chapters).encode()}
    for name, content in files.items():
        if name.endswith(".md"):
            generated |= _preprocess_prose_page(name.removesuffix(".md"), content, chapters)
    for chapter in chapters.values():
        generated |= _preprocess_chapter(chapter, chapters, is_excerpt)
    return generated


def _preprocess_prose_page(page: str, content: bytes, chapters: Chapters) -> dict[str, bytes]:
    text = content.decode().replace("\r\n", "\n")
    text = _SECTION_REQUEST.sub(partial(_render_section, chapters), text)
    generated = {}
    if downloads.extract_python_blocks(text):
        notebook_text = downloads.export_prose_page(text, chapters)
        generated[downloads.get_notebook_path(page)] = notebook_text.encode()
        text = _insert_links(text, [downloads.render_download_link(page, notebook_text)])
    return generated | {f"{page}.md": _resolve_notebook_references(text).encode()}


def _preprocess_chapter(chapter: Chapter, chapters: Chapters, is_excerpt: bool) -> dict[str, bytes]:
    page = chapter.notebook.page
    notebook_text = downloads.export_chapter(chapter, chapters)
    generated = {downloads.get_notebook_path(page): notebook_text.encode()}
    links = [downloads.render_download_link(page, notebook_text)]
    if chapter.notebook.source in find_lessons():
        slides_path = f"_static/slides/{chapter.notebook.name}.html"
        generated[slides_path] = render_slides(chapter.cells).encode()
        links.append(f'<a href="{downloads.get_root_url(page)}{slides_path}">Slides</a>')
    if chapter.notebook.source in find_course_notebooks() and colab.get_repository():
        links.insert(0, colab.render_button(f"{chapter.notebook.name}.ipynb"))
    generated |= export_exhibits(chapter)

    markdown_cells = [cell for cell in chapter.cells if cell["cell_type"] == "markdown"]
    for cell in markdown_cells:
        text = remove_page_links(cell["source"]) if is_excerpt else cell["source"]
        cell["source"] = _resolve_notebook_references(text)
    for cell in markdown_cells[:1]:
        cell["source"] = _insert_links(cell["source"], links)
    for cell in chapter.cells:
        metadata = cell["metadata"]
        if "parameters" in metadata.get("tags", ()):
            metadata |= {"tags": [*metadata["tags"], "hide-input"], "mystnb": _PARAMETER_PROMPTS}
        elif cell["cell_type"] == "code" and only_calls(cell["source"], "page.show_source"):
            metadata["tags"] = ["remove-input", "source"]  # its output replaces it
    return generated | {f"{page}.ipynb": json.dumps(chapter.executed).encode()}


def _render_section(chapters: Chapters, request: re.Match[str]) -> str:
    name = request[1]
    if name.startswith("exhibit "):
        return chapters.get_exhibit(name.removeprefix("exhibit ")).render_copy()
    if name not in SECTION_RENDERERS:
        raise ValueError(f"Nothing gathers {name!r}. Choose from {', '.join(SECTION_RENDERERS)}.")
    return SECTION_RENDERERS[name](chapters)


def _insert_links(text: str, links: list[str]) -> str:
    """Insert a paragraph of HTML links below the page's title."""
    paragraph = f'<p class="download">{" ".join(links)}</p>'
    return _TITLE.sub(lambda title: f"{title[0]}\n\n{paragraph}\n", text, count=1)


def _resolve_notebook_references(text: str) -> str:
    """Point links and glue roles at NAME.py, the file that Sphinx knows NAME.ipynb by."""
    return _NOTEBOOK_REFERENCE.sub(r"\g<stem>.py", text)
