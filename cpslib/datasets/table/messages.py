"""The reader's logger: INFO for what it inferred, WARNING for data that it dropped or changed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("cpslib.datasets.table")
_captured: ContextVar[list[logging.LogRecord] | None] = ContextVar("captured", default=None)


@contextmanager
def capture_messages() -> Iterator[list[logging.LogRecord]]:
    """Yield a list that receives this thread's reader messages in place of the log handlers."""
    records: list[logging.LogRecord] = []
    token = _captured.set(records)
    try:
        yield records
    finally:
        _captured.reset(token)


@contextmanager
def defer_messages() -> Iterator[None]:
    """Emit the block's reader messages when it ends, or discard them if it raises."""
    with capture_messages() as records:
        yield
    for record in records:
        logger.handle(record)


def _filter_captured(record: logging.LogRecord) -> bool:
    if (records := _captured.get()) is not None:
        records.append(record)
    return records is None


logger.addFilter(_filter_captured)
