"""Families of networks and formula models, with their data.

Inputs, targets and each matrix of weights are blocks, whose entries are

    exp(scale) · (a part shared by the block + exp(spread) · a part of their own).

So a few genes can make all neurons or samples alike, which is where bounds tend to be tight.
Weights and targets are measured against the activations, so a change of amplitude or steepness
keeps each neuron as saturated as it was.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.interpreter import float_columns
from convproof.engine.kernel.arithmetic import Number
from convproof.model.activation import Activation
from convproof.model.formula_model import FormulaModel
from convproof.model.network import Network
from convproof.proof.search.families.family import STEPS, Family, Problems, labels
from convproof.proof.search.invariants import keeps_reals
from convproof.proof.search.scaled import Scaled

# After the rate come the hidden amplitude and steepness, the output's, and the two offsets.
SCALES, BLOCKS = slice(1, 7), 7
UNSCALED = (False,) * 6
_HEAD = 4  # genes that open a block: scale, spread, and the shared real and imaginary part
TANH = Activation.of("tanh")


class _Block(NamedTuple):
    first: int
    shape: tuple[int, int, int]  # a table has its columns, parts and samples
    own: int  # genes after its head


@dataclass(frozen=True, kw_only=True)
class NetworkFamily(Family):
    """`network` holds the base activations, and `scaled` tells which of `SCALES` vary."""

    scaled: tuple[bool, ...] = UNSCALED
    real: bool = False  # no imaginary parts
    alike: bool = False  # all weights of a layer are equal
    zero_targets: bool = False
    shrinks: bool = False  # keep to rates at which the output weights provably shrink
    lands: bool = False  # choose targets that send the run to W = 0

    @cached_property
    def _blocks(self) -> list[_Block]:
        net, rows = self.network, self.samples if self.data is None else 0
        tables = [(net.layers[end], net.parts, rows) for end in (0, -1)]
        blocks, first = [], BLOCKS
        for k, shape in enumerate([*tables, *((*each, net.parts) for each in net.shapes)]):
            blocks.append(_Block(first, shape, 0 if self.alike and k > 1 else math.prod(shape)))
            first += _HEAD + blocks[-1].own
        return blocks

    @property
    def logarithms(self) -> list[int]:
        return [*range(BLOCKS)[SCALES], *(block.first for block in self._blocks)]

    def _widths(self) -> Floats:
        widths = np.ones(self._blocks[-1].first + _HEAD + self._blocks[-1].own)
        widths[[*self.logarithms, *(block.first + 1 for block in self._blocks)]] = 2.0
        return widths[1:]

    @property
    def _operations(self) -> int:
        net = self.network
        if isinstance(net, FormulaModel):
            return len(net.rule.program.steps) // 2
        return net.size * net.parts**2

    @property
    def sizes(self) -> dict[str, int]:
        net = self.network
        if self.data is not None or self.lands:
            return super().sizes
        hidden = {f"width {k}": width for k, width in enumerate(net.hidden, start=1)}
        if isinstance(net, FormulaModel):
            hidden = {x: n for x, n in self.chosen if x in net.formula.options and type(n) is int}
        if net.is_objective:
            return super().sizes | hidden
        ends = {"outputs": net.layers[-1], "samples": self.samples}
        return super().sizes | {"inputs": net.layers[0]} | hidden | ends

    @property
    def extent(self) -> dict[str, int]:
        net = self.network
        inner = {"hidden layer": len(net.hidden), "hidden neuron": sum(net.hidden)}
        inner = inner if net.is_layered else {"weight": net.size}
        ends = {"input": net.layers[0], **inner, "output": net.layers[-1], "sample": self.samples}
        return (inner if net.is_objective else ends) | super().extent

    def resized(self, name: str, size: int) -> Self:
        """Raises `InputError` for a model that cannot have that size."""
        layers = list(self.network.layers)
        if name == STEPS:
            return super().resized(name, size)
        if name == "samples":
            return replace(self, samples=size)
        if name in dict(self.chosen):
            assert isinstance(self.network, FormulaModel)
            family = replace(self, chosen=tuple((dict(self.chosen) | {name: size}).items()))
            return family._with(formula=self.network.formula.with_options(**{name: float(size)}))
        layers[{"inputs": 0, "outputs": -1}.get(name) or int(name.partition(" ")[2] or 0)] = size
        return self._with(layers=tuple(layers))

    def regimes(self, genes: Floats) -> Number:
        """The scales are amplitude, steepness, inputs, targets and output weights."""
        scales = genes[SCALES] * np.array(self.scaled)[:, np.newaxis]
        inputs, targets, last = (genes[self._blocks[k].first] for k in (0, 1, -1))
        own = self.data is None
        return labels(
            (scales[0] + scales[2]) / 2,
            (scales[1] + scales[3]) / 2,
            inputs * own,
            targets * (own and not self.zero_targets),
            last - scales[0] - scales[3],
        )

    def adopt(self, other: Self, theirs: Floats, genes: Floats, rng: np.random.Generator) -> None:
        """A block of another size repeats their entries, or else keeps only their head.

        Its scale follows its size by one of the powers that keep a sum, or a norm, as it was.
        """
        super().adopt(other, theirs, genes, rng)
        genes[SCALES], count = theirs[SCALES], genes.shape[1]
        pairs = [*zip(self._blocks[:-1], other._blocks, strict=False)]
        for mine, source in [*pairs, (self._blocks[-1], other._blocks[-1])]:
            genes[mine.first : mine.first + _HEAD] = theirs[source.first : source.first + _HEAD]
            same = mine.shape == source.shape
            if not same and math.prod(mine.shape) * math.prod(source.shape):
                growth = math.log(math.prod(mine.shape) / math.prod(source.shape))
                genes[mine.first] -= growth * rng.choice([0.0, 0.0, 0.5, 1.0], count)
            own = genes[mine.first + _HEAD :][: mine.own]
            if source.own:
                repeated = np.ix_(*map(np.mod, map(np.arange, mine.shape), source.shape))
                entries = theirs[source.first + _HEAD :][: source.own].reshape(*source.shape, -1)
                entries = entries[repeated].reshape(-1, count)[: mine.own]
                own[:] = np.where(same | (rng.random(count) < 0.7), entries, own)
            elif other.alike:
                own[:] *= rng.random(count) < 0.3

    def decode(self, genes: Floats) -> Problems:
        net = self.network
        varied = [(np.exp, 1.0)] * 4 + [(np.sinh, 0.0)] * 2
        *scales, hidden_offset, output_offset = (
            of(gene) if on else plain
            for gene, on, (of, plain) in zip(genes[SCALES], self.scaled, varied, strict=True)
        )
        inputs, targets, *layers = (self._block(genes, k) for k in range(len(self._blocks)))
        if self.data is None:
            size = np.exp(genes[self._blocks[0].first])
            targets = targets * (0.0 if self.zero_targets else scales[2])
            columns = [list(a.reshape(-1, self.samples, genes.shape[1])) for a in (inputs, targets)]
        else:
            size = np.abs(self.data.inputs).max() or 1.0
            tables = self.data.inputs, self.data.targets
            columns = [list(float_columns(net, table)) for table in tables]
        for depth, block in enumerate(layers if net.is_layered else (), start=1):
            block /= scales[3 if depth == len(layers) else 1]
            block[:, : net.layers[depth - 1]] /= size if depth == 1 else scales[0]
        return Problems(
            Scaled(net.activation, scales[0], scales[1], scales[0] * hidden_offset),
            Scaled(net.output_activation, scales[2], scales[3], scales[2] * output_offset),
            inputs=columns[0],
            targets=columns[1],
            start=[w for block in layers for w in block.reshape(-1, genes.shape[1])],
        )

    def _block(self, genes: Floats, index: int) -> Floats:
        """Its entries, in its shape and by trial."""
        first, shape, count = self._blocks[index]
        axis, scale = 1 if index < 2 else 2, np.exp(genes[first])  # the axis is that of the parts
        shared = genes[first + 2 :][: shape[axis]]
        shared = shared[:, np.newaxis] if axis == 1 else shared
        entries = np.empty((*shape, genes.shape[1]))
        if count:
            own, spread = genes[first + _HEAD :][:count], np.exp(genes[first + 1])
            scale = scale / (1 + spread)
            np.multiply(own.reshape(entries.shape), spread * scale, out=entries)
            entries += shared * scale
        else:
            entries[:] = shared * scale
        if self.real:
            entries.swapaxes(0, axis)[1:] = 0.0
        return entries

    def simpler(self, free: Mapping[str, bool]) -> Iterator[Self]:
        net, is_fixed = self.network, self.data is not None or self.lands
        if not is_fixed and free["hidden_layers"] and len(net.hidden) > 1:
            yield self._with(layers=(net.layers[0], *net.layers[2:]))
        yield from super().simpler(free)
        if is_fixed:
            yield from self._unscaled()
            return
        if free["bias"] and net.bias:
            yield self._with(bias=False)
        for role in ("activation", "output_activation"):
            if free[role] and getattr(net, role) != TANH:
                yield self._with(**{role: TANH})
        yield from self._unscaled()
        if net.is_complex and not self.real and keeps_reals(net):
            yield replace(self, real=True)
        if not self.zero_targets:
            yield replace(self, zero_targets=True)
        if not self.alike and net.size > len(net.shapes):
            yield replace(self, alike=True)

    def _unscaled(self) -> Iterator[Self]:
        if sum(self.scaled) > 1:
            yield replace(self, scaled=UNSCALED)
        for place in reversed(np.flatnonzero(self.scaled)):
            yield replace(self, scaled=(*self.scaled[:place], False, *self.scaled[place + 1 :]))

    def _with(self, **changes: Any) -> Self:
        traits = vars(self.network) | changes
        if "formula" not in traits:
            return replace(self, network=Network(**traits))
        model, layers, _ = map(traits.pop, ("formula", "layers", "kind"))
        return replace(self, network=FormulaModel(model, *layers, **traits))
