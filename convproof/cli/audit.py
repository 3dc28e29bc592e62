"""`convproof audit`."""

from dataclasses import asdict

import typer

from convproof.cli.check import Seed, Trials
from convproof.cli.terminal import REFUTED, Json, Out, helpers, print_json, progress_bar


def audit(trials: Trials = None, seed: Seed = 0, out: Out = None, as_json: Json = False) -> None:
    """Go through the 2009 proof step by step, as printed and as corrected.

    Writes the report and its counterexamples, by default to reports/audit. Exits with 1 only if a
    corrected step fails.
    """
    from convproof.api import audit as api
    from convproof.report.audit.compose import overview, shares
    from convproof.report.formats import plain
    from convproof.report.output.folder import Default

    with progress_bar("Auditing") as progress, helpers():
        folder = out or Default("reports", "audit")
        result = api.audit(trials=trials, seed=seed, out=folder, progress=progress)
    report = result.files["report.md"]
    if as_json:
        losses = [{"step": step, "bound": x, "factor": k} for step, x, k in shares(result.losses)]
        steps = [asdict(row) for row in result.rows]
        errors = [{**asdict(slip), "steps": broken} for slip, broken in result.errors.items()]
        print_json(
            {
                "ok": bool(result),
                "errors": errors,
                "steps": steps,
                "losses": losses,
                "report": report,
            }
        )
    else:
        print(f"{plain.render(overview(result))}\n\nThe report is {report.with_suffix('.html')}")
    if not result:
        raise typer.Exit(REFUTED)
