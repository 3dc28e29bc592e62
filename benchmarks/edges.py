"""The edges of 1,000 XOR starts to 0.1%, beside the same scan and bisection in JAX."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import convproof as cp
from benchmarks import jax_peer, peers
from benchmarks.batches import with_batch
from benchmarks.timing import Table, duration, race
from benchmarks.workloads import SMALL, every_step
from convproof.base.checks import Floats

LOAD = replace(SMALL, runs=1000)
RATES, PRECISION = np.geomspace(1e-4, 3, 64), 1e-3


@every_step
def _ours() -> Floats:
    options = {"steps": LOAD.steps, "precision": PRECISION, "threads": 1}
    found = cp.find_edges(LOAD.network, LOAD.data, eta=RATES, weights=LOAD.starts, **options)
    return found[["eta_edge_low", "eta_edge_high"]].to_numpy()


def _theirs(rises: Callable[[Floats], Floats]) -> Floats:
    first = np.array([rises(np.full(LOAD.runs, eta)) for eta in RATES]).argmax(axis=0)
    low, high = RATES[first - 1], RATES[first]
    while (high > low * (1 + PRECISION)).any():
        middle = np.sqrt(low) * np.sqrt(high)
        rose = rises(middle)
        low, high = np.where(rose, low, middle), np.where(rose, middle, high)
    return np.column_stack([low, high])


def edges() -> Table:
    peer, batch = jax_peer.best(LOAD, *peers.forms(LOAD), watch=True)
    scan = partial(_theirs, peer.loop(LOAD, batch))
    (ours, theirs), (found, wanted) = race([_ours, scan], rounds=2)
    same = np.isclose(found, wanted, rtol=1e-12, atol=0).all(axis=1).sum()
    return [
        ["convproof", "JAX (batch)", "Ratio", "Identical brackets"],
        [
            duration(ours),
            with_batch(theirs, batch),
            f"{theirs / ours:.0f}×",
            f"{same:,} of {LOAD.runs:,}",
        ],
    ]
