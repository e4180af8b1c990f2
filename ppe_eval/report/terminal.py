"""The look that every command's terminal output shares."""

from textwrap import wrap

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ppe_eval.report.escape import printable

WIDEST_PROSE = 100


def text(content: str, style: str = "") -> Text:
    """Text that rich prints as it is, with no markup and no control characters."""
    return Text(printable(content), style=style)


def table(header: list[str], align: str = "") -> Table:
    """An empty table. `align` has `l` or `r` for each column; those beyond it go left."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="bold")
    for name, side in zip(header, align.ljust(len(header), "l"), strict=True):
        grid.add_column(text(name), justify="right" if side == "r" else "left", overflow="fold")
    return grid


def print_prose(console: Console, prose: str, style: str = "", bullet: str = "") -> None:
    """Wrapped between words only, so that a name stays whole."""
    width, indent = min(console.width, WIDEST_PROSE), " " * len(bullet)
    lines = wrap(
        prose, width, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )
    for line in lines:
        console.print(text(line, style), soft_wrap=True)
