"""Finds the sessions that a run replays, keeping none in memory, and makes each the same input for every strategy."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.base.files import bundled
from ppe_eval.base.redact import redact
from ppe_eval.results.run import BUNDLED, SessionInfo, Skipped, SkipReason
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Trace
from ppe_eval.trace.tokens import well_formed

BATCHES_A_FILE = 16  # each batch reads its file again, so a file of many sessions is split only this far
SMALLEST_BATCH = 8
KEY_SAMPLE = 32  # forks are told by their first reply and one in this many of the others
CHARTED_STEPS = 240
_WORKTREE = re.compile(r"/\.?(?:claude/)?worktrees/.*|(/conductor/workspaces/[^/]+)/.*")
MEDIA_NOTE = "[media left out]"


@dataclass(frozen=True, slots=True)
class Session:
    """Where a session is, and enough of it to plan by."""

    path: Path
    source: str  # the path as results and `show` name it
    number: int  # its place in the file, from 1
    fingerprint: str
    events: int
    steps: int
    characters: int
    made: tuple[str, Trace] | None = None  # for a session that no log holds: the suite that made it, and the session


@dataclass(frozen=True)
class Stretch(Trace):
    """A part of a session, from an empty context, as it is replayed."""

    log_positions: tuple[int, ...] = ()  # where each event stands in the whole log
    log_end: int = 0

    def position_of(self, log_position: int) -> int:
        """How many of these events come before a place in the log. Zero for a place outside the stretch."""
        return bisect_left(self.log_positions, log_position) if log_position <= self.log_end else 0


@dataclass
class Corpus:
    """The sessions of a run, and the logs that it leaves out."""

    sessions: list[Session] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    report: importers.ReadReport = field(default_factory=importers.ReadReport)

    def batches(self) -> list[list[Session]]:
        """The units of work. The sessions of one are in the same file."""
        batches = []
        for _, group in groupby(self.sessions, key=lambda session: session.path):
            sessions = list(group)
            size = 1 if sessions[0].made else max(SMALLEST_BATCH, -(-len(sessions) // BATCHES_A_FILE))
            batches += [sessions[start : start + size] for start in range(0, len(sessions), size)]
        return batches

    def charted(self) -> str:
        """The fingerprint of the largest session that a chart can show whole, or else of the shortest."""
        longest = max(CHARTED_STEPS, min(session.steps for session in self.sessions))
        candidates = (session for session in self.sessions if session.steps <= longest)
        return max(candidates, key=lambda session: session.characters).fingerprint


_ReadLog = tuple[list[tuple[Session, importers.Fingerprint]], importers.ReadReport]


def find_sources(paths: Sequence[str]) -> list[tuple[Path, str]]:
    """Each log's place, and its name in results. With no paths, the bundled sessions."""
    paths = paths or list(_samples())
    sample_names = {locate(path): path for path in paths if path.startswith(BUNDLED)}
    logs = importers.find_logs(map(locate, paths))
    return [(log.absolute(), sample_names.get(log) or well_formed(str(log))) for log in logs]


def locate(source: str) -> Path:
    if not source.startswith(BUNDLED):
        return Path(source)
    if source not in (samples := _samples()):
        raise InputError(f"there is no {source}: the samples are {min(samples)} to {max(samples)}")
    return samples[source]


def _samples() -> dict[str, Path]:
    return {BUNDLED + log.name.split(".")[0]: log for log in sorted(bundled("traces").glob("*.jsonl.gz"))}


def survey(logs: Iterable[_ReadLog]) -> Corpus:
    """The independent sessions among those that `read_log` found. Raises if there is none."""
    corpus, read = Corpus(), []
    for sessions, report in logs:
        read += sessions
        corpus.report += report
    for source, why in corpus.report.errors.items():
        corpus.skipped.append(Skipped(source=source, reason="unreadable", detail=redact(f"{source}: {why}")))
    for source, why in corpus.report.ignored.items():
        corpus.skipped.append(Skipped(source=source, reason="not a log", detail=redact(f"{source}: {why}")))
    longest_first = sorted(read, key=lambda pair: -pair[0].steps)
    fingerprints = [fingerprint for _, fingerprint in longest_first]
    chosen = {longest_first[place][0] for place in importers.independent(fingerprints)}
    for session, fingerprint in read:
        if session.steps and session in chosen:
            corpus.sessions.append(session)
        else:
            reason: SkipReason = "sub-agent" if fingerprint.is_subagent else "fork" if session.steps else "no steps"
            corpus.skipped.append(Skipped(source=session.source, reason=reason))
    if not corpus.sessions:
        causes = [skip.detail or f"{skip.source}: {skip.reason}" for skip in corpus.skipped[:3]]
        raise InputError(f"there is no session to replay: {'; '.join(causes) or 'the logs are empty'}")
    return corpus


def read_log(log: tuple[Path, str]) -> _ReadLog:
    (path, source), sessions, report = log, [], importers.ReadReport()
    try:
        for number, trace in enumerate(importers.stream(path), 1):
            report.note(trace, source)
            sessions.append(_summary(trace, path, source, number))
    except InputError as error:
        report.fail(source, type(error)(str(error).replace(str(path), source)))
        return [], report
    return sessions, report


def read_batch(sessions: Sequence[Session]) -> Iterator[tuple[Session, Trace]]:
    if made := sessions[0].made:
        yield sessions[0], made[1]
        return
    wanted = {session.number: session for session in sessions}
    for number, trace in enumerate(importers.stream(sessions[0].path), 1):
        if session := wanted.pop(number, None):
            yield session, trace
        if not wanted:
            return
    raise InputError(f"{sessions[0].source} lost a session while the run was reading it")


def session_of(trace: Trace, path: Path | None = None, source: str = "", number: int = 1) -> Session:
    digest, characters = hashlib.sha256(), 0
    for event in trace.events:
        digest.update(f"{event.role}\0{event.plain_text}\0".encode())
        characters += len(event.plain_text)
    steps = sum(event.role == "assistant" and bool(event.plain_text.strip()) for event in trace.events)
    fingerprint = digest.hexdigest()[:16]
    return Session(path or Path(), source or trace.source, number, fingerprint, len(trace.events), steps, characters)


def damage_of(trace: Trace) -> str:
    """What its importer could not read."""
    report = importers.ReadReport()
    report.note(trace)
    return redact("".join(report.damaged.get(trace.source, ())))


def info_of(session: Session, trace: Trace, parts: Sequence[Trace]) -> SessionInfo:
    return SessionInfo(
        source=session.source,
        id=trace.id,
        fingerprint=session.fingerprint,
        format=trace.format,
        repository=repository_of(trace),
        steps=session.steps,
        human_turns=sum(event.opens_turn for event in trace.events),
        tokens=max((sum(event.tokens for event in part.events) for part in parts), default=0),
        synthetic=trace.synthetic,
        damaged=bool(trace.warnings or trace.skipped),
        damage=damage_of(trace),
    )


def repository_of(trace: Trace) -> str | None:
    """The name of the working folder, or of the checkout that a worktree belongs to."""
    folder = _WORKTREE.sub(r"\1", (trace.cwd or "").replace("\\", "/"))
    return folder.rstrip("/").rpartition("/")[2] or None


def _summary(trace: Trace, path: Path, source: str, number: int) -> tuple[Session, importers.Fingerprint]:
    session, fingerprint = session_of(trace, path, source, number), importers.fingerprint(trace)
    keys = [key for place, key in enumerate(fingerprint.steps) if not place or not key % KEY_SAMPLE]
    return session, replace(fingerprint, steps=dict.fromkeys([*keys, int(session.fingerprint, 16)], ()))


def stretches(trace: Trace) -> list[Stretch]:
    """The trace without thinking, usage or media, cut wherever its harness emptied the context.

    Each stretch is replayed from an empty context. Those in which the model never spoke are left out.
    """
    bare = [_bare(event) for event in trace.events]
    kept = [bool(event.role == "tool" or event.calls or event.text.strip()) for event in bare]
    events = tuple(event for event, keep in zip(bare, kept, strict=True) if keep)
    place = [0, *accumulate(kept)]  # where each of the log's positions now is
    parts = []
    for start, end in pairwise(sorted({0, *trace.clears, len(bare)})):
        compactions = tuple(
            replace(compaction, index=place[compaction.index] - place[start], kept=tuple(map(_bare, compaction.kept)))
            for compaction in trace.compactions
            if start <= compaction.index < end
        )
        part = replace(trace, events=events[place[start] : place[end]], compactions=compactions, clears=())
        positions = tuple(position for position in range(start, end) if kept[position])
        copied = {one.name: getattr(part, one.name) for one in fields(Trace)}
        parts.append(Stretch(**copied, log_positions=positions, log_end=end))
    return [part for part in parts if any(event.role == "assistant" for event in part.events)]


def with_hidden_summaries_empty(trace: Trace) -> Trace:
    """So that `recorded` still gives a cost for a session whose log encrypts its summaries."""
    return replace(trace, compactions=tuple(replace(one, summary=one.summary or "") for one in trace.compactions))


def _bare(event: Event) -> Event:
    if not (event.thinking or event.usage or event.blocks or event.original):
        return event
    has_media = any(block.kind == "media" for block in event.blocks)
    text = f"{event.text}\n{MEDIA_NOTE}".lstrip("\n") if has_media else event.text
    return replace(event, text=text, thinking="", usage=None, blocks=(), original=None)
