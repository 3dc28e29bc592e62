"""A setting's edges, kept in the store start by start.

A start's edge is found in two steps: its bracket on the grid of rates, and the narrowing of that
bracket. Each is stored apart, so the edges command and a study's `[edge]` reuse each other's work.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import pandas as pd

from convproof.base.checks import Floats, Numbers
from convproof.base.progress import SILENT, Progress
from convproof.study.analysis.edges import EdgeFinder, with_bracket
from convproof.study.analysis.summary import edges_on_grid
from convproof.study.file.schema import EdgeSpec
from convproof.study.file.spec import Setting, Study
from convproof.study.sweep.store import key_of
from convproof.study.sweep.sweeper import Sweeper, swept_starts
from convproof.study.sweep.tasks import Task

_ENDS = ["eta_edge_low", "eta_edge_high"]


def edge_table(study: Study, sweeper: Sweeper, progress: Progress = SILENT) -> pd.DataFrame:
    """One row per setting and seed, with the columns of `find_edges`."""
    precision = (study.spec.edge or EdgeSpec()).precision
    tables, done = [], 0
    total = 2 * sum(len(setting.seeds) for setting in study.settings)  # each start, in two steps
    for setting in study.settings:
        edges, count = StoredEdges(setting, sweeper, precision), len(setting.seeds)
        found = edges.on_grid(progress.shifted(done, total))
        tables.append(edges.refined(found, progress.shifted(done + count, total)))
        tables[-1].insert(0, "setting", setting.number)
        done += 2 * count
    return pd.concat(tables, ignore_index=True)


class StoredEdges:
    def __init__(self, setting: Setting, sweeper: Sweeper, precision: float) -> None:
        self.setting, self.sweeper, self.precision = setting, sweeper, precision
        self.task = Task.of(setting)
        self.task_key = self.task.key()
        self.grid_key = key_of("edges on a grid", self.task_key, setting.rates)
        self.refined_key = key_of("edges", self.task_key, precision)

    def on_grid(self, progress: Progress = SILENT) -> pd.DataFrame:
        """For each seed, the columns of `edges_on_grid`."""
        rates, seeds = self.setting.rates, np.fromiter(self.setting.seeds, np.int64)

        def scan(rows: pd.DataFrame) -> pd.DataFrame:
            verdicts = self._finder.scan(*self._starts(rows), rates, progress)
            return rows.assign(**edges_on_grid(rates, verdicts))

        if len(lacking := self.sweeper.lacking(self.grid_key, seeds)):
            for table in self._implied(lacking):
                self.sweeper.store.add_runs(self.grid_key, table)
        given, size = pd.DataFrame({"seed": seeds}), partial(self._block, len(rates))
        return self.sweeper.per_start(self.grid_key, given, scan, size, progress)

    def refined(self, starts: pd.DataFrame, progress: Progress = SILENT) -> pd.DataFrame:
        """`starts`, which has the columns of `on_grid`, with each bracket narrowed."""

        def refine(rows: pd.DataFrame) -> pd.DataFrame:
            low, high = (rows[end].to_numpy() for end in _ENDS)
            low, high = self._finder.refine(*self._starts(rows), low, high, self.precision)
            return rows.assign(low=low, high=high)

        given, size = starts[["seed", *_ENDS]], partial(self._block, 1)
        found = self.sweeper.per_start(self.refined_key, given, refine, size, progress)
        return with_bracket(starts, found["low"].to_numpy(), found["high"].to_numpy())

    def _implied(self, lacking: Numbers) -> Iterator[pd.DataFrame]:
        """Rows of `on_grid` that follow from other stored results, with no training."""
        store, rates = self.sweeper.store, self.setting.rates
        for swept, monotone in swept_starts(store, self.task_key, lacking, rates):
            yield pd.DataFrame({"seed": swept, **edges_on_grid(rates, monotone)})

    def _block(self, runs: int, seconds_per_start: float | None) -> int:
        """Starts that take a few seconds, if each has `runs` runs in training at once."""
        pace = seconds_per_start and seconds_per_start / runs
        return max(1, self.task.chunk_size(self.sweeper.trainer.threads, "cpu", pace) // runs)

    def _starts(self, rows: pd.DataFrame) -> tuple[Floats, Numbers]:
        seeds = rows["seed"].to_numpy()
        return self.task.network.to_components(self.setting.starts(seeds)), seeds

    @cached_property
    def _finder(self) -> EdgeFinder:
        task, threads = self.task, self.sweeper.trainer.threads
        problem = task.network, task.data.train, task.training
        return EdgeFinder(*problem, threads=threads, **task.sweep.ends())
