"""The table of samples, and how a tile of them gets onto the tape.

A tile that reaches past the last sample is filled up with others, whose weight in the sum is 0.
"""

from typing import Any

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import Buffer, minimum, tile_size, where
from convproof.engine.kernel.memory import ORDER, Plan
from convproof.engine.simd.buffers import lanes_from, rows_from
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.lanes import lane_numbers
from convproof.engine.simd.moves import transpose
from convproof.engine.simd.vectors import WIDTH
from convproof.model.dataset import Dataset
from convproof.model.network import Network

Pair = tuple[int, int]  # `span` is (start, end), and `shape` (columns, the weight's column)


def sample_table(network: Network, data: Dataset) -> Floats:
    """Row by row: the targets, a 1 for the weight, and the inputs. A register may overhang."""
    targets, inputs = network.to_components(data.targets), network.to_components(data.inputs)
    table = np.zeros(targets.size + len(data) + inputs.size + WIDTH)
    rows = table[:-WIDTH].reshape(len(data), -1)
    np.concatenate([targets, np.ones((len(data), 1)), inputs], axis=1, out=rows)
    return table


@jitable
def spread(rows: Buffer, signal: Buffer, count: int, shape: Pair, lanes: int) -> None:
    """Every lane gets the same samples: the first `count` of `rows`."""
    (columns, weight), size = shape, tile_size(signal)
    for i in range(columns):
        signal[i] = rows[i]
    for j in range(count * (lanes // WIDTH), size):
        lanes_from(signal, weight, size)[j] = 0.0


@jitable
def gather(
    plan: Plan, memory: Floats, signal: Buffer, span: Pair, shape: Pair, tiling: Any
) -> None:
    """Each lane gets samples of its own: the next ones, its group's, or those of its order."""
    (start, end), (columns, weight), size = span, shape, tile_size(signal)
    tape = lanes_from(signal, 0, columns * size)
    apart = 1 if tiling.lanes < WIDTH else plan.group if tiling.whole else 0
    for j in range(size):
        place, lane = start + j * WIDTH // tiling.lanes, j * WIDTH % tiling.lanes
        places = place + apart * lane_numbers()
        rows = minimum(places, end - 1)
        if plan.shuffles and not tiling.whole:
            first = plan.offsets[ORDER] + min(place, end - 1)
            rows = rows_from(memory, first * tiling.lanes + lane, 1)[0]
        for column in range(0, columns, WIDTH):
            transpose(tape, column * size + j, size, plan.table, column, rows * columns)
        tape[weight * size + j] = where(places < end, 1.0, 0.0)
