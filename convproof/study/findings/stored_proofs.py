"""Certify a sample of a setting's runs, and keep each verdict in the store.

Every attempt is kept with the seconds that it was allowed, and the strongest counts. So a run is
tried again only if it is open and more time is allowed, and less time weakens nothing.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from time import monotonic
from typing import Any

import pandas as pd

from convproof.base.progress import SILENT, Progress
from convproof.study.file.certificates import CertifySpec
from convproof.study.file.spec import Setting
from convproof.study.sweep import snapshot
from convproof.study.sweep.proofs import Attempt, Proofs, Prover, on_cores
from convproof.study.sweep.store import Store, key_of
from convproof.study.sweep.tasks import CHUNK_SECONDS, Task, sweep_key

_VERDICTS = ("proved", "proved-to-step", "refuted", "undecided", "mixed")
_COUNTS = [verdict.replace("-", "_") for verdict in _VERDICTS]
_COLUMNS = ["setting", "eta", "runs", *_COUNTS[:-1], "proved_share", "observed"]
_COLUMNS += ["closes_at", "rises_at", "why", "mixed"]
Row = dict[Any, Any]


def certify_sample(
    spec: CertifySpec,
    setting: Setting,
    runs: pd.DataFrame,
    store: Store,
    progress: Progress = SILENT,
    cores: int = 1,
) -> pd.DataFrame:
    """One row per sampled rate. `runs` needs the columns eta, seed and monotone.

    The columns are setting, eta, runs, a count for each verdict (with _ for -), proved_share,
    observed (how many of these runs the sweep saw as monotone; missing unless it holds them all),
    closes_at and rises_at (the median step of the proved and of the refuted runs), and why (the
    reason for `undecided`).
    """
    seeds, rates = list(setting.seeds[: spec.seeds]), spec.rates(setting.rates)
    attempts, counted = complete(spec, setting, store, on_cores(cores), progress)
    seen = runs[runs["seed"].isin(seeds)].groupby("eta")["monotone"].agg(["sum", "size"])
    observed, rows = seen["sum"][seen["size"] == len(seeds)], []
    for eta in rates:
        tried = [attempts[seed, eta] for seed in seeds]
        own = [_count([max(t, key=lambda a: a.strength) for t in tried])] if all(tried) else []
        best = max(own + counted[eta], key=lambda row: (-_open(row), -row["undecided"]))
        rows.append(best | {"setting": setting.number, "eta": eta, "observed": observed.get(eta)})
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"observed": "Int64"})


def complete(
    spec: CertifySpec, setting: Setting, store: Store, prover: Prover, progress: Progress
) -> tuple[dict[tuple[int, float], list[Attempt]], dict[float, list[Row]]]:
    """Prove what the store lacks. Gives each run's attempts, and each rate's counts of format 1."""
    store = store.for_proofs()
    seeds, rates = list(setting.seeds[: spec.seeds]), spec.rates(setting.rates)
    key = key_of("proofs", Task.of(setting).orbit_key())
    attempts = defaultdict[tuple[int, float], list[Attempt]](list)
    for table in store.runs(key, seeds[0], seeds[-1]):
        for attempt in map(Attempt._make, table.itertuples(index=False)):
            attempts[attempt.seed, attempt.eta].append(attempt)
    counted = _format_1_counts(spec, setting, store, key_of("counts", key, seeds))
    left = [
        (seed, eta)
        for eta in rates
        if not any(row["seconds"] >= spec.seconds or not _open(row) for row in counted[eta])
        for seed in seeds
        if not any(a.seconds >= spec.seconds or a.decided for a in attempts[seed, eta])
    ]
    if left:
        store.allow_computing()
        progress.say("Proving a sample of the runs in ball arithmetic")
        total = len(seeds) * len(rates)
        shifted = progress.restarted().shifted(total - len(left), total)
        network, data = setting.network, setting.data.train
        proofs = Proofs(network, data, setting.training, setting.sweep.init, spec.seconds)
        shifted.update(0, len(left))
        for attempt in _stored(prover(proofs, left), store, key, shifted, len(left)):
            attempts[attempt.seed, attempt.eta].append(attempt)
    return attempts, counted


def _stored(
    attempts: Iterable[Attempt], store: Store, key: str, progress: Progress, total: int
) -> list[Attempt]:
    """`attempts`, which are stored every few seconds, and when anything interrupts them."""
    made, kept, since = list[Attempt](), 0, monotonic()
    try:
        for attempt in attempts:
            made.append(attempt)
            progress.update(len(made), total)
            if monotonic() - since >= CHUNK_SECONDS:
                store.add_runs(key, pd.DataFrame(made[kept:]))
                kept, since = len(made), monotonic()
    finally:
        if made[kept:]:
            store.add_runs(key, pd.DataFrame(made[kept:]))
    return made


def _count(attempts: list[Attempt]) -> Row:
    verdicts = [attempt.verdict for attempt in attempts]
    steps = pd.Series([attempt.step for attempt in attempts], verdicts).groupby(level=0).median()
    return dict(zip(_COUNTS, map(verdicts.count, _VERDICTS), strict=True)) | {
        "runs": len(attempts),
        "proved_share": verdicts.count("proved") / len(attempts),
        "closes_at": steps.get("proved", math.nan),
        "rises_at": steps.get("refuted", math.nan),
        "why": next((a.reason for a in attempts if a.verdict == "undecided"), ""),
    }


def _open(row: Row) -> int:
    return int(row["proved_to_step"] + row["undecided"] + row["mixed"])


def _format_1_counts(
    spec: CertifySpec, setting: Setting, store: Store, key: str
) -> dict[float, list[Row]]:
    """For each rate, the rows that format 1 stored for these seeds, with their `seconds`.

    It kept only counts, under a hash of the whole sweep and of `[certify]`. What can be found by
    that is copied to `key`, where it outlasts a change to either.
    """
    seeds, tables = setting.seeds[: spec.seeds], []
    last = snapshot.last_certify(store)
    for old in [spec, last] if last and last.seeds == spec.seeds else [spec]:
        parts = "certificates", old.seeds, old.rates(setting.rates), old.seconds
        if (table := store.find(sweep_key(setting, *parts))) is not None:
            tables.append(table.assign(seed=seeds[0], seconds=old.seconds))
            if not store.read_only:
                store.add_runs(key, tables[-1])
    counted = defaultdict[float, list[Row]](list)
    for table in [*tables, *store.runs(key, seeds[0], seeds[0])]:
        for row in table.to_dict("records"):
            counted[row["eta"]].append({"mixed": 0} | row)
    return counted
