"""Mistral's tekken.json: ranks in base64, numbered on from a block of special tokens."""

from binascii import a2b_base64

from minigpt_input.bpe.vocabulary import Vocabulary, vocabulary_from_ranks
from minigpt_input.errors import InputError
from minigpt_input.formats.extending import with_settings
from minigpt_input.formats.parsing import Node, brief

# Files up to version 7 may list no special tokens, and then have these.
_EARLY_VERSIONS = [f"v{version}" for version in range(1, 8)]
_EARLY_SPECIAL_TOKENS = """
    <unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS]
    [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX]
    [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]
"""
_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
_MOST_SPECIAL_TOKENS = 1 << 16  # real files have 1,000, and one number in the file asks for them


def is_tekken(root: Node) -> bool:
    return isinstance(root["config"].value, dict) and isinstance(root["vocab"].value, list)


def read_tekken(root: Node, name: str) -> Vocabulary:
    config = root["config"]
    special = _special_tokens(root)
    size = config["default_vocab_size"]
    ordinary = size.token_id() - len(special)  # the file has more tokens than the model uses
    if not 0 < ordinary <= len(root["vocab"].value):
        raise size.error(
            f"it leaves room for {ordinary:,} ordinary tokens, and the file has "
            f"{len(root['vocab'].value):,}"
        )
    ranks = _ranks(root["vocab"], ordinary, first_id=len(special))
    pattern = config["pattern"].expect(str)
    try:
        vocabulary = vocabulary_from_ranks(name, pattern, ranks, special)
    except InputError as error:
        raise root.error(*error.args) from error
    roles = {role: text for role, text in _ROLES.items() if text in special}
    return with_settings(vocabulary, roles)


def _special_tokens(root: Node) -> dict[str, int]:
    listed, count = root["special_tokens"], root["config"]["default_num_special_tokens"]
    if listed.value is None and root["config"]["version"].value in _EARLY_VERSIONS:
        texts = _EARLY_SPECIAL_TOKENS.split()
    else:
        listed.expect(list)
        texts = [node["token_str"].expect(str) for node in listed]
        for token_id, node in enumerate(listed):
            _check_rank(node, token_id)
    if not len(texts) <= count.expect(int) <= _MOST_SPECIAL_TOKENS:
        raise count.error(f"expected from {len(texts):,} to {_MOST_SPECIAL_TOKENS:,}")
    texts += [f"<SPECIAL_{token_id}>" for token_id in range(len(texts), count.value)]
    ids: dict[str, int] = {}
    for token_id, text in enumerate(texts):
        if ids.setdefault(text, token_id) != token_id:
            raise listed.error(f"{brief(text)} is listed twice")
    return ids


def _ranks(vocab: Node, count: int, first_id: int) -> dict[bytes, int]:
    ranks: dict[bytes, int] = {}
    for rank, entry in enumerate(vocab.value[:count]):
        try:
            token = a2b_base64(entry["token_bytes"], strict_mode=True)
        except KeyError, TypeError, ValueError:
            raise vocab[rank]["token_bytes"].error("expected a token in base64") from None
        if entry.get("rank") != rank:  # a Node for every entry would double the time
            _check_rank(vocab[rank], rank)
        if not token or token in ranks:
            raise vocab[rank].error(f"the token {brief(token)} is empty or listed twice")
        ranks[token] = first_id + rank
    return ranks


def _check_rank(entry: Node, place: int) -> None:
    if entry["rank"].expect(int) != place:
        raise entry["rank"].error(f"expected {place}, since ranks count up from 0")
