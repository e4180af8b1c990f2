"""Qwen Code session logs: records linked like Claude Code's, with Gemini's parts inside."""

import re
from collections.abc import Iterator
from pathlib import Path

from ppe_eval.importers.draft import ContextCleared, Draft
from ppe_eval.importers.gemini_parts import ACKNOWLEDGEMENT, ATTACHED_FILES, output_of, parts_under, spoken_text
from ppe_eval.importers.log_format import Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import Project, settings_folder
from ppe_eval.importers.tree import RecordTree
from ppe_eval.importers.values import Record, as_text, cut_elements, dig, number, objects, parts_of, tool_call, usage
from ppe_eval.trace.events import Event, Usage

_WRAPPERS = re.compile(r"<(system-reminder|qwen:[a-z-]{1,60})>")
_TYPED_SUBTYPES = (None, "mid_turn_user_message", "agent_mention")


def recognises(record: Record) -> bool:
    has_parts = isinstance(dig(record, "message", "parts"), list)
    return {"uuid", "sessionId"} <= record.keys() and (has_parts or "systemPayload" in record)


def read(log: Log) -> Iterator[Draft]:
    reader = _QwenReader()
    reader.draft.read(log.records, reader.add)
    reader.tree.prune()
    yield reader.draft


class _QwenReader:
    def __init__(self) -> None:
        self.draft = Draft()
        self.tree = RecordTree(self.draft)
        self._typed: set[str] = set()
        self._model: str | None = None

    def add(self, record: Record) -> None:
        draft, kind, uuid = self.draft, record.get("type"), record.get("uuid")
        if kind not in ("user", "assistant", "tool_result", "system"):
            draft.unknown("record", kind)
            return
        if uuid in self.tree:
            return
        self.tree.add(uuid, record.get("parentUuid"))
        self.tree.mark_choice()
        draft.at, draft.id = record.get("timestamp"), record.get("sessionId") or draft.id
        draft.cwd, draft.version = draft.cwd or record.get("cwd"), draft.version or record.get("version")
        draft.parent = dig(record, "forkedFrom", "sessionId") or draft.parent
        parts = parts_of(dig(record, "message", "parts"))
        if kind == "assistant":
            self._assistant(record, parts)
        elif record.get("subtype") == "chat_compression":
            self._compression(record["systemPayload"])
        elif record.get("subtype") == "session_clear":
            draft.entries.append(ContextCleared())
        else:
            self._user(record, parts)

    def _assistant(self, record: Record, parts: list[Record]) -> None:
        self._model = record.get("model") or self._model
        calls = parts_under(parts, "functionCall")
        self.draft.reply(
            id=record.get("uuid"),
            model=self._model,
            usage=_usage(record.get("usageMetadata") or {}),
            texts=[spoken_text(self.draft, parts)],
            thoughts=[part.get("text") for part in parts if part.get("thought")],
            calls=[tool_call(call.get("id"), call.get("name"), call.get("args")) for call in calls],
        )

    def _user(self, record: Record, parts: list[Record]) -> None:
        draft, failed = self.draft, dig(record, "toolCallResult", "status") in ("error", "cancelled")
        for response in parts_under(parts, "functionResponse"):
            draft.result(response.get("id"), output_of(response), failed or dig(response, "response", "error"))
        text = spoken_text(draft, parts)
        by_person = record.get("provenance", "real_user") == "real_user" and record.get("subtype") in _TYPED_SUBTYPES
        if record["type"] != "user" or not by_person:
            draft.injected(text)
            return
        typed, context = _split_prompt(text)
        if shown := as_text(dig(record, "systemPayload", "displayText")):
            typed, context = shown, text.replace(shown, "", 1).strip()
        draft.injected(context)
        if typed:
            self._typed.add(typed)
            draft.human(typed, record.get("uuid"))

    def _compression(self, payload: Record) -> None:
        """The new history is spelled out: the summary, an acknowledgement, and the messages kept."""
        history = objects(payload.get("compressedHistory"))
        said = [(message.get("role"), spoken_text(self.draft, message.get("parts"))) for message in history]
        kept = [self._kept(role, text) for role, text in said[1:] if text and text != ACKNOWLEDGEMENT]
        self.draft.side_call("compaction", self._model)
        self.draft.fold(
            said[0][1] if said else None,
            restated=kept,
            trigger=dig(payload, "info", "triggerReason"),
            tokens_before=number(dig(payload, "info", "originalTokenCount")),
        )

    def _kept(self, role: object, text: str) -> Event:
        if role == "model":
            return Event("assistant", text)
        typed = _split_prompt(text)[0]
        return Event("user", typed) if typed in self._typed else Event("user", text, origin="injected")


def _split_prompt(text: str) -> tuple[str, str]:
    words, marker, attached = text.partition(ATTACHED_FILES)
    typed, wrappers = cut_elements(words, _WRAPPERS)
    return typed, f"{wrappers}\n{marker}{attached}".strip()


def _usage(counts: Record) -> Usage | None:
    """Some providers list thoughts apart from the output, and only the total shows which."""
    sent, written, thought = (counts.get(f"{name}TokenCount") for name in ("prompt", "candidates", "thoughts"))
    is_apart = number(counts.get("totalTokenCount")) == number(sent) + number(written) + number(thought)
    cached = counts.get("cachedContentTokenCount", 0)
    return usage(sent, written, cached, thought=number(thought) if is_apart else 0, inclusive=True)


def _project_logs(projects: Path, project: Project) -> Iterator[Path]:
    return filter(project.owns, projects.glob("*/chats/*.jsonl"))


FORMAT = RecordFormat(
    "qwen-code", recognises, read, UsualPlace(lambda: settings_folder("QWEN_HOME", ".qwen") / "projects", _project_logs)
)
