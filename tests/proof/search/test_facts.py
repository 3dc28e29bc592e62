import numpy as np
import pytest

import convproof as cp
from convproof.engine.calculus import FLOATS
from convproof.proof.search.facts import Facts
from convproof.proof.search.scaled import Scaled


@pytest.mark.parametrize("kind", ["real", "split-complex"])
@pytest.mark.parametrize(("samples", "inputs"), [(2, 2), (2, 5), (7, 2), (3, 6), (9, 4)])
def test_sigma_is_the_largest_singular_value_of_each_trial(kind, samples, inputs):
    net = cp.Network((inputs, 1), kind)
    columns = np.random.default_rng(0).normal(size=(inputs * net.parts, samples, 5))
    functions = Scaled(net.activation), Scaled(net.output_activation)
    facts = Facts(FLOATS, net, *functions, [columns[0]], list(columns), cp.Training())
    tables = columns if kind == "real" else columns[::2] + 1j * columns[1::2]
    assert facts["sigma"] == pytest.approx(np.linalg.svd(tables.T, compute_uv=False)[:, 0], 1e-12)
