"""Brings text back from a session's journal: by query, by pattern, or by ref."""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from ppe_eval.base.errors import InputError
from ppe_eval.store.journal import Journal
from ppe_eval.store.ranking import Match, Wanted, rank
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import ref_tag
from ppe_eval.trace.tokens import LONGEST_TOKEN, count_tokens, head

MAX_QUERY_CHARACTERS = 4000
PATTERN_SECONDS = 10.0
MAX_REPEATS = 100_000  # a pattern's counted repeats, multiplied: they are unrolled in memory
MAX_MATCHES = 1000  # of a pattern, in one event
HIT_TOKENS = 20  # the heading and the fence that a model is shown around each hit
WIDE_HITS = 5  # the best; the others get less room, so that more of them fit
WIDE_MARGIN, NARROW_MARGIN = 110, 40  # characters on each side of a match
MATCH_CHARACTERS = 700
PATH_CHARACTERS = 80  # shown to a model with each hit
_REF = re.compile(r"\[?e(\d{1,12})(?:@(\d{1,12}))?\]?")


@dataclass(frozen=True)
class Hit:
    """An excerpt that a recall found."""

    ref: str  # such as "e12": recall it to read the whole event
    text: str  # word for word from the event
    source: str  # "user", "assistant", "tool output", "system" or "injected"
    start: int  # where `text` starts in the event, in characters
    next: str | None  # the ref that reads on from the end of `text`, if there is more
    at: float | None
    files: tuple[str, ...] = ()  # that were read or edited where this text is from
    changed_since: bool = False  # whether one of them is known to have changed after that

    @property
    def file_note(self) -> str:
        """What its heading tells a model about its files."""
        paths = " ".join(" ".join(self.files).split())
        if len(paths) > PATH_CHARACTERS:
            paths = f"...{paths[-PATH_CHARACTERS:]}"
        return paths and f", {paths}{', which has changed since' if self.changed_since else ''}"


class FileSource(NamedTuple):
    files: tuple[str, ...]
    changed_since: bool


class Search:
    """One look-up, whose result holds at most `max_tokens`. Only places that are `wanted` are searched."""

    def __init__(
        self,
        journal: Journal,
        wanted: Wanted,
        source_of: Callable[[int], FileSource],
        max_tokens: int,
        k: int,
        page: int,
    ) -> None:
        if min(k, page) < 1 or max_tokens < 2 * HIT_TOKENS:
            raise InputError(f"k and page must be at least 1, and max_tokens at least {2 * HIT_TOKENS}")
        self._journal = journal
        self._wanted = wanted
        self._source_of = source_of
        self._max_tokens = max_tokens
        self._k = k
        self._page = page

    def by_text(self, query: str) -> list[Hit]:
        """A page of the event that `query` names, if it is a ref; else the best matches for its words."""
        parts = _REF.fullmatch(query.strip())
        if parts and int(parts[1]) < len(self._journal):
            return self._by_ref(int(parts[1]), int(parts[2] or 0))
        return self._by_words(query)

    def _by_ref(self, ref: int, start: int) -> list[Hit]:
        text, end = self._journal[ref].plain_text, start
        for _ in range(self._page):
            if end >= max(len(text), 1):
                return []
            start = end
            end += max(
                len(head(text[start : start + LONGEST_TOKEN * self._max_tokens], self._max_tokens - HIT_TOKENS)), 1
            )
        return [self._hit(ref, start, end)]

    def _by_words(self, query: str) -> list[Hit]:
        query = query.strip()[:MAX_QUERY_CHARACTERS]
        matches = rank(self._journal, query, self._wanted)
        if best := next(matches, None):
            return self._paged(chain([best], matches))
        literal = re.compile(re.escape(query), re.IGNORECASE)  # the index knows only words
        return self._paged(self._scan(lambda text: (found.span() for found in literal.finditer(text)))) if query else []

    def by_pattern(self, pattern: str) -> list[Hit]:
        import regex  # unlike `re`, it can give up on a pattern that would never finish

        pattern = pattern[:MAX_QUERY_CHARACTERS]
        if math.prod(max(int(count), 1) for count in re.findall(r"\{(\d+)", pattern)) > MAX_REPEATS:
            raise InputError("the pattern's repeat counts are too large: use + or * for some of them")
        deadline = time.monotonic() + PATTERN_SECONDS

        def spans(text: str) -> Iterator[tuple[int, int]]:
            left = max(deadline - time.monotonic(), 0)
            return (found.span() for found in compiled.finditer(text, timeout=left) if found[0])

        try:
            compiled = regex.compile(pattern, regex.MULTILINE)
            return self._paged(self._scan(spans))
        except (regex.error, RecursionError) as error:
            raise InputError(f"the pattern is not a valid regular expression: {error}") from error
        except TimeoutError as error:
            raise InputError("the pattern takes too long to match: make it simpler") from error

    def _scan(self, spans: Callable[[str], Iterator[tuple[int, int]]]) -> Iterator[Match]:
        for ref in reversed(range(len(self._journal))):
            found = islice(spans(self._journal[ref].plain_text), MAX_MATCHES)
            yield from (Match(ref, start, end) for start, end in found if self._wanted(ref, start))

    def _paged(self, matches: Iterable[Match]) -> list[Hit]:
        return next(islice(self._pages(self._excerpts(matches)), self._page - 1, None), [])

    def _pages(self, hits: Iterable[Hit]) -> Iterator[list[Hit]]:
        page: list[Hit] = []
        left = self._max_tokens
        for hit in hits:
            size = count_tokens(hit.text) + HIT_TOKENS + count_tokens(hit.file_note)
            if page and (size > left or len(page) == self._k):
                yield page
                page, left = [], self._max_tokens
            page.append(hit)
            left -= size
        yield page

    def _excerpts(self, matches: Iterable[Match]) -> Iterator[Hit]:
        """A hit around each match, except those that an earlier hit shows or repeats."""
        shown: dict[int, list[tuple[int, int]]] = {}
        said: set[str] = set()
        for match in matches:
            spans = shown.setdefault(match.ref, [])
            if any(start <= match.start and match.end <= end for start, end in spans[-self._k :]):
                continue
            start, end = self._around(match, WIDE_MARGIN if len(said) < WIDE_HITS else NARROW_MARGIN)
            hit = self._hit(match.ref, start, end)
            spans.append((start, end))
            if hit.text not in said:
                said.add(hit.text)
                yield hit

    def _around(self, match: Match, margin: int) -> tuple[int, int]:
        text, room = self._journal[match.ref].plain_text, self._max_tokens - HIT_TOKENS
        last = min(match.end, match.start + MATCH_CHARACTERS)
        start, end = max(match.start - margin, 0), min(last + margin, len(text))
        # Whole lines read best, and failing that whole words.
        if start:
            start = next((n + 1 for mark in "\n " if (n := text.find(mark, start, match.start)) >= 0), start)
        if end < len(text):
            end = next((n for mark in "\n " if (n := text.rfind(mark, last, end)) >= 0), end)
        if count_tokens(text[start:end]) > room:
            return match.start, match.start + len(head(text[match.start : end], room))
        return start, end

    def _hit(self, ref: int, start: int, end: int) -> Hit:
        event = self._journal[ref]
        following = f"{ref_tag(ref)}@{end}" if end < len(event.plain_text) else None
        is_said = event.role == "assistant" and end <= len(event.text)  # beside a call, and not in it
        files = FileSource((), False) if is_said else self._source_of(ref)
        return Hit(ref_tag(ref), event.plain_text[start:end], _source(event), start, following, event.at, *files)


def _source(event: Event) -> str:
    if event.role == "tool":
        return "tool output"
    return "injected" if event.role == "user" and not event.is_human else event.role
