"""Confirm that a formula is smooth on the whole real line, or find where it is not.

Every function of the formula language is analytic where no divisor vanishes, no root or logarithm
meets a value ≤ 0, and no |u| meets u = 0. So it is enough to know the sign of each such argument.
"""

from collections import deque
from functools import lru_cache

import sympy as sp
from flint import arb

from convproof.model import balls
from convproof.model.activation import T
from convproof.theory import intervals
from convproof.theory.enclosures import (
    Enclosures,
    Unconfirmed,
    halves,
    linear_part,
    middle,
    place,
    slope,
)

MAX_SEARCHES = 12


class Broken(Exception):
    """The function is certainly unbounded, undefined somewhere or not twice differentiable."""


@lru_cache(maxsize=256)
def smooth_form(expression: sp.Expr) -> sp.Expr:
    """`expression` with no |u| in it, confirmed as analytic. Raises `Broken` or `Unconfirmed`."""
    nodes = dict.fromkeys(sp.postorder_traversal(expression))  # inner arguments come first
    guarded = [node for node in nodes if _is_guarded(node) and node.args[0].has(T)]
    if len(guarded) > MAX_SEARCHES:
        raise Unconfirmed("it has too many divisions, roots and logarithms")
    with balls.precision():
        for node in guarded:
            argument = node.args[0]
            signs = _signs(argument)
            if isinstance(node, sp.Abs) and signs.keys() in ({1}, {-1}):
                return smooth_form(expression.xreplace({node: next(iter(signs)) * argument}))
            _judge(expression, node, signs)
    if any(node.is_Pow and node.exp.has(T) and node.base.is_nonpositive for node in nodes):
        raise Broken("is undefined where it takes a fractional power of a number ≤ 0")
    return expression


def _is_guarded(node: sp.Expr) -> bool:
    if node.is_Pow:
        return not (node.exp.is_Integer and node.exp > 0)
    return isinstance(node, sp.log | sp.Abs)


def _signs(argument: sp.Expr) -> dict[int, arb]:
    """Signs that `argument` takes, each with a point. A lone 1 or -1 holds on the whole line."""
    function = Enclosures(argument)
    pieces = deque(function.cover())
    seen: dict[int, arb] = {}
    for point in (arb(0), arb(-1), arb(1)):
        _note_sign(seen, point, function.plain((point, point)))
    while pieces and len(seen) < 2 and 0 not in seen:
        piece = pieces.popleft()
        point = middle(piece)
        value = function.plain((point, point))
        _note_sign(seen, point, value)
        tail = function.tail(piece)
        if not (
            intervals.sign(function.plain(piece))
            or intervals.sign(function.centred(piece, point, value))
            or (tail and intervals.sign(tail[0].factor))
        ):
            parts = halves(piece)
            if function.exhausted or not parts:
                raise Unconfirmed(f"{argument} may vanish {place(piece)}")
            pieces.extend(parts)
    return seen


def _note_sign(seen: dict[int, arb], point: arb, value: intervals.Interval) -> None:
    if intervals.sign(value) or (value[0].is_zero() and value[1].is_zero()):
        seen.setdefault(intervals.sign(value), point)


def _judge(expression: sp.Expr, node: sp.Expr, signs: dict[int, arb]) -> None:
    """Raise unless `node` is analytic wherever its argument has these signs."""
    argument = node.args[0]
    divisor = node.is_Pow and node.exp.is_Integer
    if signs.keys() == {1} or (divisor and signs.keys() == {-1}):
        return
    places = {sign: f"t = {float(point):.6g}" for sign, point in signs.items()}
    if isinstance(node, sp.Abs):
        _find_corner(expression, node)
    elif 0 in signs and (isinstance(node, sp.log) or node.exp.is_negative):
        raise Broken(f"is undefined at {places[0]}")
    elif -1 in signs and not divisor:
        raise Broken(f"is undefined where {argument} is negative, as at {places[-1]}")
    elif len(signs) > 1 and divisor:
        raise Broken(f"is undefined where {argument} is 0, between {places[-1]} and {places[1]}")
    raise Unconfirmed(f"it may not be twice differentiable where {argument} is 0")


def _find_corner(expression: sp.Expr, node: sp.Abs) -> None:
    """Raise `Broken` if the derivatives on the two sides of the zero of a linear u differ."""
    argument = node.args[0]
    rate = linear_part(argument)
    if rate is None or len(expression.atoms(sp.Abs)) > 1:
        return
    zero = -argument.xreplace({T: sp.S.Zero}) / rate
    sides = [expression.xreplace({node: side * argument}) for side in (1, -1)]
    for _ in range(2):
        sides = [slope(side) for side in sides]
        jump = balls.evaluate(sides[0] - sides[1], {T: zero})
        if jump > 0 or jump < 0:
            raise Broken(f"is not twice differentiable at t = {zero}")
