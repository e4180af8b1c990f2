"""Claude Code session logs, and what it prints with `--output-format stream-json`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ppe_eval.importers.draft import ContextCleared, Draft, Fold, Reply
from ppe_eval.importers.formats.claude_code.text import attachment_text, split_plan, split_prompt, split_result
from ppe_eval.importers.log_format import Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import Project, settings_folder
from ppe_eval.importers.tree import RecordTree, parents_first
from ppe_eval.importers.values import Record, anthropic_usage, dig, number, parts_of, tool_call

_BOOKKEEPING = {
    *("agent-color", "agent-name", "agent-setting", "ai-title", "bridge-session", "custom-title", "last-prompt"),
    *("file-history-delta", "file-history-snapshot", "mode", "permission-mode", "pr-link", "progress"),
    *("queue-operation", "summary", "system", "tag", "worktree-state"),
    *("rate_limit_event", "result", "stream_event"),
}
_LONGEST_FOLDER_NAME = 200  # Claude Code cuts a longer one, and adds a hash


def recognises(record: Record) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return isinstance(record.get("message"), dict)
    return kind == "file-history-snapshot" or "leafUuid" in record or ("parentUuid" in record and "uuid" in record)


def read(log: Log) -> Iterator[Draft]:
    main, side = _Reader(), _Reader()
    records = parents_first(log.records, "uuid", "parentUuid")  # a quick tool's result can be logged before its call
    main.draft.read(records, lambda record: (side if _is_delegated(record) else main).add(record))
    if main.draft.entries or not side.draft.entries:
        yield main.finish()
        return
    draft = side.finish()  # a file of nothing but sidechain records is a sub-agent's own log
    yield replace(draft, id=side.agent and f"agent-{side.agent}", parent=draft.id, is_subagent=True)


def _is_delegated(record: Record) -> bool:
    return bool(record.get("isSidechain") or record.get("parent_tool_use_id"))


class _Reader:
    def __init__(self) -> None:
        self.draft = Draft()
        self.agent: str | None = None
        self._tree = RecordTree(self.draft)
        self._replies: dict[str, Reply] = {}
        self._tools: dict[str, str] = {}  # the tool's name, by call id
        self._awaiting_summary: Fold | None = None
        self._has_parents = False

    def add(self, record: Record) -> None:
        draft, kind, uuid = self.draft, record.get("type"), record.get("uuid")
        if uuid in self._tree:
            return
        if uuid or kind in ("user", "assistant"):
            self._place(record)
        if kind == "assistant":
            self._assistant(record["message"])
        elif kind == "user":
            self._user(record)
        elif kind == "attachment":
            self._attachment(record["attachment"], uuid)
        elif record.get("subtype") == "compact_boundary":
            self._boundary(record.get("compactMetadata") or {})
        elif kind not in _BOOKKEEPING:
            draft.unknown("record", kind)

    def finish(self) -> Draft:
        self._tree.prune()
        return self.draft

    def _place(self, record: Record) -> None:
        draft, parent = self.draft, record.get("parentUuid")
        is_boundary = record.get("subtype") in ("compact_boundary", "microcompact_boundary")
        may_lack_parent = is_boundary or record.get("type") == "progress"
        self._tree.add(record.get("uuid"), parent or record.get("logicalParentUuid"), may_lack_parent)
        if record.get("parentUuid", "") is None and self._has_parents and not is_boundary:
            draft.entries.append(ContextCleared())
        self._has_parents |= bool(parent)
        self.agent = self.agent or record.get("agentId")
        draft.at = record.get("timestamp")
        draft.id = record.get("sessionId") or record.get("session_id") or draft.id
        draft.cwd = draft.cwd or record.get("cwd")
        draft.version = draft.version or record.get("version")
        draft.parent = dig(record, "forkedFrom", "sessionId") or draft.parent

    def _assistant(self, message: Record) -> None:
        if message.get("model") == "<synthetic>":
            return
        id = message.get("id")
        reply = self._replies.get(id or "") or self.draft.reply(id=id, model=message.get("model"))
        if id:
            self._replies[id] = reply
        reply.usage = anthropic_usage(message.get("usage")) or reply.usage
        for block in parts_of(message.get("content")):
            if block.get("type") == "thinking":
                reply.thoughts.append(block.get("thinking", ""))
            elif block.get("type") != "tool_use":
                reply.texts.append(self.draft.text(block))
            elif not block.get("id") or all(call.id != block["id"] for call in reply.calls):
                reply.calls.append(call := tool_call(block.get("id"), block.get("name"), block.get("input")))
                self._tools[call.id] = call.name

    def _user(self, record: Record) -> None:
        draft, blocks = self.draft, parts_of(record["message"]["content"])
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for result in results:
            self._result(result, record.get("toolUseResult"))
        text = draft.text([block for block in blocks if block.get("type") != "tool_result"])
        if record.get("isCompactSummary"):
            (self._awaiting_summary or draft.fold()).summary = text
            self._awaiting_summary = None
        elif record.get("isMeta") or dig(record, "origin", "kind") not in (None, "human"):
            draft.injected(text)
        elif text and self._prompt(text, record.get("uuid")) and not results:
            self._tree.mark_choice()

    def _result(self, block: Record, details: Any) -> None:
        call_id, is_error = block.get("tool_use_id", ""), block.get("is_error")
        text, typed = split_result(self.draft.text(block.get("content")), self._tools.get(call_id), is_error, details)
        self.draft.result(call_id, text, is_error)
        self.draft.human(typed, aside=True)

    def _prompt(self, text: str, uuid: Any) -> bool:
        before, typed, after = split_prompt(text)
        self.draft.injected(before)
        if typed:
            self.draft.human(typed, uuid)
        plan, feedback = split_plan(after)
        self.draft.injected(plan)
        self.draft.human(feedback, aside=True)
        return bool(typed)

    def _attachment(self, attachment: Record, uuid: Any) -> None:
        if attachment.get("type") != "queued_command":
            self.draft.injected(attachment_text(attachment))
            return
        text = self.draft.text(attachment.get("prompt"))
        by_person = dig(attachment, "origin", "kind") in (None, "human") and not attachment.get("isMeta")
        if by_person and attachment.get("commandMode") == "prompt":
            self._prompt(text, uuid)
        else:
            self.draft.injected(text)

    def _boundary(self, facts: Record) -> None:
        segment = facts.get("preservedSegment") or {}
        kept = self.draft.entries_at(self._tree.entries(segment.get("headUuid"), segment.get("tailUuid")))
        tokens = number(facts.get("preTokens"))
        self._awaiting_summary = self.draft.fold(kept=kept, trigger=facts.get("trigger"), tokens_before=tokens)


def _projects_folder() -> Path:
    return settings_folder("CLAUDE_CONFIG_DIR", ".claude") / "projects"


def _project_logs(projects: Path, project: Project) -> Iterator[Path]:
    if project.root is None:
        yield from projects.rglob("*.jsonl")
        return
    names = {_folder_name(Path.cwd()), _folder_name(project.root)}
    for folder in projects.glob(f"{_folder_name(project.root)[:_LONGEST_FOLDER_NAME]}*"):
        # A longer name may be one of our folders or a neighbour: only the log can tell /a/b from /a-b.
        yield from (log for log in folder.rglob("*.jsonl") if folder.name in names or project.owns(log))


def _folder_name(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def _subagent_logs(log: Path) -> Iterator[Path]:
    """They are in a folder named after the session."""
    files = (log.parent / log.name.partition(".")[0] / "subagents").rglob("[!.]*.jsonl*")
    return (file for file in files if file.name.endswith((".jsonl", ".jsonl.gz", ".jsonl.zst")))


FORMAT = RecordFormat("claude-code", recognises, read, UsualPlace(_projects_folder, _project_logs), _subagent_logs)
