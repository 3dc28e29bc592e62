"""A linear model's squared error, from a few rows in place of all its samples.

Let A = [inputs, 1, targets] = QR. A residual is Av, for v = (weights, bias, -1), and ‖Av‖ = ‖Rv‖.
So the rows of R are samples with the same error and gradient, once the bias counts as an input.
Unlike a Gram matrix, they keep the error a sum of squares, and exact fits exact.

LAPACK only proposes Q and R. How far they are off is bounded in balls, and joins the proof's τ.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from convproof.base.checks import Floats, Numbers
from convproof.formula.ball_arrays import BallArray, raised
from convproof.formula.ball_matrices import one_blas_thread
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.training import Training

_SHRINKS = 2  # samples for each column, from which the factor is used
_MOST_COLUMNS = 256  # the factor takes as long as a few steps of one run for each
_BLOCK = 1024  # samples that are taken in at once
_MOST_DISTORTION = 2.0**-26  # so that its products with other errors are of second order


class Fed(NamedTuple):
    """What the kernel is fed. With v as above, ‖Av‖ = √(1 + θ)·‖Rv‖ + ε up to second order, where

    |θ| ≤ distortion,    |ε| ≤ input_error·(‖weights‖₁ + |bias|) + target_error.
    """

    network: Network
    data: Dataset
    input_error: float = 0.0
    target_error: float = 0.0
    distortion: float = 0.0


_KNOWN: WeakKeyDictionary[Dataset, dict[Network, Fed | None]] = WeakKeyDictionary()


def feed(network: Network, data: Dataset, training: Training) -> Fed:
    """The factor where it serves and pays, and otherwise the samples themselves."""
    columns = sum(network.layers) + network.bias
    if not (
        network.is_layered
        and not network.hidden
        and network.output_activation.is_identity
        and training.loss.is_squared
        and not training.batches
        and columns <= min(len(data) / _SHRINKS, _MOST_COLUMNS)
    ):
        return Fed(network, data)
    known = _KNOWN.setdefault(data, {})
    if network not in known:
        with np.errstate(all="ignore"), one_blas_thread():
            known[network] = _factor(network, data)
    return known[network] or Fed(network, data)


def _factor(network: Network, data: Dataset) -> Fed | None:
    """None if numbers are so large that nothing can be bounded."""
    inputs, outputs = network.layers[0] + network.bias, network.layers[1]
    r = np.zeros((0, inputs + outputs), complex if network.is_complex else float)
    errors, distortion = np.zeros(inputs + outputs), 0.0
    for first in range(0, len(data), _BLOCK):
        x, targets = data.inputs[first : first + _BLOCK], data.targets[first : first + _BLOCK]
        block = np.hstack([x, np.ones((len(x), int(network.bias))), targets])
        block = np.vstack([r, block if network.is_complex else block.real])
        q, r = np.linalg.qr(block)
        basis = BallArray.of(np.hstack([_parts(q), _parts(1j * q)]) if network.is_complex else q)
        errors = raised(errors + (basis @ _parts(r) - _parts(block)).norm_above(axis=0))
        gram = basis.transposed @ basis - np.eye(basis.mid.shape[1])
        distortion = raised(distortion + gram.norm_above())
        if not (distortion <= _MOST_DISTORTION and np.isfinite(errors).all()):
            return None
    bare = Network((inputs, outputs), network.kind, output_activation="identity")
    bounds = errors[:inputs].max(), errors[inputs:].max(), distortion
    return Fed(bare, Dataset(r[:, :inputs], r[:, inputs:]), *map(float, bounds))


def _parts(values: Numbers) -> Floats:
    """The real parts above the imaginary ones."""
    return np.vstack([values.real, values.imag]) if np.iscomplexobj(values) else values.real
