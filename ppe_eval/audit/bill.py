"""A session's bill call by call, and what it would have been under another setting.

Each change takes a bill and gives a bill. So changes can follow each other, and no saving is counted twice.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from ppe_eval.audit.timeline import Timeline
from ppe_eval.cost import PriceModel, price_model
from ppe_eval.trace.events import Usage
from ppe_eval.wire.anthropic import LONG_LIFETIME, SHORT_LIFETIME

LONG_WAIT = 240  # seconds; the cache outlasts it
# What a compaction takes, in tokens: about the means of 86 real ones of Claude Code and Codex.
SUMMARY_TOKENS = 4_000
TOKENS_AFTER_COMPACTION = 18_000  # the summary, what the harness adds, and files that the agent reads again


class BilledCall(NamedTuple):
    """Its prompt is `cached`, `resent` and `new`, in that order."""

    step: int
    prices: PriceModel
    cached: int
    resent: int  # sent by the call before, and paid for again
    new: int
    output: int
    written: float  # the share of what was not cached that was written to the cache
    written_long: float  # and the share that was written for an hour
    pause: float  # seconds since the call before
    opens_window: bool
    only_waits: bool
    quotes_step: int | None  # the step whose result its edit quotes

    @property
    def prompt(self) -> int:
        return self.cached + self.resent + self.new

    @property
    def usd(self) -> float:
        paid, rates = self.resent + self.new, self.prices.rates_for(self.prompt)
        written, long = round(paid * self.written), round(paid * self.written_long)
        return rates.usd(paid - written, self.cached, written, long, self.output) if rates else 0.0

    def without_history(self, tokens: int) -> "BilledCall":
        resent = min(tokens, self.resent)
        return self._replace(resent=self.resent - resent, cached=max(0, self.cached - (tokens - resent)))

    def without_prefix(self, tokens: int) -> "BilledCall":
        cached = min(tokens, self.cached)
        resent = min(tokens - cached, self.resent)
        new = max(0, self.new - (tokens - cached - resent))
        return self._replace(cached=self.cached - cached, resent=self.resent - resent, new=new)


@dataclass(frozen=True)
class Bill:
    """What a session's calls cost, as it ran or under a change."""

    calls: tuple[BilledCall, ...]  # the session's own, as far as their cost is known
    prefix: int
    input_share: float = 1.0  # of the cost of input, what is left behind a proxy
    added_compactions: int = 0
    lost_quotes: int = 0  # edits that quote what an added compaction took away

    @classmethod
    def of(cls, line: Timeline, quoted: Mapping[int, int]) -> "Bill":
        """`quoted` has, by a reply's position, the position of the oldest message that it quotes."""
        return cls(tuple(_billed_calls(line, quoted)), line.prefix_tokens)

    @cached_property
    def usd(self) -> float:
        return self.output_usd + self.input_share * (sum(call.usd for call in self.calls) - self.output_usd)

    @cached_property
    def output_usd(self) -> float:
        rates = ((call.prices.rates_for(call.prompt), call.output) for call in self.calls)
        return sum(rate.usd(0, 0, 0, 0, output) for rate, output in rates if rate)

    @property
    def peak(self) -> int:
        return max((call.prompt for call in self.calls), default=0)

    def without_prefix(self, tokens: int) -> "Bill":
        calls = tuple(call.without_prefix(tokens) for call in self.calls)
        return replace(self, calls=calls, prefix=max(0, self.prefix - tokens))

    def with_long_cache(self) -> "Bill":
        calls = []
        for call in self.calls:
            if SHORT_LIFETIME < call.pause <= LONG_LIFETIME and not call.opens_window and not call.written_long:
                call = call._replace(cached=call.cached + call.resent, resent=0)
            calls.append(call._replace(written_long=call.written))
        return replace(self, calls=tuple(calls))

    def with_long_waits(self) -> "Bill":
        """Each run of polls becomes one call for each long wait. The next call pays for what the others added."""
        calls, unpaid = [], 0
        for only_waits, group in groupby(self.calls, key=lambda call: call.only_waits):
            run = list(group)
            seconds = sum(call.pause for call in run[1:]) * len(run) / max(1, len(run) - 1)
            needed = max(1, math.ceil(seconds / LONG_WAIT)) if only_waits else len(run)
            for number, call in enumerate(run):
                if number >= needed and not call.opens_window:
                    unpaid += call.new
                    continue
                moved = min(unpaid, call.cached)
                calls.append(call._replace(cached=call.cached - moved, new=call.new + moved))
                unpaid = 0
        return replace(self, calls=tuple(calls))

    def compacting_at(self, threshold: int) -> "Bill":
        """The real compactions stay. Each added one pays for its summary, and to cache a new history."""
        calls: list[BilledCall] = []
        removed = added = lost = compacted_at = 0
        after = self.prefix + TOKENS_AFTER_COMPACTION
        for call in self.calls:
            if call.opens_window:
                removed = compacted_at = 0
            smaller = call.without_history(removed) if removed else call
            if smaller.prompt > threshold and not call.opens_window and after + call.new < threshold:
                calls.append(smaller._replace(output=SUMMARY_TOKENS, written=0, written_long=0, only_waits=False))
                smaller = call._replace(cached=self.prefix, resent=0, new=TOKENS_AFTER_COMPACTION + call.new)
                removed, added, compacted_at = call.prompt - smaller.prompt, added + 1, call.step
            lost += call.quotes_step is not None and call.quotes_step < compacted_at
            calls.append(smaller)
        return replace(self, calls=tuple(calls), added_compactions=added, lost_quotes=lost)


def _billed_calls(line: Timeline, quoted: Mapping[int, int]) -> Iterator[BilledCall]:
    before = None
    for call in line.measured_calls:
        usage, at = call.event.usage or Usage(), call.event.at
        opens_window = before is None or line.window(call.position).start > before.position
        sent_before = 0 if before is None or opens_window else min(before.prompt, call.prompt)
        resent, paid = max(0, sent_before - usage.cache_read), max(1, usage.input + usage.cache_write)
        if call.is_own and call.usd is not None:
            yield BilledCall(
                step=line.step(call.position),
                prices=price_model(call.event.model or ""),
                cached=usage.cache_read,
                resent=resent,
                new=usage.prompt - usage.cache_read - resent,
                output=usage.output,
                written=usage.cache_write / paid,
                written_long=usage.cache_write_long / paid,
                pause=max(0, at - before.event.at) if at and before and before.event.at else 0,
                opens_window=opens_window,
                only_waits=call.only_waits,
                quotes_step=line.step(quoted[call.position]) if call.position in quoted else None,
            )
        before = call
