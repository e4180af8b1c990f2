"""Runs a plain function over OpenAI chat messages as a strategy."""

import inspect
import json
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import cause_of
from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Mechanism
from ppe_eval.context.view import Group
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Layer, Message

Chat = dict[str, Any]
CountTokens = Callable[[Iterable[Chat]], int]
NO_RESULT = "[cleared]"


class MessageFunction(Mechanism):
    """Before each request, gives the function what it last returned and the new messages.

    What comes back is made a valid history: a result without its call goes, and a call without its result gets a stub.
    """

    def __init__(self, name: str, function: Callable[..., Any], settings: dict[str, Any]) -> None:
        self._name, self._function, self._settings = name, function, settings
        self._offered = [key for key in ("budget", "count_tokens") if key in inspect.signature(function).parameters]

    def apply(self, context: Context) -> bool:
        view = context.view
        held = [group for group in view.groups if group.layer in ("pins", "index")]
        groups = [group for group in view.groups if group not in held]
        originals = _Originals(groups)
        offers = {"budget": context.room - sum(group.tokens for group in held), "count_tokens": originals.count_tokens}
        chats = [_to_chat(message.event) for group in groups for message in group.messages]
        try:
            returned = self._function(chats, **{key: offers[key] for key in self._offered} | self._settings)
            if not isinstance(returned, list | tuple | Iterator):
                raise TypeError(f"it returned {type(returned).__name__}, not a list of messages")
            chosen = originals.regroup(list(returned), context.turn)
        except (Exception, SystemExit) as error:
            cause = cause_of(error).removeprefix(f"{InputError.__name__}: ")
            raise InputError(f"strategy {self._name} failed: {cause}") from error
        if chosen == groups:
            return False
        view.splice(0, len(view.groups), [*held, *chosen])
        return True


def _to_chat(event: Event) -> Chat:
    chat: Chat = {"role": event.role, "content": event.text}
    if event.role == "tool":
        chat["tool_call_id"] = event.call_id
    if event.calls:
        chat["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_text}}
            for call in event.calls
        ]
    return chat


def _key(chat: Chat) -> Hashable:
    content = chat.get("content") or ""
    calls = tuple(call["id"] for call in chat.get("tool_calls") or ())
    return chat["role"], content if isinstance(content, str) else json.dumps(content), chat.get("tool_call_id"), calls


def _event_key(event: Event) -> Hashable:
    return _key(_to_chat(event))


def _same_calls(chat: Chat, event: Event) -> bool:
    """Whether the calls are the same, however a library has spaced or escaped their JSON."""
    pairs = zip((call["function"] for call in chat.get("tool_calls") or ()), event.calls, strict=True)
    try:
        return all(
            theirs["name"] == ours.name
            and (theirs["arguments"] == ours.arguments_text or json.loads(theirs["arguments"]) == ours.arguments_object)
            for theirs, ours in pairs
        )
    except (TypeError, ValueError):  # a stub in their place
        return False


class _Originals:
    """Knows the messages that came back unchanged, so that they keep their media, their ref and their cache."""

    def __init__(self, groups: list[Group]) -> None:
        self._groups = {message: group for group in groups for message in group.messages}
        self._by_key: dict[Hashable, list[Message]] = {}
        self._by_call = {message.event.call_id: message for message in self._groups}
        for message in self._groups:
            self._by_key.setdefault(message.event.derived(_event_key), []).append(message)

    def count_tokens(self, chats: Iterable[Chat]) -> int:
        return sum(message.tokens for chat in chats for message in self._read(chat, take=False))

    def _read(self, chat: Chat, take: bool) -> list[Message]:
        same = self._by_key.get(_key(chat)) if isinstance(chat, dict) else None
        if same and _same_calls(chat, same[-1].event):
            return [same.pop() if take else same[-1]]
        return [self._rewritten(replace(event, original=None)) for event in wire.parse(chat)]

    def _rewritten(self, event: Event) -> Message:
        if event.role == "tool":
            original = self._by_call.get(event.call_id)
            return Message(event, "masked", original.ref if original else None)
        layer: Layer = "assistant" if event.role == "assistant" else "summary"
        return Message(event if layer == "assistant" else replace(event, role="user", origin="injected"), layer)

    def regroup(self, chats: list[Chat], turn: int) -> list[Group]:
        # From the end, so that of several equal messages the newest is the one that stayed.
        messages = [message for read in [self._read(chat, take=True) for chat in chats[::-1]][::-1] for message in read]
        results = {message.event.call_id: message for message in messages if message.event.role == "tool"}
        groups = []
        called: set[str] = set()
        for message in messages:
            ids = [call.id for call in message.event.calls]
            if message.event.role == "tool" or not (ids or message.event.text.strip() or message.event.blocks):
                continue
            if len(set(ids) - called) < len(ids):
                raise ValueError("it returned the same tool call twice")
            called.update(ids)
            stubs = (Message(Event("tool", NO_RESULT, call_id=id), "masked") for id in ids if id not in results)
            groups.append(self._group((message, *(results.get(id) or next(stubs) for id in ids)), turn))
        return groups

    def _group(self, messages: tuple[Message, ...], turn: int) -> Group:
        if original := self._groups.get(messages[0]):
            return original if original.messages == messages else original.with_messages(messages)
        return Group("step" if messages[0].layer == "assistant" else "note", messages, turn)
