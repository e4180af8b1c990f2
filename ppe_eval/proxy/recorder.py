"""Writes the conversations that pass through the proxy as redacted traces, whole and with their prefix."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from ppe_eval.base.errors import PpeError
from ppe_eval.base.files import make_folder, make_private_folder
from ppe_eval.base.redact import cause_of
from ppe_eval.proxy.call_log import CallLog
from ppe_eval.proxy.client_history import ClientHistory, blocks_of, without_client_marks
from ppe_eval.proxy.speakers import events_in
from ppe_eval.trace.events import Event, Usage
from ppe_eval.trace.native import write_trace
from ppe_eval.trace.secrets import without_secrets
from ppe_eval.trace.session import Counts, Trace

WRITE_SECONDS = 30  # what a kill can lose, unless the conversation is resumed
_REWRITTEN = "the usage is that of the proxy's rewritten requests, which held less than this history"


class Recorder:
    """A trace is named after its last request but one. So a retry or a side question replaces its sibling."""

    def __init__(self, folder: Path, log: CallLog, notify: Callable[[str], None]) -> None:
        self._folder = make_folder(folder) if folder.exists() else make_private_folder(folder)
        self._log, self._notify = log, notify
        self._waiting: dict[bytes, tuple[ClientHistory, Event | None]] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def add(self, history: ClientHistory, reply: Event | None) -> None:
        if history.previous_digest or _tools(history):  # not a side request, such as for a title
            with self._lock:
                for step in history.steps:
                    self._waiting.pop(history.digests[step], None)
                self._waiting[history.previous_digest or history.digest] = (history, reply)

    def close(self) -> None:
        self._closing.set()
        self._writer.join()

    def _keep_writing(self) -> None:
        is_closing = False
        while not is_closing:
            is_closing = self._closing.wait(WRITE_SECONDS)
            with self._lock:
                waiting, self._waiting = self._waiting, {}
            for digest, (history, reply) in waiting.items():
                try:
                    self._write(self._path(digest), history, reply)
                except (OSError, PpeError) as error:
                    self._notify(f"a conversation was not recorded in {self._folder}: {cause_of(error)}")

    def _path(self, digest: bytes) -> Path:
        return self._folder / f"proxy-{digest.hex()[:16]}.jsonl"

    def _write(self, path: Path, history: ClientHistory, reply: Event | None) -> None:
        events = tuple(self._events(history, reply))
        replies = [event for event in events if event.role == "assistant"]
        counts = Counts(
            human_turns=sum(event.opens_turn for event in events),
            model_calls=len(replies),
            tool_calls=sum(len(event.calls) for event in replies),
            usage=sum((event.usage for event in replies if event.usage), Usage()),
            calls_without_usage=sum(event.usage is None for event in replies),
        )
        latest = self._log.get(history.digest)
        warnings = (_REWRITTEN,) if latest and latest.view else ()
        prefix = {"system": _system(history), "tools": _tools(history)}
        trace = Trace(path.stem, str(path), history.format, events, counts, warnings=warnings, **prefix)  # type: ignore[arg-type]
        write_trace(without_secrets(trace), path)
        for shorter in {self._path(history.digests[step]) for step in history.steps[:-1]} - {path}:
            shorter.unlink(missing_ok=True)

    def _events(self, history: ClientHistory, last_reply: Event | None) -> Iterator[Event]:
        """Each reply is one event, with what the call log knows of its call. Forks share their events' ids."""
        steps = [list(events_in(history.items[a:b], history.format)) for a, b in pairwise([0, *history.steps])]
        for start, events in zip([0, *history.steps], [*steps, [last_reply] if last_reply else []], strict=True):
            call, name = self._log.get(history.digests[start]), history.digests[start].hex()[:16]
            if pieces := [event for event in events if event.role == "assistant"]:
                text = "\n\n".join(piece.text for piece in pieces if piece.text)
                reply = Event("assistant", text, tuple(each for piece in pieces for each in piece.calls), id=name)
                yield replace(reply, at=call.at, usage=call.usage, model=call.model) if call else reply
            yield from (replace(event, original=None) for event in events if event.role != "assistant")


def _system(history: ClientHistory) -> str:
    opening = [block for item in history.opening for block in blocks_of(item.get("content"))]
    blocks = [*blocks_of(history.body.get("system") or history.body.get("instructions")), *opening]
    return "\n\n".join(str(block["text"]) for block in blocks if block.get("text"))


def _tools(history: ClientHistory) -> tuple[dict[str, object], ...]:
    return tuple(
        without_client_marks(tool)
        for holder in (history.body, *history.opening, *history.tool_changes)
        for tool in holder.get("tools") or ()
    )
