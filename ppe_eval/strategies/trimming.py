"""Systems that drop or mask, and call no model."""

from typing import Literal

from ppe_eval.context.mechanisms.base import Size, Trigger, When
from ppe_eval.context.mechanisms.drop import Drop
from ppe_eval.context.mechanisms.evict import Evict
from ppe_eval.context.mechanisms.mask import Mask, Stub
from ppe_eval.strategies.composite import Composite
from ppe_eval.strategies.registry import register


def fewer_when_full() -> When:
    """Lowers a count of results to keep, when that many do not fit."""
    return When(1.0, Mask(protect=0.5))


@register("LangChain trim_messages, langchain-core 1.9.8")
def window(limit: Size = 1.0, start: Literal["user", "step"] = "user") -> Composite:
    """The newest messages that fit, from a user message on. A turn that does not fit is cut at a step."""
    return Composite(When(limit, Drop(limit, whole_turns=start == "user")))


@register("this project: window, batched for the prompt cache", tuned={"level": 0.88})
def window_batched(trigger: Trigger = 1.0, level: Size = 0.5) -> Composite:
    """When full, drops the oldest steps down to half."""
    return Composite(When(trigger, Drop(level)))


@register("JetBrains, The Complexity Trap; SWE-agent's history processors")
def mask(keep: int = 10, every: int = 1) -> Composite:
    """At every step, masks all but the last 10 tool results."""
    return Composite(Mask(keep=keep, every=every), fewer_when_full())


@register(
    "this project: mask, batched for the prompt cache",
    tuned={"protect": 0.7, "enough": 0.95, "level": 0.85, "stub": "preview"},
)
def mask_batched(
    trigger: Trigger = 1.0, protect: Size = 0.25, enough: Size = 0.75, level: Size = 0.5, stub: Stub = "size"
) -> Composite:
    """When full, masks tool output beyond the newest quarter; if still over 75%, drops steps down to half."""
    return Composite(When(trigger, Mask(stub, protect=protect), When(enough, Drop(level))))


@register("Anthropic API context editing; LangChain ClearToolUsesEdit")
def clear_tools(trigger: Trigger = 0.5, keep: int = 3, batch: Size = 0.0) -> Composite:
    """Past half the room, clears all but the last 3 tool results."""
    return Composite(When(trigger, Mask("bare", keep=keep, batch=batch)), fewer_when_full())


@register("Contextual Memory Virtualisation, CosmoNaught/claude-code-cmv")
def cmv(trigger: Trigger = 0.7, characters: int = 500) -> Composite:
    """Past 70%, masks every result and argument over 500 characters. Paths, commands and all prose stay."""
    return Composite(When(trigger, Mask(keep=0, least_characters=characters, arguments=True)))


@register(
    "Context Window Lifecycle, Kiz8-Team/pi-cwl; runs of steps stand in for labelled episodes",
    "approximated",
    tuned={"level": 0.9},
)
def evict(trigger: Trigger = 1.0, level: Size = 1.0) -> Composite:
    """When full, strips the oldest episode that no edit depends on, until the rest fits. User text stays."""
    return Composite(When(trigger, Evict(level)))
