import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import minigpt_input as mi
from minigpt_input.cli import cluster, main
from minigpt_input.errors import InputError
from tests.support import run_command


@pytest.fixture(autouse=True)
def tokenizer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tokenizer = mi.BPETokenizer.train("", 257)
    tokenizer.save("t.json")
    return tokenizer


def prepared(tmp_path, text, *options):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert main(["prepare", "a.txt", "-t", "t.json", "-o", "out", *options]) == 0
    return mi.load_tokenizer("t.json").decode(mi.open_tokens("out")[:]).split("<|endoftext|>")[:-1]


@pytest.mark.parametrize(
    ("separator", "text"),
    [
        (r"\n", "a\nb\n"),
        (r"\n", "a\r\n\r\nb\r\n"),
        (r"\n\n", "a\r\n\r\nb"),
        (r"\r\n", "a\r\nb"),
        (r"\t", "a\tb"),
        (r"\x1e", "a\x1eb"),
        (r"\\n", r"a\nb"),
        (r"\section", r"a\sectionb"),
    ],
)
def test_a_separator_as_typed_in_a_shell(separator, text, tmp_path):
    assert prepared(tmp_path, text, "--separator", separator) == ["a", "b"]


def test_an_ambiguous_separator_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["count", "--separator", r"\newpage"])
    assert r"write \\newpage" in capsys.readouterr().err


def test_json_lines_through_a_pipe():
    lines = (json.dumps({"text": "abc"}) + "\n").encode() * 2
    refused = run_command("count", "-t", "t.json", stdin=lines)
    assert refused.returncode == 1
    assert b"--field text" in refused.stderr and b"--input-format text" in refused.stderr


@pytest.mark.parametrize("command", ["encode", "decode", "explain"])
def test_commands_that_read_one_text_refuse_what_is_none(command, tmp_path, capsys):
    (tmp_path / "a.txt").write_bytes("104 105".encode("utf-16-le"))
    file = ["--file", "a.txt"] if command == "explain" else ["a.txt"]
    assert main([command, "-t", "t.json", *file]) == 1
    assert "--input-format text" in capsys.readouterr().err


@pytest.mark.parametrize("content", ["one two", "one twx"])
def test_a_workers_copy_is_judged_by_its_content(content, tokenizer, tmp_path):
    class OnAnotherMachine(ThreadPoolExecutor):
        def submit(self, *arguments):
            (tmp_path / "a.txt").write_text(content)
            os.utime("a.txt", (0, 0))
            return super().submit(*arguments)

    def prepare(executor):
        shutil.rmtree("out", ignore_errors=True)
        return tokenizer.decode(mi.prepare("a.txt", tokenizer, "out", executor=executor)[:-1])

    def train(executor):
        return mi.BPETokenizer.train(
            mi.Corpus("a.txt"), 259, min_frequency=1, executor=executor
        ).merges

    for job in (prepare, train):
        (tmp_path / "a.txt").write_text("one two")
        expected = job(None)
        with OnAnotherMachine(1) as executor:
            if content == "one two":
                assert job(executor) == expected
            else:
                with pytest.raises(InputError, match="a worker's copy has other content"):
                    job(executor)


def test_a_cluster_with_no_workers_ends_the_command(tmp_path, monkeypatch, capsys):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
    (tmp_path / "a.txt").write_text("one two")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=0, **options) as empty:
        command = ["prepare", "a.txt", "-t", "t.json", "-o", "out"]
        assert main([*command, "--dask", empty.scheduler_address]) == 1
    assert "has had no workers" in capsys.readouterr().err
