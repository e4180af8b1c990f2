"""What `codex exec --json` prints: the agent's work, without its prompts or the bounds of its model calls."""

from collections.abc import Iterator
from typing import Any

from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.formats.codex import call_usage
from ppe_eval.importers.log_format import Log, RecordFormat
from ppe_eval.importers.values import Record, as_text, dig, tool_call

_BOOKKEEPING = ("thread.started", "turn.started", "turn.failed", "item.started", "item.updated", "error")
# Each kind of call, with the fields that are its arguments.
_CALLS = {
    "command_execution": ("command",),
    "file_change": ("changes",),
    "web_search": ("query",),
    "todo_list": ("items",),
    "collab_tool_call": ("prompt",),
    "mcp_tool_call": (),
}
_LIMITS = "`codex exec --json` leaves out the prompts, and model calls are inferred: the session's rollout has both"


def recognises(record: Record) -> bool:
    return record.get("type") == "thread.started" and "thread_id" in record


def read(log: Log) -> Iterator[Draft]:
    reader = _ExecReader(None)
    for record in log.records:
        if dig(record, "type") == "thread.started" and record.get("thread_id") != reader.draft.id:
            if reader.draft.entries:
                yield reader.draft
            reader = _ExecReader(record.get("thread_id"))
        reader.draft.read([record], reader.add)
    yield reader.draft


class _ExecReader:
    def __init__(self, thread: Any) -> None:
        self.draft = Draft(id=thread, warnings=[_LIMITS])
        self._reply: DraftReply | None = None  # one that has not yet called a tool or ended its turn

    def add(self, record: Record) -> None:
        kind = record.get("type")
        if kind == "item.completed":
            self._item(record["item"])
        elif kind == "turn.completed":  # its usage is the thread's so far
            self._reply = None
            self.draft.total_usage = call_usage(record["usage"])
        elif kind not in _BOOKKEEPING:
            self.draft.unknown("record", kind)

    def _item(self, item: Record) -> None:
        kind = item["type"]
        if kind == "reasoning":
            self._open_reply().thoughts.append(item.get("text"))
        elif kind in ("agent_message", "plan"):
            self._open_reply().texts.append(item.get("text"))
        elif kind in _CALLS:
            self._call(item, kind)
        elif kind != "error":
            self.draft.unknown("item", kind)

    def _open_reply(self) -> DraftReply:
        self._reply = self._reply or self.draft.reply()
        return self._reply

    def _call(self, item: Record, kind: str) -> None:
        name = f"mcp__{item.get('server')}__{item.get('tool')}" if kind == "mcp_tool_call" else item.get("tool") or kind
        arguments = item.get("arguments") or {key: item.get(key) for key in _CALLS[kind]}
        # An item's own id starts again with each run.
        self._open_reply().calls.append(call := tool_call(f"call_{len(self.draft.entries)}", name, arguments))
        self._reply = None
        output = item.get("aggregated_output", dig(item, "result", "content") or dig(item, "error", "message"))
        failed = item.get("status") in ("failed", "declined")
        self.draft.result(call.id, as_text(item.get("status")) if output is None else self.draft.text(output), failed)


FORMAT = RecordFormat("codex-exec", recognises, read)
