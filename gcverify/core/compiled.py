"""Compiles kernels with numba."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile on first use, without the GIL, and keep the machine code on disk if possible."""
    try:
        compiled = numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:  # numba found no folder that it may write to.
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
    return cast(Callable[_Arguments, _Result], compiled)


def inlined(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For the helpers of kernels: a real call would count references to every array it passes."""
    return cast(Callable[_Arguments, _Result], numba.njit(inline="always")(function))


def subroutine(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For helpers that only kernels call, and that make no array. They compile far sooner."""
    compiler = numba.njit(
        no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, error_model="numpy"
    )
    return cast(Callable[_Arguments, _Result], compiler(function))
