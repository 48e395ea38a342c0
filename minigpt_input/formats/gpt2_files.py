"""GPT-2's pair of files: vocab.json has the IDs, and merges.txt has one merge on each line."""

import re
from collections.abc import Mapping
from dataclasses import replace

from minigpt_input.bpe.conversion import merges_of
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import Option
from minigpt_input.formats.added_token_entries import (
    shared_id_problem,
    token_text,
)
from minigpt_input.formats.merge_lists import (
    Merges,
    merged_ids,
    read_ids,
    read_merges,
    read_tokens,
    spell_bpe,
    with_added,
)
from minigpt_input.formats.model_config import ModelConfig
from minigpt_input.formats.parsing import Node, TextFile, brief, json_bytes
from minigpt_input.formats.pre_tokenizers import GPT2_SPLIT
from minigpt_input.text.rules import AddedToken, PrefixSpace, SplitRules, Step

# The pair does not say which entries are special. Those that no merge makes look like <s> or [PAD].
LOOKS_SPECIAL = re.compile(r"<.+>|\[.+\]")
# The classes of transformers that split text as GPT-2 does.
_GPT2_CLASSES = re.compile(r"(GPT2|Roberta|Bart|Longformer|LED|CodeGen|Whisper)Tokenizer(Fast)?")


def parse_pair(
    vocab: Node, merges_file: TextFile, name: str, added: list[AddedToken]
) -> Vocabulary:
    """The tokenizer that the pair holds, with GPT-2's pattern and these added tokens too."""
    ids = read_ids(vocab)
    if "a</w>" in ids:  # CLIP and the first GPT mark the end of each word
        raise vocab["a</w>"].error("an end_of_word_suffix is not supported")
    rows = list(merges_file.rows())
    if rows and rows[0][1][0].startswith("#version"):  # other lines that start with # are merges
        del rows[0]
    merges = read_merges(
        [words for _, words in rows], ids, lambda index, why: merges_file.error(rows[index][0], why)
    )
    is_merged = merged_ids(merges, max(ids.values()) + 1).tolist()
    loose = [entry for entry, token_id in ids.items() if len(entry) > 1 and not is_merged[token_id]]
    special = {
        entry: AddedToken(token_text(vocab[entry], entry), ids[entry])
        for entry in filter(LOOKS_SPECIAL.fullmatch, loose)
    }
    by_text = special | {token.text: token for token in added}
    if lost := _first_lost_merge([entry for entry in loose if entry not in by_text], ids, merges):
        raise merges_file.error(
            rows[-1][0] if rows else 1,
            f"the merges end here, and none makes {brief(lost)}; is the file cut short?",
        )
    added = sorted(by_text.values(), key=lambda token: token.id)
    entry_with = {token_id: entry for entry, token_id in ids.items()}
    for token in added:
        if entry_with.get(token.id, token.text) != token.text:
            raise vocab[entry_with[token.id]].error(f"its ID is also that of {brief(token.text)}")
    tokens = read_tokens(vocab, merges, added, whole_pieces=False)
    if problem := shared_id_problem(added, tokens):
        raise vocab.error(problem)
    return Vocabulary(tokens, merges, SplitRules((GPT2_SPLIT,), tuple(added)), name=name)


def _first_lost_merge(loose: list[str], ids: dict[str, int], merges: Merges) -> str | None:
    """The next token after the last that a merge makes, if one more merge could have made it."""
    last_made = int(merges[:, 2].max(initial=-1))
    entry = min(
        (entry for entry in loose if ids[entry] > last_made), key=ids.__getitem__, default=""
    )
    lengths = set(map(len, ids))
    cuts = (cut for cut in lengths if 0 < cut < len(entry) and len(entry) - cut in lengths)
    return entry if any(entry[:cut] in ids and entry[cut:] in ids for cut in cuts) else None


def configured_tokens(model: ModelConfig) -> list[AddedToken]:
    """The tokens that the files beside a pair list. added_tokens.json gives no more than IDs."""
    tokens = [token for _, token in model.listed_tokens(known=set())]
    if model.extra_ids is None:
        return tokens
    return [replace(token, special=bool(LOOKS_SPECIAL.fullmatch(token.text))) for token in tokens]


def configured_steps(config: Node | None, given: tuple[Step, ...]) -> tuple[Step, ...]:
    """How the pair splits text, by its tokenizer_config.json and the user's pattern."""
    if config is None:
        return given or (GPT2_SPLIT,)
    tokenizer_class = config["tokenizer_class"].expect(str, "GPT2Tokenizer")
    if not given and not _GPT2_CLASSES.fullmatch(tokenizer_class):
        raise config["tokenizer_class"].error(
            f"{brief(tokenizer_class)} may not split text as GPT-2 does; load the model's "
            "tokenizer.json, or name the pattern with ",
            Option("pattern"),
            " in load_tokenizer or the convert command",
        )
    prefix = (PrefixSpace(),) if config["add_prefix_space"].expect(bool, False) else ()
    return prefix + (given or (GPT2_SPLIT,))


def format_pair(vocabulary: Vocabulary) -> Mapping[str, bytes]:
    """The content of each of the two files, by name."""
    ids, lines = spell_bpe(vocabulary.tokens, merges_of(vocabulary))
    added = {token.text: token.id for token in vocabulary.rules.added_tokens}
    return {
        "vocab.json": json_bytes(with_added(ids, added)),
        "merges.txt": "\n".join(["#version: 0.2", *lines, ""]).encode(),
    }
