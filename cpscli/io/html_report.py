"""Execute a report notebook, and render it as one self-contained HTML file.

The notebook runs inside the command's process, so the user's table is never written to disk.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import jupytext
import matplotlib as mpl
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from markdown_it import MarkdownIt
from traitlets.config import Config

from cpscli.io.messages import log_info
from cpscli.io.output import REPORT_START
from cpslib.serialization.atomic_write import write_text

NOTEBOOK_DIRECTORY = Path("notebooks", "your_data")
_PACKAGE_ROOT = Path(__file__).parents[2]  # site-packages, or the clone in an editable install
_PAGE_TEMPLATE = """<title>{title}</title>
<style>{style}</style>
</head>
<body><main>
{body}
</main></body>
</html>
"""


def write_report(name: str, input_path: Path, results: object, output_path: Path) -> None:
    """Run the notebook `name` with the parameters `results` and `file`, and write its HTML."""
    log_info("Drawing the report.")
    notebook_path = _find_report_file(f"{name}.py")
    title = input_path.name or input_path.resolve().name
    fragments = []
    with _open_shell() as shell:
        for cell in jupytext.read(notebook_path).cells:
            if cell.cell_type == "markdown":
                fragments.append(MarkdownIt().render(cell.source))
            elif cell.cell_type == "code":
                fragments += _run_cell(shell, cell.source, notebook_path)
            if "parameters" in cell.metadata.get("tags", ()):
                shell.user_ns.update(file=title, results=results)
    style = _find_report_file("report.css").read_text(encoding="utf-8")
    page = _PAGE_TEMPLATE.format(title=escape(title), style=style, body="\n".join(fragments))
    write_text(output_path, REPORT_START + page)
    log_info(f"Wrote the report to {output_path}.")


def _find_report_file(name: str) -> Path:
    """Return the file from the enclosing `cpslib init` copy if it has one, or the packaged file."""
    roots = [Path.cwd(), *Path.cwd().parents, _PACKAGE_ROOT / "cpsstudy" / "shipped", _PACKAGE_ROOT]
    paths = (root / NOTEBOOK_DIRECTORY / name for root in roots if (root / "_toc.yml").is_file())
    return next(path for path in paths if path.is_file())


def _run_cell(shell: InteractiveShell, code: str, notebook_path: Path) -> list[str]:
    """Return the HTML fragments that the cell displays."""
    with capture_output(stderr=False) as captured:
        result = shell.run_cell(code)
    error = result.error_before_exec or result.error_in_exec
    if isinstance(error, KeyboardInterrupt | MemoryError):
        raise error
    if isinstance(error, ImportError) and (error.name or "").startswith(("cpscli", "cpslib")):
        raise ValueError(
            f"{notebook_path} was written for another release of cpslib ({error.name} has "
            "changed). Delete it to use the packaged report, or move your edits to a new copy made "
            "by `cpslib init`."
        )
    if error:
        raise ValueError(f"The report failed with {type(error).__name__}: {error}")
    return [output.data.get("text/html", "") for output in captured.outputs]


@contextmanager
def _open_shell() -> Iterator[InteractiveShell]:
    """Yield an IPython shell without a display, a history file or the user's configuration."""
    mpl.use("agg")
    with TemporaryDirectory() as profile_directory:
        shell = InteractiveShell.instance(
            config=Config(HistoryManager={"enabled": False}),
            ipython_dir=profile_directory,
            user_module=ModuleType("report"),
        )
    try:
        with mpl.rc_context():
            yield shell
    finally:
        InteractiveShell.clear_instance()
