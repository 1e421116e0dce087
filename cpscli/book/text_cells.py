"""Turn the outputs of `cpsstudy.chapter_text.show_text` into markdown cells, for the book."""

import ast
from collections.abc import Sequence

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from cpsstudy.chapter_text import MYST_METADATA_KEY


def convert_text_outputs(cells: Sequence[NotebookNode]) -> list[NotebookNode]:
    """Return `cells` with each text output as a markdown cell, after the cell that showed it.

    A cell that only shows text is dropped. The markdown cell keeps its source as "code".
    """
    converted = []
    for cell in cells:
        outputs = cell.get("outputs", [])
        texts = [text for output in outputs if (text := _get_text(output))]
        if texts:
            cell.outputs = [output for output in outputs if not _get_text(output)]
        if cell.cell_type != "code" or not only_calls(cell.source, "show_text"):
            converted.append(cell)
        converted += [new_markdown_cell(text, metadata={"code": cell.source}) for text in texts]
    return converted


def only_calls(source: str, function_name: str) -> bool:
    """Return whether `source` calls the function, with nothing else but imports and `if`s."""

    def is_allowed(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If):
            return all(map(is_allowed, statement.body + statement.orelse))
        return ast.unparse(statement).startswith((f"{function_name}(", "from ", "import "))

    return f"{function_name}(" in source and all(map(is_allowed, ast.parse(source).body))


def _get_text(output: NotebookNode) -> str | None:
    return output.get("metadata", {}).get(MYST_METADATA_KEY)
