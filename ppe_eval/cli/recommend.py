"""`ppe-eval recommend`"""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from ppe_eval.cli.options import TOKENS, jobs_option, json_option, prefix_as_typed, print_json
from ppe_eval.cli.replay_options import SHARE


@click.command("recommend")
@click.option("--traces", multiple=True, metavar="PATH", help="A log or a folder. Repeatable.  [default: as `audit`]")
@click.option("--all", "every_project", is_flag=True, help="The logs of every project, not only this one's.")
@click.option(
    "--prefix",
    metavar="recorded|FILE|TOKENS",
    callback=prefix_as_typed,
    help="A system prompt that counts against the budget.  [default: each session's own]",
)
@click.option("--margin", type=SHARE, default=0.05, show_default=True, help="The most that any measure may lose.")
@click.option("--strategy", "strategies", multiple=True, metavar="NAME", help="Search these, or all. Repeatable.")
@click.option(
    "--budget", "budgets", multiple=True, type=TOKENS, help="Search these. Repeatable.  [default: 32k to 500k]"
)
@click.option(
    "--suite",
    "suites",
    multiple=True,
    metavar="NAME|FILE",
    help="Judge by these, and by next-action. Repeatable.  [default: handover, constraints]",
)
@click.option("--price-model", metavar="NAME", help="Whose prices apply.  [default: the logs' commonest model]")
@click.option(
    "--sessions",
    "most_sessions",
    type=click.IntRange(1),
    default=60,
    show_default=True,
    metavar="N",
    help="Use at most the newest N.",
)
@jobs_option
@json_option
def command(traces: tuple[str, ...], every_project: bool, as_json: bool, **given: Any) -> None:
    """Find the cheapest strategy, budget and cache lifetime that loses little on your sessions.

    It chooses on half of the sessions and reports on the other half. It needs no key and no network, and writes
    nothing.
    """
    from rich.console import Console

    from ppe_eval.importers import usual_logs
    from ppe_eval.recommend.job import SearchOptions, recommend
    from ppe_eval.replay.corpus import find_sources
    from ppe_eval.report.progress import StderrDisplay
    from ppe_eval.report.recommendation import print_recommendation

    if traces and every_project:
        raise click.UsageError("--all looks in the usual places, so it takes no --traces.")
    logs = find_sources(traces) if traces else [(log, str(log)) for log in usual_logs(every_project, "--traces PATH")]
    with redirect_stdout(sys.stderr):  # a plug-in may print
        found = recommend(logs, SearchOptions(**given), StderrDisplay())
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        print_recommendation(found, Console())
