"""How much one sentence reads like a standing rule: a sum of fixed weights, one for each feature of its wording.

`python -m benchmarks.fit_rule_weights` writes the weights.
"""

import json
import re
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

from ppe_eval.text import languages
from ppe_eval.text.cues import cues
from ppe_eval.text.prose import TAG

WEIGHTS = Path(__file__).with_name("rule_weights.json")
# The weights are fitted to English. Other languages have these odds, with one of their cues and without.
_CUED_ODDS = 1.2
_UNREAD_ODDS = -0.8
_ONE_WORD_ODDS = -2.5  # such as a path in a list
_LENGTH_CLASSES = 6  # each twice as long as the last
_REQUEST_CUES = ("against asks", "against task", "against plans")
_LITERAL = re.compile(r"""`[^`]*`|(?<!^)"[^"]{1,200}"|“[^”]{1,200}”|https?://\S+""")
_FILLER = (
    "also|and|but|so|oh|ok|okay|btw|by the way|please|pls|plz|kindly|just|hey|well|yes|yeah|then|ah|hmm|fwiw"
    "|one more thing|seriously|honestly|note that|for the record|just so you know|before i forget|anyway"
)
_CLAUSE_BREAK = re.compile(
    rf"(?:^\W*|[,;:()](?:\s|$)|\s\(|\s[-–—]{{1,2}}\s|—|\.\.+|\s(?=but\s))\s*(?:(?:{_FILLER})\b[\s,:]*)*"
)
_THEREFORE = re.compile(r",? (?:so(?! that| far| much| many)|which means|meaning) ")
_WORD = re.compile(r"¦|\w[\w'./-]*")
# Words that show a sentence to be English, as `languages.GRAMMAR` shows it not to be.
_ENGLISH_SIGNS = frozenset(
    """¦ a an the this that these those it its it's i i'm i'd i'll i've we we're we've you your you're our my me us they
    them there is are was were be been has have had do does did don't doesn't didn't not no never always only all any
    every each and or if when before after in on at to for of with from by as than into under through without can can't
    could should shouldn't must will won't would may let's what why how here now go goes get gets use keep""".split()
)


@lru_cache(maxsize=8192)
def rule_odds(sentence: str) -> float:
    """The log-odds that the sentence states, changes or withdraws a standing rule."""
    if sentence.isascii() and len(sentence.split()) < 2:
        return _ONE_WORD_ODDS
    weights = _weights()
    clauses = marked_clauses(sentence)
    is_question = sentence.rstrip("!) ").endswith(("?", "？"))
    odds = sum(weights.get(feature, 0.0) for feature in features(clauses, is_question))
    if is_question or not _is_other_language(clauses):
        return odds
    return max(odds, _CUED_ODDS if languages.CUES.search(clauses) else _UNREAD_ODDS)


def _is_other_language(clauses: str) -> bool:
    words = [word for word in _WORD.findall(clauses) if word != "¦"]
    english = sum(word in _ENGLISH_SIGNS and len(word) > 2 for word in words)
    other = sum(not word.isascii() or word in languages.GRAMMAR for word in words)
    return other > english or (not english and bool(languages.CUES.search(clauses)))


def is_request(sentence: str) -> bool:
    """Whether the sentence asks a question or sets a task."""
    clauses = marked_clauses(sentence)
    return sentence.endswith("?") or any(cues()[name].search(clauses) for name in _REQUEST_CUES)


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_bytes())
    return weights


def marked_clauses(sentence: str) -> str:
    """The sentence in the form that cues are written for."""
    bare = TAG.sub(" ", sentence).strip("| ").replace(" | ", ": ").replace("**", "")
    plain = _LITERAL.sub("x", " ".join(bare.lower().replace("’", "'").split()))
    return _CLAUSE_BREAK.sub(" ¦ ", _THEREFORE.sub(" therefore: ", plain.rstrip(".!? "))).strip()


def features(clauses: str, is_question: bool) -> list[str]:
    words = _WORD.findall(clauses)
    found = ["bias", f"length {min(len(words).bit_length(), _LENGTH_CLASSES)}", *["question"] * is_question]
    found += [name for name, pattern in cues().items() if pattern.search(clauses)]
    found += [f"word {word}" for word in words]
    found += [f"words {first} {second}" for first, second in pairwise(words)]
    return list(dict.fromkeys(found))
