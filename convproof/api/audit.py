"""`audit` goes through the 2009 proof."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from convproof.data.builtin import generate
from convproof.model.dataset import Dataset
from convproof.model.progress import SILENT, Progress
from convproof.proof.audit import inequalities
from convproof.proof.audit.identities import check_identities
from convproof.proof.audit.limits import cycle_facts, escape_facts
from convproof.proof.audit.losses import measure_losses
from convproof.proof.audit.result import Audit
from convproof.proof.hunt.search import checked_options
from convproof.report import folder
from convproof.report.audit.compose import audit_files


def audit(
    *,
    trials: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    progress: Progress = SILENT,
) -> Audit:
    """Test each step of the proof of Theorem 3.1, as it is printed and as corrected.

    trials: for each inequality; 100,000 by default.
    seed: of the searches.
    out: a folder for the report and a script for each counterexample. By default nothing is
        written.
    """
    trials, seed = checked_options(trials, seed)
    trials = trials or inequalities.TRIALS
    if out is not None:
        folder.check(Path(out), ["report.md", "report.html"])
    steps, alone = inequalities.hunt_inequalities(trials, seed, progress)
    xor = generate("xor")
    losses = measure_losses(Dataset(xor.inputs, xor.targets), progress.silent())
    facts = cycle_facts(), escape_facts()
    result = Audit(check_identities(), steps, alone, *facts, losses, trials, seed)
    if out is None:
        return result
    files = audit_files(result)
    folder.write(Path(out), files, job="audit")
    return replace(result, files={name: Path(out, name) for name in files})
