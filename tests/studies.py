"""Small study files, written into a test's folder."""

from pathlib import Path

XOR = Path(__file__).parent.parent / "studies" / "xor.toml"
SMALL = """
[data]
builtin = "xor"

[network]
hidden = [3]

[sweep]
eta = [0.001, 0.03, 0.1, 0.5, 3]
seeds = 6
steps = 200
"""


def write(folder, text=SMALL, name="study.toml"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
