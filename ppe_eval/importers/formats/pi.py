"""Pi session logs."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from ppe_eval.importers.draft import Draft
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.tree import RecordTree
from ppe_eval.importers.values import Record, dig, number, parts_of, tool_call, usage
from ppe_eval.trace.events import Usage

_BOOKKEEPING = ("model_change", "thinking_level_change", "label", "custom", "session_info")


def recognises(record: Record) -> bool:
    if record.get("type") == "session":
        return "id" in record and "cwd" in record
    return record.get("type") == "message" and dig(record, "message", "role") is not None


def read(log: Log) -> Iterator[Draft]:
    reader = _Reader()
    reader.draft.read(log.records, reader.add)
    reader.tree.prune()
    yield reader.draft


class _Reader:
    def __init__(self) -> None:
        self.draft = Draft()
        self.tree = RecordTree(self.draft)
        self._count = 0

    def add(self, entry: Record) -> None:
        draft, kind = self.draft, entry.get("type")
        id, self._count = entry.get("id", self._count), self._count + 1  # version 1 has positions for ids
        if kind == "session":
            draft.id, draft.cwd = id, entry.get("cwd")
            if parent := entry.get("parentSession") or entry.get("branchedFrom"):
                draft.parent = PurePath(parent).stem.rpartition("_")[2]
        elif id not in self.tree:
            self.tree.add(id, entry.get("parentId"), is_root=entry.get("parentId", "") is None)
            self.tree.mark_choice()
            draft.at = entry.get("timestamp")
            self._entry(entry, kind)

    def _entry(self, entry: Record, kind: Any) -> None:
        draft = self.draft
        if kind == "message":
            self._message(entry["message"], entry.get("id") or entry.get("timestamp"))
        elif kind == "compaction":
            kept = self.tree.entries(entry.get("firstKeptEntryId", entry.get("firstKeptEntryIndex")), None)
            draft.fold(
                entry.get("summary"), kept=draft.entries_at(kept), tokens_before=number(entry.get("tokensBefore"))
            )
        elif kind in ("branch_summary", "custom_message"):
            draft.injected(draft.text(entry.get("summary") or entry.get("content")))
        elif kind not in _BOOKKEEPING:
            draft.unknown("record", kind)

    def _message(self, message: Record, id: Any) -> None:
        draft, role = self.draft, message.get("role")
        if role == "assistant":
            self._assistant(message, id)
        elif role == "user":
            draft.human(draft.text(message["content"]), id)
        elif role == "toolResult":
            draft.result(message.get("toolCallId"), draft.text(message.get("content")), message.get("isError"))
        elif role in ("custom", "hookMessage"):
            draft.injected(draft.text(message.get("content")))
        elif role != "bashExecution":
            draft.unknown("message", role)
        elif not message.get("excludeFromContext"):
            draft.injected(f"$ {message['command']}\n{message.get('output') or ''}")

    def _assistant(self, message: Record, id: Any) -> None:
        reply = self.draft.reply(id=id, model=message.get("model"), usage=_usage(message.get("usage") or {}))
        if message.get("stopReason") in ("aborted", "error"):  # paid for, but never sent again
            self.draft.abandon(len(self.draft.entries) - 1)
        for part in parts_of(message.get("content")):
            if part.get("type") == "toolCall":
                reply.calls.append(tool_call(part.get("id"), part.get("name"), part.get("arguments")))
            elif part.get("type") == "thinking":
                reply.thoughts.append(part.get("thinking"))
            else:
                reply.texts.append(self.draft.text(part))


def _usage(counts: Record) -> Usage | None:
    return usage(counts.get("input"), counts.get("output"), counts.get("cacheRead", 0), counts.get("cacheWrite", 0))


FORMAT = RecordFormat("pi", recognises, read)
