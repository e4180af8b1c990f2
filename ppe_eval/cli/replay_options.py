"""The options that `run` and `show` share."""

import re
from math import inf
from typing import Any

import click

from ppe_eval.cli.options import prefix_as_typed, stacked

DEFAULT_BUDGET = 32_000


class ShareType(click.ParamType):  # type: ignore[type-arg]
    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"(\d*\.?\d+)(%?)", str(value))
        share = float(match[1]) / (100 if match[2] else 1) if match else inf
        if share > 1:
            self.fail(f"{value!r} is not a share from 0 to 1, such as 0.9 or 90%", param, ctx)
        return share


SHARE = ShareType()


def _prefix_unless_zero(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    return None if value == "0" else prefix_as_typed(ctx, param, value)


def _price_model(ctx: click.Context, param: click.Parameter, value: str | None) -> str:
    from ppe_eval.cost import DEFAULT_PRICE_MODEL

    return value or DEFAULT_PRICE_MODEL


_OPTIONS = [
    click.option(
        "--prefix",
        metavar="recorded|FILE|TOKENS",
        callback=_prefix_unless_zero,
        help="A system prompt that counts against the budget.  [default: history only]",
    ),
    click.option("--questions", metavar="FILE", help="For the handover suite: questions with their evidence."),
    click.option("--seed", type=int, default=0, metavar="N", help="Decides what is planted, and where."),
    click.option(
        "--price-model",
        metavar="NAME",
        callback=_price_model,
        help="Whose prices and cache rules apply.  [default: Claude Sonnet]",
    ),
    click.option("--writer", metavar="P/M", help="A model to write summaries.  [default: a stand-in, with no model]"),
]


replay_options = stacked(_OPTIONS)
