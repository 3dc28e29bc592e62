"""The files in templates/. Values are never read as templates, so a user's text stays text."""

from collections.abc import Callable, Iterable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from convproof.base import wording
from convproof.report.formats import document as d
from convproof.report.formats.compiled import CompiledTemplates

_LOADER = PackageLoader("convproof.report")
_ENVIRONMENT = Environment(
    loader=_LOADER,
    autoescape=select_autoescape(["html.jinja"], default_for_string=False),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    bytecode_cache=CompiledTemplates(Path(__file__).read_bytes()),
)
_ENVIRONMENT.filters |= {
    "kind": lambda value: type(value).__name__,
    "pieces": d.pieces,
    "whole": "{:,.0f}".format,
    **{x: getattr(wording, x) for x in ("number", "counted", "safe_rate", "sentence")},
}


def render(template: str, /, **values: object) -> str:
    return _ENVIRONMENT.get_template(f"{template}.jinja").render(values)


def prose(name: str, /, **values: object) -> list[d.Block]:
    """The blocks that a macro writes. "study.decay" is the macro decay in study.prose.jinja.

    A macro has `heading(text, level, folded)`, `show(blocks...)`, and, to `call` around a text, `p`
    for a paragraph and `item` for a bullet. Both take a bold lead and a closing piece of code.
    """
    blocks: list[d.Block] = []

    def text(lead: str, code: str, caller: Callable[[], str]) -> list[str]:
        words = " ".join(caller().split())
        body = " " * bool(lead and words) + words + " " * bool(code)
        return list(filter(None, [d.Strong(lead), body, d.Code(code)]))

    def show(*given: d.Block | Iterable[d.Block]) -> str:
        for each in given:
            blocks.extend(each if isinstance(each, Iterable) else [each])
        return ""

    def paragraph(lead: str = "", code: str = "", *, caller: Callable[[], str]) -> str:
        return show(d.Paragraph(text(lead, code, caller)))

    def item(lead: str = "", code: str = "", *, caller: Callable[[], str]) -> str:
        last = blocks[-1] if blocks else None
        before = last.items if isinstance(last, d.Bullets) and blocks.pop() else []
        return show(d.Bullets([*before, text(lead, code, caller)]))

    def heading(text: str, level: int = 2, folded: bool = False) -> str:
        return show(d.Heading(text, level, folded))

    file, macro = name.split(".")
    tools = {"heading": heading, "show": show, "p": paragraph, "item": item}
    template = _ENVIRONMENT.get_template(f"{file}.prose.jinja")
    getattr(template.make_module(tools | values), macro)()
    return blocks


def source(template: str) -> str:
    return _LOADER.get_source(_ENVIRONMENT, f"{template}.jinja")[0]
