"""What every way of reaching a model shares: a request is redacted, and is never asked twice."""

import hashlib
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import redact_data
from ppe_eval.cost import PriceModel
from ppe_eval.models import faults
from ppe_eval.models.account import Account
from ppe_eval.models.threads import KeyLocks
from ppe_eval.trace.events import Event, Usage
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire.common import Json

COUNT_MARGIN = 1.25  # a provider may count this much more than we expect
HOSTED_OUTPUT = 4096  # for a short answer, with the thinking that strong models do first


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    max_tokens: int
    body: bytes  # as it leaves this program
    key: bytes  # the same for the same request, in any run


@dataclass(frozen=True)
class Reply:
    event: Event
    usage: Usage = field(default_factory=Usage)  # of the original call, when `cached`; all 0 if it is unknown
    error: str | None = None  # refused, cut off, timed out, truncated ...: neither a pass nor a failure
    cached: bool = False


class Client(ABC):
    """Safe to share between threads."""

    note: str | None = None  # what a reader of the results must know about how this model is asked

    def __init__(self, name: str, destination: str, prices: PriceModel, account: Account, redact: bool) -> None:
        self.name = name
        self.destination = destination  # where requests go, in words for the user
        self.prices = prices
        self.account = account
        self.redact = redact
        self.output_limit = account.limits.max_output or HOSTED_OUTPUT
        self._locks = KeyLocks()

    def complete(self, prompt: Prompt, max_tokens: int, repeat: int = 0) -> Reply:
        """Each `repeat` is a sample of its own.

        Raises Pending if the answer will come in a later run, and another PpeError if this run must stop.
        """
        request = self.request(prompt, max_tokens, repeat)
        with self._locks.one_at_a_time(request.key):  # an identical request under way will save its reply
            return self.saved_reply(request) or self.ask(request)

    @abstractmethod
    def request(self, prompt: Prompt, max_tokens: int, repeat: int) -> Request: ...

    @abstractmethod
    def saved_reply(self, request: Request) -> Reply | None: ...

    @abstractmethod
    def ask(self, request: Request) -> Reply: ...

    def expected_usage(self, prompt: Prompt, output: int) -> Usage:
        """The call in the model's own tokens, if the provider's cache saves nothing."""
        return Usage(cache_write=math.ceil(prompt.tokens * self.prices.token_scale), output=output)

    def safe_to_send(self, rendered: Json) -> Json:
        return redact_data(rendered) if self.redact else rendered


def digest(kind: str, repeat: int, body: bytes) -> bytes:
    return hashlib.sha256(f"{kind} {repeat} ".encode() + body).digest()


def read_reply(data: Json, format: str, request: Request) -> Reply:
    """A provider's reply, with the reason if it cannot be graded."""
    if not faults.has_usable_counts(data, format):
        data = {name: value for name, value in data.items() if name != "usage"}
    try:
        event = wire.parse(data)[-1]
        usage = event.usage or Usage()
        ending = faults.bad_ending(data, format, usage, request.max_tokens)
    except (InputError, AttributeError, LookupError, TypeError):
        return Reply(Event("assistant"), error=f"unreadable reply: not in the {format} format")
    return Reply(with_defined_names(event, request.prompt), usage, ending or faults.truncation(request.prompt, usage))


def with_defined_names(reply: Event, prompt: Prompt) -> Event:
    """Each call under its tool's name as it was defined, which a provider may not have allowed."""
    if not reply.calls:
        return reply
    names = {wire.tool_name(name): name for name, _, _ in map(wire.tool_spec, prompt.tools)}
    return replace(reply, calls=tuple(replace(call, name=names.get(call.name, call.name)) for call in reply.calls))
