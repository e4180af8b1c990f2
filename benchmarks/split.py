"""The frozen split: everything is tuned on one half and reported on the other."""

import hashlib
import os
from pathlib import Path

from ppe_eval import importers
from ppe_eval.trace.session import Trace

SHARED = Path(os.environ.get("PPE_EVAL_SHARED", Path(__file__).resolve().parents[2] / "shared"))
TUNING_REPOSITORIES = {"agentv", "claude-code-viewer", "cli", "code-insights", "context-evaluator", "session-bridge"}
HELD_OUT_REPOSITORIES = {"chkit", "cyspbot", "entire-graph", "git-sync", "oh-my-posh"}


def repository_of(log: Path) -> str:
    return log.name.rsplit("-", 1)[0]


def real_logs(half: str = "all") -> list[Path]:
    """The Claude Code and Codex logs of the half named `tuning`, `held-out` or `all`."""
    halves = {"tuning": TUNING_REPOSITORIES, "held-out": HELD_OUT_REPOSITORIES}
    halves["all"] = TUNING_REPOSITORIES | HELD_OUT_REPOSITORIES
    logs = sorted(log for harness in ("claude-code", "codex") for log in (SHARED / "logs" / harness).iterdir())
    return [log for log in logs if repository_of(log) in halves[half]]


def real_paths(half: str = "all") -> list[Path]:
    """Those logs, and the stored sessions of the same repositories."""
    repositories = set(map(repository_of, real_logs(half)))
    stored = [path for path in sorted((SHARED / "sessions").glob("*.gz")) if repository_of(path) in repositories]
    return [*real_logs(half), *stored]


def real_traces(half: str = "all") -> list[Trace]:
    """Their sessions, with forks collapsed and no sub-agents."""
    traces = [importers.load(path)[0] for path in real_paths(half)]
    return [traces[place] for place in importers.independent([importers.fingerprint(trace) for trace in traces])]


def is_for_tuning(identifier: str) -> bool:
    """The half that a rule, a fact or a tool task falls in, by its id."""
    return hashlib.sha256(identifier.encode()).digest()[0] % 2 == 0
