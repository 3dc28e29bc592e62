"""A study's edges alone, without its full sweep."""

from os import PathLike

import pandas as pd

from convproof.api.study_job import study_job
from convproof.base.progress import SILENT, Progress, check_progress
from convproof.report.formats.delimited import csv_file
from convproof.report.output.folder import Folder, check_out
from convproof.study.analysis.edge_table import Edges
from convproof.study.file.spec import Source, read_study
from convproof.study.findings.stored_edges import edge_table
from convproof.study.sweep.store import open_store
from convproof.study.sweep.sweeper import Sweeper
from convproof.study.sweep.tasks import Local

_FILE = "edges.csv"


def study_edges(
    study: Source,
    out: str | PathLike[str] | None = None,
    *,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """`find_edges` for every setting and seed of a study, to the precision of its [edge] table.

    With `out`, the table is written to edges.csv there, and each start is stored as it finishes.
    """
    parsed, trainer, progress = read_study(study), Local(threads), check_progress(progress)
    check_out(out)
    job = study_job("edges", study, parsed)
    folder = None if out is None else Folder(out, job, [_FILE], progress)
    store = open_store(folder.reserve() if folder else None, progress=progress)
    with store.locked():
        table = edge_table(parsed, Sweeper(store, trainer), progress)
        if folder:
            folder.write({_FILE: csv_file(table)})
    return Edges(table)
