"""Prices by the token, from genai-prices on a fixed date."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

# Some prices change by date or by hour, and a run must repeat.
PRICE_DATE = datetime(2027, 1, 1, 12, tzinfo=UTC)


@dataclass(frozen=True)
class Rates:
    """USD per million tokens, for a prompt of more than `above` tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_long: float
    above: int = 0

    @classmethod
    def of(
        cls,
        input: float,
        output: float,
        cache_read: float | None = None,
        cache_write: float | None = None,
        cache_write_long: float | None = None,
        above: int = 0,
    ) -> "Rates":
        """Tokens with no rate of their own are billed as plain input."""
        read = input if cache_read is None else cache_read
        write = input if cache_write is None else cache_write
        return cls(input, output, read, write, write if cache_write_long is None else cache_write_long, above)

    def times(self, factor: float) -> "Rates":
        cached = (self.cache_read * factor, self.cache_write * factor, self.cache_write_long * factor)
        return Rates(self.input * factor, self.output * factor, *cached, self.above)

    def usd(self, plain: int, read: int, written: int, written_long: int, output: int) -> float:
        """`written_long` is the part of `written` with the longer lifetime."""
        writes = (written - written_long) * self.cache_write + written_long * self.cache_write_long
        return (plain * self.input + read * self.cache_read + writes + output * self.output) / 1e6


def listed(name: str, provider: str | None) -> tuple[tuple[Rates, ...], int | None]:
    """A model's rates, by rising prompt size, and its context window. No rates means that its price is unknown."""
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(), name, provider_id=provider, genai_request_timestamp=PRICE_DATE)
    except LookupError:
        return (), None
    keys = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
    prices = [getattr(found.model_price, key) for key in keys]
    if prices[0] is None or prices[1] is None:
        return (), found.model.context_window
    starts = sorted({0, *(tier.start for price in prices for tier in getattr(price, "tiers", ()))})
    rates = tuple(Rates.of(*(_rate(price, start) for price in prices), above=start) for start in starts)  # type: ignore[misc]
    return rates, found.model.context_window


def _rate(price: Any, above: int) -> Any:
    if price is None:
        return None
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= above]
    return float(reached[-1] if reached else getattr(price, "base", price))
