"""What differs when merging starts from characters, as in SentencePiece, and not from bytes.

Tokens are bytes of text all the same. Where a file spells a space as `▁`, the token has the space.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from minigpt_input.text.values import Value

Alphabet = Literal["bytes", "characters"]
# What decoding drops at the start of a text, to undo the space that encoding put there.
Strips = Literal["nothing", "one_space", "spaces_of_first_token"]

SINGLE_BYTES = [bytes([byte]) for byte in range(256)]
BYTE_NAMES = [f"<0x{byte:02X}>" for byte in range(256)]  # how files spell the fallback tokens
UTF8_BYTES = [*range(0xC0), *range(0xC2, 0xF5)]  # the other 13 are in no text
NO_ID = -1


@dataclass(eq=False, repr=False)
class Characters(Value):
    """What becomes of a character that is no token, and how IDs become text again.

    With *byte fallback* such a character is given as its bytes, which never merge. Their tokens are
    among the vocabulary's, but for those that an ordinary token spells too, as `A` does `<0x41>`.
    """

    byte_ids: tuple[int, ...] = ()  # by byte: the ID of `<0xNN>`, or NO_ID; empty without fallback
    unknown_id: int | None = None  # without byte fallback, such a character gets this ID
    fuse_unknown: bool = False  # a run of them gets it only once
    marker: str = ""  # what files write in place of a space, if anything
    strips: Strips = "nothing"
    decodes_to: tuple[tuple[int, str], ...] = ()  # IDs whose text is not among the tokens

    def first_tokens(self, piece: bytes, known: Container[bytes]) -> list[bytes]:
        r"""The characters of a piece. Bytes that are not UTF-8 stay single.

        >>> Characters(tuple(range(256))).first_tokens("é中".encode(), known={"é".encode()})
        [b'\xc3\xa9', b'\xe4', b'\xb8', b'\xad']
        """
        if piece.isascii():
            return [*map(SINGLE_BYTES.__getitem__, piece)]
        tokens: list[bytes] = []
        for character in piece.decode(errors="surrogateescape"):
            token = character.encode(errors="surrogateescape")
            if token in known or not self.byte_ids:
                tokens.append(token)
            else:
                tokens += map(SINGLE_BYTES.__getitem__, token)
        return tokens

    def ids_with_unknown(self, tokens: Sequence[bytes], known: Mapping[bytes, int]) -> list[int]:
        """The IDs of tokens, some of which are unknown characters.

        >>> Characters((), 0, fuse_unknown=True).ids_with_unknown([b"x", b"y", b"a"], {b"a": 7})
        [0, 7]
        """
        assert self.unknown_id is not None
        ids, follows_unknown = [], False
        for token in tokens:
            is_unknown = token not in known
            if not (is_unknown and follows_unknown and self.fuse_unknown):
                ids.append(known.get(token, self.unknown_id))
            follows_unknown = is_unknown
        return ids
