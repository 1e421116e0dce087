import ast
import csv
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jupytext
import pytest
from typer.testing import CliRunner

from cpscli.book.notebooks import list_notebooks, parse_overrides
from cpscli.main import app
from cpsstudy.options import format_parameter_flags
from cpsstudy.parameters import PARAMETERS, validate_parameters

ROOT = Path(__file__).parents[3]
NOTEBOOKS = {notebook.name: notebook for notebook in list_notebooks(ROOT)}


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def append_text(path, text):
    path.write_text(path.read_text() + text)


def run_jupyter_book(study, *arguments):
    """Run `jupyter-book build` from outside the study."""
    code = "from jupyter_book.cli.main import main; main()"
    command = [sys.executable, "-P", "-c", code, "build", study.name, *arguments]
    return subprocess.run(command, cwd=study.parent, capture_output=True, text=True, timeout=300)


@pytest.mark.slow
def test_build_and_jupyter_book_share_one_cache_and_one_output(study, command):
    (study / "yaml.py").write_text("raise SystemExit('shadowed')")
    (study / "notebooks/one.ipynb").write_text("a user's own conversion of one.py")
    append_text(
        study / "book/index.md",
        "{glue:text}`../notebooks/two.ipynb::note:s` [](../notebooks/one.ipynb)",
    )
    html_directory = study / "_build/html"
    assert command("build", "--record").wait_for_exit().count("1 run is missing: about") == 1
    page = (html_directory / "notebooks/one.html").read_text("utf-8")
    assert ">10752</span> rows" in page
    assert 'id="wu-table-1"' in page
    assert "Data: simulated plant. Computed in this run." in page
    assert "is missing" not in page
    assert (html_directory / ".nojekyll").is_file()
    with open(html_directory / "exhibits/one/wu-table-1.csv", encoding="utf-8-sig") as stream:
        assert list(csv.reader(stream)) == [["Note"], ["Nothing to add."]]
    (record_name,) = (study / "notebooks/results/used_by/one.txt").read_text().split()
    assert (study / "notebooks/results" / record_name).is_file()

    source = (study / "notebooks/two.py").read_text().replace("Nothing to add.", "Edited.")
    (study / "notebooks/two.py").write_text(source.replace("wu-table-1", "renamed"))
    process = run_jupyter_book(study, "--warningiserror")
    assert process.returncode == 0, process.stderr
    assert re.findall(r"^\[\d/.*", process.stdout, re.MULTILINE) == ["[1/1] two"]
    assert "Loaded from a stored result." in (html_directory / "notebooks/two.html").read_text(
        "utf-8"
    )
    assert {path.stem for path in (html_directory / "exhibits/two").iterdir()} == {"renamed"}
    front_page = (html_directory / "book/index.html").read_text("utf-8")
    assert ">Edited.</span>" in front_page
    assert 'internal" href="../notebooks/one.html"><span' in front_page

    assert "[1/" not in command("build").wait_for_exit()
    assert ">Edited.</span>" in (html_directory / "book/index.html").read_text("utf-8")


@pytest.mark.slow
def test_jupyter_book_fails_without_traceback_if_notebook_fails(study, last_book):
    (study / "notebooks/one.py").write_text("# %%\n1 / 0")
    process = run_jupyter_book(study)
    assert process.returncode == 1
    assert process.stderr.startswith("Error: The notebook one failed in cell 1: ZeroDivisionError")
    assert last_book()


@pytest.mark.slow
def test_rerun_has_own_directory_and_escapes_user_text(study, last_book, command):
    (study / "book/other.md").write_text("# A page that an excerpt leaves out\n")
    pdf_flags = ["--pdf"] if shutil.which("chromium") else []
    command(
        "build", "--only", "one", "-p", "note=<script>alert(1)</script>", *pdf_flags
    ).wait_for_exit()
    html_directory = study / "_build/rerun/html"
    assert last_book()
    assert read_files(study / "notebooks/results") == {}
    pages = [path.read_text("utf-8") for path in html_directory.rglob("*.html")]
    assert not any("<script>alert" in page for page in pages)
    page = (html_directory / "notebooks/one.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "Nothing to add" not in page
    assert "--only one -p &#x27;note=&lt;script" in page
    if pdf_flags:  # the contents, the front page, the notebook and the references
        assert len(re.findall(rb"/Type /Page\b", (html_directory / "report.pdf").read_bytes())) == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("# %%\nraise SystemExit", "The notebook one failed.*stopped before its end"),
        ("# %%\nimport os; os._exit(9)", "The notebook one failed.*kernel was killed"),
        ("# %% [markdown]\n# {glue:text}`typo`", "could not render.*typo"),
    ],
)
def test_failing_page_stops_build(study, last_book, command, cell, message):
    start = '# %% [markdown]\n# # One\n\n# %% tags=["parameters"]\neffort = "quick"\n'
    (study / "notebooks/one.py").write_text(f"{start}\n{cell}\n")
    output = command(
        "build", "--only", "one", "-p", "effort=quick", "--out", "_build/html"
    ).wait_for_exit(1)
    assert re.search(message, output, re.DOTALL), output
    assert last_book()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--only frist_run", "Unknown notebook 'frist_run'. Did you mean 'first_run'?"),
        ("-p window_length=3", "Unknown parameter 'window_length'. Did you mean 'window_lengths'?"),
        ("--only energy -p plant=1", "Unknown parameter 'plant'. The parameters are: distance"),
        ("-p plant", "NAME=VALUE"),
        ("-p seeds=[1", "not YAML"),
        ("--only split -p window_lengths=24", "window_lengths must be a list"),
        ("--only split -p window_lengths=null", "window_lengths must be a list"),
        ("--only split -p window_lengths=[24,24]", "list of different"),
        ("--only split -p step=yes", "step must be a whole number"),
        ("--only split -p plant=north", "a plant's number, or simulated"),
        ("--only split -p effort=[quick]", "one of quick, standard, full, paper"),
        ("--only split -p methods=[LSTM]", "Unknown method 'LSTM'"),
        ("--only split -p window_lengths=[24,12]", "too short for CNN-D"),
    ],
)
def test_build_refuses_bad_option_before_running(arguments, message, tmp_path, monkeypatch):
    monkeypatch.setenv("CPSLIB_STUDY", str(ROOT))
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["build", *arguments.split()])
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "_build").exists()


def test_build_refuses_other_type_for_notebook_parameter(study):
    result = CliRunner().invoke(app, ["build", "-p", "note=[1]"])
    assert "The parameter note must be like 'Nothing to add.'" in result.output


def test_build_refuses_pdf_without_browser_before_running(study, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert "--pdf needs Chromium" in CliRunner().invoke(app, ["build", "--pdf"]).output
    assert not (study / "_build").exists()


def test_out_never_replaces_directory_that_is_not_a_book(study):
    original_files = read_files(study)
    result = CliRunner().invoke(app, ["build", "--out", "notebooks"])
    assert "holds something other than a built book" in result.output
    assert read_files(study) == original_files


@pytest.mark.parametrize("out", ["_build", "_build/work/html", "book/html"])
def test_out_must_not_overlap_build_inputs(study, out):
    assert "overlaps" in CliRunner().invoke(app, ["build", "--out", out]).output


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("_toc.yml", "- [", "Error: _toc.yml has bad YAML"),
        ("_toc.yml", "chapters: []", "Error: _toc.yml is malformed"),
        ("notebooks/one.py", "# ---\n# jupyter:\n#   a: [\n# ---\n", "Error: one.py has bad YAML"),
    ],
)
def test_build_names_malformed_file(study, name, text, message):
    (study / name).write_text(text)
    assert message in CliRunner().invoke(app, ["build", "-p", "effort=quick"]).output


def test_parse_overrides_inverts_format_parameter_flags():
    assert format_parameter_flags({"seeds": [1, 2], "step": 3}) == '-p "seeds=[1, 2]" -p step=3'
    parameters = {"note": 'it\'s $HOME, "é"', "plant": "31", "window": None}
    assert parse_overrides(shlex.split(format_parameter_flags(parameters))[1::2]) == parameters


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebook_declares_kernel_and_valid_defaults(name):
    notebook = NOTEBOOKS[name]
    assert jupytext.read(notebook.source).metadata.kernelspec.name == "python3"
    validate_parameters(notebook.read_defaults())


@pytest.mark.parametrize(
    "name", [name for name in NOTEBOOKS if NOTEBOOKS[name].source.parent.name != "course"]
)
def test_chapter_passes_all_its_parameters_to_rerun_command(name):
    nodes = ast.walk(ast.parse(NOTEBOOKS[name].source.read_bytes()))
    calls = (node for node in nodes if isinstance(node, ast.Call))
    (call,) = (call for call in calls if ast.unparse(call.func) == "ChapterPage")
    declared = NOTEBOOKS[name].read_defaults().keys()
    passed = {keyword.arg for keyword in call.keywords}
    if None in passed:  # **read_parameters(globals())
        passed = passed - {None} | declared & PARAMETERS.keys()
    assert passed == declared


def test_cli_and_detectors_import_no_heavy_library():
    code = "import sys, cpscli.main; print({'numpy', 'torch'} & set(sys.modules)); "
    code += "from cpslib import ConceptTracker, IKASLDetector; print('torch' in sys.modules)"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.stdout.split() == ["set()", "False"]
