"""A counterexample found by convproof. It needs only mpmath, and exits with 0 if it reproduces."""

import sys
from types import SimpleNamespace

from mpmath import matrix, mp, mpf

mp.prec = 256
claim = '(5.27), as printed'
method = 'gradient-descent'


def supremum(h, order, value, steepness, signed=False):
    """`value` was bounded over the whole real line. This checks it again on a grid."""
    grid = (mp.sinh(mpf(k) / 40) / mpf(steepness) for k in range(-160, 161))
    seen = max(y if signed else abs(y) for y in (mp.diff(h, t, order) for t in grid))
    if seen > mpf(value) * (1 + mpf("1e-9")) + mpf("1e-40"):
        sys.exit(f"{value} is not a supremum: {mp.nstr(seen, 12)} occurs")
    return mpf(value)


# ---- The network and the data. f is the hidden activation, and g that of the outputs.


def f(t):
    return 60*mp.tanh(t)


def g(t):
    return 50*mp.tanh(t)


inputs = matrix([["1"]])  # a row per sample
targets = matrix([["0"]])
weights = [  # a matrix per layer, and a row per neuron
    matrix([["1e-05"]]),
    matrix([["100"]]),
]
eta = mpf("1e-11")
parts = [mp.re, mp.im]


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


# ---- The error. Its gradient is taken numerically, so no backpropagation has to be trusted.

# Each real number among the weights: its layer, its neuron, its input, and its part.
places = [(k, row, column, part) for k, layer in enumerate(weights) for row in range(layer.rows)
          for column in range(layer.cols) for part in range(len(parts))]
every = range(len(places))


def flat(W):
    return [parts[part](W[k][row, column]) for k, row, column, part in places]


def layers(w):
    W = [matrix(layer.rows, layer.cols) for layer in weights]
    for (k, row, column, part), x in zip(places, w):
        W[k][row, column] += x * mp.j if part else x
    return W


def forward(w, inputs):
    """Each layer's weights W, sums S and outputs X, with a row per sample."""
    W, S, X = layers(w), [], [inputs]
    for layer, h in zip(W, [f] * (len(W) - 1) + [g]):
        S.append(X[-1] * layer.T)
        X.append(each(h, S[-1]))
    return SimpleNamespace(w=w, W=W, S=S, X=X)


def loss(point, targets):
    return square(point.X[-1] - targets) / 2


def error(w, X, targets):
    return loss(forward(w, X), targets)


def evaluate(w, X, targets):
    """The error E on the inputs X, and its gradient: g as a list, and G in layers."""
    point = forward(w, X)
    point.E = error(w, X, targets)
    noise = mp.eps * (abs(point.E) + mp.sqrt(mp.eps))  # a slope below this is 0
    slopes = (mp.diff(lambda x: error([*w[:i], x, *w[i + 1 :]], X, targets), w[i]) for i in every)
    point.g = [slope if abs(slope) > noise else mpf(0) for slope in slopes]
    point.G = layers(point.g)
    return point


# ---- The method. It finds a direction d and a step t, and moves w to w + t * d.



def train(point):
    """Yields each step t, the change of the weights, and the point that it leads to."""
    for n in map(mpf, range(1)):
        w, g, E, epoch = point.w, point.g, point.E, n
        d = [-g[i] for i in every]
        t = eta
        step = t
        point = evaluate([w[i] + step * d[i] for i in every], inputs, targets)
        yield step, layers([step * x for x in d]), point


path = [evaluate(flat(weights), inputs, targets)]
moves = list(train(path[0]))
for n, (t, dW, after) in enumerate(moves):
    before = path[-1]
    path.append(after)


def report(label, left, relation, right, quiet=False):
    holds = {"<": left < right, "<=": left <= right, "==": left == right}[relation]
    if not (quiet and holds):
        print(label, "holds:" if holds else "FAILS:", mp.nstr(left, 12), relation, mp.nstr(right, 12))
    return holds


sys.stdout.reconfigure(errors="backslashreplace")

# ---- The claim, at the last of these steps.

M = mpf(1)
Q = mpf(1)
Z = inputs
X2 = max(square(Z[k, :].apply(part)) for k in range(Z.rows) for part in parts)
f0 = supremum(f, 0, "60", "1")
f1 = supremum(f, 1, "60", "1")
f2 = supremum(f, 2, "46.18802153517284", "1")
g0 = supremum(g, 0, "50", "1")
g1 = supremum(g, 1, "50", "1")
g2 = supremum(g, 2, "38.490017945977364", "1")
c1 = max(f0, f1, f2, g0, g1, g2)
c2 = mp.sqrt(square(weights[-1]))  # this norm never grows
rho2 = max(square(Z[k, :]) for k in range(Z.rows))
c0 = mp.sqrt(M)*c1
c4 = 2*X2*c1
c3 = c1*(c0 + 2*c1)
c5 = 2*Q*c1*c2*c3*rho2
c6 = Q*c3*max(1, 2*c4)
c7 = Q*c3*(c0**2 + c2**2)*max(1, 2*c4)
c8 = c5 + c6 + c7
E0 = path[0].E
n = mpf(n)
N = mpf(n + 1)
grad2_least = min(square(*point.G) for point in path[: int(n) + 1])

print(f"Claim: {claim!r}")
print(f"Method: {method!r}")
print(f"Step {n} takes the error from {mp.nstr(before.E, 15)} to {mp.nstr(after.E, 15)}.")
met = [
    report('Hypothesis eta < 1/c8', eta, '<', 1/c8),
    report('Hypothesis eta <= 2/(M*Q*f0**2*g1**2)', eta, '<=', 2/(M*Q*f0**2*g1**2)),
]
kept = report('Conclusion min over n < N of ‖∇E(Wⁿ)‖² ≤ E0/((eta - c8*eta**2)*N)', grad2_least, '<=', E0/(N*(-c8*eta**2 + eta)))
sys.exit(0 if all(met) and not kept and mp.isfinite(after.E) else 1)
