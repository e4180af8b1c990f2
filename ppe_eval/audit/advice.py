"""What to do: the few changes that would have saved most, each simulated on the bill that the one before left."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ppe_eval.audit.bill import LONG_WAIT, Bill
from ppe_eval.audit.findings.prefix import Offered, never_used
from ppe_eval.audit.results import AdvisedAction, Finding, SessionSummary
from ppe_eval.audit.what_if import WRAP_BUDGET
from ppe_eval.base.numbers import percent, plural, tokens

MOST_ACTIONS = 3
MOST_LINES = 3  # of the user's words in one action
LIKELY = 0.8  # the detector's score from which words are worth acting on
LEAST_USD, LEAST_SHARE = 1.0, 0.02  # a saving under either is not worth a change
LEAST_WRAP_SHARE = 0.1  # of the replayed sessions' cost: a proxy is more trouble than a setting
LEAST_CENT = 0.01
GOOD_ENOUGH = 0.75  # of the best threshold's saving: a higher one that saves this much loses less
LEAST_USD_A_COMPACTION = 1.0  # each one takes a minute or two, and loses something
FEWEST_SESSIONS = 3  # that did without something, before it is called unused
THRESHOLD_SLACK = 0.1  # a harness compacts near its threshold, not at it
CLAUDE_RESERVE = 33_000  # Claude Code compacts this far below its window
HOOK = {
    "hooks": {"SessionStart": [{"matcher": "compact", "hooks": [{"type": "command", "command": "ppe-eval rules"}]}]}
}
LONG_CACHE = {"promptCacheTtl": "1h"}
_WAIT_MS = LONG_WAIT * 1000


@dataclass(frozen=True)
class Harness:
    """A coding agent that can be advised, and how its settings are written."""

    name: str
    program: str  # as `wrap` starts it
    settings_file: str = ""
    instruction_file: str = "AGENTS.md"
    windows: tuple[int, ...] = ()  # the values of its compaction setting that are tried
    reserve: int = 0
    window_setting: Callable[[int], str] = str
    waiting_line: str = ""


HARNESSES = {
    "claude-code": Harness(
        "Claude Code",
        "claude",
        ".claude/settings.local.json",
        "CLAUDE.md",
        windows=(100_000, 130_000, 160_000, 200_000, 300_000, 400_000),
        reserve=CLAUDE_RESERVE,
        window_setting=lambda window: json.dumps({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(window)}}),
        waiting_line=f"Do not poll. Wait for a background task once, with a timeout of {_WAIT_MS} ms.",
    ),
    "codex": Harness(
        "Codex",
        "codex",
        "~/.codex/config.toml",
        windows=(80_000, 100_000, 130_000, 160_000, 200_000),
        window_setting=lambda window: f"model_auto_compact_token_limit = {window}",
        waiting_line=f"Do not poll. Wait for a running command or agent with yield_time_ms or timeout_ms {_WAIT_MS}.",
    ),
    "opencode": Harness("OpenCode", "opencode"),
    "pi": Harness("Pi", "pi"),
}


@dataclass(frozen=True)
class SessionFacts:
    """All that advice needs to know of one session."""

    session: SessionSummary
    bill: Bill
    offered: Offered
    told_to_wait: bool  # an instruction file already says how to wait


@dataclass(frozen=True)
class _Option:
    """An action that could be advised, with what it would do to the bills."""

    action: AdvisedAction
    bills: list[Bill]  # after it, for each session


Remedy = Callable[[Harness, Sequence[SessionFacts]], _Option | None]


def advise(facts: Sequence[SessionFacts], findings: Sequence[Finding]) -> list[AdvisedAction]:
    """Savings first. What saves no money but keeps the user's words takes the places that are left."""
    by_harness = defaultdict(list)
    for one in sorted(facts, key=lambda one: one.session.started or 0):
        if one.session.format in HARNESSES:
            by_harness[HARNESSES[one.session.format]].append(one)
    least = max(LEAST_USD, LEAST_SHARE * sum(one.bill.usd for one in facts))
    actions = [action for harness, own in by_harness.items() for action in _savings(harness, own, least)]
    actions.sort(key=lambda action: -(action.saving_usd or 0))
    main = max(by_harness, key=lambda harness: len(by_harness[harness]), default=HARNESSES["codex"])
    claude = by_harness.get(HARNESSES["claude-code"], [])
    return [*actions, *_hook(claude, findings), *_instruction_lines(main, findings)][:MOST_ACTIONS]


def _savings(harness: Harness, facts: list[SessionFacts], least: float) -> Iterator[AdvisedAction]:
    # Those in one group do the same job, so the user takes only one of them.
    groups: list[tuple[Remedy, ...]] = [(_wrap, _lower_threshold), (_long_waits,), (_long_cache,), (_remove_unused,)]
    for _ in range(MOST_ACTIONS):
        tried = {group: _worthwhile(group, harness, facts, least) for group in groups}
        best = max(groups, key=lambda group: tried[group][0].action.saving_usd or 0 if tried[group] else 0)
        if not tried[best]:
            return
        chosen, *others = tried[best]
        chosen.action.instead = others[0].action if others else None
        yield chosen.action
        groups.remove(best)
        facts = [replace(one, bill=bill) for one, bill in zip(facts, chosen.bills, strict=True)]


def _worthwhile(group: Sequence[Remedy], harness: Harness, facts: list[SessionFacts], least: float) -> list[_Option]:
    options = [option for remedy in group if (option := remedy(harness, facts))]
    for option in options:
        option.action.saving_usd = _saving(facts, option.bills)
    options = [option for option in options if (option.action.saving_usd or 0) >= least]
    return sorted(options, key=lambda option: -(option.action.saving_usd or 0))


def _saving(facts: Sequence[SessionFacts], bills: Sequence[Bill]) -> float:
    return sum(one.bill.usd - bill.usd for one, bill in zip(facts, bills, strict=True))


def _wrap(harness: Harness, facts: Sequence[SessionFacts]) -> _Option | None:
    bills, sessions, quotes, missing = [], 0, 0, 0
    for one in facts:
        bill, replay = one.bill, one.session.what_if
        if replay and replay.as_logged.usd and replay.ppe.usd and one.session.cost_usd:
            bill = replace(bill, input_share=_input_share(one, replay.as_logged.usd, replay.ppe.usd))
            held, asked = replay.ppe.quotes or (0, 0)
            sessions, quotes, missing = sessions + 1, quotes + asked, missing + asked - held
        bills.append(bill)
    changed = sum(one.bill.usd for one, bill in zip(facts, bills, strict=True) if bill is not one.bill)
    if _saving(facts, bills) < LEAST_WRAP_SHARE * changed:
        return None
    replayed = plural(sessions, "session") if sessions == len(facts) else f"{sessions:,} of the {len(facts):,} sessions"
    action = AdvisedAction(
        kind="wrap",
        title=f"Run {harness.name} through ppe-eval",
        why=f"It holds each request to {tokens(WRAP_BUDGET)} tokens. The saving is from a replay of {replayed}.",
        where="Start it with",
        change=f"ppe-eval wrap --budget {WRAP_BUDGET // 1000}k -- {harness.program}",
        loses=f"Old tool output fades: {missing:,} of {plural(quotes, 'passage')} that edits quoted would have had to "
        "be fetched again, which the saving allows for.",
    )
    return _Option(action, bills)


def _input_share(one: SessionFacts, as_logged: float, under_ppe: float) -> float:
    """What `ppe` leaves of the cost of input. A real session that cost less than its replay has less to save."""
    output = one.bill.output_usd
    return (under_ppe - output) / max(min(as_logged, one.session.cost_usd or 0) - output, LEAST_CENT)


def _lower_threshold(harness: Harness, facts: Sequence[SessionFacts]) -> _Option | None:
    tried = {}
    for window in harness.windows:
        threshold = window - harness.reserve
        bills = [one.bill.compacting_at(threshold) for one in facts]
        added = sum(bill.added_compactions for bill in bills)
        if added and _saving(facts, bills) >= LEAST_USD_A_COMPACTION * added and not _compacts_by(threshold, facts):
            tried[window] = bills
    savings = {window: _saving(facts, bills) for window, bills in tried.items()}
    good = [window for window, saving in savings.items() if saving >= GOOD_ENOUGH * max(savings.values())]
    if not good:
        return None
    bills, threshold = tried[max(good)], max(good) - harness.reserve
    added, lost = sum(bill.added_compactions for bill in bills), sum(bill.lost_quotes for bill in bills)
    action = AdvisedAction(
        kind="threshold",
        title=f"Have {harness.name} compact at about {tokens(threshold)} tokens",
        why=f"{plural(sum(bool(bill.added_compactions) for bill in bills), 'session')} grew past that, up to "
        f"{tokens(max(one.bill.peak for one in facts))}, and every call pays for the whole window.",
        where=f"{'At the top of' if harness.settings_file.endswith('.toml') else 'In'} {harness.settings_file}",
        change=harness.window_setting(max(good)),
        loses=f"{plural(added, 'more compaction')}, each of which cuts the agent's work to a summary. "
        f"{plural(lost, 'edit')} quoted text from before one.",
    )
    return _Option(action, bills)


def _compacts_by(threshold: int, facts: Sequence[SessionFacts]) -> bool:
    """Whether the newest session that came near a threshold was compacted there by the harness."""
    near = [one for one in facts if (one.session.peak_tokens or 0) >= threshold * (1 - THRESHOLD_SLACK)]
    if not near or (near[-1].session.peak_tokens or 0) > threshold * (1 + THRESHOLD_SLACK):
        return False
    return any(compaction.trigger != "manual" for compaction in near[-1].session.compactions)


def _long_waits(harness: Harness, facts: Sequence[SessionFacts]) -> _Option | None:
    if not harness.waiting_line or facts[-1].told_to_wait:
        return None
    bills = [one.bill.with_long_waits() for one in facts]
    polls = sum(call.only_waits for one in facts for call in one.bill.calls)
    left = sum(call.only_waits for bill in bills for call in bill.calls)
    action = AdvisedAction(
        kind="polling",
        title=f"Stop {harness.name} polling",
        why=f"{plural(polls, 'call')} only waited on a process, and each sent the whole window. {left:,} would do.",
        where=f"In {harness.instruction_file}",
        change=harness.waiting_line,
        loses="Progress reports while it waits. The saving assumes that the agent obeys.",
    )
    return _Option(action, bills)


def _long_cache(harness: Harness, facts: Sequence[SessionFacts]) -> _Option | None:
    own = [one for one in facts if not one.session.is_subagent and one.bill.calls]
    if harness.program != "claude" or not own or any(call.written_long for call in own[-1].bill.calls):
        return None
    bills = [one.bill if one.session.is_subagent else one.bill.with_long_cache() for one in facts]
    pairs = (
        pair for one, bill in zip(facts, bills, strict=True) for pair in zip(one.bill.calls, bill.calls, strict=True)
    )
    pauses = sum(old.resent > new.resent for old, new in pairs)
    action = AdvisedAction(
        kind="cache lifetime",
        title="Keep Claude Code's prompt cache for an hour",
        why=f"The cache ran out in {plural(pauses, 'pause')} of 5 to 60 minutes.",
        where=f"In {harness.settings_file}",
        change=json.dumps(LONG_CACHE),
        loses="Nothing. Writing to the cache costs more, which the saving allows for.",
    )
    return _Option(action, bills)


def _remove_unused(harness: Harness, facts: Sequence[SessionFacts]) -> _Option | None:
    offers = Counter(part for one in facts if not one.session.is_subagent for part in one.offered.tokens)
    unused = [
        part for part in never_used([(one.session, one.offered) for one in facts]) if offers[part] >= FEWEST_SESSIONS
    ]
    servers = [name for kind, name in unused if kind == "server"]
    skills = [name for kind, name in unused if kind == "skill" and ":" not in name]  # a plug-in's cannot be hidden
    if harness.program == "claude":
        settings = {
            "permissions": {"deny": [f"mcp__{name}" for name in servers]} if servers else None,
            "skillOverrides": dict.fromkeys(skills, "user-invocable-only"),
        }
        change = json.dumps({name: value for name, value in settings.items() if value})
    elif harness.program == "codex":
        skills, change = [], "\n".join(f"[mcp_servers.{name}]\nenabled = false" for name in servers)
    else:
        return None
    removed = [*(("server", name) for name in servers), *(("skill", name) for name in skills)]
    sizes = [sum(one.offered.tokens.get(part, 0) for part in removed) for one in facts]
    named = [plural(len(names), noun) for names, noun in ((servers, "MCP server"), (skills, "skill")) if names]
    action = AdvisedAction(
        kind="unused",
        title=f"Hide {' and '.join(named)} that {harness.name} never used",
        why=f"They took up to {tokens(max(sizes))} tokens of each call in {plural(sum(map(bool, sizes)), 'session')}.",
        where=f"Merge into {harness.settings_file}",
        change=change,
        loses="The agent can no longer choose them by itself.",
    )
    return _Option(action, [one.bill.without_prefix(size) for one, size in zip(facts, sizes, strict=True)])


def _hook(facts: Sequence[SessionFacts], findings: Sequence[Finding]) -> Iterator[AdvisedAction]:
    compactions = [compaction for one in facts for compaction in one.session.compactions]
    sessions = {one.session.id for one in facts}
    lost = [one for one in findings if one.kind in ("lost rule", "possible rule") and one.session in sessions]
    is_sure = any(one.kind == "lost rule" or (one.confidence or 0) >= LIKELY for one in lost)
    if is_sure and not compactions[-1].had_hook:
        typed = [one for compaction in compactions if compaction.summary_readable for one in compaction.typed]
        gone = sum(one.fate == "not found" for one in typed)
        yield AdvisedAction(
            kind="hook",
            title="Put your own words back after each compaction",
            why=f"Of {plural(len(typed), 'sentence')} that you typed, {gone:,} ({percent(gone / len(typed))}) could "
            "not be found after a compaction, among them:",
            where=f"In {HARNESSES['claude-code'].settings_file}",
            change=json.dumps(HOOK),
            loses="Up to about 2,500 tokens of the window after a compaction.",
            evidence=[finding.evidence[0] for finding in lost[:MOST_LINES]],
        )


def _instruction_lines(harness: Harness, findings: Sequence[Finding]) -> Iterator[AdvisedAction]:
    said_again = (finding for finding in findings if finding.kind == "repeated correction")
    if repeated := [finding for finding in said_again if (finding.confidence or 0) >= LIKELY][:MOST_LINES]:
        yield AdvisedAction(
            kind="instructions",
            title="Write down what you keep telling the agent",
            why="You typed each of these in more than one session. Reword any that makes no sense alone.",
            where=f"In {harness.instruction_file}",
            change="\n".join(f"- {finding.evidence[0]}" for finding in repeated),
            loses="A few tokens of every call.",
            evidence=[place for finding in repeated for place in finding.evidence[1:][-MOST_LINES:]],
        )
