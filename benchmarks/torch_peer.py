"""Training in PyTorch, with `vmap` over runs or one run at a time, eager or compiled."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch.nn import functional
from torch.utils._pytree import tree_flatten, tree_map

from benchmarks import batches, peers
from benchmarks.workloads import Workload

torch.set_num_threads(1)

LIBRARY = peers.Library(
    torch,
    torch.from_numpy,
    torch.complex,
    torch.logsumexp,
    {
        "tanh": torch.tanh,
        "logistic": torch.sigmoid,
        "identity": lambda t: t,
        "relu": torch.relu,
        "gelu": functional.gelu,
        "softplus": functional.softplus,
        "t/sqrt(1 + t**2)": lambda t: t * torch.rsqrt(1 + t * t),
        "exp(-t**2)": lambda t: torch.exp(-t * t),
        "atan(t)": torch.atan,
        "sin(t)": torch.sin,
        "erf(t)": torch.erf,
        "(1 + t**2)**(1/3)": lambda t: (1 + t * t) ** (1 / 3),
    },
)
METHODS = ("gradient-descent", "heavy-ball", "adam")
TRIAL_UPDATES = 10  # an update is one call, so that their number has no bearing on the batch
Step = Callable[..., Any]  # (weights, state, eta, samples, n) -> weights, state


def best(load: Workload, promising: int, compiled: bool) -> tuple[batches.Peer, int, float]:
    """The quickest way, with its best batch, and its seconds per run and step in a short trial.

    `torch.compile` takes many seconds for each batch. So it gets the best eager one, a `promising`
    one, and all runs.
    """
    size = load.method.batches.size if load.method.batches else load.samples
    samples = min(load.samples, TRIAL_UPDATES * size)
    brief = replace(load, samples=samples, steps=TRIAL_UPDATES // math.ceil(samples / size))
    steps = {form: _stacked(brief, form) for form in peers.forms(load)}
    ways = {_peer(brief, form, step): partial(_stacked, load, form) for form, step in steps.items()}
    tried = batches.every(brief, *ways)
    for form in peers.forms(load):
        ways[peer := _peer(brief, form, _alone(brief, form))] = partial(_alone, load, form)
        tried.append((peer, 1))
    winner, batch = batches.best(brief, tried)
    if compiled:
        torch.compiler.reset()
        step = torch.compile(_stacked(load, "pairs"), dynamic=False, fullgraph=True)
        ways[peer := _peer(brief, "pairs", step)] = lambda: step
        sizes = {batch, promising, load.runs}
        winner, batch = batches.best(brief, [(winner, batch), *((peer, size) for size in sizes)])
    seconds = winner.trial(brief, batch) / brief.steps * load.samples / samples
    return _peer(load, winner.form, ways[winner]()), batch, seconds


def _update(load: Workload, w: Any, g: Any, state: Any, eta: Any, n: int) -> tuple[Any, Any]:
    """As in `torch.optim`, which has no rate per run."""
    options, (m, v) = load.method.method.numbers, state
    if load.method.name == "heavy-ball":
        g = m = tree_map(lambda m, g: torch.add(g, m, alpha=options["b"]), m, g)
    if load.method.name == "adam":
        b1, b2, eps = (options[name] for name in ("b1", "b2", "eps"))
        m = tree_map(lambda m, g: torch.lerp(g, m, b1), m, g)
        v = tree_map(lambda v, g: torch.lerp(g * g, v, b2), v, g)
        g = tree_map(lambda m, v: m / ((v / (1 - b2**n)).sqrt() + eps), m, v)
        eta = eta / (1 - b1**n)
    return tree_map(lambda w, g: torch.addcmul(w, g, -eta), w, g), (m, v)


def _stacked(load: Workload, form: str) -> Step:
    gradient = torch.func.grad(peers.error_function(load, form, LIBRARY))

    def step(w: Any, state: Any, eta: Any, some: peers.Samples, n: int) -> Any:
        return _update(load, w, gradient(w, some), state, eta, n)

    return torch.vmap(step, in_dims=(0, 0, 0, None, None))


def _alone(load: Workload, form: str) -> Step:
    """Plain autograd on a batch of one run, which spares the cost of `vmap`."""
    error = peers.error_function(load, form, LIBRARY)

    def step(w: Any, state: Any, eta: Any, some: peers.Samples, n: int) -> Any:
        leaves, shape = tree_flatten(w)
        leaves = [leaf[0].requires_grad_() for leaf in leaves]
        g = torch.autograd.grad(error(shape.unflatten(leaves), some), leaves)
        return _update(load, w, shape.unflatten(g), state, eta, n)

    return step


def _peer(load: Workload, form: str, step: Step) -> batches.Peer:
    errors = torch.vmap(peers.error_function(load, form, LIBRARY))
    everything, split = peers.samples(load, form, LIBRARY.array), load.method.batches
    orders = torch.from_numpy(peers.orders(load)) if split and split.shuffled else None
    counts = load.method.name == "adam"  # otherwise a compiled step would see a new constant

    def epoch(n: int) -> list[peers.Samples]:
        if not split:
            return [everything]
        data = everything if orders is None else tree_map(lambda x: x[orders[n]], everything)
        leaves, shape = tree_flatten(data)
        pieces = zip(*(leaf.split(split.size) for leaf in leaves), strict=True)
        return [shape.unflatten(piece) for piece in pieces]

    def train(w: Any, eta: Any) -> Any:
        kept = METHODS.index(load.method.name)
        state = tuple(tree_map(torch.zeros_like, w) if i < kept else () for i in range(2))
        for n, some in enumerate(chain.from_iterable(map(epoch, range(load.steps))), 1):
            w, state = step(w, state, eta, some, n * counts)
        return errors(w).numpy()

    return batches.Peer(form, torch.tensor, train)
