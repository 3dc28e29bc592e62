"""Each start's edge: scan a grid of rates, then bisect, and train no run longer than needed.

A run stops at its first rise. Under gradient descent it also stops once a theorem says that it
cannot rise: Theorem H for the steps that are left, or the trapping lemma for all of them. A small
gradient would be no such reason, since a run can leave a plateau and rise later. It stops one only
if the caller asks for that.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from convproof.base import limits
from convproof.base.checks import Floats, Numbers, real_number
from convproof.base.progress import SILENT, Progress, check_progress
from convproof.engine.kernel.memory import Row, Stop
from convproof.engine.launch import Job
from convproof.engine.train import check_orders, check_rates, check_starts, make_job
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.scope import DESCENT
from convproof.model.training import DEFAULT, Given, Training, check_length
from convproof.proof.certificate.screen import Screen
from convproof.study.analysis.edge_table import Edges
from convproof.study.analysis.summary import edges_on_grid
from convproof.theory.problem import NotApplicable, Problem

_BLOCK_NUMBERS = 2_000_000  # weights that are scanned at once
_FIRST_STAGE, _STAGE_GROWTH = 24, 3  # steps between tries of the trapping lemma
_LANES = 8  # fewer runs take about as long as so many


class EdgeFinder:
    """`options` are those of `make_job`."""

    def __init__(
        self, network: Network, data: Dataset | None, method: Given, **options: Any
    ) -> None:
        job = make_job(network, data, method, **options)
        self.job = replace(job, stop=job.stop | {"rise"})
        plain = DESCENT.covers(network, job.training)
        self.screen = Screen(Problem(network, job.data), job.training.decay) if plain else None

    def monotone(
        self, starts: Floats, eta: Floats, seeds: Numbers, progress: Progress = SILENT
    ) -> Numbers:
        """Whether each run is monotone. `starts` are real components, and `seeds` their orders'."""
        job, screen, complete = self.job, self.screen, self.job.network.from_components
        verdicts, open_runs = np.ones(len(eta), bool), np.arange(len(eta))
        left, stage, weights = job.steps, _FIRST_STAGE, starts
        while len(open_runs):
            steps = stage if self._trap_pays(len(open_runs), left - stage) else left
            # Gradient descent has no memory, so a run goes on from its weights as it would have.
            record = replace(job, steps=steps).run(
                weights, eta[open_runs], progress.silent(), seeds[open_runs]
            )
            left, stage = left - steps, stage * _STAGE_GROWTH
            going = record.state[Row.RISES] == 0
            verdicts[open_runs] = going
            if not left or screen is None:
                break
            going &= record.state[Row.STOP] == Stop.STEPS
            going[going] = ~screen.trapped(complete(record.finals[going]), eta[open_runs[going]])
            open_runs, weights = open_runs[going], record.finals[going]
        return verdicts

    def _trap_pays(self, runs: int, steps: int) -> bool:
        """Whether trying the lemma costs less than a quarter of the steps that it could save."""
        network, samples = self.job.network, len(self.job.data)
        # In steps of one run: the Jacobian is interpreted, and its Gram matrix grows with Q².
        cost = 40_000 + runs * (30 + 2 * samples * network.parts)
        if self.screen is None or 4 * cost > max(runs / self.job.threads, _LANES) * steps:
            return False
        return not isinstance(self.screen.trap, NotApplicable)

    def scan(
        self, starts: Floats, seeds: Numbers, rates: Floats, progress: Progress = SILENT
    ) -> Numbers:
        """Verdicts of shape (starts, rates), for rates in rising order."""
        verdicts = np.ones((len(starts), len(rates)), bool)
        start, rate = np.nonzero(
            np.arange(len(rates)) >= self._covered(starts, rates)[:, np.newaxis]
        )
        count = max(16, _BLOCK_NUMBERS // starts.shape[1])  # one start can have too many rates
        for first in range(0, len(start), count):
            rows, columns = start[first : first + count], rate[first : first + count]
            verdicts[rows, columns] = self.monotone(
                starts[rows], rates[columns], seeds[rows], progress
            )
        return verdicts

    def refine(
        self, starts: Floats, seeds: Numbers, low: Floats, high: Floats, precision: float
    ) -> tuple[Floats, Floats]:
        """Halve each bracket, by ratio, until high ≤ low·(1 + precision). Open ones stay open."""
        low, high = low.copy(), high.copy()
        while len(
            wide := np.flatnonzero((low > 0) & (high < np.inf) & (high > low * (1 + precision)))
        ):
            middle = np.sqrt(low[wide]) * np.sqrt(high[wide])
            passed = self.monotone(starts[wide], middle, seeds[wide])
            low[wide[passed]], high[wide[~passed]] = middle[passed], middle[~passed]
        return low, high

    def _covered(self, starts: Floats, rates: Floats) -> Numbers:
        """For each start, how many of the least rates Theorem H covers. It covers an interval."""
        covered, beyond = np.zeros(len(starts), int), np.full(len(starts), len(rates))
        if self.screen is None or isinstance(self.screen.theorem_h, NotApplicable):
            return covered
        errors = replace(self.job, steps=0).run(starts, np.ones(len(starts))).state[Row.ERROR]
        weights = self.job.network.from_components(starts)
        while len(unknown := np.flatnonzero(covered < beyond)):
            middle = (covered[unknown] + beyond[unknown]) // 2
            safe = (
                self.screen.horizon(weights[unknown], rates[middle], errors[unknown])
                >= self.job.steps
            )
            safe &= np.isfinite(errors[unknown])
            covered[unknown[safe]], beyond[unknown[~safe]] = middle[safe] + 1, middle[~safe]
        return covered


def find_edges(
    network: Network,
    data: Dataset | None,
    method: Given = DEFAULT,
    *,
    eta: ArrayLike,
    weights: ArrayLike,
    steps: int | None = None,
    epochs: int | None = None,
    order_seed: ArrayLike = 0,
    precision: float = 1e-3,
    threads: int | None = None,
    tolerance: float = Job.tolerance,
    target_error: float | None = None,
    stop: str | Iterable[str] = (),
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """For each start, the least rate at which the error rises within `steps`, as a bracket.

    The rates `eta` are scanned, and the bracket below the first failing one is narrowed to the
    relative `precision`. The columns are eta_edge_low and eta_edge_high (0 or infinity if the edge
    is off the grid), eta_last_monotone, and gaps: stretches of failing rates below that one.
    The other arguments are those of `train`, with one `order_seed` for all starts or one for each.
    """
    ends = {"tolerance": tolerance, "target_error": target_error, "stop": stop}
    training = Training.of(method)
    steps = check_length(training, steps, epochs)
    finder = EdgeFinder(network, data, training, steps=steps, threads=threads, **ends)
    check_progress(progress)
    starts, rates = (
        check_starts(network, weights),
        np.unique(check_rates(training.method, eta)),
    )
    precision = real_number("precision", precision, low=1e-12, high=1.0, closed=True)
    limits.refuse_above(limits.RUNS, len(starts) * len(rates), "runs", "Use fewer starts or rates.")
    count, tables = max(1, _BLOCK_NUMBERS // (starts.shape[1] * len(rates))), []
    seeds = check_orders(order_seed, len(starts))
    for first in range(0, len(starts), count):
        block = starts[first : first + count], seeds[first : first + count]
        found = edges_on_grid(rates, finder.scan(*block, rates, progress))
        low, high = finder.refine(*block, found["eta_edge_low"], found["eta_edge_high"], precision)
        tables.append(with_bracket(pd.DataFrame(found), low, high))
        progress.update(first + len(block[0]), len(starts))
    return Edges(pd.concat(tables, ignore_index=True))


def with_bracket(starts: pd.DataFrame, low: Floats, high: Floats) -> pd.DataFrame:
    last = np.maximum(starts["eta_last_monotone"], low)
    return starts.assign(eta_edge_low=low, eta_edge_high=high, eta_last_monotone=last)
