"""A recorded session as the setting for tasks: the package must share the budget with it."""

from collections.abc import Iterator, Sequence

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.engine.engine import Engine
from ppe_eval.replay.corpus import locate, stretches
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Prompt
from ppe_eval.trace.secrets import without_secrets
from ppe_eval.trace.session import Trace


def load_history(source: str, to_send: bool) -> Trace:
    """The longest stretch of the file that ran without the context being emptied."""
    path = locate(source)
    if path.is_dir():
        raise InputError(f"{path}: --history takes one log or trace, not a folder")
    parts = [part for trace in importers.load(path) for part in stretches(trace)]
    if not parts:
        raise InputError(f"{path}: the model never replies in this session")
    longest = max(parts, key=lambda part: sum(event.tokens for event in part.events))
    return without_secrets(longest) if to_send and not longest.synthetic else longest


def replay(engine: Engine, events: Sequence[Event]) -> Iterator[Prompt]:
    """Feed the events to the engine, and yield the request before each of the model's replies."""
    for event in events:
        if event.role == "assistant":
            yield engine.prompt()
        engine.add(event)
