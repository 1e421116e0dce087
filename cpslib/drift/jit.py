"""Numba decorators for the detectors' inner loops, and the cache of their machine code."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_dir

_numba: Any = numba  # its type hints omit the options used here


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a `numba.njit` decorator that caches on disk and releases the GIL.

    Args:
        **options: Further options for `numba.njit`.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        # numba reads CACHE_DIR while it decorates, so other code's functions are unaffected.
        previous_directory = _numba.config.CACHE_DIR
        directory = _get_cache_directory()
        _numba.config.CACHE_DIR = str(directory)
        try:
            # With a read-only CACHE_DIR, numba would write into the package's directory.
            is_writable = os.access(directory, os.W_OK)
            decorator = _numba.njit(cache=is_writable, nogil=True, no_cfunc_wrapper=True, **options)
            return decorator(function)
        finally:
            _numba.config.CACHE_DIR = previous_directory

    return compile_function


def jit_internal(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a `numba.njit` decorator for a function that only compiled code calls.

    It generates no Python entry point, which shortens compilation.

    Args:
        **options: Further options for `numba.njit`.
    """
    return _numba.njit(no_cfunc_wrapper=True, no_cpython_wrapper=True, **options)


@cache
def _get_cache_directory() -> Path:
    """Name it by a hash of all sources: numba does not detect edits to a callee in another file."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("cpslib")
    directory = Path(root, "compiled", hashlib.sha256(sources).hexdigest()[:12]).absolute()
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    return directory
