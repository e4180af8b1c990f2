"""An audit's tables, and the order of all its sections."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from ppe_eval.audit.results import (
    LOGS_TRACED,
    STEPS_COMPARED,
    AuditResults,
    Carried,
    CostShare,
    SessionSummary,
    SizeBand,
    WhatIf,
)
from ppe_eval.base.numbers import UNKNOWN, percent, tokens, usd
from ppe_eval.report import audit_content as content
from ppe_eval.report.audit_content import AuditSection, Bullet, LogNames


def sections(results: AuditResults) -> list[AuditSection]:
    names = LogNames(results)
    if results.query:
        return [*content.search_sections(results, names), *content.damage_section(results, names)]
    parts = [
        *content.finding_sections(results, names),
        _compactions(results, names),
        *_fates(results, names),
        _shares("Where it went, by layer", "Layer", results.by_layer, brief=6),
        _shares("By tool: calls and their output", "Tool", results.by_tool, brief=3),
        _growth(results),
        _what_if(results, names),
        _sessions(results, names),
        *content.damage_section(results, names),
    ]
    return [part for part in parts if part.points or part.rows]


def _compactions(results: AuditResults, names: LogNames) -> AuditSection:
    rows = [
        [
            names[session.source],
            str(one.number),
            str(one.turn),
            _change(tokens(one.tokens_before), tokens(one.tokens_after)),
            _kept(one.typed),
            _kept(one.todos),
            str(len(one.reread_files)),
            f"{one.before.errors} → {one.after.errors}" if one.after.steps else "–",
            f"{one.before.repeats} → {one.after.repeats}" if one.after.steps else "–",
        ]
        for session in sorted(results.sessions, key=lambda session: -(session.started or 0))
        for one in session.compactions
    ]
    header = [
        "Session",
        "#",
        "Turn",
        "Tokens",
        "Typed, kept",
        "To-dos kept",
        "Files re-read",
        "Errors",
        "Repeats",
    ]
    lead = content.losses(results) if results.actions else ""  # otherwise it is the headline
    note = f"Errors and repeated calls compare up to {STEPS_COMPARED} steps before with as many after."
    return AuditSection(
        "Compactions", "measured", header=header, rows=rows, align="lrrrrrrrr", notes=[note], lead=lead, brief=5
    )


def _kept(carried: list[Carried]) -> str:
    fates = Counter(one.fate for one in carried)
    known = len(carried) - fates["unknown"]
    parts = [f"{known - fates['not found']}/{known}"] * bool(known)
    return ", ".join(parts + [f"{fates['unknown']} {UNKNOWN}"] * bool(fates["unknown"])) or "–"


def _fates(results: AuditResults, names: LogNames) -> Iterator[AuditSection]:
    points = [
        point for session in results.sessions for point in fate_points(session, f"{names[session.source]}, compaction")
    ]
    if results.has_text:
        yield AuditSection(
            "What each compaction kept", "measured", points, brief=3 if len(results.sessions) == 1 else 0
        )


def fate_points(session: SessionSummary, label: str) -> Iterator[Bullet]:
    for one in session.compactions:
        typed = [_fate("Typed in" if sentence.doubt else "Rule of", sentence) for sentence in one.typed]
        if lines := typed + [_fate("To-do of", item) for item in one.todos]:
            hidden = "" if one.summary_readable else " The log hides its summary."
            yield Bullet(f"{label} {one.number}, in turn {one.turn}, the likeliest instructions first.{hidden}", lines)


def _fate(opening: str, carried: Carried) -> str:
    return f"{opening} turn {carried.turn}, {content.fate_line(carried)}: {carried.text}"


def _shares(title: str, column: str, shares: list[CostShare], brief: int) -> AuditSection:
    by_cost = any(share.usd for share in shares)
    sizes = [(share.usd or 0) if by_cost else share.tokens for share in shares]
    rows = [
        [share.name, tokens(share.tokens), usd(share.usd), percent(size / sum(sizes))]
        for share, size in zip(shares, sizes, strict=True)
    ]
    header = [column, "Tokens, over all calls", "Cost", "Share"]
    return AuditSection(title, "estimated", header=header, rows=rows, align="lrrr", brief=brief)


def _growth(results: AuditResults) -> AuditSection:
    firsts = [size for session in results.sessions if (size := session.first_call_tokens) and not session.is_subagent]
    notes = [f"The first call had {tokens(median(firsts))} tokens{' (median)' * (len(firsts) > 1)}."] if firsts else []
    if results.cost_per_doubling:
        notes.append(f"Each doubling of the window made a call cost {results.cost_per_doubling:.1f} times as much.")
    notes.append(
        f"Used (estimated, on up to {LOGS_TRACED} logs): the messages that an action took a quote or a name from. "
        "It is a lower bound."
    )
    header = ["Window", "Calls", "Cost a call", "Used by the next action", "Of the window"]
    rows = list(map(_band, results.by_size))
    return AuditSection("As the window grew", "measured", header=header, rows=rows, align="lrrrr", notes=notes, brief=0)


def _band(band: SizeBand) -> list[str]:
    used = band.used_tokens / band.actions if band.actions else None
    return [
        f"{tokens(band.start)}–{tokens(band.start * 2)}" if band.start else "under 8k",
        f"{band.calls:,}",
        usd(band.usd / band.priced_calls if band.priced_calls else None),
        "–" if used is None else tokens(used),
        percent(used and used * band.calls / band.tokens),
    ]


def _what_if(results: AuditResults, names: LogNames) -> AuditSection:
    sessions = sorted(results.sessions, key=lambda session: -(session.cost_usd or 0))
    simulated = [(session, session.what_if) for session in sessions if session.what_if]
    rows = [[names[session.source], content.cost_of(session), *_changes(one)] for session, one in simulated]
    notes = [
        f"Each cell is the history as logged → under ppe with a budget of {tokens(one.budget)}, both through "
        "one simulator, which leaves out thinking and unexplained cache breaks. It assumes the same actions, "
        "and adds a round trip for each step that lacked something. "
        "Quotes and names are those that each next action used."
        for _, one in simulated[:1]
    ]
    header = ["Session", "Measured", "Cost", "Mean window", "Quotes", "Names"]
    return AuditSection("Under ppe", "simulated", header=header, rows=rows, align="lrrrrr", notes=notes, brief=0)


def _changes(one: WhatIf) -> list[str]:
    sides = [
        [usd(side.usd), tokens(side.mean_tokens), _rate(side.quotes), _rate(side.names)]
        for side in (one.as_logged, one.ppe)
    ]
    return [_change(old, new) for old, new in zip(*sides, strict=True)]


def _change(old: str, new: str) -> str:
    return new if new == "–" or old == new == UNKNOWN else f"{old} → {new}"


def _rate(pair: tuple[int, int] | None) -> str:
    return UNKNOWN if pair is None else percent(pair[0] / pair[1] if pair[1] else None)


def _sessions(results: AuditResults, names: LogNames) -> AuditSection:
    rows = [
        [
            names[one.source] + " (sub-agent)" * one.is_subagent,
            content.day(one),
            f"{one.human_turns:,}",
            f"{one.model_calls:,}",
            tokens(one.first_call_tokens),
            tokens(one.peak_tokens),
            content.cost_of(one),
            one.source,
        ]
        for one in sorted(results.sessions, key=lambda session: -(session.cost_usd or 0))
    ]
    header = ["Session", "Started", "Turns", "Calls", "First call", "Peak", "Cost", "Log"]
    return AuditSection("Sessions", "measured", header=header, rows=rows, align="llrrrrr", brief=0)
