"""The source of a loss, a penalty, a formula model and holomorphic activations, with derivatives.

Each is printed only if it is used, and takes its place in the `Wiring`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce
from types import SimpleNamespace
from typing import Any

from convproof.engine.kernel import backprop
from convproof.engine.kernel.arithmetic import add_product
from convproof.formula.derivative import Extender, pruned, with_reciprocals
from convproof.formula.loops import procedure
from convproof.formula.program import Arithmetic
from convproof.formula.rule import Rule, Shape
from convproof.model.activation import Activation
from convproof.model.formula_model import FormulaModel
from convproof.model.loss import OUTPUT, Loss
from convproof.model.network import Network
from convproof.model.penalty import Penalty
from convproof.model.training import Training

_OPENING = ["at = Constants(net.fixed, zero)"]


@dataclass(eq=False)
class Parts:
    """`fields` are those of `Wiring` that differ from their defaults, as names in `source`."""

    source: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    _rules: list[tuple[Rule, Mapping[str, float]]] = field(default_factory=list)

    def fixed(
        self,
        arithmetic: Arithmetic,
        number: Callable[[float], Any],
        varied: Mapping[str, Any] | None = None,
    ) -> list[Any]:
        """What the source reads from `fixed`. `number` converts an option that is not `varied`."""
        values: list[Any] = []
        for rule, options in self._rules:
            given = {name: number(value) for name, value in options.items()} | dict(varied or {})
            values += rule.fixed_values(arithmetic, given.__getitem__).values()
        return values

    def interpreted(self, arithmetic: Arithmetic) -> dict[str, Any]:
        """`fields`, with the functions themselves."""
        names = run_source(self.source, arithmetic)
        return {key: names.get(value, value) for key, value in self.fields.items()}

    def add(
        self,
        name: str,
        parameters: str,
        code: Extender,
        stores: Mapping[str, int],
        results: list[int],
        options: Mapping[str, float],
        opening: list[str],
        closing: str = "",
    ) -> None:
        rule = Rule(pruned(code.program(*stores.values(), *results)), ())
        offset = sum(len(earlier.fixed) for earlier, _ in self._rules)
        head = f"{name}({parameters})"
        self.source += procedure(rule, head, list(stores), opening, closing, offset) + "\n\n"
        self.fields[name.removesuffix("_formula")] = name
        self._rules.append((rule, options))


def run_source(source: str, arithmetic: Arithmetic, **more: Any) -> dict[str, Any]:
    """The functions of printed source, on the numbers of `arithmetic`."""
    names: dict[str, Any] = {"jitable": lambda function: function}
    names |= {"op": SimpleNamespace(**arithmetic), "add_product": add_product, **more}
    names |= {"Constants": backprop.Constants, "seed": backprop.seed}
    exec(source, names)  # the printer's text: none of it is a user's
    return names


def parts_of(network: Network, training: Training) -> Parts:
    return _parts(network, training.loss_of(network), training.formula_penalty)


@lru_cache(maxsize=64)
def _parts(network: Network, loss: Loss, penalty: Penalty | None) -> Parts:
    parts = Parts()
    if isinstance(network, FormulaModel):
        _add_model(parts, network)
    if network.algebra.holomorphic:
        hidden = network.activation if network.hidden else network.output_activation
        _add_pair(parts, "pair", hidden)
        _add_pair(parts, "output_pair", network.output_activation)
    if not loss.is_squared:
        _add_loss(parts, loss, network.layers[-1] * network.parts)
    if penalty:
        _add_penalty(parts, penalty)
    return parts


def _add_loss(parts: Parts, loss: Loss, outputs: int) -> None:
    """It leaves its derivatives in the head of `slope`."""
    program = with_reciprocals(loss.rule_for(outputs))
    code, (value,) = Extender(program), program.results
    (error,), output = code.rounding(value), code.leaf(OUTPUT, Shape.WEIGHT)
    slope = code.adjoints({value: code.leaf("at.weight")}, [output]).get(output, code.rational(0))
    slope = code.emit("add", slope, code.leaf("at.zero", Shape.WEIGHT))
    steepness = code.emit("sum", code.emit("abs", slope), constant="")
    results, opening = [value, steepness, code.emit("add", error, steepness)], ["size = at.size"]
    parts.add("loss", "at", code, {"at.slope[i] = {}": slope}, results, loss.numbers, opening)
    parts.fields["has_loss"] = True


def _add_penalty(parts: Parts, penalty: Penalty) -> None:
    program = with_reciprocals(penalty.rule)
    code, (value,) = Extender(program), program.results
    (error,), x, zero = code.rounding(value), code.leaf("x"), code.rational(0)
    slope = code.tangent(value, x)
    if penalty.by_group:  # a group of norm 0 gets the gradient 0
        slope = code.emit("where", code.emit("equal", x, zero), zero, slope)
    results = [code.emit("add", result, code.leaf("at.zero")) for result in (value, slope, error)]
    parts.add("term", "x, at", code, {}, results, penalty.numbers, [])
    parts.fields |= {"has_term": True, "by_group": penalty.by_group}


def _add_pair(parts: Parts, name: str, activation: Activation) -> None:
    program = activation.on_pairs()
    parts.add(name, "re, im, at", Extender(program), {}, list(program.results), {}, [])
    parts.fields["holomorphic"] = True


def _add_model(parts: Parts, model: FormulaModel) -> None:
    """`forward` leaves a bound on its rounding in slope[0]. `backward` makes its steps again."""
    program = model.rule.program
    first, outputs = sum(model.layers) + 1, program.results
    code = Extender(program)
    stores = {f"signal[{first + k}] = {{}}": y for k, y in enumerate(outputs)}
    stores |= {f"slope[{first + k}] = {{}}": code.rational(1) for k in range(len(outputs))}
    stores["slope[0] = {}"] = reduce(partial(code.emit, "max"), code.rounding(*outputs))
    parts.add("forward_formula", "net, w, signal, slope, zero", code, stores, [], {}, _OPENING)

    code = Extender(program)
    weights = {code.leaf(f"w[{i}]"): i for i in range(model.size)}
    seeds = {y: code.leaf(f"slope[{first + k}]") for k, y in enumerate(outputs)}
    shares, nothing = code.adjoints(seeds, weights), code.leaf("weight - weight")
    stores = {
        f"gradient[{i}] = add_product(gradient[{i}], {{}}, weight)": shares.get(leaf, nothing)
        for leaf, i in weights.items()
    }
    opening = [
        *_OPENING,
        f"weight = signal[{len(outputs)}]",
        "twice = seed(net, signal, slope, zero)",
    ]
    parameters = "net, w, gradient, signal, slope, zero"
    parts.add("backward_formula", parameters, code, stores, [], {}, opening, "twice")
