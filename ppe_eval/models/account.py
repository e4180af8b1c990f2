"""What all the clients of one run share: its limits, its spending, the response cache and the threads."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ppe_eval.base.errors import PpeError
from ppe_eval.cost import PriceModel
from ppe_eval.models.cache import ResponseCache
from ppe_eval.models.request_folder import RequestFolder
from ppe_eval.models.threads import on_thread
from ppe_eval.trace.events import Usage

Result = TypeVar("Result")
TASKS_PER_SLOT = 4  # tasks also wait for a twin's reply, or for a provider's cache to be written
GRACE_SECONDS = 5  # on stopping, for replies that are already paid for


class Pending(PpeError):
    """A request waits for its answer. The work that needs it is neither scored nor saved, and other work goes on."""


@dataclass(frozen=True)
class Limits:
    """What a run may spend on models, and how it calls them."""

    max_spend: float = 5.0  # USD, over models with a price
    token_cap: int = 20_000_000  # over models without one
    concurrency: int = 16
    retries: int = 5
    timeout: float = 300.0  # seconds for one reply
    max_output: int | None = None  # tokens for one answer; None chooses by the model
    cache: bool = True
    max_calls: int = 200  # to installed programs, whose use counts against the user's plan
    batch_model: str = "gpt-5.5"  # the model that request files name, for a batch service


@dataclass
class Reservation:
    """Leave to send one request. `billed` starts as the worst case, which stands if the truth is never learnt."""

    billed: Usage
    is_known: bool = False

    def settle(self, usage: Usage) -> None:
        self.billed, self.is_known = usage, True


class Account(Executor):
    """Use it in a `with` block: leaving the block stops whatever has not been sent yet."""

    def __init__(self, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self.cache = ResponseCache(self.limits.cache)
        self.usage = Usage()  # as the provider counted it in this run; replies from the cache add nothing
        self.calls = 0
        self.uncounted_calls = 0  # perhaps billed, with no usable count: each is charged to the caps at its most
        self.request_folders: dict[Path, RequestFolder] = {}  # a model and a writer may name the same one
        self._program_calls = 0
        self._has_outside_answers = False
        self._spent = {"usd": 0.0, "tokens": 0.0}
        self._reserved = {"usd": 0.0, "tokens": 0.0}
        self._in_flight = 0
        self._resume_at = 0.0
        self._stop_reason: str | None = None
        self._changed = threading.Condition()
        self._tasks = threading.Semaphore(TASKS_PER_SLOT * self.limits.concurrency)

    @property
    def cost_usd(self) -> float | None:
        """What this run has spent. None once a call has had no price, or no usable count."""
        is_unknown = self._spent["tokens"] or self.uncounted_calls or self._has_outside_answers
        return None if is_unknown else self._spent["usd"]

    def submit(self, work: Callable[..., Result], /, *arguments: Any, **named: Any) -> Future[Result]:
        """Run `work` on a thread, first waiting while many tasks are under way."""
        self.raise_if_stopped()
        self._tasks.acquire()
        future = on_thread(lambda: work(*arguments, **named))
        future.add_done_callback(lambda _: self._tasks.release())
        return future

    @contextmanager
    def reserve(self, prices: PriceModel, worst: Usage) -> Iterator[Reservation]:
        """Wait until a request that costs up to `worst` is within every limit, or stop the run."""
        unit, amount = _charge(prices, worst)
        cap = self.limits.max_spend if unit == "usd" else self.limits.token_cap
        with self._changed:
            while True:
                self.raise_if_stopped()
                fits = self._spent[unit] + self._reserved[unit] + amount <= cap + 1e-9
                if not fits and not self._in_flight:
                    raise self.stop(self._cap_reached(unit, amount, prices.name))
                pause = self._resume_at - time.monotonic()
                if fits and pause <= 0 and self._in_flight < self.limits.concurrency:
                    break
                self._changed.wait(pause if pause > 0 else None)
            self._reserved[unit] += amount
            self._in_flight += 1
            if self._in_flight < self.limits.concurrency:
                self._changed.notify()
        reservation = Reservation(worst)
        try:
            yield reservation
        finally:
            with self._changed:
                self._reserved[unit] -= amount
                self._spent[unit] += _charge(prices, reservation.billed)[1]
                if reservation.is_known:
                    self.usage += reservation.billed
                else:
                    self.uncounted_calls += 1
                self.calls += 1
                self._in_flight -= 1
                wakes_all = self._stop_reason or not self._in_flight  # otherwise that costs more than the call
                self._changed.notify(sys.maxsize if wakes_all else 1)

    def count_outside_answer(self) -> None:
        """Someone else answered a request, at a cost that is not known here."""
        self._has_outside_answers = True

    def count_program_call(self) -> None:
        with self._changed:
            self._program_calls += 1
            if self._program_calls > self.limits.max_calls:
                self.wait_until_idle()  # the calls under way are paid for
                cap = f"the cap of {self.limits.max_calls:,} calls to an installed program"
                raise self.stop(f"stopped at {cap}. Run again to go on, or raise --max-calls")

    def wait_until_idle(self, seconds: float | None = None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight, seconds)

    def pause(self, seconds: float) -> None:
        """Hold back every request: a rate limit is the account's, not one request's."""
        with self._changed:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def stop(self, reason: str) -> PpeError:
        """Have every later request raise. Returns that error, with the first reason given."""
        with self._changed:
            self._stop_reason = self._stop_reason or reason
            self._changed.notify_all()
        return PpeError(self._stop_reason)

    def raise_if_stopped(self) -> None:
        if self._stop_reason:
            raise PpeError(self._stop_reason)

    def raise_if_pending(self) -> None:
        """Call it once all the work has been tried, so that every request that can be made has been written."""
        if messages := [folder.instructions() for folder in self.request_folders.values() if folder.waiting]:
            raise Pending("\n".join(messages))

    def _cap_reached(self, unit: str, amount: float, model: str) -> str:
        spent = self._spent[unit]
        if unit == "usd":
            so_far = f"{'up to ' if self.uncounted_calls else ''}${spent:.4f} is spent"
            reason = f"the spend cap of ${self.limits.max_spend:g}: {so_far}, and the next call could cost"
            return f"stopped at {reason} ${amount:.4f}. Run again to go on, or raise --max-spend"
        reason = f"the cap of {self.limits.token_cap:,} tokens, as {model} has no listed price: {spent:,.0f} are used"
        return f"stopped at {reason}. Run again to go on, or raise --token-cap"

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self.stop("the run was stopped")
        self.wait_until_idle(GRACE_SECONDS if wait else 0)
        self.cache.close()


def _charge(prices: PriceModel, usage: Usage) -> tuple[str, float]:
    usd = prices.usd(usage)
    return ("tokens", usage.prompt + usage.output) if usd is None else ("usd", usd)
