"""Refuse a misspelt notebook parameter, for which papermill only logs a warning."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

_INJECTED_CELL_START = "# Parameters\n"
_ASSIGNED_NAME = re.compile(r"^(\w+)(?:: [^=\n]+)? = ", re.MULTILINE)


def validate_injected_parameters(cell_history: Sequence[str]) -> None:
    """Check that papermill's injected cell assigns only names that the notebook declares.

    Args:
        cell_history: Source of every cell executed so far, oldest first.

    Raises:
        ValueError: The latest injected cell assigns a name that no earlier cell assigns.
    """
    declared: set[str] = set()
    parameters: set[str] = set()  # those declared before the injected cell
    unknown: list[str] = []
    for source in cell_history:
        names = _ASSIGNED_NAME.findall(source)
        if source.startswith(_INJECTED_CELL_START):
            unknown = [name for name in names if name not in declared]
            parameters = declared.copy()
        else:
            declared.update(names)
    if unknown:
        raise ValueError(format_unknown_name("parameter", unknown[0], parameters))


def format_unknown_name(kind: str, name: str, known_names: Collection[str]) -> str:
    """Return an error message that suggests the nearest known name, and lists them all.

    Args:
        kind: What the name denotes, such as "parameter".
        name: The unknown name.
        known_names: The valid names.
    """
    nearest = get_close_matches(name, known_names, n=1)
    suggestion = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = ", ".join(sorted(known_names)) or "none"
    return f"Unknown {kind} {name!r}.{suggestion} The {kind}s are: {choices}."
