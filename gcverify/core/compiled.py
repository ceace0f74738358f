"""Compiles kernels with numba."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Words = NDArray[np.uint64]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_SUBROUTINE = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "error_model": "numpy",
}


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile on first use, without the GIL, and keep the machine code on disk if possible."""
    return _cached(function)


def bare_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """A kernel that makes no arrays. It counts no references, so views and calls cost nothing."""
    return _cached(function, _nrt=False)


def _cached(
    function: Callable[_Arguments, _Result], **options: bool
) -> Callable[_Arguments, _Result]:
    try:
        compiled = numba.njit(nogil=True, error_model="numpy", cache=True, **options)(function)
    except RuntimeError:  # numba found no folder that it may write to.
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    return cast(Callable[_Arguments, _Result], compiled)


def inlined(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For the helpers of kernels: a real call would count references to every array it passes."""
    return cast(Callable[_Arguments, _Result], numba.njit(inline="always")(function))


def subroutine(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For helpers that only kernels call, and that make no array. They compile far sooner."""
    return cast(Callable[_Arguments, _Result], numba.njit(**_SUBROUTINE)(function))


def inlined_subroutine(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """A subroutine of an innermost loop, which LLVM must copy into its callers."""
    compiled = numba.njit(forceinline=True, **_SUBROUTINE)(function)
    return cast(Callable[_Arguments, _Result], compiled)
