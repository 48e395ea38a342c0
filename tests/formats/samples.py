"""Small vocabulary files, and ways to compare what is read from them."""

import json

import pytest
import tokenizers

import minigpt_input as mi
from minigpt_input.errors import DownloadError
from minigpt_input.formats.hub import model_file
from minigpt_input.formats.roles import settings_of

# The alphabet comes from Hugging Face, so that these files do not depend on our own spelling.
ALPHABET = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
MERGES = ["Ġ t", "h e", "Ġt he", "# #", "## #", "Ġ Ġ", "1 2", "Ã ©", "a b", "Ġ ab"]
TEXT = "the ### theme  of 1234 café, ab ab\r\n"
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def vocab_of(merges=MERGES, extra=()):
    entries = [*ALPHABET, *(merge.replace(" ", "") for merge in merges), *extra]
    return {entry: token_id for token_id, entry in enumerate(dict.fromkeys(entries))}


def added(content, token_id, **flags):
    defaults = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {"id": token_id, "content": content, **defaults, "special": True, **flags}


def document(merges=MERGES, extra=(), model=(), **parts):
    bpe = {"type": "BPE", "vocab": vocab_of(merges, extra), "merges": list(merges), **dict(model)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {**BYTE_LEVEL, "use_regex": True},
        "decoder": BYTE_LEVEL,
        "model": bpe,
        **parts,
    }


def split(pattern, behavior="Isolated", invert=False, kind="Regex"):
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}


def sequence(*steps, **byte_level):
    last = {**BYTE_LEVEL, "use_regex": False, **byte_level}
    return {"type": "Sequence", "pretokenizers": [*steps, last]}


def write_json(path, content):
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")
    return path


def write_pair(folder, merges=MERGES, extra=("<|endoftext|>",), header="#version: 0.2\n"):
    write_json(folder / "vocab.json", vocab_of(merges, extra))
    (folder / "merges.txt").write_text(header + "\n".join(merges) + "\n", encoding="utf-8")
    return folder


def load_both(folder, content):
    """Our tokenizer and Hugging Face's, from the same tokenizer.json."""
    path = write_json(folder / "tokenizer.json", content)
    return mi.load_tokenizer(path), hugging_face(path)


def hugging_face(path):
    return tokenizers.Tokenizer.from_file(str(path))


def assert_same_ids(ours, theirs, text):
    expected = theirs.encode(text, add_special_tokens=False).ids
    assert ours.encode(text, allowed_special="all") == expected


def everything_in(tokenizer):
    """All that saving and loading must keep."""
    vocabulary = tokenizer.vocabulary
    return (
        vocabulary.token_ids,
        None if vocabulary.merges is None else vocabulary.merges.tolist(),
        vocabulary.rules,
        vocabulary.whole_pieces,
        vocabulary.name,
        vocabulary.training,
        {**vocabulary.carried, "config": settings_of(vocabulary)},
        tokenizer.n_vocab,
        tokenizer.fingerprint,
    )


def hub_file(repository, filename):
    try:
        return model_file(repository, filename)
    except DownloadError:
        pytest.skip(f"needs {repository} from the hub")
