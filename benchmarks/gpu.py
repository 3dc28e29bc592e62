"""The device cuda against JAX on the same card, in float64, after a check against the CPU.

    pip install --editable ".[cuda]" "jax[cuda12]"
    python -m benchmarks.gpu [RUNS]

The runs are many, as a card needs. JAX's starts are already on the card, while convproof's time
includes its copies to and from the card, its monitor and its table.
"""

import os
import sys
from dataclasses import replace
from functools import partial

import numpy as np

import convproof as cp
from benchmarks import peers
from benchmarks.batches import with_batch
from benchmarks.timing import duration, race
from benchmarks.workloads import MEDIUM, SMALL, WIDE, Workload, every_step
from convproof.base.checks import Floats

AGREEMENT = 1e-10
CHECKED = 64  # runs, spread over the rates, that the CPU trains too
LOADS = [replace(SMALL, runs=262_144), replace(MEDIUM, runs=65_536), replace(WIDE, runs=16_384)]


@every_step
def final_errors(load: Workload, device: str, part: slice = slice(None)) -> Floats:
    chosen = {"eta": load.eta[part], "weights": load.starts[part], "steps": load.steps}
    runs = cp.train(load.network, load.data, load.method, **chosen, device=device)
    return runs.table["error_end"].to_numpy()


def compare(load: Workload) -> list[str]:
    from benchmarks import jax_peer

    peer, batch = jax_peer.best(load, *peers.forms(load))
    part = slice(None, None, max(1, load.runs // CHECKED))
    calls = [partial(final_errors, load, "cuda"), peer.loop(load, batch)]
    (ours, theirs), (errors, others) = race(calls, rounds=3)
    on_cpu = final_errors(load, "cpu", part)
    for found in (errors, others):
        np.testing.assert_allclose(found[part], on_cpu, rtol=AGREEMENT)
    steps = load.runs * load.steps
    return [
        str(load),
        duration(ours / steps),
        with_batch(theirs / steps, batch),
        f"{theirs / ours:.2f}×",
        f"{np.abs(errors[part] / on_cpu - 1).max():.0e}",
    ]


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the card
    import jax

    if jax.default_backend() != "gpu":
        raise SystemExit('JAX sees no GPU. This needs a card, and: pip install "jax[cuda12]"')
    print(f"{jax.devices()[0].device_kind}; time per run and step\n")
    print("| Workload | convproof | JAX (batch) | JAX / convproof | Largest gap to the CPU |")
    print("|---|---|---|---|---|")
    for load in LOADS:
        row = compare(replace(load, runs=int(sys.argv[1])) if sys.argv[1:] else load)
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
