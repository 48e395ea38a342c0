"""Training over characters, and going on from a base with another pattern."""

from collections import Counter
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import BPETokenizer, load_tokenizer
from minigpt_input.bpe import textbook
from minigpt_input.errors import InputError
from tests.formats.character_models import mistral_path, on_every_route, texts
from tests.support import corpus_text, run_command

LINES = r"[^\n]+|\n"


@pytest.fixture(scope="module")
def trained():
    text = corpus_text("prose")[:20_000] + corpus_text("cjk")[:5000] + "▁a <0x41>" * 50
    return BPETokenizer.train(text, 1200, alphabet="characters", pattern=r" ?\S+|\s")


@given(st.text("ab中文é \n", max_size=60), st.sampled_from(["smallest_ids", "first_seen"]))
def test_merges_are_the_textbooks(text, tie_break):
    tokenizer = BPETokenizer.train(text, 300, alphabet="characters", tie_break=tie_break)
    alphabet = sorted(each.encode() for each, count in Counter(text).items() if count >= 2)
    known = {token: token_id for token_id, token in enumerate(alphabet, 256)}
    words = Counter(
        tuple(stretch)
        for piece in tokenizer.pieces(text)
        for is_known, stretch in groupby(map(str.encode, piece.decode()), known.__contains__)
        if is_known
    )
    steps = textbook.training_steps(words, 43 - len(known), tie_break=tie_break, known=known)
    assert tokenizer.merges == ([step.winner for step in steps] if known else [])
    assert tokenizer.vocabulary.tokens[256 : 256 + len(known)] == alphabet


@given(text=texts)
def test_every_text_comes_back(trained, text):
    assert trained.decode(on_every_route(trained, text)) == text


def test_tokenizers_and_transformers_load_it(trained, tmp_path):
    transformers = pytest.importorskip("transformers")
    trained.save(tmp_path)
    assert load_tokenizer(tmp_path).fingerprint == trained.fingerprint
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert theirs.eos_token_id == trained.eot_token == 1199

    @given(texts)
    def check(text):
        assert theirs.encode(text) == trained.encode(text)
        assert theirs.decode(trained.encode(text)) == text

    check()


def test_characters_leave_room_for_merges():
    tokenizer = BPETokenizer.train(corpus_text("cjk")[:20_000], 357, alphabet="characters")
    assert (tokenizer.n_vocab, len(tokenizer.merges)) == (357, 50)


def test_truncating_keeps_the_alphabet(trained):
    fewest = trained.n_vocab - len(trained.merges)
    assert trained.truncated(fewest + 5).merges == trained.merges[:5]
    with pytest.raises(InputError, match="vocab_size"):
        trained.truncated(fewest - 1)


def test_going_on_from_mistral_adds_characters_and_keeps_its_ids():
    pytest.importorskip("mistral_common")
    base = load_tokenizer(str(mistral_path()))
    extended = BPETokenizer.train("𠀀𠀁\n" * 5, base.n_vocab + 4, base=base)
    assert extended.encode("\n𠀀𠀁")[-1] == base.n_vocab + 2
    text = corpus_text("code")[:20_000]
    assert extended.encode_ordinary(text) == base.encode_ordinary(text)
    with pytest.raises(InputError, match="no merge comes after the last character"):
        base.truncated(20_000)


@pytest.mark.parametrize("alphabet", ["bytes", "characters"])
def test_a_new_pattern_gives_tokens_that_span_words(alphabet, tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    text = corpus_text("prose")[:8000]
    base = BPETokenizer.train(text, 500, alphabet=alphabet, min_frequency=1)
    wider = BPETokenizer.train(text, 560, base=base, pattern=LINES)
    words = Counter(
        tuple(base.decode_tokens_bytes(textbook.encode_piece(line, base.vocabulary)))
        for line in wider.pieces(text)
    )
    steps = textbook.training_steps(words, 60, known=base.vocabulary.token_ids)
    assert wider.merges == base.merges + [step.winner for step in steps]
    assert any(b" " in b"".join(pair).strip() for pair in wider.merges)
    wider.save(path := tmp_path / "wider.json")
    assert tokenizers.Tokenizer.from_file(str(path)).encode(text).ids == wider.encode(text)


def test_an_alphabet_must_be_known_and_that_of_the_base(trained):
    with pytest.raises(InputError, match="use bytes or characters"):
        BPETokenizer.train("a", 300, alphabet="letters")
    with pytest.raises(InputError, match="goes on from characters"):
        BPETokenizer.train("a", 2000, base=trained, alphabet="bytes")


def test_the_command(tmp_path):
    (source := tmp_path / "text.txt").write_text("né né né", encoding="utf-8")
    output = tmp_path / "out.json"
    run_command("train", source, "--vocab-size", 300, "--alphabet", "characters", "-o", output)
    assert load_tokenizer(output).merges[0] == (b"n", "é".encode())
