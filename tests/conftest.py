import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

REAL_DATA_DIRECTORY = os.environ.get("CPSLIB_DATA")
TIMEOUT_SECONDS = 300


@pytest.fixture(scope="session")
def dead_proxy():
    """The address of a port that we hold and do not listen on, so that every call is refused."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{port.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, dead_proxy):
    """A test has its own cache, no real data, and no way to download beyond this machine."""
    for name in [name for name in os.environ if name.startswith("CPSLIB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CPSLIB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CPSLIB_JOBS", "1")
    monkeypatch.setenv("PYTHONSAFEPATH", "")  # `verify` sets it for its workers
    monkeypatch.setenv("https_proxy", dead_proxy)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def real_data(isolated, monkeypatch):
    if not REAL_DATA_DIRECTORY:
        pytest.skip("needs the real data sets: set CPSLIB_DATA")
    monkeypatch.setenv("CPSLIB_DATA", str(Path(REAL_DATA_DIRECTORY).absolute()))
    return Path(REAL_DATA_DIRECTORY).absolute()


@pytest.fixture
def write_plant(isolated, tmp_path, monkeypatch):
    """Saves a simulated plant as the challenge's files, jitter and all, under CPSLIB_DATA."""
    directory = tmp_path / "data" / "phm15"
    directory.mkdir(parents=True)
    monkeypatch.setenv("CPSLIB_DATA", str(directory.parent))

    def write(plant, number):
        rng = np.random.default_rng(0)
        parts = []
        for unit, columns in enumerate(plant.components, 1):
            part = plant.readings.iloc[:, columns].dropna().astype(int).set_axis(range(8), axis=1)
            part.insert(
                0, "time", part.index + pd.to_timedelta(rng.integers(-90, 90, len(part)), "s")
            )
            part.insert(0, "unit", unit)
            parts.append(part)
        readings = pd.concat(parts).sort_values("time")
        for part, table in {"a": readings, "c": plant.faults}.items():
            table.to_csv(directory / f"plant_{number}{part}.csv", header=False, index=False)
        return directory

    return write


ROOT = Path(__file__).parents[1]

NOTEBOOK_TEMPLATE = """\
# %% [markdown]
# # NAME
# The plant has {glue:text}`rows:d` rows. {glue:text}`note`

# %% tags=["parameters"]
effort = "quick"
note = "Nothing to add."

# %%
import pandas as pd

from cpsstudy.chapter_page import ChapterPage
from cpsstudy.records import Experiment
from cpsstudy.runner import obtain

class Rows(Experiment):
    def data(self):
        return "simulated plant"

    def compute(self):
        return {"rows": 16 * 672}

page = ChapterPage("NAME", effort=effort)
(record,) = obtain([Rows()])
page.glue(rows=record.result["rows"], note=note)
page.table("wu-table-1", pd.DataFrame({"Note": [note]}), note, data=record)
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A study of two small notebooks, as the working directory."""
    directory = tmp_path / "study [2027]"  # a name that is also a pattern
    (directory / "notebooks" / "results").mkdir(parents=True)
    shutil.copytree(ROOT / "book" / "static", directory / "book" / "static")
    for name in ("_config.yml", "book/references.bib", "book/references.md"):
        shutil.copy(ROOT / name, directory / name)
    (directory / "book" / "index.md").write_text("# Front\n")
    files = "[{file: notebooks/one}, {file: notebooks/two}, {file: book/references}]"
    (directory / "_toc.yml").write_text(f"format: jb-book\nroot: book/index\nchapters: {files}\n")
    for name in ("one", "two"):
        (directory / "notebooks" / f"{name}.py").write_text(NOTEBOOK_TEMPLATE.replace("NAME", name))
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Copies of cpslib and cpsstudy, which a test may edit. Child processes import them."""
    directory = tmp_path / "library"
    ignore_caches = shutil.ignore_patterns("__pycache__")  # tests in other processes write there
    for name in ("cpslib", "notebooks/cpsstudy"):
        shutil.copytree(ROOT / name, directory / Path(name).name, ignore=ignore_caches)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(directory), str(ROOT)]))
    return directory


@pytest.fixture
def last_book(study):
    """Stands in for an earlier build. Calling it tells whether that book is still as it was."""
    book = study / "_build" / "html"
    book.mkdir(parents=True)
    files = {book / ".cpslib-book": b"report", book / "index.html": b"the last good book"}
    for file, content in files.items():
        file.write_bytes(content)
    return lambda: {file: file.read_bytes() for file in book.rglob("*") if file.is_file()} == files


class Command(subprocess.Popen):
    """`cpslib`, processes in a process of its own. `before` is code that runs there first."""

    def __init__(self, *arguments, before="pass"):
        # A shell's background job ignores Ctrl-C, and so would its children.
        handle_sigint = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
        code = f"{handle_sigint}\n{before}\nfrom cpscli.main import app; app()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        super().__init__([sys.executable, "-P", "-c", code, *arguments], **pipes, encoding="utf-8")

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline
            assert self.poll() is None, self.communicate()
            time.sleep(0.05)

    def wait_for_exit(self, status=0):
        """Require the exit `status` and no traceback, and return all output."""
        output = "".join(self.communicate(timeout=TIMEOUT_SECONDS))
        assert self.returncode == status, output
        assert "Traceback" not in output
        return output


@pytest.fixture
def command():
    processes = []

    def start(*arguments, **options):
        processes.append(Command(*arguments, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
