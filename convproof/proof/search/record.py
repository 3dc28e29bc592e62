"""The quantities of a run and of its latest step, by the names that theorems use."""

from collections.abc import Callable, Mapping, Sequence

import sympy as sp

from convproof.engine.interpreter import Move
from convproof.engine.kernel.arithmetic import Number
from convproof.engine.measures import change, measures, unbiased
from convproof.engine.objective import Point, Vector
from convproof.model.quantity import QUANTITIES, quantity
from convproof.proof.search.facts import Facts
from convproof.theory.claims import running
from convproof.theory.claims.formulas import Evaluator, Formulas

_RUNNING = [(each, each.so_far) for each in QUANTITIES.values() if each.so_far]
_NONE = Formulas({})


class Recorder:
    """`record[name]`, after `advance` has seen each step so far.

    `peaks` names the bounds on the weights to follow. Each is the largest size at any iterate up
    to and including the end of the latest step, and inside its epoch. The sums over the run that
    `formulas` has are followed too. `settings` stand in for the values of its free parameters.
    For a class of functions, `facts` supplies L, mu, E_min and R2.
    """

    def __init__(
        self,
        facts: Facts,
        start: Point,
        peaks: Sequence[str],
        eta: Number,
        formulas: Formulas | None = None,
        settings: Mapping[sp.Symbol, Number] | None = None,
    ) -> None:
        self._formulas, self.settings = formulas or _NONE, dict(settings or {})
        self.facts, self.calculus, self.network = facts, facts.calculus, facts.network
        net = self.network
        self._outputs, self._hidden = (net.parts * net.layers[k] for k in (-1, -2))
        self._last_layer = (net.layers[-2] + net.bias) * self._outputs
        self._measures = measures(self.calculus, net)
        self.start, self.eta, self.size = start, eta, facts.interpreter.size
        self.peaks = {name: self.size(name, start.weights) for name in peaks}
        self._known: dict[str, Number] = {}
        self.move: Move

    def advance(self, move: Move) -> None:
        before, self.move, self._known = self._known, move, {}
        points = [*(update.before for update in move.updates[1:]), move.after]
        for name, peak in self.peaks.items():
            sizes = (self.size(name, point.weights) for point in points)
            self.peaks[name] = self.calculus.largest([peak, *sizes])
        for each, operation in _RUNNING:
            now = each.evaluate(self._measures, self.__getitem__)
            join = self._measures[operation]
            self._known[each.name] = join(before[each.name], now) if move.n else now
        for each in self._formulas.running:
            name, join = running.symbol(each).name, self._measures[running.operation(each)]
            now = self.scope(self._formulas)(each.args[0])
            self._known[name] = join(before[name], now) if move.n else now

    def __getitem__(self, name: str) -> Number:
        if name in self.peaks:
            return self.peaks[name]
        if name in ("eta", "E0"):
            return self.eta if name == "eta" else self.start.error
        if name not in self._known:
            if name in _PRIMITIVES:
                self._known[name] = _PRIMITIVES[name](self, self.move)
            elif quantity(name).level in ("problem", "start"):
                return self.facts[name]
            else:
                self._known[name] = QUANTITIES[name].evaluate(self._measures, self.__getitem__)
        return self._known[name]

    def scope(self, formulas: Formulas, peaks: Mapping[str, Number] | None = None) -> Evaluator:
        """Formulas at the latest step. `peaks` stand in for the bounds seen so far."""
        given = peaks or {}
        scope = Evaluator(
            formulas,
            self.calculus.arithmetic,
            lambda name: given[name] if name in given else self[name],
        )
        scope.values |= self.settings
        return scope

    def inner(self, values: Vector) -> Vector:
        """Those of the weights that lie before the output layer: the paper's w."""
        return values[: -self._last_layer]

    def outer(self, values: Vector) -> Vector:
        return values[-self._last_layer :]

    def last_hidden(self, tape: Vector) -> Vector:
        return tape[-self._outputs - self._hidden : -self._outputs]

    def outputs(self, tape: Vector) -> Vector:
        return tape[-self._outputs :]

    def error_bends(self) -> Vector:
        """μ'' at each part of each output."""
        facts, bends = self.facts, []
        for total, target in zip(self.outputs(self.move.before.sums), facts.targets, strict=True):
            value, slope = facts.interpreter.activate_output(total)
            bends.append(slope * slope + (value - target) * facts.output.bend(self.calculus, total))
        return bends


def _minus(first: Vector, second: Vector) -> Vector:
    return [change(a, b) for a, b in zip(first, second, strict=True)]


def _summed(shares: Vector) -> Vector:
    return [share.sum(axis=0) for share in shares]


# The quantities of a step that have no formula, and the `VECTORS` that the others' formulas name.
_PRIMITIVES: dict[str, Callable[[Recorder, Move], Number]] = {
    "n": lambda r, m: r.calculus.number(m.n),
    "t": lambda r, m: m.step,
    "E": lambda r, m: m.before.error,
    "E_next": lambda r, m: m.after.error,
    "fit": lambda r, m: m.before.fit,
    "fit_next": lambda r, m: m.after.fit,
    "v": lambda r, m: unbiased(r.network, m.before.weights),
    "W": lambda r, m: m.before.weights,
    "grad": lambda r, m: m.before.gradient,
    "gw": lambda r, m: _summed(r.inner(m.before.shares)),
    "gv": lambda r, m: _summed(r.outer(m.before.shares)),
    "dW": lambda r, m: m.change,
    "dw": lambda r, m: r.inner(m.change),
    "dv": lambda r, m: r.outer(m.change),
    "dv_plain": lambda r, m: unbiased(r.network, m.change),
    "H": lambda r, m: r.last_hidden(m.before.signals),
    "psi": lambda r, m: _minus(r.last_hidden(m.after.signals), r["H"]),
    "dU": lambda r, m: _minus(r.last_hidden(m.after.sums), r.last_hidden(m.before.sums)),
    "dS": lambda r, m: _minus(r.outputs(m.after.sums), r.outputs(m.before.sums)),
    "y": lambda r, m: r.outputs(m.before.signals),
    "delta": lambda r, m: r.outputs(m.before.deltas),
    "bend": lambda r, m: r.error_bends(),
}
