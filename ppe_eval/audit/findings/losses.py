"""What compactions lost: the user's words, open to-do items, and files that had to be read again."""

from collections.abc import Callable, Iterator, Sequence

from ppe_eval.audit.findings import Finder
from ppe_eval.audit.results import NO_RULE, Carried, CompactionAudit, Finding, SessionSummary
from ppe_eval.base.numbers import plural
from ppe_eval.text.rules import THRESHOLD

SMALLEST_REREAD = 500  # tokens


class LostRules(Finder):
    kind = "lost rule"
    title = "Lost rules, as a model judged them"
    basis = "measured"
    fix = "Move each to the project's instruction file (CLAUDE.md, AGENTS.md). `ppe-eval rules LOG` prints your words."

    def across(self, noted: Sequence[tuple[SessionSummary, None]]) -> Iterator[Finding]:
        return _lost(self, noted, "A rule", lambda sentence: not sentence.doubt)


class PossibleRules(Finder):
    kind = "possible rule"
    title = "Dropped sentences that read most like instructions"
    basis = "measured"
    fix = "Most are one-off requests. Move any that should last to the project's instruction file."

    def across(self, noted: Sequence[tuple[SessionSummary, None]]) -> Iterator[Finding]:
        return _lost(self, noted, "A sentence", _is_possible_rule)


def _is_possible_rule(sentence: Carried) -> bool:
    return sentence.doubt not in ("", NO_RULE) and (sentence.confidence or 0) >= THRESHOLD


class LostTodos(Finder):
    kind = "lost to-do"
    title = "Lost to-do items"
    basis = "measured"
    fix = "Keep the list in a file that the agent updates, and compact between tasks rather than inside one."

    def across(self, noted: Sequence[tuple[SessionSummary, None]]) -> Iterator[Finding]:
        reported: set[tuple[str, str]] = set()
        for session, compaction in _compactions(noted):
            missing = (item.text for item in compaction.todos if item.fate == "not found")
            if gone := [text for text in missing if (session.id, text) not in reported]:
                reported.update((session.id, text) for text in gone)
                items = plural(len(compaction.todos), "open to-do item")
                sentence = f"{len(gone)} of {items} went missing at {_place(compaction)}."
                yield self.finding_in(session, sentence, gone)


class Rereads(Finder):
    kind = "re-read"
    title = "Files read again after a compaction"
    fix = "Compact between tasks rather than inside one, or tell /compact which files the work needs."

    def across(self, noted: Sequence[tuple[SessionSummary, None]]) -> Iterator[Finding]:
        for session, compaction in _compactions(noted):
            if (tokens := compaction.reread_tokens) >= SMALLEST_REREAD:
                files = plural(len(compaction.reread_files), "file")
                sentence = f"After {_place(compaction)} the agent read {files} again ({tokens:,} tokens)."
                found = self.finding_in(session, sentence, compaction.reread_files)
                found.tokens, found.usd = tokens, compaction.reread_usd
                yield found


def _compactions(noted: Sequence[tuple[SessionSummary, None]]) -> Iterator[tuple[SessionSummary, CompactionAudit]]:
    return ((session, compaction) for session, _ in noted for compaction in session.compactions)


def _place(compaction: CompactionAudit) -> str:
    return f"compaction {compaction.number} (turn {compaction.turn})"


def _lost(
    finder: Finder, noted: Sequence[tuple[SessionSummary, None]], subject: str, counts: Callable[[Carried], bool]
) -> Iterator[Finding]:
    for session, compaction in _compactions(noted):
        for one in compaction.typed:
            if one.fate == "not found" and counts(one):
                sentence = f"{subject} of turn {one.turn} is not in what {_place(compaction)} kept."
                if one.said_again:
                    sentence += f" You typed it again in turn {one.said_again}."
                elif one.instruction_file:
                    sentence += f" It may live in {one.instruction_file}, which the agent edited in that turn."
                found = finder.finding_in(session, sentence, [one.text])
                found.confidence = one.confidence
                yield found
