"""Follows the files that a session reads and changes, and the signs of which it will edit next."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatch

from ppe_eval.base.words import STOP_WORDS
from ppe_eval.strategies.ppe import listings, shell
from ppe_eval.strategies.ppe.known_file import NEVER, KnownFile, Passage, lines_in, words_in
from ppe_eval.strategies.ppe.listings import Reading
from ppe_eval.strategies.ppe.outcomes import Outcome
from ppe_eval.text.actions import action_of
from ppe_eval.trace.events import Event, ToolCall

MOST_FILES = 48  # the least recently touched are forgotten; recall still has them
LARGEST_FILE = 400_000  # characters
SCANNED = 8_000  # characters of a message that are searched for signs
LONGEST_PATH = 300
LINE_MEMORY = 12  # steps for which a line number in output is a sign
SHORTEST_TOPIC = 4  # letters
# How much a word counts as a topic, by where it was met, and the steps after which it counts half.
TOPIC_WEIGHTS = {"said": 0.5, "asked": 0.8, "planned": 0.9, "sought": 1.0, "changed": 0.7, "removed": 0.6}
WORD_HALF_LIFE, SYMBOL_HALF_LIFE = 2, 12
HALF_LIVES_KEPT = 5

_UNCHANGED = re.compile(r".{0,200}\b(?:unchanged|not (?:been )?(?:changed|modified))\b.{0,300}\s*\Z", re.IGNORECASE)
_MISMATCH = re.compile(r"not found|failed to find|could not find|no match|did not appear|modified since", re.I)
_ONLY_LOOKS = re.compile(r"plan_?mode|question|user_input|recall$|diagnostics", re.IGNORECASE)
_COLLECTS_OUTPUT = re.compile(r"stdin|(?:bash|shell)_?output", re.IGNORECASE)  # of a command already judged
_LINE_NUMBER = re.compile(r"(?![\w/-]|\.\w)(?:[:(](\d{1,6}))?")
_PATH_BACKWARDS = re.compile(r"[\w./@+\[\]-]*")


@dataclass
class Workspace:
    files: dict[str, KnownFile] = field(default_factory=dict)  # by path, the most recently touched last
    folder: str = ""  # where relative paths start, if a call has said
    step: int = 0
    last: dict[str, int] = field(default_factory=dict)  # the step of the latest turn, and of each kind of action
    formatted: dict[str, int] = field(default_factory=dict)  # the step at which each formatter last ran
    topics: dict[str, tuple[float, int, int]] = field(default_factory=dict)  # a word's weight, when, and half-life

    def see_message(self, event: Event, ref: int) -> None:
        if event.is_human:
            self.last["turn"] = self.step
            self._notice("asked", event.text)
        elif readings := listings.attached(event.text[:LARGEST_FILE]):
            self._take_in(readings, "read", ref)
        else:
            self._notice("reported", event.text)

    def see_reply(self, event: Event) -> None:
        self.step += 1
        if not self.step % (WORD_HALF_LIFE * HALF_LIVES_KEPT):
            topics = self.topics.items()
            self.topics = {word: met for word, met in topics if self.step - met[1] < met[2] * HALF_LIVES_KEPT}
        self._notice("said", event.text)
        for call in event.calls:
            action = action_of(call)
            self.last[action.kind] = self.step
            if action.kind == "plan" or (action.kind == "edit" and "plan" in action.paths[0].lower()):
                self._notice("planned", call.plain_text)
            elif action.kind in ("search", "command"):
                self._notice("sought", action.command or call.plain_text)

    def see_result(self, outcome: Outcome, ref: int) -> list[tuple[KnownFile, Passage]]:
        """Returns the passages that the call quoted."""
        call, action, result, ending, surely_writes = outcome
        output = result.text[:LARGEST_FILE]
        if isinstance(folder := call.arguments_object.get("workdir"), str):
            self.folder = folder
        if action.kind == "edit":
            return self._see_edits(outcome, ref)
        if action.kind == "read" and ending == "done" and (readings := self._readings(outcome, output)):
            self._take_in(readings, "read", ref)
            return []
        if ending == "failed":
            self.last["failure"] = self.step
        self._notice("failed" if ending == "failed" else "found" if action.kind == "search" else "reported", output)
        if action.command:
            self._take_in(listings.diffed(action.command, output), "diffed", ref)
            self._forget_changed(shell.changes_by(action.command))
        elif action.kind in ("other", "delegate") and not _only_looks(call):
            # A tool that we do not know may change any file that it names.
            names_no_file = surely_writes and "." not in call.plain_text
            report = "" if _COLLECTS_OUTPUT.search(call.name) else output[:SCANNED]
            changed = self.files.values() if names_no_file else self.named_in(f"{call.plain_text}\n{report}")
            for file in changed:
                file.forget(self.step)
        return []

    def forget(self, places: Iterable[str]) -> None:
        """Drop the text of the files at or under these paths or globs."""
        for place in places:
            place = posixpath.normpath(place.replace("\\", "/")).strip("/").replace("../", "")
            for file in self.files.values():
                path = f"/{file.path}/"
                is_same = f"/{place}/" in path or f"/{place}/".endswith(path)
                if place == "." or is_same or ("*" in place and fnmatch(path, f"*/{place}/*")):
                    file.forget(self.step)

    def named_in(self, text: str) -> dict[KnownFile, list[int]]:
        """The files whose paths are in `text`, each with the line numbers given after it."""
        found: dict[KnownFile, list[int]] = {}
        for file in [file for file in self.files.values() if file.name in text]:
            end = 0
            while (start := text.find(file.name, end)) >= 0:
                end = start + len(file.name)
                after = _LINE_NUMBER.match(text, end)
                before = _PATH_BACKWARDS.match(text[max(start - LONGEST_PATH, 0) : start][::-1])
                if after and before and _same_place(before[0][::-1] + file.name, file.path):
                    found.setdefault(file, []).extend([int(after[1])] if after[1] else [])
        return found

    def _readings(self, outcome: Outcome, output: str) -> list[Reading]:
        call, action = outcome.call, outcome.action
        if action.command:
            return listings.read_by_shell(action.command, output)
        if not action.paths:
            return []
        if _UNCHANGED.match(output):  # the tool points back at an earlier read, which may have left the view
            self._file_at(action.paths[0]).wanted_again = self.step
            return []
        return listings.read_by_tool(action.paths[0], call.arguments_object, output)

    def _take_in(self, readings: list[Reading], sign: str, ref: int) -> None:
        for path, found, whole in readings:
            file = self._file_at(path)
            file.last[sign] = self.step
            file.read(found, whole, ref, self.step)

    def _see_edits(self, outcome: Outcome, ref: int) -> list[tuple[KnownFile, Passage]]:
        _, action, result, ending, _ = outcome
        # A failed edit changed nothing. But if it quoted the text that we know, then that text is out of date.
        is_unchanged = ending == "failed" and len(action.paths) == 1
        if is_unchanged and _MISMATCH.search(result.text, 0, SCANNED):
            known = "\n".join(lines_in(self._file_at(action.paths[0]).passages))
            is_unchanged = not all(edit.old and edit.old in known for edit in action.edits)
        quoted = []
        for edit in action.edits:
            file = self._file_at(edit.path)
            file.last["edit" if ending == "done" else "refused"] = self.step
            file.edits += 1
            if ending == "done" and len(edit.new) <= LARGEST_FILE:
                quoted += [(file, passage) for passage in file.apply(edit, ref, self.step)]
            elif not is_unchanged:
                file.forget(self.step)
            if edit.old:
                before, after = set(words_in(edit.old[:SCANNED])), set(words_in(edit.new[:SCANNED]))
                self._add_topics(before | after, "changed")
                self._add_topics(before - after, "removed")
        if ending == "done" and len(action.paths) == 1 and (snippet := listings.numbered_listings(result.text)):
            file.read(snippet, False, ref, self.step)
        if action.command:
            self._forget_changed(shell.changes_by(action.command))
        return quoted

    def _forget_changed(self, changes: shell.Changes) -> None:
        changed = self.files.values() if changes.anything else self.named_in(changes.naming)
        for file in changed:
            file.forget(self.step)
        self.forget(changes.places)
        # Run a second time, a formatter changes only what was written since the first.
        for file in self.named_in(changes.formatting):
            file.forget_written_since(file.formatted)
            file.formatted = self.step
        for formatter in changes.formatters:
            for file in self.files.values():
                file.forget_written_since(self.formatted.get(formatter, NEVER))
            self.formatted[formatter] = self.step
        if changes.anything:
            self.formatted.clear()

    def _file_at(self, path: str) -> KnownFile:
        """The file at `path`, however the session spells it, as the most recently touched."""
        path = posixpath.normpath(posixpath.join(self.folder, path.replace("\\", "/")))
        if path not in self.files:
            name = path.rpartition("/")[2]
            alike = [file for file in self.files.values() if file.name == name and _same_place(path, file.path)]
            if len(alike) == 1 and "/" in min(path, alike[0].path, key=len):
                path = alike[0].path
            else:  # it may be any of them, so what is known of them may be about to go stale
                for file in alike:
                    file.forget(self.step)
        file = self.files[path] = self.files.pop(path) if path in self.files else KnownFile(path)
        if len(self.files) > MOST_FILES:
            del self.files[next(iter(self.files))]
        return file

    def _notice(self, sign: str, text: str) -> None:
        if not (text := text[:SCANNED]):
            return
        if sign in TOPIC_WEIGHTS:
            self._add_topics(set(words_in(text)), sign)
        if sign in ("said", "asked", "planned"):  # `ReflectSection` points at reflect_section.ts as its path does
            stems = set(words_in(text.lower().replace("_", "")))
            for file in self.files.values():
                if file.stem in stems:
                    file.last["hinted"] = self.step
        for file, lines in self.named_in(text).items():
            file.last[sign] = self.step
            if lines:
                recent = {line: step for line, step in file.lines_named.items() if self.step - step < LINE_MEMORY}
                file.lines_named = recent | dict.fromkeys(lines, self.step)

    def _add_topics(self, words: set[str], sign: str) -> None:
        topics, step, weight = self.topics, self.step, TOPIC_WEIGHTS[sign]
        for word in words - STOP_WORDS:
            if met := topics.get(word):
                topics[word] = weight + met[0] * met[2] / (met[2] + step - met[1]) / 2, step, met[2]
            elif len(word) >= SHORTEST_TOPIC and not word.isdigit():
                is_symbol = "_" in word or not (word[1:].islower() or word.isupper())
                topics[word] = weight, step, SYMBOL_HALF_LIFE if is_symbol else WORD_HALF_LIFE


def _only_looks(call: ToolCall) -> bool:
    return bool(_ONLY_LOOKS.search(call.name)) or call.arguments_object.get("subagent_type") in ("Explore", "Plan")


def _same_place(one: str, other: str) -> bool:
    one = one.removeprefix("./").replace("../", "")
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")
