"""Tells which sessions share history, from fingerprints small enough to keep for every session."""

import hashlib
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import add, attrgetter
from typing import Any

from ppe_eval.trace.events import Event, Usage
from ppe_eval.trace.session import COUNT_FIELDS, USAGE_FIELDS, Counts, LoggedSideCall, Trace, side_call_counts

FlatCounts = tuple[int, ...]  # the numbers of a `Counts`, flat
_PLAIN_COUNTS, _TOKEN_COUNTS = attrgetter(*COUNT_FIELDS), attrgetter(*USAGE_FIELDS)


@dataclass(frozen=True)
class Fingerprint:
    """A session without its text. It can be pickled."""

    id: str
    parent: str | None
    is_subagent: bool
    started: float | None
    counts: Counts
    steps: dict[int, FlatCounts]  # for each reply, by its key: what it and the events leading to it add to the counts
    bills: dict[int, int]  # for each reply's key: its id and usage alone, as a fork may copy those without the text


def reply_key(event: Event) -> int | None:
    """A number that every copy of a reply shares, in any fork. None for an event without an id."""
    if event.role != "assistant" or not event.id:
        return None
    return _hash(event.id, event.usage and event.usage.prompt, event.text, [call.id for call in event.calls[:1]])


def _session_key(trace: Trace) -> int:
    """Stands for all that no reply's key does. Only a copy of the whole session shares it."""
    said = [event.text for event in trace.events if event.role != "tool"]
    return _hash(trace.id, trace.counts, said)


def copied_replies(trace: Trace, keys: set[int]) -> set[int]:
    """The positions of the replies that the session's `inherited` keys stand for."""
    is_whole_copy = bool(keys) and _session_key(trace) in keys
    replies = ((place, event) for place, event in enumerate(trace.events) if keys and event.role == "assistant")
    return {place for place, event in replies if is_whole_copy or reply_key(event) in keys}


def own_side_calls(trace: Trace, keys: set[int]) -> list[LoggedSideCall]:
    """The side calls that are no part of the history that the session's `inherited` keys stand for."""
    if keys and _session_key(trace) in keys:
        return []
    last_copied = max(copied_replies(trace, keys), default=-1)
    return [call for call in trace.side_calls if _position(call) > last_copied]


def _position(call: LoggedSideCall) -> int:
    """A side call is copied with the first reply from this position on. An advisor's is the reply just before it."""
    return call.index - 1 if call.purpose == "advisor" else call.index


def _hash(*values: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=8).digest())


def fingerprint(trace: Trace) -> Fingerprint:
    folds = Counter(compaction.index for compaction in trace.compactions)
    steps, bills, turns, compactions = {}, {}, 0, 0
    side_calls = deque(trace.side_calls)
    for index, event in enumerate(trace.events):
        turns += event.opens_turn or (trace.is_subagent and event.role == "user" and bool(event.id))
        compactions += folds[index]
        if (key := reply_key(event)) is not None:
            unbilled = int(event.usage is None and trace.counts.calls_without_usage > 0)
            steps[key] = _tally(Counts(turns, 1, len(event.calls), compactions, event.usage or Usage(), unbilled))
            while side_calls and _position(side_calls[0]) <= index:
                steps[key] = tuple(map(add, steps[key], _tally(side_call_counts([side_calls.popleft()]))))
            bills[key] = _hash(event.id, event.usage) if event.usage else key
            turns = compactions = 0
    steps[_session_key(trace)] = _tally(_without(trace.counts, steps.values()))
    started = next((event.at for event in trace.events if event.at), None)
    return Fingerprint(trace.id, trace.parent, trace.is_subagent, started, trace.counts, steps, bills)


def _tally(counts: Counts) -> FlatCounts:
    return (*_PLAIN_COUNTS(counts), *_TOKEN_COUNTS(counts.usage), *_TOKEN_COUNTS(counts.subagent_usage))


def independent(prints: Sequence[Fingerprint]) -> list[int]:
    """The positions of the sessions to use as samples: no sub-agents, and the longest of each family of forks."""
    sessions = [place for place, session in enumerate(prints) if not session.is_subagent]
    seen: set[int] = set()
    chosen = []
    for place in sorted(sessions, key=lambda place: -len(prints[place].steps)):
        if seen.isdisjoint(prints[place].steps):
            chosen.append(place)
        seen.update(prints[place].steps)
    return sorted(chosen)


def inherited(prints: Sequence[Fingerprint]) -> list[set[int]]:
    """For each session, the `reply_key`s that belong to another. Shared history is the original's, not the fork's."""
    order = sorted(
        range(len(prints)),
        key=lambda place: (bool(prints[place].parent), prints[place].started or 0, -len(prints[place].steps)),
    )
    seen: set[int] = set()
    billed: set[int] = set()
    copies: list[set[int]] = [set() for _ in prints]
    for place in order:
        session = prints[place]
        copies[place] = seen.intersection(session.steps)
        if session.parent:
            copies[place].update(key for key, bill in session.bills.items() if bill in billed)
        seen.update(session.steps)
        billed.update(session.bills.values())
    return copies


def own_counts(prints: Sequence[Fingerprint]) -> list[Counts]:
    """Each session's counts without the history it inherited."""
    pairs = zip(prints, inherited(prints), strict=True)
    return [_without(session.counts, (session.steps[key] for key in keys)) for session, keys in pairs]


def _without(counts: Counts, parts: Iterable[FlatCounts]) -> Counts:
    return _sum([_tally(counts), *(tuple(-value for value in part) for part in parts)])


def totals(prints: Sequence[Fingerprint]) -> Counts:
    """The counts of all the sessions, with shared history counted once."""
    return _sum(map(_tally, [Counts(), *own_counts(prints)]))


def _sum(tallies: Iterable[FlatCounts]) -> Counts:
    numbers = (max(sum(column), 0) for column in zip(*tallies, strict=True))
    plain: dict[str, Any] = dict(zip(COUNT_FIELDS, numbers, strict=False))
    usage, delegated = (Usage(**dict(zip(USAGE_FIELDS, numbers, strict=False))) for _ in range(2))
    return Counts(**plain, usage=usage, subagent_usage=delegated)
