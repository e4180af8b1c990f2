"""The options of every command that calls a model."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ppe_eval.cli.options import TOKENS, stacked


def _finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("must be a number")
    return value


_OPTIONS = [
    click.option(
        "--model",
        metavar="P/M",
        help="anthropic/NAME, openai/NAME or openai-chat/NAME. With no key: cli/claude, cli/codex or files/DIR.",
    ),
    click.option("--base-url", metavar="URL", help="The model's server, if it is not the provider's own."),
    click.option(
        "--max-spend",
        type=click.FloatRange(0),
        callback=_finite,
        metavar="USD",
        help="Stop before a call could take the spending past this.  [default: 5]",
    ),
    click.option("--token-cap", type=TOKENS, help="The same, for a model with no listed price.  [default: 20m]"),
    click.option("--max-calls", type=click.IntRange(0), metavar="N", help="The same, for cli/.  [default: 200]"),
    click.option("--batch-model", metavar="NAME", help="The model that files/ requests name.  [default: gpt-5.5]"),
    click.option("--max-output", type=TOKENS, help="The longest reply.  [default: 4096; 512 from an unpriced API]"),
    click.option("--concurrency", type=click.IntRange(1, 256), metavar="N", help="Calls at once.  [default: 16]"),
    click.option("--retries", type=click.IntRange(0), metavar="N", help="After a passing fault.  [default: 5]"),
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86_400, min_open=True),
        callback=_finite,
        metavar="SECONDS",
        help="The wait for one reply.  [default: 300]",
    ),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the response cache."),
]
_LIMITS = ("max_spend", "token_cap", "max_calls", "batch_model", "max_output", "concurrency", "retries", "timeout")


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options. The command receives `model`, `base_url` and `limits`, a `models.Limits`."""

    @wraps(command)
    def with_limits(*arguments: Any, no_cache: bool, **options: Any) -> Any:
        from ppe_eval.models import Limits

        given = {name: value for name in _LIMITS if (value := options.pop(name)) is not None}
        return command(*arguments, limits=Limits(cache=not no_cache, **given), **options)

    return stacked(_OPTIONS)(with_limits)
