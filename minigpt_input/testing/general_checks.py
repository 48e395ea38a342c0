"""The rules that hold for any tokenizer. Each takes a text, and says what is wrong, if anything."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import combinations

from minigpt_input.testing.findings import brief, difference
from minigpt_input.testing.subject import (
    CrashError,
    RefusalError,
    Subject,
    any_of,
    attempt,
    guarded,
    has_surrogates,
)
from minigpt_input.tokenizers.foreign import ids_in

Check = Callable[[str], str | None]

OTHER_TEXT = "Other text, 12.\n"  # encoded between two calls, to upset a tokenizer that keeps state
PLAIN_WORDS = ("a", "the", "1", ".", "hello world", "中", "a b c")
FEW = 30  # IDs or characters, which a message can show whole


class Properties:
    def __init__(self, subject: Subject, reference: Subject | None) -> None:
        self.subject, self.reference = subject, reference
        self.ids = lru_cache(maxsize=1)(subject.encode)  # the checks of one text share its IDs
        self.compared = self.not_compared = 0  # texts, with the reference
        self.reference_problem = ""
        self.shares_lists = False

    def round_trip(self, text: str) -> str | None:
        return self.decodes_to(self.ids(text), text)

    def decodes_to(self, ids: list[int], text: str) -> str | None:
        if has_surrogates(text) or self.subject.space_swallowers.search(text):
            return None
        decoded = self.subject.decode(ids)
        if len(ids) > FEW:
            return difference("decode", decoded, "the text", text)
        return None if decoded == text else f"IDs {brief(ids)} decode to {brief(decoded)}"

    def determinism(self, text: str) -> str | None:
        first, encode = self.ids(text), self.subject.adapter.encode_as_given
        held = guarded("a second call", encode, text)
        held = held if hasattr(held, "__len__") else ids_in(held)  # an iterator can be read once
        if problem := difference("encode", first, "a later call", guarded("encode", ids_in, held)):
            return problem
        attempt(encode, OTHER_TEXT)
        if ids_in(held) != first:
            return "a later call overwrites the IDs that an earlier one returned"
        later = guarded("a later call", encode, text)
        self.shares_lists |= later is held and isinstance(held, list)
        return difference("encode", first, "a later call", guarded("encode", ids_in, later))

    def ids_in_range(self, text: str) -> str | None:
        ids, size = self.ids(text), self.n_vocab
        if min(ids, default=0) < 0:
            return f"encode gives the negative ID {min(ids)}"
        if size and max(ids, default=0) >= size:
            return f"encode gives the ID {max(ids)}, but the vocabulary's size is {size}"
        return None

    @cached_property
    def n_vocab(self) -> int | None:
        size: int | None = attempt(lambda: self.subject.adapter.declared_n_vocab)
        return size

    # Against a reference

    def agreement(self, text: str) -> str | None:
        ids = self.ids(text)
        try:
            expected = self._expected(text)
        except (CrashError, RefusalError) as error:  # which is no fault of the one under test
            self.not_compared += 1
            self.reference_problem = str(error) or self.reference_problem
            return None
        self.compared += 1
        problem = difference("encode", ids, "the reference", expected)
        if problem and len(text) <= FEW and "Cn" in map(unicodedata.category, text):
            return f"{problem}; the two may follow different versions of Unicode"
        return problem

    def _expected(self, text: str) -> list[int]:
        """An object is asked to treat each special token as the one under test does."""
        reference = self.reference
        assert reference is not None
        if not reference.is_object:
            return reference.encode(text)
        if self._only_our_specials.search(text):
            raise RefusalError

        def as_text(stretch: str) -> list[int]:
            return reference.ids_from("the reference", reference.adapter.encode_as_text, stretch)

        shared = self._shared_specials
        if len(shared) == len(reference.specials) and reference.special_pattern.search(text):
            return reference.encode_specials(text)
        stretches = any_of(shared).split(text)
        rows = ([shared[one]] if one in shared else as_text(one) for one in stretches)
        return [token_id for row in rows for token_id in row]

    @cached_property
    def _shared_specials(self) -> dict[str, int]:
        """The reference's special tokens that the one under test finds in text."""
        assert self.reference is not None
        return {
            special: token_id
            for special, token_id in self.reference.adapter.special_ids.items()
            if token_id in (attempt(self.subject.encode, special) or ())
        }

    @cached_property
    def _only_our_specials(self) -> re.Pattern[str]:
        assert self.reference is not None
        return any_of(set(self.subject.specials) - set(self.reference.specials))

    # With no round trip to show it, text may be lost unseen

    def whole_text(self, text: str) -> str | None:
        """However it normalises, other words at an end of the text must give other IDs."""
        for end, template in (("end", "{0} {1}"), ("start", "{1} {0}")):
            with suppress(CrashError):  # the other checks report that
                rows = [self.subject.encode(template.format(text, word)) for word in self.two_words]
                if rows[0] == rows[1]:
                    words = " or ".join(map(ascii, self.two_words))
                    return f"the same {len(rows[0]):,} IDs come with {words} added at its {end}"
        return None

    @cached_property
    def two_words(self) -> tuple[str, ...]:
        """Words that this tokenizer tells apart, also among others. Empty if there are none."""
        ids = {word: attempt(self.subject.encode, f"a {word} a") for word in PLAIN_WORDS}
        known = [word for word in PLAIN_WORDS if ids[word] is not None]
        return next((two for two in combinations(known, 2) if ids[two[0]] != ids[two[1]]), ())

    # Special tokens, where the tokenizer declares some

    def special_tokens(self, text: str) -> str | None:
        """A spelling gives its token, the longest first. As ordinary text it never does."""
        subject, alone = self.subject, self._ids_of_specials
        if not subject.special_pattern.search(text) or has_surrogates(text):
            return None
        spelled = [one for one in subject.special_pattern.findall(text) if one in alone]
        if broken := next((one for one in spelled if len(alone[one]) != 1), None):
            return f"the special token {broken!a} is not one ID but {brief(alone[broken])}"
        special_ids = {row[0] for row in alone.values() if len(row) == 1}
        ids = subject.encode_specials(text)
        found = [token_id for token_id in ids if token_id in special_ids]
        expected = [alone[one][0] for one in spelled]
        if found != expected:
            return f"it spells the special IDs {brief(expected)}, but encode gives {brief(found)}"
        if hasattr(subject.original, "encode_ordinary"):
            plain = subject.ids_from("encode_ordinary", subject.adapter.encode_as_text, text)
            if special_ids.intersection(plain):
                return f"encode_ordinary gives a special token's ID in {brief(plain)}"
            if problem := self.decodes_to(plain, text):
                return f"after encode_ordinary, {problem}"
        return self.decodes_to(ids, text)

    @cached_property
    def _ids_of_specials(self) -> dict[str, list[int]]:
        """Each spelling's IDs by itself, without tokens that no text gives, such as padding."""
        subject = self.subject
        known = set(subject.adapter.special_ids.values())
        rows = {one: attempt(subject.encode_specials, one) or [] for one in subject.specials}
        return {one: ids for one, ids in rows.items() if known.intersection(ids)}
