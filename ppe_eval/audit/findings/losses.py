"""What compactions lost: the user's rules, open to-do items, and files that had to be read again."""

from collections.abc import Iterator, Sequence

from ppe_eval.audit.findings import Check
from ppe_eval.audit.results import Carried, CompactionAudit, Finding, Session
from ppe_eval.base.numbers import plural

SMALLEST_REREAD = 500  # tokens


class LostRules(Check):
    kind = "lost rule"
    title = "Lost rules"
    basis = "measured"
    fix = (
        "Move the rule to the project's instruction file (CLAUDE.md, AGENTS.md), or pin it: `ppe-eval rules LOG` "
        "prints the rules to paste, and as a hook it puts them back after each compaction."
    )

    def across(self, noted: Sequence[tuple[Session, None]]) -> Iterator[Finding]:
        return _lost(self, noted, doubted=False)


class PossibleRules(Check):
    kind = "possible rule"
    title = "Also missing, but probably not rules"
    basis = "measured"
    fix = "If one is a rule, treat it as a lost one. `ppe-eval rules --all LOG` prints these too."

    def across(self, noted: Sequence[tuple[Session, None]]) -> Iterator[Finding]:
        return _lost(self, noted, doubted=True)


class LostTodos(Check):
    kind = "lost to-do"
    title = "Lost to-do items"
    basis = "measured"
    fix = "Keep the list in a file that the agent updates, and compact between tasks rather than inside one."

    def across(self, noted: Sequence[tuple[Session, None]]) -> Iterator[Finding]:
        reported = set()
        for session, compaction in _compactions(noted):
            missing = (item.text for item in compaction.todos if item.fate == "not found")
            if gone := [text for text in missing if (session.source, text) not in reported]:
                reported.update((session.source, text) for text in gone)
                items = plural(len(compaction.todos), "open to-do item")
                sentence = f"{len(gone)} of {items} went missing at {_place(compaction)}."
                yield self.finding(session.source, sentence, gone)


class Rereads(Check):
    kind = "re-read"
    title = "Files read again after a compaction"
    fix = "Compact between tasks rather than inside one, or tell /compact which files the work needs."

    def across(self, noted: Sequence[tuple[Session, None]]) -> Iterator[Finding]:
        for session, compaction in _compactions(noted):
            if (tokens := compaction.reread_tokens) >= SMALLEST_REREAD:
                files = plural(len(compaction.reread_files), "file")
                sentence = f"After {_place(compaction)} the agent read {files} again ({tokens:,} tokens)."
                found = self.finding(session.source, sentence, compaction.reread_files)
                found.tokens, found.usd = tokens, compaction.reread_usd
                yield found


def _compactions(noted: Sequence[tuple[Session, None]]) -> Iterator[tuple[Session, CompactionAudit]]:
    return ((session, compaction) for session, _ in noted for compaction in session.compactions)


def _place(compaction: CompactionAudit) -> str:
    return f"compaction {compaction.number} (turn {compaction.turn})"


def _lost(check: Check, noted: Sequence[tuple[Session, None]], doubted: bool) -> Iterator[Finding]:
    for session, compaction in _compactions(noted):
        for rule in compaction.rules:
            if rule.fate == "not found" and bool(rule.doubt) == doubted:
                found = check.finding(session.source, _loss(rule, compaction), [rule.text])
                found.confidence = rule.confidence
                yield found


def _loss(rule: Carried, compaction: CompactionAudit) -> str:
    subject = f"A sentence of turn {rule.turn} ({rule.doubt})" if rule.doubt else f"A rule given in turn {rule.turn}"
    sentence = f"{subject} is not in what {_place(compaction)} kept."
    if rule.said_again:
        return f"{sentence} It had to be given again in turn {rule.said_again}."
    if rule.instruction_file:
        return f"{sentence} It may live in {rule.instruction_file}, which the agent edited after it was given."
    return sentence
