"""What the engine's vector operations mean on one thread: a single lane, and tiles of one sample.

A thread's memory is one column of a matrix that all threads share. They go through the same rows in
step, so a warp reads and writes adjacent addresses.
"""

from typing import Any

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.kernel import arithmetic, iteration
from convproof.engine.kernel.arithmetic import Buffer, Number
from convproof.engine.kernel.memory import Bench, laying_out
from convproof.engine.simd import buffers, lanes, moves, references, underflow, vectors

CONSTANTS = {"WIDTH": 1}


def _zero_like(value: Number) -> Number:
    return np.float64(0.0)


def _lane_numbers() -> Number:
    return 0.0


def _rows_of(
    table: Floats,
    columns: int,
    first: int,
    last: int,
    order: Buffer,
    stride: int,
    tape: Buffer,
    run: Number,
) -> Buffer:
    row = int(order[first]) if stride else first
    return table[row * columns : (row + 1) * columns]


def _transpose(out: Buffer, place: int, step: int, source: Floats, first: int, row: float) -> None:
    out[place] = source[first + int(row)]


def _rows_from(memory: Floats, row: int, size: int) -> Buffer:
    return memory[row : row + size, 0]


def _registers_from(tape: Buffer, place: int, size: int) -> Buffer:
    return tape[place : place + size]


def _sums_in(buffer: Buffer, is_first: bool) -> Buffer:
    for i in range(len(buffer) if is_first else 0):
        buffer[i] = 0.0
    return buffer


def _across(buffer: Buffer, stride: int, tape: Buffer) -> Buffer:
    return buffer


def _itself(buffer: Buffer) -> Buffer:
    return buffer


def _same_mode(mode: int = 0) -> int:
    """A GPU is not slowed by subnormal numbers."""
    return mode


def _lay_out() -> Any:
    """A tuple cannot be built in a loop, so its fields are spelt out."""
    fields = (f"memory[at[{i}] : at[{i}] + sizes[{i}], 0]" for i in range(len(Bench._fields)))
    names = {"Bench": Bench, "__name__": __name__}
    exec(f"def lay_out(memory, at, sizes):\n    return Bench({', '.join(fields)})", names)
    return names["lay_out"]


FUNCTIONS = {
    arithmetic.zero_like: _zero_like,
    arithmetic.across: _across,
    arithmetic.in_registers: _itself,
    arithmetic.inputs_of: _itself,
    laying_out(vectors.WIDTH): _lay_out(),
    buffers.sums_in: _sums_in,
    buffers.rows_from: _rows_from,
    buffers.floats_from: _rows_from,
    buffers.lanes_from: _registers_from,
    references.reference: _itself,
    lanes.lane_numbers: _lane_numbers,
    moves.rows_of: _rows_of,
    moves.transpose: _transpose,
    underflow.flush_subnormals: _same_mode,
    underflow.restore_mode: _same_mode,
}
# A device function may not return a view, unless it is inlined before types are inferred.
INLINED = {*FUNCTIONS.values(), arithmetic.itself, iteration.proposal_of}
