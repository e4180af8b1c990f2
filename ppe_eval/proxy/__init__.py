"""A local proxy that keeps any coding agent's requests within a token budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppe_eval.proxy.agents import connect_agent
    from ppe_eval.proxy.calls import ModelCall
    from ppe_eval.proxy.server import Proxy

__all__ = ["DEFAULT_BUDGET", "ModelCall", "Proxy", "connect_agent"]

DEFAULT_BUDGET = 160_000  # what `recommend` picks on real sessions
_HOMES = {"ModelCall": "calls", "Proxy": "server", "connect_agent": "agents"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` can show the default budget at once.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
