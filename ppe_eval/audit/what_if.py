"""What a session would have kept and cost under `ppe`, beside its own history through the same simulator."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from random import Random

from ppe_eval.audit.findings.cache import cache_model
from ppe_eval.audit.results import Replay, WhatIf
from ppe_eval.audit.rules import in_force, rules_said
from ppe_eval.audit.timeline import Timeline
from ppe_eval.cost import PriceModel
from ppe_eval.replay.probes import Found, Probe, Request, Script
from ppe_eval.replay.rows import Row
from ppe_eval.replay.run import replay_sessions
from ppe_eval.replay.suites.next_action import NextActionSuite
from ppe_eval.text.survival import survival
from ppe_eval.trace.session import Trace

HISTORY_BUDGET = 32_000
_BOTH = ("recorded", "ppe")


def what_if(trace: Trace) -> WhatIf:
    """Both replays carry a prefix as large as the session's own, and are charged for the output that it logged."""
    line = Timeline(trace)
    model = cache_model(line)
    prefix_tokens = round(line.prefix_tokens / model.token_scale)
    output_usd = sum((call.usd or 0.0) - (call.input_usd or 0.0) for call in line.calls)
    input_only = replace(model, rates=tuple(replace(rates, output=0.0) for rates in model.rates))
    # An encrypted summary is replayed as an empty one, which still gives the session's cost.
    known = replace(trace, compactions=tuple(replace(one, summary=one.summary or "") for one in trace.compactions))
    suite, budget = _NextActionAndRules(kind="next-action", name="next-action"), prefix_tokens + HISTORY_BUDGET
    rows = replay_sessions([known], _BOTH, [budget], [suite], prefix_tokens, input_only)
    replays = {row.strategy: _summary(row, model, output_usd) for row in rows}
    as_logged, ppe = (replays.get(name) or _summary(Row("", "", name, budget), model, output_usd) for name in _BOTH)
    if any(compaction.summary is None for compaction in trace.compactions):
        as_logged.rules = as_logged.quotes = as_logged.names = None
    return WhatIf(budget=HISTORY_BUDGET, as_logged=as_logged, ppe=ppe)


class _NextActionAndRules(NextActionSuite):
    """Also looks, at the last step, for the rules that are still in force."""

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        script = next(super().plant(trace, random))
        last = max(position for position, event in enumerate(trace.events) if event.role == "assistant")
        rules = [
            Probe("rule", "rule", last, rule.position, rule.text, partial(_rule_in, rule.text))
            for rule in in_force(rules_said(trace), trace, last)
            if not rule.doubt
        ]
        yield replace(script, probes=[*script.probes, *rules])


def _rule_in(rule: str, request: Request) -> Found:
    if any(rule in message.event.text for message in request.prompt.messages):
        return "verbatim"
    written = (message.event.text for message in request.prompt.messages if message.layer in ("summary", "injected"))
    return survival(rule, "\n\n".join(written))[0]


def _summary(row: Row, model: PriceModel, output_usd: float) -> Replay:
    totals = row.totals
    refetches = 0.0 if row.strategy == "recorded" else totals.refetch_usd  # the real agent's are already in its log
    usd = totals.agent_usd + refetches + output_usd
    rules, quotes, names = ((row.of_kind(kind).passed, row.of_kind(kind).probes) for kind in ("rule", "quote", "name"))
    mean = round(totals.resident_tokens * model.token_scale / max(totals.steps, 1))
    return Replay(usd=usd if model.rates else None, mean_tokens=mean, rules=rules, quotes=quotes, names=names)
