"""What is timed: a network, its data, a method, and the runs."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from unittest.mock import patch

import numpy as np

import convproof as cp
from convproof.base.checks import Floats, Numbers

# The peers make every step, so runs at a fixed point must do so too.
every_step = patch("convproof.engine.planning.repeats_itself", lambda training: False)
# No side's compilation is timed, so the first call compiles the quickest kernel at once.
best_kernel = patch("convproof.engine.simd.quickest.WORTH_COMPILING", 0)


@dataclass(frozen=True)
class Workload:
    name: str
    network: cp.Network
    samples: int
    runs: int
    steps: int
    method: cp.Training = field(default_factory=cp.GradientDescent)
    rate: float = 0.2  # the largest, times the number of samples and the widest layer's root
    xor: bool = False  # the paper's data and starts, and not random ones

    @cached_property
    def data(self) -> cp.Dataset:
        if self.xor:
            return cp.Dataset([-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j], [1, 0, 1 + 1j, 1j])
        rng, layers = np.random.default_rng(0), self.network.layers

        def draw(columns: int) -> Numbers:
            values = rng.uniform(-1, 1, (self.samples, columns * self.network.parts))
            return self.network.from_components(values)

        inputs, targets = draw(layers[0]), 0.8 * draw(layers[-1])
        if not self.method.loss.is_squared:  # classes
            targets = 1.0 * (
                targets == targets.max(1, keepdims=True) if layers[-1] > 1 else targets > 0
            )
        return cp.Dataset(inputs, targets)

    @cached_property
    def starts(self) -> Numbers:
        scale = 0.5 if self.xor else max(self.network.layers) ** -0.5
        return self.network.initial_weights(range(self.runs), scale)

    @cached_property
    def eta(self) -> Floats:
        """Stable rates, so that the peers' results can be compared."""
        if isinstance(self.method, cp.SafeStep | cp.ArmijoConjugateGradient):
            return np.full(self.runs, self.rate)
        top = self.rate / (self.samples * max(self.network.layers) ** 0.5)
        return np.geomspace(top, top / 30, self.runs)

    @property
    def multiply_adds(self) -> int:
        """Of one step: forward, gradient, and the pass back through all layers but the first."""
        sizes = [a * b * self.network.parts**2 for a, b in pairwise(self.network.layers)]
        return self.samples * (3 * sum(sizes) - sizes[0])

    @every_step
    @best_kernel
    def train(self, threads: int = 1, nudge: float = 1.0) -> Floats:
        """The final errors, through the public interface and with the monitor on."""
        data, starts = self.data, self.starts
        if nudge != 1.0:
            data, starts = cp.Dataset(nudge * data.inputs, data.targets), nudge * starts
        elif not self.network.hidden:  # a data set keeps its factor, which every call must pay for
            data = cp.Dataset(data.inputs, data.targets)
        runs = cp.train(
            self.network,
            data,
            self.method,
            eta=self.eta,
            weights=starts,
            epochs=self.steps,
            threads=threads,
        )
        return runs.table["error_end"].to_numpy()

    def __str__(self) -> str:
        shape = "-".join(map(str, self.network.layers))
        length = f"{self.runs:,} × {self.steps:,} {'epochs' if self.method.batches else 'steps'}"
        return f"{self.name}: {shape}, Q = {self.samples:,}, {length}"


SMALL = Workload("small", cp.Network((1, 3, 1)), 4, 2048, 2000, xor=True)
MEDIUM = Workload("medium", cp.Network((5, 10, 1)), 128, 256, 200)
WIDE = Workload("wide", cp.Network((17, 32, 1)), 351, 64, 50)
HEADLINE = [SMALL, MEDIUM, WIDE]


def _under(method: cp.Training, rate: float, small: int, medium: int) -> list[Workload]:
    """On random data, since a line search on XOR ends within a few steps."""
    changes = {"method": method, "rate": rate, "xor": False}
    return [
        replace(base, name=f"{method.name}, {base.name}", steps=steps, **changes)
        for base, steps in ((SMALL, small), (MEDIUM, medium))
    ]


METHODS = [
    *_under(cp.Momentum(), 0.1, 1000, 100),
    *_under(cp.ConjugateGradient(), 0.1, 1000, 100),
    *_under(cp.ArmijoConjugateGradient(), 0.5, 20, 25),
    *_under(cp.SafeStep(), 1.0, 1000, 100),
]


def _real(*layers: int, **options: str) -> cp.Network:
    return cp.Network(layers, "real", bias=True, **options)


SHAPES = [
    Workload("real", _real(4, 8, 1), 150, 256, 300),
    Workload("linear", _real(10, 1, output_activation="identity"), 442, 256, 300),
    Workload("deep", _real(6, 12, 12, 12, 12, 1), 100, 128, 100),
    Workload("many outputs", _real(13, 16, 10), 178, 128, 100),
    Workload("very wide", _real(64, 256, 1), 200, 16, 20),
    Workload("large", _real(784, 128, 10), 500, 8, 5),
    Workload("square", _real(60, 60, 1), 200, 32, 50),
    Workload("few samples", _real(30, 30, 1), 24, 64, 300),
    Workload("one layer", _real(64, 1), 1001, 256, 20),
    Workload("three samples", _real(50, 80, 40, 2), 3, 16, 200),
]
COUNTS = [
    Workload("one run, small", SMALL.network, 4, 1, 100_000, xor=True),
    Workload("one run", MEDIUM.network, 128, 1, 5000),
    Workload("one run, wide", WIDE.network, 351, 1, 500),
    Workload("one run, very wide", _real(64, 256, 1), 200, 1, 200),
    Workload("one run, few samples", _real(30, 30, 1), 24, 1, 3000),
    Workload("one run, large", _real(784, 128, 10), 500, 1, 30),
    Workload("seven runs", MEDIUM.network, 128, 7, 2000),
    Workload("many samples", cp.Network((3, 7, 1), bias=True), 10_000, 24, 30),
    Workload("a million tiny runs", _real(1, 2, 1), 3, 1_000_000, 20),
]

ACTIVATIONS = [
    replace(MEDIUM, name=f, network=cp.Network((5, 10, 1), activation=f), steps=50)
    for f in (
        "logistic",
        "identity",
        "t/sqrt(1 + t**2)",
        "exp(-t**2)",
        "relu",
        "gelu",
        "softplus",
        "atan(t)",
        "sin(t)",
        "erf(t)",
        "(1 + t**2)**(1/3)",
    )
] + [
    replace(MEDIUM, name="fully complex tanh", network=cp.Network((5, 10, 1), "complex"), steps=50)
]

_PARTS = {
    "Adam": cp.Training("adam"),
    "smoothed L1/2": cp.Training(penalty="smoothed-l1-2"),
    "online": cp.Training(batches={"size": 1}),
    "online, shuffled": cp.Training(batches={"size": 1, "order": "shuffled"}),
    "batches of 32": cp.Training(batches={"size": 32}),
    "batches of 32, shuffled": cp.Training(batches={"size": 32, "order": "shuffled"}),
}
_CLASSES = cp.Training(loss="cross-entropy")
TRAININGS = [
    replace(base, name=f"{name}, {base.name}", method=training, steps=steps // cost)
    for name, training in _PARTS.items()
    for cost in [5 if "online" in name else 1]
    for base, steps in ((SHAPES[0], 200), (MEDIUM, 100))
] + [
    Workload("cross-entropy", _real(*layers, output_activation="identity"), *sizes, _CLASSES)
    for layers, *sizes in (((4, 8, 3), 150, 256, 100), ((13, 16, 10), 178, 128, 50))
]
TRAININGS += [
    Workload(
        "cross-entropy, one layer",
        _real(64, 10, output_activation="identity"),
        1001,
        64,
        10,
        _CLASSES,
    ),
    Workload("online, wide", _real(64, 32, 10), 201, 32, 10, _PARTS["online"]),
    Workload("online, one run", _real(64, 32, 10), 201, 1, 100, _PARTS["online"]),
    Workload("online, one run, deep", _real(40, 100, 60, 5), 201, 1, 30, _PARTS["online"]),
]
