"""A layer's gradient as a matrix product, where the lanes hold the samples of one network.

Weight by weight, each sum over the samples would have to cross the lanes. So a panel of the layer's
inputs is transposed, which puts a weight on each lane, and the samples are then taken in turn. Each
weight so gets the operations of `backward`, in their order.

BLAS is not called, because its sums depend on its threads, and OpenBLAS ran at half this speed.
"""

from convproof.engine.kernel.arithmetic import Buffer, across, pairs_at_once, per_sample, tile_size
from convproof.engine.kernel.backprop import Places, Wiring, first_input
from convproof.engine.simd.buffers import floats_from, lanes_from, view
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.lanes import add_lanes, conjugate, lane_numbers, swapped
from convproof.engine.simd.moves import load_rows, prefetch_rows, store_rows, transpose
from convproof.engine.simd.vectors import WIDTH

# Either way, the units that go at once times the panel make eight independent sums.
BROAD = WIDTH // 2  # registers; four of complex numbers would not fit in AVX2's sixteen
UNITS = 8 // BROAD
_broad, _slim = view(BROAD, pairs=UNITS), view(1, pairs=8)
ROOM = WIDTH + WIDTH * BROAD  # tiles past the tape's end, for padding and a panel


@jitable
def add_panels(net: Wiring, gradient: Buffer, signal: Buffer, slope: Buffer, layer: Places) -> bool:
    """The layer's outputs are lost."""
    weight = signal[first_input(net.layers, net.parts) - 1]
    signal[layer.first], signal[layer.first + 1] = weight, 0.0  # the input of a bias
    samples, units, done = int(add_lanes(weight)), (layer.end - layer.first) // net.parts, 0
    while done < layer.row:
        left = (layer.row - done + WIDTH - 1) // WIDTH
        if min(left, BROAD) * ((units + 7) // 8) >= (units + UNITS - 1) // UNITS:
            panel = _broad(signal, len(signal) + WIDTH, samples)
            done += _add_panel(net.parts, gradient, signal, slope, layer, done, panel)
        else:
            slim = _slim(signal, len(signal) + WIDTH, samples)
            done += _add_panel(net.parts, gradient, signal, slope, layer, done, slim)
    return True


@jitable
def _add_panel(
    parts: int,
    gradient: Buffer,
    signal: Buffer,
    slope: Buffer,
    layer: Places,
    column: int,
    panel: Buffer,
) -> int:
    """The weights from `column` on. `panel` has an item for each sample."""
    breadth, size, row = tile_size(panel), WIDTH * tile_size(signal), layer.row
    lanes, inputs = lanes_from(panel, 0, 0), floats_from(signal, layer.source + column, 0)
    for v in range(min(breadth, (row - column + WIDTH - 1) // WIDTH)):
        for sample in range(0, len(panel), WIDTH):
            first = v * WIDTH * size + sample
            transpose(lanes, sample * breadth + v, breadth, inputs, first, size * lane_numbers())
    k, units = layer.start + column, pairs_at_once(panel)
    for unit in range(layer.first, layer.end, parts * units):
        deltas = across(floats_from(slope, unit, 0), parts * size, panel)
        sums = load_rows(gradient, k, row, panel) if len(gradient) else per_sample(0.0, deltas)
        if WIDTH == 4:  # so few samples cannot hide the wait for a large layer's next rows
            prefetch_rows(gradient, k + units * row, row, panel)
        for sample in range(len(panel)):
            x = panel[sample]
            if parts == 2:
                sums = sums + deltas[sample] * conjugate(x) + deltas[size + sample] * swapped(x)
            else:
                sums = sums + deltas[sample] * x
        store_rows(gradient, k, row, ((layer.end - unit) // parts, row - column), sums, panel)
        k += units * row
    return breadth * WIDTH
