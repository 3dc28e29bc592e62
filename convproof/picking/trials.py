"""One set of starts, trained at whatever rates a search asks for."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd

from convproof.base.progress import Progress
from convproof.study.analysis import choice
from convproof.study.analysis.summary import Tally, quantile
from convproof.study.file.spec import Setting
from convproof.study.sweep.tasks import Local, Task

_PER_DECADE = 24  # rungs, so that neighbours are 10% apart
_CLIMBS = 6  # moves of one stride toward a faster rate


def rate_at(rung: int) -> float:
    return float(f"{10 ** (rung / _PER_DECADE):.3g}")


def rung_of(rate: float) -> int:
    return round(_PER_DECADE * math.log10(rate))


@dataclass
class Meter:
    """How far the whole search has come, in runs of the usual length.

    Its length is not known ahead, so the end recedes.
    """

    trainer: Local
    progress: Progress
    expected: float
    done: float = 0

    def part(self, runs: int, length: float) -> Progress:
        """The progress of the next `runs` runs, each `length` times as long as usual."""
        before, self.done = self.done, self.done + runs * length
        self.expected = max(self.expected, self.done)
        return self.progress.shifted(before / length, self.expected / length)


@dataclass
class Trials:
    """Rows are as in a study's summary. `length` is for the meter. `suspects` rose elsewhere."""

    setting: Setting
    seeds: Sequence[int]
    meter: Meter
    length: int = 1
    suspects: Sequence[int] = ()
    runs: dict[float, pd.DataFrame] = field(default_factory=dict)
    rows: dict[float, pd.DataFrame] = field(default_factory=dict)

    def passes(self, rate: float) -> bool:
        """Whether no start rises. Where runs stop at a rise, the first one ends the trial.

        So the starts that are likeliest to rise then go first.
        """
        if rate not in self.runs:
            seeds, tables = np.array(self.seeds), []
            progress, task = self.meter.part(len(seeds), self.length), Task.of(self.setting)
            stops, trainer = "rise" in self.setting.sweep.stop, self.meter.trainer
            first = np.isin(seeds, self.risers[: trainer.threads] if stops else [])
            parts = (
                trainer.chunks(
                    task, np.full(len(part), rate), part, progress.shifted(done, len(seeds))
                )
                for part, done in ((seeds[first], 0), (seeds[~first], int(first.sum())))
            )
            for table in chain.from_iterable(parts):
                tables.append(table)
                if stops and not table["monotone"].all():
                    break
            runs = self.runs[rate] = pd.concat(tables).sort_values("seed", ignore_index=True)
            sweep = self.setting.sweep.model_copy(update={"seeds": runs["seed"].tolist()})
            tally = Tally(replace(self.setting, rates=np.array([rate]), sweep=sweep), [])
            tally.add(runs)
            self.rows[rate] = tally.summary()
        return bool(self.runs[rate]["monotone"].all())

    @property
    def risers(self) -> list[int]:
        """The starts that rose at the lowest rate where any did, the soonest first."""
        for rate in sorted(self.runs):
            if len(rose := self.runs[rate].dropna(subset="first_rise")):
                return rose.sort_values("first_rise", kind="stable")["seed"].tolist()
        return list(self.suspects)

    def run(self, rates: Iterable[float | None]) -> "Trials":
        for rate in filter(None, rates):
            self.passes(rate)
        return self

    def learns(self, rate: float) -> bool:
        """Whether the median start lowers its error without saturating."""
        return choice.fastest(self.rows[rate], self.error_start) is not None

    @property
    def summary(self) -> pd.DataFrame:
        return pd.concat([self.rows[rate] for rate in sorted(self.rows)], ignore_index=True)

    @property
    def fastest(self) -> choice.Fastest | None:
        return choice.fastest(self.summary, self.error_start)

    @property
    def error_start(self) -> float:
        return quantile(next(iter(self.runs.values()))["error_start"].to_numpy())

    def edge(self, rung: int, stride: int) -> int | None:
        """A rung that works while the next does not, near `rung`; None if none was found."""

        def works(rung: int) -> bool:
            rate = rate_at(rung)
            return self.passes(rate) and 2 * self.rows[rate]["saturated"][0] < len(self.seeds)

        rising = works(rung)
        for times in (1, 1, 2, 4, 8, 16, 32):
            last, rung = rung, rung + times * (stride if rising else -stride)
            if works(rung) != rising:
                break
        else:
            return rung if rising else None
        low, high = sorted((last, rung))
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if works(middle) else (low, middle)
        return low

    def climb(self) -> float | None:
        """Try the neighbours of the fastest rate, ever closer, until it stays the fastest."""
        for stride in (4, 2):
            for _ in range(_CLIMBS):
                if (best := self.fastest) is None:
                    return None
                tried, here = [rung_of(rate) for rate in self.rows], rung_of(best.eta)
                self.run(
                    rate_at(here + side * stride)
                    for side in (1, -1)
                    if not any(0 < side * (rung - here) <= stride for rung in tried)
                )
        return best.eta if (best := self.fastest) else None
