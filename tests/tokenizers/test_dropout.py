import math
from collections import Counter
from random import Random

import pytest

import minigpt_input as mi
from minigpt_input.bpe import textbook
from minigpt_input.errors import InputError, SpecialTokenError
from tests.explainer.samples import tokenizer_of

SHORT = "Unbelievably, 吾輩は猫である 👍🏽\r\n" + "=" * 300
TEXTS = pytest.mark.parametrize("text", ["", SHORT, SHORT * 20], ids=["empty", "short", "long"])


@TEXTS
def test_0_gives_encode_and_1_gives_bytes(gpt2, text):
    assert gpt2.encode_with_dropout(text, 0, seed=0) == gpt2.encode(text)
    assert gpt2.encode_with_dropout(text, 1e-12, seed=0) == gpt2.encode(text)
    single_bytes = [gpt2.encode_single_token(bytes([byte])) for byte in text.encode()]
    assert gpt2.encode_with_dropout(text, 1, seed=0) == single_bytes


@pytest.mark.parametrize("text", [SHORT, SHORT * 20], ids=["short", "long"])
def test_the_seed_decides_the_ids_and_the_text_stays(gpt2, text):
    first, again, *others = (
        gpt2.encode_with_dropout(text, 0.5, seed=seed) for seed in (0, 0, 1, None, None)
    )
    assert first == again
    assert len({*map(tuple, [first, *others])}) == 4
    assert gpt2.decode(first) == text


@pytest.mark.parametrize("copies", [1, 200])
def test_special_tokens_follow_the_rules_of_encode(gpt2, copies):
    text = "a<|endoftext|>b" * copies
    with pytest.raises(SpecialTokenError):
        gpt2.encode_with_dropout(text, 0.1)
    assert gpt2.encode_with_dropout(text, 1, allowed_special="all") == [64, 50256, 65] * copies


def exact_chances(word, priority, probability):
    """Each possible result with its probability, from the definition."""
    pairs = [(priority(*word[at : at + 2]), at) for at in range(len(word) - 1)]
    places = [at for _, at in sorted(pair for pair in pairs if pair[0] is not None)]
    chances = Counter({word: probability ** len(places)})
    for dropped, at in enumerate(places):
        merged = (*word[:at], word[at] + word[at + 1], *word[at + 2 :])
        for result, chance in exact_chances(merged, priority, probability).items():
            chances[result] += probability**dropped * (1 - probability) * chance
    return chances


@pytest.mark.parametrize("route", ["textbook", "one by one", "side by side"])
def test_each_result_is_as_likely_as_the_definition_says(route):
    tokenizer = tokenizer_of(["a a", "b c", "a b", "aa bc", "ab c", "aa a"])
    piece, priority, draws = b"aaabc", tokenizer.vocabulary.priority, 4000
    if route == "textbook":
        forgetful = textbook.with_dropout(priority, 0.4, Random(0))
        runs = ([*textbook.merge_steps(piece, forgetful)] for _ in range(draws))
        results = [run[-1].after if run else textbook.single_bytes(piece) for run in runs]
    else:
        lines = 10 if route == "one by one" else draws
        ids = []
        for seed in range(draws // lines):
            ids += tokenizer.encode_with_dropout("aaabc\n" * lines, 0.4, seed=seed)
        spelled = b" ".join(tokenizer.decode_tokens_bytes(ids))
        results = [tuple(line.split()) for line in spelled.splitlines()]
    found, expected = Counter(results), exact_chances(textbook.single_bytes(piece), priority, 0.4)
    assert found.keys() <= expected.keys()
    for result, chance in expected.items():
        assert abs(found[result] - draws * chance) < 4 * math.sqrt(draws * chance) + 1, result


def test_about_as_many_tokens_as_hugging_face_gives(gpt2, verdict, tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    gpt2.save(tmp_path / "gpt2.json")
    peer = tokenizers.Tokenizer.from_file(str(tmp_path / "gpt2.json"))
    peer.model.dropout = 0.1
    ours = gpt2.encode_with_dropout(verdict * 5, 0.1, seed=0)
    assert len(ours) == pytest.approx(len(peer.encode(verdict * 5).ids), rel=0.06)


@pytest.mark.parametrize("probability", [-0.1, 1.5, math.nan, "0.1", True, None])
def test_a_bad_probability(probability):
    with pytest.raises(InputError, match="from 0 to 1"):
        mi.BPETokenizer.train("", 257).encode_with_dropout("a", probability)


@pytest.mark.parametrize("copies", [1, 300])
def test_a_batch_keeps_its_texts_apart(gpt2, copies):
    texts = ["", "low", "", " lower 猫", "word " * copies**2, ""] + ["a b"] * copies
    assert gpt2.encode_batch_with_dropout(iter(texts), 1e-12) == gpt2.encode_batch(texts)
    assert gpt2.decode_batch(gpt2.encode_batch_with_dropout(texts, 0.3, seed=1)) == texts
    assert gpt2.encode_batch_with_dropout([], 0.3) == []


@TEXTS
def test_over_characters_1_gives_characters_and_the_bytes_of_missing_ones(text):
    tokenizer = mi.BPETokenizer.train([SHORT[:18]] * 2, 400, alphabet="characters")
    assert tokenizer.encode_with_dropout(text, 1e-12) == tokenizer.encode(text)
    singly = [token_id for character in text for token_id in tokenizer.encode(character)]
    assert tokenizer.encode_with_dropout(text, 1) == singly
