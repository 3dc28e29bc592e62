from pathlib import Path
from typing import TYPE_CHECKING

import typer

from convproof.cli.terminal import REFUTED, Json, Out, StudyFile, Threads, print_json, progress_bar

if TYPE_CHECKING:
    from convproof.study.result import StudyResult


def run(study: StudyFile, out: Out = None, threads: Threads = None, json: Json = False) -> None:
    """Train a study's networks and write its report.

    The folder is reports/NAME by default. Results are stored there as they finish, so after an
    interruption the same command goes on where it stopped.
    """
    from convproof.api.run import run_study

    out = out or Path("reports", study.stem)
    with progress_bar("Training") as progress:
        result = run_study(study, out, threads=threads, progress=progress)
    conclude(result, out, json)


def conclude(result: "StudyResult", out: Path, json: bool) -> None:
    from convproof.report import plain
    from convproof.report.study.compose import opening

    if json:
        print_json({**result.as_dict(), "report": out / "report.md"})
    else:
        print(f"{plain.render(opening(result))}\n\nThe report is {out / 'report.md'}.")
    if not result.ok:
        raise typer.Exit(REFUTED)
