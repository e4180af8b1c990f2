"""Options and output that commands share. Imports stay light, for the sake of `--help`."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import click

MAX_TOKENS = 100_000_000
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class TokenCount(click.ParamType):  # type: ignore[type-arg]
    name = "tokens"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d{1,12})|(\d{1,6}(?:\.\d+)?)([km])", re.sub(r"[_,](?=\d{3})", "", str(value).lower()))
        tokens = match and (int(match[1]) if match[1] else round(float(match[2]) * {"k": 1e3, "m": 1e6}[match[3]]))
        if not tokens or tokens > MAX_TOKENS:
            self.fail(f"{value!r} is not a number of tokens from 1 to 100m, such as 32000 or 32k", param, ctx)
        return tokens


TOKENS = TokenCount()
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes.  [default: one for each core]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead of text.")


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def stacked(options: Sequence[Decorator]) -> Decorator:
    """One decorator that adds the options in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def prefix_as_typed(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """`--prefix`, with a size such as 20k written in digits."""
    try:
        return value and str(TOKENS.convert(value, param, ctx))
    except click.BadParameter:
        return value
