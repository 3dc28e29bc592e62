"""Measure certificates: how many runs are proved, and in what time.

    python benchmarks/certificates.py [paper] [edge] [fit] [minimum] [screen]

Every certificate is also verified, outside the time that is shown.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

import convproof as cp
from convproof.api.certify import certify, verify
from convproof.proof.certificate.screen import Screen
from convproof.study.spec import read_study

STUDIES = Path(__file__).parent.parent / "studies"
SEEDS = range(100)


def sample(study, rates):
    started = time.perf_counter()
    runs = zip(SEEDS, np.broadcast_to(rates, len(SEEDS)), strict=True)
    results = [certify(STUDIES / study, eta=eta, seed=seed) for seed, eta in runs]
    seconds = time.perf_counter() - started
    assert all(verify(result) for result in results if result.certificate)
    steps = np.percentile([result.step for result in results if result], [0, 50, 100])
    verdicts = Counter(f"{r.verdict} {r.lemma or ''}".strip() for r in results)
    print(f"{study}: {dict(verdicts)} in {seconds:.1f} s; least, median and largest N {steps}")


def first_failing_rates():
    """Each seed's first rate that rises within 2,000 steps, on a grid of 0.001."""
    setting, rates = read_study(STUDIES / "xor.toml").setting(), np.arange(1, 1001) / 1000
    edges = []
    for start in setting.starts(SEEDS):
        runs = cp.train(
            setting.network, setting.data.train, eta=rates, weights=start, steps=2000, stop="rise"
        )
        edges.append(rates[~runs.table["monotone"]][0])
    print(f"first failing rate: median {np.median(edges):.3f}")
    return np.array(edges)


def screen():
    setting = read_study(STUDIES / "xor.toml").setting()
    tests, starts = Screen(setting.problem), setting.starts(range(20_000))
    runs = cp.train(setting.network, setting.data.train, eta=0.03, weights=starts, steps=25)
    error = runs.table["error_end"].to_numpy()
    for name, test in {
        "trapped": lambda: tests.trapped(runs.weights, 0.03),
        "horizon": lambda: tests.horizon(runs.weights, 0.03, error),
    }.items():
        test()
        started = time.perf_counter()
        test()
        print(f"{name}: {(time.perf_counter() - started) / len(starts) * 1e6:.2f} µs per run")


JOBS = {
    "paper": lambda: sample("xor.toml", 0.1),
    "edge": lambda: sample("xor.toml", 0.9 * first_failing_rates()),
    "fit": lambda: sample("exact-fit.toml", 0.1),
    "minimum": lambda: sample("isolated-minimum.toml", 0.15),
    "screen": screen,
}

if __name__ == "__main__":
    for job in sys.argv[1:] or JOBS:
        JOBS[job]()
