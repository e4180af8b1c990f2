"""Tells what a person wrote from what they pasted, and cuts prose into sentences."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

Line = Literal["blank", "prose", "unsure", "pasted"]

LOOKED_AT = 400  # characters of a line that decide its kind
MAX_SENTENCE = 600  # longer runs without a full stop are cut at a comma or a space
_WRAPPED_LINE = 55  # characters from which a line may have been broken by an editor
_LEAST_PLAIN_SHARE = 0.4  # of a line's words: with fewer plain ones it is output
_LONG_LINE = 100  # characters
_FEW_WORDS = 3

_FENCE = re.compile(r"\s{0,8}(`{3,}|~{3,})[^`]*$")
_OPENING_TAG = re.compile(r"\s*<([a-zA-Z][\w-]*)(?:\s[^<>]*)?>\s*$")
TAG = re.compile(r"</?([a-zA-Z][\w-]*)(?:\s[^<>]{0,200})?>")
# People mark their own words with any tag, so only those that name output or build a page set text aside.
_PASTED_TAG = re.compile(
    r".*(?:out(?:put)?|err(?:or)?|logs?|result|response|trace|file|doc(?:ument)?|contents?|quote|mail|code|data|example)"
    r"|html|head|body|div|span|p|a|ul|li|h\d|table|t[rdh]|pre|script|style|svg|details|summary|button|label|form"
)
_TABLE_ROW = re.compile(r"\s*\|(.*\|.*)\|\s*$")
_MACHINE_LINE = re.compile(
    r"""\s*(?:
      [>$%❯➜⏺⎿│├└╭╰┃✓✔✗✘×●•]{1,3}\s(?<!•\s) | [|{}\]] | </?[a-zA-Z!][^<>]*>
    | //|/\*|\*/|\#!|@@|\+\+\+\s|---\s\S|\+\s{2,}|\+\w
    | \[?\d{4}[-/]\d\d[-/]\d\d[T\s]\d | \[?\d\d:\d\d:\d\d | \d+\s*[→|\t] | \[[\w:./ -]{3,}\]\s | \[\s*[{"\d]
    | (?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAIL|FAILED|PASS|PASSED|E)\b(?:\s{2,}|\s\[|\s\S+[:./]\S|\s[a-z])
    | (?:npm|yarn|pnpm)\s(?:WARN|ERR|warn|err|notice)
    | (?:error|warning|fatal|hint|remote|panic|help)(?:\[\w+\]|\s\w+\d+)?:\s
    | [\w.]*(?:Error|Exception|Warning):\s | Traceback\s\( | File\s".*",\sline | at\s\S+\s\(.*:\d | at\s\S+:\d
    | [\w./\\@-]+\.\w+[:(]\d+[:,)-] | diff\s--git | index\s[0-9a-f]{6} | commit\s[0-9a-f]{7} | (?:Author|Date):\s{1,3}\S
    | "[\w$@ /.-]+":\s | [A-Z][A-Z0-9_]+=\S | \w+=\S+\s\w+= | [\w.-]+@[\w.-]+:\S*[$\#]\s | [-d][rwx-]{9} | [=_*-]{5,}
    | (?:def|class|func|fn|function|const|let|var|import|from|export|package|return)\s.*(?:[;{(]|\):|\s=\s.*|["'];?)\s*$
    )""",
    re.VERBOSE,
)
_INLINE_CODE = re.compile(r"`[^`]*`|https?://\S+")
_PLAIN_WORD = re.compile(r"""(?<!\S)[("'*_]{0,2}[^\W\d_]+(?:['’-][^\W\d_]+)*[)"'*_,.:;!?…]{0,4}(?!\S)""")
_UNSPACED = re.compile(r"[\u0900-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_BULLET = re.compile(r"\s*(?:[-*+•]\s+(?:\[.\]\s+)?|\(?\d{1,3}[.)]\s+|#{1,6}\s+)")
_SENTENCE_END = re.compile(r"""`[^`\n]{0,200}`|(?P<end>[.!?…]{1,9}["')*_]{0,3}(?=\s)|[。！？।])""")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|cf|approx|incl|esp|z\.b|bzw|mr|mrs|dr)\.$", re.IGNORECASE)


def split_pasted(text: str) -> list[tuple[bool, str]]:
    """Cut a message into runs, each marked True if it is pasted output. Joined, they give the message back."""
    lines = text.split("\n")
    ended = [line + "\n" for line in lines[:-1]] + lines[-1:]
    runs = groupby(zip(_pasted_flags(lines), ended, strict=True), key=lambda pair: pair[0])
    return [(pasted, part) for pasted, run in runs if (part := "".join(line for _, line in run))]


def _pasted_flags(lines: list[str]) -> list[bool]:
    flags: list[bool] = []
    kinds = list(_line_kinds(lines))
    has_output = "pasted" in kinds
    for is_blank, run in groupby(kinds, key=lambda kind: kind == "blank"):
        paragraph = list(run)
        own = lines[len(flags) : len(flags) + len(paragraph)]
        if is_blank:
            flags += [bool(flags) and flags[-1]] * len(own)
        elif has_output and all(line.startswith("  ") and not _BULLET.match(line) for line in own):
            flags += [True] * len(own)  # programs indent their messages; people seldom do
        else:
            flags += _paragraph_flags(paragraph)
    return flags


def _paragraph_flags(kinds: list[Line]) -> list[bool]:
    """Output often holds a line of English, so all between a paragraph's first and last pasted line is pasted."""
    pasted = [n for n, kind in enumerate(kinds) if kind == "pasted"]
    if len(pasted) + kinds.count("unsure") / 2 <= kinds.count("prose") / 2 or not pasted:
        no_prose = len(kinds) > 3 and kinds.count("prose") < len(kinds) / 5
        return [kind == "pasted" or (no_prose and kind == "unsure") for kind in kinds]
    return [pasted[0] <= n <= pasted[-1] or (kind == "unsure" and len(pasted) > 1) for n, kind in enumerate(kinds)]


def _line_kinds(lines: list[str]) -> Iterator[Line]:
    last_closings = {line.strip(): n for n, line in enumerate(lines) if line[:1] in "<`~ "}
    closing = ""
    for n, line in enumerate(lines):
        if closing:
            closing = "" if line.strip() == closing else closing
            yield "pasted"
        elif (opened := _closing_of(line[:LOOKED_AT])) and last_closings.get(opened, -1) > n:
            closing = opened
            yield "pasted"
        else:
            yield _kind_of(line[:LOOKED_AT])


def _closing_of(line: str) -> str:
    if fence := _FENCE.match(line):
        return fence[1]
    tag = _OPENING_TAG.match(line)
    return f"</{tag[1]}>" if tag and _PASTED_TAG.fullmatch(tag[1].lower()) else ""


def _without_markup(line: str) -> str:
    """The words of a table's row, or of a line in a person's own tags."""
    if row := _TABLE_ROW.match(line):
        return " ".join(row[1].replace("|", " ").strip(" :-").split())
    tag = TAG.match(line.lstrip())
    return TAG.sub("", line).strip() if tag and not _PASTED_TAG.fullmatch(tag[1].lower()) else line


def _kind_of(line: str) -> Line:
    line = _without_markup(line)
    if not line.strip():
        return "blank"
    if _MACHINE_LINE.match(line) or _FENCE.match(line):
        return "pasted"
    bullet = _BULLET.match(line)
    body = _INLINE_CODE.sub("it", line[bullet.end() :] if bullet else line).strip()
    if not body.isascii() and len(_UNSPACED.findall(body)) > len(body) / 4:
        return "prose"
    words, plain = len(body.split()), len(_PLAIN_WORD.findall(body))
    is_mostly_symbols = plain < words * _LEAST_PLAIN_SHARE and (words > _FEW_WORDS or len(body) > _LONG_LINE)
    if body.endswith(("{", ");", "},")) or (is_mostly_symbols and not bullet):
        return "pasted"
    indented = line.startswith(("    ", "\t")) and not bullet
    return "prose" if plain >= _FEW_WORDS and not indented and "   " not in body else "unsure"


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends, without list markers. A line break ends one, unless it only wraps."""
    for start, end in _passages(text):
        is_row = text.startswith("|", start)  # one cell often gives the subject of the next
        for mark in _SENTENCE_END.finditer(text, start, end):
            if mark["end"] and not is_row and not _ABBREVIATION.search(text[max(start, mark.end() - 8) : mark.end()]):
                yield from _trimmed(text, start, mark.end())
                start = mark.end()
        yield from _trimmed(text, start, end)


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _passages(text: str) -> Iterator[tuple[int, int]]:
    start = position = 0
    previous = ""
    for line in text.split("\n"):
        wraps = len(previous) > _WRAPPED_LINE and previous[-1] not in ".!?:" and line.lstrip()[:1].islower()
        if not wraps:
            yield start, max(start, position - 1)
            bullet = _BULLET.match(line[:LOOKED_AT])
            start = position + (bullet.end() if bullet else 0)
        position += len(line) + 1
        previous = line.rstrip()
    yield start, len(text)


def _trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > MAX_SENTENCE:
            half, limit = start + MAX_SENTENCE // 2, start + MAX_SENTENCE
            stop = text.rfind(", ", half, limit) + 1 or text.rfind(" ", half, limit) + 1 or limit
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop
