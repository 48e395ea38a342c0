"""Which tokens begin, end and pad a text.

A vocabulary carries its model's settings under "config", with the keys of tokenizer_config.json.
There a role such as "eos_token" has a token's text, or None if the model has no such token.
"""

from typing import Any

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import END_OF_TEXT

# Models of these families may leave their roles unsaid, since transformers' classes know them.
GPT2_ROLES = dict.fromkeys(["bos_token", "eos_token", "unk_token"], END_OF_TEXT)
_PYTHIA_ROLES = GPT2_ROLES | {"pad_token": "<|padding|>"}
_LLAMA2_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
_ROBERTA_ROLES = _LLAMA2_ROLES | {
    "pad_token": "<pad>",
    "cls_token": "<s>",
    "sep_token": "</s>",
    "mask_token": "<mask>",
}
_FAMILIES = (_ROBERTA_ROLES, _LLAMA2_ROLES, _PYTHIA_ROLES, GPT2_ROLES)
# In the order in which transformers numbers those that a vocabulary lacks.
ALL_ROLES = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))


def usual_roles(vocabulary: Vocabulary) -> dict[str, str]:
    """The roles of the first family whose special tokens the vocabulary has, if any."""
    special = {token.text for token in vocabulary.rules.added_tokens if token.special}
    return next((roles for roles in _FAMILIES if special >= {*roles.values()}), {})


def settings_of(vocabulary: Vocabulary) -> dict[str, Any]:
    """The carried settings. A role that they do not mention goes by the usual names."""
    if (usual := usual_roles(vocabulary)) is GPT2_ROLES:  # others have its token, but only as EOS
        usual = {"eos_token": END_OF_TEXT}
    return {**usual, **vocabulary.carried.get("config", {})}


def role_ids(vocabulary: Vocabulary) -> dict[str, int | None]:
    """The IDs of BOS, EOS and PAD, under "bos_id", "eos_id" and "pad_id"."""
    settings = settings_of(vocabulary)
    ids = {token.text: token.id for token in vocabulary.rules.added_tokens}
    roles = ("bos", "eos", "pad")
    return {f"{role}_id": ids.get(settings.get(f"{role}_token", "")) for role in roles}
