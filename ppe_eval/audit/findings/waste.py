"""What filled a window without need: floods of output, stale copies of files, and a fork's history."""

from collections import defaultdict
from collections.abc import Iterator

from ppe_eval.audit.findings import Finder
from ppe_eval.audit.results import Finding
from ppe_eval.audit.timeline import FEWEST_CALLS, Load, Timeline, files_of
from ppe_eval.base.numbers import plural
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import ToolCall

FLOOD_TOKENS = 8_000
SMALLEST_COPY = 1_000
FAT_FORK = 50_000  # more than a harness's own prefix usually is
LARGE_INHERITANCE = 25_000


class Floods(Finder):
    kind = "flood"
    title = "Floods of tool output"
    fix = (
        "Cap the output at the tool (a line range, `| tail`, a narrower search), or write it to a file and pass the "
        "path. In your own harness, mask old output."
    )

    def in_session(self, line: Timeline) -> Iterator[Finding]:
        found = []
        for position, call in line.results.items():
            tokens, calls = line.events[position].tokens, line.calls_left(position)
            if tokens >= FLOOD_TOKENS and calls >= FEWEST_CALLS and (load := line.load(tokens, position)).tokens:
                what = f"{tokens:,} tokens, sent {calls} times, from {_describe(call, line.trace.cwd)}"
                found.append((load, f"step {line.step(position) - 1}: {what}"))
        if found:
            sentence = f"{plural(len(found), 'tool result')} of over {FLOOD_TOKENS:,} tokens stayed in the window."
            yield self.priced(line, sentence, *_summed(found))


class StaleCopies(Finder):
    kind = "stale copy"
    title = "Stale file copies"
    fix = (
        "Read only the part to be edited, and clear between tasks. In your own harness, drop a read once an edit "
        "supersedes it."
    )

    def in_session(self, line: Timeline) -> Iterator[Finding]:
        found = []
        copies: dict[tuple[int, str], list[int]] = defaultdict(list)  # the sizes of the reads, by window and file
        for position, call in line.results.items():
            event, kind = line.events[position], action_of(call).kind
            paths = [] if event.is_error else files_of(call, line.trace.cwd)
            for path in paths:
                key = line.window(position).start, path
                if kind == "read" and len(paths) == 1:
                    copies[key].append(event.tokens)
                elif kind == "edit" and (tokens := sum(copies.pop(key, ()))) >= SMALLEST_COPY:
                    calls, load = line.calls_left(position), line.load(tokens, position)
                    if calls >= FEWEST_CALLS and load.tokens:
                        what = f"{tokens:,} tokens, sent {calls} more times, of {path}"
                        found.append((load, f"edited at step {line.step(position) - 1}: {what}"))
        if found:
            sentence = f"The old text of a file stayed in the window after {plural(len(found), 'edit')}."
            yield self.priced(line, sentence, *_summed(found))


class FatForks(Finder):
    kind = "fat fork"
    title = "Sub-agents that started large"
    fix = "Start the sub-agent clean, and pass it a path to what it needs."

    def in_session(self, line: Timeline) -> Iterator[Finding]:
        first = next((call for call in line.measured_calls if call.is_own), None)
        if not (line.trace.is_subagent and first):
            return
        inherited = first.prompt - first.fixed if line.own_from else 0
        if first.prompt >= FAT_FORK or inherited >= LARGE_INHERITANCE:
            calls = [call for call in line.calls_in(first.position, line.window(first.position).stop) if call.is_own]
            part = f", {inherited:,} of them its parent's history," if inherited else ""
            made = plural(len(calls), "call")
            sentence = f"A sub-agent started at {first.prompt:,} tokens{part} and made {made} on them."
            yield self.priced(line, sentence, line.load_of_size(inherited or first.prompt, calls))


def _summed(found: list[tuple[Load, str]]) -> tuple[Load, list[str]]:
    return sum((load for load, _ in found), Load()), [text for _, text in sorted(found, key=lambda one: -one[0].tokens)]


def _describe(call: ToolCall, cwd: str | None) -> str:
    return f"{call.name}: {action_of(call).command or ' '.join(files_of(call, cwd)) or call.arguments_text}"
