"""How Numba compiles every kernel."""

from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy")
# Keep an inlined helper in its kernel's file: the cache notices changes to that file only.
inlined = njit(inline="always", error_model="numpy")
