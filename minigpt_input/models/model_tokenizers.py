"""Finding the tokenizer that a stored model was trained with, and noticing any other."""

import os
from contextlib import suppress
from pathlib import Path

from minigpt_input.data.manifest import TOKENIZER
from minigpt_input.display import visible
from minigpt_input.errors import FormatError, InputError, Option
from minigpt_input.files import StrPath
from minigpt_input.models.token_ids import tokens_by_id
from minigpt_input.nn.weight_files import MODEL_FILE, model_path, open_weights
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer


def model_tokenizer(model: StrPath, tokenizer: StrPath | None = None) -> Tokenizer:
    """Load the `tokenizer` named for a model's file, folder or hub id, or else the model's own.

    The one named may have more or fewer IDs than the model's own, if that is there to compare.
    """
    with open_weights(model_path(model)) as file:
        recorded = file.fingerprint  # None in a GPT-2, or if the model was only ever given IDs
    home = _home(model)
    if not tokenizer:
        own = _load_own(model, home)
        if recorded is not None and not own.has_fingerprint(recorded):
            raise InputError(
                f"{model} was trained with another tokenizer than the one now beside it "
                f"(fingerprint {recorded:.12}, not {own.fingerprint:.12}); put the right one "
                "back, or name it with ",
                Option("tokenizer"),
            )
        return own

    chosen = load_tokenizer(tokenizer)
    if recorded is not None and chosen.has_fingerprint(recorded):
        return chosen
    stored = _stored(home)
    if stored is not None and (recorded is None or stored.has_fingerprint(recorded)):
        _check_agreement(chosen, stored, model)
    elif recorded is not None:
        raise InputError(
            f"{model} was trained with another tokenizer than {tokenizer} (fingerprint "
            f"{recorded:.12}, not {chosen.fingerprint:.12}); name the right one. One that extends "
            f"it is taken from a folder that holds {MODEL_FILE} and the original {TOKENIZER}"
        )
    return chosen


def _home(model: StrPath) -> StrPath | None:
    """Where its tokenizer is kept. One beside a file of any other name may be anyone's."""
    if not os.path.isfile(model):
        return model
    return Path(model).parent if Path(model).name == MODEL_FILE else None


def _load_own(model: StrPath, home: StrPath | None) -> Tokenizer:
    advice = "name one with ", Option("tokenizer")
    if home is None:
        raise InputError(f"{model}: a weight file holds no tokenizer; ", *advice)
    try:
        return load_tokenizer(home)
    except InputError as error:
        raise type(error)(*error.args, ". For the model's tokenizer, ", *advice) from error


def _stored(home: StrPath | None) -> Tokenizer | None:
    if home is not None and Path(home, TOKENIZER).is_file():
        with suppress(FormatError):  # naming another is the remedy for one that cannot be read
            return load_tokenizer(Path(home, TOKENIZER))
    return None


def _check_agreement(chosen: Tokenizer, own: Tokenizer, model: StrPath) -> None:
    learned = tokens_by_id(own)
    for token_id, token in tokens_by_id(chosen).items():
        if learned.get(token_id, token) != token:
            raise InputError(
                f"{model} was trained with another tokenizer: its ID {token_id} is "
                f"{visible(learned[token_id])}, not {visible(token)}; leave out ",
                Option("tokenizer"),
                ", or train one that has the model's own as its base",
            )
