"""Recommend a learning rate for a user's data."""

from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from convproof.base.progress import SILENT, Progress, check_progress
from convproof.base.shown import Drawn
from convproof.data.source import Source, checked, locate
from convproof.model import part
from convproof.model.network import Network
from convproof.model.training import DEFAULT, Given
from convproof.picking import model, setup, study_file
from convproof.picking.choose import choose
from convproof.picking.job import Job as Search
from convproof.picking.options import PickOptions
from convproof.picking.result import Answer
from convproof.picking.targets import joined
from convproof.report.formats import plain
from convproof.report.output.folder import Folder, check_out
from convproof.report.output.job import Job, by_value
from convproof.report.pick.compose import USUAL, pick_files
from convproof.study.sweep.tasks import Local


class Pick(Answer, Drawn):
    """The answer of `pick`. It shows as two short tables."""

    VIEW = "pick"

    def __repr__(self) -> str:
        from convproof.report import notebook  # it imports Matplotlib and every report

        return plain.render(notebook.pick(self))


def pick(
    source: Source,
    y: Any = None,
    out: str | PathLike[str] | None = None,
    *,
    network: Network | None = None,
    method: Given = DEFAULT,
    loss: part.Source | None = None,
    penalty: part.Source | float | None = None,
    batch_size: int | None = None,
    batches: Mapping[str, Any] | None = None,
    threads: int | None = None,
    progress: Progress = SILENT,
    **options: Any,
) -> Pick:
    """Learning rates for this data, and a network trained on it.

    `source` is a file, a DataFrame or an array, and takes the options of `read_dataset`. Unlike
    there, a fifth of the rows is held out and columns are standardised, unless you say otherwise.
    `y` holds the targets, if `source` does not. A path in its place is `out`.

    The network: `hidden` (a width, a list of widths, or 0), `kind`, `activation`,
    `output_activation`, `bias`. Or give a whole `network`, as from `from_torch`; the data is then
    not scaled. The training: `method`, `loss`, `penalty`, and `batch_size` or `batches`, as
    `Training` takes them. The search: `steps` or `epochs`, `starts`, `init`, `first_seed`.

    With `out`, the report, the saved network and a study file are written to that folder.
    """
    if isinstance(y, str | PathLike) and out is None:
        y, out = None, y
    if y is not None:
        source, options = joined(source, y, options)
    training = setup.training_of(method, batch_size, loss=loss, penalty=penalty, batches=batches)
    chosen = checked(PickOptions, options if network is None else setup.like(network, options))
    trainer, progress = Local(threads), check_progress(progress)
    check_out(out)
    search = Search.of(source, chosen, training, Path())
    if network is not None:
        setup.check_same(network, search.network)
    if out is None:
        return Pick(**_fields(choose(search, trainer, progress)))
    names = [*USUAL, *[study_file.DATA] * bool(search.data_copy)]
    folder = Folder(out, _job(search), names, progress)
    result = Pick(**_fields(choose(replace(search, folder=folder.path), trainer, progress)))
    # One model replaces another, but a search that finds none replaces no model.
    folder.write(pick_files(result), subject="a model" if result.model else "no model")
    return result


def _fields(answer: Answer) -> dict[str, Any]:
    return {each.name: getattr(answer, each.name) for each in fields(answer)}


def _job(search: Search) -> Job:
    source, samples, targets = search.source, search.reading.samples, search.options.target_file
    origin: Path | str = (
        locate(Path(), fspath(source))
        if isinstance(source, str | PathLike)
        else by_value(samples.inputs, samples.targets)
    )
    inputs = [origin, *([locate(Path(), targets)] if targets else [])]
    return Job("pick", inputs, precious=[model.NAME, study_file.DATA])
