"""Replays a session up to one step, exactly as a run does, and describes that step's request."""

from collections.abc import Hashable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ppe_eval import importers, wire
from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import redact
from ppe_eval.context.protocols import Writer
from ppe_eval.cost import CostMeter
from ppe_eval.replay.corpus import damage_of, locate, session_of, stretches
from ppe_eval.replay.plan import read_prefix, with_questions_file
from ppe_eval.replay.probes import PASSING, Probe, ProbedRequest, Script, Suite
from ppe_eval.replay.rows import total_usd
from ppe_eval.replay.stage import Prefix, Stage, stages_of
from ppe_eval.replay.suites import load_suite
from ppe_eval.results.run import Settings
from ppe_eval.results.step import ProbeState, Shown, StepView
from ppe_eval.strategies import make_strategy
from ppe_eval.trace.prompt import Message, Prompt, ref_tag
from ppe_eval.trace.secrets import without_secrets
from ppe_eval.trace.session import Trace

_REDACTED = "Secrets were removed before this replay, so it can differ from a run's by a few tokens."


class _Unplanted(Suite):
    def plant(self, trace: Trace, random: object) -> Iterator[Script]:
        yield Script(trace.events, ())


@dataclass(frozen=True)
class StepViewer:
    """`settings` name one trace, one strategy, one budget, and one suite or none."""

    settings: Settings
    session: int = 1

    def view(self, step: int | None) -> StepView:
        """The last step, if none is named."""
        settings = self.settings
        suite = load_suite(settings.suites[0]) if settings.suites else _Unplanted(kind="", name="")
        suite = with_questions_file({"": suite}, settings.questions)[""]
        if make_strategy(settings.reference).follows_harness and settings.suites and suite.planted:
            raise InputError(f"{settings.reference} is what the real harness kept, which saw nothing that is planted")
        raw = self._trace(suite)
        trace = raw if raw.synthetic else without_secrets(raw)
        prefix = read_prefix(settings.prefix)
        prefix = Prefix(redact(prefix.system), is_recorded=prefix.is_recorded)
        staged = stages_of(suite, stretches(trace), prefix, settings.seed, session_of(raw, source=settings.traces[0]))
        steps = staged[-1].next_step - 1 if staged else 0
        if not 1 <= (step := step or steps) <= steps:
            raise InputError(f"{settings.traces[0]} has {steps:,} steps to show, so there is no step {step or 1:,}")
        with ExitStack() as stack:
            stage = next(stage for stage in staged if step < stage.next_step)
            view = self._replay(stage, step, steps, self._writer(stack))
        if damage := damage_of(raw):
            view.notes.append(f"Not all of the log could be read: {damage}")
        if trace.events != raw.events:
            view.notes.append(_REDACTED)
        return view

    def _trace(self, suite: Suite) -> Trace:
        source = self.settings.traces[0]
        if (own := suite.own_traces()) is not None:
            traces = (trace for trace in own if trace.source == source)
        else:
            traces = (trace for trace in importers.stream(_one_log(source)))
        if trace := next(islice(traces, self.session - 1, None), None):
            return trace
        raise InputError(f"{source} has no session {self.session}")

    def _writer(self, stack: ExitStack) -> Writer | None:
        if not self.settings.writer:
            return None
        from ppe_eval.models import Limits
        from ppe_eval.replay.model.run_models import RunModels

        return stack.enter_context(RunModels(self.settings, Limits())).writer

    def _replay(self, stage: Stage, step: int, steps: int, writer: Writer | None) -> StepView:
        settings = self.settings
        engine, meter = stage.engine(settings.reference, settings.budgets[0], writer), CostMeter(settings.price_model)
        before = request = None
        own_probes, checked = list[Probe](), set[Hashable]()
        for _, position, prompt in islice(stage.play(engine), step - stage.first_step + 1):
            before, request = request, ProbedRequest(prompt, engine, stage.readings, position)
            if stage.script.probes_of_request and engine.context.strategy.bounded:
                own_probes = stage.script.probes_of_request(request, checked)
            side_calls = engine.context.tally.side_calls
            cost = meter.request(prompt, stage.sent_at(position), stage.reply_tokens(position), side_calls)
        assert request
        kept, earlier = set(prompt.messages), before.prompt.messages if before else []
        return StepView(
            source=settings.traces[0],
            suite=next(iter(settings.suites), None),
            strategy=settings.reference,
            budget=settings.budgets[0],
            step=step,
            steps=steps,
            round=engine.context.tally.rounds,
            tokens=prompt.tokens,
            layers=prompt.tokens_by_layer(),
            dropped=prompt.dropped(position),
            cache_read=cost.cache_read,
            cache_write=cost.cache_write,
            cost_usd=total_usd(cost),
            tools=[wire.tool_spec(tool)[0] for tool in prompt.tools],
            messages=[*_system(prompt), *map(_shown, prompt.messages)],
            left=[_shown(message) for message in earlier if message not in kept],
            probes=list(_probe_states(stage, step, before, request, own_probes)),
            notes=[],
        )


def _one_log(source: str) -> Path:
    logs = importers.find_logs([path := locate(source)])
    if path in logs:  # with it come its sub-agents' logs
        return path
    if len(logs) > 1:
        raise InputError(f"{source} holds {len(logs):,} logs: name one, such as {logs[0]}")
    return logs[0]


def _probe_states(
    stage: Stage, step: int, before: ProbedRequest | None, request: ProbedRequest, own_probes: list[Probe]
) -> Iterator[ProbeState]:
    """Those scored at this step, and those scored later that this step lost."""
    for scored_at, probes in [(step, own_probes), *sorted(stage.probes.items())]:
        if scored_at < step:
            continue
        for probe in probes:
            if (arrival := stage.arrival(probe)) > step:
                continue
            found = probe.score(request)
            was_there = before is None or arrival == step or probe.score(before) in PASSING
            if (lost_here := was_there and found not in PASSING) or scored_at == step:
                yield ProbeState(
                    probe=probe.id,
                    kind=probe.kind,
                    scored_at_step=scored_at,
                    found=found,
                    lost_here=lost_here,
                    text=probe.text,
                )


def _system(prompt: Prompt) -> list[Shown]:
    shown = Shown(layer="prefix", role="system", ref=None, tokens=prompt.prefix_tokens, text=prompt.system)
    return [shown] if prompt.system else []


def _shown(message: Message) -> Shown:
    ref = None if message.ref is None else ref_tag(message.ref)
    text = message.event.plain_text.strip("\n")
    return Shown(layer=message.layer, role=message.event.role, ref=ref, tokens=message.tokens, text=text)
