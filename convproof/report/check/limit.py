"""What a report says of a limit, with the script that repeats the proof and a drawing."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import ROUND_FLOOR, Context

import numpy as np

from convproof.base.wording import apart, counted, number
from convproof.proof.limits.certificates import BOX, CYCLE, EVERY_RATE, TRAP
from convproof.proof.limits.finding import LimitFinding
from convproof.proof.limits.prove import Refutation
from convproof.proof.search.scaled import shortest
from convproof.proof.search.witness import Witness
from convproof.report.check import wording
from convproof.report.formats import document as d
from convproof.report.formats.canvas import BLUE, COLOURS, GREY, canvas, finish
from convproof.report.formats.templates import render
from convproof.theory.theorem import Theorem

_JOINS = {"min": "smaller", "max": "larger"}


def outcome(claim: Theorem, finding: LimitFinding) -> str:
    """The paragraph for a referee."""
    if not (found := finding.refutation):
        return " ".join(_unrefuted(claim, finding))
    source = f" ({claim.citation})" if claim.citation else ""
    opening = f"In “{claim.title}”{source}, {found.statement.subject} is false{_given(claim)}."
    closing = "Every comparison was confirmed in ball arithmetic."
    return " ".join([opening, *account(found), *_for_every_value(claim, found), closing])


def account(found: Refutation) -> Iterator[str]:
    """The run, where it stays, that it meets the hypotheses, and what it breaks, in sentences."""
    orbit, steps = found.orbit, "epoch" if found.claim.training.batches else "step"
    yield wording.setting(found.claim, _shown(found))
    period, entry = counted(len(orbit.tail), steps), counted(len(orbit.prefix), steps)
    yield {
        CYCLE: f"A start with these first digits comes back exactly after {period}, by Krawczyk's "
        "test.",
        EVERY_RATE: "At that rate, and at each smaller one, a start near this one is left exactly "
        "in place by an epoch, by Krawczyk's test.",
        TRAP: f"After {entry} the run is in a small set, to which it is shown to return every "
        f"{period.removeprefix('1 ')}, for ever.",
        BOX: f"After {entry} the run is in a box, which no {steps} leaves.",
    }[orbit.kind]
    peaks = wording.listed(f"{name} ≈ {number(x, 6)}" for name, x in found.peaks.items())
    held = [
        f"{c.text} holds ({f' {c.relation} '.join(apart(left, right))})"
        for c, left, right in found.conditions
    ]
    held += [f"{c.text} holds at every update" for c in found.claim.always]
    bounded = f"the weights stay bounded{f', with {peaks}' * bool(peaks)}"
    yield f"So {', and '.join(filter(None, [bounded, wording.listed(held)]))}."
    yield f"But {_violation(found)}."


def brief(finding: LimitFinding) -> str:
    """The verdict and its ground, as one clause."""
    if not (found := finding.refutation):
        return "not refuted, which is no evidence for a limit"
    return f"refuted{_given(found.claim)}: {_violation(found)}"


def script(found: Refutation) -> str:
    """A user's text enters it only as a string literal."""
    claim, orbit, text = found.claim, found.orbit, found.text
    return render(
        "orbit.py",
        bits=4 * found.bits,
        title=repr(claim.title),
        training=repr(str(claim.training)),
        limit=repr(found.statement.comparison.text),
        batches=claim.training.batches,
        late=not claim.training.method.timeless,
        text=text,
        orbit=orbit,
        centre=[float(x) for x in orbit.centre],
        radii=[float(x) for x in orbit.radii],
        matrix=orbit.matrix.tolist(),
        peaks=list(found.peaks),
        when=[(c.text, c.relation) for c in claim.when],
        always=[(c.text, c.relation) for c in claim.always],
        joins=[_JOINS[operation] for operation in text.joins],
    )


def blocks(claim: Theorem, finding: LimitFinding) -> Iterator[d.Block]:
    """What follows the paragraph."""
    found = finding.refutation
    if found and found.orbit.kind != EVERY_RATE:
        yield figure(found, f"orbit-{claim.statements.index(finding.statement) + 1}")
    if finding.failures:
        name = claim.unfixed(finding.statement)[0].symbol.name
        rows = [
            [f"× {x.scale}", shortest(x.refutation.witness.eta), shortest(x.value)]
            for x in finding.failures
        ]
        yield d.Table(["Inputs and targets", "Failing rate", f"Fails with {name} ="], rows)


def figure(found: Refutation, name: str) -> d.Figure:
    path, entry = np.array(found.path), len(found.orbit.prefix)
    steps = "epoch" if found.claim.training.batches else "step"
    formula = found.statement.comparison.text.removesuffix(" → 0")
    with canvas() as drawing:
        left, right = drawing.subplots(1, 2)
        for k, column in enumerate(column for column in path.T if column.any()):
            left.plot(column, ".-", color=COLOURS[k % len(COLOURS)], lw=0.4, ms=2.5)
        right.semilogy(np.clip(np.nan_to_num(found.values), 1e-99, 1e99), ".", color=BLUE, ms=3)
        right.axhline(found.floor, color=GREY, ls="--", lw=0.8)
        for axes, label in ((left, "each weight"), (right, f"|{formula}|")):
            axes.set(xlabel=steps, ylabel=label)
            axes.axvspan(entry, max(len(path) - 1, entry + 1), color=GREY, alpha=0.15, lw=0)
        caption = (
            f"The run. From the shaded {steps}s on, the certificate holds it for ever. The dashed "
            "line is the proved level, which the run reaches again and again."
        )
        return finish(drawing, name, caption)


def _given(claim: Theorem) -> str:
    return f", given what was not checked: {'; '.join(claim.given)}" if claim.given else ""


def _shown(found: Refutation) -> Witness:
    """A cycle's start is no decimal."""
    witness, net = found.witness, found.witness.shape
    if found.orbit.prefix:
        return witness
    digits = [float(f"{x:.{7 if found.orbit.kind == CYCLE else 2}g}") for x in found.path[0]]
    return replace(witness, start=net.from_components(np.array(digits)))


def _violation(found: Refutation) -> str:
    floor = float(Context(3, ROUND_FLOOR).create_decimal(found.floor))
    if found.orbit.kind == EVERY_RATE:
        return f"‖∇E‖ stays above {shortest(floor)}·η"
    formula = found.statement.comparison.text.removesuffix(" → 0")
    return f"the limsup of |{formula}| is at least {shortest(floor)}"


def _for_every_value(claim: Theorem, found: Refutation) -> Iterator[str]:
    if names := [each.symbol.name for each in claim.unfixed(found.statement)]:
        yield f"Each value of {wording.listed(names)} allows some of these rates, so each fails."


def _unrefuted(claim: Theorem, finding: LimitFinding) -> Iterator[str]:
    subject = finding.statement.subject
    if finding.obstacle:
        yield f"No test of {subject} was made: {finding.obstacle}."
    elif finding.failures:
        name, first = claim.unfixed(finding.statement)[0].symbol.name, finding.failures[0]
        yield (
            f"It is proved that {subject} fails if {name} = {shortest(first.value)}, the "
            f"{'least' if first.is_upper else 'largest'} such value that was found on this problem."
        )
        yield from account(first.refutation)
        yield from (
            f"With inputs and targets {x.scale} times as large, it fails if {name} = "
            f"{shortest(x.value)}."
            for x in finding.failures[1:]
        )
        yield f"That does not refute the claim, since another {name} may work."
    elif not finding.met:
        yield (
            f"None of {counted(finding.trials, 'run')} met the hypotheses, so {subject} had no "
            "chance to fail."
        )
    else:
        weights = max(f.network.size * f.network.parts for f in finding.families)
        longest = max(family.horizon for family in finding.families)
        yield (
            f"No orbit was proved on which {subject} fails, in {counted(finding.trials, 'run')} "
            f"of up to {counted(weights, 'real weight')} and {longest:,} steps, of which "
            f"{finding.met:,} met the hypotheses at first."
        )
        yield (
            "That is no evidence that it holds: a run can also fail by wandering, by escaping, or "
            "at a rate that tends to 0, and no certificate covers those."
        )
