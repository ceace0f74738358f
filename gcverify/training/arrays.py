"""Weighted sums of NumPy arrays or torch tensors, using only what the two have in common.

For a complex code, a real gradient is *packed*: it is flattened and padded to an even length, and
its halves are the real and the imaginary parts of complex numbers. So replies stay real, keep
their dtype and their device, and are no longer than the gradient.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gcverify.core.errors import InputError, quoted

Tensor = Any
"""A NumPy array or a torch tensor."""
Shape = tuple[int, ...]

_EPSILONS = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "complex64": 2.0**-23}


def shape_of(tensor: Tensor, name: str) -> Shape:
    if not (hasattr(tensor, "shape") and hasattr(tensor, "dtype")):
        raise InputError(f"{name} must be a NumPy array or a torch tensor, not {quoted(tensor)}")
    return tuple(tensor.shape)


def epsilon_of(tensor: Tensor) -> float:
    return _EPSILONS.get(str(tensor.dtype).removeprefix("torch."), 2.0**-52)


def _is_complex(dtype: Any) -> bool:
    return dtype.kind == "c" if isinstance(dtype, np.dtype) else bool(dtype.is_complex)


def packed_shape(shape: Shape) -> Shape:
    size = math.prod(shape)
    return (size + size % 2,)


def packed(gradient: Tensor) -> Tensor:
    flat = gradient.reshape(-1)
    if len(flat) % 2 == 0:
        return flat
    is_torch = hasattr(flat, "new_zeros")
    padded = flat.new_zeros(len(flat) + 1) if is_torch else np.zeros(len(flat) + 1, flat.dtype)
    padded[:-1] = flat
    return padded


def unpacked(total: Tensor, shape: Shape) -> Tensor:
    return total[: math.prod(shape)].reshape(shape)


def weighted_sum(terms: Iterable[tuple[complex, Tensor]], is_packed: bool) -> Tensor:
    """A new array. The weights must be Python's own numbers, which leave the dtype as it is."""
    total = None
    for weight, tensor in terms:
        if total is None:
            total = tensor * weight.real
        else:
            total += tensor * weight.real
        if is_packed:
            if _is_complex(tensor.dtype):
                raise InputError("a complex code takes real arrays, which `Encoder` packs in pairs")
            half = len(tensor) // 2
            total[:half] -= tensor[half:] * weight.imag
            total[half:] += tensor[:half] * weight.imag
    return total
