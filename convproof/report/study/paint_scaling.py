"""Paint a grid's figures from plain values, which `scaling.py` gathers. See `canvas.later`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from convproof.base.checks import Floats, Numbers
from convproof.report.formats import canvas as c

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing


class Rate(NamedTuple):
    name: str
    colour: str
    values: Floats  # by setting


class Key(NamedTuple):
    name: str
    values: Numbers  # by setting
    line: Numbers  # the settings that a line joins, in order


def lines(drawing: "Drawing", keys: Sequence[Key], rates: Sequence[Rate]) -> None:
    panels = drawing.subplots(1, len(keys), sharey=True, squeeze=False)[0]
    for axes, (key, values, line) in zip(panels, keys, strict=True):
        for name, colour, eta in rates:
            axes.plot(values, eta, ".", color=colour, alpha=0.2, markeredgewidth=0)
            axes.plot(values[line], eta[line], ".-", color=colour, label=name)
        axes.set(xscale="log", xlabel=key)
        if len(line) <= 6:
            axes.set_xticks(values[line])
            axes.set_xticks([], minor=True)
    c.log_scale(panels[0])
    panels[0].set_ylabel("η")
    drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def share_maps(
    drawing: "Drawing", key: Key, rates: Sequence[Rate], swept: Floats, shares: Mapping[str, Floats]
) -> None:
    """Each of `shares` is by setting and by the rates that were `swept`."""
    values, panels = key.values[key.line], drawing.subplots(1, len(shares), sharey=True)
    edges = c.cell_edges(swept), c.cell_edges(values)
    for axes, (title, share) in zip(panels, shares.items(), strict=True):
        # The scale ends short of the darkest blue, on which the lines would not show.
        mesh = axes.pcolormesh(
            *edges, share[key.line], cmap="Blues", vmin=0, vmax=1.6, rasterized=True
        )
        for name, colour, eta in rates:
            axes.plot(eta[key.line], values, color=colour, label=name)
        axes.set(yscale="log", xlim=edges[0][[0, -1]], title=title)
        c.rate_axis(axes, "η")
    panels[0].set_ylabel(key.name)
    drawing.colorbar(mesh, ax=panels, label="share of starts").ax.set_ylim(0, 1)
    if panels[0].lines:
        drawing.legend(handles=list(panels[0].lines), loc="outside lower center", ncols=4)
