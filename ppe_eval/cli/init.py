"""`ppe-eval init`"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ppe_eval.cli.model_options import model_options
from ppe_eval.cli.options import json_option, print_json

LOCAL_ACTION = "./.github/actions/ppe-eval"


@click.command("init")
@click.argument("package", type=click.Path(path_type=Path), required=False)
@click.option(
    "--draft", type=click.IntRange(0, 200), default=30, metavar="N", help="Tasks that --model drafts.  [default: 30]"
)
@click.option("--env", multiple=True, metavar="NAME", help="Pass a variable to the package's servers. Repeatable.")
@click.option("--action", default=LOCAL_ACTION, show_default=True, help="Where ppe-eval is: a path, or OWNER/REPO@REF.")
@model_options
@json_option
def command(
    package: Path | None,
    draft: int,
    env: tuple[str, ...],
    action: str,
    model: str | None,
    base_url: str | None,
    limits: Any,
    as_json: bool,
) -> None:
    """Write tasks for PACKAGE, and a GitHub workflow that gates each package when it changes.

    Run it at the root of a repository. Without PACKAGE it takes every package in the usual places, or writes an
    example. With --model, that model drafts the tasks from the package and tries them, which costs money.
    """
    from ppe_eval import models
    from ppe_eval.base.errors import InputError, PpeError
    from ppe_eval.base.numbers import usd
    from ppe_eval.gate.drafting import Drafts, draft_tasks
    from ppe_eval.gate.inputs import passed_variables
    from ppe_eval.gate.package import load_package
    from ppe_eval.gate.repository import GATE_FOLDER
    from ppe_eval.gate.scaffold import DEFAULT_MODEL, scaffold
    from ppe_eval.report.escape import printable
    from ppe_eval.report.progress import StderrDisplay

    variables, notes, client = passed_variables(env), [], None
    with models.Account(limits) as account:
        try:
            client = models.connect(model, base_url, account) if model and draft else None
        except InputError:
            raise
        except PpeError as error:
            notes.append(f"No tasks were drafted: {error}.")

        def drafts_for(path: Path) -> Drafts:
            assert client
            return draft_tasks(load_package(path, variables, {GATE_FOLDER.resolve()}), draft, client, StderrDisplay())

        try:
            made = scaffold(package, model or DEFAULT_MODEL, base_url, action, drafts_for if client else None)
        finally:
            account.raise_if_pending()
        if account.calls:
            notes.append(f"Drafting took {account.calls:,} calls. Their cost: {usd(account.cost_usd)}.")
    if not model and made.created:
        notes.append("With --model, init has a model draft the tasks from each package.")
    if not made.created and not made.notes:
        notes.append("Every package found is gated already. To add one that lies elsewhere, name it.")
    if action.startswith("./") and not Path(action).exists():
        notes.append(f"The workflow expects ppe-eval's repository at {action}: add it there as a git submodule.")
    made.notes += notes
    if as_json:
        return print_json(asdict(made))
    lines = [f"Gating {name} with {tasks}" for name, tasks in made.packages.items()]
    lines += [*(f"Wrote {path}" for path in made.created), *(f"Kept {path} as it was" for path in made.kept)]
    lines += ["", *made.notes, "", "Then run:", *(f"  {line}" for line in made.commands)]
    return click.echo(printable("\n".join(lines)))
