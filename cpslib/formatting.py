"""Text formatting that messages and pages share."""

from collections.abc import Iterable


def join_words(items: Iterable[object], last: str = "and") -> str:
    """Join items as in "a, b and c".

    Args:
        items: The items, which are converted with `str`.
        last: The conjunction before the last item.

    Returns:
        The joined text, which is empty if there are no items.
    """
    words = [str(item) for item in items]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"
