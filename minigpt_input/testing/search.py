"""One run of the checks over many texts: what has been tried, and what has failed."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

from minigpt_input.testing.findings import brief, difference
from minigpt_input.testing.general_checks import PLAIN_WORDS, Check, Properties
from minigpt_input.testing.pacing import effort, foreseen
from minigpt_input.testing.search_texts import MEDIUM, Sample
from minigpt_input.testing.shrinking import SHORT_TEXT, shrink
from minigpt_input.testing.subject import CrashError, RefusalError, attempt, has_surrogates

# If `encode` raises, these report it. The others would only say the same.
REPORT_CRASHES = ("round trip", "determinism", "reference")
RECALLED_OF_A_KIND = 12  # texts
# An object's other methods take many times as long as `encode`. They get the start of each kind of
# text, and after that a sample. The last kind is theirs whole, since it holds up no other.
OFFERED_TEXTS, OFFERED_CHARACTERS, OFFERED_EVERY = 100, 10_000, 7
EXAMPLES, LONG_AND_DENSE = "your examples", "long and dense"
# A thread gives way to the others at these of its function calls and returns.
LAST_PAUSE = 2000
PAUSES = frozenset([*range(40), *range(40, LAST_PAUSE, 50)])


class Search:
    def __init__(
        self,
        properties: Properties,
        general: Mapping[str, Sequence[Check]],
        offered: Mapping[str, Sequence[Check]],
        clean: Callable[[str], str],
    ) -> None:
        self.properties, self.general, self.checks = properties, general, {**general, **offered}
        self.clean = clean  # takes out the characters that the user has ruled out
        self.failures: dict[str, tuple[str, str]] = {}  # by check: the text, and what is wrong
        self.kinds: Counter[str] = Counter()
        self._characters: Counter[str] = Counter()  # by kind
        self.longest = self.refused = 0
        self.notes: list[str] = []
        self._tried: set[int] = set()  # hashes
        self._recalled: dict[str, list[int]] = {}  # some texts and their IDs, to ask again later
        self._outputs: set[tuple[int, ...]] = set()  # of texts that are not blank; two are enough
        self._ids_seen: set[int] = set()  # likewise

    def try_text(self, kind: str, text: str) -> None:
        if hash(text := self.clean(text)) in self._tried:
            return
        self._tried.add(hash(text))
        is_offered = (
            kind in (EXAMPLES, LONG_AND_DENSE)
            or (self.kinds[kind] < OFFERED_TEXTS and self._characters[kind] < OFFERED_CHARACTERS)
            or self.kinds[kind] % OFFERED_EVERY == 0
        )
        for name in self.checks if is_offered else self.general:
            if name not in self.failures and (problem := self._verdict(name, text)):
                self._record(name, text, problem)
        if (ids := attempt(self.properties.ids, text)) is None:
            self.refused += 1
            return
        self.kinds[kind] += 1
        self._characters[kind] += len(text)
        self.longest = max(self.longest, len(text))
        self._note_output(text, ids)
        if self.kinds[kind] <= RECALLED_OF_A_KIND and len(text) <= 2 * MEDIUM:
            self._recalled[text] = ids

    def try_in_time(self, kind: str, samples: Iterable[Sample], seconds: float) -> None:
        """Try as many as fit into `seconds`, and note what is left out."""
        deadline, failed_before = effort() + seconds, len(self.failures)
        histories: dict[str, list[tuple[int, float]]] = defaultdict(list)  # by family
        too_slow: set[str] = set()
        for family, text in samples:
            started, history = effort(), histories[family]
            if started > deadline:
                self.notes.append(f"time ran out after {self.kinds[kind]:,} texts of {kind}")
                break
            grows = len(text) > (history[-1][0] if history else 0)
            if family in too_slow or (grows and started + foreseen(history, len(text)) > deadline):
                too_slow.add(family)
                continue
            self.try_text(kind, text)
            if len(self.failures) > failed_before and len(text) > SHORT_TEXT:
                break
            if grows:
                history.append((len(text), effort() - started))
        if too_slow:
            reached = min(histories[family][-1][0] for family in too_slow)
            self.notes.append(f"to save time, some texts of {kind} stop at {reached:,} characters")

    def _verdict(self, name: str, text: str) -> str | None:
        try:
            self.properties.ids(text)
        except RefusalError:
            if name not in ("special tokens", "saving"):  # these allow the special tokens
                return None
        except CrashError as crash:
            return str(crash) if name in REPORT_CRASHES else None
        try:
            return next(filter(None, (check(text) for check in self.checks[name])), None)
        except RefusalError:
            return None
        except CrashError as crash:
            return None if has_surrogates(text) else str(crash)

    def _record(self, name: str, text: str, problem: str) -> None:
        # Verdicts are kept, since a fault that comes and goes may not show a second time.
        verdicts: dict[str, str | None] = {text: problem}

        def fails(candidate: str) -> str | None:
            if candidate not in verdicts and candidate == self.clean(candidate):
                verdicts[candidate] = self._verdict(name, candidate)
            return verdicts.get(candidate)

        # One fault often breaks several rules, and then its text is shrunk already.
        known = next(filter(fails, (found for found, _ in self.failures.values())), None)
        text = shrink(text if known is None else known, fails)
        self.failures[name] = text, str(verdicts[text])

    # Rules about many texts together

    def _note_output(self, text: str, ids: list[int]) -> None:
        if text.strip() and len(self._outputs) < 2:
            self._outputs.add(tuple(ids))
        if len(self._ids_seen) < 2:
            self._ids_seen.update(ids)

    def check_not_constant(self) -> None:
        """An unknown token makes many texts alike, but not those of different lengths."""
        encode = partial(attempt, self.properties.subject.encode)
        for word in PLAIN_WORDS:
            if (ids := encode(word)) is not None:
                self._note_output(word, ids)
        if len(self._outputs) == 1:
            only = brief(list(*self._outputs))
            self.failures["not constant"] = "a", f"it gives {only}, and so does every other text"
        # One that takes whole words may know none of ours. One that cuts words must know something.
        elif len(self._ids_seen) == 1 and len(encode("hello") or ()) > 1:
            self.failures["not constant"] = "a", f"no text gives any ID but {min(self._ids_seen)}"

    def check_recalled(self, name: str, threads: int) -> None:
        """Early texts must still give their IDs: after all the others, or on several threads."""
        subject = self.properties.subject

        def problem_with(text: str) -> str | None:
            ids, source = self._recalled[text], f"a call on one of {threads} threads"
            source = source if threads > 1 else "a call after many other texts"
            try:
                problem = difference("encode", ids, source, subject.encode(text))
                if subject.round_trips and not problem:
                    problem = self.properties.decodes_to(ids, text)
            except (CrashError, RefusalError) as error:
                return f"in {source}, {error.__cause__!r} was raised"
            return problem

        texts = list(self._recalled) * min(threads, 2)
        run = map if threads == 1 else partial(_map_on_threads, threads)
        found = [two for two in zip(texts, run(problem_with, texts), strict=True) if two[1]]
        if found:
            text, problem = min(found, key=lambda two: len(two[0]))
            self.failures[name] = text, str(problem)


def _map_on_threads(threads: int, check: Check, texts: Sequence[str]) -> list[str | None]:
    """Left alone, Python would hardly ever switch threads in the middle of so short a call."""

    def check_with_pauses(text: str) -> str | None:
        calls = count()

        def pause(*_: object) -> None:
            if (call := next(calls)) in PAUSES:
                time.sleep(1e-6)
            elif call > LAST_PAUSE:
                sys.setprofile(None)

        sys.setprofile(pause)  # for this thread only
        try:
            return check(text)
        finally:
            sys.setprofile(None)

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(check_with_pauses, texts))
