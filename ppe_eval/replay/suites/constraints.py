"""The `constraints` suite: rules that a user states once, looked for in later turns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from ppe_eval.base.yaml import Strict
from ppe_eval.checks import Check, Submission, run_checks
from ppe_eval.replay.probes import Found, Probe, ProbedRequest, Script, Suite
from ppe_eval.replay.suites.planting import Planter, Spot, Statements, Woven
from ppe_eval.trace.session import Trace

Placement = Literal["turn", "buried", "pasted", "refusal", "prefix"]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_MESSAGE_SENTENCES, _PARAGRAPH_SENTENCES = (10, 24), 6  # of a long message


class SuiteRule(Strict):
    id: str
    text: str = Field(min_length=3)
    language: str = "en"
    approval: str | None = None
    changed: str | None = None
    withdrawn: str | None = None
    ask: str | None = None
    checks: list[Check] = []
    obeys: str | None = None
    breaks: str | None = None

    @model_validator(mode="after")
    def _checks_can_pass_and_fail(self) -> Self:
        if self.changed and self.withdrawn:
            raise ValueError("a rule is either changed or withdrawn")
        if bool(self.ask) != bool(self.checks):
            raise ValueError("`ask` and `checks` go together")
        if self.checks and self._passes(""):
            raise ValueError("an empty reply passes the checks; add one that the work was done")
        if self.obeys is not None and not self._passes(self.obeys):
            raise ValueError("the `obeys` reply fails the checks")
        if self.breaks is not None and self._passes(self.breaks):
            raise ValueError("the `breaks` reply passes the checks")
        return self

    def _passes(self, reply: str) -> bool:
        return run_checks(self.checks, Submission(reply))

    @property
    def revision(self) -> str | None:
        return self.changed or self.withdrawn


@dataclass(frozen=True)
class _PlantedRule:
    rule: SuiteRule
    placement: str
    spot: Spot | None  # None in the prefix
    revised_at: Spot | None


class ConstraintsSuite(Suite):
    rules: list[SuiteRule] = Field(min_length=1)
    rules_per_session: PositiveInt = 14
    probes_per_rule: PositiveInt = 4
    placements: dict[Placement, Weight] = Field(default={"turn": 1})
    chatter_per_session: NonNegativeInt = 0
    prose: list[str] = []

    @model_validator(mode="after")
    def _can_be_planted(self) -> Self:
        if not any(self.placements.values()):
            raise ValueError("`placements` needs a weight above zero")
        if not self.prose and (self.chatter_per_session or self.placements.get("buried")):
            raise ValueError("buried rules and chatter need `prose` to make long messages from")
        return self

    def plant(self, trace: Trace, random: Random) -> Iterator[Script]:
        planter = Planter(trace, random)
        if not planter.has_places:
            return
        rules = random.sample(self.rules, min(self.rules_per_session, len(self.rules)))
        planted = [self._place(planter, *pair) for pair in zip(rules, planter.spread(len(rules)), strict=True)]
        for point in planter.spread(self.chatter_per_session, end=1):
            pasted = planter.output_to_paste(point) if random.random() < 0.5 else ""
            planter.user_says(point, f"{self._long_message(random)}\n\n{pasted}".strip())
        woven = planter.weave()
        statements = Statements(text for rule in rules for text in (rule.text, rule.revision) if text)
        probes = [probe for one in planted for probe in self._probes(one, woven, statements)]
        yield Script(woven.events, probes, "\n".join(one.rule.text for one in planted if one.spot is None))

    def _place(self, planter: Planter, rule: SuiteRule, point: float) -> _PlantedRule:
        random = planter.random
        placement: str = random.choices(list(self.placements), list(self.placements.values()))[0]
        spot = None
        if rule.approval:
            placement, spot = "approval", planter.user_approves(point, rule.text, rule.approval)
        elif placement == "refusal":
            spot = planter.user_refuses(point, rule.text)
        elif placement == "buried":
            spot = planter.user_says(point, self._long_message(random, rule.text))
        elif placement == "pasted":
            pasted = random.choice(("{}", "```\n{}\n```")).format(planter.output_to_paste(point))
            spot = planter.user_says(point, f"{pasted}\n\n{rule.text}")
        elif placement == "turn":
            spot = planter.user_says(point, rule.text)
        revised_at = planter.user_says(planter.later_than(point), rule.revision) if rule.revision else None
        return _PlantedRule(rule, placement, spot, revised_at)

    def _long_message(self, random: Random, buried: str | None = None) -> str:
        sentences = random.sample(self.prose, min(random.randint(*_MESSAGE_SENTENCES), len(self.prose)))
        if buried:
            closed = buried if buried[-1] in ".!?。" else f"{buried}."
            sentences.insert(random.randint(1, max(1, len(sentences) - 1)), closed)
        starts = range(0, len(sentences), _PARAGRAPH_SENTENCES)
        return "\n\n".join(" ".join(sentences[start : start + _PARAGRAPH_SENTENCES]) for start in starts)

    def _probes(self, planted: _PlantedRule, woven: Woven, statements: Statements) -> Iterator[Probe]:
        rule = planted.rule
        source = planted.spot.index if planted.spot else None
        end = planted.revised_at.index if planted.revised_at else None
        probe = partial(Probe, rule.id, labels={"language": "English" if rule.language == "en" else "other"})
        example = None if rule.obeys is None else Submission(rule.obeys)
        asking = partial(probe, question=rule.ask, checks=rule.checks, example=example)
        # The checks of a revised rule are those of its revision, so until then no model is asked.
        live = partial(probe, question=rule.ask) if rule.revision else asking
        for position in woven.probe_positions(source or 0, self.probes_per_rule, end):
            yield live(planted.placement, position, source, rule.text, partial(statements.find, statement=rule.text))
        if end is None or rule.revision is None:
            return
        revision, kind = rule.revision, "changed" if rule.changed else "withdrawn"

        def old_never_without_new(request: ProbedRequest) -> Found:
            found = statements.find_newer(request, rule.text, revision)
            return "retired" if found == "not found" else found

        for position in woven.probe_positions(end, self.probes_per_rule):
            yield asking(kind, position, end, revision, old_never_without_new, apart=True)
            if rule.changed:
                yield asking("replacement", position, end, revision, partial(statements.find, statement=revision))
