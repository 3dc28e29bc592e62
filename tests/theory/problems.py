"""Problems that the tests of the bounds share."""

import numpy as np

from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.theory.problem import Problem

XOR = Dataset([-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j], [1, 0, 1 + 1j, 1j])
BOUNDED = ["tanh", "logistic", "50*tanh(t)", "tanh(2*t)", "atan(t)", "sin(t)", "erf(t)"]


def xor(layers=(1, 3, 1), **options):
    return Problem(Network(layers, **options), XOR)


def draw(rng, network, *shape):
    """Normal numbers of the network's kind, on a scale between 0.03 and 3."""
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return (values if network.is_complex else values.real) * 10 ** rng.uniform(-1.5, 0.5)


def random_problem(rng, outputs=BOUNDED, **options):
    inputs, hidden, samples = rng.integers(1, 4, size=3)
    names = {"activation": str(rng.choice(BOUNDED)), "output_activation": str(rng.choice(outputs))}
    network = Network((inputs, hidden, 1), **names, **options)
    data = Dataset(draw(rng, network, samples, inputs), draw(rng, network, samples))
    return Problem(network, data)


def squares(rows):
    return np.sum(np.abs(rows) ** 2, axis=-1)
