"""A run in the terminal: the pick, one table for each suite and budget, and how to read them."""

import re
from dataclasses import replace

from rich.console import Console

from ppe_eval.base.numbers import span, tokens
from ppe_eval.report.grid import Grid, fits, print_figures
from ppe_eval.report.run import tables
from ppe_eval.report.run.opening import Opening
from ppe_eval.report.run.sections import PROBE_MEANING, Section, evidence, sections, skipped
from ppe_eval.report.run.tables import Column
from ppe_eval.report.terminal import print_prose
from ppe_eval.results.run import Cell, RunResults

GUARD_STYLES = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
MOST_RANKED_SHOWN = 12
SHORT_TITLES = {
    "In context": "In\ncontext",
    "Long sessions only": "Long\nonly",
    "One recall away": "Recall\naway",
    "Misleading": "Mis-\nleading",
    "At the cut": "At the\ncut",
    "Cost a session": "Cost",
    "Cost a replay": "Cost a\nreplay",
}
MEANINGS = {
    "All\npassed": "All passed: sessions with no failed probe.",
    "Long\nonly": "Long only: the score on the sessions that outgrew the budget.",
    "Mis-\nleading": "Misleading: of the file passages brought back, those that the next real read contradicts.",
    "At the\ncut": "At the cut: without the later steps at which the evidence is looked for again.",
    "Recall\naway": "Recall away: missed, but one recall call would find it.",
    "Cost a\nreplay": "A replay in tools or rot is a short stretch, not a whole session.",
}


def print_run(results: RunResults, console: Console) -> None:
    opening = Opening(results)
    print_prose(console, opening.headline, "bold")
    for label, sentence in opening.details:
        print_prose(console, f"{label}: {sentence}", bullet="- ")
    print_prose(console, f"Evidence: {results.evidence}. {evidence(results)}", bullet="- ")
    for grid in opening.ranking():
        _print_ranking(grid, console)
    titles: set[str] = set()
    for section in sections(results, opening.choice):
        _print_title(f"{section.suite}, budget {tokens(section.budget)} tokens: {section.size}", console)
        if section.headline != opening.headline:
            print_prose(console, section.headline)
        grid = _fitting_scores(section, console)
        titles.update(grid.header)
        print_figures(grid, console, [_style(section, cell) for cell in section.cells])
    for grid in tables.smallest_budgets(results):
        _print_title(grid.title, console)
        print_figures(grid, console)
    console.print()
    for line in [_key(results, titles), *results.notes, skipped(results)]:
        print_prose(console, line, "dim", bullet="- ")
    for guard in results.guards:
        sentence = f"--{guard.option}: {guard.outcome}. {guard.sentence}"
        print_prose(console, sentence, f"bold {GUARD_STYLES[guard.outcome]}")


def _print_title(title: str, console: Console) -> None:
    console.print()
    print_prose(console, title, "bold cyan")


def _print_ranking(grid: Grid, console: Console) -> None:
    header = [title.replace(" ", "\n", 1).replace("\na ", " a\n") for title in grid.header]
    is_cut = len(grid.rows) > MOST_RANKED_SHOWN
    _print_title(grid.title + (f" ({MOST_RANKED_SHOWN} of {len(grid.rows)})" if is_cut else ""), console)
    print_figures(replace(grid, header=header, rows=grid.rows[:MOST_RANKED_SHOWN]), console, ["bold"])


def _style(section: Section, cell: Cell) -> str:
    return "bold" if cell.strategy == section.pick else "dim" if section.is_bound(cell) else ""


def _fitting_scores(section: Section, console: Console) -> Grid:
    """With as many columns as fit. The report files have them all."""

    def verdict(cell: Cell) -> str:
        if test := section.comparisons.get(cell.strategy):
            return re.sub(r" slightly (\w+)$", r" \1*", section.outcome(test))
        return "(not ranked)" if section.is_bound(cell) else ""

    spread: Column = ("95%\nrange", lambda cell: span(cell.interval))
    perfect: Column = ("All\npassed", tables.all_passed)
    size: Column = ("Mean\ntokens", lambda cell: tokens(cell.resident_tokens))
    long = tables.outgrown_column(section)
    columns = [(section.measure, tables.score), spread, perfect, *long, *tables.extra_columns(section), size]
    columns += [tables.cost_column(section), ("Verdict" if section.comparisons else "", verdict)]
    least_needed_first = [size, perfect, *long, spread]
    while True:
        header = ["Strategy", *(SHORT_TITLES.get(title, title) for title, _ in columns)]
        rows = [[cell.strategy, *(read(cell) for _, read in columns)] for cell in section.cells]
        grid = Grid(section.title, header, rows, "l" + "r" * (len(columns) - 1))
        if fits(grid, console) or not least_needed_first:
            return grid
        columns.remove(least_needed_first.pop(0))


def _key(results: RunResults, titles: set[str]) -> str:
    margin, star = results.settings.margin, ", and * marks a real difference that is as small"
    has_star = any(test.standing(margin).startswith("slightly") for test in results.comparisons)
    return (
        " ".join([PROBE_MEANING, *(meaning for title, meaning in MEANINGS.items() if title in titles)])
        + f" Losses are in percentage points, tokens for a request, and costs for a session, priced as "
        f"{results.settings.price_model}. A verdict sets {results.settings.reference} against that row; equivalent "
        f"is within {margin * 100:g} points{star * has_star}."
    )
