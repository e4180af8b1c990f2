"""Ranks what a person typed by how much it reads like a lasting instruction.

Wording cannot tell a rule from a one-off request, so most of what scores high in real chat is no rule. Use a score to
choose what to keep, never to tell a model or a user that something is a rule.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ppe_eval.text.phrases import phrases
from ppe_eval.text.prose import MAX_SENTENCE, sentence_spans, sentences, split_pasted
from ppe_eval.text.wording import is_request, rule_odds

THRESHOLD = 0.5
KEEP_THRESHOLD = 0.38  # for choosing what to keep, where a doubtful sentence only takes room that is left over
UNJUDGED = "ranked by wording alone"  # why a sentence that scores high is still not called a rule
_LONGEST_HEADING = 90
LONGEST_LIST = 1500  # characters of a list that stay with its lead-in
_DOCUMENT_HEADINGS = 3  # a message with so many is a document
_SHORT_SENTENCE = 40  # characters
_PROPOSAL_SENTENCES = 4  # at the end of a reply

# What a sentence's setting adds to the log-odds of its wording.
_HEADING = -5.0
_UNDER_RULES_HEADING = 3.2
_LIST_UNDER_A_LEAD_IN = 1.5  # the least for the two together
_QUOTED = -4.0  # under "the README says:" and the like
_MOST_IF_RULED_OUT = -0.6  # however like a rule it reads, it is not the user's, or it does not last
_IN_A_DOCUMENT = -1.5  # a plan or a specification is full of "should" about the thing to build
_BESIDE_A_RULE = 0.5
_LEAST_BESIDE_A_RULE = -1.0  # a rule's neighbour is often its subject or its reason

_RULES_HEADING = phrases(
    r"""rules?|constraints?|conventions?|guidelines?|guardrails?|restrictions?|polic(?:y|ies)|preferences?|boundaries
    |keep in mind|to remember|from now on|going forward|i'd prefer""",
    re.IGNORECASE,
)
# The items under these mean nothing alone, or the opposite: "Never:" and then "push to main".
_LEAD_IN = phrases(
    r"""always|never|avoid|do not|don['’]?ts?|must not|non-goals|off.limits|forbidden|banned|not allowed|hands off
    |leave .{1,60} (?:alone|untouched)|stay (?:out of|away from)""",
    re.IGNORECASE,
)
_TABLE_RULE = re.compile(r"\s{0,9}\|[ :]*-[-:| ]*")  # the line under a table's header
_NO_LEAD_IN = re.compile(r"\b(?:i|it|they|why|dos? and)\b(?! don['’]t want| never want| do not want)", re.IGNORECASE)
_QUOTING_HEADING = re.compile(
    r"\b(?:output|error|logs?|warning|traceback|console|says|said|wrote|prints?|printed|pasted?|feedback|reads"
    r"|i (?:get|got|see)|contents?|email)\b[^.]{0,30}$",
    re.IGNORECASE,
)
# After these, the words are somebody else's, or a text to be worked on.
_OPENS_A_QUOTE = phrases(
    r"""(?:that|which|it|line|comment|docs?|readme|error|message) (?:says?|reads?)|saying|used to (?:say|tell)
    |once (?:said|told)|^(?:please )?(?:translate|rewrite|rephrase|reword|proofread|summari[sz]e|shorten)""",
    re.IGNORECASE,
)
_LIMITED_TO_NOW = phrases(
    r"""(?:just|only) for (?:now|today|this \w+)|(?:just )?this (?:once|time)(?= *[,.!]| *$)|for this one(?! \w)
    |(?:don['’]?t|do not) [^,.;]{1,60} yet(?= *[,.!]| *$)""",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"^(?:so|otherwise|instead|not even|no exceptions|same|that|those|they|it|which|because)\b"
    r"|^(?:\S+ ){1,5}(?:it|them|that|those|there|either)"
    r"(?:[.,!]|$| (?:alone|again|as|in|out|off|by|to|without|unless)\b)"
    r"|\binstead\W*$",
    re.IGNORECASE,
)
_APPROVAL = re.compile(
    r"\W*(?:yes|yep|yeah|yup|sure|ok(?:ay)?|agreed?|(?:that )?sounds (?:good|right|great|fine|sensible|like a plan)"
    r"|good (?:idea|call|plan|thinking)|do (?:that|it|so)|go ahead|please do|let'?s (?:do|go with) (?:that|it|this)"
    r"|(?:that )?makes sense|(?:that )?works|fine|deal|approved?|lgtm|exactly|perfect|great|go for it|absolutely"
    r"|definitely|of course|alright|all right|i agree|i like (?:it|that)|that'?s (?:fine|right|good)"
    r"|\+1|👍|sí|oui|ja|sim|да)(?!\w)"
    r"|\W*(?:好|可以|是的|はい|네)",
    re.IGNORECASE,
)
_REFUSAL = re.compile(r"\b(?:no|nope|nah|don'?t|do not|not|instead|wait)\b(?! problem| worries)|\?", re.IGNORECASE)
_OFFER = re.compile(
    r"\b(?:(?:shall|should|can|may|could) (?:i|we)|(?:want|like) me to"
    r"|i(?:'d| would)? (?:suggest|propose|recommend)(?: that)?(?: we)?"
    r"|how about(?: we| i)?|what if (?:we|i)|(?:i|we) (?:can|could|should)|i'd|let's"
    r"|(?:option|approach|idea) (?:is|would be) to"
    r"|(?:proposal|suggestion|recommendation)(?::| is to)|would \w+ (?:\w+ ){0,4}(?:if (?:i|we)|to)"
    r"|(?:ok|okay|alright|fine) if i)\s",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class RankedSentence:
    text: str  # an exact span of the message
    confidence: float
    start: int = 0  # where the span begins


@dataclass
class _ScoredSpan:
    start: int
    end: int
    odds: float
    continues: bool = False  # it is an item under a lead-in


def find_rules(text: str) -> list[RankedSentence]:
    """The spans of a typed message that read as if they state, change or withdraw a rule."""
    return [rule for rule in rank_sentences(text) if rule.confidence >= THRESHOLD]


def instruction_likelihood(text: str) -> float:
    """From 0 to 1, how much a sentence, or the likeliest sentence of a message, reads like a lasting instruction."""
    return max((rule.confidence for rule in rank_sentences(text)), default=0.0)


def rank_sentences(text: str) -> list[RankedSentence]:
    """All that the person wrote, in order, a sentence or a rule at a time, with how likely it is to be a rule."""
    spans: list[_ScoredSpan] = []
    for span in _scored_sentences(text):
        if span.continues and span.end - spans[-1].start <= LONGEST_LIST:
            spans[-1].end, spans[-1].odds = span.end, max(spans[-1].odds, span.odds, _LIST_UNDER_A_LEAD_IN)
        elif not (spans and _absorb(spans[-1], span, text)):
            spans.append(span)
    for pair in pairwise(spans):
        lesser, greater = sorted(pair, key=lambda span: span.odds)
        if greater.odds >= 0 and _share_a_line(*pair, text) and not is_request(text[lesser.start : lesser.end]):
            lesser.odds = max(lesser.odds, _LEAST_BESIDE_A_RULE)
    return [RankedSentence(text[span.start : span.end], _chance(span.odds), span.start) for span in spans]


def _chance(odds: float) -> float:
    return round(1 / (1 + math.exp(-odds)), 3)


def _scored_sentences(text: str) -> Iterator[_ScoredSpan]:
    usual = _IN_A_DOCUMENT if text.count("\n## ") >= _DOCUMENT_HEADINGS else 0.0
    offset = 0
    for pasted, part in split_pasted(text):
        if not pasted:
            yield from _scored_prose(part, offset, usual)
        offset += len(part)


def _scored_prose(part: str, offset: int, usual: float) -> Iterator[_ScoredSpan]:
    previous_end, setting = 0, usual
    follows_heading = is_led_in = in_quote = False
    for start, end in sentence_spans(part):
        sentence, lead = part[start:end], part[previous_end:start]
        is_marked = "#" in lead or sentence.rstrip("*").endswith(":") or bool(_TABLE_RULE.match(part, end))
        is_heading = is_marked and len(sentence) < _LONGEST_HEADING
        if _TABLE_RULE.fullmatch(sentence):
            continue
        if is_heading:
            setting, is_led_in = _setting_under(sentence, usual), _is_lead_in(sentence)
        elif lead.isspace() and lead.count("\n") > 1 and not follows_heading:
            setting, is_led_in = usual, False
        odds = _own_odds(sentence) + (_HEADING if is_heading else setting)
        opens_quote = ":" in sentence and bool(_OPENS_A_QUOTE.search(sentence.partition(":")[0]))
        in_quote = opens_quote or (in_quote and "\n" not in lead)
        if setting == _QUOTED or (in_quote and not opens_quote):
            odds = min(odds, _MOST_IF_RULED_OUT)
        yield _ScoredSpan(offset + start, offset + end, odds, continues=is_led_in and not is_heading)
        previous_end, follows_heading = end, is_heading


def _own_odds(sentence: str) -> float:
    """The odds of the person's own words in a sentence, without what they quote."""
    quote = _OPENS_A_QUOTE.search(sentence)
    odds = rule_odds(sentence[: quote.end()] if quote else sentence)
    return min(odds, _MOST_IF_RULED_OUT) if _LIMITED_TO_NOW.search(sentence) else odds


def _setting_under(heading: str, usual: float) -> float:
    if _QUOTING_HEADING.search(heading):
        return _QUOTED
    return _UNDER_RULES_HEADING if _RULES_HEADING.search(heading) else usual


def _is_lead_in(heading: str) -> bool:
    is_other = _QUOTING_HEADING.search(heading) or _NO_LEAD_IN.search(heading)  # "I don't see these:"
    return bool(_LEAD_IN.search(heading)) and not is_other


def _share_a_line(first: _ScoredSpan, second: _ScoredSpan, text: str) -> bool:
    return not text[first.end : second.start].strip(" ")


def _absorb(first: _ScoredSpan, second: _ScoredSpan, text: str) -> bool:
    """Join two sentences of one line that make one rule, as in "Priya owns auth/. Leave it alone."."""
    best, worst = max(first.odds, second.odds), min(first.odds, second.odds)
    if best < -_BESIDE_A_RULE or second.end - first.start > MAX_SENTENCE or not _share_a_line(first, second, text):
        return False
    both_count = worst + _BESIDE_A_RULE >= 0
    lesser = first if first.odds == worst else second
    is_one_thought = _POINTS_BACK.search(text[second.start : second.end]) and not is_request(
        text[lesser.start : lesser.end]
    )
    if both_count or (best >= 0 and is_one_thought):
        first.end, first.odds = second.end, best + _BESIDE_A_RULE * both_count
        return True
    return False


def approved_proposal(reply: str, assistant_text: str) -> str | None:
    """The assistant's proposal that a reply such as "yes, do that" accepts: an exact span of `assistant_text`."""
    opening = next(iter(sentences(reply[:MAX_SENTENCE])), "")
    if not _APPROVAL.match(opening) or _REFUSAL.search(opening[:_SHORT_SENTENCE]):
        return None
    ending = assistant_text[-2 * MAX_SENTENCE :]
    spans = list(sentence_spans(ending))[-_PROPOSAL_SENTENCES:]
    said = [ending[start:end] for start, end in spans]
    first = next((n for n, text in enumerate(said) if _OFFER.search(text) or text.endswith("?")), None)
    if first is None:
        return None
    if first and (len(said[first]) < _SHORT_SENTENCE or _POINTS_BACK.search(said[first])):  # "Shall I do that?"
        first -= 1
    return ending[spans[first][0] : spans[-1][1]]


def proposal_confidence(proposal: str) -> float:
    """How likely an approved proposal is to be a standing rule, not a step: its offer is read as an order."""
    offers = [(one, offer) for one in sentences(proposal) if (offer := _OFFER.search(one))]
    orders = [(one[: offer.start()] + ", " + one[offer.end() :]).rstrip("?") for one, offer in offers]
    return _chance(max(map(rule_odds, orders), default=_HEADING))
