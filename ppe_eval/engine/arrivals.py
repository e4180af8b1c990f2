"""Turns what a host hands to the engine into events."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.trace.events import Event, Origin, ToolCall

ANSWERED_BY_USER = "[The user answered this call in the next message.]"


def events_of(
    message: Any, origin: Origin | Callable[[str], Origin] | None, at: float | datetime | None, format: str | None
) -> list[Event]:
    if not callable(origin) and origin not in (None, "human", "injected"):
        raise InputError(f"origin must be 'human' or 'injected', or a function that gives one, not {origin!r}")
    if not (at is None or isinstance(at, datetime) or (isinstance(at, float | int) and math.isfinite(at))):
        raise InputError(f"at must be a datetime or seconds since the epoch, not {at!r}")
    seconds = at.timestamp() if isinstance(at, datetime) else at
    if isinstance(message, list | tuple) and any(isinstance(item, Event) for item in message):
        return [event for item in message for event in events_of(item, origin, at, format)]
    if seconds is None and not isinstance(message, Event):
        seconds = time.time()
    events = wire.parse(message, format, origin if callable(origin) else None)
    if isinstance(message, Event):
        events = events if seconds is None else [replace(message, at=seconds)]
    else:
        for event in events:  # new, and not yet shared; a copy would cost as much as the parsing
            object.__setattr__(event, "at", seconds)
    if origin == "human" and all(event.role == "tool" for event in events):
        stubs = [event.with_text(ANSWERED_BY_USER) for event in events]
        return stubs + [Event("user", event.text, aside=True, blocks=event.blocks, at=event.at) for event in events]
    if isinstance(origin, str):
        return [replace(event, origin=origin) if event.role == "user" else event for event in events]
    return events


def call_of(call: Any) -> ToolCall | None:
    """One tool call, from a `tool_use` block, a Chat tool call or a Responses item. None for any other block."""
    if isinstance(call, ToolCall):
        return call
    data = call.model_dump() if hasattr(call, "model_dump") else call
    if not isinstance(data, dict):
        raise InputError(f"expected a tool call, not {type(call).__name__}")
    if "function" in data:
        data = {"role": "assistant", "content": None, "tool_calls": [data]}
    elif data.get("type") == "tool_use":
        data = {"role": "assistant", "content": [data]}
    elif data.get("type") != "function_call":
        return None
    return next((found for event in wire.parse(data) for found in event.calls), None)
