"""How Numba compiles every kernel. It is loaded only when one is first used, as a cached answer needs none."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

# Casts for kernels, in which their results are plain numbers.
float32: Any = np.float32
int64: Any = np.int64
uint64: Any = np.uint64


class _Kernel:
    """Stands for Numba's compiled function, also where another kernel calls it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._function, self._options = function, options

    @cached_property
    def _compiled(self) -> Any:
        from numba import njit

        return njit(self._function, error_model="numpy", **self._options)

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)


def kernel(function: Callable[..., Any]) -> Any:
    return _Kernel(function, cache=True, nogil=True)


def vectorised_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be taken in another order, so that they can use vector instructions."""
    return _Kernel(function, cache=True, nogil=True, fastmath=True)


def inlined(function: Callable[..., Any]) -> Any:
    """Keep an inlined helper in its kernel's file: the cache notices changes to that file only."""
    return _Kernel(function, inline="always")
