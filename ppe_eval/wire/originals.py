"""Writes an event back as its caller gave it, changed only where the event has been edited since."""

from itertools import pairwise

from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.wire import common, content
from ppe_eval.wire.common import CHAT, RESPONSES, Json, records
from ppe_eval.wire.content import TEXT_KEYS, Slot, is_message, is_output, parts_of, read_call, without_marks
from ppe_eval.wire.media import text_part
from ppe_eval.wire.tools import tool_name

_BLANK_PICTURE = (  # one pixel
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
_ID_IS_OPTIONAL = ("message", "function_call", "custom_tool_call")
_NOTES_ON_TEXT = ("citations", "annotations", "logprobs")  # true only of the text that they came with


def revised(event: Event, format: str) -> list[Json] | None:
    """Fresh copies of the event's original messages or items. None if they cannot say what it says now in `format`."""
    original = event.original
    if original is None or format not in original.formats:
        return None
    if len(original.items) == 1 and _is_same_text(event, original.items[0]):
        return [original.items[0].copy()]
    return revise(event, [common.plain(item) for item in original.items], format)


def _is_same_text(event: Event, item: Json) -> bool:
    """A short cut for the commonest message: one that is only a string, and still says it."""
    is_bare = not (event.calls or event.blocks) and item.keys() <= {"role", "content", "tool_call_id"}
    return is_bare and item.get("role") == event.role and item.get("content") == event.text != ""


def revise(event: Event, items: list[Json], format: str) -> list[Json] | None:
    """Changes `items`, from which `event` was once read, to agree with it."""
    if items and not _keeps_role(event, items[0]):
        return None
    remains = _Remains(event)
    kept = [item for item in items if remains.keeps(item)]
    if remains.blocks or remains.calls or not _set_text(kept, remains.readable, event.text, format):
        return None
    kept = [item for item in kept if not remains.is_emptied(item)]
    return _with_reasoning_paired(items, kept) if format == RESPONSES else kept


def _keeps_role(event: Event, first: Json) -> bool:
    """A system message in the history is held as injected user text, so that change of role is no edit."""
    if first.get("role") == "tool" or _result_in(first) or (is_output(first) and event.call_id is not None):
        return event.role == "tool"
    if first.get("role") == "assistant":
        return event.role == "assistant"
    return "role" not in first or event.role in ("user", "system")


def _result_in(message: Json) -> Json | None:
    parts = message.get("content") if is_message(message) else None
    return next((part for part in parts if part["type"] == "tool_result"), None) if isinstance(parts, list) else None


class _Remains:
    """An event's blocks and calls that have not yet been matched to their places in its original."""

    def __init__(self, event: Event) -> None:
        self._event = event
        self.blocks = [block.data for block in event.blocks]
        self.calls = list(event.calls)
        self.readable: list[Json] = []  # the items that hold the event's text
        self._had_content: set[int] = set()

    def keeps(self, item: Json) -> bool:
        """Whether the item stays, once the parts and calls that the event has lost are taken out of it."""
        if is_message(item):
            self._revise_message(item)
        elif self._event.role == "tool" and is_output(item) and not self.readable:
            self._revise_output(item)
        else:
            return self._takes_block(item) or (content.is_call(item) and self._takes_call(item))
        self.readable.append(item)
        return True

    def is_emptied(self, item: Json) -> bool:
        said = item.get("content") or item.get("tool_calls") or item.get("refusal") or item.get("audio")
        return id(item) in self._had_content and not said and self._event.role != "tool"

    def _revise_message(self, message: Json) -> None:
        if message.get("content") or message.get("role") == "assistant":
            self._had_content.add(id(message))
        self._revise_parts(message, "content")
        if message.get("tool_calls") is not None:
            message["tool_calls"] = [call for call in message["tool_calls"] if self._takes_call(call)]
            if not message["tool_calls"]:
                del message["tool_calls"]
        if (reasoning := content.reasoning_of(message)) and not self._takes_block(reasoning):
            for key in reasoning:
                del message[key]
            if "reasoning_content" in reasoning:  # DeepSeek refuses a reply without the field
                message["reasoning_content"] = ""

    def _revise_output(self, item: Json) -> None:
        if content.content_key(item):
            self._revise_parts(item, "output")
        elif item["type"] != "shell_call_output" and not self._takes_block(content.structured_output(item)):
            item.update(blank_output(item["type"]))

    def _revise_parts(self, record: Json, key: str) -> None:
        if parts := parts_of(record, key):
            record[key] = [part for part in parts if self._keeps_part(part)]

    def _keeps_part(self, part: Json) -> bool:
        if part["type"] == "tool_result":
            self._revise_parts(part, "content")
            if bool(part.get("is_error")) != self._event.is_error:
                part["is_error"] = self._event.is_error
            return True
        if part["type"] in TEXT_KEYS:
            return True
        return self._takes_block(without_marks(part)) or (part["type"] == "tool_use" and self._takes_call(part))

    def _takes_block(self, data: Json) -> bool:
        if data in self.blocks:
            self.blocks.remove(data)
            return True
        return False

    def _takes_call(self, record: Json) -> bool:
        given = read_call(record)
        call = next((call for call in self.calls if call.id == given.id), None) or self._renamed(given)
        if call:
            self.calls.remove(call)
            _write_call(record, given, call)
        return call is not None

    def _renamed(self, given: ToolCall) -> ToolCall | None:
        """A call whose id was empty, or in use, got a new one when it arrived."""
        items = self._event.original.items if self._event.original else ()
        ids = {read_call(record).id for item in items for record in calls_in(item)}
        return next((call for call in self.calls if call.id not in ids and call.name == given.name), None)


def calls_in(item: Json) -> list[Json]:
    if not is_message(item):
        return [item] if content.is_call(item) else []
    return [part for part in parts_of(item, "content") if part["type"] == "tool_use"] + records(item, "tool_calls")


def _write_call(record: Json, given: ToolCall, call: ToolCall) -> None:
    kind = record.get("type") or "function"
    record["call_id" if kind.endswith("_call") else "id"] = call.id
    is_edited = call.arguments != given.arguments
    if kind.endswith("_call") and kind not in _ID_IS_OPTIONAL:
        if not (is_edited or call.name != given.name):
            return
        if (
            isinstance(call.arguments, dict)
            and call.name == given.name
            and _same_shape(call.arguments, given.arguments)
        ):
            record.update(common.plain(call.arguments))
            return
        record.clear()  # a built-in call has a fixed form, which cut arguments no longer fit
        record.update(type="function_call", call_id=call.id)
    body = record[kind] if kind in ("function", "custom") else record
    body["name"] = tool_name(call.name)
    if kind == "tool_use":
        if is_edited or not isinstance(record.get("input"), dict):
            record["input"] = common.read_json(call.arguments_text)
    elif kind in ("custom", "custom_tool_call"):
        body["input"] = common.free_text(call.arguments_text) if is_edited else body["input"]
    elif is_edited or not isinstance(body.get("arguments"), str):
        body["arguments"] = call.arguments_text


def _same_shape(new: object, old: object) -> bool:
    if isinstance(new, dict) and isinstance(old, dict):
        return new.keys() == old.keys() and all(_same_shape(new[key], old[key]) for key in new)
    return type(new) is type(old)


def blank_output(kind: str) -> Json:
    """The fields of a Responses output that says nothing."""
    blanks: dict[str, Json] = {
        "tool_search_output": {"tools": [], "execution": "client"},
        "computer_call_output": {"output": {"type": "computer_screenshot", "image_url": _BLANK_PICTURE}},
        "shell_call_output": {"output": [{"stdout": "", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]},
    }
    return blanks.get(kind, {"output": ""})


def _set_text(items: list[Json], readable: list[Json], text: str, format: str) -> bool:
    """False if the items have no place for the text."""
    if "\n\n".join(filter(None, map(content.text_of, readable))) == text:
        return True
    slots = [slot for item in readable for slot in content.text_slots(item)]
    if not slots:
        return _add_text(items, readable, text, format)
    emptied = _spread(text, slots)
    for item in readable:
        for record in filter(None, [_result_in(item), item]):
            key = content.content_key(record)
            if key and isinstance(record.get(key), list):
                record[key] = [part for part in record[key] if id(part) not in emptied]
                if not record[key] and (record is not item or item.get("role") in (None, "tool")):
                    record[key] = ""
            if format == CHAT and record.get("tool_calls") and not record.get("content"):
                record["content"] = None
    return True


def _spread(text: str, slots: list[Slot]) -> set[int]:
    """Leaves alone the slots with which `text` still starts or ends. Returns the ids of the records left empty."""
    slots = [(holder, key) for holder, key in slots if holder[key]] or slots
    while len(slots) > 1 and text.startswith((start := slots[0][0][slots[0][1]]) + "\n"):
        text, slots = text[len(start) + 1 :], slots[1:]
    while len(slots) > 1 and text.endswith("\n" + (end := slots[-1][0][slots[-1][1]])):
        text, slots = text[: -len(end) - 1], slots[:-1]
    for holder, key in slots:
        if not (text and text.startswith(holder[key])):
            for note in _NOTES_ON_TEXT:
                if holder.get(note):
                    holder[note] = []
        holder[key], text = text, ""
    return {id(holder) for holder, key in slots if not holder[key]}


def _add_text(items: list[Json], readable: list[Json], text: str, format: str) -> bool:
    if not readable:
        calls = [index for index, item in enumerate(items) if content.is_call(item)]
        if calls:
            items.insert(calls[0], {"type": "message", "role": "assistant", "content": text})
        return bool(calls)
    record = _result_in(readable[-1]) or readable[-1]
    key = content.content_key(record)
    if record.get("type") == "shell_call_output":
        record["output"] = record.get("output") or blank_output("shell_call_output")["output"]
        record["output"][0]["stdout"] = text
    elif key is None:  # this kind of output holds no text, so a message follows it
        items.append({"type": "message", "role": "user", "content": f"[On the output of that call]\n{text}"})
    elif not isinstance(record.get(key), list):
        record[key] = text
    else:
        parts = record[key]
        part = text_part(text, format)
        if format == RESPONSES and record.get("role") == "assistant":
            part = {"type": "output_text", "text": text, "annotations": []}
        parts.insert(next((n for n, old in enumerate(parts) if old["type"] == "tool_use"), len(parts)), part)
    return True


def _with_reasoning_paired(given: list[Json], kept: list[Json]) -> list[Json]:
    """The API refuses reasoning without the item that it led to, and that item's id without its reasoning."""
    while kept and kept[-1].get("type") == "reasoning":
        kept.pop()
    for item in kept:
        if item.get("type") == "reasoning" and item.get("status", "") is None:
            del item["status"]  # an SDK's dump has it, and requests refuse it
    if _reasoning_pairs(given) == _reasoning_pairs(kept):
        return kept
    lost_reasoning = not any(item.get("type") == "reasoning" for item in kept)
    for item in kept:
        if item.get("type") in _ID_IS_OPTIONAL or content.is_call(item):
            item.pop("id", None)
    return [item for item in kept if not (lost_reasoning and "id" in item and item["type"].endswith("_call"))]


def _reasoning_pairs(items: list[Json]) -> list[tuple[int, int]]:
    return [(id(item), id(after)) for item, after in pairwise(items) if item.get("type") == "reasoning"]
