"""Keeps an engine in step with a framework that hands over its whole history before each model call."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.engine.engine import Engine
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.prompt import Prompt


class Mirror:
    """Adds to an engine whatever is new in a history. `read` takes a message and its position, and gives its events."""

    def __init__(self, engine: Engine, read: Callable[[Any, int], list[Event]]) -> None:
        self.engine = engine
        self._read = read
        self._lock = threading.Lock()  # frameworks run parallel tool calls in threads

    def is_continued_by(self, history: Sequence[Any]) -> bool:
        count, digest = self.engine.mirrored
        return not count or (count <= len(history) and digest == self._digest(history, count))

    def prompt(self, history: Sequence[Any]) -> Prompt:
        """Add what is new in `history`, and return the request."""
        if not self.is_continued_by(history):
            raise InputError(
                "this history does not continue the one that the engine holds: use one engine for each conversation "
                "(in LangChain, a thread_id), and pass the whole conversation each time"
            )
        count = self.engine.mirrored[0]
        if count < len(history):
            events = [
                event for position in range(count, len(history)) for event in self._read(history[position], position)
            ]
            self.engine.add(events, at=time.time())
            self.engine.mirrored = (len(history), self._digest(history, len(history)))
        return self.engine.prompt()

    def answer(self, call: ToolCall) -> Event | None:
        with self._lock:
            return self.engine.answer(call)

    def learn(self, input_tokens: int) -> None:
        """Take in what the provider counted for the latest request."""
        self.engine.report_usage(input_tokens)

    def _digest(self, history: Sequence[Any], count: int) -> str:
        events = [event for position in (0, count - 1) for event in self._read(history[position], position)]
        said = [(event.role, event.call_id, event.plain_text) for event in events]
        return hashlib.sha256(ascii(said).encode()).hexdigest()
