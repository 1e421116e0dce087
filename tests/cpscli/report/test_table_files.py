import csv
import io

import pytest

from cpscli.report.table_files import format_csv, format_latex, split_columns


def export_column(*cells):
    text = format_csv(split_columns(["X"], [[cell] for cell in cells]))
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.86 (0.80–0.90)"], [["X", "X low", "X high"], ["0.86", "0.80", "0.90"]]),
        (["+0.02 (−0.01 to +0.05)"], [["X", "X low", "X high"], ["0.02", "-0.01", "0.05"]]),
        (["−0.2 (−0.3–−0.1)"], [["X", "X low", "X high"], ["-0.2", "-0.3", "-0.1"]]),
        (["0.851 ± 0.010"], [["X", "X spread"], ["0.851", "0.010"]]),
        (["12% (9%–15%)"], [["X (%)", "X low (%)", "X high (%)"], ["12", "9", "15"]]),
        (["1,200", 7, "–"], [["X"], ["1200"], ["7"], [""]]),
        ([0.1 + 0.2, 1 / 3], [["X"], ["0.3"], ["0.3333333333"]]),
        (["3 s", "2 min"], [["X", "X note"], ["3", "s"], ["2", "min"]]),
        (
            ["0.5 (0.4–0.6) ✓", "did not learn", None],
            [
                ["X", "X low", "X high", "X note"],
                ["0.5", "0.4", "0.6", "✓"],
                ["", "", "", "did not learn"],
                [""] * 4,
            ],
        ),
    ],
)
def test_csv_has_numbers_and_bounds_in_own_columns(cells, expected):
    assert export_column(*cells) == expected


@pytest.mark.parametrize("text", ["007", "08:30", "3 of 4", "1. First", "wLRCL-D", "2 layers"])
def test_csv_keeps_names_as_text(text):
    assert export_column(text, "other") == [["X"], [text], ["other"]]


def test_csv_escapes_spreadsheet_formula():
    assert export_column("=1+1") == [["X"], ["'=1+1"]]


def test_latex_rounds_floats_and_escapes_text():
    columns = split_columns(
        ["Name_1", "Lead", "F1"], [["[a] & 5%", "−0.10 (−0.20 to +0.01)", 0.456]]
    )
    lines = format_latex(columns, 2, "90% ≥ $1", "lead").splitlines()
    assert r"\caption{90\% $\geq$ \$1}" in lines
    assert r"\begin{tabular}{lrrrr}" in lines
    assert r"Name\_1 & Lead & Lead low & Lead high & F1 \\" in lines
    assert r"{[}a] \& 5\% & $-$0.10 & $-$0.20 & 0.01 & 0.46 \\" in lines
