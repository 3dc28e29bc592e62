"""Run a study, and hold what it found."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import pandas as pd

from convproof.base.progress import SILENT, Preceded, Progress
from convproof.base.shown import Drawn
from convproof.engine.printing.generate import recipe_for
from convproof.study.file.spec import Setting, Study
from convproof.study.findings import expectations
from convproof.study.findings.comparison import Comparison, compare
from convproof.study.findings.contrast import Contrast, contrast
from convproof.study.findings.expectations import Expectation
from convproof.study.findings.setting import Draw, Findings
from convproof.study.sweep.sweeper import PAGE_RUNS, Sweeper

DETAILED = 4  # with more settings than this, the report gives details of the first only


@dataclass(eq=False, repr=False)
class StudyResult(Drawn):
    """True in an `assert` if no covered run broke its theorem and every expectation was met."""

    VIEW = "study"

    study: Study
    findings: list[Findings]
    device: str = "cpu"
    comparisons: list[Comparison] = field(default_factory=list)
    contrast: Contrast | None = None

    @cached_property
    def expectations(self) -> list[Expectation]:
        return [
            e for found in self.findings for e in expectations.assess(self.study.spec.expect, found)
        ]

    @property
    def problems(self) -> list[str]:
        """What was broken or not met, a sentence each."""
        broken = [
            f"{rung.title}: {failure.count:,} covered runs break it ({failure.conclusion})."
            for found in self.findings
            for rung in found.rungs
            for failure in rung.broken
        ]
        return broken + [
            expectation.text for expectation in self.expectations if not expectation.met
        ]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"StudyResult({self.study.runs:,} runs: {' '.join(self.problems) or 'ok'})"

    def as_dict(self) -> dict[str, Any]:
        """The ladder of each setting, as plain values."""
        settings = [
            {
                "setting": found.setting.number,
                "label": found.setting.label,
                **{f"eta_{rung.key}": rung.eta for rung in found.rungs},
                "eta_edge": found.edge,
                "eta_fastest": found.fastest and found.fastest.eta,
            }
            for found in self.findings
        ]
        return {
            "ok": self.ok,
            "problems": self.problems,
            "runs": self.study.runs,
            "settings": settings,
        }

    @property
    def detailed(self) -> list[Findings]:
        return self.findings if len(self.findings) <= DETAILED else self.findings[:1]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per setting and rate."""
        return pd.concat(
            [self._labelled(f.setting, f.summary) for f in self.findings], ignore_index=True
        )

    @property
    def starts(self) -> pd.DataFrame:
        """One row per setting and seed."""
        return pd.concat(self.start_pages(), ignore_index=True)

    def start_pages(self) -> Iterator[pd.DataFrame]:
        """`starts`, in tables that all have the same columns."""
        columns = self._columns([found.starts for found in self.findings])
        for found in self.findings:
            for first in range(0, len(found.starts), PAGE_RUNS):
                page = found.starts.iloc[first : first + PAGE_RUNS]
                yield self._labelled(found.setting, page).reindex(columns=columns)

    @property
    def runs(self) -> pd.DataFrame:
        """One row per run, all in memory. `pages` gives the same in parts."""
        return pd.concat(self.pages(), ignore_index=True)

    def pages(self) -> Iterator[pd.DataFrame]:
        """The runs, in tables that all have the same columns."""
        columns = self._columns([found.head for found in self.findings])
        for found in self.findings:
            for page in found.pages(SILENT):
                yield self._labelled(found.setting, page).reindex(columns=columns)

    def _columns(self, tables: list[pd.DataFrame]) -> list[str]:
        names = (name for table in tables for name in table.columns)
        return list(dict.fromkeys(["setting", "method", *self.study.varied, *names]))

    def _labelled(self, setting: Setting, table: pd.DataFrame) -> pd.DataFrame:
        labels: dict[str, Any] = {"setting": setting.number, "method": setting.training.name}
        for key in self.study.varied:
            value = setting.values.get(key)
            labels[key] = json.dumps(value) if isinstance(value, list) else value
        return pd.concat([pd.DataFrame(labels, index=table.index), table], axis=1)


def plan(study: Study, sweeper: Sweeper, early: Progress | None = None) -> StudyResult:
    """Everything that can be refused without training is refused here, and nothing is written.

    The ladders keep only one core busy. With `early`, the first runs train meanwhile, and report
    to it. A refusal ends them at once, and comes before any kernel is compiled.
    """
    findings = [Findings(study, setting, sweeper) for setting in study.settings]
    for setting in study.settings:
        recipe_for(setting.training, setting.network, setting.data.train)

    @cache
    def derive() -> None:
        keys = [rung.key for found in findings for rung in found.rungs]
        expectations.check_names(study.spec.expect, keys, study.name)
        import_module("scipy.special")  # for the summaries

    if early is not None:
        sweeper.begin(study.settings[0], Preceded(early, derive).shifted(0, study.runs))
    derive()
    return StudyResult(study, findings, sweeper.store.device)


def carry_out(result: StudyResult, progress: Progress, draw: Draw | None = None) -> None:
    """Work out all that a report shows. `draw` may begin a setting's figures in the meantime."""
    done = 0
    for found in result.findings:
        found.sweep(progress.shifted(done, result.study.runs), found in result.detailed, draw)
        done += found.setting.runs
    result.comparisons = compare(result.findings)
    result.contrast = contrast(result.findings)
