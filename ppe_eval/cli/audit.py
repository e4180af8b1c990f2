"""`ppe-eval audit`"""

import re
import time
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ppe_eval.cli.model_options import model_options
from ppe_eval.cli.options import jobs_option, json_option, print_json

if TYPE_CHECKING:
    from ppe_eval.models import Limits

_SECONDS = {"h": 3600, "d": 86_400, "w": 604_800}


def _moment(context: click.Context, option: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    if age := re.fullmatch(r"(\d{1,5})([hdw])", value):
        return time.time() - int(age[1]) * _SECONDS[age[2]]
    try:
        return datetime.fromisoformat(value).timestamp()
    except (ValueError, OverflowError) as error:
        raise click.BadParameter(f"{value!r} is not a date (2026-03-01) or an age (12h, 7d, 2w)") from error


@click.command("audit")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--last", is_flag=True, help="Only the newest session, with its sub-agents.")
@click.option("--all", "every_project", is_flag=True, help="The logs of every project, not only this one's.")
@click.option(
    "--since", callback=_moment, metavar="WHEN", help="Sessions active since a date, or in the last 7d or 12h."
)
@click.option("--find", "query", metavar="TEXT", help="Show where TEXT was said, and its fate at each compaction.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write results.json and reports here.")
@click.option("--no-text", is_flag=True, help="Leave log text and paths out of all output, for sharing.")
@jobs_option
@model_options
@json_option
def command(
    paths: tuple[Path, ...],
    last: bool,
    every_project: bool,
    since: float | None,
    query: str | None,
    out: Path | None,
    no_text: bool,
    jobs: int | None,
    model: str | None,
    base_url: str | None,
    limits: "Limits",
    as_json: bool,
) -> None:
    """Say what to change in real sessions: where the tokens went, and what compaction dropped.

    With no PATH, it reads this project's logs. It writes nothing without --out, and calls no model without --model,
    which judges which of your sentences are rules.
    """
    from rich.console import Console

    from ppe_eval.audit.job import SessionChoice, audit
    from ppe_eval.audit.judge import judge
    from ppe_eval.base.files import make_folder
    from ppe_eval.importers import find_logs, usual_logs
    from ppe_eval.jobs.folder import require_free_or_same
    from ppe_eval.models import Account, connect
    from ppe_eval.report.audit import print_audit, write_audit
    from ppe_eval.report.progress import StderrDisplay
    from ppe_eval.results.json_file import write_results

    if paths and every_project:
        raise click.UsageError("--all looks in the usual places, so it takes no PATH.")
    if query is not None and not query.strip():
        raise click.UsageError("--find needs some text.")
    logs = find_logs(paths) if paths else usual_logs(every_project)
    # The same logs may be audited into the same folder again, as they grow.
    scope = sorted(str(path.resolve()) for path in paths) or ["--all" if every_project else str(Path.cwd())]
    run_id = sha256(repr([scope, last, query]).encode()).hexdigest()[:16]
    if out:
        require_free_or_same(make_folder(out), run_id)
    display = StderrDisplay()
    with ExitStack() as stack:
        client = connect(model, base_url, stack.enter_context(Account(limits))) if model else None
        results = audit(
            logs, SessionChoice(last, since, query), display, jobs, partial(judge, client=client) if client else None
        )
    results.run_id = run_id
    if no_text:
        results = results.without_text()
    if out:
        write_results(results, out)
        write_audit(results, out)
    if as_json:
        print_json(results.model_dump(mode="json"))
    else:
        print_audit(results, Console())
    if out:
        display.say(f"Report: {out / 'report.html'} (beside it: report.md, results.json)")
