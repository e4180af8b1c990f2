"""Picks the prompt cache's lifetime from the pauses that a session has had."""

from dataclasses import astuple, dataclass
from typing import Any

from ppe_eval.context.context import Context
from ppe_eval.trace.events import Event
from ppe_eval.wire.anthropic import LONG_LIFETIME, SHORT_LIFETIME

READ_PRICE, SHORT_WRITE_PRICE, LONG_WRITE_PRICE = 0.1, 1.25, 2.0  # Anthropic's, against plain input
# A session starts out as if it had had so many requests like those of real sessions.
USUAL_REQUESTS = 100
USUAL_PAUSE_RATE = 0.025  # pauses that only the long lifetime spans, for each request
USUAL_WRITE = 1500  # tokens for each request: about 1,000 new ones, and a share of what edits write again
USUAL_SIZE = 100_000  # tokens that a request grows to, if the budget allows twice as many


@dataclass
class Pauses:
    """The long lifetime makes every write dearer, and saves writing the request again after a pause that it spans."""

    _now: float | None = None
    _last_request_at: float | None = None
    _last_tokens: int = 0
    _last_rounds: int = 0
    _pauses: float = USUAL_REQUESTS * USUAL_PAUSE_RATE
    _written: int = USUAL_REQUESTS * USUAL_WRITE  # tokens that either lifetime would have written
    _lifetime: float = SHORT_LIFETIME

    def observe(self, event: Event) -> None:
        self._now = event.at or self._now

    def cheapest_lifetime(self, context: Context) -> float:
        """Call it for each request, from `Strategy.cache_lifetime`."""
        tokens = context.prefix_tokens + context.view.tokens
        pause = self._now - self._last_request_at if self._now and self._last_request_at else 0
        starts_anew = pause > LONG_LIFETIME or context.tally.rounds > self._last_rounds or not self._last_tokens
        self._pauses += SHORT_LIFETIME < pause <= LONG_LIFETIME
        self._written += context.view.tokens if starts_anew else max(tokens - self._last_tokens, 0)
        self._last_request_at, self._last_tokens, self._last_rounds = self._now, tokens, context.tally.rounds

        expected_size = max(tokens, min(context.budget / 2, USUAL_SIZE))
        saving = self._pauses * expected_size * (SHORT_WRITE_PRICE - READ_PRICE)
        if self._now is None or saving < self._written * (LONG_WRITE_PRICE - SHORT_WRITE_PRICE):
            self._lifetime = SHORT_LIFETIME
        elif (
            starts_anew or pause > SHORT_LIFETIME
        ):  # raising it writes the whole request again, so wait until that is due
            self._lifetime = LONG_LIFETIME
        return self._lifetime

    def checkpoint(self) -> list[Any]:
        return list(astuple(self))

    def restore(self, data: list[Any]) -> None:
        Pauses.__init__(self, *data)
