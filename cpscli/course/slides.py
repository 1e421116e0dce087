"""A lesson's slides, built from its executed cells so that the two cannot differ.

A slide shows one figure, table, code cell, exercise or quiz question, or the key points of a
section: its lists, display equations, sentences with a term in bold, and prompts in italics.
The lesson's full text becomes the speaker notes.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from cpsstudy.plain_markdown import convert_to_plain_markdown

type Cell = Mapping[str, Any]

_HEADING_PATTERN = re.compile(r"^#{1,3} (.+)\n?", re.MULTILINE)
_SENTENCE_BREAK_PATTERN = re.compile(r"(?:(?<=[.?!])|(?<=[.?!][”)*]))(?<!et al\.) +(?=[A-Z*`])")
_PROMPT_PATTERN = re.compile(r"(?:^|(?<=[.?] ))\*[A-Z][^*]+[.?]\*$")
_DETAILS_TAG_PATTERN = re.compile(r"</?details[^>]*>|</summary>|<summary>")
_IMPORT_PATTERN = re.compile(r"^(from \S+ )?import .*\n*", re.MULTILINE)
_PAGE_TEMPLATE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
<script defer src="../mathjax/tex-chtml.js"></script>
</head>
<body>
<main>{slides}</main>
<nav>
<button id="previous" title="Left arrow">Previous</button>
<output id="position"></output>
<button id="next" title="Right arrow or space">Next</button>
<button id="notes" title="N">Notes</button>
<button id="speaker" title="S">Speaker window</button>
</nav>
<script>{script}</script>
</body>
</html>
"""


@dataclass
class Slide:
    """`title` is plain text, `body` is HTML, and `notes` are paragraphs of Markdown."""

    title: str
    body: str
    notes: list[str]


def render_slides(cells: Iterable[Cell]) -> str:
    """Return a lesson's slides as an HTML page, which loads only the book's copy of MathJax.

    Args:
        cells: The executed cells of the lesson's book version, as in an .ipynb file.
    """
    slides = build_slides(cells)
    sections = [
        f'<section><div class="slide"><h1>{escape(slide.title)}</h1>{slide.body}</div>'
        f"<aside>{''.join(map(_render_markdown, slide.notes))}</aside></section>"
        for slide in slides
    ]
    assets = files("cpscli.course")
    return _PAGE_TEMPLATE.format(
        title=escape(f"Slides: {slides[0].title}"),
        style=(assets / "slides.css").read_text("utf-8") + HtmlFormatter().get_style_defs(".code"),
        slides="\n".join(sections),
        script=(assets / "slides.js").read_text("utf-8"),
    )


def build_slides(cells: Iterable[Cell]) -> list[Slide]:
    """Return the slides for the executed `cells` of a lesson's book version."""
    builder = _DeckBuilder()
    for cell in cells:
        tags = cell["metadata"].get("tags", ())
        source = "".join(cell["source"])
        if cell["cell_type"] == "code":
            builder.add_code_cell(source, tags, cell["outputs"])
        elif "answer" in tags:
            builder.add_quiz_answer(source)
        elif "stub" in tags:
            builder.slides[-1].body += _render_code(source.strip("`").removeprefix("python\n"))
        else:
            builder.add_markdown_cell(convert_to_plain_markdown(source))
    return builder.slides


def extract_key_points(text: str) -> list[str]:
    """Return the blocks of Markdown `text` that belong on a slide, in order."""
    points = []
    for block in re.split(r"\n{2,}", text):
        if re.match(r"- |\d\. |\$\$", block):
            points.append(block)
            continue
        paragraph = " ".join(block.split())
        sentences = _SENTENCE_BREAK_PATTERN.split(_PROMPT_PATTERN.sub("", paragraph).strip())
        # A sentence without a final stop introduces the list or the equation that follows it.
        points += [text for text in sentences if "**" in text or re.search(r"[\w:]$", text)]
        points += _PROMPT_PATTERN.findall(paragraph)
    return points


class _DeckBuilder:
    """Collects slides, and tracks the heading and the text that the next slide falls under."""

    def __init__(self) -> None:
        self.slides: list[Slide] = []
        self.heading = ""
        self.section_heading = ""  # the latest heading that is not an exercise's
        self.latest_text = ""

    def add_markdown_cell(self, source: str) -> None:
        continuation, *parts = map(str.strip, _HEADING_PATTERN.split(source))
        if continuation:
            self.heading = self.section_heading
            if self.slides and self.heading != "Quiz":
                self.slides[-1].notes.append(continuation)  # it discusses what was just shown
            self._add_text(continuation)
        for heading, text in zip(parts[::2], parts[1::2], strict=True):
            self.heading = heading
            if not heading.startswith("Exercise"):
                self.section_heading = heading
            self._add_text(text)

    def add_quiz_answer(self, source: str) -> None:
        answer = _DETAILS_TAG_PATTERN.sub("", source)
        question_slide = self.slides[-1]
        question_slide.notes = [answer]
        body = f'<div class="answer">{_render_markdown(answer.removeprefix("Answer"))}</div>'
        self.slides.append(Slide("Quiz: answer", question_slide.body + body, [answer]))

    def add_code_cell(self, source: str, tags: Iterable[str], outputs: list[Cell]) -> None:
        printed = "".join(_iterate_printed_lines(outputs))
        output_html = f'<pre class="output">{escape(printed)}</pre>' if printed else ""
        if "exercise" in tags:
            self._add_slide(_render_code(source), title=f"{self.heading} (solution)")
        elif source.startswith("if check."):  # its output demonstrates the solution
            self.slides[-1].body += output_html
        elif {"hide-input", "parameters", "injected-parameters"}.isdisjoint(tags):
            self._add_slide(_render_code(source) + output_html)
        for output in outputs:
            if exhibit := output.get("metadata", {}).get("exhibit"):
                self._add_slide(_render_exhibit(exhibit))

    def _add_text(self, text: str) -> None:
        self.latest_text = text
        if self.heading == "Quiz" or self.heading.startswith("Exercise"):
            points = [text.partition("<details>")[0]]  # a hint stays in the notes
        else:
            points = extract_key_points(text)
        body = "".join(map(_render_markdown, points))
        if body or not self.slides:
            self._add_slide(f'<div class="quiz">{body}</div>' if self.heading == "Quiz" else body)

    def _add_slide(self, body: str, title: str = "") -> None:
        notes = [_DETAILS_TAG_PATTERN.sub("", self.latest_text)]
        self.slides.append(Slide(title or self.heading, body, notes))


def _iterate_printed_lines(outputs: list[Cell]) -> Iterator[str]:
    """Yield the lines of standard output, except a check's verdict."""
    for output in outputs:
        if output.get("name") == "stdout":
            lines = "".join(output["text"]).splitlines(keepends=True)
            yield from (line for line in lines if not line.startswith("✓"))


def _render_exhibit(exhibit: Mapping[str, str]) -> str:
    image = f'<img src="data:image/png;base64,{exhibit["png"]}" alt="{escape(exhibit["alt"])}">'
    caption = escape(f"{exhibit['caption']} Data: {exhibit['data']}.")
    return f"<figure>{exhibit['table'] or image}<figcaption>{caption}</figcaption></figure>"


def _render_code(source: str) -> str:
    code = _IMPORT_PATTERN.sub("", source)
    return highlight(code, PythonLexer(), HtmlFormatter(cssclass="code"))


def _render_math(source: str, options: Mapping[str, Any]) -> str:
    return escape(rf"\[{source}\]" if options["display_mode"] else rf"\({source}\)")


def _render_markdown(text: str) -> str:
    return MarkdownIt().use(dollarmath_plugin, renderer=_render_math).render(text)
