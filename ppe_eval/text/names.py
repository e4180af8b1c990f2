"""Paths, symbols and ids: the exact spellings that an agent cannot guess again."""

import re
import string
from collections.abc import Callable
from functools import lru_cache

MAX_NAME = 200
MIN_NAME = 4
_NAME = re.compile(
    r"""[^/]/[^/]*[/._-]\w | ^[~.]*/\w           # a path, but not "and/or"
      | \w\w\.[A-Za-z]                           # a file or a dotted symbol
      | [A-Za-z0-9]_[A-Za-z0-9] | [a-z0-9][A-Z]  # snake_case, camelCase
      | ^--[a-z] | ^\.[a-z]{3} | ^[A-Z]{2,}-\d | [a-z]-[a-z]+-[a-z] | ^v?\d+\.\d+\.\d
      | ^(?=[a-f-]*\d)(?=[\d-]*[a-f])[\da-f-]{7,}$  # a hash or a UUID
    """,
    re.VERBOSE,
)


def splitter(characters: str) -> Callable[[str], list[str]]:
    """A function from a text to its runs of these ASCII characters. It is thrice as fast as a pattern."""
    others_to_spaces = bytes(byte if chr(byte) in characters else ord(" ") for byte in range(256))
    return lambda text: text.encode("ascii", "replace").translate(others_to_spaces).decode().split()


_candidates_in = splitter(string.ascii_letters + string.digits + "_@~./$+-")


def find_names(text: str) -> list[str]:
    """Each name once, in order of first appearance."""
    return list(dict.fromkeys(filter(None, map(_name_in, dict.fromkeys(_candidates_in(text))))))


@lru_cache(maxsize=50_000)
def _name_in(spelling: str) -> str:
    word = spelling.lstrip("+").rstrip("./-+")
    return word if MIN_NAME <= len(word) <= MAX_NAME and _NAME.search(word) else ""
