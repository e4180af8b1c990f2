"""OpenAI Responses items."""

from ppe_eval.importers.chat import describe_reply
from ppe_eval.importers.conversations import RESPONSE, LoggedConversation
from ppe_eval.importers.draft import Draft
from ppe_eval.importers.items import ItemReader
from ppe_eval.importers.log_format import MessageListFormat
from ppe_eval.importers.values import Record, as_text, dig, objects

_OWN_TYPES = ("reasoning", "_call", "_call_output")


def recognises(conversation: LoggedConversation) -> bool:
    items = objects(conversation.messages)
    parts = (part for item in items for part in objects(item.get("content")))
    return any(as_text(item.get("type")).endswith(_OWN_TYPES) for item in items) or any(
        part.get("type") in ("input_text", "output_text") for part in parts
    )


def read(conversation: LoggedConversation) -> Draft:
    reader = ItemReader(draft := conversation.draft())

    def add(item: Record) -> None:
        draft.at = dig(item, RESPONSE, "created_at")
        reader.add_item(item)
        if RESPONSE in item and reader.latest_reply:
            describe_reply(reader.latest_reply, item[RESPONSE])

    draft.read(conversation.messages, add)
    return draft


FORMAT = MessageListFormat("openai-responses", recognises, read, generality=3)
