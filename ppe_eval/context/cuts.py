"""Shortens a group that is too large, without parting a call from its result."""

import re
from dataclasses import replace
from typing import Any

from ppe_eval.context.view import Group
from ppe_eval.trace.events import Block, Event, ToolCall
from ppe_eval.trace.prompt import Message, ref_tag
from ppe_eval.trace.tokens import count_tokens, head_and_tail

SMALLEST_CUT = 12  # tokens: the marker alone
SMALLEST_PART = 64  # tokens of a message that are worth keeping


def shorten(group: Group, tokens: int) -> Group:
    """Cut the group's largest texts to their head and tail until it fits `tokens`, or can shrink no more."""
    shortened = group
    cap = _fair_cap([message.tokens for message in group.messages], tokens)
    while shortened.tokens > tokens:
        shortened = group.with_messages(_shorten_message(message, cap) for message in group.messages)
        if cap <= SMALLEST_CUT:
            break
        cap = min(cap - 1, cap * tokens // shortened.tokens)
    return shortened


def _fair_cap(sizes: list[int], total: int) -> int:
    """The largest cap under which `sizes` add up to `total`, so that small parts stay whole."""
    for done, size in enumerate(sorted(sizes)):
        share = total // (len(sizes) - done)
        if size > share:
            return max(share, SMALLEST_CUT)
        total -= size
    return max(sizes)


def _shorten_message(message: Message, tokens: int) -> Message:
    if message.tokens <= tokens:
        return message
    event = message.event
    whole = "" if message.ref is None else f"; the whole is {ref_tag(message.ref)}"
    marker = f"[... cut{whole} ...]"
    sizes = [count_tokens(event.text), *(count_tokens(call.arguments_text) for call in event.calls)]
    room = tokens - (event.tokens - sum(sizes) - sum(block.tokens for block in event.blocks))
    kept, gone = _blocks_that_fit(event, room - min(sum(sizes), room // 2))
    gone = [block for block in gone if block.kind != "thinking"]
    notice = f"[{'media' if all(block.kind == 'media' for block in gone) else 'content'} left out{whole}]"
    documents = "\n".join(block.text for block in gone if block.text)
    room -= sum(block.tokens for block in kept) + (count_tokens(notice) if gone else 0)
    cap = _fair_cap([*sizes, count_tokens(documents)] if documents else sizes, room)
    text = head_and_tail(event.text, max(cap, SMALLEST_CUT), marker)
    if gone:
        text = "\n".join(filter(None, [text, notice, _excerpt(documents, cap, marker)]))
    calls = tuple(_shorten_call(call, cap, marker) for call in event.calls)
    return Message(replace(event, text=text, calls=calls, blocks=tuple(kept)), message.layer, message.ref)


def _blocks_that_fit(event: Event, tokens: int) -> tuple[list[Block], list[Block]]:
    """Those to keep and those to leave out. A reply's blocks lean on each other, so they stay or go together."""
    if event.role == "assistant" and sum(block.tokens for block in event.blocks) > tokens:
        return [], list(event.blocks)
    kept, gone = [], []
    for block in event.blocks:
        if block.tokens <= tokens:
            kept.append(block)
            tokens -= block.tokens
        else:
            gone.append(block)
    return kept, gone


def _excerpt(documents: str, tokens: int, marker: str) -> str:
    if not documents or tokens < SMALLEST_PART:
        return ""
    return f"[From its text:]\n{fenced(head_and_tail(documents, tokens - 2 * SMALLEST_CUT, marker))}"


def fenced(text: str) -> str:
    """`text` in a fence that it cannot close, so that it does not read as the words of the message around it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _shorten_call(call: ToolCall, tokens: int, marker: str) -> ToolCall:
    if count_tokens(call.arguments_text) <= tokens:
        return call
    values = call.arguments_object
    texts = {key: value for key, value in values.items() if isinstance(value, str)}
    rest = count_tokens(replace(call, arguments={**values, **dict.fromkeys(texts, "")}).arguments_text)
    arguments: dict[str, Any] | str
    if texts and rest + SMALLEST_CUT * len(texts) < tokens and isinstance(call.arguments, dict):
        cap = _fair_cap([count_tokens(text) for text in texts.values()], tokens - rest)
        arguments = {**values, **{key: head_and_tail(text, cap, marker) for key, text in texts.items()}}
    else:
        arguments = head_and_tail(call.plain_text, max(tokens, SMALLEST_CUT), marker)
    return replace(call, arguments=arguments)
