"""Recommend a learning rate for a user's data."""

from os import PathLike
from pathlib import Path
from typing import Any

from convproof.data.source import Source, checked
from convproof.model.progress import SILENT, Progress
from convproof.report import folder
from convproof.study.pick.job import Job
from convproof.study.pick.options import PickOptions
from convproof.study.pick.result import Pick, choose
from convproof.study.tasks import Local


def pick(
    source: Source,
    out: str | PathLike[str] | None = None,
    *,
    threads: int | None = None,
    progress: Progress = SILENT,
    **options: Any,
) -> Pick:
    """A guaranteed, a safe and a fastest rate for full-batch gradient descent on this data.

    `source` is a file, a DataFrame or an array, and takes the options of `read_dataset`. Unlike
    there, a fifth of the rows is held out and columns are standardised, unless you say otherwise.

    The network: `hidden` (8, a list of widths, or 0), `kind`, `activation`, `output_activation`,
    `bias`. The search: `steps`, `starts`, `init`, `first_seed`.

    With `out`, the report, the best weights and a study file are written to that folder.
    """
    chosen = checked(PickOptions, options)
    trainer = Local(threads)
    if out is None:
        return choose(Job.of(source, chosen, Path()), trainer, progress)
    from convproof.report.pick.compose import USUAL, pick_files

    folder.check(Path(out), USUAL)
    result = choose(Job.of(source, chosen, Path(out)), trainer, progress)
    folder.write(Path(out), pick_files(result), job="pick")
    return result
