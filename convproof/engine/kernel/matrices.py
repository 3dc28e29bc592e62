"""A layer's gradient as a matrix product, where the lanes hold the samples of one network.

Weight by weight, each sum over the samples would have to cross the lanes. So a panel of the layer's
inputs is transposed, which puts a weight on each lane, and the samples are then taken in turn. The
rows of a complex unit give P = Σ Re δ·x and Q = Σ Im δ·x, and its gradient is conj(P - iQ).

BLAS is not called, because its sums depend on its threads, and OpenBLAS ran at half this speed.
"""

from convproof.engine.kernel.arithmetic import Buffer, across, pairs_at_once, per_sample, tile_size
from convproof.engine.kernel.backprop import Places, Wiring, first_input
from convproof.engine.simd.buffers import floats_from, lanes_from, view
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.lanes import add_conjugate, add_lanes, lane_numbers
from convproof.engine.simd.moves import add_rows, transpose
from convproof.engine.simd.vectors import WIDTH

# Either way, the units that go at once times the panel make eight independent sums.
_BROAD = 4
_broad, _slim = view(_BROAD), view(1, pairs=4)
_LEAST_COLUMNS = 3  # fewer are left to the plain loops
OVERHANG = WIDTH * _BROAD  # floats past the gradient to which a panel may add zeros, or NaN
ROOM = WIDTH + WIDTH * _BROAD  # tiles past the tape's end, for padding and a panel


@jitable
def add_panels(net: Wiring, gradient: Buffer, signal: Buffer, slope: Buffer, layer: Places) -> int:
    """Add to the first weights of each unit, and return how many. The layer's outputs are lost."""
    weight = signal[first_input(net.layers, net.parts) - 1]
    for j in range(layer.first, layer.source + (layer.row + WIDTH - 1) // WIDTH * WIDTH):
        signal[j] = 0.0
    if net.bias:
        signal[layer.first] = weight
    samples, units, done = int(add_lanes(weight)), layer.end - layer.first, 0
    while layer.row - done >= _LEAST_COLUMNS:
        left = (layer.row - done + WIDTH - 1) // WIDTH
        if min(left, _BROAD) * ((units + 7) // 8) >= (units + 1) // 2:
            panel = _broad(signal, len(signal) + WIDTH, samples)
            done += _add_panel(net.parts, gradient, signal, slope, layer, done, panel)
        else:
            slim = _slim(signal, len(signal) + WIDTH, samples)
            done += _add_panel(net.parts, gradient, signal, slope, layer, done, slim)
    return min(done, layer.row)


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
    for v in range(breadth):
        if column + v * WIDTH < row:
            for sample in range(0, len(panel), WIDTH):
                first = v * WIDTH * size + sample
                transpose(
                    lanes, sample * breadth + v, breadth, inputs, first, size * lane_numbers()
                )
        else:
            for sample in range(len(panel)):
                lanes[sample * breadth + v] = 0.0
    for unit in range(layer.first, layer.end, 2 * pairs_at_once(panel)):
        deltas = across(floats_from(slope, unit, 0), 2 * size, panel)
        p = q = per_sample(0.0, across(panel, 2, panel))
        for sample in range(len(panel)):
            p, q = p + deltas[sample] * panel[sample], q + deltas[size + sample] * panel[sample]
        k, left = layer.start + (unit - layer.first) // parts * row + column, layer.end - unit
        if parts == 2:
            add_rows(gradient, k, row, left // 2, add_conjugate(p, q), panel)
        else:
            add_rows(gradient, k, 2 * row, (left + 1) // 2, p, panel)
            add_rows(gradient, k + row, 2 * row, left // 2, q, panel)
    return breadth * WIDTH
