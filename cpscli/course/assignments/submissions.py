"""Match submitted notebooks to students, by the names that they were saved under."""

import re
from collections.abc import Sequence
from pathlib import Path


def find_submissions(
    directory: Path, students: Sequence[str], week: int
) -> tuple[dict[str, list[Path]], list[Path]]:
    """Find the notebooks under `directory`, at any depth.

    A notebook belongs to the student whose ID is in the first part of its path that has one, so a
    directory named after a student outranks the name of the file in it. Hidden files, such as
    Jupyter's checkpoints, are ignored, and so are notebooks named after another week.

    Returns:
        Each student's notebooks, and the notebooks that belong to no single student.
    """
    if not directory.is_dir():
        raise ValueError(f"{directory} is not a directory. Unpack an archive before grading it.")
    notebooks: dict[str, list[Path]] = {student: [] for student in students}
    unmatched = []
    for path in sorted(directory.rglob("*.ipynb", case_sensitive=False)):
        parts = path.relative_to(directory).with_suffix("").parts
        if any(part.startswith(".") for part in parts):
            continue
        owners = next(filter(None, (_find_ids(part, students) for part in parts)), [])
        is_other_week = re.search(rf"week_(?!{week})\d", path.name, re.IGNORECASE)
        if len(owners) == 1 and not is_other_week:
            notebooks[owners[0]].append(path)
        else:
            unmatched.append(path)
    return notebooks, unmatched


def _find_ids(name: str, students: Sequence[str]) -> list[str]:
    """Return the IDs that are whole words of `name`. In `li_wei`, `li_wei` hides the ID `li`."""
    # Numbers in "week_1", or in a second upload's "week_1-1" or "name (1)", are not IDs.
    name = re.sub(r"week_\d(-\d+$)?|\(\d+\)", "", name.lower())
    ids = {student.lower(): student for student in students}
    alternatives = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    matches = re.findall(rf"(?<![a-z0-9])(?:{alternatives})(?![a-z0-9])", name)
    return [ids[match] for match in dict.fromkeys(matches)]
