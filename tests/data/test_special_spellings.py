"""A special token's text in a corpus, and the token that ends each document."""

import json

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.cli import main
from minigpt_input.data import folder_writer, job
from minigpt_input.data.special_spellings import SpecialSpellings, encode_documents
from minigpt_input.errors import InputError, MiniGPTWarning, SpecialTokenError
from tests.support import run_command

END, START, TURN, STRIKE = 256, 257, 258, 259
CHATS = [f"<|im_start|>{word}<|turn|>" for word in ("a", "bc", "d")]


@pytest.fixture(scope="module")
def chat():
    specials = ["<|endoftext|>", "<|im_start|>", "<|turn|>", "<s>"]
    return mi.BPETokenizer.train("", 260, special_tokens=specials)


@pytest.fixture
def records(tmp_path):
    def records(texts):
        lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        (tmp_path / "records.jsonl").write_text(lines)
        return tmp_path / "records.jsonl"

    return records


@pytest.mark.parametrize(
    "texts",
    [CHATS, CHATS[:1], ["", " ", "", "plain", *CHATS[:2]], ["User: hello<|turn|>" * 30]],
    ids=["several", "one record", "blank records", "one long text"],
)
def test_chat_records_stop_the_run_before_any_encoding(texts, chat, records, tmp_path, monkeypatch):
    monkeypatch.setattr(folder_writer, "encode_task", None)
    with pytest.raises(SpecialTokenError, match=r"such as '<\|.*special='token'.*special='text'"):
        mi.prepare(records(texts), chat, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(SpecialTokenError):
        encode_documents(texts, chat)


def test_the_choice_is_followed_and_stored(chat, records, tmp_path):
    path = records(CHATS[:2])
    tokens = mi.prepare(path, chat, tmp_path / "token", special="token")
    assert list(tokens) == [START, 97, TURN, END, START, 98, 99, TURN, END]
    text = mi.prepare(path, chat, tmp_path / "text", special="text", end_of_text=False)
    assert bytes(list(text)) == "".join(CHATS[:2]).encode()
    assert tokens.manifest.special_spellings == text.manifest.special_spellings == 4
    with pytest.raises(InputError, match="made with special='token', not 'text'"):
        mi.prepare(path, chat, tmp_path / "token", special="text")
    for wrong in ("all", True, {"<s>"}):
        with pytest.raises(InputError, match="special must be"):
            mi.prepare(path, chat, tmp_path / "new", special=wrong)


@pytest.mark.parametrize(
    ("texts", "count"),
    [
        (["it was <s>cheap"], 1),
        (["<s>old", "new"], 1),
        (["a <", "s> b", "<s><s>"], 2),
        (["a page"] * 100 + CHATS * 100, 600),
    ],
    ids=["a lone page", "half", "across documents", "late"],
)
def test_stray_tokens_stay_text_and_are_counted(texts, count, chat, records, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "TASK_BYTES", 2000)
    tokens = mi.prepare(records(texts), chat, tmp_path / "out", end_of_text=False)
    assert bytes(list(tokens)) == "".join(texts).encode()
    assert tokens.manifest.special_spellings == count
    with pytest.warns(MiniGPTWarning, match=f"^{count} spelling"):
        assert encode_documents(texts, chat).values.tolist() == list(tokens)


def test_tokens_of_several_styles_are_counted():
    tokenizer = mi.BPETokenizer.train("", 260, special_tokens=["<s>", "<s>>", "</s>", "[INST]"])
    assert SpecialSpellings(tokenizer).count(["<s>>[INST] [x] <b></s>", "[INST"]) == 3
    assert SpecialSpellings(mi.BPETokenizer.train("", 256, special_tokens=[])).count(["<s>"]) == 0


def test_tokens_in_a_long_text_equal_tiktokens(gpt2, tmp_path, monkeypatch):
    reference = pytest.importorskip("tiktoken").get_encoding("gpt2")
    monkeypatch.setattr(job, "TASK_BYTES", 1000)
    text = "".join(f"story {index} <|endoftext|>" for index in range(900))
    (tmp_path / "a.txt").write_text(text)
    corpus = mi.Corpus(tmp_path / "a.txt", separator=None)
    tokens = mi.prepare(corpus, gpt2, tmp_path / "out", special="token", end_of_text=False)
    assert list(tokens) == reference.encode(text, allowed_special="all")
    assert tokens.manifest.special_spellings == 900


def test_the_command_asks_in_its_own_words_and_counts(chat, records, tmp_path):
    chat.save(tmp_path / "chat.json")
    words = ["prepare", "--field", "text", "-t", tmp_path / "chat.json", "-o", tmp_path / "out"]
    lines = records(CHATS).read_bytes()
    stopped = run_command(*words, stdin=lines)
    assert stopped.returncode == 1
    assert b"--special token" in stopped.stderr and b"--special text" in stopped.stderr
    words += ["--special", "token", "--end-of-text", "<s>"]
    assert b"6 spelling(s)" in run_command(*words, stdin=lines).stdout
    assert json.loads(run_command(*words, "--json", stdin=lines).stdout)["special_spellings"] == 6
    assert mi.open_tokens(tmp_path / "out").document(0).tolist() == [START, 97, TURN, STRIKE]


@pytest.mark.parametrize(
    ("given", "ending"),
    [
        ("<|turn|>", [TURN]),
        (TURN, [TURN]),
        (np.uint16(TURN), [TURN]),
        ("\n", [10]),
        (0, [0]),
        (1, [1]),
        (True, [END]),
        (np.False_, []),
    ],
)
def test_end_of_text_as_text_or_id(given, ending, chat, records, tmp_path):
    tokens = mi.prepare(records(["a", "b"]), chat, tmp_path / "out", end_of_text=given)
    assert list(tokens) == [97, *ending, 98, *ending]
    assert tokens.end_of_text == (ending[0] if ending else None)


@pytest.mark.parametrize("wrong", ["</s>", "", "False", 260, -1, 2**70, 1.0, None, [TURN]])
def test_end_of_text_must_be_one_token(wrong, chat, records, tmp_path):
    with pytest.raises(InputError, match="end_of_text must be"):
        mi.prepare(records(["a"]), chat, tmp_path / "out", end_of_text=wrong)


def test_an_unknown_word_does_not_end_documents(records, tmp_path):
    words = mi.WordTokenizer.train("a b.", special_tokens=["<|unk|>"])
    assert list(mi.prepare(records(["b"]), words, tmp_path / "out", end_of_text=".")) == [2, 0]
    with pytest.raises(InputError, match="'stop' is not"):
        mi.prepare(records(["b"]), words, tmp_path / "other", end_of_text="stop")


def test_the_commands_end_of_text(records, tmp_path, capsys):
    mi.BPETokenizer.train("", 257, special_tokens=["</s>"]).save(tmp_path / "t.json")
    words = f"prepare {records(['a'])} -t {tmp_path}/t.json -o {tmp_path}/out".split()
    assert main(words) == 1
    message = capsys.readouterr().err
    assert "with --end-of-text" in message and "pass --no-end-of-text" in message
    assert "'</s>'" in message
    with pytest.raises(SystemExit):
        main([*words, "--end-of-text", "0", "--no-end-of-text"])
    assert main([*words, "--end-of-text", "0"]) == 0
    assert list(mi.open_tokens(tmp_path / "out")) == [97, 0]
    assert main([*words[:-1], str(tmp_path / "lines"), "--end-of-text", r"\n"]) == 0
    assert list(mi.open_tokens(tmp_path / "lines")) == [97, 10]
