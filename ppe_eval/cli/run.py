"""`ppe-eval run`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ppe_eval.cli.model_options import model_options
from ppe_eval.cli.options import TOKENS, jobs_option, json_option, print_json
from ppe_eval.cli.replay_options import DEFAULT_BUDGET, SHARE, replay_options


@click.command("run")
@click.option(
    "--suite",
    "suites",
    multiple=True,
    required=True,
    metavar="NAME|FILE",
    help="constraints, checklist, recall, next-action, handover, tools, rot, all, or a YAML file. Repeatable.",
)
@click.option("--traces", multiple=True, metavar="PATH", help="A log or a folder. Repeatable.  [default: the samples]")
@click.option("--strategy", "strategies", multiple=True, metavar="NAME", help="From `list`, or all. Repeatable.")
@click.option("--budget", "budgets", multiple=True, type=TOKENS, help="Tokens a request. Repeatable.  [default: 32k]")
@click.option("--reference", default="", metavar="NAME", help="Compared with the rest.  [default: ppe, or the first]")
@replay_options
@model_options
@click.option("--judge", metavar="P/M", help="Writes and grades hand-over questions.  [default: the --model]")
@click.option("--trials", type=click.IntRange(1, 100), default=1, metavar="N", help="Model calls for each probe.")
@click.option("--dry-run", is_flag=True, help="Estimate the model calls and their price, and send nothing.")
@click.option("--margin", type=SHARE, default=0.05, show_default=True, help="A smaller difference is equivalent.")
@click.option("--target", type=SHARE, default=0.95, show_default=True, help="Report the smallest budget to score this.")
@click.option("--fail-under", type=SHARE, help="Exit 1 if a ranked strategy passes a smaller share of probes.")
@click.option("--baseline", type=click.Path(path_type=Path), metavar="RESULTS", help="Exit 1 on a drop from that run.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write here, resuming a killed run.")
@click.option("--no-text", is_flag=True, help="Leave log text and paths out of all output, for sharing.")
@click.option("--steps", is_flag=True, help="Also write steps.jsonl.gz: each request's size, cache use and cost.")
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers can read the logs.")
@json_option
def command(as_json: bool, dry_run: bool, budgets: tuple[int, ...], **given: Any) -> None:
    """Replay sessions under context strategies, and score what each keeps.

    Writes results.json, report.md, report.html and probes.jsonl.gz, by default in a new folder under reports/runs.
    """
    from rich.console import Console

    from ppe_eval.replay.guards import exit_code
    from ppe_eval.replay.run import Run, RunOptions
    from ppe_eval.report.progress import StderrDisplay
    from ppe_eval.report.run.console import print_run
    from ppe_eval.report.run.writing import write_run
    from ppe_eval.results.run import Settings

    if given["base_url"] and not (given["model"] or given["writer"]):
        raise click.UsageError("--base-url needs --model or --writer.")
    if given["judge"] and not given["model"]:
        raise click.UsageError("--judge needs --model, whose answers it grades.")
    if given["trials"] > 1 and not given["model"]:
        raise click.UsageError("--trials needs --model: without one, every trial gives the same result.")
    options = RunOptions(**{name: given.pop(name) for name in RunOptions.__dataclass_fields__})
    settings, display = Settings(budgets=list(budgets) or [DEFAULT_BUDGET], **given), StderrDisplay()
    if dry_run:
        with redirect_stdout(sys.stderr):
            plan = Run(settings, options, display).dry_run()
        return print_json(plan.model_dump(mode="json")) if as_json else click.echo("\n".join(plan.sentences))
    with redirect_stdout(sys.stderr):  # a plug-in may print
        results, folder = Run(settings, options, display).execute(write_run)
    if as_json:
        print_json(results.model_dump(mode="json"))
    else:
        print_run(results, Console())
    display.say(f"Report: {folder / 'report.html'} (beside it: report.md, results.json, probes.jsonl.gz)")
    sys.exit(exit_code(results))
