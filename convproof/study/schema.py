"""The tables of a study file. docs/studies.md describes each key."""

from dataclasses import fields
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from convproof.data.spec import DataSpec
from convproof.model import limits
from convproof.model.errors import InputError, suggest
from convproof.model.methods import METHODS, Method
from convproof.model.schema import Schema, Versioned
from convproof.study.certificates import CertifySpec
from convproof.study.rates import Rates

Seed = Annotated[int, Field(ge=0, lt=2**63)]


class NetworkSpec(Schema):
    kind: Literal["split-complex", "real"] | None = None  # by default, as the data is
    hidden: PositiveInt | list[PositiveInt]
    activation: str = "tanh"
    output_activation: str = "tanh"
    bias: bool = False


class MethodSpec(Schema):
    name: str = "gradient-descent"
    eta: Rates | None = None  # in place of the sweep's
    penalty: NonNegativeFloat | None = None
    beta: str | None = None
    tau: float | None = None
    delta: float | None = None
    mu1: float | None = None
    shrink: float | None = None

    @model_validator(mode="after")
    def _buildable(self) -> Self:
        self.build()
        return self

    def takes(self, key: str) -> bool:
        return key in ("name", "eta") or key in (f.name for f in fields(METHODS[self.name]))

    def build(self) -> Method:
        if self.name not in METHODS:
            raise InputError(f"name {self.name!r} is unknown. {suggest(self.name, METHODS)}")
        given = self.model_dump(exclude={"name", "eta"}, exclude_none=True)
        for key in given:
            if not self.takes(key):
                raise InputError(f"{key} does not go with {self.name}. Remove it.")
        return METHODS[self.name](**given)


class SweepSpec(Schema):
    eta: Rates | None = None
    seeds: (
        Annotated[int, Field(ge=1, le=limits.RUNS)] | Annotated[list[Seed], Field(min_length=1)]
    ) = 64
    steps: int = Field(default=2000, ge=1, le=limits.STEPS)
    init: PositiveFloat = 0.5
    tolerance: float = Field(default=1e-6, gt=1e-150)
    target_error: NonNegativeFloat | None = None
    stop: list[Literal["tolerance", "target", "rise"]] = Field(default_factory=list)
    baseline: Literal["scipy-cg"] | None = None

    @model_validator(mode="after")
    def _has_target(self) -> Self:
        if self.target_error is None and ("target" in self.stop or self.baseline):
            raise InputError("target_error is missing, and stop or baseline needs it. Add it.")
        return self

    def ends(self) -> dict[str, Any]:
        """The options of `train` that say when a run ends."""
        return self.model_dump(include={"steps", "target_error", "stop", "tolerance"})


class EdgeSpec(Schema):
    precision: float = Field(default=1e-3, ge=1e-12, lt=1)


class ExpectSpec(Schema):
    holds: list[str] = Field(default_factory=list)
    edge: Annotated[list[NonNegativeFloat], Field(min_length=2, max_length=2)] | None = None
    monotone_up_to: PositiveFloat | None = None

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.edge and self.edge[0] >= self.edge[1]:
            raise InputError(f"edge is {self.edge}. Give [low, high] with low below high.")
        return self


class ReportSpec(Schema):
    eta: PositiveFloat | None = None  # the rate whose curves are drawn
    runs_csv: bool = True


class StudySpec(Versioned):
    title: str = ""
    claims: list[str] = Field(default_factory=list)
    data: DataSpec
    network: NetworkSpec
    method: MethodSpec | Annotated[list[MethodSpec], Field(min_length=1)] = MethodSpec()
    sweep: SweepSpec = SweepSpec()
    grid: dict[str, Any] = Field(default_factory=dict)
    edge: EdgeSpec | None = None
    certify: CertifySpec | None = None
    expect: ExpectSpec = ExpectSpec()
    report: ReportSpec = ReportSpec()
