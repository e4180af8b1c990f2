"""A log as its harness really ran it: what each call's window held, and what holding it cost."""

import posixpath
from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

from ppe_eval.cost import price, price_model
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import Event, ToolCall, Usage
from ppe_eval.trace.session import Compaction, Trace
from ppe_eval.trace.tokens import count_tokens

FEWEST_CALLS = 3  # something sent fewer times than this has not lingered


@dataclass(frozen=True)
class Call:
    """One model call. Sizes are in its provider's tokens."""

    position: int
    event: Event
    is_own: bool  # False for history that a fork copied from another log
    prompt: int  # estimated, where the log has no usage
    fixed: int  # the system prompt and tools
    scale: float  # the provider's tokens for each of ours
    history: int  # what the log shows of the window
    input_usd: float | None
    usd: float | None

    @property
    def usd_per_token(self) -> float:
        return (self.input_usd or 0.0) / self.prompt if self.prompt else 0.0


@dataclass(frozen=True)
class Load:
    """Tokens summed over the calls that sent them, and their share of those calls' input cost."""

    tokens: float = 0.0
    usd: float = 0.0

    def __add__(self, other: "Load") -> "Load":
        return Load(self.tokens + other.tokens, self.usd + other.usd)


class Timeline:
    def __init__(self, trace: Trace, copied: Container[int] = ()) -> None:
        """`copied` has the positions of the replies that a fork took over from another log."""
        self.trace = trace
        self.events = trace.events
        self.compactions = {compaction.index: compaction for compaction in trace.compactions}
        self._starts = sorted({0, *trace.clears, *self.compactions})
        self.turns = list(accumulate(int(event.opens_turn) for event in self.events))  # by position
        self._steps = [0, *accumulate(int(event.role == "assistant") for event in self.events)]
        self.calls = list(self._read_calls(copied))
        self.own_calls = [call for call in self.calls if call.is_own]
        self.measured_calls = [call for call in self.calls if has_usage(call.event)]
        self.prefix_tokens = self.measured_calls[0].fixed if self.measured_calls else 0
        self._tokens = [0.0, *accumulate(call.scale * call.is_own for call in self.calls)]
        self._usd = [0.0, *accumulate(call.scale * call.usd_per_token * call.is_own for call in self.calls)]
        self.is_priced = any(call.usd is not None for call in self.own_calls)
        # Events before this belong to the log that they were copied from.
        self.own_from = max((call.position + 1 for call in self.calls if not call.is_own), default=0)

    def turn(self, position: int) -> int:
        return self.turns[min(position, len(self.turns) - 1)] if self.turns and position >= 0 else 0

    def step(self, position: int) -> int:
        """The number of the first model call at or after a position."""
        return self._steps[position] + 1

    def window(self, position: int) -> range:
        """The positions between the compactions or clears on either side of one."""
        after = bisect_right(self._starts, position)
        return range(self._starts[after - 1], self._starts[after] if after < len(self._starts) else len(self.events))

    def window_before(self, position: int) -> range:
        return self.window(position - 1) if position else range(0)

    def calls_in(self, start: int, stop: int) -> list[Call]:
        return self.calls[self._steps[start] : self._steps[stop]]

    def calls_left(self, position: int) -> int:
        """The calls from a position to the end of its window."""
        return self.step(self.window(position).stop) - self.step(position)

    def load(self, tokens: int, since: int) -> Load:
        """The load of `tokens` (ours) in every call from a position to the end of its window."""
        first, last = self._steps[since], self._steps[self.window(since).stop]
        return Load(tokens * (self._tokens[last] - self._tokens[first]), tokens * (self._usd[last] - self._usd[first]))

    def load_of_size(self, tokens: int, calls: list[Call]) -> Load:
        """The load of `tokens` (the provider's) in each of `calls`."""
        sizes = [(min(tokens, call.prompt), call.usd_per_token) for call in calls]
        return Load(sum(size for size, _ in sizes), sum(size * rate for size, rate in sizes))

    def usd(self, load: Load) -> float | None:
        return load.usd if self.is_priced else None

    @cached_property
    def results(self) -> dict[int, ToolCall]:
        """The call that each tool result answers, by the result's position."""
        asked: dict[str | None, ToolCall] = {}
        answered = {}
        for position, event in enumerate(self.events):
            asked.update({call.id: call for call in event.calls})
            if event.role == "tool" and event.call_id in asked:
                answered[position] = asked[event.call_id]
        return answered

    @cached_property
    def model(self) -> str | None:
        models = Counter(call.event.model for call in self.calls if call.event.model)
        return models.most_common(1)[0][0] if models else None

    def _read_calls(self, copied: Container[int]) -> Iterator[Call]:
        fixed = None
        for start, stop in pairwise([*self._starts, len(self.events)]):
            shown = carried_tokens(self.compactions[start]) if start in self.compactions else 0
            for position in range(start, stop):
                event = self.events[position]
                if event.role == "assistant":
                    if fixed is None and has_usage(event):
                        fixed = max(0, (event.usage or Usage()).prompt - round(shown * _token_scale(event)))
                    yield _call(position, event, position not in copied, shown, fixed or 0)
                shown += event.tokens


def files_of(call: ToolCall, cwd: str | None) -> list[str]:
    """The files that a call reads or edits, each spelt one way: from the working folder, if it is inside it."""
    folder = (cwd or "").replace("\\", "/").rstrip("/") + "/"
    paths = (posixpath.normpath(path.replace("\\", "/")) for path in action_of(call).paths)
    return [path.removeprefix(folder) if cwd else path for path in paths]


def has_usage(event: Event) -> bool:
    return bool(event.usage and event.usage.prompt)


def carried_tokens(compaction: Compaction) -> int:
    return count_tokens(compaction.summary or "") + sum(event.tokens for event in compaction.kept)


def _token_scale(event: Event) -> float:
    return price_model(event.model).token_scale if event.model else 1.0


def _call(position: int, event: Event, is_own: bool, shown: int, fixed: int) -> Call:
    scale, usage = _token_scale(event), event.usage
    if not (usage and usage.prompt):
        size = round(shown * scale)
        return Call(position, event, is_own, fixed + size, fixed, scale, size, None, None)
    fixed = min(fixed, usage.prompt)
    # A harness may trim old output without logging it, so the log can show more than the call was sent.
    scale = min(scale, (usage.prompt - fixed) / shown) if shown else scale
    costs = price(event.model, replace(usage, output=0)), price(event.model, usage)
    return Call(position, event, is_own, usage.prompt, fixed, scale, round(shown * scale), *costs)
