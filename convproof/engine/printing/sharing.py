"""Write the exponentials of an activation and its slope so that the compiler finds them equal."""

import sympy as sp

from convproof.engine.printing.finite_form import FiniteForm, maximum


# Functions that the printer knows by name.
class bell(sp.Function):  # type: ignore[misc]
    """exp(-u²), in the very operations by which erf(u) finds it."""


class capped_exp(sp.Function):  # type: ignore[misc]
    """exp(min(d, 0)). Those of d and of -d share exp(-|d|)."""


def sharing_exponentials(form: FiniteForm) -> list[sp.Expr]:
    """f and f'."""
    both = sp.Tuple(form.value, form.slope)
    exponents = {-(f.args[0] ** 2): bell(*f.args) for f in both.atoms(sp.erf)}
    for top in both.atoms(maximum):
        a, b = top.args
        exponents |= {a - top: capped_exp(a - b), b - top: capped_exp(b - a)}
    shared = {f: exponents[f.args[0]] for f in both.atoms(sp.exp) if f.args[0] in exponents}
    return list(both.xreplace(shared))
