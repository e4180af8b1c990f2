"""What the three renderers share: each message is written once, as it was given or else translated, and kept."""

from collections.abc import Callable
from typing import NamedTuple

from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, Prompt, system_text
from ppe_eval.trace.tokens import well_formed
from ppe_eval.wire.common import Copier, Json, copier
from ppe_eval.wire.content import answer_key, without_marks
from ppe_eval.wire.originals import calls_in, revised

_PLAIN_REPLY = {"role", "content", "tool_calls"}
_PLAIN_CALL, _PLAIN_FUNCTION = {"id", "type", "function"}, {"name", "arguments"}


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


class Item:
    """A message or an item of a request, and a function that copies it."""

    __slots__ = ("copy", "data")

    def __init__(self, data: Json) -> None:
        self.data = data
        self.copy: Copier = _one_call_copier(data) or copier(data)


def _one_call_copier(message: Json) -> Copier | None:
    """For a Chat reply with one plain call. It is written out, as it runs for half the messages of every request."""
    calls = message.get("tool_calls")
    if not calls or len(calls) > 1 or message.keys() - _PLAIN_REPLY or isinstance(message.get("content"), list):
        return None
    call, function = calls[0], calls[0].get("function", {})
    if call.keys() != _PLAIN_CALL or function.keys() != _PLAIN_FUNCTION:
        return None
    return lambda: {**message, "tool_calls": [{**call, "function": {**function}}]}


class Rendering:
    """A message as it is written in one format, and what that depended on."""

    __slots__ = ("calls", "continues", "depends_on", "event", "held", "is_given", "items", "ref")

    def __init__(self, message: Message, written: Written, depends_on: object) -> None:
        event = self.event = message.event
        self.ref, self.depends_on, self.is_given = message.ref, depends_on, written.is_given
        has_marks = event.blocks or (event.original and event.original.cache_lifetime)
        items = without_marks(written.items) if has_marks else written.items
        self.items = [Item(item) for item in items]
        self.held = [Item(item) for item in written.held]
        self.continues = bool(written.is_given and event.original and event.original.continues)
        self.calls: dict[str | None, SentCall] = {}
        if event.calls:
            sent = [call for item in written.items for call in calls_in(item)]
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


class RenderedHistory(NamedTuple):
    """Messages as a request has them."""

    items: list[Item]
    ends: list[tuple[int, int]]  # for each of the prompt's messages: the items so far, and the parts in the last
    first: Rendering | None  # of those that say anything
    last: Rendering | None

    def joined(self, later: "RenderedHistory") -> "RenderedHistory":
        before = len(self.items)
        ends = [(before + items, parts) for items, parts in later.ends]
        return RenderedHistory(
            self.items + later.items, self.ends + ends, self.first or later.first, later.last or self.last
        )

    def to_json(self, copy: bool) -> list[Json]:
        return [item.copy() for item in self.items] if copy else [item.data for item in self.items]

    def lacks_opening(self, prompt: Prompt) -> bool:
        """Whether it starts with a reply, other than one with which the caller started it."""
        first = self.first
        if first is None or first.event.role != "assistant":
            return False
        return not (first.is_given and first.ref is not None and first.ref <= len(prompt.system_parts))

    @property
    def lacks_closing(self) -> bool:
        return self.last is None or not self.last.may_end_request


# Takes renderings, and gives the items and the ends of a RenderedHistory.
Arrange = Callable[[list[Rendering]], tuple[list[Item], list[tuple[int, int]]]]
_EMPTY = RenderedHistory([], [], None, None)


def history_of(
    prompt: Prompt, format: str, write: Write, arrange: Arrange, free_text: frozenset[str]
) -> RenderedHistory:
    """Nothing that follows a reply changes how the messages before it are arranged, so only the last step is redone."""
    messages = prompt.messages
    if not messages:
        return _EMPTY
    memo, key = messages[0].memo, (format, free_text)
    known: tuple[list[Message], RenderedHistory] = memo.get(key, ([], _EMPTY))
    basis, settled = known  # `basis` leaves out the first message, which would otherwise hold itself
    if messages[1 : len(basis) + 1] != basis:
        settled = _EMPTY
    start = len(settled.ends)
    done = _renderings(messages[start:], format, write, free_text)
    cut = next((n for n in reversed(range(1, len(done))) if _opens_step(done[n - 1], done[n])), 0)
    if cut:
        settled = settled.joined(_arranged(done[:cut], arrange))
        memo[key] = (messages[1 : start + cut + 1], settled)
    return settled.joined(_arranged(done[cut:], arrange))


def _opens_step(before: Rendering, rendering: Rendering) -> bool:
    return rendering.event.role == "assistant" != before.event.role and bool(before.items and rendering.items)


def _arranged(done: list[Rendering], arrange: Arrange) -> RenderedHistory:
    said = [rendering for rendering in done if rendering.items]
    return RenderedHistory(*arrange(done), said[0] if said else None, said[-1] if said else None)


def _renderings(messages: list[Message], format: str, write: Write, free_text: frozenset[str]) -> list[Rendering]:
    """One for each message. The results of a reply that was given in this format stand in the order they came in."""
    done: list[Rendering] = []
    calls: dict[str | None, SentCall] = {}
    parallel = []
    for message in messages:
        call = calls.get(message.event.call_id)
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
        if all(result.ref is not None and result.event.role == "tool" for result in done[results]):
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


def arrange_for_openai(done: list[Rendering]) -> tuple[list[Item], list[tuple[int, int]]]:
    """The messages or items in a row, with the parts of one message put together again."""
    items: list[Item] = []
    held: list[Item] = []
    earlier = None
    for rendering in done:
        if held and rendering.event.role != "tool":
            items += held
            held = []
        if rendering.continues and rendering.items and rendering.follows(earlier):
            start, rest = items[-1].data, rendering.items[0].data
            items[-1] = Item(start | {"content": [*start["content"], *rest["content"]]})
        else:
            items += rendering.items
        held += rendering.held
        earlier = rendering if rendering.is_given and rendering.items else None
    return items + held, [(0, 0)] * len(done)  # no mark is placed by these ends
