import base64
import re
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from myst_nb.ext import glue as myst_glue

from cpslib.study import page as page_module
from cpslib.study.figure_formats import MAX_VECTOR_SHAPES, encode_figure
from cpslib.study.injected_parameters import validate_injected_parameters
from cpslib.study.page import Page
from cpslib.study.tables import render_table_html
from cpsstudy import chapter_page
from cpsstudy.chapter_page import ChapterPage


@pytest.fixture
def outputs(monkeypatch):
    displayed = []
    for module in (page_module, chapter_page):
        monkeypatch.setattr(module, "display", lambda output, **_: displayed.append(output.data))
    monkeypatch.setattr(page_module, "apply_style", lambda: None)
    return displayed


@pytest.mark.parametrize("value", [3, 0.25, "it's a tie"])
def test_glued_value_equals_output_of_myst_nb(monkeypatch, value):
    calls = []
    for module, name in [(chapter_page, "display"), (myst_glue, "ipy_display")]:
        monkeypatch.setattr(module, name, lambda bundle, **options: calls.append((bundle, options)))
    monkeypatch.setattr(page_module, "apply_style", lambda: None)
    page = ChapterPage("one")
    page.is_build = True
    page.glue(score=value)
    myst_glue.glue("score", value, display=False)
    ours, expected = calls
    assert ours == expected


def find_cells(html, class_name=""):
    return re.findall(rf'<td class="[^"]*{class_name}[^>]*>(.*?)</td>', html)


def test_table_shows_any_missing_value_as_dash():
    values = pd.Series([0.987, None, np.nan, pd.NA, pd.NaT], dtype=object)
    html = render_table_html(pd.DataFrame({"Name": list("abcde"), "Paper": values}), 2, None)
    assert find_cells(html)[1::2] == ["0.99", "–", "–", "–", "–"]


def test_table_keeps_integers_and_escapes_text():
    table = pd.DataFrame({'<a "b">': ["<i>"], "Rows": [12], "Fraction": [0.5]})
    html = render_table_html(table, 1, None)
    assert find_cells(html) == ["&lt;i&gt;", "12", "0.5"]
    assert "<a " not in html


def test_table_marks_key_columns_and_main_column():
    table = pd.DataFrame({"Method": list("aab"), "Split": list("xyx"), "Recall": 1, "Macro-F1": 2})
    indexed = table[1:].set_index("Method")
    assert find_cells(render_table_html(table, 2, None), "name") == list("axaybx")
    assert find_cells(render_table_html(indexed, 2, None), "name") == list("ab")
    assert find_cells(render_table_html(table, 2, None), "main") == ["2"] * 3
    assert find_cells(render_table_html(table, 2, "Recall"), "main") == ["1"] * 3


def encode_scatter_plot(point_count):
    figure, axes = plt.subplots(figsize=(1, 1))
    axes.scatter(range(point_count), range(point_count))
    files = encode_figure(figure, ["pdf", "svg"])
    return {suffix: base64.b64decode(content) for suffix, content in files.items()}


def test_encode_figure_is_reproducible_and_rasterizes_only_large_collections():
    files = encode_scatter_plot(3)
    assert files == encode_scatter_plot(3)
    assert files["pdf"].startswith(b"%PDF")
    assert b"/Type3" not in files["pdf"]
    assert b"<image" not in files["svg"]
    assert b"<image" in encode_scatter_plot(MAX_VECTOR_SHAPES + 1)["svg"]


def test_validate_injected_parameters_checks_only_latest_injected_cell():
    history = ["", "seed = 0\nrows: int = 5", "# Parameters\nsede = 1\n"]
    with pytest.raises(ValueError, match="'sede'. Did you mean 'seed'. .* are: rows, seed.$"):
        validate_injected_parameters([*history, "other = 1"])
    validate_injected_parameters([*history, "# Parameters\nseed = 1\nrows = 2\n"])


def get_rerun_command(outputs, page):
    page.table("label", pd.DataFrame({"a": [1]}), "", data="simulated")
    return "".join(re.findall("<code>(.*)</code>", outputs[-1])).replace("&quot;", '"')


def test_rerun_command_names_every_parameter_outside_build(outputs):
    page = ChapterPage("split", plant="simulated", window_lengths=np.array([20, 32]), label=None)
    expected = 'cpslib build --only split -p plant=simulated -p "window_lengths=[20, 32]"'
    assert get_rerun_command(outputs, page) == expected


def test_lesson_has_no_rerun_command_outside_build(outputs):
    assert get_rerun_command(outputs, Page("lesson_1_accuracy")) == ""
    assert "Rerun" not in outputs[0]


@pytest.mark.parametrize("flags", ["", "-p step=3"])
def test_rerun_command_names_only_overrides_in_build(outputs, monkeypatch, flags):
    monkeypatch.setenv("CPSLIB_USED", "log")
    monkeypatch.setenv("CPSLIB_OVERRIDES", flags)
    for page in (ChapterPage("split", plant=31, step=3), Page("split")):
        assert get_rerun_command(outputs, page) == f"cpslib build --only split {flags}".strip()


def test_show_source_groups_definitions_by_class_and_file(outputs):
    ChapterPage("one").show_source(Page.figure, cache(Page.table), render_table_html)
    assert outputs[0].startswith(
        "From `Page` in `cpslib/study/page.py`:\n\n````python\ndef figure("
    )
    assert "\ndef table(" in outputs[0]
    assert outputs[1].startswith("From `cpslib/study/tables.py`")
