"""What the agent knows of one file: the passages that it has seen, with its later edits applied."""

import re
import string
from collections import Counter
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from ppe_eval.strategies.ppe.listings import Listing
from ppe_eval.text.actions import Edit
from ppe_eval.text.names import splitter

NEVER = -1000  # the step of something that has not happened
PASSAGE_LINES = 8  # a passage ends at the first blank line after this many, or at twice as many
PASSAGE_CHARACTERS = 900
CHARACTERS_PER_TOKEN = 3.8
PASSAGE_FRAME_TOKENS = 8
TELLING_LINE = 12  # characters; a shorter line could be from anywhere in the file
LINE_DRIFT = 40  # how far changes that we did not see may have moved a line
FEWEST_ALIKE = 5  # lines that two readings share, for a difference between them to mean a change
SURE_MATCHES = 6  # so many matching lines place a listing whatever its line numbers say

words_in = splitter(string.ascii_letters + string.digits + "_")


@dataclass(eq=False)
class Passage:
    """A few neighbouring lines: the unit that is shown again or left out."""

    lines: list[str]
    first_line: int | None
    ref: int  # the oldest event needed to see this text
    seen: int  # this and the next are steps
    edited: int = NEVER
    views: int = 1
    read_size: int = 1  # how many passages came with it
    shown: bool = True  # whether the view holds it
    is_brought_back: bool = False  # and whether we put it there

    @cached_property
    def tokens(self) -> float:
        return (sum(map(len, self.lines)) + len(self.lines)) / CHARACTERS_PER_TOKEN + PASSAGE_FRAME_TOKENS

    @cached_property
    def words(self) -> set[str]:
        return set(words_in(" ".join(self.lines)))

    def part(self, start: int, end: int) -> "Passage":
        if start <= 0 and end >= len(self.lines):
            return self
        start = max(start, 0)
        return replace(self, lines=self.lines[start:end], first_line=self.first_line and self.first_line + start)

    def __deepcopy__(self, memo: dict[int, object]) -> "Passage":
        return copy(self)  # its lines and words never change


Run = list[Passage]  # passages that are neighbours in their file


@dataclass(eq=False)
class KnownFile:
    path: str
    runs: list[Run] = field(default_factory=list)
    last: dict[str, int] = field(default_factory=dict)  # the step of each kind of sign that the file matters
    edits: int = 0
    misleads: bool = False  # text of it that was brought back is still in the view, and may have changed since
    formatted: int = NEVER  # the step at which a formatter was last run on it by name
    rewritten: int = NEVER  # the step of the latest change whose place is unknown
    wanted_again: int = NEVER  # the step at which a read was only told that the file is unchanged
    edit_ref: int | None = None
    slack: int = 0  # lines by which edits at unknown places may have moved the rest
    lines_named: dict[int, int] = field(default_factory=dict)  # line numbers that output pointed at, and when

    @property
    def passages(self) -> list[Passage]:
        return [passage for run in self.runs for passage in run]

    @cached_property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @cached_property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @cached_property
    def is_test(self) -> bool:
        return "test" in self.name.lower() or ".spec." in self.name

    @cached_property
    def stem(self) -> str:
        """What a file shares with its test, and with the thing that it defines."""
        return re.sub(r"^test_|_test$|[_-]", "", self.name.lower().lstrip(".").partition(".")[0])

    def forget(self, step: int = NEVER) -> None:
        """Drop the text. `step` is when something changed it."""
        self._drop(self.passages)
        self.slack, self.edit_ref, self.rewritten = 0, None, max(step, self.rewritten)

    def forget_written_since(self, step: int) -> None:
        if self.rewritten >= step:
            self.forget()
        elif self.last.get("edit", NEVER) >= step:
            self._drop([passage for passage in self.passages if passage.edited >= step])

    def read(self, listings: list[Listing], whole: bool, ref: int, step: int) -> None:
        """Take in a fresh look at the file. The text that it replaces hands on its history."""
        earlier = {line: old for old in self.passages for line in old.lines[:4] if len(line) >= TELLING_LINE}
        if not self.slack and any(
            map(self._is_contradicted_by, listings)
        ):  # so it has changed unseen, and perhaps elsewhere too
            self.forget(step)
        elif whole:
            self.runs, self.slack, self.edit_ref = [], 0, None
        for listing in listings:
            run = _cut(listing.lines, listing.first_line, ref, step)
            for passage in run:
                passage.read_size = len(run)
                if earlier:
                    for old in filter(None, map(earlier.get, passage.lines)):
                        passage.views = max(passage.views, old.views + 1)
                        passage.edited = max(passage.edited, old.edited)
            self._merge(run, listing)

    def _is_contradicted_by(self, listing: Listing) -> bool:
        """Whether it shows a place that we know, by its text and by its numbers, and with other lines among ours."""
        for run in self.runs:
            lines, first_line = lines_in(run), run[0].first_line
            if not (
                first_line and listing.first_line and -len(listing.lines) < listing.first_line - first_line < len(lines)
            ):
                continue
            place = _place_of(listing, lines, first_line, self.slack)
            if place and abs(listing.first_line - first_line - place[0]) <= LINE_DRIFT:
                # The last line may be cut short, or be a blank that the harness adds.
                pairs = list(zip(lines[max(place[0], 0) :], listing.lines[max(-place[0], 0) :], strict=False))[:-1]
                same = sum([known.strip() == fresh.strip() for known, fresh in pairs])
                if FEWEST_ALIKE <= same < len(pairs):
                    return True
        return False

    def _merge(self, fresh: Run, listing: Listing) -> None:
        """Put `fresh` in place of the lines that it shows again, joined to their neighbours where they agree."""
        others: list[Run] = []
        before: Run = []
        after: Run = []
        for run in self.runs:
            lines = lines_in(run)
            start, end = _place_of(listing, lines, run[0].first_line, self.slack) or (len(lines), len(lines))
            head, rest = _between(run, 0, start), _between(run, end, len(lines))
            if head and not before and _agree(lines[start:], listing.lines):
                before, head = head, []
            if rest and not after and _agree(lines[: max(end, 0)][::-1], listing.lines[::-1]):
                after, rest = rest, []
            others += [head, rest]
        joined = before + fresh + after
        if listing.first_line and (before or after):
            line = listing.first_line - len(lines_in(before))
            for passage in joined:
                passage.first_line = max(line, 1)
                line += len(passage.lines)
        self._set_runs([*others, joined])

    def apply(self, edit: Edit, ref: int, step: int) -> list[Passage]:
        """Make an edit that succeeded. Returns the passages that it quoted."""
        if edit.old is None:
            self.slack, self.edit_ref, self.rewritten = 0, None, step
            self._set_runs([_cut(edit.new.split("\n"), 1, ref, step) if edit.new else []])
            return []
        self.edit_ref = ref
        places = [(run, line) for run in self.runs for line in _lines_where(edit.old, lines_in(run))]
        if len(places) == 1 or (places and edit.everywhere):
            twins = [passage for run, _ in places for other in self.runs for passage in _overlap(run, other)]
            # From the back, so that earlier places stay put.
            quoted = [passage for run, line in reversed(places) for passage in self._replace(run, line, edit, step)]
            if twins:
                self._drop_changed(twins, edit)
            return quoted
        # The place is unknown or ambiguous, so whatever may hold it can no longer be called current.
        stale = self._drop_changed(self.passages, edit)
        self.slack += abs(edit.new.count("\n") - edit.old.count("\n"))
        if "\n" in edit.new:  # less may be only a part of a line
            written = _cut(edit.new.split("\n"), None, ref, step)
            for passage in written:
                passage.edited = step
            self._set_runs([*self.runs, written])
        return stale

    def _drop_changed(self, suspects: list[Passage], edit: Edit) -> list[Passage]:
        old, new = ({line.strip() for line in text.split("\n")} - {""} for text in (edit.old or "", edit.new))
        gone = {line for line in old - new or old if len(line) >= TELLING_LINE} or old - new
        stale = [one for one in suspects if any(map("\n".join(one.lines).__contains__, gone))]
        for passage in stale:
            passage.is_brought_back = False  # the edit stands in the view, so the model sees what changed
        self._drop(stale)
        return stale

    def _drop(self, passages: list[Passage]) -> None:
        if passages:
            self.misleads |= any(passage.is_brought_back for passage in passages)
            parts = (groupby(run, set(passages).__contains__) for run in self.runs)
            self._set_runs([list(part) for run in parts for is_dropped, part in run if not is_dropped])

    def _replace(self, run: Run, line: int, edit: Edit, step: int) -> Run:
        old = edit.old or ""
        before = _between(run, line, line + old.count("\n") + 1, whole=True)
        at = run.index(before[0])
        lines, skipped = lines_in(before), line - len(lines_in(run[:at]))
        text = "\n".join(lines[skipped:]).replace(old, edit.new, max(1, lines[skipped].count(old) * edit.everywhere))
        after = _cut(lines[:skipped] + text.split("\n"), before[0].first_line, min(one.ref for one in before), step)
        for passage in after:
            passage.edited, passage.views = step, before[0].views
            passage.shown = all(one.shown for one in before)
            passage.is_brought_back = before[0].is_brought_back
        growth, last_line = len(lines_in(after)) - len(lines), before[-1].first_line
        if growth and last_line:
            for passage in self.passages:
                if passage.first_line and passage.first_line > last_line:
                    passage.first_line += growth
        run[at : at + len(before)] = after
        return before

    def _set_runs(self, runs: list[Run]) -> None:
        self.runs = sorted(filter(None, runs), key=lambda run: run[0].first_line or float("inf"))


def lines_in(run: Run) -> list[str]:
    lines = []
    for passage in run:
        lines += passage.lines
    return lines


def _cut(lines: list[str], first_line: int | None, ref: int, step: int) -> Run:
    run = []
    start = 0
    while start < len(lines):
        try:
            end = lines.index("", start + PASSAGE_LINES - 1, start + 2 * PASSAGE_LINES) + 1
        except ValueError:
            end = start + 2 * PASSAGE_LINES
        if (size := sum(map(len, lines[start:end]))) > PASSAGE_CHARACTERS:
            end = start + max((end - start) * PASSAGE_CHARACTERS // size, 1)
        elif len(lines) - end <= 2:
            end = len(lines)
        run.append(Passage(lines[start:end], first_line and first_line + start, ref, step))
        start = end
    return run


def _between(run: Run, start: int, end: int, whole: bool = False) -> Run:
    """The run's lines from `start` up to `end`, or with `whole`, the passages that hold any of them."""
    found = []
    for passage in run:
        if end <= 0 or end <= start:
            break
        length = len(passage.lines)
        if start < length:
            found.append(passage if whole else passage.part(start, end))
        start, end = start - length, end - length
    return found


def _overlap(run: Run, other: Run) -> Run:
    """The passages at the ends of `other` that repeat the ends of `run`, by too few lines for the two to be joined."""
    if run is other:
        return []
    mine, theirs = lines_in(run), lines_in(other)
    for count in range(SURE_MATCHES, 0, -1):
        for start, shared in ((0, mine[-count:]), (len(theirs) - count, mine[:count])):
            if theirs[start : start + count] == shared and sum(map(len, shared)) >= TELLING_LINE:
                return _between(other, start, start + count, whole=True)
    return []


def _lines_where(old: str, lines: list[str]) -> list[int]:
    """The lines on which `old` starts."""
    pieces = "\n".join(lines).split(old) if old.strip() else []
    starts, line = [], 0
    for piece in pieces[:-1]:
        line += piece.count("\n")
        starts.append(line)
        line += old.count("\n")
    return list(dict.fromkeys(starts))


def _place_of(listing: Listing, lines: list[str], first_line: int | None, slack: int) -> tuple[int, int] | None:
    """Which of `lines` the listing shows again: by their text where they can be matched, else by their numbers."""
    fresh = listing.lines
    by_number = listing.first_line - first_line if listing.first_line and first_line else None
    if by_number is not None and by_number >= 0 and _agree(lines[by_number:], fresh, len(fresh)):
        return by_number, by_number + len(fresh)
    counts, where = Counter(lines), dict(zip(lines, range(len(lines)), strict=True))
    matches = [
        (where[line], n)
        for n, line in enumerate(fresh)
        if counts.get(line) == 1
        and len(line) >= TELLING_LINE
        and _agree(lines[where[line] : where[line] + 3], fresh[n : n + 3])
    ]
    if matches:
        start, end = matches[0][0] - matches[0][1], matches[-1][0] - matches[-1][1] + len(fresh)
        likely = len(matches) >= min(SURE_MATCHES, len(lines) // 3, len(fresh) // 3)
        if start < end and (likely or (by_number is not None and abs(by_number - start) <= LINE_DRIFT)):
            return start, end
    if by_number is None or len(fresh) <= 2 * slack:
        return None
    return by_number + slack, by_number + len(fresh) - slack


def _agree(some: list[str], others: list[str], checked: int = 4) -> bool:
    """Whether two stretches begin with the same lines, and enough of them to mean it."""
    length = min(len(some), len(others), checked)
    return some[:length] == others[:length] and sum(map(len, some[:length])) >= TELLING_LINE
