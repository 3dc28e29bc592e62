"""Between the rows of a table and the lanes."""

import operator
from itertools import islice
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from convproof.engine.kernel import arithmetic
from convproof.engine.simd.buffers import Strip, address, registers
from convproof.engine.simd.vectors import LANES, WIDTH, Vector, join, shuffle, split

_INTEGER = ir.IntType(64)
_BITS = (1, 2, 4)[: WIDTH.bit_length() - 1]  # of a lane's number


class Rows(types.Type):  # type: ignore[misc]
    """Rows of a table. Item i is the tile of their column i, each row on `copies` registers."""

    def __init__(self, item: Any, copies: int) -> None:
        self.item, self.copies = item, copies
        super().__init__(f"rows({item}, {copies})")


class Beside(Strip):
    """A tape whose inputs stay in `Rows`."""

    def __init__(self, tape: Strip, rows: Rows) -> None:
        super().__init__(tape.item, tape.pairs)
        self.rows, self.name = rows, f"beside({tape}, {rows})"


_FLOATS = types.CPointer(types.float64)


@register_model(Rows)
class _RowsModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Rows) -> None:
        rows = [(f"row{j}", _FLOATS) for j in range(kind.item.count // kind.copies)]
        super().__init__(manager, kind, rows)


@register_model(Beside)
class _BesideModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Beside) -> None:
        members = [("data", _FLOATS), ("size", types.intp), ("rows", kind.rows)]
        super().__init__(manager, kind, members)


@intrinsic
def rows_of(
    _: Any,
    table: Any,
    columns: Any,
    first: Any,
    last: Any,
    order: Any,
    stride: Any,
    tape: Any,
    run: Any,
) -> Any:
    """For each place from `first` up to `last`, and then for `last` again, a row of the table.

    It is row order[stride·place] or, if `stride` is 0, the place's own. It serves all of `run`.
    """
    kind = Rows(tape.item, getattr(run, "count", 1))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows, is_ordered = [], builder.icmp_signed("!=", args[5], _INTEGER(0))
        for j in range(kind.item.count // kind.copies):
            place = builder.add(args[2], _INTEGER(j))
            place = builder.select(builder.icmp_signed("<", place, args[3]), place, args[3])
            entry = address(context, builder, order, args[4], builder.mul(place, args[5]))
            row = builder.select(is_ordered, builder.fptosi(builder.load(entry), _INTEGER), place)
            rows.append(address(context, builder, table, args[0], builder.mul(row, args[1])))
        return cgutils.make_anonymous_struct(builder, rows)

    return kind(table, *[types.intp] * 3, order, types.intp, tape, run), emit


@intrinsic
def beside(_: Any, tape: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        members = [*cgutils.unpack_tuple(builder, args[0]), args[1]]
        return cgutils.make_anonymous_struct(builder, members)

    return Beside(tape, rows)(tape, rows), emit


type_callable(operator.getitem)(lambda _: lambda s, i: s.item if isinstance(s, Rows) else None)
type_callable(arithmetic.inputs_of)(lambda _: lambda tape: getattr(tape, "rows", tape))


@lower_builtin(operator.getitem, Rows, types.Integer)
def _column(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    floats = [
        builder.load(builder.gep(row, [args[1]])) for row in cgutils.unpack_tuple(builder, args[0])
    ]
    copies = signature.args[0].copies
    return join(builder, [register for x in floats for register in split(builder, x) * copies])


@lower_builtin(arithmetic.inputs_of, Strip)
def _inputs_of(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 2) if isinstance(signature.args[0], Beside) else args[0]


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
        for bit in _BITS:
            block = [_exchanged(builder, block, row, bit) for row in range(WIDTH)]
        for i, column in enumerate(block):
            index = builder.add(args[1], builder.mul(args[2], _INTEGER(i)))
            target = registers(builder, address(context, builder, out, args[0], index), 1)
            builder.store(column, target[0], align=8)
        return context.get_dummy_value()

    return types.none(out, types.intp, types.intp, source, types.intp, LANES), emit


@intrinsic
def row_registers(_: Any, floats: Any, first: Any, stride: Any, copies: Any) -> Any:
    """WIDTH registers. The j-th starts at floats[first + stride·(j // copies)]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, found = address(context, builder, floats, args[0], args[1]), []
        for j in range(WIDTH):
            row = builder.sdiv(_INTEGER(j), args[3])
            place = registers(builder, builder.gep(start, [builder.mul(row, args[2])]), 1)
            found.append(builder.load(place[0], align=8))
        return join(builder, found)

    return Vector(WIDTH)(floats, *[types.intp] * 3), emit


@intrinsic
def add_each(_: Any, vector: Any) -> Any:
    """Of WIDTH registers: lane j gets the sum over the lanes of the j-th."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = dict(enumerate(split(builder, args[0])))
        for bit in _BITS:
            block = {
                row: builder.fadd(*(_exchanged(builder, block, r, bit) for r in (row, row | bit)))
                for row in block
                if not row & bit
            }
        return block[0]

    return LANES(vector), emit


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


def _exchanged(builder: Any, block: Any, row: int, bit: int) -> Any:
    """A row of the block, once this bit of the rows' and the columns' numbers is swapped."""
    order = [(lane & ~bit | row & bit) + WIDTH * bool(lane & bit) for lane in range(WIDTH)]
    return shuffle(builder, block[row & ~bit], block[row | bit], order)
