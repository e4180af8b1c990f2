"""OpenCode sessions, as `opencode export` writes them and as its own store holds them, in versions 1 and 2."""

from collections.abc import Iterator
from typing import Any

from ppe_eval.importers.draft import Draft, DraftCompaction, DraftReply, each_document
from ppe_eval.importers.formats.opencode import store
from ppe_eval.importers.log_format import Database, Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import settings_folder
from ppe_eval.importers.tree import RecordTree
from ppe_eval.importers.values import Record, as_text, dig, number, objects, tool_call, usage
from ppe_eval.trace.events import Event, Usage

_BOOKKEEPING_PARTS = ("step-start", "step-finish", "patch", "snapshot", "retry", "agent", "subtask", "file")
_BOOKKEEPING_MESSAGES = ("agent-switched", "model-switched", "location-switched", "idle")
_FEEDBACK = "The user rejected permission to use this specific tool call with the following feedback:"


def recognises(record: Record) -> bool:
    return as_text(dig(record, "info", "id")).startswith("ses_") and "messages" in record


def read(log: Log) -> Iterator[Draft]:
    return each_document(log.records, _session)


def _session(document: Record) -> Draft:
    info = document["info"]
    draft = Draft(id=info.get("id"), version=info.get("version"), is_subagent=bool(info.get("parentID")))
    draft.cwd = info.get("directory") or dig(info, "location", "directory")
    draft.parent = info.get("parentID") or dig(info, "fork", "sessionID")
    draft.read(document["messages"], _OpenCodeReader(draft).add)
    return draft


class _OpenCodeReader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._tree = RecordTree(draft)
        self._fold: DraftCompaction | None = None

    def add(self, message: Record) -> None:
        if "info" in message:
            self._version_1(message["info"], objects(message.get("parts")))
        else:
            self._version_2(message, message["type"])

    def _version_1(self, info: Record, parts: list[Record]) -> None:
        self._tree.add(info.get("id"), None)
        self.draft.at = dig(info, "time", "created")
        if info["role"] == "user":
            self._user(info, parts)
        elif info["role"] != "assistant":
            self.draft.unknown("message", info["role"])
        elif info.get("summary") is True:
            fold, self._fold = self._fold or self.draft.fold(), None
            fold.summary = self._text(parts)
            self.draft.side_call("compaction", info.get("modelID"), _usage(info))
        else:
            self._assistant(self.draft.reply(id=info.get("id"), model=info.get("modelID"), usage=_usage(info)), parts)

    def _version_2(self, message: Record, kind: str) -> None:
        draft, id, model = self.draft, message.get("id"), dig(message, "model", "id")
        draft.at = dig(message, "time", "created")
        if kind == "user":
            draft.human("\n".join([as_text(message["text"]), *_images(objects(message.get("files")))]), id)
        elif kind == "assistant":
            self._assistant(draft.reply(id=id, model=model, usage=_usage(message, True)), objects(message["content"]))
        elif kind in ("synthetic", "system", "skill"):
            draft.injected(as_text(message.get("text")))
        elif kind == "shell":
            draft.injected(
                f"$ {message['command']}\n{as_text(dig(message, 'output', 'output') or message.get('output'))}"
            )
        elif kind == "compaction" and message.get("status", "completed") == "completed":
            recent = [Event("user", as_text(message["recent"]), origin="injected")] if message.get("recent") else []
            draft.side_call("compaction", model, _usage(message, True))
            draft.fold(message.get("summary"), restated=recent, trigger=message.get("reason"))
        elif kind != "compaction" and kind not in _BOOKKEEPING_MESSAGES:
            draft.unknown("message", kind)

    def _text(self, parts: list[Record]) -> str:
        return self.draft.text([part for part in parts if part.get("type") == "text" and not part.get("ignored")])

    def _user(self, info: Record, parts: list[Record]) -> None:
        for part in parts:
            if part.get("type") == "compaction":
                kept = self.draft.entries_at(self._tree.entries(part.get("tail_start_id"), None))
                self._fold = self.draft.fold(kept=kept, trigger="auto" if part.get("auto") else "manual")
        if typed := self._text([part for part in parts if not part.get("synthetic")]):
            self.draft.human("\n".join([typed, *_images(parts)]), info.get("id"))
        self.draft.injected(self._text([part for part in parts if part.get("synthetic")]))

    def _assistant(self, reply: DraftReply, parts: list[Record]) -> None:
        reply.texts.append(self._text(parts))
        asides = []
        for part in parts:
            kind = part.get("type")
            if kind == "reasoning":
                reply.thoughts.append(part.get("text"))
            elif kind == "tool":
                asides.append(self._tool(reply, part, part.get("state") or {}))
            elif kind != "text" and kind not in _BOOKKEEPING_PARTS:
                self.draft.unknown("block", kind)
        self.draft.human("\n".join(filter(None, asides)), aside=True)

    def _tool(self, reply: DraftReply, part: Record, state: Record) -> str:
        """A call and its result. Returns what the person typed in answer to it."""
        draft = self.draft
        call = tool_call(part.get("callID") or part.get("id"), part.get("tool") or part.get("name"), state.get("input"))
        reply.calls.append(call)
        draft.at = dig(state, "time", "end") or dig(part, "time", "completed") or draft.at
        if (status := state.get("status")) not in ("completed", "error"):
            return ""
        error = dig(state, "error", "message") or state.get("error")
        text, typed = as_text(state.get("output", error or draft.text(state.get("content")))), ""
        if status == "error" and _FEEDBACK in text[: 2 * len(_FEEDBACK)]:
            text, typed = _FEEDBACK, text.partition(_FEEDBACK)[2].strip()
        elif call.name == "question" and (answers := dig(state, "metadata", "answers")):
            text, typed = "The user answered:", "\n".join(", ".join(answer) for answer in answers if answer)
        draft.result(call.id, text, status == "error")
        return typed


def _images(parts: list[Record]) -> list[str]:
    return ["[image]" for part in parts if as_text(part.get("mime")).startswith("image/")]


def _usage(message: Record, is_version_2: bool = False) -> Usage | None:
    tokens: Any = message.get("tokens") or {}
    cache, reasoning = tokens.get("cache") or {}, tokens.get("reasoning", 0)
    counts = (tokens.get("input"), tokens.get("output"), cache.get("read", 0), cache.get("write", 0))
    # Later versions list reasoning apart from the output. In version 1, only the total shows it.
    is_apart = is_version_2 or number(tokens.get("total")) == sum(map(number, [*counts, reasoning]))
    return usage(*counts, thought=reasoning if is_apart else 0)


FORMAT = RecordFormat(
    "opencode",
    recognises,
    read,
    UsualPlace(lambda: settings_folder("XDG_DATA_HOME", ".local/share") / "opencode", store.project_sessions),
    database=Database(store.FILE_NAMES, store.documents, store.changed_at),
)
