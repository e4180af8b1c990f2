"""OpenAI Chat Completions messages, and any other plain list of roles and contents."""

from ppe_eval.importers.chat import ChatReader, TaskReader
from ppe_eval.importers.conversations import LoggedConversation
from ppe_eval.importers.draft import Draft
from ppe_eval.importers.log_format import MessageListFormat


def recognises(conversation: LoggedConversation) -> bool:
    return True


def read(conversation: LoggedConversation) -> Draft:
    is_harbor_export = "trial_name" in conversation.wrapper
    return (TaskReader if is_harbor_export else ChatReader).read(conversation)


FORMAT = MessageListFormat("openai-chat", recognises, read, generality=5)
