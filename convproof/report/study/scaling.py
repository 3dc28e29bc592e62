"""How the bounds and the observed edge move with the numeric keys of a grid."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from convproof.base.wording import counted, number
from convproof.report.formats import canvas as c
from convproof.report.formats.document import Block, Figure, Heading, Table, Text
from convproof.report.formats.templates import prose
from convproof.report.study import paint_scaling as paint
from convproof.study.findings.power_laws import EDGE, PowerLaw, Progression, families
from convproof.study.findings.setting import Findings

_MAP_VALUES = 8  # a lone key with this many values is drawn as a map against the rate
_MAX_FAMILIES = 6
_COARSE = 1.25  # between the ends of an edge's bracket
_COLOURS = (c.ORANGE, c.RED, c.GREEN, c.PURPLE, c.GREY)  # the edge is black; all show on blue


def sentences(findings: Sequence[Findings]) -> list[str]:
    """A paragraph for each family: its power laws, and how far each bound is below the edge."""
    paragraphs = []
    for family in families(findings)[:_MAX_FAMILIES]:
        laws = [f"the {name} as {_product(law)}" for name, law in family.laws.items()]
        if laws:
            where = f" for {family.label}" if family.label else ""
            said = [f"Fitted over the grid{where}, the rates scale thus: {'; '.join(laws)}."]
            said += _gaps(family)
            if family.coarseness > _COARSE:
                said.append(
                    f"Edges are known only to a factor of {number(family.coarseness, 2)}, so their "
                    "exponents are rough. Add an [edge] table to refine them."
                )
            paragraphs.append(" ".join(said))
    return paragraphs


def _product(law: PowerLaw) -> str:
    powers = (f"{key}^{_power(power)}" for key, power in law.exponents.items())
    return f"{' · '.join(powers)}, to within a factor of {number(law.misfit, 2)}"


def _power(exponent: float) -> str:
    return f"{exponent:z.2f}"


def _gaps(family: Progression) -> list[str]:
    """The edge is the middle of a bracket. A bound in its upper half would seem to be broken."""
    if EDGE not in (rates := family.rates):
        return []
    bounds = rates.drop(columns=EDGE)
    gaps, tops = bounds.rdiv(rates[EDGE], axis=0), [found.edge[1] for found in family.findings]
    inside = (gaps.round(2) < 1) & bounds.le(tops, axis=0)
    spans = [
        " to ".join(dict.fromkeys(number(x, 2) for x in (gap.min(), gap.max())))
        + f" times the {name}"
        for name, gap in gaps.mask(inside).dropna(axis=1, how="all").items()
    ]
    return [f"The edge is {', and '.join(spans)}."] * bool(spans) + [
        f"In {counted(count, 'other setting' if gaps[name].count() > count else 'setting')}, the "
        f"{name} lies within the edge's bracket, which is too wide to compare them."
        for name, count in inside.sum().items()
        if count
    ]


def blocks(findings: Sequence[Findings]) -> list[Block]:
    """Empty unless some key of the grid takes several values, all of them positive numbers."""
    result: list[Block] = []
    found = families(findings)[:_MAX_FAMILIES]
    for index, family in enumerate(found, start=1):
        name = f"-{index}" if len(found) > 1 else ""
        body = [*_fits(family, name), _lines(family, name)] if family.laws else []
        if family.keys.shape[1] == 1 and len(family.keys) >= _MAP_VALUES:
            body.append(_map(family, name))
        label = family.label
        result += [Heading(f"How the rates scale{': ' * bool(label)}{label}"), *body] * bool(body)
    return result


def _fits(family: Progression, suffix: str) -> list[Block]:
    header = ["Rate", *(f"Exponent of {key}" for key in family.keys), "Largest misfit", "Fitted to"]
    rows: list[list[Text]] = [
        [
            name,
            *map(_power, law.exponents.values()),
            f"×{law.misfit:.2f}",
            counted(law.settings, "setting"),
        ]
        for name, law in family.laws.items()
    ]
    return [*prose("study.fits"), Table(header, rows, f"scaling{suffix}")]


def _rates(family: Progression) -> list[paint.Rate]:
    rates = family.rates
    colours = dict(zip(rates.columns.drop(EDGE, errors="ignore"), _COLOURS, strict=False))
    colours |= {EDGE: "black"} if EDGE in rates else {}
    return [paint.Rate(name, colour, rates[name].to_numpy()) for name, colour in colours.items()]


def _key(values: pd.Series, joined: pd.Series | slice = slice(None)) -> paint.Key:
    line = values.index.get_indexer(values[joined].sort_values().index)
    return paint.Key(str(values.name), values.to_numpy(), line)


def _lines(family: Progression, suffix: str) -> Figure:
    keys = family.keys
    middle = {key: np.unique(keys[key])[(keys[key].nunique() - 1) // 2] for key in keys}
    is_middle = keys == pd.Series(middle)
    panels = [_key(keys[key], is_middle.drop(columns=key).all(axis=1)) for key in keys]
    caption = "The bounds and the edge, as medians over starts."
    if len(middle) > 1:
        others = ", ".join(f"{key} = {value:g}" for key, value in middle.items())
        caption += f" Lines hold the other keys at {others}. Faint dots are all the settings."
    return c.later(f"scaling{suffix}", caption, (6.2, 3.0), paint.lines, panels, _rates(family))


def _map(family: Progression, suffix: str) -> Figure:
    key, summaries = _key(family.keys.iloc[:, 0]), [found.summary for found in family.findings]
    shares = {
        name: np.array([summary[name] / summary["runs"] for summary in summaries])
        for name in ("monotone", "converged")
    }
    caption = f"The shares of monotone and of converged runs, by rate and {key.name}."
    values = key, _rates(family), family.findings[0].setting.rates, shares
    return c.later(f"grid{suffix}", caption, (6.2, 3.4), paint.share_maps, *values)
