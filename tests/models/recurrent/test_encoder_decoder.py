import itertools
import random

import numpy as np
import pytest

from minigpt_input.errors import InputError, MiniGPTWarning
from minigpt_input.models.recurrent.encoder_decoder import CONTEXTS, EncoderDecoder
from minigpt_input.models.recurrent.pair_data import hold_out_pairs, pair_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore:.*had not ended")


def random_model(context, seed=0):
    """Its IDs 3, 4 and 5 are EOS, BOS and padding. Large weights make its choices varied."""
    model = EncoderDecoder(3, 4, 4, hidden_size=6, context=context, dtype=float, seed=seed)
    for weight in model.parameters().values():
        weight *= 3
    return model


def surprise(model, source, target):
    return model.loss([[*source, 3]], [[*target, 3]]) * (len(target) + 1)


@pytest.mark.parametrize("context", CONTEXTS)
def test_padding_changes_nothing(context):
    model = random_model(context)
    together = model.loss([[0, 1, 2, 3], [2, 3, 5, 5]], [[1, 3, -100], [0, 2, 3]])
    alone = surprise(model, [0, 1, 2], [1]) + surprise(model, [2], [0, 2])
    assert together * 5 == pytest.approx(alone)
    sources = [[0, 1, 2, 2], [], [1]]
    expected = [model.translate([source], beam_size=3)[0] for source in sources]
    assert model.translate(sources, beam_size=3) == expected


@pytest.mark.parametrize("context", CONTEXTS)
def test_a_wide_beam_finds_the_likeliest_target(context):
    targets = [[*ids] for size in range(4) for ids in itertools.product(range(3), repeat=size)]
    n_better_than_greedy = 0
    for seed in range(12):
        model = random_model(context, seed)
        (found,), (greedy,) = (model.translate([[0, 2]], beam_size=size) for size in (256, 1))
        if len(found) < 4:
            assert found == min(targets, key=lambda target: surprise(model, [0, 2], target))
            n_better_than_greedy += found != greedy
    assert n_better_than_greedy


def test_greedy_takes_the_likeliest_token_each_time():
    model = random_model("attention", seed=1)
    (found,) = model.translate([[0, 2]])
    assert found
    for place, token in enumerate(found):
        losses = [model.loss([[0, 2, 3]], [[*found[:place], other]]) for other in range(4)]
        assert np.argmin(losses) == token


def test_attention_learns_to_read_a_word_from_its_end():
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdef", k=generator.randint(3, 6))) for _ in range(900)]
    train, held_out = hold_out_pairs([(word, word[::-1]) for word in words], 0.1)
    tokenizer = pair_tokenizer(train)
    model = EncoderDecoder(tokenizer.n_vocab, 16, hidden_size=32)
    model.fit(model.batches(train, tokenizer, batch_size=32), 150, learning_rate=0.01)
    assert np.mean(list(model.right_by_source(held_out, tokenizer).values())) > 0.8
    weights = model.attention(tokenizer.encode("abcdef"), tokenizer.encode("fedcba"))
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
    places = weights[:-1] @ np.arange(7)
    assert places[1] > places[3] > places[5]


def test_an_epoch_has_every_pair_once_in_a_new_order():
    pairs = [("a" * size, "b" * (9 - size)) for size in range(1, 9)]
    model = EncoderDecoder(256, 4, hidden_size=2)
    batches = model.batches(pairs, pair_tokenizer(pairs), batch_size=3)
    first, second = (
        [(sum(a == 97), sum(b == 98)) for x, y in batches for a, b in zip(x, y, strict=True)]
        for _ in range(2)
    )
    assert first != second
    assert sorted(first) == sorted(second) == [(size, 9 - size) for size in range(1, 9)]


def test_a_source_is_held_out_with_all_its_targets():
    train, held_out = hold_out_pairs([(str(n // 2), str(n)) for n in range(100)], 0.2)
    assert (len(train), len(held_out)) == (80, 20)
    assert not dict(train).keys() & dict(held_out).keys()


def test_a_target_that_does_not_end_is_cut_with_a_warning():
    model = random_model("fixed")
    model.weights["head.bias"][1] = 1000
    with pytest.warns(MiniGPTWarning, match="had not ended after 4 tokens"):
        assert model.translate([[0]]) == [[1, 1, 1, 1]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: model.translate([[0] * 5]), "has 5 tokens.*context_size"),
        (lambda model: model.translate([[3]]), "outside the vocabulary"),
        (lambda model: model.translate(["text"]), "encode a text first"),
        (lambda model: model.translate([[0]], beam_size=0), "beam_size"),
        (lambda model: model.attention([0], [1]), "fixed context"),
        (lambda model: model.loss([[5, 0, 3]], [[3]]), "only on the right"),
        (lambda model: model.loss([[5]], [[3]]), "tokens in every source"),
        (lambda model: model.batches(["ab"], pair_tokenizer([])), r"\(source, target\) pairs"),
        (lambda model: EncoderDecoder(3, hidden_size=5), "must be even"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(random_model("fixed"))
