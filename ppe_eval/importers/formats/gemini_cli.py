"""Gemini CLI chats: one document, or a header and then messages and amendments a line."""

from collections.abc import Iterator
from typing import Any

from ppe_eval.importers.draft import Draft
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.values import Record, as_text, dig, objects, parts_of, tool_call, usage

_HARNESS_OPENINGS = ("<session_context>", "<hook_context>")
_SUMMARY = "<state_snapshot>"
_ATTACHED = "--- Content from referenced files ---"
_NOTICES = ("info", "error", "warning")


def recognises(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def read(log: Log) -> Iterator[Draft]:
    chat = _Chat()
    for record in log.records:
        if isinstance(record, dict) and chat.draft.id and record.get("sessionId", chat.draft.id) != chat.draft.id:
            yield chat.finish()
            chat = _Chat()
        chat.draft.read([record], chat.add)
    yield chat.finish()


class _Chat:
    def __init__(self) -> None:
        self.draft = Draft()
        self._messages: list[Record] = []
        self._places: dict[Any, int] = {}
        self._rewound: set[int] = set()
        self._answered: set[Any] = set()

    def add(self, record: Record) -> None:
        if "$rewindTo" in record:
            self._rewound.update(range(self._places[record["$rewindTo"]], len(self._messages)))
        elif "$set" in record:
            self._replace_history(objects(record["$set"].get("messages")))
        elif "sessionId" in record:
            self.draft.id, self.draft.is_subagent = record["sessionId"], record.get("kind") == "subagent"
            self.draft.read(record.get("messages") or [], self._put)
        else:
            self._put(record)

    def _put(self, message: Record) -> None:
        place = self._places.setdefault(message.get("id") or object(), len(self._messages))
        self._messages[place : place + 1] = [message]

    def _replace_history(self, messages: list[Record]) -> None:
        """The harness masked or summarised its history. The originals stay, as a replay needs them."""
        new = [message for message in messages if message.get("id") not in self._places]
        summary = next((text for message in new if _SUMMARY in (text := self.draft.text(message.get("content")))), None)
        if summary:
            kept = [self._places[message["id"]] for message in messages if message.get("id") in self._places]
            self._messages.append({"type": _SUMMARY, "summary": summary, "kept": kept})
        elif not self._messages:
            self.draft.read(new, self._put)
        for message in new:
            self._places.setdefault(message.get("id"), len(self._messages) - 1)

    def finish(self) -> Draft:
        draft = self.draft
        spans: list[range] = []
        for place, message in enumerate(self._messages):
            start = len(draft.entries)
            if message.get("type") == _SUMMARY:
                draft.fold(
                    message["summary"], kept=draft.entries_at(n for kept in message["kept"] for n in spans[kept])
                )
            else:
                draft.read([message], self._message)
            spans.append(range(start, len(draft.entries)))
            if place in self._rewound:
                draft.abandon(start)
        return draft

    def _message(self, message: Record) -> None:
        self.draft.at, kind = message.get("timestamp"), message.get("type")
        if kind == "user":
            self._user(message)
        elif kind == "gemini":
            self._reply(message)
        elif kind not in _NOTICES:
            self.draft.unknown("message", kind)

    def _user(self, message: Record) -> None:
        draft, parts = self.draft, parts_of(message.get("content"))
        for response in objects([part.get("functionResponse") for part in parts]):
            if response.get("id") not in self._answered:
                draft.result(response.get("id"), _output(response))
        text = draft.text([part for part in parts if "functionResponse" not in part])
        typed, marker, attached = text.partition(_ATTACHED)
        if text.startswith(_SUMMARY):
            draft.fold(text)
        elif text.startswith(_HARNESS_OPENINGS):
            draft.injected(text)
        elif text:
            draft.human(typed.strip(), message.get("id"))
            draft.injected(marker + attached)

    def _reply(self, message: Record) -> None:
        draft, calls, tokens = self.draft, objects(message.get("toolCalls")), message.get("tokens") or {}
        counts = (tokens.get("input"), tokens.get("output"), tokens.get("cached", 0))
        parts = [
            part for part in parts_of(message.get("content")) if not ("functionCall" in part or part.get("thought"))
        ]
        draft.reply(
            id=message.get("id"),
            model=message.get("model"),
            usage=usage(*counts, thought=tokens.get("thoughts", 0), inclusive=True),
            texts=[draft.text(parts)],
            thoughts=[thought.get("description") for thought in objects(message.get("thoughts"))],
            calls=[tool_call(call.get("id"), call.get("name"), call.get("args")) for call in calls],
        )
        for call in calls:
            if call.get("result"):
                self._answered.add(call.get("id"))
                draft.at = call.get("timestamp") or draft.at
                results = [
                    _output(part["functionResponse"]) if "functionResponse" in part else part
                    for part in parts_of(call["result"])
                ]
                draft.result(call.get("id"), draft.text(results), call.get("status") in ("error", "cancelled"))


def _output(response: Record) -> str:
    body = response.get("response")
    return as_text(next((value for key in ("output", "error") if (value := dig(body, key)) is not None), body))


FORMAT = RecordFormat("gemini-cli", recognises, read)
