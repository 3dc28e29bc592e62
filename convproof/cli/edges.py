import math
from pathlib import Path

from convproof.cli.terminal import Json, Out, StudyFile, Threads, helpers, print_json, progress_bar


def edges(study: StudyFile, out: Out = None, threads: Threads = None, json: Json = False) -> None:
    """Find the rate at which each start first rises, without the full sweep."""
    from convproof.api.edges import study_edges
    from convproof.base.wording import edge_text, number
    from convproof.report.formats import document as d
    from convproof.report.formats import plain
    from convproof.report.output.folder import Default
    from convproof.study.analysis.summary import median_edge

    folder = out or Default("reports", study.stem)
    with progress_bar("Searching") as progress, helpers(threads=threads):
        table = study_edges(study, folder, threads=threads, progress=progress)
    file = Path(folder, "edges.csv")
    settings = [
        {
            "setting": setting,
            "starts": len(rows),
            "eta_edge": list(median_edge(rows)),
            "eta_first_failure": rows["eta_edge_high"].replace(math.inf, math.nan).min(),
            "eta_last_monotone": rows["eta_last_monotone"].replace(0.0, math.nan).max(),
            "starts_with_gaps": (rows["gaps"] > 0).sum(),
        }
        for setting, rows in table.groupby("setting")
    ]
    if json:
        print_json({"settings": settings, "table": file})
        return

    def cell(value: float | list[float]) -> str:
        return edge_text(*value) if isinstance(value, list) else number(value, 5)

    header = [
        "Setting",
        "Starts",
        "Median edge",
        "First failure",
        "Last success",
        "Starts with gaps",
    ]
    print(plain.render([d.Table(header, [list(map(cell, row.values())) for row in settings])]))
    print(f"\nThese are observed. Each start's own are in {file}.")
