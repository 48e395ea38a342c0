"""What the commands that train or use a model share."""

import os
from contextlib import suppress
from pathlib import Path

from minigpt_input.data.manifest import TOKENIZER
from minigpt_input.display import visible
from minigpt_input.errors import FormatError, InputError
from minigpt_input.models.token_ids import tokens_by_id
from minigpt_input.nn.weight_files import MODEL_FILE
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer

DEFAULT = "(default: %(default)s)"


def model_tokenizer(model: str, chosen: str | None) -> Tokenizer:
    """The tokenizer for a model's file, folder or hub id: the one `chosen`, or else its own."""
    home = _home(model)
    if chosen:
        tokenizer = load_tokenizer(chosen)
        if home is not None and Path(home, TOKENIZER).is_file():
            with suppress(FormatError):  # -t is also the remedy for a file that cannot be read
                _check_agreement(tokenizer, load_tokenizer(Path(home, TOKENIZER)), model)
        return tokenizer
    if home is None:
        raise InputError(f"{model}: a weight file holds no tokenizer; name one with -t")
    try:
        return load_tokenizer(home)
    except InputError as error:
        raise InputError(f"{error}. Name the model's tokenizer with -t") from error


def _home(model: str) -> str | Path | None:
    """Where its tokenizer is kept. One beside a file of any other name may be anyone's."""
    if not os.path.isfile(model):
        return model
    return Path(model).parent if Path(model).name == MODEL_FILE else None


def _check_agreement(chosen: Tokenizer, own: Tokenizer, model: str) -> None:
    """A tokenizer may have more or fewer IDs than the model's own, but no other meanings."""
    learned = tokens_by_id(own)
    for token_id, token in tokens_by_id(chosen).items():
        if learned.get(token_id, token) != token:
            raise InputError(
                f"{model} was trained with another tokenizer: its ID {token_id} is "
                f"{visible(learned[token_id])}, not {visible(token)}; leave out -t, or extend "
                "its tokenizer with train --base"
            )
