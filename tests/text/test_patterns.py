import pytest

from minigpt_input.errors import InputError
from minigpt_input.text.patterns import resolve_pattern


def test_every_encodings_name_stands_for_its_pattern(monkeypatch):
    public = pytest.importorskip("tiktoken_ext.openai_public")
    monkeypatch.setattr(public, "load_tiktoken_bpe", lambda *args, **options: {})
    monkeypatch.setattr(public, "data_gym_to_mergeable_bpe_ranks", lambda *args, **options: {})
    for name, arguments in public.ENCODING_CONSTRUCTORS.items():
        assert resolve_pattern(name) == arguments()["pat_str"]


@pytest.mark.parametrize("name", ["gtp2", "cl100k-base", "GPT2", "gpt2 ", "llama3.1", "", None])
def test_an_unknown_bare_word_is_an_error(name):
    with pytest.raises(InputError, match="unknown pattern"):
        resolve_pattern(name)
