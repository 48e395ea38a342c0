"""The neural language models, by the names that files and commands give them."""

from typing import TYPE_CHECKING

from minigpt_input.errors import InputError
from minigpt_input.files import StrPath
from minigpt_input.models.gpt import MiniGPT
from minigpt_input.models.language_model import LanguageModel
from minigpt_input.models.recurrent.fixed_window import FixedWindowModel
from minigpt_input.models.recurrent.recurrent_model import RecurrentModel
from minigpt_input.nn.trainable import kind_of
from minigpt_input.nn.weight_files import model_path, open_weights

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

LANGUAGE_MODELS: dict[str, type[LanguageModel]] = {
    kind: family for family in (FixedWindowModel, RecurrentModel, MiniGPT) for kind in family.kinds
}


def load_model(source: StrPath, tokenizer: "Tokenizer | None" = None) -> LanguageModel:
    """A neural language model of whichever kind a file, a folder or a hub id holds.

    A `tokenizer` other than the one that the file records is an error.
    """
    with open_weights(model_path(source)) as file:
        if (kind := kind_of(file.settings)) not in LANGUAGE_MODELS:
            raise InputError(
                f"it holds a model of the kind {kind!r}, and only these continue a text: "
                + ", ".join(LANGUAGE_MODELS)
            )
    return LANGUAGE_MODELS[kind].from_pretrained(source, tokenizer)
