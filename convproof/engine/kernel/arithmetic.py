"""The operations, beyond + - * /, that the engine's source may use on a number.

Backpropagation, the methods and the monitor are written once, over any number type. These are the
definitions for plain floats. `simd/` gives each one its meaning on vectors. That source
never branches on a value, because the lanes of a vector would disagree: it selects with `where`.

`where`, `maximum` and `minimum` pick one side, so they must never meet a ball.
"""

from collections.abc import Callable
from typing import Any

from convproof.engine.simd.jit import jitable

Number = Any  # a float, a ball, or one float per lane
Mask = Any  # a bool, or one per lane
Buffer = Any  # a mutable sequence of numbers


def where(mask: Mask, chosen: Number, otherwise: Number) -> Number:
    """`chosen` where `mask` holds, and `otherwise` elsewhere."""
    return chosen if mask else otherwise


def anywhere(mask: Mask) -> bool:
    """Whether `mask` holds on some lane."""
    return bool(mask)


def maximum(a: Number, b: Number) -> Number:
    """The larger number. If either is NaN, `b`."""
    return a if a > b else b


def minimum(a: Number, b: Number) -> Number:
    """The smaller number. If either is NaN, `b`."""
    return a if a < b else b


def power(base: Number, exponent: Number) -> Number:
    return base**exponent


def add_product(total: Number, a: Number, b: Number) -> Number:
    """total + a·b, summed over the samples if `a` and `b` hold several."""
    return total + a * b


def add_products(total: Number, a: Number, b: Number, c: Number, d: Number) -> Number:
    """total + a·b + c·d, likewise: sample after sample, so that no tile's size has a say."""
    return total + a * b + c * d


def raise_peak(peak: Number, values: Number) -> Number:
    """The larger of `peak` and |values|, over the samples if `values` holds several."""
    return maximum(abs(values), peak)


def zero_like(value: Number) -> Number:
    """An exact zero of the same type, even if `value` is not finite."""
    return type(value)(0)


def per_sample(value: Number, tape: Buffer) -> Number:
    """`value`, repeated for each sample that an item of `tape` holds."""
    return value


def in_registers(buffer: Buffer) -> Buffer:
    """One network's floats, with several in an item. Its last one is filled up with zeros."""
    return buffer


def strands(buffer: Buffer) -> int:
    """The passes over every so many items that add up what the lanes of `in_registers` would."""
    return 1


def inputs_of(tape: Buffer) -> Buffer:
    """Where layers read their inputs: on the tape, unless the only one reads the table."""
    return tape


def tile_size(tape: Buffer) -> int:
    """The registers in an item of `tape`."""
    return 1


def pairs_at_once(tape: Buffer) -> int:
    """How many pairs of units are summed together, so as to fill the registers."""
    return 1


def across(buffer: Buffer, stride: int, tape: Buffer) -> Buffer:
    """A view whose item i stands for the items i, i + stride, …: one for each of those pairs."""
    return buffer


def add_up(
    term: Callable[[Number, Number], Number], a: Buffer, b: Buffer, first: int, end: int
) -> Number:
    """Σ term(a[i], b[i]), from `first` up to `end`. `term` is one of the next three."""
    total = term(a[first], b[first])
    for i in range(first + 1, end):
        total = total + term(a[i], b[i])
    return total


@jitable
def product(a: Number, b: Number) -> Number:
    return a * b


@jitable
def magnitude(a: Number, b: Any) -> Number:
    return abs(a)


@jitable
def itself(a: Any, b: Any) -> Any:
    """Also what a kernel has in the place of a view that it does not use."""
    return a


@jitable
def dot(a: Buffer, b: Buffer) -> Number:
    """The inner product of two buffers."""
    return add_up(product, a, b, 0, len(a))
