"""Vectors of residues held in doubles, so that one instruction works on four of them.

Nothing here is approximate. A residue is an integer of absolute value below the prime, so it is
zero modulo the prime only if it is 0. A fused multiply-add gives the part of a product that
rounding would lose. The arrays are contiguous, and their lengths are multiples of `LANES`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 4
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_ROUNDS_TO_INTEGERS = 3.0 * 2**51
"""Doubles near this number are 1 apart, so adding it and taking it away rounds."""


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


def modulus_of(prime: int) -> tuple[float, float, float]:
    """The prime p < 2^47, 1/p, and what rounds to multiples of the power of two in (p/8, p/4]."""
    return float(prime), 1 / prime, _ROUNDS_TO_INTEGERS * 2.0 ** (prime.bit_length() - 3)


@intrinsic  # type: ignore[untyped-decorator]
def eliminate(
    _context: Any, out: Any, column: Any, entering: Any, row: Any, kept: Any, modulus: Any
) -> Any:
    """out = column · entering[row] − entering · column[row], but out[kept] = column[kept].

    `out` may be `column`, and `kept` may be −1. With g the step of the modulus's rounding, each
    product is a multiple of g plus a rest of at most g/2. The sums of the multiples are below
    2p² ≤ 2^51·g, so they are exact. Their quotient by p is off by at most 1/2 + 1/32, and the
    rests add at most p/4, so the result is again below p.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, column, entering, _, _, modulus = _unpacked(context, builder, signature, arguments)
        row, kept = arguments[3:5]
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_DOUBLES, [_DOUBLES] * 3), f"llvm.fma.v{LANES}f64"
        )

        def fma(*operands: Any) -> Any:
            return builder.call(fused, operands)

        def spread(array: Any, index: Any) -> Any:
            return _in_every_lane(builder, builder.load(builder.gep(array.data, [index])))

        prime, inverse, rounder = (spread(modulus, row.type(place)) for place in range(3))
        pivot, own = spread(entering, row), builder.fneg(spread(column, row))
        whole = _DOUBLES([_ROUNDS_TO_INTEGERS] * LANES)
        with _each_vector(builder, out) as start:
            x, y = _load(builder, column, start), _load(builder, entering, start)
            first = fma(x, pivot, rounder)
            both = fma(y, own, first)
            rests = builder.fadd(
                fma(x, pivot, builder.fsub(rounder, first)), fma(y, own, builder.fsub(first, both))
            )
            multiples = builder.fsub(both, rounder)
            minus_quotient = builder.fsub(whole, fma(multiples, inverse, whole))
            result = builder.fadd(fma(minus_quotient, prime, multiples), rests)
            lane = _in_every_lane(builder, builder.sub(kept, start))
            is_kept = builder.icmp_signed("==", lane, _WORDS(list(range(LANES))))
            builder.store(builder.select(is_kept, x, result), _at(builder, out, start), align=8)
        return context.get_dummy_value()

    return types.none(out, column, entering, types.int64, types.int64, modulus), generate


@intrinsic  # type: ignore[untyped-decorator]
def support(_context: Any, column: Any, bits: Any) -> Any:
    """The union of `bits[row]` over the rows in which `column` is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        column, bits = _unpacked(context, builder, signature, arguments)
        union = cgutils.alloca_once_value(builder, _WORDS(None))
        with _each_vector(builder, column) as start:
            is_used = builder.fcmp_unordered("!=", _load(builder, column, start), _DOUBLES(None))
            used = builder.select(is_used, _load(builder, bits, start), _WORDS(None))
            builder.store(builder.or_(builder.load(union), used), union)
        name, kind = f"llvm.vector.reduce.or.v{LANES}i64", ir.FunctionType(_WORDS.element, [_WORDS])
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [builder.load(union)])

    return types.uint64(column, bits), generate


def _unpacked(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else None
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


@contextmanager
def _each_vector(builder: Any, array: Any) -> Iterator[Any]:
    """A loop over the starts of the vectors in an array that is not empty."""
    length, before, body = array.nitems, builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    start = builder.phi(length.type)
    yield start
    following, after = builder.add(start, start.type(LANES)), builder.append_basic_block()
    start.add_incoming(start.type(0), before)
    start.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, length), body, after)
    builder.position_at_end(after)


def _at(builder: Any, array: Any, start: Any) -> Any:
    vector = ir.VectorType(array.data.type.pointee, LANES)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _load(builder: Any, array: Any, start: Any) -> Any:
    return builder.load(_at(builder, array, start), align=8)


def _in_every_lane(builder: Any, value: Any) -> Any:
    blank, index = ir.VectorType(value.type, LANES)(None), ir.IntType(32)
    first = builder.insert_element(blank, value, index(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(index, LANES)(None))
