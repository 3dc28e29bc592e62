"""Users' text stays text in every format. Each is read back by a parser that we did not write."""

import csv
import io
import os
import re
from collections import Counter
from html.parser import HTMLParser
from unittest import mock

import matplotlib
import pandas as pd
import pytest
from fontTools import subset
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from convproof.report.formats import canvas, html, latex, markdown, plain
from convproof.report.formats import document as d
from convproof.report.formats.delimited import csv_file
from convproof.report.formats.templates import prose
from convproof.report.formats.terms import explained

PIECES = [*"\\`*_[]()<>|~$#&!-+=.:@%^{}\"' \n\tab1é温", "<b>", "&amp;", "http://", "1. ", "```"]
NAMES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.words += data.split()


def document(name):
    table = d.Table([name, "b"], [[name, d.Code(name)]])
    blocks = [d.Heading(name), d.Paragraph(name), d.Bullets([name]), table, d.Listing(name)]
    return d.Document(name, [*blocks, d.Figure("f", name, lambda: d.Images(b"", b""))])


def from_markdown(source):
    return (
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown.render(source))
    )


@pytest.mark.parametrize(("render", "examples"), [(from_markdown, 300), (html.render, 25)])
def test_a_name_adds_no_markup_and_loses_no_sign(render, examples):
    clean = Page(render(document("NAME")))

    @settings(max_examples=examples)
    @given(NAMES)
    @example('"><script>alert(1)</script>')
    @example("![x](y) {{ 7*7 }}")
    def check(name):
        page = Page(render(document(name)))
        assert [tag for tag, _ in page.tags] == [tag for tag, _ in clean.tags]
        assert {a for _, names in page.tags for a in names} == {a for _, n in clean.tags for a in n}
        assert " ".join(page.words) == " ".join(" ".join(clean.words).replace("NAME", name).split())

    check()


def test_the_page_fetches_nothing():
    page = html.render(document("a"))
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data", "data"]
    assert "<script" not in page and "url(" not in page


@given(st.one_of(NAMES, st.text(max_size=8)))
@example(r"\input{x}^^5c")
def test_latex_gets_no_command_from_a_name(name):
    cell = (
        latex.render(d.Table(["a"], [[name]])).split("\\midrule\n")[1].split(" \\tabularnewline")[0]
    )
    cell = re.sub(r"\{\\ifdefined\\Umathcode [^\0-\x7f]\\else\[U\+\w+\]\\fi\}", "", cell)
    cell = re.sub(r"\\ensuremath\{(\\?[a-zA-Z]+|\\?[-<>|]|\{\}\^.)\}", "", cell)
    cell = re.sub(r"\\text(backslash|ascii\w+)\{\}|\\texttt\{\\char34\}|\\[#$%&_{}]", "", cell)
    assert not re.search(r"[\\#$%&_{}^~\[*\n]|[\u0180-\u2012]", re.sub(r"\{[][*]?\}", "", cell))


def test_a_long_latex_table_keeps_every_row_under_a_header():
    rows = [[f"r{n}", d.Formula("x**2", "x^{2}")] for n in range(75)]
    text = latex.render(d.Table(["η", "E"], rows))
    assert re.findall(r"r(\d+) & \$x\^\{2\}\$", text) == [str(n) for n in range(75)]
    assert text.count(r"\ensuremath{\eta} & E") == text.count(r"\end{tabular}") == 3


def as_csv(table):
    file = io.BytesIO()
    csv_file(table)(file)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


@pytest.mark.parametrize("kind", ["str", "object", "category"])
def test_a_spreadsheet_runs_no_name(kind):
    risky, harmless = ["=1+1", "+x", "-x", "@SUM(1)", "\t=1", "＝1"], ['a,"b"\nc', "é"]
    table = pd.DataFrame({"=h": pd.Series([*risky, *harmless, None], dtype=kind), "x": -0.1 - 0.2})
    header, *rows = as_csv(table)
    assert header == ["'=h", "x"]
    assert [name for name, _ in rows] == [*(f"'{name}" for name in risky), *harmless, ""]
    assert {float(x) for _, x in rows} == {-0.1 - 0.2}


def test_csv_takes_numbers_beside_words():
    assert as_csv(pd.DataFrame({"a": [-3, "[3, 3]", "=x"]})) == [["a"], ["-3"], ["[3, 3]"], ["'=x"]]


def test_the_terminal_gets_no_control_character():
    assert not re.search("[\x1b\x07\x9b]", plain.render(document("\x1b[2J\x07\x9b").blocks))


@pytest.mark.parametrize(
    ("limits", "label"), [((1e-7, 1e-4), "10⁻⁶"), ((2.5e-4, 9e-4), "0.0004"), ((3, 90), "20")]
)
def test_figure_labels_are_plain_and_do_not_collide(limits, label):
    with matplotlib.rc_context({"text.usetex": True}), canvas.canvas(4, 1.5) as drawing:
        axes = drawing.subplots()
        axes.set(xscale="log", xlim=limits, xlabel=r"$\nosuch{ 温 $")
        figure = canvas.finish(drawing, "f", "")
        low, high = limits
        ticks = [t for t in axes.get_xticklabels() if low <= t.get_position()[0] <= high]
        boxes = [tick.get_window_extent() for tick in ticks]
    assert label in [tick.get_text() for tick in ticks]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert not any(tick.get_text() for tick in axes.get_xticklabels(minor=True))
    assert figure.images().pdf.startswith(b"%PDF") and b"Type3" not in figure.images().pdf
    assert "GPOS" not in subset.Options().drop_tables  # the caller's own figures keep theirs


WORDS = st.lists(st.text("abcé1.", min_size=1, max_size=12), max_size=9).map(" ".join)


@given(st.lists(st.tuples(WORDS, WORDS, WORDS), min_size=2, max_size=4), st.integers(20, 120))
def test_the_terminal_fits_its_width_and_loses_no_word(rows, width):
    with mock.patch.dict(os.environ, COLUMNS=str(width)):
        text = plain.render([d.Table(rows[0], rows[1:]), d.Bullets(rows[0])])
    assert max(map(len, text.split("\n"))) <= width
    assert not Counter(" ".join(map(" ".join, rows[1:])).split()) - Counter(text.split())


@given(st.lists(st.tuples(st.integers(2, 4), st.booleans()), max_size=12))
@example([(2, False), (3, True), (4, True), (2, True), (2, False), (2, False), (2, True)])
def test_a_fold_holds_its_section_alone_and_the_contents_lead_to_every_section(levels):
    page = html.render(d.Document("", [d.Heading("a", *each) for each in levels]))
    for k, (level, folded) in enumerate(levels):
        before = page.partition(f' id="part{k}"')[0]
        owners = [
            shut and all(later > above for later, _ in levels[i + 1 : k + 1])
            for i, (above, shut) in enumerate(levels[:k])
        ]
        assert before.count("<details>") - before.count("</details>") == sum(owners) + folded
        if "<nav>" in page:
            assert (f'href="#part{k}"' in page) == (level == 2)
    assert page.count("<details>") == page.count("</details>")
    assert page.count("<nav>") == ([level for level, _ in levels].count(2) >= 5)


def test_a_term_is_explained_once_where_it_first_appears():
    table = d.Table(["From"], [["Theorem M"]])
    blocks = [d.Paragraph("A user's Theorem D."), d.Heading("a"), table, table]
    result = explained(blocks, "origins")
    (item,) = result.pop(3).items
    assert result == blocks and item[0] == "Theorem M"
    shut = [d.Heading("a", folded=True), table]
    assert [type(x) for x in explained(shut * 2, "origins")].count(d.Terms) == 2


@given(NAMES)
@example("{{ 7*7 }} {% endcall %}\n\n- **a**")
def test_a_name_in_a_template_stays_text(name):
    _, first, _ = prose(
        "check.search", within=f"<{name}>", version="1", command="", limits=False, trials=True
    )
    (text,) = first.text
    assert type(text) is str and " ".join(f"<{name}>".split()) in text
