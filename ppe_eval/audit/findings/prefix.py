"""The prefix, which every call sends: the system prompt, tools and instructions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ppe_eval import wire
from ppe_eval.audit.findings import Finder
from ppe_eval.audit.results import Finding, SessionSummary
from ppe_eval.audit.timeline import FEWEST_CALLS, Timeline
from ppe_eval.base.numbers import plural, tokens
from ppe_eval.context.context import definition_tokens
from ppe_eval.cost import price_model
from ppe_eval.trace.tokens import count_tokens

LARGE_PREFIX = 25_000
SMALLEST_UNUSED = 1_000  # tokens of definitions
SMALLEST_UNUSED_SHARE = 0.05  # of a small first call
SMALLEST_JUMP = 5_000
SESSIONS_EACH_SIDE = 2  # one session alone may have been resumed, or opened with a large attachment
LARGEST_NAMED = 8
_NOUNS = {"server": "MCP server", "skill": "skill", "agent": "sub-agent type", "tool": "tool"}
_SERVER_OF_A_TOOL = re.compile(r"mcp__(.+?)(?:__|$)")
_NOT_IN_TOOL_NAMES = re.compile(r"[^\w-]")
# Loaded by a tool, read as a file, or typed as a command.
_USE_OF_A_SKILL = re.compile(
    r'"(?:skill|name|subagent_type)": "/?([\w:.-]+)"|[/\\]([\w.-]+)[/\\]+SKILL\.md|(?<![\w/.])[/$]([\w:-]+)'
)


Part = tuple[str, str]  # a kind, such as "server", and a name


@dataclass(frozen=True)
class Offered:
    """The servers, tools, skills and instruction files that a log shows in the prefix, and those that were used."""

    tokens: dict[Part, int]  # the provider's
    used: set[Part]
    calls: int
    usd_per_token: float | None  # for one more token in the prefix, over all calls


def offered_in(line: Timeline) -> Offered:
    sizes: Counter[Part] = Counter()
    for tool in line.trace.tools:
        if not (tool.get("deferLoading") or tool.get("defer_loading")):
            sizes[_part_of_tool(wire.tool_spec(tool)[0])] += definition_tokens((tool,))
    for part in {(part.kind, part.name): part for part in line.trace.prefix_parts}.values():
        if part.kind == "deferred tool":
            if (owner := _part_of_tool(part.name))[0] == "server":
                sizes[owner] += count_tokens(part.text or part.name)
        else:
            name = _NOT_IN_TOOL_NAMES.sub("_", part.name) if part.kind == "server" else part.name
            sizes[part.kind, name] += count_tokens(part.text)
    calls = [call for event in line.events for call in event.calls]
    used = {_part_of_tool(call.name) for call in calls}
    if any(kind in ("skill", "agent") for kind, _ in sizes):
        texts = [*(call.arguments_text for call in calls), *(event.text for event in line.events if event.is_human)]
        names = {name for text in texts for match in _USE_OF_A_SKILL.findall(text) for name in match}
        used |= {
            (kind, name) for kind, name in sizes if kind in ("skill", "agent") and {name, name.split(":")[-1]} & names
        }
    scale, size = price_model(line.model or "").token_scale, max(line.prefix_tokens, 1)
    usd = line.usd(line.load_of_size(size, line.own_calls))
    if line.measured_calls and sizes.total():  # together, the parts cannot have been more than the first call
        scale = min(scale, line.measured_calls[0].prompt / sizes.total())
    scaled = {part: round(count * scale) for part, count in sizes.items()}
    return Offered(scaled, used, len(line.own_calls), usd and usd / size)


def _part_of_tool(name: str) -> Part:
    server = _SERVER_OF_A_TOOL.match(name)
    return ("server", server[1]) if server else ("tool", name)


def never_used(noted: Sequence[tuple[SessionSummary, Offered]]) -> dict[Part, int]:
    """What the newest session of each harness was offered, and no session used. The largest comes first."""
    used = {part for _, offered in noted for part in offered.used}
    newest = {
        session.format: offered
        for session, offered in sorted(noted, key=lambda pair: pair[0].started or 0)
        if offered.tokens and not session.is_subagent
    }
    sizes = {part: size for offered in newest.values() for part, size in offered.tokens.items()}
    unused = (part for part in sizes if part not in used and part[0] != "instructions")
    return {part: sizes[part] for part in sorted(unused, key=lambda part: -sizes[part])}


class LargePrefix(Finder):
    kind = "resident tax"
    title = "A large prefix"
    fix = "Remove what this project does not use. In Claude Code, `/context` sizes each part; the harness's own stays."

    def in_session(self, line: Timeline) -> Iterator[Finding]:
        if line.prefix_tokens >= LARGE_PREFIX and len(line.own_calls) >= FEWEST_CALLS and not line.trace.is_subagent:
            largest = Counter(offered_in(line).tokens).most_common(LARGEST_NAMED)
            sentence = (
                f"About {line.prefix_tokens // 1000:,}k tokens came before the logged messages in each of "
                f"{len(line.own_calls):,} calls: the system prompt and tools, or the history of a resumed session."
            )
            evidence = (
                [", ".join(f"{kind} {name} ({tokens(size)})" for (kind, name), size in largest)] if largest else []
            )
            yield self.priced(line, sentence, line.load_of_size(line.prefix_tokens, line.own_calls), evidence)


class NeverUsed(Finder):
    kind = "unused tools"
    title = "Offered in every call, and never used"
    fix = "Remove the servers and skills that this project does not need, or let tools be found by search."

    def note(self, line: Timeline) -> Offered:
        return offered_in(line)

    def across(self, noted: Sequence[tuple[SessionSummary, Offered]]) -> Iterator[Finding]:
        unused = never_used(noted)
        for kind, noun in _NOUNS.items():
            parts = [part for part in unused if part[0] == kind]
            sized = [(one, offer, sum(offer.tokens.get(part, 0) for part in parts)) for one, offer in noted]
            sized = [row for row in sized if row[2]]
            size, calls = sum(unused[part] for part in parts), sum(offer.calls for _, offer, _ in sized)
            if calls < FEWEST_CALLS:
                continue
            if size >= min(SMALLEST_UNUSED, (sized[-1][0].first_call_tokens or 0) * SMALLEST_UNUSED_SHARE):
                sentence = (
                    f"{plural(len(parts), noun)} ({size:,} tokens) went unused in {plural(len(sized), 'session')}."
                )
                found = self.finding(sized[-1][0].source, sentence, [", ".join(name for _, name in parts)])
                prices = [own * offer.usd_per_token for _, offer, own in sized if offer.usd_per_token is not None]
                found.tokens, found.usd = (
                    sum(own * offer.calls for _, offer, own in sized),
                    sum(prices) if prices else None,
                )
                yield found


class GrownPrefix(Finder):
    """A project's prefix growing from one session to the next, as it does when a package is installed."""

    kind = "unmeasured package"
    title = "A prefix that grew"
    fix = (
        "If a skill, MCP server or instruction file was added then, see whether it earns its tokens with "
        "`ppe-eval gate`."
    )

    def note(self, line: Timeline) -> tuple[str | None, int]:
        return line.trace.cwd, line.prefix_tokens

    def across(self, noted: Sequence[tuple[SessionSummary, tuple[str | None, int]]]) -> Iterator[Finding]:
        alike = defaultdict(list)  # sessions that should start at the same size
        for session, (cwd, size) in noted:
            if size and session.started and not session.is_subagent:
                setup = cwd, session.format, session.harness_version, session.model
                alike[setup].append((session.started, size, session.source))
        for sessions in map(sorted, alike.values()):
            sizes = [size for _, size, _ in sessions]
            for n in range(SESSIONS_EACH_SIDE, len(sizes) - SESSIONS_EACH_SIDE + 1):
                before, after = max(sizes[n - SESSIONS_EACH_SIDE : n]), min(sizes[n : n + SESSIONS_EACH_SIDE])
                if after - before >= SMALLEST_JUMP:
                    started, _, source = sessions[n]
                    yield self.finding(
                        source,
                        f"On {datetime.fromtimestamp(started, UTC):%Y-%m-%d} the system prompt, tools and instructions "
                        f"grew from about {round(before, -3):,} to {round(after, -3):,} tokens, and stayed so.",
                    )
