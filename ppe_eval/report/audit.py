"""An audit on the terminal, in Markdown and in HTML."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table

from ppe_eval.audit.results import AdvisedAction, AuditResults
from ppe_eval.base.files import write_atomic
from ppe_eval.base.numbers import plural
from ppe_eval.report import audit_content as content
from ppe_eval.report.audit_content import AuditSection, Bullet, LogNames, action_title, headline, overview
from ppe_eval.report.audit_tables import fate_points, sections
from ppe_eval.report.charts.logged_steps import LoggedSteps, logged_steps
from ppe_eval.report.escape import markdown, markdown_code, markdown_table, one_line
from ppe_eval.report.page import render_page
from ppe_eval.report.terminal import table, text

QUOTES_SHOWN = 3
QUOTES_OF_ONE_SESSION = 8
FIXES_SHOWN = 2
SESSIONS_CHARTED = 500  # the costliest
LONGEST_QUOTE = 300
NARROW_TERMINAL = 80  # columns
LEGEND = (
    "Measured: read from the logs. Estimated: a share of measured cost, by our own token counts; such shares can "
    "overlap, and are not savings. Simulated: from a replay."
)


@dataclass(frozen=True)
class SessionView:
    title: str
    source: str
    chart: LoggedSteps | None
    points: list[Bullet]


def print_audit(results: AuditResults, console: Console) -> None:
    console.print(text(headline(results), "bold"), text(overview(results)), sep="\n")
    for number, action in enumerate(results.actions, 1):
        _print_action(console, f"\n{number}. ", action)
    for section in sections(results):
        if section.brief or section.lead:
            console.print()
            console.print(text(section.title, "bold cyan") + text(f" ({section.basis})" * bool(section.basis), "dim"))
            for part in _on_terminal(section, all_quotes=len(results.sessions) == 1 and section.basis == "measured"):
                console.print(part)
    if not results.query:
        console.print(text(f"\n{LEGEND} --out DIR writes the full report.", "dim"))
    if results.actions:  # the top has scrolled away
        console.print(text(f"\n{headline(results)}", "bold"))
        for number, action in enumerate(results.actions, 1):
            console.print(text(f"{number}. {action_title(action)}"))


def _print_action(console: Console, opening: str, action: AdvisedAction) -> None:
    console.print(text(opening + action_title(action), "bold green"))
    console.print(_indented(text(action.why), 3))
    for quote in action.evidence:
        console.print(_indented(text(one_line(quote, LONGEST_QUOTE), "yellow"), 5))
    if action.change:
        console.print(text(f"   {action.where}:"))
        console.print(
            text(indent(action.change, " " * 5), "cyan"), soft_wrap=True
        )  # unbroken, so that it can be copied
    console.print(_indented(text(f"You lose: {action.loses}"), 3))
    if action.instead:
        _print_action(console, "   Or: ", action.instead)


def _on_terminal(section: AuditSection, all_quotes: bool) -> Iterator[RenderableType]:
    if section.lead:
        yield _indented(text(section.lead), 2)
    for point in section.points[: section.brief]:
        yield _indented(text(one_line(point.text)), 2)
        shown = point.quotes[: QUOTES_OF_ONE_SESSION if all_quotes else QUOTES_SHOWN]
        yield from (_indented(text(one_line(quote, LONGEST_QUOTE), "yellow"), 4) for quote in shown)
        if len(shown) < len(point.quotes):
            yield _indented(text("and more", "dim"), 4)
    if section.rows:
        yield _grid(section)
    if section.brief and (more := len(section.points or section.rows) - section.brief) > 0:
        yield _indented(text(f"and {more:,} more", "dim"), 2)
    yield from (_indented(text(note, "dim"), 2) for note in section.notes)
    yield from (_indented(text("Fix: ", "green") + text(fix), 2) for fix in section.fixes[:FIXES_SHOWN])


def _grid(section: AuditSection) -> Table:
    """To fit 80 columns, arrows lose their spaces and a name may fold, but a number is never split."""
    grid = table(section.header, section.align)
    rows = [[cell.replace(" → ", "→") for cell in row] for row in section.rows[: section.brief]]
    for row in rows:
        grid.add_row(*map(text, row))
    columns = list(zip(section.header, *rows, strict=True))
    if sum(max(map(len, cells)) + 2 for cells in columns) > NARROW_TERMINAL:
        for column, cells in zip(grid.columns, columns, strict=True):
            column.width = max(map(len, " ".join(cells).split())) if column.justify == "right" else None
    return grid


def _indented(part: RenderableType, spaces: int) -> Padding:
    return Padding(part, (0, 0, 0, spaces), expand=False)


def write_audit(results: AuditResults, folder: Path) -> None:
    parts, top = sections(results), {"headline": headline(results), "overview": overview(results), "legend": LEGEND}
    blocks = [f"# {markdown(top['headline'])}", markdown(top["overview"])]
    for number, action in enumerate(results.actions, 1):
        blocks += _action_in_markdown(f"## {number}.", action)
    blocks.append(LEGEND)
    blocks += [block for section in parts for block in _in_markdown(section)]
    write_atomic(folder / "report.md", "\n\n".join(blocks) + "\n")
    views = [] if results.query else list(_session_views(results))
    page = render_page(
        "audit.html", sections=parts, actions=results.actions, action_title=action_title, views=views, **top
    )
    write_atomic(folder / "report.html", page)


def _session_views(results: AuditResults) -> Iterator[SessionView]:
    names, found = LogNames(results), defaultdict(list)
    for finding in results.findings:
        found[finding.source, finding.session].append(content.finding_point(finding, content.title_of(finding)))
    for one in sorted(results.sessions, key=lambda session: -(session.cost_usd or 0))[:SESSIONS_CHARTED]:
        facts = [
            names[one.source] + " (sub-agent)" * one.is_subagent,
            content.day(one),
            plural(one.model_calls, "call"),
        ]
        fates = fate_points(one, "Compaction") if results.has_text else ()
        points = [*found[one.source, one.id], *fates]
        yield SessionView(" · ".join([*facts, content.cost_of(one)]), one.source, logged_steps(one), points)


def _action_in_markdown(opening: str, action: AdvisedAction) -> Iterator[str]:
    yield f"{opening} {markdown(action_title(action))}"
    yield markdown(action.why)
    yield from (f"> {markdown(quote)}" for quote in action.evidence)
    if action.change:
        yield f"{markdown(action.where)}:"
        yield "  \n".join(map(markdown_code, action.change.splitlines()))
    yield f"**You lose:** {markdown(action.loses)}"
    if action.instead:
        yield from _action_in_markdown("### Or:", action.instead)


def _in_markdown(section: AuditSection) -> Iterator[str]:
    yield f"## {markdown(section.title)}" + f" ({section.basis})" * bool(section.basis)
    if section.lead:
        yield markdown(section.lead)
    yield from (f"**Fix:** {fix}" for fix in map(markdown, section.fixes))
    if section.points:
        lines = (
            [f"- {markdown(one.text)}", *(f"  - {markdown(quote)}" for quote in one.quotes)] for one in section.points
        )
        yield "\n".join(line for point in lines for line in point)
    if section.rows:
        yield markdown_table(section.header, section.rows, section.align)
    yield from map(markdown, section.notes)
