"""The outputs of trained networks."""

import numpy as np
from numpy.typing import ArrayLike

from convproof.base.checks import Numbers, finite_array, number_array
from convproof.base.errors import InputError
from convproof.engine.calculus import FLOATS
from convproof.engine.interpreter import wire
from convproof.engine.kernel.backprop import first_input
from convproof.engine.objective import Objective
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.training import Training

_BLOCK = 8192  # numbers in one signal, so that the tape stays in the processor's cache
_ANY = Training()  # the outputs do not depend on it


def predict(network: Network, weights: ArrayLike, inputs: ArrayLike) -> Numbers:
    """Outputs of shape (..., Q, K), for weights of shape (..., size) and inputs of shape (Q, L).

    Weights that are not finite, as after an overflow, give outputs that are not finite.
    """
    given, table = number_array("weights", weights), finite_array("inputs", inputs)
    data = Dataset(table, np.zeros((len(np.atleast_1d(table)), network.layers[-1])))
    network.check_fits(data)
    if given.shape[-1:] != (network.size,) or (np.iscomplexobj(given) and not network.is_complex):
        raise InputError(
            f"weights has shape {given.shape} and type {given.dtype}. "
            f"Give {network.size} {network.kind} weights per network."
        )
    objective = Objective(wire(FLOATS, network, _ANY), (), 0.0)
    head = [0.0] * first_input(network.layers, network.parts)
    w, z = (
        network.to_components(given.reshape(-1, network.size)),
        network.to_components(data.inputs),
    )
    outputs = np.empty((len(w), len(z), network.parts * network.layers[-1]))
    rows = max(1, _BLOCK // len(z))
    with np.errstate(all="ignore"):
        for start in range(0, len(z), _BLOCK):
            sample = [*head, *np.ascontiguousarray(z[start : start + _BLOCK].T)]
            for run in range(0, len(w), rows):
                signal, _ = objective.tape(list(w[run : run + rows].T[:, :, np.newaxis]), sample)
                block = outputs[run : run + rows, start : start + _BLOCK]
                block[:] = np.stack(np.broadcast_arrays(*signal[-outputs.shape[-1] :]), axis=-1)
    return network.from_components(outputs).reshape(*given.shape[:-1], len(z), -1)
