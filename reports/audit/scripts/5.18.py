"""A counterexample found by convproof. It needs only mpmath, and exits with 0 if it reproduces."""

import sys
from types import SimpleNamespace

from mpmath import matrix, mp, mpf

mp.prec = 256
claim = '(5.18), as printed'


def f(t):
    return mp.tanh(t)


def g(t):
    return mp.tanh(t)


inputs = matrix([["0.1"], ["0.2"]])  # a row per sample
targets = matrix([["-5084.865400699855"], ["2567.9516856996656"]])
weights = [  # a matrix per layer, and a row per neuron
    matrix([["1"]]),
    matrix([["0.1"]]),
]
eta = mpf("1")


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


# The gradient is affine in the targets. Solve eta * G = W for them.
trio = [[G[0].real for G in evaluate(weights, matrix(d)).G] for d in ([0, 0], [1, 0], [0, 1])]
system = matrix([[one - base, two - base] for base, one, two in zip(*trio)])
targets = mp.lu_solve(system, [w[0] / eta - base for w, base in zip(weights, trio[0])])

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
Q = mpf(2)
f0 = supremum(f, 0, "1", "1")
f1 = supremum(f, 1, "1", "1")
f2 = supremum(f, 2, "0.7698003589195472", "1")
g0 = supremum(g, 0, "1", "1")
g1 = supremum(g, 1, "1", "1")
g2 = supremum(g, 2, "0.7698003589195472", "1")
c1 = max(f0, f1, f2, g0, g1, g2)
c2 = max(mp.sqrt(max(square(v.apply(mp.re)), square(v.apply(mp.im)))) for v in (point.W[-1] for point in path))
hidden = before.X[-2]
psi = after.X[-2] - hidden
term_w = dot([before.delta], [psi * before.W[-1][:, : psi.cols].T])
penalty = 0
fit_gradient = [G - 2 * penalty * w for G, w in zip(before.G, before.W)]
delta1 = term_w - dot(fit_gradient[:-1], dW[:-1])
dw2 = square(*dW[:-1])
Z = inputs
rho2 = max(square(Z[k, :]) for k in range(Z.rows))
c0 = mp.sqrt(M)*c1
c3 = c1*(c0 + 2*c1)
c5 = 2*Q*c1*c2*c3*rho2


def report(label, left, relation, right):
    holds = {"<": left < right, "<=": left <= right, "==": left == right}[relation]
    print(label, "holds:" if holds else "FAILS:", mp.nstr(left, 12), relation, mp.nstr(right, 12))
    return holds


sys.stdout.reconfigure(errors="backslashreplace")
print(f"Claim: {claim!r}")
print(f"Step {n} takes the error from {mp.nstr(before.E, 15)} to {mp.nstr(after.E, 15)}.")
met = [
]
kept = report('Conclusion |δ1| ≤ c5‖Δw‖²', abs(delta1), '<=', c5*dw2)
sys.exit(0 if all(met) and not kept else 1)
