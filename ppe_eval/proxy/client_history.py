"""Reads a client's request: the part that opens every request, and the history that names its conversation."""

import hashlib
import json
from functools import cached_property
from typing import Any

from ppe_eval.trace.tokens import count_tokens
from ppe_eval.wire.common import ANTHROPIC, CHAT, RESPONSES, Json

PATH_ENDINGS = {ANTHROPIC: "/messages", RESPONSES: "/responses", CHAT: "/chat/completions"}
CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")
_BILLING_LINE = "x-anthropic-billing-header:"  # opens Claude Code's system prompt, and changes from call to call
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def format_of(path: str) -> str | None:
    """The wire format of the model calls that are posted to a path."""
    return next((format for format, ending in PATH_ENDINGS.items() if path.endswith(ending)), None)


class ClientHistory:
    """A request's list of messages, as `opening` system text, `items`, and a `closing` reply that is to be continued.

    `digests[n]` stands for the first n items. `steps` are the lengths at which the model was called, this call last.
    """

    def __init__(self, format: str, body: Json) -> None:
        self.format, self.body = format, body
        self.key = "input" if format == RESPONSES else "messages"
        messages: list[Json] = body[self.key]
        start = next((n for n, item in enumerate(messages) if not _is_system(item)), len(messages))
        end = len(messages)
        while end > start and is_reply(messages[end - 1]):
            end -= 1
        self.opening, self.items, self.closing = messages[:start], messages[start:end], messages[end:]
        replies = [is_reply(item) for item in self.items]
        self.steps = [n for n in range(1, len(replies)) if replies[n] and not replies[n - 1]] + [len(replies)]
        running = hashlib.sha256(format.encode())
        self.digests = [running.digest()]
        for item in self.items:
            running.update(_canonical(_meaning(item)).encode())
            self.digests.append(running.digest())

    @staticmethod
    def is_in(format: str, body: Json) -> bool:
        """Whether the request holds its whole history, rather than leaving it with the provider."""
        messages = body.get("input" if format == RESPONSES else "messages")
        is_list = isinstance(messages, list) and all(isinstance(item, dict) for item in messages)
        return is_list and not (body.get("previous_response_id") or body.get("conversation"))

    @property
    def digest(self) -> bytes:
        return self.digests[-1]

    @property
    def previous_digest(self) -> bytes | None:
        """That of the request before this one. None for a first request, and for side requests such as a title."""
        return self.digests[self.steps[-2]] if len(self.steps) > 1 else None

    @property
    def prefix_parts(self) -> list[Json]:
        """The tools and system blocks at the top of the request, in the order in which a cache reads them."""
        parts = [*(self.body.get("tools") or ()), *blocks_of(self.body.get("system"))]
        return [part for part in parts if isinstance(part, dict)]

    @cached_property
    def tool_changes(self) -> list[Json]:
        """The items that add or remove tools in mid-conversation. No strategy may drop them."""
        return [without_client_marks(item) for item in self.items if changes_tools(item)]

    @cached_property
    def prefix_text(self) -> str:
        """The instructions and tools that every request holds. A deferred tool is not shown until it is asked for."""
        parts = [part for part in self.prefix_parts if not part.get("defer_loading")]
        parts = [part for part in parts if not str(part.get("text")).startswith(_BILLING_LINE)]
        texts = [self.body.get("instructions"), *(_unmarked(part) for part in parts), *map(_meaning, self.opening)]
        return json.dumps(texts + self.tool_changes, ensure_ascii=False)

    @cached_property
    def fixed_tokens(self) -> int:
        """All in the request that is not the strategy's to change."""
        closing = json.dumps(self.closing, ensure_ascii=False) if self.closing else ""
        return count_tokens(self.prefix_text) + count_tokens(closing)

    @cached_property
    def cache_mark(self) -> Json:
        """The client's last cache mark in the history, as its key and value. Empty if there is none."""
        for item in reversed(self.items):
            for holder in (*reversed(blocks_of(item.get("content") or item.get("output"))), item):
                if marks := {key: holder[key] for key in CACHE_MARKS if holder.get(key)}:
                    return marks
            if item.get("role") == "assistant":  # clients mark only their newest messages
                break
        return {}


def blocks_of(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def without_client_marks(item: Json) -> Json:
    item = _unmarked(item)
    for key in ("content", "output"):
        if isinstance(item.get(key), list):
            item = {**item, key: [_unmarked(block) for block in item[key]]}
    return item


def _unmarked(holder: Any) -> Any:
    if isinstance(holder, dict) and not holder.keys().isdisjoint(CACHE_MARKS):
        return {key: value for key, value in holder.items() if key not in CACHE_MARKS}
    return holder


def _meaning(item: Json) -> Json:
    """Clients move their cache marks, and write a lone text block as a string once it has lost its mark."""
    item = without_client_marks(item)
    match item.get("content"):
        case [{"type": "text", "text": str(text), **others}] if not others:
            return {**item, "content": text}
    return item


def _is_system(item: Json) -> bool:
    return item.get("role") in ("system", "developer")


def changes_tools(item: Json) -> bool:
    if item.get("role") == "system":
        return any(block.get("type") in ("tool_addition", "tool_removal") for block in blocks_of(item.get("content")))
    return item.get("type") == "additional_tools"


def is_reply(item: Json) -> bool:
    kind = str(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")
