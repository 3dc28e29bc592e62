"""The memory in which one thread trains its networks, and the orders that it works to."""

from collections.abc import Callable
from enum import IntEnum, auto
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import Buffer
from convproof.engine.simd.buffers import Strip, address
from convproof.engine.simd.vectors import WIDTH, Vector
from convproof.model.network import Network

Integers = NDArray[np.int64]


class Row(IntEnum):
    """The numbers that each lane keeps about its run. Norms are kept squared.

    Those before RUN are results.
    """

    ETA = 0
    STEP = auto()  # updates made; -1 before the start has been evaluated
    EVALUATIONS = auto()
    STOP = auto()  # a `Stop`
    # At the last accepted point:
    ERROR = auto()
    GRADIENT = auto()
    # Of the run so far:
    FIRST_ERROR = auto()
    LEAST_GRADIENT = auto()
    TOLERANCE_STEP = auto()
    TARGET_STEP = auto()
    TARGET_SPENT = auto()
    RISES = auto()
    FIRST_RISE = auto()
    LAST_RISE = auto()
    LARGEST_RISE = auto()
    CURVATURE = auto()
    ARMIJO = auto()
    DESCENT = auto()
    STRETCH = auto()
    LEAST_LENGTH = auto()
    # Of the proof:
    PROVED = auto()  # leading steps at which the exact error fell
    RISE_BOUND = auto()
    TAU = auto()  # at least the rounding in the error
    # Since the start of the last tenth of the steps:
    LATE_ERROR = auto()
    LATE_SIZE = auto()
    PROMISED = auto()  # the sum of -g·ΔW
    DRIFT = auto()
    # At the end:
    ALLOWANCE = auto()
    STUCK = auto()  # the largest residual of an output whose activation is flat

    RUN = auto()  # the run's index; -1 on an idle lane
    SPENT = auto()  # evaluations up to the last accepted point
    LAST_MOVE = auto()
    LEVEL = auto()  # the largest error for which TAU holds
    WAY = auto()  # the length of the steps since TAU was worked out
    # Of the step that is being tried:
    LENGTH = auto()  # the multiple of the direction
    SLOPE = auto()  # g·d
    DIRECTION = auto()
    LAST_LENGTH = auto()  # with batches: that of the last update


class Size(IntEnum):
    """Squared norms of the weights, biases excluded. The first three are of the output layer."""

    C2 = 0  # the larger of ‖Re v‖ and ‖Im v‖, as in (A2)
    V = 1
    VINF = 2  # the largest norm of the weights that leave one unit
    INNER = 3  # from here on: the Frobenius norm of each layer between two hidden ones


class Gauge(IntEnum):
    """The last rows of a gauge, where formulas of the user's need them. Units are of rounding."""

    OUTPUT = 0  # the most that a formula model's output is off
    STEEPNESS = 1  # the most that a sample's loss changes with its outputs
    LOSS = 2  # the most that a sample's loss is off
    PENALTY = 3  # the most that the penalty is off


class Stop(IntEnum):
    """Why a run ended."""

    RUNNING = 0
    STEPS = auto()
    TOLERANCE = auto()
    TARGET = auto()
    RISE = auto()
    NON_FINITE = auto()
    ZERO_GRADIENT = auto()
    ROUNDING = auto()
    NON_FINITE_TRIAL = auto()


class Bench(NamedTuple):
    """Buffers, in the order in which they lie in memory. Those before `gauge` hold results."""

    state: Buffer  # by `Row`
    peaks: Buffer  # by `Size`: the largest so far
    prefix: Buffer  # the peaks as they stood after the first rise
    gauge: Buffer  # for each layer, the largest |output| and |slope| at `weights`; `Gauge`
    last_gauge: Buffer  # the same at `base`
    sizes: Buffer  # by `Size`, at `weights`
    memory: Buffer
    scratch: Buffer  # for a penalty
    last_gradient: Buffer
    direction: Buffer
    weights: Buffer  # the point being evaluated
    base: Buffer  # the last accepted point
    anchor: Buffer  # the point at which the last tenth began
    gradient: Buffer
    total: Buffer  # one row: the error. It follows `gradient`, so that one loop sums both.
    partial: Buffer  # those two over one group of samples
    partial_gauge: Buffer
    proposal: Buffer  # the next direction, for the lanes that accept their step; free meanwhile
    saved_memory: Buffer
    order: Buffer  # of the samples in this epoch, if they are shuffled: see `orders.py`
    opening: Buffer  # the first of those above, as far as a run reads them before it writes


PEAKS, GAUGE, SCRATCH, WEIGHTS, BASE, GRADIENT, ORDER, OPENING = map(
    Bench._fields.index,
    ("peaks", "gauge", "scratch", "weights", "base", "gradient", "order", "opening"),
)
PARTIAL, PARTIAL_GAUGE = map(Bench._fields.index, ("partial", "partial_gauge"))
SIGNAL, SLOPE = OPENING + 1, OPENING + 2  # the tape follows the bench


class Stepping(NamedTuple):
    """A method, as constants of a compiled kernel."""

    iterate: Callable[..., None]  # one step, or one epoch of batches
    propose: Callable[..., Any]  # fills the direction, and returns the step
    accepts: Callable[..., Any]
    steepest: bool  # the direction is -g, so it need not be measured or remembered
    searches: bool
    in_place: bool  # each direction is taken, and `propose` can write it over the last
    recalls_gradient: bool  # whether anything looks at the last one
    is_blind: bool  # it steps along -g by a length that is known before, so `single.py` can do it


class Plan(NamedTuple):
    """What a kernel is told at run time, so that one compilation serves every size."""

    layers: Integers
    parts: int
    bias: int
    offsets: Integers  # the first row of each buffer of `Bench` and of the tape, and the end
    lengths: Integers
    tape: int  # its length, in tiles
    fed_layers: Integers  # `layers` and `bias` as the samples need them: see `factor.py`
    fed_bias: int
    table: Floats  # see `samples.py`
    samples: int
    group: int  # samples that are summed in order; see `evaluation.py`
    few: int  # up to so many runs borrow the other lanes; see `lending.py`
    lanes: int  # floats in a row of the memory: see `Arrangement`
    batch: int
    shuffles: bool
    # The model's formulas, the loss and the penalty:
    constants: Floats
    members: Integers  # see `Penalty.members`; empty unless the penalty is a formula
    # The method:
    settings: Floats
    fixed: Floats  # the parts of its formulas that depend on options alone
    places: Integers  # by `PLACES` and component; empty if no formula needs it
    penalty: float
    shrink: float
    skips: bool  # the steps of a run whose weights stay as they are
    # When to stop:
    steps: float
    tolerance: float  # squared
    target: float
    stop_at_tolerance: bool
    stop_at_target: bool
    stop_at_rise: bool
    # The monitor:
    late: float  # the step at which the last tenth begins
    terms: float  # summands in the error
    largest_input: float
    scales: Floats  # a row per layer: see `rounding.Scale`
    accuracy: Floats  # a row of `Accuracy` per layer; empty if nothing is proved
    input_error: float  # these three are those of a `Fed`
    target_error: float
    distortion: float
    cross_entropy: bool
    measures: bool  # whether any row of the gauge is measured
    every: int  # steps between points of the history; 0 for none


class Work(NamedTuple):
    """The runs of one call, which all threads share."""

    starts: Floats  # (runs, components)
    eta: Floats
    order_seeds: Integers
    blank: Floats  # the `opening` of a run that has not begun
    kept: Integers  # the rows of the memory that are results
    results: Floats  # (those rows, runs)
    finals: Floats  # (runs, components)
    history: Floats  # (runs, points, 5): the rows of `HISTORY`, and ‖W‖²


def arrange(
    network: Network, lanes: int, tape: int, steepest: bool, **given: int
) -> tuple[Integers, Integers]:
    """The `offsets` and `lengths` of a plan. `given` are the lengths that are not the weights'."""
    size, depth = network.size * network.parts, len(network.layers) - 1
    rows = dict.fromkeys(Bench._fields, size)
    rows["state"] = len(Row)
    rows["peaks"] = rows["prefix"] = rows["sizes"] = Size.INNER + max(depth - 2, 0)
    rows["total"], rows["opening"] = 1, 0
    rows |= given
    for copy, original in (
        ("last_gauge", "gauge"),
        ("partial_gauge", "gauge"),
        ("saved_memory", "memory"),
    ):
        rows[copy] = rows[original]
    lengths = np.array([*rows.values(), tape, tape], np.int64)
    room = lengths + -lengths % max(WIDTH // lanes, 1)  # so that each buffer starts a register
    offsets = np.concatenate([[0], np.cumsum(room)])
    offsets[OPENING], lengths[OPENING] = 0, offsets[SCRATCH + 1 if steepest else WEIGHTS]
    return offsets, lengths


@cache
def laying_out(lanes: int) -> Any:
    """(memory, offsets, lengths) -> the `Bench`, if a row of the memory has so many floats."""
    strip = Strip(Vector(lanes // WIDTH))
    result = types.BaseTuple.from_types([strip] * SIGNAL, Bench)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory, *tables = signature.args
        offsets, lengths = (
            context.make_array(t)(context, builder, a).data
            for t, a in zip(tables, args[1:], strict=True)
        )
        strips = []
        for i in range(SIGNAL):
            first, size = (builder.load(cgutils.gep(builder, t, i)) for t in (offsets, lengths))
            index = builder.mul(first, first.type(strip.item.floats))
            members = address(context, builder, memory, args[0], index), size
            strips.append(cgutils.make_anonymous_struct(builder, members))
        return context.make_tuple(builder, result, strips)

    def lay_out(_: Any, memory: Any, offsets: Any, lengths: Any) -> Any:
        return result(memory, offsets, lengths), emit

    return intrinsic(lay_out)
