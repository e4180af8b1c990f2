"""Codex CLI rollouts: Responses items, among events that tell who spoke and what each call used."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ppe_eval.importers.draft import Draft, Reply
from ppe_eval.importers.items import ItemReader
from ppe_eval.importers.log_format import Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import Project, settings_folder
from ppe_eval.importers.values import Record, as_text, cut_elements, decoded, dig, number, timestamp, usage
from ppe_eval.trace.events import Event

_KINDS = ("session_meta", "response_item", "event_msg", "compacted", "turn_context")
_BOOKKEEPING = ("world_state", "inter_agent_communication_metadata")
_REQUEST_HEADING = "## My request for Codex:"
_IMAGE_FRAME = re.compile(r"^</?image\b[^<>\n]*>$\n?", re.MULTILINE)
_WRAPPERS = re.compile(r"<(system[_-]instruction|environment_context|user_instructions)>")
_EXIT_CODE = re.compile(r'^(?:Process exited with code|Exit code:) (-?\d+)$|"metadata":\{"exit_code":(-?\d+)', re.M)
_FAILURES = ("apply_patch verification failed", "exec_command failed", "write_stdin failed", "Script failed")


def recognises(record: Record) -> bool:
    return record.get("type") in _KINDS and isinstance(record.get("payload"), dict)


def read(log: Log) -> Iterator[Draft]:
    reader = _Reader()
    reader.draft.read(log.records, reader.add)
    reader.settle_user_message(by_person=False)
    yield reader.draft


class _Reader(ItemReader):
    def __init__(self) -> None:
        super().__init__(Draft())
        self._user_message: str | None = None  # only the next record tells who wrote it
        self._turns: list[int] = []  # where each live turn starts among the draft's entries
        self._typed: set[str] = set()
        self._total: Any = None
        self._model: str | None = None

    def add(self, record: Record) -> None:
        kind, payload = record.get("type"), record.get("payload") or {}
        self.settle_user_message(by_person=kind == "event_msg" and _announces_prompt(payload))
        self.draft.at = record.get("timestamp")
        if kind == "response_item":
            self.add_item(payload)
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "turn_context":
            self._model = payload.get("model") or self._model
        elif kind == "compacted":
            self._compacted(payload)
        elif kind == "session_meta":
            self._meta(payload)
        elif kind not in _BOOKKEEPING:
            self.draft.unknown("record", kind)

    def user(self, text: str) -> None:
        self._user_message = text

    def system(self, text: str) -> None:
        self.draft.injected(text)

    def new_reply(self) -> Reply:
        return self.draft.reply(model=self._model, model_calls=0)  # it counts once its usage is logged

    def output(self, call_id: Any, text: str) -> None:
        answers = dig(decoded(text), "answers") if self.tool_of(call_id) == "request_user_input" else None
        if not answers:
            self.draft.result(call_id, text, _failed(text))
            return
        typed = [line.removeprefix("user_note: ") for answer in answers.values() for line in answer["answers"]]
        self.draft.result(call_id, "The user answered:")
        self.draft.human("\n".join(typed), aside=True)

    def settle_user_message(self, by_person: bool) -> None:
        text, self._user_message = self._user_message, None
        if text is None:
            return
        if not by_person:
            self.draft.injected(text)
            return
        self._turns.append(len(self.draft.entries))
        context, typed = _split_prompt(text)
        self._typed.add(typed)
        self.draft.injected(context)
        self.draft.human(typed, f"turn-{len(self._turns)}")

    def _event(self, payload: Record) -> None:
        if payload.get("type") == "token_count" and payload.get("info"):
            self._token_count(payload["info"])
        elif payload.get("type") == "thread_rolled_back" and (turns := number(payload.get("num_turns"))):
            self.draft.abandon(min(self._turns[-turns:], default=len(self.draft.entries)))
            del self._turns[-turns:]

    def _token_count(self, info: Record) -> None:
        total, last = info.get("total_token_usage"), info.get("last_token_usage") or {}
        is_new, self._total = total != self._total, total
        cached = (last.get(name, 0) for name in ("cached_input_tokens", "cache_write_input_tokens"))
        spent = usage(last.get("input_tokens"), last.get("output_tokens"), *cached, inclusive=True)
        if not is_new or not spent or last.get("input_tokens") == 0:
            return
        reply = self.latest_reply if self.latest_reply and not self.latest_reply.usage else self.new_reply()
        reply.usage, reply.model_calls = spent, 1
        # Replies have no id, and a fork rewrites the times, but it copies the running totals.
        reply.id = hashlib.sha256(as_text([total, last]).encode()).hexdigest()[:16]
        self.close_reply()

    def _compacted(self, payload: Record) -> None:
        messages = [item for item in payload.get("replacement_history") or [] if item.get("type") == "message"]
        summary = payload.get("message")
        kept: list[Event] = []
        for message in messages:
            text, at = self.draft.text(message.get("content")), timestamp(self.draft.at)
            if message.get("role") == "assistant":
                kept.append(Event("assistant", text, at=at))
            elif (words := _split_prompt(text)[1]) in self._typed:
                kept.append(Event("user", words, at=at))
            elif text != summary:
                kept.append(Event("user", text, origin="injected", at=at))
        self.draft.fold(summary, restated=kept)
        self.latest_reply = None

    def _meta(self, meta: Record) -> None:
        draft = self.draft
        if draft.id:
            return
        draft.id, draft.cwd, draft.version = meta.get("id"), meta.get("cwd"), meta.get("cli_version")
        draft.system = dig(meta, "base_instructions", "text") or meta.get("instructions")
        draft.is_subagent = bool(dig(meta, "source", "subagent"))
        spawner = dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
        draft.parent = meta.get("parent_thread_id") or spawner or meta.get("forked_from_id")
        draft.tools = [tool for group in meta.get("dynamic_tools") or [] for tool in group.get("tools", [group])]


def _announces_prompt(event: Record) -> bool:
    return event.get("type") == "user_message" or dig(event, "item", "type") == "UserMessage"


def _split_prompt(text: str) -> tuple[str, str]:
    """What the harness put around a prompt, and what the person typed."""
    text, wrappers = cut_elements(_IMAGE_FRAME.sub("", text), _WRAPPERS)
    attached, heading, request = text.partition(_REQUEST_HEADING)
    if heading and attached.startswith("# "):
        return f"{wrappers}\n{attached}{heading}".strip(), request.strip()
    return wrappers, text


def _failed(output: str) -> bool:
    """Outputs have no error flag, but the harness writes the exit code before or after a command's own text."""
    frame = output[-200:] if output.startswith('{"output"') else output.partition("Output:\n")[0][-300:]
    code = _EXIT_CODE.search(frame)
    return (code[1] or code[2]) != "0" if code else output.startswith(_FAILURES)


def _rollouts(home: Path, project: Project) -> Iterator[Path]:
    logs = (log for name in ("sessions", "archived_sessions") for log in (home / name).rglob("*.jsonl"))
    return (log for log in logs if project.owns(log, lambda record: dig(record, "payload", "cwd")))


FORMAT = RecordFormat("codex", recognises, read, UsualPlace(lambda: settings_folder("CODEX_HOME", ".codex"), _rollouts))
