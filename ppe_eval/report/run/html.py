"""report.html: one file with no script. A figure opens its failures in a popover, which the browser runs."""

from dataclasses import dataclass

from ppe_eval.replay.scoring import slices_by_place
from ppe_eval.report.charts.forest import forest
from ppe_eval.report.charts.sawtooth import sawtooth
from ppe_eval.report.charts.tradeoff import tradeoff
from ppe_eval.report.charts.trend import trend
from ppe_eval.report.page import render_page
from ppe_eval.report.run import opening, sections, tables
from ppe_eval.results.run import Cell, Failure, RunResults, Slice

MOST_FAILURES_OF_A_SLICE = 2


@dataclass(frozen=True)
class SliceSheet:
    """The popover with one slice's failures."""

    cell: Cell
    breakdown: str
    part: Slice
    failures: list[Failure]


class Sheets:
    """Names the popovers. A slice has one only if the page shows it, and it has a failure."""

    def __init__(self, results: RunResults) -> None:
        self._numbers = {id(cell): number for number, cell in enumerate(results.cells)}
        self.of_slices: dict[str, SliceSheet] = {}

    def for_cell(self, cell: Cell) -> str:
        return f"cell-{self._numbers[id(cell)]}"

    def for_slice(self, cell: Cell, breakdown: str, part: Slice | None) -> str | None:
        if not part or part.probes_passed == part.probes:
            return None
        own = [failure for failure in cell.failures if _slices_of(failure, cell).get(breakdown) == part.key]
        name = f"{self.for_cell(cell)}-{list(cell.by).index(breakdown)}-{cell.by[breakdown].index(part)}"
        self.of_slices[name] = SliceSheet(cell, breakdown, part, own[:MOST_FAILURES_OF_A_SLICE])
        return name


def _slices_of(failure: Failure, cell: Cell) -> dict[str, str]:
    """Results that do not record them still give the kind, the age and the round."""
    if failure.slices:
        return failure.slices
    if any(part.apart and part.key == failure.kind for part in cell.by.get("kind", ())):
        return {"kind": failure.kind}
    age = None if failure.kind == "prefix" else failure.age_tokens
    return {"kind": failure.kind, **slices_by_place(age, failure.round)}


def run_html(results: RunResults) -> str:
    top = opening.Opening(results)
    return render_page(
        "run.html",
        results=results,
        opening=top,
        lost_points=opening.lost_points,
        sections=sections.sections(results, top.choice),
        strategies={info.name: info for info in results.strategies},
        sheets=Sheets(results),
        words=sections,
        tables=tables,
        forest=forest,
        sawtooth=sawtooth,
        tradeoff=tradeoff,
        trend=trend,
    )
