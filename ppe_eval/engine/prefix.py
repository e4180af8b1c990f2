"""What precedes the history in each request: the system prompt and the tools."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ppe_eval import wire
from ppe_eval.base.errors import BudgetError
from ppe_eval.context.context import FRAME_TOKENS, Context, definition_tokens
from ppe_eval.context.view import message_from_data, message_to_data
from ppe_eval.engine.arguments import EngineSettings
from ppe_eval.engine.catalogue import Catalogue, Definition, free_name
from ppe_eval.engine.recall import recall_definition, recall_hint
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, system_text
from ppe_eval.trace.tokens import count_tokens


class PrefixKeeper:
    """Keeps the context's prefix up to date. A change that does not fit raises BudgetError, and changes nothing."""

    def __init__(self, context: Context, settings: EngineSettings, embeddings: bool | str) -> None:
        self.settings = settings
        self.system_events = 0  # those that went into the prefix, and so are no part of the history
        self._context = context
        self._embeddings = embeddings
        self._argument = _system_argument(settings)
        self._opening: list[Message] = []  # the system messages that opened the session
        self._is_opening = True
        self._extra_tools: tuple[Definition, ...] = ()
        self._token_ratio = 1.0  # the highest so far, so that a catalogue does not come and go with it
        self._may_defer = context.strategy.tool_search and settings.own_tools is not False
        self.offers_recall = context.strategy.recall and settings.own_tools is not False
        self.catalogue = self._catalogue_of(settings)
        self._apply(settings, self._opening, self.catalogue, anew=True)

    def configure(self, settings: EngineSettings) -> None:
        # Earlier requests may not have been quite these, so their signed thinking is void.
        self._apply(settings, self._opening, self._catalogue_for(settings), anew=True)

    def takes(self, event: Event, ref: int) -> bool:
        """Whether a system message joins the prefix: it opens the session, or a host repeats it on resuming."""
        if _is_verbatim(event) or all(event.text != part.event.text for part in (*self._argument, *self._opening)):
            if not self._is_opening or (event.original and self._context.view.groups):
                return False
            self._apply(self.settings, [*self._opening, Message(event, "injected", ref)], self.catalogue)
        self.system_events += 1
        return True

    def observe(self, event: Event) -> None:
        """Follow an event of the history. A tool that the model calls becomes resident."""
        if event.role != "user" or event.is_human:
            self._is_opening = False
        if self._may_defer and event.calls and sum(self.catalogue.use(call.name) for call in event.calls):
            self._apply(self.settings, self._opening, self.catalogue)

    def add_tools(self, tools: Sequence[Definition]) -> None:
        self._extra_tools += tuple(tools)
        self._apply(self.settings, self._opening, self.catalogue)

    def load_tools(self, rows: list[int]) -> None:
        self.catalogue.load([row for row in rows if row < len(self.catalogue.names)])
        self._apply(self.settings, self._opening, self.catalogue)

    def follow_token_ratio(self) -> None:
        """A catalogue that left room in our tokens may not in the provider's."""
        if self._may_defer and self._context.token_ratio > self._token_ratio:
            self._token_ratio = self._context.token_ratio
            with suppress(BudgetError):  # the next request says so
                self._apply(self.settings, self._opening, self.catalogue)

    def checkpoint(self) -> list[Any]:
        opening, tools = [message_to_data(part) for part in self._opening], self.catalogue.checkpoint()
        return [vars(self.settings), opening, tools, self.system_events, self._is_opening, self._token_ratio]

    def restore(self, data: list[Any]) -> None:
        fields, opening, tools, self.system_events, self._is_opening, self._token_ratio = data
        settings, opening = EngineSettings(**fields), [message_from_data(part) for part in opening]
        self._apply(settings, opening, self._catalogue_for(settings))
        self.catalogue.restore(tools)
        self._apply(settings, opening, self.catalogue)

    def _catalogue_for(self, settings: EngineSettings) -> Catalogue:
        if (settings.tools, settings.keep_tools) == (self.settings.tools, self.settings.keep_tools):
            return self.catalogue
        catalogue = self._catalogue_of(settings)
        catalogue.restore(self.catalogue.checkpoint())
        return catalogue

    def _catalogue_of(self, settings: EngineSettings) -> Catalogue:
        return Catalogue(settings.tools or (), settings.keep_tools, self._embeddings)

    def _apply(
        self, settings: EngineSettings, opening: list[Message], catalogue: Catalogue, anew: bool = False
    ) -> None:
        context, recall_name = self._context, free_name("recall", catalogue.names)
        argument = self._argument if settings.system == self.settings.system else _system_argument(settings)
        given = system_text(argument)
        parts = (*argument, *(part for part in opening if part.event.text != given or _is_verbatim(part.event)))
        own = (recall_definition(recall_name),) if self.offers_recall else ()
        if self._may_defer and catalogue.names:
            taken = FRAME_TOKENS + count_tokens(system_text(parts)) + definition_tokens(own)
            catalogue = catalogue.fitted(int(context.budget / self._token_ratio), taken)
        tools = (*own, *catalogue.resident, *self._extra_tools)
        if anew or (parts, tools) != (context.system_parts, context.tools):
            context.set_prefix(system_text(parts), tools, parts)
        self.settings, self._argument, self._opening = settings, argument, opening
        self.catalogue, self.recall_name = catalogue, recall_name
        context.recall_hint = settings.recall_hint or (recall_hint(recall_name) if own else "")


def _system_argument(settings: EngineSettings) -> tuple[Message, ...]:
    return (Message(wire.parse_system(settings.system), "injected"),) if settings.system else ()


def _is_verbatim(event: Event) -> bool:
    """Whether a system message is known to be of one format, and so goes back even if it repeats an earlier one."""
    return event.original is not None and len(event.original.formats) == 1
