"""What one request holds, and what it should cost."""

from dataclasses import dataclass

from ppe_eval.context.context import Context
from ppe_eval.trace.prompt import Prompt


@dataclass(frozen=True)
class Metrics:
    """Sizes are in o200k tokens. Multiply by `token_ratio` for the provider's."""

    tokens: int
    layers: dict[str, int]  # they add up to `tokens`
    dropped_messages: int  # events that are not in the request, even as a stub
    expected_cache_hit: int  # tokens, if the provider still holds the request before
    pins_left_out: list[str]
    compactions: int  # requests so far that changed something already sent
    writer_failures: int  # while this request was built
    token_ratio: float


def measure(context: Context, prompt: Prompt, cache_hit: int, events: int) -> Metrics:
    texts = [message.event.text for message in prompt.messages if message.event.role == "user"]
    return Metrics(
        tokens=prompt.tokens,
        layers=prompt.tokens_by_layer(),
        dropped_messages=prompt.dropped(events),
        expected_cache_hit=cache_hit,
        pins_left_out=[pin.text for pin in context.pins.all if not any(pin.text in text for text in texts)],
        compactions=context.tally.rounds,
        writer_failures=sum(call.failed for call in context.tally.side_calls),
        token_ratio=context.token_ratio,
    )


def cached_tokens(prompt: Prompt, previous: Prompt) -> int:
    """A provider caches only up to a breakpoint, so a prefix that is merely unchanged does not count."""
    if (prompt.system, prompt.tools) != (previous.system, previous.tools):
        return 0
    ends = [index + 1 for index in previous.breakpoints]
    cached = max((end for end in ends if prompt.messages[:end] == previous.messages[:end]), default=0)
    return prompt.prefix_tokens + sum(message.tokens for message in prompt.messages[:cached])
