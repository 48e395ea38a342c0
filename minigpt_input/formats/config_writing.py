"""The tokenizer_config.json from which transformers learns how to open a folder that we save."""

from collections.abc import Iterable, Mapping
from typing import Any

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.formats.added_token_entries import added_token_entry
from minigpt_input.formats.model_config import LISTED_TOKENS
from minigpt_input.formats.roles import GPT2_ROLES, settings_of
from minigpt_input.formats.word_lists import WordList
from minigpt_input.text.rules import END_OF_TEXT, AddedToken, PrefixSpace

# Any other class builds its own pipeline, and takes only tokens and merges from tokenizer.json.
_CLASS_FOR_JSON = "PreTrainedTokenizerFast"
_CLASS_FOR_A_PAIR = "GPT2Tokenizer"
# Unless it is told that there are none, GPT-2's class adds <|endoftext|> for each of these.
_NO_ROLES = dict.fromkeys(GPT2_ROLES)


def config_document(
    content: Vocabulary | WordList, is_pair: bool, kept: Mapping[str, Any]
) -> dict[str, Any]:
    """`kept` has the folder's earlier settings for the same tokenizer. Ours take their place."""
    document: dict[str, Any] = {"tokenizer_class": _CLASS_FOR_JSON}
    if isinstance(content, WordList):
        added = [AddedToken(text, content.tokens.index(text)) for text in content.special_tokens]
        end = {"eos_token": END_OF_TEXT} if END_OF_TEXT in content.special_tokens else {}
        document |= {**end, **kept, **content.roles}
    else:
        added = [token for token in content.rules.added_tokens if not token.verbatim]
        document |= {**settings_of(content), **kept, **content.carried.get("config", {})}
        if content.characters is None:  # transformers 4 puts this into the ByteLevel step
            document["add_prefix_space"] = PrefixSpace() in content.rules.steps
    if is_pair:
        document = _NO_ROLES | document | {"tokenizer_class": _CLASS_FOR_A_PAIR}
    return document | {LISTED_TOKENS: _listed(added)}


def _listed(tokens: Iterable[AddedToken]) -> dict[str, Any]:
    """By ID. Of two names for one ID, the first stands."""
    listed: dict[str, Any] = {}
    for entry in map(added_token_entry, tokens):
        listed.setdefault(str(entry.pop("id")), entry)
    return listed
