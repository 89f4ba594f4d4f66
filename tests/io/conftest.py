import pytest


@pytest.fixture
def write(tmp_path):
    def written(content, name="file.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return written
