"""Multiplication modulo a prime below 2^62, for kernels that work on one residue at a time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def cross(_context: Any, a: Any, b: Any, c: Any, d: Any, prime: Any, inverse: Any) -> Any:
    """(a·b − c·d) / 2^64 modulo `prime`, where `inverse` is −1/prime modulo 2^64 (Montgomery).

    The arguments are below 2^62, so the sums stay below 2^127, and the quotient below 2·prime.
    """

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b, c, d, prime, inverse = arguments
        word, wide = ir.IntType(64), ir.IntType(128)

        def product(left: Any, right: Any) -> Any:
            return builder.mul(builder.zext(left, wide), builder.zext(right, wide))

        total = builder.add(product(a, b), product(c, builder.sub(prime, d)))
        multiple = builder.mul(builder.trunc(total, word), inverse)
        total = builder.add(total, product(multiple, prime))
        high = builder.trunc(builder.lshr(total, wide(64)), word)
        return builder.select(
            builder.icmp_unsigned("<", high, prime), high, builder.sub(high, prime)
        )

    return types.uint64(*[types.uint64] * 6), generate
