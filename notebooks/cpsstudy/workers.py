"""Worker pools that compute experiments: on local cores, on local GPUs or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import joblib
from joblib.externals.loky import ProcessPoolExecutor

from cpsstudy.options import BuildOptions
from cpsstudy.processes import exit_with_parent
from cpsstudy.records import Experiment, Record


class WorkerPool(NamedTuple):
    """`compute` yields a record for each experiment as it finishes, `size` at a time."""

    size: int
    compute: Callable[[Sequence[Experiment]], Iterator[Record]]


def get_worker_count(options: BuildOptions) -> int:
    """Return the number of workers for experiments that use no GPU."""
    return options.jobs or joblib.cpu_count()


def list_gpus(device: str) -> list[str]:
    """Return the GPUs that the option `device` selects on this machine."""
    if device == "cpu":
        return []
    import torch  # takes seconds, and only experiments that train networks need it

    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if torch.backends.mps.is_available():
        available.append("mps")
    selected = [name for name in available if device in ("", name, name.partition(":")[0])]
    if device and not selected:
        names = ", ".join(["cpu", *available])
        raise ValueError(f"The device {device!r} is not available. This machine has: {names}.")
    return selected


@contextmanager
def open_worker_pool(
    experiments: Sequence[Experiment], options: BuildOptions
) -> Iterator[WorkerPool]:
    """Open a pool for `experiments`: on GPUs if there are any and every experiment uses one."""
    if options.scheduler:
        with _open_dask_pool(len(experiments), options) as pool:
            yield pool
    elif all(item.uses_accelerator for item in experiments) and (gpus := list_gpus(options.device)):
        size = min(options.jobs or len(gpus), len(experiments))
        yield WorkerPool(size, partial(_compute_on_gpus, devices=list(islice(cycle(gpus), size))))
    else:
        size = min(get_worker_count(options), len(experiments))
        yield WorkerPool(size, partial(_compute_on_cores, job_count=size, device=options.device))


def _compute_record(experiment: Experiment, device: str) -> Record:
    """Compute a record, while `BuildOptions.current().device` is `device`."""
    previous = os.environ.get("CPSLIB_DEVICE", "")
    os.environ["CPSLIB_DEVICE"] = device
    try:
        return Record.compute(experiment)
    finally:
        os.environ["CPSLIB_DEVICE"] = previous


def _compute_on_cores(
    experiments: Sequence[Experiment], job_count: int, device: str
) -> Iterator[Record]:
    parallel = joblib.Parallel(
        job_count,
        return_as="generator_unordered",
        batch_size=1,
        initializer=exit_with_parent,
        initargs=(os.getpid(),),
    )
    return parallel(joblib.delayed(_compute_record)(item, device) for item in experiments)


def _compute_on_gpus(experiments: Sequence[Experiment], devices: list[str]) -> Iterator[Record]:
    """Start a process for each of `devices`, and give the next experiment to an idle one."""
    thread_count = max(joblib.cpu_count() // len(devices), 1)
    environment = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(thread_count))}
    queue = list(reversed(experiments))
    running: dict[Future[Record], tuple[ProcessPoolExecutor, str]] = {}
    with ExitStack() as stack:
        idle = []
        for device in devices:
            executor = ProcessPoolExecutor(
                1, initializer=exit_with_parent, initargs=(os.getpid(),), env=environment
            )
            stack.callback(executor.shutdown, kill_workers=True)
            idle.append((executor, device))
        while queue or running:
            while queue and idle:
                executor, device = idle.pop()
                running[executor.submit(_compute_record, queue.pop(), device)] = executor, device
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                idle.append(running.pop(future))
                yield future.result()


@contextmanager
def _open_dask_pool(run_count: int, options: BuildOptions) -> Iterator[WorkerPool]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ValueError('--scheduler needs the Dask extra: pip install ".[dask]"') from None
    # joblib's Dask backend would compute locally if the cluster has only one thread.
    with Client(options.scheduler, timeout=10) as client:

        def compute_on_cluster(experiments: Sequence[Experiment]) -> Iterator[Record]:
            futures = client.map(_compute_record, experiments, device=options.device, pure=False)
            return (future.result() for future in as_completed(futures))

        thread_count = sum(client.nthreads().values())
        yield WorkerPool(max(1, min(thread_count, run_count)), compute_on_cluster)
