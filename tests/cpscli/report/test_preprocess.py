import json
from dataclasses import asdict
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from typer.main import get_command

from cpscli.book.notebooks import list_notebooks
from cpscli.main import app
from cpscli.report import reference
from cpscli.report.chapters import Chapters
from cpscli.report.gallery import render_gallery
from cpscli.report.preprocess import preprocess_sources
from cpslib.study.exhibit import Exhibit
from cpsstudy.parameters import PARAMETERS

ROOT = Path(__file__).parents[3]
TABLE = Exhibit("wu-table-1", "a < b", "plant 1; simulated pump", table="<table></table>")


def make_executed_notebook(*tables, cells=(), **glued):
    outputs = [
        new_output(
            "display_data",
            {"application/papermill.record/text/plain": repr(value)},
            metadata={"scrapbook": {"name": name, "mime_prefix": "application/papermill.record/"}},
        )
        for name, value in ({"rows": 12, "note": "Fine."} | glued).items()
    ]
    export = {"headings": ["F1"], "rows": [[0.5]], "digits": 2}
    outputs += [
        new_output(
            "display_data",
            {"text/html": table.render_html("")},
            metadata={"exhibit": asdict(table), "export": export},
        )
        for table in tables
    ]
    cells = [
        new_markdown_cell("# One"),
        new_code_cell("effort = 'paper'", metadata={"tags": ["injected-parameters"]}),
        new_code_cell("", outputs=outputs),
        *cells,
    ]
    return nbformat.writes(new_notebook(cells=cells)).encode()


def test_download_has_page_values_and_parameters_and_is_reproducible(study):
    files = {"notebooks/one.ipynb": make_executed_notebook()}
    generated = preprocess_sources(study, files)
    cells = nbformat.reads(generated["_static/notebooks/one.ipynb"].decode(), 4).cells
    assert "The plant has 12 rows. Fine." in cells[0].source
    first_lines = [cell.source.splitlines()[0] for cell in cells[2:4]]
    assert first_lines == ['effort = "quick"', "effort = 'paper'"]
    title = json.loads(generated["notebooks/one.ipynb"])["cells"][0]["source"]
    assert 'href="../_static/notebooks/one.ipynb"' in title
    assert preprocess_sources(study, files) == generated


def test_download_shows_text_as_output_of_its_code_cell(study):
    code = 'show_text("{{rows}} rows")'
    (study / "notebooks/one.py").write_text(
        f'# %% [markdown]\n# # One\n\n# %% tags=["parameters"]\n\n# %%\n{code}\n'
    )
    text_cell = new_markdown_cell("{glue:text}`rows` rows", metadata={"code": code})
    files = {"notebooks/one.ipynb": make_executed_notebook(cells=[text_cell])}
    download = preprocess_sources(study, files)["_static/notebooks/one.ipynb"]
    cell = nbformat.reads(download.decode(), 4).cells[-1]
    assert cell.source == code
    assert [output.data for output in cell.outputs] == [{"text/markdown": "12 rows"}]


def test_caption_links_exported_files(study):
    generated = preprocess_sources(study, {"notebooks/one.ipynb": make_executed_notebook(TABLE)})
    assert generated["exhibits/one/wu-table-1.csv"].decode("utf-8-sig") == "F1\n0.5\n"
    assert b"0.50 \\\\" in generated["exhibits/one/wu-table-1.tex"]
    output = json.loads(generated["notebooks/one.ipynb"])["cells"][2]["outputs"][-1]
    caption = output["data"]["text/html"].partition("<figcaption>")[2]
    assert '<a href="../exhibits/one/wu-table-1.csv" download>CSV</a>' in caption


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[a](../notebooks/one.ipynb#b)", "[a](../notebooks/one.py#b)"),
        ("{glue:text}`../notebooks/one.ipynb::rows`", "{glue:text}`../notebooks/one.py::rows`"),
        ("[a](https://example.org/one.ipynb)", "[a](https://example.org/one.ipynb)"),
        ("papermill `one.ipynb` (out.ipynb)", "papermill `one.ipynb` (out.ipynb)"),
    ],
)
def test_only_references_to_notebooks_are_redirected_to_sources(study, text, expected):
    assert preprocess_sources(study, {"book/a.md": text.encode()})["book/a.md"].decode() == expected


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("leger", "Nothing gathers 'leger'"),
        ("ledger", "needs the notebook fault_claims"),
        ("exhibit leak", "needs the exhibit 'leak'"),
    ],
)
def test_unavailable_section_is_refused(study, section, message):
    with pytest.raises(ValueError, match=message):
        preprocess_sources(study, {"book/a.md": f"<!-- gathered: {section} -->".encode()})


def test_prose_page_includes_copy_of_exhibit(study):
    files = {
        "book/a.md": b"<!-- gathered: exhibit wu-table-1 -->",
        "notebooks/one.ipynb": make_executed_notebook(TABLE),
    }
    text = preprocess_sources(study, files)["book/a.md"].decode()
    for expected in ("<table></table>", "a &lt; b", 'href="../notebooks/one.html#wu-table-1"'):
        assert expected in text
    assert 'id="wu-table-1"' not in text


def test_cell_that_only_shows_source_is_replaced_by_its_output(study):
    cells = [
        new_code_cell("from a import b\npage.show_source(b,\n    b.c)"),
        new_code_cell("page.show_source(b)\nb()"),
    ]
    generated = preprocess_sources(
        study, {"notebooks/one.ipynb": make_executed_notebook(cells=cells)}
    )
    *_, source_only, mixed = json.loads(generated["notebooks/one.ipynb"])["cells"]
    assert "remove-input" in source_only["metadata"]["tags"]
    assert mixed["metadata"] == {}


def test_gallery_names_kind_of_data_and_lists_missing_exhibits(study):
    html = render_gallery(Chapters(study, {"notebooks/one.ipynb": make_executed_notebook(TABLE)}))
    assert "<small>real and simulated data</small>" in html
    assert html.count("not drawn") == 26


def test_command_reference_has_every_option():
    sections = reference.render_command_reference(None).split("\n## `cpslib ")[1:]
    commands = get_command(app).commands
    for section, (name, command) in zip(sections, commands.items(), strict=True):
        assert section.startswith(name)
        for option in command.params:
            assert all(flag in section for flag in option.opts if flag.startswith("-"))


def test_parameter_reference_describes_every_parameter():
    notebooks = list_notebooks(ROOT)
    files = {f"{notebook.page}.ipynb": make_executed_notebook() for notebook in notebooks}
    lines = reference.render_parameter_reference(Chapters(ROOT, files)).splitlines()
    for notebook in notebooks:
        (row,) = [line for line in lines if f"/{notebook.name}.ipynb" in line]
        for name in notebook.read_defaults():
            description = row.split(f"`{name}=")[1].split("`")[1]
            assert name in PARAMETERS or description.startswith(": "), (notebook.name, name)
