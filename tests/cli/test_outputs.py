"""No command's output destroys an input or another run's result."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from pydoc_data.topics import topics

import pytest

import minigpt_input as mi
from minigpt_input.cli import COMMANDS, build_parser, main
from minigpt_input.files import locked

TEXT = "\n".join(topics.values())[:20_000]
SMALL_MODEL = "--dim 8 --heads 1 --layers 1 --steps 1 --context-size 8"
# Each command that writes one file, reading c.txt where it reads text, and a suffix that it takes.
WRITERS = {
    "train c.txt --vocab-size 260": ".json",
    "encode -t t.json c.txt": ".ids",
    "decode -t t.json ids.txt": ".txt",
    "convert t.json": ".json",
    "explain -t t.json -f ids.txt": ".html",
    "plot compression -t t.json c.txt": ".svg",
    "plot merges -t t.json": ".svg",
    "plot positions run/model.safetensors": ".svg",
    "sweep c.txt --vocab-size 260": ".svg",
    "ngram c.txt -t t.json": ".safetensors",
    "hmm text c.txt -t t.json --steps 1": ".safetensors",
    "hmm fit-tagger tagged.txt": ".safetensors",
    "vectors c.txt -t t.json --dim 4 --epochs 1": ".vec",
    "query convert v.vec": ".vec",
    "query plot v.vec oak elm ash": ".svg",
}


def run(line):
    return main(shlex.split(line))


def shell(line):
    command = f"{shlex.quote(sys.executable)} -m minigpt_input {line}"
    return subprocess.run(command, shell=True, capture_output=True, text=True, check=False)


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("original"))
        Path("corpus/deep").mkdir(parents=True)
        for name in ("c.txt", "corpus/deep/a.txt"):
            Path(name).write_text(TEXT)
        Path("ids.txt").write_text("72 105")
        Path("tagged.txt").write_text("oaks_NOUN grow_VERB\n")
        Path("v.vec").write_text("3 2\noak 1 0\nelm 0 1\nash 1 1\n")
        tokenizer = mi.BPETokenizer.train(TEXT, 300)
        tokenizer.save("t.json")
        tokenizer.save("pair", "gpt2")
        assert run(f"fit c.txt -t t.json -o run {SMALL_MODEL}") == 0
        assert run("prepare c.txt -t t.json -o tokens") == 0
    return folder


@pytest.fixture(autouse=True)
def folder(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "copy"))


@pytest.fixture
def refused(capsys):
    def check(line, reason):
        before = everything()
        assert run(line) == 1
        assert reason in capsys.readouterr().err
        assert everything() == before

    return check


def test_every_command_that_writes_is_tried():
    def writes(parser):
        children = [each.choices for each in parser._actions if isinstance(each.choices, dict)]
        parsers = [child for choices in children for child in choices.values()]
        return "-o" in parser._option_string_actions or any(
            map(writes, filter(lambda child: hasattr(child, "_actions"), parsers))
        )

    writers = {name for name in COMMANDS if writes(build_parser([name]))}
    assert writers == {line.split()[0] for line in WRITERS} | {
        "fit",
        "prepare",
        "export",
        "seq2seq",
    }


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(("line", "suffix"), WRITERS.items())
def test_no_input_is_lost_through_a_link(refused, line, suffix, link):
    for index, name in enumerate(filter(os.path.isfile, line.split())):
        link(name, f"link{index}{suffix}")
        refused(f"{line} -o link{index}{suffix}", "would be lost")


@pytest.mark.parametrize("line", WRITERS)
@pytest.mark.parametrize(
    "result",
    [
        "run/tokenizer.json",
        "run/model.safetensors",
        "tokens/manifest.json",
        "tokens/tokenizer.json",
    ],
)
def test_no_result_is_lost(refused, line, result):
    refused(f"{line} -o {result}", "belongs with")


@pytest.mark.parametrize(
    "line",
    [
        "train corpus --vocab-size 260 -o corpus/deep/a.txt",
        "train 'corpus/**/*.txt' --vocab-size 260 -o corpus/deep/../deep/a.txt",
        "train c.txt --base t.json --vocab-size 310 -o t.json",
        "vectors corpus -o corpus/deep/a.txt",
        "encode -t pair --text hi -o pair/merges.txt",
        "decode -t pair/merges.txt --ids 1 -o pair/vocab.json",
        "convert pair --format gpt2 -o pair",
        "fit c.txt --init run -o run --steps 2",
    ],
)
def test_inputs_that_are_not_named_directly(refused, line):
    refused(line, "is an input too")


@pytest.mark.parametrize("line", ["train --vocab-size 260", "encode -t t.json", "vectors"])
def test_standard_input_is_an_input(line):
    assert "is an input too (standard input)" in shell(f"{line} -o c.txt < c.txt").stderr
    assert Path("c.txt").read_text() == TEXT


@pytest.mark.parametrize("line", ["encode -t t.json ids.txt", "decode -t t.json < ids.txt"])
def test_a_file_is_not_appended_to_while_it_is_read(line):
    assert "where the output goes" in shell(f"{line} >> ids.txt").stderr
    assert Path("ids.txt").read_text() == "72 105"


@pytest.mark.parametrize("result", ["run", "run/", "tokens/"])
@pytest.mark.parametrize("line", ["train ids.txt --vocab-size 260", "convert other.json"])
def test_a_folder_keeps_its_tokenizer(refused, line, result):
    mi.BPETokenizer.train("aaaa", 258).save("other.json")
    refused(f"{line} -o {result}", "belongs with")
    refused(f"convert other.json --format gpt2 -o {result}", "would still give")


@pytest.mark.parametrize(
    "line",
    [
        "train c.txt --vocab-size 260",
        "convert t.json",
        "prepare c.txt -t t.json",
        "export tokens --format llmc",
        f"fit c.txt -t t.json {SMALL_MODEL}",
    ],
)
def test_a_folder_in_use_is_left_alone(refused, line):
    with locked("busy"):
        refused(f"{line} -o busy", "another run is writing")


@pytest.mark.parametrize(
    "line", [f"fit corpus -t t.json {SMALL_MODEL}", "prepare corpus -t t.json"]
)
def test_a_run_inside_its_own_input_folder_can_be_repeated(line):
    assert run(f"{line} -o corpus/out") == run(f"{line} -o corpus/out") == 0


@pytest.mark.parametrize(("line", "suffix"), WRITERS.items())
def test_an_earlier_output_is_replaced_and_a_killed_runs_remains_are_cleared(line, suffix):
    Path(f"out{suffix}").write_text("old")
    Path(f".out{suffix}.minigpt_0123abcd.partial").touch()
    assert run(f"{line} -o out{suffix}") == 0
    assert Path(f"out{suffix}").read_bytes() != b"old"
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    "line", [line for line in WRITERS if WRITERS[line] not in (".svg", ".html")]
)
def test_dev_stdout_appends_the_file_and_no_summary(line):
    Path("log").write_text("earlier\n")
    assert shell(f"{line} -o /dev/stdout >> log").returncode == run(f"{line} -o file") == 0
    assert Path("log").read_bytes() == b"earlier\n" + Path("file").read_bytes()


def test_an_output_that_cannot_be_written_is_refused_before_the_work(refused, monkeypatch):
    monkeypatch.delattr(mi.BPETokenizer, "train")
    refused("train c.txt --vocab-size 260 -o c.txt/t.json", "Not a directory")
