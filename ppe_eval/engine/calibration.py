"""Learns how many of the provider's tokens each of ours is, from the usage in its replies."""

import math
from collections import deque

from ppe_eval.trace.events import Event

SMALLEST_SAMPLE = 1000  # tokens; in a shorter request, the provider's hidden preamble swamps the ratio
PLAUSIBLE = (0.5, 3.0)  # beyond these, the usage is for some other request
OUTLIER = 1.25
MARGIN = 1.03
SAMPLES = 8


def tokens_counted(reply: Event) -> int:
    """The provider's count of the request that a reply answers, or 0 if the reply does not tell."""
    # A server-side tool makes several model calls, and the usage is their sum.
    ran_tools = any(block.kind == "other" and block.tokens for block in reply.blocks)
    return reply.usage.prompt if reply.usage and not ran_tools else 0


class Calibration:
    def __init__(self, budget: int) -> None:
        self._smallest = min(SMALLEST_SAMPLE, budget // 4)
        self._ratios: deque[float] = deque(maxlen=SAMPLES)

    def checkpoint(self) -> list[float]:
        return list(self._ratios)

    def restore(self, ratios: list[float]) -> None:
        self._ratios.extend(ratios)

    def accepts(self, ours: int, theirs: int) -> bool:
        return ours >= self._smallest and PLAUSIBLE[0] <= theirs / ours <= PLAUSIBLE[1]

    def learn(self, ours: int, theirs: int) -> float:
        """The ratio to budget by: the highest of late, unless that one stands alone. It is never under 1."""
        self._ratios.append(theirs / ours)
        highest, *rest = sorted(self._ratios, reverse=True)
        if len(rest) > 1 and highest > OUTLIER * rest[0]:
            highest = rest[0]
        return 1.0 if highest <= 1 else math.ceil(highest * MARGIN * 100) / 100
