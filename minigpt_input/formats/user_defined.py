"""SentencePiece's user-defined pieces, in a form that gives the same IDs in Hugging Face.

As added tokens they would not: there, the text after each gets a prefix space of its own. So a
first step isolates them, and `ignore_merges` gives each its ID, as it does for any piece that is an
entry of the vocabulary. That must change nothing for other pieces.
"""

from collections.abc import Iterable

from minigpt_input.bpe.conversion import reachable
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.display import visible
from minigpt_input.formats.dialects import literal_pattern
from minigpt_input.text.rules import AddedToken, Delimiter, Split, Step

# Text that spells the name of a byte token is cut after its "<", so that it is not taken for one.
_CUT_BYTE_NAMES = Delimiter("<(?=0x[0-9A-F]{2}>)", "MergedWithPrevious")


def isolating_steps(
    tokens: Iterable[AddedToken], marker: str, has_fallback: bool
) -> tuple[Step, ...]:
    """`marker` is what stands for a space when the steps run, if anything does."""
    texts = [token.text.replace(" ", marker or " ") for token in tokens if token.verbatim]
    longest_first = "|".join(map(literal_pattern, sorted(texts, key=len, reverse=True)))
    isolating = Split(longest_first, keep_gaps=True)
    if not texts:
        return ()
    return (isolating, _CUT_BYTE_NAMES) if has_fallback else (isolating,)


def isolation_problem(vocabulary: Vocabulary) -> str | None:
    """Why `isolating_steps` would change other IDs, if they would."""
    if not any(token.verbatim for token in vocabulary.rules.added_tokens):
        return None
    is_reachable = reachable(vocabulary)
    for token, token_id in vocabulary.token_ids.items():
        if not is_reachable[token_id] or b"<0" in token:
            return f"it cannot hold both user-defined pieces and the token {visible(token)}"
    return None
