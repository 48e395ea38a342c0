"""Between the entries of a vocabulary over characters, as files spell them, and tokens."""

from collections.abc import Mapping
from typing import NamedTuple

from minigpt_input.bpe.characters import BYTE_NAMES, NO_ID, SINGLE_BYTES, UTF8_BYTES
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import InputError
from minigpt_input.formats.parsing import brief
from minigpt_input.text.unicode import well_formed


class ReadTokens(NamedTuple):
    tokens: list[bytes]
    byte_ids: tuple[int, ...]
    never_matching: tuple[tuple[int, str], ...]  # entries with a space, where spaces are marked


def tokens_of(entries: list[str], marker: str, byte_entries: Mapping[str, int]) -> ReadTokens:
    r"""`entries` has each ordinary token by ID, and "" elsewhere. `byte_entries` has `<0xNN>`.

    >>> tokens_of(["", "▁a", "a b"], "▁", {})
    ReadTokens(tokens=[b'', b' a'], byte_ids=(), never_matching=((2, 'a b'),))
    """
    never_matching: tuple[tuple[int, str], ...] = ()
    if marker:
        never_matching = tuple(
            (token_id, entry) for token_id, entry in enumerate(entries) if " " in entry
        )
        entries = ["" if " " in entry else entry.replace(marker, " ") for entry in entries]
    try:
        tokens = [*map(str.encode, entries)]
    except UnicodeEncodeError:
        broken = next(entry for entry in entries if well_formed(entry) != entry)
        raise InputError(f"the token {brief(broken)} holds a lone surrogate") from None

    byte_ids = tuple(byte_entries.get(name, NO_ID) for name in BYTE_NAMES) if byte_entries else ()
    if byte_ids:
        ordinary = {token for token in tokens if len(token) == 1}
        if marker and b" " not in ordinary:
            raise InputError(f"{marker} is no token, so spaces could not be decoded")
        for byte, token_id in enumerate(byte_ids):
            if SINGLE_BYTES[byte] in ordinary:
                continue
            if token_id != NO_ID:
                tokens[token_id] = SINGLE_BYTES[byte]
            elif byte in UTF8_BYTES:
                raise InputError(f"byte fallback needs {BYTE_NAMES[byte]}, which is missing")
    while tokens and not tokens[-1]:
        tokens.pop()
    return ReadTokens(tokens, byte_ids, never_matching)


def entries_of(vocabulary: Vocabulary) -> list[str]:
    """The reverse of `tokens_of`: by ID, with "" for gaps and for added tokens."""
    characters = vocabulary.characters
    assert characters
    entries = [
        token.decode(errors="replace").replace(" ", characters.marker or " ")
        for token in vocabulary.tokens
    ]
    entries += [""] * (vocabulary.size - len(entries))
    for token_id, name in zip(characters.byte_ids, BYTE_NAMES, strict=False):
        if token_id != NO_ID:
            entries[token_id] = name
    added_ids = {token.id for token in vocabulary.rules.added_tokens}
    for token_id, text in characters.decodes_to:
        if token_id not in added_ids:
            entries[token_id] = text
    return entries
