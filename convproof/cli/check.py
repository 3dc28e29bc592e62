"""`convproof check`."""

from pathlib import Path
from typing import Annotated

import typer

from convproof.base.cores import available_threads
from convproof.cli.terminal import REFUTED, Json, Out, helpers, print_json, progress_bar

_SEARCHERS = 3  # helpers, at most
Trials = Annotated[int | None, typer.Option(metavar="N", help="Trials for each statement.")]
Seed = Annotated[int, typer.Option(metavar="S", help="The seed of the search.")]


def check(
    claim: Annotated[
        str,
        typer.Argument(
            metavar="CLAIM", help="A claim file (TOML), or a shipped claim such as sharp."
        ),
    ],
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep this study's network and data.")
    ] = None,
    setting: Annotated[
        int | None, typer.Option(metavar="N", help="Which setting of its grid, from 1.")
    ] = None,
    trials: Trials = None,
    seed: Seed = 0,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Hunt for a counterexample to a theorem.

    Writes a paragraph for a referee's report and a stand-alone script, by default to
    reports/claims/NAME. Exits with 1 if the claim is refuted, on a prefix or outright.
    """
    from convproof.api import check as api
    from convproof.api.judge import SEARCHERS
    from convproof.report.check.compose import opening
    from convproof.report.formats import plain
    from convproof.report.output.folder import Default

    folder = out or Default("reports", "claims", Path(claim).stem)
    searchers = SEARCHERS.hired(min(available_threads() - 1, _SEARCHERS))
    with progress_bar("Searching") as progress, helpers(), searchers:
        result = api.check(
            claim, study, setting=setting, trials=trials, seed=seed, out=folder, progress=progress
        )
    if as_json:
        print_json(result.as_dict())
    else:
        print(plain.render(opening(result.claim, result.findings, result.within)), end="\n\n")
        for path in result.files.values():
            if path.suffix != ".md":
                print(f"{'script' if path.suffix == '.py' else 'report'}: {path}")
    if not result:
        raise typer.Exit(REFUTED)
