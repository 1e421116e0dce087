"""The options that the command line passes to the notebooks, through environment variables."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import yaml


def _parse_timestamp(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone()


_PARSERS: dict[str, Callable[[str], Any]] = {
    "study": Path,
    "jobs": int,
    "scheduler": str,
    "recompute": _parse_timestamp,
    "record": bool,
    "keep_records": bool,
    "used": Path,
    "overrides": str,
    "device": str,
}


@dataclass(frozen=True)
class BuildOptions:
    """The options of a build. Each is the variable `CPSLIB_<NAME>`; an empty one is the default.

    Attributes:
        study: The study's directory.
        jobs: The number of workers. By default one for each core, or for each GPU in use.
        scheduler: The address of a Dask cluster.
        recompute: Results from before this time are computed again.
        record: Whether new results are saved among the study's records.
        keep_records: Whether records stay valid although their code was edited.
        used: The file that collects the paths on which a notebook depends.
        overrides: The -p options, for the command shown under each exhibit.
        device: Where networks train: cpu, cuda, cuda:N or mps. By default every GPU, if there
            is one. It is not part of a record's key.
    """

    study: Path | None = None
    jobs: int | None = None
    scheduler: str = ""
    recompute: datetime | None = None
    record: bool = False
    keep_records: bool = False
    used: Path | None = None
    overrides: str = ""
    device: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"|cpu|mps|cuda(:\d+)?", self.device):
            raise ValueError(f"device must be cpu, cuda, cuda:N or mps; got {self.device!r}.")

    @classmethod
    def current(cls) -> Self:
        """Read the options from this process's environment."""
        values = {}
        for name, parse in _PARSERS.items():
            variable = _get_variable_name(name)
            if text := os.environ.get(variable):
                try:
                    values[name] = parse(text)
                except ValueError:
                    raise ValueError(f"{variable} cannot be {text!r}.") from None
        return cls(**values)

    def to_environment(self) -> dict[str, str]:
        """Return the variables from which `current` reads these options."""
        return {_get_variable_name(name): str(value) for name, value in vars(self).items() if value}


def format_parameter_flags(parameters: Mapping[str, Any]) -> str:
    """Return the parameters as a user would type them after `cpslib build`."""
    assignments = (f"{name}={format_yaml(value)}" for name, value in parameters.items())
    return " ".join(f"-p {_quote_argument(assignment)}" for assignment in assignments)


def format_yaml(value: Any) -> str:
    """Return `value` as one line of YAML."""
    return yaml.safe_dump([value], default_flow_style=True, width=9999).strip()[1:-1]


def _quote_argument(argument: str) -> str:
    """Prefer double quotes where they are safe, because every shell accepts them."""
    quoted = shlex.quote(argument)
    if quoted != argument and re.fullmatch(r"[\w=\[\], .-]*", argument):
        return f'"{argument}"'
    return quoted


def _get_variable_name(option_name: str) -> str:
    return f"CPSLIB_{option_name.upper()}"
