"""Calls that had to pay again for a prompt that the call before had sent."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ppe_eval.audit.findings import Finder
from ppe_eval.audit.results import Finding
from ppe_eval.audit.timeline import Timeline, TimelineCall
from ppe_eval.base.numbers import plural
from ppe_eval.cost import PriceModel, price, price_model
from ppe_eval.trace.events import Usage
from ppe_eval.wire.anthropic import LONG_LIFETIME, SHORT_LIFETIME

SMALLEST_BREAK = 4096  # tokens; a shorter prefix may not be cached at all
_COMPACTION = "a compaction"
_SWITCH = "a model switch"
_IDLING = "idling past the cache's lifetime"
_TRIMMING = "the harness cutting earlier messages without a compaction"
_HISTORY = "a changed prefix, though its start was still cached"
_PREFIX = "a changed prefix"
_PREFIX_OR_MISS = "a changed prefix, or a miss at the provider"
_STABLE_PREFIX = (
    "Keep the start of the prompt the same for a whole session: no timestamps in it, and no changes to tools, MCP "
    "servers, modes or instruction files part-way."
)
_FIXES = {
    _COMPACTION: "Compact less often, and between tasks: each one rewrites the cache.",
    _SWITCH: "Switch models between sessions, or just after a compaction: each has its own cache.",
    _IDLING: "Compact or clear before a break, so that less is sent again after it.",
    _TRIMMING: "Clear between tasks, before the harness has to make room. In your own harness, cut in large batches.",
    _HISTORY: "Something early in the prompt was rewritten. Look for what the listed steps share, such as a skill, a "
    "mode switch or a sub-agent's message, and keep the window small where it happens.",
    _PREFIX: _STABLE_PREFIX,
    _PREFIX_OR_MISS: _STABLE_PREFIX,
}


@dataclass(frozen=True)
class CacheBreak:
    step: int
    tokens: int
    usd: float | None
    occasion: str


def cache_model(line: Timeline) -> PriceModel:
    """The session's main model, with the cache lifetime that its log shows being bought."""
    model = price_model(line.model or "unknown")
    usage = line.trace.counts.usage
    is_long = model.cache == "anthropic" and usage.cache_write_long * 2 > usage.cache_write
    return model.with_long_cache() if is_long else model


class CacheBreaks(Finder):
    kind = "cache break"
    title = "Cache breaks"
    basis = "measured"
    fix = _STABLE_PREFIX

    def in_session(self, line: Timeline) -> Iterator[Finding]:
        for cause, breaks in breaks_by_cause(line).items():
            tokens = sum(one.tokens for one in breaks)
            sentence = f"{plural(len(breaks), 'call')} missed the cache for {tokens:,} tokens. Likely cause: {cause}."
            largest_first = sorted(breaks, key=lambda one: -one.tokens)
            evidence = [f"step {one.step}: {one.tokens:,} tokens missed{one.occasion}" for one in largest_first]
            found = self.finding(line.trace.source, sentence, evidence)
            prices = [one.usd for one in breaks if one.usd is not None]
            found.tokens, found.usd, found.fix = tokens, sum(prices) if prices else None, _FIXES[cause]
            yield found


def breaks_by_cause(line: Timeline) -> dict[str, list[CacheBreak]]:
    if not line.trace.counts.usage.cache_read:
        return {}  # the log does not report caching, or none was asked for
    model = cache_model(line)
    by_cause = defaultdict(list)
    for before, call in pairwise(line.measured_calls):
        usage = call.event.usage or Usage()
        reusable = min(before.prompt, call.prompt)
        missed = reusable - usage.cache_read
        start = line.window(call.position).start
        was_cleared = start > before.position and start not in line.compactions
        if call.is_own and missed >= max(SMALLEST_BREAK, reusable / 2) and not was_cleared:
            cause = _COMPACTION if start > before.position else _cause(before, call, model)
            occasion = _occasion(line, before, call)
            by_cause[cause].append(
                CacheBreak(line.step(call.position), missed, _extra_usd(call, usage, missed), occasion)
            )
    return by_cause


def _cause(before: TimelineCall, call: TimelineCall, model: PriceModel) -> str:
    if before.event.model != call.event.model:
        return _SWITCH
    if _idle(before, call) > _lifetime(before.event.usage or Usage(), model):
        return _IDLING
    if model.cache == "automatic":
        return _PREFIX_OR_MISS
    cached = (call.event.usage or Usage()).cache_read
    # At a new turn, a prompt also shrinks as the last turn's thinking is dropped.
    if cached and before.event.calls and before.prompt - call.prompt >= SMALLEST_BREAK:
        return _TRIMMING
    return _HISTORY if cached >= SMALLEST_BREAK else _PREFIX


def _lifetime(usage: Usage, model: PriceModel) -> float:
    """Of what a call cached. A harness may buy the long lifetime for only a part of a session."""
    if model.cache == "anthropic" and usage.cache_write:
        return LONG_LIFETIME if usage.cache_write_long else SHORT_LIFETIME
    return SHORT_LIFETIME if model.cache == "automatic" else model.lifetime  # the first promises no more


def _idle(before: TimelineCall, call: TimelineCall) -> float:
    return call.event.at - before.event.at if call.event.at and before.event.at else 0


def _occasion(line: Timeline, before: TimelineCall, call: TimelineCall) -> str:
    """What happened between two calls."""
    minutes, parts = _idle(before, call) / 60, []
    if (turn := line.turn(call.position)) > line.turn(before.position):
        parts.append(f"at the start of turn {turn}")
    elif before.event.calls:
        parts.append(f"after {' and '.join(dict.fromkeys(made.name for made in before.event.calls))}")
    elif call.position > before.position + 1:
        parts.append("after a message from the harness")
    if minutes >= 1:
        parts.append((f"{minutes:.0f} min" if minutes < 120 else f"{minutes / 60:,.0f} h") + " after the call before")
    return "".join(f", {part}" for part in parts)


def _extra_usd(call: TimelineCall, usage: Usage, missed: int) -> float | None:
    """What the call cost over one that read the missed tokens from the cache."""
    written = min(missed, usage.cache_write)
    warm = Usage(
        input=usage.input - (missed - written),
        cache_read=usage.cache_read + missed,
        cache_write=usage.cache_write - written,
        cache_write_long=max(0, usage.cache_write_long - written),
    )
    warm_usd = price(call.event.model, warm)
    return None if call.input_usd is None or warm_usd is None else call.input_usd - warm_usd
