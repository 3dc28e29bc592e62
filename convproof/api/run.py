"""Run a study and write its report."""

from contextlib import ExitStack, nullcontext
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

from convproof.api.study_job import study_job
from convproof.base.progress import SILENT, Progress, check_progress
from convproof.engine.train import check_device
from convproof.report.output.folder import Folder, check_out
from convproof.report.output.job import Job
from convproof.report.study import figures
from convproof.report.study.compose import ALWAYS, study_files
from convproof.study.file.spec import Source, Study, read_study
from convproof.study.findings.result import StudyResult, carry_out, plan
from convproof.study.sweep import snapshot
from convproof.study.sweep.store import STORE, Store, open_store
from convproof.study.sweep.sweeper import Sweeper
from convproof.study.sweep.tasks import Local


def run_study(
    study: Source | Study,
    out: str | PathLike[str] | None = None,
    *,
    threads: int | None = None,
    device: str = "cpu",
    client: Any = None,
    progress: Progress = SILENT,
) -> StudyResult:
    """Train every run of a study, and hold them against the theorems that cover them.

    out: the folder for the report and its tables. Results are stored there as they finish, so a
        second call trains only what is missing. Without it, nothing is kept.
    device: "cpu" or "cuda". Each device's results are stored apart.
    client: a `dask.distributed.Client`, or a scheduler's address, whose workers train the runs
        and prove the sample that `[certify]` asks for.
    """
    check_out(out)
    source, study = study, study if isinstance(study, Study) else read_study(study)
    trainer, progress = Local(threads, check_device(device)), check_progress(progress)
    if device == "cuda" and client is None:
        from convproof.engine.cuda.grid import require_gpu

        require_gpu()
    folder = None if out is None else _folder(out, study_job("run", source, study), study, progress)
    store = open_store(folder.reserve() if folder else None, device, progress)
    if folder:
        snapshot.check(store)
    result = plan(study, Sweeper(store, trainer), progress if client is None else None)
    with ExitStack() as held:
        if client is not None:
            from convproof.study.sweep import cluster

            client = held.enter_context(cluster.connect(client))
        held.enter_context(store.locked())
        if folder:
            folder.check()  # another job may have held the lock
        if client is not None:
            cluster.fill(client, store, study.settings, progress)
            if sample := study.spec.certify:
                from convproof.study.findings.stored_proofs import complete  # slow to import

                for setting in study.settings:
                    complete(sample, setting, store, partial(cluster.prove, client), progress)
        drawn, counting = (
            cache(figures.of_setting),
            progress if client is None else progress.silent(),
        )
        carry_out(result, counting, drawn if folder else None)
        if folder:
            files = study_files(result, drawn)
            folder.check(files)
            snapshot.save(study, store)
            folder.write(files, outdates="edges")
    return result


def rebuild_report(out: str | PathLike[str], *, progress: Progress = SILENT) -> StudyResult:
    """Write the report of the study that ran in `out` again, from the results stored there."""
    check_out(out, optional=False)
    place, progress = Path(out, STORE), check_progress(progress)
    with Store(place, progress=progress).locked() if place.is_dir() else nullcontext():
        study, store = snapshot.load(place, progress)
        folder = _folder(out, Job("run", None), study, progress)
        result = plan(study, Sweeper(store, Local(device=store.device)))
        drawn = cache(figures.of_setting)
        carry_out(result, progress, drawn)
        folder.write(study_files(result, drawn))
    return result


def _folder(out: str | PathLike[str], job: Job, study: Study, progress: Progress) -> Folder:
    return Folder(out, job, [*ALWAYS, *["certificates.csv"] * bool(study.spec.certify)], progress)
