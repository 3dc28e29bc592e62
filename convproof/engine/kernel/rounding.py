"""How far rounding can move the computed error. Only a larger increase counts as a rise.

With u = 2⁻⁵³, let u·a bound the rounding in a layer's outputs, and x their size. Through a layer
whose largest row sum of |Re w| + |Im w| is N, and whose slopes are at most f1,

    a ← f1·N·(a + (κ·fan_in + 1)·x) + 8·x_out.

Those row sums multiply, far faster than real rounding does. Unchecked, they would excuse every rise
of a deep network, or of one whose weights blow up. So a is held to 2²⁶ times the layer's own part:
8·x_out for tanh and the logistic function, and otherwise what it would be if a had been 0 before.

Over k terms, the residuals are then off by e = u·a·√k, and E by τ = e(√(2E) + e) + (k + 3)·u·E.
The last term covers the sum, and the rounding of each residual and its square.
For another loss, ‖∂loss/∂y‖ takes the place of √(2E) where it is larger. A loss, a penalty or a
model that is a formula adds the running bound on its own rounding, since its terms can cancel.
This is an estimate and not a proof: a rise that matters is confirmed in ball arithmetic.
"""

import math
from enum import IntEnum
from functools import lru_cache

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import (
    Buffer,
    Number,
    add_up,
    magnitude,
    maximum,
    minimum,
    where,
)
from convproof.engine.kernel.memory import Gauge, Plan
from convproof.engine.printing.accuracy import UNIT
from convproof.engine.printing.printer import as_numpy
from convproof.engine.simd.jit import jitable
from convproof.formula import balls
from convproof.model.activation import Activation, T
from convproof.model.network import Network

_UNDERFLOW = 1e-300  # below this, rounding is no longer relative
_OUTPUT, _STEEPNESS, _LOSS, _PENALTY = (row.value for row in Gauge)
_AMPLIFICATION = 2.0**26  # half of the digits
_EXACT_BITS = 512
_FLAT = 1e-3  # a slope below this share of the activation's usual one counts as flat


class Scale(IntEnum):
    """What the monitor knows of a layer's activation."""

    MEASURED = 0  # 1 if its size and slope are read off the tape, and 0 if the next two hold
    SIZE = 1  # if measured: the least size to assume, which covers cancellation in the formula
    SLOPE = 2
    FLAT = 3


_HOLOMORPHIC = 1, 2, 0, _FLAT  # never bounded, and the parts of a value can cancel
_KNOWN = {"tanh": (0, 1, 1, _FLAT), "logistic": (0, 1, 0.25, _FLAT / 4), "identity": (1, 0, 1, 0)}


def scales(network: Network) -> Floats:
    """A row of `Scale` for each layer. A formula model has none."""
    layers = [network.activation] * len(network.hidden) + [network.output_activation]
    holomorphic = network.algebra.holomorphic
    rows = [_HOLOMORPHIC if holomorphic and not f.is_identity else _scale(f) for f in layers]
    return np.array(rows * network.is_layered, np.float64).reshape(-1, len(Scale))


@lru_cache(maxsize=256)
def _scale(activation: Activation) -> tuple[float, float, float, float]:
    for name, known in _KNOWN.items():
        if activation == Activation.of(name):
            return known
    positive = np.geomspace(1e-6, 1e3, 100)
    t = np.concatenate([-positive, [0.0], positive])
    with np.errstate(all="ignore"):
        value, slope = as_numpy(activation)(t)
        allowed = 8 * (np.abs(value) + np.abs(t * slope))
    excess = 0.0
    for i in np.flatnonzero(np.isfinite(allowed) & (np.abs(t) <= 10))[::4]:
        with balls.precision(_EXACT_BITS):
            miss = balls.below(
                abs(balls.evaluate(activation.expression, {T: t[i]}) - value[i].item())
            )
        excess = max(excess, miss / UNIT - allowed[i])
    steepest = np.max(np.abs(slope), where=np.isfinite(slope), initial=0.0)
    usual = min(steepest, np.fmax(abs(slope[len(positive)]), 1.0))
    return 1, float(excess), 0, _FLAT * float(usual)


@jitable
def least_allowance(plan: Plan, error: Number) -> Number:
    """A part of 2τ that needs no look at the weights."""
    return (2.0 * UNIT * (plan.terms + 3.0)) * abs(error)


@jitable
def allowance(plan: Plan, w: Buffer, gauge: Buffer, error: Number, zero: Number) -> Number:
    """2τ at the weights `w`: the rounding in the difference of two errors."""
    a, x, k = zero, zero + plan.largest_input, 0
    for layer in range(len(plan.scales)):
        widest, k = widest_row(plan, w, layer, k, zero)
        products = (plan.parts * plan.layers[layer] + 1) * maximum(x, plan.bias)
        x = maximum(gauge[2 * layer], plan.scales[layer, Scale.SIZE])
        slope = maximum(gauge[2 * layer + 1], plan.scales[layer, Scale.SLOPE])
        fresh = slope * widest * products + 8.0 * x
        most = _AMPLIFICATION * (fresh if plan.scales[layer, Scale.MEASURED] else 8.0 * x)
        a = minimum(fresh + slope * widest * a, most)
    steepness, own, first = math.sqrt(2.0 * abs(error)), zero, 2 * len(plan.scales)
    if len(gauge) > first:
        a = a + gauge[first + _OUTPUT]
        steepness = maximum(gauge[first + _STEEPNESS] * math.sqrt(float(plan.samples)), steepness)
        own = gauge[first + _LOSS] * plan.samples + gauge[first + _PENALTY]
    e = a * (UNIT * math.sqrt(plan.terms))
    extra = 2.0 * e * (steepness + e) + _UNDERFLOW
    if len(gauge) > first:
        extra = extra + 2.0 * UNIT * own
    # An estimate that has overflowed must not excuse anything.
    return least_allowance(plan, error) + where(extra < math.inf, extra, 0.0)


@jitable
def widest_row(plan: Plan, w: Buffer, layer: int, k: int, zero: Number) -> tuple[Number, int]:
    """The largest Σ|w| of a neuron in the layer that starts at `k`, and where the next starts."""
    widest = zero
    for _ in range(plan.layers[layer + 1]):
        end = k + plan.parts * (plan.layers[layer] + plan.bias)
        widest, k = maximum(add_up(magnitude, w, w, k, end), widest), end
    return widest, k
