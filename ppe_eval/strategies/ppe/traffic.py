"""What is kept of a tool call once it fades."""

import re
from itertools import islice, takewhile
from operator import eq
from typing import NamedTuple

from ppe_eval.strategies.ppe.entries import FAILED, LABEL, MADE, Done, Span, abridged
from ppe_eval.strategies.ppe.listings import without_shell_header
from ppe_eval.strategies.ppe.outcomes import Outcome
from ppe_eval.text.actions import Edit, Kind, action_of
from ppe_eval.trace.events import ToolCall

LONGEST_KEPT = 16_000  # characters of a call's arguments, and of its output
SHORT_READ = 400  # characters; a file this short is kept as it was read
FAILURE_SHARE = 1.5
LEAST_DENSITY = 0.27  # tokens for each character
MOST_ERRORS = 6
LONGEST_ERROR, ENDING = 200, 120  # characters
# As compilers, test runners and tracebacks write it, and source code seldom does.
_ERROR = re.compile(r"[Ee]rror(?:\[\w+\]| [A-Z]+\d+)?: |Exception: |ERROR|FAIL|[Ff]atal: |panic: |:\d+:\d+: ")
_CHECK = re.compile(
    r"^(?!git )(?:.*[ :-])?(?:py|vi|type)?(?:test|lint|build|check)s?\b(?![/.])"
)  # a command whose last lines are its verdict


class Worth(NamedTuple):
    """How a kind of call shares in the room: as a whole, and then in its arguments and its output."""

    weight: float
    sent: float
    output: float


WORTH: dict[Kind, Worth] = {
    "read": Worth(0.6, 0.3, 1.0),
    "search": Worth(0.4, 0.3, 0.8),
    "edit": Worth(1.0, 0.0, 0.5),
    "command": Worth(1.0, 0.7, 1.0),
    "plan": Worth(0.3, 0.0, 0.0),  # the latest list is shown whole
    "delegate": Worth(2.0, 0.4, 2.0),  # a report that took many calls to make, and that no file holds
    "other": Worth(1.0, 1.0, 1.0),
}


def entry_of(call: ToolCall, unique_id: str, number: int, ref: int, step: int) -> Done:
    action, arguments = action_of(call), call.arguments_object
    done = Done(ref, step, number, call.id, unique_id, call.name, shown_ref=ref)
    done.weight, done.sent_share, done.output_share = WORTH[action.kind]
    if action.kind == "edit":
        done.path, done.sent = action.paths[0], " ".join(action.paths[1:])
    elif action.command:
        done.sent = abridged(action.command, LONGEST_KEPT)
    elif action.paths:
        done.path = action.paths[0]
        done.sent = " ".join([f"{key}={value}" for key, value in arguments.items() if value != done.path])
    elif action.kind == "search":
        done.sent = " ".join([value for value in arguments.values() if isinstance(value, str)])
    else:
        done.sent = abridged(call.plain_text, LONGEST_KEPT)
    return done


def describe_result(done: Done, outcome: Outcome, ref: int) -> None:
    _, action, result, ending, _ = outcome
    output = without_shell_header(result.text).strip()
    done.result_ref = ref
    done.density = max(result.tokens / (len(result.text) + 50), LEAST_DENSITY)
    if action.kind == "edit" and ending == "done":
        done.ending, output = MADE, "\n".join(filter(None, map(_change_in, action.edits)))
    else:
        lines = output.count("\n") + 1
        size = f"{lines} lines" if lines > 1 else "1 line" if output else "no output"
        done.ending = FAILED if ending == "failed" else size
        if len(output) * 4 > len(done.sent) and action.kind != "edit":
            done.shown_ref = ref
        if ending != "done":
            done.output_share = FAILURE_SHARE
        elif done.tool.endswith("recall"):
            output = ""  # it only repeats the session, and is meant to stay for a turn
        elif action.kind == "read" and action.paths and len(output) > SHORT_READ:
            output = ""  # file text comes back as excerpts, which are kept up to date
    done.output = abridged(output, LONGEST_KEPT)
    if ending == "failed" or action.kind == "command":
        done.trouble = _trouble_in(done.output, ending == "failed", bool(_CHECK.search(action.command[:LABEL])))


def _trouble_in(output: str, has_failed: bool, is_check: bool) -> list[Span]:
    """The lines that say what went wrong, the most telling first: errors, and the ending that weighs them."""
    errors: dict[str, Span] = {}
    for match in islice(_ERROR.finditer(output), MOST_ERRORS):
        start = output.rfind("\n", 0, match.start()) + 1
        end = output.find("\n", start, start + LONGEST_ERROR)
        span = start, min(start + LONGEST_ERROR, len(output)) if end < 0 else end
        errors.setdefault(output[span[0] : span[1]], span)
    if not (output and (errors or has_failed or is_check)):
        return []
    start = max(len(output) - ENDING, 0)
    ending = (output.find("\n", start) + 1 or start) if start else 0, len(output)
    # Tests that pass often print errors on the way, and those alone would read as a failure.
    return [*errors.values(), ending] if has_failed else [ending, *errors.values()]


def _change_in(edit: Edit) -> str:
    """The new text from its first changed line to its last. Text that was removed would only mislead."""
    old, new = ([line.strip() for line in text.split("\n") if line.strip()] for text in (edit.old or "", edit.new))
    start = _alike(old, new)
    same_end = _alike(old[start:][::-1], new[start:][::-1])
    if added := new[start : len(new) - same_end]:
        return "+" + "\n+".join(added)
    removed = old[start : len(old) - same_end]
    return f"removed {len(removed)} lines, from: {removed[0]}" if removed else ""


def _alike(some: list[str], others: list[str]) -> int:
    """How many lines they start with in common."""
    return sum(takewhile(bool, map(eq, some, others)))
