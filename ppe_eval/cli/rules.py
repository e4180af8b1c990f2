"""`ppe-eval rules`"""

import sys
from pathlib import Path

import click

from ppe_eval.cli.options import json_option, print_json


@click.command("rules")
@click.argument("log", required=False, type=click.Path(path_type=Path))
@click.option("--all", "everything", is_flag=True, help="Include the sentences that are probably not rules.")
@json_option
def command(log: Path | None, everything: bool, as_json: bool) -> None:
    """Print a session's standing rules, word for word.

    Without LOG it acts as a Claude Code hook, and takes the log's path from the JSON on standard input.
    """
    from dataclasses import asdict

    from ppe_eval.audit.reminder import HOOK_CHARACTERS, note, standing_rules, transcript_of
    from ppe_eval.importers import ReadReport
    from ppe_eval.report.escape import printable
    from ppe_eval.report.imports import warn

    if log is None and sys.stdin.isatty():
        raise click.UsageError("Missing argument 'LOG'.")
    source = log or transcript_of(sys.stdin.buffer.read())
    found = standing_rules(source, report := ReadReport())
    warn(report)
    rules = [rule for rule in found if everything or not rule.doubt]
    if as_json:
        print_json({"source": str(source), "rules": [asdict(rule) for rule in rules], **report.document()})
    elif rules:
        click.echo(printable(note(rules, None if log else HOOK_CHARACTERS)))
    else:
        click.echo("No standing rules were found in this session.", err=True)
    if doubted := len(found) - len(rules):
        click.echo(f"--all adds {doubted:,} more, probably pasted text or one-off requests.", err=True)
