"""Find a proof: how many steps to follow, at what precision, and which lemma to end with.

Nothing here is trusted. A poor choice costs time or leaves a weaker verdict, and no more.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from flint import arb

from convproof.model import balls, limits
from convproof.model.methods import GradientDescent
from convproof.model.progress import SILENT, Progress
from convproof.model.wording import number
from convproof.proof.certificate import closer
from convproof.proof.certificate.file import Certificate, Claim, Limit, Proof, RunSpec
from convproof.proof.certificate.lemmas import Lemmas
from convproof.proof.certificate.linear import norm_above
from convproof.proof.certificate.orbit import Descent, Point
from convproof.proof.certificate.run import MAX_BITS, Clock, OutOfTime, Run, smooth
from convproof.proof.certificate.screen import Screen
from convproof.proof.certificate.statement import statement
from convproof.theory.problem import Problem

SECONDS = 30.0
STEPS = 2000
FIRST_STEPS, FIRST_BITS = 64, 384  # most short proofs need no more, and no compiled engine
PLAIN_BITS = 2000  # beyond this precision a tube is cheaper
TUBE_WEIGHTS = 100  # and beyond this size it is not
TUBE_BITS = 600  # what a tube's boxes may cost in all
SCOUT_STEPS = 2**20
SLOWDOWN = 1.5  # of a step in a long proof, against the quickest of the first steps

Verdict = Literal["proved", "proved-to-step", "refuted", "undecided"]


@dataclass(frozen=True)
class Certified:
    """What could be shown of one run. `reason` says it in words, as a lower-case clause."""

    verdict: Verdict
    reason: str
    certificate: Certificate | None = None
    float_rise: int | None = None  # a rise that floating point shows and that was not confirmed
    files: dict[str, Path] = field(default_factory=dict)  # "certificate" and "report", if written

    @property
    def step(self) -> int | None:
        """Where the lemma takes over, how many steps are proved, or the step that rises."""
        return self.certificate.claim.step if self.certificate else None

    @property
    def lemma(self) -> str | None:
        return self.certificate.proof.lemma if self.certificate else None

    @property
    def limit(self) -> Limit | None:
        return self.certificate.claim.limit if self.certificate else None

    def __bool__(self) -> bool:
        """Whether the run is proved for all steps."""
        return self.verdict == "proved"

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.reason}"


@dataclass
class _Attempt:
    """One pass over the steps. No step rises up to `point`."""

    bits: int
    tube: float | None = None
    point: Point | None = None
    rise: arb | None = None
    closed: closer.Closed | None = None
    ending: Literal["decided", "steps", "precision", "time"] = "precision"
    pace: float = math.inf  # the least seconds that a step took

    @property
    def step(self) -> int:
        return self.point.step if self.point else 0


@dataclass(frozen=True)
class _Forecast:
    """What floating point sees at `step`: a lemma closes, the error rises, or neither yet."""

    event: Literal["closes", "rises", "nothing"]
    step: int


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
    clock = Clock(seconds)
    lemmas = Lemmas(run, screen or Screen(Problem(run.network, run.data), run.penalty), clock)
    best, forecast = _follow(lemmas, _Attempt(FIRST_BITS), FIRST_STEPS, SILENT), None
    if best.ending in ("steps", "precision") and best.point:
        forecast = _scout(lemmas, progress)
        if forecast.event != "nothing" and forecast.step * best.pace * SLOWDOWN < clock.left:
            # Rounding sets off an instability sooner than exact arithmetic does.
            last = limits.STEPS if forecast.event == "rises" else max(steps, 2 * forecast.step)
            best = _persist(lemmas, best, forecast.step, last, progress)
        elif steps > best.step:
            best = _persist(lemmas, best, steps, steps, progress)
    result = _conclude(lemmas, best)
    if forecast is None or best.ending == "decided":
        return result
    rise = forecast.step if forecast.event == "rises" else None
    return replace(result, reason=f"{result.reason}. {_told(forecast, best)}", float_rise=rise)


def _checkpoints() -> Iterator[int]:
    step = 0
    while True:
        yield step
        step += 1 + step // 8


def _follow(lemmas: Lemmas, attempt: _Attempt, last: int, progress: Progress) -> _Attempt:
    clock = lemmas.clock
    descent, checkpoints = Descent(lemmas.run, clock, attempt.tube), _checkpoints()
    due, before = next(checkpoints), clock.spent
    try:
        with balls.precision(attempt.bits):
            for attempt.point in descent:
                attempt.pace, before = min(attempt.pace, clock.spent - before), clock.spent
                if attempt.step in (due, last):
                    progress.update(clock.spent, clock.seconds)
                    attempt.closed, due = closer.close(lemmas, attempt.point), next(checkpoints)
                if attempt.closed or attempt.step == last:
                    attempt.ending = "decided" if attempt.closed else "steps"
                    break
    except OutOfTime:
        attempt.ending = "time"
    if descent.rise is not None:
        attempt.rise, attempt.ending = descent.rise, "decided"
    return attempt


def _persist(lemmas: Lemmas, first: _Attempt, goal: int, last: int, progress: Progress) -> _Attempt:
    """Follow the run at rising precision. It should end near `goal`, and must by `last`."""
    best, bits, tube = first, *_plan(lemmas.run, first, goal)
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


def _scout(lemmas: Lemmas, progress: Progress) -> _Forecast:
    """Train in floating point, for a small part of the time that is left."""
    from convproof.engine.train import train

    run, clock = lemmas.run, lemmas.clock
    done, leave = 0, 0.9 * clock.left
    weights, method = run.network.from_components(run.start), GradientDescent(penalty=run.penalty)
    advance = partial(train, run.network, run.data, method, eta=run.eta, stop="rise", threads=1)
    with clock.paused():  # compiling is not a part of the proof
        advance(weights=weights, steps=0, progress=_Mute(progress))
    for step in (n for n in _checkpoints() if n >= FIRST_STEPS):
        if done > SCOUT_STEPS or clock.left < leave:
            break
        runs = advance(weights=weights, steps=step - done)
        if not runs.table["monotone"].iloc[0]:
            return _Forecast("rises", done + int(runs.table["first_rise"].iloc[0]))
        weights, done = runs.weights, step
        centre = [arb(x) for x in run.network.to_components(weights).tolist()]
        try:
            if closer.close(lemmas, Point(step, centre, arb.nan())):
                return _Forecast("closes", step)
        except OutOfTime:
            break
    return _Forecast("nothing", done)


class _Mute(Progress):
    """Passes on messages, such as that of compiling, but not the scout's count of runs."""

    def __init__(self, whole: Progress) -> None:
        self.whole = whole

    def say(self, message: str) -> None:
        self.whole.say(message)


def _told(forecast: _Forecast, best: _Attempt) -> str:
    if forecast.event == "nothing":
        return f"In floating point, {forecast.step:,} steps show no rise and close no lemma"
    event = "a lemma closes" if forecast.event == "closes" else "the error rises"
    told = f"In floating point {event} at step {forecast.step:,}"
    if forecast.step < best.step:
        return f"{told}, and in exact arithmetic it does not"
    needed = forecast.step * best.pace * 2 * SLOWDOWN
    return f"{told}; following it that far takes about {number(needed, 2)} s"


def _conclude(lemmas: Lemmas, best: _Attempt) -> Certified:
    plan: dict[str, Any] = {"steps": best.step, "bits": best.bits, "tube": best.tube}
    if best.closed:
        claim = Claim(verdict="proved", step=best.step, limit=best.closed.limit)
        plan |= {"lemma": best.closed.lemma, "radius": best.closed.radius}
        return _certified(lemmas.run, claim, plan)
    if best.rise is not None:
        with balls.precision():
            low, high = closer.ends(best.rise, closer.SLACK)
        rise = [max(low, 0.0), high] if high < math.inf else None
        return _certified(lemmas.run, Claim(verdict="refuted", step=best.step, rise=rise), plan)
    stopped = {
        "steps": closer.why_open(lemmas),
        "time": f"the {lemmas.clock.seconds:g} s ran out",
        "precision": "ball arithmetic cannot tell whether the next error is defined, or is larger",
    }[best.ending]
    more, radius = closer.extend(lemmas, best.point) if best.point else (0, 0.0)
    if best.step + more == 0:
        return Certified("undecided", f"no step could be checked: {stopped}")
    if more:
        plan |= {"lemma": "theorem-h", "radius": radius}
    claim = Claim(verdict="proved-to-step", step=best.step + more)
    return _certified(lemmas.run, claim, plan, f". Nothing is claimed beyond: {stopped}")


def _certified(run: Run, claim: Claim, plan: dict[str, Any], note: str = "") -> Certified:
    certificate = Certificate(claim=claim, proof=Proof(**plan), run=RunSpec.of(run))
    return Certified(claim.verdict, statement(certificate) + note, certificate)
