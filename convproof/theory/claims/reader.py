"""Theorem files. docs/reference/theorem-files.md describes the format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import sympy as sp

from convproof import catalog
from convproof.base.errors import InputError, suggest
from convproof.base.schema import validate
from convproof.catalog import Files
from convproof.model.dataset import Dataset
from convproof.model.method import Method
from convproof.model.network import Network
from convproof.model.quantity import quantity
from convproof.model.scope import Networks, Scope
from convproof.theory import symbols
from convproof.theory.claims.comparisons import Comparison, parse_comparisons, parse_value
from convproof.theory.claims.constants import Names, parse_constants, written
from convproof.theory.claims.file import TheoremFile
from convproof.theory.claims.forms import FORMS
from convproof.theory.claims.formulas import Formulas, spelt
from convproof.theory.claims.libraries import LIBRARIES, Library, derived
from convproof.theory.claims.parameters import DEPENDS, OpenConstant
from convproof.theory.claims.subject import Subject, read_subject
from convproof.theory.descent import L
from convproof.theory.problem import Problem
from convproof.theory.symbols import STEP
from convproof.theory.theorem import (
    DECAY,
    DECREASE,
    LEMMA,
    LIMIT,
    MONOTONE,
    Statement,
    Theorem,
)

Source = Theorem | Mapping[str, Any] | str | PathLike[str]


def shipped_claims() -> list[str]:
    return list(catalog.shipped("theorems"))


def proved_theorems(method: Method | None = None) -> list[Theorem]:
    """The shipped theorems that have a proof, in the order of the ladder. No other is proved.

    Deriving their constants takes time, so with `method` those for other methods are left out.
    """
    scopes = _proved_scopes().items()
    names = [x for x, scope in scopes if method is None or scope.options(method) is not None]
    return sorted(map(_proved, names), key=lambda theorem: theorem.ladder.place)


@cache
def _proved_scopes() -> dict[str, Scope]:
    """For each, the methods under which the ladder lists it."""
    scopes = {}
    for name in shipped_claims():
        if (table := catalog.shipped_table("theorems", name)).get("proof"):
            method = table.get("method", {})
            method = {"name": method} if isinstance(method, str) else method
            scopes[name] = Scope(method | table.get("ladder", {}).get("also", {}))
    return scopes


@cache
def _proved(name: str) -> Theorem:
    table = catalog.shipped_table("theorems", name)
    return replace(read_claim(table), name=name, proof=table["proof"])


def read_claim(source: Source, files: Files | None = None) -> Theorem:
    """A claim from one of the user's `files`, from a shipped claim's name, or from a table."""
    files = files or Files()
    if isinstance(source, Theorem):
        return source
    if isinstance(source, Mapping):
        table, place, name = source, "the claim", "claim"
    elif isinstance(source, str | PathLike):
        table, place = files.table("theorems", fspath(source))
        name, files = Path(source).stem, files.beside(fspath(source))
    else:
        raise InputError(f"claim is a {type(source).__name__}. Give a path, a name or a dict.")
    spec = validate(TheoremFile, table, place)
    try:
        return _build(_varied(spec, table) if spec.variant_of else spec, name, files)
    except InputError as problem:
        raise InputError(f"{place}: {problem}") from None


def _varied(spec: TheoremFile, table: Mapping[str, Any]) -> TheoremFile:
    """A shipped theorem with the file's changes. A constant of the file fixes an open one."""
    if (name := str(spec.variant_of)) not in shipped_claims():
        raise InputError(f"variant_of {name!r} is unknown. {suggest(name, shipped_claims())}")
    base = catalog.shipped_table("theorems", name)
    base = {key: x for key, x in base.items() if key not in ("citation", "proof", "ladder")}
    base["title"] = f"A variant of {name}"
    for key in base.keys() & {"open", "free"}:
        base[key] = {name: x for name, x in base[key].items() if name not in spec.constants}
    tables = (key for key, x in table.items() if isinstance(x, Mapping) and key != "lemmas")
    both = {key: {**base[key], **table[key]} for key in tables if isinstance(base.get(key), dict)}
    return validate(TheoremFile, {**base, **table, **both})


def _build(spec: TheoremFile, name: str, files: Files) -> Theorem:
    libraries, subject = _libraries(spec.uses), read_subject(spec, files)
    training, networks = subject.training, subject.scope.networks
    if libraries and (training.batches or not {*networks.kinds} <= {*Networks.kinds}):
        raise InputError(
            f"uses {spec.uses!r} is for real and split-complex networks and the full batch. "
            "Write the constants under [constants]."
        )
    is_classical = training.is_classical and not spec.every
    if libraries and not is_classical and not any(each.terms for each in libraries):
        raise InputError(
            f"uses {spec.uses!r} is for the squared error and the penalty λ‖W‖². "
            'Use "composite", or write the constants under [constants].'
        )
    named = {key: symbol for each in libraries for key, symbol in each.options.items()}
    numbers = {key: x for key, x in subject.options.items() if not isinstance(x, str)}
    numbers.pop("penalty", None)  # it is a quantity
    for example in filter(None, (getattr(training, key) for key in spec.every)):
        for key in example.options.keys() - training.method.options.keys():
            numbers.pop(key, None)  # another formula does not have it
    if missing := sorted(named.keys() - numbers.keys()):
        raise InputError(
            f"uses {spec.uses!r} needs the option {missing[0]}, and {training} has none. "
            "Name its method under [method]."
        )
    named = {key: sp.Dummy(key, real=True) for key in numbers if key in subject.free} | named
    values = {key: named[key] if key in subject.free else _exact(x) for key, x in numbers.items()}
    left_open = {key: sp.Dummy(key, positive=True) for key in spec.open}
    taken = derived(libraries, 1, False)
    names, constants = parse_constants(spec, subject, taken, values | left_open)
    when, always = (
        tuple(parse_comparisons(text, names, key)) if text is not None else ()
        for key, text in (("when", spec.when), ("always", spec.always))
    )
    ranges = [(f"[free] {key}", text) for key, text in spec.free.items()]
    # At other rates it is not this method.
    for where, text in (*ranges, *(("[method] needs", x) for x in training.method.rate_needs)):
        when += tuple(c for c in parse_comparisons(text, names, where) if c not in when)
    stated = (*_conclusions(spec, names), *_lemmas(spec.lemmas, names))
    statements = tuple(x if x.kind == LIMIT else replace(x, at=spec.at) for x in stated)
    compared = (*when, *always, *(statement.comparison for statement in statements))
    sides = [side for comparison in compared for side in comparison.sides]
    definitions = {x: _exact(numbers[key]) for key, x in named.items()} | taken | constants
    formulas = Formulas(definitions, sides)
    _check_levels(spec, formulas, when, always)
    theorem = Theorem(
        name=name,
        given_title=spec.title,
        citation=spec.citation,
        scope=subject.scope,
        assumes=_assumes(spec, subject, symbols.c1 in formulas.needs(*sides)),
        when=when,
        statements=statements,
        constants=constants,
        libraries=libraries,
        training=training,
        options=subject.options,
        symbols=named | left_open,
        proof="",
        ladder=spec.ladder,
        function=spec.function.kind if spec.function else "",
        always=always,
        free=subject.free,
        open={key: _open(key, x, spec.open[key], names) for key, x in left_open.items()},
        given=(*spec.given, *_model_facts(networks)),
        omits=tuple(spec.omits),
        written={x: names[x] for x in sorted(written(spec) & names.keys())},
    )
    concludes = any(statement.kind != LEMMA for statement in statements)
    if concludes and theorem.uses_rate and spec.when is None and spec.always is None:
        raise InputError('when is missing. Add the hypothesis, such as when = "eta < 1/k".')
    return theorem


def _check_levels(
    spec: TheoremFile, formulas: Formulas, when: Sequence[Comparison], always: Sequence[Comparison]
) -> None:
    """Each formula may name only what has one value where it stands."""

    def at(levels: tuple[str, ...], *expressions: sp.Expr) -> list[sp.Symbol]:
        inputs = (x for x in formulas.inputs(*expressions) if not x.is_Dummy)
        return [x for x in inputs if quantity(x.name).level in levels]

    if moving := at(("step", "sample"), *(side for c in when for side in c.sides)):
        raise InputError(
            f"when {spec.when!r} uses {moving[0]}, which changes from step to step. "
            "Move that comparison to always, or define the name under [constants]."
        )
    for key, comparisons in (("when", when), ("always", always)):
        if any(c.relation == "==" and symbols.eta in formulas.needs(*c.sides) for c in comparisons):
            raise InputError(
                f"{key} {getattr(spec, key)!r} fixes eta exactly, which no computed rate can meet. "
                "Give a range, such as '0.99/k <= eta <= 1/k'."
            )
    for name in at(("run", "sample"), *(side for c in always for side in c.sides)):
        raise InputError(
            f"always {spec.always!r} uses {name}, which has no one value at a step. "
            "Put a bound on the whole run in when."
        )
    for call in formulas.running:
        for name in at(("run", "sample"), call):
            raise InputError(
                f"{spelt(call)} uses {name}, which has no one value at a step. Move it outside."
            )


def _assumes(spec: TheoremFile, subject: Subject, names_c1: bool) -> frozenset[str]:
    networks, has = subject.scope.networks, subject.quantities
    usual = ["A1"] if "c1" in has and not networks.model else []
    assumes = frozenset(usual if spec.assumes is None else spec.assumes) | {*["A1"] * names_c1}
    for key, name in (("A1", "c1"), ("A2", "c2")):
        if key in assumes and name not in has:
            raise InputError(
                f"assumes has {key}, which means nothing for this [network], [model] or "
                '[function]. Remove it; "bounded" says that all the weights stay bounded.'
            )
    for key in ("activation", "output_activation"):
        if "A1" in assumes and (activation := getattr(networks, key)):
            problem = Problem(Network((1, 1, 1), **{key: activation}), Dataset([1.0], [0.0]))
            if fault := problem.a1_fault():
                raise InputError(
                    f"[network] {key}: {fault.reason}. Set assumes = [], and use f0 to g2 for c1."
                )
    return assumes


def _open(name: str, symbol: sp.Symbol, depends: list[str], names: Names) -> OpenConstant:
    known = [*DEPENDS, *(x for x in names if names[x] not in (symbol, symbols.eta, *STEP.values()))]
    for word in depends:
        if word not in known:
            raise InputError(f"[open] {name} cannot depend on {word!r}. {suggest(word, known)}")
    return OpenConstant(symbol, tuple(depends))


def _model_facts(networks: Networks) -> Iterator[str]:
    facts = dict(networks.model.facts) if networks.model else {}
    source = f" ({facts.pop('source')})" if "source" in facts else ""
    if facts:
        yield f"the model has {', '.join(f'{key} = {x}' for key, x in facts.items())}{source}"


def _exact(number: float) -> sp.Expr:
    return sp.Rational(repr(number))


def _libraries(uses: str | list[str] | None) -> tuple[Library, ...]:
    names = [uses] if isinstance(uses, str) else uses or []
    for name in names:
        if name not in LIBRARIES:
            raise InputError(f"uses {name!r} is unknown. {suggest(name, LIBRARIES)}")
    libraries = tuple(LIBRARIES[name] for name in names)
    steps = [step for each in libraries for step in each.derive(1, False)]
    defined = [step.symbol for step in steps]
    if twice := [symbol for symbol in defined if defined.count(symbol) > 1]:
        raise InputError(f"uses {uses!r} derives {twice[0]} twice. Remove one of them.")
    if L not in defined and any(step.formula.has(L) for step in steps):
        raise InputError(f'uses {uses!r} needs {L}. Add one that derives it, such as "deep".')
    return libraries


def _conclusions(spec: TheoremFile, names: Names) -> Iterator[Statement]:
    listed: Any = spec.concludes or ([] if spec.lemmas else [MONOTONE])
    kinds = [listed] if isinstance(listed, str) else listed
    for key, value, owner, example in (
        ("decrease", spec.decrease, DECREASE, "eta/2"),
        ("rate", spec.rate, DECAY, "2*E0/(eta*N)"),
    ):
        if value is None and owner in kinds:
            raise InputError(f'{key} is missing, and {owner} needs it. Add {key} = "{example}".')
        if value is not None and owner not in kinds:
            raise InputError(f'{key} goes with concludes = "{owner}". Set that, or remove {key}.')
    if MONOTONE in kinds:
        text = "E(Wⁿ⁺¹) ≤ E(Wⁿ)"
        yield Statement(MONOTONE, "monotone descent", Comparison(STEP["dE"], "<=", sp.S.Zero, text))
    if spec.decrease is not None:
        bound = -parse_value(spec.decrease, names, "decrease") * STEP["grad2"]
        text = f"E(Wⁿ⁺¹) − E(Wⁿ) ≤ −({spec.decrease})·‖∇E(Wⁿ)‖²"
        yield Statement(DECREASE, "sufficient decrease", Comparison(STEP["dE"], "<=", bound, text))
    if spec.rate is not None:
        bound = parse_value(spec.rate, names, "rate")
        text = f"min over n < N of ‖∇E(Wⁿ)‖² ≤ {spec.rate}"
        yield Statement(DECAY, "gradient decay", Comparison(STEP["grad2_least"], "<=", bound, text))
    forms = [pair for table in kinds if isinstance(table, dict) for pair in table.items()]
    for key, formula in forms:
        if key == LIMIT:
            value, text = parse_value(formula, names, "concludes limit"), f"{formula} → 0"
            comparison = Comparison(sp.Abs(value), "<=", sp.S.Zero, text)
            yield Statement(LIMIT, f"the limit {text}", comparison, value)
            continue
        if [other for other, _ in forms].count(key) > 1:
            raise InputError(f"concludes has {key} twice. Keep one, or use [lemmas].")
        yield _form(key, str(formula), names)
    if not (spec.lemmas or any(kinds)):
        raise InputError('concludes is empty. Give a conclusion, such as "monotone".')


def _form(key: str, formula: str, names: Names) -> Statement:
    if key not in FORMS:
        raise InputError(f"concludes {key!r} is unknown. {suggest(key, [LIMIT, *FORMS])}")
    form, value = FORMS[key], parse_value(formula, names, f"concludes {key}")
    given = {**STEP, "E0": symbols.E0, "x": value}  # a constant of the file hides none of these
    (link,) = parse_comparisons(form.says, given, f"concludes {key}")
    text = form.says.replace("x", formula if formula.isidentifier() else f"({formula})")
    return Statement(key, form.label, replace(link, text=text), value)


def _lemmas(table: Mapping[str, str], names: Names) -> Iterator[Statement]:
    for label, text in table.items():
        links = parse_comparisons(text, names, f"[lemmas] {label}")
        for number, link in enumerate(links, start=1):
            if link.relation == "==":
                raise InputError(f"[lemmas] {label} {text!r} is an equation. Use <= and >=.")
            yield Statement(LEMMA, label + (f", part {number}" if len(links) > 1 else ""), link)
