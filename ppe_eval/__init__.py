"""Measure what context compaction loses, and keep it with the PPE engine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppe_eval.base.errors import BudgetError, InputError, PpeError
    from ppe_eval.engine.engine import Engine
    from ppe_eval.trace.events import Event, ToolCall

__all__ = ["BudgetError", "Engine", "Event", "InputError", "PpeError", "ToolCall"]
__version__ = "0.2.0"

_HOMES = {"Engine": "engine.engine", "Event": "trace.events", "ToolCall": "trace.events"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts at once.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'base.errors')}"), name)
