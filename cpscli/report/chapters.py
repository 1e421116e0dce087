"""Read glued values and exhibits from the executed notebooks."""

import ast
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cpscli.book.notebooks import Notebook
from cpslib.study.exhibit import Exhibit
from cpsstudy.plain_markdown import read_title

_GLUE_MIME_TYPE = "application/papermill.record/text/plain"


@dataclass(frozen=True)
class LinkedExhibit(Exhibit):
    url: str = ""  # relative to a page in book/

    def render_copy(self) -> str:
        """Return its HTML for a prose page. The original keeps the id and the rerun command."""
        copy = replace(self, label=f"copy-of-{self.label}", explorer_json="")
        return copy.render_html(f'<a href="{self.url}">See it in its chapter</a>.')


class Chapter:
    """An executed notebook, given as the content of its .ipynb file."""

    def __init__(self, notebook: Notebook, content: bytes) -> None:
        self.notebook = notebook
        self.title = read_title(notebook.source)
        self.executed = json.loads(content)
        self.cells = self.executed["cells"]
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])
        self.outputs = [output for cell in self.cells for output in cell.get("outputs", [])]

    def get_glued_value(self, name: str) -> Any:
        """Return a value that the notebook gave to `ChapterPage.glue`."""
        for output in reversed(self.outputs):
            if output.get("metadata", {}).get("scrapbook", {}).get("name") == name:
                text = "".join(output["data"].get(_GLUE_MIME_TYPE, ""))
                with suppress(ValueError, SyntaxError):
                    return float(text) if text in ("nan", "inf") else ast.literal_eval(text)
                return text
        raise ValueError(f"The build could not render {name!r}: {self.notebook.name} lacks it.")

    def get_glued_json(self, name: str) -> Any:
        """Return a value that the notebook gave to `ChapterPage.glue_json`."""
        return json.loads(self.get_glued_value(name))

    def get_exhibit_outputs(self) -> list[dict[str, Any]]:
        return [output for output in self.outputs if "exhibit" in output.get("metadata", {})]

    def get_exhibits(self) -> list[LinkedExhibit]:
        page_url = f"../{self.notebook.page}.html"
        exhibits = (output["metadata"]["exhibit"] for output in self.get_exhibit_outputs())
        return [LinkedExhibit(**fields, url=f"{page_url}#{fields['label']}") for fields in exhibits]


class Chapters(dict[str, Chapter]):
    """The executed notebooks among `files`, by notebook name, in the order of `files`."""

    def __init__(self, study: Path, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            source = (study / name).with_suffix(".py")
            if name.endswith(".ipynb") and source.is_file():
                self[source.stem] = Chapter(Notebook(name.removesuffix(".ipynb"), source), content)

    def __missing__(self, name: str) -> Chapter:
        raise ValueError(f"A page needs the notebook {name}, which _toc.yml does not list.")

    def get_exhibits(self) -> dict[str, LinkedExhibit]:
        return {
            exhibit.label: exhibit
            for chapter in self.values()
            for exhibit in chapter.get_exhibits()
        }

    def get_exhibit(self, label: str) -> LinkedExhibit:
        exhibits = self.get_exhibits()
        if label not in exhibits:
            raise ValueError(f"A page needs the exhibit {label!r}, which no chapter shows.")
        return exhibits[label]
