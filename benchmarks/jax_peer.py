"""Each method as `jit(vmap(...))` over runs, from Optax where that has it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
import sympy as sp
from jax import lax, tree

import convproof as cp
from benchmarks import batches, peers
from benchmarks.workloads import Workload
from convproof.theory.deep import curvature_bound
from convproof.theory.problem import Problem

jax.config.update("jax_enable_x64", True)

ACTIVATIONS = {
    "tanh": jnp.tanh,
    "logistic": jax.nn.sigmoid,
    "identity": lambda t: t,
    "t/sqrt(1 + t**2)": lambda t: t * lax.rsqrt(1 + t * t),
    "exp(-t**2)": lambda t: jnp.exp(-t * t),
    "relu": jax.nn.relu,
    "gelu": lambda t: jax.nn.gelu(t, approximate=False),
    "softplus": jax.nn.softplus,
    "atan(t)": jnp.arctan,
    "sin(t)": jnp.sin,
    "erf(t)": lax.erf,
    "(1 + t**2)**(1/3)": lambda t: (1 + t * t) ** (1 / 3),
}
LIBRARY = peers.Library(jnp, jnp.asarray, lax.complex, jax.nn.logsumexp, ACTIVATIONS)
OPTAX = {
    "gradient-descent": optax.sgd,
    "heavy-ball": lambda eta, b: optax.sgd(eta, momentum=b),
    "adam": optax.adam,
}


def peer(load: Workload, form: str, watch: bool = False) -> batches.Peer:
    """It returns the final errors or, with `watch`, whether each run rose."""
    error = peers.error_function(load, form, LIBRARY)

    def evaluate(w: Any, *some: peers.Samples) -> tuple[Any, Any]:
        value, gradient = jax.value_and_grad(error)(w, *some)
        return value, tree.map(jnp.conj, gradient)

    if isinstance(load.method, cp.ArmijoConjugateGradient):
        train = _searching(load, error, evaluate)
    elif load.method.name in OPTAX and not watch:
        train = _optimised(load, form, error, evaluate)
    else:
        train = _constant(load, error, evaluate, watch)
    return batches.Peer(form, jnp.asarray, jax.jit(jax.vmap(train)))


def best(load: Workload, *forms: str, watch: bool = False) -> tuple[batches.Peer, int]:
    """The quickest of these forms, with its best batch."""
    return batches.best(load, batches.every(load, *(peer(load, form, watch) for form in forms)))


def _optimised(load: Workload, form: str, error: Any, evaluate: Any) -> Callable[..., Any]:
    everything, split = peers.samples(load, form, jnp.asarray), load.method.batches
    orders = peers.orders(load) if split and split.shuffled else None

    def train(w: Any, eta: Any) -> Any:
        optimiser = OPTAX[load.method.name](eta, **load.method.method.numbers)

        def update(carry: Any, some: peers.Samples) -> Any:
            change, state = optimiser.update(evaluate(carry[0], some)[1], carry[1])
            return (optax.apply_updates(carry[0], change), state), None

        def epoch(carry: Any, order: Any) -> Any:
            data = everything if order is None else tree.map(lambda x: x[order], everything)
            whole = load.samples - load.samples % split.size if split else 0
            if whole:
                cut = tree.map(lambda x: x[:whole].reshape(-1, split.size, *x.shape[1:]), data)
                carry, _ = lax.scan(update, carry, cut)
            if whole < load.samples:
                carry, _ = update(carry, tree.map(lambda x: x[whole:], data))
            return carry, None

        (w, _), _ = lax.scan(epoch, (w, optimiser.init(w)), orders, length=load.steps)
        return error(w)

    return train


def _constant(load: Workload, error: Any, evaluate: Any, watch: bool) -> Callable[..., Any]:
    curvature = _curvature(load) if isinstance(load.method, cp.SafeStep) else None
    remembers = isinstance(load.method, cp.Momentum | cp.ConjugateGradient)

    def train(w: Any, eta: Any) -> Any:
        def step(carry: Any, _: None) -> Any:
            w, before, rose, memory = carry
            value, g = evaluate(w)
            d = _direction(load.method, g, *memory) if remembers else tree.map(jnp.negative, g)
            w = _moved(w, eta / curvature(w, value) if curvature else eta, d)
            if watch:
                before, rose = value, rose | _rose(value, before)
            return (w, before, rose, (g, d) if remembers else ()), None

        zero = tree.map(jnp.zeros_like, w)
        start = w, jnp.inf, False, (zero, zero) if remembers else ()
        (w, before, rose, _), _ = lax.scan(step, start, length=load.steps)
        return rose | _rose(error(w), before) if watch else error(w)

    return train


def _searching(load: Workload, error: Any, evaluate: Any) -> Callable[..., Any]:
    method = load.method

    def train(w: Any, eta: Any) -> Any:
        def step(carry: Any) -> Any:
            n, w, last_g, last_d, _ = carry
            value, g = evaluate(w)
            d = _direction(method, g, last_g, last_d)
            slope = _dot(g, d)

            def hopeful(length: Any) -> Any:
                return -length * slope > 2.0**-53 * value

            def fails(length: Any) -> Any:
                change = error(_moved(w, length, d)) - value
                return ~(change <= method.mu1 * length * slope) & hopeful(length)

            length = lax.while_loop(fails, lambda length: method.shrink * length, eta)
            return n + 1, _moved(w, length, d), g, d, hopeful(length)

        zero = tree.map(jnp.zeros_like, w)
        end = lax.while_loop(lambda c: (c[0] < load.steps) & c[4], step, (0, w, zero, zero, True))
        return error(end[1])

    return train


def _direction(method: Any, g: Any, last_g: Any, last_d: Any) -> Any:
    square = _dot(g, g)
    if isinstance(method, cp.Momentum):
        beta = method.tau * jnp.sqrt(_quotient(square, _dot(last_d, last_d)))
    else:
        beta = _quotient(_dot(g, tree.map(jnp.subtract, g, last_g)), _dot(last_g, last_g))
    if isinstance(method, cp.ArmijoConjugateGradient):
        reach, along = (1 + method.delta) * jnp.sqrt(square * _dot(last_d, last_d)), _dot(g, last_d)
        beta = jnp.clip(beta, -_quotient(square, reach - along), _quotient(square, reach + along))
    return tree.map(lambda d, g: beta * d - g, last_d, g)


def _curvature(load: Workload) -> Callable[[Any, Any], Any]:
    bound = curvature_bound(Problem(load.network, load.data))
    formula = bound.expression.subs(dict(bound.values))
    symbols = sorted(formula.free_symbols, key=str)
    function = sp.lambdify(symbols, formula, "jax")

    def curvature(w: Any, error: Any) -> Any:
        squares = sum((part * jnp.conj(part)).real for part in w[-1]["w"])
        known = {"V": jnp.sqrt(squares.sum()), "Vinf": jnp.sqrt(squares.max()), "E0": error}
        return function(*(known[str(symbol)] for symbol in symbols))

    return curvature


def _rose(value: Any, before: Any) -> Any:
    return ~(value <= before * (1 + 1e-14))


def _moved(w: Any, length: Any, d: Any) -> Any:
    return tree.map(lambda w, d: w + length * d, w, d)


def _dot(a: Any, b: Any) -> Any:
    return sum(tree.leaves(tree.map(lambda x, y: (x * jnp.conj(y)).real.sum(), a, b)))


def _quotient(top: Any, bottom: Any) -> Any:
    return jnp.where(bottom == 0, 0.0, top / bottom)
