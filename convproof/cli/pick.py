import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from convproof.base.errors import InputError
from convproof.cli.terminal import Json, Out, Threads, helpers, print_json, progress_bar

Scaling = Literal["standard", "peak", "none"]


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def _columns(text: str) -> Any:
    return _option(text, "COLUMNS")


def pick(
    context: typer.Context,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="Text, Excel, NumPy, MATLAB, Parquet, ARFF or Touchstone."
        ),
    ],
    target: Annotated[
        list[str] | None, _columns("The target, or a file of targets. Default: the last column.")
    ] = None,
    inputs: Annotated[list[str] | None, _columns("Default: all but the target.")] = None,
    ignore: Annotated[list[str] | None, _columns("Leave these out.")] = None,
    target_file: Annotated[str | None, _option("Targets, row for row.", "FILE")] = None,
    pairs: Annotated[bool | None, _option("Join adjacent columns as real and imaginary.")] = None,
    labels: Annotated[bool | None, _option("Whether the target names classes.")] = None,
    missing: Annotated[
        Literal["refuse", "drop"] | None, _option("Rows that lack a value. Default: refuse.")
    ] = None,
    taps: Annotated[int | None, _option("Feed each row so many past samples.", "N")] = None,
    delay: Annotated[int | None, _option("Predict the target so many rows back.", "N")] = None,
    hidden: Annotated[
        str | None,
        _option("Such as 16,8; 0 for no layer. Default: by validation.", "WIDTHS"),
    ] = None,
    activation: Annotated[str | None, _option("A name or a formula. Default: tanh.", "F")] = None,
    output_activation: Annotated[str | None, _option("Default: identity.", "G")] = None,
    bias: Annotated[bool | None, _option("Default: with biases.")] = None,
    kind: Annotated[
        Literal["split-complex", "real", "complex"] | None, _option("Default: as the data.")
    ] = None,
    method: Annotated[
        str | None, _option("Such as adam, or a file. Default: gradient-descent.", "NAME")
    ] = None,
    loss: Annotated[str | None, _option("Such as cross-entropy. Default: squared.", "NAME")] = None,
    batch_size: Annotated[int | None, _option("Shuffled. Default: all rows.", "N")] = None,
    epochs: Annotated[int | None, _option("With batches. Default: up to 100.", "N")] = None,
    held_out: Annotated[
        float | None, _option("Rows kept for scoring. Default: 0.2.", "SHARE")
    ] = None,
    scaling: Annotated[Scaling | None, _option("Of the inputs. Default: standard.")] = None,
    target_scaling: Annotated[Scaling | None, _option("Default: standard, if linear.")] = None,
    input_scale: Annotated[float | None, _option("A factor on the scaled inputs.", "X")] = None,
    steps: Annotated[int | None, _option("Default: up to 2,000, as time allows.", "N")] = None,
    max_rows: Annotated[int | None, _option("Default: all, if time allows.", "N")] = None,
    starts: Annotated[int | None, _option("That test the safe rate. Default: 64.", "N")] = None,
    init: Annotated[
        str | None, _option("Starts lie within ±X; or glorot, he, pytorch.", "X")
    ] = None,
    seed: Annotated[int | None, _option("Draws the rows and the starts. Default: 0.", "S")] = None,
    first_seed: Annotated[int | None, _option("Other starts, on the same rows.", "S")] = None,
    header: Annotated[bool | None, _option("Whether the columns have names.")] = None,
    index: Annotated[bool | None, _option("Whether the first column numbers the rows.")] = None,
    skip_rows: Annotated[int | None, _option("Lines to skip at the top.", "N")] = None,
    separator: Annotated[str | None, _option("One of , ; | tab space", "S")] = None,
    decimal: Annotated[str | None, _option("The decimal mark: . or ,", "MARK")] = None,
    encoding: Annotated[str | None, _option("Default: UTF-8.", "NAME")] = None,
    sheet: Annotated[str | None, _option("A workbook's sheet, by name or position.", "S")] = None,
    transpose: Annotated[bool | None, _option("Arrays hold one sample per column.")] = None,
    out: Out = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Recommend a learning rate for your own data.

    COLUMNS are names, positions from 1 or spans such as 2-5, with commas between them. The report,
    a trained network and a study file go to reports/pick-NAME by default.
    """
    from convproof.api.pick import pick as search
    from convproof.report.formats import document as d
    from convproof.report.formats import plain
    from convproof.report.output.folder import Default
    from convproof.report.pick.answer import answer, what_was_read

    options = {k: v for k, v in context.params.items() if k not in ("file", "out", "json")}
    options |= {"target": _keys(target), "inputs": _keys(inputs), "ignore": _keys(ignore)}
    options["hidden"] = None if hidden is None else _widths(hidden)
    with suppress(ValueError):
        options["init"] = float(init or "")
    given = {name: value for name, value in options.items() if value is not None}
    folder = out or Default("reports", f"pick-{file.stem}")
    try:
        with progress_bar("Searching") as progress, helpers(2, threads):
            result = search(file, folder, progress=progress, **given)
    except InputError as problem:
        raise InputError(_as_flags(str(problem), list(options))) from None
    if json:
        print_json({**result.as_dict(), "report": Path(folder, "report.md")})
        return

    def flagged(text: d.Text) -> str:
        return _as_flags("".join(d.pieces(text)), list(options))

    blocks = [*what_was_read(result), *answer(result)]
    for at, block in enumerate(blocks):
        if isinstance(block, d.Paragraph):
            blocks[at] = d.Paragraph(flagged(block.text))
        elif isinstance(block, d.Bullets):
            blocks[at] = d.Bullets(list(map(flagged, block.items)))
    saved = "model.json has the network, and " * bool(result.model)
    page = Path(folder, "report.html")
    last = f"The report is {page}. Beside it, {saved}study.toml repeats the runs."
    print(plain.render([*blocks, d.Paragraph(last)]))


def _keys(given: list[str] | None) -> str | list[str] | None:
    keys = [
        k for text in given or () for k in ([text] if Path(text).is_file() else text.split(","))
    ]
    return keys[0] if len(keys) == 1 else keys or None


def _widths(text: str) -> int | list[int]:
    if not re.fullmatch(r" *\d{1,9}( *[, ] *\d{1,9})* *", text):
        raise InputError(
            f"--hidden is {text!r}. Give widths such as 16 or 16,8, or 0 for no layer."
        )
    widths = [int(width) for width in re.findall(r"\d+", text)]
    return widths[0] if len(widths) == 1 else widths


def _as_flags(text: str, names: list[str]) -> str:
    """Remedies name options as Python and study files do: `index = false` is --no-index here."""

    def flag(found: re.Match[str]) -> str:
        name, value = (found[1] or found[3]).replace("_", "-"), found[2]
        if value in ("true", "false"):
            return f"--{'no-' * (value == 'false')}{name}"
        return f"--{name}" + (f" {value}" if value else "")

    any_name = "|".join(names)
    bare = "|".join(name for name in names if "_" in name)
    bare += rf"|(?:(?<=\bset )|(?<=\bwith ))(?:{any_name})(?![ -]\w)"
    pattern = (
        rf"""(?<![\w'"/\\-])(?:({any_name})\s=\s(true|false|\S+)|({bare})(?![\w'"/\\]|\.\w))"""
    )
    return re.sub(pattern, flag, text)
