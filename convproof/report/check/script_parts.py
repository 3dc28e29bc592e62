"""The text of the stand-alone script. It shares no code with the search, and so checks it."""

TEMPLATE = '''\
"""A counterexample found by convproof. It needs only mpmath, and exits with 0 if it reproduces."""

import sys
from types import SimpleNamespace

from mpmath import matrix, mp, mpf

mp.prec = {{ bits }}
claim = {{ title }}
{% for name, formula in functions %}


def {{ name }}(t):
    return {{ formula }}
{% endfor %}


inputs = {{ inputs }}  # a row per sample
targets = {{ targets }}
weights = [  # a matrix per layer, and a row per neuron{{ " with its bias last" if bias }}
{% for layer in weights %}
    {{ layer }},
{% endfor %}
]
eta = mpf("{{ eta }}")
{% for name, value in settings.items() %}
{{ name }} = mpf("{{ value }}")
{% endfor %}


def each(h, *tables):
{% if split %}
    """h entry by entry, on the real and the imaginary parts apart."""
    rows = [[mp.mpc(h(*map(mp.re, x)), h(*map(mp.im, x))) for x in zip(*row)]
            for row in zip(*(table.tolist() for table in tables))]
    return matrix(rows)
{% else %}
    """h entry by entry."""
    return matrix([list(map(h, *row)) for row in zip(*(table.tolist() for table in tables))])
{% endif %}


def dot(first, second):
    """The real inner product of two lists of matrices."""
    return sum(mp.re(x * mp.conj(y)) for a, b in zip(first, second) for x, y in zip(a, b))


def square(*tables):
    return dot(tables, tables)
{% if bias %}


def padded(table):
    return matrix([[*row, 1] for row in table.tolist()])
{% endif %}
{% set decay = " + 2 * penalty * w" if penalised else "" %}
{% set feed = "padded(%s)" if bias else "%s" %}


def evaluate(W, targets):
    """The error E = sum of |output - target|^2 / 2, and its gradient G by backpropagation."""
    activations, X, S = [f] * (len(W) - 1) + [g], [inputs], []
    for w, h in zip(W, activations):
        S.append({{ feed % "X[-1]" }} * w.T)
        X.append(each(h, S[-1]))
    back, G, deltas = X[-1] - targets, [], []
    for w, h, x, s in reversed(list(zip(W, activations, X, S))):
        deltas.append(each(lambda b, t: b * mp.diff(h, t), back, s))
        G.insert(0, deltas[-1].T * {{ feed % "x" }}.conjugate(){{ decay }})
        back = deltas[-1] * w{{ "[:, : x.cols]" if bias }}.conjugate()
    E = square(X[-1] - targets) / 2{{ " + penalty * square(*W)" if penalised }}
    return SimpleNamespace(W=W, E=E, G=G, X=X, S=S, delta=deltas[0])


{% if landing %}
# The gradient is affine in the targets. Solve eta * G = W for them.
trio = [[G[0].real for G in evaluate(weights, matrix(d)).G] for d in ([0, 0], [1, 0], [0, 1])]
system = matrix([[one - base, two - base] for base, one, two in zip(*trio)])
targets = mp.lu_solve(system, [w[0] / eta - base for w, base in zip(weights, trio[0])])

{% endif %}
path = [evaluate(weights, targets)]
for n in range({{ step + 1 }}):
    before = path[-1]
{% if beta %}
    if n == 0:
        direction = [-G for G in before.G]
    else:
        now, last = before.G, path[-2].G
        turn = [a - b for a, b in zip(now, last)]
        beta = {{ beta }}
        direction = [beta * d - G for d, G in zip(direction, now)]
    dW = [eta * d for d in direction]
{% else %}
    dW = [-eta * G for G in before.G]
{% endif %}
    after = evaluate([w + change for w, change in zip(before.W, dW)], targets)
    path.append(after)
{% if scans %}


def supremum(h, order, value, steepness, signed=False):
    """`value` was bounded over the whole real line. This checks it again on a grid."""
    grid = (mp.sinh(mpf(k) / 40) / mpf(steepness) for k in range(-160, 161))
    seen = max(y if signed else abs(y) for y in (mp.diff(h, t, order) for t in grid))
    if seen > mpf(value) * (1 + mpf("1e-9")) + mpf("1e-40"):
        sys.exit(f"{value} is not a supremum: {mp.nstr(seen, 12)} occurs")
    return mpf(value)

{% endif %}

{% for line in definitions %}
{{ line }}
{% endfor %}


def report(label, left, relation, right):
    holds = {"<": left < right, "<=": left <= right, "==": left == right}[relation]
    print(label, "holds:" if holds else "FAILS:", mp.nstr(left, 12), relation, mp.nstr(right, 12))
    return holds


sys.stdout.reconfigure(errors="backslashreplace")
print(f"Claim: {claim!r}")
print(f"Step {n} takes the error from {mp.nstr(before.E, 15)} to {mp.nstr(after.E, 15)}.")
met = [
{% for line in hypotheses %}
    report({{ line }}),
{% endfor %}
]
kept = report({{ conclusion }})
sys.exit(0 if all(met) and not kept else 1)
'''

BETAS = {
    "momentum": "tau * mp.sqrt(square(*now) / (square(*direction) or mp.inf))",
    "prp": "dot(now, turn) / (square(*last) or mp.inf)",
    "fr": "square(*now) / (square(*last) or mp.inf)",
    "hs": "dot(now, turn) / (dot(direction, turn) or mp.inf)",
}

SIZES = {  # of one matrix `v` of weights, without its biases
    "c2": "mp.sqrt(max(square(v.apply(mp.re)), square(v.apply(mp.im))))",
    "V": "mp.sqrt(square(v))",
    "Vinf": "mp.sqrt(max(square(v[:, m]) for m in range(v.cols)))",
}

# Each may use the others. `q` is the sample, and `Z` the inputs with any column of ones.
DEFINITIONS = {
    "mu": "lambda d: lambda t: (g(t) - d) ** 2 / 2",
    "components": "[part(d) for d in targets for part in parts]",
    "D": "max(map(abs, components))",
    "X2": "max(square(Z[k, :].apply(part)) for k in range(Z.rows) for part in parts)",
    "rho2": "max(square(Z[k, :]) for k in range(Z.rows))",
    "sigma": "mp.sqrt(max(mp.eigh(Z.H * Z, eigvals_only=True)))",
    "c1": "max(f0, f1, f2, g0, g1, g2)",
    "E0": "path[0].E",
    "N": "mpf(n + 1)",
    "E": "before.E",
    "E_next": "after.E",
    "dE": "after.E - before.E",
    "grad2": "square(*before.G)",
    "grad2_least": "min(square(*point.G) for point in path[:-1])",
    "slope": "dot(before.G, dW)",
    "remainder": "dE - slope",
    "dW2": "square(*dW)",
    "dw2": "square(*dW[:-1])",
    "dv2": "square(dW[-1])",
    "hidden": "before.X[-2]",
    "psi": "after.X[-2] - hidden",
    "dS": "after.S[-1] - before.S[-1]",
    "H2": "square(hidden[q, :])",
    "HR2": "square(hidden[q, :].apply(mp.re))",
    "HI2": "square(hidden[q, :].apply(mp.im))",
    "psi2": "square(psi[q, :])",
    "psiR2": "square(psi[q, :].apply(mp.re))",
    "psiI2": "square(psi[q, :].apply(mp.im))",
    "psi2_sum": "square(psi)",
    "dUR2": "square((after.S[-2] - before.S[-2])[q, :].apply(mp.re))",
    "dS2": "square(dS[q, :])",
    "dS2_sum": "square(dS)",
    "O": "max(abs(part(x)) for x in before.X[-1][q, :] for part in parts)",
    "mu1": "max(abs(part(x)) for x in before.delta[q, :] for part in parts)",
    "bends": "each(lambda s, d: mp.diff(mu(d), s, 2), before.S[-1], targets)",
    "mu2": "max(abs(part(x)) for x in bends[q, :] for part in parts)",
    "fit_change": "(square(after.X[-1] - targets) - square(before.X[-1] - targets)) / 2",
    "fit_gradient": "[G - 2 * penalty * w for G, w in zip(before.G, before.W)]",
    "term_v": "dot(fit_gradient[-1:], dW[-1:])",
    "term_w": "dot([before.delta], [psi * before.W[-1][:, : psi.cols].T])",
    "term_vw": "dot([before.delta], [psi * dW[-1][:, : psi.cols].T])",
    "term_S": "fit_change - dot([before.delta], [dS])",
    "delta1": "term_w - dot(fit_gradient[:-1], dW[:-1])",
}
