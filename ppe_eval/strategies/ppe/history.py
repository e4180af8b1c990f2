"""Turns events into entries, and shares the room among them."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from ppe_eval.context.context import Context
from ppe_eval.strategies.ppe import dialogue, standing, traffic
from ppe_eval.strategies.ppe.entries import MADE, UNLIMITED, Done, Entry, Said, shrink_to_fit, size_of
from ppe_eval.strategies.ppe.outcomes import Outcome
from ppe_eval.trace.events import MESSAGE_TOKENS, Event
from ppe_eval.trace.tokens import count_tokens

# Each pair is the share at which a part is shrunk, and the share that it is shrunk to. The gap makes that rare.
STANDING_SHARES = 0.4, 0.36  # of the room
DIALOGUE_SHARES = 0.43, 0.3  # of the room that standing context and the open request leave, as are the next two
HISTORY_SHARES = 0.52, 0.34
LEAST_TRAFFIC_SHARE = 0.06
REQUEST_SHARE = 1 / 3  # of the room: the most that the open request takes from the rest
TRAFFIC_HALF_LIFE = 60  # steps
SKILL_HALF_LIFE = 30
REPORT_WEIGHT = 3.0  # of text that the harness injected, such as a background task's result
NEWEST_WEIGHT, NEWEST_ALLOWANCE = 5.0, 80  # the latest calls say where the work stands
REPEAT_WEIGHT = 0.3  # of a call that was made again later
LONGEST_STANDING = 1_000_000  # characters
ANSWERED_ALLOWANCE = 600  # for a call that the user answered or refused
OCCASION_ENTRIES = 8  # how far back to look for what brought a harness's message about
MOST_WAITING = 512  # entries that are searched for the call that a result answers
NOTHING_CHANGED = int(UNLIMITED)


@dataclass
class History:
    """An entry for each thing said and each tool call that is still kept, oldest first."""

    entries: list[Entry] = field(default_factory=list)
    step: int = 0
    scale: float = UNLIMITED  # the allowance that a fresh call had when the history was last shrunk
    has_lost_typed: bool = False
    changed_ref: int = NOTHING_CHANGED  # the oldest entry that has changed since the last fold

    def between(self, start_ref: int, end_ref: int) -> list[Entry]:
        start, end = (bisect_left(self.entries, ref, key=attrgetter("ref")) for ref in (start_ref, end_ref))
        return self.entries[start:end]

    def add_message(self, context: Context, event: Event, ref: int) -> None:
        if not (event.text.strip() or event.blocks):
            return
        said = self._said(event, ref)
        if event.is_human:
            said.kind = "typed"
        elif subject := self._subject_of(context, event):
            said.kind, (said.subject, said.weight) = "standing", subject
            earlier = [one for one in self.entries if one.subject == said.subject and isinstance(one, Said)]
            if event.text and any(context.log[one.ref].text == event.text for one in earlier):
                return
            self._replace(said.subject)
        else:
            said.weight = REPORT_WEIGHT
            alike = [one for one in self.entries if isinstance(one, Said) and one.length == said.length]
            if any(context.log[one.ref].text == event.text for one in alike):  # a harness's boilerplate
                return
        self.entries.append(said)

    def add_reply(self, context: Context, event: Event, ref: int) -> None:
        self.step += 1
        if subject := standing.subject_of_reply(event):
            said = self._said(event, ref)
            said.kind, (said.subject, said.weight) = "standing", subject
            self._replace(said.subject)
            self.entries.append(said)
        elif event.text.strip():
            self.entries.append(said := self._said(event, ref))
            said.kind = "narration" if event.calls else "reply"
        elif event.calls and self.entries:  # a reply can come in pieces: its words, and then its calls
            before = self.entries[-1]
            if isinstance(before, Said) and (before.kind, before.ref) == ("reply", ref - 1):
                before.kind = "narration"
        if event.calls:
            in_view = context.view.groups[-1].messages[0].event.calls[-len(event.calls) :]  # their ids are unique
            for number, (call, unique) in enumerate(zip(event.calls, in_view, strict=True)):
                done = traffic.entry_of(call, unique.id, number, ref, self.step)
                done.is_carrier = not self.entries or isinstance(self.entries[-1], Said)
                self.entries.append(done)

    def waiting_for(self, result: Event) -> Done | None:
        """The unanswered call with the result's id: the first such of the latest reply that has one."""
        found = None
        for entry in self.entries[: -MOST_WAITING - 1 : -1]:
            if found and entry.ref != found.ref:
                break
            if isinstance(entry, Done) and entry.result_ref is None and entry.given_id == (result.call_id or ""):
                found = entry
        return found

    def add_result(self, done: Done, outcome: Outcome, ref: int) -> None:
        traffic.describe_result(done, outcome, ref)
        if found := standing.subject_of_result(outcome):
            self._replace(found[0])
            done.subject, done.weight, done.output, done.trouble = *found, []
            done.sent, done.shown_ref, done.output_share = "" if done.subject == standing.PLAN else done.sent, ref, 1.0

    def _subject_of(self, context: Context, event: Event) -> tuple[str, float] | None:
        title = standing.title_of(event)
        known = next(((title, one.weight) for one in self.entries if one.subject and one.subject == title), None)
        return standing.subject_of_injected(event, self.step == 0, self._occasion(context)) or known

    def _occasion(self, context: Context) -> str:
        """What a harness's message comes in answer to: the words just typed, or the tool just called."""
        for entry in self.entries[: -OCCASION_ENTRIES - 1 : -1]:
            if isinstance(entry, Done):
                return entry.tool
            if entry.kind in dialogue.KINDS:
                return context.log[entry.ref].text if entry.kind == "typed" else ""
        return ""

    def _said(self, event: Event, ref: int) -> Said:
        tokens = count_tokens(event.text) if event.calls or event.blocks else event.tokens - MESSAGE_TOKENS
        return Said("report", ref, self.step, len(event.text), tokens, len(event.text), is_aside=event.aside)

    def _replace(self, subject: str) -> None:
        """Messages that arrive together are not versions of one another, whatever their titles."""
        for old in [one for one in self.entries if one.subject == subject and one.step < self.step]:
            old.subject, old.allowance = "", 0
            if isinstance(old, Said):
                self.entries.remove(old)
            self.changed_ref = min(old.ref, self.changed_ref)

    def fade(self, entries: list[Entry], allowance: float) -> None:
        """Give the tool traffic among these entries its first allowance."""
        allowance = max(min(allowance, self.scale), allowance / 2, min(allowance, NEWEST_ALLOWANCE))
        for entry in filter(_is_traffic, entries):
            entry.allowance = min(entry.allowance, allowance * entry.weight)
        _keep_what_was_answered(self.between(entries[0].ref, NOTHING_CHANGED) if entries else [])

    def shrink(self, context: Context, end_ref: int, tokens: float, allowance: float, is_free: bool) -> int:
        """Shrink whatever has outgrown its share, where the entries before `end_ref` take `tokens`.

        Returns the ref of the oldest entry that has changed since the last call.
        """
        entries = self.between(0, end_ref)
        lasting = [entry for entry in entries if entry.subject]
        if size_of(lasting) > STANDING_SHARES[0] * context.room:
            shrink_to_fit(lasting, STANDING_SHARES[1] * context.room, self._standing_weight, LONGEST_STANDING)
            self.changed_ref = 0
        request = [entry for entry in entries if entry.ref == context.request_ref]
        fixed = size_of(lasting) + min(size_of(request), REQUEST_SHARE * context.room)
        room = context.room - fixed
        if size_of(dialogue.spoken(self.entries, context)) > DIALOGUE_SHARES[0] * room:
            dialogue.condense(context, self.entries, DIALOGUE_SHARES[1] * room, self.step)
            typed = [one for one in self.entries if isinstance(one, Said) and one.kind == "typed"]
            self.has_lost_typed |= not all(one.is_whole for one in typed)
            self.changed_ref = 0
        if not self.changed_ref or tokens - fixed > HISTORY_SHARES[is_free] * room:
            left = HISTORY_SHARES[1] * room - size_of(dialogue.spoken(self.entries, context))
            self._shrink_traffic(list(filter(_is_traffic, entries)), max(left, LEAST_TRAFFIC_SHARE * room), allowance)
            self.changed_ref = 0
        changed_ref, self.changed_ref = self.changed_ref, NOTHING_CHANGED
        return changed_ref

    def _standing_weight(self, entry: Entry) -> float:
        if entry.step == 0 or entry.weight == standing.BINDING_WEIGHT:
            return entry.weight
        return standing.BINDING_WEIGHT * SKILL_HALF_LIFE / (SKILL_HALF_LIFE + self.step - entry.step)

    def _shrink_traffic(self, entries: list[Entry], tokens: float, allowance: float) -> None:
        latest = {(one.tool, one.path, one.sent): one for one in entries if isinstance(one, Done)}

        def weight_of(entry: Entry) -> float:
            weight = entry.weight * TRAFFIC_HALF_LIFE / (TRAFFIC_HALF_LIFE + self.step - entry.step)
            if self.step - entry.step < dialogue.NEWEST_STEPS:
                return weight * NEWEST_WEIGHT
            if isinstance(entry, Said) or entry.ending == MADE:
                return weight
            return weight if latest[entry.tool, entry.path, entry.sent] is entry else weight * REPEAT_WEIGHT

        self.scale = shrink_to_fit(entries, tokens, weight_of, allowance)
        self.entries = [one for one in self.entries if not (isinstance(one, Said) and one.is_gone)]
        _keep_what_was_answered(self.entries)
        self.entries = [one for one in self.entries if not one.is_gone]


def _is_traffic(entry: Entry) -> bool:
    return not entry.subject and (isinstance(entry, Done) or entry.kind == "report")


def _keep_what_was_answered(entries: list[Entry]) -> None:
    """Words typed in answer to a call, or to refuse it, mean little without it."""
    for before, entry in pairwise(entries):
        if isinstance(before, Done) and isinstance(entry, Said) and entry.is_aside:
            before.allowance = max(before.allowance, ANSWERED_ALLOWANCE)
