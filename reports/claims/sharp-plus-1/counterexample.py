"""A counterexample found by convproof. It needs only mpmath, and exits with 0 if it reproduces."""

import sys
from types import SimpleNamespace

from mpmath import matrix, mp, mpf

mp.prec = 256
claim = 'The sharp bound, raised by 1%'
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
    return mp.tanh(t)


def g(t):
    return mp.tanh(t)


inputs = matrix([["10"]])  # a row per sample
targets = matrix([["0"]])
weights = [  # a matrix per layer, and a row per neuron
    matrix([["-0.0001"]]),
    matrix([["5"]]),
]
eta = mpf("0.000806")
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

print(f"Claim: {claim!r}")
print(f"Method: {method!r}")
print(f"Step {n} takes the error from {mp.nstr(before.E, 15)} to {mp.nstr(after.E, 15)}.")
met = [
    report('Hypothesis eta < 1.01 * 2/Lambda', eta, '<', (mpf(101)/mpf(50))/Lambda),
    report('Hypothesis eta <= 2/(M*Q*f0**2*g1**2)', eta, '<=', 2/(M*Q*f0**2*g1**2)),
]
kept = report('Conclusion E(Wⁿ⁺¹) ≤ E(Wⁿ)', dE, '<=', 0)
sys.exit(0 if all(met) and not kept and mp.isfinite(after.E) else 1)
