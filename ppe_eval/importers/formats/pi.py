"""Pi session logs."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from ppe_eval.importers import listings
from ppe_eval.importers.draft import Draft
from ppe_eval.importers.log_format import Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import Project, settings_folder
from ppe_eval.importers.tree import RecordTree
from ppe_eval.importers.values import Record, cut_elements, dig, number, parts_of, tool_call, usage
from ppe_eval.trace.events import Usage

_BOOKKEEPING = ("model_change", "thinking_level_change", "label", "custom", "session_info", "context_edit")
_ATTACHED = re.compile(r'<(skill|file) name="')


def recognises(record: Record) -> bool:
    if record.get("type") == "session":
        return "id" in record and "cwd" in record
    # Other harnesses wrap messages in the same way, but without these.
    has_own_shape = dig(record, "message", "role") == "toolResult" or number(dig(record, "message", "timestamp")) > 0
    return record.get("type") == "message" and has_own_shape


def read(log: Log) -> Iterator[Draft]:
    reader = _PiReader()
    reader.draft.read(log.records, reader.add)
    reader.tree.prune()
    yield reader.draft


class _PiReader:
    def __init__(self) -> None:
        self.draft = Draft()
        self.tree = RecordTree(self.draft)
        self._count = 0
        self._model: Any = None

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
        elif kind == "usage":
            draft.side_call("other", entry.get("model"), _usage(entry["usage"]))
        elif kind == "compaction":
            if entry.get("usage") or not entry.get("fromHook"):
                draft.side_call("compaction", self._model, _usage(entry.get("usage") or {}))
            kept = self.tree.entries(entry.get("firstKeptEntryId", entry.get("firstKeptEntryIndex")), None)
            draft.fold(
                entry.get("summary"), kept=draft.entries_at(kept), tokens_before=number(entry.get("tokensBefore"))
            )
        elif kind in ("branch_summary", "custom_message"):
            self._nested_call(entry)
            draft.injected(draft.text(entry.get("summary") or entry.get("content")))
        elif kind not in _BOOKKEEPING:
            draft.unknown("record", kind)

    def _message(self, message: Record, id: Any) -> None:
        draft, role = self.draft, message.get("role")
        if role == "assistant":
            self._assistant(message, id)
        elif role == "user":
            self._user(draft.text(message["content"]), id)
        elif role == "system":
            self._system(message)
        elif role == "toolResult":
            self._nested_call(message)
            draft.result(message.get("toolCallId"), draft.text(message.get("content")), message.get("isError"))
        elif role in ("custom", "hookMessage"):
            draft.injected(draft.text(message.get("content")))
        elif role != "bashExecution":
            draft.unknown("message", role)
        elif not message.get("excludeFromContext"):
            draft.injected(f"$ {message['command']}\n{message.get('output') or ''}")

    def _nested_call(self, holder: Record) -> None:
        """A branch's summary, or a tool, can have called a model."""
        if spent := _usage(holder.get("usage") or {}):
            self.draft.side_call("other", holder.get("model") or self._model, spent)

    def _system(self, message: Record) -> None:
        """The first is the system prompt, and later ones change its sections."""
        draft = self.draft
        text = "\n\n".join(
            filter(None, map(draft.text, [message.get("content"), *(message.get("sections") or {}).values()]))
        )
        draft.instructions(text)
        draft.tools = draft.tools or message.get("toolsAdded")
        draft.prefix("skill", listings.tagged_skills(text))
        draft.prefix("instructions", listings.files(text, '<project_instructions path="', '">', "</project_instr"))

    def _user(self, text: str, id: Any) -> None:
        """A skill or a file that the person named comes first, in full."""
        typed, attached = cut_elements(text, _ATTACHED) if _ATTACHED.match(text) else (text, "")
        self.draft.injected(attached)
        self.draft.human(typed if typed or not attached else attached.partition("\n")[0], id)

    def _assistant(self, message: Record, id: Any) -> None:
        self._model = message.get("model") or self._model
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


def _sessions_folder() -> Path:
    usual = settings_folder("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions"
    return settings_folder("PI_CODING_AGENT_SESSION_DIR", usual)


def _project_logs(sessions: Path, project: Project) -> Iterator[Path]:
    return filter(project.owns, sessions.rglob("*.jsonl"))


FORMAT = RecordFormat("pi", recognises, read, UsualPlace(_sessions_folder, _project_logs))
