"""Where SymPy ends: formulas become source code for the kernel."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from convproof.base.checks import Floats
from convproof.engine.printing.finite_form import FAR, Steps, finite_form, maximum, minimum
from convproof.engine.printing.sharing import sharing_exponentials
from convproof.formula.special import capped_exp, erf, expit
from convproof.model.activation import Activation


class _Printer(StrPrinter):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, sp.Expr) and expr.is_number:
            number = complex(expr.evalf(20))
            return "math.nan" if number.imag else repr(number.real).replace("inf", "math.inf")
        return str(super()._print(expr, **options))

    def _print_Mul(self, expr: sp.Mul) -> str:
        if expr.args[0] == -1:  # not a product, which would take the place of one that can be fused
            return f"-({self._print(sp.Mul(*expr.args[1:], evaluate=False))})"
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
        if name == "bell":
            return f"math.exp(-{self._print(sp.Pow(expr.args[0], 2, evaluate=False))})"
        own = {"Abs": "abs"} | {x: x for x in ("logistic", "capped_exp", "maximum", "minimum")}
        return f"{own.get(name, f'math.{name}')}({self.stringify(expr.args, ', ')})"


def function_source(
    name: str,
    header: Mapping[str, str],
    parameters: str,
    results: Sequence[sp.Expr],
    steps: Steps = (),
) -> str:
    """A jitable function that binds the names in `header` and `steps`, and returns `results`."""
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
    for symbol, value in [*steps, *shared]:
        lines.append(f"{symbol} = {printer.doprint(value)}")
    lines.append("return " + ", ".join(map(printer.doprint, values)))
    return f"@jitable\ndef {name}({parameters}):\n" + "".join(f"    {line}\n" for line in lines)


@lru_cache(maxsize=256)
def activation_source(name: str, activation: Activation) -> str:
    """A function from t to f(t) and f'(t)."""
    form = finite_form(activation)
    header = {"t": f"maximum({-FAR!r}, minimum({FAR!r}, t))"} if form.clamped else {}
    return function_source(name, header, "t", sharing_exponentials(form), form.steps)


@lru_cache(maxsize=256)
def as_numpy(activation: Activation) -> Callable[[Floats], tuple[Floats, Floats]]:
    """The kernel's own code for f and f', on NumPy arrays."""
    functions = {name: getattr(np, name) for name in dir(math) if hasattr(np, name)}
    names: dict[str, Any] = {
        "math": SimpleNamespace(**functions, erf=erf),
        "jitable": lambda function: function,
        "logistic": expit,
        "capped_exp": capped_exp,
        "where": np.where,
        "maximum": np.maximum,
        "minimum": np.minimum,
    }
    exec(activation_source("activate", activation), names)  # SymPy's print-out: no user's text

    def activate(t: Floats) -> tuple[Floats, Floats]:
        value, slope = names["activate"](t)
        if not (type(value) is type(slope) is np.ndarray and value.shape == slope.shape):
            value, slope = np.broadcast_arrays(value, slope)  # one of them is a constant
        return value, slope

    return activate
