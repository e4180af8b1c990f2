"""Makes the reports again from a results.json, whichever job wrote it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from ppe_eval.base.errors import InputError
from ppe_eval.results.json_file import RESULTS_FILE, read_document, read_results


@dataclass(frozen=True)
class Reporter:
    model: Any  # of its results
    write: Callable[[Any, Path], None]
    print: Callable[[Any, Console], None]


def reporter_for(source: Path) -> Reporter:
    match read_document(source).get("kind"):
        case "run":
            from ppe_eval.report.run.console import print_run
            from ppe_eval.report.run.writing import write_run
            from ppe_eval.results.run import RunResults

            return Reporter(RunResults, write_run, print_run)
        case "gate":
            from ppe_eval.gate.results import GateResults
            from ppe_eval.report.gate import print_gate, write_gate

            return Reporter(GateResults, write_gate, print_gate)
        case "audit":
            from ppe_eval.audit.results import AuditResults
            from ppe_eval.report.audit import print_audit, write_audit

            return Reporter(AuditResults, write_audit, print_audit)
    raise InputError(f"{source}: not the results of `ppe-eval run`, `audit` or `gate`")


def load(model: Any, source: Path, no_text: bool) -> Any:
    results = read_results(model, source)
    return results.without_text() if no_text else results


def destination(source: Path, out: Path | None) -> Path:
    """Where the reports go. They never replace those of another run."""
    own = source if source.is_dir() else source.parent
    folder = out or own
    theirs = folder / RESULTS_FILE
    if theirs.exists() and not theirs.samefile(source / RESULTS_FILE if source.is_dir() else source):
        raise InputError(f"{folder} holds another run; give --out a different folder")
    return folder
