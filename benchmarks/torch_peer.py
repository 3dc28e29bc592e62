"""Gradient descent in PyTorch, with `vmap` over runs, eager or under `torch.compile`."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map

from benchmarks import peers
from benchmarks.workloads import Workload
from convproof.model.checks import Floats

torch.set_num_threads(1)


def trainer(load: Workload, form: str, compiled: bool) -> Callable[[], Floats]:
    """A call that returns the final errors."""
    error = peers.error_function(load, form, torch.from_numpy, torch.complex, {"tanh": torch.tanh})

    def update(w: Any, eta: Any) -> Any:
        return tree_map(lambda w, g: w - eta * g, w, torch.func.grad(error)(w))

    step = torch.vmap(update)
    if compiled:
        torch.compiler.reset()
        step = torch.compile(step, dynamic=False, fullgraph=True)
    starts, eta = peers.parameters(load, form, torch.from_numpy), torch.from_numpy(load.eta)

    def train() -> Floats:
        w = starts
        for _ in range(load.steps):
            w = step(w, eta)
        return torch.vmap(error)(w).numpy()

    return train
