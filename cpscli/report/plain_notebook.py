"""Serialize a page as a notebook for JupyterLab, which renders plain Markdown and not MyST."""

from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from cpsstudy.plain_markdown import GlueLookup, convert_to_plain_markdown

KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


def serialize_plain_notebook(
    notebook: nbformat.NotebookNode, note: str, get_glued: GlueLookup = lambda key: None
) -> str:
    """Return the text of an .ipynb file. The same arguments give the same text.

    Args:
        notebook: The notebook, whose markdown cells hold MyST.
        note: Markdown for a new cell after the first.
        get_glued: Returns the value of a glue role's key.
    """
    first_cell, *other_cells = notebook.cells
    cells = []
    for index, cell in enumerate([first_cell, new_markdown_cell(note), *other_cells]):
        tags = cell.metadata.get("tags", [])
        metadata: dict[str, Any] = {"tags": tags} if tags else {}
        if "hide-input" in tags or cell.metadata.get("jupyter", {}).get("source_hidden"):
            metadata["jupyter"] = {"source_hidden": True}
        fields = {"id": f"cell-{index}", "metadata": metadata}
        if cell.cell_type == "code":
            cells.append(new_code_cell(cell.source, outputs=cell.outputs, **fields))
        else:
            markdown = convert_to_plain_markdown(cell.source, get_glued)
            cells.append(new_markdown_cell(markdown, **fields))
    return nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC})) + "\n"
