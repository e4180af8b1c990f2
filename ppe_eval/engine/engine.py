"""The context engine: add events, ask for the request."""

import copy
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ppe_eval import wire
from ppe_eval.base.errors import InputError
from ppe_eval.context.context import Context
from ppe_eval.context.pins import Pin
from ppe_eval.context.protocols import Strategy, Writer
from ppe_eval.engine import sessions
from ppe_eval.engine.arguments import check, checked_system
from ppe_eval.engine.arrivals import call_of, events_of
from ppe_eval.engine.calibration import tokens_counted
from ppe_eval.engine.catalogue import Definition
from ppe_eval.engine.metrics import Metrics, measure
from ppe_eval.engine.recall import result_tokens, show_hits, whole_number
from ppe_eval.engine.state import Settings
from ppe_eval.engine.writers import make_writer
from ppe_eval.store.hits import Hit, Search
from ppe_eval.store.journal import Journal
from ppe_eval.store.store import Store, save_copy
from ppe_eval.strategies import make_strategy
from ppe_eval.trace.events import Event, Origin
from ppe_eval.trace.prompt import Prompt
from ppe_eval.trace.tokens import well_formed
from ppe_eval.wire.common import plain


class Engine:
    """Keeps one session's requests within a token budget. Use it from one thread at a time."""

    def __init__(
        self,
        strategy: str | Strategy = "ppe",
        budget: int = 32_000,
        system: str | list[Any] | None = None,
        tools: Sequence[Definition] | None = None,
        store: str | PathLike[str] | None = None,
        writer: Writer | str | None = None,
        *,
        keep_tools: Sequence[str] = (),
        embeddings: bool | str | PathLike[str] = False,
        after: "Engine | str | PathLike[str] | None" = None,
    ) -> None:
        check(strategy=strategy, budget=budget, system=system, tools=tools, store=store)
        check(keep_tools=keep_tools, embeddings=embeddings, after=None if isinstance(after, Engine) else after)
        chosen = make_strategy(strategy) if isinstance(strategy, str) else strategy
        name = strategy if isinstance(strategy, str) else ""
        model = embeddings if isinstance(embeddings, bool) else os.fspath(embeddings)
        settings = Settings(name, budget, checked_system(system), plain(tools), list(keep_tools))
        summariser = None if writer is None else make_writer(writer)
        journal = Journal() if store is None or store == ":memory:" else Store(Path(store).expanduser())
        is_new = not len(journal) and journal.operation_count <= 1
        try:
            self.state = sessions.start(chosen, settings, journal, summariser, model)
            if after is not None and is_new:
                old = after.context if isinstance(after, Engine) else Path(after).expanduser()
                sessions.carry_over(old, self.state)
        except BaseException:
            journal.close()
            raise
        self._unanswered: Prompt | None = None  # the request that the next reply's usage belongs to

    @property
    def context(self) -> Context:
        return self.state.context

    def configure(self, system: str | list[Any] | None = None, tools: Sequence[Definition] | None = None) -> None:
        """Change the system prompt or the tools. None leaves one as it is."""
        old = self.state.settings
        check(system=system, tools=tools)
        new = replace(old, system=checked_system(system), tools=plain(tools)).completed_by(old)
        if new != old:
            self.state.configure(new)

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
            self.state.add(message)
            self._unanswered = None
            return
        events = events_of(message, origin, at, format)
        asked, self._unanswered = self._unanswered, None
        for event in events:
            self.state.add(event)
        if asked and events and not isinstance(message, Event) and (counted := tokens_counted(events[0])):
            self.state.learn(asked.tokens, counted)

    def prompt(self) -> Prompt:
        """The next request, in provider-neutral form. Asking again changes nothing."""
        self._unanswered = self.state.prompt()
        return self._unanswered

    def request(self, format: str, model: str | None = None) -> dict[str, Any]:
        """The next request, as keyword arguments for the provider's SDK. `model` tells what it may ask of the cache."""
        return wire.render(self.prompt(), format, model)

    @property
    def metrics(self) -> Metrics:
        """What the latest request held."""
        state = self.state
        latest = state.latest or state.prompt()
        return measure(state.context, latest, state.previous, state.events_requested)

    @property
    def pins(self) -> list[str]:
        """The standing rules, oldest first, as they were typed."""
        return [pin.text for pin in self.context.pins.all]

    def pin(self, text: str) -> None:
        """Keep `text` in every request from now on. Raises BudgetError if it cannot fit."""
        if not isinstance(text, str) or not text.strip():
            raise InputError("a pin must be some text")
        self.state.pin(Pin(well_formed(text), None, self.context.turn))

    def unpin(self, text: str) -> bool:
        """Remove one of `pins`, and say whether it was there."""
        return self.state.unpin(text)

    def recall(
        self, query: str = "", k: int = 40, *, pattern: str = "", page: int = 1, max_tokens: int | None = None
    ) -> list[Hit]:
        """Search the whole session by words or by a regular expression, or read the event that a ref names."""
        check(query=query, k=k, pattern=pattern, page=page, max_tokens=max_tokens)
        state = self.state
        search = Search(state.journal, state.leases.is_original, max_tokens or result_tokens(state.context), k, page)
        return search.by_pattern(pattern) if pattern else search.by_text(query)

    def find_tools(self, query: str, k: int = 10) -> list[Definition]:
        """The tools that best match, as they were given. This loads none of them."""
        check(query=query, k=k)
        if k < 1:
            raise InputError("k must be at least 1")
        return self.state.catalogue.find(query, k)

    def answer(self, call: Any) -> Event | None:
        """Run a call to the recall or tool-search tool, and return its result to add. None for any other tool."""
        state, found = self.state, call_of(call)
        if found is None:
            return None
        arguments, catalogue = found.arguments_object, state.catalogue
        query = str(arguments.get("query") or arguments.get("ref") or arguments.get("input") or "")
        result = Event("tool", call_id=found.id, at=time.time())
        if found.name == catalogue.search_name and catalogue.is_deferred:
            rows = catalogue.search(query)
            state.load_tools(rows)
            return result.with_text(catalogue.describe(rows))
        if found.name != state.leases.name:
            return None
        pattern, page = str(arguments.get("pattern") or ""), whole_number(arguments.get("page"))
        try:
            hits = self.recall(query, pattern=pattern, page=page)
        except InputError as error:  # the model's mistake, which it can mend
            return replace(result, text=str(error), is_error=True)
        return result.with_text(show_hits(hits))

    def fork(self, tools: Sequence[Definition] = ()) -> Self:
        """A throwaway copy in memory, with any more `tools`. Nothing done to it reaches this engine or its store."""
        twin = self._copy(Journal(self.state.journal))
        if tools:
            twin.state.add_tools(plain(tools))
        return twin

    def snapshot(self, path: str | PathLike[str]) -> None:
        """Save the session as it stands to a new store."""
        check(path=path)
        save_copy(self.state.journal, Path(path).expanduser())

    def branch(self, path: str | PathLike[str]) -> Self:
        """An engine that goes on from here on its own, in a new store."""
        self.snapshot(path)
        return self._copy(Store(Path(path).expanduser()))

    def _copy(self, journal: Journal) -> Self:
        state = self.state
        shared = (state.latest, state.previous, state.context.tools, self._unanswered)
        return copy.deepcopy(self, {id(state.journal): journal} | {id(each): each for each in shared})

    def close(self) -> None:
        """Release the store. Opening it again resumes the session."""
        self.state.journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
