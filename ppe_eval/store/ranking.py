"""Finds the sentences and lines of a session that answer a query, the current value first."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ppe_eval.store.fulltext import TextTable
from ppe_eval.store.journal import Journal
from ppe_eval.store.passages import Place, is_prose, passage_end
from ppe_eval.store.query import Term, terms_of
from ppe_eval.trace.events import Event

CANDIDATES = 30  # passages from each of the ways of finding them
RARE = 12  # every passage with a word this rare is a candidate
RARE_CANDIDATES = 100
MAX_STAND_INS = 40
QUOTED_WORDS, QUOTE_POWER = 3, 0.3
NEIGHBOUR_WORTH = 0.3  # of a word in the sentence before or after
OUTPUT_WORTH = 0.75  # of a match outside prose
QUESTION_WORTH = 0.5  # a question holds the query's words, but no answer
CODE_WORTH = 0.4  # unless the query has code in it too
PLAIN_WORTH = 0.65  # of a sentence with no number or name in it
NO_NUMBER_WORTH = 0.6  # when the query asks how many, how long or when
RARITY_POWER = 1.5  # one rare word tells more than two common ones
REPEAT_WORTH = 0.9  # for each better match that was found by the same word
LONG_SENTENCE = 100  # characters; a longer one holds a word more often by chance
LENGTH_POWER = 0.65
SAME_SUBJECT = 0.5  # of a match's weight, which a later sentence must share to count as its update
ANNOUNCED_SUBJECT = 0.35  # the same, for a sentence that speaks of a change
TERSE_SUBJECT = 0.2  # and for one that says little else, such as "Correction: the port is 9443."
CHECKED_FOR_UPDATES = 20
MAX_REPEATS = 5
MAX_UPDATES = 3
_SENTENCE = re.compile(r"\S.*?(?:[.?!](?=\s)|[。？！]|$)", re.MULTILINE)
_LINE_NUMBER = re.compile(r"(?:\S+:)?\d+[\t→:-]")
_QUESTION = re.compile(r"(?i)(?:what|which|where|when|who|how) (?:was|were|is|are|did|do|does)\b")
_CODE = re.compile(r"[{};(,\[]$|^[-+*/#|<}]| :?= |=>")
_CHANGE = re.compile(r"(?i)\b(?:actually|change[ds]?|correction|instead|moved|no longer|is now|switched|updated?)\b")
_TERSE_CHANGE = re.compile(r"(?i)(?:actually|change of plan|correction|update|wait)[,:] .{1,60}")
_VALUE = re.compile(r"\d|\w_\w|[\w,] [A-Z]|[`/]")
_DIGIT = re.compile(r"\d")
_ASKS_FOR_NUMBER = re.compile(r"(?i)\bhow (?:many|much|long|far|often|\w+ (?:did|was|is|are|were))\b|^when\b|what time")
_NAMES_CODE = re.compile(r"\w_\w|[a-z][A-Z]|\w[(.]\w|[=<>{}`]")
Wanted = Callable[[int, int], bool]  # of a ref and an offset


@dataclass(eq=False)
class Match:
    """A sentence or line that holds some of a query's terms."""

    ref: int
    start: int
    end: int
    text: str = ""
    is_prose: bool = False
    score: float = 0.0
    terms: dict[Term, float] = field(default_factory=dict)  # what each of the query's terms adds

    @property
    def key_term(self) -> Term:
        return max(self.terms, key=self.terms.__getitem__)


class _Form(NamedTuple):
    """One way in which the session says a term."""

    term: Term
    expression: str
    passages: int
    weight: float

    @property
    def is_exact(self) -> bool:
        return self.expression == self.term.exact


def rank(journal: Journal, query: str, wanted: Wanted) -> Iterator[Match]:
    """The best matches among the places that are `wanted`."""
    forms = _forms_present(journal, terms_of(query))
    places = [place for place in _candidates(journal, forms) if wanted(*place)]
    matches = [match for match in _matches(journal, places, forms) if wanted(match.ref, match.start)]
    _score(matches, query, {form.term: form.weight for form in forms if form.is_exact})
    return _updates_first(_varied(matches), matches)


def _forms_present(journal: Journal, terms: list[Term]) -> list[_Form]:
    """The query's words and their weightiest stand-ins, as far as the session has them."""
    indexes = journal.indexes()
    size = sum(index.size for index, _ in indexes)
    forms = []
    for term in terms:
        counts = {form: sum(index.count(form, end) for index, end in indexes) for form, _ in term.forms}
        for form, worth in term.forms:
            if counts[form]:
                # A stand-in never counts for more than the word itself would, however rare it is.
                rarity = math.log(1 + (size + 1) / (max(counts[form], counts[term.exact]) + 0.5))
                forms.append(_Form(term, form, counts[form], worth * rarity**RARITY_POWER))
    stand_ins = heapq.nlargest(MAX_STAND_INS, (form for form in forms if not form.is_exact), lambda form: form.weight)
    return [*(form for form in forms if form.is_exact), *stand_ins]


def _candidates(journal: Journal, forms: list[_Form]) -> list[Place]:
    exact = [form.expression for form in forms if form.is_exact]
    places: set[Place] = set()
    for index, end in journal.indexes():
        for some in {" OR ".join(exact), " OR ".join(form.expression for form in forms)} - {""}:
            places.update(index.find(f"prose: ({some})", end, CANDIDATES))
            places.update(index.find(f"other: ({some})", end, CANDIDATES))
        if exact:
            places.update(index.find(" AND ".join(exact), end, CANDIDATES, newest=True))
        if rare := [form.expression for form in forms if form.passages <= RARE]:
            places.update(index.find(" OR ".join(rare), end, RARE_CANDIDATES))
    return sorted(places)


def _matches(journal: Journal, places: list[Place], forms: list[_Form]) -> list[Match]:
    """The sentences of these passages that hold any of the forms, in order."""
    sentences = [(place.ref, found) for place in places for found in _sentences(journal[place.ref], place.start)]
    table = TextTable(found[0] for _, found in sentences)
    terms: dict[int, dict[Term, float]] = defaultdict(dict)
    for form in sorted(forms, key=lambda form: form.weight):  # so that the weightiest form of a term stands
        for row in table.matching(form.expression):
            terms[row][form.term] = form.weight
    matches = []
    for row in sorted(terms):
        ref, found = sentences[row]
        match = Match(ref, *found.span(), found[0], is_prose(journal[ref], found.start()), terms=terms[row])
        near = [terms[other] for other in (row - 1, row + 1) if other in terms and sentences[other][0] == ref]
        beside = {term: weight for other in near for term, weight in other.items() if term not in match.terms}
        match.score = sum(match.terms.values()) + NEIGHBOUR_WORTH * sum(beside.values())
        matches.append(match)
    return matches


def _sentences(event: Event, start: int) -> Iterator[re.Match[str]]:
    return _SENTENCE.finditer(event.plain_text, start, passage_end(event.plain_text, start))


def _score(matches: list[Match], query: str, exact: dict[Term, float]) -> None:
    """Scale each score by how likely its sentence is to be the answer, whatever the words that match."""
    wants_number, wants_code = bool(_ASKS_FOR_NUMBER.search(query)), bool(_NAMES_CODE.search(query))
    for match in matches:
        text = match.text
        if _QUESTION.match(text) or text.endswith(("?", "？")):
            match.score *= QUESTION_WORTH
        if wants_number and not _DIGIT.search(text):
            match.score *= NO_NUMBER_WORTH
        shape = math.pow(max(len(text) / LONG_SENTENCE, 1), -LENGTH_POWER) * (1 if _VALUE.search(text) else PLAIN_WORTH)
        if not match.is_prose:
            is_code = not wants_code and (_LINE_NUMBER.match(text) or _CODE.search(text))
            shape *= OUTPUT_WORTH * (CODE_WORTH if is_code else 1)
        # Its shape matters little once a sentence has several of the query's own words, and lacks none.
        is_quote = len(exact) >= QUOTED_WORDS and exact.items() <= match.terms.items()
        match.score *= math.pow(shape, QUOTE_POWER) if is_quote else shape


def _varied(matches: list[Match]) -> Iterator[Match]:
    """Best first, except that one word of the query does not fill the page."""
    seen: Counter[Term] = Counter()
    waiting = [(-match.score, -row, 0, match) for row, match in enumerate(matches)]
    heapq.heapify(waiting)
    while waiting:
        _, row, repeats, match = heapq.heappop(waiting)
        if repeats < (now := min(seen[match.key_term], MAX_REPEATS)):
            heapq.heappush(waiting, (-match.score * REPEAT_WORTH**now, row, now, match))
        else:
            seen[match.key_term] += 1
            yield match


def _updates_first(ordered: Iterator[Match], matches: list[Match]) -> Iterator[Match]:
    """Put before each of the best matches the later ones on its subject, newest first: they may have replaced it."""
    done: set[Match] = set()
    terse = {match for match in matches if match.is_prose and _TERSE_CHANGE.fullmatch(match.text)}
    for place, match in enumerate(ordered):
        updates = _updates_of(match, matches, terse) if place < CHECKED_FOR_UPDATES else []
        for each in [*updates, match]:
            if each not in done:
                done.add(each)
                yield each


def _updates_of(match: Match, matches: list[Match], terse: set[Match]) -> list[Match]:
    least = ANNOUNCED_SUBJECT * match.score
    later = [other for other in matches if other.ref > match.ref and (other.score >= least or other in terse)]
    later = [other for other in later if _is_about(other, match, other in terse)]
    best = heapq.nlargest(MAX_UPDATES, later, key=lambda other: (other.score, other.ref))
    return sorted(best, key=lambda other: -other.ref)


def _is_about(later: Match, earlier: Match, is_terse: bool) -> bool:
    shared = sum(weight for term, weight in earlier.terms.items() if term in later.terms) / sum(earlier.terms.values())
    if shared >= ANNOUNCED_SUBJECT and later.score >= ANNOUNCED_SUBJECT * earlier.score and _CHANGE.search(later.text):
        return len(later.terms) > 1 or earlier.key_term in later.terms
    if shared >= TERSE_SUBJECT and is_terse:
        return True
    return (
        shared >= SAME_SUBJECT
        and later.score >= SAME_SUBJECT * earlier.score
        and earlier.key_term in later.terms
        and (len(later.terms) > 1 or len(earlier.terms) == 1)
    )
