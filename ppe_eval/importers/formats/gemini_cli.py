"""Gemini CLI chats: one document, or a header and then messages and amendments a line."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ppe_eval.importers import listings
from ppe_eval.importers.draft import Draft
from ppe_eval.importers.gemini_parts import ACKNOWLEDGEMENT, ATTACHED_FILES, output_of, parts_under, spoken_text
from ppe_eval.importers.log_format import Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import Project, settings_folder
from ppe_eval.importers.values import Record, as_text, between, cut_elements, objects, parts_of, tool_call, usage

_WRAPPERS = re.compile(r"<(session_context|hook_context)>")
_HARNESS_SAYS = re.compile(
    r"Here is (?:a summary of changes in )?the user's editor context|(?:System: )?Please continue\.$"
)
_HINTS = ("User steering update:", "User hints:")
_SUMMARY = "<state_snapshot>"
_NOTICES = ("info", "error", "warning")
_FOLD = object()  # the type of the message that stands for a compaction


def recognises(record: Record) -> bool:
    messages = objects(record.get("messages"))
    return {"sessionId", "projectHash"} <= record.keys() and not any(one.get("type") == "qwen" for one in messages)


def read(log: Log) -> Iterator[Draft]:
    chat = _Chat()
    for record in log.records:
        if isinstance(record, dict) and chat.draft.id and record.get("sessionId", chat.draft.id) != chat.draft.id:
            yield chat.finish()
            chat = _Chat()
        chat.draft.read([record], chat.add)
    yield chat.finish()


class _Chat:
    """Messages are amended in place, so they are collected first and read into the draft at the end."""

    def __init__(self) -> None:
        self.draft = Draft()
        self._messages: list[Record] = []
        self._places: dict[Any, int] = {}  # by id. A message written again under a new id keeps its first place
        self._live: dict[Any, None] = {}  # the ids in the harness's history, in order
        self._fresh: list[Any] = []  # the ids written since the last amendment or model call
        self._rewound: set[int] = set()
        self._answered: set[Any] = set()
        self._model: Any = None

    def add(self, record: Record) -> None:
        if "$rewindTo" in record:
            self._rewound.update(range(self._places[record["$rewindTo"]], len(self._messages)))
            self._live = {id: None for id in self._live if self._places[id] not in self._rewound}
        elif "$patch" in record:
            self._remove(set(record["$patch"].get("removeIds") or []))
        elif "$set" in record:
            self._set_history(objects(record["$set"].get("messages")))
        elif "sessionId" in record:
            self.draft.id, self.draft.is_subagent = record["sessionId"], record.get("kind") == "subagent"
            self.draft.read(record.get("messages") or [], self._put)
        else:
            self._put(record)
            return
        self._fresh = []

    def _put(self, message: Record) -> None:
        id = message.get("id") or object()
        if id not in self._places:
            self._places[id], self._live[id] = len(self._messages), None
            self._messages.append({**message, "id": id})
            self._fresh.append(id)
        elif self._messages[self._places[id]].get("id") == id:
            self._messages[self._places[id]] = message
        if message.get("tokens"):
            self._fresh = []

    def _set_history(self, messages: list[Record]) -> None:
        """Older versions write the whole new history. The originals stay as they were, as a replay needs them."""
        if messages:
            self._fresh, removed = [], self._live.keys() - {message.get("id") for message in messages}
            self.draft.read([message for message in messages if message.get("id") not in self._places], self._put)
            self._remove(removed)

    def _remove(self, removed: set[Any]) -> None:
        """Just before, the harness wrote its summary, and what it keeps again under new ids."""
        if not removed:
            return
        cut = max((n + 1 for n, id in enumerate(self._fresh) if id in removed), default=0)
        rewritten = [self._messages.pop() for _ in self._fresh[cut:]][::-1]
        originals: dict[Any, list[int]] = {}
        for id in self._live:
            if id in removed and (place := self._places[id]) < len(self._messages):
                originals.setdefault(self._gist(self._messages[place]), []).append(place)
        self._live = {id: None for id in self._live if id not in removed}
        summary = self._summary_among(rewritten)
        for message in reversed(rewritten):  # of two messages that read the same, the later is the one kept
            places = originals.get(self._gist(message)) if message is not summary else None
            self._places[message["id"]] = places.pop() if places else -1
        self._restore([message for message in rewritten if self._places[message["id"]] < 0], summary)

    def _restore(self, new: list[Record], summary: Record | None) -> None:
        """`new` are the rewritten messages that repeat no earlier one."""
        if summary:
            kept = sorted({self._places[id] for id in self._live} - {-1})
            self._messages.append({"type": _FOLD, "summary": self._text(summary), "kept": kept})
        for message in new:
            text = self._text(message)
            if message is summary or not text or text == ACKNOWLEDGEMENT or (summary and message.get("type") != "user"):
                del self._live[message["id"]]
            else:
                self._messages.append(message)
            self._places[message["id"]] = max(len(self._messages) - 1, 0)

    def _summary_among(self, messages: list[Record]) -> Record | None:
        texts = [*map(self._text, messages), ""]
        found = (one for n, one in enumerate(messages) if texts[n + 1] == ACKNOWLEDGEMENT or _SUMMARY in texts[n])
        return next(found, None)

    def _text(self, message: Record) -> str:
        return spoken_text(self.draft, message.get("content"))

    def _gist(self, message: Record) -> tuple[str, ...]:
        """The same for a message and its copy, in which calls are parts and their output may be masked."""
        content = message.get("content")
        calls = objects(message.get("toolCalls")) or parts_under(content, "functionCall")
        ids = [as_text(part.get("id")) for part in calls or parts_under(content, "functionResponse")]
        return (as_text(message.get("type") == "user"), *(ids or [cut_elements(self._text(message), _WRAPPERS)[0]]))

    def finish(self) -> Draft:
        draft = self.draft
        spans: list[range] = []
        for place, message in enumerate(self._messages):
            start = len(draft.entries)
            if message.get("type") is _FOLD:
                self._fold(message["summary"], [n for kept in message["kept"] for n in spans[kept]])
            else:
                draft.read([message], self._message)
            spans.append(range(start, len(draft.entries)))
            if place in self._rewound:
                draft.abandon(start)
        return draft

    def _fold(self, summary: str, kept: list[int]) -> None:
        self.draft.side_call("compaction", self._model)
        self.draft.fold(summary, kept=self.draft.entries_at(kept))

    def _message(self, message: Record) -> None:
        self.draft.at, kind = message.get("timestamp"), message.get("type")
        if kind == "user":
            self._user(message)
        elif kind == "gemini":
            self._reply(message)
        elif kind not in _NOTICES:
            self.draft.unknown("message", kind)

    def _user(self, message: Record) -> None:
        draft, text = self.draft, self._text(message)
        for response in parts_under(message.get("content"), "functionResponse"):
            if response.get("id") not in self._answered:
                draft.result(response.get("id"), output_of(response))
        if text.startswith(_SUMMARY):
            self._fold(text, [])
            return
        context, typed, attached = _split_prompt(text, draft.text(message.get("displayContent")).strip())
        draft.prefix("instructions", listings.files(context, "--- Context from: ", " ---\n", "--- End of Context from"))
        draft.injected(context)
        if typed:
            draft.human(typed, message.get("id"))
        draft.injected(attached)

    def _reply(self, message: Record) -> None:
        draft, calls, tokens = self.draft, objects(message.get("toolCalls")), message.get("tokens") or {}
        if not tokens and self._text(message) == ACKNOWLEDGEMENT:
            return
        self._model = message.get("model") or self._model
        counts = (tokens.get("input"), tokens.get("output"), tokens.get("cached", 0))
        draft.reply(
            id=message.get("id"),
            model=message.get("model"),
            usage=usage(*counts, thought=tokens.get("thoughts", 0), inclusive=True),
            texts=[self._text(message)],
            thoughts=[thought.get("description") for thought in objects(message.get("thoughts"))],
            calls=[tool_call(call.get("id"), call.get("name"), call.get("args")) for call in calls],
        )
        for call in calls:
            if call.get("result"):
                self._answered.add(call.get("id"))
                draft.at = call.get("timestamp") or draft.at
                results = [
                    output_of(part["functionResponse"]) if "functionResponse" in part else part
                    for part in parts_of(call["result"])
                ]
                draft.result(call.get("id"), draft.text(results), call.get("status") in ("error", "cancelled"))


def _split_prompt(text: str, shown: str) -> tuple[str, str, str]:
    """The harness's text before a prompt, what was typed, and what that expanded to. `shown` is as on the screen."""
    words, marker, attached = text.partition(ATTACHED_FILES)
    typed, context = cut_elements(words, _WRAPPERS)
    if _HARNESS_SAYS.match(typed) and not shown:
        return text, "", ""
    if typed.startswith(_HINTS) and (hint := between(typed, "<user_input>", "</user_input>")):
        return text.replace(hint, "", 1), hint, ""
    expansion = typed.replace(shown, "", 1) if shown and not marker else ""
    return context, shown or typed, f"{expansion}\n{marker}{attached}".strip()


def _project_logs(projects: Path, project: Project) -> Iterator[Path]:
    for folder in projects.glob("*"):
        if project.root is None or _belongs_to(project, folder):
            yield from (log for log in (folder / "chats").rglob("*.json*") if log.suffix in (".json", ".jsonl"))


def _belongs_to(project: Project, folder: Path) -> bool:
    """A folder names its project in a file, or in older versions by the hash of its path."""
    with suppress(OSError, ValueError):
        return project.holds((folder / ".project_root").read_text(encoding="utf-8").strip())
    return folder.name in {hashlib.sha256(bytes(path)).hexdigest() for path in (project.root, Path.cwd()) if path}


FORMAT = RecordFormat(
    "gemini-cli",
    recognises,
    read,
    UsualPlace(lambda: settings_folder("GEMINI_CLI_HOME", "") / ".gemini" / "tmp", _project_logs),
)
