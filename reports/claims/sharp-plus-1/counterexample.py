"""A counterexample found by convproof. It needs only mpmath, and exits with 0 if it reproduces."""

import sys
from types import SimpleNamespace

from mpmath import matrix, mp, mpf

mp.prec = 256
claim = 'The sharp bound, raised by 1%'


def f(t):
    return mp.tanh(t)


def g(t):
    return mp.tanh(t)


inputs = matrix([["1"]])  # a row per sample
targets = matrix([["0"]])
weights = [  # a matrix per layer, and a row per neuron
    matrix([["0.001"]]),
    matrix([["20"]]),
]
eta = mpf("0.00502")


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


E0 = path[0].E
M = mpf(1)
Q = mpf(1)
V = mp.sqrt(square(weights[-1]))  # this norm never grows
Vinf = mp.sqrt(square(weights[-1]))  # this norm never grows
f0 = supremum(f, 0, "1", "1")
f1 = supremum(f, 1, "1", "1")
f2 = supremum(f, 2, "0.7698003589195472", "1")
g1 = supremum(g, 1, "1", "1")
kappa = mpf(2)
mu = lambda d: lambda t: (g(t) - d) ** 2 / 2
parts = [mp.re, mp.im]
components = [part(d) for d in targets for part in parts]
m1 = max(supremum(mu(d), 1, "0.3849001794597736", "1") for d in (min(components), max(components)))
m2 = max(supremum(mu(d), 2, "1", "1", True) for d in (min(components), max(components)))
Z = inputs
rho2 = max(square(Z[k, :]) for k in range(Z.rows))
sigma = mp.sqrt(max(mp.eigh(Z.H * Z, eigvals_only=True)))
delta_2 = min(mp.sqrt(2)*mp.sqrt(E0)*g1, mp.sqrt(Q)*mp.sqrt(kappa)*m1)
h = mp.sqrt(M)*mp.sqrt(Q)*f0*mp.sqrt(kappa)
p = V*f1*sigma
delta_inf = min(delta_2, mp.sqrt(kappa)*m1)
c = delta_2*f1*sigma
A = h**2*m2
e = Vinf*f2*sigma*min(delta_inf*sigma, delta_2*mp.sqrt(rho2))
B = c + h*m2*p
C = e + m2*p**2
Lambda = (mpf(1)/mpf(2))*A + (mpf(1)/mpf(2))*C + mp.sqrt(B**2 + (mpf(1)/mpf(4))*(A - C)**2)
dE = after.E - before.E


def report(label, left, relation, right):
    holds = {"<": left < right, "<=": left <= right, "==": left == right}[relation]
    print(label, "holds:" if holds else "FAILS:", mp.nstr(left, 12), relation, mp.nstr(right, 12))
    return holds


sys.stdout.reconfigure(errors="backslashreplace")
print(f"Claim: {claim!r}")
print(f"Step {n} takes the error from {mp.nstr(before.E, 15)} to {mp.nstr(after.E, 15)}.")
met = [
    report('Hypothesis eta < 1.01 * 2/Lambda', eta, '<', (mpf(101)/mpf(50))/Lambda),
    report('Hypothesis eta <= 2/(M*Q*f0**2*g1**2)', eta, '<=', 2/(M*Q*f0**2*g1**2)),
]
kept = report('Conclusion E(Wⁿ⁺¹) ≤ E(Wⁿ)', dE, '<=', 0)
sys.exit(0 if all(met) and not kept else 1)
