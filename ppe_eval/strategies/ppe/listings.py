"""Finds the text of files in tool output, without line numbers or the harness's wrapping."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from ppe_eval.strategies.ppe.shell import Print, prints_of

_NUMBERED = re.compile(r"^ {0,8}(\d{1,7})(?:→|\t|\| ?| \| ?|: |$)(.*)", re.MULTILINE)
_SHELL_HEADER = re.compile(
    r"(?:Command: (?:.*\n){1,200}?(?=Chunk ID))?"
    r"(Script .*\n)?(?:(?:Chunk ID|Wall time|Process|Original token|Exit code|Total output).*\n)+Output:\n?(?(1)\n?)"
    r"(?:(?:Warning: truncated|Total output lines).*\n+)*"
)
_ELISION = re.compile(r"^.*(?:…\d+ \w+ truncated…|\[\.\.\. .{0,60}(?:truncated|omitted).{0,60}\]).*$", re.MULTILINE)
_NOT_TEXT = re.compile(
    r"\s*(?:(?:cat|sed|head|nl|bash|zsh|sh): |error\b|\[(?:image|media)|<(?:system-reminder|persisted|tool_use_error)"
    r"|.{0,200}(?:no such file|not found|does not exist|permission denied|is a directory).{0,200}\s*\Z)",
    re.IGNORECASE,
)
_FOOTER = re.compile(r"\n\n(?:<system-reminder>|\[Showing lines|\[\d+ more lines)")
_ATTACHED = re.compile(r"\[(file|edited_text_file) (.+)\]\n")  # as Claude Code's logs are imported
_GIT_DIFF = re.compile(r"\bgit (?:--no-pager )?diff\b([^\n;&|]*)")
_NOT_THE_WORK_TREE = re.compile(r"\w\.\.|--cached|--staged|--no-index| -R\b|-words?\b")
_DIFFED_FILE = re.compile(r"^\+\+\+ (?:b/)?(.+)$", re.MULTILINE)
_HUNK = re.compile(r"^@@ -\S+ \+(\d{1,7})(?:,(\d{1,7}))? @@.*\n((?:(?:[ +\\-].*)?\n)*)", re.MULTILINE)
_PARTIAL_KEYS = ("offset", "limit", "view_range", "start_line", "end_line", "line_range")
UNNUMBERED_LINES = 6  # a numbered listing may come with this many lines of the harness's own


class Listing(NamedTuple):
    """Neighbouring lines of a file."""

    lines: list[str]
    first_line: int | None


class Reading(NamedTuple):
    """What one piece of output shows of one file."""

    path: str
    listings: list[Listing]
    whole: bool  # whether it replaces all that was known of the file


def shell_header_length(output: str) -> int:
    header = _SHELL_HEADER.match(output)
    return header.end() if header else 0


def without_shell_header(output: str) -> str:
    return output[shell_header_length(output) :]


def read_by_tool(path: str, arguments: dict[str, Any], output: str) -> list[Reading]:
    whole = not any(map(arguments.get, _PARTIAL_KEYS))
    listings = numbered_listings(output) or _plain_listings(output, 1 if whole else None)
    return [Reading(path, listings, whole)] if listings else []


def read_by_shell(command: str, output: str) -> list[Reading]:
    """Output that cannot be parted with certainty among the files that were printed is no file's text."""
    prints, output = prints_of(command), without_shell_header(output)
    if len(prints) <= 1:
        return [reading for one in prints for reading in _printed(one, output)]
    if all(one.numbered for one in prints):
        found = numbered_listings(output)
        if [listing.first_line for listing in found] == [one.first_line for one in prints]:
            return [Reading(one.path, [listing], False) for one, listing in zip(prints, found, strict=True)]
    lines = output.removesuffix("\n").split("\n")
    lengths = [one.last_line - one.first_line + 1 if one.last_line else 0 for one in prints]
    # A range that runs past its file's end prints less. That is safe only where nothing can be printed after it.
    goes_down_one_file = all(a.path == b.path and (a.last_line or 0) <= b.first_line for a, b in pairwise(prints))
    is_short = sum(lengths) > len(lines) and not (goes_down_one_file and "truncated" not in output)
    if not all(lengths) or sum(lengths) < len(lines) or is_short:
        return []
    readings = []
    for one, length in zip(prints, lengths, strict=True):
        readings += _printed(one, "\n".join(lines[:length]))
        del lines[:length]
    return readings


def _printed(one: Print, output: str) -> list[Reading]:
    listings = numbered_listings(output) if one.numbered else _plain_listings(output, one.first_line)
    return [Reading(one.path, listings, one.first_line == 1 and not one.last_line)] if listings else []


def attached(text: str) -> list[Reading]:
    """A file that the harness showed unasked, or the parts of it that someone else changed."""
    if not (match := _ATTACHED.match(text)):
        return []
    body, whole = text[match.end() :], match[1] == "file"
    return [Reading(match[2], [Listing(body.split("\n"), 1)] if whole else _by_number(_NUMBERED.findall(body)), whole)]


def diffed(command: str, output: str) -> list[Reading]:
    """The new side of each hunk, where `git diff` compares with the files as they are now."""
    diffs = _GIT_DIFF.findall(command)
    if not diffs or any(map(_NOT_THE_WORK_TREE.search, diffs)) or re.search(r"\bgit (?:show|log|stash)", command):
        return []
    _, *fields = _DIFFED_FILE.split(output + "\n")
    files = {path.strip(): _new_sides(body) for path, body in zip(fields[::2], fields[1::2], strict=True)}
    return [Reading(path, listings, False) for path, listings in files.items() if listings]


def _new_sides(diff: str) -> list[Listing]:
    listings = []
    for start, length, hunk in _HUNK.findall(diff):
        lines = [line[1:] for line in hunk.split("\n")[:-1] if not line.startswith(("-", "\\"))][: int(length or 1)]
        listings += _plain_listings("\n".join(lines), int(start))[:1]
    return listings


def numbered_listings(output: str) -> list[Listing]:
    numbered = _NUMBERED.findall(output)
    return _by_number(numbered) if len(numbered) * 2 > output.count("\n") - UNNUMBERED_LINES else []


def _plain_listings(output: str, first_line: int | None) -> list[Listing]:
    if _NOT_TEXT.match(output[:500]):
        return []
    if footer := _FOOTER.search(output, max(len(output) - 1000, 0)):
        output = output[: footer.start()]
    parts = _ELISION.split(output) if "truncated" in output or "omitted" in output else [output]
    listings = [Listing(part.strip("\n").split("\n"), None) for part in parts[1:] if part.strip()]
    return [Listing(parts[0].removesuffix("\n").split("\n"), first_line), *listings] if parts[0].strip() else listings


def _by_number(numbered: list[tuple[str, str]]) -> list[Listing]:
    """Nothing, if the numbers do not count up: then they are the file's own data."""
    if numbered and int(numbered[-1][0]) - int(numbered[0][0]) == len(numbered) - 1:
        return [Listing([line for _, line in numbered], int(numbered[0][0]))]
    listings: list[Listing] = []
    expected = -1
    for digits, line in numbered:
        if (number := int(digits)) != expected:
            listings.append(Listing([], number))
        listings[-1].lines.append(line)
        expected = number + 1
    return listings if len(listings) * 2 <= len(numbered) + 1 else []
