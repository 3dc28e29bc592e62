import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from convproof.cli.terminal import (
    REFUTED,
    Json,
    Out,
    StudyFile,
    Threads,
    helpers,
    print_json,
    progress_bar,
)

if TYPE_CHECKING:
    from convproof.study.findings.result import StudyResult

FIGURES = 3  # of a setting
Device = Annotated[str, typer.Option(metavar="cpu|cuda", help="What trains the networks.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
]


def run(
    study: StudyFile,
    out: Out = None,
    threads: Threads = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Train a study's networks and write its report.

    The folder is reports/NAME by default, or NAME-2 if that is taken. Results are stored there as
    they finish, so after an interruption the same command goes on where it stopped.
    """
    # Dask logs a traceback for each lost connection, and the command has its own message for that.
    os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")
    with progress_bar("Training") as progress, helpers(FIGURES, threads):
        from convproof.api.run import run_study
        from convproof.report.output.folder import Default

        folder = out or Default("reports", study.stem)
        result = run_study(
            study, folder, threads=threads, device=device, client=scheduler, progress=progress
        )
    conclude(result, Path(folder), json)


def conclude(result: "StudyResult", out: Path, json: bool) -> None:
    from convproof.report.formats import plain
    from convproof.report.formats.terms import explained
    from convproof.report.study.compose import opening

    if json:
        print_json({**result.as_dict(), "report": out / "report.md"})
    else:
        print(plain.render(explained(opening(result), "paper")))
        print(f"\nThe report is {out / 'report.html'}")
    if not result.ok:
        raise typer.Exit(REFUTED)
