"""Work that was done again and again: polls of a running process, and corrections that the user kept typing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import PurePath
from typing import NamedTuple

from ppe_eval.audit.findings import Finder
from ppe_eval.audit.results import Finding, SessionSummary
from ppe_eval.audit.timeline import FEWEST_CALLS, Load, Timeline
from ppe_eval.audit.typed import LONG_MESSAGE, Sentence
from ppe_eval.base.numbers import percent, plural
from ppe_eval.text.rules import THRESHOLD
from ppe_eval.text.stance import stance_of
from ppe_eval.text.survival import survival
from ppe_eval.text.terms import terms

LONGEST_LINE = 200
LEAST_CONFIDENCE = 0.3  # of a repeat; one of them must reach the detector's threshold
SHARED_TERMS = 0.5  # of both sentences together
GROUPS_COMPARED = 20  # for each word, which keeps the time linear


class Polling(Finder):
    kind = "polling"
    title = "Calls that only waited"
    basis = "measured"
    fix = "Tell the agent, in its instruction file, to wait once with a long timeout."

    def in_session(self, line: Timeline) -> Iterator[Finding]:
        polls = [call for call in line.own_calls if call.only_waits]
        if len(polls) >= FEWEST_CALLS:
            share = percent(len(polls) / len(line.own_calls))
            sentence = f"{plural(len(polls), 'call')} ({share} of all) only waited on a process or another agent."
            load = Load(sum(call.prompt for call in polls), sum(call.usd or 0 for call in polls))
            names = dict.fromkeys(made.name for call in polls for made in call.event.calls)
            yield self.priced(line, sentence, load, [f"with {', '.join(names)}"])


class _SentenceInSession(NamedTuple):
    session: SessionSummary
    sentence: Sentence


class RepeatedCorrections(Finder):
    kind = "repeated correction"
    title = "Typed in more than one session"
    basis = "measured"
    fix = "If it should always hold, add the first line to CLAUDE.md or AGENTS.md."

    def note(self, line: Timeline) -> tuple[list[Sentence], str]:
        likely = [
            one
            for one in line.sentences
            if one.confidence >= LEAST_CONFIDENCE
            and one.position >= line.own_from
            and len(one.text) <= LONGEST_LINE
            and len(line.events[one.position].text) <= LONG_MESSAGE
        ]
        return likely, "\n".join(line.instruction_files(before=len(line.events)).values())

    def across(self, noted: Sequence[tuple[SessionSummary, tuple[list[Sentence], str]]]) -> Iterator[Finding]:
        by_date = sorted(noted, key=lambda pair: pair[0].started or 0)
        written = next((files for _, (_, files) in reversed(by_date) if files), "")
        said = [_SentenceInSession(session, one) for session, (sentences, _) in by_date for one in sentences]
        for group in sorted(_alike(said), key=len, reverse=True):
            best = max((one.sentence for one in group), key=lambda sentence: sentence.confidence)
            sessions = len({one.session.id for one in group})
            if sessions > 1 and best.confidence >= THRESHOLD and survival(best.text, written)[0] == "not found":
                sentence = f"You typed this {len(group)} times, in {sessions} sessions."
                found = self.finding(group[-1].session.source, sentence, [best.text, *map(_place, group)])
                found.confidence = best.confidence
                yield found


def _alike(said: list[_SentenceInSession]) -> list[list[_SentenceInSession]]:
    """Groups of sentences that have most words in common with the group's first, and do not turn it round."""
    groups: dict[frozenset[str], list[_SentenceInSession]] = {}
    by_term: dict[str, list[frozenset[str]]] = defaultdict(list)
    for one in said:
        words, stance = frozenset(terms(one.sentence.text)), stance_of(one.sentence.text.lower())
        near = (other for term in sorted(words) for other in by_term[term][-GROUPS_COMPARED:])
        alike = (other for other in near if len(words & other) >= max(2, SHARED_TERMS * len(words | other)))
        same = next(
            (other for other in alike if not stance.contradicts(stance_of(groups[other][0].sentence.text.lower()))),
            None,
        )
        if same:
            groups[same].append(one)
        else:
            groups[words] = [one]
            for term in words:
                by_term[term].append(words)
    return list(groups.values())


def _place(said: _SentenceInSession) -> str:
    started = said.session.started
    day = f"{datetime.fromtimestamp(started, UTC):%Y-%m-%d}, " if started else ""
    return f"{day}{PurePath(said.session.source).name}, turn {said.sentence.turn}: {said.sentence.text}"
