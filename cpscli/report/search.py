"""Data for book/static/search.js, as scripts, because a page cannot fetch files from file://."""

import json
import re
from html import unescape

from cpscli.report.chapters import Chapters
from cpsstudy.papers import PaperExhibit

EXHIBIT_INDEX_PATH = "_static/paper-exhibits.js"
_PASSAGE = re.compile(r"<(p|figcaption|dt|td|pre|h\d)\b(?! class=\"download).*?</\1>", re.DOTALL)
_MARKUP = re.compile(r'<a class="headerlink".*?</a>|<span class="files">.*?</span>|<[^>]*>')


def get_passage_path(page: str) -> str:
    return f"_search/{page}.js"


def render_passage_script(page: str, body_html: str) -> str:
    """Return a script with the text of each paragraph, caption, cell and code block of a page."""
    texts = (unescape(_MARKUP.sub("", match[0])) for match in _PASSAGE.finditer(body_html))
    passages = list(dict.fromkeys(" ".join(text.split()) for text in texts))
    return f"BookSearch.showContext({json.dumps(page)}, {json.dumps(passages)});\n"


def render_exhibit_index(chapters: Chapters) -> str:
    """Return a script that lists the exhibits redrawn from the papers, by their number there."""
    entries = [
        {
            "name": original.name,
            "title": f"{original.authors}, {original.name}: {original.shows}",
            "page": chapter.notebook.page,
            "label": exhibit.label,
            "caption": exhibit.caption,
        }
        for chapter in chapters.values()
        for exhibit in chapter.get_exhibits()
        if (original := PaperExhibit.from_label(exhibit.label))
    ]
    return f"const PAPER_EXHIBITS = {json.dumps(entries)};\n"
