"""Keeps an engine in step with a framework that hands over its whole history before each model call."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.engine.engine import Engine
from ppe_eval.trace.events import ToolCall


class Mirror:
    def __init__(self, engine: Engine, convert: Callable[[Any], Any] = lambda message: message) -> None:
        self.engine = engine
        self._convert = convert  # a framework's message, into one that the engine takes
        self._lock = threading.Lock()  # frameworks run parallel tool calls in threads

    def request(self, history: Sequence[Any], format: str) -> dict[str, Any]:
        """Add what is new in `history`, and return the request."""
        count, digest = self.engine.mirrored
        if count and (count > len(history) or digest != self._digest(history[0], history[count - 1])):
            raise InputError(
                "this history does not continue the one that the engine holds: "
                "use one engine for each conversation, and pass the whole conversation each time"
            )
        if count < len(history):
            self.engine.add([self._convert(message) for message in history[count:]])
            self.engine.mirrored = len(history), self._digest(history[0], history[-1])
        return self.engine.request(format)

    def answer(self, call: ToolCall) -> str | None:
        with self._lock:
            result = self.engine.answer(call)
        return result.text if result else None

    def learn(self, input_tokens: int) -> None:
        """Take in what the provider counted for the latest request."""
        self.engine.report_usage(input_tokens)

    def _digest(self, *messages: Any) -> str:
        events = wire.parse([self._convert(message) for message in messages])
        said = [(event.role, event.call_id, event.plain_text) for event in events]
        return hashlib.sha256(ascii(said).encode()).hexdigest()
