"""All that pricing needs to know about one model: its rates, its cache and its tokenizer."""

import os
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ppe_eval.base.yaml import Strict, load_yaml
from ppe_eval.cost.prices import PRICE_DATE, Rates, listed
from ppe_eval.trace.events import Usage
from ppe_eval.trace.session import FAST_MODE
from ppe_eval.wire.anthropic import LONG_LIFETIME

DEFAULT_PRICE_MODEL = "claude-sonnet-5-6"
OVERRIDES_VARIABLE = "PPE_EVAL_MODELS"
Scheme = Literal["anthropic", "openai", "automatic", "none"]


@dataclass(frozen=True)
class PriceModel:
    name: str
    rates: tuple[Rates, ...] = ()  # by rising prompt size; empty when the price is unknown
    window: int | None = None
    cache: Scheme = "automatic"
    lifetime: float = 1800  # seconds that an unused cache entry lasts
    long_writes: bool = False  # whether writes are billed at the rate for the longer lifetime
    minimum: int = 1024  # the shortest prefix that is cached, in the model's tokens
    interval: int = 128  # an automatic cache holds prefixes in multiples of this
    token_scale: float = 1.0  # the model's tokens for each o200k token
    fast_factor: float | None = None  # fast mode's rates over the usual ones, where known

    def rates_for(self, prompt_tokens: int) -> Rates | None:
        for rates in reversed(self.rates):
            if prompt_tokens > rates.above or not rates.above:
                return rates
        return None

    def usd(self, usage: Usage) -> float | None:
        rates = self.rates_for(usage.prompt)
        if rates is None:
            return None
        return rates.usd(usage.input, usage.cache_read, usage.cache_write, usage.cache_write_long, usage.output)

    def with_long_cache(self) -> "PriceModel":
        """For a harness that buys Anthropic's longer cache lifetime."""
        return replace(self, lifetime=LONG_LIFETIME, long_writes=True)

    def record(self) -> dict[str, Any]:
        """What a results file must hold for its costs to be repeated."""
        return {**asdict(self), "priced_on": f"{PRICE_DATE:%Y-%m-%d}", "genai_prices": version("genai-prices")}


class _Prices(Strict):
    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cache_read: float | None = Field(None, ge=0, allow_inf_nan=False)
    cache_write: float | None = Field(None, ge=0, allow_inf_nan=False)
    cache_write_long: float | None = Field(None, ge=0, allow_inf_nan=False)


class _ModelFacts(Strict):
    match: list[str]
    prices: _Prices | None = None
    window: int | None = Field(None, gt=0)
    cache: Scheme | None = None
    lifetime: float | None = Field(None, gt=0, allow_inf_nan=False)
    long_writes: bool | None = None
    long_write_factor: float | None = Field(None, gt=0, allow_inf_nan=False)  # times the input rate
    minimum: int | None = Field(None, ge=0)
    interval: int | None = Field(None, gt=0)
    fast_factor: float | None = Field(None, gt=0, allow_inf_nan=False)
    token_scale: float | None = Field(None, gt=0, le=100)


class _FactsFile(Strict):
    models: list[_ModelFacts]


def price_model(name: str) -> PriceModel:
    """Look up `NAME` or `PROVIDER/NAME`. A model that nobody lists has no rates."""
    return _resolve(name, os.environ.get(OVERRIDES_VARIABLE))


def price(model: str | None, usage: Usage) -> float | None:
    """What one call cost in USD, or None if the price is unknown. Rates depend on its size, so never pass a total."""
    return price_model(model).usd(usage) if model else None


@cache
def _resolve(name: str, overrides: str | None) -> PriceModel:
    if name.endswith(FAST_MODE):
        usual = _resolve(name.removesuffix(FAST_MODE), overrides)
        fast = tuple(tier.times(usual.fast_factor) for tier in usual.rates) if usual.fast_factor else ()
        return replace(usual, name=name, rates=fast)
    provider, _, bare = name.lower().partition("/") if "/" in name else ("", "", name.lower())
    rates, window = listed(bare, provider.removesuffix("-chat") or None)
    facts: dict[str, Any] = {"rates": rates, "window": window}
    forms = {name.lower(), bare, bare.rpartition("/")[2]}
    forms |= {form.replace(".", "-") for form in forms if "claude" in form}  # gateways write claude-haiku-4.5
    for entry in _entries(overrides):
        if any(fnmatchcase(form, pattern.lower()) for pattern in entry.match for form in forms):
            facts |= entry.model_dump(exclude={"match", "prices", "long_write_factor"}, exclude_none=True)
            if entry.prices:
                facts["rates"] = (Rates.of(**entry.prices.model_dump()),)
            if factor := entry.long_write_factor:
                facts["rates"] = tuple(replace(tier, cache_write_long=tier.input * factor) for tier in facts["rates"])
    return PriceModel(name, **facts)


@cache
def _entries(overrides: str | None) -> list[_ModelFacts]:
    paths = [Path(__file__).with_name("models.yaml"), *([Path(overrides)] if overrides else [])]
    return [entry for path in paths for entry in load_yaml(_FactsFile, path).models]
