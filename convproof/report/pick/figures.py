"""The two figures of `pick`: the final error by rate, and one start's descent."""

from convproof.base.wording import counted, number
from convproof.picking.result import Answer
from convproof.report.formats import canvas as c
from convproof.report.formats import document as d
from convproof.report.pick import paint

_SHOWN_BELOW = 10


def rates(result: Answer) -> d.Figure:
    pilot, test, dots = result.found.pilot, result.found.test, list[paint.Dots]()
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
                dots.append((summary["eta"].to_numpy()[mask], error[mask], marker, colour, label))
    caption = (
        f"The median start's training error after {counted(result.steps, result.job.unit)}, by "
        f"rate. An error above the starting one, {number(pilot.error_start)}, is drawn at that "
        "height."
    )
    shown = {name: eta for name, eta in marked.items() if eta >= least}
    return c.later("rates", caption, (7.5, 3.2), paint.rates, dots, shown)


def descent(result: Answer) -> d.Figure:
    assert result.best and result.curves is not None
    names, curves = [name for name, eta in result.rates.items() if eta], {}
    for name, (_, rows) in zip(names, result.curves.groupby("run"), strict=True):
        error = c.drawable(rows["error"].clip(upper=_SHOWN_BELOW * rows["error"].iloc[0]))
        curves[name] = rows["step"].to_numpy(), error
    caption = (
        f"The training error from one start, seed {result.best.seed}, at each of the rates. "
        f"It is cut off at {_SHOWN_BELOW} times the starting error."
    )
    return c.later("descent", caption, (7.5, 3.0), paint.descent, curves, result.job.unit)
