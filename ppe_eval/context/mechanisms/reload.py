"""What a harness puts back after a summary, by code and not by the writer: instructions, skills and files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ppe_eval.context.context import Context
from ppe_eval.context.cuts import SMALLEST_PART, shorten
from ppe_eval.context.mechanisms.base import Mechanism, Size, tokens_of
from ppe_eval.context.view import Group
from ppe_eval.text.actions import Action, Edit, action_of
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message
from ppe_eval.trace.tokens import count_tokens

# Both are told by the first line of an injected message.
INSTRUCTION_FILE = re.compile(r"\b(?:AGENTS|CLAUDE|GEMINI)\.md\b")
SKILL = re.compile(r"^Base directory for this skill")
TITLE_CHARACTERS = 200
HEADING_TOKENS = 20
MOST_CHARACTERS_A_TOKEN = 8  # on average: a longer text is not worth counting
RECENT_FILES = 5
LARGEST_FILE = 5_000  # tokens; a larger file comes back as its path alone
_HEADINGS = {
    "lists": "[Files read and changed, newest first]",
    "signatures": "[Tool output: definitions in the files read]",
    "contents": "[Tool output: the files used most recently]",
}
_LINE_NUMBER = re.compile(r"^ {0,8}\d+[\t→]", re.MULTILINE)
_DEFINITION = re.compile(
    r"^[ \t]{0,8}((?:(?:export|default|pub|async|public|abstract) )*"
    r"(?:def|class|func|fn|function|interface|type|struct|enum|trait|impl) .{1,160})",
    re.MULTILINE,
)


def title_of(event: Event) -> str:
    return event.text.lstrip()[:TITLE_CHARACTERS].partition("\n")[0]


@dataclass
class Reload:
    """Follows the injected messages with a certain first line, so that a summary can be followed by them."""

    title: re.Pattern[str]
    each: Size
    total: Size

    def __post_init__(self) -> None:
        self._refs: dict[str, int] = {}  # the latest copy of each, by its first line, the newest last

    def observe(self, event: Event, ref: int) -> None:
        if event.role == "user" and not event.is_human:
            title = title_of(event)
            if self.title.search(title):
                self._refs.pop(title, None)
                self._refs[title] = ref

    def write(self, context: Context) -> list[Group]:
        """Those that have left the view, oldest first. The newest have first call on the room."""
        room, shown = tokens_of(self.total, context), {group.ref for group in context.view.groups}
        groups = []
        for ref in reversed(self._refs.values()):
            if ref not in shown and room >= SMALLEST_PART:
                whole = Group("note", [Message(context.log[ref], "injected", ref)])
                groups.append(shorten(whole, min(room, max(tokens_of(self.each, context), SMALLEST_PART))))
                room -= groups[-1].tokens
        return groups[::-1]


@dataclass
class FileNote(Mechanism):
    """A replay has no disk, so a file's text is its latest read or write with the later edits applied."""

    shows: Literal["lists", "signatures", "contents"]
    cap: Size

    def __post_init__(self) -> None:
        self._waiting: dict[str, Action] = {}  # by call id
        self._texts: dict[str, str] = {}  # by path, the most recently used last
        self._changed: set[str] = set()

    def observe(self, context: Context, event: Event, ref: int) -> None:
        if event.calls:
            self._waiting.update((call.id, action) for call in event.calls if (action := action_of(call)).paths)
        elif (done := self._waiting.pop(event.call_id or "", None)) and not event.is_error:
            self._follow(done, event)

    def _follow(self, action: Action, result: Event) -> None:
        is_read = action.kind == "read" and len(action.paths) == 1 and self.shows != "lists"
        for path in action.paths:
            known = self._texts.pop(path, "")
            self._texts[path] = result.derived(_without_line_numbers) if is_read else known
        for edit in action.edits:
            self._changed.add(edit.path)
            self._texts[edit.path] = _edited(self._texts[edit.path], edit)

    def write(self, context: Context) -> list[Group]:
        room = tokens_of(self.cap, context) - HEADING_TOKENS
        parts = []
        for choices in self._choices():
            for text in choices:
                if len(text) < MOST_CHARACTERS_A_TOKEN * room and (size := count_tokens(text) + 1) <= min(
                    room, LARGEST_FILE
                ):
                    parts.append(text)
                    room -= size
                    break
        return [Group.note("\n".join([_HEADINGS[self.shows], *parts]), "files")] if parts else []

    def _choices(self) -> Iterator[tuple[str, ...]]:
        """For each file, newest first, what to show of it and what to show if that does not fit."""
        for path, text in list(self._texts.items())[::-1][: RECENT_FILES if self.shows == "contents" else None]:
            if self.shows == "lists":
                yield (f"{'changed' if path in self._changed else 'read'} {path}",)
            else:
                lines = [text] if self.shows == "contents" else _DEFINITION.findall(text)
                yield "\n".join([f"# {path}", *lines]), f"# {path}"


def _without_line_numbers(event: Event) -> str:
    return _LINE_NUMBER.sub("", event.text)


def _edited(text: str, edit: Edit) -> str:
    if edit.old is None:
        return edit.new
    if edit.old and edit.old in text:
        return text.replace(edit.old, edit.new, -1 if edit.everywhere else 1)
    return f"{text}\n...\n{edit.new}"
