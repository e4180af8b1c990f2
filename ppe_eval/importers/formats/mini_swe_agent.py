"""mini-swe-agent trajectories."""

import re

from ppe_eval.importers.chat import TaskReader, describe_reply
from ppe_eval.importers.conversations import RESPONSE, LoggedConversation
from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.items import ItemReader
from ppe_eval.importers.log_format import MessageListFormat
from ppe_eval.importers.values import Record, as_text, dig, objects

_FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n")
_RETURN_CODE = re.compile(r"<returncode>(-?\d+)</returncode>")
_BY_PERSON = ("UserInterruption", "UserNewTask", "UserRejection")


def recognises(conversation: LoggedConversation) -> bool:
    if as_text(conversation.wrapper.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    messages = objects(conversation.messages)
    return any(m.get("role") == "user" and _RETURN_CODE.match(Draft().text(m.get("content"))) for m in messages)


def read(conversation: LoggedConversation) -> Draft:
    draft = _MiniSweAgentReader.read(conversation)
    draft.version = dig(conversation.wrapper, "info", "mini_version")
    return draft


class _MiniSweAgentReader(TaskReader):
    def add(self, message: Record) -> None:
        self.draft.at = at = dig(message, "extra", "timestamp")
        if message.get("object") == "response":
            self._response(message)
        elif message.get("type") == "function_call_output":
            self.tool({"tool_call_id": message["call_id"], "content": message["output"]})
        elif message.get("role") != "exit":
            super().add({**message, "timestamp": at, RESPONSE: dig(message, "extra", "response")})

    def _response(self, response: Record) -> None:
        items = ItemReader(self.draft)
        self.draft.read(response["output"], items.add_item)
        describe_reply(items.latest_reply or self.draft.reply(), response)

    def assistant(self, message: Record) -> DraftReply:
        reply = super().assistant(message)
        before, *fenced = _FENCE.split(reply.texts[0])
        if not reply.calls and len(fenced) == 1 and "\n```" in fenced[0]:
            command, _, after = fenced[0].partition("\n```")
            reply.texts = [before.strip(), after.strip()]
            reply.calls.append(self.draft.text_call("bash", {"command": command.strip()}))
        return reply

    def typed(self, text: str, message: Record) -> None:
        latest = self.draft.entries[-1] if self.draft.entries else None
        if dig(message, "extra", "interrupt_type") in _BY_PERSON:
            self.draft.human(text)
        elif not isinstance(latest, DraftReply):
            super().typed(text, message)
        elif latest.calls:
            self.draft.output(text, _failed(text))
        else:
            self.draft.injected(text)  # a reminder of the format

    def tool(self, message: Record) -> None:
        super().tool({**message, "is_error": _failed(self.draft.text(message.get("content")))})


def _failed(output: str) -> bool:
    code = _RETURN_CODE.match(output)
    return bool(code and code[1] != "0")


FORMAT = MessageListFormat("mini-swe-agent", recognises, read)
