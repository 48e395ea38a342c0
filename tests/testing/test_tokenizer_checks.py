import functools
import io
import itertools
import pickle
from pydoc_data.topics import topics

import numpy as np
import pytest
import regex
from hypothesis import strategies as st

from minigpt_input import BPETokenizer, WordTokenizer
from minigpt_input.bpe.textbook import encode_piece, single_bytes
from minigpt_input.errors import InputError
from minigpt_input.formats.encodings import load_encoding
from minigpt_input.testing import TokenizerCheckError, check_tokenizer, tokenizer_checks
from minigpt_input.text.patterns import GPT2_ORIGINAL
from tests.support import shared_path


@functools.cache
def vocabulary():
    shared_path("tiktoken-cache")
    return load_encoding("gpt2")


def encode(text, merge=encode_piece, pattern=GPT2_ORIGINAL):
    pieces = regex.findall(pattern, text)
    return [token_id for piece in pieces for token_id in merge(piece.encode(), vocabulary())]


def decode(ids):
    return b"".join(vocabulary().tokens[token_id] for token_id in ids).decode()


def merging_at(choose):
    """An encoder that merges, each round, at the positions that `choose(ranks)` gives."""

    def merge(piece, table):
        word = list(single_bytes(piece))
        while True:
            ranks = [table.token_ids.get(a + b, np.inf) for a, b in itertools.pairwise(word)]
            if min(ranks, default=np.inf) == np.inf:
                return [table.token_ids[token] for token in word]
            for position in reversed(choose(ranks)):
                word[position : position + 2] = [word[position] + word[position + 1]]

    return functools.partial(encode, merge=merge)


def local_minima(ranks):
    padded = [np.inf, *ranks, np.inf]
    return [place for place, rank in enumerate(ranks) if padded[place] > rank <= padded[place + 2]]


def last_minimum(ranks):
    return [len(ranks) - 1 - ranks[::-1].index(min(ranks))]


def drops_tabs(text):
    return encode(text.replace("\t", ""))


def line_by_line(text):
    return [token_id for line in regex.split(r"(?<=\n)", text) for token_id in encode(line)]


def stdlib_whitespace(text):
    # The standard library's \s also matches U+001C to U+001F.
    pattern = GPT2_ORIGINAL.replace(r"\s", r"[\s\x1c-\x1f]").replace(r"\S", r"[^\s\x1c-\x1f]")
    return encode(text, pattern="(?V1)" + pattern)


BROKEN = {
    "drops tabs": drops_tabs,
    "merges all local minima": merging_at(local_minima),
    "collapses runs from the right": merging_at(last_minimum),
    "encodes line by line": line_by_line,
    "uses stdlib whitespace": stdlib_whitespace,
}


def failures_of(*arguments, **options):
    with pytest.raises(TokenizerCheckError) as caught:
        check_tokenizer(*arguments, **options)
    return {failure.check: failure for failure in caught.value.failures}


def to_bytes(text):
    return text.encode()


def from_bytes(ids):
    return bytes(ids).decode()


@pytest.mark.parametrize("name", BROKEN)
def test_catches_a_broken_tokenizer_and_shrinks_the_text(name):
    vocabulary()
    broken = BROKEN[name]
    text = failures_of(broken, decode, encode)["reference"].text
    assert broken(text) != encode(text)
    assert len(text) <= 8
    for place in range(len(text)):
        shorter = text[:place] + text[place + 1 :]
        assert broken(shorter) == encode(shorter)


def test_the_harness_of_the_broken_tokenizers_passes_when_it_merges_rightly():
    vocabulary()
    right = merging_at(lambda ranks: [ranks.index(min(ranks))])
    assert check_tokenizer(right, decode, encode, max_seconds=2) > 100


def test_setting_up_does_not_use_up_the_time(monkeypatch):
    make, clock = tokenizer_checks.SearchTexts, [0]

    def make_slowly(*arguments):
        clock[0] += 9
        return make(*arguments)

    monkeypatch.setattr(tokenizer_checks, "effort", lambda: clock[0])
    monkeypatch.setattr(tokenizer_checks, "SearchTexts", make_slowly)
    assert check_tokenizer(str.encode, None, max_seconds=1, max_length=50, max_examples=5) > 0


def test_the_report_names_the_check_the_text_and_the_result():
    with pytest.raises(AssertionError) as caught:
        check_tokenizer(
            lambda text: to_bytes(text.replace("\t", "")), from_bytes, to_bytes, max_examples=100
        )
    assert str(caught.value) == (
        "round trip fails on '\\t': IDs [] decode to ''\n"
        "reference fails on '\\t': encode gives [] and the reference gives [9]\n\n"
        "A test to paste:\n\n"
        "def test_round_trip():\n"
        "    text = '\\t'\n"
        "    assert decode(encode(text)) == text"
    )
    assert pickle.loads(pickle.dumps(caught.value)).failures == caught.value.failures


def test_a_tokenizer_that_remembers_its_last_text_is_not_deterministic():
    last = [""]

    def leaky(text):
        carried, last[0] = last[0].endswith("\n"), text
        return [0] * carried + list(to_bytes(text))

    assert list(failures_of(leaky, None)) == ["determinism"]


def test_a_random_fault_is_reported():
    generator = np.random.default_rng(0)
    assert "determinism" in failures_of(lambda text: [int(generator.random() < 0.05)], None)


def test_exceptions_count_as_failures():
    failure = failures_of(lambda text: text.encode("ascii"), from_bytes)["round trip"]
    assert len(failure.text) == 1
    assert "UnicodeEncodeError" in failure.detail
    failure = failures_of(to_bytes, lambda ids: bytes(ids).decode("ascii"), max_examples=50)
    assert "UnicodeDecodeError" in failure["round trip"].detail


def test_examples_are_tried_and_shrunk():
    document = "Some text. " * 2000 + "<pad>" + " More text." * 2000
    found = failures_of(
        lambda text: to_bytes(text.replace("<pad>", "")),
        from_bytes,
        examples=[document],
        max_examples=1,
    )
    assert found["round trip"].text == "<pad>"


def test_arrays_and_a_strategy_of_ones_own():
    def as_array(text):
        return np.frombuffer(text.lower().encode(), np.uint8)

    assert check_tokenizer(as_array, from_bytes, texts=st.sampled_from(["a", "b"])) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "gpt2"}, "reference must be a function"),
        ({"texts": ["a"]}, "examples="),
        ({"max_examples": 0}, "max_examples"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        check_tokenizer(to_bytes, from_bytes, **options)


def test_examples_are_read_from_a_path_and_a_files_name_is_refused(tmp_path):
    (story := tmp_path / "story.txt").write_text("a rare word: quokka")

    def encode(text):
        return text.replace("quokka", "").encode()

    with pytest.raises(TokenizerCheckError, match="'quokka'"):
        check_tokenizer(encode, lambda ids: bytes(ids).decode(), examples=[story], max_examples=1)
    with pytest.raises(InputError, match=r"Corpus\("):
        check_tokenizer(encode, None, examples=[str(story)])


# No false alarms

TEXT = topics["types"][:8000]
QUICKLY = {"max_length": 2000, "max_seconds": 2, "max_examples": 200}


def test_a_pass_is_an_int_that_says_what_it_covered():
    covered = check_tokenizer(to_bytes, from_bytes, examples=["ab", "c"], search=False)
    assert (covered, f"{covered}", covered.longest) == (2, "2", 2)
    assert str(covered).startswith("2 texts passed, of up to 2 characters\nchecks: round trip")
    assert pickle.loads(pickle.dumps(covered)).kinds == {"your examples": 2}


def test_ours_pass_with_all_that_they_offer():
    covered = check_tokenizer(BPETokenizer.train(TEXT, 400), **QUICKLY)
    assert {"special tokens", "batch", "stream", "offsets", "saving"} <= set(covered.checks)
    assert covered.refused
    assert "whole text" in check_tokenizer(WordTokenizer.train(TEXT), **QUICKLY).checks


def test_tiktoken_passes_against_ours(gpt2):
    peer = pytest.importorskip("tiktoken").get_encoding("gpt2")
    assert "reference" in check_tokenizer(peer, reference=gpt2, **QUICKLY).checks
    # Its encode_to_numpy alone refuses a lone surrogate.
    assert check_tokenizer(peer, examples=["a\ud800"], search=False)


@pytest.mark.parametrize("kind", ["ByteLevelBPE", "BertWordPiece", "SentencePieceUnigram"])
def test_hugging_faces_pass(kind):
    tokenizers, transformers = (
        pytest.importorskip("tokenizers"),
        pytest.importorskip("transformers"),
    )
    trainee = getattr(tokenizers, f"{kind}Tokenizer")()
    options = {"unk_token": "[UNK]"} if "Unigram" in kind else {}
    trainee.train_from_iterator(
        [TEXT], 300, special_tokens=["[UNK]"], show_progress=False, **options
    )
    peer = tokenizers.Tokenizer.from_str(trainee.to_str())
    for one in (peer, transformers.PreTrainedTokenizerFast(tokenizer_object=peer)):
        checks = check_tokenizer(one, **QUICKLY).checks
        assert {"batch", "offsets", "saving"} <= set(checks)
        assert ("round trip" in checks) == (kind == "ByteLevelBPE")
    peer.enable_truncation(64)
    assert failures_of(peer)


def test_sentencepiece_passes_but_for_its_marker():
    sentencepiece = pytest.importorskip("sentencepiece")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT.splitlines()),
        model_writer=(model := io.BytesIO()),
        vocab_size=400,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    peer = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    assert failures_of(peer.encode, peer.decode)["round trip"].text == "▁"
    assert "round trip" in check_tokenizer(peer, characters="▁".__ne__, **QUICKLY).checks


def test_a_tokenizer_that_knows_none_of_the_words_is_not_constant():
    assert check_tokenizer(lambda text: [int(word == "quokka") for word in text.split()], None)


def test_only_a_special_spelling_may_be_refused():
    def refusing(text):
        if "@@END@@" in text:
            raise ValueError("not allowed")
        return to_bytes(text)

    options = {"examples": ["a @@END@@", "b"], "search": False}
    assert failures_of(refusing, from_bytes, **options)["round trip"].text == "@@END@@"
    assert check_tokenizer(refusing, from_bytes, special_tokens=["@@END@@"], **options).refused == 1


def test_a_reference_that_never_answers_is_no_pass():
    with pytest.raises(InputError, match="ZeroDivisionError"):
        check_tokenizer(to_bytes, from_bytes, lambda text: 1 / 0, **QUICKLY)


def test_special_tokens_may_be_tokens_or_text_beside_a_reference_object():
    ours = BPETokenizer.train(TEXT, 300, special_tokens=["<a>", "<b>"])
    for allowed in ((), {"<a>"}, "all"):
        encode = functools.partial(ours.encode, allowed_special=allowed, disallowed_special=())
        assert check_tokenizer(encode, ours.decode, ours, examples=["x<a>y<b>"], search=False)
