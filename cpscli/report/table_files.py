"""Format a table as CSV and as LaTeX, with numbers and interval bounds in columns of their own."""

import csv
import io
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from cpscli.io.output import escape_csv_formula
from cpslib.study.tables import Cell

_NUMBER = r"[-+−]?(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0)(?:\.\d+)?"
# Examples: "1,200", "12%", "0.86 (0.80–0.90) ✓", "+0.02 (−0.01 to +0.05)", "0.86 ± 0.02".
_NUMERIC_CELL = re.compile(
    rf"(?P<value>{_NUMBER})(?P<unit>[%×]?)"
    rf"(?: \((?P<low>{_NUMBER})[%×]?(?:–| to )(?P<high>{_NUMBER})[%×]?\)"
    rf"| ± (?P<spread>{_NUMBER})%?)?"
    r"(?P<note>(?:[ *†?]\D{0,24})?)"
)
_UNIT = re.compile(r"[%×]|[\w/]+")  # moves to the heading if every number in the column has it
_NUMERIC_PARTS = ("value", "low", "high", "spread")
_MAX_UNWRAPPED_LENGTH = 30  # characters; a LaTeX column with a longer cell is a paragraph column
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "[": "{[}", "*": "{*}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "–": "--", "—": "---", "≥": r"$\geq$"}
    | {"≤": r"$\leq$", "≈": r"$\approx$", "×": r"$\times$", "±": r"$\pm$", "→": r"$\to$"}
    | {"✓": r"$\surd$", "✗": r"$\times$", "α": r"$\alpha$", "β": r"$\beta$", "γ": r"$\gamma$"}
    | {"δ": r"$\delta$", "λ": r"$\lambda$", "μ": r"$\mu$", "σ": r"$\sigma$", "Δ": r"$\Delta$"}
)

Value = Cell | Decimal  # a Decimal keeps the digits that the page shows


class Column(NamedTuple):
    heading: str
    values: list[Value]


def split_columns(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[Column]:
    """Split each column of formatted numbers into the numbers, their bounds, and any other text.

    A column "F1" can become "F1", "F1 low", "F1 high", "F1 spread" (for ±) and "F1 note".
    """
    return [
        column
        for index, heading in enumerate(headings)
        for column in _split_column(heading, [row[index] for row in rows])
    ]


def format_csv(columns: Sequence[Column]) -> str:
    """Return CSV. Text that a spreadsheet would evaluate is escaped."""
    buffer = io.StringIO()
    rows = zip(*([column.heading, *column.values] for column in columns), strict=True)
    csv.writer(buffer, lineterminator="\n").writerows(map(_format_csv_cell, row) for row in rows)
    return buffer.getvalue()


def format_latex(columns: Sequence[Column], digits: int, caption: str, label: str) -> str:
    """Return a `table` environment, with floating-point values rounded to `digits` places."""
    rows = zip(*([column.heading, *column.values] for column in columns), strict=True)
    head, *body = (
        " & ".join(_format_latex_cell(value, digits) for value in row) + r" \\" for row in rows
    )
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption.translate(_LATEX_ESCAPES)}}}",
        rf"\label{{tab:{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",  # never enlarges
        rf"\begin{{tabular}}{{{''.join(map(_choose_alignment, columns))}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        *(r"\end{tabular}}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def _split_column(heading: str, cells: Sequence[Cell]) -> list[Column]:
    parsed = [_parse_cell(cell) for cell in cells]
    numeric = [parts for parts in parsed if "value" in parts]
    text_count = sum(1 for parts in parsed if parts and "value" not in parts)
    has_interval = any("low" in parts for parts in numeric)
    if not has_interval and len(numeric) <= text_count:
        return [Column(heading, list(cells))]
    unit_suffix = ""
    units = {parts.get("note") for parts in numeric}
    if len(units) == 1 and _UNIT.fullmatch(unit := str(units.pop() or "")):
        unit_suffix = f" ({unit})"
        for parts in numeric:
            del parts["note"]
    headings = {"value": f"{heading}{unit_suffix}", "note": f"{heading} note"}
    return [
        Column(
            headings.get(name, f"{heading} {name}{unit_suffix}"),
            [parts.get(name) for parts in parsed],
        )
        for name in (*_NUMERIC_PARTS, "note")
        if any(name in parts for parts in parsed)
    ]


def _parse_cell(cell: Cell) -> dict[str, Value]:
    """Return those of "value", "low", "high", "spread" and "note" that the cell has."""
    if cell in (None, "", "–"):
        return {}
    if not isinstance(cell, str):
        return {"value": cell}
    if not (match := _NUMERIC_CELL.fullmatch(cell)):
        return {"note": cell}
    parts: dict[str, Value] = {
        name: Decimal(match[name].replace("−", "-").replace(",", ""))
        for name in _NUMERIC_PARTS
        if match[name]
    }
    if note := (match["unit"] + match["note"]).strip():
        parts["note"] = note
    return parts


def _format_csv_cell(value: Value) -> Value:
    if isinstance(value, float):
        return f"{value:.10g}"  # without floating-point noise
    return escape_csv_formula(value) if isinstance(value, str) else value


def _format_latex_cell(value: Value, digits: int) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value.translate(_LATEX_ESCAPES)
    number = f"{value:.{digits}f}" if isinstance(value, float) else str(value)
    return number.replace("-", "$-$")


def _choose_alignment(column: Column) -> str:
    lengths = [len(value) for value in column.values if isinstance(value, str)]
    if not lengths:
        return "r"
    return "p{6cm}" if max(lengths) > _MAX_UNWRAPPED_LENGTH else "l"
