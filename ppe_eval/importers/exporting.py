"""The work of `ppe-eval import`: reads each source, and writes its sessions without their secrets."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import make_folder, make_private_folder
from ppe_eval.base.redact import redact_all, redact_data
from ppe_eval.importers.discovery import find_logs
from ppe_eval.importers.forks import Fingerprint, fingerprint, own_counts, totals
from ppe_eval.importers.log_format import format_named
from ppe_eval.importers.reporting import ReadReport, describe, describe_counts
from ppe_eval.importers.table_row import open_table
from ppe_eval.importers.tables import HUB
from ppe_eval.importers.values import Record
from ppe_eval.trace.native import write_trace
from ppe_eval.trace.secrets import without_secrets
from ppe_eval.trace.session import Trace
from ppe_eval.trace.tokens import well_formed

DEFAULT_FOLDER = Path("traces", "imported")
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?")
_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class Import:
    """The options of `ppe-eval import`."""

    paths: tuple[str, ...]
    out: Path | None = None
    parquet: Path | None = None
    format: str | None = None
    split: str | None = None
    column: str | None = None
    limit: int | None = None

    @property
    def folder(self) -> Path:
        return self.out or DEFAULT_FOLDER

    def sources(self) -> list[Path | str]:
        """The logs and Hub datasets to read."""
        if self.format is not None:
            format_named(self.format)
        names = [path if path.startswith(HUB) else HUB + path for path in self.paths if self._is_on_hub(path)]
        logs = {log.resolve(): log for path in self.paths if not self._is_on_hub(path) for log in self._logs(path)}
        if self.parquet and self.parquet.resolve() in logs:
            raise InputError(f"{self.parquet} is one of the inputs: give --parquet another name")
        return [*sorted(logs.values()), *names]

    def _is_on_hub(self, path: str) -> bool:
        """A mistyped path must not go to the network, so a bare name needs `--split`."""
        return path.startswith(HUB) or bool(self.split and _HUB_NAME.fullmatch(path) and not os.path.exists(path))

    def _logs(self, path: str) -> list[Path]:
        if _HUB_NAME.fullmatch(path) and not os.path.exists(path):
            raise InputError(f"{path}: no such file or folder (for a dataset on the Hub, write {HUB}{path})")
        logs, top, out = find_logs([path]), Path(path), self.folder.resolve()
        if top.is_dir() and top.resolve() in out.parents:  # an earlier import's output is no new input
            logs = [log for log in logs if log.parent.resolve() != out]
        if top.is_dir() and self.split:
            word = re.compile(rf"(?<![a-zA-Z]){re.escape(self.split)}(?![a-zA-Z])")
            if not (logs := [log for log in logs if word.search(str(log.relative_to(top)))]):
                raise InputError(f"{path}: no file has the split {self.split!r} in its name")
        return logs


def run_import(
    job: Import, report: ReadReport, track: Callable[[list[Path | str]], Iterable[Path | str]] = iter
) -> Record:
    """Import everything, and return the document that `--json` prints."""
    sources = job.sources()
    rows, prints = [], []
    with ExitStack() as stack:
        writer = _TraceWriter(job, sources, stack)
        for trace in islice(_sessions(job, track(sources), report), job.limit):
            rows.append({**describe(trace), "trace": str(writer.write(trace))})
            prints.append(fingerprint(trace))
    if not rows:
        raise _nothing_imported(report)
    document: Record = redact_data({**_document(job, rows, prints), **report.document()})
    return document


def _sessions(job: Import, sources: Iterable[Path | str], report: ReadReport) -> Iterator[Trace]:
    for source in sources:
        yield from report.read(source, format=job.format, split=job.split, column=job.column)
        if str(source) in job.paths and str(source) in report.ignored:  # it was asked for by name
            report.errors[str(source)] = report.ignored.pop(str(source))


def _nothing_imported(report: ReadReport) -> InputError:
    faults = [f"{source}: {reason}" for source, reason in (report.errors | report.ignored).items()]
    more = [f"and {len(faults) - _ERRORS_SHOWN} more"] if len(faults) > _ERRORS_SHOWN else []
    return InputError("\n".join(redact_all(faults[:_ERRORS_SHOWN] + more)) or "no logs to import")


def _document(job: Import, rows: list[Record], prints: list[Fingerprint]) -> Record:
    children: dict[str | None, list[str]] = {}
    for session in prints:
        children.setdefault(session.parent if session.is_subagent else None, []).append(session.id)
    for row, own in zip(rows, own_counts(prints), strict=True):
        row["inherited_model_calls"] = row["model_calls"] - own.model_calls
        row["subagents"] = children.get(row["id"], [])
    return {
        "out": str(job.folder),
        "parquet": job.parquet and str(job.parquet),
        "sessions": rows,
        "totals": {"sessions": len(rows), **describe_counts(totals(prints))},
    }


class _TraceWriter:
    """Makes its folder and table only once there is a session to put in them."""

    def __init__(self, job: Import, sources: list[Path | str], stack: ExitStack) -> None:
        self._job, self._stack = job, stack
        self._inputs = {source.resolve() for source in sources if isinstance(source, Path)}
        self._names: Counter[str] = Counter()
        self._append_row: Callable[[Trace], None] | None = None

    def write(self, trace: Trace) -> Path:
        if not self._names:
            self._open()
        trace = without_secrets(replace(trace, source=well_formed(trace.source)))  # a file name may be no UTF-8
        path = self._job.folder / self._name(trace)
        try:
            if path.resolve() not in self._inputs:  # a source is only ever read
                write_trace(trace, path)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
        if self._append_row:
            self._append_row(trace)
        return path

    def _open(self) -> None:
        job = self._job
        make_folder(job.out) if job.out else make_private_folder(DEFAULT_FOLDER)
        if job.parquet:
            self._append_row = self._stack.enter_context(open_table(job.parquet))

    def _name(self, trace: Trace) -> str:
        """The same session gets the same name, so importing a log that has grown replaces its trace."""
        stem = re.sub(r"[^\w-]+", "-", Path(trace.source).name.partition(".")[0], flags=re.ASCII).strip("-")
        digest = hashlib.sha256(repr((trace.source, trace.id)).encode()).hexdigest()[:10]
        name = f"{stem[:80] or 'session'}-{digest}"
        self._names[name] += 1
        return f"{name}.jsonl" if self._names[name] == 1 else f"{name}-{self._names[name]}.jsonl"
