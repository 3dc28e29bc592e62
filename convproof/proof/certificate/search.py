"""Find a proof: how many steps to follow, at what precision, and which lemma to end with.

Nothing here is trusted. A poor choice costs time or leaves a weaker verdict, and no more.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from flint import arb

from convproof.base import limits
from convproof.base.progress import SILENT, Progress
from convproof.base.wording import number
from convproof.formula import balls
from convproof.proof.certificate import final_lemma, mixed
from convproof.proof.certificate.certified import Certified
from convproof.proof.certificate.file import Certificate, Claim, Proof, RunSpec
from convproof.proof.certificate.float64.tube import MARGIN
from convproof.proof.certificate.float_run import Forecast, checkpoints, scout
from convproof.proof.certificate.lemmas import Lemmas
from convproof.proof.certificate.linear import norm_above
from convproof.proof.certificate.orbit import Point
from convproof.proof.certificate.run import MAX_BITS, Clock, OutOfTime, Run, smooth, working
from convproof.proof.certificate.screen import Screen
from convproof.proof.certificate.statement import statement
from convproof.theory.problem import Problem

SECONDS = 30.0
STEPS = 2000
FIRST_STEPS, FIRST_BITS = 64, 384  # most short proofs need no more, and no compiled engine
PLAIN_BITS = 2000  # beyond this precision a tube is cheaper
TUBE_WEIGHTS = 100  # and beyond this size it is not
TUBE_BITS = 600  # what a tube's boxes may cost in all
_TINY = 64  # weights times samples, up to which a step is quicker in Arb than in arrays of float64
_CAUTION = 4  # how much longer than foreseen a proof may take on a busy machine
_TIMED = 3  # steps that show whether Arb could catch up with float64
SLOWDOWN = 1.5  # of a step in a long proof, against the quickest of the first steps


@dataclass
class _Attempt:
    """One pass over the steps. No step rises up to `point`."""

    bits: int = balls.BITS
    tube: float | None = None
    float64: bool = False
    point: Point | None = None
    rise: arb | None = None
    closed: final_lemma.Closed | None = None
    ending: Literal["decided", "steps", "precision", "time", "slow"] = "precision"
    pace: float = math.inf  # the least seconds that a step took

    @property
    def step(self) -> int:
        return self.point.step if self.point else 0


def prove(
    run: Run,
    *,
    seconds: float = SECONDS,
    steps: int = STEPS,
    screen: Screen | None = None,
    progress: Progress = SILENT,
) -> Certified:
    """The strongest verdict within `seconds`. If no end is in reach, `steps` steps are checked.

    Runs of one problem may share its `screen`.
    """
    screen = screen or Screen(Problem(run.network, run.data), run.penalty)
    lemmas = Lemmas(run, screen, Clock(seconds))
    search = _Search(lemmas, steps, progress)
    if len(run.start) * len(run.data) <= _TINY:
        first = _follow(lemmas, _Attempt(FIRST_BITS), FIRST_STEPS, SILENT)
        if first.ending == "decided":
            return _conclude(lemmas, first)
    with lemmas.clock.paused():  # the activations' suprema are found once, as kernels are compiled
        covered = lemmas.floats is not None
    best = search.in_floats() if covered else None
    if best is None or best.ending == "precision":
        best = search.in_arb(best)
    if search.mixed and best.ending != "decided":
        result = _certified(run, *search.mixed)
    else:
        result = _conclude(lemmas, best)
    if (forecast := search.forecast) is None:
        return result
    rise = forecast.step if forecast.event == "rises" else None
    adds_nothing = forecast.event == "nothing" and forecast.step <= FIRST_STEPS
    if adds_nothing or (best.ending == "decided" and rise in (None, best.step)):
        return replace(result, float_rise=rise)
    return replace(result, reason=f"{result.reason}. {_told(forecast, best)}", float_rise=rise)


@dataclass
class _Search:
    lemmas: Lemmas
    steps: int
    progress: Progress
    forecast: Forecast | None = None
    mixed: tuple[Claim, Proof] | None = None

    def in_floats(self) -> _Attempt:
        """It ends for want of precision wherever Arb may do better."""
        lemmas = self.lemmas
        best = _follow(lemmas, _Attempt(float64=True), FIRST_STEPS, SILENT)
        if best.ending != "steps":
            return best
        assert best.point
        if lemmas.may_stand_still(best.point):
            exact = _follow(lemmas, _Attempt(FIRST_BITS), FIRST_STEPS, SILENT)
            if exact.ending == "decided":
                return exact
        forecast, last = self._goal(best)
        closes = forecast.event == "closes"
        # Where time may run out, the mixed claim comes first: it costs far less.
        hurried = closes and _CAUTION * forecast.step * best.pace * SLOWDOWN > lemmas.clock.left
        if hurried:
            spare = lemmas.clock.left - min(last * best.pace * SLOWDOWN, lemmas.clock.left / 2)
            self.mixed = mixed.find(lemmas, forecast.step, Clock(spare), self.progress)
        if last > best.step and not (self.mixed and last < forecast.step):
            longer = _follow(lemmas, _Attempt(float64=True), last, self.progress)
            best = longer if longer.step >= best.step else replace(best, ending=longer.ending)
        if closes and not hurried and best.ending != "decided":
            self.mixed = mixed.find(lemmas, forecast.step, lemmas.clock, self.progress)
        return best

    def in_arb(self, floats: _Attempt | None) -> _Attempt:
        """The better of `floats` and what Arb can show."""
        lemmas = self.lemmas
        if floats and floats.step > _TIMED:
            pace = _follow(lemmas, _Attempt(FIRST_BITS), _TIMED, SILENT).pace
            if floats.step * pace > lemmas.clock.left:
                return replace(floats, ending="slow", pace=pace if pace < math.inf else floats.pace)
        best = _follow(lemmas, _Attempt(FIRST_BITS), FIRST_STEPS, SILENT)
        if best.ending in ("steps", "precision") and best.point:
            forecast, last = self._goal(best)
            if forecast.event != "nothing" and last >= forecast.step:
                best = _persist(lemmas, best, forecast.goal, last, self.progress)
            elif last > max(best.step, floats.step if floats else 0):
                best = _persist(lemmas, best, last, last, self.progress)
        if floats and best.ending != "decided" and floats.step > best.step:
            return replace(floats, pace=best.pace)
        return best

    def _goal(self, first: _Attempt) -> tuple[Forecast, int]:
        """What floating point foresees, and the last step to follow at the pace of `first`."""
        lemmas = self.lemmas
        forecast = self.forecast or scout(lemmas, FIRST_STEPS, first.float64, self.progress)
        self.forecast = forecast
        if forecast.event == "nothing" or forecast.step * first.pace * SLOWDOWN > lemmas.clock.left:
            return forecast, self.steps
        rises = forecast.event == "rises"
        return forecast, limits.STEPS if rises else max(self.steps, 2 * forecast.step)


def _follow(lemmas: Lemmas, attempt: _Attempt, last: int, progress: Progress) -> _Attempt:
    clock = lemmas.clock
    descent, tries = lemmas.descent(attempt.float64, attempt.tube, MARGIN), checkpoints()
    due, began, before = next(tries), clock.spent, 0.0
    try:
        with working(attempt.bits):
            for attempt.point in descent:
                if attempt.step:  # Arb finds the first two points at once
                    took = clock.spent - before if attempt.step > 1 else clock.spent - began
                    attempt.pace = min(attempt.pace, took)
                before = clock.spent
                if attempt.step in (due, last):
                    progress.update(clock.spent, clock.seconds)
                    early, due = attempt.step < min(last, FIRST_STEPS), next(tries)
                    attempt.closed = final_lemma.close(lemmas, attempt.point, early)
                if attempt.closed or attempt.step == last:
                    attempt.ending = "decided" if attempt.closed else "steps"
                    break
    except OutOfTime:
        attempt.ending = "time"
    if descent.rise is not None and not attempt.float64:  # a refutation is left to Arb
        attempt.rise, attempt.ending = descent.rise, "decided"
    return attempt


def _persist(lemmas: Lemmas, first: _Attempt, goal: int, last: int, progress: Progress) -> _Attempt:
    """Follow the run at rising precision. It should end near `goal`, and must by `last`."""
    best, bits, tube = first, *_plan(lemmas.run, first, goal)
    if tube and last == limits.STEPS:  # an instability takes about as many bits again
        bits *= 2
    while True:
        attempt = _follow(lemmas, _Attempt(bits, tube), last, progress)
        attempt.pace = first.pace
        further = attempt.step > best.step
        if attempt.ending == "decided" or attempt.step >= best.step:
            best = attempt
        if attempt.ending != "precision" or bits == MAX_BITS:
            best.ending = attempt.ending
            return best
        growth = min(max(1.25 * goal / (attempt.step + 1), 2), 4) if further else 4
        bits = min(_whole_words(bits * growth), MAX_BITS)


def _plan(run: Run, first: _Attempt, goal: int) -> tuple[int, float | None]:
    """The precision and the tube for `goal` steps, from the bits that the first steps lost."""
    assert first.point
    with balls.precision():
        width = norm_above(w.rad() for w in first.point.weights) + arb(2) ** -first.bits
        lost = first.bits + float(width.log()) / math.log(2)
    plain = FIRST_BITS + 1.25 * goal * min(lost, first.bits) / (first.step + 1)
    if plain <= PLAIN_BITS or len(run.start) > TUBE_WEIGHTS or smooth(run.network) is None:
        return _whole_words(min(plain, 2 * PLAIN_BITS)), None
    return _whole_words(FIRST_BITS + TUBE_BITS), float(f"{min(TUBE_BITS / goal, 0.5):.1g}")


def _whole_words(bits: float) -> int:
    return 64 * math.ceil(bits / 64)


def _told(forecast: Forecast, best: _Attempt) -> str:
    if forecast.event == "nothing":
        return f"In floating point, {forecast.step:,} steps show no rise and close no lemma"
    event = "a lemma closes" if forecast.event == "closes" else "the error rises"
    told = f"In floating point {event} at step {forecast.step:,}"
    if best.ending == "decided":
        return told
    if forecast.step < best.step:
        return f"{told}; in exact arithmetic that comes later, if at all"
    needed = forecast.goal * best.pace * 2 * SLOWDOWN
    return f"{told}; to confirm that of the exact run, allow about {number(needed, 1)} s"


def _conclude(lemmas: Lemmas, best: _Attempt) -> Certified:
    plan: dict[str, Any] = {"steps": best.step, "bits": best.bits, "tube": best.tube}
    plan["float64"] = best.float64
    if best.closed:
        claim = Claim(verdict="proved", step=best.step, limit=best.closed.limit)
        plan |= {"lemma": best.closed.lemma, "radius": best.closed.radius}
        return _certified(lemmas.run, claim, Proof(**plan))
    if best.rise is not None:
        with balls.precision():
            low, high = final_lemma.ends(best.rise, final_lemma.SLACK)
        rise = [max(low, 0.0), high] if high < math.inf else None
        claim = Claim(verdict="refuted", step=best.step, rise=rise)
        return _certified(lemmas.run, claim, Proof(**plan))
    stopped = {
        "steps": best.point and final_lemma.why_open(lemmas, best.point),
        "time": f"the {lemmas.clock.seconds:g} s ran out",
        "slow": "float64 does not confirm the next step, and Arb needs more time to get there",
        "precision": "ball arithmetic cannot tell whether the next error is defined, or is larger",
    }[best.ending]
    more, radius = final_lemma.extend(lemmas, best.point) if best.point else (0, 0.0)
    if best.step + more == 0:
        return Certified("undecided", f"no step could be checked: {stopped}")
    if more:
        plan |= {"lemma": "theorem-h", "radius": radius}
    claim = Claim(verdict="proved-to-step", step=best.step + more)
    return _certified(lemmas.run, claim, Proof(**plan), f". Nothing is claimed beyond: {stopped}")


def _certified(run: Run, claim: Claim, proof: Proof, note: str = "") -> Certified:
    certificate = Certificate(claim=claim, proof=proof, run=RunSpec.of(run))
    return Certified(claim.verdict, statement(certificate) + note, certificate)
