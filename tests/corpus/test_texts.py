from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import minigpt_input as mi
from minigpt_input.corpus import Corpus, Documents, open_texts
from minigpt_input.errors import InputError
from minigpt_input.measure import token_statistics

STORY = "low lower lowest, slow slower"


@pytest.fixture(autouse=True)
def story(in_temporary_folder, write):
    write("story.txt", STORY)
    write("books/a.txt", "a book")


@pytest.mark.parametrize(
    "names",
    ["story.txt", ["story.txt"], ("story.txt", "books/a.txt"), "books", "books/*.txt", "books/*"],
)
def test_names_of_files_are_not_taken_as_texts(names):
    for texts in (names, iter([names] if isinstance(names, str) else names)):
        with pytest.raises(InputError, match=r"pass Corpus\(\[?'(story|books)"):
            open_texts(texts)


def test_a_name_among_paths_is_refused_and_among_texts_is_text():
    with pytest.raises(InputError, match="Corpus"):
        open_texts([Path("books"), "story.txt"])
    for texts in (["story.txt", "more"], ["missing.txt"], ["."], ["\0", "\ud83d"], ["a*"], []):
        assert list(open_texts(texts)) == list(open_texts(iter(texts))) == texts
    assert list(Documents(["story.txt"])) == ["story.txt"]


def test_paths_are_read():
    assert list(open_texts(Path("story.txt"))) == [STORY]
    assert list(open_texts(Path().glob("*.txt"))) == [STORY]
    mixed = open_texts(["first", Path("story.txt"), "third", Corpus("books")])
    assert list(mixed) == ["first", STORY, "third", "a book"]
    assert [text for task in mixed.tasks(9, None) for text in task.texts()] == list(mixed)


@pytest.mark.parametrize(
    "result_of",
    [
        lambda texts: mi.BPETokenizer.train(texts, 262).merges,
        lambda texts: token_statistics([mi.BPETokenizer.train("", 257)], texts)[0].tokens,
    ],
    ids=["train", "token_statistics"],
)
def test_functions_read_paths_and_refuse_names(result_of):
    assert result_of(Path("story.txt")) == result_of([Path("story.txt")]) == result_of(STORY)
    for names in ("story.txt", ["story.txt"]):
        with pytest.raises(InputError, match=r"Corpus\("):
            result_of(names)


def test_what_holds_no_texts_is_refused():
    class Frame(list):
        columns = ("text",)

    for texts, message in [
        (b"bytes", "not bytes"),
        (None, "not NoneType"),
        (["a", 1], "not int"),
        ([["a"]], "not list"),
        ({"text": ["a"]}, "count"),
        (Counter(a=-1), "count"),
        (Frame(["text"]), "one column"),
    ]:
        with pytest.raises(InputError, match=message):
            list(open_texts(texts))


def test_texts_can_be_read_again_if_the_argument_can():
    documents = open_texts({"a": 1, "b": 1}.keys())
    assert list(documents) == list(documents) == ["a", "b"]


@given(st.lists(st.text("ab ", max_size=40), max_size=8), st.integers(1, 30))
def test_tasks_join_to_the_documents(documents, size):
    def before_space(text, start):
        return text.find(" ", start) if " " in text[start:] else None

    joined, goes_on = [], False
    for task in Documents(documents).tasks(size, before_space):
        texts = task.texts()
        if goes_on:
            assert texts[0].startswith(" ")
            joined[-1] += texts.pop(0)
        joined += texts
        goes_on = not task.ends_document
    assert joined == documents and not goes_on
