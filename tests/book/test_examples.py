"""What the README and the manual show must work as it stands."""

import doctest
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

import cpslib
from cpscli.report.downloads import extract_python_blocks

ROOT = Path(__file__).parents[2]


def read_text(name):
    return (ROOT / name).read_text(encoding="utf-8")


PAGES = ["README.md", *(f"book/{file.name}" for file in sorted(ROOT.glob("book/*.md")))]
EXAMPLES = {page: blocks for page in PAGES if (blocks := extract_python_blocks(read_text(page)))}


@pytest.mark.parametrize("page", EXAMPLES)
def test_page_examples_run_in_order_in_empty_directory(page, tmp_path):
    (tmp_path / "example.py").write_text("\n\n".join(EXAMPLES[page]), encoding="utf-8")
    process = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert "Warning" not in process.stderr


@pytest.mark.parametrize("name", cpslib.__all__)
def test_public_name_is_in_reference_with_doctest(name):
    assert f":: cpslib.{name}\n" in read_text("book/api.md")
    examples = doctest.DocTestParser().get_examples(getattr(cpslib, name).__doc__)
    assert examples or name == "DriftEvent"  # which the detectors' examples make


def test_citations_name_current_version():
    version = tomllib.loads(read_text("pyproject.toml"))["project"]["version"]
    citation = yaml.safe_load(read_text("CITATION.cff"))
    assert citation["version"] == version
    assert re.findall(r"\d+\.\d+\.\d+", read_text("book/cite.md")) == [version]
    assert citation["title"] in read_text("book/cite.md")


def test_readme_figures_equal_front_page(visit):
    readme = read_text("README.md").split("## Headline figures")[1].split("\n## ")[0]
    front_page = visit("book/index").locator(".findings, #what-to-use-instead").all_inner_texts()
    assert re.findall(r"\d\.\d\d", readme) == re.findall(r"\d\.\d\d", " ".join(front_page))
