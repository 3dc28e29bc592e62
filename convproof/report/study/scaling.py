"""How the bounds and the observed edge move with the numeric keys of a grid."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from convproof.model.wording import number
from convproof.report import canvas as c
from convproof.report.document import Block, Figure, Heading, Paragraph, Table, Text
from convproof.report.study.figures import cell_edges, drawable, log_scale
from convproof.study.findings import Findings

_MAP_VALUES = 8  # a lone key with this many values is drawn as a map against the rate
_EDGE = "observed edge"


def blocks(findings: Sequence[Findings], suffix: str) -> list[Block]:
    """For settings with one method. Empty unless every key is a positive number."""
    keys = pd.DataFrame([{k: _numeric(v) for k, v in f.setting.values.items()} for f in findings])
    keys = keys.loc[:, keys.nunique(dropna=False) > 1]
    if keys.empty or not (keys > 0).all(axis=None):
        return []
    rates = (
        pd.DataFrame([_rates(found) for found in findings])
        .apply(drawable)
        .dropna(axis=1, how="all")
    )
    result: list[Block] = []
    if not rates.empty:
        lead = (
            "Each rate is fitted by least squares, on logarithms, as a product of powers of the keys. "
            "An exponent of -1 means that doubling the key halves the rate. The last column shows how "
            "well a power law fits. Settings whose edge is off the grid are left out."
        )
        rows = [_power_law(keys, rates[name]) for name in rates]
        header = ["Rate", *(f"Exponent of {key}" for key in keys), "Largest misfit"]
        result += [
            Paragraph(lead),
            Table(header, rows, f"scaling{suffix}"),
            _lines(keys, rates, suffix),
        ]
    if len(keys.columns) == 1 and len(keys) >= _MAP_VALUES and keys.iloc[:, 0].is_unique:
        result.append(_map(findings, keys.iloc[:, 0], rates, suffix))
    name = f": {findings[0].setting.method.name}" if suffix else ""
    return [Heading(f"How the rates scale{name}"), *result] if result else []


def _numeric(value: Any) -> float:
    """A single hidden layer counts as its width."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return float(value) if type(value) in (int, float) else math.nan


def _rates(found: Findings) -> dict[str, float]:
    low, high = found.edge
    edge = math.sqrt(low * high) if low and high < math.inf else math.nan
    return {**{f"{rung.key} bound": rung.eta for rung in found.rungs}, _EDGE: edge}


def _power_law(keys: pd.DataFrame, rates: pd.Series) -> list[Text]:
    known = rates.notna()
    design = np.column_stack([np.log(keys[known]), np.ones(known.sum())])
    fit, _, rank, _ = np.linalg.lstsq(design, np.log(rates[known]))
    if rank < design.shape[1]:
        return [str(rates.name), *["–"] * design.shape[1]]
    misfit = np.exp(np.abs(design @ fit - np.log(rates[known])).max())
    return [str(rates.name), *(f"{power:+.2f}" for power in fit[:-1]), f"×{number(misfit)}"]


def _lines(keys: pd.DataFrame, rates: pd.DataFrame, suffix: str) -> Figure:
    middle = {key: np.unique(keys[key])[(keys[key].nunique() - 1) // 2] for key in keys}
    with c.canvas(height=3.2) as drawing:
        panels = drawing.subplots(1, len(keys.columns), sharey=True, squeeze=False)[0]
        for axes, key in zip(panels, keys, strict=True):
            held = (keys.drop(columns=key) == pd.Series(middle).drop(key)).all(axis=1)
            order = keys.loc[held, key].sort_values()
            for name, colour in zip(rates, c.COLOURS, strict=False):
                axes.plot(order, rates.loc[order.index, name], ".-", color=colour, label=name)
            axes.set(xscale="log", xlabel=key)
            if len(order) <= 6:
                axes.set_xticks(order)
                axes.set_xticks([], minor=True)
        log_scale(panels[0])
        panels[0].set_ylabel("η")
        drawing.legend(handles=list(panels[0].lines), loc="outside lower center", ncols=4)
        others = ", ".join(f"{key} = {value:g}" for key, value in middle.items())
        rest = f" Each panel holds the other keys at {others}." if len(middle) > 1 else ""
        return c.finish(
            drawing, f"scaling{suffix}", f"The bounds and the edge, as medians over starts.{rest}"
        )


def _map(
    findings: Sequence[Findings], values: pd.Series, rates: pd.DataFrame, suffix: str
) -> Figure:
    order = values.sort_values()
    summaries = [findings[i].summary for i in order.index]
    edges = cell_edges(findings[0].setting.rates), cell_edges(order.to_numpy())
    with c.canvas(height=3.8) as drawing:
        panels = drawing.subplots(1, 2, sharey=True)
        for axes, name in zip(panels, ("monotone", "converged"), strict=True):
            shares = [summary[name] / summary["runs"] for summary in summaries]
            mesh = axes.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=1, rasterized=True)
            for bound, colour in zip(rates, (c.ORANGE, c.YELLOW, c.RED, c.GREEN), strict=False):
                axes.plot(
                    rates.loc[order.index, bound], order, color=colour, linewidth=1.2, label=bound
                )
            axes.set(xscale="log", yscale="log", xlim=edges[0][[0, -1]], xlabel="η", title=name)
        panels[0].set_ylabel(str(values.name))
        drawing.colorbar(mesh, ax=panels, label="share of starts")
        if panels[0].lines:
            drawing.legend(handles=list(panels[0].lines), loc="outside lower center", ncols=4)
        return c.finish(
            drawing,
            f"grid{suffix}",
            f"The shares of monotone and of converged runs, by rate and {values.name}.",
        )
