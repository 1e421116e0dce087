"""Execute several notebooks, each in a process of its own."""

import json
import os
import subprocess
import time
from collections.abc import Mapping
from dataclasses import replace

from cpscli.book.cache import BuildCache
from cpscli.book.notebooks import Notebook, Parameters
from cpscli.gc_threshold import GC_THRESHOLD_CODE
from cpslib.datasets.download import get_cache_directory
from cpslib.serialization.atomic_write import write_bytes
from cpsstudy.options import BuildOptions, format_parameter_flags
from cpsstudy.processes import build_python_command
from cpsstudy.workers import get_worker_count

_MAX_CONCURRENT_NOTEBOOKS = 4
_POLL_SECONDS = 0.05
# Optional dependencies of jsonschema, jupytext and papermill, which take seconds to import. The
# process that drives a kernel does not use them.
_UNUSED_MODULES = ("rfc3987_syntax", "jupyter_server", "pyarrow")
_EXECUTE_CODE = (
    f"{GC_THRESHOLD_CODE}; import sys; sys.modules.update(dict.fromkeys({_UNUSED_MODULES})); "
    "from cpscli.book.execute import main; main()"
)


def execute_notebooks(
    tasks: Mapping[Notebook, Parameters], cache: BuildCache, options: BuildOptions
) -> None:
    """Execute the notebooks into `cache`, a few at a time. The first failure stops them all."""
    max_running = min(get_worker_count(options), _MAX_CONCURRENT_NOTEBOOKS)
    pending = list(tasks)
    # OpenMP threads spin while they wait, which slows a training severalfold if cores are shared.
    is_concurrent = min(max_running, len(tasks)) > 1
    environment = ({"OMP_NUM_THREADS": "1"} if is_concurrent else {}) | dict(os.environ)
    running: dict[Notebook, subprocess.Popen[bytes]] = {}
    start_times = {}
    try:
        while pending or running:
            while pending and len(running) < max_running:
                notebook = pending.pop(0)
                print(f"[{len(tasks) - len(pending)}/{len(tasks)}] {notebook.name}", flush=True)
                start_times[notebook] = time.time()
                running[notebook] = _start_process(
                    notebook, tasks[notebook], cache, options, environment
                )
            time.sleep(_POLL_SECONDS)
            for notebook, process in list(running.items()):
                if process.poll() is None:
                    continue
                del running[notebook]
                cause = process.communicate()[0].decode(errors="replace")
                if process.returncode:
                    cause = cause or f"with exit status {process.returncode}."
                    raise ValueError(f"The notebook {notebook.name} failed {cause}")
                cache.save_manifest(notebook, tasks[notebook], start_times[notebook])
    finally:
        for process in running.values():
            process.terminate()  # papermill then shuts its kernel and workers down
        for process in running.values():
            process.communicate()


def _start_process(
    notebook: Notebook,
    parameters: Parameters,
    cache: BuildCache,
    options: BuildOptions,
    environment: dict[str, str],
) -> subprocess.Popen[bytes]:
    log_path = cache.get_log_path(notebook)
    write_bytes(log_path, b"")
    options = replace(options, used=log_path, overrides=format_parameter_flags(parameters))
    command = [
        *build_python_command(_EXECUTE_CODE),
        str(notebook.source),
        str(cache.get_executed_path(notebook)),
        json.dumps(parameters, default=str),
    ]
    return subprocess.Popen(
        command,
        env=environment | _get_absolute_path_variables() | options.to_environment(),
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C reaches only the build, which then stops its children
    )


def _get_absolute_path_variables() -> dict[str, str]:
    """Resolve the path variables, because a notebook runs in its own directory."""
    data_directory = os.environ.get("CPSLIB_DATA")
    return {
        "CPSLIB_DATA": os.path.abspath(data_directory) if data_directory else "",
        "CPSLIB_CACHE": str(get_cache_directory()),
    }
