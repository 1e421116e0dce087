"""The kernel that runs a notebook: this interpreter, isolated from the user's Jupyter settings."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from cpscli.gc_threshold import GC_THRESHOLD_CODE
from cpslib.serialization.atomic_write import create_temporary_path
from cpsstudy.processes import build_watchdog_code


class KernelStartError(ChildProcessError):
    """The kernel exited before any cell had run."""


@contextmanager
def create_kernel_manager_class(working_directory: Path) -> Iterator[type[AsyncKernelManager]]:
    """Yield a kernel manager class for papermill, whose kernel runs in `working_directory`.

    The cells' output reaches papermill. The kernel's own output goes to a log file, because
    ipykernel sometimes prints a harmless traceback as it shuts down.
    """
    with create_temporary_path(Path(tempfile.gettempdir(), "kernel")) as private_directory:
        private_directory.mkdir(mode=0o700)

        class KernelManager(AsyncKernelManager):
            @property
            def kernel_spec(self) -> KernelSpec:
                return KernelSpec(argv=_build_kernel_command(), language="python")

            async def start_kernel(self, **_: Any) -> None:  # type: ignore[override]
                self.connection_file = str(private_directory / "connection.json")
                await super().start_kernel(
                    cwd=str(working_directory),
                    env=_build_kernel_environment(private_directory),
                    stdout=log_file,
                    stderr=log_file,
                )

        with open(private_directory / "kernel.log", "w+", errors="replace") as log_file:
            try:
                yield KernelManager
            except DeadKernelError:
                message = "Its kernel was killed, perhaps for lack of memory."
                raise ChildProcessError(message) from None
            except RuntimeError as error:  # jupyter_client's only exception for a failed start
                log_file.seek(0)
                cause = log_file.read().strip().rpartition("\n")[-1] or error
                raise KernelStartError(f"Its kernel did not start: {cause}") from None


def _build_kernel_command() -> list[str]:
    # The notebook's directory is last on sys.path, so that no module in it shadows a library.
    startup_code = f"{build_watchdog_code()}; import os, sys; sys.path.append(os.getcwd())"
    startup_code += f"; {GC_THRESHOLD_CODE}"
    return [
        *(sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"),
        f"--IPKernelApp.exec_lines=exec({startup_code!r}, dict())",
        "--IPKernelApp.ignore_cwd=True",
        "--IPKernelApp.log_level=CRITICAL",
        "--HistoryManager.enabled=False",
    ]


def _build_kernel_environment(ipython_directory: Path) -> dict[str, str]:
    environment = os.environ | {
        "IPYTHONDIR": str(ipython_directory),
        "PYTHONSTARTUP": "",
        "MPLBACKEND": "",  # ipykernel then sets its own
        "PYTHONSAFEPATH": "1",  # for the kernel's workers too
        "PYTHONWARNINGS": "ignore:IProgress not found",  # a build displays no widgets
        "PYDEVD_DISABLE_FILE_VALIDATION": "1",  # or ipykernel 6 warns about frozen modules
    }
    if "utf" not in str(sys.stderr.encoding).lower():  # the kernel cannot query the terminal
        environment["TQDM_ASCII"] = " #"
    return environment
