"""`ppe-eval import`: turn harness logs and datasets into native traces."""

from pathlib import Path
from typing import Any

import click

from ppe_eval.cli.options import json_option, print_json


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Folder. [default: traces/imported]")
@click.option("--format", metavar="NAME", help="Read every log as this format. [default: by content]")
@click.option("--split", metavar="NAME", help="The split of a dataset, on the Hub or in a folder.")
@click.option("--column", metavar="NAME", help="The column that holds each row's conversation.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Stop after this many sessions.")
@click.option(
    "--parquet", type=click.Path(dir_okay=False, path_type=Path), help="Also write one table, for `datasets`."
)
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Convert agent logs into traces, with secrets redacted.

    A PATH is a log, a folder of logs, a Parquet, Arrow or JSONL table, or a Hub dataset as hf://OWNER/NAME.
    `run` and `audit` also read raw logs, so importing first is optional.
    """
    from rich.console import Console
    from rich.progress import track

    from ppe_eval.importers import ReadReport
    from ppe_eval.importers.exporting import Import, run_import
    from ppe_eval.report.imports import print_import, warn

    errors, report = Console(stderr=True), ReadReport()
    document = run_import(
        Import(**options),
        report,
        lambda logs: track(logs, "Importing", console=errors, transient=True, disable=not errors.is_terminal),
    )
    warn(report)
    if as_json:
        print_json(document)
    else:
        print_import(document, Console())
