"""A whole audit: choose the sessions, audit each, simulate the costliest, and add it all up."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from ppe_eval import importers
from ppe_eval.audit import log_tasks
from ppe_eval.audit.advice import advise
from ppe_eval.audit.findings import all_finders
from ppe_eval.audit.log_tasks import LogTask, ReadSession
from ppe_eval.audit.results import LOGS_TRACED, AdvisedAction, AuditResults, Finding, SessionSummary, SkippedLog
from ppe_eval.audit.session import SessionAudit
from ppe_eval.audit.spend import Spend, shares
from ppe_eval.base.errors import InputError
from ppe_eval.base.redact import redact, redact_all, redact_data
from ppe_eval.jobs import Display
from ppe_eval.jobs.workers import open_workers

Result = TypeVar("Result")
Judge = Callable[[list[SessionSummary]], None]  # says which typed sentences are rules
MOST_EVIDENCE = 20  # lines for one finding
LONGEST_EVIDENCE = 700
TRIFLING_USD, TRIFLING_SHARE = 0.10, 0.01  # a finding under both is not worth reading
SIMULATED_SESSIONS = 20
BYTES_WORTH_A_POOL = 8_000_000  # below this, starting processes takes longer than the work


@dataclass(frozen=True)
class SessionChoice:
    """Which sessions to audit, and any text to follow through them."""

    last: bool = False
    since: float | None = None
    query: str | None = None


def audit(
    paths: Sequence[Path], choice: SessionChoice, display: Display, jobs: int | None = None, judge: Judge | None = None
) -> AuditResults:
    logs = _logs_to_read(paths, choice)
    if jobs is None and sum(importers.size_of(log.path) for log in logs) < BYTES_WORTH_A_POOL:
        jobs = 1
    with open_workers(jobs) as workers:

        def each(
            work: Callable[[list[ReadSession]], list[Result]], some: list[ReadSession], label: str
        ) -> Iterator[tuple[ReadSession, Result]]:
            files = [list(file) for _, file in groupby(some, key=lambda entry: entry.log)]
            done = display.track(workers.map(work, files), len(files), label)
            return zip(some, chain.from_iterable(done), strict=True)

        read = list(display.track(workers.map(log_tasks.read, logs), len(logs), "Auditing"))
        skipped = [one for one in read if isinstance(one, SkippedLog)]
        entries = _choose([entry for one in read if isinstance(one, list) for entry in one], choice, skipped)
        prints = [entry.fingerprint for entry in entries]
        for entry, keys in zip(entries, importers.inherited(prints), strict=True):
            entry.inherited = keys
        for entry, audited in each(log_tasks.audit_forks, [one for one in entries if one.inherited], "Auditing forks"):
            entry.audited = audited
        for entry, simulated in each(log_tasks.simulate, [] if choice.query else _costliest(entries), "Simulating"):
            entry.audited.session.what_if = simulated
    if judge:
        judge([entry.audited.session for entry in entries])
    return _results([entry.audited for entry in entries], prints, skipped, choice.query)


def _logs_to_read(paths: Sequence[Path], choice: SessionChoice) -> list[LogTask]:
    """A file that was last changed before a moment holds no session that was active after it."""
    earliest = max(choice.since or 0, _start_of_newest(paths) if choice.last else 0)
    paths = [path for path in paths if _changed(path) >= earliest]
    stride = math.ceil(len(paths) / LOGS_TRACED)
    return [LogTask(path, choice.query, n % stride == 0) for n, path in enumerate(paths)]


def _changed(path: Path) -> float:
    try:
        return importers.modified_at(path)
    except OSError:
        return math.inf  # reading it will name the fault


def _start_of_newest(paths: Sequence[Path]) -> float:
    for path in sorted(paths, key=_changed, reverse=True):
        with suppress(InputError):
            if not (session := importers.fingerprint(next(importers.stream(path)))).is_subagent:
                return min(session.started or 0, _changed(path))
    return 0


def _choose(entries: list[ReadSession], choice: SessionChoice, skipped: list[SkippedLog]) -> list[ReadSession]:
    if skipped and not entries:
        more = f" (and {len(skipped) - 1} more)" if len(skipped) > 1 else ""
        raise InputError(redact(skipped[0].detail) + more)
    entries = [entry for entry in entries if entry.ended >= (choice.since or 0)]
    if not entries:
        raise InputError("no session is as recent as --since")
    if choice.last:
        last = max(entries, key=lambda entry: (not entry.fingerprint.is_subagent, entry.ended))
        subagents = [one for one in entries if one.fingerprint.is_subagent and one is not last]
        return [last, *(one for one in subagents if one.fingerprint.parent == last.fingerprint.id)]
    return entries


def _costliest(entries: list[ReadSession]) -> list[ReadSession]:
    """A fork is left out: its replay would pay for history that its measured cost leaves to the original."""
    sessions = [entry.audited.session for entry in entries]
    whole = [n for n, one in enumerate(sessions) if one.model_calls and not (one.is_subagent or entries[n].inherited)]
    by_cost = sorted(whole, key=lambda n: (-(sessions[n].cost_usd or 0), -sessions[n].model_calls))
    return [entries[n] for n in sorted(by_cost[:SIMULATED_SESSIONS])]


def _results(
    audited: list[SessionAudit], prints: list[importers.Fingerprint], skipped: list[SkippedLog], query: str | None
) -> AuditResults:
    spend = Spend()
    for one in audited:
        spend.add(one.spend)
    is_priced = any(one.session.cost_usd for one in audited)
    findings = _findings(audited)
    actions = [action.model_dump() for action in advise([one.facts for one in audited], findings)]
    for skip, detail in zip(skipped, redact_all([skip.detail for skip in skipped]), strict=True):
        skip.detail = detail
    return AuditResults(
        query=query and redact(query),
        totals={"sessions": len(audited), **importers.describe_counts(importers.totals(prints))},
        cost_usd=sum(one.session.cost_usd or 0.0 for one in audited) if is_priced else None,
        cost_per_doubling=spend.cost_per_doubling(),
        actions=[] if query else [AdvisedAction(**row) for row in redact_data(actions)],
        findings=findings,
        by_layer=shares(spend.layers, is_priced),
        by_tool=shares(spend.tools, is_priced),
        by_size=[spend.bands[start] for start in sorted(spend.bands)],
        sessions=[one.session for one in audited],
        skipped=skipped,
    )


def _findings(audited: list[SessionAudit]) -> list[Finding]:
    found = [finding for one in audited for finding in one.findings]
    for finder in all_finders():
        found += finder.across([(one.session, one.notes[finder.kind]) for one in audited])
    least = {one.session.source: min(TRIFLING_USD, TRIFLING_SHARE * (one.session.cost_usd or 0)) for one in audited}
    # Commands and paths are quoted whole up to here, so that a secret in one is recognised before it is cut.
    safe = [Finding(**row) for row in redact_data([finding.model_dump() for finding in found])]
    for finding in safe:
        finding.evidence = [text[:LONGEST_EVIDENCE] for text in finding.evidence[:MOST_EVIDENCE]]
    return sorted((one for one in safe if one.usd is None or one.usd >= least.get(one.source, 0)), key=_rank)


def _rank(finding: Finding) -> tuple[int, float, float, int]:
    place = {"lost rule": 0, "repeated correction": 1, "possible rule": 2, "lost to-do": 3}.get(finding.kind, 4)
    return place, -(finding.confidence or 0), -(finding.usd or 0), -(finding.tokens or 0)
