"""English for search: words that can stand for each other."""

import gzip
from functools import cache
from pathlib import Path

RELATED_WORDS = Path(__file__).with_name("related_words.txt.gz")  # made by benchmarks/related_words.py
SIMILARITY_BANDS = (0.7, 0.6, 0.55, 0.5, 0.45, 0.4)  # a line of that file is a word, then a column for each band
_TOOL_WORDS = (
    ("write", "save", "store", "export"),
    ("create", "make", "generate", "new", "build"),
    ("search", "find", "lookup", "query"),
    ("read", "open", "load", "view"),
    ("add", "insert", "include"),
    ("delete", "remove"),
    ("merge", "combine", "join"),
    ("plot", "chart", "graph", "visualize"),
    ("image", "picture", "photo"),
    ("directory", "folder"),
)


def tool_synonyms(word: str) -> list[str]:
    """The other words that a tool's author might have chosen."""
    forms = (word, word.removesuffix("d"), word.removesuffix("s"))
    return [other for group in _TOOL_WORDS if any(form in group for form in forms) for other in group]


def related_words(word: str) -> dict[str, float]:
    """Words of like meaning, each with its similarity."""
    bands = _related().get(word, "").split("\t")
    return {other: least for least, band in zip(SIMILARITY_BANDS, bands, strict=False) for other in band.split()}


@cache
def _related() -> dict[str, str]:
    lines = gzip.decompress(RELATED_WORDS.read_bytes()).decode().split("\n")
    return {word: others for word, _, others in (line.partition("\t") for line in lines)}
