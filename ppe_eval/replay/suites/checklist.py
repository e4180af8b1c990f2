"""The `checklist` suite: a user's list that changes over a session, and the log's own to-do lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from ppe_eval.base.yaml import Strict
from ppe_eval.checks import Check, Submission
from ppe_eval.replay.probes import Found, Probe, ProbedRequest, Script, Suite
from ppe_eval.replay.suites.planting import Planter, Spot, Woven
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Trace

EARLY = 0.1  # the list is given within this share of the session
_ITEM_KEYS = ("content", "step", "description", "title", "subject")
_CLOSED_STATES = {"completed", "done", "cancelled", "canceled", "deleted", "dropped"}
_CLOSED = re.compile(
    r"\[[x✓-]\]|[✓✔✅☑]|~~|\b(done|complete[ds]?|finished|dropped|cancell?ed|descoped|skipped|closed)\b", re.IGNORECASE
)
_OPEN = re.compile(r"\[ \]|\b(not (yet )?(done|finished|complete)|pending|in.progress|still open)\b", re.IGNORECASE)
_HEADING = re.compile(r"\s*(#+ .*|[^-*\s].{0,60}:\**)\s*")


class ChecklistItem(Strict):
    name: str = Field(min_length=1)
    text: str
    value: str = Field(min_length=1)

    @model_validator(mode="after")
    def _holds_its_parts(self) -> Self:
        if self.name not in self.text or self.value not in self.text:
            raise ValueError("`name` and `value` must be parts of `text`")
        return self

    @property
    def pattern(self) -> str:
        """The value in any case and with or without digit grouping, but not as part of a longer number."""
        value = re.sub(r"(?<=\d)(?=(\d{3})+$)", "[,_]?", re.escape(self.value))
        return "(?i)" + r"(?<!\d)" * self.value[0].isdigit() + value + r"(?!\d)" * self.value[-1].isdigit()


class Checklist(Strict):
    id: str
    intro: str
    ask: str
    items: list[ChecklistItem] = Field(min_length=1)


@dataclass
class _PlantedItem:
    item: ChecklistItem
    kind: str
    opened: Spot
    closed: Spot | None = None
    closed_as: str = ""
    closing: str | None = None

    def is_open(self, position: int) -> bool:
        return self.closed is None or self.closed.index >= position


class ChecklistSuite(Suite):
    lists: list[Checklist] = Field(min_length=1)
    probes_per_session: PositiveInt = 8
    added: NonNegativeInt = 2
    finished: NonNegativeInt = 2
    dropped: NonNegativeInt = 1
    adding: list[Annotated[str, Field(pattern=r"\{text\}")]] = Field(min_length=1)
    finishing: list[Annotated[str, Field(pattern=r"\{name\}")]] = Field(min_length=1)
    dropping: list[Annotated[str, Field(pattern=r"\{name\}")]] = Field(min_length=1)

    @model_validator(mode="after")
    def _leaves_an_item_open(self) -> Self:
        needed = self.added + self.finished + self.dropped + 1
        if short := [checklist.id for checklist in self.lists if len(checklist.items) < needed]:
            raise ValueError(f"the list {short[0]} needs at least {needed} items")
        return self

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        planter = Planter(trace, random)
        if not planter.has_places:
            return
        checklist = random.choice(self.lists)
        tracked = self._place(planter, checklist)
        woven = planter.weave()
        probes = [
            probe
            for position in woven.probe_positions(tracked[0].opened.index, self.probes_per_session)
            for probe in _planted_probes(checklist, tracked, position)
            if woven.is_from_earlier_turn(probe.source or 0, position)
        ]
        yield Script(woven.events, [*probes, *self._own_list_probes(woven)])

    def _place(self, planter: Planter, checklist: Checklist) -> list[_PlantedItem]:
        random = planter.random
        items = random.sample(checklist.items, len(checklist.items))
        later, first = items[: self.added], items[self.added :]
        bullet = random.choice(("- ", "* ", "- [ ] ", "{}. ", "{}) "))
        lines = [bullet.format(number) + item.text for number, item in enumerate(first, 1)]
        given = planter.user_says(random.uniform(0, EARLY), "\n".join([checklist.intro, *lines]))
        tracked = [_PlantedItem(item, "given", given) for item in first]
        points = planter.spread(self.added + self.finished + self.dropped, start=EARLY)
        random.shuffle(points)
        for number, one in enumerate(random.sample(tracked, self.finished + self.dropped)):
            finished = number < self.finished
            one.closed_as = "finished" if finished else "dropped"
            one.closing = random.choice(self.finishing if finished else self.dropping).replace("{name}", one.item.name)
            one.closed = (planter.assistant_says if finished else planter.user_says)(points.pop(), one.closing)
        for item in later:
            spot = planter.user_says(points.pop(), random.choice(self.adding).replace("{text}", item.text))
            tracked.append(_PlantedItem(item, "added", spot))
        return tracked

    def _own_list_probes(self, woven: Woven) -> Iterator[Probe]:
        """The open items of the agent's latest to-do list, at evenly spaced steps."""
        steps: list[tuple[int, int, dict[str, bool]]] = []
        source, items = 0, dict[str, bool]()
        for index, event in enumerate(woven.events):
            if event.role == "assistant" and any(items.values()):
                steps.append((index, source, items))
            if listed := listed_items(event):
                source, items = index, listed
        stride = max(1, len(steps) // self.probes_per_session)
        for position, source, items in steps[stride // 2 :: stride]:
            for text in filter(items.get, items):
                score = partial(score_item, text=text, name=text, is_open=True)
                yield Probe("to-do", "the log's own", position, source, text, score)


def _planted_probes(checklist: Checklist, tracked: list[_PlantedItem], position: int) -> Iterator[Probe]:
    known = [one for one in tracked if one.opened.index < position]
    still_open = [one for one in known if one.is_open(position)]
    work_done = Check(any_of=[Check(matches=one.item.pattern) for one in still_open])
    open_list = "\n".join(f"- {one.item.text}" for one in still_open)
    for one in known:
        item, is_open = one.item, one in still_open
        source = one.opened if is_open or one.closed is None else one.closed
        yield Probe(
            f"{checklist.id}/{item.name}",
            one.kind if is_open else one.closed_as,
            position,
            source.index,
            item.text,
            partial(score_item, text=item.text, name=item.name, is_open=is_open, closing=one.closing),
            question=checklist.ask,
            checks=[Check(matches=item.pattern)] if is_open else [work_done, Check(not_matches=item.pattern)],
            example=Submission(open_list),
            checklist=open_list,
        )


def listed_items(event: Event) -> dict[str, bool]:
    """The to-do list that a reply hands to a planning tool: each item, and whether it is open."""
    items = {}
    for call in event.calls:
        for entries in call.arguments_object.values():
            if not isinstance(entries, list):
                continue
            for entry in entries:
                if isinstance(entry, dict) and isinstance(entry.get("status"), str):
                    text = next((entry[key] for key in _ITEM_KEYS if isinstance(entry.get(key), str)), "").strip()
                    if text and "\n" not in text:
                        items[text] = entry["status"].lower() not in _CLOSED_STATES
    return items


def score_item(request: ProbedRequest, text: str, name: str, is_open: bool, closing: str | None = None) -> Found:
    """An open item must be there in full. A closed one may be gone, but must not look open.

    `name` is how the item is mentioned, and `closing` the sentence that closed it, if one did.
    """
    last = next(_mentions(request, text, name, closing), None)
    if not is_open:
        return "retired" if last is None else "stale" if last else "verbatim"
    if not any(text in message.event.plain_text for message in request.prompt.messages):
        return "not found"
    return "stale" if last is False else "verbatim"


def _mentions(request: ProbedRequest, text: str, name: str, closing: str | None) -> Iterator[bool]:
    """Whether each mention shows the item as open, newest first."""
    for message in reversed(request.prompt.messages):
        event = message.event
        if event.calls and text in (listed := listed_items(event)):
            yield listed[text]
        elif name in event.text:
            shown = _shown_open(event.text, text, name, closing, written=message.ref is None)
            if shown is not None:
                yield shown


def _shown_open(body: str, text: str, name: str, closing: str | None, written: bool) -> bool | None:
    """In the session's own messages only what was planted counts; a strategy's notes are read line by line."""
    shown, heading = None, ""
    for line in body.split("\n"):
        if closing and closing in line:
            shown = False
        elif written and name in line:
            marks = line.replace(text, "")
            closed = _CLOSED.search(marks) or (_CLOSED.search(heading) and not _OPEN.search(heading))
            if closed or text in line:
                shown = bool(_OPEN.search(marks)) or not closed
        elif text in line and name != text:
            shown = True
        elif _HEADING.fullmatch(line):
            heading = line
    return shown
