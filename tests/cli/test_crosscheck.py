import json

import pytest

from minigpt_input import nn
from minigpt_input.cli import main

torch = pytest.importorskip("torch")
from tests.torch_backend.devices import devices  # noqa: E402

SMALL = ["crosscheck", "--vocab-size", "50", "--dim", "8", "--context-size", "16"]


@devices
def test_it_reports_errors_and_timings(capsys, device):
    assert main([*SMALL, "--device", device, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["device"].startswith(device)
    assert [each["stage"] for each in report["comparisons"]][:2] == ["forward", "gradients"]
    for each in report["comparisons"]:
        assert each["error"] <= each["tolerance"] == 1e-4
        assert {"numpy_seconds", "torch_seconds"} <= each.keys()


def test_a_mismatch_is_a_failure(capsys, monkeypatch):
    right = nn.Embedding.backward
    monkeypatch.setattr(nn.Embedding, "backward", lambda *arguments: right(*arguments) * 2)
    assert main(SMALL) == 1
    assert "gradients      MISMATCH  1.0e+00" in capsys.readouterr().out


@pytest.mark.parametrize("device", ["cuda", "gpu", "meta"])
def test_it_never_falls_back_to_the_cpu(capsys, monkeypatch, device):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert main([*SMALL, "--device", device]) == 1
    output = capsys.readouterr()
    assert output.out == ""
    assert device in output.err


def failing(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


@pytest.mark.parametrize("error", [RuntimeError("no driver\nhint"), AssertionError("no driver")])
def test_cuda_that_is_counted_but_does_not_start_is_an_error(capsys, monkeypatch, error):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", failing(error))
    assert main([*SMALL, "--device", "cuda"]) == 1
    assert "cannot use cuda: it does not start (no driver)" in capsys.readouterr().err


@pytest.mark.parametrize(
    "error",
    [
        torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
    ],
)
def test_running_out_of_memory_is_an_error(capsys, monkeypatch, error):
    monkeypatch.setattr(torch.autograd, "grad", failing(error))
    assert main(SMALL) == 1
    assert f"({error}); use smaller sizes" in capsys.readouterr().err
