"""The context engine: add events, ask for the request.

The engine owns all of a session's state. Each change to it is an event or an operation in the journal, so replaying
the journal rebuilds it.
"""

import copy
import hashlib
import json
import os
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ppe_eval import wire
from ppe_eval.base.errors import BudgetError, InputError
from ppe_eval.context.context import Context, Strategy
from ppe_eval.context.pins import Pin, Pins, pin_fields
from ppe_eval.context.protocols import Writer
from ppe_eval.context.writers.extractive import ExtractiveWriter
from ppe_eval.engine.arguments import EngineSettings, check, checked_system
from ppe_eval.engine.arrivals import call_of, events_of
from ppe_eval.engine.calibration import Calibration, tokens_counted
from ppe_eval.engine.catalogue import Definition
from ppe_eval.engine.file_changes import FileChanges
from ppe_eval.engine.metrics import Metrics, cached_tokens, measure
from ppe_eval.engine.prefix import PrefixKeeper
from ppe_eval.engine.recall import RecallResults, result_tokens, show_hits, whole_number
from ppe_eval.engine.writers import SavedWriter, make_writer
from ppe_eval.store.hits import Hit, Search
from ppe_eval.store.journal import Journal, Operation
from ppe_eval.store.store import Checkpoint, Store, save_copy
from ppe_eval.strategies import COMMAND, describe, is_installed, make_strategy
from ppe_eval.trace.events import Event, Origin, ToolCall
from ppe_eval.trace.prompt import Prompt
from ppe_eval.trace.tokens import well_formed
from ppe_eval.wire.common import plain

DEFAULT_STRATEGY, DEFAULT_BUDGET = "ppe", 32_000
CHECKPOINT_EVENTS = 200  # between two checkpoints, and so about the most that resuming replays
CHECKPOINT_FORMAT = 1  # raise it when what they hold changes
_HANDOVER = "[Notes from an earlier session, not a request. Their refs (such as e12) cannot be recalled in this one.]"


class Engine:
    """Keeps one session's requests within a token budget. Use it from one thread at a time."""

    _latest: Prompt | None  # the latest request
    _previous: Prompt | None  # and the one before it

    def __init__(
        self,
        strategy: str | Strategy | None = None,
        budget: int | None = None,
        system: str | list[Any] | None = None,
        tools: Sequence[Definition] | None = None,
        store: str | PathLike[str] | None = None,
        writer: Writer | str | None = None,
        *,
        read_tools: Collection[str] | None = None,
        write_tools: Collection[str] | None = None,
        keep_tools: Collection[str] = (),
        own_tools: bool | None = None,
        recall_hint: str | None = None,
        embeddings: bool | str | PathLike[str] = False,
        after: "Engine | str | PathLike[str] | None" = None,
    ) -> None:
        """An argument that is left out is the store's, if it holds a session. Else it is `ppe`, at 32,000 tokens."""
        check(strategy=strategy, budget=budget, system=system, tools=tools, store=store)
        check(keep_tools=keep_tools, embeddings=embeddings, after=None if isinstance(after, Engine) else after)
        check(read_tools=read_tools, write_tools=write_tools, own_tools=own_tools, recall_hint=recall_hint)
        chosen = make_strategy(strategy) if isinstance(strategy, str) else strategy
        summariser = None if writer is None else make_writer(writer)
        journal = self._journal = Journal() if store is None or store == ":memory:" else Store(Path(store).expanduser())
        try:
            saved = _saved_settings(journal)
            if strategy is None:  # opening a store never runs a file or a command that it names
                strategy = saved.strategy if saved and is_installed(saved.strategy) else DEFAULT_STRATEGY
            if budget is None:
                budget = saved.budget if saved else DEFAULT_BUDGET
            name = strategy if isinstance(strategy, str) else ""
            settings = EngineSettings(
                name,
                budget,
                checked_system(system),
                plain(tools),
                list(keep_tools or ()),
                read_tools=None if read_tools is None else sorted(read_tools),
                write_tools=None if write_tools is None else sorted(write_tools),
                own_tools=own_tools,
                recall_hint=recall_hint and well_formed(recall_hint),
            )
            is_new = not len(journal) and journal.operation_count <= 1
            self._embeddings = embeddings if isinstance(embeddings, bool) else os.fspath(embeddings)
            self._summaries = SavedWriter(summariser, journal)
            self._open(chosen or make_strategy(name), settings, saved)
            if after is not None and is_new:
                with nullcontext(after) if isinstance(after, Engine) else _reopened(Path(after).expanduser()) as old:
                    self._carry_over(old)
        except BaseException:
            journal.close()
            raise

    # Messages in, requests out

    def add(
        self,
        message: Any,
        origin: Origin | Callable[[str], Origin] | None = None,
        at: float | datetime | None = None,
        format: str | None = None,
    ) -> None:
        """Add an OpenAI or Anthropic message, an SDK's reply, an Event, or a list of them.

        `origin` says whether a person typed a user message (the default) or the host injected it. A function says
        so for each block, from its text. `format` names the message's format, which is otherwise told by its shape.
        """
        if isinstance(message, Event) and origin is None and at is None:
            self._add(message)
            self._awaits_reply = False
            return
        events = events_of(message, origin, at, format)
        awaited, self._awaits_reply = self._awaits_reply, False
        for event in events:
            self._add(event)
        if awaited and events and not isinstance(message, Event) and (counted := tokens_counted(events[0])):
            self.report_usage(counted)

    def _add(self, event: Event) -> None:
        if event.role == "system" and self._prefix.takes(event, len(self._journal)):
            self._journal.append(event)
            return
        ref = self.context.add(event)
        self._prefix.observe(event)
        if event.calls or event.role == "tool":
            self._recalled.observe(event, ref, self.context.turn, self._prefix.recall_name)

    def prompt(self) -> Prompt:
        """The next request, in provider-neutral form. Asking again changes nothing."""
        self._awaits_reply = True
        prompt = self._prompt()
        if self._events_requested >= self._next_checkpoint:
            self._save_checkpoint()
        return prompt

    def _prompt(self) -> Prompt:
        context, recalled = self.context, self._recalled
        if recalled.live and not context.is_ready and self._prefix.offers_recall:
            recalled.expire(context)
            context.prompt(after_strategy=recalled.hold)
        prompt = context.prompt()
        if prompt is not self._latest:
            self._journal.record("request")
            self._previous, self._latest = self._latest, prompt
            self._events_requested = len(self._journal) - self._prefix.system_events
        return prompt

    def request(self, format: str, model: str | None = None) -> dict[str, Any]:
        """The next request, as keyword arguments for the provider's SDK. `model` tells what it may ask of the cache."""
        return wire.render(self.prompt(), format, model)

    def configure(self, system: str | list[Any] | None = None, tools: Sequence[Definition] | None = None) -> None:
        """Change the system prompt or the tools. None leaves one as it is."""
        check(system=system, tools=tools)
        old = self._prefix.settings
        new = replace(old, system=checked_system(system), tools=plain(tools)).completed_by(old)
        if new != old:
            self._configure(new)

    def _configure(self, settings: EngineSettings) -> None:
        self._prefix.configure(settings)
        self._journal.record("settings", vars(settings))

    def files_changed(self, *paths: str | PathLike[str]) -> None:
        """Report changes that no tool call shows, so that the files' old text is not taken for current."""
        for path in paths:
            check(path=path)
        names = tuple(well_formed(os.fspath(path)) for path in paths)
        if names:
            self._journal.record("changed", names)
            self._file_changes.note(names, len(self._journal) - 1)
            self.context.files_changed(names)

    def report_usage(self, input_tokens: int) -> None:
        """Take in what the provider counted for the latest request. `add` does so from a reply that has its usage."""
        if self._latest:
            self._learn(self._latest.tokens, input_tokens)

    def _learn(self, ours: int, theirs: int) -> None:
        if self._calibration.accepts(ours, theirs):
            self._journal.record("usage", [ours, theirs])
            self.context.token_ratio = self._calibration.learn(ours, theirs)
            self._prefix.follow_token_ratio()

    @property
    def metrics(self) -> Metrics:
        """What the latest request held."""
        latest = self._latest or self._prompt()
        cache_hit = cached_tokens(latest, self._previous) if self._previous else self._saved_cache_hit
        return measure(self.context, latest, cache_hit, self._events_requested)

    @property
    def unanswered_calls(self) -> list[ToolCall]:
        """The calls of the newest reply that have no result, as after a crash. Their tools may have run."""
        calls: list[ToolCall] = []
        answered = set()
        has_reached_reply = False
        for ref in reversed(range(len(self._journal))):
            event = self._journal[ref]
            if event.role == "assistant":  # a reply can come in several pieces
                calls[:0], has_reached_reply = event.calls, True
            elif has_reached_reply:
                break
            elif event.role == "tool":
                answered.add(event.call_id or "")
        return [call for call in calls if call.id not in answered]

    @property
    def mirrored(self) -> tuple[int, str]:
        """For adapters: how much of a framework's history has been added, and its digest. The store keeps it."""
        return self._mirrored

    @mirrored.setter
    def mirrored(self, value: tuple[int, str]) -> None:
        self._mirrored = value
        self._journal.record("mirrored", value)

    # Pins

    @property
    def pins(self) -> list[str]:
        """What the host pinned, and the typed sentences that look like rules, oldest first."""
        return [pin.text for pin in self.context.pins.all]

    def pin(self, text: str) -> None:
        """Keep `text` in every request from now on. Raises BudgetError if it cannot fit."""
        if not isinstance(text, str) or not text.strip():
            raise InputError("a pin must be some text")
        self._pin(Pin(well_formed(text), None, self.context.turn))

    def _pin(self, pin: Pin) -> None:
        self.context.require_room_for(pin)
        self._journal.record("pin", pin_fields(pin))
        self.context.pins.add(pin)
        self.context.pins_changed()

    def unpin(self, text: str) -> bool:
        """Remove one of `pins`, and say whether it was there."""
        found = self.context.pins.remove(text)
        if found:
            self._journal.record("unpin", text)
            self.context.pins_changed()
        return found

    # The engine's own tools

    def recall(
        self, query: str = "", k: int = 40, *, pattern: str = "", page: int = 1, max_tokens: int | None = None
    ) -> list[Hit]:
        """Search the whole session by words or by a regular expression, or read the event that a ref names."""
        check(query=query, k=k, pattern=pattern, page=page, max_tokens=max_tokens)
        journal, tokens = self._journal, max_tokens or result_tokens(self.context)
        source_of = partial(self._file_changes.source_of, self.context)
        search = Search(journal, self._recalled.is_original, source_of, tokens, k, page)
        return search.by_pattern(pattern) if pattern else search.by_text(query)

    def find_tools(self, query: str, k: int = 10) -> list[Definition]:
        """The tools that best match, as they were given. This loads none of them."""
        check(query=query, k=k)
        if k < 1:
            raise InputError("k must be at least 1")
        return self._prefix.catalogue.find(query, k)

    @property
    def own_tool_names(self) -> tuple[str, str]:
        """Of the recall tool and the search tool, whether or not the request holds them now."""
        return self._prefix.recall_name, self._prefix.catalogue.search_name

    def is_resident(self, tool: str) -> bool:
        """Whether the tool of that name is in the request, and not behind tool search."""
        return self._prefix.catalogue.is_resident(wire.tool_name(tool))

    def answer(self, call: Any) -> Event | None:
        """Run a call to the recall or tool-search tool, and return its result to add. None for any other tool."""
        found = call_of(call)
        if found is None:
            return None
        arguments, prefix = found.arguments_object, self._prefix
        query = str(arguments.get("query") or arguments.get("ref") or arguments.get("input") or "")
        result = Event("tool", call_id=found.id, at=time.time())
        if found.name == prefix.catalogue.search_name and prefix.catalogue.is_deferred:
            rows = prefix.catalogue.search(query)
            prefix.load_tools(rows)
            self._journal.record("load", rows)
            return result.with_text(prefix.catalogue.describe(rows))
        if found.name != prefix.recall_name:
            return None
        pattern, page = str(arguments.get("pattern") or ""), whole_number(arguments.get("page"))
        try:
            hits = self.recall(query, pattern=pattern, page=page)
        except InputError as error:  # the model's mistake, which it can mend
            return replace(result, text=str(error), is_error=True)
        return result.with_text(show_hits(hits))

    # Starting and resuming

    def _open(self, strategy: Strategy, settings: EngineSettings, saved: EngineSettings | None) -> None:
        journal = self._journal
        if not (saved and isinstance(journal, Store)):
            self._start(strategy, settings)
            journal.record("settings", vars(settings))
            return
        settings = settings.completed_by(saved)
        self._start(strategy, settings)
        checkpoint = journal.checkpoint(self._checkpoint_key)
        try:
            self._replay(journal, checkpoint)
        except Exception:
            if checkpoint is None:
                raise
            self._start(make_strategy(settings.strategy), settings)  # a checkpoint is only a cache
            self._replay(journal, None)
        if settings != saved or settings != self._prefix.settings:
            self._configure(settings)

    def _start(self, strategy: Strategy, settings: EngineSettings) -> None:
        """The state of a session in which nothing has happened."""
        writer = self._summaries if self._summaries.is_needed else ExtractiveWriter()
        self.context = Context(strategy, settings.budget, self._journal, writer)
        self.context.read_tools = _spellings(settings.read_tools or [])
        self.context.write_tools = _spellings(settings.write_tools or [])
        self._prefix = PrefixKeeper(self.context, settings, self._embeddings)
        self._calibration = Calibration(settings.budget)
        self._recalled = RecallResults()
        self._file_changes = FileChanges()
        self._mirrored = (0, "")
        self._latest = self._previous = None
        self._saved_cache_hit = 0  # stands in for `_previous`, which a checkpoint does not hold
        self._checkpoint_key = _checkpoint_key(settings)
        self._next_checkpoint = CHECKPOINT_EVENTS
        self._events_requested = 0  # outside the prefix, at the latest request
        self._awaits_reply = False  # whether the next reply's usage is that of the latest request

    def _replay(self, store: Store, checkpoint: Checkpoint | None) -> None:
        with store.rewound(checkpoint) as since:
            if checkpoint:
                self._restore(checkpoint.state)
            for entry in since:
                self._redo(entry)

    def _redo(self, entry: Event | Operation) -> None:
        """Do again what the journal recorded."""
        if isinstance(entry, Event):
            self._add(entry)
            return
        match entry.kind, entry.detail:
            case "summary", written:  # for the request that follows
                self._summaries.saved.append(written)
            case "request", _:
                self._prompt()
                self._summaries.saved.clear()
            case "pin", fields:
                self._pin(Pin(*fields))
            case "unpin", text:
                self.unpin(text)
            case "usage", [ours, theirs]:
                self._learn(ours, theirs)
            case "mirrored", [count, digest]:
                self.mirrored = count, digest
            case "changed", paths:
                self.files_changed(*paths)
            case "load", rows:
                self._prefix.load_tools(rows)
            case "settings", fields:
                with suppress(BudgetError):  # an old prefix need not fit today's budget
                    self._configure(replace(EngineSettings(**fields), **self._prefix.settings.for_whole_history))

    def _save_checkpoint(self) -> None:
        store = self._journal
        self._next_checkpoint = self._events_requested + max(CHECKPOINT_EVENTS, len(self.context.view.messages))
        if isinstance(store, Store) and self._checkpoint_key and (context := self.context.checkpoint()):
            self._file_changes.catch_up(self.context)
            state = {
                "context": context,
                "prefix": self._prefix.checkpoint(),
                "calibration": self._calibration.checkpoint(),
                "recalled": self._recalled.checkpoint(),
                "file_changes": vars(self._file_changes),
                "mirrored": self._mirrored,
                "latest": [self.metrics.expected_cache_hit, self._events_requested],
            }
            store.save_checkpoint(self._checkpoint_key, state)

    def _restore(self, state: dict[str, Any]) -> None:
        self._prefix.restore(state["prefix"])
        self.context.restore(state["context"])
        self._calibration.restore(state["calibration"])
        self._recalled.restore(state["recalled"])
        self._file_changes = FileChanges(**state["file_changes"])
        self._mirrored = tuple(state["mirrored"])
        self._saved_cache_hit, self._events_requested = state["latest"]
        self._latest = self.context.prompt()
        self._next_checkpoint = self._events_requested + CHECKPOINT_EVENTS

    def _carry_over(self, old: "Engine") -> None:
        """Begin with the pins and the notes of an earlier session."""
        pins = Pins(old.context.pins.all)
        pins.note(self.context.pin_room)
        for pin in pins.all:
            if pin not in pins.left_out:
                self._pin(replace(pin, ref=None, turn=0, proposal_ref=None, carried_over=not pin.is_rule))
        more = ["More that the user said then:", *(pin.line for pin in pins.left_out)] if pins.left_out else []
        if notes := "\n".join([old.context.strategy.handover(old.context), *more]).strip():
            self._add(Event("user", f"{_HANDOVER}\n{notes}", origin="injected"))

    # Copies

    def fork(self, tools: Sequence[Definition] = ()) -> Self:
        """A throwaway copy in memory, with any more `tools`. Nothing done to it reaches this engine or its store."""
        twin = self._copy(Journal(self._journal))
        if tools:
            twin._prefix.add_tools(plain(tools))
        return twin

    def snapshot(self, path: str | PathLike[str]) -> None:
        """Save the session as it stands to a new store."""
        check(path=path)
        save_copy(self._journal, Path(path).expanduser())

    def branch(self, path: str | PathLike[str]) -> Self:
        """An engine that goes on from here on its own, in a new store."""
        self.snapshot(path)
        return self._copy(Store(Path(path).expanduser()))

    def _copy(self, journal: Journal) -> Self:
        shared = (self._latest, self._previous, self.context.tools)
        return copy.deepcopy(self, {id(self._journal): journal} | {id(each): each for each in shared})

    def close(self) -> None:
        """Release the store. Opening it again resumes the session."""
        self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _spellings(tools: list[str]) -> frozenset[str]:
    """The names as they were given, and as a provider lets a model call them."""
    return frozenset([*tools, *map(wire.tool_name, tools)])


def _checkpoint_key(settings: EngineSettings) -> str:
    """Changes with whatever would make a replay end in another state. Empty for a strategy that has no name."""
    if not settings.strategy:
        return ""
    file = describe(settings.strategy).file
    key = json.dumps([CHECKPOINT_FORMAT, settings.for_whole_history]).encode()
    return hashlib.sha256(key + (file.read_bytes() if file else b"")).hexdigest()


def _saved_settings(journal: Journal) -> EngineSettings | None:
    saved = journal.latest("settings")
    return EngineSettings(**saved) if saved else None


def _reopened(path: Path) -> Engine:
    if not path.exists():
        raise InputError(f"there is no store at {path}")
    with closing(Store(path)) as store:
        saved = _saved_settings(store)
    if not (saved and saved.strategy) or saved.strategy.strip().startswith(COMMAND):
        raise InputError(f"the store {path} needs its strategy named: open it, and pass the engine as `after`")
    return Engine(saved.strategy, store=path)
