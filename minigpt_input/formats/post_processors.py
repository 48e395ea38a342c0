"""The post-processor of a tokenizer.json, for formats that leave BOS and EOS to their settings.

We never apply one. But once a folder has a tokenizer.json, transformers ignores `add_bos_token`
and `add_eos_token`, so what we save must say the same there.
"""

from dataclasses import replace
from typing import Any

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.formats.roles import role_ids, settings_of


def with_post_processor(vocabulary: Vocabulary) -> Vocabulary:
    """With a template that puts BOS and EOS around a text, if the settings ask for either."""
    settings, ids = settings_of(vocabulary), role_ids(vocabulary)
    tokens = {
        role: settings[f"{role}_token"]
        for role in ("bos", "eos")
        if settings.get(f"add_{role}_token") and ids[f"{role}_id"] is not None
    }
    if not tokens:
        return vocabulary

    def framed(text_name: str, type_id: int) -> list[dict[str, Any]]:
        entries = {
            role: {"SpecialToken": {"id": token, "type_id": type_id}}
            for role, token in tokens.items()
        }
        entries["text"] = {"Sequence": {"id": text_name, "type_id": type_id}}
        return [entries[role] for role in ("bos", "text", "eos") if role in entries]

    template = {
        "type": "TemplateProcessing",
        "single": framed("A", 0),
        "pair": framed("A", 0) + framed("B", 1),
        "special_tokens": {
            token: {"id": token, "ids": [ids[f"{role}_id"]], "tokens": [token]}
            for role, token in tokens.items()
        },
    }
    return replace(vocabulary, carried={**vocabulary.carried, "post_processor": template})
