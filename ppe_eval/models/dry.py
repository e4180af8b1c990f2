"""A client that sends nothing and adds up what it would have sent."""

import threading

from pydantic import BaseModel

from ppe_eval.models.client import Client, Reply, Request
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Prompt

USED_SHARE = 1 / 8  # of the output limit: a guess at a reply's length


class Estimate(BaseModel):
    """What a run would send to one model."""

    model: str
    url: str
    calls: int = 0
    cached_calls: int = 0  # answered in an earlier run, so in none of the other figures
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None  # if the provider's cache saves nothing; None for a model with no listed price
    note: str | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def sentence(self) -> str:
        price = "price unknown" if self.cost_usd is None else f"${self.cost_usd:,.2f} before the provider's cache"
        known = f" {self.cached_calls:,} more are answered already." if self.cached_calls else ""
        known += f" {self.note}" if self.note else ""
        return f"To {self.url} ({self.model}): {self.calls:,} calls, about {self.tokens:,} tokens, {price}.{known}"


class DryClient(Client):
    """Gives a saved reply where there is one, and otherwise an empty one."""

    def __init__(self, real: Client) -> None:
        super().__init__(real.name, real.destination, real.prices, real.account, real.redact)
        self.output_limit, self.note = real.output_limit, real.note
        cost_usd = 0.0 if real.prices.rates else None
        self.estimate = Estimate(model=real.name, url=real.destination, cost_usd=cost_usd, note=real.note)
        self._real = real
        self._counted: set[bytes] = set()
        self._lock = threading.Lock()

    def request(self, prompt: Prompt, max_tokens: int, repeat: int) -> Request:
        return self._real.request(prompt, max_tokens, repeat)

    def saved_reply(self, request: Request) -> Reply | None:
        reply = self._real.saved_reply(request)
        with self._lock:
            if reply and request.key not in self._counted:
                self._counted.add(request.key)
                self.estimate.cached_calls += 1
        return reply

    def ask(self, request: Request) -> Reply:
        usage, estimate = self.expected_usage(request.prompt, round(request.max_tokens * USED_SHARE)), self.estimate
        with self._lock:
            if request.key not in self._counted:
                self._counted.add(request.key)
                estimate.calls += 1
                estimate.input_tokens += usage.prompt
                estimate.output_tokens += usage.output
                if estimate.cost_usd is not None:
                    estimate.cost_usd += self.prices.usd(usage) or 0.0
        return Reply(Event("assistant"))
