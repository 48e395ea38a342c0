import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input.formats.normalizers import write_normalizers
from minigpt_input.text import unicode_forms
from minigpt_input.text.normalizing import normalize, normalized_neighbours
from minigpt_input.text.rules import (
    CollapseSpaces,
    Lowercase,
    Prepend,
    Punctuation,
    Replace,
    Strip,
    UnicodeForm,
)
from minigpt_input.text.steps import splitter_for
from minigpt_input.text.unicode_forms import in_form, lower_case

FORMS = ["NFC", "NFD", "NFKC", "NFKD"]
ASSIGNED_PLANES = "".join(
    map(chr, [*range(0xD800), *range(0xE000, 0x20000), *range(0x2F800, 0x2FA20)])
)


@pytest.mark.parametrize("form", FORMS)
def test_forms_are_hugging_faces_for_every_character_that_can_move_or_combine(form, monkeypatch):
    theirs = getattr(pytest.importorskip("tokenizers").normalizers, form)().normalize_str
    newer = pytest.importorskip("unicodedata2")
    samples = ["각 \u1100\u1161\u11a8 가\u11a8 각\u11a8 \u1100\u1100\u1161\u11a7 ㄱㅏ"]
    for character in ASSIGNED_PLANES:
        if newer.combining(character) or newer.decomposition(character):
            decomposed = newer.normalize("NFD", character)
            samples += f"a\u0345{character}\u0301", f"{decomposed}\u0334", decomposed
    text = " ".join(samples)
    expected = theirs(text)
    assert in_form(form, text) == expected
    monkeypatch.setattr(unicode_forms, "LONG_TEXT", len(text))  # now without arrays
    assert in_form(form, text) == expected
    monkeypatch.setattr(newer, "is_normalized", lambda form, text: False, raising=False)
    monkeypatch.setattr(unicode_forms, "unicodedata", newer)
    assert in_form(form, text) == expected


def test_pythons_tables_never_see_a_mark_of_a_later_unicode(monkeypatch):
    seen = []
    monkeypatch.setattr(unicode_forms.unicodedata, "normalize", lambda _, s: seen.append(s) or s)
    in_form("NFC", "e\u0301\u1acf\u0323 \U00010efa\U0001e6e3\u0378x")
    assert seen == ["e\u0301", "\u0323 ", "x"]


def test_lower_case_is_hugging_faces_for_every_character():
    theirs = pytest.importorskip("tokenizers").normalizers.Lowercase().normalize_str
    expected = theirs(ASSIGNED_PLANES)
    assert lower_case(ASSIGNED_PLANES) == expected
    assert "".join(map(lower_case, ASSIGNED_PLANES)) == expected


def test_punctuation_is_hugging_faces_for_every_character():
    theirs = pytest.importorskip("tokenizers").pre_tokenizers.Punctuation("removed")
    expected = [piece for piece, _ in theirs.pre_tokenize_str(ASSIGNED_PLANES)]
    assert splitter_for(Punctuation("Removed"))(ASSIGNED_PLANES) == expected


@given(st.text(" ▁a\n", max_size=8))
def test_hugging_face_collapses_spaces_alike_from_what_we_write(text):
    tokenizers = pytest.importorskip("tokenizers")
    written = write_normalizers([CollapseSpaces()])
    theirs = tokenizers.normalizers.Replace(tokenizers.Regex(written["pattern"]["Regex"]), "")
    assert normalize(text, [CollapseSpaces()]) == theirs.normalize_str(text)


NORMALIZERS = [
    *map(UnicodeForm, FORMS),
    *[Lowercase(), Prepend("▁"), Strip(True, True), CollapseSpaces()],
    *[Replace("▁", " "), Replace("aa", "b"), Replace("b", "")],
]


@given(
    st.lists(st.sampled_from(NORMALIZERS), max_size=3),
    st.text("aAb  ▁¨\u0301\u0323\u1100\u1161\u11a8", min_size=8, max_size=20),
)
def test_a_cut_with_normalized_neighbours_changes_nothing(normalizers, text):
    for cut in range(1, len(text)):
        before, after = text[:cut], text[cut:]
        if neighbours := normalized_neighbours(normalizers, before[-4:], after[:4]):
            left, right = normalize(before, normalizers), normalize(after, normalizers, True)
            assert left + right == normalize(text, normalizers)
            assert left[-1] == neighbours[0][-1]
            assert right[:1] in (neighbours[1][0], "")


@pytest.mark.parametrize("form", FORMS)
def test_a_letter_with_thousands_of_accents(form):
    theirs = getattr(pytest.importorskip("tokenizers").normalizers, form)().normalize_str
    text = "é" + "\u0301\u0323\u0f73\u0344" * 1000 + "x"
    assert in_form(form, text) == theirs(text)
