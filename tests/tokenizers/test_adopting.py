"""Other people's tokenizers give, through our interface, what their own library gives."""

import io
import sys
from pydoc_data.topics import topics

import numpy as np
import pytest

from minigpt_input import BPETokenizer
from minigpt_input.errors import FormatError, InputError, SpecialTokenError, WrongTypeError
from minigpt_input.tokenizers.adopting import as_tokenizer, load_any_tokenizer

TEXT = topics["types"][:6000]
MINE = """
from dataclasses import dataclass
print("loading")

def encode(text):
    return list(text.encode())

def decode(ids):
    return bytes(ids).decode()

@dataclass
class Bytes:
    vocab_size: int = 256
    encode = staticmethod(encode)
    decode = staticmethod(decode)

def make():
    return Bytes()

tok = Bytes()
"""


def word_pieces():
    tokenizers = pytest.importorskip("tokenizers")
    peer = tokenizers.BertWordPieceTokenizer()
    peer.train_from_iterator([TEXT], vocab_size=300, show_progress=False)
    return tokenizers.Tokenizer.from_str(peer.to_str())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "my_bytes.py").write_text(MINE)
    yield tmp_path
    sys.modules.pop("my_bytes", None)


def test_ours_comes_back_as_it_is():
    ours = BPETokenizer.train(TEXT, 300)
    assert as_tokenizer(ours) is ours


def test_tiktoken(gpt2):
    peer = pytest.importorskip("tiktoken").get_encoding("gpt2")
    adopted, text = as_tokenizer(peer), TEXT + "<|endoftext|>"
    assert (adopted.name, adopted.n_vocab, adopted.eot_token) == ("gpt2", 50257, 50256)
    assert adopted.encode_ordinary(text) == gpt2.encode_ordinary(text)
    assert adopted.encode(text, allowed_special="all") == gpt2.encode(text, allowed_special="all")
    with pytest.raises(SpecialTokenError):
        adopted.encode(text)


def test_hugging_face_is_measured_whole_and_left_as_it_was():
    pytest.importorskip("tokenizers")
    peer = word_pieces()
    whole = peer.encode(TEXT, add_special_tokens=False).ids
    peer.enable_truncation(16)
    adopted = as_tokenizer(peer)
    assert adopted.encode(TEXT) == whole
    assert adopted.encode("[SEP]", allowed_special="all") == [adopted.eot_token]
    assert adopted.eot_token not in adopted.encode_ordinary("[SEP]")
    assert len(peer.encode(TEXT)) == 16


def test_transformers():
    transformers = pytest.importorskip("transformers")
    peer = word_pieces()
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=peer, sep_token="[SEP]")
    adopted = as_tokenizer(wrapped)
    assert adopted.encode(TEXT) == peer.encode(TEXT, add_special_tokens=False).ids
    assert (adopted.n_vocab, adopted.eot_token) == (len(wrapped), peer.token_to_id("[SEP]"))
    assert adopted.loses_text


def test_models_that_we_refuse_are_read_by_their_own_library(folder):
    sentencepiece = pytest.importorskip("sentencepiece")
    pytest.importorskip("tokenizers")
    (peer := word_pieces()).save("tokenizer.json")
    for source in ("tokenizer.json", "."):
        assert load_any_tokenizer(source).encode(TEXT) == peer.encode(TEXT).ids
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT.splitlines()),
        model_writer=(model := io.BytesIO()),
        vocab_size=200,
        minloglevel=2,
    )
    (folder / "unigram.model").write_bytes(model.getvalue())
    expected = sentencepiece.SentencePieceProcessor("unigram.model").encode(TEXT)
    assert load_any_tokenizer("unigram.model").encode(TEXT) == expected
    (folder / "tokenizer.json").write_text("{")
    with pytest.raises(FormatError):
        load_any_tokenizer("tokenizer.json")


@pytest.mark.parametrize(
    "source",
    ["my_bytes.py:tok", "my_bytes:tok", "my_bytes.py:make", "my_bytes:Bytes", "my_bytes.py"],
)
def test_names_in_code(source, folder, capsys):
    adopted = load_any_tokenizer(source)
    assert (adopted.name, adopted.encode("é"), adopted.decode([104])) == (source, [195, 169], "h")
    assert capsys.readouterr().out == ""


def test_a_file_does_not_displace_a_library_of_its_name(folder):
    (folder / "json.py").write_text(MINE)
    assert load_any_tokenizer("json.py:tok.encode").encode("a") == [97]
    assert hasattr(sys.modules["json"], "dumps")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("my_bytes.py:nothing", "has no 'nothing'; it has: .*tok"),
        ("absent.py:tok", "absent.py"),
        ("absent:tok", "No module named 'absent'"),
        ("my_bytes:tok.vocab_size", "256 is not a tokenizer"),
    ],
)
def test_a_wrong_name_is_explained(source, message, folder):
    with pytest.raises(InputError, match=message):
        load_any_tokenizer(source)


def test_annotations_may_name_what_only_a_type_checker_imports():
    class Bytes:
        def encode(self, text: Unknown, bos: bool = True) -> Unknown:  # noqa: F821
            return [0] * bos + list(text.encode())

    assert as_tokenizer(Bytes()).encode("hi") == [104, 105]


def test_so_may_those_of_a_function_named_on_the_command_line(folder):
    (folder / "typed.py").write_text("def encode(text: Unknown): return list(text.encode())")
    assert load_any_tokenizer("typed.py:encode").encode("hi") == [104, 105]


def test_a_function_may_return_an_array_but_not_words_or_negative_ids():
    assert as_tokenizer(lambda text: np.array([3, 9])).encode_ragged(["a"]).tolist() == [[3, 9]]
    for function in (str.split, lambda text: [-1], lambda text: 1 / 0):
        with pytest.raises(InputError):
            as_tokenizer(function).encode("a b")
    with pytest.raises(WrongTypeError, match="load_tokenizer"):
        as_tokenizer("gpt2")
