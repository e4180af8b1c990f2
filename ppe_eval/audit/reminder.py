"""A session's standing rules as a note to paste, or for a hook to put back after a compaction."""

import json
from pathlib import Path

from ppe_eval import importers
from ppe_eval.audit.rules import Said, in_force, redacted, rules_said
from ppe_eval.base.errors import InputError
from ppe_eval.context.pins import HEADING

HOOK_CHARACTERS = 9_500  # Claude Code moves a hook's output to a file once it passes 10,000


def standing_rules(log: Path, report: importers.ReadReport) -> list[Said]:
    traces = importers.load(log)
    if len(traces) > 1:
        raise InputError(f"{log} holds {len(traces)} sessions: split it with `ppe-eval import`, and name one")
    report.note(traces[0], log)
    trace = redacted(traces[0])
    return in_force(rules_said(trace), trace, len(trace.events))


def transcript_of(hook_input: bytes) -> Path:
    try:
        return Path(json.loads(hook_input)["transcript_path"]).expanduser()
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError("give a LOG, or a hook's JSON with `transcript_path` on standard input") from error


def note(rules: list[Said], limit: int | None = None) -> str:
    """Past `limit` characters, the least certain rules are left out, and the note says so."""
    kept, room = set(), float("inf") if limit is None else limit - len(HEADING)
    for rule in sorted(rules, key=lambda rule: (bool(rule.doubt), -rule.confidence, -rule.position)):
        if (size := len(_line(rule)) + 1) <= room:
            kept.add(rule)
            room -= size
    lines = [HEADING, *(_line(rule) for rule in rules if rule in kept)]
    if left_out := len(rules) - len(kept):
        lines.append(f"({left_out} more did not fit here. Ask the user before assuming that there is no rule.)")
    return "\n".join(lines)


def _line(rule: Said) -> str:
    text = rule.text.replace("\n", "\n  ")  # or the next rule would read as one more item under a "Do not:"
    return f"- {text}" + (f" (proposed by the assistant; the user said: {rule.approval})" if rule.approval else "")
