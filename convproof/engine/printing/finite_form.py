"""An activation and its slope, rearranged to stay finite far out in floating point.

A textbook formula often overflows on the way to a harmless value: exp(-t)/(1 + exp(-t))² is
inf/inf at t = -710. So every part that holds an exponential is carried as m·exp(s). Products add
the exponents, sums take out the largest, and only the final value is put together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

import sympy as sp

from convproof.formula import balls, trees
from convproof.model.activation import Activation, T

FAR = 1e30  # powers of t up to the tenth are still finite here
MAX_NODES = 500_000  # of a formula in one piece, which SymPy walks in about a second
_HUGE = sp.Integer(10) ** 300
_FAR_BITS = 6700  # so that a few terms of the size of _HUGE² can cancel

Steps = Sequence[tuple[sp.Symbol, sp.Expr]]


# Functions that the printer knows by name.
class logistic(sp.Function):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * (1 - self)


class maximum(sp.Function):  # type: ignore[misc]
    """Like `sp.Max`, which is slow to build."""


class minimum(sp.Function):  # type: ignore[misc]
    pass


class Abs(sp.Function):  # type: ignore[misc]
    """Unlike SymPy's own, it takes its argument to be real, as floats are."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sign(self.args[0])


class sign(sp.Function):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero


class unless_zero(sp.Function):  # type: ignore[misc]
    """(m, x): zero where m is, even if x is not finite, and x elsewhere."""


@dataclass(frozen=True)
class FiniteForm:
    """f and f' in terms of t and of the symbols that `steps` define, in their order.

    If `clamped`, t is first brought within ±`FAR`, where f is level, so that no power overflows.
    """

    steps: Steps
    value: sp.Expr
    slope: sp.Expr
    clamped: bool


@lru_cache(maxsize=256)
def finite_form(activation: Activation) -> FiniteForm:
    # SymPy writes re(u) and im(u) where it cannot tell that u is real. Floats are.
    value = activation.expression.replace(sp.re, lambda u: u).replace(sp.im, lambda u: sp.S.Zero)
    value = value.replace(_is_variable_power, _as_exponential)
    # The logistic function is quicker, but its tail underflows where an exponential may revive it.
    quicker = value.replace(lambda part: part.is_Pow, _as_logistic)
    value = value if quicker.has(sp.exp) else quicker
    clamped = value.has(sp.Pow) and _is_level_far_out(activation.expression)
    slope = trees.derivative(value.replace(sp.Abs, Abs).replace(sp.sign, sign), T)
    try:
        scaler = _Scaler(stepwise=False)
        value, slope = scaler.plain(value), scaler.plain(slope)
    except _TooLong:
        scaler = _Scaler(stepwise=True)
        value, slope = scaler.plain(value), scaler.plain(slope)
    return FiniteForm([(name, part) for part, name in scaler.names.items()], value, slope, clamped)


def _is_level_far_out(expression: sp.Expr) -> bool:
    """Whether it is certain that the values at ±1e30 and at ±1e300 are the same float."""
    if expression.has(sp.sin, sp.cos) or _has_tower(expression):
        return False
    with balls.precision(_FAR_BITS):
        for side in (-1, 1):
            near, far = (balls.evaluate(expression, {T: side * 10**n}) for n in (30, 300))
            if not abs(near - far) <= 1e-17 * balls.minimum(abs(far), balls.ball(_HUGE)) + 1e-29:
                return False
    return True


def _has_tower(expression: sp.Expr) -> bool:
    """Towers of exponentials cannot be evaluated far out."""
    towers = expression.replace(_is_variable_power, _as_exponential)
    return any(f.args[0].has(sp.exp) for f in towers.atoms(sp.exp, sp.tanh, sp.erf))


def _is_variable_power(part: sp.Expr) -> bool:
    return bool(part.is_Pow and not part.exp.is_number)


def _as_exponential(power: sp.Pow) -> sp.Expr:
    return sp.exp(power.exp * sp.log(power.base), evaluate=False)


def _as_logistic(part: sp.Expr) -> sp.Expr:
    """A negative power of c + d·exp(a), with c/d > 0, through the logistic function."""
    if part.exp.is_Integer and part.exp < 0 and part.base.is_Add:
        c, rest = part.base.as_independent(T, as_Add=True)
        d, growth = rest.as_independent(T, as_Add=False)
        if isinstance(growth, sp.exp) and (c / d).is_positive:
            return (logistic(sp.log(c / d) - growth.args[0]) / c) ** -part.exp
    return part


class _TooLong(Exception):
    pass


class _Scaler:
    """Rewrites formulas through m·exp(s).

    In one piece, SymPy can cancel exponents. But the formula grows severalfold with each nested
    exponential, so a long one is written `stepwise`, with a name for each part.
    """

    def __init__(self, stepwise: bool) -> None:
        self.stepwise = stepwise
        self.names: dict[sp.Expr, sp.Symbol] = {}

    def plain(self, expression: sp.Expr) -> sp.Expr:
        return self._joined(*trees.fold(expression, self._scaled))

    def _joined(self, m: sp.Expr, s: sp.Expr) -> sp.Expr:
        whole = m * sp.exp(s)
        return self._kept(whole if s == 0 or m.is_number else unless_zero(m, whole))

    def _kept(self, part: sp.Expr) -> sp.Expr:
        if not self.stepwise and trees.size(part) > MAX_NODES:
            raise _TooLong
        if self.stepwise and part.args and not part.is_number:
            return self.names.setdefault(part, sp.Symbol(f"n{len(self.names)}"))
        return part

    def _scaled(
        self, part: sp.Expr, inner: list[tuple[sp.Expr, sp.Expr]]
    ) -> tuple[sp.Expr, sp.Expr]:
        """(m, s) with part = m·exp(s), where m holds no exponential that can overflow."""
        if part.is_number or not part.has(sp.exp):
            return part, sp.S.Zero
        m, s = inner[0]
        if isinstance(part, sp.exp):
            return sp.S.One, self._joined(m, s)
        if part.is_Pow:
            return m**part.exp, s * part.exp
        if isinstance(part, sp.log):
            return self._kept(sp.log(m) + s), sp.S.Zero
        if not (part.is_Mul or part.is_Add):
            return self._kept(part.func(self._joined(m, s))), sp.S.Zero
        ms, ss = zip(*inner, strict=True)
        if part.is_Mul:
            return self._kept(sp.Mul(*ms)), sp.Add(*ss)
        ss = tuple(map(self._finite, ss))
        rivals = [s for s in ss if s == 0 or not (0 in ss and s.is_nonpositive)]
        top = self._kept(reduce(maximum, dict.fromkeys(rivals)))
        return self._kept(sp.Add(*(m * sp.exp(s - top) for m, s in zip(ms, ss, strict=True)))), top

    def _finite(self, s: sp.Expr) -> sp.Expr:
        """An exponent may itself have overflowed, and inf - inf is NaN."""
        may_overflow = s.has(sp.exp, *self.names.values())
        return self._kept(maximum(-_HUGE, minimum(_HUGE, s))) if may_overflow else s
