"""How to ask Hugging Face's two libraries and SentencePiece for IDs. None is imported here.

tiktoken needs no class of its own: `ForeignTokenizer` knows its names, which are ours.
"""

import copy
import json
import re
from functools import cached_property
from itertools import compress
from typing import Any

from minigpt_input.text.rules import END_OF_TEXT
from minigpt_input.tokenizers.foreign import ForeignTokenizer

_USUAL_ENDINGS = (END_OF_TEXT, "<|end_of_text|>", "</s>", "<eos>", "[SEP]")
# Components of a tokenizer.json whose purpose is to change or drop text.
_LOSSY_COMPONENT = re.compile(
    r'"type": "(NFK?[CD]|Lowercase|Strip\w*|Nmt|Precompiled|Bert\w+|Whitespace\w*|Word\w+)"'
    r'|"type": "PrefixSpace"|"whitespace_match": "any_unicode"'
    r'|"behavior": "Removed", "invert": false|"type": "ByteLevel", "add_prefix_space": true'
)


class HuggingFaceTokenizer(ForeignTokenizer):
    """A `Tokenizer` of tokenizers 0.x. It is measured without truncation and padding, on a copy."""

    library = "tokenizers"

    def encode_as_given(self, text: str) -> Any:
        return unpadded(self.original.encode(text, add_special_tokens=False))

    def encode_as_text(self, text: str) -> Any:
        return self._for_text.encode(text, add_special_tokens=False).ids

    def encode_as_tokens(self, text: str) -> Any:
        return self._for_tokens.encode(text, add_special_tokens=False).ids

    def decode_as_given(self, ids: list[int]) -> Any:
        return self.original.decode(ids, skip_special_tokens=False)

    def spelling(self, token_id: int) -> str:
        return self.original.id_to_token(token_id) or ""

    @cached_property
    def declared_n_vocab(self) -> int:
        return int(max(self.original.get_vocab().values(), default=0)) + 1

    @cached_property
    def special_ids(self) -> dict[str, int]:
        added = self.original.get_added_tokens_decoder()
        return {token.content: token_id for token_id, token in added.items() if token.special}

    @property
    def end_of_text(self) -> str:
        return next((text for text in _USUAL_ENDINGS if text in self.special_ids), END_OF_TEXT)

    @property
    def loses_text(self) -> bool:
        content = json.loads(self._as_json())
        model = content["model"]
        stages = map(content.get, ("normalizer", "piece_normalizer", "pre_tokenizer"))
        steps = json.dumps([*stages, {"type": model["type"]}])
        has_unknown = model.get("unk_token") or model.get("unk_id") is not None
        is_over_bytes = model.get("byte_level") or '"ByteLevel"' in steps
        has_every_byte = is_over_bytes or model.get("byte_fallback")
        return bool(_LOSSY_COMPONENT.search(steps) or (has_unknown and not has_every_byte))

    def _as_json(self) -> Any:
        return self.original.to_str()

    @cached_property
    def _for_text(self) -> Any:
        return self._unlimited(specials_as_text=True)

    @cached_property
    def _for_tokens(self) -> Any:
        return self._unlimited(specials_as_text=False)

    def _unlimited(self, specials_as_text: bool) -> Any:
        # Classes such as ByteLevelBPETokenizer hold the real one.
        tokenizer = copy.deepcopy(getattr(self.original, "_tokenizer", self.original))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = specials_as_text
        return tokenizer


class CompiledHuggingFaceTokenizer(HuggingFaceTokenizer):
    """A `CompiledTokenizer` of tokenizers 1.x, which takes its settings with each call."""

    def encode_as_text(self, text: str) -> Any:
        return self._encode_whole(text, encode_special_tokens=True)

    def encode_as_tokens(self, text: str) -> Any:
        return self._encode_whole(text, encode_special_tokens=False)

    def _encode_whole(self, text: str, **options: bool) -> Any:
        plain = {"add_special_tokens": False, "padding": None, "truncation": None}
        return self.original.encode(text, **plain, **options).ids

    def _as_json(self) -> Any:
        _, (content,) = self.original.__reduce__()  # it shows its tokenizer.json only to pickle
        return content


def unpadded(encoding: Any) -> list[int]:
    """The IDs of one of Hugging Face's `Encoding`s."""
    return list(compress(encoding.ids, encoding.attention_mask))


class TransformersTokenizer(ForeignTokenizer):
    """What `AutoTokenizer.from_pretrained` returns."""

    library = "transformers"

    def encode_as_given(self, text: str, **options: bool) -> Any:
        # Without verbose=False, it warns of every text that is longer than the model's context.
        return self.original.encode(text, add_special_tokens=False, verbose=False, **options)

    def encode_as_text(self, text: str) -> Any:
        return self.encode_as_given(text, split_special_tokens=True)

    def encode_as_tokens(self, text: str) -> Any:
        return self.encode_as_given(text, split_special_tokens=False)

    def decode_as_given(self, ids: list[int]) -> Any:
        return self.original.decode(ids, clean_up_tokenization_spaces=False)

    def spelling(self, token_id: int) -> str:
        return self.original.convert_ids_to_tokens(token_id) or ""

    @cached_property
    def declared_n_vocab(self) -> int:
        return int(max(self.original.get_vocab().values())) + 1

    @cached_property
    def special_ids(self) -> dict[str, int]:
        added = self.original.added_tokens_decoder
        return {token.content: token_id for token_id, token in added.items() if token.special}

    @property
    def end_of_text(self) -> str:
        return str(self.original.eos_token or self.original.sep_token or END_OF_TEXT)

    @property
    def loses_text(self) -> bool:
        if hasattr(self.original, "backend_tokenizer"):
            return HuggingFaceTokenizer(self.original.backend_tokenizer, self.name).loses_text
        if hasattr(self.original, "sp_model"):
            return SentencePieceTokenizer(self.original.sp_model, self.name).loses_text
        return self.original.unk_token not in (None, self.original.eos_token)


class SentencePieceTokenizer(ForeignTokenizer):
    """A `SentencePieceProcessor`. No text ever gives its control tokens."""

    library = "sentencepiece"

    def encode_as_given(self, text: str | list[str]) -> Any:
        return self.original.encode(text, out_type=int, add_bos=False, add_eos=False)

    def encode_as_tokens(self, text: str) -> Any:
        return self.encode_as_given(text)

    def spelling(self, token_id: int) -> str:
        return str(self.original.id_to_piece(token_id))

    @cached_property
    def declared_n_vocab(self) -> int:
        return int(self.original.get_piece_size())

    @cached_property
    def special_ids(self) -> dict[str, int]:
        model, ids = self.original, range(self.declared_n_vocab)
        return {self.spelling(i): i for i in ids if model.is_control(i) or model.is_unknown(i)}

    @property
    def end_of_text(self) -> str:
        return self.spelling(end) if (end := self.original.eos_id()) >= 0 else END_OF_TEXT

    @property
    def loses_text(self) -> bool:
        has_bytes = self.original.is_byte(self.original.piece_to_id("<0xFF>"))
        # Each of its built-in normalisers changes one of these.
        probe = "A  \ufb01\te\u0301"
        return not (has_bytes and self.original.decode(self.encode_as_given(probe)) == probe)
