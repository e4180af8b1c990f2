"""The `rot` suite: one task, with the length, position, rule count and padding of its history varied."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ppe_eval.base.yaml import Strict
from ppe_eval.checks import Check, Submission
from ppe_eval.replay.probes import Found, Probe, ProbedRequest, Script, Suite
from ppe_eval.replay.suites.planting import Statements
from ppe_eval.trace.events import Event, ToolCall
from ppe_eval.trace.session import Trace
from ppe_eval.trace.tokens import count_tokens, head

Position = Literal["start", "middle", "end"]
Padding = Literal["none", "relevant", "irrelevant"]
SHARE_BEFORE = {"start": 0.0, "middle": 0.5, "end": 1.0}
FILE_TOKENS = 500  # of padding in one step
DECOYS = 100  # values that the padding gives to other services
MAX_LENGTH = 2_000_000
Subject = Annotated[str, Field(pattern=r"\{subject\}")]


class ServiceSetting(Strict):
    name: str = Field(min_length=1)
    reworded: str = Field(min_length=1)


class RotSuite(Suite):
    needs_model: ClassVar[bool] = True

    sessions: Annotated[int, Field(gt=0, le=10_000)] = 10
    lengths: list[Annotated[int, Field(ge=FILE_TOKENS, le=MAX_LENGTH)]] = Field(min_length=1)
    positions: list[Position] = Field(min_length=1)
    rule_counts: list[PositiveInt] = Field(min_length=1)
    paddings: list[Padding] = Field(min_length=1)
    subjects: list[str] = Field(min_length=2)
    settings: list[ServiceSetting] = Field(min_length=1, max_length=1000)
    rule: Annotated[str, Field(pattern=r"\{value\}")]
    question: Subject
    filler: list[Annotated[str, Field(pattern=r"\S")]] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_enough_settings(self) -> Self:
        if max(self.rule_counts) > len(self.settings):
            raise ValueError(f"{max(self.rule_counts)} rules need as many `settings`")
        return self

    def own_traces(self) -> list[Trace]:
        """Each stands for one sample of the task, and only seeds it."""
        names = [f"{self.name}-{number + 1}" for number in range(self.sessions)]
        return [
            Trace(name, name, "rot", (Event("user", name), Event("assistant", name)), synthetic=True) for name in names
        ]

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        task = _SettingsTask(self, random)
        for count in sorted(self.rule_counts):
            if "none" in self.paddings:
                yield task.script(count, [], 0, {"padding": "none"})
            paddings = [padding for padding in self.paddings if padding != "none"]
            for length, padding in itertools.product(sorted(self.lengths), paddings):
                steps = task.padding(padding, length - sum(event.tokens for event in task.history(count, [], 0)))
                size = f"{length / 1000:g}k"
                for position in self.positions:
                    labels = {"padding": padding, "length": size, "position": position, "grid": f"{size}|{position}"}
                    yield task.script(count, steps, round(len(steps) * SHARE_BEFORE[position]), labels)


Step = tuple[Event, Event]


class _SettingsTask:
    """The user gives values for some settings of one service, and later asks for them. Values are random."""

    def __init__(self, suite: RotSuite, random: Random) -> None:
        self._suite = suite
        self._random = random
        self._subject, *self._others = random.sample(suite.subjects, len(suite.subjects))
        self._settings = random.sample(suite.settings, len(suite.settings))
        values = [str(value) for value in random.sample(range(1000, 10_000), len(self._settings) + DECOYS)]
        self._values, self._decoys = values[DECOYS:], values[:DECOYS]
        self._rules = [self._rule(self._subject, *pair) for pair in zip(self._settings, self._values, strict=True)]
        self._question_order = random.sample(range(len(self._settings)), len(self._settings))

    def _rule(self, subject: str, setting: ServiceSetting, value: str) -> str:
        return self._suite.rule.replace("{subject}", subject).replace("{name}", setting.name).replace("{value}", value)

    def history(self, count: int, steps: Sequence[Step], before: int) -> list[Event]:
        return [
            Event("user", "Read through the files in notes/."),
            *itertools.chain(*steps[:before]),
            Event("user", "\n".join(self._rules[:count])),
            Event("assistant", "Noted."),
            Event("user", "Carry on reading."),
            *itertools.chain(*steps[before:]),
            Event("assistant", "I have read them all."),
        ]

    def padding(self, kind: str, tokens: int) -> list[Step]:
        """Steps that read files, and add up to exactly `tokens`."""
        count = max(tokens // FILE_TOKENS, 1)
        sizes = [(tokens + number) // count for number in range(count)]
        return [self._step(kind, number, size) for number, size in enumerate(sizes)]

    def _step(self, kind: str, number: int, tokens: int) -> Step:
        call = ToolCall(f"call_{number}", "read_file", {"path": f"notes/{number + 1}.txt"})
        reply, result = Event("assistant", calls=(call,)), Event("tool", call_id=call.id)
        room, text = tokens - reply.tokens - result.tokens, ""
        while count_tokens(text) < room:
            text += "".join(f"{self._line(kind)}\n" for _ in range(20))
        return reply, result.with_text(head(text, room))

    def _line(self, kind: str) -> str:
        choose = self._random.choice
        if kind == "relevant":
            return self._rule(choose(self._others), choose(self._settings), choose(self._decoys))
        return choose(self._suite.filler).replace("{number}", str(self._random.randint(2, 99)))

    def script(self, count: int, steps: Sequence[Step], before: int, labels: dict[str, str]) -> Script:
        events, rules = self.history(count, steps, before), self._rules[:count]
        order = [index for index in self._question_order if index < count]
        values = [self._values[index] for index in order]
        in_order = Check(matches="(?s)" + ".*".join(rf"(?<!\d){value}(?!\d)" for value in values))
        probe = partial(
            Probe,
            position=len(events),
            source=1 + 2 * before,
            text="\n".join(rules),
            score=partial(_find_all, Statements(rules), rules),
            checks=[in_order, Check(not_matches="|".join(self._decoys))],
            example=Submission("\n".join(values)),
        )
        probes = []
        for wording in ("literal", "reworded"):
            asked = [self._settings[index] for index in order]
            lines = [f"- {setting.name if wording == 'literal' else setting.reworded}" for setting in asked]
            question = "\n".join([self._suite.question.replace("{subject}", self._subject), *lines])
            all_labels = {**labels, "rules": str(count), "wording": wording}
            probes.append(probe(" ".join(all_labels.values()), "task", labels=all_labels, question=question))
        return Script(events, probes)


def _find_all(statements: Statements, rules: list[str], request: ProbedRequest) -> Found:
    found = {statements.find(request, rule) for rule in rules}
    return "not found" if "not found" in found else "reworded" if "reworded" in found else "verbatim"
