import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from minigpt_input.files import atomic_writer, write_atomically

KILLED_WRITER = """
import os, sys
from minigpt_input.files import atomic_writer
with atomic_writer(sys.argv[1]) as file:
    file.write(b"half")
    os.kill(os.getpid(), 9)
"""


def test_an_error_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(ZeroDivisionError), atomic_writer(tmp_path / "a") as file:
        file.write(b"%d" % (1 // 0))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}


@pytest.mark.parametrize("next_name", ["a", "b"])
def test_the_next_write_clears_what_a_killed_one_left(tmp_path, next_name):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "a"], check=False)
    assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]
    write_atomically(tmp_path / next_name, b"new")
    assert os.listdir(tmp_path) == [next_name]


def test_partial_files_of_other_programs_stay(tmp_path):
    others = [".film.0123abcd.partial", "a.partial"]
    for name in [*others, ".a.0123abcd.partial"]:
        (tmp_path / name).touch()
    write_atomically(tmp_path / "a", b"")
    assert set(os.listdir(tmp_path)) == {"a", *others}


def test_a_living_writer_is_not_disturbed(tmp_path):
    script = "import sys, minigpt_input.files as f; f.write_atomically(sys.argv[1], b'other')"
    with atomic_writer(tmp_path / "a") as file:
        file.write(b"slow")
        write_atomically(tmp_path / "a", b"quick")
        subprocess.run([sys.executable, "-c", script, tmp_path / "a"], check=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"slow"}


def test_many_threads_write_into_one_folder(tmp_path):
    names = [str(index) for index in range(200)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: write_atomically(tmp_path / name, name.encode()), names))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {n: n for n in names}


def test_the_longest_name_can_be_written(tmp_path):
    path = tmp_path / ("😀" * 63)
    write_atomically(path, b"x")
    assert path.read_bytes() == b"x"


def test_a_link_and_private_permissions_are_kept(tmp_path):
    (tmp_path / "a").touch(0o600)
    (tmp_path / "link").symlink_to("a")
    write_atomically(tmp_path / "link", b"x")
    assert (tmp_path / "a").read_bytes() == b"x"
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_an_open_stream_is_continued(tmp_path):
    (tmp_path / "log").write_bytes(b"old ")
    with open(tmp_path / "log", "ab") as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "log").read_bytes() == b"old new"


def test_a_name_that_ends_in_a_slash_makes_no_file(tmp_path):
    with pytest.raises(IsADirectoryError):
        write_atomically(f"{tmp_path}/new/", b"")
    assert not os.listdir(tmp_path)
