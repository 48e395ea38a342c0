"""Saving a tokenizer into a folder must neither be in vain nor spoil what the folder holds."""

import os
from pathlib import Path

import numpy as np

from minigpt_input.bpe.conversion import check_same_ids
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import InputError
from minigpt_input.files.guard import unguarded
from minigpt_input.files.results import MAIN_TOKENIZER_FILES, result_in
from minigpt_input.formats.reading import Given, read_source
from minigpt_input.formats.word_lists import WordList


def check_folder(target: Path, content: Vocabulary | WordList | None) -> None:
    """Refuse to write `content` to `target` if that loses a result, or hides the new file.

    A folder is loaded from the first of `MAIN_TOKENIZER_FILES` in it. Another form of the
    tokenizer that is there already does no harm. `content` is None while it is yet to be trained.
    """
    for path in {target, Path(os.path.realpath(target))}:
        folder, name = path.parent, path.name
        present = [each for each in MAIN_TOKENIZER_FILES if (folder / each).exists()]
        if name not in MAIN_TOKENIZER_FILES or not present:
            continue
        current = folder / present[0]
        if MAIN_TOKENIZER_FILES.index(current.name) < MAIN_TOKENIZER_FILES.index(name):
            problem = f"loading the folder would still give {current}, which is another tokenizer"
            remedy = "remove that file, or choose another folder"
        elif result := result_in(folder):
            problem = f"its folder holds {result} made with another tokenizer, in {current.name}"
            remedy = "choose another folder, or empty this one first"
        else:
            continue
        if not _holds(current, content):
            raise InputError(f"{target} was not written: {problem}; {remedy}")


def _holds(path: Path, content: Vocabulary | WordList | None) -> bool:
    """Whether the file gives the same IDs as `content`."""
    if content is None:
        return False
    try:
        with unguarded():
            stored = read_source(path, Given())
        if isinstance(stored, WordList) or isinstance(content, WordList):
            return stored == content
        if stored.token_ids != content.token_ids or _splitting(stored) != _splitting(content):
            return False
        same_rule = stored.whole_pieces == content.whole_pieces
        if not (same_rule and np.array_equal(stored.merges, content.merges)):  # type: ignore[arg-type]
            check_same_ids(stored, content)
    except InputError:
        return False
    return True


def _splitting(vocabulary: Vocabulary) -> object:
    """How text is split, without the details in which formats differ to no effect."""
    rules = vocabulary.rules
    steps = [getattr(step, "pattern", step) for step in rules.steps]
    return steps, rules.nfc, {(token.text, token.id) for token in rules.added_tokens}
