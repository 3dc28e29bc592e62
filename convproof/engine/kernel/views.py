"""What the formulas of a method are given, in a kernel and in the interpreter."""

from typing import Any, NamedTuple

from convproof.engine.kernel.arithmetic import Buffer, Number


class Iterate(NamedTuple):
    """What a method may look at. Before the first step, everything called `last` is zero."""

    weights: Buffer
    gradient: Buffer
    last_gradient: Buffer
    last_direction: Buffer
    memory: Buffer  # the method's own; zero at the start, and kept from step to step
    sizes: Any  # what its derived names come from: in a kernel, squared norms by `Size`
    error: Number
    n: Number  # updates made so far
    epoch: Number
    eta: Number
    last_step: Number
    settings: Buffer
    fixed: Buffer
    places: Any
    zero: Number
    spare: Buffer = ()  # in a kernel, for the terms of a sum


class Trial(NamedTuple):
    """What a search may look at. `slope` is g·d, and `error` is that before the step."""

    step: Number
    change: Number
    slope: Number
    direction2: Number
    gradient2: Number
    error: Number
    fixed: Buffer
    zero: Number
