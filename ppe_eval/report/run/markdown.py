"""report.md: every figure of a run, and no text from its logs."""

from ppe_eval.report.escape import markdown, markdown_code
from ppe_eval.report.grid import grid_markdown, untitled_markdown
from ppe_eval.report.run import tables
from ppe_eval.report.run.opening import Opening
from ppe_eval.report.run.sections import PROBE_MEANING, Section, evidence, sections, skipped, tally
from ppe_eval.results.run import RunResults


def run_markdown(results: RunResults) -> str:
    opening = Opening(results)
    parts = sections(results, opening.choice)
    blocks = [
        "# Context strategies compared",
        f"**{markdown(opening.headline)}**",
        _bullets([f"{label}: {sentence}" for label, sentence in opening.details]),
        f"**Evidence: {results.evidence}.** {markdown(evidence(results))}",
        _bullets([f"--{guard.option}: {guard.outcome}. {guard.sentence}" for guard in results.guards]),
        "What this does not show:" if results.notes else "",
        _bullets(results.notes),
        *(grid_markdown(grid, "##") for grid in opening.ranking()),
        markdown(f"{PROBE_MEANING} {tally(results)}"),
        *(block for section in parts for block in _section(section)),
        *(grid_markdown(grid, "##") for grid in tables.smallest_budgets(results)),
        "## About this run",
        f"Repeat it with {markdown_code(results.command)}. {markdown(skipped(results))}".strip(),
        *(grid_markdown(grid, "###") for grid in tables.about(results)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(section: Section) -> list[str]:
    more = [*(tables.breakdown(section, name) for name in section.breakdowns), tables.subsets(section)]
    shown = [
        *tables.steps_missing(section),
        *tables.causes(section),
        *tables.differences(section),
        tables.costs(section),
    ]
    return [
        f"## {markdown(section.title)}",
        markdown(f"{section.headline} {section.size}."),
        untitled_markdown(tables.scores(section)),
        *(grid_markdown(grid, "###") for grid in shown),
        "<details><summary>Breakdowns, with 95% intervals</summary>",
        *(grid_markdown(grid, "###") for grid in more),
        "</details>",
    ]


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {markdown(line)}" for line in lines)
