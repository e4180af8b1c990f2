"""The `handover` suite: after a cut, does the request hold what an agent that takes over needs to know?"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated, ClassVar, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from ppe_eval.base.errors import InputError
from ppe_eval.importers.json_lists import entries_of, read_json_values
from ppe_eval.replay.corpus import Session, Stretch
from ppe_eval.replay.probes import Found, Probe, ProbedRequest, Quiz, Script, Suite
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Trace

AT_THE_CUT, LATER = "at the cut", "later"
NO_EVIDENCE = "evidence not in the log"
MOST_QUESTIONS = 100_000
SHORTEST_PASSAGE = 20  # letters and digits: a shorter text could turn up anywhere
LONGEST_PASSAGE = 300
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+|(?<=[。！？])")
_PLAN_FOLLOWS = re.compile(r"\s*(please )?implement (the following|this|the) plan\b", re.IGNORECASE)
_PROPOSED_PLAN = re.compile(r"<proposed_plan>(.*)", re.DOTALL)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text.strip()


Text = Annotated[str, AfterValidator(_not_blank)]
Evidence = Sequence[Sequence[str]]  # alternatives: the answer is there if every string of one is


class Question(BaseModel):
    """A row of a questions file. Other keys are ignored, so that a published data set can be used as it is."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str = ""
    session: Text  # the log's name, with as many of its folders as tell it from the others
    fingerprint: str = ""  # of the session's content. If given, it decides among logs of one name
    cut: PositiveInt  # the question is put to the request that follows this many events
    kind: str = "question"
    question: Text
    answer: Text
    evidence: list[Annotated[list[Text], Field(min_length=1)]] = Field(min_length=1)

    def is_about(self, session: Session) -> bool:
        return self.names(session.source) and self.fingerprint in ("", session.fingerprint)

    def names(self, source: str) -> bool:
        return f"/{_plain_name(source)}".endswith(f"/{_plain_name(self.session).lstrip('/')}")


class HandoverSuite(Suite):
    questions: str | list[Question] | None = None  # a file, or its rows
    later_steps: list[PositiveInt] = [4, 9, 16, 25]
    cuts_per_session: PositiveInt = 6
    probes_per_kind: PositiveInt = 8

    planted: ClassVar[bool] = False
    scores_other_words: ClassVar[bool] = False

    def with_files(self, folder: Path) -> Self:
        return self.asking(read_questions(folder / self.questions)) if isinstance(self.questions, str) else self

    def asking(self, questions: Sequence[Question]) -> Self:
        return self.model_copy(update={"questions": list(questions)})

    @property
    def _asked(self) -> list[Question]:
        return self.questions if isinstance(self.questions, list) else []

    def reads(self, source: str) -> bool:
        return self.questions is None or any(question.names(source) for question in self._asked)

    def for_session(self, session: Session) -> Self:
        if self.questions is None:
            return self
        return self.asking([question for question in self._asked if question.is_about(session)])

    def check_sessions(self, sessions: Sequence[Session]) -> list[str]:
        by_name: defaultdict[str, list[Session]] = defaultdict(list)
        for session in sessions:
            by_name[Path(_plain_name(session.source)).name].append(session)
        absent = []
        for question in self._asked:
            about = list(filter(question.is_about, by_name[Path(_plain_name(question.session)).name]))
            if not about:
                absent.append(question)
            elif len(about) > 1:
                raise InputError(
                    f"question {question.id} could be about {len(about)} sessions, such as {about[0].source} and "
                    f"{about[1].source}: put a folder in its `session`, or give its `fingerprint`"
                )
            elif question.cut > about[0].events:
                cause = f"a cut of {question.cut:,}, and {about[0].source} has {about[0].events:,} events"
                raise InputError(f"question {question.id} has {cause}")
        if absent and len(absent) == len(self._asked):
            raise InputError(f"no question is about a session of this run: pass {absent[0].session} with --traces")
        count = f"{len(absent):,} of the {len(self._asked):,} questions"
        return [f"{count} are about sessions that are not in this run, and were left out."] if absent else []

    def knows_what_harness_kept(self, script: Script, trace: Trace) -> bool:
        """Only where each cut follows a real summary: before its first one, a harness holds all, as `full` does."""
        summaries = {compaction.index: compaction.summary for compaction in trace.compactions}
        cuts = {probe.position for probe in script.probes if probe.quiz}
        latest = [max((index for index in summaries if index <= cut), default=-1) for cut in cuts]
        return bool(cuts) and all(summaries.get(index) for index in latest)

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        if self.questions is None:
            yield Script(trace.events, list(self._probes_without_labels(trace.events, random)))
            return
        assert isinstance(trace, Stretch)
        by_cut: defaultdict[int, list[Question]] = defaultdict(list)
        for question in self._asked:
            if position := trace.position_of(question.cut):
                by_cut[_after_results(trace.events, position)].append(question)
        if by_cut:
            texts = [without_spacing(event.plain_text) for event in trace.events[: max(by_cut)]]
            probes = [probe for cut in sorted(by_cut) for probe in self._probes(trace.events, texts[:cut], by_cut[cut])]
            yield Script(trace.events, probes, extra_requests=tuple(by_cut))

    def _probes(self, events: Sequence[Event], history: list[str], questions: list[Question]) -> Iterator[Probe]:
        cut = len(history)
        replies = [position for position in range(cut + 1, len(events)) if events[position].role == "assistant"]
        later = [replies[steps - 1] for steps in self.later_steps if steps <= len(replies)]
        sheet = tuple((question.question, question.answer) for question in questions)
        for number, question in enumerate(questions):
            source, score = source_of(question.evidence, history), _scorer(question.evidence)
            probe = partial(Probe, question.id, source=source, text=question.question, score=score)
            if source is None:
                yield probe(NO_EVIDENCE, cut, apart=True)
                continue
            yield probe(question.kind, cut, labels={"when": AT_THE_CUT}, quiz=Quiz(sheet, number))
            for position in later:
                yield probe(question.kind, position, labels={"when": LATER})

    def _probes_without_labels(self, events: Sequence[Event], random: Random) -> Iterator[Probe]:
        """At each of a few requests, a passage from each of a sample of the messages of earlier turns."""
        replies = [position for position, event in enumerate(events) if event.role == "assistant"]
        turns = [position for position, event in enumerate(events) if event.opens_turn]
        said = {"typed": _typed(events), "reply": _closing_replies(events), "setup": _setup(events)}
        plans, count = _approved_plans(events), self.cuts_per_session
        for cut in sorted({replies[int((n + random.random()) / count * len(replies))] for n in range(count)}):
            turn_start = turns[place - 1] if (place := bisect_left(turns, cut)) else 0
            known = {kind: [one for one in all_said if one.position < turn_start] for kind, all_said in said.items()}
            known["setup"] = said["setup"]
            # One plan holds at a time, and it is as long as many messages.
            known["plan"] = [plan for plan in plans if plan.position < cut][-1:] * self.probes_per_kind
            for kind, candidates in known.items():
                chosen = random.sample(candidates, min(self.probes_per_kind, len(candidates)))
                for one, passage in dict.fromkeys((one, random.choice(one.passages)) for one in chosen):
                    text = "\n".join(filter(None, [one.answering, passage]))
                    score = partial(_holds_passage, passage, one.answering)
                    yield Probe(f"{kind}-{one.position}", kind, cut, one.position, text, score)


def read_questions(path: Path) -> list[Question]:
    records = entries_of(read_json_values(path), "questions")
    if not 0 < len(records) <= MOST_QUESTIONS:
        raise InputError(f"{path}: holds {len(records):,} questions, and needs from 1 to {MOST_QUESTIONS:,}")
    questions = []
    for number, record in enumerate(records, 1):
        try:
            question = Question.model_validate(record)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "the row"
            raise InputError(f"{path}: question {number}: {place}: {fault['msg']}") from error
        questions.append(question.model_copy(update={"id": question.id or f"q{number}"}))
    return questions


def without_spacing(text: str) -> str:
    return "".join(text.split())


def source_of(evidence: Evidence, history: Sequence[str]) -> int | None:
    """How far back `history`, which is without spacing, must reach to hold the evidence. None if it never does."""

    def newest(text: str) -> int:
        needle = without_spacing(text)
        return next((position for position in reversed(range(len(history))) if needle in history[position]), -1)

    source = max(min(map(newest, alternative)) for alternative in evidence)
    return None if source < 0 else source


def _scorer(evidence: Evidence) -> Callable[[ProbedRequest], Found]:
    alternatives = [list(map(without_spacing, alternative)) for alternative in evidence]

    def score(request: ProbedRequest) -> Found:
        is_held = any(all(_holds(request, needle) for needle in needles) for needles in alternatives)
        return "verbatim" if is_held else "not found"

    return score


def _holds(request: ProbedRequest, needle: str) -> bool:
    return any(needle in text for text in request.scan(without_spacing))


def _plain_name(source: str) -> str:
    return source.replace("\\", "/").removeprefix("./").removesuffix(".gz").removesuffix(".zst")


def _after_results(events: Sequence[Event], position: int) -> int:
    """No request falls between a call and its result."""
    while position < len(events) and events[position].role == "tool":
        position += 1
    return position


class _NeededMessage(NamedTuple):
    """A message that an agent which takes over should still have."""

    position: int
    passages: tuple[str, ...]
    answering: str = ""  # the question that a typed message answered


def _holds_passage(passage: str, answering: str, request: ProbedRequest) -> Found:
    if _is_distinctive(passage):
        is_held = _holds(request, without_spacing(passage))
    else:  # such as "yes", which counts only where it ends a line of what the user is shown to have said
        ending = re.compile(rf"(?<!\w){re.escape(passage)}\W{{0,4}}$", re.MULTILINE)
        shown = (one.event for one in request.prompt.messages if one.event.role == "user" or one.ref is None)
        is_held = any(passage in event.text and ending.search(event.text) for event in shown)
    return "verbatim" if is_held and (not answering or _holds(request, without_spacing(answering))) else "not found"


def _is_distinctive(text: str) -> bool:
    return sum(map(str.isalnum, text)) >= SHORTEST_PASSAGE


def _sentences(text: str) -> Iterator[str]:
    return (sentence.strip().lstrip("#>*- ")[:LONGEST_PASSAGE] for sentence in _SENTENCE_END.split(text))


def _with_passages(texts: dict[int, str]) -> list[_NeededMessage]:
    said = (
        _NeededMessage(position, tuple(filter(_is_distinctive, _sentences(text)))) for position, text in texts.items()
    )
    return [one for one in said if one.passages]


def _typed(events: Sequence[Event]) -> list[_NeededMessage]:
    typed, reply = [], ""
    for position, event in enumerate(events):
        if event.role == "assistant":
            reply = event.plain_text
        elif event.is_human:
            asked = [one for one in _sentences(reply) if one.endswith(("?", "？")) and _is_distinctive(one)]
            passages = tuple(filter(_is_distinctive, _sentences(event.text)))
            if passages or asked:
                short = event.text.strip()[-LONGEST_PASSAGE:]
                typed.append(_NeededMessage(position, passages or (short,), asked[-1] if asked else ""))
            reply = ""
    return typed


def _closing_replies(events: Sequence[Event]) -> list[_NeededMessage]:
    closing, last = {}, None
    for position, event in enumerate(events):
        if event.role == "assistant":
            last = None if event.calls else position
        elif event.opens_turn and last is not None:
            closing[last] = events[last].text
    return _with_passages(closing)


def _setup(events: Sequence[Event]) -> list[_NeededMessage]:
    """What the harness gave before the first reply, such as instruction files and the working folder."""
    given = {}
    for position, event in enumerate(events):
        if event.role == "assistant":
            break
        if not event.is_human and not (position and _PLAN_FOLLOWS.match(events[position - 1].text)):
            given[position] = event.text
    return _with_passages(given)


def _approved_plans(events: Sequence[Event]) -> list[_NeededMessage]:
    plans: dict[int, str] = {}
    accepted = {event.call_id for event in events if event.role == "tool" and not event.is_error}
    proposed: dict[int, str] = {}
    for position, event in enumerate(events):
        for call in event.calls:
            if call.id in accepted and isinstance(plan := call.arguments_object.get("plan"), str):
                plans[position] = plan
        if event.role == "assistant" and (match := _PROPOSED_PLAN.search(event.text)):
            proposed = {position: match[1]}
        elif event.role == "user" and _PLAN_FOLLOWS.match(event.text):
            following = events[position + 1] if position + 1 < len(events) else event
            is_attached = following.role == "user" and not following.is_human
            plans |= proposed or ({position + 1: following.text} if is_attached else {position: event.text})
            proposed = {}
    return [plan for plan in _with_passages(dict(sorted(plans.items()))) if len(plan.passages) > 1]
