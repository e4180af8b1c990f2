"""Reads role-and-content messages into a draft, for every log that holds OpenAI's or Anthropic's."""

import re
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers.conversations import RESPONSE, LoggedConversation
from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.limits import check_nesting
from ppe_eval.importers.values import (
    Record,
    as_text,
    cut_elements,
    decoded,
    parts_of,
    provider_usage,
    string,
    tool_call,
)
from ppe_eval.trace.events import ToolCall

_ROLES = {"human": "user", "ai": "assistant", "gpt": "assistant", "model": "assistant", "developer": "system"}
_ROLES |= {"function": "tool", "observation": "tool"}
_NOT_TEXT = ("tool_use", "tool_result", "thinking", "reasoning", "compaction")
_REMINDER = re.compile(r"<(system-reminder)>")


def role_of(message: Record) -> str:
    role = as_text(message.get("role") or message.get("from")).strip().lower()
    return _ROLES.get(role, role)


def content_of(message: Record) -> Any:
    return next((message[key] for key in ("content", "text", "value", "system_prompt") if message.get(key)), "")


def describe_reply(reply: DraftReply, facts: Record) -> None:
    """Take what a provider's response says about itself."""
    reply.usage = provider_usage(facts.get("usage")) or reply.usage
    reply.model, reply.id = facts.get("model") or reply.model, facts.get("id") or reply.id


class ChatReader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @classmethod
    def read(cls, conversation: LoggedConversation) -> Draft:
        reader = cls(conversation.draft())
        reader.draft.read(conversation.messages, reader.add)
        return reader.draft

    def add(self, message: Record) -> None:
        draft, role, response = self.draft, role_of(message), message.get(RESPONSE) or {}
        draft.at = message.get("timestamp") or message.get("ts") or response.get("created")
        if role == "assistant":
            self.assistant(message)
        elif role == "user":
            self.user(message)
        elif role == "system":
            draft.instructions(draft.text(content_of(message)))
        elif role == "tool":
            self.tool(message)
        else:
            draft.unknown("message", role or message.get("type"))

    def user(self, message: Record) -> None:
        parts = parts_of(content_of(message))
        self._results(parts)
        if text := self._text(parts):
            self.typed(text, message)

    def typed(self, text: str, message: Record) -> None:
        """What a user message says besides tool results."""
        words, reminders = cut_elements(text, _REMINDER)
        self.draft.injected(reminders)
        if words:
            self.draft.human(words if reminders else text)

    def tool(self, message: Record) -> None:
        text = self.draft.text(content_of(message))
        if call_id := message.get("tool_call_id") or next(iter(message.get("tool_call_ids") or []), None):
            self.draft.result(call_id, text, message.get("is_error") or message.get("error"))
        else:
            self.draft.output(text)

    def assistant(self, message: Record) -> DraftReply:
        parts = parts_of(content_of(message))
        calls = _calls(message, parts)
        for part in parts:
            if part.get("type") == "compaction":
                self.draft.fold(part.get("content"))
        thoughts = [part.get("thinking") or part.get("reasoning") for part in [*parts, message]]
        thoughts.append(message.get("reasoning_content"))
        reply = self.draft.reply(texts=[self._text(parts), message.get("refusal")], thoughts=thoughts, calls=calls)
        describe_reply(reply, message.get(RESPONSE) or message)
        self._results(parts)  # of tools that the provider ran
        return reply

    def _text(self, parts: list[Record]) -> str:
        return self.draft.text([part for part in parts if not as_text(part.get("type")).endswith(_NOT_TEXT)])

    def _results(self, parts: list[Record]) -> None:
        for part in parts:
            if as_text(part.get("type")).endswith("tool_result"):
                self.draft.result(part.get("tool_use_id"), self.draft.text(part.get("content")), part.get("is_error"))


def _calls(message: Record, parts: list[Record]) -> list[ToolCall]:
    """A reply's calls, in either provider's shape. A tool that the provider ran is a call like any other."""
    from ppe_eval import wire  # slow to import, and most logs do without it

    uses = [
        {**part, "type": "tool_use", "id": string(part.get("id")) or ""}
        for part in parts
        if as_text(part.get("type")).endswith("tool_use")
    ]
    legacy = message.get("function_call") and [{"id": "function_call", "function": message["function_call"]}]
    listed = decoded(message.get("tool_calls")) or legacy or None
    check_nesting([listed, uses])
    try:
        [event] = wire.parse({"role": "assistant", "content": [] if listed else uses, "tool_calls": listed})
    except InputError as error:
        raise TypeError(error) from error  # one malformed record, not a bad file
    return [tool_call(call.id, call.name, call.arguments) for call in event.calls]


class TaskReader(ChatReader):
    """For agents that get one task and write their commands as text: each later user message is an output."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._has_task = False

    def typed(self, text: str, message: Record) -> None:
        if self._has_task:
            self.draft.output(text)
        else:
            self.draft.human(text)
        self._has_task = True
