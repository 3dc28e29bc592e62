"""A counterexample found by convproof. It needs only mpmath, and exits with 0 if it reproduces."""

import sys
from types import SimpleNamespace

from mpmath import matrix, mp, mpf

mp.prec = 256
claim = '(5.20) c, as printed'


def f(t):
    return 7*mp.tanh(t)


def g(t):
    return mp.tanh(t)


inputs = matrix([["1"]])  # a row per sample
targets = matrix([["0"]])
weights = [  # a matrix per layer, and a row per neuron
    matrix([["0.1"]]),
    matrix([["1"]]),
]
eta = mpf("0.01")


def each(h, *tables):
    """h entry by entry, on the real and the imaginary parts apart."""
    rows = [[mp.mpc(h(*map(mp.re, x)), h(*map(mp.im, x))) for x in zip(*row)]
            for row in zip(*(table.tolist() for table in tables))]
    return matrix(rows)


def dot(first, second):
    """The real inner product of two lists of matrices."""
    return sum(mp.re(x * mp.conj(y)) for a, b in zip(first, second) for x, y in zip(a, b))


def square(*tables):
    return dot(tables, tables)


def evaluate(W, targets):
    """The error E = sum of |output - target|^2 / 2, and its gradient G by backpropagation."""
    activations, X, S = [f] * (len(W) - 1) + [g], [inputs], []
    for w, h in zip(W, activations):
        S.append(X[-1] * w.T)
        X.append(each(h, S[-1]))
    back, G, deltas = X[-1] - targets, [], []
    for w, h, x, s in reversed(list(zip(W, activations, X, S))):
        deltas.append(each(lambda b, t: b * mp.diff(h, t), back, s))
        G.insert(0, deltas[-1].T * x.conjugate())
        back = deltas[-1] * w.conjugate()
    E = square(X[-1] - targets) / 2
    return SimpleNamespace(W=W, E=E, G=G, X=X, S=S, delta=deltas[0])


path = [evaluate(weights, targets)]
for n in range(1):
    before = path[-1]
    dW = [-eta * G for G in before.G]
    after = evaluate([w + change for w, change in zip(before.W, dW)], targets)
    path.append(after)


def supremum(h, order, value, steepness, signed=False):
    """`value` was bounded over the whole real line. This checks it again on a grid."""
    grid = (mp.sinh(mpf(k) / 40) / mpf(steepness) for k in range(-160, 161))
    seen = max(y if signed else abs(y) for y in (mp.diff(h, t, order) for t in grid))
    if seen > mpf(value) * (1 + mpf("1e-9")) + mpf("1e-40"):
        sys.exit(f"{value} is not a supremum: {mp.nstr(seen, 12)} occurs")
    return mpf(value)


M = mpf(1)
Q = mpf(1)
f0 = supremum(f, 0, "7", "1")
g1 = supremum(g, 1, "1", "1")
Z = inputs
parts = [mp.re, mp.im]
X2 = max(square(Z[k, :].apply(part)) for k in range(Z.rows) for part in parts)
f1 = supremum(f, 1, "7", "1")
f2 = supremum(f, 2, "5.388602512436831", "1")
g0 = supremum(g, 0, "1", "1")
g2 = supremum(g, 2, "0.7698003589195472", "1")
c1 = max(f0, f1, f2, g0, g1, g2)
c2 = mp.sqrt(square(weights[-1]))  # this norm never grows
dW2 = square(*dW)
dv2 = square(dW[-1])
hidden = before.X[-2]
psi = after.X[-2] - hidden
psi2_sum = square(psi)
c0 = mp.sqrt(M)*c1
c4 = 2*X2*c1
c3 = c1*(c0 + 2*c1)
c7 = Q*c3*(c0**2 + c2**2)*max(1, 2*c4)


def report(label, left, relation, right):
    holds = {"<": left < right, "<=": left <= right, "==": left == right}[relation]
    print(label, "holds:" if holds else "FAILS:", mp.nstr(left, 12), relation, mp.nstr(right, 12))
    return holds


sys.stdout.reconfigure(errors="backslashreplace")
print(f"Claim: {claim!r}")
print(f"Step {n} takes the error from {mp.nstr(before.E, 15)} to {mp.nstr(after.E, 15)}.")
met = [
    report('Hypothesis eta <= 2/(M*Q*f0**2*g1**2)', eta, '<=', 2/(M*Q*f0**2*g1**2)),
]
kept = report('Conclusion c3(c0² + c2²) Σ (‖Δv‖² + ‖ψ‖²) ≤ c7‖ΔW‖²', c3*(c0**2 + c2**2)*(Q*dv2 + psi2_sum), '<=', c7*dW2)
sys.exit(0 if all(met) and not kept else 1)
