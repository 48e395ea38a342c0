import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import minigpt_input as mi
from minigpt_input.errors import SpecialTokenError
from minigpt_input.testing import tricky_text
from tests.formats.pipelines import LAYOUTS, layouts, texts
from tests.formats.samples import hugging_face, load_both
from tests.support import corpus_text


def assert_same_offsets(ours, theirs, text):
    expected = theirs.encode(text, add_special_tokens=False)
    ids, offsets = ours.encode_with_offsets(text, allowed_special="all")
    assert ids == expected.ids
    assert offsets.shape == (len(ids), 2)
    assert [*map(tuple, offsets.tolist())] == expected.offsets


def mixed_text(size=5000):
    corpora = ("prose", "code", "multilingual", "cjk")
    return " <L><r> ".join(corpus_text(corpus)[-size:] for corpus in corpora)


@given(layouts, st.lists(texts, min_size=4, max_size=4))
def test_offsets_equal_hugging_faces_under_any_layout(tmp_path_factory, content, samples):
    ours, theirs = load_both(tmp_path_factory.mktemp("layout"), content)
    for text in samples:
        assert_same_offsets(ours, theirs, text)


@pytest.mark.parametrize("name", LAYOUTS)
def test_offsets_equal_hugging_faces_on_long_text(name, tmp_path):
    assert_same_offsets(*load_both(tmp_path, LAYOUTS[name]), mixed_text())


@pytest.mark.parametrize("unknown", ["byte_fallback", "fuse_unk", "one by one"])
@pytest.mark.parametrize("scheme", ["always", "first"])
def test_offsets_equal_hugging_faces_over_characters(unknown, scheme, tmp_path):
    entries = ["<unk>", *"▁ab-é", "ab", "▁ab", "▁▁"]
    entries += [f"<0x{byte:02X}>" for byte in range(256) if unknown == "byte_fallback"]
    model = tokenizers.models.BPE(
        {entry: token_id for token_id, entry in enumerate(entries)},
        [("a", "b"), ("▁", "ab"), ("▁", "▁")],
        unk_token="<unk>",
        fuse_unk=unknown != "one by one",
        byte_fallback=unknown == "byte_fallback",
    )
    theirs = tokenizers.Tokenizer(model)
    theirs.normalizer = tokenizers.normalizers.NFKC()
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme=scheme, split=False)
    theirs.decoder = tokenizers.decoders.Metaspace(prepend_scheme=scheme)
    theirs.add_special_tokens(["<unk>", "<a>"])
    theirs.save(str(tmp_path / "tokenizer.json"))
    ours = mi.load_tokenizer(tmp_path / "tokenizer.json")

    @given(texts)
    def check(text):
        assert_same_offsets(ours, theirs, text)

    check()
    assert_same_offsets(ours, theirs, mixed_text(2000) + "<unk>")


@pytest.mark.parametrize("keep_whitespace", [False, True])
def test_offsets_of_words_equal_hugging_faces(keep_whitespace, tmp_path):
    special = ["<|unk|>", "<a>", "< b>"]
    ours = mi.WordTokenizer.train(
        "a b, ab--", special_tokens=special, keep_whitespace=keep_whitespace
    )
    ours.save(tmp_path / "words.json")
    theirs = hugging_face(tmp_path / "words.json")

    @given(tricky_text(extra=[*special, "--", "ab"]))
    def check(text):
        assert_same_offsets(ours, theirs, text)

    check()


def test_the_tokens_of_a_cut_character_all_cover_it(gpt2):
    ids, offsets = gpt2.encode_with_offsets("a😀 b")
    assert ids == [64, 47249, 222, 275]
    assert offsets.tolist() == [[0, 1], [1, 2], [1, 2], [2, 4]]


def test_offsets_count_surrogates_as_the_text_does(gpt2):
    text = "\udc00\ud83d\ude00 b"
    assert gpt2.encode_with_offsets(text)[1].tolist() == [[0, 1], [1, 3], [1, 3], [3, 5]]
    assert mi.WordTokenizer.train("b").encode_with_offsets(text)[1].tolist() == [[0, 3], [4, 5]]


def test_special_tokens_follow_the_rules_of_encode(gpt2):
    text = "a<|endoftext|>"
    with pytest.raises(SpecialTokenError):
        gpt2.encode_with_offsets(text)
    assert gpt2.encode_with_offsets(text, allowed_special="all")[1].tolist() == [[0, 1], [1, 14]]
    ids, offsets = gpt2.encode_with_offsets(text, disallowed_special=())
    assert [text[start:end] for start, end in offsets] == [gpt2.decode([each]) for each in ids]
