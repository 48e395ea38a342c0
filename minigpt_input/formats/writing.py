"""A vocabulary to any of three formats. An export that would change IDs is refused."""

from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from minigpt_input.bpe.conversion import check_same_ids
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import FormatError, InputError, Option
from minigpt_input.files import StrPath, atomic_writer, file_in, unguarded, write_atomically
from minigpt_input.files.paths import names_a_folder
from minigpt_input.files.results import CHAT_TEMPLATE, TOKENIZER_CONFIG
from minigpt_input.formats.config_writing import config_document
from minigpt_input.formats.gpt2_files import LOOKS_SPECIAL, format_pair, parse_pair
from minigpt_input.formats.parsing import TextFile, brief, json_bytes
from minigpt_input.formats.pre_tokenizers import GPT2_SPLIT
from minigpt_input.formats.ranks import format_ranks
from minigpt_input.formats.save_checks import check_config_fits, check_folder, settings_to_keep
from minigpt_input.formats.tokenizer_json import write_document
from minigpt_input.formats.word_lists import WordList, write_word_list
from minigpt_input.text.patterns import GPT2_ORIGINAL, KNOWN_PATTERNS
from minigpt_input.text.rules import AddedToken, Split

FORMATS = ("json", "tiktoken", "gpt2")


class Written(NamedTuple):
    format: str
    paths: list[Path]
    not_for_hugging_face: list[str]  # why a tokenizer.json is for this package alone, if it is


def write_vocabulary(vocabulary: Vocabulary, path: StrPath, format: str | None = None) -> Written:
    """Write a file, or for the gpt2 format two files in the folder `path`.

    By default a name that ends in .tiktoken gets that format, and any other gets json. A folder
    gets a tokenizer_config.json too, unless the format is tiktoken.
    """
    format, paths = destination(path, format)
    check_folder(paths[0], vocabulary)
    obstacles = []
    if format == "gpt2":
        contents = _checked_pair(vocabulary, Path(path))
    elif format == "tiktoken":
        check_expressible_as_ranks(vocabulary)
        contents = [format_ranks(vocabulary.token_ids.items())]
    else:
        document = write_document(vocabulary)
        obstacles = document["model"]["minigpt"].get("not_for_hugging_face", [])
        contents = [json_bytes(document)]
    files = dict(zip(paths, contents, strict=True))
    if format == "gpt2" or (format == "json" and names_a_folder(path)):
        return Written(format, _write_with_config(files, vocabulary, format), obstacles)
    check_config_fits(paths[0], vocabulary)
    write_atomically(paths[0], contents[0])
    return Written(format, paths, obstacles)


def _write_with_config(
    files: dict[Path, bytes], content: Vocabulary | WordList, format: str
) -> list[Path]:
    """Write `files` and their folder's configuration. None appears until all are written."""
    folder = next(iter(files)).parent
    kept = settings_to_keep(folder, content)
    document = config_document(content, format == "gpt2", kept or {})
    config = {folder / TOKENIZER_CONFIG: json_bytes(document)}
    if (template_file := folder / CHAT_TEMPLATE).exists():  # it overrides the configuration's
        if isinstance(template := document.get("chat_template"), str):
            config[template_file] = template.encode(errors="replace")
        elif kept is None:
            raise InputError(
                f"{folder} was not written to: {template_file} is another tokenizer's; "
                "remove that file, or choose another folder"
            )
    with ExitStack() as stack:
        for path, data in files.items():
            stack.enter_context(atomic_writer(path)).write(data)
        # The same tokenizer's configuration loses nothing, so it may have been an input.
        with nullcontext() if kept is None else unguarded():
            for path, data in config.items():
                stack.enter_context(atomic_writer(path)).write(data)
    return [*files, *config]


def write_words(words: WordList, path: StrPath, format: str | None = None) -> None:
    """Write a word-level tokenizer.json."""
    format, [target, *_] = destination(path, format)
    if format != "json":
        raise InputError(
            f"{path}: the {format} format cannot hold a word-level tokenizer; use a .json file"
        )
    check_folder(target, words)
    data = json_bytes(write_word_list(words))
    if names_a_folder(path):
        _write_with_config({target: data}, words, format)
    else:
        write_atomically(target, data)


def destination(path: StrPath, format: str | None = None) -> tuple[str, list[Path]]:
    """The format that `write_vocabulary` uses, and the files that hold the vocabulary."""
    if format is None:
        format = "tiktoken" if Path(path).suffix.lower() == ".tiktoken" else "json"
    if format not in FORMATS:
        raise InputError(Option("format"), f" must be one of {', '.join(FORMATS)}, not {format!r}")
    target = file_in(path, f"tokenizer.{format}")
    if format == "gpt2":
        return format, [Path(path, "vocab.json"), Path(path, "merges.txt")]
    return format, [target]


def check_expressible_as_ranks(vocabulary: Vocabulary) -> None:
    """Raise `InputError` unless ranks, one pattern and special tokens give the same IDs."""
    _check_plain(vocabulary, "tiktoken")
    if vocabulary.merges is not None or not vocabulary.whole_pieces:
        check_same_ids(vocabulary, replace(vocabulary, merges=None, whole_pieces=True))


def _checked_pair(vocabulary: Vocabulary, folder: Path) -> list[bytes]:
    """The content of vocab.json and merges.txt, once they are known to give the same IDs."""
    if folder.is_file() or folder.suffix.lower() in (".json", ".txt"):
        raise InputError(f"the gpt2 format is two files, so give a folder instead of {folder}")
    if _check_plain(vocabulary, "gpt2").pattern not in (GPT2_SPLIT.pattern, GPT2_ORIGINAL):
        raise _refusal("gpt2", "a pattern other than GPT-2's")
    for token in vocabulary.rules.added_tokens:
        if not LOOKS_SPECIAL.fullmatch(token.text):
            raise _refusal("gpt2", f"whether {brief(token.text)} is a special token")
    contents = format_pair(vocabulary)
    vocab, merges = (TextFile.decode(name, data) for name, data in contents.items())
    try:
        exported = parse_pair(vocab.json(), merges, vocabulary.name, [])
    except FormatError as error:
        raise _refusal("gpt2", f"this vocabulary: read back, it gives '{error}'") from None
    ours, theirs = (
        {(token.text, token.id) for token in each.rules.added_tokens}
        for each in (vocabulary, exported)
    )
    for text, _ in sorted(ours ^ theirs):
        raise _refusal("gpt2", f"whether {brief(text)} is a special token")
    check_same_ids(vocabulary, exported)
    return list(contents.values())


def _check_plain(vocabulary: Vocabulary, format: str) -> Split:
    """The one pattern of a byte-level vocabulary with nothing else but plain special tokens."""
    rules = vocabulary.rules
    if vocabulary.characters:
        raise _refusal(format, "BPE over characters")
    if rules.normalizers:
        raise _refusal(format, "a normalizer, such as NFC")
    for token in rules.added_tokens:
        if token != AddedToken(token.text, token.id, normalized=token.normalized):
            raise _refusal(format, f"how the added token {brief(token.text)} is matched")
    match rules.steps:
        case (Split() as split,) if not split.keep_gaps or split.pattern in KNOWN_PATTERNS:
            return split  # the known patterns match all text, so they leave no gaps
        case (Split(),):
            raise _refusal(format, "a Split that keeps the text between its matches")
    names = ", ".join(type(step).__name__ for step in rules.steps)
    raise _refusal(format, f"the pre-tokenizer [{names}]")


def _refusal(format: str, what: str) -> InputError:
    return InputError(
        f"IDs would change, because the {format} format cannot hold {what}; use the json format"
    )
