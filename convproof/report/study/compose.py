"""Put a study's report together, with the tables that go beside it."""

import platform
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib.metadata import version
from itertools import islice, pairwise

import pandas as pd

from convproof.base.wording import counted
from convproof.report.formats import document as d
from convproof.report.formats.delimited import csv_file
from convproof.report.formats.templates import prose
from convproof.report.formats.terms import explained
from convproof.report.output.folder import Content
from convproof.report.output.publish import document_files
from convproof.report.study import answer, comparison, comparison_figures, figures, scaling, tables
from convproof.report.study.assumptions import assumption_blocks, assumption_warnings
from convproof.report.study.certificates import certificate_blocks
from convproof.report.study.contrast import verdicts
from convproof.study.findings.result import StudyResult
from convproof.study.findings.setting import Findings

ALWAYS = ("report.md", "report.html", "runs.csv", "summary.csv", "starts.csv", "constants.csv")
_LIBRARIES = ("convproof", "numba", "numpy", "sympy", "pandas", "python-flint", "scipy")
_MAX_ITEMS = 12  # alarms or expectations that are spelt out

Drawn = Callable[[Findings], list[d.Figure]]


def study_files(result: StudyResult, drawn: Drawn = figures.of_setting) -> dict[str, Content]:
    page = _page(result, drawn)
    blocks = explained(page, "paper", "runs", "study", "assumed", "origins", "certificate")
    files: dict[str, Content] = {"summary.csv": csv_file(result.summary)}
    files["starts.csv"] = csv_file(result.start_pages)
    files["constants.csv"] = csv_file(_constants(result))
    if result.study.spec.certify:
        files["certificates.csv"] = csv_file(
            pd.concat(found.certificates for found in result.findings)
        )
    if result.study.spec.report.runs_csv:
        files["runs.csv"] = csv_file(result.pages)
    return files | document_files(d.Document(result.study.title, blocks))


def first_figure(result: StudyResult) -> d.Figure:
    return next(block for block in _page(result, figures.of_setting) if isinstance(block, d.Figure))


def opening(result: StudyResult, *figure: d.Figure) -> list[d.Block]:
    """The answer: first whatever broke, then a few sentences, then the ladder or the overview."""
    findings = result.findings
    alarms = [
        answer.alarm(f, rung, failure)
        for f in findings
        for rung in f.rungs
        for failure in rung.broken
    ]
    alarms += [
        (d.Strong("Not as expected."), f" {e.text}") for e in result.expectations if not e.met
    ]
    blocks: list[d.Block] = [d.Paragraph(text) for text in alarms[:_MAX_ITEMS]]
    if len(alarms) > _MAX_ITEMS:
        blocks.append(d.Paragraph(f"There are {len(alarms) - _MAX_ITEMS:,} more like these."))
    if len(findings) == 1:
        blocks += _answer(findings[0], *figure, answer.ladder(findings[0], "ladder"))
    else:
        blocks += [verdicts(result.contrast)] if result.contrast else []
        blocks.append(d.Paragraph(_totals(result)))
        blocks += map(d.Paragraph, islice(filter(None, map(answer.undefined_starts, findings)), 3))
    for compared in result.comparisons:
        if said := comparison.cost_sentences(compared):
            blocks.append(d.Paragraph(" ".join(said)))
    if len(findings) > 1:
        *laws, lead, table = comparison.overview(findings)
        blocks += [*laws, *figure, lead, table]
    notes = dict.fromkeys(note for found in findings for note in answer.notes(found))
    blocks += map(d.Paragraph, islice(filter(None, notes), _MAX_ITEMS))
    return blocks


def _totals(result: StudyResult) -> str:
    findings = result.findings
    monotone = sum(int(found.summary["monotone"].sum()) for found in findings)
    covered = sum(
        max((rung.covered for rung in f.rungs if rung.proved), default=0) for f in findings
    )
    broken = any(rung.broken for found in findings for rung in found.rungs if rung.proved)
    return (
        f"Of {counted(result.study.runs, 'run')} in {len(findings):,} settings, "
        f"{monotone:,} were monotone. A theorem covers {covered:,} of the runs"
        + (", and none of those broke it." if covered and not broken else ".")
    )


def _answer(found: Findings, *shown: d.Block) -> list[d.Block]:
    said = d.Paragraph(" ".join(answer.sentences(found)))
    return [said, *shown, *(assumption_warnings(found.diagnostics) if found.diagnostics else ())]


def _page(result: StudyResult, drawn: Drawn) -> Iterator[d.Block]:
    """The first figure that is about the whole study stands beside the answer."""
    findings, body = result.findings, list[d.Block]()
    for index, compared in enumerate(result.comparisons, start=1):
        body += comparison.costs(compared, f"-{index}" * (len(result.comparisons) > 1))
    body += scaling.blocks(findings)
    if result.contrast and not body and any(len(found.setting.rates) > 1 for found in findings):
        body.append(comparison_figures.monotone(findings, ""))
    if len(findings) == 1:
        body += _details(findings[0], 2, drawn)
    first = [block for block in body if isinstance(block, d.Figure)][:1]
    yield from opening(result, *first)
    body = [block for block in body if block not in first]
    for block, following in pairwise([*body, d.Heading("")]):
        if not all(isinstance(x, d.Heading) and x.level == 2 for x in (block, following)):
            yield block
    for found in result.detailed * (len(findings) > 1):
        yield d.Heading(f"Setting {found.setting.number}: {found.setting.label}")
        yield from _answer(found)
        yield d.Heading("Its bounds, figures and tables", 3, folded=True)
        yield answer.ladder(found, f"ladder{figures.suffix_of(found)}")
        yield from _details(found, 4, drawn)
    if met := [expectation.text for expectation in result.expectations if expectation.met]:
        yield d.Heading("Expectations met")
        more = [f"And {len(met) - _MAX_ITEMS:,} more."] * (len(met) > _MAX_ITEMS)
        yield d.Bullets(met[:_MAX_ITEMS] + more)
    versions = [f"Python {platform.python_version()}", *(f"{x} {version(x)}" for x in _LIBRARIES)]
    yield from prose("study.provenance", result=result, versions=versions)
    yield d.Listing(result.study.text, "toml")


def _details(found: Findings, level: int, drawn: Drawn) -> Iterator[d.Block]:
    suffix = figures.suffix_of(found)
    yield d.Heading("Figures", level)
    yield from drawn(found)
    yield from prose("study.trained", setting=found.setting, level=level)
    yield from tables.descent(found, level, suffix)
    yield from tables.decay(found, level, suffix)
    if found.diagnostics:
        yield from assumption_blocks(found.diagnostics, level)
    else:
        yield d.Paragraph(
            f"The check of the assumptions is not applicable: {found.diagnostics_fault}."
        )
    if found.certificates is not None and (wanted := found.study.spec.certify):
        yield from certificate_blocks(found.certificates, wanted.seconds, level)
    yield from tables.constants(found, level, suffix)


def _constants(result: StudyResult) -> pd.DataFrame:
    rows = [
        {
            "setting": found.setting.number,
            "theorem": rung.key,
            **asdict(constant),
            "rules": constant.derivation,
        }
        for found in result.findings
        for rung in found.rungs
        for constant in rung.constants
    ]
    names = "setting theorem name equation value formula exact formula_latex exact_latex rules"
    return pd.DataFrame(rows, columns=names.split())
