"""What precedes the history in each request: the system prompt and the tools."""

from collections.abc import Sequence

from ppe_eval import wire
from ppe_eval.context.context import Context
from ppe_eval.engine.arguments import Settings
from ppe_eval.engine.catalogue import Catalogue, Definition, free_name
from ppe_eval.engine.recall import recall_definition
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, system_text


class PrefixKeeper:
    """Keeps the context's prefix up to date. A change that does not fit raises BudgetError, and changes nothing."""

    def __init__(self, context: Context, settings: Settings, embeddings: bool | str) -> None:
        self.settings = settings
        self.system_events = 0  # those that went into the prefix, and so are no part of the history
        self._context = context
        self._embeddings = embeddings
        self._argument = _system_argument(settings)
        self._opening: list[Message] = []  # the system messages that opened the session
        self._is_opening = True
        self._extra_tools: tuple[Definition, ...] = ()
        self.catalogue = self._catalogue_of(settings)
        self._apply(settings, self._opening, self.catalogue, anew=True)

    def configure(self, settings: Settings) -> None:
        catalogue = self.catalogue
        if (settings.tools, settings.keep_tools) != (self.settings.tools, self.settings.keep_tools):
            catalogue = self._catalogue_of(settings)
            catalogue.follow(self.catalogue)
        # Earlier requests may not have been quite these, so their signed thinking is void.
        self._apply(settings, self._opening, catalogue, anew=True)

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
        if self.catalogue.is_deferred and sum(self.catalogue.use(call.name) for call in event.calls):
            self._apply(self.settings, self._opening, self.catalogue)

    def add_tools(self, tools: Sequence[Definition]) -> None:
        self._extra_tools += tuple(tools)
        self._apply(self.settings, self._opening, self.catalogue)

    def load_tools(self, rows: list[int]) -> None:
        self.catalogue.load([row for row in rows if row < len(self.catalogue.names)])
        self._apply(self.settings, self._opening, self.catalogue)

    def _catalogue_of(self, settings: Settings) -> Catalogue:
        context = self._context
        searchable = context.strategy.tool_search
        return Catalogue(settings.tools or (), settings.keep_tools, context.budget, searchable, self._embeddings)

    def _apply(self, settings: Settings, opening: list[Message], catalogue: Catalogue, anew: bool = False) -> None:
        context, recall_name = self._context, free_name("recall", catalogue.names)
        argument = self._argument if settings.system == self.settings.system else _system_argument(settings)
        given = system_text(argument)
        parts = (*argument, *(part for part in opening if part.event.text != given or _is_verbatim(part.event)))
        own = (recall_definition(recall_name),) if context.strategy.recall else ()
        tools = (*own, *catalogue.resident, *self._extra_tools)
        if anew or (parts, tools) != (context.system_parts, context.tools):
            context.set_prefix(system_text(parts), tools, parts)
        self.settings, self._argument, self._opening = settings, argument, opening
        self.catalogue, self.recall_name = catalogue, recall_name


def _system_argument(settings: Settings) -> tuple[Message, ...]:
    return (Message(wire.parse_system(settings.system), "injected"),) if settings.system else ()


def _is_verbatim(event: Event) -> bool:
    """Whether a system message is known to be of one format, and so goes back even if it repeats an earlier one."""
    return event.original is not None and len(event.original.formats) == 1
