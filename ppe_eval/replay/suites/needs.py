"""The quotes and names that an action needs, and those that a text holds.

None of this uses the engine's own finders in `text/`: a strategy must not win by sharing the scorer's patterns.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ppe_eval.trace.events import ToolCall

Lines = tuple[str, ...]
RUN_LINES = 3  # a quote is checked in overlapping runs of this many lines, so scattered lines do not pass
SHORTEST_RUN = 20  # letters and digits: `}` or `return nil` could have come from anywhere
SHORTEST_NAME = 6
LONGEST_NAME = 300

OLD_TEXT_KEYS = {"old_string", "oldString", "old_str", "oldText", "old_text", "search"}
# Their values come from a tool's definition or from the harness, not from the history.
_SETTING_KEYS = {"output_mode", "status", "subagent_type", "sandbox_permissions", "workdir", "cwd", "action", "mode"}
_HARNESS_NAMES = {"dev/null", "apply_patch", "exec_command", "write_stdin", "update_plan", "in_progress", "session_id"}
_HARNESS_NAMES |= {"yield_time_ms", "max_output_tokens", "sandbox_permissions", "require_escalated", "prefix_rule"}

# A line's margin: a search hit's `path:12:`, a listing's line number, a diff's sign, and indentation.
_MARGIN = re.compile(r"^(?:[\w./@-]{1,300}?\.\w+[:-](?=\d+[:-]))?(?:[ \t+-]|\d++(?:[→\t:|-]| [ |]|$))*+", re.MULTILINE)
_PATCH_START = "*** Begin Patch"
_ESCAPE = re.compile(r"\\(.)")
_WINDOWS_PATH = re.compile(r"(?<![\w.@:\\-])[\w.@:-]*+(?:\\++[\w.@-]++)++")
_WORD = re.compile(r"[\w./@-]+")
_PUNCTUATION_TO_SPACES = bytes(byte if byte > 127 or _WORD.match(chr(byte)) else ord(" ") for byte in range(256))
_PART = re.compile(r"\w+")
_SYMBOL = re.compile(r"[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]")
_HEX_ID = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,}")
_FILE = re.compile(
    r"\w\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|kt|swift|[ch]|cpp|hpp|cs|php|sh|sql|md|mdx|txt|jsonl?|ya?ml|toml|xml|html"
    r"|s?css|vue|svelte|lock|mod|ini|cfg|csv|ps1|proto|tf)$"
)


def bare_lines(text: str) -> list[str]:
    """The lines that are not blank, without their margins."""
    return list(filter(None, map(str.strip, _MARGIN.sub("", unescaped(text)).split("\n"))))


def runs_in(lines: list[str]) -> Iterator[Lines]:
    """Every run of neighbouring lines that a quote could be checked by."""
    for length in range(1, RUN_LINES + 1):
        yield from runs_of(lines, length)


def quotes_needed(call: ToolCall) -> Iterator[list[Lines]]:
    """For each text that the call must repeat exactly, the runs of lines to look for."""
    old_texts = [text for key, text in arguments_of(call.arguments) if key in OLD_TEXT_KEYS]
    for text in old_texts or _patch_contexts(call.plain_text):
        lines = bare_lines(text)
        runs = runs_of(lines, min(len(lines), RUN_LINES)) if lines else ()
        yield [run for run in dict.fromkeys(runs) if is_distinctive(run)]


def names_needed(call: ToolCall, cwd: str | None) -> Iterator[str]:
    """The paths, symbols and ids in a call. A path counts by its last two parts below the working folder."""
    values = (text for key, text in arguments_of(call.arguments) if key not in _SETTING_KEYS)
    text = _with_slashes(unescaped("\n".join(values)))
    if folder := _with_slashes(cwd or "").rstrip("/"):
        text = re.sub(rf"{re.escape(folder)}(?![\w.-])", ".", text)
    for word in dict.fromkeys(_WORD.findall(text)):
        if SHORTEST_NAME <= len(word) <= LONGEST_NAME:
            yield from _names_of(word)


def names_in(text: str) -> set[str]:
    """All that could be a needed name in `text`."""
    # Most of a text is short words and repeats, which are far quicker to drop without a pattern.
    pieces = _with_slashes(unescaped(text)).encode(errors="replace").translate(_PUNCTUATION_TO_SPACES).split()
    words = _WORD.findall(b" ".join([piece for piece in set(pieces) if len(piece) >= SHORTEST_NAME]).decode())
    return set().union(*[_forms_of(word) for word in words if SHORTEST_NAME <= len(word) <= LONGEST_NAME])


def runs_of(lines: list[str], length: int) -> Iterator[Lines]:
    return zip(*(lines[start:] for start in range(length)), strict=False)


def is_distinctive(run: Lines) -> bool:
    """Long enough, and not a lone name, which a bare list of names would hold."""
    return sum(map(str.isalnum, "".join(run))) >= SHORTEST_RUN and not all(map(_WORD.fullmatch, run))


def arguments_of(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from arguments_of(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from arguments_of(item, key)


def unescaped(text: str) -> str:
    """A patch inside a script's string literal has its line ends escaped."""
    if _PATCH_START + "\\n" not in text:
        return text
    return _ESCAPE.sub(lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), text)


def _with_slashes(text: str) -> str:
    """Windows paths written as others are. Elsewhere a backslash is an escape, and stays."""

    def convert(match: re.Match[str]) -> str:
        is_path = match[0][1:3] == ":\\" or _FILE.search(match[0])
        return match[0].replace("\\", "/") if is_path else match[0]

    if "\\" not in text:
        return text
    return "\n".join([_WINDOWS_PATH.sub(convert, line) if "\\" in line else line for line in text.split("\n")])


def _patch_contexts(text: str) -> Iterator[str]:
    """The text that each hunk of a patch expects to find."""
    hunk: list[str] = []
    updating = False
    if _PATCH_START not in text:
        return
    for line in unescaped(text).split("\n"):
        if line.startswith(("*** ", "@@")):
            yield "\n".join(hunk)
            hunk = []
            updating = line.startswith(("*** Update File", "*** Move to")) or (updating and line.startswith("@@"))
        elif updating and not line.startswith("+"):
            hunk.append(line[1:])


def _path_parts(word: str) -> list[str]:
    return [part for part in word.rstrip(".-").split("/") if part.strip(".")]


@lru_cache(maxsize=100_000)
def _names_of(word: str) -> tuple[str, ...]:
    parts = _path_parts(word)
    if parts and (_FILE.search(parts[-1]) or word.count("/") > 1):
        names = ["/".join(parts[-2:])]
    else:
        names = [part for part in _PART.findall(word) if _SYMBOL.search(part) or _HEX_ID.fullmatch(part)]
    return tuple(name for name in names if len(name) >= SHORTEST_NAME and name not in _HARNESS_NAMES)


@lru_cache(maxsize=100_000)
def _forms_of(word: str) -> tuple[str, ...]:
    parts = _path_parts(word)
    return (*parts, *map("/".join, pairwise(parts)), *_PART.findall(word))
