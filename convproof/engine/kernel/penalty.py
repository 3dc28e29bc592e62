"""Add a penalty to an error and its gradient, for any number type."""

from convproof.engine.kernel.arithmetic import (
    Buffer,
    Number,
    add_product,
    dot,
    in_registers,
    per_sample,
    strands,
    where,
)
from convproof.engine.kernel.backprop import Constants, Wiring
from convproof.engine.simd.jit import jitable


@jitable
def add_decay(decay: Number, weights: Buffer, gradient: Buffer, error: Number) -> Number:
    """`error` + decay·‖W‖²."""
    w, g = in_registers(weights), in_registers(gradient)
    for i in range(len(w)):
        g[i] = g[i] + (2.0 * decay) * w[i]
    return error + decay * dot(weights, weights)


@jitable
def add_terms(
    net: Wiring,
    members: Buffer,
    share: Number,
    w: Buffer,
    gradient: Buffer,
    scratch: Buffer,
    zero: Number,
) -> tuple[Number, Number]:
    """`share` of the penalty that `net.term` gives, and the bound on its rounding.

    `members` is that of `Penalty.members`, and `scratch` starts as a copy of it.
    """
    if not net.by_group:
        return _add_each(net, in_registers(scratch), share, w, gradient, zero)
    at, total, rounding = Constants(net.fixed, zero), zero, zero
    for i in range(len(members)):
        first = members[i]
        if first >= 0:
            scratch[first] = w[i] * w[i] if first == i else scratch[first] + w[i] * w[i]
    for i in range(len(members)):
        first = members[i]
        if first == i:
            value, slope, error = net.term(scratch[i], at)
            total, rounding, scratch[i] = total + value, rounding + error, share * slope
        if first >= 0:
            gradient[i] = gradient[i] + scratch[first] * (w[i] + w[i])
    return share * total, rounding


@jitable
def _add_each(
    net: Wiring, members: Buffer, share: Number, weights: Buffer, gradient: Buffer, zero: Number
) -> tuple[Number, Number]:
    w, g = in_registers(weights), in_registers(gradient)
    nought, totals, roundings = per_sample(zero, w), zero, zero
    for strand in range(strands(weights)):
        total = rounding = nought
        for i in range(strand, len(w), strands(weights)):
            value, slope, error = net.term(w[i], Constants(net.fixed, nought))
            counts = members[i] >= 0.0
            total = total + where(counts, value, nought)
            rounding = rounding + where(counts, error, nought)
            g[i] = g[i] + where(counts, share * slope, nought)
        totals = add_product(totals, nought + share, total)
        roundings = add_product(roundings, nought + 1, rounding)
    return totals, roundings
