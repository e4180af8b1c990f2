"""The lines that an extractive summary is made of, each found once for its event."""

import re
from functools import lru_cache
from typing import NamedTuple

from ppe_eval.context.mechanisms.variants import CLEARED
from ppe_eval.text.actions import action_of
from ppe_eval.text.names import find_names
from ppe_eval.text.prose import sentences, split_pasted
from ppe_eval.text.rules import KEEP_THRESHOLD, rank_sentences
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.tokens import count_tokens

USER, AGENT, ACTION, OUTPUT, NAMES = "User", "Agent", "Did", "Tool output", "Names"
SHORT_MESSAGE = 600  # characters; a typed message up to this long is quoted whole
LONGEST_LINE = 320
SHORTEST_SENTENCE = 16
LONGEST_COMMAND = 120
SCANNED = 8_000  # characters read from each end of a long text

# How much each line is worth keeping.
_SHORT_REQUEST, _KEY_SENTENCE, _OTHER_SENTENCE = 2.0, 1.5, 0.3
_PLAN, _EDIT, _READ_OR_COMMAND, _OTHER_CALL = 4.0, 3.0, 1.0, 0.3
_CLOSING_BONUS, _CARRIED_BONUS = 0.7, 0.5

_FINDING = re.compile(
    r"\b(?:because|decid|chose|going with|instead|root cause|caused|turns out|found|fixed|fail|reject|rul(?:ed|ing) out"
    r"|won't|doesn't|didn't|cannot|can't|must|should|need|next|remain|todo|done|pass|issue|problem|bug)"
)
# Each choice opens with a letter rather than with \b, which lets the search skip ahead.
_ERROR = re.compile(r"Error\b|error(?<!\werror)[:\[ ]|ERROR|FAIL|failed(?<!\wfailed)\b|panic:|fatal:|Exception\b")
_EXACT = re.compile(r"[`\d]")
# Source code speaks of errors without being one.
_SOURCE_CODE = re.compile(r"^ *\d+[\t→]|[{;,(]\s?$|%[svw]\b|^[\s+-]*(?:return|raise|throw) ")


class Line(NamedTuple):
    """A line that a summary could hold, and how much it is worth keeping."""

    kind: str
    text: str  # as it stands in a summary
    weight: float
    tokens: int


def notable_lines(event: Event) -> list[Line]:
    if event.is_human:
        found = [(USER, text, weight) for text, weight in _typed(event.text)]
    elif event.role == "assistant":
        found = [(AGENT, text, weight) for text, weight in _said(event)]
        found += [(ACTION, *_did(call)) for call in event.calls]
    else:
        found = [(OUTPUT, text, 1.0 + event.is_error) for text in _errors(event)]
    # One line each, so that no quoted text can pose as a line of another kind.
    return [_measured(kind, f"{kind}: {' '.join(text.split())}", weight) for kind, text, weight in found]


def lines_of_summary(event: Event) -> list[Line]:
    """The lines of an earlier summary."""
    return list(filter(None, map(_carried, event.text.split("\n"))))


@lru_cache(maxsize=20_000)  # most lines outlast several summaries
def _carried(text: str) -> Line | None:
    """Text that this writer did not label counts as the agent's."""
    kind = text.partition(": ")[0]
    if not text.strip() or kind == NAMES or text.startswith("["):
        return None
    if kind not in (USER, AGENT, ACTION, OUTPUT):
        kind, text = AGENT, f"{AGENT}: {text[:LONGEST_LINE]}"
    return _measured(kind, text, _weight(text) + _CARRIED_BONUS)


def names_of(event: Event) -> list[str]:
    return find_names(_ends(event.plain_text))


@lru_cache(maxsize=50_000)
def name_tokens(name: str) -> int:
    """What a name adds to a list."""
    return count_tokens(f" {name}")


def _measured(kind: str, text: str, weight: float) -> Line:
    return Line(kind, text, weight, count_tokens(text) + 1)


def _ends(text: str) -> str:
    return text if len(text) <= 2 * SCANNED else f"{text[:SCANNED]}\n{text[-SCANNED:]}"


def _typed(text: str) -> list[tuple[str, float]]:
    """A short message whole. Of a long one, its opening, its close and the instructions in it."""
    if len(text) <= SHORT_MESSAGE:
        return [(text, _SHORT_REQUEST)] if text.strip() else []
    text = _ends(text)
    prose = [sentence for pasted, part in split_pasted(text) if not pasted for sentence in sentences(part)] or [text]
    weights = dict.fromkeys(prose, _OTHER_SENTENCE)
    rules = [rule.text for rule in rank_sentences(text) if rule.confidence >= KEEP_THRESHOLD]
    weights.update(dict.fromkeys([*prose[:2], prose[-1], *rules], _KEY_SENTENCE))
    return [(sentence[:SHORT_MESSAGE], weight) for sentence, weight in weights.items()]


def _said(event: Event) -> list[tuple[str, float]]:
    closing = 0.0 if event.calls else _CLOSING_BONUS  # a reply with no call reports to the user
    return [
        (text[:LONGEST_LINE], _weight(text) + closing)
        for text in sentences(_ends(event.text))
        if len(text) >= SHORTEST_SENTENCE
    ]


def _weight(sentence: str) -> float:
    return 0.5 + bool(_FINDING.search(sentence.lower())) + 0.5 * bool(_EXACT.search(sentence))


def _did(call: ToolCall) -> tuple[str, float]:
    action = action_of(call)
    if action.kind == "plan":
        return f"set the plan: {call.plain_text[:SHORT_MESSAGE]}", _PLAN
    if action.paths:
        verb, weight = ("edited", _EDIT) if action.kind == "edit" else ("read", _READ_OR_COMMAND)
        return f"{verb} {' '.join(action.paths)}"[:LONGEST_LINE], weight
    if action.command:
        return f"ran {action.command[:LONGEST_COMMAND]}", _READ_OR_COMMAND if action.kind == "command" else _OTHER_CALL
    return f"called {call.name} {call.plain_text[:LONGEST_COMMAND]}", _OTHER_CALL


def _errors(event: Event) -> list[str]:
    text = _ends(event.text)
    found: list[str] = []
    position = 0
    while len(found) < 2 and (match := _ERROR.search(text, position)):
        start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - LONGEST_LINE // 2)
        line = text[start : start + LONGEST_LINE].split("\n", 1)[0]
        position = start + len(line)
        if not _SOURCE_CODE.search(line):
            found.append(line)
    says_why = event.is_error and text.strip() and not text.startswith(CLEARED)
    return found or ([text[:LONGEST_LINE]] if says_why else [])
