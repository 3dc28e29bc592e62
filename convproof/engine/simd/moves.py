"""Between the rows of a table and the lanes."""

from itertools import islice
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from convproof.engine.simd.buffers import address, registers
from convproof.engine.simd.lanes import LANES, WIDTH, join, shuffle, split

_INTEGER = ir.IntType(64)


@intrinsic
def spread(_: Any, table: Any, first: Any, stride: Any, last: Any, tape: Any, run: Any) -> Any:
    """A tile whose sample j is table[first + stride·min(j, last)], for every lane of `run`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, found = address(context, builder, table, args[0], args[1]), []
        copies = getattr(run, "count", 1)
        for j in map(_INTEGER, range(tape.item.count // copies)):
            row = builder.select(builder.icmp_signed("<", j, args[3]), j, args[3])
            offset = builder.mul(row, args[2]) if j.constant else j
            found += split(builder, builder.load(builder.gep(start, [offset]))) * copies
        return join(builder, found)

    return tape.item(table, types.intp, types.intp, types.intp, tape, run), emit


@intrinsic
def transpose(_: Any, out: Any, place: Any, step: Any, source: Any, first: Any, rows: Any) -> Any:
    """For each i below WIDTH, put source[first + rows + i] at out[place + step·i].

    `rows` has a whole number on each lane, and counts floats. `out` is a strip of lanes.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, block = address(context, builder, source, args[3], args[4]), []
        offsets = builder.fptosi(args[5], ir.VectorType(_INTEGER, WIDTH))
        for lane in map(_INTEGER, range(WIDTH)):
            row = builder.gep(start, [builder.extract_element(offsets, lane)])
            block.append(builder.load(registers(builder, row, 1)[0], align=8))
        for bit in (1, 2, 4)[: WIDTH.bit_length() - 1]:  # swap this bit of the row and the column
            block = [_exchanged(builder, block, row, bit) for row in range(WIDTH)]
        for i, column in enumerate(block):
            index = builder.add(args[1], builder.mul(args[2], _INTEGER(i)))
            target = registers(builder, address(context, builder, out, args[0], index), 1)
            builder.store(column, target[0], align=8)
        return context.get_dummy_value()

    return types.none(out, types.intp, types.intp, source, types.intp, LANES), emit


@intrinsic
def add_rows(_: Any, floats: Any, first: Any, stride: Any, count: Any, sums: Any, like: Any) -> Any:
    """Add up to `count` items of `like`, which `sums` joins, to rows that may overlap."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        held = iter(split(builder, args[4]))
        for i in map(_INTEGER, range(like.pairs)):
            index, shares = builder.add(args[1], builder.mul(args[2], i)), [*islice(held, breadth)]
            with builder.if_then(builder.icmp_signed("<", i, args[3]), likely=True):
                row = registers(builder, address(context, builder, floats, args[0], index), breadth)
                before = [builder.load(place, align=8) for place in row]
                for place, value, share in zip(row, before, shares, strict=True):
                    builder.store(builder.fadd(value, share), place, align=8)
        return context.get_dummy_value()

    breadth = like.item.count
    return types.none(floats, types.intp, types.intp, types.intp, sums, like), emit


def _exchanged(builder: Any, block: list[Any], row: int, bit: int) -> Any:
    order = [(lane & ~bit | row & bit) + WIDTH * bool(lane & bit) for lane in range(WIDTH)]
    return shuffle(builder, block[row & ~bit], block[row | bit], order)
