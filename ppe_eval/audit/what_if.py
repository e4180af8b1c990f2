"""What a session would have kept and cost under `ppe`, beside its own history through the same simulator."""

from collections import Counter
from dataclasses import replace
from functools import partial
from random import Random

from ppe_eval.audit.findings.cache import cache_model
from ppe_eval.audit.results import Replay, WhatIf
from ppe_eval.audit.rules import in_force, rules_said
from ppe_eval.audit.spend import NEXT_ACTION
from ppe_eval.audit.timeline import Timeline
from ppe_eval.cost import CostMeter, PriceModel
from ppe_eval.replay.clean import stretches
from ppe_eval.replay.prefix import Prefix, read_prefix
from ppe_eval.replay.probes import PASSING, Found, Probe, Request
from ppe_eval.replay.runner import Runner
from ppe_eval.replay.stage import Stage
from ppe_eval.replay.tally import Totals
from ppe_eval.text.survival import survival
from ppe_eval.trace.session import Trace

HISTORY_BUDGET = 32_000


def what_if(trace: Trace) -> WhatIf:
    """Both replays carry a prefix as large as the session's own, and are charged for the output that it logged."""
    line = Timeline(trace)
    model = cache_model(line)
    prefix_tokens = round(line.prefix_tokens / model.token_scale)
    stages = [_stage(part, read_prefix(str(prefix_tokens))) for part in stretches(trace)]
    output_usd = sum((call.usd or 0.0) - (call.input_usd or 0.0) for call in line.calls)
    replay = partial(_replay, stages, prefix_tokens + HISTORY_BUDGET, model, output_usd)
    as_logged = replay("recorded")
    if any(compaction.summary is None for compaction in trace.compactions):
        as_logged.rules = as_logged.quotes = as_logged.names = None
    return WhatIf(budget=HISTORY_BUDGET, as_logged=as_logged, ppe=replay("ppe"))


def _stage(part: Trace, prefix: Prefix) -> Stage:
    script = next(NEXT_ACTION.plant(part, Random(0)))
    last = max(position for position, event in enumerate(part.events) if event.role == "assistant")
    rules = [
        Probe("rule", "rule", last, rule.position, rule.text, partial(_rule_in, rule.text))
        for rule in in_force(rules_said(part), part, last)
        if not rule.doubt
    ]
    return Stage(replace(script, probes=[*script.probes, *rules]), part, prefix, first_step=1)


def _rule_in(rule: str, request: Request) -> Found:
    if any(rule in message.event.text for message in request.prompt.messages):
        return "verbatim"
    written = (message.event.text for message in request.prompt.messages if message.layer in ("summary", "injected"))
    return survival(rule, "\n\n".join(written))[0]


def _replay(stages: list[Stage], budget: int, model: PriceModel, output_usd: float, strategy: str) -> Replay:
    totals, asked, held = Totals(), Counter[str](), Counter[str]()
    input_only = replace(model, rates=tuple(replace(rates, output=0.0) for rates in model.rates))
    for stage in stages:
        runner = Runner(NEXT_ACTION, stage, stage.engine(strategy, budget, None), None)
        for scored in runner.run(CostMeter(input_only), totals, None):
            asked[scored.probe.kind] += 1
            held[scored.probe.kind] += scored.found in PASSING
    refetches = 0.0 if strategy == "recorded" else totals.refetch_usd  # the real agent's are already in its log
    usd = totals.agent_usd + refetches + output_usd
    rules, quotes, names = ((held[kind], asked[kind]) for kind in ("rule", "quote", "name"))
    mean = round(totals.resident_tokens * model.token_scale / max(totals.steps, 1))
    return Replay(usd=usd if model.rates else None, mean_tokens=mean, rules=rules, quotes=quotes, names=names)
