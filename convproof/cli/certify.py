"""`convproof certify`."""

from pathlib import Path
from typing import Annotated

import typer

from convproof.cli.terminal import REFUTED, Json, Out, StudyFile, helpers, print_json, progress_bar


def certify(
    study: StudyFile,
    eta: Annotated[float | None, typer.Option(metavar="X", help="The learning rate.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="The seed of the start.")] = None,
    setting: Annotated[
        int | None, typer.Option(metavar="N", help="Which setting of a grid, from 1.")
    ] = None,
    row: Annotated[
        int | None,
        typer.Option(metavar="N", help="Take the run from this row of runs.csv, from 1."),
    ] = None,
    runs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="That runs.csv; by default the one that `run` wrote."),
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="T", help="The time for the search.")] = 30.0,
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", help="Steps to check if no end is in reach; the study's."),
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Prove one run monotone and convergent for all steps, or find its first rise.

    Writes a certificate and the run's curves, by default to reports/certificates. Exits with 1 if
    the run is refuted.
    """
    from convproof.base.errors import InputError
    from convproof.report.formats import plain
    from convproof.report.formats.document import Paragraph
    from convproof.report.output.folder import Default

    if row is None and (eta is None or seed is None or runs):
        raise InputError("no run is named. Give --eta and --seed, or a --row of runs.csv.")
    with progress_bar("Certifying") as progress, helpers(1):
        from convproof.api import certify as api
        from convproof.study.file.rows import read_row

        result = api.certify(
            study,
            eta=eta,
            seed=seed,
            setting=setting,
            row=None if row is None else read_row(runs or _last_runs(study), row),
            seconds=seconds,
            steps=steps,
            out=out or Default("reports", "certificates"),
            progress=progress,
        )
    if as_json:
        keys = ("verdict", "reason", "step", "lemma", "float_rise")
        print_json(
            {key: getattr(result, key) for key in keys}
            | {"limit": result.limit and result.limit.model_dump()}
            | {kind: result.files.get(kind) for kind in ("certificate", "report")}
        )
    else:
        print(plain.render([Paragraph(f"{result}.")]))
        for kind, path in result.files.items():
            print(f"{kind}: {path.with_suffix('.html') if kind == 'report' else path}")
    if result.verdict == "refuted":
        raise typer.Exit(REFUTED)


def _last_runs(study: Path) -> Path:
    """The runs.csv that `convproof run STUDY` wrote last."""
    from convproof.report.output.folder import Default
    from convproof.report.output.job import Job

    default = Default("reports", study.stem)
    tables = [home.folder / "runs.csv" for home in default.homes(Job("run", [study]))]
    found = filter(Path.is_file, tables)
    return max(found, key=lambda path: path.stat().st_mtime, default=Path(default, "runs.csv"))
