"""Choose the defaults of ArmijoConjugateGradient by the evaluations that it needs.

    python benchmarks/armijo_defaults.py

The cost of some options on a problem is the median, over starts, of the error evaluations to that
problem's target. Their score is the geometric mean of the costs, over the problems. The options are
ranked on one set of starts, and the leaders are scored again on fresh ones. Of those within a
tenth of the best score, the largest delta and then the largest shrink win: both raise the proved
floor on the step.
"""

from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pandas as pd

import convproof as cp
from convproof.data.source import DataSpec, load

# Hidden neurons, output activation, and a target that takes some tens or hundreds of steps.
PROBLEMS = {
    "xor": (3, "tanh", 1e-2),
    "complex-xor": (4, "tanh", 0.15),
    "symmetry": (3, "tanh", 1e-3),
    "channel": (5, "identity", 0.3),
    "parity": (4, "tanh", 1e-3),
    "sine": (6, "identity", 0.1),
    "iris": (6, "tanh", 6.0),
    "wine": (6, "tanh", 1e-2),
    "breast-cancer": (6, "tanh", 8.0),
    "diabetes": (6, "identity", 80.0),
}
GRID = {
    "delta": (0.001, 0.01, 0.067, 0.3, 1.0, 3.0),
    "mu1": (1e-4, 0.01, 0.1, 0.25, 0.4),
    "shrink": (0.05, 0.1, 0.2, 0.35, 0.5, 0.7),
}
STARTS, FRESH, STEPS, LEADERS = range(32), range(1000, 1128), 2000, 8
DATA = {name: load(DataSpec(builtin=name)).train for name in PROBLEMS}


def cost(name, method, seeds):
    (hidden, output, target), data = PROBLEMS[name], DATA[name]
    layers = data.inputs.shape[1], hidden, data.targets.shape[1]
    kind = "split-complex" if data.is_complex else "real"
    network = cp.Network(layers, kind, "tanh", output, bias=True)
    # First trials spread around the default, so that no shrink wins by landing on a lucky step.
    eta, starts = np.geomspace(0.1, 10, len(seeds)), network.initial_weights(seeds)
    options = {"steps": STEPS, "target_error": target, "stop": "target", "threads": 1}
    table = cp.train(network, data, method, eta=eta, weights=starts, **options).table
    return np.median(table["target_evaluations"].to_numpy(float, na_value=np.inf))


def costs_of(method, seeds):
    """Once a target is missed the score is infinite, so the other problems are left out."""
    found = {}
    for name in PROBLEMS:
        found[name] = cost(name, method, seeds)
        if found[name] == np.inf:
            break
    return found


def ranked(methods, seeds):
    costs = pd.DataFrame([costs_of(method, seeds) for method in methods])
    options = pd.DataFrame(map(asdict, methods)).drop(columns="penalty")
    options["score"] = np.exp(np.log(costs).mean(axis=1)).round(1)
    return options.join(costs).sort_values("score")


if __name__ == "__main__":
    default = cp.ArmijoConjugateGradient()
    methods = [replace(default, **dict(zip(GRID, x, strict=True))) for x in product(*GRID.values())]
    first = ranked(methods, STARTS)
    for option in GRID:
        print(f"Best score for each {option}:", first.groupby(option)["score"].min().to_dict())
    leaders = ranked([methods[i] for i in first.index[:LEADERS]], FRESH)
    print(f"\nThe leaders, on fresh starts:\n{leaders.to_string(index=False)}")
    near = leaders[leaders["score"] <= 1.1 * leaders["score"].min()]
    chosen = near.sort_values(["delta", "shrink"]).iloc[-1][list(GRID)].to_dict()
    print(f"\nChosen: {chosen}. The default is {default}.\nWith each coefficient:")
    coefficients = [replace(default, beta=beta, **chosen) for beta in ("prp", "fr", "hs")]
    print(ranked(coefficients, FRESH).to_string(index=False))
