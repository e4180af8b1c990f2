"""A log as its harness really ran it: what each call's window held, and what holding it cost."""

import posixpath
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

from ppe_eval.audit.typed import Sentence, typed_sentences
from ppe_eval.cost import price, price_model
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.session import Compaction, Trace
from ppe_eval.trace.tokens import count_tokens

RESUMED_RATIO = 2
FEWEST_CALLS = 3  # something sent fewer times than this has not lingered
_INSTRUCTION_FILE = re.compile(r"(?:CLAUDE(?:\.local)?|AGENTS|GEMINI)\.md$|\.cursorrules$")
_LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)
_WAITING_TOOLS = ("wait", "wait_agent", "TaskOutput", "BashOutput", "AgentOutputTool")
_SCRIPT_CALL = re.compile(r"\btools\.(\w+)\(")
_SCRIPT_INPUT = re.compile(r"""\bchars["']?\s*:\s*(?!""|'')\S""")
_SLEEP = re.compile(r"\s*sleep \d")


@dataclass(frozen=True)
class TimelineCall:
    """One model call. Sizes are in its provider's tokens."""

    position: int
    event: Event
    is_own: bool  # False for history that a fork copied from another log
    prompt: int  # estimated, where the log has no usage
    fixed: int  # the system prompt and tools
    scale: float  # the provider's tokens for each of ours
    logged: int  # what the log shows of the window
    history: int  # and as much of it as the call can have been sent
    input_usd: float | None
    usd: float | None

    def usd_of_start(self, tokens: int) -> float:
        """The cost of the prompt's first tokens. A cache holds a prompt's start, so they are its cheapest."""
        usage, rates = self.event.usage, price_model(self.event.model or "").rates_for(self.prompt)
        if not (usage and rates and self.input_usd):
            return 0.0
        cached, paid = min(tokens, usage.cache_read), self.prompt - usage.cache_read
        paid_usd = self.input_usd - rates.usd(0, usage.cache_read, 0, 0, 0)
        return rates.usd(0, cached, 0, 0, 0) + paid_usd * min(tokens - cached, paid) / max(paid, 1)

    @cached_property
    def usd_per_token(self) -> float:
        """Of what follows the prefix."""
        return ((self.input_usd or 0.0) - self.usd_of_start(self.fixed)) / max(self.prompt - self.fixed, 1)

    @cached_property
    def only_waits(self) -> bool:
        return bool(self.event.calls) and all(map(_only_waits, self.event.calls))


@dataclass(frozen=True)
class Load:
    """Tokens summed over the calls that sent them, and their share of those calls' input cost."""

    tokens: float = 0.0
    usd: float = 0.0

    def __add__(self, other: "Load") -> "Load":
        return Load(self.tokens + other.tokens, self.usd + other.usd)


class Timeline:
    """A trace with its turns, steps, windows and priced calls, each found by an event's position."""

    def __init__(self, trace: Trace, copied: Container[int] = ()) -> None:
        """`copied` has the positions of the replies that a fork took over from another log."""
        self.trace = trace
        self.events = trace.events
        self.compactions = {compaction.index: compaction for compaction in trace.compactions}
        self._starts = sorted({0, *trace.clears, *self.compactions})
        self.turns = list(accumulate(int(event.opens_turn) for event in self.events))  # by position
        self._steps = [0, *accumulate(int(event.role == "assistant") for event in self.events)]
        self.calls = self._read_calls(copied)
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

    def calls_in(self, start: int, stop: int) -> list[TimelineCall]:
        return self.calls[self._steps[start] : self._steps[stop]]

    def calls_left(self, position: int) -> int:
        """The calls from a position to the end of its window."""
        return self.step(self.window(position).stop) - self.step(position)

    def load(self, tokens: int, since: int) -> Load:
        """The load of `tokens` (ours) in every call from a position to the end of its window."""
        first, last = self._steps[since], self._steps[self.window(since).stop]
        return Load(tokens * (self._tokens[last] - self._tokens[first]), tokens * (self._usd[last] - self._usd[first]))

    def load_of_size(self, tokens: int, calls: list[TimelineCall]) -> Load:
        """The load of `tokens` (the provider's) at the start of each of `calls`."""
        return Load(sum(min(tokens, call.prompt) for call in calls), sum(call.usd_of_start(tokens) for call in calls))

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

    def files_at(self, position: int, *kinds: str) -> list[str]:
        """The files that the result at a position read or edited, if it is of one of these kinds and succeeded."""
        call = self.results.get(position)
        if call and action_of(call).kind in kinds and not self.events[position].is_error:
            return files_of(call, self.trace.cwd)
        return []

    @cached_property
    def sentences(self) -> list[Sentence]:
        return typed_sentences(self.trace)

    def instruction_files(self, before: int) -> dict[str, str]:
        """What the log shows of each, by its name: as the harness loaded it, and as it was read or written."""
        texts = defaultdict(list)
        for part in self.trace.prefix_parts:
            if part.kind == "instructions":
                texts[posixpath.basename(part.name.replace("\\", "/"))].append(part.text)
        for position, name, text in self._instruction_traffic:
            if position < before:
                texts[name].append(text)
        return {name: "\n\n".join(parts) for name, parts in texts.items()}

    @cached_property
    def instruction_edits(self) -> dict[int, str]:
        """The instruction file that was edited in a turn."""
        return {self.turn(at): name for at, name, _ in self._instruction_traffic if self.files_at(at, "edit")}

    @cached_property
    def _instruction_traffic(self) -> list[tuple[int, str, str]]:
        seen = []
        for position, call in self.results.items():
            if len(read := self.files_at(position, "read")) == 1:
                seen.append((position, read[0], self.events[position].text))
            elif self.files_at(position, "edit"):
                seen += [(position, edit.path, edit.new) for edit in action_of(call).edits]
        named = ((at, _INSTRUCTION_FILE.search(path), text) for at, path, text in seen)
        return [(at, name[0], _LINE_NUMBER.sub("", text)) for at, name, text in named if name]

    @cached_property
    def model(self) -> str | None:
        models = Counter(call.event.model for call in self.calls if call.event.model)
        return models.most_common(1)[0][0] if models else None

    def _read_calls(self, copied: Container[int]) -> list[TimelineCall]:
        replies, unexplained = [], {}
        for start, stop in pairwise([*self._starts, len(self.events)]):
            shown = carried_tokens(self.compactions[start]) if start in self.compactions else 0
            for position in range(start, stop):
                event = self.events[position]
                if event.role == "assistant":
                    replies.append((position, shown))
                    if start not in unexplained and event.usage and event.usage.prompt:
                        unexplained[start] = event.usage.prompt - round(shown * _token_scale(event))
                shown += event.tokens
        # A resumed session's first call also carries history that its log lacks, but a later window's does not.
        first = max(0, next(iter(unexplained.values()), 0))
        least = min((size for size in unexplained.values() if size > 0), default=0)
        fixed = least if first > RESUMED_RATIO * least else first
        return [_call(at, self.events[at], at not in copied, shown, fixed) for at, shown in replies]


def files_of(call: ToolCall, cwd: str | None) -> list[str]:
    """The files that a call reads or edits, each spelt one way: from the working folder, if it is inside it."""
    folder = (cwd or "").replace("\\", "/").rstrip("/") + "/"
    paths = (posixpath.normpath(path.replace("\\", "/")) for path in action_of(call).paths)
    return [path.removeprefix(folder) if cwd else path for path in paths]


def _only_waits(call: ToolCall) -> bool:
    if call.name == "write_stdin":
        return not call.arguments_object.get("chars")
    script = call.arguments_object.get("input")  # Codex can call its tools from JavaScript
    if isinstance(script, str) and (tools := set(_SCRIPT_CALL.findall(script))) and tools <= {"write_stdin"}:
        return not _SCRIPT_INPUT.search(script)
    return call.name in _WAITING_TOOLS or bool(_SLEEP.match(action_of(call).command))


def has_usage(event: Event) -> bool:
    return bool(event.usage and event.usage.prompt)


def carried_tokens(compaction: Compaction) -> int:
    return count_tokens(compaction.summary or "") + sum(event.tokens for event in compaction.kept)


def _token_scale(event: Event) -> float:
    return price_model(event.model).token_scale if event.model else 1.0


def _call(position: int, event: Event, is_own: bool, shown: int, fixed: int) -> TimelineCall:
    scale, usage = _token_scale(event), event.usage
    if not (usage and usage.prompt):
        size = round(shown * scale)
        return TimelineCall(position, event, is_own, fixed + size, fixed, scale, size, size, None, None)
    fixed, logged = min(fixed, usage.prompt), round(shown * scale)
    # A harness may trim old output without logging it, so the log can show more than the call was sent.
    scale = min(scale, (usage.prompt - fixed) / shown) if shown else scale
    costs = price(event.model, replace(usage, output=0)), price(event.model, usage)
    return TimelineCall(position, event, is_own, usage.prompt, fixed, scale, logged, round(shown * scale), *costs)
