"""`ppe-eval rules`"""

import sys
from pathlib import Path

import click

from ppe_eval.cli.options import json_option, print_json


@click.command("rules")
@click.argument("log", required=False, type=click.Path(path_type=Path))
@click.option("--last", is_flag=True, help="Read this project's newest session.")
@click.option("--all", "everything", is_flag=True, help="Print every message, even if a hook would have no room.")
@json_option
def command(log: Path | None, last: bool, everything: bool, as_json: bool) -> None:
    """Print what you typed in a session, to put it back after a compaction.

    Without LOG or --last it acts as a hook of Claude Code or Codex, and takes the log's path from the JSON on
    standard input.
    """
    from dataclasses import asdict, replace

    from ppe_eval.audit import reminder
    from ppe_eval.base.redact import redact_all
    from ppe_eval.importers import ReadReport, usual_logs
    from ppe_eval.report.escape import one_line, printable
    from ppe_eval.text.rules import UNJUDGED, find_rules

    is_hook, report = not (log or last), ReadReport()
    if log and last:
        raise click.UsageError("--last finds the log itself, so it takes no LOG.")
    if is_hook and sys.stdin.isatty():
        raise click.UsageError("Give a LOG, or --last.")
    if last:
        trace = reminder.newest_session(usual_logs(every_project=False), report)
    else:
        trace = reminder.only_session(log or reminder.transcript_of(sys.stdin.buffer.read()))
        report.note(trace)
    for warning in redact_all(report.lines(), quick=True):
        click.echo(one_line(warning), err=True)
    messages = [replace(one, text=printable(one.text)) for one in reminder.typed_messages(trace)]
    encoding = "utf-8" if trace.format == "codex" else "utf-16-le"  # as each harness measures a hook's output
    shown = messages if everything and not is_hook else reminder.that_fit(messages, reminder.HOOK_ROOM, encoding)
    if as_json:
        likely = [
            {"text": rule.text, "turn": message.turn, "confidence": rule.confidence, "doubt": UNJUDGED}
            for message in messages
            for rule in find_rules(message.text)
        ]
        print_json({"source": trace.source, "messages": list(map(asdict, shown)), "rules": likely, **report.document()})
    elif messages:
        click.echo(printable(reminder.note(shown, len(messages))))
    else:
        click.echo("Nothing was typed in this session.", err=True)
