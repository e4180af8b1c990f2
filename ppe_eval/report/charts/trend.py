"""One strategy's score over ordered slices, as a small chart that stands beside those of the others."""

from dataclasses import dataclass

from ppe_eval.report.charts.axes import Scale, path
from ppe_eval.results.run import Slice

LEVEL = Scale(0, 1, 66, 6)
LETTERS_ACROSS = 18


@dataclass(frozen=True)
class Trend:
    """The chart of one score over ordered slices."""

    line: str
    marks: list[tuple[Slice, float, float, float, float]]  # x, then y of the rate and of the interval's two ends
    ticks: list[tuple[str, float, str]]  # a name, its x, and the part of the text that is there


def trend(parts: dict[str, Slice], keys: list[str]) -> Trend:
    across = Scale(-0.5, len(keys) - 0.5, 28, 160)
    marks = [
        (part, across(index), LEVEL(part.rate), LEVEL(part.interval[0]), LEVEL(part.interval[1]))
        for index, key in enumerate(keys)
        if (part := parts.get(key))
    ]
    if len(keys) * (max(map(len, keys)) + 1) > LETTERS_ACROSS:
        ticks = [(keys[0], across.start + 2, "start"), (keys[-1], across.end, "end")][: len(keys)]
    else:
        ticks = [(key, across(index), "middle") for index, key in enumerate(keys)]
    # A slice with no number in its name, such as `prefix`, has no place in the order.
    line = path([mark[1:3] for mark in marks if any(map(str.isdigit, mark[0].key))])
    return Trend(line, marks, ticks)
