"""What a sentence is for and against, so that a rule's opposite is not taken for the rule."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ppe_eval.text.terms import terms

_CLAUSE_END = re.compile(r"""[,;:()"—–]|\s-\s|[.!?](?:\s|$)|\b(?:but|so|because|since|unless|until)\b""")
_NEGATION = re.compile(
    r"\b(?:not|no|never|nothing|nobody|none|cannot|\w+n't|dont|avoid\w*|without|stop|refrain\w*|skip|instead of"
    r"|rather than|over(?= [a-z]))\b|不要|不能|别"
)
_DOUBLE_NEGATIVE = re.compile(r"\b(?:do not|don't|not to|never) (?:forget|fail|refuse|hesitate|neglect) to\b")
_CLOSED = r"forbidden|prohibited|banned|disallowed|off.limits|frozen|read.only|untouched|unchanged|alone|hands off"
_BARS = re.compile(rf"\b(?:(?:not|\w+n't|never) (?:to )?(?:be|allowed|permitted)|{_CLOSED})\b")
_LIFTS = re.compile(
    r"\b(?:no longer|not true|any ?more|lifted|withdr[ae]w\w*|rescinded|revoked|unfrozen|need not|ignore the"
    r"|(?:is|are) (?:now )?(?:unnecessary|optional|not needed)"
    r"|(?:no need|not required|not necessary|(?:don't|do not|doesn't|does not) (?:need|have)) to"
    rf"|(?:not|\w+n't|never) (?:(?:to )?leave (?:\S+ ){{1,5}})?(?:{_CLOSED}))\b"
)
_TAKES_BACK = re.compile(
    r"(?<!n't )(?<!not )(?<!never )\b(?:forget|scratch|disregard|never ?mind|no longer|any ?more|lifted|unfrozen"
    r"|changed my mind|change of plan|take back|after all)\b",
    re.IGNORECASE,
)
_OPPOSITES = [
    (terms(one)[0], terms(other)[0])
    for one, other in map(
        str.split, ("before after", "enable disable", "include exclude", "minimum maximum", "above below")
    )
]


@dataclass(frozen=True)
class Stance:
    """The terms that a sentence denies, and those that it affirms."""

    denied: frozenset[str]
    affirmed: frozenset[str]
    lifts: bool  # it says that something is no longer asked for

    def contradicts(self, other: "Stance") -> bool:
        """Whether `other` turns this round. Both are taken to be about the same thing."""
        mine, theirs = self.denied | self.affirmed, other.denied | other.affirmed
        swapped = any({one, two} <= mine ^ theirs and (one in mine) != (two in mine) for one, two in _OPPOSITES)
        if swapped or self.lifts != other.lifts:
            return True
        flipped = (self.denied & other.affirmed) | (self.affirmed & other.denied)
        agreed = self.denied & other.denied
        return bool(flipped) and len(flipped) >= len(agreed)


def stance_of(sentence: str) -> Stance:
    """Read a sentence that is in lower case."""
    denied: set[str] = set()
    affirmed: set[str] = set()
    for clause in _CLAUSE_END.split(_DOUBLE_NEGATIVE.sub("", sentence)):
        negation = _NEGATION.search(clause)
        cut = 0 if _BARS.search(clause) else negation.start() if negation else len(clause)
        affirmed.update(terms(clause[:cut]))
        denied.update(terms(clause[cut:]))
    return Stance(frozenset(denied - affirmed), frozenset(affirmed - denied), bool(_LIFTS.search(sentence)))


def withdraws(later: str, earlier: str) -> bool:
    """Whether a later rule plainly takes back or replaces an earlier one."""
    (new, words), (old, subject) = _reading(later), _reading(earlier)
    shared = len(words & subject)
    if shared < max(2, len(subject) / 2):
        return False
    return bool(_TAKES_BACK.search(later)) or (shared >= 0.75 * len(subject) and old.contradicts(new))


@lru_cache(maxsize=4096)
def _reading(rule: str) -> tuple[Stance, frozenset[str]]:
    return stance_of(rule.lower()), frozenset(terms(rule))
