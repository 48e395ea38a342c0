import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from minigpt_input.errors import InputError
from minigpt_input.files import locked

HOLDER = """
import sys
from minigpt_input.files import locked
with locked(sys.argv[1]):
    print(flush=True)
    input()
"""


def claim(folder):
    with locked(folder):
        return True


def test_a_second_thread_is_refused_under_any_name(tmp_path):
    (tmp_path / "link").symlink_to("run")
    with locked(tmp_path / "run"), ThreadPoolExecutor(1) as pool:
        for name in ("run", "link", "run"):
            with pytest.raises(InputError, match="another run is writing"):
                pool.submit(claim, tmp_path / name).result()


def test_a_second_process_is_refused_until_the_first_is_killed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match="another run is writing"):
            claim(tmp_path)
        holder.kill()
    assert claim(tmp_path)
    assert not os.listdir(tmp_path)


def test_racing_threads_never_hold_it_together(tmp_path):
    def alone(_):
        try:
            with locked(tmp_path):
                (tmp_path / "mine").mkdir()  # fails if another holder has made it
                (tmp_path / "mine").rmdir()
        except InputError:
            return False
        return True

    with ThreadPoolExecutor(6) as pool:
        assert any(list(pool.map(alone, range(600))))


def test_only_folders_that_were_made_in_vain_are_removed(tmp_path):
    claim(tmp_path / "a" / "b")
    with locked(tmp_path / "kept"):
        (tmp_path / "kept" / "file").touch()
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["kept", "file"]


def test_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        claim(tmp_path / "file")
