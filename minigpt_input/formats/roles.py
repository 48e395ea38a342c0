"""Which tokens begin, end and pad a text.

A vocabulary carries its model's settings under "config", with the keys of tokenizer_config.json.
There a role such as "eos_token" has a token's text, or None if the model has no such token.
"""

from typing import Any

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import END_OF_TEXT

# RoBERTa and BART leave these unsaid, since their classes in transformers know them.
ROBERTA_ROLES = {
    "bos_token": "<s>",
    "eos_token": "</s>",
    "pad_token": "<pad>",
    "unk_token": "<unk>",
    "cls_token": "<s>",
    "sep_token": "</s>",
    "mask_token": "<mask>",
}
ALL_ROLES = tuple(ROBERTA_ROLES)


def settings_of(vocabulary: Vocabulary) -> dict[str, Any]:
    """The carried settings. A role that they do not mention goes by the usual names."""
    special = {token.text for token in vocabulary.rules.added_tokens if token.special}
    usual = {"eos_token": END_OF_TEXT} if END_OF_TEXT in special else {}
    if special.issuperset(ROBERTA_ROLES.values()):
        usual = ROBERTA_ROLES
    return {**usual, **vocabulary.carried.get("config", {})}


def role_ids(vocabulary: Vocabulary) -> list[int | None]:
    """The IDs of BOS, EOS and PAD."""
    settings = settings_of(vocabulary)
    ids = {token.text: token.id for token in vocabulary.rules.added_tokens}
    return [ids.get(settings.get(role, "")) for role in ("bos_token", "eos_token", "pad_token")]
