"""Claim files. docs/claims.md describes the format."""

import keyword
import unicodedata
from collections.abc import Iterator, Mapping
from graphlib import CycleError
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Literal

import sympy as sp
from pydantic import Field

from convproof.model import methods
from convproof.model.activation import Activation
from convproof.model.dataset import Dataset
from convproof.model.errors import InputError, suggest
from convproof.model.formula import parse_formula
from convproof.model.network import Network
from convproof.model.schema import Schema, read_toml, validate
from convproof.theory import symbols
from convproof.theory.claims.claim import (
    DECAY,
    DECREASE,
    LEMMA,
    MONOTONE,
    Claim,
    Networks,
    Statement,
)
from convproof.theory.claims.comparisons import FUNCTIONS, Comparison, parse_comparisons
from convproof.theory.claims.formulas import Formulas
from convproof.theory.claims.libraries import LIBRARIES
from convproof.theory.claims.names import SHADOWABLE, STEP
from convproof.theory.problem import Problem

SHIPPED = Path(__file__).with_name("shipped")
Source = Claim | Mapping[str, Any] | str | PathLike[str]
Names = dict[str, sp.Expr]
_Count = Annotated[int, Field(ge=1, le=8)]


class NetworkTable(Schema):
    kind: Literal["split-complex", "real", "any"] = "split-complex"
    hidden_layers: _Count | Literal["any"] = 1
    outputs: _Count | Literal["any"] = 1
    bias: bool | Literal["any"] = False
    activation: str = "any"
    output_activation: str = "any"


class MethodTable(Schema):
    name: str = methods.GradientDescent.name
    tau: float | None = None
    beta: str | None = None
    penalty: float | None = None


class ClaimFile(Schema):
    title: str = ""
    citation: str = ""
    concludes: Literal["monotone", "sufficient-decrease", "gradient-decay"] | None = None
    decrease: str | float | None = None
    rate: str | float | None = None
    when: str | None = None
    assumes: list[Literal["A1", "A2"]] = Field(default=["A1"])
    uses: str | None = None
    network: NetworkTable = Field(default_factory=NetworkTable)
    method: MethodTable = Field(default_factory=MethodTable)
    constants: dict[str, str | float] = Field(default={}, max_length=100)
    lemmas: dict[str, str] = Field(default={}, max_length=30)


def shipped_claims() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def read_claim(source: Source, folder: Path = Path()) -> Claim:
    """A claim from a file (relative to `folder`), from a shipped claim's name, or from a table."""
    if isinstance(source, Claim):
        return source
    if isinstance(source, Mapping):
        place, name, spec = "the claim", "claim", validate(ClaimFile, source, "the claim")
    elif isinstance(source, str | PathLike):
        path = _locate(fspath(source), folder)
        place, name, spec = str(path), path.stem, read_toml(ClaimFile, path)
    else:
        raise InputError(f"claim is a {type(source).__name__}. Give a path, a name or a dict.")
    try:
        return _build(spec, name)
    except InputError as problem:
        raise InputError(f"{place}: {problem}") from None


def _locate(source: str, folder: Path) -> Path:
    path = folder / source
    if path.is_file() or path.suffix or len(Path(source).parts) > 1:
        return path
    if source not in shipped_claims():
        raise InputError(
            f"{source!r} is neither a file nor a shipped claim. {suggest(source, shipped_claims())}"
        )
    return SHIPPED / f"{source}.toml"


def _build(spec: ClaimFile, name: str) -> Claim:
    if spec.uses is not None and spec.uses not in LIBRARIES:
        raise InputError(f"uses {spec.uses!r} is unknown. {suggest(spec.uses, LIBRARIES)}")
    library = LIBRARIES[spec.uses] if spec.uses else None
    derived = {step.symbol: step.formula for step in library.derive(1, False)} if library else {}
    names, constants = _constants(spec.constants, derived)
    formulas = Formulas(derived | constants)
    when = () if spec.when is None else tuple(parse_comparisons(spec.when, names, "when"))
    hypotheses = [side for comparison in when for side in comparison.sides]
    if moving := [x for x in formulas.inputs(*hypotheses) if x in STEP.values()]:
        raise InputError(
            f"when {spec.when!r} uses {moving[0]}, which changes from step to step. "
            "Use it only in [lemmas], or define it under [constants]."
        )
    statements = (*_conclusion(spec, names), *_lemmas(spec.lemmas, names))
    used = formulas.needs(*hypotheses, *(x for s in statements for x in s.comparison.sides))
    assumes = frozenset(spec.assumes) | ({"A1"} if symbols.c1 in used else set())
    networks, method = _networks(spec.network, "A1" in assumes), _method(spec.method)
    title = spec.title or name
    return Claim(
        name, title, spec.citation, networks, method, assumes, when, statements, constants, library
    )


def _constants(
    table: Mapping[str, str | float], derived: Mapping[sp.Symbol, sp.Expr]
) -> tuple[Names, dict[sp.Symbol, sp.Expr]]:
    """The names in scope, and the claim's own definitions, which replace derived ones."""
    taken = {symbol.name: symbol for symbol in derived}
    own = {_check_name(n): taken[n] if n in taken else sp.Dummy(n, real=True) for n in table}
    names: Names = SHADOWABLE | symbols.NAMES | taken | own
    constants = {own[n]: _formula(text, names, f"[constants] {n}") for n, text in table.items()}
    try:
        order = Formulas({**derived, **constants}).definitions
    except CycleError as cycle:
        circle = [symbol.name for symbol in reversed(cycle.args[1])]
        culprit = next(name for name in circle if name in table)
        raise InputError(
            f"[constants] {culprit} is circular: {' uses '.join(circle)}. "
            "Define one of them without the others."
        ) from None
    # Plain numbers are put in, so that the limits on powers and sizes see through their names.
    for symbol in (symbol for symbol in order if symbol in constants):
        if any(names[used.name].is_number for used in constants[symbol].free_symbols):
            constants[symbol] = _formula(table[symbol.name], names, f"[constants] {symbol.name}")
        if constants[symbol].is_number:
            names[symbol.name] = constants[symbol]
    return names, constants


def _check_name(name: str) -> str:
    plain = name.isidentifier() and unicodedata.normalize("NFKC", name) == name
    if not plain or keyword.iskeyword(name) or name == "__debug__":
        raise InputError(f"[constants] {name!r} cannot be a name. Use one such as k or k_2.")
    if name in symbols.NAMES or name in FUNCTIONS:
        raise InputError(f"[constants] {name} is built in. Remove it, or choose another name.")
    return name


def _formula(text: str | float, names: Names, where: str) -> sp.Expr:
    return parse_formula(str(text), names=names, functions=FUNCTIONS, where=where)


def _conclusion(spec: ClaimFile, names: Names) -> Iterator[Statement]:
    kind = spec.concludes or (None if spec.lemmas else MONOTONE)
    for key, value, owner, example in (
        ("decrease", spec.decrease, DECREASE, "eta/2"),
        ("rate", spec.rate, DECAY, "2*E0/(eta*N)"),
    ):
        if value is None and kind == owner:
            raise InputError(f'{key} is missing, and {owner} needs it. Add {key} = "{example}".')
        if value is not None and kind != owner:
            raise InputError(f'{key} goes with concludes = "{owner}". Set that, or remove {key}.')
    if kind and spec.when is None:
        raise InputError('when is missing. Add the hypothesis, such as when = "eta < 1/k".')
    if kind == MONOTONE:
        text = "E(Wⁿ⁺¹) ≤ E(Wⁿ)"
        yield Statement(kind, "monotone descent", Comparison(STEP["dE"], "<=", sp.S.Zero, text))
    if spec.decrease is not None:
        bound = -_formula(spec.decrease, names, "decrease") * STEP["grad2"]
        text = f"E(Wⁿ⁺¹) − E(Wⁿ) ≤ −({spec.decrease})·‖∇E(Wⁿ)‖²"
        yield Statement(DECREASE, "sufficient decrease", Comparison(STEP["dE"], "<=", bound, text))
    if spec.rate is not None:
        bound = _formula(spec.rate, names, "rate")
        text = f"min over n < N of ‖∇E(Wⁿ)‖² ≤ {spec.rate}"
        yield Statement(DECAY, "gradient decay", Comparison(STEP["grad2_least"], "<=", bound, text))


def _lemmas(table: Mapping[str, str], names: Names) -> Iterator[Statement]:
    for label, text in table.items():
        links = parse_comparisons(text, names, f"[lemmas] {label}")
        for number, link in enumerate(links, start=1):
            if link.relation == "==":
                raise InputError(f"[lemmas] {label} {text!r} is an equation. Use <= and >=.")
            yield Statement(LEMMA, label + (f", part {number}" if len(links) > 1 else ""), link)


def _networks(table: NetworkTable, bounded: bool) -> Networks:
    given: dict[str, Any] = {key: None if value == "any" else value for key, value in table}
    for key in ("activation", "output_activation"):
        if given[key] is None:
            continue
        given[key] = Activation.of(given[key], f"[network] {key}")
        roles: dict[str, Any] = {key: given[key]}
        problem = Problem(Network((1, 1, 1), **roles), Dataset([1.0], [0.0]))
        if bounded and (fault := problem.a1_fault()):
            raise InputError(
                f"[network] {key}: {fault.reason}. Set assumes = [], and use f0 to g2 for c1."
            )
    return Networks(**given)


def _method(table: MethodTable) -> methods.Method:
    known = (methods.GradientDescent, methods.Momentum, methods.ConjugateGradient)
    kinds = {method.name: method for method in known}
    if table.name not in kinds:
        raise InputError(
            f"[method] name {table.name!r} is not a method with a constant rate. "
            f"Use one of: {', '.join(kinds)}."
        )
    options = table.model_dump(exclude={"name"}, exclude_none=True)
    for key in options:
        if not hasattr(kinds[table.name], key):
            raise InputError(f"[method] {key} does not go with {table.name}. Remove it.")
    try:
        return kinds[table.name](**options)
    except InputError as problem:
        raise InputError(f"[method] {problem}") from None
