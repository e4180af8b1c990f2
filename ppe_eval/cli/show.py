"""`ppe-eval show`"""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from ppe_eval.cli.options import TOKENS, json_option, print_json
from ppe_eval.cli.replay_options import DEFAULT_BUDGET, replay_options


@click.command("show")
@click.argument("trace")
@click.option("--strategy", default="ppe", show_default=True, metavar="NAME", help="From `ppe-eval list`.")
@click.option("--budget", type=TOKENS, default=DEFAULT_BUDGET, help="Tokens a request.  [default: 32k]")
@click.option("--step", type=click.IntRange(1), metavar="K", help="The request, from 1.  [default: the last]")
@click.option("--suite", metavar="NAME|FILE", help="Plant this suite as a run does, and show its probes.")
@click.option("--session", type=click.IntRange(1), default=1, metavar="N", help="In a file of several sessions.")
@replay_options
@click.option("--base-url", metavar="URL", help="The writer's server, if it is not the provider's own.")
@click.option("--brief", is_flag=True, help="One line for each message.")
@json_option
def command(
    trace: str, strategy: str, budget: int, step: int | None, suite: str | None, session: int, **given: Any
) -> None:
    """Display one step's context, layer by layer.

    TRACE is a log, or a sample such as bundled:sample-01.
    """
    from rich.console import Console

    from ppe_eval.replay.show import StepViewer
    from ppe_eval.report.step import print_step
    from ppe_eval.results.run import Settings

    as_json, brief = given.pop("as_json"), given.pop("brief")
    suites = [suite] if suite else []
    settings = Settings(
        suites=suites, traces=[trace], strategies=[strategy], reference=strategy, budgets=[budget], **given
    )
    with redirect_stdout(sys.stderr):  # a plug-in may print
        view = StepViewer(settings, session).view(step)
    if as_json:
        print_json(view.model_dump(mode="json"))
    else:
        print_step(view, Console(), brief)
