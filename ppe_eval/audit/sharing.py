"""`--no-text`: the fixed list of what a shared audit holds. A field that is not listed here is dropped."""

import re
from collections.abc import Callable, Container
from typing import Any

from pydantic import BaseModel

from ppe_eval.results.run import alias

# Numbers, and words that the audit itself writes.
_KEPT = {
    "AuditResults": """kind format_version totals cost_usd cost_per_doubling actions findings by_layer by_tool
        by_size sessions skipped""",
    "Finding": "kind title sentence basis tokens usd confidence fix",
    "SessionSummary": """is_subagent human_turns model_calls tool_calls recorded_compactions usage started cost_usd
        calls_without_usage side_calls subagent_usage
        unpriced_calls output_is_partial first_call_tokens peak_tokens rules compactions search what_if series""",
    "CompactionAudit": """number turn step tokens_before tokens_after summary_readable had_hook typed unchecked todos
        reread_tokens reread_usd before after""",
    "Carried": "turn fate doubt confidence said_again",
    "AdvisedAction": "kind title saving_usd why where loses instead",
    "LoggedSeries": "step tokens usd cache_breaks",
    "Steps": "steps tool_calls errors repeats",
    "WhatIf": "basis budget as_logged ppe",
    "SimulatedSession": "usd mean_tokens rules quotes names",
    "TextSearch": "total mentions fates",
    "Mention": "turn step by",
    "CostShare": "name tokens usd",
    "SizeBand": "start calls tokens priced_calls usd actions used_tokens",
    "SkippedLog": "reason",
}
# Any other tool's name may be the user's own.
_HARNESS_TOOLS = frozenset(
    """agent apply_patch askuserquestion bash edit exec exec_command exitplanmode glob grep multiedit notebookedit read
    shell shell_command skill spawn_agent task taskoutput todowrite toolsearch update_plan view_image wait wait_agent
    webfetch websearch write write_stdin""".split()
)
_OWN_CHANGES = ("wrap", "threshold", "polling", "cache lifetime", "hook")  # the others name things from the log
_NUMBERED_TOOL = re.compile(r"tool \d+")


def shareable(results: Any) -> dict[str, Any]:
    """An audit's results as data, with nothing that a log could have put there but numbers."""
    data: dict[str, Any] = _kept(results)
    for number, share in enumerate(data["by_tool"], 1):
        if share["name"].lower() not in _HARNESS_TOOLS and not _NUMBERED_TOOL.fullmatch(share["name"]):
            share["name"] = f"tool {number}"
    for action, bare in zip(results.actions, data["actions"], strict=True):
        for full, kept in ((action, bare), (action.instead, bare["instead"])):
            if full and full.kind in _OWN_CHANGES:
                kept["change"] = full.change
    return data | {"has_text": False}


def _kept(value: Any) -> Any:
    if isinstance(value, list):
        return [_kept(item) for item in value]
    if isinstance(value, dict):
        return {key: _kept(item) for key, item in value.items()}
    if not isinstance(value, BaseModel):
        return value
    record = type(value).__name__
    kept = {name: _kept(getattr(value, name)) for name in _KEPT.get(record, "").split()}
    return kept | {name: disguise(getattr(value, name)) for name, disguise in _DISGUISED.get(record, {}).items()}


def _one_of(known: Container[str]) -> Callable[[str | None], str | None]:
    return lambda word: word if word is None or word in known else "other"


def _format(name: str) -> str:
    from ppe_eval.importers import FORMATS

    return name if name in FORMATS else "other"


# Fields that are kept in a form that gives nothing away.
_DISGUISED: dict[str, dict[str, Callable[[Any], Any]]] = {
    "AuditResults": {"query": lambda query: query and "…", "run_id": str},
    "Finding": {"source": alias, "session": alias},
    "SessionSummary": {
        "source": alias,
        "id": alias,
        "format": _format,
        "skipped": lambda counts: {"records": sum(counts.values())} if counts else {},
    },
    "CompactionAudit": {"trigger": _one_of({"auto", "manual"}), "reread_files": lambda files: [""] * len(files)},
    "SkippedLog": {"source": alias},
}
