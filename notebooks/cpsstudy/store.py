"""Find and save results, among the study's records or in this machine's cache."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from cpslib.datasets.download import get_cache_directory
from cpslib.serialization.versions import NewerFormatError
from cpsstudy.fingerprint import TraceCache
from cpsstudy.legacy_records import RELEASED_FINGERPRINTS, upgrade_fingerprint
from cpsstudy.options import BuildOptions
from cpsstudy.paths import get_results_directory
from cpsstudy.records import Experiment, Record


class RecordStore:
    """The results that are valid for the current code, data and `options`.

    Attributes:
        edited: The experiments for which `find_record` found only results of other code.
        traces: The fingerprints of the experiments' code.
    """

    def __init__(self, options: BuildOptions) -> None:
        self.options = options
        self.edited: set[Experiment] = set()
        self.traces = TraceCache()
        self._results_directory = get_results_directory()
        self._paths_by_kind: dict[str, dict[Experiment, Path]] = {}

    def get_path(self, experiment: Experiment) -> Path:
        """Return the path of an experiment's record in the study, which need not exist yet.

        A record is identified by its contents, so one that an earlier release named is found too.
        """
        if experiment.kind not in self._paths_by_kind:
            files = sorted((self._results_directory / experiment.kind).glob("*.json"))
            self._paths_by_kind[experiment.kind] = {
                record.experiment: file for file in files if (record := self._load_record(file))
            }
        default_path = self._results_directory / experiment.record_name
        return self._paths_by_kind[experiment.kind].get(experiment, default_path)

    def find_record(self, experiment: Experiment) -> Record | None:
        """Return the study's valid record for `experiment`, else a cached one, else None.

        Only the data files that this machine has are compared with those of the record.
        """
        checksums = {
            source.path: source.verify_checksum(file)
            for source in experiment.sources()
            if (file := source.find_local_file())
        }
        fingerprint = self.traces.get_trace(experiment).fingerprint
        path = self.get_path(experiment)
        recorded = self._load_record(path) if path.is_file() else None
        if recorded and self._matches_inputs(recorded, experiment, checksums):
            if self.options.keep_records:
                recorded = replace(recorded, code=fingerprint)
                recorded.save(path)
            if upgrade_fingerprint(recorded, fingerprint).code == fingerprint:
                return recorded
            self.edited.add(experiment)
        for cached in self._load_cached_records(experiment):
            # A cached result stands for its data only if this machine has all of that data.
            if cached.checksums == checksums and self._matches_inputs(
                cached, experiment, checksums
            ):
                if cached.code in RELEASED_FINGERPRINTS:
                    cached = upgrade_fingerprint(cached, fingerprint)
                if cached.code == fingerprint:
                    self._save_to_study(cached)
                    return cached
                self.edited.add(experiment)
        return None

    def save_record(self, record: Record) -> Record:
        """Cache a new record, add it to the study if the options say so, and return it."""
        record = replace(record, code=self.traces.get_trace(record.experiment).fingerprint)
        inputs = repr((sorted(record.checksums.items()), record.code))
        key = hashlib.sha256(inputs.encode()).hexdigest()[:8]
        record.save(_get_cache_path(record.experiment).with_suffix(f".{key}.json"))
        self._save_to_study(record)
        return record

    def _matches_inputs(
        self, record: Record, experiment: Experiment, checksums: dict[str, str]
    ) -> bool:
        earliest = self.options.recompute
        return (
            record.experiment == experiment
            and checksums.items() <= record.checksums.items()
            and (earliest is None or datetime.fromisoformat(record.finished) >= earliest)
        )

    def _load_record(self, file: Path) -> Record | None:
        try:
            return Record.load(file, self._get_origin("recorded"))
        except NewerFormatError:
            raise
        except ValueError as error:
            if self.options.recompute:
                return None
            remedy = "Restore it, or delete it to have the result computed."
            raise ValueError(f"{error}. {remedy}") from None

    def _load_cached_records(self, experiment: Experiment) -> Iterator[Record]:
        """Yield the cached results for any code and data, the latest first."""
        path = _get_cache_path(experiment)
        files = sorted(
            path.parent.glob(f"{path.stem}.*.json"), key=lambda file: -file.stat().st_mtime
        )
        for file in files:
            with suppress(OSError, ValueError):  # a damaged one is computed again
                yield Record.load(file, self._get_origin("cached"))

    def _get_origin(self, default: str) -> str:
        return "computed now" if self.options.recompute else default

    def _save_to_study(self, record: Record) -> None:
        if self.options.record:
            record.save(self.get_path(record.experiment))


def _get_cache_path(experiment: Experiment) -> Path:
    return get_cache_directory() / "results" / experiment.record_name
