"""Prove, step by step, that the exact error of the computed weights falls.

The computed error is within τ of the exact one, so a fall by more than the τ of both points is a
true fall. Unlike the allowance of `rounding.py`, τ is a bound: docs/theory/proved-steps.md proves
it. It is worked out for all weights within 1 of a point, and used until the run has left them.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import Mask, Number, anywhere, maximum, minimum, where
from convproof.engine.kernel.memory import Bench, Plan, Row
from convproof.engine.kernel.rounding import widest_row
from convproof.engine.printing.accuracy import LARGEST, UNIT, Accuracy, accuracy
from convproof.engine.simd.jit import jitable
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.scope import ANY, Scope
from convproof.model.training import Training

_SQUARED = Scope({"name": ANY, "penalty": ANY}, batches={"size": ANY, "order": ANY})
_CROSS_ENTROPY = replace(_SQUARED, loss={"name": "cross-entropy"})
_UP = 1 + 2.0**-20  # covers the rounding in τ itself, and terms of second order in u
_TINY = 1e-100  # covers underflow
REACH = 0.49  # of the steps' lengths: a rounded step is at most twice as long
_LIMIT, _SLOPE, _MOST, _CENTRE, _OWN, _GROWTH = range(len(Accuracy._fields))


def accuracies(network: Network, data: Dataset, training: Training) -> Floats:
    """A row of `Accuracy` for each layer; none if nothing is proved of such runs."""
    is_bounded = training.loss.is_squared or np.abs(data.targets).max() <= 1
    return _accuracies(network, training)[: None if is_bounded else 0].copy()


@lru_cache(maxsize=64)
def _accuracies(network: Network, training: Training) -> Floats:
    covered = _SQUARED.covers(network, training) or (
        _CROSS_ENTROPY.covers(network, training) and not network.is_complex
    )
    layers = [network.activation] * len(network.hidden) + [network.output_activation]
    rows = [accuracy(activation) for activation in layers] if covered else []
    return np.array([] if None in rows else rows, np.float64).reshape(-1, len(Accuracy._fields))


@jitable
def stride(length: Number, move: Number) -> Number:
    """What a step adds to the way. A direction whose square underflows is shorter than 1e-150."""
    return math.sqrt(move) + abs(length) * 1e-150


@jitable
def extend_proof(
    plan: Plan, bench: Bench, accepted: Mask, broken: Mask, move: Number, zero: Number
) -> None:
    """Before the monitor records the point `bench.weights`. `move` is the step's squared length."""
    s, error = bench.state, bench.total[0]
    way = s[Row.WAY] + stride(s[Row.LENGTH], move)
    level, before = maximum(error, _TINY), s[Row.TAU]
    stale = accepted & ~((way <= REACH) & (level <= s[Row.LEVEL]) & (16.0 * level >= s[Row.LEVEL]))
    if anywhere(stale & (s[Row.RUN] >= 0.0)):
        s[Row.TAU] = where(stale, _tau(plan, bench, 2.0 * level, zero), before)
        s[Row.LEVEL] = where(stale, 2.0 * level, s[Row.LEVEL])
    s[Row.WAY] = where(stale, 0.0, where(accepted, way, s[Row.WAY]))
    most = where(broken, math.inf, (error - s[Row.ERROR]) + (before + s[Row.TAU]))
    stepped = accepted & (s[Row.STEP] >= 0.0)
    fell = stepped & (most < 0.0) & (s[Row.PROVED] == s[Row.STEP])
    s[Row.PROVED] = where(fell, s[Row.PROVED] + 1.0, s[Row.PROVED])
    s[Row.RISE_BOUND] = where(stepped | broken, maximum(s[Row.RISE_BOUND], most), s[Row.RISE_BOUND])


@jitable
def _tau(plan: Plan, bench: Bench, level: Number, zero: Number) -> Number:
    """For weights within 1 of these, whose computed error is at most `level`.

    a bounds how far a layer's computed outputs are off, and x their size.
    """
    a, x, first, known = zero, zero + plan.largest_input, 0, zero + plan.largest_input <= LARGEST
    widest = zero
    for layer in range(len(plan.accuracy)):
        f, terms = plan.accuracy[layer], plan.parts * (plan.layers[layer] + 1)
        widest, first = widest_row(plan, bench.weights, layer, first, zero)
        widest = _UP * (widest + math.sqrt(float(terms)))
        total = _UP * widest * maximum(x, plan.bias)
        off = _UP * (widest * a + (terms * UNIT) * total) + _TINY
        known = known & (total + off <= f[_LIMIT]) & (widest <= LARGEST)
        own = f[_OWN] + f[_GROWTH] * total
        a = _UP * (f[_SLOPE] * off + own)
        x = _UP * (minimum(f[_CENTRE] + f[_SLOPE] * total, f[_MOST]) + own)
    outputs, sums = float(plan.layers[len(plan.layers) - 1]), plan.terms + 4.0
    if plan.cross_entropy:
        rounding = (outputs + 4.0) * (outputs + 4.0) + 2.0 * sums * (outputs + 1.0)
        tau = plan.samples * ((outputs + 1.0) * a + (UNIT * rounding) * (x + 3.0))
    else:
        misfit = plan.input_error * widest + plan.target_error
        e = a * math.sqrt(plan.terms) + _UP * math.sqrt(outputs) * misfit
        tau = e * (math.sqrt(2.0 * level) + 0.5 * e) + plan.distortion * level
    tau = _UP * (tau + (sums * UNIT) * level) + _TINY
    return where(known & (x <= LARGEST) & (tau < math.inf), tau, math.inf)
