"""The .tiktoken format: on each line, a token in base64 and its rank, which is also its ID."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable

from minigpt_input.bpe.vocabulary import MAX_VOCABULARY_SIZE
from minigpt_input.formats.parsing import TextFile, brief


def parse_ranks(file: TextFile) -> dict[bytes, int]:
    r"""
    >>> parse_ranks(TextFile("tiny.tiktoken", "YQ== 0\nYg== 1\nYWI= 2\n"))
    {b'a': 0, b'b': 1, b'ab': 2}
    """
    ranks: dict[bytes, int] = {}
    line_of_rank: dict[int, int] = {}
    for line, words in file.rows():
        try:
            encoded, number = words
            # Whisper's file holds an empty token, written as a lone padding sign.
            token = b"" if encoded == "=" else a2b_base64(encoded, strict_mode=True)
            rank = int(number)
        except ValueError:
            found = brief(" ".join(words))
            raise file.error(line, f"expected a token in base64 and a rank, not {found}") from None
        if not 0 <= rank < MAX_VOCABULARY_SIZE:
            raise file.error(line, f"ranks run from 0 to {MAX_VOCABULARY_SIZE - 1:,}")
        if rank in line_of_rank:
            raise file.error(line, f"rank {rank} is also on line {line_of_rank[rank]}")
        if token in ranks:
            earlier = line_of_rank[ranks[token]]
            raise file.error(line, f"the token {brief(token)} is also on line {earlier}")
        ranks[token], line_of_rank[rank] = rank, line
    if not ranks:
        raise file.error(1, "the file is empty")
    return ranks


def format_ranks(ranks: Iterable[tuple[bytes, int]]) -> bytes:
    r"""
    >>> format_ranks([(b"ab", 2), (b"a", 0)])
    b'YQ== 0\nYWI= 2\n'
    """
    return b"".join(
        b"%s %d\n" % (b2a_base64(token, newline=False) or b"=", rank)
        for token, rank in sorted(ranks, key=lambda entry: entry[1])
    )
