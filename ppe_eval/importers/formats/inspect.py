"""Inspect AI logs. Each sample and epoch is a session."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ppe_eval.importers.chat import ChatReader
from ppe_eval.importers.draft import Draft, DraftReply, each_document
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.tree import RecordTree
from ppe_eval.importers.values import Record, dig, number, objects, timestamp, usage
from ppe_eval.trace.events import Usage

_ATTACHMENT = "attachment://"
_CALLS_TRIED = 20


def recognises(record: Record) -> bool:
    is_header = "version" in record and isinstance(record.get("eval"), dict)
    return is_header or {"id", "epoch", "messages", "events"} <= record.keys()


def read(log: Log) -> Iterator[Draft]:
    header: Any = None
    for record in log.records:
        header = dig(record, "eval") or header
        for draft in each_document(objects(record.get("samples")) if dig(record, "eval") else [record], _sample):
            draft.version = dig(header, "packages", "inspect_ai")
            yield draft


def _sample(sample: Record) -> Draft:
    reader = _SampleReader(Draft(label=f"{sample['id']}-epoch-{sample['epoch']}"), sample)
    reader.draft.read(_resolved(sample["messages"], reader.attachments), reader.add)
    return reader.draft


def _resolved(value: Any, attachments: Record) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    is_reference = isinstance(value, str) and value.startswith(_ATTACHMENT)
    return attachments.get(value.removeprefix(_ATTACHMENT), value) if is_reference else value


@dataclass
class _ModelEvent:
    event: Record
    reply: Record
    compactions: list[Record]  # those since the call before


def _model_calls(sample: Record) -> list[_ModelEvent]:
    calls, compactions = [], []
    for event in objects(sample.get("events")):
        if event.get("event") == "compaction":
            compactions.append(event)
        elif event.get("event") == "model" and (choices := objects(dig(event, "output", "choices"))):
            calls.append(_ModelEvent(event, choices[0].get("message") or {}, compactions))
            compactions = []
    return calls


class _SampleReader(ChatReader):
    """The conversation is in `messages`. Times, usage and compactions are in `events`."""

    def __init__(self, draft: Draft, sample: Record) -> None:
        super().__init__(draft)
        self.attachments = sample.get("attachments") or {}
        self._pool = dig(sample, "events_data", "messages") or sample.get("message_pool") or []
        self._tree = RecordTree(draft)
        self._summary: str | None = None
        self._calls = _model_calls(sample)
        self._places = {call.reply.get("id"): place for place, call in enumerate(self._calls)}
        self._next = 0
        draft.tools = _resolved(self._calls and self._calls[0].event.get("tools"), self.attachments)

    def add(self, message: Record) -> None:
        self._tree.add(message.get("id"), None)
        super().add(message)

    def user(self, message: Record) -> None:
        if dig(message, "metadata", "summary"):
            self._summary = self.draft.text(message["content"])
        else:
            super().user(message)

    def tool(self, message: Record) -> None:
        super().tool({**message, "content": message.get("content") or dig(message, "error", "message")})

    def assistant(self, message: Record) -> DraftReply:
        event = self._advance_to(message)
        calls = [
            {"id": call.get("id"), "function": {"name": call.get("function"), "arguments": call.get("arguments")}}
            for call in objects(message.get("tool_calls"))
        ]
        reply = super().assistant({**message, "tool_calls": calls})
        reply.at, reply.model = timestamp(event.get("timestamp")), event.get("model") or reply.model
        reply.usage = _usage(dig(event, "output", "usage") or {})
        return reply

    def _advance_to(self, message: Record) -> Record:
        """The event of the call that wrote `message`. Compactions on the way are recorded."""
        place = self._places.get(message["id"]) if message.get("id") else None
        if place is None and message.get("source") != "input":  # old logs have no ids, and agents rewrite replies
            text, near = self.draft.text(message.get("content")), range(self._next, len(self._calls))[:_CALLS_TRIED]
            place = next((n for n in near if text.startswith(self._text_of(self._calls[n].reply))), None)
        if place is None:
            return {}
        event = self._calls[place].event
        for compaction in (found for call in self._calls[self._next : place + 1] for found in call.compactions):
            facts = {"trigger": compaction.get("type"), "tokens_before": number(compaction.get("tokens_before"))}
            self.draft.fold(self._summary, kept=self._tree.entries_of(self._sent(event)), **facts)
            self._summary = None
        self._next = max(self._next, place + 1)
        return event

    def _text_of(self, message: Record) -> str:
        return self.draft.text(_resolved(message.get("content"), self.attachments))

    def _sent(self, event: Record) -> list[Any]:
        """The ids of the messages in a call's request, which may be ranges of a pool."""
        pooled = [message for start, end in event.get("input_refs") or [] for message in self._pool[start:end]]
        return [message.get("id") for message in objects(event.get("input")) or objects(pooled)]


def _usage(counts: Record) -> Usage | None:
    """Older logs have the cached tokens in `input_tokens`, and only the total shows it."""
    sent, written = counts.get("input_tokens"), counts.get("output_tokens")
    cached = (counts.get(f"input_tokens_cache_{kind}") or 0 for kind in ("read", "write"))
    return usage(sent, written, *cached, inclusive=number(counts.get("total_tokens")) == number(sent) + number(written))


FORMAT = RecordFormat("inspect", recognises, read)
