"""Hypothesis strategies that aim at the places where tokenizers go wrong."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from minigpt_input.bpe.textbook import BYTE_IDS, Pair
from minigpt_input.bpe.vocabulary import GPT2_BYTE_ORDER, TieBreak, Vocabulary
from minigpt_input.errors import InputError, needs_extra
from minigpt_input.testing.fragments import KINDS, SURROGATES
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.text.rules import Split, SplitRules

with needs_extra("testing"):
    from hypothesis import strategies as st
    from hypothesis.extra.numpy import arrays

if TYPE_CHECKING:
    from minigpt_input.tokenizers.bpe import BPETokenizer


def tricky_text(
    *, max_size: int = 60, surrogates: bool = False, extra: Sequence[str] = ()
) -> st.SearchStrategy[str]:
    """Text of up to `max_size` characters, dense in what split patterns tell apart.

    `extra` adds fragments of your own, such as special tokens. Surrogates do not survive a
    round trip through UTF-8, so they appear only on request.
    """
    kinds = [*KINDS.values(), extra, SURROGATES if surrogates else ()]
    known = st.one_of([st.sampled_from(kind) for kind in kinds if kind])
    runs = st.builds(str.__mul__, known, st.integers(2, 9))
    fragments = st.lists(known | runs | st.characters(codec="utf-8"), max_size=max_size)
    # Lists are short on average, and most faults take several fragments side by side.
    return st.tuples(fragments, fragments).map(lambda two: "".join(two[0] + two[1])[:max_size])


@st.composite
def tie_heavy_corpora(
    draw: st.DrawFn, *, letters: str = "abcd", max_documents: int = 6, max_words: int = 10
) -> list[str]:
    """Documents of words over the first two or more `letters`: many ties, and runs like `aaaa`."""
    alphabet = letters[: draw(st.integers(min(2, len(letters)), len(letters)))]
    words = st.lists(st.text(alphabet, min_size=1, max_size=12), max_size=max_words)
    return draw(st.lists(words.map(" ".join), min_size=1, max_size=max_documents))


@st.composite
def merge_tables(
    draw: st.DrawFn,
    *,
    alphabet: str = "abc ",
    max_merges: int = 24,
    rule: Literal["merges", "ranks"] | None = None,
    pattern: str = "gpt2",
) -> Vocabulary:
    """Valid vocabularies: all 256 bytes, and longer tokens made of the bytes of `alphabet`.

    `rule` is Hugging Face's list of "merges" or tiktoken's "ranks"; by default, either. Many
    tables could come from no training run: a merge may outrank those that make its parts,
    two merges may make one token, and a token may be made by none.
    """
    if rule not in (None, "merges", "ranks"):
        raise InputError(f'rule must be "merges", "ranks" or None, not {rule!r}')
    letters = [bytes([byte]) for byte in dict.fromkeys(alphabet.encode())]
    pairs = draw(_pairs(letters, max_merges))
    strays = draw(st.lists(st.lists(st.sampled_from(letters), min_size=2, max_size=5), max_size=2))
    longer = list(dict.fromkeys(b"".join(parts) for parts in [*pairs, *strays]))
    if draw(st.booleans()):
        pairs, longer = draw(st.permutations(pairs)), draw(st.permutations(longer))
    singles = [bytes([byte]) for byte in GPT2_BYTE_ORDER] if draw(st.booleans()) else [*BYTE_IDS]
    tokens = longer + singles if draw(st.booleans()) else singles + longer

    rules = SplitRules((Split(PATTERNS.get(pattern, pattern)),))
    if (rule or draw(st.sampled_from(["merges", "ranks"]))) == "ranks":
        return Vocabulary(tokens, None, rules, whole_pieces=True)
    ids = {token: token_id for token_id, token in enumerate(tokens)}
    merges = np.array([(ids[a], ids[b], ids[a + b]) for a, b in pairs], np.int32).reshape(-1, 3)
    return Vocabulary(tokens, merges, rules, whole_pieces=draw(st.booleans()))


@st.composite
def _pairs(draw: st.DrawFn, letters: list[bytes], max_merges: int) -> list[Pair]:
    """Distinct pairs, each of letters or of tokens that earlier pairs made."""
    tokens = list(letters)
    pairs: list[Pair] = []
    for _ in range(draw(st.integers(0, max_merges))):
        # Long tokens would hardly ever occur in a test's text.
        short = st.sampled_from([token for token in tokens if len(token) <= 6])
        if (pair := (draw(short), draw(short))) not in pairs:
            pairs.append(pair)
            tokens.append(b"".join(pair))
    return pairs


@st.composite
def trained_tokenizers(
    draw: st.DrawFn,
    *,
    corpora: st.SearchStrategy[list[str]] | None = None,
    max_merges: int = 40,
    special_tokens: Sequence[str] = ("<|endoftext|>",),
) -> "BPETokenizer":
    """Tokenizers trained on `corpora`, under every named pattern and tie rule.

    By default a corpus is either tie-heavy or made of tricky text.
    """
    from minigpt_input.corpus import Documents
    from minigpt_input.tokenizers.bpe import BPETokenizer

    if corpora is None:
        corpora = tie_heavy_corpora() | st.lists(tricky_text(), min_size=1, max_size=6)
    texts = draw(corpora)
    return BPETokenizer.train(
        # A drawn text is text, even if some file happens to have that name.
        Documents([texts] if isinstance(texts, str) else texts),
        vocab_size=256 + len(special_tokens) + draw(st.integers(0, max_merges)),
        min_frequency=draw(st.integers(1, 3)),
        pattern=draw(st.sampled_from(list(PATTERNS))),
        special_tokens=list(special_tokens),
        tie_break=draw(st.sampled_from(get_args(TieBreak))),
    )


@st.composite
def id_batches(
    draw: st.DrawFn, n_vocab: int, *, max_batch_size: int = 4, max_context_size: int = 8
) -> NDArray[np.int64]:
    """Arrays of shape (batch, time), rich in repeated IDs and in the first and the last ID."""
    shape = draw(st.integers(1, max_batch_size)), draw(st.integers(1, max_context_size))
    any_id = st.integers(0, n_vocab - 1)
    favourites = st.sampled_from([0, n_vocab - 1, draw(any_id)])
    return draw(arrays(np.int64, shape, elements=favourites | any_id))
