"""A model behind a provider's API: cached, within the run's limits, and retried when that can help."""

import json
import math
import random
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from ppe_eval import wire
from ppe_eval.cost import price_model
from ppe_eval.models import faults
from ppe_eval.models.account import Account, Reservation
from ppe_eval.models.client import COUNT_MARGIN, Client, Reply, Request, digest, read_reply
from ppe_eval.models.endpoint import Endpoint
from ppe_eval.models.faults import Fault
from ppe_eval.trace.events import Event, Usage
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire.common import Json

HIDDEN_TOOL_TOKENS = 600  # the instructions that a provider adds when there are tools
FIRST_WAIT, LONGEST_BACK_OFF = 0.5, 30.0
FAULTS_IN_A_ROW = 100  # of the kinds that should pass: by then they will not
CONNECT_RETRIES = 2  # for a server that has never answered
REJECTIONS_WITHOUT_AN_ANSWER = 5  # by then the fault is in what every request has, such as a parameter
LOCAL_OUTPUT = 512  # a small model that rambles would take minutes to reach a hosted one's limit


class ApiClient(Client):
    def __init__(self, name: str, endpoint: Endpoint, account: Account, redact: bool) -> None:
        super().__init__(name, endpoint.url, price_model(name), account, redact)
        self.endpoint = endpoint
        if not self.prices.rates:
            self.output_limit = account.limits.max_output or LOCAL_OUTPUT
        self._has_answered = False
        self._faults_in_a_row = 0
        self._rejections = 0

    def request(self, prompt: Prompt, max_tokens: int, repeat: int) -> Request:
        endpoint = self.endpoint
        rendered = wire.render(prompt, endpoint.format, endpoint.model, copy=False)
        body = endpoint.body(self.safe_to_send(rendered), max_tokens)
        return Request(prompt, max_tokens, body, digest(f"{endpoint.format} {endpoint.url}", repeat, body))

    def saved_reply(self, request: Request) -> Reply | None:
        stored = self.account.cache.get(request.key)
        if stored is None:
            return None
        self._has_answered = True
        return replace(read_reply(json.loads(stored), self.endpoint.format, request), cached=True)

    def ask(self, request: Request) -> Reply:
        with self._after_first_with_prefix(request.prompt):
            return self._send(request)

    def _after_first_with_prefix(self, prompt: Prompt) -> AbstractContextManager[None]:
        """Requests that start at the same time all miss the provider's cache, so one of them writes it first."""
        shared = prompt.messages[:-1]
        if prompt.prefix_tokens + sum(message.tokens for message in shared) < self.prices.minimum:
            return nullcontext()
        return self._locks.first_alone((prompt.system, prompt.prefix_tokens, *(item.event.text for item in shared)))

    def _send(self, request: Request) -> Reply:
        account, prompt = self.account, request.prompt
        most = self.expected_usage(prompt, 0).prompt * COUNT_MARGIN + HIDDEN_TOOL_TOKENS * bool(prompt.tools)
        worst = Usage(cache_write=math.ceil(most), output=request.max_tokens)
        attempt = 0
        while True:
            with account.reserve(self.prices, worst) as reservation:
                outcome = faults.read_exchange(self.endpoint.send(request.body), self.endpoint)
                if not isinstance(outcome, Fault):
                    self._has_answered, self._faults_in_a_row = True, 0
                    return self._accept(outcome, reservation, request)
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

    def _accept(self, data: Json, reservation: Reservation, request: Request) -> Reply:
        reply = read_reply(data, self.endpoint.format, request)
        if reply.usage.prompt:
            reservation.settle(reply.usage)
        if not reply.error:
            kept = {name: value for name, value in data.items() if name not in ("instructions", "tools")}  # our text
            self.account.cache.put(request.key, json.dumps(kept))
        return reply
