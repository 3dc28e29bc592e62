"""What the SIMD lanes hold, and how many samples and units go through the registers at once.

The layout "matrices" and the size of a tile decide the order of the sums. So they depend on the
network, the data and the training alone, and no run depends on its companions. The number of runs
decides only between arrangements that give the same bits.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from convproof.engine.kernel import matrices
from convproof.engine.simd.load import Load, fit
from convproof.engine.simd.vectors import WIDTH
from convproof.model.network import Network

LAYOUTS = ("auto", "networks", "samples", "matrices")

# Registers in a tile: few choices, since each is a kernel. AVX-512 has 32 registers, others 16.
_ON_LANES, _DOUBLED = ((3, 4, 6), (3, 4)) if WIDTH == 8 else ((3, 4), ())
_ALONE = (1, 2, 3, 4, 5) if WIDTH == 8 else (1, 2, 3)
_LEAST_GROUP = 2  # tiles; closing a group costs a pass over the gradient
# A step of so few weights and samples is one chain of waits, which twice the networks can share.
_TINY, _FEW_SAMPLES = 128, 12
_BRIEF = 4e6  # samples times weights: a millisecond or two
_WAITING = 4000  # cycles of an update, below which nobody waits for a single run
_FOR_SWEEPS = 1.5  # by which a single run must gain more than a sweep loses


class Tile(NamedTuple):
    registers: int  # 0 for one sample in plain floats
    pairs: int = 1  # of units at once


@dataclass(frozen=True)
class Arrangement:
    """All but the last two are constants of a compiled kernel."""

    lanes: int  # floats in a row of the memory, each of another network. 1 is "matrices"
    whole: Tile  # for all samples
    batch: Tile
    direct: bool = False  # the only layer reads its inputs from the table, with no copy
    fresh: bool = False  # a batch is one sample, whose gradient is stored and not added to zeros
    group: int = 2**62  # samples that are summed in order; by default all
    few: int = 0  # so many runs are quicker one at a time, on all lanes

    @property
    def alone(self) -> bool:
        """Whether a thread holds one network, whose weights are plain floats."""
        return self.lanes == 1

    def tape_rows(self, length: int) -> int:
        """The rows of memory that a tape of `length` tiles takes, with room past its end."""
        registers = max(self.whole.registers, self.batch.registers)
        room = matrices.ROOM if self.alone else WIDTH
        return (length + room) * registers * WIDTH // self.lanes


ONE_THREAD = Arrangement(WIDTH, Tile(1), Tile(1))  # of a GPU, where WIDTH reads 1


def fault(name: str, network: Network) -> str:
    """Why the layout cannot serve, as a clause; empty if it can."""
    if name == "matrices" and not network.is_layered:
        return "it takes layered networks only"
    return ""


@lru_cache(maxsize=64)
def choose(name: str, load: Load, runs: int, steps: int) -> Arrangement:
    """`runs` are those of one thread."""
    if name == "matrices" or (name == "auto" and _prefers_matrices(load)):
        return _alone(load)
    layout, passes = _on_lanes(load), fit(runs, WIDTH)
    # A brief call takes the kernel that sweeps take, so that one compilation serves both.
    work = (steps + 1) * passes * (load.samples + 4 * load.updates) * (load.size + 50)
    is_brief = _is_doubled(load) and work < _BRIEF
    few = {"samples": WIDTH, "networks": 0}.get(name, math.ceil(1 / _share(layout, load)) - 1)
    if name == "samples" or (runs <= few and not is_brief):
        return replace(layout, direct=False, few=few)
    if is_brief or (_is_doubled(load) and 5 * fit(runs, 2 * WIDTH) <= 3 * passes):
        whole, batch = (
            tile._replace(registers=2 * tile[0]) for tile in (layout.whole, layout.batch)
        )
        return replace(layout, lanes=2 * WIDTH, whole=whole, batch=batch)
    return layout if layout.direct else replace(layout, few=few)


def _is_direct(load: Load) -> bool:
    return load.network.is_layered and not load.network.hidden


def _is_doubled(load: Load) -> bool:
    waits = (load.batch or load.samples) <= _FEW_SAMPLES or _is_direct(load)
    return bool(_DOUBLED) and load.network.is_layered and load.size <= _TINY and waits


def _on_lanes(load: Load) -> Arrangement:
    sizes = _DOUBLED if _is_doubled(load) else _ON_LANES
    spare = 0.3 if load.network.is_complex else 1.0  # what a tile costs beside its samples

    def tile(samples: int) -> Tile:
        return Tile(min(sizes, key=lambda size: fit(samples, size) * (size + spare)))

    batch = Tile(1, 2) if load.batch == 1 else tile(load.batch or load.samples)
    whole = tile(load.samples)
    group, unit = load.samples, math.lcm(whole.registers, WIDTH)
    if not load.network.is_layered:
        unit = 2 * whole.registers
    if not load.network.is_layered or (
        load.size <= 256 and load.samples > 96 and not _is_direct(load)
    ):
        group = fit(load.samples, WIDTH * unit) * unit
    fresh = load.batch == 1 and load.network.is_layered  # a formula need not use every weight
    return Arrangement(WIDTH, whole, batch, _is_direct(load), fresh, group)


def _alone(load: Load) -> Arrangement:
    sizes = _ALONE[: 2 if WIDTH == 4 and load.network.is_complex else None]  # a third would spill

    def tile(samples: int) -> Tile:
        size = min(sizes, key=lambda size: fit(samples, size * WIDTH) * (size + 0.5))
        return Tile(size, 4 if size == 1 else 2)

    batch = Tile(0) if load.batch == 1 else tile(load.batch or load.samples)
    group = _on_lanes(load).group
    return Arrangement(1, tile(min(group, load.samples)), batch, group=group)


def _share(layout: Arrangement, load: Load) -> float:
    """The time of a pass in which one run has all lanes, over that of one for WIDTH runs."""
    size = layout.whole.registers  # joining the lanes costs about two tiles
    return (layout.group / size * load.gathering() + 2) / fit(load.samples, size)


def _prefers_matrices(load: Load) -> bool:
    """Whether sweeps gain by them, or lose much less than single runs gain."""
    if not load.network.is_layered:
        return False
    lanes, own, waiting = _on_lanes(load), _alone(load), _WAITING * load.updates
    whole, updates = load.on_lanes(lanes.whole.registers, lanes.batch.registers)
    alone = sum(load.alone(own.whole.registers, own.batch.registers))
    many, one = whole + updates, WIDTH * (whole * min(_share(lanes, load), 1.0) + updates)
    return bool(alone / many < max((one + waiting) / (alone + waiting) / _FOR_SWEEPS, 1.0))
