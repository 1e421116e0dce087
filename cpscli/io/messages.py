"""Messages to the user, which go to standard error."""

import ast
import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Self

lazy from tqdm import tqdm

PROGRESS_INTERVAL_SECONDS = 3
MAX_REMEMBERED_MESSAGES = 1000

# The library writes its Python arguments in backticks, as `decimal=','` or `columns`.
_ARGUMENT_PATTERN = re.compile(
    r"`(columns|ignore|time|label|group|day_first|year_first|sort|decimal|missing|encoding|sheet"
    r"|keep_sentinels|normal|force)(?:=([^`]+))?`"
)
_NEGATIVE_FLAGS = {"day_first": "--month-first", "sort": "--no-sort"}


def replace_arguments_with_flags(message: str) -> str:
    """Rewrite the Python arguments in a library message as command-line flags.

    Example:
        >>> replace_arguments_with_flags("Give `missing=['Bad', '-1']` or `sort=False`.")
        "Give --missing 'Bad' --missing '-1' or --no-sort."
    """
    return _ARGUMENT_PATTERN.sub(_format_flag, message)


def log_info(*messages: str) -> None:
    for message in messages:
        print(message, file=sys.stderr, flush=True)


class MessageLog(logging.Handler):
    """Collects what cpslib and cpscli log, each message once, while used as a context manager.

    Nothing is printed before `print_pending`, so a command that fails prints only its error.
    """

    def __init__(self) -> None:
        super().__init__()
        self._is_printed: dict[str, bool] = {}
        self._loggers = [logging.getLogger(name) for name in ("cpslib", "cpscli")]

    def __enter__(self) -> Self:
        self._previous_levels = [logger.level for logger in self._loggers]
        for logger in self._loggers:
            logger.setLevel(logging.INFO)
            logger.addHandler(self)
        return self

    def __exit__(self, *exception: object) -> None:
        for logger, level in zip(self._loggers, self._previous_levels, strict=True):
            logger.removeHandler(self)
            logger.setLevel(level)

    @property
    def messages(self) -> list[str]:
        return list(self._is_printed)

    def emit(self, record: logging.LogRecord) -> None:
        self._is_printed.setdefault(replace_arguments_with_flags(record.getMessage()), False)

    def print_pending(self) -> None:
        log_info(*(message for message, is_printed in self._is_printed.items() if not is_printed))
        self._is_printed = dict.fromkeys(self.messages[-MAX_REMEMBERED_MESSAGES:], True)


def track_progress[T](items: Iterable[T], total: int, unit: str) -> Iterator[T]:
    """Yield `items`, with a progress bar on a terminal, and otherwise an occasional line."""
    if sys.stderr.isatty():
        yield from tqdm(items, total=total, unit=unit, leave=False)
        return
    last_message_time = time.monotonic()
    for number, item in enumerate(items, 1):
        if time.monotonic() > last_message_time + PROGRESS_INTERVAL_SECONDS:
            log_info(f"At {unit} {number:,} of {total:,}.")
            last_message_time = time.monotonic()
        yield item


def _format_flag(match: re.Match[str]) -> str:
    name, literal = match.groups()
    flag = f"--{name.replace('_', '-')}"
    try:
        value = True if literal is None else ast.literal_eval(literal)
    except ValueError, SyntaxError:
        return f"{flag} {literal}"
    if isinstance(value, bool):
        return flag if value else _NEGATIVE_FLAGS.get(name, match[0])
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag} {each!r}" for each in values)
