import pytest

from convproof.data.source import prepare_dataset


@pytest.fixture
def read(tmp_path):
    """Save text as a file, and read it."""

    def read(text, name="data.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return prepare_dataset(tmp_path / name, **options)

    return read
