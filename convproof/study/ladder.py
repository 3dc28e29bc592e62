"""Hold a setting's runs against the theorems that cover them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from convproof.model.checks import Numbers
from convproof.proof.rise import confirm_rise
from convproof.study.spec import Setting
from convproof.theory.conclusions import only_overflowed
from convproof.theory.guarantees import Guarantee
from convproof.theory.values import Constant

_REPLAYS = 3  # flagged runs to replay in ball arithmetic, per theorem and page
Replay = tuple[bool | None, float, int]  # the verdict of ball arithmetic, at this rate and step


@dataclass(frozen=True)
class Failure:
    """Covered runs that break one conclusion. `seed`, `eta` and `step` are of one of them.

    `confirmed` is True if ball arithmetic shows it for that run, and False if it shows that every
    flagged run was flagged for rounding alone. Otherwise it is None: the failure is only observed.
    """

    conclusion: str
    count: int
    seed: int
    eta: float
    step: int | None = None
    confirmed: bool | None = None

    def joined(self, other: "Failure") -> "Failure":
        best = max(self, other, key=lambda f: {False: 0, None: 1, True: 2}[f.confirmed])
        return replace(best, count=self.count + other.count)


@dataclass
class Rung:
    """A theorem or a user's claim on the ladder. With a `reason`, it is not applicable."""

    key: str
    title: str
    hypotheses: str
    reason: str = ""
    proved: bool = True  # False for a claim, which is only tested
    eta: float = np.nan  # the median, over starts, of the bound at the largest covered rate
    covered: int = 0
    failures: dict[str, Failure] = field(default_factory=dict)
    constants: list[Constant] = field(default_factory=list)

    @property
    def broken(self) -> list[Failure]:
        return [failure for failure in self.failures.values() if failure.confirmed is not False]

    def note(self, failure: Failure) -> None:
        before = self.failures.get(failure.conclusion)
        self.failures[failure.conclusion] = before.joined(failure) if before else failure


class TheoremJudge:
    """Fills the rung of one built-in theorem, a page at a time."""

    def __init__(self, guarantee: Guarantee, setting: Setting) -> None:
        self.guarantee, self.setting = guarantee, setting
        fault = guarantee.not_applicable
        self.rung = Rung(
            guarantee.key, guarantee.title, guarantee.hypotheses, fault.reason if fault else ""
        )

    def coverage(self, page: pd.DataFrame) -> tuple[Numbers, Numbers]:
        """For each run, the bound on its rate, and whether it is covered.

        A run that only overflowed, or left an activation's domain, is no test of a theorem.
        """
        bound = self.guarantee.eta(page)
        return bound, (page["eta"].to_numpy() < bound) & ~only_overflowed(page)

    def judge(self, page: pd.DataFrame) -> None:
        for conclusion, mask in self.guarantee.failures(page).items():
            if mask.any():
                self.rung.note(self._examine(conclusion, page[mask]))

    def describe(self, run: pd.Series) -> None:
        self.rung.constants = self.guarantee.constants_at(run)

    def _examine(self, conclusion: str, flagged: pd.DataFrame) -> Failure:
        if conclusion != "rise":
            return Failure(
                conclusion, len(flagged), int(flagged["seed"].iloc[0]), flagged["eta"].iloc[0]
            )
        return replayed(conclusion, flagged, "first_rise", self._confirm)

    def _confirm(self, seed: int, eta: float, step: int) -> Replay:
        setting = self.setting
        (start,) = setting.starts([seed])
        rose = confirm_rise(setting.network, setting.data.train, setting.method, start, eta, step)
        return rose, eta, step


def replayed(
    conclusion: str, flagged: pd.DataFrame, steps: str, confirm: Callable[[int, float, int], Replay]
) -> Failure:
    """Give `confirm` the seed, rate and step of the runs that fail earliest, by column `steps`."""
    earliest = flagged.nsmallest(_REPLAYS, steps)
    for seed, *run in zip(earliest["seed"], earliest["eta"], earliest[steps], strict=True):
        verdict, eta, step = confirm(int(seed), float(run[0]), int(run[1]))
        if verdict is not False:
            break
    if verdict is False and len(flagged) > len(earliest):
        verdict = None
    return Failure(conclusion, len(flagged), int(seed), eta, step, verdict)
