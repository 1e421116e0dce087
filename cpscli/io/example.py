"""`cpslib example`: a simulated file to try the other commands on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cpscli.io.messages import log_info
from cpslib.datasets.simulated_pump import simulate_pump
from cpslib.datasets.table.file_formats import WORKBOOK_SUFFIXES
from cpslib.serialization.atomic_write import write_text

BINARY_SUFFIXES = (*WORKBOOK_SUFFIXES, ".parquet", ".pq", ".gz", ".bz2", ".zip")


def write_example(path: Path | None, row_count: int, seed: int) -> None:
    """Write the simulated pump as CSV to `path`, or to standard output."""
    text = simulate_pump(row_count, seed).to_csv(index=False, lineterminator="\n")
    if path is None or str(path) == "-":
        sys.stdout.write(text)
    elif path.suffix.lower() in BINARY_SUFFIXES:
        raise ValueError(f"The example is plain CSV, so it cannot be called {path.name}.")
    elif path.is_file() and path.read_bytes() not in (b"", text.encode()):
        raise ValueError(f"{path} exists already. Choose another name.")
    else:
        write_text(path, text)
    log_info(
        f"Wrote {row_count:,} minutes of a simulated pump, at high duty from row "
        f"{row_count // 3:,} to row {2 * row_count // 3:,}. Its labels are in the column 'fault'."
    )


@contextmanager
def provide_file_or_example(file: str) -> Iterator[Path]:
    """Yield `file`, or a temporary example file if it is empty. For a report notebook run alone."""
    with TemporaryDirectory() as directory:
        example_path = Path(directory) / "pump.csv"
        if not file:
            simulate_pump().to_csv(example_path, index=False)
        yield Path(file or example_path)
