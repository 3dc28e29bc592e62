"""The derived constants that a claim can take over with `uses`, so that each has one source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from convproof.theory import deep, sharp, zhang2009
from convproof.theory.values import Step


@dataclass(frozen=True)
class Library:
    """`derive(hidden layers, bias)` gives the constants in order."""

    derive: Callable[[int, bool], Sequence[Step]]

    @property
    def names(self) -> dict[str, sp.Symbol]:
        """The constants that a claim may use or replace: those that exist at every depth."""
        return {step.symbol.name: step.symbol for step in self.derive(1, False)}


LIBRARIES = {
    "zhang2009": Library(lambda _hidden, _bias: zhang2009.derive().steps),
    "zhang2009-printed": Library(lambda _hidden, _bias: zhang2009.derive(zhang2009.PRINTED).steps),
    "sharp": Library(lambda _hidden, bias: sharp.derive(bias)),
    "deep": Library(deep.derive),
}
