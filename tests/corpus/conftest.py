from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def write():
    def write(name, content):
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write
