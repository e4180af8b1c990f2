"""Text and queries made fit for SQLite's FTS5: any punctuation, names in camel case, scripts without spaces."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable

from ppe_eval.base.words import STOP_WORDS
from ppe_eval.trace.tokens import well_formed

TOKENIZER = "porter unicode61 remove_diacritics 2"
MAX_WORDS = 64
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"  # Thai, Lao, CJK
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_HAS_HUMP = re.compile(r"[A-Z](?<=[a-z0-9][A-Z])")
_HUMPED = re.compile(r"\b\w*?[a-z0-9][A-Z]\w*")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LONGEST_NAME = 80  # anything longer is data, such as base64


def searchable(text: str) -> str:
    """`text` as it is indexed: each unspaced character is a word, and a camel-case name is also there in parts."""
    text = _plain_letters(text)
    if not _HAS_HUMP.search(text):
        return _spaced(text)
    parts = [_HUMP.sub(" ", name) for name in _HUMPED.findall(text) if len(name) <= _LONGEST_NAME]
    return " ".join([_spaced(text), *parts])


def _plain_letters(text: str) -> str:
    """Full-width letters, half-width kana, ligatures and the like become their ordinary forms."""
    return unicodedata.normalize("NFKC", text)


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", well_formed(text))


def phrase(text: str) -> str:
    """An expression for the words of `text` in order, in which nothing is query syntax."""
    return '"' + _spaced(" ".join(_WORD.findall(_plain_letters(text)))) + '"'


def name_words(name: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", _plain_letters(name)))


def words_of(query: str) -> list[str]:
    """The query's words, without those that say nothing. A path or a dotted number also counts as a whole."""
    words: list[str] = []
    for chunk in _plain_letters(query).split():
        found = _WORD.findall(chunk)
        if len(found) > 1 and not _UNSPACED_RUN.search(chunk) and not re.search("['’]", chunk):
            words.append(chunk.lower())
        words += [form.lower() for word in found for form in _forms(word)]
    return list(dict.fromkeys([word for word in words if word not in STOP_WORDS] or words))[:MAX_WORDS]


def _forms(word: str) -> list[str]:
    if _UNSPACED_RUN.match(word):
        return [word[n : n + 2] for n in range(max(len(word) - 1, 1))]
    parts = _HUMP.split(word)
    return [word, *parts] if len(parts) > 1 and len(word) <= _LONGEST_NAME else [word]


def in_memory() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)


class TextTable:
    """A fixed list of texts, searched by position."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._database = in_memory()
        self._database.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='{TOKENIZER}')")
        self._database.execute("BEGIN")
        self._database.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(map(searchable, texts)))
        self._database.execute("COMMIT")

    def matching(self, expression: str) -> list[int]:
        return [row for (row,) in self._database.execute("SELECT rowid FROM texts(?)", [expression])]

    def scores(self, expression: str) -> dict[int, float]:
        """The BM25 score of each text that matches."""
        return dict(self._database.execute("SELECT rowid, -rank FROM texts(?)", [expression]))

    def __del__(self) -> None:
        self._database.close()
