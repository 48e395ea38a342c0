from pathlib import Path

import numpy as np
import pytest

from minigpt_input import BPETokenizer, WordTokenizer
from minigpt_input.checks import check_ids, check_text, check_texts
from minigpt_input.errors import InputError
from minigpt_input.tokenizers.base import check_is_tokenizer


@pytest.mark.parametrize(
    "ids",
    [[0, 1, 2], (0, 1, 2), range(3), np.arange(3), np.arange(3).astype(object), [*np.arange(3)]],
)
def test_ids_come_in_many_forms(ids):
    assert check_ids(ids, 3).tolist() == check_ids(iter(ids)).tolist() == [0, 1, 2]


def test_an_array_of_ids_is_not_copied_and_no_ids_are_integers():
    ids = np.arange(3, dtype=np.uint16)
    assert check_ids(ids) is ids
    assert check_ids([]).dtype.kind == check_ids(np.array([])).dtype.kind == "u"


@pytest.mark.parametrize(
    "ids",
    [
        *([97.0], [97, True], [False], [-1, True], [np.True_], [None], ["a"], [[1], [2, 3]]),
        *(np.ones(2), np.ones(2, bool), np.ones((1, 2), int), np.int64(5), np.array(None)),
        *("ab", b"ab", Path("a.bin"), {1, 2}, {1: 2}, 5, None),
    ],
)
def test_what_is_not_a_row_of_integers_is_refused(ids):
    with pytest.raises(TypeError, match="token IDs") as caught:
        check_ids(ids)
    assert isinstance(caught.value, InputError)


@pytest.mark.parametrize("wrong", [-1, 3, 2**40, 2**70, -(2**70)])
def test_an_id_outside_the_vocabulary_is_named(wrong):
    with pytest.raises(KeyError, match=f"ID {wrong} ") as caught:
        check_ids([0, wrong], 3)
    assert isinstance(caught.value, InputError)


@pytest.mark.parametrize("texts", ["low", b"low", None, ["a", b"b"], iter(["a", None]), [["a"]]])
def test_what_is_not_several_texts_is_refused(texts):
    with pytest.raises(TypeError, match="text"):
        list(check_texts(texts))


def test_texts_pass_unchanged_and_a_stream_is_not_read_ahead():
    texts = ["a", np.str_("b")]
    assert check_texts(texts) is texts
    assert next(iter(check_texts(iter(["a", None])))) == "a"
    with pytest.raises(InputError, match="Corpus"):
        check_text(Path("a.txt"))


def test_a_name_is_not_a_tokenizer():
    words = WordTokenizer.train("a b")
    check_is_tokenizer(words)
    check_is_tokenizer(words, BPETokenizer, WordTokenizer)
    with pytest.raises(InputError, match=r"'gpt2' is not a tokenizer.*load_tokenizer"):
        check_is_tokenizer("gpt2")
    with pytest.raises(InputError, match="is not a BPETokenizer"):
        check_is_tokenizer(words, BPETokenizer)
