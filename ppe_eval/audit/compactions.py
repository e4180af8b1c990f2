"""What each real compaction kept of the user's words and the open to-do items, and how the agent fared after it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from ppe_eval.audit.reminder import HEADING
from ppe_eval.audit.results import STEPS_COMPARED, Carried, CompactionAudit, Fate, Steps
from ppe_eval.audit.timeline import Load, Timeline, TimelineCall, has_usage
from ppe_eval.audit.typed import Sentence
from ppe_eval.base.redact import redact_all
from ppe_eval.text.actions import action_of
from ppe_eval.text.rules import THRESHOLD, UNJUDGED
from ppe_eval.text.survival import mention, survival
from ppe_eval.text.terms import terms
from ppe_eval.text.todo_tools import ToolList
from ppe_eval.trace.events import ToolCall
from ppe_eval.trace.session import Compaction

MOST_CHECKED = 200  # sentences at one compaction, the likeliest instructions first
ABANDONED_AFTER = 10  # turns; an item left open for longer was most likely done, and never ticked off
REPEATS_COMPARED = 3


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
        self._files = line.instruction_files(before=compaction.index)

    def fate_of(self, text: str, turn: int) -> Carried:
        verdict, sentence = survival(text, self.text)
        if verdict != "not found":
            return Carried(text=text, turn=turn, fate=verdict, match=sentence if verdict == "reworded" else "")
        for name, content in self._files.items():
            if survival(text, content)[0] != "not found":
                return Carried(text=text, turn=turn, fate="in an instruction file", instruction_file=name)
        return Carried(text=text, turn=turn, fate="not found" if self._is_whole else "unknown")

    def fate_of_item(self, text: str, turn: int) -> Carried:
        """An item needs only to be named, but by the history: an instruction file names much by chance."""
        if survival(text, self.text)[0] == "verbatim":
            return Carried(text=text, turn=turn, fate="verbatim")
        if not self._is_whole:  # the kept messages share words with the item because it came from them
            return Carried(text=text, turn=turn, fate="unknown")
        match = mention(text, self._history)
        fate: Fate = "reworded" if match else "not found"
        return Carried(text=text, turn=turn, fate=fate, match=match)


def audit_compactions(line: Timeline) -> list[CompactionAudit]:
    """A session's own compactions. A sentence is followed for as long as it is seen to survive."""
    if not line.compactions:
        return []
    words, aftermath, audits = _TypedWords(line), _Aftermath(line), []
    for number, (compaction, todos) in enumerate(_with_open_items(line), 1):
        index, handover = compaction.index, Handover(line, compaction)
        typed, unchecked = words.fates(index, handover)
        if index < line.own_from:
            continue
        recent = {text: turn for text, turn in todos.items() if line.turn(index - 1) - turn <= ABANDONED_AFTER}
        files, tokens, load = aftermath.rereads(index)
        before, after = aftermath.steps_around(index)
        audit = CompactionAudit(
            number=number,
            turn=line.turn(index - 1),
            step=line.step(index),
            trigger=compaction.trigger,
            tokens_before=compaction.tokens_before or _size(line, line.window_before(index), -1),
            tokens_after=_size(line, line.window(index), 0),
            summary_readable=compaction.summary is not None,
            had_hook=HEADING in handover.text,
            typed=typed,
            unchecked=unchecked,
            todos=[handover.fate_of_item(text, turn) for text, turn in recent.items()],
            reread_files=files,
            reread_tokens=tokens,
            reread_usd=line.usd(load),
            before=before,
            after=after,
        )
        audits.append(audit)
    return audits


class _TypedWords:
    """Follows the user's sentences from one compaction to the next."""

    def __init__(self, line: Timeline) -> None:
        self._line = line
        self._followed: list[Sentence] = []
        self._taken = 0  # how many of the session's sentences have been looked at
        self._by_term: dict[str, list[Sentence]] = defaultdict(list)
        for sentence in line.sentences:
            for term in set(terms(sentence.text)):
                self._by_term[term].append(sentence)

    def fates(self, index: int, handover: Handover) -> tuple[list[Carried], int]:
        """The likeliest instructions first, and how many sentences were too many to check."""
        sentences, start = self._line.sentences, self._taken
        self._taken = bisect_left(sentences, index, key=lambda one: one.position)
        cleared = max((clear for clear in self._line.trace.clears if clear <= index), default=0)
        due = [*self._followed, *sentences[start : self._taken]]
        due = [one for one in due if one.position >= cleared and (one.until is None or one.until >= index)]
        checked = sorted(due, key=lambda one: -one.confidence)[:MOST_CHECKED]
        fates = [self._fate_of(one, index, handover) for one in checked]
        self._followed = [one for one, carried in zip(checked, fates, strict=True) if carried.has_survived]
        return fates, len(due) - len(checked)

    def _fate_of(self, sentence: Sentence, index: int, handover: Handover) -> Carried:
        carried = handover.fate_of(sentence.text, sentence.turn)
        carried.confidence, carried.doubt = sentence.confidence, UNJUDGED
        if carried.fate == "not found" and sentence.confidence >= THRESHOLD:
            carried.said_again = self._said_again(sentence, index)
            carried.instruction_file = self._line.instruction_edits.get(sentence.turn, "")
        return carried

    def _said_again(self, sentence: Sentence, index: int) -> int | None:
        """Only later sentences that have this one's rarest word are compared, which keeps the time linear."""
        places = min((self._by_term[term] for term in terms(sentence.text)), key=len, default=[])
        start = bisect_left(places, index, key=lambda later: later.position)
        later = places[start : start + REPEATS_COMPARED]
        return next((one.turn for one in later if survival(sentence.text, one.text)[0] != "not found"), None)


class _Aftermath:
    """The steps after a compaction, against the steps before it."""

    def __init__(self, line: Timeline) -> None:
        self._line = line
        self._failed = {id(call) for position, call in line.results.items() if line.events[position].is_error}
        # Tools of no known kind are left out, since polling with one is no sign of trouble.
        calls = (call for event in line.events for call in event.calls if action_of(call).kind != "other")
        first: dict[tuple[str, str], ToolCall] = {}
        self._repeated = {id(call) for call in calls if first.setdefault(_identity(call), call) is not call}

    def steps_around(self, index: int) -> tuple[Steps, Steps]:
        """The same number of steps on each side, as far as both windows reach."""
        line = self._line
        before = line.calls_in(line.window_before(index).start, index)
        after = line.calls_in(index, line.window(index).stop)
        size = min(STEPS_COMPARED, len(before), len(after))
        return self._tally(before[len(before) - size :]), self._tally(after[:size])

    def rereads(self, index: int) -> tuple[list[str], int, Load]:
        """Files that the old window held and that the first steps of the new one read; their tokens and load."""
        line = self._line
        held = {path for n in line.window_before(index) for path in line.files_at(n, "read", "edit")}
        files: list[str] = []
        tokens, load = 0, Load()
        for position in line.window(index):
            if line.step(position) - line.step(index) > STEPS_COMPARED:
                break
            read = line.files_at(position, "read")
            if again := [path for path in read if path in held]:
                size = line.events[position].tokens * len(again) // len(read)
                files, tokens, load = files + again, tokens + size, load + line.load(size, position)
            held.difference_update(line.files_at(position, "read", "edit"))
        return files, tokens, load

    def _tally(self, steps: list[TimelineCall]) -> Steps:
        calls = [id(call) for step in steps for call in step.event.calls]
        errors, repeats = (sum(call in marked for call in calls) for marked in (self._failed, self._repeated))
        return Steps(steps=len(steps), tool_calls=len(calls), errors=errors, repeats=repeats)


def _identity(call: ToolCall) -> tuple[str, str]:
    """A shell call's description is reworded each time, so only its command counts."""
    return call.name, action_of(call).command or call.arguments_text


def _with_open_items(line: Timeline) -> Iterator[tuple[Compaction, dict[str, int]]]:
    """Each compaction, with the items then open and the turn in which each was listed."""
    todo, listed_in = ToolList(), dict[str, int]()
    for position in range(max(line.compactions) + 1):
        if position in line.trace.clears:
            todo = ToolList()
        if position in line.compactions:
            still_open = {item.text: listed_in[item.text] for item in todo.items.values() if item.is_open}
            yield line.compactions[position], still_open
        if position < len(line.events):
            todo.update(line.events[position])
            listed_in = {item.text: listed_in.get(item.text, line.turn(position)) for item in todo.items.values()}


def _size(line: Timeline, window: range, end: int) -> int | None:
    sizes = [call.prompt for call in line.calls_in(window.start, window.stop) if has_usage(call.event)]
    return sizes[end] if sizes else None
