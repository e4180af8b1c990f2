"""What a tool call did and how it ended, as far as its result says."""

import re
from collections.abc import Container
from typing import Literal, NamedTuple

from ppe_eval.strategies.ppe.listings import shell_header_length
from ppe_eval.text.actions import Action, action_of
from ppe_eval.trace.events import Event, ToolCall

Ending = Literal["done", "failed", "unclear"]
OPENING = 300  # characters of a result in which it says how the call ended

_EXIT_CODE = re.compile(r"(?:[Ee]xit[ _]code\"?:?|exited with code) ?-?[1-9]")
_VERDICT = re.compile(
    r"""(?<![\w/.-])(?:
        (?P<made>success\w*|updated|created|applied|edited|written|wrote|replaced|modified|overwritten|patched|saved
                |changed|completed|done|ok)
      | (?:tool_use_)?error|failed|invalid|denied|rejected|refused|cannot|can't|couldn't|unable|not|no|nothing
    )(?![\w/-]|\.\w)""",
    re.IGNORECASE | re.VERBOSE,
)
_HEDGE = re.compile(
    r"dry[ _-]?run(?!\S*[/.]\w|\": ?false)|\b(?:would|preview|aborted|since)\b|\b0 (?:file|repl|occ|change)", re.I
)


class Outcome(NamedTuple):
    """A tool call, what it set out to do, and how that ended."""

    call: ToolCall
    action: Action
    result: Event
    ending: Ending
    surely_writes: bool  # the caller declared that this tool changes files


def outcome_of(
    call: ToolCall, result: Event, read_tools: Container[str] = (), write_tools: Container[str] = ()
) -> Outcome:
    action, writes = action_of(call), call.name in write_tools
    if call.name in read_tools and not (action.kind == "read" and action.paths):
        texts = [value for value in call.arguments_object.values() if isinstance(value, str)]
        action = Action("read", tuple(texts[:1]))
    elif writes and action.kind != "edit":
        action = Action("other")
    ending: Ending = "done"
    if result.is_error or _EXIT_CODE.search(result.text, 0, max(OPENING, shell_header_length(result.text))):
        ending = "failed"
    elif action.kind == "edit":
        ending = _ending_of_edit(call, result.text[:OPENING], writes)
    return Outcome(call, action, result, ending, writes)


def _ending_of_edit(call: ToolCall, said: str, is_declared: bool) -> Ending:
    """An edit counts only if its result says that it was made, or its tool was declared and reports no trouble."""
    is_trial = any(call.arguments_object.get(key) for key in ("dry_run", "dryRun", "preview"))
    if is_trial or _HEDGE.search(said.partition("\n")[0]):
        return "unclear"
    if verdict := _VERDICT.search(said):
        return "done" if verdict["made"] else "failed"
    return "done" if is_declared else "unclear"
