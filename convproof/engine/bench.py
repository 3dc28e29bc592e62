"""The memory in which one thread trains WIDTH networks, and the orders that it works to."""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convproof.engine.arithmetic import Buffer, jitable
from convproof.engine.backprop import tape_length
from convproof.engine.lanes import SAMPLES
from convproof.engine.strips import lanes_at, tiles_at
from convproof.model.checks import Floats
from convproof.model.network import Network

Integers = NDArray[np.int64]


class Row(IntEnum):
    """The numbers that each lane keeps about its run. Norms are kept squared."""

    RUN = 0  # the run's index; -1 on an idle lane
    ETA = auto()
    STEP = auto()  # updates made; -1 before the start has been evaluated
    EVALUATIONS = auto()
    SPENT = auto()  # evaluations up to the last accepted point
    STOP = auto()  # a `Stop`
    # At the last accepted point:
    ERROR = auto()
    GRADIENT = auto()
    # Of the step that is being tried from it:
    LENGTH = auto()  # the multiple of the direction
    SLOPE = auto()  # g·d
    DIRECTION = auto()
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
    LAST_MOVE = auto()
    # Since the start of the last tenth of the steps:
    LATE_ERROR = auto()
    LATE_SIZE = auto()
    PROMISED = auto()  # the sum of -g·ΔW
    DRIFT = auto()
    # At the end:
    ALLOWANCE = auto()
    STUCK = auto()  # the largest residual of an output whose activation is flat


class Size(IntEnum):
    """Squared norms of the weights, biases excluded. The first three are of the output layer."""

    C2 = 0  # the larger of ‖Re v‖ and ‖Im v‖, as in (A2)
    V = 1
    VINF = 2  # the largest norm of the weights that leave one unit
    INNER = 3  # from here on: the Frobenius norm of each layer between two hidden ones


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
    """Buffers, in the order in which they lie in memory. Those before `last_gauge` are results."""

    state: Buffer  # by `Row`
    peaks: Buffer  # by `Size`: the largest so far
    prefix: Buffer  # the peaks as they stood after the first rise
    gauge: Buffer  # for each layer, the largest |output| and |slope| at `weights`
    last_gauge: Buffer  # the same at `base`
    sizes: Buffer  # by `Size`, at `weights`
    weights: Buffer  # the point being evaluated
    base: Buffer  # the last accepted point
    anchor: Buffer  # the point at which the last tenth began
    gradient: Buffer
    total: Buffer  # one row: twice the error. It follows `gradient`, so one loop sums both.
    partial: Buffer  # the gradient over one group of samples
    partial_total: Buffer
    last_gradient: Buffer
    direction: Buffer
    proposal: Buffer  # the next direction, for the lanes that accept their step
    memory: Buffer
    saved_memory: Buffer
    signal: Buffer
    slope: Buffer


GAUGE, LAST_GAUGE, WEIGHTS, BASE, GRADIENT, PARTIAL, SIGNAL = map(
    Bench._fields.index, ("gauge", "last_gauge", "weights", "base", "gradient", "partial", "signal")
)


class Rules(NamedTuple):
    """A method, as constants of a compiled kernel."""

    direction: Callable[..., None]
    step: Callable[..., Any]
    steepest: bool  # the direction is -g, so it need not be measured or remembered
    searches: bool


class Plan(NamedTuple):
    """What a kernel is told at run time, so that one compilation serves every size."""

    layers: Integers
    bias: int
    offsets: Integers  # the first row of each buffer of `Bench`, and the end
    # The data: `groups` groups of up to `group_tiles` tiles, `tiles` in all.
    data: Floats
    tiles: int
    group_tiles: int
    by_sample: bool  # all lanes hold one network, and each lane one group of samples
    # The method:
    settings: Floats
    penalty: float
    mu1: float
    shrink: float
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
    measures: bool  # whether any layer's gauge is measured
    every: int  # steps between points of the history; 0 for none


class Work(NamedTuple):
    """The runs of one call, which all threads share."""

    starts: Floats  # (runs, components)
    eta: Floats
    blank: Floats  # the results of a run that has not begun
    results: Floats  # (rows, runs)
    finals: Floats  # (runs, components)
    history: Floats  # (runs, points, 4)


def offsets(network: Network, memory: int) -> Integers:
    """Where each buffer starts, in rows of WIDTH floats."""
    size, depth = network.size * network.parts, len(network.layers) - 1
    rows = dict.fromkeys(Bench._fields, size)
    rows["state"] = len(Row)
    rows["peaks"] = rows["prefix"] = rows["sizes"] = Size.INNER + max(depth - 2, 0)
    rows["gauge"] = rows["last_gauge"] = 2 * depth
    rows["total"] = rows["partial_total"] = 1
    rows["memory"] = rows["saved_memory"] = memory * size
    rows["signal"] = rows["slope"] = SAMPLES * tape_length(network.layers, network.parts)
    return np.cumsum([0, *rows.values()], dtype=np.int64)


@jitable
def lay_out(memory: Floats, at: Integers) -> Bench:
    size, sizes, gauges = at[WEIGHTS + 1] - at[WEIGHTS], at[2] - at[1], at[GAUGE + 1] - at[GAUGE]
    kept, tape = at[17] - at[16], (at[SIGNAL + 1] - at[SIGNAL]) // SAMPLES
    return Bench(
        state=lanes_at(memory, 0, at[1]),
        peaks=lanes_at(memory, at[1], sizes),
        prefix=lanes_at(memory, at[2], sizes),
        gauge=lanes_at(memory, at[3], gauges),
        last_gauge=lanes_at(memory, at[4], gauges),
        sizes=lanes_at(memory, at[5], sizes),
        weights=lanes_at(memory, at[6], size),
        base=lanes_at(memory, at[7], size),
        anchor=lanes_at(memory, at[8], size),
        gradient=lanes_at(memory, at[9], size),
        total=lanes_at(memory, at[10], 1),
        partial=lanes_at(memory, at[11], size),
        partial_total=lanes_at(memory, at[12], 1),
        last_gradient=lanes_at(memory, at[13], size),
        direction=lanes_at(memory, at[14], size),
        proposal=lanes_at(memory, at[15], size),
        memory=lanes_at(memory, at[16], kept),
        saved_memory=lanes_at(memory, at[17], kept),
        signal=tiles_at(memory, at[18], tape),
        slope=tiles_at(memory, at[19], tape),
    )
