from pathlib import Path

import pytest

import minigpt_input as mi
from minigpt_input.arrays.ragged import Ragged
from minigpt_input.errors import FormatError, InputError
from minigpt_input.models.counts.state_counts import observed_counts
from minigpt_input.nn.weight_files import save_weights

ENDINGS = {
    "VERB": "going eating seeing being doing",
    "ADV": "sadly truly openly nicely hotly",
    "NAME": "Ann Bo Cy Di Ed",
    "NUM": "1 22 3.5 40 57",
}
EXAMPLES = [[("is", "AUX"), (w, tag)] for tag, words in ENDINGS.items() for w in words.split()]


def test_counts_do_not_cross_a_sentences_end():
    rows = Ragged.from_lists([[0, 1, 1], [], [2, 0]], int)
    counts = observed_counts(rows, rows.values % 2, 2, 3)
    assert [table.tolist() for table in counts] == [
        [2, 0],
        [[1, 1], [0, 1]],
        [[2, 0, 1], [0, 2, 0]],
    ]


def test_unknown_words_are_tagged_by_their_spelling(tmp_path):
    mi.Tagger.train(iter(EXAMPLES)).save(path := tmp_path / "tagger.safetensors")
    tagger = mi.Tagger.load(path)
    tags = tagger.tag(["is", word] for word in ("zorbing", "glibly", "Zoë", "1999"))
    assert tags == [["AUX", tag] for tag in ENDINGS]
    assert [*map(len, tagger.tag([[], ["猫", "", "is", "is"]]))] == [0, 4]
    scores = tagger.evaluate([[("is", "AUX"), ("Al", "NAME")], [("is", "AUX"), ("9", "NEW")]])
    assert scores == {"words": 4, "accuracy": 0.75, "unknown_words": 2, "unknown_accuracy": 0.5}


def test_punctuation_is_split_from_unknown_words_only():
    words = mi.Tagger.train([[("Mr.", "X")]]).split(
        "Mr. O's well-known cafe\u0301 can't, at 3,000."
    )
    assert "|".join(words) == "Mr.|O|'s|well-known|cafe\u0301|ca|n't|,|at|3,000|."


def test_curly_quotes_are_read_as_straight_ones():
    tagger = mi.Tagger.train([[("is", "VERB"), ("n't", "ADV")]])
    assert tagger.encode(tagger.split("isn\u2019t")) == [0, 1]


@pytest.mark.parametrize("sentences", [[], [[]], "text", EXAMPLES[0], [[("a", None)]], [3]])
def test_anything_but_tagged_sentences_is_refused(sentences):
    with pytest.raises(InputError, match="sentence"):
        mi.Tagger.train(sentences)


def test_a_string_is_not_taken_for_a_list_of_words():
    with pytest.raises(InputError, match="list of words"):
        mi.Tagger.train(EXAMPLES).tag(["is going"])


def test_a_file_of_format_version_1_opens():
    tagger = mi.Tagger.load(Path(__file__).with_name("tagger_version_1.safetensors"))
    assert tagger.tag([["a", "fish"], ["we", "swim"]]) == [["DET", "NOUN"], ["PRON", "VERB"]]


def test_a_damaged_file_is_refused(tmp_path):
    tagger = mi.Tagger.train(EXAMPLES)
    names = {"tags": tagger.tags, "words": ["is"], "classes": list(tagger.classes)}
    save_weights(path := tmp_path / "bad", tagger.model.tables._asdict(), {"tagger": names})
    with pytest.raises(FormatError, match="do not match"):
        mi.Tagger.load(path)
