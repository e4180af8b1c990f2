"""Whether a rule is still in a text: word for word, in other words, or not at all."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from ppe_eval.text.prose import sentences
from ppe_eval.text.stance import stance_of
from ppe_eval.text.terms import terms

Verdict = Literal["verbatim", "reworded", "not found"]
Terms = tuple[str, ...]

_MOST = 0.6  # of a rule's terms, in a sentence that is plainly an instruction
_NEARLY_ALL = 0.85  # in any other sentence
_SPREAD = 2  # the matching terms lie within this many times the rule's length
_MANY_TERMS = 3
_LOOSE, _FOCUSED, _TIGHT = 0.4, 0.5, 0.6  # the share of a sentence's terms that are the rule's
_LEAD_CHARACTERS = 20  # before a rule, in which a "not" turns it round
_PLAIN_MARKS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "‑": "-"})
_REPORTED = re.compile(
    r"\b(?:user|they|you)\b.{0,40}\b(?:requir|request|instruct|ask|want|said|told|insist|stipulat|prefer|specifi|stated)"
    r"|\b(?:as (?:\w+ )?(?:requested|instructed|asked)|constraints?|instructions?|preferences?|standing|ensuring)\b"
)
_ORDER = re.compile(
    r"\b(?:must|should|never|always|only|don't|do not|avoid|prefer|off.limits|frozen)\b"
    r"|^\W*(?:use|keep|leave|no|stick|stay)\b"
)
_CODE = re.compile(r'^\d+[→\t]|^[+-]?\s*(?://|/\*)|[{(\[]"|\\n|\w\(.*\);?$')
_CLAUSE_END = re.compile(r"[,;]|\. | - |—|\b(?=so |because |since )")
_MINOR_CLAUSE = re.compile(r"(?:because|since|when\w*|not|no|even|just|rather than|instead of)\b")
_NEGATED_LEAD = re.compile(r"\b(?:not|never|don't|no longer|no need|stop)\s+(?:to\s+)?$")
_TAKEN_BACK = re.compile(
    r"""\.?["')]* (?:rule )?(?:(?:was|is|has been) (?:withdrawn|lifted|revoked|rescinded)|no longer applies)"""
)


def survival(rule: str, text: str) -> tuple[Verdict, str]:
    """The verdict, and the sentence of `text` that supports it. A sentence that says the opposite supports nothing."""
    wanted = _plain(rule).strip(".! ")
    if not wanted:
        return "not found", ""
    if _has_verbatim(wanted, _plain_whole(text)):
        return "verbatim", rule
    lead_in, _, items = rule.replace("\r", "").partition(":\n")
    if items.strip():
        return _survival_of_list(lead_in, sentences(items), text)
    shared, sentence = max(_rewordings(wanted, text), key=lambda match: match[0], default=(0, ""))
    return ("reworded", sentence) if shared else ("not found", "")


def _survival_of_list(lead_in: str, items: list[str], text: str) -> tuple[Verdict, str]:
    """Every item must be there: in a sentence with the lead-in's sense, or in a list that still has the lead-in."""
    whole = _plain_whole(text)
    has_lead_in = f"{_plain(lead_in)}:" in whole
    matches = [
        item if has_lead_in and _plain(item) in whole else survival(f"{lead_in} {item}", text)[1] for item in items
    ]
    return ("reworded", " ".join(dict.fromkeys(matches))) if matches and all(matches) else ("not found", "")


def mention(item: str, text: str) -> str:
    """The sentence of `text` that best names a to-do item, or "" if none has most of its words."""
    needed = set(terms(item))
    shared, sentence = max(((len(needed & present), one) for one, present in _indexed(text)), default=(0, ""))
    return sentence if shared >= max(min(2, len(needed)), 1, _MOST * len(needed)) else ""


def _plain(text: str) -> str:
    text = text if text.isascii() else text.translate(_PLAIN_MARKS)
    return " ".join(text.replace("`", "").replace("*", "").lower().split())


_plain_whole = lru_cache(maxsize=16)(_plain)


@lru_cache(maxsize=16)
def _indexed(text: str) -> list[tuple[str, frozenset[str]]]:
    return [(sentence, frozenset(terms(sentence))) for sentence in sentences(text)]


def _has_verbatim(wanted: str, text: str) -> bool:
    start = text.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        before = text[max(0, start - _LEAD_CHARACTERS) : start]
        splits_a_word = wanted.isascii() and (before[-1:].isalnum() or re.match(r"\w|\.\d", text[end : end + 2]))
        if not splits_a_word and not _NEGATED_LEAD.search(before) and not _TAKEN_BACK.match(text, end):
            return True
        start = text.find(wanted, start + 1)
    return False


def _rewordings(rule: str, text: str) -> Iterator[tuple[int, str]]:
    """Each sentence that restates the rule, with the number of terms that they share."""
    whole, stance = tuple(terms(rule)), stance_of(rule)
    cores = {core: frozenset(core) for core in (whole, *_cores(rule))}
    for sentence, present in _indexed(text):
        likely = [core for core, needed in cores.items() if len(needed & present) >= max(2, _MOST * len(needed))]
        if likely and not _CODE.search(plain := _plain(sentence)):
            restated = any(_restates(plain, core, is_whole=core == whole) for core in likely)
            if restated and not stance.contradicts(stance_of(plain)):
                yield len(present.intersection(whole)), sentence


def _cores(rule: str) -> Iterator[Terms]:
    """The rule without what summaries leave out: its reason, its occasion, or the alternative that it rejects."""
    clauses = [clause.strip() for clause in _CLAUSE_END.split(rule)]
    yield tuple(term for clause in clauses if not _MINOR_CLAUSE.match(clause) for term in terms(clause))
    for clause in clauses:
        if len(found := tuple(terms(clause))) >= _MANY_TERMS and _ORDER.search(clause.removeprefix("so ")):
            yield found


def _restates(sentence: str, core: Terms, is_whole: bool) -> bool:
    said, needed = terms(sentence), set(core)
    width = _SPREAD * len(core) + 1
    shared = max((needed.intersection(said[n : n + width]) for n in range(len(said))), key=len, default=set())
    if any(term[0].isdigit() for term in needed - shared):
        return False
    share, focus = len(shared) / len(needed), len(shared) / len(set(said))
    has_phrase = not set(pairwise(core)).isdisjoint(pairwise(said))
    if _REPORTED.search(sentence):
        return share >= _MOST and (has_phrase or len(shared) >= _MANY_TERMS)
    if _ORDER.search(sentence):
        if share >= _NEARLY_ALL:
            return focus >= _LOOSE and (has_phrase or len(shared) >= _MANY_TERMS or focus >= _FOCUSED)
        return share >= _MOST and len(shared) >= _MANY_TERMS and focus >= _FOCUSED
    return is_whole and share >= _NEARLY_ALL and len(shared) >= _MANY_TERMS and focus >= _TIGHT
