"""The layout of a class directory, which `cpslib course --students` writes."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ClassDirectory:
    """`handouts/` goes to the students. `private/` holds the seed and the answer keys."""

    root: Path

    @property
    def seed_path(self) -> Path:
        return self.root / "private" / "seed.txt"

    def get_key_path(self, week: int, student: str) -> Path:
        return self._get_key_directory(week) / f"{student}.json"

    def get_data_path(self, week: int, student: str) -> Path:
        return self.root / "handouts" / f"week_{week}" / student / f"week_{week}.csv"

    def get_notebook_path(self, week: int, student: str) -> Path:
        return self.get_data_path(week, student).with_name(f"{student}_week_{week}.ipynb")

    def list_students(self, week: int) -> list[str]:
        """Return the sorted IDs of the students who have an answer key for `week`."""
        return sorted(path.stem for path in self._get_key_directory(week).glob("[!.]*.json"))

    def _get_key_directory(self, week: int) -> Path:
        return self.root / "private" / f"week_{week}"
