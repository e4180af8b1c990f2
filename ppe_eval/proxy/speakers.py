"""Turns a client's messages into events, telling what the person typed from what the agent's program put in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from ppe_eval import wire
from ppe_eval.importers.formats.claude_code.text import split_prompt, split_result
from ppe_eval.importers.values import cut_elements
from ppe_eval.proxy.client_history import blocks_of, changes_tools, is_reply, without_client_marks
from ppe_eval.trace.events import Event, Origin
from ppe_eval.wire.common import ANTHROPIC, RESPONSES, Json

# A log marks these by a record's kind. In a request, only their text tells.
_WRAPPER = re.compile(r"\A<([a-z]+(?:[_-][a-z]+)+|skill)>")
_HARNESS_OPENINGS = (
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "Base directory for this skill:",
    "The conversation history before this point was compacted",
    "This session is being continued from a previous conversation",
)


def origin_of(text: str) -> Origin:
    """Who wrote one block of a user message. A block with any typed words in it counts as typed."""
    if not text:
        return "human"  # a pasted image
    typed = cut_elements(split_prompt(text)[1], _WRAPPER)[0]
    return "human" if typed and not typed.startswith(_HARNESS_OPENINGS) else "injected"


def events_in(items: Iterable[Json], format: str) -> Iterator[Event]:
    """The events of whole steps."""
    tools: dict[str | None, str] = {}  # names, by call id
    for message in _whole_messages((without_client_marks(item) for item in items if not changes_tools(item)), format):
        asides = []
        for event in wire.parse(message, format, origin_of):
            tools |= {call.id: call.name for call in event.calls}
            if event.role == "tool":
                rest, words = split_result(event.text, tools.get(event.call_id), event.is_error, None)
                if words:  # a reason for refusing the call, or an answer to it
                    event = replace(event, text=rest)
                    asides.append(Event("user", words, aside=True))
            yield event
        yield from asides


def _whole_messages(items: Iterable[Json], format: str) -> Iterator[Json]:
    for are_replies, run in groupby(items, is_reply):
        if format == RESPONSES and are_replies:
            yield {"output": list(run)}  # a reply's items stay or go together
        elif format == ANTHROPIC:  # Claude Code sends the same text now as a block, now as a string
            yield from (item | {"content": blocks_of(item["content"])} if item.get("content") else item for item in run)
        else:
            yield from run
