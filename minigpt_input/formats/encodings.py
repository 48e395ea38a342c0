"""OpenAI's seven encodings: where their files are published, and what the files leave out."""

from binascii import a2b_base64
from collections.abc import Mapping
from io import BytesIO
from typing import NamedTuple

from minigpt_input.bpe.vocabulary import GPT2_BYTE_ORDER, Vocabulary
from minigpt_input.errors import InputError
from minigpt_input.formats.downloads import fetch, hub_address
from minigpt_input.formats.spelling import unspell
from minigpt_input.text.patterns import resolve_pattern
from minigpt_input.text.rules import END_OF_TEXT, AddedToken, Split, SplitRules

OPENAI_HOST = "https://openaipublic.blob.core.windows.net"
_BYTES_AT_ONCE = 1 << 15  # of a file, so that its words never all take up memory

FILE_HASHES = {  # SHA-256
    "vocab.bpe": "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
    "encoder.json": "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
    "r50k_base.tiktoken": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "p50k_base.tiktoken": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base.tiktoken": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base.tiktoken": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}


class PublishedEncoding(NamedTuple):
    """The file of its ranks, and what that leaves out."""

    file: str
    pattern: str
    special_tokens: Mapping[str, int]


def _numbered(first_id: int, *names: str) -> dict[str, int]:
    return {f"<|{name}|>": token_id for token_id, name in enumerate(names, first_id)}


_FILL_IN_MIDDLE = ("fim_prefix", "fim_middle", "fim_suffix")
_GPT2 = {END_OF_TEXT: 50256}
_EDIT = _GPT2 | _numbered(50281, *_FILL_IN_MIDDLE)
_CL100K = _numbered(100257, "endoftext", *_FILL_IN_MIDDLE) | {"<|endofprompt|>": 100276}
_O200K = {END_OF_TEXT: 199999, "<|endofprompt|>": 200018}
_HARMONY_NAMES = {
    199998: "startoftext",
    199999: "endoftext",
    200002: "return",
    200003: "constrain",
    200005: "channel",
    200006: "start",
    200007: "end",
    200008: "message",
    200012: "call",
}
# Every other ID in the range is reserved, 200018 included, which so has two names.
_HARMONY = _O200K | _numbered(
    199998, *(_HARMONY_NAMES.get(number, f"reserved_{number}") for number in range(199998, 201088))
)

PUBLISHED_ENCODINGS = {
    "gpt2": PublishedEncoding("vocab.bpe", "gpt2", _GPT2),
    "r50k_base": PublishedEncoding("r50k_base.tiktoken", "gpt2", _GPT2),
    "p50k_base": PublishedEncoding("p50k_base.tiktoken", "gpt2", _GPT2),
    "p50k_edit": PublishedEncoding("p50k_base.tiktoken", "gpt2", _EDIT),
    "cl100k_base": PublishedEncoding("cl100k_base.tiktoken", "cl100k", _CL100K),
    "o200k_base": PublishedEncoding("o200k_base.tiktoken", "o200k", _O200K),
    "o200k_harmony": PublishedEncoding("o200k_base.tiktoken", "o200k", _HARMONY),
}


def load_encoding(name: str) -> Vocabulary:
    """One of the seven encodings, downloaded on first use."""
    if name not in PUBLISHED_ENCODINGS:
        raise InputError(f"unknown encoding {name!r}; choose from {', '.join(PUBLISHED_ENCODINGS)}")
    tokens = _gpt2_tokens() if name == "gpt2" else _ranked_tokens(PUBLISHED_ENCODINGS[name].file)
    return Vocabulary(tokens, None, _rules(name), whole_pieces=True, name=name)


def encoding_with_hash(digest: str) -> str | None:
    """The first encoding whose file has this SHA-256, if any has."""
    hashes = {name: FILE_HASHES[each.file] for name, each in PUBLISHED_ENCODINGS.items()}
    return next((name for name in hashes if hashes[name] == digest), None)


def _rules(name: str) -> SplitRules:
    _, pattern, special_tokens = PUBLISHED_ENCODINGS[name]
    added = tuple(map(AddedToken, special_tokens, special_tokens.values(), strict=True))
    return SplitRules((Split(resolve_pattern(pattern)),), added)


# The hash vouches for these files, so the two readers below check nothing. That halves their time.


def _ranked_tokens(file: str) -> list[bytes]:
    data = BytesIO(fetch(f"{OPENAI_HOST}/encodings/{file}", FILE_HASHES[file]))
    tokens: list[bytes] = []
    while lines := data.read(_BYTES_AT_ONCE) + data.readline():
        tokens += map(a2b_base64, lines.split()[::2])
    if file == "p50k_base.tiktoken":  # the only one whose ranks skip a number
        tokens.insert(_GPT2[END_OF_TEXT], b"")
    return tokens


def _gpt2_tokens() -> list[bytes]:
    merges = _gpt2_file("vocab.bpe", "merges.txt")
    _gpt2_file("encoder.json", "vocab.json")  # follows from the merges, but tiktoken wants both
    joined = merges.replace(b" ", b"").decode().split("\n")[1:-1]
    return [bytes([byte]) for byte in GPT2_BYTE_ORDER] + unspell(joined)


def _gpt2_file(file: str, name_on_hub: str) -> bytes:
    mirror = f"{hub_address()}/openai-community/gpt2/resolve/main/{name_on_hub}"
    return fetch(f"{OPENAI_HOST}/gpt-2/encodings/main/{file}", FILE_HASHES[file], mirror=mirror)
