"""One model behind one call: redacted, cached, within the run's limits, and retried when that can help."""

import hashlib
import json
import math
import random
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import redact_data
from ppe_eval.cost import price_model
from ppe_eval.models import faults
from ppe_eval.models.account import Account, Reservation
from ppe_eval.models.endpoint import Endpoint
from ppe_eval.models.faults import Fault
from ppe_eval.models.threads import KeyLocks
from ppe_eval.trace.events import Event, Usage
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire.common import Json

COUNT_MARGIN = 1.25  # a provider may count this much more than we expect
HIDDEN_TOOL_TOKENS = 600  # the instructions that a provider adds when there are tools
FIRST_WAIT, LONGEST_BACK_OFF = 0.5, 30.0
HOSTED_OUTPUT, LOCAL_OUTPUT = 4096, 512  # a small model that rambles would take minutes to reach the first
FAULTS_IN_A_ROW = 100  # of the kinds that should pass: by then they will not
CONNECT_RETRIES = 2  # for a server that has never answered
REJECTIONS_WITHOUT_AN_ANSWER = 5  # by then the fault is in what every request has, such as a parameter


@dataclass(frozen=True)
class Reply:
    event: Event
    usage: Usage = field(default_factory=Usage)  # of the original call, when `cached`; all 0 if it is unknown
    error: str | None = None  # refused, cut off, timed out, truncated ...: neither a pass nor a failure
    cached: bool = False


class Client:
    """Safe to share between threads."""

    def __init__(self, name: str, endpoint: Endpoint, account: Account, redact: bool) -> None:
        self.name = name
        self.endpoint = endpoint
        self.account = account
        self.prices = price_model(name)
        self.redact = redact
        self._locks = KeyLocks()
        self._has_answered = False
        self._faults_in_a_row = 0
        self._rejections = 0

    @property
    def output_limit(self) -> int:
        """The tokens to allow for a short answer, with the thinking that hosted models do first."""
        return self.account.limits.max_output or (HOSTED_OUTPUT if self.prices.rates else LOCAL_OUTPUT)

    def complete(self, prompt: Prompt, max_tokens: int, repeat: int = 0) -> Reply:
        """Each `repeat` is a sample of its own. Raises PpeError when the run must stop: a cap, the key, the quota."""
        body, key = self._request(prompt, max_tokens, repeat)
        with self._locks.one_at_a_time(key):  # an identical request under way will leave its reply in the cache
            if reply := self._from_cache(key, prompt):
                self._has_answered = True
                return reply
            with self._after_first_with_prefix(prompt):
                return self._send(body, key, prompt, max_tokens)

    def expected_usage(self, prompt: Prompt, output: int) -> Usage:
        """The call in the model's own tokens, if the provider's cache saves nothing."""
        return Usage(cache_write=math.ceil(prompt.tokens * self.prices.token_scale), output=output)

    def _request(self, prompt: Prompt, max_tokens: int, repeat: int) -> tuple[bytes, bytes]:
        endpoint = self.endpoint
        request = wire.render(prompt, endpoint.format)
        body = endpoint.body(redact_data(request) if self.redact else request, max_tokens)
        return body, hashlib.sha256(f"{endpoint.format} {endpoint.url} {repeat} ".encode() + body).digest()

    def _from_cache(self, key: bytes, prompt: Prompt) -> Reply | None:
        stored = self.account.cache.get(key)
        return None if stored is None else replace(_parse(json.loads(stored), prompt), cached=True)

    def _after_first_with_prefix(self, prompt: Prompt) -> AbstractContextManager[None]:
        """Requests that start at the same time all miss the provider's cache, so one of them writes it first."""
        shared = prompt.messages[:-1]
        if prompt.prefix_tokens + sum(message.tokens for message in shared) < self.prices.minimum:
            return nullcontext()
        return self._locks.first_alone((prompt.system, prompt.prefix_tokens, *(item.event.text for item in shared)))

    def _send(self, body: bytes, key: bytes, prompt: Prompt, max_tokens: int) -> Reply:
        account = self.account
        most = self.expected_usage(prompt, 0).prompt * COUNT_MARGIN + HIDDEN_TOOL_TOKENS * bool(prompt.tools)
        worst = Usage(cache_write=math.ceil(most), output=max_tokens)
        attempt = 0
        while True:
            with account.reserve(self.prices, worst) as reservation:
                outcome = faults.read_exchange(self.endpoint.send(body), self.endpoint)
                if not isinstance(outcome, Fault):
                    self._has_answered, self._faults_in_a_row = True, 0
                    return self._accept(outcome, reservation, key, prompt, max_tokens)
                if not outcome.maybe_billed:
                    reservation.settle(Usage())
                if not self._back_off(outcome, attempt):
                    break
            attempt += 1
        if outcome.is_rejection:
            self._stop_if_all_are_rejected(outcome)
        return Reply(Event("assistant"), error=outcome.message)

    def _stop_if_all_are_rejected(self, fault: Fault) -> None:
        self._rejections += 1
        if self._has_answered or self._rejections < REJECTIONS_WITHOUT_AN_ANSWER:
            return
        self.account.wait_until_idle()  # a rejection comes back sooner than an answer
        if not self._has_answered:
            raise self.account.stop(f"{self.endpoint.url} rejects every request ({fault.message})")

    def _back_off(self, fault: Fault, attempt: int) -> bool:
        """Hold requests back if another attempt is due, and say whether it is."""
        account, retries = self.account, self.account.limits.retries
        if fault.then == "stop":
            raise account.stop(fault.message)
        if faults.is_unreachable(fault) and attempt >= (
            retries if self._has_answered else min(retries, CONNECT_RETRIES)
        ):
            raise account.stop(f"cannot reach {self.endpoint.url}: check the base URL, and that the server is up")
        self._faults_in_a_row += fault.then == "retry"
        if self._faults_in_a_row >= FAULTS_IN_A_ROW:
            raise account.stop(f"{self.endpoint.url} keeps failing ({fault.message}). Run again later to go on")
        if fault.then == "give up" or attempt >= retries:
            return False
        back_off = min(FIRST_WAIT * 2 ** min(attempt, 10), LONGEST_BACK_OFF) * random.uniform(0.75, 1)
        account.pause(back_off if fault.wait is None else fault.wait)
        return True

    def _accept(self, data: Json, reservation: Reservation, key: bytes, prompt: Prompt, max_tokens: int) -> Reply:
        if not faults.has_usable_counts(data, self.endpoint.format):
            data = {name: value for name, value in data.items() if name != "usage"}
        try:
            reply = _parse(data, prompt)
            ending = faults.bad_ending(data, self.endpoint.format, reply.usage, max_tokens)
        except (InputError, AttributeError, LookupError, TypeError):
            return Reply(Event("assistant"), error=f"unreadable reply: not in the {self.endpoint.format} format")
        if reply.usage.prompt:
            reservation.settle(reply.usage)
        if error := ending or faults.truncation(prompt, reply.usage):
            return replace(reply, error=error)
        kept = {name: value for name, value in data.items() if name not in ("instructions", "tools")}  # our own text
        self.account.cache.put(key, json.dumps(kept))
        return reply


def _parse(data: Json, prompt: Prompt) -> Reply:
    """The reply, with each call under its tool's name as it was defined."""
    event = wire.parse(data)[-1]
    if event.calls:
        names = {wire.tool_name(name): name for name, _, _ in map(wire.tool_spec, prompt.tools)}
        event = replace(event, calls=tuple(replace(call, name=names.get(call.name, call.name)) for call in event.calls))
    return Reply(event, event.usage or Usage())


def connect(
    name: str, base_url: str | None = None, account: Account | None = None, redact: bool = True, need_key: bool = True
) -> Client:
    """A client for `provider/name`. Clients with one `account` share its caps; without one, default limits hold."""
    account = account or Account()
    endpoint = Endpoint(name, base_url, account.limits.timeout)
    if need_key:
        endpoint.require_key()
    return Client(name, endpoint, account, redact)
