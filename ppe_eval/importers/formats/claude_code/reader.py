"""Reads Claude Code's records into a draft."""

from pathlib import Path
from typing import Any

from ppe_eval.importers.draft import ContextCleared, Draft, DraftCompaction, DraftReply
from ppe_eval.importers.formats.claude_code import attachments, text
from ppe_eval.importers.formats.claude_code.billing import Billing
from ppe_eval.importers.formats.claude_code.queue import PromptQueue
from ppe_eval.importers.tree import RecordTree
from ppe_eval.importers.values import Record, as_text, dig, number, parts_of, tool_call

_BOOKKEEPING = {
    *("agent-color", "agent-name", "agent-setting", "ai-title", "atis-latch", "attribution-snapshot", "bridge-session"),
    *("api-request", "api-request-blob", "api-request-route", "content-replacement", "custom-title", "last-prompt"),
    *("file-history-delta", "file-history-snapshot", "mode", "permission-mode", "pr-link", "summary", "system", "tag"),
    *("tools-used", "worktree-state", "rate_limit_event", "stream_event", "tool_progress", "tool_use_summary"),
}
_HARNESS_FLAGS = ("isMeta", "isSynthetic")


class SessionReader:
    def __init__(self, path: Path) -> None:
        self.draft = Draft()
        self.billing = Billing(self.draft, path)
        self.agent: str | None = None
        self._tree = RecordTree(self.draft)
        self._queue = PromptQueue(self.draft)
        self._replies: dict[str, DraftReply] = {}
        self._tools: dict[str, str] = {}  # the tool's name, by call id
        self._awaiting_summary: DraftCompaction | None = None
        self._has_parents = self._has_shape = self._renders_attachments = False

    def add(self, record: Record) -> None:
        kind, uuid = record.get("type"), record.get("uuid")
        if uuid in self._tree:
            return
        if uuid or kind in ("user", "assistant"):
            self._place(record)
        if kind == "assistant":
            self._assistant(record["message"], is_streamed="session_id" in record)
        elif kind == "user":
            self._user(record)
        elif kind == "progress":
            if dig(record, "data", "type") == "agent_progress":
                self.billing.delegated(record["data"].get("message") or {}, record["data"].get("agentId"))
        elif kind == "attachment":
            self._attachment(record)
        elif kind == "queue-operation":
            self._queue.add(record)
        elif kind in ("cost-state", "result"):
            self.billing.totals(record)
        elif kind == "api-request-shape":
            self._shape(record["shape"])
        elif record.get("subtype") == "compact_boundary":
            self._boundary(record.get("compactMetadata") or record.get("compact_metadata") or {})
        elif kind not in _BOOKKEEPING:
            self.draft.unknown("record", kind)

    def finish(self) -> Draft:
        self._queue.flush()
        self._tree.prune()
        self.billing.finish()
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
        draft.version = draft.version or record.get("version") or record.get("claude_code_version")
        draft.parent = dig(record, "forkedFrom", "sessionId") or draft.parent

    def _shape(self, shape: Record) -> None:
        """The system prompt and the tools of the first request that had tools."""
        if shape.get("tools") and not self._has_shape:
            self.draft.system, self.draft.tools, self._has_shape = shape.get("system"), shape["tools"], True

    def _assistant(self, message: Record, is_streamed: bool) -> None:
        if message.get("model") == "<synthetic>":
            return
        id = message.get("id")
        if not (reply := self._replies.get(id or "")):
            self._queue.flush()
            reply = self.draft.reply(id=id, model=message.get("model"))
        if id:
            self._replies[id] = reply
        self.billing.reply(reply, message, is_streamed)
        for block in parts_of(message.get("content")):
            if block.get("type") == "thinking":
                reply.thoughts.append(block.get("thinking", ""))
            elif block.get("type") == "server_tool_use":  # such as the advisor, whose answer follows in the reply
                reply.texts.append(f"[{block.get('name')}]")
            elif block.get("type") != "tool_use":
                reply.texts.append(self.draft.text(block))
            elif not block.get("id") or all(call.id != block["id"] for call in reply.calls):
                reply.calls.append(call := tool_call(block.get("id"), block.get("name"), block.get("input")))
                self._tools[call.id] = call.name

    def _user(self, record: Record) -> None:
        draft, blocks = self.draft, parts_of(record["message"]["content"])
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for result in results:
            self._result(result, record.get("toolUseResult") or record.get("tool_use_result"))
        texts = [draft.text(block) for block in blocks if block.get("type") != "tool_result"]
        if not (whole := "\n".join(filter(None, texts))):
            return
        speaker = _speaker(record)
        if record.get("isCompactSummary") or (speaker != "human" and text.is_summary(whole)):
            (self._awaiting_summary or self._fold()).summary = whole
            self._awaiting_summary = None
            return
        typed = self._prompt(texts, speaker, record.get("uuid"))
        self._queue.logged(whole, by_person=typed, as_attachment=False)
        if typed and not results:
            self._tree.mark_choice()

    def _result(self, block: Record, details: Any) -> None:
        call_id, is_error = block.get("tool_use_id", ""), block.get("is_error")
        tool = self._tools.get(call_id)
        output, typed = text.split_result(self.draft.text(block.get("content")), tool, is_error, details)
        if tool in ("Task", "Agent") and not is_error:
            self.billing.delegation_ended(details)
        self.draft.result(call_id, output, is_error)
        self.draft.human(typed, aside=True)

    def _prompt(self, blocks: list[str], speaker: str | None, uuid: Any) -> bool:
        """Returns whether the person said something in it that opens a turn."""
        harness, typed, after = text.split_blocks(blocks, speaker)
        self.draft.injected(harness)
        if typed:
            self.draft.human(typed, uuid)
        plan, feedback = text.split_plan(after)
        self.draft.injected(plan)
        self.draft.human(feedback or text.command_note(harness), aside=True)
        return bool(typed)

    def _attachment(self, record: Record) -> None:
        draft, attachment = self.draft, record["attachment"]
        kind = attachment.get("type")
        self._renders_attachments |= "rendered" in record
        if kind == "queued_command":
            blocks = [draft.text(block) for block in parts_of(attachment.get("prompt"))]
            speaker = _speaker(attachment) if attachment.get("commandMode", "prompt") == "prompt" else "harness"
            typed = self._prompt(blocks, speaker, record.get("uuid"))
            self._queue.logged("\n".join(blocks), by_person=typed, as_attachment=True)
        elif kind == "prompt_snapshot" and not self._has_shape:
            draft.system = attachment.get("systemPrompt")
            draft.tools = [tool.get("schema", tool) for tool in attachment.get("tools") or []] or draft.tools
        elif record.get("rendered"):
            draft.injected(draft.text([draft.text(part["content"]) for part in record["rendered"]]))
        elif attachments.is_known(kind):
            draft.injected(attachments.text_of(attachment))
        elif not self._renders_attachments:  # where others are rendered, this one was not sent
            draft.unknown("attachment", kind)
        attachments.note_prefix(attachment, draft)

    def _boundary(self, facts: Record) -> None:
        segment = facts.get("preservedSegment") or facts.get("preserved_segment") or {}
        head, tail = (segment.get(f"{end}Uuid") or segment.get(f"{end}_uuid") for end in ("head", "tail"))
        self._awaiting_summary = fold = self._fold()
        fold.kept, fold.trigger = self.draft.entries_at(self._tree.entries(head, tail)), facts.get("trigger")
        fold.tokens_before = number(facts.get("preTokens") or facts.get("pre_tokens"))

    def _fold(self) -> DraftCompaction:
        self._queue.flush()
        self.billing.compaction()
        return self.draft.fold()


def _speaker(record: Record) -> str | None:
    """`human`, another sender, or None where the record does not say."""
    if any(map(record.get, _HARNESS_FLAGS)) or record.get("promptSource") == "system":
        return "harness"
    return as_text(dig(record, "origin", "kind")) or None
