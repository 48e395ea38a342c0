import pytest

from minigpt_input.errors import InputError
from minigpt_input.text.patterns import resolve_pattern


def test_every_encodings_name_stands_for_its_pattern():
    from minigpt_input.formats.encodings import encoding_rules

    for name in pytest.importorskip("tiktoken").list_encoding_names():
        assert resolve_pattern(name) == encoding_rules(name).steps[0].pattern


@pytest.mark.parametrize("name", ["gtp2", "cl100k-base", "GPT2", "gpt2 ", "llama3.1", "", None])
def test_an_unknown_bare_word_is_an_error(name):
    with pytest.raises(InputError, match="unknown pattern"):
        resolve_pattern(name)
