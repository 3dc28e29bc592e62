"""A network's error as a user of an array library would write it.

Its form is "complex" (complex arrays) or "pairs" (real and imaginary arrays), or else "real".
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.workloads import Workload

Layer = dict[str, Any]  # "w" and, with biases, "b": each a list of one array, or of two for pairs
Samples = tuple[list[Any], list[Any]]  # inputs and targets, each likewise


class Library(NamedTuple):
    module: Any  # with where, sqrt and abs
    array: Callable[[Any], Any]
    join: Callable[[Any, Any], Any]  # a complex array of two real ones
    logsumexp: Callable[[Any, int], Any]
    activations: dict[str, Callable[[Any], Any]]


def forms(load: Workload) -> tuple[str, ...]:
    if load.method.name == "adam" and load.network.is_complex:
        return ("pairs",)  # on complex arrays, Optax scales both parts of a weight alike
    return ("complex", "pairs") if load.network.is_complex else ("real",)


def parameters(load: Workload, form: str, array: Callable[[Any], Any], runs: slice) -> list[Layer]:
    """Some starts, with the runs on the first axis."""
    layers = []
    for matrix in load.network.matrices(load.starts[runs]):
        weights = matrix[:, :, :-1] if load.network.bias else matrix
        layer = {"w": weights.transpose(0, 2, 1)}
        layer |= {"b": matrix[:, :, -1]} if load.network.bias else {}
        layers.append({name: _parts(_vector(x), form, array) for name, x in layer.items()})
    return layers


def samples(load: Workload, form: str, array: Callable[[Any], Any]) -> Samples:
    return _parts(load.data.inputs, form, array), _parts(_vector(load.data.targets), form, array)


def orders(load: Workload) -> Any:
    """The rows as each epoch sees them. All runs share these, and the peers get them for free."""
    return np.array([load.method.batches.order(load.samples, 0, n) for n in range(load.steps)])


def error_function(load: Workload, form: str, library: Library) -> Callable[..., Any]:
    """One run's error on some samples, by default on all, with their share of the penalty."""
    network, training = load.network, load.method
    functions = [library.activations[network.activation.text]] * len(network.hidden)
    functions.append(library.activations[network.output_activation.text])
    splits = form == "complex" and network.kind == "split-complex"
    everything = samples(load, form, library.array)

    def reals(arrays: list[Any]) -> list[Any]:
        return [p for x in arrays for p in (x.real, x.imag)] if form == "complex" else arrays

    def error(layers: list[Layer], some: Samples = everything) -> Any:
        x, targets = some
        for i, (layer, f) in enumerate(zip(layers, functions, strict=True)):
            w = layer["w"]
            if i and network.layers[i] == 1:
                x = [part[:, None] for part in x]
            if form == "pairs":
                x = [x[0] @ w[0] - x[1] @ w[1], x[0] @ w[1] + x[1] @ w[0]]
            else:
                x = [x[0] @ w[0]]
            if "b" in layer:
                x = [part + bias for part, bias in zip(x, layer["b"], strict=True)]
            if form == "pairs" and network.kind == "complex":
                whole = f(library.join(*x))
                x = [whole.real, whole.imag]
            else:
                x = [library.join(f(x[0].real), f(x[0].imag))] if splits else [f(u) for u in x]
        if training.loss.is_squared:
            residuals = reals([y - target for y, target in zip(x, targets, strict=True)])
            total = 0.5 * sum((r * r).sum() for r in residuals)
        else:
            one = network.layers[-1] == 1
            scale = library.activations["softplus"](x[0]) if one else library.logsumexp(x[0], 1)
            total = scale.sum() - (x[0] * targets[0]).sum()
        if training.penalty:
            weights = reals([w for layer in layers for parts in layer.values() for w in parts])
            terms = sum(_penalty(load, library.module, w).sum() for w in weights)
            total = total + len(targets[0]) / load.samples * terms
        return total

    return error


def _penalty(load: Workload, xp: Any, x: Any) -> Any:
    """λx², or else the smoothed L1/2 penalty."""
    if not load.method.formula_penalty:
        return load.method.decay * x * x
    lam, a = (load.method.penalty.numbers[name] for name in ("lam", "a"))
    quartic = 3 * a / 8 + x * x * (3 / (4 * a) - x * x * (1 / (8 * a**3)))
    return lam * xp.sqrt(xp.where(xp.abs(x) < a, quartic, xp.abs(x)))


def _vector(values: Any) -> Any:
    """A single output is a vector and not a column, which is quicker."""
    return values[..., 0] if values.shape[-1] == 1 else values


def _parts(values: Any, form: str, array: Callable[[Any], Any]) -> list[Any]:
    parts = [values.real, values.imag] if form == "pairs" else [values]
    return [array(np.array(part, order="C")) for part in parts]
