import subprocess
import sys

import pytest

from minigpt_input import memory
from minigpt_input.memory import MemoryBudget, NotEnoughMemoryError


def test_a_refusal_gives_both_sizes_and_the_remedy(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 500_000_000)
    budget = MemoryBudget("baking", "bake less")
    budget.check(500_000_000, "one cake")
    with pytest.raises(NotEnoughMemoryError, match=r"two cakes.*1\.2 GB.*500 MB.*bake less"):
        budget.check(1_200_000_000, "two cakes")


def test_a_failed_allocation_gives_the_remedy_too():
    budget = MemoryBudget("baking", "bake less")
    with pytest.raises(NotEnoughMemoryError, match="bake less"), budget.explaining_failure():
        raise MemoryError


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "7000"}),
        ("0::/", {"memory.max": "7000"}),
        ("4:memory:/docker/hidden", {"memory/memory.limit_in_bytes": "7000"}),
    ],
)
def test_a_containers_limit_is_found(line, files, tmp_path, monkeypatch):
    for name, text in (files | {"own": f"1:cpu:/\n{line}"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    assert list(memory._container_limits()) == [7000]
    assert memory.free_memory() == 0 or sys.platform != "linux"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce ulimit -v")
def test_train_says_so_under_ulimit(tmp_path):
    (tmp_path / "dna.txt").write_text("ACGT" * 5_000_000)
    script = (
        "import resource, sys, psutil, numpy; from minigpt_input.cli import main;"
        "limit = psutil.Process().memory_info().vms + 600_000_000;"
        "resource.setrlimit(resource.RLIMIT_AS, (limit, limit)); sys.exit(main(sys.argv[1:]))"
    )
    words = ["train", tmp_path / "dna.txt", "--vocab-size", "300", "-o", tmp_path / "t.json"]
    result = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "would run out of memory" in result.stderr and "a sample" in result.stderr
