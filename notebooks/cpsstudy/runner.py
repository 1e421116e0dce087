"""Load the results that exist, and compute the others in parallel."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext

from filelock import FileLock
from tqdm import tqdm

from cpslib.study.used import note
from cpsstudy.options import BuildOptions
from cpsstudy.records import Experiment, Record
from cpsstudy.store import RecordStore
from cpsstudy.workers import list_gpus, open_worker_pool

_EDITED_MESSAGE = (
    "The code of {} has been edited since its result was stored, so it is computed again. If the "
    "edit cannot change a result, stop, and build once with --keep-records."
)


def obtain(experiments: Sequence[Experiment]) -> list[Record]:
    """Return a record for each experiment: the study's own, else a cached one, else a new one.

    Each new result is saved as it arrives, so an interrupted grid resumes.
    """
    options = BuildOptions.current()
    store = RecordStore(options)
    records = {experiment: store.find_record(experiment) for experiment in experiments}
    if missing := [experiment for experiment, record in records.items() if not record]:
        # Notebooks run concurrently and share runs. Under the lock, each is computed only once.
        with FileLock(options.used.with_name("lock")) if options.used else nullcontext():
            records |= {experiment: store.find_record(experiment) for experiment in missing}
            missing = [experiment for experiment in missing if not records[experiment]]
            for kind in sorted({experiment.kind for experiment in store.edited & set(missing)}):
                print(_EDITED_MESSAGE.format(kind), file=sys.stderr)
            for new_record in compute_records(missing, options):
                records[new_record.experiment] = store.save_record(new_record)
    note(map(store.get_path, records))
    note(source.path for experiment in records for source in experiment.sources())
    # A notebook that only loads records may never import the code that computed them.
    note({file for experiment in records for file in store.traces.get_trace(experiment).files})
    return [record for experiment in experiments if (record := records[experiment])]


def compute_records(
    experiments: Sequence[Experiment], options: BuildOptions, reason: str = "missing"
) -> Iterator[Record]:
    """Compute every experiment, and yield each record as it is finished.

    The estimated time is printed first, as in "3 runs are `reason`: about 2 minutes".
    """
    for source in {source for experiment in experiments for source in experiment.sources()}:
        source.fetch_file()  # a missing file stops the grid before it starts
    groups = [list(experiments)]
    accelerated = [experiment for experiment in experiments if experiment.uses_accelerator]
    if accelerated and not options.scheduler and list_gpus(options.device):
        others = [experiment for experiment in experiments if not experiment.uses_accelerator]
        groups = [accelerated, others]
    for group in filter(None, groups):
        yield from _compute_group(group, options, reason)


def format_seconds(seconds: float) -> str:
    """Return a rough duration, such as "40 seconds" or "1.5 hours"."""
    if seconds < 90:
        return f"{max(seconds, 2):.0f} seconds"
    if seconds < 5400:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.1f} hours"


def _compute_group(
    experiments: Sequence[Experiment], options: BuildOptions, reason: str
) -> Iterator[Record]:
    costs = {experiment: experiment.seconds() for experiment in experiments}
    longest_first = sorted(costs, key=costs.__getitem__, reverse=True)
    with open_worker_pool(longest_first, options) as pool:
        seconds = max(sum(costs.values()) / pool.size, *costs.values())
        subject = "1 run is" if len(costs) == 1 else f"{len(costs)} runs are"
        estimate = f"about {format_seconds(seconds)}, {pool.size} at a time"
        print(f"{subject} {reason}: {estimate}.", file=sys.stderr)
        try:
            yield from tqdm(pool.compute(longest_first), total=len(costs), unit="run")
        except BrokenExecutor:
            message = "A worker was killed, perhaps for lack of memory. Try fewer --jobs."
            raise ChildProcessError(message) from None
