"""Measure the proof that each run carries: how near the edge it reaches, and its soundness.

python -m benchmarks.proved_steps edge [IONOSPHERE.csv]
python -m benchmarks.proved_steps soundness [RUNS]
"""

import sys
from itertools import product

import numpy as np

import convproof as cp
from benchmarks.float_certificates import STEPS, problems
from tests import exact_descent

STARTS = 24
KINDS = [
    ("split-complex", "tanh", "tanh", "squared"),
    ("split-complex", "logistic", "identity", "squared"),
    ("real", "tanh", "identity", "squared"),
    ("real", "log(1 + exp(t)) - log(2)", "identity", "squared"),
    ("real", "gelu", "sin(t)", "squared"),
    ("real", "relu", "identity", "cross-entropy"),
]
LINEAR = [(kind, "linear", "identity", "squared") for kind in ("real", "split-complex")]


def edge(ionosphere=None):
    for name, net, data, _ in problems(ionosphere):
        given = {"weights": net.initial_weights(range(STARTS)), "steps": STEPS}
        edges = cp.find_edges(net, data, eta=[1e-5, 0.03], precision=0.005, **given)
        table = cp.train(net, data, eta=0.99 * edges["eta_edge_low"].to_numpy(), **given).table
        above = cp.train(net, data, eta=edges["eta_edge_high"].to_numpy(), **given).table
        assert (above["proved_steps"] <= above["first_rise"]).all()
        print(
            f"{name} {net}: median edge {edges['eta_edge_low'].median():.3g}; at 99% of each, "
            f"{(table['proved_steps'] == STEPS).sum()} of {STARTS} proved for {STEPS:,} steps, and "
            f"{table['monotone'].sum()} monotone"
        )


def soundness(runs="10000"):
    cases = [*product(KINDS, ("networks", "matrices")), *product(LINEAR, ["auto"])]
    rng, rounds = np.random.default_rng(1), -(-int(runs) // (8 * len(cases) * 2))
    for ((kind, f, g, loss), layout), decay in product(cases, (0.0, 0.01)):
        found, training = [], cp.Training(loss=loss, penalty=decay)
        for _ in range(rounds):
            if f == "linear":
                net, data, *runs = exact_descent.linear_problem(rng, kind)
            else:
                net, data, *runs = exact_descent.hard_problem(rng, kind, f, g, loss != "squared")
            found.append(exact_descent.check(net, data, training, *runs, layout=layout))
        share, proved = np.max(found, axis=0)[0], int(np.sum(found, axis=0)[1])
        assert share <= 1
        print(
            f"{kind}, {f}, {g}, {loss}, {layout}, penalty {decay}: {8 * rounds:,} runs, "
            f"{proved:,} steps proved; rounding took at most {share:.3f} of τ"
        )


if __name__ == "__main__":
    {"edge": edge, "soundness": soundness}[sys.argv[1]](*sys.argv[2:])
