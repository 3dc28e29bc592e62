"""Choose a lemma and its radius at one point of a run, and state what follows.

Floats only propose. What is stated is a little weaker than what the balls showed, so that it
still holds on a machine whose floats propose slightly different eigenvectors.
"""

import math
from dataclasses import dataclass

import numpy as np
from flint import arb

from convproof.base.checks import Floats
from convproof.engine.hessian import hessians
from convproof.formula import balls
from convproof.proof.certificate.file import Limit
from convproof.proof.certificate.float64 import curvature
from convproof.proof.certificate.float64.tube import Sphere
from convproof.proof.certificate.lemmas import Lemmas
from convproof.proof.certificate.linear import UNIT
from convproof.proof.certificate.orbit import Point
from convproof.proof.certificate.screen import MOST_STEPS
from convproof.proof.certificate.verify import reach
from convproof.theory.problem import NotApplicable

SLACK = 1e-5  # the share by which a stated bound is weaker than the computed one
FLOAT_SLACK = 0.1  # the same, where the gradient and the Hessian were enclosed in float64
_FASTEST = 2e-7  # seconds per sample and entry of a Hessian in balls


@dataclass(frozen=True)
class Closed:
    lemma: str
    radius: float
    limit: Limit


def close(lemmas: Lemmas, point: Point, early: bool = False) -> Closed | None:
    """A proof for all steps after `point`, if a lemma gives one.

    An `early` try spares the Hessian where the trapping lemma applies, which mostly closes soon.
    """
    run, centre = lemmas.run, [float(w) for w in point.weights]
    if not all(map(math.isfinite, centre)):
        return None
    with balls.precision(), np.errstate(all="ignore"):
        slope, slack = lemmas.error_and_slope(point)[1], SLACK
        row = run.network.from_components(np.array([centre]))
        if slope.is_zero():
            lemma, radius = "fixed-point", 0.0
        elif radius := float(lemmas.screen.trap_radius(row, run.eta)[0]):
            lemma = "trapping"
        elif early and not isinstance(lemmas.screen.trap, NotApplicable):
            return None
        elif radius := _convex_radius(lemmas, point, np.array(centre), balls.above(slope)):
            lemma = "strongly-convex"
            slack = FLOAT_SLACK if isinstance(point.weights, Sphere) else SLACK
        else:
            return None
        closing = lemmas.close(lemma, point, radius)
        if closing is None or not closing.distance * (1 + slack) <= radius:
            return None
        factor = balls.above(closing.factor + slack * closing.factor * (1 - closing.factor))
        bound, error = balls.above(reach(closing, point, centre) * (1 + slack)), ends(closing.error)
    if not (factor < 1 and math.isfinite(bound + sum(error))):
        return None
    error[0] = max(error[0], 0.0)
    return Closed(lemma, radius, Limit(weights=centre, radius=bound, factor=factor, error=error))


def _convex_radius(lemmas: Lemmas, point: Point, centre: Floats, slope: float) -> float:
    """Twice the radius that the Hessian at `centre` asks for; 0 if balls would surely fail."""
    run = lemmas.run
    if isinstance(point.weights, Sphere) and (floats := lemmas.floats):
        room = _room(curvature.hessian(floats, floats.at(centre))[0], run.eta)
        return room and 2 * (slope / room + float(point.weights.radius))
    if (
        lemmas.convex_fault(point)
        or len(run.data) * len(centre) ** 2 * _FASTEST > lemmas.clock.left
    ):
        return 0.0

    def hessian(weights: Floats) -> Floats:
        row = run.network.from_components(weights[np.newaxis])
        matrix: Floats = hessians(run.network, run.data, row, run.penalty)[0]
        return matrix

    here = hessian(centre)
    if not (room := _room(here, run.eta)):
        return 0.0
    radius = max(2 * slope / room, 1e-30)
    # An enclosure over the box is far wider than the change at one of its corners.
    return radius if 4 * np.linalg.norm(hessian(centre + radius) - here) < room else 0.0


def _room(hessian: Floats, eta: float) -> float:
    """How far the eigenvalues are inside (0, 2/η); 0 if they are not clearly inside."""
    values = np.linalg.eigvalsh(np.nan_to_num(hessian, posinf=0.0, neginf=0.0))
    room = float(min(values[0], 2 / eta - values[-1]))
    return room if room > 1e-9 * abs(values[-1]) else 0.0


def extend(lemmas: Lemmas, point: Point) -> tuple[int, float]:
    """How many steps after `point` Theorem H covers, and the radius at which it does."""
    run = lemmas.run
    row = run.network.from_components(np.array([[float(w) for w in point.weights]]))
    steps, radius = lemmas.screen.horizon_and_radius(row, run.eta, float(point.error))
    if not steps[0] > 0:
        return 0, 0.0
    with balls.precision():
        covered = min(lemmas.horizon(point, float(radius[0])), int(MOST_STEPS))
    return min(covered, int(steps[0])), float(radius[0])


def ends(value: arb, slack: float = 0.0) -> list[float]:
    """Floats around `value`, with a margin unless it is exact."""
    wide = value + UNIT * (value.rad() + slack * abs(value))
    return [balls.below(wide), balls.above(wide)]


def why_open(lemmas: Lemmas, point: Point) -> str:
    """Why the run was not proved for all steps, as a clause."""
    trap, convex = lemmas.screen.trap, lemmas.convex_fault(point)
    if not (isinstance(trap, NotApplicable) or convex):
        return "neither the trapping lemma nor the strongly convex lemma closed"
    first, second = (
        f"does not apply ({fault.reason})" if isinstance(fault, NotApplicable) else "did not close"
        for fault in (trap, convex)
    )
    return f"the trapping lemma {first}, and the strongly convex lemma {second}"
