"""Added tokens, as tokenizer.json and tokenizer_config.json list them."""

from collections.abc import Iterable
from typing import Any

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.formats.merge_lists import Merges, is_also_ordinary, merged_ids
from minigpt_input.formats.parsing import Node, brief
from minigpt_input.text.rules import AddedToken
from minigpt_input.text.unicode import well_formed


def token_text(place: Node, text: str) -> str:
    if not text or well_formed(text) != text:
        raise place.error("an added token cannot be empty or hold a lone surrogate")
    return text


def read_entries(listed: Node, token_ids: Iterable[int]) -> list[AddedToken]:
    """The tokens of a list or an object. There may be 65,000, so each field is read for all."""
    texts = listed.column("content", str)
    if not all(texts) or well_formed(joined := " ".join(texts)) != joined:
        for entry, text in zip(listed.entries(), texts, strict=True):
            token_text(entry, text)
    single_word, special, lstrip, rstrip, normalized = (
        listed.column(flag, bool, optional=True)
        for flag in ("single_word", "special", "lstrip", "rstrip", "normalized")
    )
    if any(single_word):
        place = listed.entries()[single_word.index(True)]["single_word"]
        raise place.error("tokens that match only whole words are not supported")
    # A flag that is left out is false, except that an ordinary token is then normalized.
    normalized = [
        not is_special if flag is None else flag
        for flag, is_special in zip(normalized, special, strict=True)
    ]
    flags = (map(bool, column) for column in (special, lstrip, rstrip))
    return [*map(AddedToken, texts, token_ids, *flags, normalized, strict=True)]


def read_added_tokens(listed: Node, ids: dict[str, int]) -> list[AddedToken]:
    """The tokens of a tokenizer.json whose vocabulary is `ids`.

    Hugging Face ignores the IDs in this list. It looks each token up in the vocabulary, and
    numbers the others on from the vocabulary's length. We refuse a file where that matters.
    """
    listed.expect(list, [])
    tokens = read_entries(listed, listed.column("id", int))
    seen: set[str] = set()
    taken, next_id = set(ids.values()), len(ids)
    for index, token in enumerate(tokens):
        if token.text in seen:
            raise listed[index].error(f"{brief(token.text)} is listed twice")
        if token.id != (given := ids.get(token.text, next_id)):
            raise listed[index]["id"].error(
                f"Hugging Face would renumber {brief(token.text)} from {token.id} to {given}; "
                "list it in model.vocab with the ID that you mean"
            )
        if token.text not in ids:
            if next_id in taken:
                raise listed[index]["id"].error(f"model.vocab gives ID {next_id} to another token")
            next_id += 1
        seen.add(token.text)
    return tokens


def shared_id_problem(added_tokens: Iterable[AddedToken], tokens: list[bytes]) -> str | None:
    r"""Why some ID would stand for two different texts, if one would.

    Files spell the byte 0xE9 as "é", so Hugging Face gives an added "é" the ID of that byte.

    >>> print(shared_id_problem([AddedToken("é", 0)], [b"\xe9"]).split(", so")[0])
    the added token 'é' has ID 0, which is also that of the bytes b'\xe9'
    """
    for added in added_tokens:
        if added.id < len(tokens) and tokens[added.id] not in (b"", added.text.encode()):
            return (
                f"the added token {brief(added.text)} has ID {added.id}, which is also that of the "
                f"bytes {brief(tokens[added.id])}, so decoding gives wrong text for one of them; "
                "remove it from the added tokens"
            )
    return None


def added_token_entry(token: AddedToken) -> dict[str, Any]:
    return {
        "id": token.id,
        "content": token.text,
        "single_word": False,
        "lstrip": token.lstrip,
        "rstrip": token.rstrip,
        "normalized": token.normalized,
        "special": token.special,
    }


def write_added_tokens(
    vocabulary: Vocabulary, ids: dict[str, int], merges: Merges
) -> tuple[list[dict[str, Any]], list[dict[str, Any]], list[str]]:
    """The tokens that Hugging Face can hold, the others, and why any of those changes its IDs.

    `ids` has the ordinary tokens. An ID's second name is left out of Hugging Face's list without
    counting as a change, since o200k_harmony has one.
    """
    listed, unlisted, obstacles = [], [], []
    is_merged = merged_ids(merges, vocabulary.size)
    named_ids: set[int] = set()
    for position, token in enumerate(vocabulary.rules.added_tokens):
        doubles = is_also_ordinary(token.text, is_merged[token.id], vocabulary.whole_pieces)
        if doubles:
            fits = ids.get(token.text) == token.id
        else:
            fits = token.text not in ids and not any(vocabulary.tokens[token.id : token.id + 1])
        if fits and token.id not in named_ids:
            listed.append(added_token_entry(token))
        else:
            unlisted.append({"position": position, **added_token_entry(token)})
            if token.id not in named_ids:
                obstacles.append(
                    f"the added token {brief(token.text)} clashes with an ordinary one"
                )
        named_ids.add(token.id)
    return listed, unlisted, obstacles
