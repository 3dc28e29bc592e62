from pathlib import Path
from typing import Annotated

import typer

from convproof.cli.run import FIGURES, conclude
from convproof.cli.terminal import Json, helpers, progress_bar


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote to.")],
    json: Json = False,
) -> None:
    """Rebuild a study's report from its stored results, with no training."""
    with progress_bar("Reading") as progress, helpers(FIGURES):
        from convproof.api.run import rebuild_report

        result = rebuild_report(folder, progress=progress)
    conclude(result, folder, json)
