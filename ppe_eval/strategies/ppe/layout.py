"""Writes entries out as messages, each in the role that it came in.

Tool output may appear only as tool output. So a run of faded calls keeps its first as a real call, and that call's
result holds a line for each of them.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from ppe_eval.context.context import Context
from ppe_eval.context.intake import joined_events
from ppe_eval.context.view import Group
from ppe_eval.strategies.ppe.entries import FAILED, GAP, Done, Entry, Said, abridged
from ppe_eval.strategies.ppe.standing import PLAN
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.prompt import Layer, Message, ref_tag

LEGEND = (
    "To save room, earlier tool calls have faded to lines such as [e12 Read a.py: 40 lines], which stand in the result "
    f"of the call before them. The oldest may have no line. {GAP} marks a cut. Make your own calls in full."
)
LOST_TYPED = "Some of what the user typed did not fit: check before you assume that they gave no instruction."
ADDITION = "\n\n[Not output of this call: brought back from earlier in the session]\n"
ADDITION_TOKENS = 24
MOST_PIECES = 64  # items of one reply
LONGEST_PATH = 400  # characters
PATH_PARTS = 2  # of a path that an earlier line gave in full


def notes(context: Context, has_lost_typed: bool) -> list[Group]:
    """What opens a folded view: the host's pins, if there are any, and the legend."""
    found = {group.layer: group for group in context.view.groups if group.kind == "note"}
    text = " ".join(filter(None, [LEGEND, LOST_TYPED if has_lost_typed else "", context.recall_hint]))
    legend = found.get("summary")
    if not legend or legend.messages[0].event.text != f"[{text}]":
        legend = Group.note(f"[{text}]", "summary", pinned=True)
    return [found["pins"], legend] if "pins" in found else [legend]


class EarlierLayout:
    """Makes messages. What an earlier fold wrote alike is not counted, or searched for names, again."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self._events = {message.ref: message.event for group in groups for message in group.messages}

    def message(self, event: Event, layer: Layer, ref: int | None) -> Message:
        old = self._events.get(ref, event)
        return Message(old if old == event else event, layer, ref)


def groups_of(
    context: Context, entries: Sequence[Entry], paths: set[str], call_ids: set[str], earlier: EarlierLayout
) -> list[Group]:
    """`paths` are those that earlier lines name, and `call_ids` those in use. Both are added to."""
    return [
        _step(context, said, calls, paths, call_ids, earlier) if calls else _message(context, said, earlier)
        for said, calls in _runs(entries)
    ]


def _runs(entries: Sequence[Entry]) -> Iterator[tuple[list[Said], list[Done]]]:
    """What makes up each message, and the calls that it carries. Narration whose calls have gone joins the next."""
    said: list[Said] = []
    calls: list[Done] = []
    for entry in entries:
        is_open = not said or said[-1].kind == "narration"
        if isinstance(entry, Said):
            goes_on = is_open and not calls and entry.kind == "narration"
        else:
            goes_on = is_open or bool(calls) or (said[-1].ref == entry.ref and not said[-1].summary)
        if not goes_on and (said or calls):
            yield said, calls
            said, calls = [], []
        if isinstance(entry, Said):
            said.append(entry)
        else:
            calls.append(entry)
    if said or calls:
        yield said, calls


def _text_of(context: Context, said: list[Said]) -> str:
    return "\n\n".join([one.shown(context.log[one.ref].text) for one in said])


def _with_its_reasoning(context: Context, ref: int) -> Event:
    """A reply that came item by item is joined to its reasoning, so that its wire format sees that part removed."""
    pieces = [context.log[ref]]
    for earlier in map(context.log.__getitem__, reversed(range(max(ref - MOST_PIECES, 0), ref))):
        if not (pieces[0].original and earlier.role == pieces[0].role == "assistant"):
            break
        pieces.append(earlier)
        if any(block.kind == "thinking" for block in earlier.blocks) and not (earlier.text or earlier.calls):
            return reduce(joined_events, reversed(pieces))
    return pieces[0]


def _message(context: Context, parts: list[Said], earlier: EarlierLayout) -> Group:
    said = parts[0]
    if said.summary:
        return Group("step", [earlier.message(Event("assistant", said.summary), "summary", said.ref)])
    event = original = _with_its_reasoning(context, said.ref)
    if said.ref != context.request_ref:
        text = _text_of(context, parts)
        blocks = tuple(block for block in event.blocks if block.kind == "other" and said.subject)
        if sum([block.kind != "thinking" for block in event.blocks]) > len(blocks):
            text = (
                f"{text}\n[An image, a document or the like is left out here. It is in {ref_tag(said.ref)}.]".lstrip()
            )
        if (text, blocks, ()) != (event.text, event.blocks, event.calls):
            event = replace(event, text=text, calls=(), blocks=blocks)
    if event.role == "assistant":
        return Group("step", [earlier.message(event, "assistant", said.ref)])
    if original.is_human:
        return Group("human", [earlier.message(event, "user", said.ref)], pinned=True)
    return Group("injected", [earlier.message(event, "injected", said.ref)], pinned=said.kind == "standing")


def _step(
    context: Context, said: list[Said], calls: list[Done], paths: set[str], call_ids: set[str], earlier: EarlierLayout
) -> Group:
    first, reply = calls[0], _with_its_reasoning(context, calls[0].ref)
    call_id = first.call_id
    while call_id in call_ids:
        call_id = f"{call_id}_{first.ref}"
    call_ids.add(call_id)
    call = _faded_call(context.log[first.ref].calls[first.number], call_id, first)
    reply = replace(reply, text=_text_of(context, said), calls=(call,), blocks=())
    lines = "\n".join([_line(done, paths, is_call_shown=done is first) for done in calls])
    result = Event("tool", lines, call_id=call_id, is_error=len(calls) == 1 and first.ending == FAILED)
    messages = [
        earlier.message(reply, "assistant", said[0].ref if said else first.ref),
        earlier.message(result, "masked", first.result_ref),
    ]
    return Group("step", messages, pinned=any(done.subject for done in calls))


def _line(done: Done, paths: set[str], is_call_shown: bool) -> str:
    words = [ref_tag(done.shown_ref)]
    if not is_call_shown:
        parts = done.path.split("/")
        is_known = done.path in paths and len(parts) > PATH_PARTS + 1
        path = "/".join(["…", *parts[-PATH_PARTS:]]) if is_known else done.path[-LONGEST_PATH:]
        words += filter(None, [done.tool, path, " ".join(abridged(done.sent, done.sent_allowance).split())])
    paths.add(done.path)
    line, output = f"[{' '.join(words)}: {done.ending}]", done.shown_output
    if not output:
        return line
    return f"{line}\n{output}" if "\n" in output else f"{line} {output}"


def _faded_call(call: ToolCall, call_id: str, done: Done) -> ToolCall:
    """An edit's text and a to-do list go altogether, since they may be out of date."""
    is_dated = done.subject == PLAN or action_of(call).kind in ("edit", "plan")

    def faded(value: Any) -> Any:
        if value == done.path or not isinstance(value, str | list | dict):
            return value
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        if is_dated and len(text) > len(GAP) * 20:
            return GAP
        short = abridged(text, done.sent_allowance)
        return value if short == text else short

    if isinstance(call.arguments, str):
        arguments = f"{GAP} {done.path} {done.sent}".strip() if is_dated else faded(call.arguments)
    else:
        arguments = {key: faded(value) for key, value in call.arguments.items()}
        if is_dated and done.path and done.path not in arguments.values():  # a patch names its files inside its text
            arguments = {key: f"{GAP} {done.path}" if value == GAP else value for key, value in arguments.items()}
    return call if (call.id, call.arguments) == (call_id, arguments) else replace(call, id=call_id, arguments=arguments)


def can_carry(group: Group) -> bool:
    return len(group.messages) > 1 and group.messages[-1].ref is not None


def with_addition(group: Group, text: str) -> Group:
    """The step, with `text` after its last result."""
    last = group.messages[-1]
    joint = "\n" if last.layer == "files" else ADDITION
    message = Message(replace(last.event, text=f"{last.event.text}{joint}{text}"), "files", last.ref)
    return group.with_messages([*group.messages[:-1], message])


def without_addition(group: Group) -> Group:
    last = group.messages[-1]
    if last.layer != "files":
        return group
    message = Message(replace(last.event, text=last.event.text.partition(ADDITION)[0]), "tool", last.ref)
    return group.with_messages([*group.messages[:-1], message])
