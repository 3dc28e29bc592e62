"""A study's edges alone, without its full sweep."""

from os import PathLike
from pathlib import Path

import pandas as pd

from convproof.model.progress import SILENT, Progress
from convproof.report import folder
from convproof.report.delimited import csv_file
from convproof.study.edges import find_edges
from convproof.study.schema import EdgeSpec
from convproof.study.spec import Setting, read_study
from convproof.study.store import STORE, Store, key_of
from convproof.study.tasks import Task

_BLOCK_RUNS = 200_000  # what is stored at a time
_FILE = "edges.csv"


def study_edges(
    study: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """`find_edges` for every setting and seed of a study, to the precision of its [edge] table.

    With `out`, the table is written to edges.csv there, and its parts are stored as they finish.
    """
    parsed = read_study(study)
    precision = (parsed.spec.edge or EdgeSpec()).precision
    store = None if out is None else Store(Path(out, STORE))
    if out is not None:
        folder.check(Path(out), [_FILE])

    def block(setting: Setting, seeds: list[int], shifted: Progress) -> pd.DataFrame:
        def compute() -> pd.DataFrame:
            problem = setting.network, setting.data.train, setting.method
            return find_edges(
                *problem,
                eta=setting.rates,
                weights=setting.starts(seeds),
                precision=precision,
                threads=threads,
                progress=shifted,
                **setting.sweep.ends(),
            )

        key = key_of("edges", Task.of(setting).key(), setting.rates, seeds, precision)
        found = store.table(key, compute) if store else compute()
        return pd.DataFrame({"setting": setting.number, "seed": seeds}).join(found)

    tables, done, total = [], 0, sum(len(setting.seeds) for setting in parsed.settings)
    for setting in parsed.settings:
        count = max(1, _BLOCK_RUNS // len(setting.rates))
        for first in range(0, len(setting.seeds), count):
            tables.append(
                block(
                    setting,
                    list(setting.seeds[first : first + count]),
                    progress.shifted(done, total),
                )
            )
            done += len(tables[-1])
    table = pd.concat(tables, ignore_index=True)
    if out is not None:
        folder.write(Path(out), {_FILE: csv_file(table)}, job="edges")
    return table
