"""What every notebook's source needs, to stand on its own under papermill and in JupyterLab."""

import ast
import re
from pathlib import Path

import pytest

from cpscli.book.notebooks import list_notebooks

NOTEBOOKS = list_notebooks(Path(__file__).parents[3])
parametrize_notebooks = pytest.mark.parametrize(
    "notebook", NOTEBOOKS, ids=[notebook.name for notebook in NOTEBOOKS]
)


@parametrize_notebooks
def test_papermill_finds_type_and_description_of_every_parameter(notebook):
    cells = notebook.read_source().cells
    code = "\n".join(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    parameters = notebook.inspect_parameters()
    assert len(parameters) == len(ast.parse(code).body)
    for name, fields in parameters.items():
        assert fields["inferred_type_name"] != "None", f"{name} needs `# type: TYPE Description`"
        assert fields["help"], f"{name} needs a description after its type"


@parametrize_notebooks
def test_markdown_cells_have_no_glued_values(notebook):
    for cell in notebook.read_source().cells:
        if cell.cell_type == "markdown":
            assert not re.search(r"\{glue|\{\{\w", cell.source), "move this prose into show_text"
