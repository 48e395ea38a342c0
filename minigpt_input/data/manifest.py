"""The small file that describes a folder of tokens. It is written last, so it marks the end."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from minigpt_input.errors import FormatError
from minigpt_input.files import note_input, write_atomically

MANIFEST = "manifest.json"
JOURNAL = "unfinished.jsonl"
TOKENIZER = "tokenizer.json"
FORMAT = "minigpt_input.tokens"
VERSION = 1


@dataclass(frozen=True)
class ArrayEntry:
    """One `.npy` file."""

    file: str
    length: int
    sha256: str  # of its values, without the header

    def __post_init__(self) -> None:
        if Path(self.file).name != self.file or not isinstance(self.length, int):
            raise ValueError(f"bad entry for {self.file!r}")


@dataclass(frozen=True)
class SplitEntry:
    tokens: int
    documents: int
    shards: list[ArrayEntry]
    document_offsets: ArrayEntry

    def __post_init__(self) -> None:
        if not self.shards or self.tokens != sum(shard.length for shard in self.shards):
            raise ValueError("the shards do not add up to the count of tokens")

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        shards = [ArrayEntry(**shard) for shard in data["shards"]]
        offsets = ArrayEntry(**data["document_offsets"])
        return cls(data["tokens"], data["documents"], shards, offsets)


@dataclass(frozen=True)
class Manifest:
    dtype: str
    tokenizer_fingerprint: str
    tokenizer_name: str
    n_vocab: int
    end_of_text: int | None  # the ID after each document
    settings: dict[str, Any]  # all that decides the output, besides the input
    input_bytes: int
    input_digest: str
    splits: dict[str, SplitEntry]
    special_spellings: int | None = None  # how often documents spell a special token, if counted

    def __post_init__(self) -> None:
        if not (isinstance(self.n_vocab, int) and isinstance(self.settings, dict)):
            raise TypeError("n_vocab must be a number, and settings an object")

    def write(self, folder: Path) -> None:
        text = json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=1)
        write_atomically(folder / MANIFEST, f"{text}\n".encode())

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        note_input(path)
        try:
            data = json.loads(path.read_bytes())
            check_version(data, path)
            splits = {name: SplitEntry.from_json(entry) for name, entry in data["splits"].items()}
            fields = {name: data[name] for name in cls.__dataclass_fields__ if name in data}
            fields["splits"] = splits
            return cls(**fields)
        except FormatError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise FormatError(
                f"{path}: damaged ({type(error).__name__}: {error}); prepare the corpus again "
                "in a new folder"
            ) from error


def check_version(data: object, path: Path) -> None:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise FormatError(f"{path}: not written by prepare; choose another folder")
    if data.get("version") != VERSION:
        raise FormatError(
            f"{path}: has version {data.get('version')!r}, and this release reads version "
            f"{VERSION}; upgrade minigpt_input"
        )
