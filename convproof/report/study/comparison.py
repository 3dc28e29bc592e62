"""Settings side by side: an overview, the cost of each method, and their curves."""

import math
from collections.abc import Sequence

import pandas as pd

from convproof.model.methods import GradientDescent
from convproof.model.wording import counted, number
from convproof.report import canvas as c
from convproof.report.document import Block, Figure, Heading, Paragraph, Table, Text
from convproof.report.study.answer import bound_text, edge_text
from convproof.report.study.figures import drawable, log_scale
from convproof.study.findings import Findings
from convproof.study.tally import quantile

_MAX_ROWS = 64


def groups(findings: Sequence[Findings]) -> dict[str, list[Findings]]:
    """Settings that differ only in their method, by what they have in common."""
    found: dict[str, list[Findings]] = {}
    for one in findings:
        found.setdefault(one.setting.problem_label, []).append(one)
    return found


def overview(findings: Sequence[Findings]) -> list[Block]:
    stride = -(-len(findings) // _MAX_ROWS)
    scored = any("score_held_out_median" in found.summary for found in findings)
    header = [
        "",
        "Setting",
        "Proved bounds on η",
        "Edge",
        "Monotone runs",
        "Fastest η",
        "Median E there",
    ]
    rows: list[list[Text]] = []
    for found in findings[::stride]:
        row = found.fastest.row if found.fastest else pd.Series()
        bounds = [f"{r.key} {bound_text(r)}" for r in found.rungs if r.proved and not r.reason]
        score = f"{number(row.get('score_held_out_median', math.nan))} {found.setting.data.metric}"
        rows.append(
            [
                str(found.setting.number),
                found.setting.label,
                ", ".join(bounds) or "not applicable",
                edge_text(found),
                f"{found.summary['monotone'].sum():,} of {found.setting.runs:,}",
                number(row.get("eta", math.nan)),
                number(row.get("error_end_median", math.nan), 4),
                *[score] * scored,
            ]
        )
    lead = "Bounds are proved under the hypotheses on each setting's ladder, and the rest is observed. All are medians over starts."
    thinned = f" One setting in {stride} is shown, and summary.csv has them all." * (stride > 1)
    return [
        Paragraph(lead + thinned),
        Table(header + ["Held out, there"] * scored, rows, "overview"),
    ]


def cost_sentences(group: Sequence[Findings], label: str) -> list[str]:
    """How each method's evaluations to the target compare with tuned descent and with SciPy."""
    if (target := group[0].setting.sweep.target_error) is None:
        return []
    descents = [found for found in group if isinstance(found.setting.method, GradientDescent)]
    rivals = {"best-tuned gradient descent": min(map(_cost, descents))} if descents else {}
    if (scipy := group[0].baseline) is not None:
        rivals["SciPy's CG"] = quantile(scipy["target_evaluations"].to_numpy())
    said = []
    others = [found for found in group if found not in descents] or descents
    for name in dict.fromkeys(found.setting.method.name for found in others):
        best = min((found for found in others if found.setting.method.name == name), key=_cost)
        cost = _cost(best)
        took = (
            f"took {counted(int(cost), 'evaluation')}" if cost < math.inf else "did not get there"
        )
        versus = [
            _versus(cost, rival, theirs)
            for rival, theirs in rivals.items()
            if best not in descents or "SciPy" in rival
        ]
        said.append(
            f"{best.setting.method_label} {took}{': ' * bool(versus)}{', and '.join(versus)}."
        )
    opening = f"To reach E = {target:g}{f' with {label}' if label else ''}, from the median start and at its best rate,"
    return [
        f"{opening} {text}" if index == 0 else text[0].upper() + text[1:]
        for index, text in enumerate(said)
    ]


def costs(group: Sequence[Findings], label: str, suffix: str) -> list[Block]:
    blocks: list[Block] = [Heading(f"Methods compared{f': {label}' if label else ''}")]
    if group[0].setting.sweep.target_error is not None:
        rows = [_cost_row(found) for found in group]
        if (scipy := group[0].baseline) is not None:
            steps, evaluations = (
                quantile(scipy[k].to_numpy()) for k in ("target_step", "target_evaluations")
            )
            reached = f"{(scipy['target_step'] < math.inf).sum():,} of {len(scipy):,}"
            rows.append(
                ["SciPy's CG", "–", reached, *map(_count, (steps, evaluations, evaluations)), "–"]
            )
        header = [
            "Method",
            "Best η",
            "Reached the target",
            "Steps",
            "Error evaluations",
            "Gradient evaluations",
            "Monotone runs",
        ]
        lead = (
            f"Medians over the same starts, to E = {group[0].setting.sweep.target_error:g}, within "
            f"{counted(group[0].setting.steps, 'step')}. A line search needs the gradient only at the "
            "points that it accepts. Evaluations elsewhere in this report are those of the error."
        )
        blocks += [Paragraph(lead), Table(header, rows, f"costs{suffix}")]
    return [*blocks, _race(group[: len(c.COLOURS)], suffix)]


def _cost(found: Findings) -> float:
    return float(found.summary["target_evaluations_median"].min())


def _versus(cost: float, rival: str, theirs: float) -> str:
    if theirs == math.inf:
        return (
            f"{'nor did' if cost == math.inf else 'unlike'} {rival}"
            + ", which did not get there" * (cost < math.inf)
        )
    if cost == math.inf:
        return f"{rival} took {theirs:,.0f}"
    if cost == theirs:
        return f"the same as {rival}"
    ratio = number(max(cost, theirs) / min(cost, theirs))
    return f"{ratio} times {'fewer' if cost < theirs else 'more'} than {rival} ({theirs:,.0f})"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value < math.inf else "not reached"


def _cost_row(found: Findings) -> list[Text]:
    summary = found.summary.sort_values(
        ["target_evaluations_median", "error_end_median"], kind="stable"
    )
    row = summary.iloc[0]
    steps, runs = row["target_step_median"], f"{row['runs']:,.0f}"
    return [
        found.setting.method_label,
        number(row["eta"]),
        f"{row['reached_target']:,.0f} of {runs}",
        *map(_count, (steps, row["target_evaluations_median"], steps + 1)),
        f"{row['monotone']:,.0f} of {runs}",
    ]


def _race(group: Sequence[Findings], suffix: str) -> Figure:
    with c.canvas(height=5.6) as drawing:
        grid = drawing.subplots(2, 2, sharex="col", sharey="row")
        for row, (y, y_label) in zip(
            grid, {"error": "error E", "gradient": "‖∇E‖"}.items(), strict=True
        ):
            for axes, x in zip(row, ("step", "evaluations"), strict=True):
                for found, colour in zip(group, c.COLOURS, strict=False):
                    run = found.curves[found.curves["run"] == 0]
                    label = f"{found.setting.method_label}, η = {number(found.shown_rate)}"
                    axes.plot(
                        drawable(run[x]), drawable(run[y]), color=colour, linewidth=1, label=label
                    )
                axes.set_xlim(1, max(2, *(found.curves[x].max() for found in group)))
                axes.set(xscale="log", xlabel=x if y == "gradient" else "")
            log_scale(row[0])
            row[0].set_ylabel(y_label)
        drawing.legend(
            handles=list(grid[0, 0].lines), loc="outside lower center", ncols=1 + (len(group) > 2)
        )
        caption = f"Each method at its fastest rate, from seed {group[0].setting.seeds[0]}, against steps and against evaluations."
        return c.finish(drawing, f"methods{suffix}", caption)
