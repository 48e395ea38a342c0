from itertools import product

import numpy as np
import pytest
from safetensors.numpy import save_file

import minigpt_input as mi
from minigpt_input.errors import FormatError, InputError
from minigpt_input.measure import under_trained_tokens
from minigpt_input.measure.unreachable import unreachable_ids
from minigpt_input.text.patterns import PATTERNS

NEVER_IN_UTF8 = [0xC0, 0xC1, *range(0xF5, 0x100)]


def from_ranks(tokens, pattern):
    ranks = {token: i for i, token in enumerate([*(bytes([b]) for b in range(256)), *tokens])}
    return mi.BPETokenizer("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def dead_among(tokens, pattern):
    return [tokens[i - 256] for i in unreachable_ids(from_ranks(tokens, pattern)) if i >= 256]


def test_single_digits_cut_through_1671_of_gpt2s_tokens(gpt2):
    pattern = PATTERNS["gpt2"].replace(r"\p{N}++", r"\p{N}")
    ranks = gpt2._mergeable_ranks
    digits = mi.BPETokenizer("digits", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    dead = set(digits.decode_tokens_bytes(unreachable_ids(digits)))
    numbers = {token for token in ranks if token.strip().isdigit() and len(token.strip()) > 1}
    assert len(numbers) == 1671
    assert dead == numbers | {bytes([byte]) for byte in NEVER_IN_UTF8}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_short_tokens_are_dead_just_if_no_short_text_gives_them(pattern):
    alphabet = "sB1 \n/'"
    tokens = ["".join(two).encode() for two in product(alphabet, repeat=2)]
    texts = ["".join(text) for size in range(1, 6) for text in product(alphabet, repeat=size)]
    for token in tokens:
        tokenizer = from_ranks([token], pattern)
        occurs = 256 in tokenizer.encode_ragged(texts).values
        assert (256 not in unreachable_ids(tokenizer)) == occurs, token


def test_fragments_of_characters():
    alive = [b"\xa9s", b"a\xe2", b" \xe2", b"\x9f\x98", b"\xa9\xc3"]
    dead = [b"a\x80", b"\xe0\x80", b"\xed\xa0", b"\xe2a", b"\xa9 ", b"1\xe4"]
    dead_ones = dead_among(alive + dead, r" ?\p{L}+|[0-9]+|[^\s\p{L}0-9]+|\s")
    assert dead_ones == dead


def test_a_token_that_only_a_whole_piece_gives_must_be_able_to_be_one():
    assert dead_among([b"xyz", b"x\xc3\xa9\xc3"], "gpt2") == [b"x\xc3\xa9\xc3"]


def test_a_pattern_may_wait_for_a_character_of_its_own():
    assert dead_among([b"a ", b"1 "], r"#[a-z ]+|[\s\S]") == [b"1 "]


def test_over_characters_a_byte_is_dead_if_its_characters_are_all_tokens():
    text = "ab " + "".join(map(chr, range(0xC0, 0x100)))  # all that start with 0xC3
    tokenizer = mi.BPETokenizer.train([text] * 2, 400, alphabet="characters")
    dead = tokenizer.decode_tokens_bytes(unreachable_ids(tokenizer))
    assert {b"\xc3", b"\xff"} <= set(dead)
    assert not {b"\xc2", b"\x80", b"z"} & set(dead)
    (result,) = mi.measure.token_statistics([tokenizer], "ab é中")
    assert (result.cut_characters, result.bytes) == (1, 8)


@pytest.fixture
def table():
    rows = np.random.default_rng(0).normal(size=(260, 16)).astype(np.float32)
    rows[[*NEVER_IN_UTF8, 0xE2, 256, 257, 258, 259]] = 1
    rows[ord("q")], rows[ord("z")] = 3 + rows[0] / 9, 3 + rows[0]
    return rows


def test_only_whole_ordinary_tokens_are_listed_the_nearest_first(table):
    found = under_trained_tokens(mi.BPETokenizer.train("", 257), table)
    assert len(found) == 6  # 2% of 257
    assert [token.token for token in found[:2]] == [b"q", b"z"]
    row = table[ord("z")]
    assert found[1].distance == pytest.approx(1 - row.sum() / 4 / np.linalg.norm(row), abs=1e-6)


def test_the_output_table_is_read_in_preference_and_in_bfloat16_too(table, tmp_path):
    torch = pytest.importorskip("torch")
    from safetensors.torch import save_file as save_tensors

    head = torch.tensor(table).bfloat16()
    tensors = {"model.embed_tokens.weight": torch.ones(260, 16), "lm_head.weight": head}
    save_tensors(tensors, tmp_path / "model.safetensors")
    tokenizer = mi.BPETokenizer.train("", 257)
    assert under_trained_tokens(tokenizer, tmp_path) == under_trained_tokens(tokenizer, head)


def test_tables_that_cannot_be_used(table, tmp_path):
    tokenizer = mi.BPETokenizer.train("", 257)
    for bad, message in [(table[:9], "9 rows"), (table[0], "shape"), (table * np.nan, "finite")]:
        with pytest.raises(InputError, match=message):
            under_trained_tokens(tokenizer, bad)
    words = mi.WordTokenizer.train("a b c", special_tokens=[])
    with pytest.raises(InputError, match="untrained_ids"):
        under_trained_tokens(words, table[:3])
    assert len(under_trained_tokens(words, table[:3], top=9, untrained_ids=[0])) == 2
    save_file({"other": table}, tmp_path / "model.safetensors")
    with pytest.raises(FormatError, match="no output or token table"):
        under_trained_tokens(tokenizer, tmp_path)
