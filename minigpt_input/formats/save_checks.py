"""Saving a tokenizer into a folder must neither be in vain nor spoil what the folder holds."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from minigpt_input.bpe.conversion import check_same_ids
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import InputError
from minigpt_input.files import plan_output, unguarded
from minigpt_input.files.results import (
    CONFIG_FILES,
    MAIN_TOKENIZER_FILES,
    VOCABULARY_FILES,
    result_in,
)
from minigpt_input.formats.hub import find_model_file
from minigpt_input.formats.model_config import ModelConfig
from minigpt_input.formats.parsing import brief
from minigpt_input.formats.pre_tokenizers import GPT2_SPLIT
from minigpt_input.formats.reading import Given, read_source
from minigpt_input.formats.word_lists import WordList
from minigpt_input.text.patterns import GPT2_ORIGINAL
from minigpt_input.text.rules import Split


def check_folder(target: Path, content: Vocabulary | WordList | None) -> None:
    """Refuse to write `content` to `target` if that loses a result, or hides the new file.

    A folder is loaded from the first of `MAIN_TOKENIZER_FILES` in it. Another form of the
    tokenizer that is there already does no harm. `content` is None while it is yet to be trained.
    """
    if target.name not in MAIN_TOKENIZER_FILES:
        plan_output(target)  # it may be the model itself
    for path in {target, Path(os.path.realpath(target))}:
        if path.name not in MAIN_TOKENIZER_FILES:
            continue
        current = _first_in(path.parent, MAIN_TOKENIZER_FILES)
        if (problem := _problem(path, current)) and not (current and _holds(current, content)):
            raise InputError(f"{target} was not written: {problem}")


def _problem(path: Path, current: Path | None) -> str | None:
    """What is wrong with a new tokenizer at `path`, in a folder that now loads as `current`."""
    order = MAIN_TOKENIZER_FILES.index
    if current and order(current.name) < order(path.name):
        return (
            f"loading the folder would still give {current}, which is another tokenizer; "
            "remove that file, or choose another folder"
        )
    if current and (result := result_in(path.parent)):
        return (
            f"its folder holds {result} made with another tokenizer, in {current.name}; "
            "choose another folder, or empty this one first"
        )
    return None


def _first_in(folder: Path, names: Iterable[str]) -> Path | None:
    return next(filter(Path.exists, map(folder.joinpath, names)), None)


def check_config_fits(target: Path, content: Vocabulary) -> None:
    """For a file that is saved alone: the configuration beside it must not change its tokens."""
    if target.name.lower() not in VOCABULARY_FILES or not target.parent.is_dir():
        return
    with unguarded():
        model = ModelConfig.read(partial(find_model_file, target.parent))
    known = {token.text for token in content.rules.added_tokens}
    listed = [token.text for _, token in model.listed_tokens(known)]
    for text in listed + [text for text in model.named_tokens() if text not in known]:
        raise InputError(
            f"{target} was not written: it would be loaded with the settings in "
            f"{_first_in(target.parent, CONFIG_FILES)}, which add the token {brief(text)}; "
            "remove that file, or save to the folder itself to replace it too"
        )


def settings_to_keep(folder: Path, content: Vocabulary | WordList) -> dict[str, Any] | None:
    """The folder's configuration, if it is that of `content`. Another's goes with its tokenizer."""
    if (beside := _first_in(folder, CONFIG_FILES)) is None:
        return None
    if (current := _first_in(folder, MAIN_TOKENIZER_FILES)) is None:
        raise InputError(
            f"{folder} was not written to: it has settings in {beside}, which may be another "
            "tokenizer's; remove that file, or choose another folder"
        )
    if not _holds(current, content):
        return None
    with unguarded():
        model = ModelConfig.read(partial(find_model_file, folder))
    return ({} if model.config is None else model.config.value) | model.settings()


def _holds(path: Path, content: Vocabulary | WordList | None) -> bool:
    """Whether the file gives the same IDs as `content`."""
    if content is None:
        return False
    try:
        with unguarded():
            stored = read_source(path, Given()).content
        if isinstance(stored, WordList) or isinstance(content, WordList):
            return stored == content
        if stored.token_ids != content.token_ids or _splitting(stored) != _splitting(content):
            return False
        if _merging(stored) != _merging(content):
            check_same_ids(stored, content)
    except InputError:
        return False
    return True


def _merging(vocabulary: Vocabulary) -> object:
    arrays = (vocabulary.merges, vocabulary.ranks)
    listed = [None if array is None else array.tolist() for array in arrays]
    return vocabulary.whole_pieces, listed


def _splitting(vocabulary: Vocabulary) -> object:
    """How text is split, without the details in which formats differ to no effect."""
    rules = vocabulary.rules
    steps = [
        step.pattern.replace(GPT2_ORIGINAL, GPT2_SPLIT.pattern) if isinstance(step, Split) else step
        for step in rules.steps
    ]
    added = {replace(token, normalized=False) for token in rules.added_tokens}
    return vocabulary.characters, steps, rules.normalizers, added
