import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest

from cpscli.book.execute import run_notebook
from cpscli.book.notebooks import list_notebooks
from cpscli.report.downloads import extract_python_blocks

ROOT = Path(__file__).parents[2]
PAGES = [notebook.page for notebook in list_notebooks(ROOT)] + [
    f"book/{file.stem}"
    for file in ROOT.glob("book/*.md")
    if extract_python_blocks(file.read_text(encoding="utf-8"))
]


def extract_markdown(cells):
    """Return the markdown cells and the Markdown outputs, without listings of source code."""
    texts = [cell.source for cell in cells if cell.cell_type == "markdown"]
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    texts += [output.get("data", {}).get("text/markdown", "") for output in outputs]
    return "\n".join(text for text in texts if "````python" not in text)


def test_each_page_with_code_offers_plain_notebook(book):
    for page in PAGES:
        html_path = book / f"{page}.html"
        (link,) = re.findall(
            r'href="([^"]+\.ipynb)" download', html_path.read_text(encoding="utf-8")
        )
        notebook = nbformat.read(html_path.parent / link, as_version=4)
        nbformat.validate(notebook)
        text = extract_markdown(notebook.cells)
        assert not re.search(r"\{[a-z:]+\}`|^(```|:::)\{|\]\((?!http)", text, re.MULTILINE), page
        assert any(cell.cell_type == "code" for cell in notebook.cells), page


@pytest.mark.parametrize(
    "name", ["notebooks/drift/drift_claims", "notebooks/imbalance/window_length", "book/detectors"]
)
def test_downloaded_notebook_runs_in_empty_directory(visit, name, tmp_path):
    page = visit(name)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as a notebook").click()
    assert download.value.suggested_filename == f"{Path(name).name}.ipynb"
    notebook = nbformat.read(download.value.path(), as_version=4)
    introduction = page.locator("p.download + p").inner_text()
    with ThreadPoolExecutor() as pool:  # this thread's event loop is the browser's
        executed = pool.submit(run_notebook, notebook, {}, tmp_path).result()
    assert any(cell.get("outputs") for cell in executed.cells)
    for version in (notebook, executed):
        text = extract_markdown(version.cells[:3])
        assert set(re.findall(r"\d+", introduction)) <= set(re.findall(r"\d+", text))
