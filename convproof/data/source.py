"""The one path from a built-in problem, a file or a DataFrame to training data."""

from pathlib import Path

from convproof.data import builtin
from convproof.data.prepared import Prepared, prepare
from convproof.data.spec import DataSpec

__all__ = ["DataSpec", "Prepared", "load"]


def load(spec: DataSpec, base: Path = Path()) -> Prepared:
    """The data that `spec` describes. Its files are relative to the folder `base`."""
    name = str(spec.builtin)
    samples = builtin.generate(name, samples=spec.samples, bits=spec.bits, seed=spec.seed)
    problem = builtin.PROBLEMS[name]
    if problem.measured:
        unset = [key for key in ("scaling", "target_scaling") if getattr(spec, key) is None]
        spec = spec.model_copy(update=dict.fromkeys(unset, "standard"))
    return prepare(samples, spec, [f"Built-in problem {name!r}: {problem.about}."])
