"""One model call through the proxy, and what all of them came to."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.cost import PriceModel, price_model
from ppe_eval.trace.events import Event, Usage
from ppe_eval.trace.session import FAST_MODE


@dataclass
class ModelCall:
    """Sizes are the proxy's own counts, in o200k. `usage` is the provider's."""

    format: str
    body: dict[str, Any]  # as it is sent upstream
    original_tokens: int  # the client's request
    sent_tokens: int
    outgrew: bool  # the client's request is over the budget
    rewritten: bool = False
    fell_back: str | None = None  # why the whole history was sent, although it is over the budget
    previous_tokens: int = 0  # the client's previous request in this conversation
    pause: float = 0.0  # seconds since that one
    cache_lifetime: float = 0.0  # seconds that the client's cache marks ask for
    status: int | None = None  # None until the provider answers
    usage: Usage | None = None
    reply: Event | None = None

    @property
    def model(self) -> str:
        """Its name, as prices are listed."""
        return str(self.body.get("model") or "") + FAST_MODE * (self.body.get("speed") == "fast")


@dataclass
class ProxyTotals:
    """Tokens and costs cover the calls whose usage is known. A cost is None once a model's price is unknown."""

    calls: int = 0
    rewritten: int = 0
    fell_back: int = 0
    errors: int = 0  # calls that the provider turned down
    calls_without_usage: int = 0
    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = 0.0
    simulated_usage: Usage = field(default_factory=Usage)
    simulated_cost_usd: float | None = 0.0

    def add(self, call: ModelCall) -> None:
        self.calls += 1
        self.rewritten += call.rewritten
        self.fell_back += call.fell_back is not None
        if call.status is not None and call.status >= 400:
            self.errors += 1
        elif call.usage is None:
            self.calls_without_usage += 1
        else:
            model = _priced(call.model)
            simulated = _usage_without_proxy(call, call.usage, model) if call.rewritten else call.usage
            self.usage += call.usage
            self.simulated_usage += simulated
            self.cost_usd = _sum(self.cost_usd, model.usd(call.usage))
            self.simulated_cost_usd = _sum(self.simulated_cost_usd, model.usd(simulated))

    def document(self) -> dict[str, Any]:
        return asdict(self)


def _priced(name: str) -> PriceModel:
    try:
        return price_model(name)
    except InputError:  # the user's own price file is faulty, so the cost is unknown
        return PriceModel(name)


def _sum(total: float | None, amount: float | None) -> float | None:
    return None if total is None or amount is None else total + amount


def _usage_without_proxy(call: ModelCall, measured: Usage, model: PriceModel) -> Usage:
    """The client's own request, as far as the model's window holds it, with all of the one before it cached."""
    scale = measured.prompt / max(call.sent_tokens, 1)
    prompt = round(call.original_tokens * scale)
    is_warm = model.cache != "none" and call.pause <= max(call.cache_lifetime, model.lifetime)
    fresh = max(prompt - round(call.previous_tokens * scale), 0) if is_warm else prompt
    prompt = min(prompt, model.window or prompt)
    fresh = min(fresh, prompt)
    written = fresh if measured.cache_write else 0
    written_long = written if measured.cache_write_long else 0
    return replace(
        measured, input=fresh - written, cache_read=prompt - fresh, cache_write=written, cache_write_long=written_long
    )
