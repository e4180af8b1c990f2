"""How the agent fared in the steps after a compaction, against the steps before it."""

from functools import cached_property

from ppe_eval.audit.results import Steps
from ppe_eval.audit.timeline import Call, Load, Timeline, files_of
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import ToolCall

STEPS_COMPARED = 20


class Aftermath:
    def __init__(self, line: Timeline) -> None:
        self._line = line

    def steps_around(self, index: int) -> tuple[Steps, Steps]:
        """The same number of steps on each side, as far as both windows reach."""
        line = self._line
        before = line.calls_in(line.window_before(index).start, index)
        after = line.calls_in(index, line.window(index).stop)
        size = min(STEPS_COMPARED, len(before), len(after))
        return self._tally(before[len(before) - size :]), self._tally(after[:size])

    def rereads(self, index: int) -> tuple[list[str], int, Load]:
        """Files that the old window held and that the first steps of the new one read; their tokens and load."""
        line = self._line
        held = {path for n in line.window_before(index) for path in self._files_at(n, "read", "edit")}
        files: list[str] = []
        tokens, load = 0, Load()
        for position in line.window(index):
            if line.step(position) - line.step(index) > STEPS_COMPARED:
                break
            read = self._files_at(position, "read")
            if again := [path for path in read if path in held]:
                size = line.events[position].tokens * len(again) // len(read)
                files, tokens, load = files + again, tokens + size, load + line.load(size, position)
            held.difference_update(self._files_at(position, "read", "edit"))
        return files, tokens, load

    def _files_at(self, position: int, *kinds: str) -> list[str]:
        call = self._line.results.get(position)
        if call and action_of(call).kind in kinds and not self._line.events[position].is_error:
            return files_of(call, self._line.trace.cwd)
        return []

    def _tally(self, steps: list[Call]) -> Steps:
        calls = [id(call) for step in steps for call in step.event.calls]
        errors, repeats = (sum(call in marked for call in calls) for marked in (self._failed, self._repeated))
        return Steps(steps=len(steps), tool_calls=len(calls), errors=errors, repeats=repeats)

    @cached_property
    def _failed(self) -> set[int]:
        return {id(call) for position, call in self._line.results.items() if self._line.events[position].is_error}

    @cached_property
    def _repeated(self) -> set[int]:
        """Tools of no known kind are left out, since polling with one is no sign of trouble."""
        first: dict[tuple[str, str], ToolCall] = {}
        calls = (call for event in self._line.events for call in event.calls if action_of(call).kind != "other")
        return {id(call) for call in calls if first.setdefault(_identity(call), call) is not call}


def _identity(call: ToolCall) -> tuple[str, str]:
    """A shell call's description is reworded each time, so only its command counts."""
    return call.name, action_of(call).command or call.arguments_text
