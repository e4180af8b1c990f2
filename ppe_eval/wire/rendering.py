"""What the three renderers share: each message is written once, as it was given or else translated, and kept."""

from collections.abc import Callable
from typing import NamedTuple

from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, Prompt, system_text
from ppe_eval.trace.tokens import well_formed
from ppe_eval.wire.common import Copier, Json, copier
from ppe_eval.wire.content import answer_key, without_marks
from ppe_eval.wire.originals import calls_in, revised


class SentCall(NamedTuple):
    """A call as the request has it, which its result must agree with."""

    id: str
    type: str
    is_given: bool


class Written(NamedTuple):
    """One event in one format."""

    items: list[Json]
    is_given: bool
    held: tuple[Json, ...] = ()  # what must wait until after the step's last result


# Takes an event, the call that it answers, and the names of the free-text tools.
Write = Callable[[Event, SentCall | None, frozenset[str]], Written]


class Rendering:
    """A message as it is written in one format, and what that depended on."""

    __slots__ = ("calls", "continues", "copiers", "depends_on", "event", "held", "is_given", "items", "ref")

    def __init__(self, message: Message, written: Written, depends_on: object) -> None:
        event = self.event = message.event
        self.ref, self.depends_on = message.ref, depends_on
        self.items: list[Json] = without_marks(written.items)
        self.copiers: list[Copier] = [copier(item) for item in self.items]
        self.held: list[Copier] = [copier(item) for item in written.held]
        self.is_given = written.is_given
        self.continues = bool(written.is_given and event.original and event.original.continues)
        self.calls: dict[str | None, SentCall] = {}
        if event.calls:
            sent = [call for item in self.items for call in calls_in(item)]
            by_id = {record.get("call_id") or record["id"]: record.get("type", "") for record in sent}
            for call, (id, kind) in zip(event.calls, by_id.items(), strict=False):
                id, kind = (call.id, by_id[call.id]) if call.id in by_id else (id, kind)
                self.calls[call.id] = SentCall(id, kind, written.is_given)

    def follows(self, earlier: "Rendering | None") -> bool:
        """Whether this is the next part of the message that `earlier` came from."""
        return bool(earlier and self.continues and earlier.ref is not None and self.ref == earlier.ref + 1)

    @property
    def may_end_request(self) -> bool:
        original = self.event.original
        return self.event.role != "assistant" or bool(self.is_given and original and original.may_end_request)


def renderings(prompt: Prompt, format: str, write: Write, free_text: frozenset[str]) -> list[Rendering]:
    """One for each of the prompt's messages. Results that were given in this format stand in the order they came in."""
    done: list[Rendering] = []
    calls: dict[str | None, SentCall] = {}
    parallel = []
    for message in prompt.messages:
        call_id = message.event.call_id
        call = None if call_id is None else calls.get(call_id)
        rendering: Rendering | None = message.memo.get(format)
        if rendering is None or rendering.depends_on != (call or free_text):
            written = write(message.event, call, free_text)
            rendering = message.memo[format] = Rendering(message, written, call or free_text)
        done.append(rendering)
        if rendering.calls:
            calls = rendering.calls
            if rendering.is_given and len(calls) > 1:
                parallel.append(slice(len(done), len(done) + len(calls)))
    for results in parallel:
        if all([result.ref is not None and result.event.role == "tool" for result in done[results]]):  # noqa: C419
            done[results] = sorted(done[results], key=lambda result: result.ref or 0)
    return done


def given_result(event: Event, format: str, call: SentCall | None) -> list[Json] | None:
    """A result as it was given, under the id that its call has in the request."""
    items = revised(event, format)
    if items and call:
        record = items[0]["content"][-1] if items[0].get("role") == "user" else items[0]
        record[answer_key(record)] = call.id
    return items


def system_parts(prompt: Prompt, format: str) -> list[list[Json] | str]:
    """The system prompt's parts: each as the items that it was given in, or as text, joined with any text before it."""
    if system_text(prompt.system_parts) != prompt.system:
        return [well_formed(prompt.system)]
    parts: list[list[Json] | str] = []
    for message in prompt.system_parts:
        key = (format, "system")
        if key not in message.memo:
            message.memo[key] = revised(message.event, format)
        if message.memo[key]:
            parts.append(message.memo[key])
        elif parts and isinstance(parts[-1], str):
            parts[-1] = "\n\n".join(filter(None, [parts[-1], message.event.text]))
        else:
            parts.append(message.event.text)
    return parts


def openai_items(done: list[Rendering], copy: bool) -> list[Json]:
    """The messages or items in a row, with the parts of one message put together again."""
    items: list[Json] = []
    held: list[Copier] = []
    earlier = None
    for rendering in done:
        if held and rendering.event.role != "tool":
            items += [make() for make in held]
            held = []
        if rendering.continues and rendering.items and rendering.follows(earlier) and earlier and earlier.items:
            items[-1] = items[-1] | {"content": [*items[-1]["content"], *rendering.copiers[0]()["content"]]}
        elif copy:
            for make in rendering.copiers:
                items.append(make())
        else:
            items += rendering.items
        if rendering.held:
            held = held + rendering.held
        earlier = rendering if rendering.is_given else None
    return items + [make() for make in held]


def lacks_opening(done: list[Rendering], prompt: Prompt) -> bool:
    """Whether the history starts with a reply, other than one with which the caller started it."""
    first = next((rendering for rendering in done if rendering.items), None)
    if first is None or first.event.role != "assistant":
        return False
    return not (first.is_given and first.ref is not None and first.ref <= len(prompt.system_parts))


def lacks_closing(done: list[Rendering]) -> bool:
    last = next((rendering for rendering in reversed(done) if rendering.items), None)
    return last is None or not last.may_end_request
