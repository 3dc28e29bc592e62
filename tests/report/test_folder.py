import json

import pytest

from convproof.model.errors import InputError
from convproof.report import document as d
from convproof.report import folder
from convproof.report.publish import document_files


def contents(path):
    files = (file for file in path.rglob("*") if file.is_file() and file.name[0] != ".")
    return {file.relative_to(path).as_posix(): file.read_text() for file in files}


def test_a_job_replaces_and_removes_only_its_own_files(tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    folder.write(tmp_path, {"a": "1", "figures/old": b"1", "edited": "1"}, job="run")
    folder.write(tmp_path, {"other": lambda file: file.write(b"1")}, job="edges")
    (tmp_path / "edited").write_text("mine")
    folder.write(tmp_path, {"a": "2 \udcff"}, job="run")
    assert contents(tmp_path) == {"notes.md": "mine", "edited": "mine", "a": "2 ?", "other": "1"}


@pytest.mark.parametrize("how", ["new", "edited", "link", "folder", "no manifest"])
def test_a_users_file_stops_the_whole_write(tmp_path, how):
    folder.write(tmp_path, {"a": "1", "b": "1", "c": "1"}, job="run")
    name = "d" if how == "new" else "b"
    if how in ("new", "edited"):
        (tmp_path / name).write_text("mine")
    elif how == "no manifest":
        (tmp_path / folder.MANIFEST).write_text("{")
    else:
        (tmp_path / name).unlink()
        (tmp_path / name).mkdir() if how == "folder" else (tmp_path / name).symlink_to("c")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not written by convproof"):
        folder.write(tmp_path, {"a": "2", name: "2"}, job="run")
    assert contents(tmp_path) == before


def test_a_failure_while_writing_leaves_the_last_report(tmp_path):
    def full(file):
        raise OSError(28, "No space left on device")

    folder.write(tmp_path, {"a": "1"}, job="run")
    with pytest.raises(InputError, match="No space left"):
        folder.write(tmp_path, {"a": "2", "b": full}, job="run")
    assert contents(tmp_path) == {"a": "1"}
    folder.write(tmp_path, {"a": "3"}, job="run")


def test_a_manifest_cannot_remove_a_file_outside_its_folder(tmp_path):
    out = tmp_path / "out"
    folder.write(out, {"a": "1"}, job="run")
    (tmp_path / "mine").write_text("1")
    manifest = json.loads((out / folder.MANIFEST).read_text())
    manifest["jobs"]["run"]["../mine"] = manifest["jobs"]["run"]["a"]
    (out / folder.MANIFEST).write_text(json.dumps(manifest))
    folder.write(out, {"a": "2"}, job="run")
    assert contents(tmp_path) == {"mine": "1", "out/a": "2"}


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="is not a folder"):
        folder.check(tmp_path / "out", ["figures/a.png"])


def test_a_document_gives_its_figures_and_named_tables():
    blocks = [d.Figure("f", "", b"png", b"pdf"), d.Table(["a"], [], "t"), d.Table(["a"], [])]
    files = document_files(d.Document("", blocks))
    assert {*files} == {
        "report.md",
        "report.html",
        "figures/f.png",
        "figures/f.pdf",
        "tables/t.tex",
    }
    assert "(figures/f.png)" in files["report.md"]


def test_what_a_killed_command_left_half_written_is_cleared(tmp_path):
    (tmp_path / ".convproof-staging-x").mkdir()
    (tmp_path / ".convproof-staging-x" / "0").write_text("half a table")
    folder.write(tmp_path, {"a.txt": "a"}, job="run")
    assert not (tmp_path / ".convproof-staging-x").exists()
