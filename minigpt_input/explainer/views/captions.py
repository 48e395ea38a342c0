"""The sentences that the terminal and the page share.

A caption is a list of words (str) and tokens (bytes), and each view shows tokens its own way.
"""

from minigpt_input.bpe.textbook import BYTE_IDS, MergeStep, Pair
from minigpt_input.bpe.vocabulary import TieBreak
from minigpt_input.explainer.traces.encoding_trace import EncodingTrace, PieceTrace
from minigpt_input.explainer.traces.merge_tree import MergeTree
from minigpt_input.explainer.traces.training_trace import Merge, TrainingTrace
from minigpt_input.explainer.traces.vectors_trace import VectorsTrace

Caption = list[str | bytes]

RIVALS_NAMED = 4
PLACES_NAMED = 4
# For each rule: what it picks, and the trainer that is known for it.
TIE_RULES: dict[TieBreak, tuple[str, str]] = {
    "smallest_ids": ("the smallest IDs", "rustbpe"),
    "huggingface": ("the smallest IDs in GPT-2's byte order", "Hugging Face"),
    "first_seen": ("the pair that occurs first", "minbpe"),
    "largest_bytes": ("the greatest bytes", "Stanford CS336"),
}
_ROUTES = {
    "whole": "No merge makes this token, but a piece that is a token is emitted whole.",
    "unknown": "A character that the vocabulary lacks becomes the unknown token.",
    "added": "An added token is taken out before splitting, and is never merged.",
    "word": "A word tokenizer looks each word up whole, and has no merges.",
}
# What each position scheme does to the vectors.
POSITION_NOTES = {
    "learned": "Each position picks a row of a second table, which is learned too.",
    "sinusoidal": "Each position picks a row of a fixed table of sines and cosines.",
    "rope": "RoPE adds nothing here: attention rotates queries and keys by their position.",
    "alibi": "ALiBi adds nothing here: attention lowers each score by the distance.",
    "none": "Nothing is added, so the vectors do not say where a token stands.",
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
    if len(piece.piece) == 1:
        return ["The token ", piece.piece, " is a single byte."]
    if len(piece.first_tokens) == 1:
        return ["The token ", piece.piece, " is a single character."]
    unit = "character" if piece.alphabet == "characters" else "byte"
    if piece.ids != (tree.id,):
        tokens = counted(len(piece.ids), "token")
        return ["The token ", piece.piece, f" is unreachable: its {unit}s merge into {tokens}."]
    size, merges = counted(len(piece.first_tokens), unit), counted(len(piece.steps), "merge")
    return ["The token ", piece.piece, f" is built from {size} by {merges}."]


# Training


def training_summary(trace: TrainingTrace) -> str:
    return (
        f"{counted(sum(trace.counts), 'piece')} ({len(trace.counts):,} distinct), "
        f"cutoff {trace.min_frequency:,}, tie rule {trace.tie_break}"
    )


def training_winner(merge: Merge) -> Caption:
    made: Caption = [" and becomes ", merge.token, f" with ID {merge.id}."]
    return [*pair(merge.winner), f" occurs {counted(merge.count, 'time')}", *made]


def tie_note(merge: Merge, rule: TieBreak) -> str:
    return f"{merge.tied:,} pairs tie. The rule {rule} picks {TIE_RULES[rule][0]}."


def ties_summary(trace: TrainingTrace) -> str:
    ties = sum(merge.tied > 1 for merge in trace.merges)
    if not ties:
        return "No merge was a tie."
    disputed = [number for number, merge in enumerate(trace.merges, 1) if merge.rules_disagree]
    if not disputed:
        return f"{counted(ties, 'tie')}, and all the tie rules agree."
    return (
        f"{counted(ties, 'tie')}. The tie rules part ways at merge {disputed[0]}, "
        f"and disagree at {len(disputed):,} in all."
    )


def changed_note(merge: Merge) -> str:
    return f"This merge changes {counted(len(merge.changed), 'distinct piece')}"


def stop_note(trace: TrainingTrace) -> Caption:
    start = f"Training stops after {counted(len(trace.merges), 'merge')}: "
    if trace.stop_reason == "vocab_size":
        specials = counted(len(trace.special_tokens), "special token")
        total = f"{len(BYTE_IDS)} bytes + {counted(len(trace.merges), 'merge')} + {specials}"
        return [f"{start}the vocabulary is full, with {total} = {trace.vocab_size:,} IDs."]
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


# Vectors


def vectors_summary(trace: VectorsTrace, columns_shown: int) -> str:
    shown = f" (the first {columns_shown} are shown)" if trace.dim > columns_shown else ""
    weights = "random weights, as before training" if trace.is_untrained else "your weights"
    return (
        f"{counted(len(trace.ids), 'token')} ({len(trace.rows):,} distinct), "
        f"{counted(trace.dim, 'dimension')}{shown}, positions: {trace.positions}, {weights}"
    )


def lookup_note(trace: VectorsTrace) -> Caption:
    note = (
        f"Each ID picks its row of the token table, which has {counted(trace.vocab_size, 'row')}."
    )
    if not (places := trace.first_repeat):
        return [note]
    token = trace.tokens[places[0]]
    return [f"{note} ", token, f" picks the same row at positions {listed(places, ', ')}."]


def sum_note(trace: VectorsTrace) -> Caption:
    if trace.position_vectors is None:
        note, outcome = "The token rows alone are the model's input.", "has the same vector"
    else:
        note, outcome = "The sum is the model's input.", "now has another vector"
    if not (places := trace.first_repeat):
        return [note]
    return [f"{note} ", trace.tokens[places[0]], f" {outcome} at each of its positions."]


def gradient_note(trace: VectorsTrace) -> Caption:
    note = (
        "A gradient comes back for each position, and is added to the row that was picked there. "
        f"{len(trace.rows):,} of the {trace.vocab_size:,} rows were picked; the others get zero."
    )
    if not (places := trace.first_repeat):
        return [note]
    return [f"{note} ", trace.tokens[places[0]], f" gets the sum of {len(places)} gradients."]


def listed(places: list[int], separator: str) -> str:
    """
    >>> listed([2, 9], " + "), listed([1, 2, 3, 4, 5, 6], ", ")
    ('2 + 9', '1, 2, 3, 4, …')
    """
    more = ["…"] if len(places) > PLACES_NAMED else []
    return separator.join([*map(str, places[:PLACES_NAMED]), *more])
