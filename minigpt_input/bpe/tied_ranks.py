"""Whether a list of merges can stand for ranks that tie.

Of pairs with equal ranks the leftmost merges. If `ab` and `ba` tie, `aba` gives `ab a` and `bab`
gives `ba b`, which no list does. But in real models only the runs of spaces tie, and a list with
the longest run first does the same as they do.
"""

from collections import defaultdict
from dataclasses import replace

from minigpt_input.bpe.conversion import effective_merges
from minigpt_input.bpe.encode.merge_one import merge_piece
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.display import visible
from minigpt_input.errors import InputError

# How a run ends depends on its last two or three tokens, so longer runs show nothing new.
_TOKENS_IN_A_RUN = 4


def tie_problem(vocabulary: Vocabulary) -> str | None:
    """Why the vocabulary's effective merges, as a list, might give other IDs than its ranks do."""
    if vocabulary.ranks is None:
        return None
    merges = effective_merges(vocabulary)
    as_list = replace(vocabulary, merges=merges, ranks=None)
    by_rank = defaultdict(list)
    for token_id in merges[:, 2].tolist():
        by_rank[vocabulary.ranks[token_id]].append(vocabulary.tokens[token_id])
    for tied in by_rank.values():
        if len(tied) > 1 and not _are_runs_that_agree(tied, vocabulary, as_list):
            return (
                f"the tokens {visible(tied[0])} and {visible(tied[1])} have the same score, which "
                "a list of merges cannot express"
            )
    return None


def without_ranks(vocabulary: Vocabulary) -> Vocabulary:
    """The vocabulary with a list of merges in place of its `ranks`, if it has those."""
    if vocabulary.ranks is None:
        return vocabulary
    if problem := tie_problem(vocabulary):
        raise InputError(f"in {vocabulary.name!r}, {problem}; give each piece a score of its own")
    return replace(vocabulary, merges=effective_merges(vocabulary), ranks=None)


def _are_runs_that_agree(tied: list[bytes], by_ranks: Vocabulary, by_list: Vocabulary) -> bool:
    """If no other token holds a run, these merges go on undisturbed, so runs alone can be tried."""
    character = by_ranks.first_tokens(tied[0])[0]
    holders = {token for token in by_ranks.tokens if 2 * character in token}
    if any(token.replace(character, b"") for token in {*tied, *holders}):
        return False
    longest = max(map(len, holders)) // len(character)
    runs = (length * character for length in range(_TOKENS_IN_A_RUN * longest))
    return all(merge_piece(run, by_ranks) == merge_piece(run, by_list) for run in runs)
