"""The prefix, which every call sends: the system prompt, tools and instructions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from ppe_eval import wire
from ppe_eval.audit.findings import Check
from ppe_eval.audit.results import Finding, Session
from ppe_eval.audit.timeline import FEWEST_CALLS, Timeline
from ppe_eval.base.numbers import plural
from ppe_eval.context.context import definition_tokens

LARGE_PREFIX = 25_000
SMALLEST_UNUSED = 1_000  # tokens of definitions
SMALLEST_UNUSED_SHARE = 0.05  # of a small first call
SMALLEST_JUMP = 5_000
SESSIONS_EACH_SIDE = 2  # one session alone may have been resumed, or opened with a large attachment


class LargePrefix(Check):
    kind = "resident tax"
    title = "A large first call"
    fix = (
        "Drop MCP servers and skills that this project does not use, shorten the instruction file, and let tools be "
        "found by search. `ppe-eval gate PACKAGE --static` sizes each one. The harness's own part stays."
    )

    def in_session(self, line: Timeline) -> Iterator[Finding]:
        if line.prefix_tokens >= LARGE_PREFIX and len(line.own_calls) >= FEWEST_CALLS and not line.trace.is_subagent:
            sentence = (
                f"About {line.prefix_tokens // 1000:,}k of the first call's {line.measured_calls[0].prompt:,} tokens "
                f"were system prompt, tools and instructions, sent in each of {len(line.own_calls):,} calls."
            )
            yield self.priced(line, sentence, line.load_of_size(line.prefix_tokens, line.own_calls))


class UnusedTools(Check):
    kind = "unused tools"
    title = "Tools defined and never called"
    fix = "Remove the servers that define them, or let tools be found by search."

    def in_session(self, line: Timeline) -> Iterator[Finding]:
        called = {call.name for event in line.events for call in event.calls}
        defined = {wire.tool_spec(tool)[0]: tool for tool in line.trace.tools if not tool.get("deferLoading")}
        unused = {name: tool for name, tool in defined.items() if name not in called}
        if not unused or len(line.own_calls) < FEWEST_CALLS:
            return
        tokens = definition_tokens(tuple(unused.values()))
        if tokens >= min(SMALLEST_UNUSED, line.own_calls[0].prompt * SMALLEST_UNUSED_SHARE):
            sentence = f"{len(unused)} of {plural(len(defined), 'defined tool')} ({tokens:,} tokens) went unused."
            yield self.priced(line, sentence, line.load_of_size(tokens, line.own_calls), [", ".join(unused)])


class GrownPrefix(Check):
    """A project's prefix growing from one session to the next, as it does when a package is installed."""

    kind = "unmeasured package"
    title = "A prefix that grew"
    fix = (
        "If a skill, MCP server or instruction file was added then, see whether it earns its tokens with "
        "`ppe-eval gate`."
    )

    def note(self, line: Timeline) -> tuple[str | None, int]:
        return line.trace.cwd, line.prefix_tokens

    def across(self, noted: Sequence[tuple[Session, tuple[str | None, int]]]) -> Iterator[Finding]:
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
