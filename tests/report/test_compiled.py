"""A template gives the same text whatever the cache holds."""

from jinja2 import DictLoader, Environment

from convproof.report.formats.compiled import CompiledTemplates


def filled(text="{{ x }}", autoescape=False):
    """The text, and whether the template had to be compiled."""
    compiled = []

    class Counting(Environment):
        def compile(self, *arguments):
            compiled.append(arguments)
            return super().compile(*arguments)

    cache = CompiledTemplates(repr(autoescape).encode())
    templates = Counting(
        loader=DictLoader({"t": text}), autoescape=autoescape, bytecode_cache=cache
    )
    return templates.get_template("t").render(x="<"), bool(compiled)


def test_a_template_is_compiled_again_only_if_it_or_its_options_change(tmp_path, monkeypatch):
    monkeypatch.setenv("CONVPROOF_CACHE", str(tmp_path))
    assert [filled(), filled()] == [("<", True), ("<", False)]
    assert filled(autoescape=True) == ("&lt;", True)
    assert filled("{{ x }}!", autoescape=True) == ("&lt;!", True)


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CONVPROOF_CACHE", str(tmp_path))
    filled("some words")
    (file,) = (tmp_path / "templates").iterdir()
    file.write_bytes(file.read_bytes().replace(b"some words", b"same words"))
    assert filled("some words") == ("some words", True)
    monkeypatch.setenv("CONVPROOF_CACHE", str(file))
    assert [filled(), filled()] == [("<", True)] * 2
