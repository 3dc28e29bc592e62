"""Each method on one network at a time, straight from its definition, over real components."""

import numpy as np


def _objective(naive, start):
    def evaluate(w):
        error, gradient = naive.error_and_gradient(w.view(start.dtype))
        return error, np.ascontiguousarray(gradient).view(float)

    return evaluate


def classical_beta(name, g, last_g, last_d):
    if name == "fr":
        return (g @ g) / (last_g @ last_g)
    change = g - last_g
    return (g @ change) / (last_g @ last_g if name == "prp" else last_d @ change)


def clip(beta, g, last_d, delta):
    ratio = np.linalg.norm(g) / np.linalg.norm(last_d)
    cosine = g @ last_d / (np.linalg.norm(g) * np.linalg.norm(last_d))
    return np.clip(beta, -ratio / (1 + delta - cosine), ratio / (1 + delta + cosine))


def run(naive, method, start, eta, steps, curvature=None):
    """The weights, error and evaluations so far at each step. `curvature(w, E)` is SafeStep's."""
    evaluate, w = _objective(naive, start), start.view(float)
    error, g = evaluate(w)
    trace, last_g, last_d, evaluations = [(start, error, 1)], None, None, 1
    for _ in range(steps):
        d, step = -g, eta
        if last_d is not None and method.name == "momentum":
            d = d + method.tau * np.linalg.norm(g) / np.linalg.norm(last_d) * last_d
        if last_d is not None and "conjugate" in method.name:
            beta = classical_beta(method.beta, g, last_g, last_d)
            d = (
                d
                + (clip(beta, g, last_d, method.delta) if "armijo" in method.name else beta)
                * last_d
            )
        if method.name == "safe-step":
            step = eta / curvature(w.view(start.dtype), error)
        evaluations += 1
        while "armijo" in method.name and evaluate(w + step * d)[0] > error + method.mu1 * step * (
            g @ d
        ):
            step, evaluations = step * method.shrink, evaluations + 1
        w, last_g, last_d = w + step * d, g, d
        error, g = evaluate(w)
        trace.append((w.view(start.dtype), error, evaluations))
    return [np.array(column) for column in zip(*trace, strict=True)]
