"""`cpslib build --pdf`: print the report's pages to one PDF, with a headless browser."""

import os
import shutil
import subprocess
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup, Tag

from cpslib.serialization.atomic_write import write_bytes

_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "microsoft-edge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_EXCLUDED_PARTS = ("Course", "Manual")  # captions in _toc.yml
_EXCLUDED_PAGES = ("book/commands", "book/parameters", "book/api")
_OMITTED_ELEMENTS = "details.hide.above-input, p.download, span.files, a.headerlink"
_FRONT_PAGE = "book/index"
_TIMEOUT_SECONDS = 600


def find_browser() -> str:
    """Return the path of Chromium, Chrome or Edge."""
    for name in _BROWSERS:
        if path := shutil.which(name):
            return path
    raise ValueError("--pdf needs Chromium, Chrome or Edge, and none is on PATH.")


def write_report_pdf(html_directory: Path, browser: str) -> Path:
    """Print the built book, without its course and manual, to report.pdf in `html_directory`."""
    with TemporaryDirectory() as directory:
        html_path = Path(directory, "report.html")
        html_path.write_text(merge_pages(html_directory), encoding="utf-8")
        pdf_path = html_path.with_suffix(".pdf")
        command = [
            *(browser, "--headless", f"--user-data-dir={directory}/profile"),
            *("--disable-background-networking", "--no-pdf-header-footer"),
            "--generate-pdf-document-outline",
            "--virtual-time-budget=30000",  # milliseconds, for MathJax to typeset
            f"--print-to-pdf={pdf_path}",
            html_path.as_uri(),
        ]
        if os.name == "posix" and os.geteuid() == 0:  # as in a container; Chromium then needs this
            command.append("--no-sandbox")
        try:
            process = subprocess.run(command, capture_output=True, timeout=_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"{browser} wrote no PDF in {_TIMEOUT_SECONDS} seconds.") from None
        if not pdf_path.is_file():
            cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[-1]
            raise ChildProcessError(f"{browser} wrote no PDF: {cause}")
        write_bytes(html_directory / "report.pdf", pdf_path.read_bytes())
    return html_directory / "report.pdf"


def merge_pages(html_directory: Path) -> str:
    """Return one HTML document with a table of contents and every page of the report."""
    document = _parse_page(html_directory, _FRONT_PAGE)
    parts = _list_report_parts(document)
    pages = [_FRONT_PAGE, *(page for titles in parts.values() for page in titles)]
    sections = [_render_contents(parts)]
    scripts: dict[str, None] = {}  # an ordered set: only some pages load MathJax
    for page in pages:
        soup = _parse_page(html_directory, page)
        _resolve_sources(soup, (html_directory / f"{page}.html").as_uri())
        scripts |= dict.fromkeys(map(str, soup.select("head script, head link[rel=stylesheet]")))
        (article,) = soup.select("article.bd-article")
        for element in article.select(_OMITTED_ELEMENTS):
            element.decompose()
        _localize_links(article, page, pages)
        sections.append(f'<div class="pdf-page" id="{page}">{article.decode_contents()}</div>')
    head = "".join(script for script in scripts if _is_needed(script))
    return (
        '<!DOCTYPE html><html lang="en" data-theme="light"><head><meta charset="utf-8">'
        f'<title>cpslib</title>{head}</head><body><main class="bd-main"><div class="bd-content">'
        f'<article class="bd-article">{"".join(sections)}</article></div></main></body></html>'
    )


def _parse_page(html_directory: Path, page: str) -> BeautifulSoup:
    return BeautifulSoup((html_directory / f"{page}.html").read_text("utf-8"), "html.parser")


def _is_needed(head_element: str) -> bool:
    """Keep styles and MathJax. Without other scripts, an explorer stays a picture."""
    return head_element.startswith("<link") or "mathjax" in head_element.lower()


def _list_report_parts(front_page: BeautifulSoup) -> dict[str, dict[str, str]]:
    """Read each part's caption, pages and page titles from the sidebar."""
    parts = {}
    for menu in front_page.select("nav.bd-links ul.bd-sidenav:not(.bd-sidenav__home-link)"):
        heading = menu.find_previous_sibling("p")
        caption = heading.get_text() if heading else ""
        titles = {
            _resolve_page(_FRONT_PAGE, str(link["href"])): link.get_text()
            for link in menu.select("a.internal")
        }
        if caption not in _EXCLUDED_PARTS:
            parts[caption] = {page: titles[page] for page in titles if page not in _EXCLUDED_PAGES}
    return parts


def _render_contents(parts: dict[str, dict[str, str]]) -> str:
    html = "<h1>cpslib</h1><p>Two papers on machine learning for cyber-physical systems, rerun.</p>"
    for caption, titles in parts.items():
        items = (f'<li><a href="#{page}">{escape(titles[page])}</a></li>' for page in titles)
        html += f"<p><strong>{escape(caption)}</strong></p><ol>{''.join(items)}</ol>"
    return f'<div class="pdf-contents">{html}</div>'


def _resolve_sources(soup: BeautifulSoup, page_url: str) -> None:
    for attribute, selector in {"src": "[src]:not([src^='data:'])", "href": "link[href]"}.items():
        for element in soup.select(selector):
            element[attribute] = urljoin(page_url, str(element[attribute]))


def _localize_links(article: Tag, page: str, pages: list[str]) -> None:
    """Point links at the merged document's anchors. A link to an omitted page becomes text."""
    for element in article.select("[id]"):
        element["id"] = f"{page}:{element['id']}"
    for link in article.select("a[href]"):
        url = urlsplit(str(link["href"]))
        if url.scheme:
            continue
        target = _resolve_page(page, url.path) if url.path else page
        if target in pages:
            link["href"] = f"#{target}:{url.fragment}" if url.fragment else f"#{target}"
        else:
            link.unwrap()


def _resolve_page(current_page: str, relative_url: str) -> str:
    return urljoin(f"/{current_page}", relative_url).removeprefix("/").removesuffix(".html")
