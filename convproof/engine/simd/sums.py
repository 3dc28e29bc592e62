"""Sums over the weights of a network, in one order for every layout.

The terms go in turn to WIDTH strands, which are then added in halves. The last few terms follow.
The strands are the lanes of a register if a thread holds one network, and otherwise a vector each.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from convproof.engine.kernel import arithmetic
from convproof.engine.kernel.arithmetic import zero_like
from convproof.engine.simd.buffers import Strip, address
from convproof.engine.simd.options import INLINE_OPTIONS
from convproof.engine.simd.vectors import WIDTH, Vector, join, lanes_of, split


@intrinsic  # type: ignore[untyped-decorator]
def _in_strands(_: Any, strip: Any, first: Any) -> Any:
    """From `first` on, with WIDTH items in one. It has no length."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = address(context, builder, strip, *args)
        return cgutils.make_anonymous_struct(builder, (start, args[1]))

    return Strip(Vector(strip.item.floats))(strip, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def _add_strands(_: Any, sums: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pieces = (split if strip.item.count else lanes_of)(builder, args[0])
        while (half := len(pieces) // 2) >= max(strip.item.count, 1):
            pieces = list(map(builder.fadd, pieces[:half], pieces[half:]))
        return join(builder, pieces)

    return strip.item(sums, strip), emit


def _add_up(term, a, b, first, end):  # type: ignore[no-untyped-def]
    total, rounds = zero_like(a[first]), (end - first) // WIDTH
    if rounds:
        x, y = _in_strands(a, first), _in_strands(b, first)
        sums = term(x[0], y[0])
        for i in range(1, rounds):
            sums = sums + term(x[i], y[i])
        total = _add_strands(sums, a)
    for i in range(first + rounds * WIDTH, end):
        total = total + term(a[i], b[i])
    return total


@overload(arithmetic.add_up, jit_options=INLINE_OPTIONS, strict=False)
def _on_strips(term, a, b, first, end):  # type: ignore[no-untyped-def]  # Numba wants both alike
    return _add_up if isinstance(a, Strip) else arithmetic.add_up
