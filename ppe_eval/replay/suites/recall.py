"""The `recall` suite: facts said once by the user, the assistant or a tool, and asked for in later turns."""

from collections.abc import Iterator
from functools import partial
from random import Random
from typing import ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ppe_eval.base.yaml import Strict
from ppe_eval.checks import Check, Submission
from ppe_eval.replay.probes import Probe, Script, Suite
from ppe_eval.replay.suites.planting import Planter, Spot, Statements, Woven
from ppe_eval.trace.session import Trace


class Statement(Strict):
    """A sentence to plant, and the part of it that answers a question."""

    text: str
    answer: str = Field(min_length=1)

    @model_validator(mode="after")
    def _holds_its_answer(self) -> Self:
        if self.answer not in self.text:
            raise ValueError("`answer` must be a part of `text`")
        return self


class Fact(Statement):
    id: str
    kind: str = "value"
    source: Literal["user", "assistant", "tool"] = "user"
    later: Statement | None = None
    question: str
    reworded: str | None = None
    near_miss: str | None = None


class RecallSuite(Suite):
    facts: list[Fact] = Field(min_length=1)
    facts_per_session: PositiveInt = 12
    probes_per_fact: PositiveInt = 2

    tries_recall: ClassVar[bool] = True

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        planter = Planter(trace, random)
        if not planter.has_places:
            return
        facts = random.sample(self.facts, min(self.facts_per_session, len(self.facts)))
        spots = [_place(planter, *pair) for pair in zip(facts, planter.spread(len(facts)), strict=True)]
        woven = planter.weave()
        statements = Statements(said.text for fact in facts for said in (fact, fact.later) if said)
        probes = [
            probe
            for fact, (first, last) in zip(facts, spots, strict=True)
            if first.index <= last.index
            for probe in self._probes(fact, last.index, woven, statements, random)
        ]
        yield Script(woven.events, probes)

    def _probes(self, fact: Fact, source: int, woven: Woven, statements: Statements, random: Random) -> Iterator[Probe]:
        current = fact.later or fact
        score = partial(statements.find, statement=fact.text, holding=fact.answer)
        if fact.later:
            score = partial(
                statements.find_newer, old=fact.text, new=current.text, values=(fact.answer, current.answer)
            )
        wordings = [("literal", fact.question), *([("reworded", fact.reworded)] if fact.reworded else [])]
        random.shuffle(wordings)
        checks = [Check(contains=current.answer, ignore_case=True)]
        probe = partial(Probe, fact.id, fact.kind, checks=checks, example=Submission(current.answer))
        for n, position in enumerate(woven.probe_positions(source, self.probes_per_fact)):
            wording, question = wordings[n % len(wordings)]
            labels = {"wording": wording, "source": fact.source}
            yield probe(position, source, current.text, score, labels, question=question)


def _place(planter: Planter, fact: Fact, point: float) -> tuple[Spot, Spot]:
    """Plant a fact, its near miss and its later value. Gives where it was first and last stated."""
    say = {"user": planter.user_says, "assistant": planter.assistant_says, "tool": planter.tool_prints}[fact.source]
    first = say(point, fact.text)
    if fact.near_miss:
        say(planter.random.random(), fact.near_miss)
    return first, say(planter.later_than(point), fact.later.text) if fact.later else first
