"""All that an engine's requests depend on. Each change is an event or an operation, so a journal can rebuild it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from typing import Any

import ppe_eval
from ppe_eval import wire
from ppe_eval.base.errors import BudgetError
from ppe_eval.context.context import Context, definition_tokens
from ppe_eval.context.pins import Pin, Pins
from ppe_eval.context.protocols import Strategy, Writer
from ppe_eval.engine.calibration import Calibration
from ppe_eval.engine.catalogue import Catalogue, Definition, free_name
from ppe_eval.engine.recall import Leases, recall_definition
from ppe_eval.store.journal import Journal
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, Prompt, system_text
from ppe_eval.trace.tokens import count_tokens


@dataclass(frozen=True)
class Settings:
    """An engine's arguments, as JSON data."""

    strategy: str  # "" for one given as an object
    budget: int
    system: str | list[dict[str, Any]] | None
    tools: list[Definition] | None
    keep_tools: list[str]
    version: str = ppe_eval.__version__

    def completed_by(self, saved: "Settings") -> "Settings":
        """With the saved system prompt and tools, where these have none."""
        return replace(
            self,
            system=saved.system if self.system is None else self.system,
            tools=saved.tools if self.tools is None else self.tools,
            keep_tools=self.keep_tools or (saved.keep_tools if self.tools is None else []),
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> "Settings":
        return self


def _system_argument(settings: Settings) -> tuple[Message, ...]:
    return (Message(wire.parse_system(settings.system), "injected"),) if settings.system else ()


def _is_verbatim(event: Event) -> bool:
    """Whether a system message is known to be of one format, and so goes back even if it repeats an earlier one."""
    return event.original is not None and len(event.original.formats) == 1


class State:
    def __init__(
        self, strategy: Strategy, settings: Settings, journal: Journal, writer: Writer, embeddings: bool | str
    ) -> None:
        self.journal = journal
        self.settings = settings
        self.context = Context(strategy, settings.budget, journal, writer)
        self.calibration = Calibration(settings.budget)
        self.leases = Leases()
        self.latest: Prompt | None = None
        self.previous: Prompt | None = None
        self.events_requested = 0  # outside the prefix, at the latest request
        self.mirrored = (0, "")  # how much of a framework's history has been added, and its digest
        self._embeddings = embeddings
        self._extra_tools: tuple[Definition, ...] = ()
        self._opening: list[Message] = []  # the system messages that opened the session
        self._argument = _system_argument(settings)
        self._opening_events = 0
        self._is_opening = True
        self.catalogue = self._catalogue_of(settings)
        self._set_prefix(settings, self._opening, self.catalogue)

    def add(self, event: Event) -> None:
        if event.role == "system" and self._joins_prefix(event):
            return
        ref = self.context.add(event)
        if event.role != "user" or event.is_human:
            self._is_opening = False
        if event.calls or event.role == "tool":
            self.leases.observe(event, ref, self.context.turn)
        if self.catalogue.is_deferred and sum(self.catalogue.use(call.name) for call in event.calls):
            self._set_prefix(self.settings, self._opening, self.catalogue)

    def _joins_prefix(self, event: Event) -> bool:
        """System text that opens a session, or that a host repeats on resuming it, is not history."""
        if _is_verbatim(event) or all(event.text != part.event.text for part in (*self._argument, *self._opening)):
            if not self._is_opening or (event.original and self.context.view.groups):
                return False
            opening = [*self._opening, Message(event, "injected", len(self.journal))]
            self._set_prefix(self.settings, opening, self.catalogue)
        self.journal.append(event)
        self._opening_events += 1
        return True

    def _catalogue_of(self, settings: Settings) -> Catalogue:
        context = self.context
        searchable = context.strategy.tool_search
        return Catalogue(settings.tools or (), settings.keep_tools, context.budget, searchable, self._embeddings)

    def _set_prefix(self, settings: Settings, opening: list[Message], catalogue: Catalogue) -> None:
        """Nothing changes if the prefix does not fit."""
        context, recall_name = self.context, free_name("recall", catalogue.names)
        argument = self._argument if settings.system == self.settings.system else _system_argument(settings)
        given = system_text(argument)
        parts = (*argument, *(part for part in opening if part.event.text != given or _is_verbatim(part.event)))
        own = (recall_definition(recall_name),) if context.strategy.recall else ()
        tools = (*own, *catalogue.resident, *self._extra_tools)
        if (parts, tools) != (context.system_parts, context.tools) or self.latest is None:
            context.set_prefix(system_text(parts), tools, parts)
        self._argument = argument
        self.settings, self._opening, self.catalogue, self.leases.name = settings, opening, catalogue, recall_name

    def configure(self, settings: Settings) -> None:
        catalogue = self.catalogue
        if (settings.tools, settings.keep_tools) != (self.settings.tools, self.settings.keep_tools):
            catalogue = self._catalogue_of(settings)
            catalogue.follow(self.catalogue)
        self._set_prefix(settings, self._opening, catalogue)
        # Earlier requests may not have been quite these, so their signed thinking is void.
        self.context.set_prefix(self.context.system, self.context.tools, self.context.system_parts)
        self.journal.record("settings", vars(settings))

    def prompt(self) -> Prompt:
        context, leases = self.context, self.leases
        if leases.live and not context.is_ready and context.strategy.recall:
            leases.expire(context)
            context.prompt(after_strategy=leases.hold)
        prompt = context.prompt()
        if prompt is not self.latest:
            self.journal.record("request")
            self.previous, self.latest = self.latest, prompt
            self.events_requested = len(self.journal) - self._opening_events
        return prompt

    def add_tools(self, tools: Sequence[Definition]) -> None:
        self._extra_tools += tuple(tools)
        self._set_prefix(self.settings, self._opening, self.catalogue)

    def load_tools(self, rows: list[int]) -> None:
        self.catalogue.load(rows)
        self._set_prefix(self.settings, self._opening, self.catalogue)
        self.journal.record("load", rows)

    def pin(self, pin: Pin) -> None:
        context, trial = self.context, Pins()
        for each in [*(old for old in context.pins.all if old.ref is None), pin]:
            trial.add(each)
        context.require_room(count_tokens(context.system), definition_tokens(context.tools), trial.host_tokens)
        self.journal.record("pin", astuple(pin))
        context.pins.add(pin)
        context.pins_changed()

    def unpin(self, text: str) -> bool:
        found = self.context.pins.remove(text)
        if found:
            self.journal.record("unpin", text)
            self.context.pins_changed()
        return found

    def learn(self, ours: int, theirs: int) -> None:
        if self.calibration.accepts(ours, theirs):
            self.journal.record("usage", [ours, theirs])
            self.context.token_ratio = self.calibration.learn(ours, theirs)

    def mirror(self, count: int, digest: str) -> None:
        self.mirrored = (count, digest)
        self.journal.record("mirrored", self.mirrored)

    def apply(self, kind: str, detail: Any) -> None:
        """Do again what the journal recorded."""
        if kind == "request":
            self.prompt()
        elif kind == "pin":
            self.pin(Pin(*detail))
        elif kind == "unpin":
            self.unpin(detail)
        elif kind == "usage":
            self.learn(*detail)
        elif kind == "mirrored":
            self.mirror(*detail)
        elif kind == "load":
            self.load_tools([row for row in detail if row < len(self.catalogue.names)])
        elif kind == "settings":
            with suppress(BudgetError):  # an old prefix need not fit today's budget
                self.configure(Settings(**detail))
