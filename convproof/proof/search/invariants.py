"""Arguments that bound the weights of a run at every step, and not only at those replayed.

Fixed point. Where the gradient is exactly zero, a method that `rests` stays for ever. One
with momentum of its own, such as the heavy ball, moves on. With batches, each sample's gradient
must be zero, and then the penalty's is too. A hypothesis on every step is shown only for a run
whose last step is already at rest, and only if it is the same at each later step.

Shrinking. Let all targets be 0, let there be no biases, and let g be monotone with g(0) = 0. Then
μ'(S) = k·S with 0 ≤ k ≤ g1², in each part of each output. So a step of gradient descent multiplies
each output neuron's weights by I - ηA, where A is symmetric and 0 ≤ A ≤ g1²·κQM·f0² + 2·penalty.
If η times that is at most 2, their norm never grows. A run that stays real has κ = 1.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import sympy as sp
from flint import arb

from convproof.model.activation import Activation, T
from convproof.model.network import Network
from convproof.model.scope import DESCENT
from convproof.model.training import Training
from convproof.proof.search.record import Recorder
from convproof.proof.search.witness import Witness
from convproof.theory.claims.comparisons import Comparison
from convproof.theory.claims.formulas import Formulas
from convproof.theory.symbols import STEP, M, Q, eta, f0, g1, kappa, penalty
from convproof.theory.theorem import Theorem

NOT_NEEDED, FIXED_POINT, SHRINKING = "not-needed", "fixed-point", "shrinking"


@dataclass(frozen=True)
class Invariant:
    """`peaks` encloses the least bounds that hold at every step. Those in `shown` do hold."""

    kind: str
    peaks: dict[str, arb]
    shown: dict[str, arb]
    conditions: tuple[Comparison, ...] = ()  # that the argument rests on


def find_invariant(claim: Theorem, witness: Witness, record: Recorder) -> Invariant | None:
    """An argument that covers all the steps after the latest in `record`, which is on balls."""
    net, training = witness.shape, claim.training
    if not record.peaks and not claim.always:
        return Invariant(NOT_NEEDED, {}, {})
    if _is_at_rest(claim, record):
        return Invariant(FIXED_POINT, dict(record.peaks), dict(record.peaks))
    if witness.lands or witness.targets.any() or witness.offsets[1] or claim.always:
        return None
    if not can_shrink(net, training) or record.peaks.keys() - {"c2", "V", "Vinf"}:
        return None
    condition = shrinking_condition(stays_real(witness), bool(training.penalty))
    scope = record.scope(Formulas({}))
    if not condition.holds(*scope.sides(condition)):
        return None
    top: arb = record.size("V", record.start.weights)
    peaks = {name: peak.union(top) for name, peak in record.peaks.items()}
    return Invariant(SHRINKING, peaks, dict.fromkeys(peaks, top), (condition,))


def _is_at_rest(claim: Theorem, record: Recorder) -> bool:
    move, method = record.move, claim.training.method
    slopes = [*move.after.gradient]
    if claim.training.batches:
        slopes += [each for share in move.after.shares for each in np.ravel(share)]
    if claim.always:
        named = claim.formulas(record.network).needs(*(x for c in claim.always for x in c.sides))
        is_same = method.timeless and method.memoryless and move.after is move.before
        if not is_same or claim.training.batches or named & {STEP["n"], STEP["N"]}:
            return False
    return method.rests and all(slope.is_zero() for slope in slopes)


@cache
def shrinking_condition(real: bool, penalised: bool) -> Comparison:
    curvature = g1**2 * (1 if real else kappa) * Q * M * f0**2
    bound = 2 / (curvature + 2 * penalty if penalised else curvature)
    return Comparison(eta, "<=", bound, f"eta <= {bound}")


def can_shrink(network: Network, training: Training) -> bool:
    """Whether the shrinking argument applies, given zero targets and a small enough rate."""
    _, core = network.output_activation.expression.as_coeff_Mul()
    if core.func in (sp.tanh, sp.atan, sp.erf):
        _, core = core.args[0].as_coeff_Mul()
    has_shape = network.hidden and not network.bias
    return bool(core == T and has_shape and DESCENT.covers(network, training))


def stays_real(witness: Witness) -> bool:
    """Whether no signal or weight of a split-complex run can gain an imaginary part."""
    net, numbers = witness.shape, (witness.inputs, witness.targets, witness.start)
    is_real = not any(np.imag(array).any() for array in numbers)
    return keeps_reals(net) and is_real and not any(witness.offsets)


def keeps_reals(network: Network) -> bool:
    return fixes_zero(network.activation) and fixes_zero(network.output_activation)


def fixes_zero(activation: Activation) -> bool:
    return bool(activation.at_zero() == 0)
