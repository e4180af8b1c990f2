"""An audit as sections of plain text, which the terminal, Markdown and HTML all show."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePath

from ppe_eval.audit.results import AuditResults, Carried, Finding, Session
from ppe_eval.base.numbers import plural, usd

INSTRUCTION_FILE = (
    "Logs omit the project's instruction file: a rule that is also in CLAUDE.md or AGENTS.md was not lost. "
    "Rules are found by their wording, so some may be one-off requests; `--find TEXT` follows any other."
)


@dataclass(frozen=True)
class Point:
    text: str
    quotes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    title: str
    basis: str = ""  # measured, estimated or simulated
    points: list[Point] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    align: str = ""
    notes: list[str] = field(default_factory=list)
    fixes: list[str] = field(default_factory=list)
    brief: int = 3  # the points or rows that a terminal shows


class Names(dict[str, str]):
    """A short name for each log: its file's name, with as much of the path as tells it from the others."""

    def __init__(self, results: AuditResults) -> None:
        short = {session.source: _short_name(session.source) for session in results.sessions}
        uses = Counter(short.values())
        super().__init__({source: name if uses[name] == 1 else source for source, name in short.items()})

    def __missing__(self, source: str) -> str:
        return source


def _short_name(source: str) -> str:
    name = PurePath(source).name.removesuffix(".gz").removesuffix(".jsonl").removesuffix(".json")
    if name.startswith("rollout-") and len(name) > 36:
        return name[-36:][:13]  # the start of the session's id
    return name[:8] if len(name) == 36 and name.count("-") == 4 else name


def day(session: Session) -> str:
    return f"{datetime.fromtimestamp(session.started, UTC):%Y-%m-%d}" if session.started else "–"


def headline(results: AuditResults) -> str:
    if results.query:
        found = sum(session.search is not None for session in results.sessions)
        return f"“{results.query}” is in {found:,} of {plural(len(results.sessions), 'session')}."
    compactions = [compaction for session in results.sessions for compaction in session.compactions]
    if not compactions:
        return "No compaction is recorded in these logs, so none dropped a rule."
    across = plural(len(compactions), "compaction")
    fates = Counter(rule.fate for compaction in compactions for rule in compaction.rules if not rule.doubt)
    hidden = " Some fates are unknown, as the log hides the summary." if fates["unknown"] else ""
    if lost := sum(finding.kind == "lost rule" for finding in results.findings):
        return f"{plural(lost, 'rule')} went missing in {across}.{hidden}"
    if not any(compaction.turn for compaction in compactions):
        return f"What {across} dropped is unknown, as no earlier turn is logged."
    if not fates:
        return f"No standing rule was found to check against {across}."
    return f"No rule is seen to be lost in {across}.{hidden}"


def overview(results: AuditResults) -> str:
    sessions, totals = results.sessions, results.totals
    counted = {"session": len(sessions), "turn": totals["human_turns"], "model call": totals["model_calls"]}
    sizes = ", ".join(plural(number, noun) for noun, number in counted.items() if isinstance(number, int))
    return " ".join(filter(None, [sizes + _cost(results), _unread(results)]))


def _cost(results: AuditResults) -> str:
    if results.cost_usd is None:
        return ". The cost is unknown: the logs have no usage, or their models no listed price."
    if unpriced := sum(session.unpriced_calls for session in results.sessions):
        known = f"at least {usd(results.cost_usd)} at list prices"
        return f": {known}. The whole cost is unknown, as {plural(unpriced, 'call')} had no token count or no price."
    if any(session.output_is_partial for session in results.sessions):
        return f": at least {usd(results.cost_usd)} at list prices, as not all output tokens were logged."
    return f": {usd(results.cost_usd)} at list prices (measured)."


def _unread(results: AuditResults) -> str:
    unread = sum(skip.reason == "unreadable" for skip in results.skipped)
    damaged = sum(bool(session.skipped) for session in results.sessions)
    parts = [f"{plural(unread, 'log')} could not be read."] * bool(unread)
    return " ".join(parts + [f"Parts of {plural(damaged, 'log')} were skipped."] * bool(damaged))


def cost_of(session: Session) -> str:
    return "≥ " * bool(session.cost_usd and session.unpriced_calls) + usd(session.cost_usd)


def finding_sections(results: AuditResults, names: Names) -> Iterator[Section]:
    """Lost rules and to-do items, the other kinds by their total cost, then possible rules."""
    kinds: dict[str, list[Finding]] = {}
    for finding in results.findings:
        kinds.setdefault(finding.kind, []).append(finding)
    totals = {kind: sum(finding.usd or 0 for finding in findings) for kind, findings in kinds.items()}
    for kind in sorted(kinds, key=lambda kind: (not kind.startswith("lost"), kind == "possible rule", -totals[kind])):
        findings = kinds[kind]
        yield Section(
            (findings[0].title or kind.capitalize()) + (f": {usd(totals[kind])}" if totals[kind] else ""),
            findings[0].basis,
            [Point(_finding_line(finding, names), finding.evidence) for finding in findings],
            notes=[INSTRUCTION_FILE] * (kind == "lost rule"),
            fixes=list(dict.fromkeys(finding.fix for finding in findings)),
            brief=12 if kind == "lost rule" else 3,
        )


def _finding_line(finding: Finding, names: Names) -> str:
    price = f"{usd(finding.usd)}, " if finding.usd is not None else ""
    return f"{price}{names[finding.source]}: {finding.sentence}"


def fate_line(carried: Carried) -> str:
    return f"{carried.fate} as “{carried.match}”" if carried.match else carried.fate


def search_sections(results: AuditResults, names: Names) -> Iterator[Section]:
    for session in results.sessions:
        if found := session.search:
            said = [
                Point(f"Turn {one.turn}, step {one.step}, {one.by}:", [one.excerpt] if one.excerpt else [])
                for one in found.mentions
            ]
            fates = [Point(f"Compaction {n}, in turn {one.turn}: {fate_line(one)}") for n, one in found.fates.items()]
            more = found.total - len(said)
            notes = [f"It is also in {plural(more, 'other message')}."] * bool(more)
            notes += ["No compaction followed."] * (not fates)
            notes += ["Unknown: the log hides the summary."] * any(
                fate.fate == "unknown" for fate in found.fates.values()
            )
            points = said + fates
            title = names[session.source] + f", {day(session)}" * bool(session.started)
            yield Section(title, "measured", points, notes=notes, brief=len(points))


def damage_section(results: AuditResults, names: Names) -> Iterator[Section]:
    points = [
        Point(skip.detail or f"{skip.source}: unreadable") for skip in results.skipped if skip.reason != "not a log"
    ]
    for session in results.sessions:
        if session.skipped or session.warnings:
            counts = ", ".join(f"{kind} ({number:,})" for kind, number in session.skipped.items())
            points.append(Point(f"{names[session.source]}: {counts and 'skipped '}{counts}", session.warnings))
    if others := [skip.source for skip in results.skipped if skip.reason == "not a log"]:
        points.append(Point(f"{plural(len(others), 'file')} without a conversation in any known format", others))
    if points:
        yield Section("Not read", points=points)
