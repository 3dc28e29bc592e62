"""What the SIMD lanes hold, and how many samples and units go through the registers at once.

All arrangements give the same bits. Only the groups of samples bear on the order of the sums, and
those depend on the network, the data and the training alone.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from convproof.engine.kernel import matrices
from convproof.engine.simd.load import Load, cycles, fit
from convproof.engine.simd.vectors import WIDTH
from convproof.model.network import Network

LAYOUTS = ("auto", "networks", "samples", "matrices")

# Registers in a tile: few choices, since each is a kernel. AVX-512 has 32 registers, others 16.
_ON_LANES, _DOUBLED = ((3, 4, 6, 5), (3, 4, 5)) if WIDTH == 8 else ((3, 4), (3,))
_ALONE = (1, 2, 3, 4, 5) if WIDTH == 8 else (1, 2, 3)
# A step of so few weights and samples is one chain of waits, which more networks can share.
_TINY, _FEW_SAMPLES = 128, 12
# Lanes are lent up to so many weights, from so many samples. Otherwise closing the groups would
# cost sweeps too much, and matrices serve a few runs better.
_LENDS = (400, 96), (1200, 256)
_MOST_WEIGHTS_ON_LANES = (
    2**14
)  # by choice: more would leave the caches, and take 8 times the memory


class Tile(NamedTuple):
    registers: int  # 0 for one sample in single floats
    pairs: int = 1  # of units at once


@dataclass(frozen=True)
class Arrangement:
    """All but the last two are constants of a compiled kernel."""

    lanes: int  # floats in a row of the memory, each of another network. 1 is "matrices"
    whole: Tile  # for all samples
    batch: Tile
    direct: bool = False  # the only layer reads its inputs from the table, with no copy
    online: bool = False  # a batch is one sample
    group: int = 2**62  # samples that are summed in order; by default all
    few: int = 0  # so many runs are quicker one at a time, on all lanes

    @property
    def alone(self) -> bool:
        """Whether a thread holds one network, whose weights are single floats."""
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


def arrangements(name: str, load: Load) -> list[Arrangement]:
    """Those that a layout of this name may take."""
    lanes, is_layered = _on_lanes(load), load.network.is_layered
    is_large = name == "auto" and load.size > _MOST_WEIGHTS_ON_LANES
    if name == "matrices" or is_large or (name == "samples" and is_layered and not lanes.few):
        return [_alone(load, lanes.group)]
    if name == "samples":
        return [replace(lanes, direct=False, few=WIDTH)]
    offered = [replace(lanes, direct=False)] * (name == "auto" and lanes.few > 0)
    if lanes.direct or not offered:
        offered.append(replace(lanes, few=0))
    offered += _widened(load, replace(lanes, few=0))
    return offered + [_alone(load, lanes.group)] * (name == "auto" and is_layered)


def _widened(load: Load, lanes: Arrangement) -> Iterator[Arrangement]:
    """With two registers of networks or, for the longer chain of an online update, four."""
    waits = (load.batch or load.samples) <= _FEW_SAMPLES or lanes.direct
    if not (load.network.is_layered and load.size <= _TINY and waits):
        return
    if WIDTH == 8 or load.units == 1:  # the sums of two units would not fit in 16 registers
        tiles = _tiles(load, _DOUBLED, min(lanes.group, load.samples))
        whole, batch = (x._replace(registers=2 * x.registers) for x in tiles)
        yield replace(lanes, lanes=2 * WIDTH, whole=whole, batch=batch)
    if lanes.online:
        yield replace(lanes, lanes=4 * WIDTH, whole=Tile(WIDTH), batch=Tile(4))


def _tiles(load: Load, sizes: tuple[int, ...], at_once: int) -> tuple[Tile, Tile]:
    """Of a network on each lane: for so many of all samples, and for a batch."""
    spare = 0.3 if load.network.is_complex else 1.0  # what a tile costs beside its samples

    def tile(samples: int) -> Tile:
        fitting = [size for size in sizes if size != 5 or samples < 16]  # later it gains too little
        return Tile(min(fitting, key=lambda size: fit(samples, size) * (size + spare)))

    return tile(at_once), Tile(1, 2) if load.batch == 1 else tile(load.batch or at_once)


def _on_lanes(load: Load) -> Arrangement:
    (whole, batch), is_layered = _tiles(load, _ON_LANES, load.samples), load.network.is_layered
    direct = is_layered and not load.network.hidden
    layout = Arrangement(WIDTH, whole, batch, direct, load.batch == 1)
    if is_layered and not any(
        load.size <= most and load.samples >= least for most, least in _LENDS
    ):
        return layout
    unit = math.lcm(whole.registers, WIDTH if is_layered else 2)  # whole tiles of each layout
    group = fit(load.samples, WIDTH * unit) * unit
    full = cycles(load.on_lanes(load.samples, whole.registers))
    few = int(full / cycles(load.lent(group, whole.registers)))
    return replace(layout, group=group, few=min(few, WIDTH - 1))


def _alone(load: Load, group: int) -> Arrangement:
    sizes = _ALONE[: 2 if WIDTH == 4 and load.network.is_complex else None]  # a third would spill

    def tile(samples: int) -> Tile:
        size = min(sizes, key=lambda size: fit(samples, size * WIDTH) * (size + 0.5))
        return Tile(size, 4 if size == 1 else 2)

    batch = Tile(0) if load.batch == 1 else tile(load.batch or load.samples)
    return Arrangement(1, tile(min(group, load.samples)), batch, group=group)
