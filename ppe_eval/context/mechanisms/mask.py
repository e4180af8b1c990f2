"""MASK: tool output gives way to a stub, and its call stays."""

import re
from collections import deque
from dataclasses import dataclass, replace
from typing import Any, Literal

from ppe_eval.context.context import Context
from ppe_eval.context.mechanisms.base import Mechanism, Size, Stateless, tokens_of
from ppe_eval.context.mechanisms.variants import CLEARED, reworded
from ppe_eval.context.view import Group
from ppe_eval.text.actions import Kind, action_of
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.prompt import Message, ref_tag
from ppe_eval.trace.tokens import head, tail

Stub = Literal["bare", "size", "preview", "lines"]

PREVIEW_CHARACTERS = 250  # from each end
PREVIEW_LINES = 5  # from each end
_KEPT_ARGUMENTS = re.compile(r"path|file$|^(command|cmd|description|pattern|url)$", re.IGNORECASE)


@dataclass
class Mask(Mechanism):
    """Masks results by age. The newest step's are spared, as the model has yet to read them."""

    stub: Stub = "size"
    keep: int | None = None  # the newest results that stay
    protect: Size = 1.0  # the newest output that stays
    batch: Size = 0.0  # nothing is masked until more than this can be
    every: int = 1  # nor until this many results can be
    least_characters: int = 0
    arguments: bool = False  # whether long arguments go too

    def __post_init__(self) -> None:
        self._recent: deque[tuple[int, int]] = deque()  # the ref and size of each result still too new
        self._recent_tokens = 0
        self._newest_reply = 0
        self._masked_to = self._old_to = -1  # refs
        self._old_tokens = self._old_results = 0  # at most: other mechanisms may have taken some

    def observe(self, context: Context, event: Event, ref: int) -> None:
        if event.role == "assistant":
            self._newest_reply = ref
        elif event.role == "tool":
            self._recent.append((ref, event.tokens))
            self._recent_tokens += event.tokens

    def apply(self, context: Context) -> bool:
        self._age_results(context)
        batch = tokens_of(self.batch, context)
        if self._old_results < max(self.every, 1) or (self._old_tokens <= batch and not self.arguments):
            return False
        start, end = self._old_span(context)
        span = context.view.groups[start:end]
        self._old_tokens = sum(message.tokens for group in span for message in self._targets(group))
        if batch and self._old_tokens <= batch:
            return False
        masked = [self._mask(group, context) for group in span]
        if span:
            self._masked_to = span[-1].ref or self._masked_to
        self._old_tokens = self._old_results = 0
        context.view.splice(start, end, masked)
        return masked != span

    def checkpoint(self) -> Any:
        return [
            list(self._recent),
            self._newest_reply,
            self._masked_to,
            self._old_to,
            self._old_tokens,
            self._old_results,
        ]

    def restore(self, data: Any) -> None:
        recent, self._newest_reply, self._masked_to, self._old_to, self._old_tokens, self._old_results = data
        self._recent = deque(map(tuple, recent))
        self._recent_tokens = sum(tokens for _, tokens in self._recent)

    def _age_results(self, context: Context) -> None:
        """Move the results that are past `keep` or `protect` from the recent to the old, which may be masked."""
        recent, protect = self._recent, tokens_of(self.protect, context)
        keep = len(recent) if self.keep is None else self.keep
        while recent and recent[0][0] < self._newest_reply and (len(recent) > keep or self._recent_tokens > protect):
            self._old_to, tokens = recent.popleft()
            self._recent_tokens -= tokens
            self._old_tokens += tokens
            self._old_results += 1

    def _old_span(self, context: Context) -> tuple[int, int]:
        """The groups from the last one masked to the last one with a result old enough."""
        groups = context.view.groups
        start = end = 0
        for index in range(len(groups) - 1, -1, -1):
            group = groups[index]
            if group.kind == "step" and group.ref is not None:
                if group.ref < self._masked_to:
                    break
                if group.ref < self._old_to:
                    start, end = index, end or index + 1
        return start, end

    def _targets(self, group: Group) -> list[Message]:
        return [
            message
            for message in group.messages
            if message.layer == "tool"
            and message.ref is not None
            and message.ref <= self._old_to
            and (len(message.event.text) > self.least_characters or message.event.blocks)
        ]

    def _mask(self, group: Group, context: Context) -> Group:
        group = _with_texts(group, {result: _stub(result, self.stub, context) for result in self._targets(group)})
        return _mask_arguments(group, self.least_characters) if self.arguments else group


@dataclass
class MaskOnArrival(Stateless):
    """Masks a result over `size` before it is first sent, which leaves the prompt cache whole."""

    size: Size
    exempt: tuple[Kind, ...] = ()
    head_share: float | None = None  # if given, `size` of the result stays, and this share of that is its start

    def apply(self, context: Context) -> bool:
        view, limit = context.view, tokens_of(self.size, context)
        before = view.tokens
        for index in range(view.sent, len(view.groups)):
            group = view.groups[index]
            if group.kind == "step" and group.tokens > limit:
                calls = group.messages[0].event.calls
                large = [
                    result
                    for call, result in zip(calls, group.messages[1:], strict=True)
                    if result.layer == "tool" and result.tokens > limit and action_of(call).kind not in self.exempt
                ]
                view.replace(index, _with_texts(group, {one: self._cut(one, limit, context) for one in large}))
        return view.tokens < before

    def _cut(self, result: Message, limit: int, context: Context) -> str:
        if self.head_share is None:
            return _stub(result, "lines", context)
        text, start = result.event.text, int(limit * self.head_share)
        return "\n".join([head(text, start), _stub(result, "bare", context), tail(text, limit - start)])


def _with_texts(group: Group, texts: dict[Message, str]) -> Group:
    """The step with these texts in place of its results', wherever that is smaller."""
    messages = list(group.messages)
    for result, text in texts.items():
        masked = Message(reworded(result.event, text), "masked", result.ref)
        if masked.tokens < result.tokens:
            messages[messages.index(result)] = masked
    return group if tuple(messages) == group.messages else group.with_messages(messages)


def _stub(result: Message, stub: Stub, context: Context) -> str:
    text = result.event.text
    lines = text.count("\n") + 1
    size = "" if stub == "bare" else f" {lines} lines"
    tag = f"; recall {ref_tag(result.ref)}" if context.recall_hint and result.ref is not None else ""
    marker = f"{CLEARED}{size}{tag}]"
    if stub == "preview":
        return f"{text[:PREVIEW_CHARACTERS]}\n{marker}\n{text[-PREVIEW_CHARACTERS:]}"
    if stub == "lines":
        ends = [*text.split("\n", PREVIEW_LINES)[:PREVIEW_LINES], marker]
        ends += text.rsplit("\n", PREVIEW_LINES)[-PREVIEW_LINES:]
        return "\n".join(line[:PREVIEW_CHARACTERS] for line in ends)
    return marker


def _mask_arguments(group: Group, limit: int) -> Group:
    reply = group.messages[0]
    calls = tuple(_without_long_arguments(call, limit) for call in reply.event.calls)
    if calls == reply.event.calls:
        return group
    return group.with_messages(
        [Message(replace(reply.event, calls=calls), reply.layer, reply.ref), *group.messages[1:]]
    )


def _without_long_arguments(call: ToolCall, limit: int) -> ToolCall:
    def trim(key: str, value: Any) -> Any:
        if _KEPT_ARGUMENTS.search(key):
            return value
        if isinstance(value, dict):
            return {name: trim(name, part) for name, part in value.items()}
        if isinstance(value, list):
            return [trim(key, part) for part in value]
        if isinstance(value, str) and len(value) > limit and not value.startswith(CLEARED):
            return " ".join([f"{CLEARED} {len(value)} characters]", *(action_of(call).paths if not key else ())])
        return value

    return call if len(call.arguments_text) <= limit else replace(call, arguments=trim("", call.arguments))
