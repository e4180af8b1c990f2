"""The files that a session has met and the symbols in them: exact spellings, which an agent cannot guess again."""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from ppe_eval.strategies.ppe.known_file import words_in
from ppe_eval.strategies.ppe.outcomes import Outcome
from ppe_eval.text.names import splitter
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, ref_tag
from ppe_eval.trace.tokens import head

HEADING = "[Files met lately, and names that were seen in them or in output]"
OUTPUT = "in "  # opens the home of a symbol that no file is known for
MOST_NAMES = 3_000
SCANNED = 60_000  # characters of one text
HALF_LIFE = 24  # steps
REBASED_AFTER = 100 * HALF_LIFE
# How much a sighting counts.
WRITTEN, DEFINED, READ, LISTED, PRINTED = 4.0, 2.0, 1.0, 2.5, 1.5
FEW = 12  # in a longer list, each counts for less
CHARACTERS_PER_TOKEN = 3.7

_path_words_in = splitter(string.ascii_letters + string.digits + "_./@~+-")
_SYMBOL = re.compile(r"(?=.*(?:[a-z][A-Z]|[A-Za-z]_[A-Za-z]))(?!.*\d.*\d.*\d)[A-Za-z_]\w{5,59}")
_HUMP = re.compile(r"[a-z\d][A-Z]")
_PATH = re.compile(r"(?!//|www\.|\d+/|(?:.*/)?(?:dist|node_modules)/)(?:[\w.@~+-]*/){1,20}[\w.@+-]*\w\.[a-z]{1,6}")
_DEFINITION = re.compile(
    r"(?:func|def|class|type|const|function|interface|struct|enum|fn|trait) (?:\([^()\n]{1,80}\) )?([A-Za-z_]\w{5,59})"
)


@dataclass
class Names:
    """A name's score grows with each sighting, by more for a later one, so that old scores never need lowering."""

    scores: dict[str, float] = field(default_factory=dict)
    homes: dict[str, str] = field(default_factory=dict)  # the file that a symbol was seen in; a path has none
    base_step: int = 0

    def see_result(self, outcome: Outcome, ref: int, step: int) -> None:
        action, output = outcome.action, outcome.result.text[:SCANNED]
        if outcome.ending == "done" and action.kind == "edit":
            for edit in action.edits:
                self._note(_symbols_in(edit.new[:SCANNED]), WRITTEN, step, edit.path)
        elif outcome.ending == "done" and action.kind == "read" and len(action.paths) == 1:
            self._note(_symbols_in(output), READ, step, action.paths[0])
            defined = filter(_is_symbol, dict.fromkeys(_DEFINITION.findall(output)))
            self._note(defined, DEFINED, step, action.paths[0], is_surely_home=True)
        else:
            self.see_text(output, ref, step)
        self._note(action.paths, WRITTEN, step)

    def see_text(self, text: str, ref: int, step: int) -> None:
        text = text[:SCANNED].replace("\\n", " ").replace("\\t", " ")  # or JSON's escapes would join the words
        paths, symbols = _paths_in(text), _symbols_in(text)
        self._note(paths, LISTED * min(FEW / (len(paths) + 1), 1) ** 0.5, step)
        self._note(symbols, PRINTED * min(FEW / (len(symbols) + 1), 1) ** 0.5, step, f"{OUTPUT}{ref_tag(ref)}")

    def _note(
        self, names: Iterable[str], weight: float, step: int, home: str = "", is_surely_home: bool = False
    ) -> None:
        if len(self.scores) > MOST_NAMES or step - self.base_step > REBASED_AFTER:
            self._keep_the_best(step)
        scores, weight = self.scores, weight * 2 ** ((step - self.base_step) / HALF_LIFE)
        for name in names:
            scores[name] = scores.get(name, 0.0) + weight
            if home and (is_surely_home or self.homes.get(name, OUTPUT).startswith(OUTPUT)):
                self.homes[name] = home

    def _keep_the_best(self, step: int) -> None:
        scale, self.base_step = 2 ** ((self.base_step - step) / HALF_LIFE), step
        self.scores = {name: self.scores[name] * scale for name in self._best()[: MOST_NAMES // 2]}
        self.homes = {name: home for name, home in self.homes.items() if name in self.scores}

    def _best(self) -> list[str]:
        return sorted(self.scores, key=self.scores.__getitem__, reverse=True)

    def written(self, messages: list[Message], also_shown: str, tokens: int) -> str:
        """The best names that neither the messages nor `also_shown` hold, within `tokens`."""
        if tokens <= 0:
            return ""
        shown = _spellings(also_shown).union(*(message.event.derived(_spellings_of) for message in messages))
        by_file: dict[str, list[str]] = {}
        room = tokens * CHARACTERS_PER_TOKEN - len(HEADING)
        for name in self._best():
            home = self.homes.get(name, "")
            if (name if home else _last_parts(name)) in shown:
                continue
            if (path := home or name) not in by_file:
                room -= len(_last_parts(path)) + 8
            room -= len(name) + 2 if home else 0
            if room < 0:
                break
            by_file.setdefault(path, []).extend([name] if home else [])
            shown.add(name if home else _last_parts(name))
        lines, folders = [], set()
        for path in sorted(by_file):
            folder = path.rpartition("/")[0]
            is_known = (folder in folders or _last_parts(path) in also_shown) and path.count("/") > 2
            label = f"…/{_last_parts(path)}" if is_known else path
            lines.append(f"{label}: {', '.join(by_file[path])}" if by_file[path] else label)
            folders.add(folder)
        text = "\n".join([HEADING, *lines])
        return head(text + "\n", tokens).rpartition("\n")[0].removesuffix(HEADING)


def _symbols_in(text: str) -> list[str]:
    return list(filter(_is_symbol, dict.fromkeys(words_in(text))))


def _paths_in(text: str) -> list[str]:
    words = [word for word in _path_words_in(text) if "/" in word] if "/" in text else []
    return list(filter(None, map(_path_in, dict.fromkeys(words))))


@lru_cache(maxsize=50_000)
def _is_symbol(word: str) -> bool:
    """Words joined by case or by underscores. Encoded data changes case far more often."""
    return bool(_SYMBOL.fullmatch(word)) and len(_HUMP.findall(word)) * 4 <= len(word)


@lru_cache(maxsize=50_000)
def _path_in(word: str) -> str:
    match = _PATH.match(word.lstrip("+-")[:300])
    return re.sub(r"^[.ab]/", "", match[0]) if match and not word[match.end() :][:1].isalnum() else ""


def _last_parts(path: str) -> str:
    return "/".join(path.split("/")[-2:])


def _spellings(text: str) -> set[str]:
    return {*_symbols_in(text), *map(_last_parts, _paths_in(text))}


def _spellings_of(event: Event) -> set[str]:
    return _spellings(event.plain_text)
