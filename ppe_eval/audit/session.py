"""The audit of one session."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ppe_eval import importers
from ppe_eval.audit.advice import SessionFacts
from ppe_eval.audit.bill import Bill
from ppe_eval.audit.compactions import audit_compactions
from ppe_eval.audit.findings import all_finders
from ppe_eval.audit.findings.cache import breaks_by_cause
from ppe_eval.audit.findings.prefix import offered_in
from ppe_eval.audit.results import Finding, LoggedSeries, SessionSummary
from ppe_eval.audit.spend import Spend, needs_of, spend_of
from ppe_eval.audit.text_search import search
from ppe_eval.audit.timeline import Load, Timeline, TimelineCall
from ppe_eval.audit.typed import redacted
from ppe_eval.base.redact import redact_data
from ppe_eval.cost import price
from ppe_eval.trace.session import Trace

MOST_POINTS = 300  # of a session's chart
PARTIAL_OUTPUT = 3  # times the logged output: replies that are this much longer were counted before they ended
_WAITING_ADVICE = re.compile(r"\b(?:yield_time_ms|(?:not|never|n't|avoid) poll)", re.IGNORECASE)


@dataclass
class SessionAudit:
    session: SessionSummary
    findings: list[Finding]
    spend: Spend
    notes: dict[str, Any]  # what each finder needs to look across sessions, by its kind
    facts: SessionFacts


def audit_session(trace: Trace, inherited: set[int], query: str | None, traces_use: bool) -> SessionAudit:
    line = Timeline(redacted(trace), importers.copied_replies(trace, inherited))
    measured, needs = line.measured_calls, needs_of(line) if traces_use and not query else []
    spend, billed = spend_of(line, needs), [call.usd for call in line.own_calls]
    for call in importers.own_side_calls(trace, inherited):
        billed.append(price(call.model or line.model, call.usage) if call.usage else None)
        if call.usage:
            spend.layers[f"{call.purpose} calls"] += Load(call.usage.prompt + call.usage.output, billed[-1] or 0.0)
    prices = [usd for usd in billed if usd is not None]
    session = SessionSummary(
        **importers.describe(trace),
        started=next((event.at for event in trace.events if event.at), None),
        model=line.model,
        cost_usd=sum(prices) if prices or not billed else None,
        unpriced_calls=len(billed) - len(prices),
        output_is_partial=_output_is_partial(measured),
        first_call_tokens=measured[0].prompt if measured else None,
        peak_tokens=max((call.prompt for call in measured), default=None),
        compactions=audit_compactions(line),
        search=search(line, query) if query else None,
    )
    session = SessionSummary(**redact_data(session.model_dump()))
    session.series = _series(line)
    findings = [finding for finder in all_finders() for finding in finder.in_session(line)]
    for finding in findings:
        finding.session = session.id
    oldest_last = sorted((probe for probe in needs if probe.kind == "quote"), key=lambda probe: -(probe.source or 0))
    bill = Bill.of(line, {probe.position: probe.source or 0 for probe in oldest_last})
    told_to_wait = any(map(_WAITING_ADVICE.search, line.instruction_files(before=len(line.events)).values()))
    notes = {finder.kind: finder.note(line) for finder in all_finders()}
    return SessionAudit(session, findings, spend, notes, SessionFacts(session, bill, offered_in(line), told_to_wait))


def _series(line: Timeline) -> LoggedSeries | None:
    calls = line.measured_calls
    if not calls:
        return None
    width = math.ceil(len(calls) / MOST_POINTS)
    spans = [calls[start : start + width] for start in range(0, len(calls), width)]
    costs = (max((call.usd for call in span if call.usd is not None), default=None) for span in spans)
    return LoggedSeries(
        step=[line.step(span[0].position) for span in spans],
        tokens=[max(call.prompt for call in span) for span in spans],
        usd=[usd and round(usd, 5) for usd in costs],
        cache_breaks=sorted(one.step for breaks in breaks_by_cause(line).values() for one in breaks),
    )


def _output_is_partial(calls: list[TimelineCall]) -> bool:
    logged = sum(call.event.usage.output for call in calls if call.event.usage)
    return logged * PARTIAL_OUTPUT < sum(call.event.tokens for call in calls)
