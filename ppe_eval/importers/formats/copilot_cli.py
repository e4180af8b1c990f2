"""GitHub Copilot CLI's session events."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ppe_eval.importers import listings
from ppe_eval.importers.draft import ContextCleared, Draft, DraftReply
from ppe_eval.importers.log_format import Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import Project, settings_folder
from ppe_eval.importers.values import Record, as_text, between, dig, number, objects, tool_call, usage
from ppe_eval.trace.events import Usage

# The families of events that add nothing to the context, but for those that are read.
_BOOKKEEPING = {
    *("abort", "assistant", "blob", "external_tool", "hook", "human_response", "instruction", "mcp", "model"),
    *("permission", "program", "session", "skill", "subagent", "tool", "tool_search"),
}


def recognises(record: Record) -> bool:
    return record.get("type") in ("session.start", "user.message") and isinstance(record.get("data"), dict)


def read(log: Log) -> Iterator[Draft]:
    reader = _CopilotReader()
    reader.draft.read(log.records, reader.add)
    yield reader.finish()


class _CopilotReader:
    def __init__(self) -> None:
        self.draft = Draft()
        self._model: Any = None
        self._replies: dict[Any, DraftReply] = {}  # by the provider's id: one call can give several messages
        self._usage: dict[Any, tuple[int, Record]] = {}  # by the same id, with its place
        self._tools: dict[Any, str] = {}
        self._feedback: dict[Any, str] = {}  # why the person refused a call
        self._total = Usage()
        self._steps = self._steps_totalled = 0

    def add(self, event: Record) -> None:
        kind, data = as_text(event.get("type")), event.get("data") or {}
        self.draft.at = event.get("timestamp")
        readers = {
            "session.start": self._start,
            "session.model_change": self._model_change,
            "session.compaction_complete": self._compaction,
            "session.truncation": lambda _: self.draft.fold(trigger="truncation"),
            "session.context_cleared": lambda _: self.draft.entries.append(ContextCleared()),
            "session.shutdown": self._shutdown,
            "system.message": self._system,
            "system.notification": lambda _: self.draft.injected(as_text(data.get("content"))),
            "skill.invoked": lambda _: self.draft.injected(as_text(data.get("content"))),
            "user.message": lambda _: self._user(data, event.get("id")),
            "assistant.message": self._assistant,
            "permission.completed": self._permission,
            "tool.execution_complete": self._result,
        }
        is_delegated = bool(event.get("agentId") or data.get("parentToolCallId"))
        if kind == "session.usage_record":
            self._usage_record(data["usage"], is_delegated)
        elif kind in readers:
            if not is_delegated:
                readers[kind](data)
        elif kind.partition(".")[0] not in _BOOKKEEPING:
            self.draft.unknown("record", kind)

    def finish(self) -> Draft:
        draft = self.draft
        for id, (place, counts) in self._usage.items():
            if id in self._replies:
                self._replies[id].usage = _usage(counts)
            else:
                draft.side_call("other", counts.get("model"), _usage(counts), place)
        if not self._usage and self._steps == self._steps_totalled and self._total != Usage():
            draft.total_usage = self._total  # older versions give only this, sub-agents included
        return draft

    def _start(self, data: Record) -> None:
        draft, self._model = self.draft, data.get("selectedModel")
        draft.id, draft.version, draft.cwd = (
            data.get("sessionId"),
            data.get("copilotVersion"),
            dig(data, "context", "cwd"),
        )

    def _model_change(self, data: Record) -> None:
        self._model = data.get("newModel")

    def _system(self, data: Record) -> None:
        """The system prompt is logged again whenever it changes."""
        text = as_text(data.get("content"))
        self.draft.system = self.draft.system or text
        self.draft.prefix("skill", listings.tagged_skills(text))
        if instructions := between(text, "<custom_instruction>", "</custom_instruction>"):
            self.draft.prefix("instructions", [("custom instructions", instructions)])

    def _user(self, data: Record, id: Any) -> None:
        typed = self.draft.text(data["content"])
        sent = as_text(data.get("transformedContent")) or typed
        if data.get("source") not in (None, "user") or data.get("isAutopilotContinuation") or not typed.strip():
            self.draft.injected(sent)
            return
        before, _, after = sent.rpartition(typed)
        self.draft.injected(f"{before.strip()}\n{after.strip()}".strip())
        self.draft.human(typed, id)

    def _assistant(self, data: Record) -> None:
        id = data.get("apiCallId") or data.get("messageId") or object()
        # A provider can use an id again, but the parts of one reply are neighbours.
        if id not in self._replies or not data.get("chunkIndex"):
            self._steps += 1
            self._replies[id] = self.draft.reply(id=data.get("messageId"), model=data.get("model") or self._model)
        reply = self._replies[id]
        if id in self._usage:
            reply.usage = _usage(self._usage.pop(id)[1])
        reply.texts.append(data.get("content"))
        reply.thoughts.append(data.get("reasoningText"))
        for request in objects(data.get("toolRequests")):
            reply.calls.append(
                call := tool_call(request.get("toolCallId"), request.get("name"), request.get("arguments"))
            )
            self._tools[call.id] = call.name

    def _usage_record(self, counts: Record, is_delegated: bool) -> None:
        self._steps_totalled = -1  # the totals are not needed
        if is_delegated or counts.get("interactionType") == "conversation-subagent":
            self.draft.side_call("sub-agent", counts.get("model"), _usage(counts))
        elif counts.get("interactionType") != "conversation-compaction":  # the compaction's own event has it too
            self._usage[counts.get("apiCallId") or object()] = (len(self.draft.entries), counts)

    def _permission(self, data: Record) -> None:
        self._feedback[data.get("toolCallId")] = as_text(dig(data, "result", "feedback"))

    def _result(self, data: Record) -> None:
        id, text = data.get("toolCallId"), as_text(dig(data, "result", "content") or dig(data, "error", "message"))
        typed = self._feedback.pop(id, "")
        if self._tools.get(id) == "ask_user" and text.startswith(("User responded: ", "User selected: ")):
            typed = text.partition(": ")[2]
        if data.get("isUserRequested"):
            self.draft.injected(text)
            return
        self.draft.result(id, text.replace(typed, "").strip() if typed else text, data.get("success") is False)
        self.draft.human(typed, aside=True)

    def _compaction(self, data: Record) -> None:
        counts = data.get("compactionTokensUsed") or {}
        if counts or data.get("success"):
            self.draft.side_call("compaction", counts.get("model") or self._model, _usage(counts))
        if data.get("success"):
            tokens = number(data.get("preCompactionTokens"))
            self.draft.fold(data.get("summaryContent"), trigger=data.get("trigger"), tokens_before=tokens)

    def _shutdown(self, data: Record) -> None:
        if self._steps_totalled < 0:
            return
        models = objects(list((data.get("modelMetrics") or {}).values()))
        total = sum((_usage(model.get("usage") or {}) or Usage() for model in models), Usage())
        # Some versions total the whole session, and some only this run of the program.
        covers_all = sum(number(dig(model, "requests", "count")) for model in models) >= self._steps
        self._total, self._steps_totalled = total if covers_all else self._total + total, self._steps


def _usage(counts: Record) -> Usage | None:
    read, written = counts.get("cacheReadTokens", 0), counts.get("cacheWriteTokens", 0)
    return usage(counts.get("inputTokens"), counts.get("outputTokens"), read, written, inclusive=True)


def _project_logs(sessions: Path, project: Project) -> Iterator[Path]:
    logs = (*sessions.glob("*/events.jsonl"), *sessions.glob("*.jsonl"))
    return (log for log in logs if project.owns(log, lambda event: dig(event, "data", "context", "cwd")))


FORMAT = RecordFormat(
    "copilot-cli",
    recognises,
    read,
    UsualPlace(lambda: settings_folder("COPILOT_HOME", ".copilot") / "session-state", _project_logs),
)
