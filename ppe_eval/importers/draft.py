"""A session while it is being read. Every format fills one of these, and it does the counting."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ppe_eval.importers.damage import Damage
from ppe_eval.importers.limits import check_nesting
from ppe_eval.importers.values import BAD_USAGE, Record, as_text, decoded, objects, string, timestamp, tool_call
from ppe_eval.trace.events import Event, ToolCall, Usage
from ppe_eval.trace.session import (
    Compaction,
    Counts,
    LoggedSideCall,
    PartKind,
    PrefixPart,
    Purpose,
    Trace,
    side_call_counts,
)

_TYPE_NAME = re.compile(r"[A-Za-z][A-Za-z_.-]{0,38}\d?")
_MEDIA = ("image", "audio", "video", "document", "file")
_UNREADABLE = {"encrypted_content", "redacted_thinking"}


@dataclass
class DraftReply:
    """One model reply, which a log can spread over many records."""

    at: float | None = None
    id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    texts: list[Any] = field(default_factory=list)
    thoughts: list[Any] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    model_calls: int = 1
    implied_calls: int = 0  # calls that only give an output its place, and do not count

    @property
    def is_fragment(self) -> bool:
        """Reasoning that something interrupted before it became a call."""
        return not (self.model_calls or self.calls or any(self.texts))

    def event(self) -> Event:
        text, thinking = ("\n\n".join(filter(None, map(as_text, parts))) for parts in (self.texts, self.thoughts))
        facts: Record = {"at": self.at, "usage": _known(self.usage), "model": string(self.model), "id": string(self.id)}
        return Event("assistant", text, tuple(self.calls), thinking=thinking, **facts)


@dataclass
class DraftCompaction:
    """A recorded compaction."""

    summary: str | None = None
    kept: list["DraftEntry"] = field(default_factory=list)  # earlier entries of the draft
    restated: list[Event] = field(default_factory=list)  # kept messages that the log spells out again
    trigger: str | None = None
    tokens_before: int | None = None

    def compaction(self, index: int, events: dict[int, Event]) -> Compaction:
        """`events` has what each live entry became, by the entry's identity."""
        kept = (*self.restated, *(events[id(entry)] for entry in self.kept if id(entry) in events))
        return Compaction(index, as_text(self.summary) or None, kept, string(self.trigger), self.tokens_before or None)


class ContextCleared:
    """The harness emptied the context."""


DraftEntry = Event | DraftReply | DraftCompaction | ContextCleared


@dataclass
class Draft:
    """A session as far as it has been read. `traces` finishes it."""

    id: Any = None
    label: Any = None  # names a session that has no id, such as by its task
    system: Any = None
    tools: Any = None
    cwd: Any = None
    version: Any = None
    parent: Any = None
    is_subagent: bool = False
    total_usage: Usage | None = None  # for a log that gives the session's usage, and not each call's
    at: Any = None  # the time of the record being read, as the log writes it
    entries: list[DraftEntry] = field(default_factory=list)
    abandoned: set[int] = field(default_factory=set)  # entries that count, but are no part of the history
    copied: set[int] = field(default_factory=set)  # entries that are history, but do not count
    side_calls: list[LoggedSideCall] = field(default_factory=list)  # until the end, an index is among the entries
    prefix_parts: dict[tuple[str, str], PrefixPart] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    damage: Damage = field(default_factory=Damage)
    children: list["Draft"] = field(default_factory=list)  # sub-agents whose sessions are in the same file

    def read(self, records: Iterable[Any], read_one: Callable[[Any], object]) -> None:
        """Read each record, and count the ones that have the wrong shape."""
        for record in records:
            with self.damage:
                read_one(record)

    def unknown(self, what: str, kind: Any) -> None:
        name = as_text(kind)  # it is printed, so it must look like a type and not like a secret
        self.damage.skip(f"{what} of type {name}" if _TYPE_NAME.fullmatch(name) else f"{what} of no known type")

    def text(self, content: Any) -> str:
        """The text of a string or a list of parts, with a placeholder for each image or other medium."""
        if not isinstance(content, list):
            return self._part(content) if isinstance(content, dict) else as_text(content)
        parts = (self._part(part) if isinstance(part, dict) else as_text(part) for part in content)
        return "\n".join(filter(None, parts))

    def _part(self, part: Record) -> str:
        kind = string(part.get("type")) or ""
        if isinstance(text := part.get("text", part.get("refusal")), str):
            return text
        if part.keys() <= {"type", "text"} and (not kind or kind.endswith("text")):
            return as_text(text)
        if medium := next((name for name in _MEDIA if name in kind), "inlineData" in part and "file"):
            return f"[{medium}]"
        if kind == "tool_reference":
            return f"[tool: {part.get('tool_name')}]"
        if not kind or kind.endswith(("_result", "_error")):
            return as_text({key: value for key, value in part.items() if key not in _UNREADABLE})
        if kind not in _UNREADABLE:
            self.unknown("block", kind)
        return ""

    def human(self, text: str, id: Any = None, aside: bool = False) -> None:
        if text.strip() or not aside:
            self.entries.append(Event("user", text, aside=aside, at=timestamp(self.at), id=string(id)))

    def injected(self, text: str) -> None:
        if text.strip():
            self.entries.append(Event("user", text, origin="injected", at=timestamp(self.at)))

    def instructions(self, text: str) -> None:
        """System text: the system prompt if it comes before all else."""
        if self.entries:
            self.injected(text)
        elif text != self.system:
            self.system = "\n\n".join(filter(None, [self.system, text]))

    def result(self, call_id: Any, text: str, is_error: Any = False) -> None:
        event = Event("tool", text, call_id=string(call_id) or "", is_error=bool(is_error), at=timestamp(self.at))
        self.entries.append(event)

    def output(self, text: str, is_error: Any = False) -> None:
        """The output of a command that the latest reply wrote in its text, and which names no call."""
        reply = self.entries[-1] if self.entries else None
        if not isinstance(reply, DraftReply):
            self.injected(text)
            return
        if not reply.calls:
            reply.calls.append(self.text_call("terminal", {}))
            reply.implied_calls = 1
        self.result(reply.calls[-1].id, text, is_error)

    def text_call(self, name: str, arguments: Record) -> ToolCall:
        """A call that the latest reply wrote as text, and so has no id."""
        return tool_call(f"call_{len(self.entries)}", name, arguments)

    def entries_at(self, places: Iterable[int]) -> list[DraftEntry]:
        return [self.entries[place] for place in places]

    def reply(self, **facts: Any) -> DraftReply:
        self.entries.append(reply := DraftReply(timestamp(self.at), **facts))
        return reply

    def fold(self, summary: Any = None, **facts: Any) -> DraftCompaction:
        self.entries.append(fold := DraftCompaction(summary, **facts))
        return fold

    def side_call(
        self, purpose: Purpose, model: Any = None, usage: Usage | None = None, place: int | None = None
    ) -> None:
        """A billed call that is no step. Without `usage`, the log does not say what it cost."""
        self.side_calls.append(
            LoggedSideCall(len(self.entries) if place is None else place, purpose, string(model), usage)
        )

    def prefix(self, kind: PartKind, parts: Iterable[tuple[Any, Any]]) -> None:
        """Note instruction files, skills and the like, each as a name and a text. The latest text stands."""
        for name, text in parts:
            self.prefix_parts[kind, as_text(name)] = PrefixPart(kind, as_text(name), as_text(text))

    def place_of(self, recent: DraftEntry) -> int:
        return next(place for place in reversed(range(len(self.entries))) if self.entries[place] is recent)

    def discard(self, place: int) -> None:
        """Take back an entry: it is neither history nor counted."""
        self.abandoned.add(place)
        self.copied.add(place)

    def abandon(self, start: int) -> None:
        self.abandoned.update(range(start, len(self.entries)))

    def traces(self, format: str) -> Iterator[Trace]:
        yield (trace := self._trace(format))
        for child in self.children:
            yield from replace(child, parent=trace.id, is_subagent=True).traces(format)

    def _trace(self, format: str) -> Trace:
        events, compactions, clears, indexes = self._history()
        calls = sorted(self.side_calls, key=lambda call: call.index)
        side_calls = [replace(call, index=indexes[call.index], usage=_known(call.usage)) for call in calls]
        tools = objects(decoded(self.tools))
        check_nesting(tools)
        usages = [self.total_usage, *(call.usage for call in calls)]
        usages += [entry.usage for entry in self.entries if isinstance(entry, DraftReply)]
        if bad := sum(usage is BAD_USAGE for usage in usages):
            self.warnings.append(f"a null, negative or non-numeric token count in {bad} call(s): their cost is unknown")
        trace = Trace(
            id=string(self.id) or "-".join(filter(None, [string(self.label), _digest(events)])),
            source="",
            format=format,
            events=tuple(events),
            counts=self._counts(side_call_counts(side_calls)),
            compactions=tuple(compactions),
            clears=tuple(clears),
            system=self.text(self.system) or None,
            tools=tuple(tools),
            cwd=string(self.cwd),
            harness_version=string(self.version),
            parent=string(self.parent),
            is_subagent=self.is_subagent,
            warnings=tuple(dict.fromkeys(self.warnings)),
            side_calls=tuple(side_calls),
            prefix_parts=tuple(self.prefix_parts.values()),
        )
        return self.damage.report(trace)

    def _history(self) -> tuple[list[Event], list[Compaction], list[int], list[int]]:
        """The events, compactions and clears, and for each place among the entries the index of the next event."""
        events: dict[int, Event] = {}
        compactions, clears, indexes = [], [], []
        for position, entry in enumerate(self.entries):
            indexes.append(len(events))
            if position in self.abandoned:
                continue
            if isinstance(entry, Event):
                # A sub-agent's prompts are its parent's words, not a person's.
                events[id(entry)] = replace(entry, origin="injected") if self.is_subagent and entry.is_human else entry
            elif isinstance(entry, DraftReply) and not entry.is_fragment:
                events[id(entry)] = entry.event()
            elif isinstance(entry, DraftCompaction):
                compactions.append(entry.compaction(len(events), events))
            elif isinstance(entry, ContextCleared) and events:
                clears.append(len(events))
        return list(events.values()), compactions, clears, [*indexes, len(events)]

    def _counts(self, side: Counts) -> Counts:
        entries = [entry for position, entry in enumerate(self.entries) if position not in self.copied]
        replies = [entry for entry in entries if isinstance(entry, DraftReply)]
        total = _known(self.total_usage)
        unknown = sum(reply.model_calls for reply in replies if not _known(reply.usage))
        return Counts(
            human_turns=sum(isinstance(entry, Event) and entry.opens_turn for entry in entries),
            model_calls=sum(reply.model_calls for reply in replies),
            tool_calls=sum(len(reply.calls) - reply.implied_calls for reply in replies),
            recorded_compactions=sum(isinstance(entry, DraftCompaction) for entry in entries),
            usage=total or sum((reply.usage for reply in replies if reply.usage), side.usage),
            calls_without_usage=0 if total else unknown + side.calls_without_usage,
            side_calls=side.side_calls,
            subagent_usage=side.subagent_usage,
        )


def each_document(documents: Iterable[Any], read_one: Callable[[Record], Draft]) -> Iterator[Draft]:
    """A draft for each document. One of the wrong shape gives an empty draft that counts it."""
    for document in documents:
        draft = Draft()
        with draft.damage:
            draft = read_one(document)
        yield draft


def _known(usage: Usage | None) -> Usage | None:
    return None if usage is BAD_USAGE else usage


def _digest(events: list[Event]) -> str:
    digest = hashlib.sha256()
    for event in events:
        digest.update(f"{event.role}\0{event.at}\0{event.text}\0{event.calls}\0".encode(errors="replace"))
    return digest.hexdigest()[:12]
