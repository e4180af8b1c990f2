"""Tells a usable reply from an error, and an error that will pass from one that ends the run."""

import json
import math
import re
from dataclasses import dataclass
from typing import Literal

from ppe_eval.base.redact import redact
from ppe_eval.models.endpoint import DROPPED, TIMED_OUT, UNREACHABLE, Endpoint, Exchange
from ppe_eval.trace.events import Usage
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire.common import ANTHROPIC, CHAT, Json

REFUSED, CUT_OFF = "refused", "cut off"
LONGEST_WAIT = 120  # seconds; a longer wait is a quota, not a rate limit
QUOTED_CHARACTERS = 300  # of the words with which a server or a program fails
_NO_QUOTA = re.compile(r"quota|credit balance|spend(ing)? (limit|cap)|usage limits?|billing|per day|daily", re.I)
_RATE_LIMIT = re.compile(r"rate.?limit|overloaded|too many requests", re.I)
TOO_LONG = re.compile(r"too long|too large|context[ _](length|size|window)", re.I)
_ENDINGS = {
    "refusal": REFUSED,
    "content_filter": REFUSED,
    "max_tokens": CUT_OFF,
    "max_output_tokens": CUT_OFF,
    "length": CUT_OFF,
    "model_context_window_exceeded": CUT_OFF,
    "pause_turn": CUT_OFF,
    "schema_enforcement_failed": "unusable reply",
}
_LEAST_READ = 0.7  # of what was sent: tokenizers differ by less, and a server that drops the start by more
_LEAST_MISSING = 256


@dataclass(frozen=True)
class Fault:
    """A failed attempt at a call, and what to do next."""

    message: str
    then: Literal["retry", "give up", "stop"]
    wait: float | None = None  # what the server asked for
    maybe_billed: bool = False
    is_rejection: bool = False  # the server calls the request invalid, and not because of its size


def read_exchange(exchange: Exchange, endpoint: Endpoint) -> Json | Fault:
    """The reply's JSON, or what went wrong."""
    if exchange.status == 0:
        then: Literal["retry", "give up"] = "give up" if exchange.text == TIMED_OUT else "retry"
        return Fault(exchange.text, then, maybe_billed=exchange.text in (TIMED_OUT, DROPPED))
    try:
        body = json.loads(exchange.text)
    except (ValueError, RecursionError):
        body = None
    if exchange.status < 300 and isinstance(body, dict) and not body.get("error"):
        return body
    return _http_fault(exchange, endpoint, body)


def _http_fault(exchange: Exchange, endpoint: Endpoint, body: object) -> Fault:
    status, wait = exchange.status, _retry_after(exchange.headers)
    if status in (401, 403):  # the server's own words are left out, as they can quote part of the key
        return Fault(f"{endpoint.url} refused the API key (HTTP {status}): check {endpoint.key_variable}", "stop")
    error = body.get("error") if isinstance(body, dict) else None
    said = redact(str(error.get("message") or error if isinstance(error, dict) else error or exchange.text))
    message = f"HTTP {status}: {' '.join(said.split())[:QUOTED_CHARACTERS]!a}"
    if status in (404, 405):
        return Fault(f"{endpoint.url} has no such model or API ({message}): check the model and the base URL", "stop")
    if status == 402 or (wait or 0) > LONGEST_WAIT or (wait is None and _is_quota(status, exchange.text)):
        return Fault(f"the quota at {endpoint.url} is used up ({message}). Run again later to go on", "stop")
    if status in (408, 409, 429) or status >= 500 or (status < 300 and _RATE_LIMIT.search(exchange.text)):
        return Fault(message, "retry", wait)
    is_rejection = status in (400, 422) and not TOO_LONG.search(exchange.text)
    return Fault(message, "give up", maybe_billed=status < 300 and not error, is_rejection=is_rejection)


def _is_quota(status: int, text: str) -> bool:
    if status == 400:  # such a message can quote the request, so only the provider's own phrases count
        return "credit balance is too low" in text or "API usage limits" in text
    return status in (200, 429) and bool(_NO_QUOTA.search(text)) and "per minute" not in text


def _retry_after(headers: dict[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            wait = float(headers[name]) * seconds
        except (KeyError, ValueError):
            continue
        if not math.isnan(wait):
            return max(wait, 0)
    return None


def is_unreachable(fault: Fault) -> bool:
    return fault.message == UNREACHABLE


def has_usable_counts(reply: Json, format: str) -> bool:
    """Whether the input and the output are both counted, and no count of tokens is impossible."""
    usage = reply.get("usage")
    required = ("prompt_tokens", "completion_tokens") if format == CHAT else ("input_tokens", "output_tokens")
    return isinstance(usage, dict) and all(usage.get(name) is not None for name in required) and _are_counts(usage)


def _are_counts(usage: Json) -> bool:
    for name, value in usage.items():
        if isinstance(value, dict) and not _are_counts(value):
            return False
        if name.endswith("_tokens") and value is not None and (type(value) is not int or value < 0):
            return False
    return True


def bad_ending(reply: Json, format: str, usage: Usage, max_tokens: int) -> str | None:
    """Why a reply that arrived whole cannot be graded, if it cannot."""
    if format == ANTHROPIC:
        return _ENDINGS.get(reply.get("stop_reason", ""))
    if format == CHAT:
        choice = reply["choices"][0]
        return REFUSED if choice["message"].get("refusal") else _ENDINGS.get(choice.get("finish_reason"))
    if any(part.get("type") == "refusal" for item in reply["output"] for part in item.get("content") or ()):
        return REFUSED
    if reply.get("status", "completed") != "completed":
        return _ENDINGS.get((reply.get("incomplete_details") or {}).get("reason", ""), "unfinished reply")
    return CUT_OFF if usage.output >= max_tokens else None  # llama.cpp calls a cut-off reply completed


def truncation(prompt: Prompt, usage: Usage) -> str | None:
    """Some servers silently drop the start of a prompt that is larger than their window."""
    blocks = sum(block.tokens for message in prompt.messages for block in message.event.blocks)
    sent = prompt.tokens - blocks - (prompt.prefix_tokens // 2 if prompt.tools else 0)  # providers pack tools tighter
    if 0 < usage.prompt < min(_LEAST_READ * sent, sent - _LEAST_MISSING):
        return (
            f"truncated: the server read {usage.prompt:,} of about {prompt.tokens:,} tokens; is its window too small?"
        )
    return None
