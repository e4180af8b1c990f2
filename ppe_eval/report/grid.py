"""A titled table of plain texts, which each format lays out in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console

from ppe_eval.report.escape import markdown, markdown_table, one_line
from ppe_eval.report.terminal import table, text

GAP = 2  # spaces between columns
LEAST_NAME_WIDTH = 16
LONGEST_USUAL_NAME = 22


@dataclass(frozen=True)
class Grid:
    """A table."""

    title: str
    header: list[str]
    rows: list[list[str]]
    align: str = ""
    note: str = ""


def print_grid(grid: Grid, console: Console) -> None:
    laid_out = table(grid.header, grid.align)
    for row in grid.rows:
        laid_out.add_row(*map(text, row))
    console.print(text(f"\n{grid.title}", "bold cyan"))
    console.print(laid_out)


def print_figures(grid: Grid, console: Console, styles: Sequence[str] = ()) -> None:
    """A name and its figures in each row, with nothing wrapped or cut. `styles` has one for each row.

    A name that does not fit gets a line of its own, and columns that do not fit go into a further table.
    """
    name_width, *widths = _widths(grid)
    room = console.width - min(name_width, LEAST_NAME_WIDTH)
    blocks: list[list[int]] = [[]]
    for column, width in enumerate(widths, 1):
        if blocks[-1] and sum(GAP + widths[other - 1] for other in blocks[-1]) + GAP + width > room:
            blocks.append([])
        blocks[-1].append(column)
    for block in blocks:
        if block is not blocks[0]:
            console.print()
        _print_columns(grid, {column: widths[column - 1] for column in block}, console, styles)


def fits(grid: Grid, console: Console) -> bool:
    """Whether `print_figures` needs only one table, in which all but very long names stand beside their figures."""
    names = (cell_len(one_line(row[0])) for row in grid.rows)
    usual_name = max((width for width in names if width <= LONGEST_USUAL_NAME), default=0)
    return usual_name + sum(GAP + width for width in _widths(grid)[1:]) <= console.width


def _widths(grid: Grid) -> list[int]:
    return [
        max(map(cell_len, [*title.split("\n"), *(one_line(row[column]) for row in grid.rows)]))
        for column, title in enumerate(grid.header)
    ]


def _print_columns(grid: Grid, widths: dict[int, int], console: Console, styles: Sequence[str]) -> None:
    figures_width = sum(GAP + width for width in widths.values())
    names = [cell_len(one_line(name)) for name in [*grid.header[0].split("\n"), *(row[0] for row in grid.rows)]]
    name_width = max((width for width in names if width + figures_width <= console.width), default=0)

    def print_row(row: Sequence[str], style: str) -> None:
        name, *values = map(one_line, row)
        if cell_len(name) > name_width:
            console.print(text(name, style), soft_wrap=True)
            name = ""
        line = name + " " * (name_width - cell_len(name))
        for column, width in widths.items():
            value = values[column - 1]
            padding = " " * (width - cell_len(value))
            line += " " * GAP + (padding + value if grid.align[column : column + 1] == "r" else value + padding)
        console.print(text(line.rstrip(), style), soft_wrap=True)

    bottom_up = zip_longest(*(title.split("\n")[::-1] for title in grid.header), fillvalue="")
    for titles in reversed(list(bottom_up)):
        print_row(titles, "bold")
    console.print(text("─" * (name_width + figures_width)), soft_wrap=True)
    for row, style in zip_longest(grid.rows, styles, fillvalue=""):
        print_row(row, str(style))


def grid_markdown(grid: Grid, level: str) -> str:
    return f"{level} {markdown(grid.title)}\n\n{untitled_markdown(grid)}"


def untitled_markdown(grid: Grid) -> str:
    return f"{markdown(grid.note)}\n\n{markdown_table(grid.header, grid.rows, grid.align)}".lstrip()
