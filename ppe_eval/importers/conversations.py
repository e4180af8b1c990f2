"""Finds the message lists in a stream of records, whatever they are wrapped in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ppe_eval.importers.damage import Damage
from ppe_eval.importers.draft import Draft
from ppe_eval.importers.records import NotALog
from ppe_eval.importers.values import Record, as_text, decoded, dig, objects, parts_of, string

LIST_KEYS = ("messages", "history", "trajectory", "traj", "conversations", "conversation", "input", "items", "data")
RESPONSE = "logged_response"  # the key under which a reply carries its usage, model, id and time
_OPEN_THREADS = 64


@dataclass
class LoggedConversation:
    """A list of messages, as a log holds it."""

    messages: list[Any]
    wrapper: Record = field(default_factory=dict)  # what the log says around the list
    replies: list[Record] | None = None  # in a log of requests: what answered the last one

    def draft(self) -> Draft:
        facts = self.wrapper
        labels = (facts.get(key) for key in ("instance_id", "trial_name", "task_id"))
        draft = Draft(id=facts.get("sessionId"), label=next(filter(string, labels), None), tools=facts.get("tools"))
        draft.instructions(draft.text(facts.get("system") or facts.get("instructions") or facts.get("system_prompt")))
        return draft


def is_message(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    if isinstance(record.get("role") or record.get("from"), str):
        return any(key in record for key in ("content", "text", "value", "tool_calls", "function_call"))
    kind = string(record.get("type")) or ""
    return kind == "reasoning" or kind.endswith(("_call", "_call_output"))


def _is_foreign_message(record: Any) -> bool:
    """Some harnesses log the Responses API's reasoning and calls among messages of their own."""
    return dig(record, "type") in ("user", "assistant", "user_message", "assistant_message") and "role" not in record


def unwrap(record: Any) -> LoggedConversation | None:
    """The conversation in a list, a run, a request, or a request with its response."""
    if isinstance(record, list):
        return LoggedConversation(record) if any(map(is_message, record)) else None
    if not isinstance(record, dict) or is_message(record):
        return None
    request = decoded(dig(record, "request", "body") or record.get("request") or record.get("responses_create_params"))
    wrapper = {**record, **request} if isinstance(request, dict) else record
    response = decoded(dig(record, "response", "body") or record.get("response")) or record
    replies = _replies(response)
    if replies and isinstance(wrapper.get("input"), str):
        return LoggedConversation([{"role": "user", "content": wrapper["input"]}], wrapper, replies)
    for key in LIST_KEYS:
        if isinstance(messages := decoded(wrapper.get(key)), list) and any(map(is_message, messages)):
            repeats_history = "request" in record or "episode" in record
            return LoggedConversation(messages, wrapper, replies or ([] if repeats_history else None))
    return None


def _replies(response: Any) -> list[Record]:
    if choices := objects(dig(response, "choices")):
        replies = objects([choices[0].get("message")])
    else:
        replies = [response] if is_message(response) else list(filter(is_message, objects(dig(response, "output"))))
    last = max((place for place, reply in enumerate(replies) if _is_reply(reply)), default=None)
    return [{**reply, RESPONSE: response} if place == last else reply for place, reply in enumerate(replies)]


def _is_reply(message: Any) -> bool:
    role = dig(message, "role")
    return role == "assistant" if role else not (string(dig(message, "type")) or "_output").endswith("_output")


class RequestThread:
    """Requests that each repeat the one before, joined into one conversation."""

    def __init__(self) -> None:
        self.conversation = LoggedConversation([])
        self._sent: list[int] = []
        self._was_answered = False

    def continues_in(self, sent: list[int]) -> bool:
        return len(sent) >= len(self._sent) + self._was_answered and sent[: len(self._sent)] == self._sent

    def add(self, exchange: LoggedConversation, sent: list[int]) -> None:
        new = exchange.messages[len(self._sent) :]
        # The request repeats the last reply, but the response had it with its usage.
        echo = next((n for n, message in enumerate(new) if not _is_reply(message)), len(new))
        self.conversation.messages += [*new[echo * self._was_answered :], *(exchange.replies or [])]
        self.conversation.wrapper = exchange.wrapper
        self._sent, self._was_answered = sent, bool(exchange.replies)


def join(threads: list[RequestThread], exchange: LoggedConversation) -> RequestThread:
    """Add a request to the most recent thread that it continues, or to a new one, which then stands last."""
    sent = [_gist(message) for message in exchange.messages]
    thread = next((thread for thread in reversed(threads[-_OPEN_THREADS:]) if thread.continues_in(sent)), None)
    if thread:
        threads.remove(thread)
    threads.append(thread := thread or RequestThread())
    thread.add(exchange, sent)
    return thread


def _gist(message: Any) -> int:
    """The same for a message in every request, though cache marks move and turn strings into lists."""
    parts = parts_of(dig(message, "content") or dig(message, "output"))
    return hash((as_text(dig(message, "role")), *(as_text(part.get("text") or part.get("content")) for part in parts)))


def find_conversations(records: Iterator[Any], damage: Damage) -> Iterator[LoggedConversation]:
    """Each wrapped list is a conversation, and all the bare messages together are one."""
    bare: list[Any] = []
    threads: list[RequestThread] = []
    for record in records:
        conversation = unwrap(record)
        if conversation is None:
            bare.append(record)
        elif conversation.replies is None:
            yield conversation
        else:
            join(threads, conversation)
            if len(threads) > _OPEN_THREADS:
                yield threads.pop(0).conversation
    yield from (thread.conversation for thread in threads)
    if any(map(_is_foreign_message, bare)):
        raise NotALog("not a log in any known format: its messages have a `type` where a `role` is expected")
    if any(map(is_message, bare)):
        yield LoggedConversation(bare)
    else:
        for _ in bare:
            damage.skip("record without messages")
