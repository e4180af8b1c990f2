"""The audit of one session."""

from dataclasses import dataclass
from typing import Any

from ppe_eval import importers
from ppe_eval.audit.compactions import Compactions
from ppe_eval.audit.findings import all_checks
from ppe_eval.audit.results import Finding, Session
from ppe_eval.audit.rules import redacted, rules_said
from ppe_eval.audit.search import search
from ppe_eval.audit.spend import Spend, spend_of
from ppe_eval.audit.timeline import Call, Load, Timeline
from ppe_eval.base.redact import redact_data
from ppe_eval.cost import price
from ppe_eval.trace.session import Trace


@dataclass
class Audited:
    session: Session
    findings: list[Finding]
    spend: Spend
    notes: dict[str, Any]  # what each check needs to look across sessions, by its kind


def audit_session(trace: Trace, inherited: set[int], query: str | None, traces_use: bool) -> Audited:
    line = Timeline(redacted(trace), importers.copied_replies(trace, inherited))
    rules, measured = rules_said(line.trace), line.measured_calls
    side_calls = importers.own_side_calls(trace, inherited)
    side_prices = [call.usage and price(call.model or line.model, call.usage) for call in side_calls]
    billed = [*(call.usd for call in line.own_calls), *side_prices]
    prices = [usd for usd in billed if usd is not None]
    spend = spend_of(line, traces_use and not query)
    for call, usd in zip(side_calls, side_prices, strict=True):
        if call.usage:
            spend.layers[f"{call.purpose} calls"] += Load(call.usage.prompt + call.usage.output, usd or 0.0)
    session = Session(
        **importers.describe(trace),
        started=next((event.at for event in trace.events if event.at), None),
        model=line.model,
        cost_usd=sum(prices) if prices or not billed else None,
        unpriced_calls=len(billed) - len(prices),
        output_is_partial=_output_is_partial(measured),
        first_call_tokens=measured[0].prompt if measured else None,
        peak_tokens=max((call.prompt for call in measured), default=None),
        rules=len({rule.text for rule in rules if not rule.doubt}),
        compactions=Compactions(line, rules).audits,
        search=search(line, query) if query else None,
    )
    return Audited(
        Session(**redact_data(session.model_dump())),
        [finding for check in all_checks() for finding in check.in_session(line)],
        spend,
        {check.kind: check.note(line) for check in all_checks()},
    )


def _output_is_partial(calls: list[Call]) -> bool:
    logged = sum(call.event.usage.output for call in calls if call.event.usage)
    return logged * 3 < sum(call.event.tokens for call in calls)
