"""A setting's runs, a page at a time: read from the store, and trained where it lacks them.

A page holds every rate of some seeds, so that memory stays bounded however many runs there are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from convproof.model.checks import Numbers
from convproof.model.progress import SILENT, Progress
from convproof.study.spec import Setting
from convproof.study.store import Store
from convproof.study.tasks import Local, Task

PAGE_RUNS = 200_000


@dataclass(frozen=True)
class Sweeper:
    store: Store
    trainer: Local

    def pages(self, setting: Setting, progress: Progress = SILENT) -> Iterator[pd.DataFrame]:
        """Tables in order of seed and then of rate."""
        task, seeds, rates = Task.of(setting), setting.seeds, setting.rates
        key, count = task.key(), max(1, PAGE_RUNS // len(rates))
        for start in range(0, len(seeds), count):
            shifted = progress.shifted(start * len(rates), setting.runs)
            yield self._page(task, key, np.array(seeds[start : start + count]), rates, shifted)

    def _page(
        self, task: Task, key: str, seeds: Numbers, rates: Numbers, progress: Progress
    ) -> pd.DataFrame:
        found, tables = np.zeros(len(seeds) * len(rates), bool), []

        def keep(table: pd.DataFrame) -> None:
            row, column = _index(seeds, table["seed"]), _index(rates, table["eta"])
            place = np.maximum(row * len(rates) + column, 0)
            new = (row >= 0) & (column >= 0) & ~found[place]
            found[place[new]] = True
            tables.append(table[new].set_axis(place[new]))

        for table in self.store.runs(key, int(seeds[0]), int(seeds[-1])):
            keep(table)
        row, column = np.divmod(np.flatnonzero(~found), len(rates))
        if len(row):
            self.store.allow_computing()
            shifted = progress.shifted(int(found.sum()), len(found))
            for table in self.trainer.chunks(task, rates[column], seeds[row], shifted):
                self.store.add_runs(key, table)
                keep(table)
        progress.update(len(found), len(found))
        return pd.concat(tables).sort_index().reset_index(drop=True)


def _index(ordered: Numbers, values: pd.Series) -> Numbers:
    """Where each value stands in `ordered`, or -1."""
    return pd.Index(ordered).get_indexer(pd.Index(values))
