"""The report on one certified run: what is claimed, and the run's curves."""

import numpy as np

from convproof.base.wording import counted, sentence
from convproof.model.training import Training
from convproof.proof.certificate.certified import Certified
from convproof.proof.certificate.curves import Curves
from convproof.proof.certificate.run import Run
from convproof.report.certify import paint
from convproof.report.formats.canvas import GREEN, GREY, RED, later
from convproof.report.formats.document import (
    Block,
    Document,
    Figure,
    Paragraph,
    Strong,
    Table,
)
from convproof.report.formats.templates import prose
from convproof.report.formats.terms import explained

_NOISE = 1e-15  # of the limit: an error that is closer to it shows only rounding


def run_document(
    result: Certified, run: Run, training: Training, curves: Curves, name: str, start: str
) -> Document:
    """`name` is the stem of the run's files, and `start` says where its first weights came from."""
    facts = [
        ["Network", str(run.network)],
        ["Data", counted(len(run.data), "sample")],
        ["Method", str(training)],
        ["Rate η", repr(run.eta)],
        ["Start", start],
    ]
    mixed = result.verdict == "mixed"
    blocks: list[Block] = [
        Paragraph([Strong(sentence(result.verdict)), " ", sentence(result.reason)]),
        _figure(result, run, curves, name),
        Table(["Of the run", "Value"], facts),
        *(prose("certify.claimed", name=name, mixed=mixed) if result.certificate else []),
    ]
    title = f"One run at η = {run.eta!r}: {result.verdict}"
    return Document(title, explained(blocks, "runs", "certificate"))


def _figure(result: Certified, run: Run, curves: Curves, name: str) -> Figure:
    history, top = curves.history, curves.eigenvalues
    limit = result.limit.error[0] if result.limit else 0.0
    excess = history["error"] - limit
    series = {
        "error above its limit" if limit else "error": np.where(excess > _NOISE * limit, excess, 0),
        "norm of the gradient": history["gradient"].to_numpy(),
    }
    size, eigenvalues = (6.2, 2.9), None
    if top is not None:
        size, eigenvalues = (7.5, 2.9), np.array([top.index, top])
    values = history["step"].to_numpy(), series, eigenvalues, run.eta, _marks(result, curves)
    return later(name, _caption(result, curves), size, paint.curves, *values)


def _caption(result: Certified, curves: Curves) -> str:
    rise, step = curves.first_rise, result.step
    if rise is None or step is None or result.verdict == "mixed" or (rise >= step and not result):
        return "The run in floating point."
    return (
        f"The run in floating point. It rises at step {rise:,}, where the exact run does not: "
        "rounding errors can set off an instability sooner. The shading is about the exact run."
    )


def _marks(result: Certified, curves: Curves) -> paint.Marks:
    """Shade the steps that are proved, and draw a line where something happens."""
    last, shaded = int(curves.history["step"].max()), None
    step, lines = result.step, {"first rise in floating point": (curves.first_rise, GREY)}
    if result.verdict == "mixed":
        lines["exact descent from here is proved"] = step, GREEN
    elif step is not None:
        shaded = last if result else min(step, last)
    if result:
        lines["the lemma takes over"] = step, GREEN
    elif result.verdict == "refuted":
        lines["first exact rise"] = step, RED
    return paint.Marks(last, shaded, lines)
