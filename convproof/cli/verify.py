"""`convproof verify`."""

from pathlib import Path
from typing import Annotated

import typer

from convproof.cli.terminal import REFUTED, Json, print_json, progress_bar


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A certificate (JSON).")],
    seconds: Annotated[float, typer.Option(metavar="T", help="Give up after this time.")] = 120.0,
    as_json: Json = False,
) -> None:
    """Check a certificate again from scratch, with no search.

    Exits with 0 if its claim holds, 1 if it is rejected, and 2 if the file is no certificate.
    """
    from convproof.api import certify as api
    from convproof.proof.certificate.statement import subject

    with progress_bar("Verifying") as progress:
        result = api.verify(file, seconds=seconds, progress=progress)
    found = result.certificate
    verdict, run = (found.claim.verdict, subject(found)) if found else (None, None)
    if as_json:
        print_json({"valid": result.valid, "verdict": verdict, "reason": result.reason, "run": run})
    else:
        print(f"{result}." + (f"\nrun: {run}" if run else ""))
    if not result:
        raise typer.Exit(REFUTED)
