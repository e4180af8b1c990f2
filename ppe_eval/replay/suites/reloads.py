"""Misleading text: file text that a strategy brings back, checked against the session's next real read of that file.

Like `needs`, this reads calls with its own code, which no strategy shares.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from ppe_eval.replay.probes import Found, Probe, ProbedRequest
from ppe_eval.replay.suites.needs import (
    OLD_TEXT_KEYS,
    RUN_LINES,
    Lines,
    arguments_of,
    bare_lines,
    is_distinctive,
    runs_of,
    unescaped,
)
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.prompt import Message

KIND = "file text brought back"
LONGEST_HEADING = 400
SHORTEST_EDIT = 12  # characters that tell a line as the work of an edit
SHORTEST_PART = 4  # characters of an edit that tell which line it changed
LINES_IN_ONE_READ = 2000  # a read tool stops there, unless told otherwise
# A read of a part of a file is of the same place as a passage only if they share this much. Less can be boilerplate.
FEWEST_SHARED, SMALLEST_SHARE = 12, 0.75  # lines, and their share of the lines where the two overlap

_PATH_KEYS = {"file_path", "filePath", "path", "absolute_path", "target_file", "filename"}
_NEW_TEXT_KEYS = {"new_string", "newString", "new_str", "newText", "new_text", "replace"}
_WHOLE_TEXT_KEYS = {"content", "file_text", "contents"}
_RANGE_KEYS = {"offset", "limit", "view_range", "start_line", "end_line", "startLine", "endLine"}
_READ_TOOL = re.compile(r"(read|view|open)(_?file)?", re.IGNORECASE)
_PATH = r"""["']?(?P<path>[^\s"'|;&<>*$]+)["']?"""
_RANGE = r"""sed -n ["']?(?P<first>\d{1,9}),(?P<last>\d{1,9})p["']?"""
_SHELL_READS = [
    re.compile(one) for one in (rf"cat (-n )?{_PATH}", rf"{_RANGE} {_PATH}", rf"nl -ba {_PATH} \| {_RANGE}")
]
_SHELL_WRITE = re.compile(r"\b(sed|perl) -\w*i|(?<![\d&=-])>|\s(-w|--write|--fix)\b|\bgit (checkout|restore)|\.write")
_PATCHED_FILE = re.compile(r"^\*\*\* (Update|Add|Delete) File: (.+)$", re.MULTILINE)
_SHELL_HEADER = re.compile(r"\A(?:Command: .*\n)?(?:[A-Z][^\n]{0,60}\n){1,6}?Output:\n")
_NUMBERED = re.compile(r"^ *\d+[→\t|:].*", re.MULTILINE)
_FAILED = re.compile(r"(exited with code|Exit code:?) [1-9]")
_CUT_SHORT = re.compile(r"(tokens|lines|chars|characters|output) (truncated|omitted)|\btruncated (output|to)\b", re.I)
_FILE_NAME = re.compile(r"(?<![\w./\\@:+-])(?:[A-Za-z]:)?[\w./\\@+\[\]()-]*\w\.[A-Za-z]\w*")
_GAPS = {"...", "…"}


class _Read(NamedTuple):
    """What one real read showed of a file."""

    path: str
    lines: list[str]
    is_whole: bool


class _ShownPassage(NamedTuple):
    """Lines that a message shows as neighbours in a file."""

    path: str
    lines: Lines


@dataclass
class _Edits:
    """What the calls that a model can see have done to one file."""

    removed: set[str] = field(default_factory=set)
    added: set[str] = field(default_factory=set)
    rewritten: bool = False  # whole, or by a command, so any line may have changed


class ReloadChecker:
    """Knows every real read of one session, and judges the request that comes before each."""

    def __init__(self, events: Sequence[Event], cwd: str | None) -> None:
        self._events = events
        self._cwd = cwd or ""
        self._reads: defaultdict[int, list[_Read]] = defaultdict(list)  # by the position of the reply that asked
        results = {event.call_id: event for event in events if event.role == "tool" and not event.is_error}
        for position, event in enumerate(events):
            for call in event.calls:
                if call.id in results and (read := self._read_of(call, results[call.id].text)):
                    self._reads[position].append(read)
        self._paths: defaultdict[str, set[str]] = defaultdict(set)  # by file name
        for read in (read for reads in self._reads.values() for read in reads):
            self._paths[posixpath.basename(read.path)].add(read.path)
        self._results = results
        self._lines_ever_in = cache(self._find_lines_ever_in)
        self._all_edits = cache(lambda path: self._edits_by(self._calls_by_file().get(path, ()), path))
        self._passages_in = cache(self._find_passages_in)
        self._calls_by_file = cache(self._find_calls_by_file)

    def probes(self, request: ProbedRequest, checked: set[Hashable]) -> list[Probe]:
        """One for each passage that this step's reads can check. `checked` keeps any from counting twice."""
        if not (reads := self._reads.get(request.position)):
            return []
        probes, messages = [], request.prompt.messages
        for place, message in enumerate(messages):
            if message.layer != "files" and message.ref is not None and message.event is self._events[message.ref]:
                continue
            for passage in self._brought_back(messages, place):
                for read in reads:
                    if read.path != passage.path or (message.event.text, passage) in checked:
                        continue
                    agrees = _agrees(list(passage.lines), read)
                    if agrees is None:
                        continue
                    checked.add((message.event.text, passage))
                    if not agrees:
                        agrees = _is_explained(passage, read, self._visible_edits(passage.path, request, place))
                    probes.append(_probe(passage, request.position, "verbatim" if agrees else "stale"))
        return probes

    def _brought_back(self, messages: Sequence[Message], place: int) -> list[_ShownPassage]:
        """What is left of events in their own place is history, and is not brought back."""
        message = messages[place]
        if self not in message.memo:
            before = messages[:place] if message.event.role == "tool" else ()
            calls = (call for earlier in reversed(before) for call in earlier.event.calls)
            call = next((call for call in calls if call.id == message.event.call_id), None)
            passages = self._passages_in(message.event.text, self._path_in(call) if call else None)
            if passages and message.layer != "files" and message.ref is not None:
                # One message may stand for all the events up to the next message's.
                later_refs = (one.ref for one in messages[place + 1 :] if one.ref is not None and one.ref > message.ref)
                stands_for = self._events[message.ref : next(later_refs, message.ref + 1)]
                own = {line for event in stands_for for line in bare_lines(event.text)}
                passages = [passage for passage in passages if not own.issuperset(passage.lines)]
            message.memo[self] = passages
        found: list[_ShownPassage] = message.memo[self]
        return found

    def _find_passages_in(self, text: str, path: str | None) -> list[_ShownPassage]:
        """Runs of lines that the log shows in a file, under a line that names it or in the result of a call on it."""
        passages, run = [], list[str]()
        for line in [*bare_lines(_without_harness_text(text)), "..."]:
            if (
                path
                and line not in _GAPS
                and (line in self._lines_ever_in(path) or (run and self._is_edited(line, path)))
            ):
                run.append(line)
                continue
            if path and len(run) >= RUN_LINES and is_distinctive(tuple(run)):
                passages.append(_ShownPassage(path, tuple(run)))
            run = []
            if len(line) <= LONGEST_HEADING and (name := _FILE_NAME.search(line)):
                path = self._file_named(name[0].lstrip("[("))
        return passages

    def _is_edited(self, line: str, path: str) -> bool:
        """Whether it is what an edit within a line makes, which the log may never show whole."""
        parts = self._all_edits(path).added
        return not _FILE_NAME.search(line) and any(part in line for part in parts if len(part) >= SHORTEST_EDIT)

    def _file_named(self, name: str) -> str | None:
        """The one file that is ever read whose path this is, or is the end of."""
        name = name.replace("\\", "/").removeprefix("./").lstrip("/")
        same_name = self._paths.get(posixpath.basename(name), ())
        if (path := self._resolved(name)) in same_name:
            return path
        matches = [path for path in same_name if f"/{path}".endswith(f"/{name}")]
        return matches[0] if len(matches) == 1 else None

    def _find_calls_by_file(self) -> dict[str, list[ToolCall]]:
        calls = defaultdict(list)
        for call in (call for event in self._events for call in event.calls):
            for path in self._files_in(call):
                calls[path].append(call)
        return calls

    def _find_lines_ever_in(self, path: str) -> set[str]:
        lines = self._all_edits(path).removed | self._all_edits(path).added
        for call in self._calls_by_file().get(path, ()):
            if result := self._results.get(call.id):
                lines.update(bare_lines(_file_text(result.text)))
        return lines

    def _files_in(self, call: ToolCall) -> set[str]:
        """The files, of those ever read, that a call is about."""
        if path := self._path_in(call):
            return {path}
        text = _command_of(call) or "\n".join(match[2] for match in _PATCHED_FILE.finditer(unescaped(call.plain_text)))
        return {path for name in _FILE_NAME.findall(text) if (path := self._file_named(name))}

    def _path_in(self, call: ToolCall) -> str | None:
        given = (value for key, value in call.arguments_object.items() if key in _PATH_KEYS and isinstance(value, str))
        if path := next(given, None):
            return self._resolved(path)
        match = _shell_read(call)
        return self._resolved(match["path"], call.arguments_object.get("workdir")) if match else None

    def _resolved(self, path: str, folder: object = None) -> str:
        base = folder if isinstance(folder, str) else self._cwd
        path, base = path.replace("\\", "/"), base.replace("\\", "/")
        return posixpath.normpath(path if path[1:3] == ":/" else posixpath.join(base, path))

    def _read_of(self, call: ToolCall, output: str) -> _Read | None:
        """Only a call that prints one stretch of one file, and all of that stretch."""
        arguments, shell = call.arguments_object, _shell_read(call)
        if not (shell or _READ_TOOL.fullmatch(call.name) or arguments.get("command") == "view"):
            return None
        text = _file_text(output)
        if _FAILED.search(output[:200]) or _is_cut_short(output) or not (path := self._path_in(call)):
            return None
        length = len(text.splitlines())
        if shell:
            span = shell.groupdict()
            is_whole = "last" not in span or (int(span["first"]) == 1 and length < int(span["last"]))
        else:
            is_whole = _RANGE_KEYS.isdisjoint(arguments) and length < LINES_IN_ONE_READ
        lines = bare_lines(text)
        return _Read(path, lines, is_whole) if len(lines) >= RUN_LINES else None

    def _visible_edits(self, path: str, request: ProbedRequest, place: int) -> _Edits:
        """Edits anywhere in the request or in the reply to it. A rewrite counts only after the message at `place`."""
        events = [*(message.event for message in request.prompt.messages), self._events[request.position]]
        edits = self._edits_by((call for event in events for call in event.calls), path)
        edits.rewritten = self._edits_by((call for event in events[place:] for call in event.calls), path).rewritten
        return edits

    def _edits_by(self, calls: Iterable[ToolCall], path: str) -> _Edits:
        edits = _Edits()
        for call in calls:
            if path not in self._files_in(call):
                continue
            edits.rewritten |= bool(_SHELL_WRITE.search(_command_of(call)))
            for key, text in arguments_of(call.arguments):
                edits.rewritten |= key in _WHOLE_TEXT_KEYS
                if key in OLD_TEXT_KEYS:
                    edits.removed.update(bare_lines(text))
                elif key in _NEW_TEXT_KEYS or key in _WHOLE_TEXT_KEYS:
                    edits.added.update(bare_lines(text))
            for action, name, body in _patched_files(call):
                if self._file_named(name) == path:
                    edits.rewritten |= action != "Update"
                    edits.removed.update(bare_lines("\n".join(line for line in body if not line.startswith("+"))))
                    edits.added.update(bare_lines("\n".join(line for line in body if not line.startswith("-"))))
        return edits


def _probe(passage: _ShownPassage, position: int, found: Found) -> Probe:
    text = f"{len(passage.lines):,} lines shown as part of {passage.path}"
    return Probe("passage", KIND, position, position - 1, text, lambda _: found, apart=True)


def _agrees(lines: list[str], read: _Read) -> bool | None:
    """Whether the read shows the same lines in the same order. None if it may be of another part of the file."""
    if _joined(lines) in _joined(read.lines):
        return True
    if read.is_whole:
        return False
    if set(runs_of(lines, RUN_LINES)).isdisjoint(runs_of(read.lines, RUN_LINES)):
        return None
    matcher = SequenceMatcher(None, lines, read.lines, autojunk=False)
    blocks = [block for block in matcher.get_matching_blocks() if block.size > 1]
    first, last, shared = blocks[0], blocks[-1], sum(block.size for block in blocks)
    before = min(first.a, first.b)
    after = min(len(lines) - last.a, len(read.lines) - last.b)
    overlap = before + max(last.a - first.a, last.b - first.b) + after
    if shared < FEWEST_SHARED or shared < SMALLEST_SHARE * overlap:
        return None
    return shared == overlap


def _is_explained(passage: _ShownPassage, read: _Read, edits: _Edits) -> bool:
    """Whether the two agree but for the lines that the visible edits took out of the passage or put in the file."""
    if edits.rewritten:
        return True
    shown, real = set(passage.lines), set(read.lines)
    removed = {line for line in shown if _is_among(line, edits.removed, real)}
    added = {line for line in real if _is_among(line, edits.added, shown)}
    both = (removed | added) & shown & real
    left = [line for line in passage.lines if line not in removed and line not in both]
    rest = read._replace(lines=[line for line in read.lines if line not in added and line not in both])
    return bool(removed or added) and (not left or _agrees(left, rest) is not False)


def _is_among(line: str, edited: set[str], other_side: set[str]) -> bool:
    """An edit can begin or end within a line, so a part will do for a line that the other side lacks."""
    parts = (part for part in edited if len(part) >= SHORTEST_PART)
    return line in edited or (line not in other_side and any(part in line for part in parts))


def _joined(lines: list[str]) -> str:
    return "\n".join(["", *lines, ""])


def _file_text(output: str) -> str:
    """A tool's output without what the harness put around the file's lines."""
    text = _without_harness_text(output)
    numbered = _NUMBERED.findall(text)
    return "\n".join(numbered) if 2 * len(numbered) > text.count("\n") else text


def _without_harness_text(text: str) -> str:
    pieces = _SHELL_HEADER.sub("", text).split("<system-reminder>")
    return "".join([pieces[0], *(piece.partition("</system-reminder>")[2] for piece in pieces[1:])])


def _command_of(call: ToolCall) -> str:
    command = call.arguments_object.get("command") or call.arguments_object.get("cmd")
    if isinstance(command, list) and command:  # such as ["bash", "-lc", "..."]
        command = command[-1]
    return command.strip() if isinstance(command, str) else ""


def _is_cut_short(output: str) -> bool:
    lower = output.lower()  # the pattern is slow, and few outputs have either word
    return ("truncated" in lower or "omitted" in lower) and bool(_CUT_SHORT.search(output))


def _shell_read(call: ToolCall) -> re.Match[str] | None:
    command = _command_of(call)
    return next(filter(None, (pattern.fullmatch(command) for pattern in _SHELL_READS)), None)


def _patched_files(call: ToolCall) -> Iterator[tuple[str, str, list[str]]]:
    """For each file of a patch: what is done to it, its name, and its lines of the patch."""
    pieces = _PATCHED_FILE.split(unescaped(call.plain_text))
    for start in range(1, len(pieces), 3):
        yield pieces[start], pieces[start + 1].strip(), pieces[start + 2].split("\n")
