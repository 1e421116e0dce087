"""Export each exhibit as files named by its id, and link them from its caption."""

import base64
from html import escape
from typing import Any

from cpscli.report.chapters import Chapter
from cpscli.report.downloads import get_root_url
from cpscli.report.table_files import format_csv, format_latex, split_columns

_FORMAT_NAMES = {"pdf": "PDF", "svg": "SVG", "csv": "CSV", "tex": "LaTeX"}


def export_exhibits(chapter: Chapter) -> dict[str, bytes]:
    """Return the chapter's exhibit files by path in the HTML directory, and add their links."""
    files = {}
    for output in chapter.get_exhibit_outputs():
        exhibit = output["metadata"]["exhibit"]
        links = []
        for suffix, content in _encode_files(exhibit, output["metadata"].pop("export")).items():
            path = f"exhibits/{chapter.notebook.name}/{exhibit['label']}.{suffix}"
            files[path] = content
            url = escape(get_root_url(chapter.notebook.page) + path)
            links.append(f'<a href="{url}" download>{_FORMAT_NAMES[suffix]}</a>')
        ending = f'<span class="files">Download: {" ".join(links)}</span></figcaption>'
        html = "".join(output["data"]["text/html"])
        output["data"]["text/html"] = html.replace("</figcaption>", ending)
    return files


def _encode_files(exhibit: dict[str, str], export: dict[str, Any]) -> dict[str, bytes]:
    """Return the content of each of an exhibit's files, by suffix."""
    if not exhibit["table"]:
        return {suffix: base64.b64decode(encoded) for suffix, encoded in export.items()}
    columns = split_columns(export["headings"], export["rows"])
    caption = f"{exhibit['title']} {exhibit['caption']} Data: {exhibit['data']}.".strip()
    return {
        "csv": format_csv(columns).encode("utf-8-sig"),  # or Excel assumes a legacy encoding
        "tex": format_latex(columns, export["digits"], caption, exhibit["label"]).encode(),
    }
