"""Shapes and trainings drawn from a seed, so that no tuning to the fixed ones can flatter them."""

import math
import random
from dataclasses import replace

import convproof as cp
from benchmarks.workloads import Workload

COUNT = 40
_WORK = 3e9  # multiply-adds of a workload, about a twentieth of a second at the peak
_UNIT, _SAMPLE = 15, 30  # what an activation and a sample cost beside those, roughly
_KINDS = {"real": 5, "split-complex": 4, "complex": 1}
_ACTIVATIONS = {"tanh": 4, "logistic": 1, "relu": 2, "gelu": 1, "softplus": 1, "sin(t)": 1}
_METHODS = {"gradient-descent": 2, "heavy-ball": 1, "adam": 1}
_PENALTIES = {None: 4, "l2": 1, "smoothed-l1-2": 1}
_BATCHES = {"all": 6, 32: 2, 8: 1, 1: 1}
_DEPTHS = {0: 1, 1: 6, 2: 2, 3: 1}


def draw(rng: random.Random) -> Workload:
    """Sizes are log-uniform, and the number of samples is odd."""

    def one_of(weights: dict):
        return rng.choices(list(weights), list(weights.values()))[0]

    def up_to(most: int, least: int = 1) -> int:
        return int(math.exp(rng.uniform(math.log(least), math.log(most + 1))))

    kind, hidden = one_of(_KINDS), [up_to(128, 2) for _ in range(one_of(_DEPTHS))]
    layers = (up_to(64), *hidden, up_to(10))
    activation = "tanh" if kind == "complex" else one_of(_ACTIVATIONS)
    classes = kind == "real" and rng.random() < 0.4
    output = "identity" if classes or rng.random() < 0.5 else "tanh"
    network = cp.Network(layers, kind, activation, output, bias=rng.random() < 0.8)
    samples, runs, size = up_to(2000, 3) | 1, up_to(512), one_of(_BATCHES)
    order = rng.choice(["cyclic", "shuffled"])
    training = cp.Training(
        one_of(_METHODS),
        loss="cross-entropy" if classes else None,
        penalty=one_of(_PENALTIES),
        batches={"size": size, "order": order} if size != "all" and size < samples else None,
    )
    words = [kind, *[activation] * bool(hidden), f"{output} output", training.name]
    words += [part.name for part in (classes and training.loss, training.penalty) if part]
    words += [str(training.batches)] * bool(training.batches)
    rate = 0.002 if kind == "complex" else 0.02  # to keep most runs off the poles
    load = Workload(", ".join(words), network, samples, runs, 1, training, rate)
    step = load.multiply_adds + samples * network.parts * (_UNIT * sum(layers[1:]) + _SAMPLE)
    step *= 1 + (8 / training.batches.size if training.batches else 0)
    load = replace(load, runs=max(1, min(runs, int(_WORK / (10 * step)))))
    return replace(load, steps=max(10, min(20_000, int(_WORK / (step * max(load.runs, 8))))))


def workloads(seed: int) -> list[Workload]:
    rng = random.Random(seed)
    return [draw(rng) for _ in range(COUNT)]


def weakest() -> list[Workload]:
    """The weakest known: of seeds 5 and 6, and of 49 draws of seeds 10 to 29 that looked hard."""
    found = (14, 23), (20, 38), (27, 35), (5, 12), (26, 13), (5, 39)
    return [workloads(seed)[index] for seed, index in found]
