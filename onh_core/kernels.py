"""Compile numerical kernels with numba, cached on disk where a cache directory is writable."""

from collections.abc import Callable
from typing import Any

import numba


def compile_kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return `numba.njit` as a decorator that also works in a read-only installation.

    `numba.njit(cache=True)` raises at import if none of `NUMBA_CACHE_DIR`, the module's `__pycache__` and the user's
    cache directory is writable. The kernel is then compiled once per process.

    Args:
        options: keyword arguments of `numba.njit`, other than `cache`.

    Returns:
        A decorator that replaces a function with its numba dispatcher.
    """

    def decorate_function(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:
            return numba.njit(**options)(function)

    return decorate_function
