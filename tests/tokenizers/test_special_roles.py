"""BOS, EOS and PAD, adding special tokens, and making a tokenizer from plain data."""

import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.errors import InputError, SpecialTokenError, UnknownTokenError, WrongTypeError
from tests.support import published_tokenizer, run_command

TEXT = "low lower lowest, slow and slower " * 9
ROLES = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
BYTES = {byte: bytes([byte]) for byte in range(256)}


@pytest.fixture(params=["bpe", "words"])
def tokenizer(request):
    if request.param == "words":
        return mi.WordTokenizer.train(TEXT, **ROLES)
    return mi.BPETokenizer.train(TEXT, 270).with_special_tokens(**ROLES)


@pytest.mark.parametrize("text", ["", "low and slow", TEXT * 30], ids=len)
@pytest.mark.parametrize(("bos", "eos"), [(True, False), (False, True), (True, True)])
def test_every_method_frames_alike(tokenizer, text, bos, eos):
    ids = [tokenizer.bos_id] * bos + tokenizer.encode(text) + [tokenizer.eos_id] * eos
    frame = {"bos": bos, "eos": eos}
    assert tokenizer.encode(text, **frame) == ids
    assert tokenizer.encode_to_numpy(text, **frame).tolist() == ids
    assert tokenizer.encode_to_numpy(text, **frame).dtype == np.uint32
    assert tokenizer.count_tokens(text, **frame) == len(ids)
    assert tokenizer.encode_batch([text, text], **frame) == [ids, ids]
    assert tokenizer.encode_ragged([text, text], **frame).tolist() == [ids, ids]
    assert tokenizer.encode_padded([text], **frame)[0].tolist() == [ids]
    assert np.concatenate([*tokenizer.encode_stream([text], **frame)]).tolist() == ids
    plain = tokenizer.decode(tokenizer.encode(text))
    assert tokenizer.decode(ids, skip_special_tokens=True) == plain
    assert tokenizer.decode_batch([ids], skip_special_tokens=True) == [plain]


def test_padding_to_a_fixed_length(tokenizer):
    bos, eos, pad = tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id
    options = {"max_length": 4, "pad_to_max_length": True, "bos": True, "eos": True}
    ids, mask = tokenizer.encode_padded(["", TEXT], **options)
    assert ids.tolist() == [[bos, eos, pad, pad], [bos, *tokenizer.encode(TEXT)[:2], eos]]
    assert mask.tolist() == [[1, 1, 0, 0], [1, 1, 1, 1]]
    assert tokenizer.encode_padded([""], **options)[0].shape == (1, 4)
    with pytest.raises(InputError, match="needs max_length"):
        tokenizer.encode_padded([""], pad_to_max_length=True)


@pytest.mark.parametrize("first", ["low", TEXT * 30], ids=len)
@pytest.mark.parametrize("method", ["encode_batch", "encode_ragged", "encode_padded"])
def test_an_error_in_a_batch_says_where(tokenizer, method, first):
    for wrong, error in (("a </s>", SpecialTokenError), (None, WrongTypeError)):
        for kind in (list, iter):
            with pytest.raises(error, match=r"^at index 2 of the batch: (?!at index)"):
                getattr(tokenizer, method)(kind([first, "", wrong]))
    with pytest.raises(UnknownTokenError, match="at index 1"):
        tokenizer.decode_batch([[0], [9999]])


def test_the_commands_frame_and_skip(tokenizer, tmp_path):
    tokenizer.save(tmp_path)
    ids = run_command("encode", "-t", tmp_path, "--bos", "--eos", "--text", "low").stdout
    assert [*map(int, ids.split())] == tokenizer.encode("low", bos=True, eos=True)
    assert (
        run_command("decode", "-t", tmp_path, "--skip-special-tokens", stdin=ids).stdout == b"low"
    )


def test_adding_special_tokens_keeps_every_id(tmp_path):
    gpt2 = published_tokenizer("gpt2")
    chat = gpt2.with_special_tokens(["<a>", "<|endoftext|>"], pad_token="<pad>")
    assert chat.encode("Hello<a><pad>", allowed_special="all") == [15496, 50257, 50258]
    assert (gpt2.n_vocab, gpt2.pad_id, chat.eos_id, chat.pad_id) == (50257, None, 50256, 50258)
    assert gpt2.with_special_tokens({"<a>": 50300}).encode_single_token("<a>") == 50300
    for taken in ({"<a>": 15496}, {"<|endoftext|>": 50300}, {"<a>": 50300, "<b>": 50300}):
        with pytest.raises(InputError, match="number new tokens from 50257"):
            gpt2.with_special_tokens(taken)
    with pytest.raises(InputError, match="must be a list"):
        gpt2.with_special_tokens("<a>")
    with pytest.raises(InputError, match="bos_token="):
        gpt2.encode("", bos=True)


def test_the_order_of_merges_decides_and_not_their_ids(tmp_path):
    vocab = BYTES | {256: b"ab", 257: b"bc", 258: b"<s>"}
    tokenizer = mi.BPETokenizer.from_merges(vocab, [(b"b", b"c"), (b"a", b"b")], ["<s>", "<t>"])
    assert tokenizer.encode("abc<s><t>", allowed_special="all") == [97, 257, 258, 259]
    assert tokenizer.encode("abc " * 3000)[:2] == [97, 257]
    assert tokenizer.vocab == vocab | {259: b"<t>"}
    tokenizer.save(tmp_path)
    assert mi.load_tokenizer(tmp_path).fingerprint == tokenizer.fingerprint


def test_vocab_and_merges_make_the_same_tokenizer():
    trained = mi.BPETokenizer.train(TEXT, 270, pattern="cl100k")
    made = mi.BPETokenizer.from_merges(trained.vocab, trained.merges, ["<|endoftext|>"], "cl100k")
    assert made.fingerprint == trained.fingerprint


@pytest.mark.parametrize(
    ("vocab", "merges", "message"),
    [
        ({b"a": 0}, [], "from each ID to its bytes"),
        ({0: b"a", 1: b"a"}, [], "both ID 0 and ID 1"),
        (BYTES, [(b"a", b"b")], "needs the token b'ab'"),
        (BYTES, [("a", "b")], "merge 0 must be a pair"),
    ],
)
def test_mistakes_in_from_merges_are_named(vocab, merges, message):
    with pytest.raises(InputError, match=message):
        mi.BPETokenizer.from_merges(vocab, merges)


def test_a_models_name_gives_its_encoding(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert published_tokenizer("gpt-4").name == "cl100k_base"
    assert published_tokenizer("ft:gpt-3.5-turbo:me::1").name == "cl100k_base"
    with pytest.raises(InputError, match="no such file"):
        mi.load_tokenizer("gpt-4-mine.json")
    mi.BPETokenizer.train(TEXT, 260).save("gpt-4/")
    assert mi.load_tokenizer("gpt-4").n_vocab == 260


def test_the_table_for_notebooks_holds_only_text(tokenizer):
    tokenizer.name = "<script>$x$</script>"
    table = ElementTree.fromstring(tokenizer._repr_html_())
    assert {each.tag for each in table.iter()} == {
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "code",
    }
    assert {tokenizer.name, "</s>"} <= {code.text for code in table.iter("code")}


def test_a_word_tokenizer_from_the_books_dict():
    words = mi.WordTokenizer({"a": 0, "b": 1, "<|endoftext|>": 2, "<|unk|>": 3})
    assert words.encode(words.decode(words.encode("b c a"))) == [1, 3, 0]
    with pytest.raises(SpecialTokenError):
        words.encode("<|endoftext|>")
    with pytest.raises(InputError, match="enumerate"):
        mi.WordTokenizer({"a": 1})
    with pytest.raises(WrongTypeError, match=r"WordTokenizer\.train"):
        mi.WordTokenizer("some text")
    with pytest.raises(WrongTypeError, match=r"\[33901\]"):
        words.decode(33901)


def test_a_subclass_keeps_its_own_names():
    class Mine(mi.BPETokenizer):
        eos_id = property(lambda self: 7)

    mine = Mine("mine", pat_str="gpt2", mergeable_ranks={b"a": 0}, special_tokens={})
    assert mine.encode("a", eos=True) == [0, 7]
