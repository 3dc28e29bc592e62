"""Problems that several test files use."""

import numpy as np

import convproof as cp

XOR = cp.Dataset([-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j], [1, 0, 1 + 1j, 1j])
XOR_NET = cp.Network((1, 3, 1))


def random_data(net, samples, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)

    def draw(columns):
        parts = rng.uniform(-1, 1, (2, samples, columns))
        return parts[0] + 1j * parts[1] if net.is_complex else parts[0]

    return cp.Dataset(scale * draw(net.layers[0]), 0.8 * draw(net.layers[-1]))
