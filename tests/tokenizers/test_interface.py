"""What holds for both kinds of tokenizer: keywords, names, and mistakes that are refused."""

import inspect
import pickle
import subprocess
import sys
from collections import Counter
from configparser import ConfigParser
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minigpt_input as mi
from minigpt_input.errors import InputError, SpecialTokenError, WrongTypeError
from tests.support import ROOT

TEXT = "this is a top secret plan, and that is a low, lower, lowest plan. " * 3
TOKENIZERS = [mi.BPETokenizer.train(TEXT, 280), mi.WordTokenizer.train(TEXT)]
both_kinds = pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=["bpe", "words"])
BATCH_METHODS = ["encode_ragged", "encode_batch", "encode_ordinary_batch", "encode_padded"]
TEXT_METHODS = ["encode", "encode_ordinary", "encode_to_numpy", "count_tokens", "pieces"]


@both_kinds
def test_every_method_has_real_keywords_and_help(tokenizer):
    for name, method in inspect.getmembers(type(tokenizer), inspect.isroutine):
        if not name.startswith("_") and callable(method):
            kinds = {each.kind for each in inspect.signature(method).parameters.values()}
            assert inspect.Parameter.VAR_KEYWORD not in kinds, name
            assert inspect.getdoc(getattr(tokenizer, name)), name


def test_a_repr_gives_the_size():
    bpe, words = TOKENIZERS
    assert repr(bpe) == "<BPETokenizer 'bpe' of 280 tokens>"
    assert repr(words) == "<WordTokenizer 'words' of 15 tokens>"


@both_kinds
def test_a_changed_name_is_kept(tokenizer, tmp_path):
    renamed = pickle.loads(pickle.dumps(tokenizer))
    renamed.name = "mine"
    renamed.save(tmp_path / "t.json")
    for copy in (mi.load_tokenizer(tmp_path / "t.json"), pickle.loads(pickle.dumps(renamed))):
        assert (copy.name, copy.fingerprint) == ("mine", tokenizer.fingerprint)


@both_kinds
@pytest.mark.parametrize("method", BATCH_METHODS)
@pytest.mark.parametrize("texts", ["low", "", "low " * 2000, b"low"], ids=range(4))
def test_one_text_is_no_batch(tokenizer, method, texts):
    with pytest.raises(WrongTypeError, match=r"pass \[text\]"):
        getattr(tokenizer, method)(texts)


@both_kinds
@pytest.mark.parametrize("wrong", [b"low", None, 5, ["low"], Path("low.txt")])
def test_what_is_no_text_has_one_exception_type(tokenizer, wrong):
    for method in TEXT_METHODS:
        with pytest.raises(WrongTypeError, match="must be a str"):
            getattr(tokenizer, method)(wrong)
    for method in [*BATCH_METHODS, "encode_stream"]:
        for container in (list, iter):
            with pytest.raises(WrongTypeError, match="must be a str"):
                list(getattr(tokenizer, method)(container(["low", wrong])))


@both_kinds
@pytest.mark.parametrize("wrong", [1.0, True, np.float32(1), np.True_, "1", None])
@pytest.mark.parametrize("others", [0, 1000], ids=["short", "long"])
def test_what_only_equals_an_id_is_refused_even_after_that_id_was_decoded(tokenizer, wrong, others):
    assert tokenizer.decode([1])
    ids = [1] * others + [wrong]
    calls = [
        lambda: tokenizer.decode(ids),
        lambda: tokenizer.decode(tuple(ids)),
        lambda: tokenizer.decode_batch([ids]),
        lambda: tokenizer.decode_single_token_bytes(wrong),
    ]
    if wrong is not None:
        calls.append(lambda: tokenizer.encode_padded(["low"], pad_id=wrong))
    if isinstance(tokenizer, mi.BPETokenizer):
        calls += [
            lambda: tokenizer.decode_bytes(ids),
            lambda: tokenizer.decode_tokens_bytes(ids),
            lambda: tokenizer.decode_with_offsets(ids),
            lambda: list(tokenizer.decode_stream(ids)),
            lambda: tokenizer.is_special_token(wrong),
        ]
    for call in calls:
        with pytest.raises(WrongTypeError, match="integer"):
            call()


@both_kinds
@given(size=st.integers(1, 90), before=st.integers(0, 40), after=st.integers(0, 40))
@pytest.mark.parametrize("secret", ["top secret", "a very " + "long " * 20 + "secret"], ids=len)
def test_a_stream_refuses_a_string_wherever_it_is_cut(tokenizer, secret, size, before, after):
    def stream(text):
        chunks = (text[start : start + size] for start in range(0, len(text), size))
        return np.concatenate([*tokenizer.encode_stream(chunks, disallowed_special={secret})])

    text = "is " * before + secret + " a" * after
    with pytest.raises(SpecialTokenError, match="secret"):
        stream(text)
    harmless = text.replace("secret", "secre t")
    assert stream(harmless).tolist() == tokenizer.encode(harmless)


@both_kinds
def test_bad_padding_is_refused_before_any_text_is_read(tokenizer):
    texts = iter(["low"])
    for options in ({"max_length": 0}, {"padding_side": "up"}, {"truncation_side": None}):
        with pytest.raises(InputError, match=next(iter(options))):
            tokenizer.encode_padded(texts, **options)
    ids, _ = tokenizer.encode_padded([*texts, ""], pad_id=-100, max_length=2**70)
    assert set(ids[1]) == {-100}


def test_word_training_takes_counts_as_weights():
    counts = Counter({"ab": 10**12, "cd": 1, "cd ef": 1, "gh": 0})
    assert mi.WordTokenizer.train(counts, special_tokens=[], vocab_size=1).tokens == ("ab",)
    assert mi.WordTokenizer.train(counts, special_tokens=[], min_frequency=2).tokens == ("ab", "cd")
    assert "gh" not in mi.WordTokenizer.train(counts).tokens
    with pytest.raises(InputError, match="count"):
        mi.WordTokenizer.train({"ab": 0.5})


def test_word_training_reads_paths_and_refuses_their_names(tmp_path):
    (story := tmp_path / "story.txt").write_text(TEXT)
    for texts in (story, [story], mi.Corpus(story)):
        assert mi.WordTokenizer.train(texts).tokens == TOKENIZERS[1].tokens
    for texts in (str(story), [str(story)]):
        with pytest.raises(InputError, match=r"Corpus\("):
            mi.WordTokenizer.train(texts)


def test_words_are_not_saved_under_the_extension_of_ranks(tmp_path):
    with pytest.raises(InputError, match="word-level"):
        TOKENIZERS[1].save(tmp_path / "w.tiktoken")
    assert not [*tmp_path.iterdir()]


def test_the_package_shows_its_version_and_subpackages_and_imports_none_early():
    program = (
        "import sys, minigpt_input as mi; assert 'numpy' not in sys.modules; "
        "assert {'nn', 'data', '__version__'} <= set(dir(mi)); "
        "mi.nn.InputEmbedding, mi.data.Windows, mi.tiktoken.Encoding, mi.errors.InputError"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)
    (setup := ConfigParser()).read(ROOT / "setup.cfg")
    assert setup["metadata"]["version"] in (mi.__version__, "attr: minigpt_input.__version__")
