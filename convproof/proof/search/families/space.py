"""Which families a search visits, given what the claim is about."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

import numpy as np
import sympy as sp

from convproof.base.errors import InputError
from convproof.engine.calculus import FLOATS
from convproof.model.activation import Activation
from convproof.model.formula_model import FormulaModel
from convproof.model.network import Network
from convproof.model.quantity import quantity, sizes
from convproof.model.scope import DESCENT
from convproof.proof.search.families.family import STEPS, Family, within
from convproof.proof.search.families.functions import FunctionFamily
from convproof.proof.search.families.networks import TANH, NetworkFamily
from convproof.proof.search.invariants import can_shrink, keeps_reals
from convproof.proof.search.targets import misfit
from convproof.theory.claims.formulas import Evaluator, satisfied
from convproof.theory.claims.parameters import Parameter
from convproof.theory.problem import Problem
from convproof.theory.symbols import E0, SIZES, STEP, SUPREMA
from convproof.theory.theorem import Statement, Theorem

Item = TypeVar("Item")

LOGISTIC, SINE, IDENTITY, SOFTPLUS = map(
    Activation.of, ("logistic", "sin(t)", "identity", "softplus")
)
LARGEST = 512  # of any one size, and of the steps that the interpreter takes
_BOUNDED = (TANH, TANH, LOGISTIC, SINE)  # early turns draw from the front of each list
_SMALL = (1, 1, 2, 1, 2, 3)
_DEPTHS = (1, 2, 1, 2, 3, 2, 4)
# What is large at each turn. A large size is one of `_ALONE`, or of `_TOGETHER` with another.
_TURNS = (
    *("", "", "", "samples", "width", STEPS, "inputs samples", "outputs", "width samples", ""),
    *("inputs", "", "width outputs", STEPS, "", "inputs width", "", "outputs samples", ""),
)
_ALONE, _TOGETHER = (32, 8, 64, 16), (8, 4, 16, 6)
# Whether amplitudes, steepnesses and offsets vary. With several, it is much harder to steer.
# The first turns try the plainest of these on small networks, where a trial is cheap.
_SCALINGS = ("", "a", "o", "s", "", "", "a", "as", "o", "s", "ao")
_ATTEMPTS = 1000  # at sizes that meet the hypotheses


class Space:
    """Everything that `claim` covers, or only `problem`.

    Unless it `varies`, what the claim leaves free keeps the values that it has.
    """

    def __init__(
        self,
        claim: Theorem,
        statement: Statement,
        problem: Problem | None = None,
        varies: bool = True,
    ) -> None:
        self.claim, self.statement, self.problem = claim, statement, problem
        # Within a study, the parts' options are the study's.
        self._varied = [x for x in claim.free.values() if varies and not (problem and x.part)]
        self.free = {trait: value is None for trait, value in vars(claim.networks).items()}
        self.free["output_activation"] &= not claim.training.loss.takes_sums
        formulas = claim.formulas(problem.network if problem else Network((1, 1, 1)))
        sides = claim.expressions(statement)
        varied = {claim.symbols.get(name) for name, each in claim.free.items() if not each.whole}
        self._on_sizes = [
            c
            for c in (() if claim.function else claim.when)
            if {*formulas.inputs(*c.sides)} <= SIZES and not formulas.needs(*c.sides) & varied
        ]
        self._named = _integers([side for c in self._on_sizes for side in c.sides], (0, 1))
        timed = [side for side in sides if formulas.needs(side) & {STEP["n"], STEP["N"]}]
        self._named_steps = [n for n in _integers(timed, (1,)) if n > 5]
        method, used = claim.training.method, formulas.needs(*statement.comparison.sides)
        # Otherwise each later step is the first of another run, which meets the hypotheses too.
        self.remembers = bool(
            not (method.memoryless and method.timeless)
            or used & {STEP["n"], STEP["N"], STEP["grad2_least"], E0, quantity("R2").symbol}
            or timed
        )
        self.horizons: Sequence[int] = (2, 4, 8, 3, 16) if self.remembers else (1,) * 7 + (3,)
        self.free[STEPS] = self.remembers and not statement.at

    def families(self, rng: np.random.Generator, dearest: float = math.inf) -> Iterator[Family]:
        """The smallest family first. Then each size, and each pair, is large in its turn.

        One that costs more than `dearest` has its largest size halved, as far as the claim allows.
        """
        for turn in count():
            family = self._admissible(rng, turn)
            while family.cost > dearest:
                given = family.sizes
                name = max((x for x in given if x != "samples"), key=given.__getitem__)
                if not (halved := self.resized(family, [name], 0.5)):
                    break
                family = halved
            yield family

    def resized(self, family: Family, names: Sequence[str], factor: float) -> Family | None:
        """`family` with those sizes so many times as large, if the claim covers that."""
        given, grown = family.sizes, family
        try:
            for name in (x for x in names if x in given and self.free.get(x, True)):
                grown = grown.resized(name, min(LARGEST, math.ceil(factor * given[name])))
        except InputError:
            return None
        return grown if grown != family and self.allows(grown) else None

    def simpler(self, family: Family) -> Iterator[Family]:
        """A model may refuse a size, and then stays as it is."""
        with suppress(InputError):
            yield from filter(self.allows, family.simpler(self.free | {STEPS: True}))

    def provable(self, found: Family) -> Iterator[Family]:
        """Families near `found` in which the hypotheses can be shown for all steps."""
        networks, training = self.claim.networks, self.claim.at(dict(found.chosen)).training
        shape = found.network
        if self.problem or not isinstance(found, NetworkFamily) or not shape.is_layered:
            return
        functions = networks.activation or TANH, networks.output_activation or TANH
        bias, smallest = bool(networks.bias), (1, *[1] * len(shape.hidden))
        plain = replace(found, real=True, zero_targets=False, data=None, compiled=False)
        plain = replace(plain, scaled=(*found.scaled[:4], False, False))
        for layers in dict.fromkeys([(*smallest, networks.outputs or 1), shape.layers]):
            net = Network(layers, shape.kind, *functions, bias)
            base, families = replace(plain, network=net), []
            if can_shrink(net, training):
                shrinking = replace(base, zero_targets=True, shrinks=True)
                families += [*[shrinking] * keeps_reals(net), replace(shrinking, real=False)]
            if layers == (1, 1, 1) and keeps_reals(net) and not bias:
                landing = replace(base, samples=2, horizon=1, lands=True)
                families += [landing] * DESCENT.covers(net, training)
            yield from filter(self.allows, families)

    def allows(self, family: Family) -> bool:
        """Whether the claim's parts fit it, and the hypotheses on sizes alone hold."""
        net = family.network
        if self.claim.function:
            return True
        try:
            claim = self.claim.at(dict(family.chosen)) if family.chosen else self.claim
        except InputError:
            return False
        values = sizes(net, family.samples)
        scope = Evaluator(claim.formulas(net), FLOATS.arithmetic, lambda x: np.float64(values[x]))
        with np.errstate(all="ignore"):
            holds = all(satisfied(scope, comparison) for comparison in self._on_sizes)
        return holds and not misfit(claim.training, net)

    def why_unmet(self) -> str:
        """The likely cause and its remedy, if no trial met the hypotheses."""
        claim, problem = self.claim, self.problem
        if problem:
            used = claim.formulas(problem.network).needs(*claim.expressions(self.statement))
            if fault := problem.unbounded(*(x for x in SUPREMA if x in used)):
                return f"It uses a supremum that this problem lacks: {fault[0]}."
        if "A1" in claim.assumes and claim.training.loss.takes_sums:
            return "This loss needs the identity as its output, which (A1) excludes. Set assumes."
        hypotheses = *claim.when, *claim.always
        if any(c.relation == "==" and c not in self._on_sizes for c in hypotheses):
            return "A search seldom meets an equation: write <=, or a narrow range."
        return "Check `when` and the constants, or raise --trials."

    def _admissible(self, rng: np.random.Generator, turn: int) -> Family:
        fault = ""
        for attempt in range(_ATTEMPTS):
            try:
                family = self._draw(rng, turn + attempt // 4, turn + 1 + attempt // 8)
            except InputError as problem:  # a model cannot have every size
                fault = f" {problem}"
                continue
            if self.problem or self.allows(family):
                return family
            fault = misfit(self.claim.training, family.network) or fault
        wanted = " and ".join(c.text for c in self._on_sizes) or "the claim"
        raise InputError(
            f"{self.claim.name}: no network with sizes up to {LARGEST} meets {wanted}. "
            + (fault.strip() or "Loosen `when`, or give --study.")
        )

    def _draw(self, rng: np.random.Generator, turn: int, reach: int) -> Family:
        cycle, place = divmod(turn, len(_TURNS))
        large = _TURNS[place].split()

        def size(name: str) -> int:
            if self._named and rng.random() < 0.3:
                return _pick(rng, self._named)
            if name in large:
                return _pick(rng, _TOGETHER if large[1:] else _ALONE, 1 + 3 * cycle)
            return _pick(rng, _SMALL, 1 if large[1:] else (reach + 1) // 2)

        horizon = 1 if large[1:] and not self.remembers else _pick(rng, self.horizons, reach)
        if self.remembers and STEPS in large:
            horizon = 2 * size(STEPS)
        elif self._named_steps and rng.random() < 0.7:
            horizon = _pick(rng, self._named_steps)
        horizon = self.statement.at or horizon
        samples = len(self.problem.data) if self.problem else size("samples")
        if batches := self.claim.training.batches:  # so that an epoch has several updates
            samples += batches.size * (not self.problem and (turn % 3 != 2))
        common = self._parameters(rng, samples, size("width"), reach)
        batch = dict(common["chosen"]).get("batches.size", batches.size if batches else 0)
        common |= {"horizon": horizon, "batch": batch, "order_seed": turn}
        common["searches"] = self.claim.training.method.searches
        if self.problem:
            data = self.problem.data
            return NetworkFamily(network=self.problem.network, samples=samples, data=data, **common)
        if self.claim.function:
            return _function(rng, self.claim.function, turn, common)
        net = self._network(rng, size, reach, dict(common["chosen"]))
        can_scale = [
            self.free[role] and getattr(net, role) in _BOUNDED and not net.algebra.holomorphic
            for role in ("activation", "output_activation")
        ]
        can_scale[0] &= bool(net.hidden) or not net.is_layered
        varied = _SCALINGS[turn % len(_SCALINGS)]
        return NetworkFamily(
            network=net,
            samples=1 if net.is_objective else samples,
            scaled=(
                *(can and x in varied for can in can_scale for x in "as"),
                *(can and "o" in varied for can in can_scale),
            ),
            real=net.is_complex and rng.random() < 0.2,
            alike="width" in large and rng.random() < 0.5,
            zero_targets=rng.random() < 0.25,
            **common,
        )

    def _network(
        self,
        rng: np.random.Generator,
        size: Callable[[str], int],
        reach: int,
        chosen: dict[str, float | str],
    ) -> Network:
        about, unbounded = self.claim.networks, "A1" not in self.claim.assumes
        kind = about.kinds[0] if len(about.kinds) == 1 else _pick(rng, about.kinds)
        hidden = [*_BOUNDED, *[SOFTPLUS] * (unbounded and kind != "complex")]
        output = [TANH, *[IDENTITY] * unbounded, *_BOUNDED[1:]]
        if self.claim.training.loss.takes_sums:
            hidden, output = [*hidden, *[IDENTITY] * bool(about.model)], [IDENTITY]
        traits: dict[str, Any] = {
            "activation": about.activation or _pick(rng, hidden, reach),
            "output_activation": about.output_activation or _pick(rng, output, reach),
            "bias": _pick(rng, [False, True], reach) if about.bias is None else about.bias,
        }
        inputs, outputs = size("inputs"), about.outputs or size("outputs")
        if model := self.claim.model:
            options = {x: float(chosen[x]) for x in model.options if x in chosen}
            return FormulaModel(model.with_options(**options), inputs, outputs, **traits)
        depth = about.hidden_layers
        if depth is None:
            depth = 0 if reach % 6 == 3 and self._fits_no_hidden() else _pick(rng, _DEPTHS, reach)
        wide = rng.integers(max(depth, 1))
        widths = (size("width" if layer == wide else "") for layer in range(depth))
        return Network((inputs, *widths, outputs), kind, **traits)

    def _fits_no_hidden(self) -> bool:
        """Whether any number of hidden layers includes none: the claim names nothing of them."""
        claim = self.claim
        if claim.networks.needs_hidden:
            return False
        inputs = claim.formulas(Network((1, 1))).inputs(*claim.expressions(self.statement))
        named = [quantity(symbol.name) for symbol in inputs if not symbol.is_Dummy]
        of_layers = [x for x in named if x.needs == "layers" and x.level != "run"]
        return not of_layers and not any(x.supremum and x.supremum.of == "f" for x in named)

    def _parameters(
        self, rng: np.random.Generator, samples: int, width: int, reach: int
    ) -> dict[str, Any]:
        claim, genes = self.claim, []
        chosen: dict[str, float | str] = {}
        # A library works out the constants of a loss or a penalty from the values of its options.
        is_derived = claim.libraries and not claim.training.is_classical
        baked = ("model", "loss", "penalty") if is_derived else ("model",)
        for each in self._varied:
            name = each.name
            if each.choices:
                chosen[name] = _pick(rng, each.choices)
            elif each.part == "batches":
                chosen[name] = 1 if rng.random() < 0.5 else int(rng.integers(samples)) + 1
            elif each.whole:
                chosen[name] = int(np.clip(min(width, 8), each.low, each.high))
            elif each.part in baked:
                chosen[name] = drawn(each, rng) if reach > 1 else claim.options[name]
            else:
                genes.append(each)
        return {"parameters": tuple(genes), "chosen": tuple(chosen.items())}


def drawn(parameter: Parameter, rng: np.random.Generator) -> float:
    """One value, of few digits."""
    return float(f"{within(parameter.low, parameter.high, 2 * rng.standard_normal(1))[0]:.3g}")


def _function(rng: np.random.Generator, kind: str, turn: int, common: dict[str, Any]) -> Family:
    right = (1, 3, 2, 3, 1, 3, 5)[turn % 7]
    bends = int(np.clip(common["horizon"] - turn % 2, 1, 32))  # the last step may be in the middle
    return FunctionFamily(
        kind=kind,
        right=right,
        left=_pick(rng, (0, 1, 0, 2), turn + 1),
        repeats=bends if right == 3 and rng.random() < 0.8 else 1,
        scaled=turn % 3 == 2,
        moved=turn % 5 == 4,
        **common,
    )


def _integers(expressions: Sequence[sp.Expr], margins: Sequence[int]) -> list[int]:
    """Those that a claim names, and their neighbours."""
    named = set().union(*(each.atoms(sp.Integer) for each in expressions))
    return sorted({abs(int(n)) + k for n in named for k in margins} & {*range(1, LARGEST + 1)})


def _pick(rng: np.random.Generator, items: Sequence[Item], reach: int | None = None) -> Item:
    """One of `items`, or of the first `reach` of them."""
    return items[int(rng.integers(len(items[:reach])))]
