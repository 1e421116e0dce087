"""The inputs of an executed notebook, identified by content hash and never by date."""

import json
import re
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from cpslib.datasets.download import DataSource, compute_sha256
from cpslib.serialization.atomic_write import write_text


@dataclass(frozen=True)
class BuildManifest:
    executed_hash: str
    parameter_flags: str
    library_versions: dict[str, str]
    dependency_hashes: dict[str, str]  # by the name that `cpslib.study.used` logged

    @classmethod
    def create(
        cls,
        executed_path: Path,
        parameter_flags: str,
        dependencies: Iterable[str],
        start_time: float,
    ) -> BuildManifest:
        """Describe a run that began at `start_time`, in seconds since the epoch, and just ended."""
        hashes = {name: _hash_dependency(name) for name in dependencies}
        for name in hashes:
            # The notebook may have loaded the previous version of code saved during its run.
            is_code = name.endswith(".py") and hashes[name]
            if is_code and start_time < Path(name).stat().st_mtime <= time.time():
                hashes[name] = "modified during the run"
        return cls(compute_sha256(executed_path), parameter_flags, _get_library_versions(), hashes)

    @classmethod
    def load(cls, path: Path, executed_path: Path) -> BuildManifest | None:
        """Return the manifest, or None if it or its executed notebook is missing or damaged."""
        try:
            manifest = cls(**json.loads(path.read_bytes()))
            return manifest if manifest.executed_hash == compute_sha256(executed_path) else None
        except OSError, ValueError, TypeError:
            return None

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(vars(self), indent=1))

    def is_current(self, source: Path, parameter_flags: str) -> bool:
        """Return whether running `source` now would have the same inputs."""
        return (
            self.parameter_flags == parameter_flags
            and self.library_versions == _get_library_versions()
            and str(source) in self.dependency_hashes
            and all(
                _hash_dependency(name) == expected
                for name, expected in self.dependency_hashes.items()
            )
        )


def _hash_dependency(name: str) -> str:
    """Hash a file given by its absolute path, or a data file given by its relative one."""
    path = Path(name) if Path(name).is_absolute() else DataSource(name, None).find_local_file()
    return compute_sha256(path) if path and path.is_file() else ""


@cache
def _get_library_versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that cpslib requires."""
    requirements = [line for line in metadata.requires("cpslib") or [] if "extra ==" not in line]
    names = {re.split(r"[^\w.-]", requirement)[0] for requirement in requirements}
    versions = {
        name: distribution.version
        for name in names
        for distribution in metadata.distributions(name=name)
    }
    return versions | {"python": sys.version}
