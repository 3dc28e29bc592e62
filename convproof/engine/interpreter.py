"""The trainer that Python runs, on arrays of floats or on balls.

It takes backpropagation and each method's loops from the kernel's own source.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import count
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from convproof.base.checks import Numbers
from convproof.engine import measures
from convproof.engine.calculus import Calculus
from convproof.engine.kernel.arithmetic import Number, dot
from convproof.engine.kernel.backprop import Activate, Wiring
from convproof.engine.kernel.views import Iterate, Trial
from convproof.engine.objective import Objective, Point, Vector
from convproof.engine.printing import derived
from convproof.engine.printing.parts import Parts, parts_of, run_source
from convproof.formula.loops import loops
from convproof.formula.program import program
from convproof.formula.rule import Rule
from convproof.model.groups import places
from convproof.model.method import DERIVED, Method
from convproof.model.network import Network
from convproof.model.training import Training

MAX_TRIALS = 400  # in one search


@dataclass(frozen=True, eq=False)
class Move:
    """Step `n`, from `before` to `after` by `change`, which is `step` times the direction.

    With batches it is epoch `n`. Its `updates` each start at a point of their batch's objective,
    and `step` is then that of the last.
    """

    n: int
    before: Point
    step: Number
    change: Vector
    after: Point
    updates: tuple["Update", ...] = ()
    kept: "Kept | None" = None


class Update(NamedTuple):
    before: Point
    step: Number
    change: Vector


class Kept(NamedTuple):
    """All that a run carries from one step to the next, apart from its weights."""

    n: Number
    epoch: Number
    memory: Vector
    last_gradient: Vector
    last_direction: Vector
    last_step: Number


Evaluate = Callable[[Vector], Point]


def walk(
    method: Method,
    calculus: Calculus,
    network: Network,
    evaluate: Evaluate,
    start: Point,
    eta: Number,
    derive: Callable[[str, Point], Number] | None = None,
    batches: Callable[[int], Iterable[Evaluate]] | None = None,
    kept: Kept | None = None,
    options: Mapping[str, Number] | None = None,
    patience: int = MAX_TRIALS,
    last: tuple[int, Evaluate] | None = None,
) -> Iterator[Move]:
    """Every step of `method`. `derive` gives the names that it takes over with `uses`.

    `batches` gives the objectives that an epoch takes in turn, if that is not the whole.
    With `kept`, a run goes on from there. Its moves are still numbered from 0.
    With `last`, the run has so many steps, and that function evaluates where it ends.
    Where a search is undecided, or cannot end, the step and all that follows are not finite.
    """
    rule, size, zero = method.rule, len(start.weights), calculus.number(0.0)
    printed, code = loops(rule), _functions(rule, calculus)
    numbers = {x: calculus.decimal(value) for x, value in method.numbers.items()}
    fixed = rule.fixed_values(calculus.arithmetic, {**numbers, **(options or {})}.__getitem__)
    zeros, before = [zero] * size, start
    at = Iterate(
        *(zeros,) * 4,
        memory=[zero] * printed.memory(size),
        sizes=lambda name: derive and derive(name, before),
        error=zero,
        n=zero,
        epoch=zero,
        eta=eta,
        last_step=zero,
        settings=(),
        fixed=list(fixed.values()),
        places=places(network).astype(object) if printed.reads_places else None,
        zero=zero,
    )
    if kept:
        at = at._replace(**kept._replace(memory=list(kept.memory))._asdict())

    def propose(point: Point) -> tuple[Iterate, Vector, Number]:
        now = at._replace(weights=point.weights, gradient=point.gradient, error=point.error)
        direction = [-g for g in point.gradient] if printed.steepest else list(zeros)
        return now, direction, code["propose"](direction, now)

    def remember(now: Iterate, direction: Vector, step: Number) -> Iterate:
        return now._replace(
            n=now.n + 1, last_gradient=now.gradient, last_direction=direction, last_step=step
        )

    for n in range(last[0]) if last else count():
        if last and n + 1 == last[0]:
            evaluate = last[1]
        if batches:
            weights, total, updates = before.weights, zeros, []
            for objective in batches(n):
                point = objective(weights)
                now, direction, step = propose(point)
                updates.append(Update(point, step, change := [step * d for d in direction]))
                weights, total = _plus(weights, change), _plus(total, change)
                at = remember(now, direction, step)
            move = Move(n, before, step, total, evaluate(weights), tuple(updates))
        else:
            now, direction, step = propose(before)
            attempt = _attempts(n, before, direction, evaluate)
            move = attempt(step)
            if method.searches:
                shrink = fixed[rule.program.results[3]]
                given = now, direction, move, attempt, shrink, patience
                move = _search(calculus, code["accepts"], *given)
            at = remember(now, direction, move.step)
        at = at._replace(epoch=at.epoch + 1)
        lasts = at.last_gradient, at.last_direction, at.last_step
        yield replace(move, kept=Kept(at.n, at.epoch, tuple(at.memory), *lasts))
        before = move.after


def _plus(first: Vector, second: Vector) -> list[Number]:
    return [a + b for a, b in zip(first, second, strict=True)]


def _attempts(
    n: int, before: Point, direction: Vector, evaluate: Evaluate
) -> Callable[[Number], Move]:
    def attempt(step: Number) -> Move:
        change = [step * d for d in direction]
        return Move(n, before, step, change, evaluate(_plus(before.weights, change)))

    return attempt


def _search(
    calculus: Calculus,
    accepts: Callable[[Trial], Number],
    at: Iterate,
    direction: Vector,
    move: Move,
    attempt: Callable[[Number], Move],
    shrink: Number,
    patience: int,
) -> Move:
    """A condition is 1 where it certainly holds, and 0 where it certainly fails."""
    op, zero = SimpleNamespace(**calculus.arithmetic), at.zero
    products = dot(at.gradient, direction), dot(direction, direction), dot(at.gradient, at.gradient)
    for _ in range(patience):
        change = move.after.error - at.error
        trial = Trial(move.step, change, *products, at.error, at.fixed, zero)
        done = op.either(
            op.both(accepts(trial), op.less(change, zero)), op.equal(products[1], zero)
        )
        hopeful = op.less(calculus.unit * at.error, -move.step * products[0])
        if not np.any((done == 0) & (hopeful == 1)):
            break
        move = attempt(op.where(done, move.step, shrink * move.step))
    return move if np.all(done == 1) else attempt(op.where(done, move.step, zero * np.nan))


@lru_cache(maxsize=256)
def _functions(rule: Rule, calculus: Calculus) -> dict[str, Any]:
    derived_names = {name: lambda at, name=name: at.sizes(name) for name in rule.reads("derived")}
    return run_source(loops(rule).source, calculus.arithmetic, **derived_names)


def wire(
    calculus: Calculus,
    network: Network,
    training: Training,
    *activations: Activate,
    options: Mapping[str, Number] | None = None,
) -> Wiring:
    """`activations` are f and g on reals, in the place of the network's own."""
    roles = network.activation, network.output_activation
    parts, shape = parts_of(network, training), (network.layers, network.parts, int(network.bias))
    f, g = activations or map(calculus.activation, roles)
    fixed = parts.fixed(calculus.arithmetic, calculus.decimal, options)
    return Wiring(*shape, f, g, fixed, **_fields(parts, calculus))


@lru_cache(maxsize=256)
def _fields(parts: Parts, calculus: Calculus) -> dict[str, Any]:
    return parts.interpreted(calculus.arithmetic)


@dataclass(frozen=True, eq=False)
class Interpreter:
    """A training on one problem. Each target and input component is an array over the samples.

    `network` gives the shape only, and `fact` what a method's `uses` needs to know of the problem.
    `options` take the place of the parts' own, and may differ from trial to trial. λ is "penalty".
    """

    calculus: Calculus
    network: Network
    activate: Activate
    activate_output: Activate
    targets: Vector
    inputs: Vector
    training: Training
    fact: Callable[[str], Number]
    share: Number = field(default=1, kw_only=True)  # of the penalty
    options: Mapping[str, Number] = field(default_factory=dict, kw_only=True)
    patience: int = field(default=MAX_TRIALS, kw_only=True)  # the trials of one line search

    @cached_property
    def zero(self) -> Number:
        return self.calculus.number(0.0)

    @cached_property
    def objective(self) -> Objective:
        net, number, formula = self.network, self.calculus.number, self.training.formula_penalty
        functions = self.activate, self.activate_output
        wiring = wire(self.calculus, net, self.training, *functions, options=self.options)
        # A plain objective's loss has no target to bring in the axis of the samples.
        weight = number(1.0) + (self.targets[0] * 0 if net.is_objective else 0)
        head, decay = [*self.targets, weight, *self.inputs], 0 if formula else self.training.decay
        members = formula.members(net).tolist() if formula else ()
        penalty = self.options.get("penalty", number(decay) if decay else 0)
        return Objective(wiring, [head], self.zero, penalty, members, self.share)

    def at(self, weights: Vector, slopes: bool = True) -> Point:
        return self.objective.in_detail(weights, slopes)

    def walk(
        self,
        start: Point,
        eta: Number,
        order_seed: ArrayLike = 0,
        kept: Kept | None = None,
        steps: int | None = None,
    ) -> Iterator[Move]:
        """On arrays, `order_seed` may have a number for each trial.

        A walk of so many `steps` spares itself the gradient at its end.
        """
        last = None if steps is None else (steps, partial(self.at, slopes=False))
        batches = partial(self._batches, order_seed) if self.training.batches else None
        given = self.at, start, eta, self._derive, batches, kept, self.options, self.patience
        return walk(self.training.method, self.calculus, self.network, *given, last)

    def _batches(self, seeds: ArrayLike, epoch: int) -> Iterator[Evaluate]:
        batches, samples = self.training.batches, len(self.targets[0])
        assert batches
        orders = np.array([batches.order(samples, seed, epoch) for seed in np.ravel(seeds)]).T

        def chosen(columns: Vector, rows: Numbers) -> Vector:
            if rows.shape[1] == 1:
                return [column[rows[:, 0]] for column in columns]
            return [np.take_along_axis(column, rows, axis=0) for column in columns]

        for first in range(0, samples, batches.size):
            rows = orders[first : first + batches.size]
            share = self.calculus.number(len(rows)) / self.calculus.number(samples)
            targets, inputs = chosen(self.targets, rows), chosen(self.inputs, rows)
            yield replace(self, targets=targets, inputs=inputs, share=share).at

    def size(self, name: str, weights: Vector) -> Number:
        """The least c2, V, Vinf or V2, V3, ... for these weights alone."""
        return measures.size(self.calculus, self.network, name, weights)

    def _derive(self, name: str, point: Point) -> Number:
        if name not in DERIVED:
            return self.fact(name)

        def given(symbol: sp.Symbol) -> Number:
            if symbol.name in ("penalty", "added") and "penalty" in self.options:
                return self.options["penalty"] * (2 if symbol.name == "added" else 1)
            if symbol.name in ("penalty", "added"):
                return self.calculus.number(derived.of_penalty(self.training)[symbol.name])
            if symbol.name.startswith("V"):
                return self.size(symbol.name, point.weights)
            return point.error if symbol.name == "E0" else self.fact(symbol.name)

        code = program(derived.formulas(derived.curvature(self.network))[name])
        return code.run(self.calculus.arithmetic, *map(given, code.symbols))[0]


def ball_columns(network: Network, table: Numbers, number: Callable[[float], Number]) -> Vector:
    """Each real component of a table of inputs or targets, as an array of balls."""
    columns = network.to_components(table).T.tolist()
    return [np.array([number(x) for x in column], dtype=object) for column in columns]


def float_columns(network: Network, table: Numbers) -> Sequence[Number]:
    """The same in floats, shared by all trials."""
    return list(network.to_components(table).T[..., np.newaxis])
