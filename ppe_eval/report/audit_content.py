"""An audit as sections of plain text, which the terminal, Markdown and HTML all show."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePath

from ppe_eval.audit.results import NO_ANSWER, AdvisedAction, AuditResults, Carried, Finding, SessionSummary
from ppe_eval.base.numbers import plural, usd

SMALL_USD, SMALL_SHARE = 1.0, 0.05  # a finding under both is small change
SMALL_KIND = 0.01  # and so is a kind of finding under this share of the cost
RULES_SHOWN = 12


@dataclass(frozen=True)
class Bullet:
    text: str
    quotes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AuditSection:
    title: str
    basis: str = ""  # measured, estimated or simulated
    points: list[Bullet] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    align: str = ""
    notes: list[str] = field(default_factory=list)
    fixes: list[str] = field(default_factory=list)
    lead: str = ""
    brief: int = 3  # the points or rows that a terminal shows


class LogNames(dict[str, str]):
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


def day(session: SessionSummary) -> str:
    return f"{datetime.fromtimestamp(session.started, UTC):%Y-%m-%d}" if session.started else "–"


def headline(results: AuditResults) -> str:
    if results.query:
        found = sum(session.search is not None for session in results.sessions)
        return f"“{results.query}” is in {found:,} of {plural(len(results.sessions), 'session')}."
    if not results.actions:
        return f"No change is seen to be worth making. {losses(results)}"
    things = f"{plural(len(results.actions), 'thing')} worth doing"
    saving = sum(action.saving_usd or 0 for action in results.actions)
    return f"{things}, which would have saved about {usd(saving)} (simulated)." if saving else f"{things}."


def action_title(action: AdvisedAction) -> str:
    return action.title + (f": saves about {usd(action.saving_usd)}" if action.saving_usd else "")


def losses(results: AuditResults) -> str:
    """What was checked against the compactions, and what could not be."""
    compactions = [compaction for session in results.sessions for compaction in session.compactions]
    if not compactions:
        return "No compaction is recorded."
    across = plural(len(compactions), "compaction")
    if not any(compaction.turn for compaction in compactions):
        return f"What {across} dropped is unknown, as no earlier turn is logged."
    typed = [one for compaction in compactions for one in compaction.typed]
    fates = Counter(one.fate for one in typed)
    counts = {
        "survived": sum(one.has_survived for one in typed),
        "not found": fates["not found"],
        "unknown": fates["unknown"],
    }
    outcome = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none to check"
    hidden = sum(not compaction.summary_readable for compaction in compactions)
    unchecked = sum(compaction.unchecked for compaction in compactions)
    rules = [one for one in typed if not one.doubt]
    sentences = {
        f"Typed sentences in {across}: {outcome}.": True,
        f"{plural(sum(one.fate == 'not found' for one in rules), 'rule')} went missing.": rules,
        f"The log hides the summary of {plural(hidden, 'compaction')}.": hidden,
        f"{plural(unchecked, 'more sentence')} went unchecked.": unchecked,
        f"The model gave no answer on {sum(one.doubt == NO_ANSWER for one in typed):,}.": any(
            one.doubt == NO_ANSWER for one in typed
        ),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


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
        return (
            f": {known}. The whole cost is unknown: no tokens or no price for {unpriced:,} of the calls and sub-agents."
        )
    if any(session.output_is_partial for session in results.sessions):
        return f": at least {usd(results.cost_usd)} at list prices, as not all output tokens were logged."
    return f": {usd(results.cost_usd)} at list prices (measured)."


def _unread(results: AuditResults) -> str:
    unread = sum(skip.reason == "unreadable" for skip in results.skipped)
    damaged = sum(bool(session.skipped) for session in results.sessions)
    parts = [f"{plural(unread, 'log')} could not be read."] * bool(unread)
    return " ".join(parts + [f"Parts of {plural(damaged, 'log')} were skipped."] * bool(damaged))


def cost_of(session: SessionSummary) -> str:
    return "≥ " * bool(session.cost_usd and session.unpriced_calls) + usd(session.cost_usd)


def finding_sections(results: AuditResults, names: LogNames) -> Iterator[AuditSection]:
    """What was lost, then each other kind by its total cost, then the small change."""
    cost, kinds = results.cost_usd or 0, defaultdict(list)
    for finding in results.findings:
        kinds[finding.kind].append(finding)
    totals = {kind: sum(finding.usd or 0 for finding in findings) for kind, findings in kinds.items()}
    least, small = min(SMALL_USD, SMALL_SHARE * cost), []
    for kind in sorted(kinds, key=lambda kind: (kinds[kind][0].usd is not None, -totals[kind])):
        findings = kinds[kind]
        shown = [finding for finding in findings if finding.usd is None or finding.usd >= least]
        if not shown or 0 < totals[kind] < SMALL_KIND * cost:
            small += findings
            continue
        yield AuditSection(
            title_of(findings[0]) + (f": {usd(totals[kind])}" if totals[kind] else ""),
            findings[0].basis,
            [finding_point(finding, names[finding.source]) for finding in findings],
            fixes=list(dict.fromkeys(finding.fix for finding in shown)),
            brief=min(len(shown), RULES_SHOWN if kind == "lost rule" else AuditSection.brief),
        )
    if small:
        lead = f"{plural(len(small), 'finding')}: {'; '.join(dict.fromkeys(title_of(one).lower() for one in small))}."
        points = [finding_point(finding, names[finding.source]) for finding in small]
        yield AuditSection(
            f"Small change: {usd(sum(one.usd or 0 for one in small))}", points=points, lead=lead, brief=0
        )


def title_of(finding: Finding) -> str:
    return finding.title or finding.kind.capitalize()


def finding_point(finding: Finding, label: str) -> Bullet:
    price = f"{usd(finding.usd)}, " if finding.usd is not None else ""
    return Bullet(f"{price}{label}: {finding.sentence}", finding.evidence)


def fate_line(carried: Carried) -> str:
    if carried.fate == "in an instruction file" and carried.instruction_file:
        return f"in {carried.instruction_file}"
    return f"{carried.fate} as “{carried.match}”" if carried.match else carried.fate


def search_sections(results: AuditResults, names: LogNames) -> Iterator[AuditSection]:
    for session in results.sessions:
        if found := session.search:
            said = [
                Bullet(f"Turn {one.turn}, step {one.step}, {one.by}:", [one.excerpt] if one.excerpt else [])
                for one in found.mentions
            ]
            fates = [Bullet(f"Compaction {n}, in turn {one.turn}: {fate_line(one)}") for n, one in found.fates.items()]
            more = found.total - len(said)
            notes = [f"It is also in {plural(more, 'other message')}."] * bool(more)
            notes += ["No compaction followed."] * (not fates)
            notes += ["Unknown: the log hides the summary."] * any(
                fate.fate == "unknown" for fate in found.fates.values()
            )
            points = said + fates
            title = names[session.source] + f", {day(session)}" * bool(session.started)
            yield AuditSection(title, "measured", points, notes=notes, brief=len(points))


def damage_section(results: AuditResults, names: LogNames) -> Iterator[AuditSection]:
    points = [
        Bullet(skip.detail or f"{skip.source}: unreadable") for skip in results.skipped if skip.reason != "not a log"
    ]
    for session in results.sessions:
        if session.skipped or session.warnings:
            counts = ", ".join(f"{kind} ({number:,})" for kind, number in session.skipped.items())
            points.append(Bullet(f"{names[session.source]}: {counts and 'skipped '}{counts}", session.warnings))
    if others := [skip.source for skip in results.skipped if skip.reason == "not a log"]:
        points.append(Bullet(f"{plural(len(others), 'file')} without a conversation in any known format", others))
    if points:
        yield AuditSection("Not read", points=points)
