"""Codex CLI rollouts: Responses items, among events that tell who spoke and what each call used."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.importers import listings
from ppe_eval.importers.draft import Draft, DraftReply
from ppe_eval.importers.items import ItemReader
from ppe_eval.importers.log_format import Log, RecordFormat, UsualPlace
from ppe_eval.importers.project import Project, settings_folder
from ppe_eval.importers.records import read_records
from ppe_eval.importers.values import (
    Record,
    as_text,
    between,
    cut_elements,
    decoded,
    dig,
    number,
    objects,
    timestamp,
    usage,
)
from ppe_eval.trace.events import Event, Usage

_KINDS = ("session_meta", "response_item", "event_msg", "compacted", "turn_context")
_BOOKKEEPING = ("world_state", "inter_agent_communication_metadata")
_FOLDERS = ("sessions", "archived_sessions")
_SUFFIXES = (".jsonl", ".jsonl.zst", ".jsonl.gz")  # Codex packs its older rollouts
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_COMMENTS = re.compile(r"^# \w+ comments:\n((?:(?!# ).*\n)*)", re.MULTILINE)
_QUESTION_REPLY = "send_user_message_question_reply"
_IMAGE_FRAME = re.compile(r"^</?image\b[^<>\n]*>$\n?", re.MULTILINE)
_WRAPPERS = re.compile(r"<(system[_-]instruction|environment_context|user_instructions|[a-z-]{1,30}-context)[ >]")
_EXIT_CODE = re.compile(r'^(?:Process exited with code|Exit code:) (-?\d+)$|"metadata":\{"exit_code":(-?\d+)', re.M)
_FAILURES = ("apply_patch verification failed", "exec_command failed", "write_stdin failed", "Script failed")


def recognises(record: Record) -> bool:
    return record.get("type") in _KINDS and isinstance(record.get("payload"), dict)


def read(log: Log) -> Iterator[Draft]:
    reader, header = _RolloutReader(), list(islice(log.records, 1))
    inherited = _inherited_records(header, log.path, reader.draft)
    reader.draft.read(chain(header, *inherited, log.records), reader.add)
    reader.settle_user_message(by_person=False)
    yield reader.draft


def _inherited_records(header: list[Any], path: Path, draft: Draft) -> list[Iterator[Any]]:
    """A fork can name the rollout that holds its history, which can do so in turn. The oldest comes first."""
    parts: dict[str, Iterator[Any]] = {}
    while header and (base := dig(header[0], "payload", "history_base")):
        thread = as_text(dig(base, "thread_id"))
        file = _rollout_of(thread, path) if thread not in parts else None
        records, header = read_records(file, draft.damage) if file else iter(()), []
        with suppress(InputError, OSError):
            header = list(islice(records, 1))
        if not header:
            draft.warnings.append(f"the history inherited from thread {thread[:80]} is missing: no readable log has it")
        parts[thread] = _before(records, number(dig(base, "end_ordinal_exclusive")))
    return list(reversed(parts.values()))


def _before(records: Iterator[Any], end: int) -> Iterator[Any]:
    return takewhile(lambda record: number(dig(record, "ordinal")) < end, records)


def _rollout_of(thread: str, near: Path) -> Path | None:
    home = next((folder.parent for folder in near.absolute().parents if folder.name in _FOLDERS), None)
    files = chain(near.parent.glob("*"), _all_rollouts(home) if home else ())
    names = tuple(thread + suffix for suffix in _SUFFIXES)
    return next((file for file in files if thread and file.name.endswith(names) and file.name != near.name), None)


def _all_rollouts(home: Path) -> Iterator[Path]:
    files = (file for name in _FOLDERS for file in (home / name).rglob("*.jsonl*"))
    return (file for file in files if file.name.endswith(_SUFFIXES))


def _project_rollouts(home: Path, project: Project) -> Iterator[Path]:
    return (log for log in _all_rollouts(home) if project.owns(log, lambda record: dig(record, "payload", "cwd")))


class _RolloutReader(ItemReader):
    def __init__(self) -> None:
        super().__init__(Draft())
        self._user_message: str | None = None  # only a later record tells who wrote it
        self._follows_message = False
        self._announced: str | None = None  # a prompt whose event came before its item
        self._turns: list[int] = []  # where each live turn starts among the draft's entries
        self._typed: set[str] = set()
        self._own_from = 0  # the ordinal of a sub-agent's first record that is not its parent's
        self._total: Any = None
        self._billed: tuple[int, DraftReply] | None = None  # the latest reply that has usage, and its place
        self._recorded: Record | None = None  # a usage record that no `token_count` has repeated yet
        self._response: Any = None  # the id of the latest usage record
        self._model: str | None = None

    def add(self, record: Record) -> None:
        kind, payload = record.get("type"), record.get("payload") or {}
        if kind == "event_msg":
            self._event(payload, record.get("timestamp"))
        elif kind in ("response_item", "compacted"):
            self.settle_user_message(by_person=False)
            self.draft.at = record.get("timestamp")
            if kind == "compacted":
                self._compacted(payload)
            else:
                self._item(payload, is_inherited=0 < number(record.get("ordinal")) < self._own_from)
        elif kind == "token_usage_record":
            self._usage_record(payload)
        elif kind == "turn_context":
            self._model = payload.get("model") or self._model
        elif kind == "session_meta":
            self._meta(payload)
        elif kind not in _BOOKKEEPING:
            self.draft.unknown("record", kind)
        self._follows_message = kind == "response_item"

    def _item(self, item: Record, is_inherited: bool) -> None:
        if is_inherited and item.get("type") != "additional_tools" and item.get("role") != "developer":
            # The parent said and paid for it. To the sub-agent it is context.
            said = (item.get(key) for key in ("content", "name", "arguments", "input", "output"))
            self.draft.injected(self.draft.text([self.draft.text(part) for part in said]))
            return
        self.add_item(item)
        kinds = dig(item, "internal_chat_message_metadata_passthrough", "content_item_kinds") or []
        if self._user_message is not None and ("user.text" in kinds or self._user_message.strip() == self._announced):
            self.settle_user_message(by_person=True)
            self._announced = None

    def user(self, text: str) -> None:
        self._user_message = text

    def system(self, text: str) -> None:
        if text != self.draft.system:
            self._note_prefix(text)
            self.draft.injected(text)

    def _note_prefix(self, text: str) -> None:
        if text.startswith("# AGENTS.md instructions"):
            folder = text.partition("\n")[0].partition(" for ")[2]
            name = f"{folder}/AGENTS.md" if folder else "AGENTS.md"
            self.draft.prefix("instructions", [(name, between(text, "<INSTRUCTIONS>", "</INSTRUCTIONS>"))])
        skills = text.partition("### Available skills\n")[2].partition("\n#")[0].partition("\n</")[0]
        self.draft.prefix("skill", listings.bulleted(skills))
        deferred = text.partition("<tools>\nDeferred tool namespaces:\n")[2].partition("</tools>")[0]
        self.draft.prefix("deferred tool", listings.bulleted(deferred))

    def new_reply(self) -> DraftReply:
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
            self.system(text)
            return
        self._turns.append(len(self.draft.entries))
        context, typed = _split_prompt(text)
        self._typed.add(typed)
        self.draft.injected(context)
        self.draft.human(typed, f"turn-{len(self._turns)}")

    def _event(self, event: Record, at: Any) -> None:
        kind = event.get("type")
        if kind == "user_message" or dig(event, "item", "type") == "UserMessage":
            said = as_text(event.get("message") or _item_text(event)).strip()
            waiting = self._user_message
            # Review mode announces prompts that no item holds, so a message further back must have the same words.
            by_person = waiting is not None and (self._follows_message or bool(said and said in waiting))
            self.settle_user_message(by_person)
            self._announced = None if by_person or self._follows_message else said
        elif kind == "token_count" and event.get("info"):
            self._token_count(event["info"], at)
        elif kind == "thread_rolled_back" and (turns := number(event.get("num_turns"))):
            self.settle_user_message(by_person=False)
            self.draft.abandon(min(self._turns[-turns:], default=len(self.draft.entries)))
            del self._turns[-turns:]

    def _usage_record(self, record: Record) -> None:
        if spent := call_usage(record["usage"]):
            reply = self._bill(spent)
            reply.id, reply.model = record.get("response_id"), record.get("model") or reply.model
            self._recorded, self._response = record["usage"], record.get("response_id")

    def _token_count(self, info: Record, at: Any) -> None:
        total, last = info.get("total_token_usage"), info.get("last_token_usage") or {}
        is_new, self._total = total != self._total, total
        if not is_new or last.get("input_tokens") == 0 or not (spent := call_usage(last)):
            return
        self.draft.at = self.draft.at if self._user_message is not None else at
        is_repeat = self._recorded is not None and call_usage(self._recorded) == spent
        reply = self._billed[1] if is_repeat and self._billed else self._bill(spent)
        # Older replies have no id, and a fork rewrites the times, but it copies the running totals.
        reply.id = hashlib.sha256(as_text([total, last]).encode()).hexdigest()[:16]
        self._recorded = None

    def _bill(self, spent: Usage) -> DraftReply:
        self.settle_user_message(by_person=False)
        reply = self.latest_reply if self.latest_reply and not self.latest_reply.usage else self.new_reply()
        reply.usage, reply.model_calls = spent, 1
        self._billed, self._response = (self.draft.place_of(reply), reply), None
        self.close_reply()
        return reply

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
            elif text not in (summary, self.draft.system):
                kept.append(Event("user", text, origin="injected", at=at))
        self._bill_compaction(as_text(summary), payload.get("compaction_response_id"))
        self.draft.fold(summary, restated=kept)
        self.latest_reply = None

    def _bill_compaction(self, summary: str, response: Any) -> None:
        """The call that wrote the summary is logged like any other, if at all, but it is no step."""
        place, reply = self._billed or (0, DraftReply())
        said = self.draft.text(reply.texts).strip()
        wrote_summary = bool(said) and not reply.calls and summary.strip().endswith(said)
        if not (wrote_summary or (response and response == self._response)):
            self.draft.side_call("compaction", self._model)
            return
        self.draft.side_call("compaction", reply.model, reply.usage)
        reply.usage, reply.model_calls = None, 0
        if wrote_summary:
            self.draft.discard(place)

    def _meta(self, meta: Record) -> None:
        draft = self.draft
        if draft.id:
            return
        draft.id, draft.cwd, draft.version = meta.get("id"), meta.get("cwd"), meta.get("cli_version")
        draft.system = dig(meta, "base_instructions", "text") or meta.get("instructions")
        draft.is_subagent = bool(dig(meta, "source", "subagent"))
        spawner = dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
        draft.parent = meta.get("parent_thread_id") or spawner or meta.get("forked_from_id")
        self._own_from = number(meta.get("subagent_history_start_ordinal"))
        self.add_tools(meta.get("dynamic_tools"))


def _item_text(event: Record) -> str:
    return "\n".join(as_text(part.get("text")) for part in objects(dig(event, "item", "content")))


def call_usage(counts: Record) -> Usage | None:
    read, written = counts.get("cached_input_tokens", 0), counts.get("cache_write_input_tokens", 0)
    return usage(counts.get("input_tokens"), counts.get("output_tokens"), read, written, inclusive=True)


def _split_prompt(text: str) -> tuple[str, str]:
    """What the harness put around a prompt, and what the person typed."""
    text, wrappers = cut_elements(_IMAGE_FRAME.sub("", text), _WRAPPERS)
    if text.startswith(f"<{_QUESTION_REPLY}>"):
        replies = objects(decoded(between(text, f"<{_QUESTION_REPLY}>", f"</{_QUESTION_REPLY}>")))
        if answers := "\n".join(as_text(reply.get("answer")) for reply in replies).strip():
            return "\n".join(as_text(reply.get("question")) for reply in replies), answers
    heading = _REQUEST_HEADING.search(text)
    if not (heading and text.startswith("#")):
        return wrappers, text
    attached = text[: heading.end()]
    comments = [found.strip() for found in _COMMENTS.findall(attached)]  # typed beside a diff or a page
    typed = "\n\n".join(filter(None, [*comments, text[heading.end() :].strip()]))
    return f"{wrappers}\n{_COMMENTS.sub('', attached)}".strip(), typed


def _failed(output: str) -> bool:
    """Outputs have no error flag, but the harness writes the exit code before or after a command's own text."""
    frame = output[-200:] if output.startswith('{"output"') else output.partition("Output:\n")[0][-300:]
    code = _EXIT_CODE.search(frame)
    return (code[1] or code[2]) != "0" if code else output.startswith(_FAILURES)


FORMAT = RecordFormat(
    "codex", recognises, read, UsualPlace(lambda: settings_folder("CODEX_HOME", ".codex"), _project_rollouts)
)
