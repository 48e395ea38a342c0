"""tiktoken's helpers for rank files. A path is a local file, or an http or https address.

The parsers are imported on use, because most programs only call `get_encoding`.
"""

import os
from typing import TYPE_CHECKING

from minigpt_input.errors import FormatError, InputError
from minigpt_input.files import StrPath, plan_output, write_atomically
from minigpt_input.formats.downloads import check_hash, download, fetch, require_hash

if TYPE_CHECKING:
    from minigpt_input.formats.parsing import TextFile

__all__ = [
    "check_hash",
    "data_gym_to_mergeable_bpe_ranks",
    "dump_tiktoken_bpe",
    "load_tiktoken_bpe",
    "read_file",
    "read_file_cached",
]


def read_file(blobpath: StrPath) -> bytes:
    from minigpt_input.formats.parsing import read_bytes

    return download(os.fspath(blobpath)) if _is_address(blobpath) else read_bytes(blobpath)


def read_file_cached(blobpath: StrPath, expected_hash: str | None = None) -> bytes:
    """A download is cached. A local file never is, so a change to it always shows."""
    if _is_address(blobpath):
        return fetch(os.fspath(blobpath), expected_hash or None)
    data = read_file(blobpath)
    if expected_hash:
        require_hash(data, expected_hash, os.fspath(blobpath))
    return data


def load_tiktoken_bpe(
    tiktoken_bpe_file: StrPath, expected_hash: str | None = None
) -> dict[bytes, int]:
    """The ranks in a .tiktoken file."""
    from minigpt_input.formats.ranks import parse_ranks

    return parse_ranks(_text_file(tiktoken_bpe_file, expected_hash))


def dump_tiktoken_bpe(bpe_ranks: dict[bytes, int], tiktoken_bpe_file: StrPath) -> None:
    """Write ranks to a local .tiktoken file."""
    from minigpt_input.formats.ranks import format_ranks

    if _is_address(tiktoken_bpe_file):
        raise InputError(f"cannot write to {tiktoken_bpe_file}; write a local file and upload it")
    plan_output(tiktoken_bpe_file)
    write_atomically(tiktoken_bpe_file, format_ranks(bpe_ranks.items()))


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: StrPath,
    encoder_json_file: StrPath,
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """The ranks in GPT-2's pair of files, without the special tokens.

    Single bytes always have the IDs that the files give, so the last argument has no effect.
    """
    from minigpt_input.formats.gpt2_files import parse_pair

    merges = _text_file(vocab_bpe_file, vocab_bpe_hash)
    pair = parse_pair(_text_file(encoder_json_file, encoder_json_hash).json(), merges, "", [])
    assert pair.merges is not None
    if (pair.merges[1:, 2] <= pair.merges[:-1, 2]).any():
        raise FormatError(
            f"{encoder_json_file}: its IDs do not rise in the order of the merges, so they cannot "
            "serve as ranks; open the pair with minigpt_input.load_tokenizer instead"
        )
    return pair.token_ids


def _is_address(path: StrPath) -> bool:
    return "://" in os.fspath(path)


def _text_file(path: StrPath, expected_hash: str | None) -> "TextFile":
    from minigpt_input.formats.parsing import TextFile

    return TextFile.decode(os.fspath(path), read_file_cached(path, expected_hash))
