"""A book's cache: its executed notebooks, their manifests, and Sphinx's state."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from cpscli.book.dependencies import read_dependency_log
from cpscli.book.manifest import BuildManifest
from cpscli.book.notebooks import Notebook, Parameters
from cpsstudy.options import format_parameter_flags


@dataclass(frozen=True)
class BuildCache:
    directory: Path

    @classmethod
    def for_output(cls, work_directory: Path, output_directory: Path) -> Self:
        """Return one book's cache. Each has its own, so that several can be built at once."""
        return cls(work_directory / hashlib.sha256(bytes(output_directory)).hexdigest()[:8])

    @contextmanager
    def acquire_lock(self, output_directory: Path) -> Iterator[None]:
        try:
            lock = FileLock(self.directory / "lock", timeout=0).acquire()
        except Timeout:
            raise ValueError(f"Another build of {output_directory} is running.") from None
        with lock:
            yield

    def get_executed_path(self, notebook: Notebook) -> Path:
        return self.directory / "executed" / f"{notebook.page}.ipynb"

    def get_log_path(self, notebook: Notebook) -> Path:
        """Return the file in which a running notebook logs its dependencies."""
        return self.directory / "runs" / f"{notebook.page.replace('/', '.')}.used"

    def list_dependencies(self, notebook: Notebook) -> list[str]:
        """Return the source, modules, records and data files of the notebook's last run."""
        return [str(notebook.source), *read_dependency_log(self.get_log_path(notebook))]

    def load_manifest(self, notebook: Notebook) -> BuildManifest | None:
        return BuildManifest.load(
            self._get_manifest_path(notebook), self.get_executed_path(notebook)
        )

    def save_manifest(self, notebook: Notebook, parameters: Parameters, start_time: float) -> None:
        manifest = BuildManifest.create(
            self.get_executed_path(notebook),
            format_parameter_flags(parameters),
            self.list_dependencies(notebook),
            start_time,
        )
        manifest.save(self._get_manifest_path(notebook))

    def select_stale(self, tasks: Mapping[Notebook, Parameters]) -> dict[Notebook, Parameters]:
        """Return the tasks whose executed notebook is missing or out of date."""
        stale = {}
        for notebook, parameters in tasks.items():
            manifest = self.load_manifest(notebook)
            flags = format_parameter_flags(parameters)
            if not manifest or not manifest.is_current(notebook.source, flags):
                stale[notebook] = parameters
        return stale

    @contextmanager
    def open_sphinx_directory(self) -> Iterator[Path]:
        """Yield Sphinx's working directory, emptied first unless its last use succeeded."""
        directory = self.directory / "pages"
        success_marker = directory / "finished"
        if not success_marker.exists():
            shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True, exist_ok=True)
        success_marker.unlink(missing_ok=True)
        yield directory
        success_marker.touch()

    def _get_manifest_path(self, notebook: Notebook) -> Path:
        return self.get_log_path(notebook).with_suffix(".manifest")
