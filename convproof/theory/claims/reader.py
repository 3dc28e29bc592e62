"""Claim files. docs/claims.md describes the format."""

from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import sympy as sp

from convproof.model import methods
from convproof.model.activation import Activation
from convproof.model.dataset import Dataset
from convproof.model.errors import InputError, suggest
from convproof.model.network import Network
from convproof.model.schema import read_toml, validate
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
from convproof.theory.claims.comparisons import Comparison, parse_comparisons
from convproof.theory.claims.constants import Names, parse_constants, parse_value
from convproof.theory.claims.file import ClaimFile, MethodTable, NetworkTable
from convproof.theory.claims.formulas import Formulas
from convproof.theory.claims.libraries import LIBRARIES
from convproof.theory.claims.names import STEP
from convproof.theory.problem import Problem

SHIPPED = Path(__file__).with_name("shipped")
Source = Claim | Mapping[str, Any] | str | PathLike[str]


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
    names, constants = parse_constants(spec, derived)
    formulas = Formulas(derived | constants)
    when = () if spec.when is None else tuple(parse_comparisons(spec.when, names, "when"))
    hypotheses = [side for comparison in when for side in comparison.sides]
    if moving := [x for x in formulas.inputs(*hypotheses) if x in STEP.values()]:
        raise InputError(
            f"when {spec.when!r} uses {moving[0]}, which changes from step to step. "
            "Use it only in [lemmas], or define it under [constants]."
        )
    if any(c.relation == "==" and symbols.eta in formulas.needs(*c.sides) for c in when):
        raise InputError(
            f"when {spec.when!r} fixes eta exactly, which no computed rate can meet. "
            "Give a range, such as '0.99/k <= eta <= 1/k'."
        )
    statements = (*_conclusion(spec, names), *_lemmas(spec.lemmas, names))
    used = formulas.needs(*hypotheses, *(x for s in statements for x in s.comparison.sides))
    assumes = frozenset(spec.assumes) | ({"A1"} if symbols.c1 in used else set())
    networks, method = _networks(spec.network, "A1" in assumes), _method(spec.method)
    about = name, spec.title, spec.citation
    return Claim(*about, networks, method, assumes, when, statements, constants, library)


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
        bound = -parse_value(spec.decrease, names, "decrease") * STEP["grad2"]
        text = f"E(Wⁿ⁺¹) − E(Wⁿ) ≤ −({spec.decrease})·‖∇E(Wⁿ)‖²"
        yield Statement(DECREASE, "sufficient decrease", Comparison(STEP["dE"], "<=", bound, text))
    if spec.rate is not None:
        bound = parse_value(spec.rate, names, "rate")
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
