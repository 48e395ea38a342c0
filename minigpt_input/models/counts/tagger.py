"""A part-of-speech tagger: a hidden Markov model whose states are tags, counted from examples."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Self

import numpy as np
import regex

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.checks import check_text, check_texts, map_batch
from minigpt_input.errors import InputError, WrongTypeError
from minigpt_input.files import StrPath, note_input
from minigpt_input.models.counts.hidden_markov import (
    DISCOUNT,
    MAX_STATES,
    HiddenMarkovModel,
    check_room,
)
from minigpt_input.models.counts.state_counts import estimate, observed_counts
from minigpt_input.models.counts.trellis import StateTables
from minigpt_input.nn.weight_files import open_weights, save_weights

TaggedSentences = Iterable[Sequence[tuple[str, str]]]  # each a list of (word, tag)

RARE_COUNT = 2  # words seen at most this often show how unknown words behave
SMALLEST_CLASS = 5  # different rare words
LONGEST_ENDING = 3  # characters
ANY_WORD = "any"  # the class of last resort
# As in the Penn Treebank, "can't" is "ca" and "n't", and "well-known" and "3.5" stay whole.
_WORD = regex.compile(
    r"""\w+(?=n['\u2019]t\b) | n['\u2019]t\b | ['\u2019](?:[smd]|re|ve|ll)\b
    | \w+(?:[-./]\w+|[,:]\d+)* | \X""",
    regex.IGNORECASE | regex.VERBOSE,
)
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def word_classes(word: str) -> list[str]:
    """What can be said of a word from its spelling, from the most to the least.

    >>> word_classes("Zorbing")
    ['capital ing', 'capital ng', 'capital g', 'capital', 'any']
    """
    if any(map(str.isdigit, word)):
        kind = "digit"
    elif word[:1].isupper():
        kind = "capital"
    else:
        kind = "hyphen" if "-" in word else "plain"
    sizes = range(min(LONGEST_ENDING, len(word)), 0, -1)
    return [*(f"{kind} {word[-size:].lower()}" for size in sizes), kind, ANY_WORD]


def _classes_of(words: list[str]) -> list[str]:
    """For each word, the narrowest class that enough of them share."""
    names = [word_classes(word) for word in words]
    sizes = Counter(chain.from_iterable(names))
    shared = ([name for name in own if sizes[name] >= SMALLEST_CLASS] for own in names)
    return sorted({ANY_WORD, *(own[0] for own in shared if own)})


class Tagger:
    """Make one with `train` or `load`. Its model's tokens are the `words`, then the `classes`.

    >>> examples = [[("we", "PRON"), ("fish", "VERB")], [("a", "DET"), ("fish", "NOUN")]]
    >>> Tagger.train(examples).tag([["a", "fish"], ["we", "swim"]])
    [['DET', 'NOUN'], ['PRON', 'VERB']]
    """

    def __init__(self, tags: Iterable[str], words: Iterable[str], classes: Iterable[str]) -> None:
        self.tags = list(check_texts(tags))
        self.words = {word: index for index, word in enumerate(check_texts(words))}
        self.classes = {name: index for index, name in enumerate(classes, len(self.words))}
        self.model: HiddenMarkovModel

    @classmethod
    def train(cls, sentences: TaggedSentences) -> Self:
        """Count tags, pairs of tags, and words. A rare word counts for its class as well."""
        lengths, words, tags = _unzipped(sentences)
        word_counts, states = Counter(words), {tag: i for i, tag in enumerate(sorted(set(tags)))}
        if len(states) > MAX_STATES:
            raise InputError(
                f"there are {len(states):,} different tags, and the limit is {MAX_STATES:,}; "
                "check that each word comes before its tag"
            )
        rare = [word for word, count in word_counts.items() if count <= RARE_COUNT]
        classes = _classes_of(rare)
        tagger = cls(states, word_counts, classes)

        vocab_size = len(word_counts) + len(classes)
        check_room(len(states), vocab_size)
        rows = Ragged.from_lengths(np.array([*map(tagger.words.get, words)]), np.array(lengths))
        counts = observed_counts(rows, np.array([*map(states.get, tags)]), len(states), vocab_size)
        for word in rare:
            counts.emissions[:, tagger._class_id(word)] += counts.emissions[:, tagger.words[word]]
        tagger.model = HiddenMarkovModel.from_probabilities(*estimate(counts, DISCOUNT))
        return tagger

    def _class_id(self, word: str) -> int:
        return next(self.classes[name] for name in word_classes(word) if name in self.classes)

    def encode(self, words: Iterable[str]) -> list[int]:
        """The model's token for each word: its own, or else that of its narrowest class."""
        if isinstance(words, str):
            raise WrongTypeError("a sentence must be a list of words; pass [tagger.split(text)]")
        return [self._token_id(word) for word in check_texts(words)]

    def _token_id(self, word: str) -> int:
        if word not in self.words:  # editors curl quotes, and most corpora do not
            word = word.translate(_STRAIGHT_QUOTES)
        return self.words[word] if word in self.words else self._class_id(word)

    def split(self, text: str) -> list[str]:
        """The words of a sentence. Punctuation is split off, except from a known word."""
        words: list[str] = []
        for item in check_text(text).split():
            words += [item] if item in self.words else _WORD.findall(item)
        return words

    def tag(self, sentences: Iterable[Iterable[str]]) -> list[list[str]]:
        """The likeliest tags of each sentence, which is a list of words."""
        paths = self.model.viterbi(map_batch(self.encode, sentences))
        return [[self.tags[state] for state in path] for path in paths]

    def evaluate(self, sentences: TaggedSentences) -> dict[str, float | None]:
        """The share of words that get their tag, of all and of those that training never saw."""
        lengths, words, tags = _unzipped(sentences)
        guesses = self.tag(Ragged.from_lengths(np.array(words, object), np.array(lengths)).tolist())
        is_right = np.array([*map(str.__eq__, chain.from_iterable(guesses), tags, strict=True)])
        of_unknown = is_right[[word not in self.words for word in words]]
        return {
            "words": len(words),
            "accuracy": float(is_right.mean()),
            "unknown_words": len(of_unknown),
            "unknown_accuracy": float(of_unknown.mean()) if len(of_unknown) else None,
        }

    def save(self, path: StrPath) -> None:
        """Write the probabilities, tags and words as safetensors."""
        names = {"tags": self.tags, "words": list(self.words), "classes": list(self.classes)}
        save_weights(path, self.model.tables._asdict(), {"tagger": names})

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read what `save` wrote."""
        note_input(path)
        with open_weights(path) as file:
            tagger = cls(**file.section("tagger"))
            tagger.model = HiddenMarkovModel.from_probabilities(
                *map(file.read, StateTables._fields)
            )
            shape = len(tagger.tags), len(tagger.words) + len(tagger.classes)
            if tagger.model.tables.emissions.shape != shape or ANY_WORD not in tagger.classes:
                raise InputError("its tags and words do not match its probabilities")
        return tagger


def _unzipped(sentences: TaggedSentences) -> tuple[list[int], list[str], list[str]]:
    """The length of each sentence, all the words, and all the tags."""
    words: list[str] = []
    tags: list[str] = []

    def add(sentence: Sequence[tuple[str, str]]) -> int:
        before = len(words)
        for pair in sentence if isinstance(sentence, Iterable) else [sentence]:
            match pair:
                case (str(), str()):
                    words.append(pair[0])
                    tags.append(pair[1])
                case _:
                    raise WrongTypeError(
                        f"a sentence must be a list of (word, tag) strings, but holds {pair!r:.60}"
                    )
        return len(words) - before

    lengths = map_batch(add, sentences)
    if not words:
        raise InputError("there are no tagged words; give at least one sentence")
    return lengths, words, tags
