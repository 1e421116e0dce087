"""Experiments, and the JSON files that hold their results."""

import hashlib
import json
import math
import os
import platform
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from cpslib.datasets.download import DataSource
from cpslib.serialization.atomic_write import write_text
from cpslib.serialization.versions import NewerFormatError, check_format_version

FORMAT_VERSION = 2
_LIBRARIES = ("numpy", "pandas", "sklearn", "imblearn", "xgboost", "torch", "numba", "river")
_CLASSES_BY_KIND: dict[str, type[Experiment]] = {}  # every subclass defined so far

Result = dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    """A computation that is a function of its fields: numbers, strings, None, or tuples of them.

    A subclass may be defined in `cpsstudy.experiments`, in any other module, or in a notebook.

    Attributes:
        recipe: A version number. Raise it to discard all earlier results, as when a new release
            of a third-party library gives another result. Edits to code are noticed without it.
        kind: The last part of the module's name, and the name of the class.
    """

    recipe: ClassVar[int] = 1
    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.kind = f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"
        _CLASSES_BY_KIND[cls.kind] = cls

    @property
    def uses_accelerator(self) -> bool:
        """Whether `compute` trains on `BuildOptions.current().device`, and so occupies a GPU."""
        return False

    def sources(self) -> Sequence[DataSource]:
        """Return the real data files that `compute` reads."""
        return ()

    def data(self) -> str:
        """Return a noun phrase for the data, such as "simulated plant", to show under exhibits."""
        raise NotImplementedError

    def compute(self) -> Result:
        """Return the values to plot. Any that depend on the machine's speed go under "timings"."""
        raise NotImplementedError

    def seconds(self) -> float:
        """Return an estimate of how long `compute` takes on one core."""
        return 10.0

    def differences(self, recorded: Result, fresh: Result) -> list[str]:
        """Describe where two results disagree. By default they must be equal but for rounding."""
        return list(_describe_differences(recorded, fresh, "result"))

    @property
    def record_name(self) -> str:
        """The path of a new record, relative to a results directory.

        A field at its default is not part of it, so a field can be added without losing a result.
        """
        defaults = {field.name: field.default for field in fields(self)}
        changed = {name: value for name, value in asdict(self).items() if value != defaults[name]}
        key = json.dumps([changed, self.recipe], sort_keys=True, default=_convert_numpy)
        return f"{self.kind}/{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"


@dataclass(frozen=True)
class Record:
    """An experiment's result, with where, when and from which code and data it was computed.

    Attributes:
        kind: The experiment's `kind`.
        recipe: The experiment's `recipe`.
        config: The experiment's fields.
        result: What `compute` returned.
        checksums: The SHA-256 of each data file.
        machine: The operating system, processor and GPU.
        versions: The versions of Python and of the numerical libraries.
        seconds: The wall time of `compute`.
        finished: The time at which it ended, in ISO 8601.
        code: The fingerprint of the experiment's code. Format 1 has none.
        origin: "computed now", "recorded" or "cached". It is not stored.
    """

    kind: str
    recipe: int
    config: dict[str, Any]
    result: Result
    checksums: dict[str, str]
    machine: str
    versions: dict[str, str]
    seconds: float
    finished: str
    code: str = ""
    origin: str = "computed now"

    @classmethod
    def compute(cls, experiment: Experiment) -> Record:
        """Run `experiment` in this process."""
        checksums = {
            source.path: source.verify_checksum(source.fetch_file())
            for source in experiment.sources()
        }
        start = time.perf_counter()
        result = experiment.compute()
        seconds = time.perf_counter() - start
        return cls(
            kind=experiment.kind,
            recipe=experiment.recipe,
            config=_round_trip_json(asdict(experiment)),
            result=_round_trip_json(result),
            checksums=checksums,
            machine=_describe_machine(),
            versions=_get_versions(),
            seconds=round(seconds, 1),
            finished=get_timestamp(),
        )

    @classmethod
    def load(cls, file: Path, origin: str = "recorded") -> Record:
        """Read a record, even if its experiment has since been changed or removed."""
        try:
            stored = json.loads(file.read_bytes())
            check_format_version(f"The record {file}", stored.pop("format"), FORMAT_VERSION)
            return cls(**stored, origin=origin)
        except NewerFormatError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"The record {file} cannot be read: {error}") from None

    def save(self, file: Path) -> None:
        """Write the record as JSON, with one line for each attribute."""
        stored = {"format": FORMAT_VERSION} | vars(self)
        del stored["origin"]
        lines = (
            f'"{key}": {json.dumps(value, separators=(",", ":"), default=_convert_numpy)}'
            for key, value in stored.items()
        )
        write_text(file, "{\n" + ",\n".join(lines) + "\n}\n")

    @property
    def experiment(self) -> Any:
        """The experiment that this record answers, or None if the current code has no such one."""
        if self.kind not in _CLASSES_BY_KIND:
            with suppress(ModuleNotFoundError):
                import_module(f"cpsstudy.experiments.{self.kind.partition('.')[0]}")
        try:
            values = {name: _convert_lists(value) for name, value in self.config.items()}
            experiment = _CLASSES_BY_KIND[self.kind](**values)
        except KeyError, TypeError, ValueError, AttributeError:
            return None
        return experiment if experiment.recipe == self.recipe else None


def get_timestamp() -> str:
    """Return the current time in ISO 8601."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _describe_machine() -> str:
    description = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        description += f", {torch.cuda.get_device_name()}"
    return description


def _get_versions() -> dict[str, str]:
    modules = {name: sys.modules[name] for name in _LIBRARIES if name in sys.modules}
    versions = {name: str(module.__version__) for name, module in modules.items()}
    return versions | {"python": platform.python_version()}


def _round_trip_json(value: Any) -> Any:
    """Give a new result the same types as a loaded one."""
    return json.loads(json.dumps(value, default=_convert_numpy))


def _convert_numpy(value: Any) -> Any:
    return value.tolist()


def _convert_lists(value: Any) -> Any:
    return tuple(map(_convert_lists, value)) if isinstance(value, list) else value


def _describe_differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted((old.keys() | new.keys()) - {"timings"}):
            yield from _describe_differences(old.get(key), new.get(key), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{path} had {len(old)} items, and now has {len(new)}"
        else:
            for index, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
                yield from _describe_differences(old_item, new_item, f"{path}[{index}]")
    elif isinstance(old, float) and isinstance(new, float):
        both_missing = math.isnan(old) and math.isnan(new)
        if not both_missing and not math.isclose(old, new, rel_tol=1e-6, abs_tol=1e-9):
            yield f"{path} was {old}, and is now {new}"
    elif old != new:
        yield f"{path} was {old!r:.60}, and is now {new!r:.60}"
