"""A script made ready to replay, once for all strategies, and the loop that feeds it to an engine."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from random import Random
from typing import Any

from ppe_eval.base.errors import PpeError
from ppe_eval.base.redact import MARK, redact, redact_all
from ppe_eval.context.context import FRAME_TOKENS, Strategy, definition_tokens
from ppe_eval.context.protocols import Writer
from ppe_eval.engine.engine import Engine
from ppe_eval.engine.recall import result_tokens
from ppe_eval.replay.corpus import Session
from ppe_eval.replay.probes import Probe, Readings, Script, Suite
from ppe_eval.store.hits import Hit
from ppe_eval.strategies import make_strategy
from ppe_eval.trace.prompt import Prompt
from ppe_eval.trace.session import Compaction, Trace
from ppe_eval.trace.tokens import count_tokens

CATALOGUE_SHARE = 0.75  # of the budget: the most that a suite's tools may take where there is no tool search
LONGEST_QUOTE = 400


@dataclass(frozen=True)
class Prefix:
    """The system prompt and tools that stand before a replayed history."""

    system: str = ""
    tools: tuple[dict[str, Any], ...] = ()
    is_recorded: bool = False

    def of(self, trace: Trace) -> "Prefix":
        return Prefix(trace.system or "", trace.tools) if self.is_recorded else self

    def __bool__(self) -> bool:
        return bool(self.system or self.tools)


class Stage:
    """One script, ready for any strategy. Steps are a session's requests, counted from 1 through all of its stages."""

    def __init__(self, script: Script, trace: Trace, prefix: Prefix, first_step: int) -> None:
        self.script = script
        self.trace = trace
        self.prefix = prefix
        self.first_step = first_step
        self.readings = Readings()
        self._hits: dict[tuple[str, int, int], list[Hit]] = {}
        events = script.events
        replies = (position for position, event in enumerate(events) if event.role == "assistant")
        self.positions = sorted({*replies, *script.extra_requests})
        if any(not self.positions or probe.position > self.positions[-1] for probe in script.probes):
            self.positions.append(len(events))
        self.probes: dict[int, list[Probe]] = {}  # by step
        for probe in script.probes:
            self.probes.setdefault(first_step + bisect_left(self.positions, probe.position), []).append(probe)
        self._tokens_before = [0, *accumulate(event.tokens for event in events)]

    @property
    def next_step(self) -> int:
        return self.first_step + len(self.positions)

    @cached_property
    def full_size(self) -> int:
        """The last request, were nothing ever left out."""
        prefix = count_tokens(self._system) + definition_tokens((*self.prefix.tools, *self.script.tools))
        return FRAME_TOKENS + prefix + self._tokens_before[self.positions[-1]]

    @property
    def _system(self) -> str:
        return "\n\n".join(filter(None, [self.prefix.system, self.script.system]))

    def age(self, probe: Probe) -> int:
        """The tokens of history between a probe's source and the probe."""
        since = 0 if probe.source is None else probe.source + 1
        return max(0, self._tokens_before[min(probe.position, len(self.script.events))] - self._tokens_before[since])

    def arrival(self, probe: Probe) -> int:
        """The first step whose request could hold what the probe looks for."""
        return self.first_step + (0 if probe.source is None else bisect_right(self.positions, probe.source))

    def engine(self, spec: str, budget: int, writer: Writer | None) -> Engine:
        strategy = make_strategy(spec)
        tools = (*self.prefix.tools, *self._offered(strategy, budget))
        return Engine(strategy, budget=budget, system=self._system, tools=tools, writer=writer)

    def _offered(self, strategy: Strategy, budget: int) -> tuple[dict[str, Any], ...]:
        """Without tool search, a catalogue that is too large is cut off, as a harness with a limit on tools does."""
        if strategy.tool_search or not strategy.bounded:
            return self.script.tools
        return self.script.tools[: bisect_right(self._catalogue_sizes, budget * CATALOGUE_SHARE)]

    @cached_property
    def _catalogue_sizes(self) -> list[int]:
        return list(accumulate(definition_tokens((tool,)) for tool in self.script.tools))

    def play(self, engine: Engine) -> Iterator[tuple[int, int, Prompt]]:
        """Each step, how many events came before it, and its request."""
        events, context = self.script.events, engine.context
        strategy = context.strategy
        compactions: dict[int, Compaction] = {}
        if strategy.follows_harness:
            compactions = {compaction.index: compaction for compaction in self.trace.compactions}
        added = 0
        for step, position in enumerate(self.positions, self.first_step):
            while added < position:
                engine.add(events[added])
                added += 1
                if added in compactions:
                    strategy.harness_compacted(context, compactions[added])
            prompt = engine.prompt()
            if prompt.tokens > context.budget and strategy.bounded:
                raise PpeError(f"step {step} has {prompt.tokens:,} tokens, over the budget of {context.budget:,}")
            yield step, position, prompt

    def recall(self, engine: Engine, question: str, position: int) -> list[Hit]:
        """A search reads the log and not the view, so strategies share its hits."""
        key = (question, position, result_tokens(engine.context))
        if key not in self._hits:
            self._hits[key] = engine.recall(question)
        return self._hits[key]

    def sent_at(self, position: int) -> float | None:
        return self.script.events[position - 1].at if position else None

    def reply_tokens(self, position: int) -> int:
        return sum(event.tokens for event in self.script.events[position : position + 1] if event.role == "assistant")

    def quote(self, probe: Probe) -> str:
        """A probe's text, safe to write down."""
        return self._quotes.get(probe) or redact(probe.text)[:LONGEST_QUOTE]

    @cached_property
    def _quotes(self) -> dict[Probe, str]:
        texts = [probe.text for probe in self.script.probes]
        if not self.trace.synthetic:
            texts = _without_secrets(texts, [event.plain_text for event in self.script.events])
        return {probe: text[:LONGEST_QUOTE] for probe, text in zip(self.script.probes, texts, strict=True)}


def stages_of(suite: Suite, parts: Sequence[Trace], prefix: Prefix, seed: int, session: Session) -> list[Stage]:
    """A session's stages under a suite. They depend on its content and the seed, and on nothing else."""
    random, stages = Random(f"{seed} {suite.name} {session.fingerprint}"), list[Stage]()
    suite = suite.for_session(session)
    for part in parts:
        for script in suite.plant(part, random):
            stages.append(Stage(script, part, prefix.of(part), stages[-1].next_step if stages else 1))
    return stages


def _without_secrets(excerpts: list[str], wholes: list[str]) -> list[str]:
    """An excerpt can hold a piece of a secret that is recognised only in the text that it came from."""
    cleaned = redact_all([*wholes, *excerpts])
    changed = [(raw, clean) for raw, clean in zip(wholes, cleaned, strict=False) if raw != clean]
    before, after = ("\n".join(pair[side] for pair in changed) for side in (0, 1))
    safe = {
        text: "\n".join(MARK if line in before and line not in after else line for line in text.split("\n"))
        for text in set(cleaned[len(wholes) :])
    }
    return [safe[text] for text in cleaned[len(wholes) :]]
