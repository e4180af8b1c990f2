"""What a session would have kept and cost under `ppe`, beside its own history through the same simulator."""

from dataclasses import replace

from ppe_eval.audit.findings.cache import cache_model
from ppe_eval.audit.results import SimulatedSession, WhatIf
from ppe_eval.audit.timeline import Timeline
from ppe_eval.cost import PriceModel
from ppe_eval.replay.corpus import with_hidden_summaries_empty
from ppe_eval.replay.rows import Row
from ppe_eval.replay.run import replay_sessions
from ppe_eval.strategies.lifetimes import as_wrapped
from ppe_eval.trace.session import Trace

WRAP_BUDGET = 84_000  # a harness compacts by itself at about twice this
LEAST_SENT = 0.7  # of the history that the log shows; with less, something already shortens the requests


def what_if(trace: Trace) -> WhatIf | None:
    """Both replays carry a prefix as large as the session's own, and are charged for the output that it logged."""
    line = Timeline(trace)
    model = cache_model(line)
    if sum(call.history for call in line.calls) < LEAST_SENT * sum(call.logged for call in line.calls):
        return None
    prefix_tokens = round(line.prefix_tokens / model.token_scale)
    output_usd = sum((call.usd or 0.0) - (call.input_usd or 0.0) for call in line.calls)
    input_only = replace(model, rates=tuple(replace(rates, output=0.0) for rates in model.rates))
    sessions, strategies = [with_hidden_summaries_empty(trace)], ("recorded", as_wrapped("ppe", model.lifetime))
    rows = list(replay_sessions(sessions, strategies, [WRAP_BUDGET], prefix=prefix_tokens, prices=input_only))
    if len(rows) < 2:  # its prefix leaves no room
        return None
    as_logged, ppe = (_summary(row, model, output_usd) for row in rows)
    if any(compaction.summary is None for compaction in trace.compactions):
        as_logged.quotes = as_logged.names = None
    return WhatIf(budget=WRAP_BUDGET, as_logged=as_logged, ppe=ppe)


def _summary(row: Row, model: PriceModel, output_usd: float) -> SimulatedSession:
    totals = row.totals
    refetches = 0.0 if row.strategy == "recorded" else totals.refetch_usd  # the real agent's are already in its log
    usd = totals.agent_usd + refetches + output_usd
    quotes, names = ((row.of_kind(kind).passed, row.of_kind(kind).probes) for kind in ("quote", "name"))
    mean = round(totals.resident_tokens * model.token_scale / max(totals.steps, 1))
    return SimulatedSession(usd=usd if model.rates else None, mean_tokens=mean, quotes=quotes, names=names)
