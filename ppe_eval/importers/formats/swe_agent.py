"""SWE-agent trajectories, as `.traj` files and as dataset rows."""

from ppe_eval.importers.chat import TaskReader, content_of, role_of
from ppe_eval.importers.conversations import LoggedConversation
from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.log_format import MessageListFormat
from ppe_eval.importers.values import Record, as_text, dig, objects, usage


def recognises(conversation: LoggedConversation) -> bool:
    if {"trajectory", "history", "info"} <= conversation.wrapper.keys():
        return True
    return any(
        ("agent" in message and "action" in message)
        or {"mask", "system_prompt"} <= message.keys()
        or (message.get("role") == "ai" and "mask" in message)
        or (role_of(message) == "user" and as_text(content_of(message)).startswith("OBSERVATION:\n"))
        for message in objects(conversation.messages)
    )


def read(conversation: LoggedConversation) -> Draft:
    draft = _SweAgentReader.read(conversation)
    info = conversation.wrapper.get("info")
    draft.version = dig(info, "swe_agent_version")
    totals = dig(info, "model_stats") or {}
    draft.total_usage = usage(dig(totals, "tokens_sent"), dig(totals, "tokens_received"))
    return draft


class _SweAgentReader(TaskReader):
    def add(self, message: Record) -> None:
        if message.get("is_demo") and role_of(message) != "system":
            self.draft.injected(self.draft.text(content_of(message)))
        else:
            super().add(message)

    def assistant(self, message: Record) -> DraftReply:
        reply = super().assistant(message)
        thought, command = _last_fence(reply.texts[0])
        if not reply.calls and (command := as_text(message.get("action")).strip() or command):
            reply.texts = [message.get("thought", thought)]
            reply.calls.append(self.draft.text_call("bash", {"command": command}))
        return reply


def _last_fence(text: str) -> tuple[str, str]:
    """The text before a closing code fence, and the command inside it."""
    pieces = text.rstrip().rsplit("```", 2)
    if len(pieces) < 3 or pieces[2]:
        return text, ""
    return pieces[0].strip(), pieces[1].partition("\n")[2].strip()


FORMAT = MessageListFormat("swe-agent", recognises, read, generality=1)
