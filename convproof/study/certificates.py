"""Certificates for a sample of a study's runs: the `[certify]` table.

The study file's schema imports this module, so it imports nothing heavy until it has work to do.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, PositiveFloat

from convproof.model.progress import SILENT, Progress
from convproof.model.schema import Schema
from convproof.study.rates import Rates, list_rates

if TYPE_CHECKING:
    import pandas as pd

    from convproof.study.spec import Setting

VERDICTS = ("proved", "proved-to-step", "refuted", "undecided")
RATES = 12  # of the sweep, if the table names none


class CertifySpec(Schema):
    seeds: int = Field(8, ge=1)  # the first so many of the sweep's
    eta: Rates | None = None
    seconds: PositiveFloat = 3.0  # for each run

    def rates(self, setting: "Setting") -> list[float]:
        if self.eta is not None:
            return list_rates(self.eta)
        places = np.linspace(0, len(setting.rates) - 1, RATES).round().astype(int)
        return sorted(set(setting.rates[places].tolist()))


def certify_sample(
    spec: CertifySpec, setting: "Setting", runs: "pd.DataFrame", progress: Progress = SILENT
) -> "pd.DataFrame":
    """One row per sampled rate. `runs` needs the columns eta, seed and monotone.

    The columns are setting, eta, runs, a count for each verdict (with _ for -), proved_share,
    observed (how many of these runs the sweep saw as monotone; missing unless it holds them all),
    closes_at and rises_at (the median step of the proved and of the refuted runs), and why (the
    reason for `undecided`).
    """
    import pandas as pd

    from convproof.proof.certificate.certified import Certified
    from convproof.proof.certificate.run import Run, method_fault, size_fault
    from convproof.proof.certificate.screen import Screen
    from convproof.proof.certificate.search import prove

    network, data, penalty = setting.network, setting.data.train, setting.method.penalty
    seeds, rates = list(setting.seeds[: spec.seeds]), spec.rates(setting)
    starts, screen = network.to_components(setting.starts(seeds)), Screen(setting.problem, penalty)
    fault = method_fault(setting.method) or size_fault(network, data)
    sampled, rows = runs[runs["seed"].isin(seeds)], list[dict[str, Any]]()
    for eta in rates:
        results: list[Certified] = []
        for start in starts:
            progress.update(len(rows) * len(seeds) + len(results), len(rates) * len(seeds))
            if fault:
                results.append(Certified("undecided", fault))
                continue
            run = Run(network, data, start, eta, penalty)
            results.append(prove(run, seconds=spec.seconds, steps=0, screen=screen))
        verdicts: list[str] = [result.verdict for result in results]
        seen = sampled["monotone"][sampled["eta"] == eta]
        steps = pd.Series([r.step for r in results], verdicts, float).groupby(level=0).median()
        rows.append(
            {"setting": setting.number, "eta": eta, "runs": len(seeds)}
            | {verdict.replace("-", "_"): verdicts.count(verdict) for verdict in VERDICTS}
            | {
                "proved_share": verdicts.count("proved") / len(seeds),
                "observed": int(seen.sum()) if len(seen) == len(seeds) else None,
                "closes_at": steps.get("proved", np.nan),
                "rises_at": steps.get("refuted", np.nan),
                "why": next((r.reason for r in results if r.verdict == "undecided"), ""),
            }
        )
    return pd.DataFrame(rows).astype({"observed": "Int64"})
