"""Where SymPy ends: formulas become source code for the kernel, finite far out.

A textbook formula often overflows on the way to a harmless value: exp(-t)/(1 + exp(-t))² is
inf/inf at t = -710. So every part that holds an exponential is carried as m·exp(s). Products add
the exponents, sums take out the largest, and only the final value is put together.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from convproof.model.activation import Activation, T
from convproof.model.checks import Floats

_FAR = sp.Integer(10) ** 30  # powers of t up to the tenth are still finite here
_HUGE = sp.Integer(10) ** 300


# Functions that the printer below knows by name.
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


class _Printer(StrPrinter):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, sp.Expr) and expr.is_number:
            return repr(float(expr.evalf(20)))
        return str(super()._print(expr, **options))

    def _print_Mul(self, expr: sp.Mul) -> str:
        above, below = [], []
        for factor in expr.args:
            if factor.is_Pow and not factor.is_number and factor.exp.is_negative:
                below.append(self.parenthesize(1 / factor, PRECEDENCE["Mul"]))
            else:
                above.append(self.parenthesize(factor, PRECEDENCE["Mul"]))
        return "/".join(["*".join(above) or "1.0", *below])

    def _print_Add(self, expr: sp.Add) -> str:
        return " + ".join(self._print(term) for term in expr.args)

    def _print_Pow(self, expr: sp.Pow) -> str:
        base, power = f"({self._print(expr.base)})", expr.exp
        if power.is_negative:
            return f"(1.0/({self._print(1 / expr)}))"
        if not (2 * power).is_Integer:
            return f"({base}**({self._print(power)}))"
        # The base is named, since its text would double with each nested square.
        name = f"p{len(self.lines)}"
        self.lines.append(f"{name} = {base}")
        factors = [name] * int(power) + ([] if power.is_Integer else [f"math.sqrt({name})"])
        return f"({'*'.join(factors)})"

    def _print_Function(self, expr: sp.Function) -> str:
        name, first = expr.func.__name__, self._print(expr.args[0])
        if name == "unless_zero":
            return f"where({first} == 0.0, 0.0, {self._print(expr.args[1])})"
        if name == "sign":
            return f"where({first} == 0.0, 0.0, math.copysign(1.0, {first}))"
        own = {"Abs": "abs", "logistic": name, "maximum": name, "minimum": name}
        return f"{own.get(name, f'math.{name}')}({self.stringify(expr.args, ', ')})"


def function_source(
    name: str, header: Mapping[str, str], parameters: str, results: Sequence[sp.Expr]
) -> str:
    """A jitable function that binds the names in `header`, and returns `results`."""
    opaque = [
        result.replace(sp.Max, lambda *a: reduce(maximum, a)).replace(
            sp.Min, lambda *a: reduce(minimum, a)
        )
        for result in results
    ]
    shared, values = sp.cse(opaque, symbols=sp.numbered_symbols("x", real=True), order="none")
    printer = _Printer()
    lines = printer.lines
    lines += [f"{key} = {code}" for key, code in header.items()]
    for symbol, value in shared:
        lines.append(f"{symbol} = {printer.doprint(value)}")
    lines.append("return " + ", ".join(map(printer.doprint, values)))
    return f"@jitable\ndef {name}({parameters}):\n" + "".join(f"    {line}\n" for line in lines)


@lru_cache(maxsize=256)
def activation_source(name: str, activation: Activation) -> str:
    """A function from t to f(t) and f'(t)."""
    value = activation.expression.replace(_is_variable_power, _as_exponential)
    # The logistic function is quicker, but its tail underflows where an exponential may revive it.
    quicker = value.replace(lambda part: part.is_Pow, _as_logistic)
    value = value if quicker.has(sp.exp) else quicker
    header = {}
    if value.has(sp.Pow) and _is_level_far_out(activation):
        header["t"] = f"maximum({-float(_FAR)!r}, minimum({float(_FAR)!r}, t))"
    return function_source(name, header, "t", [_plain(value), _plain(_slope(value))])


@lru_cache(maxsize=256)
def as_numpy(activation: Activation) -> Callable[[Floats], tuple[Floats, Floats]]:
    """The kernel's own code for f and f', on NumPy arrays."""
    from scipy.special import erf, expit

    functions = {name: getattr(np, name) for name in dir(math) if hasattr(np, name)}
    names: dict[str, Any] = {
        "math": SimpleNamespace(**functions, erf=erf),
        "jitable": lambda function: function,
        "logistic": expit,
        "where": np.where,
        "maximum": np.maximum,
        "minimum": np.minimum,
    }
    exec(activation_source("activate", activation), names)  # SymPy's print-out: no user's text

    def activate(t: Floats) -> tuple[Floats, Floats]:
        value, slope = np.broadcast_arrays(*names["activate"](t))
        return value, slope

    return activate


def _slope(value: sp.Expr) -> sp.Expr:
    return value.replace(sp.Abs, Abs).replace(sp.sign, sign).diff(T)


def _is_level_far_out(activation: Activation) -> bool:
    """Whether t can be clamped at ±1e30 with no change to the value, so that no power overflows."""
    if activation.expression.has(sp.sin, sp.cos) or not _exponents_are_tame(activation.expression):
        return False
    for sign in (-1, 1):
        near, far = (
            activation.expression.evalf(subs={T: sign * x}, maxn=2000) for x in (_FAR, _HUGE)
        )
        if not (
            near.is_real and far.is_real and abs(near - far) <= 1e-17 * min(abs(far), 1e300) + 1e-29
        ):
            return False
    return True


def _exponents_are_tame(expression: sp.Expr) -> bool:
    """Towers of exponentials cannot be evaluated far out."""
    towers = expression.replace(_is_variable_power, _as_exponential)
    return not any(f.args[0].has(sp.exp) for f in towers.atoms(sp.exp, sp.tanh, sp.erf))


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


def _plain(expression: sp.Expr) -> sp.Expr:
    m, s = _scaled(expression)
    if s == 0 or m.is_number:
        return m * sp.exp(s)
    return unless_zero(m, m * sp.exp(s))


def _scaled(part: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """(m, s) with part = m·exp(s), where m holds no exponential that can overflow."""
    if part.is_number or not part.has(sp.exp):
        return part, sp.S.Zero
    if isinstance(part, sp.exp):
        return sp.S.One, _plain(part.args[0])
    if part.is_Pow:
        m, s = _scaled(part.base)
        return m**part.exp, s * part.exp
    if isinstance(part, sp.log):
        m, s = _scaled(part.args[0])
        return sp.log(m) + s, sp.S.Zero
    if not (part.is_Mul or part.is_Add):
        return part.func(_plain(part.args[0])), sp.S.Zero
    ms, ss = zip(*map(_scaled, part.args), strict=True)
    if part.is_Mul:
        return sp.Mul(*ms), sp.Add(*ss)
    # An exponent may itself have overflowed, and inf - inf is NaN.
    ss = tuple(maximum(-_HUGE, minimum(_HUGE, s)) if s.has(sp.exp) else s for s in ss)
    top = reduce(maximum, dict.fromkeys(ss))
    return sp.Add(*(m * sp.exp(s - top) for m, s in zip(ms, ss, strict=True))), top
