import pytest

from minigpt_input.text import unicode_forms
from minigpt_input.text.normalizing import nfc


def test_nfc_is_hugging_faces_for_every_character_that_can_move_or_combine(monkeypatch):
    theirs = pytest.importorskip("tokenizers").normalizers.NFC().normalize_str
    newer = pytest.importorskip("unicodedata2")
    samples = []
    for character in map(chr, range(0x30000)):
        if newer.combining(character) or newer.decomposition(character):
            decomposed = newer.normalize("NFD", character)
            samples += f"a\u0345{character}\u0301", f"{decomposed}\u0334", decomposed
    text = " ".join(samples)
    assert nfc(text) == theirs(text)
    monkeypatch.setattr(newer, "is_normalized", lambda form, text: False, raising=False)
    monkeypatch.setattr(unicode_forms, "unicodedata", newer)
    assert nfc(text) == theirs(text)


def test_pythons_tables_never_see_a_mark_of_a_later_unicode(monkeypatch):
    seen = []
    monkeypatch.setattr(unicode_forms.unicodedata, "normalize", lambda _, s: seen.append(s) or s)
    nfc("e\u0301\u1acf\u0323 \U00010efa\U0001e6e3\u0378x")
    assert seen == ["e\u0301", "\u0323 ", "x"]
