"""A setting's runs, a page at a time: read from the store, and trained where it lacks them.

A page holds every rate of some seeds, so that memory stays bounded however many runs there are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from convproof.base.checks import Floats, Numbers
from convproof.base.progress import SILENT, Progress
from convproof.study.file.spec import Setting
from convproof.study.sweep.store import Store
from convproof.study.sweep.tasks import Local, Task, paced

PAGE_RUNS = 100_000


@dataclass(frozen=True)
class Sweeper:
    store: Store
    trainer: Local
    _early: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)  # by their key

    def begin(self, setting: Setting, progress: Progress) -> None:
        """Train a first chunk, if the store is new. It stays in memory until `pages` stores it."""
        if self.store.is_new:
            task, page = Task.of(setting), next(_pages(setting.seeds, setting.rates))
            self._early[task.key()] = next(self.trainer.chunks(task, *page.missing(), progress))

    def pages(self, setting: Setting, progress: Progress = SILENT) -> Iterator[pd.DataFrame]:
        """Tables in order of seed and then of rate."""
        task, done = Task.of(setting), 0
        key = task.key()  # a hash of all the data
        for page in _pages(setting.seeds, setting.rates):
            yield self._complete(task, key, page, progress.shifted(done, setting.runs))
            done += len(page.found)

    def per_start(
        self,
        key: str,
        given: pd.DataFrame,
        extend: Callable[[pd.DataFrame], pd.DataFrame],
        size: Callable[[float | None], int],
        progress: Progress = SILENT,
    ) -> pd.DataFrame:
        """`given`, which has a row per seed in rising order, with the columns that `extend` adds.

        Rows are stored in parts of `size`, as `paced` cuts them, and are reused wherever all their
        given values agree.
        """
        tables = []
        for start in range(0, len(given), PAGE_RUNS):
            page = given.iloc[start : start + PAGE_RUNS]
            stored = self.store.runs(key, page["seed"].iloc[0], page["seed"].iloc[-1])
            known = [page.merge(table) for table in stored]
            left = page[~page["seed"].isin(pd.concat([page.iloc[:0], *known])["seed"])]
            for part in paced(len(left), size):
                self.store.allow_computing()
                progress.update(start + len(page) - len(left) + part.start, len(given))
                known.append(extend(left.iloc[part]))
                self.store.add_runs(key, known[-1])
            progress.update(start + len(page), len(given))
            tables += known
        return pd.concat(tables).drop_duplicates("seed").sort_values("seed", ignore_index=True)

    def lacking(self, key: str, seeds: Numbers) -> Numbers:
        """Those of `seeds`, which rise, that have no row under `key`."""
        stored = self.store.runs(key, seeds[0], seeds[-1], columns=["seed"])
        known = np.concatenate([seeds[:0], *(table["seed"] for table in stored)])
        return seeds[~np.isin(seeds, known)]

    def _complete(self, task: Task, key: str, page: "_Page", progress: Progress) -> pd.DataFrame:
        total = len(page.found)
        tables = [page.take(table) for table in self.store.runs(key, *page.span)]
        if (early := self._early.pop(key, None)) is not None:
            self.store.add_runs(key, early)
            tables.append(page.take(early))
        eta, seeds = page.missing()
        if len(eta):
            self.store.allow_computing()
            shifted = progress.shifted(total - len(eta), total)
            for table in self.trainer.chunks(task, eta, seeds, shifted):
                self.store.add_runs(key, table)
                tables.append(page.take(table))
        progress.update(total, total)
        runs = pd.concat(tables).sort_index().reset_index(drop=True)
        if "proved_steps" not in runs:  # they were stored before runs carried a proof
            runs = runs.assign(proved_steps=pd.array([None] * total, "Int64"), rise_bound=np.nan)
        return runs


def missing_runs(store: Store, setting: Setting) -> Iterator[tuple[Floats, Numbers, int]]:
    """For each page, the rates and seeds of the runs that the store lacks, and how many it has."""
    key = Task.of(setting).key()
    for page in _pages(setting.seeds, setting.rates):
        for table in store.runs(key, *page.span, columns=["seed", "eta"]):
            page.take(table)
        yield *page.missing(), int(page.found.sum())


def swept_starts(
    store: Store, key: str, seeds: Numbers, rates: Floats
) -> Iterator[tuple[Numbers, Numbers]]:
    """Seeds with a stored run at every rate, and which runs are monotone, as (seeds, rates)."""
    for page in _pages(seeds, rates):
        monotone = np.zeros_like(page.found)
        for table in map(page.take, store.runs(key, *page.span, ["seed", "eta", "monotone"])):
            monotone[table.index] = table["monotone"]
        if (whole := page.found.reshape(-1, len(rates)).all(axis=1)).any():
            yield page.seeds[whole], monotone.reshape(-1, len(rates))[whole]


class _Page:
    """Which runs of some seeds have been found."""

    def __init__(self, seeds: Numbers, rates: Floats) -> None:
        self.seeds, self.rates = seeds, rates
        self.span = int(seeds[0]), int(seeds[-1])
        self.found = np.zeros(len(seeds) * len(rates), bool)

    def take(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows that belong here and are new, indexed by their place."""
        row, column = _index(self.seeds, table["seed"]), _index(self.rates, table["eta"])
        place = np.maximum(row * len(self.rates) + column, 0)
        new = (row >= 0) & (column >= 0) & ~self.found[place]
        self.found[place[new]] = True
        return table.iloc[np.flatnonzero(new)].set_axis(place[new])

    def missing(self) -> tuple[Floats, Numbers]:
        row, column = np.divmod(np.flatnonzero(~self.found), len(self.rates))
        return self.rates[column], self.seeds[row]


def _pages(seeds: Sequence[int] | Numbers, rates: Floats) -> Iterator[_Page]:
    count = max(1, PAGE_RUNS // len(rates))
    for start in range(0, len(seeds), count):
        yield _Page(np.array(seeds[start : start + count], np.int64), rates)


def _index(ordered: Numbers, values: pd.Series) -> Numbers:
    """Where each value stands in `ordered`, or -1."""
    return pd.Index(ordered).get_indexer(pd.Index(values))
