"""What `ppe-eval import` prints, and what any command says of logs that it could not read."""

import sys
from collections import Counter
from typing import Any

from rich.console import Console
from rich.table import Table

from ppe_eval.base.numbers import plural, tokens
from ppe_eval.base.redact import redact_all
from ppe_eval.importers import ReadReport
from ppe_eval.report.escape import one_line
from ppe_eval.report.terminal import table, text

_COUNTS = ("human_turns", "model_calls", "tool_calls", "recorded_compactions")


def print_import(document: dict[str, Any], console: Console) -> None:
    sessions = document["sessions"]
    console.print(_formats_table(sessions, document["totals"]))
    lines = [f"\nImported {plural(len(sessions), 'session')} into {document['out']}, with secrets redacted."]
    if document["parquet"]:
        lines.append(f"The same sessions, a row each, are in {document['parquet']}.")
    if subagents := sum(session["is_subagent"] for session in sessions):
        lines.append(f"Among them: {plural(subagents, 'sub-agent log')}, which a replay leaves out.")
    if shared := sum(session["inherited_model_calls"] for session in sessions):
        lines.append(f"Forks and copies share {plural(shared, 'model call')}, which the total counts once.")
    if unknown := document["totals"]["calls_without_usage"]:
        lines.append(f"The tokens leave out {plural(unknown, 'model call')} whose usage is unknown.")
    for line in lines:
        console.print(text(line), soft_wrap=True)


def _formats_table(sessions: list[dict[str, Any]], totals: dict[str, Any]) -> Table:
    grid = table(["Format", "Sessions", "Turns", "Model calls", "Tool calls", "Compactions", "Tokens"], "lrrrrrr")
    grid.columns[0].no_wrap = True
    sums: dict[str, Counter[str]] = {}
    for session in sessions:
        counts = {key: session[key] for key in _COUNTS}
        sums.setdefault(session["format"], Counter()).update(counts, sessions=1, tokens=_tokens(session))
    total = {**totals, "tokens": _tokens(totals)}
    for name, row in [*sorted(sums.items()), ("total", total)]:
        cells = [name, *(f"{row[key]:,}" for key in ("sessions", *_COUNTS)), tokens(row["tokens"] or None)]
        grid.add_row(*map(text, cells), style="bold" if row is total else None)
    return grid


def _tokens(counts: dict[str, Any]) -> int:
    return sum([*counts["usage"].values(), *counts["subagent_usage"].values()])


def warn(report: ReadReport) -> None:
    """Say on standard error what a command could not read."""
    if lines := report.lines():
        print(*map(one_line, redact_all(lines)), sep="\n", file=sys.stderr)
