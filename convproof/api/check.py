"""`check` hunts for a counterexample to a claim."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from convproof.api.judge import Order, judge_all
from convproof.base.checks import whole_number
from convproof.base.errors import InputError
from convproof.base.progress import SILENT, Progress, check_progress
from convproof.base.shown import Shown
from convproof.catalog import Files
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.training import Training
from convproof.proof.limits.finding import LimitFinding
from convproof.proof.limits.prove import Refutation
from convproof.proof.search.confirm import Evidence
from convproof.proof.search.hunt import (
    NOT_REFUTED,
    REFUTED,
    Finding,
    checked_options,
    overall,
)
from convproof.report.check import compose, reading
from convproof.report.output.folder import Folder, check_out
from convproof.report.output.job import Job, by_value
from convproof.theory.claims.reader import Source, read_claim
from convproof.theory.problem import Problem
from convproof.theory.theorem import Theorem

File = str | PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Checked(Shown):
    """True in an `assert` if nothing was refuted. `findings` has an entry for each statement."""

    VIEW = "check"

    claim: Theorem
    findings: tuple[Finding, ...]
    within: str = ""  # what confined the search
    files: Mapping[str, Path] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        """`refuted`, `refuted-on-prefix` or `not-refuted`."""
        return overall(self.findings)

    @property
    def decisive(self) -> Finding:
        """The first finding with the claim's verdict."""
        return next(finding for finding in self.findings if finding.verdict == self.verdict)

    @property
    def counterexample(self) -> Evidence | Refutation | None:
        found = self.decisive
        return found.refutation if isinstance(found, LimitFinding) else found.counterexample

    @property
    def paragraph(self) -> str:
        """For a referee's report: the counterexample, or else how much was searched."""
        shown = self.findings if self else [self.decisive]
        return "\n\n".join(compose.outcome(self.claim, finding) for finding in shown)

    @property
    def reading(self) -> str:
        """What each name was read as, what was taken as given, and what the file leaves out."""
        return "\n\n".join(reading.briefly(self.claim))

    @property
    def script(self) -> Path | None:
        """The stand-alone script for `counterexample`, if one was written."""
        return self._script(self.decisive)

    def __bool__(self) -> bool:
        return self.verdict == NOT_REFUTED

    def __repr__(self) -> str:
        """Short enough for pytest to show whole."""
        return f"<{self.claim.name}: {compose.brief(self.decisive)}>"

    def __str__(self) -> str:
        return f"{self.paragraph}\n\n{self.reading}".strip()

    def as_dict(self) -> dict[str, Any]:
        statements = [
            {
                "statement": finding.statement.label,
                "verdict": finding.verdict,
                "ratio": finding.closest,
                "strained": finding.was_strained,
                "trials": finding.trials,
                "trials_met": finding.met,
                "script": self._script(finding),
            }
            for finding in self.findings
        ]
        return {
            "verdict": self.verdict,
            "script": self.script,
            "report": self.files.get("report.md"),
            "paragraph": self.paragraph,
            "statements": statements,
            "names": reading.names(self.claim),
            "given": list(self.claim.given),
        }

    def _script(self, finding: Finding) -> Path | None:
        return self.files.get(compose.script_name(self.claim, finding.statement))


def check(
    claim: Source,
    study: File | Mapping[str, Any] | Network | None = None,
    data: Dataset | None = None,
    *,
    setting: int | None = None,
    trials: int | None = None,
    seed: int = 0,
    out: File | None = None,
    progress: Progress = SILENT,
) -> Checked:
    """Search for a run that meets a claim's hypotheses and breaks one of its statements.

        check("mine.toml")                      # a file, a shipped claim's name, or a dict
        check("mine.toml", "studies/xor.toml")  # that network and data, from any start
        check("mine.toml", network, data)

    setting: which of a study's settings, from 1, if it has several.
    trials: for each statement. By default 400,000, and fewer for long runs or a large problem.
        For a limit, 100 trials buy one long run.
    seed: of the search.
    out: a folder for the report and the stand-alone script. By default nothing is written.
    """
    read, (trials, seed) = read_claim(claim, texts := Files()), checked_options(trials, seed)
    check_out(out)
    check_progress(progress)
    problem, training, within = _problem(read, study, data, setting)
    read = read.on(problem.network, training) if problem else read
    scripts = [compose.script_name(read, statement) for statement in read.statements]
    folder, names = None, ["report.md", "report.html", *scripts]
    if out is not None:
        folder = Folder(out, _job(claim, read, study, problem), names, progress)
    given = (problem.network, problem.data, training) if problem else None
    findings = judge_all(read, problem, Order(claim, texts, given, trials, seed), progress)
    result = Checked(read, findings, within)
    if folder is None:
        return result
    options = {"study": within, "setting": setting, "trials": trials, "seed": seed}
    words = [word for key, x in options.items() if x for word in (f"--{key}", str(x))]
    name = _shown(claim) if isinstance(claim, str | PathLike) else "CLAIM"
    command = shlex.join(["convproof", "check", name, *words])
    files = compose.check_files(read, findings, within, command)
    outright = {name: 2 for name, f in zip(scripts, findings, strict=True) if f.verdict == REFUTED}
    folder.write(files, by_value(folder.job.version, _values(problem)), outright)
    return replace(result, files=folder.files)


def _job(claim: Source, read: Theorem, study: Any, problem: Problem | None) -> Job:
    inputs: list[Path | str] = []
    if isinstance(claim, str | PathLike):
        inputs.append(Path(claim) if Path(claim).is_file() else read.name)
    else:
        inputs.append(by_value(claim, read.constants))
    if problem:
        inputs.append(Path(study) if isinstance(study, str | PathLike) else _values(problem))
    return Job("check", inputs, precious=["*.py"])


def _values(problem: Problem | None) -> str:
    return by_value(problem.network, problem.data.inputs, problem.data.targets) if problem else ""


def _shown(file: File) -> str:
    """A report may be sent on, so it names no folder of this machine."""
    path = Path(file)
    return path.name if path.is_absolute() else path.as_posix()


def _problem(
    claim: Theorem, study: Any, data: Any, setting: Any
) -> tuple[Problem | None, Training, str]:
    """Options that the claim leaves free take the study's values."""
    if isinstance(study, Network) != isinstance(data, Dataset):
        raise InputError("a network and a Dataset go together. Give both, or a study file alone.")
    if setting is not None and not isinstance(study, str | PathLike | Mapping):
        raise InputError("setting picks one of a study's settings. Give the study too.")
    if study is None:
        return None, claim.training, ""
    if isinstance(study, Network):
        problem, training, name = Problem(study, data), claim.training, "STUDY"
    else:
        from convproof.study.file.spec import read_study

        chosen = read_study(study).setting(
            None if setting is None else whole_number("setting", setting, 1)
        )
        problem, training, name = chosen.problem, chosen.training, "STUDY"
        name = name if isinstance(study, Mapping) else _shown(study)
    if fault := claim.fault(problem, training):
        raise InputError(
            f"{claim.name} is not applicable to this problem: {fault.reason}. "
            "Widen the claim's [network] or [method], or give another problem."
        )
    return problem, training, name
