"""The run that a certificate is about, and the clock that limits the work on it."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

from convproof.base.checks import Floats
from convproof.base.errors import InputError
from convproof.engine.kernel.arithmetic import Number
from convproof.engine.objective import Objective, on_balls
from convproof.formula import balls
from convproof.formula.ball_matrices import one_blas_thread
from convproof.model.activation import Activation
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.scope import DESCENT
from convproof.model.training import Training
from convproof.theory.suprema.enclosures import Unconfirmed
from convproof.theory.suprema.smoothness import Broken, smooth_form

MAX_WEIGHTS = 20_000  # real components
MAX_NUMBERS = 500_000  # in the data, which a certificate holds in full
MAX_BITS = 32_768
MAX_MATRIX = 400  # rows of a Hessian or a Gram matrix


class OutOfTime(Exception):
    """The clock has run out."""


class Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.started = seconds, time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def check(self) -> None:
        if self.left < 0:
            raise OutOfTime

    @contextmanager
    def paused(self) -> Iterator[None]:
        spent = self.spent
        yield
        self.started = time.monotonic() - spent

    def watch(self, objective: Objective) -> Objective:
        """The same objective, which raises `OutOfTime` between samples once time is up."""
        return replace(objective, samples=_Watched(objective.samples, self))


class _Watched(list[Sequence[Number]]):
    def __init__(self, samples: Sequence[Sequence[Number]], clock: Clock) -> None:
        super().__init__(samples)
        self.clock = clock

    def __iter__(self) -> Iterator[Sequence[Number]]:
        for sample in super().__iter__():
            self.clock.check()
            yield sample


@contextmanager
def working(bits: int = balls.BITS) -> Iterator[None]:
    """Arb at this precision, and BLAS on one thread: more only slow matrices of these sizes."""
    with balls.precision(bits), one_blas_thread():
        yield


@dataclass(frozen=True, eq=False)
class Run:
    """W ← W - eta·∇(E + penalty·‖W‖²) from the real components `start`. Every float is exact."""

    network: Network
    data: Dataset
    start: Floats
    eta: float
    penalty: float = 0.0

    def __post_init__(self) -> None:
        self.network.check_fits(self.data)
        if fault := size_fault(self.network, self.data):
            raise InputError(f"{fault}. Use a smaller problem.")

    @property
    def training(self) -> Training:
        return Training(penalty=self.penalty)

    def digest(self) -> str:
        """A short name that tells this run from others."""
        arrays = (self.start, self.data.inputs, self.data.targets)
        text = f"{self.network} {self.eta!r} {self.penalty!r}".encode()
        return hashlib.sha256(b"".join([text, *(a.tobytes() for a in arrays)])).hexdigest()[:8]

    def objective(self, clock: Clock) -> Objective:
        network = smooth(self.network) or self.network
        return clock.watch(on_balls(network, self.data, self.penalty))


def size_fault(network: Network, data: Dataset) -> str:
    """Why the problem is too large for a certificate, as a clause; empty if it is not."""
    sizes = {
        "real weights": (network.size, MAX_WEIGHTS),
        "numbers of data": (data.inputs.size + data.targets.size, MAX_NUMBERS),
    }
    for what, (count, limit) in sizes.items():
        if count * network.parts > limit:
            return f"{count * network.parts:,} {what} is past a certificate's limit of {limit:,}"
    return ""


@lru_cache(maxsize=256)
def smooth(network: Network) -> Network | None:
    """The same network, if its activations are confirmed as smooth on the whole line."""
    used = network.activation if network.hidden else network.output_activation
    try:
        f, g = (
            Activation(h.text, smooth_form(h.expression)) for h in (used, network.output_activation)
        )
    except (Broken, Unconfirmed, KeyError):
        return None
    return Network(network.layers, network.kind, f, g, network.bias)


def scope_fault(network: Network, training: Training) -> str:
    """Why such runs cannot be certified, as a clause; empty if they can."""
    if DESCENT.options(training.method) is None:
        return f"certificates cover gradient descent with a constant rate, and this is {training}"
    fault = DESCENT.fault(network, training)
    return fault and f"a certificate is not applicable: {fault}"
