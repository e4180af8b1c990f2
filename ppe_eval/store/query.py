"""What a query asks for: each of its words, with the other forms in which a session may have said it."""

from dataclasses import dataclass
from itertools import pairwise

from ppe_eval.store.fulltext import phrase, words_of
from ppe_eval.store.vocabulary import related_words

UNRELATED, SYNONYMOUS = 0.28, 0.75  # the similarities at which a stand-in is worth nothing, and as much as the word
PREFIX_WORTH = 0.6
PREFIX_LETTERS = 5  # "minified" finds "minification", which a stemmer does not
EXPANDED_WORDS = 16  # a longer query has words enough of its own


@dataclass(frozen=True, eq=False)
class Term:
    """One word of a query."""

    exact: str  # an FTS5 expression
    stand_ins: dict[str, float]  # more of them, each with its worth

    @property
    def forms(self) -> list[tuple[str, float]]:
        return [(self.exact, 1.0), *self.stand_ins.items()]


def terms_of(query: str) -> list[Term]:
    words = words_of(query)
    terms = {word: Term(phrase(word), _stand_ins(word) if len(words) <= EXPANDED_WORDS else {}) for word in words}
    for pair in pairwise(words):
        for word in pair:  # "time out" finds "timeout"
            terms[word].stand_ins[phrase("".join(pair))] = PREFIX_WORTH
    return list(terms.values())


def _stand_ins(word: str) -> dict[str, float]:
    found = {f'"{other}"': (near - UNRELATED) / (SYNONYMOUS - UNRELATED) for other, near in related_words(word).items()}
    if word.isascii() and word.isalpha() and len(word) >= PREFIX_LETTERS - 1:
        found[f"{phrase(word[:PREFIX_LETTERS])}*"] = PREFIX_WORTH
    return found
