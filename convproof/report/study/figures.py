"""A setting's figures."""

import numpy as np

from convproof.base.wording import counted, number, rate_text
from convproof.model.outcomes import Outcome
from convproof.model.scope import DESCENT
from convproof.report.formats import canvas as c
from convproof.report.formats.document import Figure
from convproof.report.study import paint
from convproof.report.study.answer import rate_name
from convproof.study.analysis.summary import CONFIDENCE
from convproof.study.findings.setting import Findings


def of_setting(found: Findings) -> list[Figure]:
    return [draw(found, suffix_of(found)) for draw in (shares, curves, rate_map)]


def suffix_of(found: Findings) -> str:
    """What tells the files of a setting from those of the others."""
    return f"-{found.setting.number}" * (len(found.study.settings) > 1)


def curves(found: Findings, suffix: str) -> Figure:
    eta, history = found.shown_rate, found.curves
    # Once every gradient is below the tolerance, the rest is a flat line.
    moving = history.loc[history["gradient"] >= found.setting.tolerance, "step"]
    history = history[history["step"] <= max(1.3 * moving.to_numpy().max(initial=0), 10)]
    plain = DESCENT.covers(found.setting.network, found.setting.training)
    error, runs = history["error"], []
    for _, rows in history.groupby("run"):
        size = rows["gradient"].to_numpy()
        with np.errstate(over="ignore", under="ignore"):
            runs.append(
                np.array([rows["step"], rows["error"], (eta * size) ** 2 if plain else size])
            )
    paper = ", as in Figure 2 of the 2009 paper" if plain else ""
    size_name = "squared length of each step, η²‖∇E‖²," if plain else "norm of the gradient"
    others = ", and the next few are in grey" if len(found.starts) > 1 else ""
    caption = (
        f"The error and the {size_name} at η = {number(eta)}{paper}. "
        f"Seed {found.setting.seeds[0]} is in blue{others}."
    )
    scale = bool((error < 0).any()), bool(error.max() > 30 * error.min())
    labels = found.setting.unit, "‖ΔW‖² = η²‖∇E‖²" if plain else "‖∇E‖"
    return c.later(f"curves{suffix}", caption, (6.2, 2.7), paint.curves, runs, *scale, *labels)


def shares(found: Findings, suffix: str) -> Figure:
    summary, runs = found.summary, found.summary["runs"]
    monotone = summary["monotone"] / runs, summary["monotone_low"], summary["monotone_high"]
    columns = np.array([summary["eta"], *monotone, summary["converged"] / runs])
    drawn = [
        (f"{x.key}: {rate_text(x.eta)}", x.eta) for x in found.rungs if c.LEAST < x.eta < c.MOST
    ]
    caption = (
        f"The share of monotone runs, with its {CONFIDENCE:.0%} interval, and of converged runs."
    ) + " Dashed lines are the bounds, as medians over starts." * bool(drawn)
    values = columns, drawn, found.edge_middle, f"{rate_name(found)} η"
    return c.later(f"monotone{suffix}", caption, (5.6, 3.3), paint.shares, *values)


def rate_map(found: Findings, suffix: str) -> Figure:
    runs, rates = found.sample, found.setting.rates
    outcome, monotone = runs["outcome"], runs["monotone"].to_numpy()
    special = [
        outcome == name for name in (Outcome.OSCILLATING, Outcome.SATURATED, Outcome.NON_FINITE)
    ]
    usual = 2 * ~monotone + (outcome != Outcome.CONVERGED).to_numpy()
    kinds = np.select(special, [4, 5, 6], usual).reshape(-1, len(rates))
    kinds = kinds[np.argsort(found.starts["eta_edge_high"].to_numpy()[: len(kinds)], kind="stable")]
    which = "the" if len(kinds) == len(found.starts) else "the first"
    caption = f"What became of {which} {counted(len(kinds), 'start')} at each rate."
    values = rates, kinds, f"{rate_name(found)} η"
    return c.later(f"map{suffix}", caption, (5.6, 3.3), paint.rate_map, *values)
