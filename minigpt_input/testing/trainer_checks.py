"""Hold somebody's BPE trainer to the textbook's, under each rule for breaking ties."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from pydoc_data.topics import topics
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args

from minigpt_input.bpe.textbook import BYTE_IDS, Pair, TrainingStep, count_words, training_steps
from minigpt_input.bpe.vocabulary import TieBreak
from minigpt_input.checks import check_choice, check_integer, check_texts
from minigpt_input.errors import Option, StoppedEarlyWarning, WrongTypeError
from minigpt_input.formats.spelling import unspell
from minigpt_input.testing.findings import Failure, TokenizerCheckError
from minigpt_input.testing.shrinking import shrink
from minigpt_input.testing.subject import CrashError, guarded
from minigpt_input.text.pretokenizer import Pretokenizer, training_rules
from minigpt_input.tokenizers.foreign import accepted

Takes = Literal["text", "documents", "path"]

TIE_RULES: tuple[TieBreak, ...] = get_args(TieBreak)
DOCUMENT_END = "\f"  # for a trainer that takes documents, so that a corpus shrinks as one text
NO_SPLITTING = r"[\s\S]+"
_ALPHABETS = ("ab", "ab ", "abc  ", "abcd \n", "aAé中 ", "a1 .'s\t", "ab\r\n ", "a!\x7f😀 ")


@dataclass(frozen=True)
class TrainerReport:
    tie_break: TieBreak | None  # the rule that it follows; None if too few corpora told them apart
    corpora: int

    def __str__(self) -> str:
        rule = f"under the tie rule {self.tie_break!r}" if self.tie_break else "under several rules"
        return f"the trainer gives the textbook's merges on {self.corpora:,} corpora, {rule}"


def check_trainer(
    train: Callable[..., Any],
    *,
    takes: Takes = "text",
    pattern: str | None = "gpt2",
    special_tokens: Sequence[str] = (),
    tie_break: TieBreak | None = None,
    min_frequency: int | None = None,
    examples: Sequence[str] = (),
    search: bool = True,
    max_examples: int = 200,
    max_merges: int = 40,
    seed: int = 0,
) -> TrainerReport:
    """Say which tie rule a trainer follows, or raise with the merge at which it goes wrong.

    It is called as `train(corpus, vocab_size)`, with `special_tokens` too if it has that parameter.
    It returns its merges in order, `(vocab, merges)`, or an object with `merges`. A merge is two
    bytes objects, two IDs (256 is the first merge's), or two strings in GPT-2's spelling.

    takes: whether the corpus is one "text", a list of "documents", or the "path" of a file.
    pattern: the split pattern that it uses, or None if it does not split.
    special_tokens: they count in `vocab_size`, and no merge may hold or cross one.
    tie_break: the rule that it must follow. By default, any one of the four.
    min_frequency: the count below which it stops. By default it may stop or go on at 1.
    examples: your own corpora, tried first. With `search=False`, they are the only ones.
    max_examples, max_merges: how many random corpora to try, and how far to train on each.

    >>> from minigpt_input import BPETokenizer
    >>> train = partial(BPETokenizer.train, tie_break="first_seen")
    >>> check_trainer(train, max_examples=10).tie_break
    'first_seen'
    """
    if not callable(train):
        raise WrongTypeError(Option("train"), " must be a function of a corpus and a vocab_size")
    check_choice("takes", takes, get_args(Takes))
    rules = [
        one for one in TIE_RULES if one == check_choice("tie_break", tie_break or one, TIE_RULES)
    ]
    if min_frequency is not None:
        check_integer("min_frequency", min_frequency, 1)
    trial = _Trial(train, takes, pattern, list(check_texts(special_tokens)), min_frequency)
    check_integer("max_examples", max_examples, 1)
    check_integer("max_merges", max_merges, 1)
    corpora = [(text, max_merges) for text in check_texts(examples)]
    if search:
        separators = [*trial.specials, *[DOCUMENT_END] * (takes == "documents")]
        random = Random(check_integer("seed", seed, 0))
        corpora += _corpora(random, max_examples, max_merges, separators)

    for text, merges in corpora:
        problems = trial.problems(rules, merges, text)
        if len(problems) == len(rules):
            options: dict[str, Any] = {
                "takes": takes,
                "pattern": pattern,
                "special_tokens": trial.specials,
            }
            options |= {"min_frequency": min_frequency, "max_merges": merges}
            raise _failure(trial, rules, merges, text, options)
        rules = [rule for rule in rules if rule not in problems]
    return TrainerReport(rules[0] if len(rules) == 1 else None, len(corpora))


def _corpora(
    random: Random, count: int, max_merges: int, separators: list[str]
) -> Iterator[tuple[str, int]]:
    """Texts, and how many merges to ask for."""
    yield "mn ab\nyz " * 2, 1  # each tie rule starts with another pair
    for _ in range(count):
        letters = [*random.choice(_ALPHABETS), *separators]
        runs = (random.choice(letters) * random.choice((1, 1, 1, 2, 3)) for _ in range(60))
        yield "".join(runs)[: random.randint(2, 90)] * random.randint(1, 2), max_merges
    yield "".join(f"{separator}ab" * 3 for separator in separators) + "hi", max_merges
    prose = topics["types"]
    yield prose[:2500], 300  # IDs pass 511, and pairs die and come back
    # Counts pass 65,535. The last word decides, and so does every word that a buffer might cut.
    yield " ab" * 66_000 + " cd" * 66_000 + " ef" * 600 + " cd", 4
    yield "".join(f" {word}" * 9000 for word in ("bcdef", "ghijk", "lmnop", "qrstu")), 8


class _Trial:
    def __init__(
        self,
        train: Callable[..., Any],
        takes: Takes,
        pattern: str | None,
        specials: list[str],
        min_frequency: int | None,
    ) -> None:
        self.train, self.takes, self.specials = train, takes, specials
        self.min_frequency = min_frequency
        self.splitter = Pretokenizer(training_rules(pattern or NO_SPLITTING, specials))

    def problems(
        self, rules: Sequence[TieBreak], max_merges: int, text: str
    ) -> dict[TieBreak, str]:
        """What is wrong, for each rule by which something is."""
        documents = text.split(DOCUMENT_END) if self.takes == "documents" else [text]
        policy = self.splitter.policy("all", ())
        pieces = [piece for one in documents for piece in self.splitter.pieces(one, policy)]
        words = count_words(piece for piece in pieces if isinstance(piece, bytes))
        textbook = partial(training_steps, words, max_merges, min_frequency=self.min_frequency or 1)
        steps = {rule: list(textbook(tie_break=rule)) for rule in rules}
        if not any(steps.values()):
            return {}
        try:
            try:
                merges = self._merges(documents, max_merges)
            except CrashError as crash:
                # Like minbpe, it may refuse a size that the corpus cannot fill.
                possible = min(map(len, steps.values()))
                if possible == max_merges or not isinstance(crash.__cause__, ValueError):
                    raise
                merges = self._merges(documents, possible)
                steps = {rule: some[:possible] for rule, some in steps.items()}
        except CrashError as crash:
            return dict.fromkeys(rules, str(crash))
        found = {rule: self._first_wrong(merges, steps[rule], rule) for rule in rules}
        return {rule: problem for rule, problem in found.items() if problem}

    def _merges(self, documents: list[str], max_merges: int) -> list[Pair]:
        size = len(BYTE_IDS) + len(self.specials) + max_merges
        train = partial(self.train, **accepted(self.train, special_tokens=list(self.specials)))
        # Small corpora run out of pairs all the time, and our trainer would say so for each.
        quiet = warnings.catch_warnings(action="ignore", category=StoppedEarlyWarning)
        with quiet, TemporaryDirectory() as folder:
            corpus: object = list(documents) if self.takes == "documents" else documents[0]
            if self.takes == "path":
                Path(corpus := f"{folder}/corpus.txt").write_bytes(documents[0].encode())
            result = guarded(f"training to {size} tokens", train, corpus, size)
        merges: list[Pair] = guarded("reading the merges from its result", _merges_in, result)
        return merges

    def _first_wrong(self, merges: list[Pair], steps: list[TrainingStep], rule: str) -> str | None:
        for place, (pair, step) in enumerate(zip_longest(merges, steps), 1):
            if step is None:
                return f"merge {place} is {pair}, but training should have stopped before it"
            best = step.pair_counts[step.winner]
            right = f"{step.winner}, with a count of {best:,}"
            if pair is None and best == 1 and self.min_frequency is None:
                return None
            if pair is None:
                return (
                    f"it stops before merge {place}, which is {right}. If it keeps IDs for special "
                    "tokens, or stops at some count, say so with special_tokens or min_frequency"
                )
            if pair != step.winner and pair in step.tied:
                return f"merge {place} is {pair}, in a tie that {rule!r} gives to {right}"
            if pair != step.winner:
                count = step.pair_counts[pair]
                return f"merge {place} is {pair}, with a count of {count:,}, but should be {right}"
        return None


def _merges_in(result: Any) -> list[Pair]:
    """
    >>> _merges_in({(97, 98): 256, (256, 99): 257}), _merges_in([("Ġ", "a")])
    ([(b'a', b'b'), (b'ab', b'c')], [(b' ', b'a')])
    """
    if isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], Mapping):
        result = result[1]
    tokens, pairs = list(BYTE_IDS), []
    for left, right in getattr(result, "merges", result):
        if isinstance(left, str):
            left, right = unspell([left, right])
        elif not isinstance(left, bytes | bytearray):
            left, right = tokens[left], tokens[right]
        pairs.append((bytes(left), bytes(right)))
        tokens.append(left + right)
    return pairs


def _failure(
    trial: _Trial, rules: list[TieBreak], max_merges: int, text: str, options: dict[str, Any]
) -> TokenizerCheckError:
    """`rules` are those that explained every earlier corpus, and fail on this one."""
    verdicts: dict[str, dict[TieBreak, str]] = {}

    def fails(candidate: str) -> bool:
        verdicts[candidate] = trial.problems(rules, max_merges, candidate)
        return len(verdicts[candidate]) == len(rules)

    if fails(text):
        text = shrink(text, fails)
    detail = "; ".join(dict.fromkeys(verdicts[text].values())) or "its merges vary between runs"
    if len(rules) == 1:
        options["tie_break"] = rules[0]
    written = "".join(f", {name}={value!r}" for name, value in options.items())
    assertion = (
        "from minigpt_input.testing import check_trainer\n"
        f"check_trainer(train, examples=[text], search=False{written})"
    )
    return TokenizerCheckError([Failure("training", text, detail, assertion)])
