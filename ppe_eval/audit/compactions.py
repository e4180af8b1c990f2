"""What each real compaction kept of the user's rules and the open to-do items."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from ppe_eval.audit.aftermath import Aftermath
from ppe_eval.audit.results import Carried, CompactionAudit, Doubt, Fate
from ppe_eval.audit.rules import Said, in_force
from ppe_eval.audit.timeline import Timeline, has_usage
from ppe_eval.base.redact import redact_all
from ppe_eval.text.actions import action_of
from ppe_eval.text.survival import mention, survival
from ppe_eval.text.terms import terms
from ppe_eval.text.todo_tools import ToolList
from ppe_eval.trace.session import Compaction

ABANDONED_AFTER = 10  # turns; an item left open for longer was most likely done, and never ticked off
REPEATS_COMPARED = 3
_INSTRUCTION_FILE = re.compile(r"(?:CLAUDE(?:\.local)?|AGENTS|GEMINI)\.md$|\.cursorrules$")


class Handover:
    """All that the log shows the model being given after a compaction, up to its next call."""

    def __init__(self, line: Timeline, compaction: Compaction) -> None:
        following = (line.events[n] for n in range(compaction.index, len(line.events)))
        added = [event for event in takewhile(lambda event: event.role != "assistant", following) if not event.is_human]
        kept = [event.plain_text for event in compaction.kept if event.origin != "injected"]
        injected = [event.text for event in (*compaction.kept, *added) if event.origin == "injected"]
        self._history, harness = redact_all(["\n\n".join([compaction.summary or "", *kept]), "\n\n".join(injected)])
        self.text = f"{self._history}\n\n{harness}"
        self._is_whole = compaction.summary is not None

    def fate_of(self, text: str, turn: int, doubt: Doubt = "") -> Carried:
        verdict, sentence = survival(text, self.text)
        fate: Fate = "unknown" if verdict == "not found" and not self._is_whole else verdict
        return Carried(text=text, turn=turn, fate=fate, match=sentence if verdict == "reworded" else "", doubt=doubt)

    def fate_of_item(self, text: str, turn: int) -> Carried:
        """An item needs only to be named, but by the history: an instruction file names much by chance."""
        carried = self.fate_of(text, turn)
        if carried.fate == "verbatim":
            return carried
        if not self._is_whole:  # the kept messages share words with the item because it came from them
            return Carried(text=text, turn=turn, fate="unknown")
        match = mention(text, self._history)
        return Carried(text=text, turn=turn, fate="reworded" if match else "not found", match=match)


class Compactions:
    """Audits a session's own compactions. A rule is followed until it goes missing."""

    def __init__(self, line: Timeline, rules: list[Said]) -> None:
        self._line = line
        self._rules = rules
        self._aftermath = Aftermath(line)
        self._by_term: dict[str, list[Said]] = defaultdict(list)
        for rule in rules:
            for term in set(terms(rule.text)):
                self._by_term[term].append(rule)
        self._lost: set[int] = set()  # by identity
        self.audits = [
            self._audit(number, compaction, todos)
            for number, (compaction, todos) in enumerate(_with_open_items(line), 1)
            if compaction.index >= line.own_from
        ]

    def _audit(self, number: int, compaction: Compaction, todos: dict[str, int]) -> CompactionAudit:
        line, index = self._line, compaction.index
        handover = Handover(line, compaction)
        rules = [rule for rule in in_force(self._rules, line.trace, index) if id(rule) not in self._lost]
        recent = {text: turn for text, turn in todos.items() if line.turn(index - 1) - turn <= ABANDONED_AFTER}
        files, tokens, load = self._aftermath.rereads(index)
        before, after = self._aftermath.steps_around(index)
        audit = CompactionAudit(
            number=number,
            turn=line.turn(index - 1),
            step=line.step(index),
            trigger=compaction.trigger,
            tokens_before=compaction.tokens_before or _size(line, line.window_before(index), -1),
            tokens_after=_size(line, line.window(index), 0),
            summary_readable=compaction.summary is not None,
            rules=[self._fate_of(rule, handover, index) for rule in rules],
            todos=[handover.fate_of_item(text, turn) for text, turn in recent.items()],
            reread_files=files,
            reread_tokens=tokens,
            reread_usd=line.usd(load),
            before=before,
            after=after,
        )
        self._lost.update(id(rule) for rule, one in zip(rules, audit.rules, strict=True) if one.fate == "not found")
        return audit

    def _fate_of(self, rule: Said, handover: Handover, index: int) -> Carried:
        carried = handover.fate_of(rule.text, rule.turn, rule.doubt)
        carried.confidence = rule.confidence
        if carried.fate == "not found":
            carried.said_again = self._said_again(rule, index)
            carried.instruction_file = self._instruction_file_given(rule, index) or ""
        return carried

    def _said_again(self, rule: Said, index: int) -> int | None:
        """Only later rules that have this one's rarest word are compared, which keeps the time linear."""
        places = min((self._by_term[term] for term in terms(rule.text)), key=len, default=[])
        start = bisect_left(places, index, key=lambda later: later.position)
        later = places[start : start + REPEATS_COMPARED]
        return next((one.turn for one in later if survival(rule.text, one.text)[0] != "not found"), None)

    def _instruction_file_given(self, rule: Said, index: int) -> str | None:
        """An instruction file that was changed in the rule's own turn, or that was later given the rule."""
        for position, name, text in self._instruction_edits:
            in_its_turn = self._line.turn(position) == rule.turn
            if rule.position < position < index and (in_its_turn or survival(rule.text, text)[0] != "not found"):
                return name
        return None

    @cached_property
    def _instruction_edits(self) -> list[tuple[int, str, str]]:
        edits = ((position, edit) for position, call in self._line.results.items() for edit in action_of(call).edits)
        return [(at, name[0], edit.new) for at, edit in edits if (name := _INSTRUCTION_FILE.search(edit.path))]


def _with_open_items(line: Timeline) -> Iterator[tuple[Compaction, dict[str, int]]]:
    """Each compaction, with the items then open and the turn in which each was listed."""
    todo, listed_in = ToolList(), dict[str, int]()
    for position in range(max(line.compactions, default=-1) + 1):
        if position in line.trace.clears:
            todo = ToolList()
        if position in line.compactions:
            yield (
                line.compactions[position],
                {item.text: listed_in[item.text] for item in todo.items.values() if item.is_open},
            )
        if position < len(line.events):
            todo.update(line.events[position])
            listed_in = {item.text: listed_in.get(item.text, line.turn(position)) for item in todo.items.values()}


def _size(line: Timeline, window: range, end: int) -> int | None:
    sizes = [call.prompt for call in line.calls_in(window.start, window.stop) if has_usage(call.event)]
    return sizes[end] if sizes else None
