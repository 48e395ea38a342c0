"""What each peer needs to do the same work as we do."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

from minigpt_input.corpus import Documents
from minigpt_input.errors import InputError, StoppedEarlyWarning
from minigpt_input.formats.writing import write_vocabulary
from minigpt_input.measure.bench.harness import Workload
from minigpt_input.measure.bench.timed_job import digest
from minigpt_input.text.patterns import GPT2_ORIGINAL, PATTERNS
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.loading import load_bpe_tokenizer

ENCODERS = ("tiktoken", "gigatoken", "tokenizers")
TRAINERS = ("rustbpe", "tokenizers", "gigatoken")
DOCUMENT_BYTES = 64_000

_PATTERN_NAMES = {pattern: name for name, pattern in PATTERNS.items()} | {GPT2_ORIGINAL: "gpt2"}


def installed(packages: Iterable[str]) -> dict[str, str]:
    """The version of each package that is installed."""
    versions = {}
    for package in packages:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def installed_trainers() -> list[str]:
    """Hugging Face's tokenizers has no trainer from 1.0 on."""
    versions = installed(TRAINERS)
    return [name for name in versions if name != "tokenizers" or versions[name].startswith("0.")]


class Exported(NamedTuple):
    settings: dict[str, Any]  # for a `Workload`
    readers: list[str]  # the encoders that can hold this vocabulary


def export_for_peers(source: str, folder: Path) -> Exported:
    """Write a tokenizer into `folder` in the peers' formats, so that none of them downloads it."""
    tokenizer = load_bpe_tokenizer(source)
    vocabulary = tokenizer.vocabulary
    json_file, ranks_file = str(folder / "tokenizer.json"), str(folder / "ranks.tiktoken")
    settings = {"source": source, "json_file": json_file, "ranks_file": ranks_file}
    readers = []
    with suppress(InputError):  # ranks and one pattern cannot express every tokenizer
        write_vocabulary(vocabulary, ranks_file)
        settings["pattern"] = tokenizer._pat_str
        readers.append("tiktoken")
        ranks = vocabulary.token_ids.values()
        # gigatoken takes patterns by name, and ranks with no gap.
        if settings["pattern"] in _PATTERN_NAMES and max(ranks) == len(ranks) - 1:
            settings["pattern_name"] = _PATTERN_NAMES[settings["pattern"]]
            readers.append("gigatoken")
    with suppress(InputError):
        if not write_vocabulary(vocabulary, json_file).not_for_hugging_face:
            readers.append("tokenizers")
    return Exported(settings, readers)


def documents_of(text: str, size: int = DOCUMENT_BYTES) -> list[str]:
    """Cut a text into documents that hold `size` bytes on average.

    >>> documents_of("abcde", 2), documents_of("ééé", 4)
    (['ab', 'cd', 'e'], ['éé', 'é'])
    """
    step = max(1, size * len(text) // len(text.encode()))
    return [text[start : start + step] for start in range(0, len(text), step)]


def training_workload(text: str, vocab_size: int, peers: Iterable[str]) -> Workload:
    """The same documents for every trainer, with GPT-2's pattern and no special tokens.

    rustbpe breaks ties as we do by default. The others owe what our `huggingface` rule gives.
    """
    documents = documents_of(text)
    with warnings.catch_warnings(action="ignore", category=StoppedEarlyWarning):
        reference = BPETokenizer.train(
            Documents(documents),
            vocab_size,
            min_frequency=1,
            special_tokens=[],
            tie_break="huggingface",
            progress=False,
        )
    # Ask for no more than the text holds: gigatoken would go on with pairs that never occur.
    settings = {"vocab_size": reference.n_vocab, "pattern": PATTERNS["gpt2"]}
    expected = dict.fromkeys(TRAINERS[1:], digest(reference.vocabulary.tokens[256:]))
    return Workload("train", documents, list(peers), settings, all_cores=True, expected=expected)
