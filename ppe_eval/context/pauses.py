"""Picks the prompt cache's lifetime from the pauses that a session has had."""

from dataclasses import astuple, dataclass
from typing import Any

from ppe_eval.context.context import Context
from ppe_eval.trace.events import Event

SHORT, LONG = 300, 3600  # seconds
READ_PRICE, SHORT_WRITE_PRICE, LONG_WRITE_PRICE = 0.1, 1.25, 2.0  # Anthropic's, against plain input


@dataclass
class Pauses:
    """The long lifetime makes every write dearer, and saves writing the request again after a pause that it spans."""

    _now: float | None = None
    _last_request_at: float | None = None
    _last_tokens: int = 0
    _last_rounds: int = 0
    _saving: float = 0.0  # what the long lifetime would have saved so far, in tokens of plain input

    def observe(self, event: Event) -> None:
        self._now = event.at or self._now

    def cheapest_lifetime(self, context: Context) -> float:
        """Call it for each request, from `Strategy.cache_lifetime`."""
        tokens = context.prefix_tokens + context.view.tokens
        pause = self._now - self._last_request_at if self._now and self._last_request_at else 0
        was_edited = context.tally.rounds > self._last_rounds
        reused = 0 if pause > LONG else min(tokens, context.prefix_tokens if was_edited else self._last_tokens)
        self._saving -= (tokens - reused) * (LONG_WRITE_PRICE - SHORT_WRITE_PRICE)
        if pause > SHORT:
            self._saving += reused * (SHORT_WRITE_PRICE - READ_PRICE)
        self._last_request_at, self._last_tokens, self._last_rounds = self._now, tokens, context.tally.rounds
        return LONG if self._saving > 0 else SHORT

    def checkpoint(self) -> list[Any]:
        return list(astuple(self))

    def restore(self, data: list[Any]) -> None:
        self._now, self._last_request_at, self._last_tokens, self._last_rounds, self._saving = data
