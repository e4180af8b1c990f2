"""Scales and their ticks."""

from dataclasses import dataclass
from math import ceil, floor, log10


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / ((self.high - self.low) or 1)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, most: int) -> list[float]:
        """Round values within the scale, at most about `most` of them."""
        step = round_up((self.high - self.low) / most)
        return [round(n * step, 9) for n in range(ceil(self.low / step - 1e-9), floor(self.high / step + 1e-9) + 1)]


def round_up(value: float) -> float:
    """The least of 1, 2, 5, 10, 20 ... or their tenths that is not below `value`."""
    if value <= 0:
        return 1
    power = 10.0 ** floor(log10(value))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= value * (1 - 1e-9))


def path(points: list[tuple[float, float]]) -> str:
    return " ".join([f"{x:g},{y:g}" for x, y in points])
