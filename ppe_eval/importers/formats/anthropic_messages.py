"""Anthropic Messages."""

from ppe_eval.importers.chat import ChatReader
from ppe_eval.importers.conversations import LoggedConversation
from ppe_eval.importers.log_format import MessageListFormat
from ppe_eval.importers.values import as_text, objects

_OWN_PARTS = ("tool_use", "tool_result", "thinking", "compaction")


def recognises(conversation: LoggedConversation) -> bool:
    messages = objects(conversation.messages)
    if any(message.get("tool_calls") or message.get("role") in ("system", "tool") for message in messages):
        return False
    parts = (part for message in messages for part in objects(message.get("content")))
    return (
        "system" in conversation.wrapper
        or any(as_text(part.get("type")).endswith(_OWN_PARTS) or "source" in part for part in parts)
        or any("stop_reason" in message for message in messages)
    )


FORMAT = MessageListFormat("anthropic-messages", recognises, ChatReader.read, generality=4)
