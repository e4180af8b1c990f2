"""Score against cost. Each strategy has a row, cheapest first, so that no label can stand beside another's point."""

from dataclasses import dataclass
from math import log1p

from ppe_eval.report.run.sections import Section, slices
from ppe_eval.results.run import Cell, Interval

SMALL_LOSS = 0.01  # the axis is linear below this and logarithmic above, which spreads out close leaders
TICKS = (0.0, 0.8, 0.95, 1.0)


@dataclass(frozen=True)
class TradeoffRow:
    cell: Cell
    cost: float
    rate: float
    interval: Interval
    role: str  # frontier, beaten or bound


@dataclass(frozen=True)
class Tradeoff:
    """The chart of score against cost."""

    rows: list[TradeoffRow]
    shows_quotes: bool
    is_priced: bool  # if not, the mean request stands in for cost
    ticks: tuple[float, ...] = TICKS

    def cost_share(self, row: TradeoffRow) -> float:
        return row.cost / self.rows[-1].cost

    @staticmethod
    def across(rate: float) -> float:
        """A score's place, as a percentage of the width."""
        return round(100 * (1 - log1p((1 - min(rate, 1)) / SMALL_LOSS) / log1p(1 / SMALL_LOSS)), 1)


def tradeoff(section: Section) -> Tradeoff | None:
    shows_quotes = section.kind == "next-action" and "quote" in section.keys("kind")  # names would drown them
    is_priced = any(map(section.cost, section.cells))
    measured = []
    for cell in section.cells:
        score = slices(cell, "kind").get("quote") if shows_quotes else cell
        cost = section.cost(cell) if is_priced else cell.resident_tokens
        if cost and score and score.rate is not None and score.interval:
            measured.append((cell, cost, score.rate, score.interval))
    ranked = [(cost, rate) for cell, cost, rate, _ in measured if not section.is_bound(cell)]

    def role(cell: Cell, cost: float, rate: float) -> str:
        if section.is_bound(cell):
            return "bound"
        is_beaten = any(other[0] <= cost and other[1] >= rate and other != (cost, rate) for other in ranked)
        return "beaten" if is_beaten else "frontier"

    rows = [TradeoffRow(cell, cost, rate, interval, role(cell, cost, rate)) for cell, cost, rate, interval in measured]
    return Tradeoff(sorted(rows, key=lambda row: row.cost), shows_quotes, is_priced) if len(rows) > 1 else None
