"""What a replayed session would have cost, one request at a time."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from ppe_eval.cost.caches import CACHES
from ppe_eval.cost.model import DEFAULT_PRICE_MODEL, PriceModel, price_model
from ppe_eval.trace.prompt import Prompt

REFETCH_CALL_TOKENS = 60  # a reply that only calls a tool


class SideCallSize(Protocol):
    """Another call made for this request. A warm one's `input` counts the whole request that it extends."""

    @property
    def input(self) -> int: ...
    @property
    def output(self) -> int: ...
    @property
    def warm(self) -> bool: ...


class StepCost(NamedTuple):
    """The agent's request in the priced model's own tokens. An amount is None when the price is unknown."""

    input: int  # neither read from the cache nor written to it
    cache_read: int
    cache_write: int
    agent_usd: float | None
    writer_usd: float | None


class CostMeter:
    """Prices one session under one strategy. Sizes that go in are in o200k tokens."""

    def __init__(self, model: PriceModel | str = DEFAULT_PRICE_MODEL) -> None:
        self.model = price_model(model) if isinstance(model, str) else model
        self._cache = CACHES[self.model.cache](self.model)
        self._start: float | None = None
        self._now = 0.0
        self._sent = 0

    def request(
        self, prompt: Prompt, at: float | None = None, output_tokens: int = 0, side_calls: Iterable[SideCallSize] = ()
    ) -> StepCost:
        """Price the request sent at `at`, after the side calls that prepared it. With no `at`, no time has passed."""
        if at is not None:
            if self._start is None:
                self._start = at
            self._now = max(self._now, at - self._start)
        writer_usd = 0.0
        for call in side_calls:
            size = self._scaled(call.input)
            read = min(self._cache.extend(self._now), size) if call.warm else 0
            writer_usd += self._usd(size - read, read, 0, self._scaled(call.output))
        read, written = self._cache.send(prompt, self._now)
        self._sent = self._scaled(prompt.tokens)
        plain = self._sent - read - written
        if not self.model.rates:
            return StepCost(plain, read, written, None, None)
        return StepCost(plain, read, written, self._usd(plain, read, written, self._scaled(output_tokens)), writer_usd)

    def refetch_usd(self, tokens: int) -> float | None:
        """An estimate of one more round trip after the last request, to fetch `tokens` again. It changes nothing."""
        if not self.model.rates:
            return None
        call = self._scaled(REFETCH_CALL_TOKENS)
        fetched = call + self._scaled(tokens)
        if self.model.cache == "none" or self._sent < self.model.minimum:
            return self._usd(self._sent + fetched, 0, 0, call)
        return self._usd(0, self._sent, fetched, call)

    def _scaled(self, tokens: int) -> int:
        return round(tokens * self.model.token_scale)

    def _usd(self, plain: int, read: int, written: int, output: int) -> float:
        rates = self.model.rates_for(plain + read + written)
        is_long = self.model.long_writes or self._cache.is_long
        return rates.usd(plain, read, written, written if is_long else 0, output) if rates else 0.0
