"""What every command says of the logs that it read: each session's counts, and what could not be read."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from ppe_eval.base.errors import InputError
from ppe_eval.importers.loading import stream
from ppe_eval.importers.records import EmptyLog, NotALog
from ppe_eval.trace.session import Counts, Trace

MOST_UNREAD = 0.1  # the share of logs that may go unread before a verdict on the rest means nothing
_LINES_SHOWN = 20  # of each harmless kind


def describe(trace: Trace) -> dict[str, Any]:
    """A session as a row of `--json`."""
    return {
        "source": trace.source,
        "format": trace.format,
        "id": trace.id,
        "harness_version": trace.harness_version,
        "parent": trace.parent,
        "is_subagent": trace.is_subagent,
        **describe_counts(trace.counts),
        "skipped": dict(trace.skipped),
        "warnings": list(trace.warnings),
    }


def describe_counts(counts: Counts) -> dict[str, Any]:
    row = asdict(counts)
    del row["usage"]["cache_write_long"], row["subagent_usage"]["cache_write_long"]
    return row


@dataclass
class ReadReport:
    """The logs that a command could not read, and the parts that it had to skip of the others. Keys are paths."""

    errors: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)  # files that hold no session in a known format
    damaged: dict[str, list[str]] = field(default_factory=dict)
    _read: set[str] = field(default_factory=set)
    _unread: set[str] = field(default_factory=set)

    def read(self, source: Path | str, **options: str | None) -> Iterator[Trace]:
        """Like `stream`, but what goes wrong is recorded here instead of raised."""
        try:
            for trace in stream(source, **options):
                self.note(trace, source)
                yield trace
        except InputError as error:
            self.fail(source, error)

    def note(self, trace: Trace, source: Path | str | None = None) -> None:
        """Record a session that was read. `source` is the file, where that is not the trace's original log."""
        name = str(source or trace.source)
        self._read.add(name)
        skipped = ", ".join(f"{kind} ({count:,})" for kind, count in trace.skipped.items())
        note = "; ".join(filter(None, [skipped and f"skipped {skipped}", *trace.warnings]))
        if note and note not in self.damaged.setdefault(name, []):
            self.damaged[name].append(note)

    def fail(self, source: Path | str, error: InputError) -> None:
        name = str(source)
        (self.ignored if isinstance(error, NotALog) else self.errors)[name] = str(error).removeprefix(f"{name}: ")
        # Harnesses keep settings beside their logs as `.json`. Any other such file was meant to be a log.
        is_other_file = isinstance(error, NotALog) and name.lower().endswith(".json")
        if not (is_other_file or isinstance(error, EmptyLog)):
            self._unread.add(name)

    def __iadd__(self, other: Self) -> Self:
        self.errors |= other.errors
        self.ignored |= other.ignored
        self.damaged |= other.damaged
        self._read |= other._read
        self._unread |= other._unread
        return self

    @property
    def logs(self) -> int:
        return len(self._read | self._unread)

    @property
    def unread_logs(self) -> int:
        return len(self._unread)

    @property
    def too_much_unread(self) -> bool:
        """Whether a guard, such as `--fail-under`, must be inconclusive."""
        return self.unread_logs > MOST_UNREAD * self.logs

    def document(self) -> dict[str, list[dict[str, str]]]:
        damaged = {source: "; ".join(notes) for source, notes in self.damaged.items()}
        kinds = {"errors": self.errors, "ignored": self.ignored, "damaged": damaged}
        return {
            kind: [{"source": source, "reason": reason} for source, reason in faults.items()]
            for kind, faults in kinds.items()
        }

    def lines(self) -> list[str]:
        """Every log that failed, after the first few that were ignored or had parts skipped."""
        ignored = [f"Ignored: {source}: {reason}" for source, reason in self.ignored.items()]
        damaged = [f"{source}: {note}" for source, notes in self.damaged.items() for note in notes]
        errors = [f"Not read: {source}: {reason}" for source, reason in self.errors.items()]
        return [*_first(ignored), *_first(damaged), *errors]


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _LINES_SHOWN
    return [*lines[:_LINES_SHOWN], f"and {more:,} more like these; --json lists all"] if more > 0 else lines
