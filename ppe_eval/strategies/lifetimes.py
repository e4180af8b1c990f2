"""The prompt cache's lifetime in a strategy's name: a modifier for most, and the setting `idle` for `ppe`."""

import re

from ppe_eval.strategies import describe
from ppe_eval.wire.anthropic import LONG_LIFETIME, SHORT_LIFETIME

_CACHE_MODIFIERS = ("+long-cache", "+cheapest-cache")


def cache_variants(strategy: str) -> list[str]:
    """With a cache of five minutes, of an hour, and of whichever the session's pauses favour; or as it was given."""
    if "idle=" in strategy or any(modifier in strategy for modifier in _CACHE_MODIFIERS):
        return [strategy]
    if describe(strategy).takes_modifiers:
        return [strategy, *(strategy + modifier for modifier in _CACHE_MODIFIERS)]
    return [_with_idle(strategy, SHORT_LIFETIME), _with_idle(strategy, LONG_LIFETIME), strategy]


def without_lifetime(strategy: str) -> str:
    return re.sub(r"\+(long|cheapest)-cache|[:,]idle=[\d.]+(?!,|[\d.])|idle=[\d.]+,", "", strategy)


def as_wrapped(strategy: str, lifetime: float) -> str:
    """The strategy as the proxy runs it, which leaves the cache's lifetime, in seconds, to the agent."""
    bare = without_lifetime(strategy)
    return bare if describe(bare).takes_modifiers else _with_idle(bare, round(lifetime))


def _with_idle(strategy: str, seconds: int) -> str:
    settings, plus, modifiers = strategy.partition("+")
    return f"{settings}{',' if ':' in settings else ':'}idle={seconds}{plus}{modifiers}"
