import os
import pickle
import random
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pydoc_data.topics import topics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import BPETokenizer, load_tokenizer
from minigpt_input.bpe.encode import piece_cache
from minigpt_input.bpe.encode.shortcuts import short_texts
from minigpt_input.bpe.textbook import BYTE_IDS
from minigpt_input.errors import InputError
from minigpt_input.testing import trained_tokenizers, tricky_text
from minigpt_input.text import blocks
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.tokenizers import routes
from tests.bpe.routes import by_every_route
from tests.support import shared_path


@pytest.fixture
def trained():
    return BPETokenizer.train(
        topics.values(), 1000, special_tokens=["<a>", "<a>b", "<|endoftext|>"]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Akwirw ier", [33901, 86, 343, 86, 220, 959]),
        ("a\udc00b", [64, 4210, 65]),
        ("\ud83d\ude00", [47249, 222]),
        ("\u088f's", [156, 95, 237, 6, 82]),
        ("\n\n\x1c", [198, 198, 216]),
        ("a\n\nb\n\n", [64, 198, 198, 65, 628]),
        ("a\u3000\u3000b", [64, 5099, 222, 5099, 222, 65]),
        ("'sup ''s 'll", [338, 929, 10148, 82, 705, 297]),
        ("", []),
    ],
)
def test_known_ids(gpt2, text, expected):
    assert by_every_route(gpt2, text) == expected


def test_the_verdict(gpt2, verdict):
    ids = gpt2.encode(verdict)
    assert (len(ids), gpt2.count_tokens(verdict)) == (5145, 5145)
    assert ids[50:55] == [290, 4920, 2241, 287, 257]


def test_a_million_of_one_character(gpt2):
    assert gpt2.count_tokens("a" * 10**6) == 250_000
    for tokenizer in (gpt2, load_tokenizer("o200k_base")):
        assert tokenizer.decode(tokenizer.encode(" " * 10**6 + "x")) == " " * 10**6 + "x"


@given(
    trained_tokenizers(),
    st.lists(tricky_text(max_size=100, surrogates=True, extra=["<|endoftext|>"]), max_size=4),
    st.integers(1, 40),
)
def test_ids_do_not_depend_on_chunk_size(tokenizer, texts, size):
    expected = [tokenizer.encode(text, allowed_special="all") for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_SIZE", size)
        patch.setattr(blocks, "LARGE_BLOCK", 3 * size)
        assert tokenizer.encode_batch(iter(texts), allowed_special="all") == expected
    for text, ids in zip(texts, expected, strict=True):
        chunks = [text[start : start + size] for start in range(0, len(text), size)]
        arrays = tokenizer.encode_stream(chunks, allowed_special="all")
        assert [token_id for array in arrays for token_id in array] == ids


def test_a_stream_holds_back_little(trained):
    fed = []

    def endless():
        while True:
            fed.append("some words, ")
            yield fed[-1]

    decoded = ""
    for _, ids in zip(range(100), trained.encode_stream(endless()), strict=False):
        decoded += trained.decode(ids)
        assert "".join(fed).startswith(decoded)
        assert len("".join(fed)) - len(decoded) < 100


def test_special_tokens(trained, monkeypatch):
    for text in ("x<a>", "word " * 9999 + "<a>"):
        with pytest.raises(ValueError, match=r"'<a>'.*allowed_special.*disallowed_special=\(\)"):
            trained.encode(text)
    assert by_every_route(trained, "<a>b<a>c", allowed_special="all") == [998, 997, 99]
    assert trained.encode("<a>b", allowed_special={"<a>"}, disallowed_special=()) == [997, 98]
    assert max(trained.encode_ordinary("<a>b")) < 997
    with pytest.raises(InputError, match="or a set"):
        trained.encode("<a>", allowed_special="<a>")
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 4)
    with pytest.raises(ValueError, match="three four"):
        trained.encode_batch(["one two three four five " * 999], disallowed_special={"three four"})


@pytest.mark.parametrize("padding", [0, 5000], ids=["short", "long"])
@pytest.mark.parametrize(
    ("name", "wrong"), [("gpt2", 50300), ("gpt2", -1), ("cl100k_base", 100256)]
)
def test_an_unknown_id_is_named(name, wrong, padding):
    shared_path("tiktoken-cache")
    tokenizer = load_tokenizer(name)
    for container in (list, tuple, np.array):
        with pytest.raises(KeyError, match=f"ID {wrong} "):
            tokenizer.decode(container([5] * padding + [wrong]))


@pytest.mark.parametrize("ids", [[1.5], np.ones(3), np.ones((2, 2), int), [[1]], "text"])
def test_what_is_no_row_of_ids(trained, ids):
    with pytest.raises(TypeError, match=r"integer|list"):
        trained.decode(ids)


@pytest.mark.parametrize("text", [b"bytes", None, ["a"], b"long" * 999])
def test_what_is_no_text(trained, text):
    for encode in (
        trained.encode,
        trained.encode_to_numpy,
        lambda text: trained.encode_batch([text]),
    ):
        with pytest.raises(TypeError, match="must be a str"):
            encode(text)


@pytest.mark.parametrize("repeats", [1, 999])
def test_arrays_and_iterators_decode(trained, repeats):
    ids = trained.encode(text := "naïve 😀" * repeats)
    for given_ids in (
        np.array(ids, np.uint16),
        np.array(ids, object),
        np.repeat(ids, 2)[::2],
        iter(ids),
        [*np.array(ids)],
    ):
        assert trained.decode(given_ids) == text


def test_tensors_decode(trained):
    torch = pytest.importorskip("torch")
    ids = torch.tensor([trained.encode("one"), trained.encode("one")])
    assert trained.decode_batch(ids) == ["one", "one"]
    assert "".join(trained.decode_stream(ids[0])) == trained.decode(list(ids[0])) == "one"


def test_a_decoding_stream_never_splits_a_character(gpt2):
    assert list(gpt2.decode_stream([[47249], [222]])) == ["😀"]
    assert list(gpt2.decode_stream(iter([64, 47249, 222, 47249]))) == ["a", "😀", "\ufffd"]


def test_padding_and_truncation(trained):
    texts = ["\1\2\3", "", "\4"]
    ids, mask = trained.encode_padded(texts)
    assert ids.tolist() == [[1, 2, 3], [999, 999, 999], [4, 999, 999]]
    assert mask.tolist() == [[1, 1, 1], [0, 0, 0], [1, 0, 0]]
    assert trained.encode_padded(texts, max_length=2, pad_id=0)[0].tolist() == [
        [1, 2],
        [0, 0],
        [4, 0],
    ]
    sides = {"padding_side": "left", "truncation_side": "left"}
    ids, mask = trained.encode_padded(texts, max_length=2, pad_id=0, **sides)
    assert (ids.tolist(), mask.tolist()) == ([[2, 3], [0, 0], [0, 4]], [[1, 1], [0, 0], [0, 1]])
    with pytest.raises(InputError, match="pad_id"):
        BPETokenizer.train("", 256, special_tokens=[]).encode_padded(texts)


def unique_words(seed, count):
    generator = random.Random(seed)
    lengths = [generator.choice([4, 7, 12, 40]) for _ in range(count)]
    return " ".join("".join(generator.choices("etaoinshr", k=length)) for length in lengths)


def test_eight_threads_share_a_tokenizer(trained, monkeypatch):
    texts = [unique_words(seed, 50 + seed % 2 * 2000) for seed in range(48)]
    expected = BPETokenizer.from_vocabulary(trained.vocabulary).encode_batch(texts)
    monkeypatch.setattr(piece_cache, "MAX_PIECES", 3000)  # so that caches are dropped meanwhile
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(trained.encode, texts)) == expected
        assert list(pool.map(trained.decode, expected)) == texts


@pytest.mark.parametrize(("words", "calls"), [(40, 300), (2000, 60)], ids=["short", "long"])
def test_memory_stays_bounded_on_endless_unique_text(trained, monkeypatch, words, calls):
    monkeypatch.setattr(piece_cache, "MAX_PIECES", 4000)
    monkeypatch.setattr(short_texts, "MAX_PIECES", 1000)
    texts = [unique_words(seed, words) for seed in range(calls)]
    trained.encode(texts[0])
    tracemalloc.start()
    held = [(trained.count_tokens(text), tracemalloc.get_traced_memory()[0])[1] for text in texts]
    tracemalloc.stop()
    assert max(held[calls // 2 :]) < 1.3 * max(held[: calls // 4])


@pytest.mark.parametrize(
    ("ranks", "special", "message"),
    [
        ({b"ab": 5}, {}, "both have rank 5"),
        ({"ab": 300}, {}, "must be bytes"),
        ({b"ab": -1}, {}, "ID of b'ab'"),
        ({b"ab": 2**40}, {}, "4,194,303"),
        ({}, {"<s>": 5}, "both have ID 5"),
    ],
)
def test_bad_ranks(ranks, special, message):
    with pytest.raises(InputError, match=message):
        BPETokenizer(
            "bad",
            pat_str=PATTERNS["gpt2"],
            mergeable_ranks=BYTE_IDS | ranks,
            special_tokens=special,
        )


def test_a_batch_may_come_from_threads_that_encode(trained):
    texts = ["hello world " * 10_000] * 20
    with ThreadPoolExecutor(3) as pool:
        cleaned = (pool.submit(trained.encode, text).result(timeout=30) for text in texts)
        batch = trained.encode_batch(map(trained.decode, cleaned))
    assert batch == [trained.encode(texts[0])] * 20


def test_a_copy_keeps_its_name_and_no_cache(trained):
    trained.name, size = "mine", len(pickle.dumps(trained))
    ids = trained.encode(text := unique_words(0, 2000))
    copy = pickle.loads(stored := pickle.dumps(trained))
    assert (copy.name, copy.encode(text)) == ("mine", ids)
    assert len(stored) < size + 100


@pytest.mark.parametrize("padding", [0, 30, 5000])
@pytest.mark.parametrize("wrong", [-1, -999, -1500, -2002, 1000, True, False, 97.0, "a", None])
def test_no_wrong_id_passes_for_a_token(trained, wrong, padding):
    assert trained.decode([0, 1, 97] + [98] * padding) == "\0\1a" + "b" * padding
    with pytest.raises(InputError):
        trained.decode([97] * padding + [wrong])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 500)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8), raising=False)


@pytest.mark.parametrize("num_threads", [None, 2, 3, 64])
def test_threads_change_no_id_and_end_with_the_call(
    trained, small_blocks, monkeypatch, num_threads
):
    texts = [unique_words(seed, seed % 7 * 150) + "<a>文件显示" * seed for seed in range(30)]
    options = {"allowed_special": "all", "num_threads": num_threads}
    expected = [trained.encode(text, allowed_special="all", num_threads=1) for text in texts]
    used, make_block = set(), blocks.make_block

    def noting_the_thread(*arguments):
        used.add(threading.current_thread())
        return make_block(*arguments)

    monkeypatch.setattr(blocks, "make_block", noting_the_thread)
    fresh = BPETokenizer.from_vocabulary(trained.vocabulary)
    assert fresh.encode_batch(texts, **options) == expected
    joined = [token_id for ids in expected for token_id in [*ids, 999]]
    assert fresh.encode("<|endoftext|>".join([*texts, ""]), **options) == joined
    used.discard(threading.current_thread())
    assert used and not any(thread.is_alive() for thread in used)


def test_an_iterator_of_texts_is_not_kept_in_memory(trained, monkeypatch):
    class Text(str):
        pass

    monkeypatch.setattr(routes, "ITERATOR_CHARACTERS", 1000)
    alive, most_alive = weakref.WeakSet(), 0

    def texts():
        nonlocal most_alive
        for number in range(500):
            alive.add(text := Text(f"word {number} " * 12))
            most_alive = max(most_alive, len(alive))
            yield text

    ids = trained.encode_ragged(texts()).tolist()
    assert most_alive < 15
    assert ids == [*map(trained.encode, texts())]
    assert trained.encode_batch(iter([])) == []


def test_pages_of_chinese_move_to_the_arrays_once_there_have_been_many(trained):
    tokenizer = BPETokenizer.from_vocabulary(trained.vocabulary)
    codes = np.random.default_rng(0).integers(0x4E00, 0x9FFF, (40, 1500))
    pages = ["，".join(map("".join, np.vectorize(chr)(page).reshape(-1, 10))) for page in codes]
    ids = [tokenizer.encode(pages[0])]
    assert "array_encoder" not in vars(tokenizer._routes)
    ids += map(tokenizer.encode, pages[1:])
    assert "array_encoder" in vars(tokenizer._routes)
    assert ids == trained.encode_batch(pages)


def test_one_thread_is_the_callers(trained, small_blocks, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", None)
    assert trained.count_tokens("word " * 9999, num_threads=1) > 9999


@pytest.mark.parametrize("container", [list, iter])
@pytest.mark.parametrize("repeats", [1, 9999])
@pytest.mark.parametrize("fault", ["x<a>", None])
def test_an_error_in_a_batch_says_which_text(
    trained, small_blocks, monkeypatch, container, repeats, fault
):
    monkeypatch.setattr(routes, "ITERATOR_CHARACTERS", 30_000)
    before = threading.active_count()
    with pytest.raises(InputError, match=f"at index {repeats} of the batch"):
        trained.encode_batch(container(["some words"] * repeats + [fault] + ["more"] * repeats))
    assert threading.active_count() == before
