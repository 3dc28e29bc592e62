"""Hold the proofs that runs carry against the exact error, in 300-bit balls.

The error is written here from its definition, and shares no code with the package.
"""

from dataclasses import replace

import numpy as np
from flint import arb, arb_mat, ctx

import convproof as cp
from convproof.engine.kernel.memory import Row
from convproof.engine.train import make_job

EXACT = {
    "tanh": arb.tanh,
    "logistic": lambda t: 1 / (1 + (-t).exp()),
    "identity": lambda t: t,
    "relu": lambda t: t.max(0),
    "softplus": lambda t: t.exp().log1p(),
    "log(1 + exp(t)) - log(2)": lambda t: t.exp().log1p() - arb(2).log(),
    "gelu": lambda t: t * (1 + (t / arb(2).sqrt()).erf()) / 2,
    "sin(t)": arb.sin,
}


def exact_error(net, data, weights, decay, cross_entropy):
    """A complex layer acts on (Re, Im) as a real one with tied weights."""

    def real(z):
        return np.hstack([z.real, z.imag]) if net.is_complex else z.real

    x = arb_mat(real(data.inputs).tolist())
    names = [net.activation.text] * len(net.hidden) + [net.output_activation.text]
    for layer, name in zip(net.matrices(weights), names, strict=True):
        w = layer[:, : layer.shape[1] - net.bias].T
        s = x * arb_mat((np.vstack([real(w), real(1j * w)]) if net.is_complex else w).tolist())
        if net.bias:
            s += arb_mat([real(layer[:, -1]).tolist()] * len(data))
        x = arb_mat(s.nrows(), s.ncols(), map(EXACT[name], s.entries()))
    error = decay * sum(arb(w) * arb(w) for w in real(weights).tolist())
    for y, d in zip(x.tolist(), real(data.targets).tolist(), strict=True):
        if cross_entropy:
            total = sum(s.exp() for s in y) + (len(y) == 1)
            error += total.log() - sum(s * t for s, t in zip(y, d, strict=True))
        else:
            error += sum((s - t) * (s - t) for s, t in zip(y, d, strict=True)) / 2
    return error


def hard_problem(rng, kind, activation, output, cross_entropy, counts=range(1, 10)):
    """Starts with small or large weights, some beside an exact fit, at rates around the edge."""
    layers = [int(n) for n in rng.integers(1, 4, rng.integers(3, 6))]
    net = cp.Network(layers, kind, activation, output, bias=bool(rng.integers(2)))
    size = 10 ** rng.uniform(-1, 1)
    inputs = net.from_components(
        size * rng.normal(size=(rng.choice(counts), layers[0] * net.parts))
    )
    starts = net.initial_weights(rng.integers(2**32, size=8), 10 ** rng.uniform(-1, 1.3))
    targets = cp.predict(net, starts[0], inputs)
    starts[1:5] = starts[0] + starts[1:5] * 10 ** rng.uniform(-17, -5, (4, 1))
    if cross_entropy:
        targets = (targets >= targets.max(axis=1, keepdims=True) * (layers[-1] > 1)) * 1.0
    return net, cp.Dataset(inputs, targets), starts, 10 ** rng.uniform(-4, 0.5, 8) / size**2


def linear_problem(rng, kind):
    """Columns of very different sizes, some nearly equal, and starts beside the best fit."""
    net = cp.Network(rng.integers(1, 5, 2), kind, "tanh", "identity", bias=bool(rng.integers(2)))
    shape = rng.choice([18, 45, 1100], p=[0.45, 0.45, 0.1]), net.layers[0] * net.parts
    inputs = net.from_components(rng.normal(size=shape) * 10 ** rng.uniform(-3, 3, shape[1]))
    inputs[:, -1] = inputs[:, 0] + inputs[:, -1] * rng.choice([1, 1e-9])
    starts = net.initial_weights(rng.integers(2**32, size=8), 10 ** rng.uniform(-2, 2))
    targets = cp.predict(net, starts[0], inputs)
    targets += rng.normal(size=targets.shape) * rng.choice([0, 1e-6, 1])
    starts[1:5] = starts[0] + starts[1:5] * 10 ** rng.uniform(-17, -5, (4, 1))
    edge = 2 / (np.linalg.norm(inputs, 2) ** 2 + len(inputs) * net.bias)
    return net, cp.Dataset(inputs, targets), starts, edge * 10 ** rng.uniform(-3, 0.5, 8)


def check(net, data, training, starts, eta, steps=5, layout="auto"):
    """The largest share of τ that rounding took, and the steps proved."""
    job = make_job(net, data, training, steps=0, threads=1, layout=layout)
    components, path, shares = net.to_components(starts), [], [0.0]
    before, ctx.prec = ctx.prec, 300
    try:
        for n in range(steps + 1):
            record = replace(job, steps=n).run(components, eta)
            given = training.decay, not training.loss.is_squared
            path.append(
                [exact_error(net, data, w, *given) for w in net.from_components(record.finals)]
            )
            for exact, computed, tau in zip(
                path[-1], *record.state[[Row.ERROR, Row.TAU]], strict=True
            ):
                if np.isfinite(tau + computed):
                    shares.append(float(abs(exact - computed).upper()) / tau)
        options = {"eta": eta, "weights": starts, "epochs": steps, "layout": layout}
        table = cp.train(net, data, training, **options).table
        for run, row in table.iterrows():
            rises = [path[n + 1][run] - path[n][run] for n in range(row["steps"])]
            assert all(rise < 0 for rise in rises[: row["proved_steps"]])
            assert row["rise_bound"] == np.inf or all(rise <= row["rise_bound"] for rise in rises)
            assert row["monotone"] or row["proved_steps"] <= row["first_rise"]
    finally:
        ctx.prec = before
    return max(shares), int(table["proved_steps"].sum())
