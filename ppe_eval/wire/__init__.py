"""Provider message formats: parse, render, validate."""

from typing import Any

from ppe_eval.base.errors import InputError
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire import anthropic, openai_chat, openai_responses
from ppe_eval.wire.anthropic import is_bound_to_prefix
from ppe_eval.wire.common import FORMATS
from ppe_eval.wire.content import marked_lifetime, without_marks
from ppe_eval.wire.issued import IssuedReplies
from ppe_eval.wire.messages import check_format, parse, parse_system
from ppe_eval.wire.tools import tool_name, tool_spec

__all__ = [
    "FORMATS",
    "IssuedReplies",
    "is_bound_to_prefix",
    "marked_lifetime",
    "parse",
    "parse_system",
    "render",
    "tool_name",
    "tool_spec",
    "validate",
    "without_marks",
]

_PROVIDERS = {provider.FORMAT: provider for provider in (anthropic, openai_chat, openai_responses)}


def render(prompt: Prompt, format: str, model: str | None = None, copy: bool = True) -> dict[str, Any]:
    """Keyword arguments for the SDK's create call, less the model and the output limit.

    The caller may change them, unless `copy` is off: then each message and tool is shared with later requests.
    """
    check_format(format)
    request: dict[str, Any] = _PROVIDERS[format].render(prompt, model, copy)
    return request


def validate(request: dict[str, Any], format: str, issued: IssuedReplies | None = None) -> list[str]:
    """The reasons for which the provider would refuse the request's history or tools, given the replies it `issued`."""
    check_format(format)
    try:
        return [*_PROVIDERS[format].faults(request), *(issued.faults(request, format) if issued else ())]
    except (AttributeError, KeyError, TypeError, InputError) as error:
        return [f"not shaped like a request: {type(error).__name__}: {error}"]
