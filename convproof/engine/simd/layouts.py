"""What the SIMD lanes hold, and how many samples and units go through the registers at once.

The layout "matrices" and the size of a tile decide the order of the sums. So they depend on the
network, the data and the training alone, and no run depends on its companions. The number of runs
decides only between arrangements that give the same bits.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from convproof.engine.kernel import matrices
from convproof.engine.simd.lanes import WIDTH
from convproof.formula.loops import ELEMENTARY, loops
from convproof.formula.rule import Shape
from convproof.model.network import Network
from convproof.model.training import Training

LAYOUTS = ("auto", "networks", "samples", "matrices")

# Registers in a tile: few choices, since each is a kernel. AVX-512 has 32 registers, others 16.
_ON_LANES, _DOUBLED = ((3, 4, 6), (3, 4)) if WIDTH == 8 else ((3, 4), ())
_ALONE = (1, 2, 3, 4, 5) if WIDTH == 8 else (1, 2, 3)
_LEAST_GROUP = 2  # tiles; closing a group costs a pass over the gradient
# A step of so few weights and samples is one chain of waits, which twice the networks can share.
_TINY, _FEW_SAMPLES = 128, 12
_BRIEF = 4e6  # samples times weights: a millisecond or two
_WAITING = 6000  # cycles of an update, below which nobody waits for a single run
_FOR_SWEEPS = 1.5  # by which a single run must gain more than a sweep loses


class Tile(NamedTuple):
    registers: int  # 0 for one sample in plain floats
    pairs: int = 1  # of units at once


@dataclass(frozen=True)
class Layout:
    """All but `by_sample` are constants of a compiled kernel."""

    lanes: int  # floats in a row of the memory, each of another network. 1 is "matrices"
    whole: Tile  # for all samples
    batch: Tile
    direct: bool = False  # the only layer reads its inputs from the table, with no copy
    by_sample: bool = False

    @property
    def alone(self) -> bool:
        """Whether a thread holds one network, whose weights are plain floats."""
        return self.lanes == 1

    def tape_rows(self, length: int) -> int:
        """The rows of memory that a tape of `length` tiles takes, with room past its end."""
        registers = max(self.whole.registers, self.batch.registers)
        room = matrices.ROOM if self.alone else WIDTH
        return (length + room) * registers * WIDTH // self.lanes

    def group(self, samples: int) -> int:
        """The samples that are summed in order."""
        size = self.whole.registers * WIDTH // self.lanes
        tiles = _fit(samples, size)
        return max(_fit(tiles, WIDTH), min(tiles, _LEAST_GROUP)) * size


ONE_THREAD = Layout(WIDTH, Tile(1), Tile(1))  # of a GPU, where WIDTH reads 1


@dataclass(frozen=True)
class Load:
    """What an epoch has to get through."""

    network: Network
    training: Training
    samples: int

    @property
    def batch(self) -> int:
        return min(self.training.batches.size, self.samples) if self.training.batches else 0

    @property
    def updates(self) -> int:
        return _fit(self.samples, self.batch) if self.batch else 1

    @property
    def size(self) -> int:
        return self.network.size * self.network.parts


def fault(name: str, network: Network, training: Training) -> str:
    """Why the layout cannot serve, as a clause; empty if it can."""
    if name == "samples" and training.batches:
        return "it takes the full batch only"
    if name == "matrices" and not network.is_layered:
        return "it takes layered networks only"
    return ""


def choose(name: str, load: Load, runs: int, steps: int) -> Layout:
    """`runs` are those of one thread."""
    if name == "matrices" or (name == "auto" and _prefers_matrices(load)):
        return _alone(load)
    layout, passes = _on_lanes(load), _fit(runs, WIDTH)
    # A brief call takes the kernel that sweeps take, so that one compilation serves both.
    work = (steps + 1) * passes * (load.samples + 4 * load.updates) * (load.size + 50)
    is_brief = _is_doubled(load) and work < _BRIEF
    by_sample = name == "auto" and not is_brief and runs * _share_by_sample(layout, load) < passes
    if by_sample or name == "samples":
        return replace(layout, direct=False, by_sample=True)
    if is_brief or (_is_doubled(load) and 5 * _fit(runs, 2 * WIDTH) <= 3 * passes):
        whole, batch = (
            tile._replace(registers=2 * tile[0]) for tile in (layout.whole, layout.batch)
        )
        return replace(layout, lanes=2 * WIDTH, whole=whole, batch=batch)
    return layout


def _fit(count: int, size: int) -> int:
    return -(-count // size)


def _is_direct(load: Load) -> bool:
    network, batches = load.network, load.training.batches
    return network.is_layered and not network.hidden and not (batches and batches.shuffled)


def _is_doubled(load: Load) -> bool:
    waits = (load.batch or load.samples) <= _FEW_SAMPLES or _is_direct(load)
    return bool(_DOUBLED) and load.network.is_layered and load.size <= _TINY and waits


def _on_lanes(load: Load) -> Layout:
    sizes = _DOUBLED if _is_doubled(load) else _ON_LANES
    spare = 0.3 if load.network.is_complex else 1.0  # what a tile costs beside its samples

    def tile(samples: int) -> Tile:
        return Tile(min(sizes, key=lambda size: _fit(samples, size) * (size + spare)))

    batch = Tile(1, 2) if load.batch == 1 else tile(load.batch or load.samples)
    return Layout(WIDTH, tile(load.samples), batch, _is_direct(load))


def _alone(load: Load) -> Layout:
    sizes = _ALONE[: 2 if WIDTH == 4 and load.network.is_complex else None]  # a third would spill

    def tile(samples: int) -> Tile:
        size = min(sizes, key=lambda size: _fit(samples, size * WIDTH) * (size + 0.5))
        return Tile(size, 4 if size == 1 else 2)

    batch = Tile(0) if load.batch == 1 else tile(load.batch or load.samples)
    return Layout(1, tile(load.samples), batch)


def _share_by_sample(layout: Layout, load: Load) -> float:
    """The time of one run whose samples fill the lanes, over that of WIDTH runs."""
    if load.batch:
        return 1.0
    size = layout.whole.registers  # joining the lanes costs about two tiles
    return (layout.group(load.samples) / size + 2) / _fit(load.samples, size)


def _prefers_matrices(load: Load) -> bool:
    """Whether sweeps gain by them, or lose much less than single runs gain."""
    if not load.network.is_layered:
        return False
    lanes, waiting = _on_lanes(load), _WAITING * load.updates
    many, alone = _cycles(lanes, load), _cycles(_alone(load), load)
    one = many * WIDTH * min(_share_by_sample(lanes, load), 1.0)
    return bool(alone / many < max((one + waiting) / (alone + waiting) / _FOR_SWEEPS, 1.0))


def _cycles(layout: Layout, load: Load) -> float:
    """Of one run's epoch, if the lanes are full. The factors are fitted to 544 shapes on Zen 5."""
    layers, parts = load.network.layers, load.network.parts
    products = [a * b * parts * parts for a, b in pairwise(layers)]
    counts = (
        3 * sum(products) - products[0],
        parts * sum(layers[1:]),
        parts * layers[0],
        len(products),
    )
    factors = (0.46, 16.5, 4.9, 59) if layout.alone else (0.63, 11, 1.8, 11)
    per_sample = sum(count * factor for count, factor in zip(counts, factors, strict=True)) / WIDTH

    def evaluation(samples: int, tile: Tile) -> float:
        if not tile.registers:
            return 0.7 * load.size + 12 * counts[1] + 100 * counts[3] + 100
        size = tile.registers * (WIDTH if layout.alone else 1)
        tiles, rows = _fit(samples, size), load.size / WIDTH
        if layout.alone:
            return tiles * (size * per_sample + 10.5 * rows) + 190
        uncached = 0.9 * (load.size > 2000) + 3.2 * (load.size > 6000)
        return tiles * (size * per_sample + uncached * rows) + 7.2 * rows + 14

    total = evaluation(load.samples, layout.whole)
    total += load.updates * evaluation(load.batch, layout.batch) if load.batch else 0
    return total + layout.alone * load.updates * load.size * _scalar_cycles(load.training)


def _scalar_cycles(training: Training) -> float:
    """Per weight and update, for formulas whose loops the compiler leaves on single floats."""
    rule, penalty = training.method.rule, training.formula_penalty
    each = {
        step[0]
        for step, x in zip(rule.program.steps, rule.shapes, strict=True)
        if x == Shape.WEIGHT
    }
    by_group = loops(rule).reads_places or bool(penalty and penalty.by_group)
    return 8.0 * by_group + 40.0 * bool(each & ELEMENTARY)
