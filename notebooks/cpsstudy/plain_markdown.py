"""Convert the book's MyST to the plain Markdown that JupyterLab renders."""

import re
from collections.abc import Callable
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

lazy from pybtex.database import parse_file

from cpsstudy.paths import find_study_directory

_FENCE = re.compile(
    r"^(?P<mark>`{3,}|:{3,})(?:\{(?P<name>[\w-]+)\})?(?P<title>.*)\n(?P<body>(?s:.*?))^(?P=mark)$",
    re.MULTILINE,
)
_CODE_BLOCK = re.compile(r"(^```[a-z]+\n.*?^```$)", re.MULTILINE | re.DOTALL)
_ROLE = re.compile(r"\{(?P<name>[a-z:]+)\}`(?P<content>[^`]+)`")
_GLUE_CONTENT = re.compile(r"(?P<key>(?:.*::)?[^:]*):?(?P<format_spec>.*)", re.DOTALL)
_INTERNAL_LINK = re.compile(r"(?P<code>`[^`]*`)|\[(?P<text>[^\[\]]+)\]\((?!https?:)[^()\s]+\)")
_ADMONITIONS = {"note", "tip", "hint", "important", "warning", "caution", "seealso"}

# Returns the value of a glue key, or None if it is not known yet.
GlueLookup = Callable[[str], Any]


def convert_to_plain_markdown(text: str, get_glued: GlueLookup = lambda key: None) -> str:
    """Replace roles and internal links with their text, and admonitions with block quotations.

    A glue role whose value `get_glued` does not know becomes an ellipsis.
    """
    parts = []
    position = 0
    for fence in _FENCE.finditer(text):
        parts.append(_convert_prose(text[position : fence.start()], get_glued))
        parts.append(_convert_fence(fence, get_glued))
        position = fence.end()
    parts.append(_convert_prose(text[position:], get_glued))
    return "".join(parts)


def remove_page_links(text: str) -> str:
    """Replace MyST links to other pages with their text, for a book that lacks those pages."""

    def replace_doc_role(role: re.Match[str]) -> str:
        return _convert_role(role, lambda key: None) if role["name"] == "doc" else role[0]

    parts = _CODE_BLOCK.split(text)
    parts[::2] = [_ROLE.sub(replace_doc_role, _remove_links(prose)) for prose in parts[::2]]
    return "".join(parts)


def escape_markdown(text: str) -> str:
    """Return Markdown that renders as `text`."""
    return re.sub(r"([\\`*_\[\]$|])", r"\\\1", escape(text, quote=False))


def read_title(source: Path) -> str:
    """Return the first top-level heading of a Markdown file or a py:percent notebook."""
    prefix = "# # " if source.suffix == ".py" else "# "
    lines = source.read_text(encoding="utf-8").splitlines()
    titles = (line.removeprefix(prefix) for line in lines if line.startswith(prefix))
    return next(titles, source.stem)


def _convert_fence(fence: re.Match[str], get_glued: GlueLookup) -> str:
    directive = fence["name"]
    if not directive:
        return fence[0]
    title = fence["title"].strip()
    body = re.sub(r"\A(:[\w-]+:.*\n)*", "", fence["body"]).strip("\n")  # without its options
    if directive in ("code-block", "code"):
        return f"```{title}\n{body}\n```"
    if directive == "math":
        return f"$$\n{body}\n$$"
    if directive in ("eval-rst", "raw"):
        return ""
    title = _convert_prose(title, get_glued)
    body = convert_to_plain_markdown(body, get_glued)
    if directive == "dropdown" or re.search(r"(?m)^:class:.*\bdropdown\b", fence["body"]):
        return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
    if directive in _ADMONITIONS:
        body = f"{title}\n{body}".strip()
        title = directive.capitalize()
    elif directive != "admonition":
        return body
    return "\n".join(f"> {line}".rstrip() for line in [f"**{title}**", "", *body.splitlines()])


def _convert_prose(text: str, get_glued: GlueLookup) -> str:
    text = re.sub(r"(?m)^\([\w-]+\)=\n", "", text)  # a link target
    text = re.sub(r"(?m)^(\S.*)\n: ", r"**\1.** ", text)  # a definition list item
    return _ROLE.sub(lambda role: _convert_role(role, get_glued), _remove_links(text))


def _remove_links(text: str) -> str:
    return _INTERNAL_LINK.sub(lambda link: link["code"] or link["text"], text)


def _convert_role(role: re.Match[str], get_glued: GlueLookup) -> str:
    name, content = role.group("name", "content")
    if name.startswith("glue"):
        ((key, format_spec), *_) = _GLUE_CONTENT.findall(content)
        value = get_glued(key)
        return "…" if value is None else _format_glued_value(value, format_spec.strip())
    if name.startswith("cite"):
        citations = _read_citations(find_study_directory())
        works = [citations.get(key.strip(), (key, "?")) for key in content.split(",")]
        if name == "cite:t":
            return ", ".join(f"{authors} ({year})" for authors, year in works)
        return "({})".format("; ".join(f"{authors}, {year}" for authors, year in works))
    if explicit := re.fullmatch(r"(?P<text>.+?)\s*<.+>", content, re.DOTALL):
        return explicit["text"]
    if name == "doc":
        return f"“{_read_titles(find_study_directory()).get(Path(content).name, content)}”"
    return content if name == "term" else f"`{content}`"


def _format_glued_value(value: Any, format_spec: str) -> str:
    """Format a value as MyST-NB does, which converts it to the type that `format_spec` names."""
    if format_spec.endswith("s"):
        value = str(value)
    elif format_spec.endswith("d"):
        value = int(value)
    return escape_markdown(format(value, format_spec))


@cache
def _read_titles(study: Path) -> dict[str, str]:
    sources = [*study.glob("book/*.md"), *study.glob("notebooks/*/*.py")]
    return {
        source.stem: read_title(source) for source in sources if source.parent.name != "cpsstudy"
    }


@cache
def _read_citations(study: Path) -> dict[str, tuple[str, str]]:
    """Return (authors, year) for each key of the study's bibliography."""
    citations = {}
    for key, entry in parse_file(study / "book" / "references.bib").entries.items():
        surnames = [
            " ".join(author.prelast_names + author.last_names) for author in entry.persons["author"]
        ]
        authors = " and ".join(surnames) if len(surnames) < 3 else f"{surnames[0]} et al."
        citations[key] = (re.sub("[{}]", "", authors), entry.fields["year"])
    return citations
