"""The two figures of `pick`: the final error by rate, and one start's descent."""

from matplotlib.figure import Figure as Drawing

from convproof.base.wording import counted, number
from convproof.picking.result import Answer
from convproof.report.formats import canvas as c
from convproof.report.formats import document as d

_SHOWN_BELOW = 10
_COLOURS = {"guaranteed": c.GREEN, "safe": c.BLUE, "fastest": c.ORANGE}
_COLOURS |= {"lowest": c.GREEN, "highest": c.BLUE, "breaks": c.RED, "middle": c.PURPLE}


def draw_rates(result: Answer, drawing: Drawing) -> str:
    """Returns the caption."""
    pilot, test, axes = result.found.pilot, result.found.test, drawing.subplots()
    # The guaranteed rate is usually far to the left, and would squeeze the rest together.
    marked = {name: eta for name, eta in result.rates.items() if eta}
    least = min((x for name, x in marked.items() if name != "guaranteed"), default=0) / _SHOWN_BELOW
    for trials, colour, name in ((pilot, "0.7", "search"), (test, "black", "test")):
        if trials is None:
            continue
        summary = trials.summary[trials.summary["eta"] >= least]
        error = c.drawable(summary["error_end_median"].clip(upper=pilot.error_start))
        rose = (summary["monotone"] < summary["runs"]).to_numpy() & result.job.is_steady
        for mask, marker, what in ((~rose, "o", "none rose"), (rose, "x", "some rose")):
            label = f"{name}: {what}" if result.job.is_steady else name
            if mask.any():
                axes.plot(summary["eta"][mask], error[mask], marker, c=colour, ms=4.5, label=label)
    c.log_scale(axes)
    for name, eta in marked.items():
        if eta >= least:
            dashes, label = "--" if name == "fastest" else "-", f"{name}: {number(eta)}"
            axes.axvline(eta, color=_COLOURS[name], linestyle=dashes, label=label, zorder=0)
    axes.set(xscale="log", xlabel="learning rate η", ylabel="median error E at the end")
    drawing.legend(loc="outside right center")
    return (
        f"The median start's training error after {counted(result.steps, result.job.unit)}, by "
        f"rate. An error above the starting one, {number(pilot.error_start)}, is drawn at that "
        "height."
    )


def rates(result: Answer) -> d.Figure:
    with c.canvas(height=3.2) as drawing:
        return c.finish(drawing, "rates", draw_rates(result, drawing))


def descent(result: Answer) -> d.Figure:
    assert result.best and result.curves is not None
    names = [name for name, eta in result.rates.items() if eta]
    with c.canvas(height=3.0) as drawing:
        axes = drawing.subplots()
        for name, (_, rows) in zip(names, result.curves.groupby("run"), strict=True):
            error = c.drawable(rows["error"].clip(upper=_SHOWN_BELOW * rows["error"].iloc[0]))
            width = 1.8 if name in ("guaranteed", "safe") else 0.9
            axes.plot(rows["step"], error, color=_COLOURS[name], label=name, linewidth=width)
        c.log_scale(axes)
        axes.set(xlabel=result.job.unit, ylabel="error E")
        drawing.legend(loc="outside right center")
        caption = (
            f"The training error from one start, seed {result.best.seed}, at each of the rates. "
            f"It is cut off at {_SHOWN_BELOW} times the starting error."
        )
        return c.finish(drawing, "descent", caption)
