"""Training methods. Each pairs a direction with a step rule.

The conjugate-gradient methods reconstruct those of Wang et al. (2017) from the literature that
the paper cites. They were not read from the paper's own formulas.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from convproof.model.checks import real_number, whole_number
from convproof.model.errors import InputError, suggest

COEFFICIENTS = ("prp", "fr", "hs")  # Polak-Ribière-Polyak, Fletcher-Reeves, Hestenes-Stiefel


@dataclass(frozen=True)
class Method:
    """What all methods share: `penalty`·‖W‖² is added to the error that they minimise."""

    name: ClassVar[str]
    penalty: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        real_number("penalty", self.penalty, closed=True)

    def __str__(self) -> str:
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        penalty = values.pop("penalty")
        shown = [f"{k} = {getattr(v, '__name__', v)}" for k, v in values.items() if v is not None]
        shown += [f"penalty = {penalty}"] if penalty else []
        return f"{self.name} ({', '.join(shown)})" if shown else self.name


@dataclass(frozen=True)
class GradientDescent(Method):
    """BPG: ΔW = -η∇E, with a constant rate. For split-complex networks, (2.14)-(2.16)."""

    name = "gradient-descent"


@dataclass(frozen=True)
class Momentum(Method):
    """The direction -g + tau·(‖g‖/‖d‖)·d, where d is the last one, with a constant rate.

    The momentum term is scaled to the gradient, so this is not the heavy-ball method.
    """

    name = "momentum"
    tau: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        real_number("tau", self.tau, high=1.0, closed=True)


@dataclass(frozen=True)
class ConjugateGradient(Method):
    """BPCG: the direction -g + β·d, where d is the last one, with a constant rate."""

    name = "conjugate-gradient"
    beta: str = "prp"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_coefficient(self.beta)


@dataclass(frozen=True)
class Backtracking:
    """The generalized Armijo rule: multiply the step by `shrink` until ΔE ≤ mu1·step·(g·d)."""

    mu1: float = 0.1
    shrink: float = 0.35

    def __post_init__(self) -> None:
        real_number("mu1", self.mu1, high=1.0)
        real_number("shrink", self.shrink, high=1.0)


@dataclass(frozen=True)
class ArmijoConjugateGradient(Method):
    """BPCGGA: β is clipped so that -g·d ≥ (1 + delta)|β|‖g‖‖last d‖, and the step backtracks.

    `eta` is the first trial step of each search. docs/methods.md explains the defaults.
    """

    name = "armijo-conjugate-gradient"
    beta: str = "prp"
    delta: float = 0.067
    mu1: float = Backtracking.mu1
    shrink: float = Backtracking.shrink

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_coefficient(self.beta)
        real_number("delta", self.delta)
        Backtracking(self.mu1, self.shrink)

    @property
    def search(self) -> Backtracking:
        return Backtracking(self.mu1, self.shrink)


@dataclass(frozen=True)
class SafeStep(Method):
    """Gradient descent with the step eta/Λ(Wⁿ), which is monotone for ever if eta < 2."""

    name = "safe-step"


@dataclass(frozen=True)
class CustomMethod(Method):
    """A user's own `direction(d, at)`, `step(d, at)` or both, compiled into the engine.

    The defaults are steepest descent and the constant rate. `settings` reaches the functions as
    `at.settings`, and `at.memory` holds `memory` numbers per weight. With `search`, the step is
    the first trial of a backtracking search.
    """

    name = "custom"
    direction: Callable[..., None] | None = None
    step: Callable[..., Any] | None = None
    settings: Sequence[float] = ()
    memory: int = 0
    search: Backtracking | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for role, function in (("direction", self.direction), ("step", self.step)):
            if function is not None and not (
                inspect.isfunction(function) and len(inspect.signature(function).parameters) == 2
            ):
                raise InputError(f"{role} is {function!r}. Give a plain function of (d, at).")
        if not isinstance(self.settings, Sequence):
            raise InputError(f"settings is {self.settings!r}. Give a tuple of numbers.")
        settings = tuple(real_number("a setting", x, low=-float("inf")) for x in self.settings)
        object.__setattr__(self, "settings", settings)
        whole_number("memory", self.memory, 0)
        if not isinstance(self.search, Backtracking | None):
            raise InputError(f"search is {self.search!r}. Give Backtracking(...) or None.")


METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (GradientDescent, Momentum, ConjugateGradient, ArmijoConjugateGradient, SafeStep)
}


def _check_coefficient(beta: str) -> None:
    if beta not in COEFFICIENTS:
        raise InputError(f"beta {beta!r} is unknown. {suggest(str(beta), COEFFICIENTS)}")
