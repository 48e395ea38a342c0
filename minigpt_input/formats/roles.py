"""Which tokens begin, end and pad a text.

A vocabulary carries its model's settings under "config", with the keys of tokenizer_config.json.
There a role such as "eos_token" has a token's text, or None if the model has no such token.
"""

from typing import Any

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import END_OF_TEXT

# RoBERTa, BART and GPT-2 leave these unsaid, since their classes in transformers know them.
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
GPT2_ROLES = dict.fromkeys(["bos_token", "eos_token", "unk_token"], END_OF_TEXT)


def usual_roles(vocabulary: Vocabulary) -> dict[str, str]:
    """RoBERTa's roles or GPT-2's, if the vocabulary has their tokens."""
    special = {token.text for token in vocabulary.rules.added_tokens if token.special}
    fitting = (roles for roles in (ROBERTA_ROLES, GPT2_ROLES) if special >= {*roles.values()})
    return next(fitting, {})


def settings_of(vocabulary: Vocabulary) -> dict[str, Any]:
    """The carried settings. A role that they do not mention goes by the usual names."""
    if (usual := usual_roles(vocabulary)) is GPT2_ROLES:  # others have its token, but only as EOS
        usual = {"eos_token": END_OF_TEXT}
    return {**usual, **vocabulary.carried.get("config", {})}


def role_ids(vocabulary: Vocabulary) -> list[int | None]:
    """The IDs of BOS, EOS and PAD."""
    settings = settings_of(vocabulary)
    ids = {token.text: token.id for token in vocabulary.rules.added_tokens}
    return [ids.get(settings.get(role, "")) for role in ("bos_token", "eos_token", "pad_token")]
