"""Everything that a study finds for one setting."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from convproof.base.checks import Numbers
from convproof.base.progress import Progress
from convproof.model.scope import CLASSICAL
from convproof.study.analysis import choice
from convproof.study.analysis.claims import ClaimJudge, claim_judges
from convproof.study.analysis.diagnostics import Diagnostics, diagnose
from convproof.study.analysis.ladder import Rung
from convproof.study.analysis.summary import Tally, median_edge, quantile
from convproof.study.analysis.theorems import TheoremJudge
from convproof.study.file.spec import Setting, Study
from convproof.study.sweep.store import key_of
from convproof.study.sweep.sweeper import Sweeper
from convproof.study.sweep.tasks import Task, sweep_key
from convproof.theory.ladder import ladder

SAMPLE_STARTS = 256  # kept in memory for the map of rate against start
CURVE_STARTS = 8
_CURVE_POINTS = 2000

Draw = Callable[["Findings"], object]


@dataclass(eq=False)
class Findings:
    """`summary` has a row per rate, `starts` one per seed, and `sample` the first seeds' runs."""

    study: Study
    setting: Setting
    sweeper: Sweeper
    summary: pd.DataFrame = field(init=False)
    starts: pd.DataFrame = field(init=False)
    head: pd.DataFrame = field(init=False)  # the first seed's runs
    sample: pd.DataFrame = field(init=False)  # this and the next only where details are reported
    diagnostics: Diagnostics | None = None  # None where they do not apply
    curves: pd.DataFrame = field(init=False)  # also where methods are drawn side by side
    certificates: pd.DataFrame | None = None

    def sweep(self, progress: Progress, detailed: bool, draw: Draw | None = None) -> None:
        """Train what the store lacks, and judge and count every run.

        With details, `draw` is called as soon as all that the figures show is known.
        """
        rates, tally = self.setting.rates, Tally(self.setting, [j.rung.key for j in self._judges])
        for index, page in enumerate(self.pages(progress)):
            tally.add(page)
            for judge in self._judges:
                judge.judge(page)
            if index == 0:
                first_page = page
        self.head = first_page.iloc[: len(rates)].copy()
        self.summary, self.starts = tally.summary(), tally.starts()
        for judge in self._judges:
            rung = judge.rung
            rung.covered = int(self.summary[f"covered_{rung.key}"].sum())
            rung.eta = quantile(self.starts[f"eta_{rung.key}"].to_numpy())
        if edge := self.study.spec.edge:
            from convproof.study.findings.stored_edges import StoredEdges  # slow to import

            edges = StoredEdges(self.setting, self.sweeper, edge.precision)
            self.starts = edges.refined(self.starts)
        if certify := self.study.spec.certify:
            from convproof.study.findings.stored_proofs import certify_sample  # slow to import

            store, cores = self.sweeper.store, self.sweeper.trainer.threads
            self.certificates = certify_sample(
                certify, self.setting, first_page, store, progress, cores
            )
        if detailed:
            self.sample = first_page.iloc[: SAMPLE_STARTS * len(rates)].copy()
            self.record_curves()
            if draw:
                draw(self)
            for judge in self._judges:
                covered = self.head[f"covered_{judge.rung.key}"].to_numpy()
                judge.describe(self.head.iloc[(covered * np.arange(len(rates))).max()])
            self._diagnose(first_page)

    def pages(self, progress: Progress) -> Iterator[pd.DataFrame]:
        """The setting's runs, each with the bounds from its own weights."""
        for page in self.sweeper.pages(self.setting, progress):
            added: dict[str, Numbers | float] = {"eta_paper": np.nan, "eta_sharp": np.nan}
            for judge in self._judges:
                key = judge.rung.key
                added[f"eta_{key}"], added[f"covered_{key}"] = judge.coverage(page)
            yield page.assign(**added)

    def runs_at(self, eta: float) -> pd.DataFrame:
        """Every seed's run at one of the rates."""
        return pd.concat(page[page["eta"] == eta] for page in self.sweeper.pages(self.setting))

    @property
    def diagnostics_fault(self) -> str:
        return CLASSICAL.fault(self.setting.network, self.setting.training)

    def _diagnose(self, runs: pd.DataFrame) -> None:
        if self.diagnostics_fault:
            return
        eta, threads = self.study.spec.report.eta, self.sweeper.trainer.threads
        self.diagnostics = self.sweeper.store.record(
            sweep_key(self.setting, "diagnostics", eta, self.setting.number),
            Diagnostics,
            lambda: diagnose(self.setting, runs, eta=eta, threads=threads),
        )

    @cached_property
    def _judges(self) -> list[TheoremJudge | ClaimJudge]:
        setting = self.setting
        theorems = ladder(setting.problem, setting.training, setting.init)
        judges = [TheoremJudge(theorem, setting) for theorem in theorems]
        return [*judges, *claim_judges(self.study.claims, setting)]

    @property
    def rungs(self) -> list[Rung]:
        return [judge.rung for judge in self._judges]

    @property
    def edge(self) -> tuple[float, float]:
        return median_edge(self.starts)

    @property
    def edge_middle(self) -> float:
        """The middle of that bracket, by ratio; NaN if it is off the grid."""
        low, high = self.edge
        return math.sqrt(low) * math.sqrt(high) if low and high < math.inf else math.nan

    @property
    def monotone_up_to(self) -> float:
        """The largest rate up to which no run rose; 0 if one rose at the least."""
        clean = (self.summary["monotone"] == self.summary["runs"]).cummin()
        return float((self.summary["eta"] * clean).max())

    @cached_property
    def fastest(self) -> choice.Fastest | None:
        return choice.fastest(self.summary, quantile(self.starts["error_start"].to_numpy()))

    @property
    def shown_rate(self) -> float:
        """The rate whose curves are drawn."""
        if self.study.spec.report.eta and len(self.study.settings) == 1:
            return self.study.spec.report.eta
        return self.fastest.eta if self.fastest else float(self.setting.rates[0])

    def record_curves(self) -> None:
        """The history of the first few starts at `shown_rate`."""
        task, seeds = Task.of(self.setting), np.array(self.setting.seeds[:CURVE_STARTS])
        rates, every = np.full(len(seeds), self.shown_rate), -(-self.setting.steps // _CURVE_POINTS)

        def record() -> pd.DataFrame:
            history = task.train(
                rates, seeds, history=every, threads=self.sweeper.trainer.threads
            ).history
            assert history is not None
            return history

        key = key_of("curves", task.key(), rates, seeds, every)
        self.curves = self.sweeper.store.table(key, record)


def shared_unit(findings: Iterable[Findings]) -> str:
    """What all of them count: a step on the full batch is an epoch too."""
    return "epoch" if any(found.setting.training.batches for found in findings) else "step"
