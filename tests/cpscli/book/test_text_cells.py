"""A chapter's prose, in plain papermill and as the book converts it."""

import jupytext
import pytest
from nbformat.v4 import new_code_cell, new_output

from cpscli.book.execute import run_notebook
from cpscli.book.text_cells import convert_text_outputs

CHAPTER = '''\
# %%
from cpsstudy.chapter_text import show_text

show_text("""
We tried {{lengths}}, and got {{score:.2f}} as {cite:t}`wu2018` did.
""")

# %% tags=["parameters"]
window_lengths = [24]  # type: list[int] Rows in a window

# %%
from cpsstudy.chapter_page import ChapterPage
from cpsstudy.parameters import read_parameters

page = ChapterPage("one", **read_parameters(globals()))
page.glue(lengths=window_lengths)

# %%
page.glue(score=sum(window_lengths) / 100)
'''


@pytest.mark.slow
def test_first_cell_shows_results_of_later_cells(tmp_path):
    executed = run_notebook(jupytext.reads(CHAPTER, "py"), {"window_lengths": (20, 32)}, tmp_path)
    (output,) = executed.cells[0].outputs
    expected = r"We tried \[20, 32\], and got 0.52 as Wu et al. (2018) did."
    assert output.data["text/markdown"] == expected


@pytest.mark.slow
def test_misspelt_parameter_fails_and_names_nearest(tmp_path):
    with pytest.raises(Exception, match="'window_length'. Did you mean 'window_lengths'"):
        run_notebook(jupytext.reads(CHAPTER, "py"), {"window_length": [20]}, tmp_path)


@pytest.mark.parametrize(
    ("source", "texts", "expected_types"),
    [
        ("from a import show_text\nshow_text('a')", ["a"], ["markdown"]),
        ("if wins:\n    show_text('a')", [], []),
        ("x = 1\nshow_text('a')\nshow_text('b')", ["a", "b"], ["code", "markdown", "markdown"]),
        ("import a", [], ["code"]),
    ],
)
def test_convert_text_outputs_keeps_only_cells_that_compute(source, texts, expected_types):
    outputs = [new_output("display_data", metadata={"myst_text": text}) for text in texts]
    cells = convert_text_outputs([new_code_cell(source, outputs=outputs)])
    assert [cell.cell_type for cell in cells] == expected_types
    assert [cell.source for cell in cells if cell.cell_type == "markdown"] == texts
    assert not any(cell.get("outputs") for cell in cells)
