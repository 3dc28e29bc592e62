"""Run a study and write its report."""

import shutil
import tempfile
import weakref
from os import PathLike
from pathlib import Path

from convproof.model.checks import whole_number
from convproof.model.progress import SILENT, Progress
from convproof.report import folder
from convproof.study import snapshot
from convproof.study.result import StudyResult, carry_out, plan
from convproof.study.spec import Study, read_study
from convproof.study.store import Store
from convproof.study.sweep import Sweeper
from convproof.study.tasks import Local

STORE = "store"


def run_study(
    study: str | PathLike[str] | Study,
    out: str | PathLike[str] | None = None,
    *,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> StudyResult:
    """Train every run of a study, and hold them against the theorems that cover them.

    With `out`, the report and its tables are written to that folder, and results are stored there
    as they finish: a second call trains only what is missing. Without it, nothing is kept.
    """
    study = study if isinstance(study, Study) else read_study(study)
    trainer = Local(None if threads is None else whole_number("threads", threads, 1))
    if out is None:
        scratch = Path(tempfile.mkdtemp(prefix="convproof-"))
        store = Store(scratch)
        weakref.finalize(store, shutil.rmtree, scratch, ignore_errors=True)
        result = plan(study, Sweeper(store, trainer))
        carry_out(result, progress)
        return result
    from convproof.report.study.compose import ALWAYS, study_files

    out = Path(out)
    result = plan(study, Sweeper(Store(out / STORE), trainer))
    folder.check(out, ALWAYS)
    carry_out(result, progress)
    folder.write(out, study_files(result), job="run")
    snapshot.save(study, out / STORE)
    return result


def rebuild_report(out: str | PathLike[str], *, progress: Progress = SILENT) -> StudyResult:
    """Write the report of the study that ran in `out` again, from the results stored there."""
    from convproof.report.study.compose import study_files

    out = Path(out)
    result = plan(snapshot.load(out / STORE), Sweeper(Store(out / STORE, read_only=True), Local()))
    carry_out(result, progress)
    folder.write(out, study_files(result), job="run")
    return result
