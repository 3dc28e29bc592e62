"""Choose among the arrangements of the lanes, by the cycles that each would take."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial

from convproof.engine.simd.cache import is_new
from convproof.engine.simd.layouts import Arrangement, Tile, arrangements
from convproof.engine.simd.load import Counts, Load, cycles, fit, times
from convproof.engine.simd.vectors import WIDTH

_SWEEP = 2**10  # runs
# Cycles: a few milliseconds, and about a tenth of a compilation, which later processes share.
_UNNOTICED, WORTH_COMPILING = 1e7, 1e9
_FORGONE: dict[str, float] = defaultdict(float)  # cycles, for want of the kernel with this source


def choose(
    name: str, load: Load, runs: int, steps: int, source: Callable[[Arrangement], str]
) -> Arrangement:
    """The quickest for the `runs` of one thread, unless that is not worth a second kernel."""
    usual, best, gain = _compared(name, load, runs, steps)
    if gain >= _UNNOTICED and (is_new(source(usual)) or not is_new(source(best))):
        return best
    _FORGONE[source(best)] += gain
    return usual if _FORGONE[source(best)] < WORTH_COMPILING else best


@lru_cache(maxsize=64)
def _compared(
    name: str, load: Load, runs: int, steps: int
) -> tuple[Arrangement, Arrangement, float]:
    """The best for a sweep, the best for this call, and the cycles that lie between them."""
    offered = arrangements(name, load)
    usual, best = (min(offered, key=partial(_epoch, load, count)) for count in (_SWEEP, runs))
    return usual, best, (steps + 1) * (_epoch(load, runs, usual) - _epoch(load, runs, best))


def counts(layout: Arrangement, load: Load) -> tuple[Counts, Counts]:
    """Of an epoch with all lanes in use: for the pass over all samples, and for the rest."""
    copies = layout.lanes // WIDTH

    def evaluation(samples: int, tile: Tile, repeats: int) -> Counts:
        if layout.alone:
            return times(repeats, load.alone(samples, tile.registers))
        return times(
            repeats, load.on_lanes(samples, tile.registers // copies, copies, layout.direct)
        )

    groups = fit(load.samples, layout.group) if layout.alone else 1
    whole = evaluation(fit(load.samples, groups), layout.whole, groups)
    batches = evaluation(load.batch, layout.batch, load.updates * bool(load.batch))
    return whole, batches + load.rest(fit(load.size * layout.lanes, WIDTH), layout.lanes)


@lru_cache(maxsize=256)
def _cycles(layout: Arrangement, load: Load) -> list[float]:
    return [cycles(part) for part in counts(layout, load)]


def _epoch(load: Load, runs: int, layout: Arrangement) -> float:
    """Its cycles."""
    (whole, rest), (passes, left) = _cycles(layout, load), divmod(runs, layout.lanes)
    last = whole
    if 0 < left <= layout.few:
        last = left * cycles(load.lent(layout.group, layout.whole.registers))
    return passes * (whole + rest) + (last + rest) * bool(left)
