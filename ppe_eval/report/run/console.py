"""A run in the terminal: the finding, one table for each suite and budget, and how to read it."""

import re
from textwrap import wrap

from rich.console import Console
from rich.table import Table

from ppe_eval.base.numbers import p_value, span, tokens, usd
from ppe_eval.report.grid import print_grid
from ppe_eval.report.run import tables
from ppe_eval.report.run.sections import Section, evidence, sections, skipped, tally
from ppe_eval.report.run.tables import Column
from ppe_eval.report.terminal import table, text
from ppe_eval.results.run import Cell, RunResults

WIDEST_PROSE = 100
STYLES = {"better": "green", "pass": "green", "worse": "red", "fail": "red", "inconclusive": "yellow"}
SHORT_TITLES = {
    "Long sessions only": "Long\nonly",
    "One recall away": "Recall\naway",
    "Misleading": "Mis-\nleading",
    "At the cut": "At the\ncut",
    "Agent": "Agent\ncost",
    "Writer": "Writer\ncost",
}
MEANINGS = {
    "All\npassed": "All passed: sessions with no failed probe.",
    "Long sessions only": "Long only: the score on the sessions that outgrew the budget.",
    "Misleading": "Misleading: of the file passages brought back, those that the next real read contradicts.",
    "At the cut": "At the cut: without the later steps at which the evidence is looked for again.",
    "One recall away": "Recall away: missed, but one recall call would find it.",
}


def print_run(results: RunResults, console: Console) -> None:
    parts = sections(results)
    width = min(console.width, WIDEST_PROSE)

    def say(line: str, style: str = "", bullet: str = "") -> None:
        for wrapped in wrap(
            line, width, initial_indent=bullet, subsequent_indent=" " * len(bullet), break_on_hyphens=False
        ):
            console.print(text(wrapped, style))

    say(parts[0].headline if parts else "Nothing was scored.", "bold")
    say(tally(results))
    say(f"Evidence: {results.evidence}. {evidence(results)}")
    titles: set[str] = set()
    for section in parts:
        console.print()
        say(f"{section.suite}, budget {tokens(section.budget)} tokens: {section.size}", "bold cyan")
        if section is not parts[0]:
            say(section.headline)
        columns = _fitting_columns(section, console)
        titles.update(title for title, _ in columns)
        console.print(_table(section, columns))
    for grid in tables.smallest_budgets(results):
        print_grid(grid, console)
    console.print()
    for line in [_key(results, titles), *results.notes, skipped(results)]:
        say(line, "dim", bullet="- ")
    for guard in results.guards:
        say(f"--{guard.option}: {guard.outcome}. {guard.sentence}", f"bold {STYLES[guard.outcome]}")


def _fitting_columns(section: Section, console: Console) -> list[Column]:
    """The fullest choice that fits. The report files have every column."""

    def holm(cell: Cell) -> str:
        return p_value(section.comparisons[cell.strategy].holm_p) if cell.strategy in section.comparisons else ""

    score: list[Column] = [
        (section.measure.replace(" ", "\n"), tables.score),
        ("95%\nrange", lambda cell: span(cell.interval)),
        ("All\npassed", tables.all_passed),
    ]
    rest: list[Column] = [*tables.extra_columns(section), ("Mean\ntokens", lambda cell: tokens(cell.resident_tokens))]
    long, costs = tables.outgrown_column(section), tables.cost_columns(section)
    cost: list[Column] = [("Cost", lambda cell: usd(cell.cost_usd))]
    test: list[Column] = [("Holm p", holm)] if section.comparisons else []
    unbounded = console.options.update_width(1000)
    for choice in (long + rest + costs + test, long + rest + costs, long + rest + cost, rest + cost):
        if console.measure(_table(section, score + choice), options=unbounded).maximum <= console.width:
            break
    return score + choice


def _table(section: Section, columns: list[Column]) -> Table:
    titles = [SHORT_TITLES.get(title, title) for title, _ in columns]
    laid_out = table(["Strategy", *titles, "Verdict" if section.comparisons else ""], "l" + "r" * len(columns))
    for column in laid_out.columns[1:]:  # only a long name may wrap
        column.no_wrap = True
    for cell in section.ranked:
        test = section.comparisons.get(cell.strategy)
        verdict = text(_starred(section.outcome(test)), STYLES.get(test.verdict, "")) if test else ""
        style = "bold" if cell.strategy == section.reference else ""
        laid_out.add_row(text(cell.strategy), *(text(read(cell)) for _, read in columns), verdict, style=style)
    for cell in section.bounds:
        laid_out.add_row(text(cell.strategy), *(text(read(cell)) for _, read in columns), "(not ranked)", style="dim")
    return laid_out


def _starred(outcome: str) -> str:
    """A terminal has no room for "slightly"."""
    return re.sub(r" slightly (\w+)$", r" \1*", outcome)


def _key(results: RunResults, titles: set[str]) -> str:
    margin, star = results.settings.margin, ", and * marks a significant difference that is as small"
    has_star = any(test.standing(margin).startswith("slightly") for test in results.comparisons)
    return (
        " ".join(meaning for title, meaning in MEANINGS.items() if title in titles)
        + f" Tokens are for a request and costs for a session, priced as {results.settings.price_model}. "
        f"Verdicts are from a paired test; equivalent is within {margin * 100:g} points{star * has_star}."
    )
