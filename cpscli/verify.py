"""`cpslib verify`: compute recorded results again, and compare."""

import heapq
import os
import random
from collections.abc import Sequence
from pathlib import Path

from cpscli.book.notebooks import list_notebooks, select_notebooks
from cpslib.datasets.download import DataError
from cpsstudy.options import BuildOptions
from cpsstudy.paths import find_study_directory, get_record_list_path, get_results_directory
from cpsstudy.records import Experiment, Record
from cpsstudy.runner import compute_records
from cpsstudy.workers import get_worker_count

MAX_LISTED_DIFFERENCES = 3


def verify_records(
    only: Sequence[str], minutes: float | None, seed: int | None, options: BuildOptions
) -> tuple[int, int]:
    """Compute records again, and print a line for each.

    Args:
        only: The notebooks whose records are verified. If it is empty, all records are.
        minutes: If given, only a random subset that fits in this time is verified.
        seed: The seed of that subset.
        options: The workers to use.

    Returns:
        The number of records that agree, and the number that differ.
    """
    os.environ["PYTHONSAFEPATH"] = "1"  # or the workers would import from the working directory
    names: dict[Experiment, str] = {}
    records: dict[Experiment, Record] = {}
    match_count = 0
    mismatch_count = 0
    for file in _list_record_files(only):
        name = file.relative_to(get_results_directory()).as_posix()
        try:
            record = Record.load(file)
        except (ValueError, OSError) as error:
            print(f"DIFFERS {name}: {error}")
            mismatch_count += 1
            continue
        if record.experiment is None:
            print(f"Skipping {name}: no experiment in cpsstudy has its name, fields and recipe.")
        else:
            names[record.experiment] = name
            records[record.experiment] = record
    experiments = _select_with_data(list(records))
    if minutes is not None:
        experiments = _sample_within(experiments, 60 * minutes, get_worker_count(options), seed)
    for fresh in compute_records(experiments, options, "to be verified"):
        name = names[fresh.experiment]
        if differences := _compare_records(records[fresh.experiment], fresh):
            print(f"DIFFERS {name}: {'; '.join(differences[:MAX_LISTED_DIFFERENCES])}", flush=True)
            mismatch_count += 1
        else:
            print(f"ok {name}", flush=True)
            match_count += 1
    return match_count, mismatch_count


def _compare_records(recorded: Record, fresh: Record) -> list[str]:
    try:
        differences = fresh.experiment.differences(recorded.result, fresh.result)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        differences = [f"the recorded result is malformed ({error!r})"]
    if fresh.checksums != recorded.checksums:
        differences.insert(0, "it was recorded from other data")
    return differences


def _list_record_files(only: Sequence[str]) -> list[Path]:
    if not only:
        return sorted(get_results_directory().glob("*/*.json"))
    names: set[str] = set()
    for notebook in select_notebooks(list_notebooks(find_study_directory()), only):
        if (list_path := get_record_list_path(notebook.name)).is_file():
            names.update(list_path.read_text("utf-8").split())
    return [get_results_directory() / name for name in sorted(names)]


def _select_with_data(experiments: Sequence[Experiment]) -> list[Experiment]:
    """Keep the experiments whose data is available. A damaged file is an error, and no skip."""
    missing = set()
    for source in {source for experiment in experiments for source in experiment.sources()}:
        try:
            source.fetch_file()
        except DataError as error:
            if source.find_local_file():
                raise
            print(f"Skipping some records. {error}")
            missing.add(source)
    return [experiment for experiment in experiments if missing.isdisjoint(experiment.sources())]


def _sample_within(
    experiments: Sequence[Experiment], max_seconds: float, worker_count: int, seed: int | None
) -> list[Experiment]:
    """Return a random subset that fits in `max_seconds`, by each experiment's own estimate."""
    worker_seconds = [0.0] * worker_count  # a heap, with the least loaded worker first
    selected = []
    for experiment in random.Random(seed).sample(experiments, len(experiments)):
        if (finish := worker_seconds[0] + experiment.seconds()) <= max_seconds:
            heapq.heapreplace(worker_seconds, finish)
            selected.append(experiment)
    return selected
