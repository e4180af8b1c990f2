"""The words that carry a sentence's meaning, reduced so that two wordings of one thing can be compared."""

import re
from collections.abc import Callable
from functools import lru_cache

import Stemmer

from ppe_eval.base.words import STOP_WORDS

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\d+(?:\.\d+)*|[^\W\d_]+(?:'[a-z]+)?")
_stem: Callable[[str], str] = Stemmer.Stemmer("english").stemWord  # Snowball
# These give an instruction its force, which `stance` reads, and not its subject. A search does need them.
_FORCE = frozenset(
    """must need needs always only now not no never nothing don't doesn't won't can't cannot isn't aren't shouldn't
    mustn't make sure going forward rather instead one ones user user's""".split()
)
_SAME_MEANING = (
    "reply response respond answer",
    "change modify edit touch alter modification",
    "delete remove erase",
    "run execute",
    "folder directory dir",
    "repo repository",
    "dependency dep",
    "doc documentation",
    "config configuration",
    "database db",
    "production prod",
    "pick choose prefer",
    "approval approve permission",
    "short brief concise",
    "keep stay remain",
    "write written wrote",
    "freeze frozen",
)

_CANONICAL = {_stem(word): _stem(group.split()[0]) for group in _SAME_MEANING for word in group.split()}


@lru_cache(maxsize=65536)
def _term(word: str) -> str:
    stem = "" if word in STOP_WORDS or word in _FORCE else _stem(word)
    return _CANONICAL.get(stem, stem)


def terms(text: str) -> list[str]:
    """The stems of the content words, in order. Common synonyms share one."""
    return [term for word in _WORD.findall(text.lower().replace("’", "'")) if (term := _term(word))]
