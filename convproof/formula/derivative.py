"""Add to a program its derivatives, and a running bound on its rounding.

Both follow the branch that a `where` takes, so a branch that is undefined elsewhere does no harm.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from fractions import Fraction
from functools import partial, reduce
from typing import Any, cast

from convproof.formula.parser import CONDITIONS, Parser
from convproof.formula.program import Program
from convproof.formula.rule import FOLDS, Rule, Shape

ELEMENTARY = 8  # units of rounding in a function's value
_EXACT = {"neg", "abs", "sign", "floor", "min", "max", "where"}
_ROUNDED_ONCE = {"add", "sub", "mul", "div", "ratio", "sqrt", "sum"}
_CHOICES = ("where", "min", "max")
_STEEP = {"sqrt", "pow"}  # whose slope can be infinite where their value is not
_UNSIGNED = {"abs", "exp", "sqrt", "logistic", "softplus"}
_KEEP_UNSIGNED = {"add", "mul", "times", "div", "sum", "where"}


class Extender(Parser):
    """A parser that goes on from the steps of `program`, at their places."""

    limit = 100_000

    def __init__(self, program: Program) -> None:
        super().__init__({})
        self._unsigned: set[int] = set()  # steps that cannot be negative
        for name, operands, constants in program.steps:
            self.emit(name, *operands, constant=constants[0] if constants else None)

    def emit(self, name: str, *operands: int, constant: Any = None) -> int:
        step = super().emit(name, *operands, constant=constant)
        if (
            name in _UNSIGNED
            or (name == "rational" and constant >= 0)
            or (name == "mul" and operands[0] == operands[1])
            or (name in _KEEP_UNSIGNED and self._unsigned.issuperset(operands[name == "where" :]))
        ):
            self._unsigned.add(step)
        return step

    def leaf(self, code: str, shape: Shape = Shape.RUN) -> int:
        return self.emit("each" if shape == Shape.WEIGHT else "one", constant=code)

    def adjoints(self, seeds: Mapping[int, int], leaves: Collection[int]) -> dict[int, int]:
        """For each leaf that matters, the derivative of Σ seed·result, by reverse accumulation."""
        end = max(seeds) + 1
        active, each = set(leaves), set[int]()
        for i, (name, operands, _) in enumerate(self.steps[:end]):
            # "largest" is only the shift inside logsumexp, on which the result does not depend.
            if name not in (*CONDITIONS, "largest") and not active.isdisjoint(operands):
                active.add(i)
            if name == "each" or (name not in FOLDS and not each.isdisjoint(operands)):
                each.add(i)
        terms: dict[int, list[int]] = defaultdict(list, {i: [seed] for i, seed in seeds.items()})
        found, in_branch = {}, set[int]()
        for i in (i for i in reversed(range(end)) if i in active and terms[i]):
            found[i] = adjoint = reduce(partial(self.emit, "add"), terms[i])
            name, operands, _ = self.steps[i]
            if name in (*_CHOICES, "ratio") or i in in_branch:
                in_branch.update(operands)
            for k, operand in enumerate(operands):
                if operand in active:
                    term = self._through(i, k, adjoint, "times" if i in in_branch else "mul")
                    if term is not None and i in each and operand not in each:
                        spread = self.emit("add", term, self.leaf("at.zero", Shape.WEIGHT))
                        term = self.emit("sum", spread, constant="")
                    terms[operand] += [] if term is None else [term]
        return {leaf: found[leaf] for leaf in leaves if leaf in found}

    def tangent(self, result: int, leaf: int) -> int:
        """The derivative by one leaf, in a program without folds, by forward accumulation.

        It grows beside the value, where an adjoint would have to wait for that. `ways` is 0 where
        the branches taken do not lead to the leaf, so that an infinite slope then does no harm.
        """
        zero, one = self.rational(0), self.rational(1)
        found, ways = {leaf: one}, {leaf: one}
        for i, (name, operands, _) in enumerate(self.steps[: result + 1]):
            terms, counts = list[int](), list[int]()
            for k, operand in enumerate(operands):
                if operand not in found or name in CONDITIONS:
                    continue
                term, count = self._through(i, k, found[operand], "mul"), ways[operand]
                if term is None:
                    continue
                if name in _CHOICES:
                    count = cast(int, self._through(i, k, count, "mul"))
                elif count != one:
                    term = self.emit("where", self.emit("equal", count, zero), zero, term)
                terms, counts = [*terms, term], [*counts, count]
            if terms:
                add = partial(self.emit, "add")
                found[i], ways[i] = (
                    reduce(add, terms),
                    one if one in counts else reduce(add, counts),
                )
        return found.get(result, zero)

    def rounding(self, *results: int) -> list[int]:
        """How far each result is off, in units of rounding, to first order. Leaves are exact."""
        errors: dict[int, int] = {}
        for i, (name, operands, _) in enumerate(self.steps[: max(results) + 1]):
            if not operands or name in (*CONDITIONS, "largest", "f", "g"):
                continue
            if name == "item":  # an activation, whose argument is one step further back
                operands = self.steps[operands[0]][1]
            carried = [
                self._through(i, k, errors[operand], "times" if name in _STEEP else "mul")
                for k, operand in enumerate(operands)
                if operand in errors
            ]
            terms = [self.size(term) for term in carried if term is not None]
            if name == "sum":
                terms.append(self.size(operands[0]))
                terms = [self.emit("sum", reduce(partial(self.emit, "add"), terms), constant="")]
            if name not in _EXACT:
                size = self.size(i)
                once = name in _ROUNDED_ONCE
                terms.append(size if once else self.emit("mul", self.rational(ELEMENTARY), size))
            if terms:
                errors[i] = reduce(partial(self.emit, "add"), terms)
        return [errors.get(result, self.rational(0)) for result in results]

    def size(self, step: int) -> int:
        """Its absolute value, in as few new operations as its form allows."""
        name, operands, _ = self.steps[step]
        if name == "neg":
            return self.size(operands[0])
        if name in ("mul", "times") and operands[0] in self._unsigned:
            return self.emit(name, operands[0], self.size(operands[1]))
        return step if step in self._unsigned else self.emit("abs", step)

    def _through(self, step: int, k: int, x: int, product: str) -> int | None:
        """x times the derivative of `step` by its operand k; None if that is 0."""
        name, operands, _ = self.steps[step]
        emit, zero = self.emit, self.rational(0)
        if name in ("add", "sum", "f", "g") or (name, k) == ("sub", 0):
            return x
        if name in ("sub", "neg"):
            return emit("neg", x)
        if name in ("sign", "floor"):
            return None
        if name in _CHOICES:
            way = {"min": 1, "max": -1}.get(name)
            is_first = emit("less", *operands[::way]) if way else operands[0]
            return emit("where", is_first, *((x, zero) if k == (not way) else (zero, x)))
        return emit(product, x, self._partial(step, k))

    def _partial(self, step: int, k: int) -> int:
        name, operands, _ = self.steps[step]
        emit, number, a, b = self.emit, self.rational, operands[0], operands[-1]
        one, square = number(1), partial(lambda x: emit("mul", x, x))
        match name, k:
            case "mul", _:
                return operands[1 - k]
            case "div" | "ratio", 0:
                return emit(name, one, b)
            case "div" | "ratio", 1:
                return emit("neg", emit(name, step, b))
            case "pow", 0:
                return emit("mul", b, emit("pow", a, emit("sub", b, one)))
            case "pow", 1:
                return emit("times", step, emit("log", a))
            case "item", _:
                return emit("item", a, constant=1)
            case "sqrt", _:
                return emit("div", number(Fraction(1, 2)), step)
            case "exp", _:
                return step
            case "log", _:
                return emit("div", one, a)
            case "tanh", _:
                return emit("sub", one, square(step))
            case "logistic", _:
                return emit("mul", step, emit("logistic", emit("neg", a)))
            case "atan", _:
                return emit("div", one, emit("add", one, square(a)))
            case "cos", _:
                return emit("neg", emit("sin", a))
            case "erf", _:
                scale = emit("div", number(2), emit("sqrt", emit("pi")))
                return emit("mul", scale, emit("exp", emit("neg", square(a))))
            case "gamma", _:
                return number(0)  # it takes constants only, which count as rounded once more
        return emit({"abs": "sign", "sin": "cos", "softplus": "logistic"}[name], a)


def with_reciprocals(rule: Rule) -> Program:
    """Its program, with a product in the place of each division by a fixed number."""
    code, places = Extender(Program((), (), ())), list[int]()
    for (name, operands, constants), shape in zip(rule.program.steps, rule.shapes, strict=True):
        given = [places[i] for i in operands]
        if name == "div" and shape != Shape.FIXED and rule.shapes[operands[1]] == Shape.FIXED:
            name, given[1] = "mul", code.emit("div", code.rational(1), given[1])
        places.append(code.emit(name, *given, constant=constants[0] if constants else None))
    return code.program(*(places[i] for i in rule.program.results))


def pruned(program: Program) -> Program:
    """Without the steps that no result needs."""
    needed = set(program.results)
    for i in reversed(range(len(program.steps))):
        if i in needed:
            needed.update(program.steps[i][1])
    places = {old: new for new, old in enumerate(sorted(needed))}
    place = places.__getitem__
    steps = [
        (x[0], tuple(map(place, x[1])), x[2]) for i, x in enumerate(program.steps) if i in needed
    ]
    return Program((), tuple(steps), tuple(map(place, program.results)))
