import hashlib
import json
import shutil
from pathlib import Path

import pytest

from convproof.base.errors import InputError
from convproof.report.formats import document as d
from convproof.report.output import manifest
from convproof.report.output.folder import Default, Folder
from convproof.report.output.job import Job
from convproof.report.output.publish import document_files


def contents(path):
    files = (file for file in path.rglob("*") if file.is_file() and file.name[0] != ".")
    return {file.relative_to(path).as_posix(): file.read_text() for file in files}


def write(out, files, command="run", source="input", *proved, **job):
    return Folder(out, Job(command, [source], **job), files).write(files, *proved)


def prove(out, subject, **strengths):
    """Each proof holds its subject and its strength."""
    files = {f"{name}.py": f"{subject}{x}" for name, x in strengths.items()}
    strengths = {f"{name}.py": x for name, x in strengths.items()}
    return write(out, files, "check", "input", subject, strengths, precious=["*.py"])


def test_a_job_replaces_and_removes_only_its_own_files(tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    write(tmp_path, {"a": "1", "figures/old": b"1", "edited": "1"})
    write(tmp_path, {"other": lambda file: file.write(b"1")}, "edges")
    (tmp_path / "edited").write_text("mine")
    write(tmp_path, {"a": "2 \udcff"})
    assert contents(tmp_path) == {"notes.md": "mine", "edited": "mine", "a": "2 ?", "other": "1"}


@pytest.mark.parametrize("how", ["new", "edited", "link", "folder"])
def test_a_users_file_stops_the_whole_write(tmp_path, how):
    write(tmp_path, {"a": "1", "b": "1", "c": "1"})
    name = "d" if how == "new" else "b"
    if how in ("new", "edited"):
        (tmp_path / name).write_text("mine")
    else:
        (tmp_path / name).unlink()
        (tmp_path / name).mkdir() if how == "folder" else (tmp_path / name).symlink_to("c")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not written by convproof"):
        write(tmp_path, {"a": "2", name: "2"})
    assert contents(tmp_path) == before


def test_a_failure_while_writing_leaves_the_last_report(tmp_path):
    def full(file):
        raise OSError(28, "No space left on device")

    write(tmp_path, {"a": "1"})
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path, {"a": "2", "b": full})
    assert contents(tmp_path) == {"a": "1"}
    write(tmp_path, {"a": "3"})


def test_a_manifest_cannot_remove_a_file_outside_its_folder(tmp_path):
    out = tmp_path / "out"
    write(out, {"a": "1"})
    (tmp_path / "mine").write_text("1")
    listed = json.loads((out / manifest.NAME).read_text())
    listed["jobs"][0]["files"]["../mine"] = listed["jobs"][0]["files"]["a"]
    (out / manifest.NAME).write_text(json.dumps(listed))
    write(out, {"a": "2"})
    assert contents(tmp_path) == {"mine": "1", "out/a": "2"}


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="is not a folder"):
        Folder(tmp_path / "out", Job("run", []), ["figures/a.png"])


def test_a_document_gives_its_figures_and_named_tables():
    blocks = [
        d.Figure("f", "", lambda: d.Images(b"png", b"pdf")),
        d.Table(["a"], [], "t"),
        d.Table(["a"], []),
    ]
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
    write(tmp_path, {"a.txt": "a"})
    assert not (tmp_path / ".convproof-staging-x").exists()


@pytest.mark.parametrize("job", [("run", "other input"), ("check", "input")])
def test_another_jobs_file_is_refused_before_the_work(tmp_path, job):
    write(tmp_path, {"a": "1"})
    with pytest.raises(InputError, match="another job: run on input"):
        Folder(tmp_path, Job(job[0], [job[1]]), ["a"])


def test_an_input_is_neither_replaced_nor_removed(tmp_path):
    write(tmp_path, {"a": "1", "b": "1"})
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path, {"a": "2", "b": "2"}, reads=[tmp_path / "b"])
    write(tmp_path, {"a": "2"}, reads=[tmp_path / "b"])
    assert contents(tmp_path) == {"a": "2", "b": "1"}


def test_a_job_is_known_after_its_folder_moves_with_or_without_the_input(tmp_path):
    write(tmp_path / "one/out", {"a": "1"}, "run", tmp_path / "one/input")
    (tmp_path / "one").rename(tmp_path / "two")
    write(tmp_path / "two/out", {"a": "2"}, "run", tmp_path / "two/input")
    (tmp_path / "two/out").rename(tmp_path / "out")
    write(tmp_path / "out", {"a": "3"}, "run", tmp_path / "two/../two/input")
    assert contents(tmp_path) == {"out/a": "3"}
    assert str(tmp_path) not in (tmp_path / "out" / manifest.NAME).read_text()


def test_a_proof_gives_way_only_to_one_as_strong(tmp_path):
    assert prove(tmp_path, "s", a=2)
    assert not prove(tmp_path, "s", a=1)
    assert not prove(tmp_path, "s")
    assert contents(tmp_path) == {"a.py": "s2"}
    assert prove(tmp_path, "s", a=3)
    assert contents(tmp_path) == {"a.py": "s3"}
    assert prove(tmp_path, "s", a=1, b=1)
    assert prove(tmp_path, "t", a=9)
    kept = {"earlier/a.py": "s3", "earlier/a-2.py": "s1", "earlier/b.py": "s1"}
    assert contents(tmp_path) == {"a.py": "t9"} | kept


def test_a_taken_default_gets_a_new_name_and_is_found_again(tmp_path):
    def place(source, command="run"):
        write(out := Default(tmp_path, "x"), {command: source}, command, source)
        return Path(out).name

    (tmp_path / "x").mkdir()
    (tmp_path / "x/report.md").write_text("checked out")
    assert [place("a"), place("b"), place("b", "edges"), place("a")] == ["x-2", "x-3", "x-3", "x-2"]
    shutil.rmtree(tmp_path / "x")
    assert [place("b"), place("c")] == ["x-3", "x"]
    (tmp_path / "x-3/run").write_text("edited")
    assert [place("b"), place("b")] == ["x-4", "x-4"]


def test_jobs_that_start_together_end_in_different_default_folders(tmp_path):
    started = {x: Folder(Default(tmp_path, "x"), Job("pick", [x]), ["model"]) for x in "ab"}
    for source, folder in started.items():
        folder.write({"model": source})
    assert contents(tmp_path) == {"x/model": "a", "x-2/model": "b"}


def test_an_interrupted_job_keeps_its_default_folder(tmp_path):
    places = [Folder(Default(tmp_path, "x"), Job("run", [x]), ["a"]).reserve() for x in "abba"]
    assert [path.name for path in places] == ["x", "x-2", "x-2", "x"]


@pytest.mark.parametrize("left", [b"", bytes(300), b'{"format": 2, "jo'])
def test_a_damaged_manifest_blocks_nothing_and_loses_nothing(tmp_path, left):
    write(tmp_path / "x", {"same": "1", "edited": "1", "emptied": "1", "zeroed": "1"})
    damage = {manifest.NAME: left, "edited": b"mine", "emptied": b"", "zeroed": bytes(9)}
    for name, content in damage.items():
        (tmp_path / "x" / name).write_bytes(content)
    files = {"same": "1", "edited": "2", "emptied": "2", "zeroed": "2"}
    write(Default(tmp_path, "x"), files)
    assert contents(tmp_path / "x") == files | {"earlier/edited": "mine"}


def test_a_manifest_of_format_1_still_vouches_and_a_later_one_is_refused(tmp_path):
    (out := tmp_path / "x").mkdir()
    for name in ("a", "old", "proof.py", "edges"):
        (out / name).write_text("1")
    one = [hashlib.sha256(b"1").hexdigest()]
    jobs = {"run": {"a": one, "old": one, "proof.py": one}, "edges": {"edges": one}}
    (out / manifest.NAME).write_text(json.dumps({"format": 1, "jobs": jobs}))
    write(Default(tmp_path, "x"), {"a": "2"}, precious=["*.py"])
    assert contents(out) == {"a": "2", "edges": "1", "earlier/proof.py": "1"}
    with pytest.raises(InputError, match="another job"):
        write(out, {"a": "3"}, "run", "other input")
    write(out, {"edges": "2"}, "edges")
    (out / manifest.NAME).write_text('{"format": 3}')
    with pytest.raises(InputError, match="later release"):
        write(out, {"new": "1"})
