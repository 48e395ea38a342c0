import itertools
import json
from collections import Counter
from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

import minigpt_input as mi
from minigpt_input.bpe.vocabulary import TieBreak
from minigpt_input.errors import InputError, UnknownTokenError
from minigpt_input.explainer import explain, explain_token, explain_training
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.testing import merge_tables, tie_heavy_corpora, trained_tokenizers, tricky_text
from minigpt_input.text.rules import Replace
from tests.explainer.samples import CORPUS, small_tokenizer, tokenizer_of, tokenizer_over_characters

# Encoding


def assert_ends_in_the_ids(tokenizer, text):
    trace = explain(tokenizer, text, allowed_special="all")
    assert trace.ids == tokenizer.encode(text, allowed_special="all")
    assert "".join(trace.typed_pieces) == text
    for piece in trace.pieces:
        assert [tokenizer.decode_single_token_bytes(one) for one in piece.ids] == [*piece.tokens]
        if piece.route != "whole":
            assert piece.states[-1] == piece.tokens
        # What the page shows at each step is what the textbook held at that step.
        for step, state in enumerate(piece.states):
            alive = [n for n in piece.nodes if n.made <= step and (n.used is None or n.used > step)]
            assert tuple(node.token for node in sorted(alive, key=lambda n: n.start)) == state


@given(trained_tokenizers(), tricky_text(surrogates=True, extra=["<|endoftext|>", "abab"]))
def test_a_trace_ends_in_the_ids_of_encode(tokenizer, text):
    assert_ends_in_the_ids(tokenizer, text)


@given(merge_tables(), st.text("abc ", max_size=30))
def test_a_trace_ends_in_the_ids_of_encode_for_any_merge_table(vocabulary, text):
    assert_ends_in_the_ids(mi.BPETokenizer.from_vocabulary(vocabulary), text)


@given(tricky_text(surrogates=True, extra=["low", " 猫", "é"]))
def test_a_trace_over_characters_ends_in_the_ids_of_encode(text):
    assert_ends_in_the_ids(tokenizer_over_characters(), text)


def test_merging_starts_from_characters_and_falls_back_on_bytes():
    tokenizer = tokenizer_over_characters()
    (piece,) = explain(tokenizer, "猫猫犬").pieces
    assert piece.first_tokens == ("猫".encode(), "猫".encode(), b"\xe7", b"\x8a", b"\xac")
    assert str(explain_token(tokenizer, "␣猫猫")).endswith("from 3 characters by 2 merges.")
    assert str(explain_token(tokenizer, "猫")).endswith("is a single character.")
    assert str(explain_token(tokenizer, b"\xe7")).endswith("is a single byte.")


def test_pieces_are_normalised_and_the_text_is_not():
    vocabulary = small_tokenizer().vocabulary
    rules = replace(vocabulary.rules, normalizers=(Replace("ﬂ", "fl"), Replace("!!", "")))
    tokenizer = mi.BPETokenizer.from_vocabulary(replace(vocabulary, rules=rules))
    trace = explain(tokenizer, "ﬂow!! low")
    assert [piece.piece for piece in trace.pieces] == [b"flow", b" low"]
    assert trace.typed_pieces == ["ﬂow!!", " low"]


def test_a_long_piece_with_few_merges_is_no_work():
    assert len(explain(tokenizer_over_characters(), "猫猫" + "犬" * 5000).pieces) == 1


def test_gpt2_known_answers(gpt2, verdict):
    assert mi.explain(gpt2, "Akwirw ier").ids == [33901, 86, 343, 86, 220, 959]
    assert explain(gpt2, "a\udc00b").ids == [64, 4210, 65]
    assert explain(gpt2, verdict[:2000]).ids[50:55] == [290, 4920, 2241, 287, 257]


def test_each_merge_lists_the_candidates_that_it_beat():
    (piece,) = explain(tokenizer_of(["b c", "a b", "c d"]), "abcd").pieces
    (step,) = piece.steps
    assert step.candidates == [(0, 1), (1, 0), (2, 2)]
    assert piece.tokens == (b"a", b"bc", b"d")


def test_a_whole_piece_that_no_merge_makes():
    trace = explain(tokenizer_of(["x y"], [b"xyz"], whole_pieces=True), "xyz")
    assert (trace.ids, trace.pieces[0].route) == ([257], "whole")
    assert "emitted whole" in trace.to_text()
    assert "emitted whole" in trace.to_html()


def test_special_tokens_follow_the_rules_of_encode():
    tokenizer = small_tokenizer()
    with pytest.raises(ValueError, match="allowed_special"):
        explain(tokenizer, "a<|endoftext|>")
    assert explain(tokenizer, "<|endoftext|>", allowed_special="all").pieces[0].route == "added"
    plain = explain(tokenizer, "<|endoftext|>", disallowed_special=())
    assert plain.ids == tokenizer.encode_ordinary("<|endoftext|>")


def test_a_word_tokenizer():
    words = mi.WordTokenizer.train("a cat sat")
    trace = explain(words, "a dog sat")
    assert trace.ids == words.encode("a dog sat")
    assert [piece.piece for piece in trace.pieces] == [b"a", b"dog", b"sat"]
    assert [piece.tokens for piece in trace.pieces] == [(b"a",), (b"<|unk|>",), (b"sat",)]
    assert "looks each word up" in str(explain_token(words, "cat"))


def test_plain_data_is_json_and_tells_bytes_apart():
    data = json.loads(json.dumps(explain(tokenizer_of(["a b"]), "ab é").to_dict()))
    assert data["ids"] == [256, 32, 0xC3, 0xA9]
    assert data["pieces"][0]["steps"] == [
        {"before": ["a", "b"], "candidates": [[0, 0]], "after": ["ab"]}
    ]
    assert data["pieces"][1]["tokens"] == ["␣", r"\xc3", r"\xa9"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("a " * 5_000_000, "20,000 characters", id="long text"),
        pytest.param("low" * 2000, "begins (low){4}, has 6,000 bytes", id="long piece"),
        pytest.param(
            " ".join("low" * (400 + extra) for extra in range(6)),
            "only the start",
            id="many long pieces",
        ),
        (b"bytes", "must be a str"),
    ],
)
def test_text_that_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        explain(small_tokenizer(), text)


def test_a_name_is_not_a_tokenizer():
    with pytest.raises(InputError, match="load_tokenizer"):
        explain("gpt2", "text")


# Merge trees


def test_a_tree_by_id_text_and_bytes():
    tokenizer = tokenizer_of(["b c", "a bc"])
    for token in (257, "abc", b"abc"):
        tree = explain_token(tokenizer, token)
        assert [(node.token, node.parts) for node in tree.nodes[3:]] == [
            (b"bc", (1, 2)),
            (b"abc", (0, 3)),
        ]
        assert tree.node_ids == [97, 98, 99, 256, 257]


def test_a_token_may_be_spelled_as_the_views_spell_it():
    tokenizer = small_tokenizer()
    assert explain_token(tokenizer, "␣low") == explain_token(tokenizer, " low")
    assert explain_token(tokenizer, "▁low") == explain_token(tokenizer, " low")
    assert [explain_token(tokenizer, text).id for text in (r"\n", r"\xe4", r"\\", "\\")] == [
        10,
        0xE4,
        92,
        92,
    ]


def test_an_unreachable_token_says_so():
    tree = explain_token(tokenizer_of(["b c", "a b", "ab c"]), "abc")
    assert str(tree).endswith("The token abc is unreachable: its bytes merge into 2 tokens.")


def test_a_tree_as_deep_as_the_longest_piece():
    chain = [f"b{'a' * length} a" for length in range(1023)]
    tree = explain_token(tokenizer_of(chain), 256 + 1022)
    assert len(str(tree).splitlines()) == 2047 + 2
    assert len(as_figure(tree).data["labels"]) == len(tree.to_dict()["node_ids"]) == 2047


@pytest.mark.parametrize("token", [-1, 10**9, 1.0, "no such token", "", "\ud800"])
def test_an_unknown_token(token):
    with pytest.raises((InputError, UnknownTokenError)):
        explain_token(small_tokenizer(), token)


# Training


@given(
    tie_heavy_corpora() | st.lists(tricky_text(extra=["<|endoftext|>"]), max_size=4),
    st.integers(257, 285),
    st.fixed_dictionaries({
        "min_frequency": st.integers(1, 3),
        "max_token_length": st.none() | st.integers(2, 5),
        "tie_break": st.sampled_from(get_args(TieBreak)),
    }),
)  # fmt: skip
def test_a_training_trace_ends_in_the_merges_of_train(corpus, vocab_size, settings):
    corpus = [*corpus, "ab"]
    trace = explain_training(corpus, vocab_size, **settings)
    tokenizer = mi.BPETokenizer.train(corpus, vocab_size, **settings)
    record = tokenizer.vocabulary.training
    assert [merge.winner for merge in trace.merges] == list(tokenizer.merges)
    assert tuple(merge.count for merge in trace.merges) == record.merge_counts
    assert trace.stop_reason == record.stop_reason
    assert [b"".join(word) for word in trace.corpus_after(len(trace.merges))] == [*trace.pieces]
    assert "Training stops" in str(trace)


def test_a_tie_shows_what_each_rule_would_pick():
    (merge,) = explain_training("mn ab\nyz", 258, min_frequency=1).merges
    assert merge.tied == 4
    assert merge.choices == {
        "smallest_ids": (b" ", b"a"),
        "huggingface": (b"a", b"b"),
        "first_seen": (b"m", b"n"),
        "largest_bytes": (b"y", b"z"),
    }


def test_the_corpus_as_merged_so_far():
    trace = explain_training("aaaaa", 300, min_frequency=1)
    assert trace.merges[0].count == 4
    assert trace.corpus_after(1) == [(b"aa", b"aa", b"a")]


@pytest.mark.parametrize(
    ("text", "settings", "reason"),
    [
        (CORPUS, {"vocab_size": 259}, "256 bytes + 2 merges + 1 special token = 259 IDs."),
        ("hi", {}, "0 merges: the best pair, h + i, occurs 1 time, below the cutoff of 2."),
        ("hi", {"min_frequency": 1}, "1 merge: no piece holds a pair any more."),
        ("", {}, "0 merges: no piece holds a pair any more."),
        ("abc", {"min_frequency": 1, "max_token_length": 2}, "longer than max_token_length."),
    ],
)
def test_why_training_stops(text, settings, reason):
    assert (
        str(explain_training(text, **{"vocab_size": 300, **settings}))
        .splitlines()[1]
        .endswith(reason)
    )


def test_a_small_corpus_may_ask_for_a_large_vocabulary():
    assert explain_training(CORPUS, 50_000).stop_reason == "min_frequency"


def test_training_that_is_refused():
    with pytest.raises(InputError, match="2,000,000 characters"):
        explain_training(itertools.repeat("an endless corpus " * 100), 300)
    with pytest.raises(InputError, match="piece of 20,000 bytes"):
        explain_training("a" * 20_000, 300)
    with pytest.raises(InputError, match=r"ask for at most \d+ merges, with vocab_size=\d+"):
        explain_training(" ".join(map(str, range(10_000))), 1000)
    for settings in ({"vocab_size": 256}, {"min_frequency": 0}, {"tie_break": "coin"}):
        with pytest.raises(InputError, match=next(iter(settings))):
            explain_training(CORPUS, **{"vocab_size": 300, **settings})


def test_a_path_is_read_and_the_name_of_a_file_is_refused(tmp_path):
    (story := tmp_path / "story.txt").write_text(CORPUS)
    assert explain_training(story, 270) == explain_training(CORPUS, 270)
    with pytest.raises(InputError, match=r"Corpus\("):
        explain_training(str(story), 270)
    with pytest.raises(InputError, match="must be a str"):
        explain(small_tokenizer(), story)


def test_a_counter_gives_weights_however_large():
    trace = explain_training(Counter({"ab": 10**9, "cd": 1, "cde": 1, "never": 0}), 258)
    assert (trace.pieces, trace.counts) == ((b"ab", b"cd", b"cde"), (10**9, 1, 1))
    assert [(merge.winner, merge.count) for merge in trace.merges] == [((b"a", b"b"), 10**9)]


def test_a_pattern_may_be_named_by_its_encoding():
    by_encoding = explain_training("1234 1234", 260, pattern="cl100k_base")
    assert by_encoding.pieces == (b"123", b"4", b" ")
