"""The safe rate: one at which the error keeps falling long after the steps that were asked for.

Training sharpens the error's surface, so the edge of a short run says little of a long one. A few
starts find the edge of the long run, and a rate with a margin below it is tested on starts that had
no say in it. A rate at which less than a share p of all starts descend passes on n starts with a
probability below pⁿ. If it fails, a lower one is tested on more starts that are also new, and the
chances of the attempts are added. The last attempt tries a fixed sequence in rising order, until
some start rises: a bad rate can then pass only if the first bad one in the sequence did.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, takewhile

import pandas as pd

from convproof.picking.options import LASTS
from convproof.picking.trials import Trials, rate_at, rung_of
from convproof.study.analysis.summary import CONFIDENCE

_ATTEMPTS = (1, 1.5, 2)  # the sizes of the sets of starts, as multiples of the first
# Rungs below the pilot's edge, then below the rate that failed, and then below the edge of the
# starts that rose. Those are the worst of many, so they bring their own margin.
_MARGINS = ((2,), (3,), (24, 4, 0))
_USUAL_FALL = 4  # rungs from the edge of a short run to that of a long one


def attempts(starts: int) -> list[int]:
    return [math.ceil(starts * multiple) for multiple in _ATTEMPTS]


def share_assured(starts: int) -> float:
    """The share of all starts that descend at the safe rate, at the usual confidence."""
    sizes, shares = attempts(starts), (thousandths / 1000 for thousandths in range(1000))
    return max(p for p in shares if sum(p**n for n in sizes) <= 1 - CONFIDENCE)


@dataclass(frozen=True, eq=False)
class Lasting:
    """`runs` are the long ones at `eta`. `rose_at` is the next rate at which any long run rose."""

    eta: float
    seeds: range
    runs: pd.DataFrame
    rose_at: float | None

    @property
    def proved_steps(self) -> "pd.Series[int] | None":
        """Each run's leading steps at which the exact error provably fell, if that is known."""
        steps = self.runs["proved_steps"]
        return None if steps.isna().any() else steps

    @property
    def runs_proved(self) -> int | None:
        """How many runs were proved to their last step."""
        steps = self.proved_steps
        return None if steps is None else int((steps == self.runs["steps"]).sum())


def lasting(pilot: Trials, edge: int, starts: int, first_seed: int) -> Lasting | None:
    """`edge` is the rung of the pilot's short runs, whose starts then find that of long ones."""
    setting = pilot.setting
    sweep = setting.sweep.model_copy(update={"steps": LASTS * setting.steps, "stop": ["rise"]})
    tried: list[Trials] = []

    def long(seeds: Sequence[int]) -> Trials:
        tried.append(Trials(replace(setting, sweep=sweep), seeds, pilot.meter, LASTS, pilot.risers))
        return tried[-1]

    found = long(pilot.seeds).edge(edge - _USUAL_FALL, stride=2)
    ends = accumulate(attempts(starts), initial=first_seed)
    for (first, end), margins in zip(pairwise(ends), _MARGINS, strict=True):
        if found is None:
            break
        edge, test = min(edge, found), long(range(first, end))
        rates = [rate_at(edge - margin) for margin in margins]
        if passed := list(takewhile(test.passes, rates)):
            eta = passed[-1]
            rose = (rate for t in tried for rate in t.runs if rate > eta and not t.passes(rate))
            return Lasting(eta, range(first, end), test.runs[eta], min(rose, default=None))
        found = rung_of(rates[0])
        if margins is _MARGINS[-2]:
            failed = test.runs[rates[0]]
            risers = long(failed.loc[~failed["monotone"], "seed"].tolist()[: len(pilot.seeds)])
            found = risers.edge(found - 1, stride=2)
    return None
