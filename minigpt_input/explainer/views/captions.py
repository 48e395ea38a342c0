"""The sentences that the terminal and the page share.

A caption is a list of words (str) and tokens (bytes), and each view shows tokens its own way.
"""

from minigpt_input.bpe.textbook import MergeStep, Pair
from minigpt_input.bpe.vocabulary import TieBreak
from minigpt_input.explainer.traces.encoding_trace import EncodingTrace, PieceTrace
from minigpt_input.explainer.traces.merge_tree import MergeTree
from minigpt_input.explainer.traces.training_trace import Merge, TrainingTrace

Caption = list[str | bytes]

RIVALS_NAMED = 4
# For each rule: what it picks, and the trainer that is known for it.
TIE_RULES: dict[TieBreak, tuple[str, str]] = {
    "smallest_ids": ("the smallest IDs", "rustbpe"),
    "huggingface": ("the smallest IDs in GPT-2's byte order", "Hugging Face"),
    "first_seen": ("the pair that occurs first", "minbpe"),
    "largest_bytes": ("the greatest bytes", "Stanford CS336"),
}
_ROUTES = {
    "whole": "No merge makes this token, but a piece that is a token is emitted whole.",
    "added": "An added token is taken out before splitting, and is never merged.",
    "word": "A word tokenizer looks each word up whole, and has no merges.",
}


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "merge"), counted(2000, "merge")
    ('1 merge', '2,000 merges')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def pair(two: Pair) -> Caption:
    return [two[0], " + ", two[1]]


def pair_at(step: MergeStep, position: int) -> Pair:
    return step.before[position], step.before[position + 1]


# Encoding


def encoding_summary(trace: EncodingTrace) -> str:
    size = sum(len(piece.piece) for piece in trace.pieces)
    merges = sum(len(piece.steps) for piece in trace.pieces)
    counts = {"piece": len(trace.pieces), "byte": size, "merge": merges, "token": len(trace.ids)}
    return ", ".join(counted(number, noun) for noun, number in counts.items())


def merge_contest(step: MergeStep) -> Caption:
    """The pair that merges, and the pairs that it beat."""
    (rank, position), *rivals = step.candidates
    caption = pair(pair_at(step, position))
    if not rivals:
        return [*caption, " is the only pair with a rank"]
    caption.append(", as the leftmost of equals, beats " if rivals[0][0] == rank else " beats ")
    for number, (rival_rank, place) in enumerate(rivals[:RIVALS_NAMED]):
        caption += [", " if number else "", *pair(pair_at(step, place)), f" ({rival_rank})"]
    if len(rivals) > RIVALS_NAMED:
        caption.append(f" and {len(rivals) - RIVALS_NAMED} more")
    return caption


def route_note(piece: PieceTrace) -> str | None:
    """Why a piece's IDs are not simply the end of its merges."""
    return _ROUTES.get(piece.route)


def node_label(tree: MergeTree, place: int) -> str:
    """A node's ID, and its rank unless that is the same number, as in a vocabulary of ranks."""
    made, token_id = tree.nodes[place].made, tree.node_ids[place]
    label = "no ID" if token_id is None else f"ID {token_id}"
    if made and (rank := tree.piece.steps[made - 1].candidates[0][0]) != token_id:
        label += f", rank {rank}"
    return label


def tree_verdict(tree: MergeTree) -> Caption:
    piece = tree.piece
    if note := route_note(piece):
        return [note]
    if piece.ids != (tree.id,):
        parts = counted(len(piece.ids), "token")
        return ["The token ", piece.piece, f" is unreachable: its bytes merge into {parts}."]
    if not piece.steps:
        return ["The token ", piece.piece, " is a single byte."]
    size, merges = counted(len(piece.piece), "byte"), counted(len(piece.steps), "merge")
    return ["The token ", piece.piece, f" is built from {size} by {merges}."]


# Training


def training_summary(trace: TrainingTrace) -> str:
    return (
        f"{counted(sum(trace.counts), 'piece')} ({len(trace.counts):,} distinct), "
        f"cutoff {trace.min_frequency:,}, tie rule {trace.tie_break}"
    )


def training_winner(merge: Merge) -> Caption:
    made: Caption = [" and becomes ", b"".join(merge.winner), f" with ID {merge.id}."]
    return [*pair(merge.winner), f" occurs {counted(merge.count, 'time')}", *made]


def tie_note(merge: Merge, rule: TieBreak) -> str:
    return f"{merge.tied:,} pairs tie. The rule {rule} picks {TIE_RULES[rule][0]}."


def stop_note(trace: TrainingTrace) -> Caption:
    start = f"Training stops after {counted(len(trace.merges), 'merge')}: "
    if trace.stop_reason == "vocab_size":
        return [f"{start}the vocabulary has reached its size of {trace.vocab_size:,}."]
    if trace.stop_reason == "no_pairs":
        if all(len(word) == 1 for word in trace.corpus_after(len(trace.merges))):
            return [f"{start}no piece holds a pair any more."]
        return [f"{start}every pair left would make a token longer than max_token_length."]
    best = trace.remaining[0]
    return [
        f"{start}the best pair, ",
        *pair(best.pair),
        f", occurs {counted(best.count, 'time')}, below the cutoff of {trace.min_frequency:,}.",
    ]
