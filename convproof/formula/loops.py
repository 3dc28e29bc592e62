"""Print a rule as plain loops, which run on lanes, on a GPU's floats, on arrays and on balls.

The source is put together from names of operations and from indices, so no text of a user's reaches
it. Its numbers come from `at.fixed`, so every value of the options shares one compilation. It needs
`op`, which holds the operations, and the decorator `jitable`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from convproof.formula.parser import CONDITIONS
from convproof.formula.rule import FOLDS, PLACES, TABLES, Rule, Shape

_SIGNS = {"add": "{} + {}", "sub": "{} - {}", "mul": "{}*{}", "div": "{}/{}", "neg": "-{}"}
_SIGNS |= {"f": "net.activate({})", "g": "net.activate_output({})"}
ELEMENTARY = {"exp", "log", "tanh", "erf", "sin", "cos", "atan", "pow", "logistic", "softplus"}
_JOINS = {"sum": "{} + {}", "least": "op.min({}, {})", "largest": "op.max({}, {})"}


@dataclass(frozen=True)
class Loops:
    """`source` defines `propose(d, at)`, which fills d and returns t, and `accepts(at)`.

    It calls a function of `at` for each derived name. With `steepest`, it leaves d as it is.
    """

    source: str
    steepest: bool  # d is -g, and nothing looks at the last direction or gradient
    per_weight: int  # numbers of `at.memory`
    per_run: int

    @property
    def reads_places(self) -> bool:
        return "at.places" in self.source

    def memory(self, size: int) -> int:
        return self.per_weight * size + self.per_run


@lru_cache(maxsize=256)
def loops(rule: Rule, in_kernel: bool = False) -> Loops:
    """In a kernel, a sum over all weights leaves its terms in `at.spare`, for `add_up`."""
    printer = _LoopPrinter(rule, in_method=True, in_kernel=in_kernel)
    d, t, *search = rule.program.results
    steepest = rule.is_steepest and rule.reads("kept") <= {"t"}
    stores = [(printer.memory(("last", k)) + " = {}", i) for k, i in enumerate(rule.state)]
    stores += [("d[i] = {}", d)] * (not steepest)
    opening = ["size = len(at.weights)"]
    propose = printer.function("propose(d, at)", opening, stores, [t], f"v{t}")
    verdict = f"v{search[0]}" if search else "True"
    accepts = printer.function("accepts(at)", [], [], search[:1], verdict)
    return Loops(f"{propose}\n\n{accepts}", steepest, len(printer.columns), len(printer.cells))


def procedure(
    rule: Rule, head: str, stores: list[str], opening: list[str], closing: str, offset: int
) -> str:
    """A function that puts the rule's first results into the statements `stores`.

    It returns the rest, or else `closing`. Its numbers start at `offset` in `at.fixed`. If it has
    a fold, `opening` must define `size`, and the first store is to a place for each i. Until then,
    that place keeps the first elementary function, which would be worked out in every pass. The
    last pass makes the stores, if it has their values.
    """
    results = rule.program.results
    pairs, rest = list(zip(stores, results, strict=False)), results[len(stores) :]
    returned = closing or ", ".join(f"v{i}" for i in rest)
    printer = _LoopPrinter(rule, offset)
    printer.place = stores[0].removesuffix(" = {}") if stores else ""
    return printer.function(head, opening, pairs, rest, returned)


class _LoopPrinter:
    def __init__(
        self, rule: Rule, offset: int = 0, in_method: bool = False, in_kernel: bool = False
    ) -> None:
        self.in_method, self.in_kernel = in_method, in_kernel
        self.place, self.kept = "", -1  # where a step may be kept, and the one that is
        self.rule, self.steps, self.shapes = rule, rule.program.steps, rule.shapes
        self.slots = {step: offset + slot for slot, step in enumerate(rule.fixed)}
        # The memory holds the cells, and then a column for each kept line and each fold by groups.
        kept = [(("last", k), self.shapes[i]) for k, i in enumerate(rule.state)]
        self.cells = [key for key, shape in kept if shape != Shape.WEIGHT]
        self.columns = [key for key, shape in kept if shape == Shape.WEIGHT]
        self.columns += [("fold", i) for i in range(len(self.steps)) if self._group(i)]
        self.rounds: list[int] = []  # of folds that must be over before each step
        for name, operands, _ in self.steps:
            self.rounds.append(max((self.rounds[i] for i in operands), default=0) + (name in FOLDS))

    def function(
        self,
        head: str,
        opening: list[str],
        stores: list[tuple[str, int]],
        results: Iterable[int],
        returned: str,
    ) -> str:
        """With the functions for its folds before it."""
        needed = self._needed([*results, *(i for _, i in stores)])
        body, passes = list[str](), list[str]()
        each = [(store, i) for store, i in stores if not self._is_single(i)]
        last = max(self.rounds[i] for i in needed) if needed else 0
        for turn in range(last + 1):
            now = [i for i in needed if self.rounds[i] == turn]
            folds = [i for i in now if self.steps[i][0] in FOLDS]
            sums = {i: lines for i in folds if (lines := self._added_up(i))}
            body += chain.from_iterable(sums.values())
            if some := [i for i in folds if i not in sums]:
                made = set(self._within_pass(self.steps[i][1][0] for i in some))
                closes = self.place and turn == last and all(i in made for _, i in each)
                early, each = (each, []) if closes else ([], each)
                function, call = self._round(f"{head.partition('(')[0]}{some[0]}", some, early)
                body.append(call)
                passes.append(function)
            body += [self._line(i) for i in now if self._is_single(i) and i not in folds]
        if each:
            inner = self._per_weight(i for _, i in each) + [s.format(f"v{i}") for s, i in each]
            body += ["for i in range(size):", *_indented(inner)]
        body += [store.format(f"v{i}") for store, i in stores if self._is_single(i)]
        main = _function(head, [*opening, *body, f"return {returned}".rstrip()])
        return "\n\n".join([*passes, main])

    def _added_up(self, i: int) -> list[str]:
        """The lines of a fold that is left to `add_up`; none for any other."""
        name, (term,), _ = self.steps[i]
        if not self.in_kernel or name != "sum" or self._group(i):
            return []
        factors = [self._code(k) for k in self.steps[term][1] if self.steps[term][0] == "mul"]
        if factors and all(
            re.fullmatch(r"at\.\w+\[i\]", code) for code in factors
        ):  # whole buffers
            return ["v{} = dot({}, {})".format(i, *(code.removesuffix("[i]") for code in factors))]
        inner = _indented([*self._per_weight([term]), f"at.spare[i] = v{term}"])
        return [
            "for i in range(size):",
            *inner,
            f"v{i} = add_up(itself, at.spare, at.spare, 0, size)",
        ]

    def _round(self, name: str, folds: list[int], stores: list[tuple[str, int]]) -> tuple[str, str]:
        """One pass over the weights that makes these folds and stores, and the call to it."""
        terms = [self.steps[i][1][0] for i in folds]
        inner = self._within_pass(terms)
        given = {k for i in inner if not self._is_stored(i) for k in self.steps[i][1]}
        head = (
            f"{name}({', '.join(['at', 'size', *(f'v{k}' for k in sorted(given - set(inner)))])})"
        )
        results = "".join(f"v{i}, " for i in folds if not self._group(i))
        first, later = (
            self._per_weight(terms) + [line for i in folds for line in self._join(i, opens)]
            for opens in (True, False)
        )
        costly = [i for i in inner if self.steps[i][0] in ELEMENTARY]
        if self.place and self.kept < 0 and costly and not stores:
            self.kept, stores = costly[0], [(self.place + " = {}", costly[0])]
        first, later = (lines + [s.format(f"v{i}") for s, i in stores] for lines in (first, later))
        body = ["i = 0", *first, "for i in range(1, size):", *_indented(later)]
        function = _function(head, [*body, f"return {results}".rstrip()])
        return function, f"{results}= {head}" if results else head

    def _join(self, i: int, opens: bool) -> list[str]:
        """Take one more term into a fold, or open the fold with it."""
        name, term = self.steps[i][0], f"v{self.steps[i][1][0]}"
        if name == "second":
            if opens:  # at least every second least, and of use only if there is one weight
                return [f"low{i}, v{i} = {term}, {term}"]
            larger = f"op.max(low{i}, {term})"
            second = f"v{i} = {larger} if i == 1 else op.min(v{i}, {larger})"
            return [second, f"low{i} = op.min(low{i}, {term})"]
        total = self._code(i) if self._group(i) else f"v{i}"
        joined = _JOINS[name].format(total, term)
        if self._group(i) and not opens:  # a group is known by the index of its first member
            joined = f"{term} if {self._leader(i)} == i else {joined}"
        return [f"{total} = {term if opens else joined}"]

    def _needed(self, results: Iterable[int]) -> list[int]:
        needed = set(results)
        for i in reversed(range(len(self.steps))):
            if i in needed and self.shapes[i] != Shape.FIXED:
                needed.update(self.steps[i][1])
        return sorted(needed)

    def _within_pass(self, results: Iterable[int]) -> list[int]:
        """The steps that are made for each weight on the way to `results`."""
        needed = set(results)
        for i in reversed(range(len(self.steps))):
            if i in needed and not self._is_stored(i):
                needed.update(k for k in self.steps[i][1] if not self._is_single(k))
        return sorted(needed)

    def _per_weight(self, results: Iterable[int]) -> list[str]:
        return [self._line(i) for i in self._within_pass(results)]

    def _is_single(self, i: int) -> bool:
        return self.shapes[i] != Shape.WEIGHT

    def _is_stored(self, i: int) -> bool:
        return bool(self._group(i)) or i == self.kept

    def _group(self, i: int) -> str:
        name, _, constants = self.steps[i]
        return str(constants[0]) if name in FOLDS else ""

    def _leader(self, i: int) -> str:
        return f"at.places[{PLACES.index(self._group(i))}, i]"

    def memory(self, key: tuple[str, int], index: str = "i") -> str:
        if key in self.cells:
            return f"at.memory[{self.cells.index(key)}]"
        return f"at.memory[{len(self.cells)} + {self.columns.index(key)}*size + {index}]"

    def _line(self, i: int) -> str:
        return f"v{i} = {self._code(i)}"

    def _code(self, i: int) -> str:
        name, operands, constants = self.steps[i]
        if self.shapes[i] == Shape.FIXED:
            return f"at.fixed[{self.slots[i]}]"
        if i == self.kept:
            return self.place
        if name in TABLES:
            return TABLES[name][constants[0]].code
        if name in ("each", "one"):
            return str(constants[0])
        if name == "last":
            return self.memory(("last", constants[0]))
        if name in FOLDS:
            return self.memory(("fold", i), self._leader(i))
        if name == "derived":
            return f"{constants[0]}(at)"
        if name == "first":
            return "op.equal(at.n, at.zero)"
        values = [f"v{k}" for k in operands]
        if name == "item":
            return f"{values[0]}[{constants[0]}]"
        if (
            name == "div"
            and self.in_method
            and not self._is_single(i)
            and self._is_single(operands[1])
        ):
            return "op.div({}, {})".format(*values)
        if name in ("f", "g", *CONDITIONS) and all(self.shapes[k] == Shape.FIXED for k in operands):
            values[0] += " + at.zero"  # so that it fills the lanes
        return _SIGNS.get(name, f"op.{name}({', '.join(['{}'] * len(values))})").format(*values)


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _function(head: str, body: Iterable[str]) -> str:
    return "\n".join(["@jitable", f"def {head}:", *_indented(body), ""])
