"""Each part of a training with its oracle, and the check of any combination of them."""

from dataclasses import replace

import numpy as np

import convproof as cp
from tests import interpreting
from tests import naive_parts as naive
from tests.layouts import assert_layouts_agree

LOSSES = {
    "squared": ("squared", naive.squared),
    "cross-entropy": ("cross-entropy", naive.cross_entropy),
    "huber": ({"name": "huber", "delta": 0.3}, naive.huber),
}
PENALTIES = {
    "none": (None, None),
    "l2": (0.02, naive.decay),
    "l1/2": ({"name": "smoothed-l1-2", "lam": 0.02, "a": 0.2}, naive.smoothed_root),
    "lasso": ({"name": "smoothed-group-lasso", "lam": 0.03, "a": 0.5}, naive.group_lasso),
    "fanout": (
        {"each": "fanout", "biases": False, "formula": "0.05*log(1 + r2)"},
        naive.fanout_without_biases,
    ),
}
ORDERS = {
    "full": None,
    "online": {"size": 1},
    "cyclic": {"size": 5},
    "shuffled": {"size": 3, "order": "shuffled"},
}


class DivergedError(Exception):
    """The oracle's own run is unstable, so rounding decides where it ends."""


def _layered(*arguments):
    net = cp.Network(*arguments, bias=True)
    return net, naive.Layered(net)


MODELS = {
    "real": lambda: _layered((2, 3, 3), "real", "tanh", "identity"),
    "one output": lambda: _layered((2, 3, 1), "real", "tanh", "identity"),
    "split": lambda: _layered((2, 2, 2), "split-complex", "tanh", "identity"),
    "complex": lambda: _layered((2, 2, 2, 1), "complex", "tanh", "identity"),
    "entire": lambda: _layered((1, 2, 2), "complex", "sin(t) + cos(t)/(3 + exp(t))", "logistic"),
    "pi-sigma": lambda: (
        cp.FormulaModel({"name": "pi-sigma", "M": 3}, 2, 2, bias=True),
        naive.Formula(naive.pi_sigma, (6, 3)),
    ),
    "sigma-pi-sigma": lambda: (
        cp.FormulaModel({"name": "sigma-pi-sigma", "M": 3}, 2, output_activation="identity"),
        naive.Formula(naive.sigma_pi_sigma, (3, 2), (1, 8)),
    ),
    "rbf": lambda: (
        cp.FormulaModel({"name": "rbf", "M": 3, "width": 0.8}, 2, 2),
        naive.Formula(naive.rbf, (3, 2), (2, 3)),
    ),
}


def data_for(net, samples=11):
    rng = np.random.default_rng(samples)
    inputs = net.from_components(rng.normal(0, 0.6, (samples, net.layers[0] * net.parts)))
    targets = net.from_components(rng.uniform(0, 1, (samples, net.layers[-1] * net.parts)))
    return cp.Dataset(inputs, targets)


def _training(loss, penalty, order, method):
    parts = {"loss": LOSSES[loss][0], "penalty": PENALTIES[penalty][0], "batches": ORDERS[order]}
    return cp.Training(method, **parts)


def check_layouts(model, loss, penalty, order, method, samples=11, shapes=4):
    """On drawn widths, from rates that are stable to those that overflow."""
    rng, (net, _) = np.random.default_rng(samples), MODELS[model]()
    training, rates = _training(loss, penalty, order, method), [1e-3, 0.1, 3, 1e3, 1e30, 1e200]
    for _ in range(shapes if net.is_layered else 1):
        runs = {"eta": rates, "weights": net.initial_weights([0, 1]), "cross": True}
        assert_layouts_agree(
            net, data_for(net, samples), training, epochs=12, order_seed=[0, 5], **runs
        )
        if net.is_layered:
            widths = np.exp(rng.uniform(0, 3.7, rng.integers(2, 4))).astype(int)
            net = replace(net, layers=(*map(int, widths), net.layers[-1]))


def largest_miss(model, loss, penalty, order, method, epochs=4, eta=0.02, **options):
    """How far lanes, arrays and balls end from the oracle, and the lanes' errors on the way."""
    (net, oracle), seeds = MODELS[model](), [3, 2**40 + 1]
    training, data = _training(loss, penalty, order, method), data_for(net)
    starts = net.initial_weights([0, 1])
    given = oracle, LOSSES[loss][1], PENALTIES[penalty][1], training, data
    ends, errors = zip(
        *(
            naive.run(*given, w, eta, epochs, s)
            for w, s in zip(net.to_components(starts), seeds, strict=True)
        ),
        strict=True,
    )
    if not np.max(errors) < 1e3:
        raise DivergedError
    assert np.abs(ends - net.to_components(starts)).max() > 1e-3
    runs = cp.train(
        net,
        data,
        training,
        eta=eta,
        weights=starts,
        epochs=epochs,
        order_seed=seeds,
        history=1,
        **options,
    )
    arrays = interpreting.on_arrays(net, data, training, starts, eta, epochs, seeds)
    enclosed = interpreting.on_balls(net, data, training, starts[0], eta, epochs, seeds[0])
    misses = [
        net.to_components(runs.weights) - ends,
        runs.history["error"].to_numpy() - np.ravel(errors),
        arrays - ends,
        [float(w) for w in enclosed] - ends[0],
        [float(w.rad()) for w in enclosed],
    ]
    return np.max([np.abs(miss).max() for miss in misses])
