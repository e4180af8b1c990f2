"""Scores the probes of each step, and counts them into a row."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from operator import itemgetter

from ppe_eval.base.redact import redact
from ppe_eval.engine.engine import Engine
from ppe_eval.replay.probes import PASSING, Answer, Examiner, Found, Probe, ProbedRequest, Suite
from ppe_eval.replay.rows import ProbeRow, Row, SliceCounts
from ppe_eval.replay.stage import LONGEST_QUOTE, Stage
from ppe_eval.results.run import Failure
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message

AGES = ("<4k", "4–16k", "16–32k", "32–64k", "64–128k", "128k+", "prefix")
ROUNDS = ("0", "1", "2", "3", "4", "5–9", "10+")
LISTED_OF_A_KIND = 3  # failures of one session, so that a cell's list draws on several
_AGE_LIMITS = (4_000, 16_000, 32_000, 64_000, 128_000)
_ROUND_LIMITS = (1, 2, 3, 4, 5, 10)


@dataclass(slots=True)
class Scored:
    """How one probe stood in its request."""

    stage: Stage
    probe: Probe
    step: int
    found: Found
    rounds: int  # compactions since the probe's source
    lost_at: int | None = None
    recallable: bool = False
    answers: Sequence[Future[Answer]] = ()


class Scorer:
    """Scores one stage under one strategy. It is shown every step, so that it can tell where a probe was lost."""

    def __init__(self, suite: Suite, stage: Stage, engine: Engine, examiner: Examiner | None) -> None:
        self._suite = suite
        self._stage = stage
        self._engine = engine
        self._examiner = examiner
        self._edits = engine.context.tally
        self._probes_of_request = stage.script.probes_of_request if engine.context.strategy.bounded else None
        self._checked: set[Hashable] = set()
        self._previous: ProbedRequest | None = None
        # Between two rounds a request only grows, so the last one before each round holds all that the others did.
        self._before_rounds: list[tuple[int, ProbedRequest]] = []

    def score(self, step: int, request: ProbedRequest) -> list[Scored]:
        if self._previous and self._edits.rounds > len(self._before_rounds):
            self._before_rounds.append((step - 1, self._previous))
        self._previous = request
        probes = self._stage.probes.get(step, [])
        if self._probes_of_request:
            probes = probes + self._probes_of_request(request, self._checked)
        if not probes:
            return []
        live = ProbedRequest(request.prompt, self._engine, request.readings, request.position)
        if self._examiner is None:
            return [self._score(probe, step, live) for probe in probes]
        scores = [self._score(probe, step, live) for probe in probes if probe.checks or probe.quiz]
        for scored in scores:
            scored.answers = self._examiner.ask(self._engine, scored.probe)
        return scores

    def tokens_to_refetch(self, scores: list[Scored]) -> int:
        """The size of the events that the agent would have had to fetch again."""
        if not self._suite.follows_actions:
            return 0
        sources = {scored.probe.source for scored in scores if scored.lost_at is not None and not scored.probe.apart}
        return sum(self._stage.script.events[source].tokens for source in sources if source is not None)

    def _score(self, probe: Probe, step: int, request: ProbedRequest) -> Scored:
        arrival = self._stage.arrival(probe)
        first_round = bisect_left(self._before_rounds, arrival, key=itemgetter(0))
        scored = Scored(self._stage, probe, step, probe.score(request), len(self._before_rounds) - first_round)
        if scored.found not in PASSING:
            scored.lost_at = self._losing_step(probe, arrival, first_round)
            scored.recallable = self._is_recallable(probe, request)
        return scored

    def _losing_step(self, probe: Probe, arrival: int, first_round: int) -> int:
        """Most losses come within a few rounds of the source, so the search starts there and widens."""
        earlier = self._before_rounds

        def lacks(pair: tuple[int, ProbedRequest]) -> bool:
            return probe.score(pair[1]) not in PASSING

        start, width = first_round, 1
        while start + width <= len(earlier) and not lacks(earlier[start + width - 1]):
            start, width = start + width, 2 * width
        end = bisect_left(earlier, True, start, min(start + width - 1, len(earlier)), key=lacks)
        return earlier[end - 1][0] + 1 if end > first_round else arrival

    def _is_recallable(self, probe: Probe, request: ProbedRequest) -> bool:
        """The best hit that bears on the probe decides, so an old value that outranks the current one fails."""
        if not (self._suite.tries_recall and probe.question and self._engine.context.strategy.recall):
            return False
        for hit in self._stage.recall(self._engine, probe.question, request.position):
            alone = replace(request.prompt, system="", messages=[Message(Event("tool", hit.text), "recalled")])
            if (found := probe.score(ProbedRequest(alone))) != "not found":
                return found in PASSING
        return False


def count_probes(row: Row, scores: list[Scored], show_command: str, with_text: bool) -> None:
    """Add the probes to `row`, waiting for a model's answers if there are any."""
    if answers := [answer for scored in scores for answer in scored.answers]:
        wait(answers)  # for all of them, even if the first raises
    counter = _ProbeCounter(row, show_command, with_text)
    for scored in scores:
        if not scored.probe.apart:
            row.found[scored.found] = row.found.get(scored.found, 0) + 1
        if not scored.answers:
            counter.count(scored, None)
        for answer in scored.answers:
            counter.count(scored, answer.result())


class _ProbeCounter:
    def __init__(self, row: Row, show_command: str, with_text: bool) -> None:
        self._row = row
        self._show_command = show_command
        self._with_text = with_text
        self._last_miss: dict[str, int] = {}  # by kind: the latest step that lacked one
        self._listed: dict[str, set[str]] = {}  # by kind: the texts of the failures that the row lists
        self._shown: set[tuple[str, str]] = set()  # the slices that they stand for

    def count(self, scored: Scored, answer: Answer | None) -> None:
        passed = answer.passed if answer else scored.found in PASSING
        line = self._line(scored, answer, passed)
        self._row.probes.append(line)
        if passed is None:
            self._row.totals.errors += not line["apart"]
            if answer and "failure" in answer.labels:
                self._count_slices({"failure": answer.labels["failure"]}, scored, passed=False, apart=True)
            return
        slices = _slices_of(scored, answer, line["age_tokens"])
        self._count_slices(slices, scored, passed, line["apart"])
        if not line["apart"]:
            self._count_total(scored, passed)
        if not passed and not (answer and answer.apart):
            self._note_miss(scored, line, slices)

    def _line(self, scored: Scored, answer: Answer | None, passed: bool | None) -> ProbeRow:
        probe = scored.probe
        line: ProbeRow = {
            "probe": probe.id,
            "kind": probe.kind,
            "step": scored.step,
            "outcome": "pass" if passed else "error" if passed is None else "fail",
            "found": scored.found,
            "apart": probe.apart or bool(answer and answer.apart),
            "age_tokens": scored.stage.age(probe),
            "round": scored.rounds,
            "lost_at_step": scored.lost_at or 0,
            "recallable": scored.recallable,
            "labels": _joined({**probe.labels, **answer.labels} if answer else probe.labels),
            "text": "",
            "detail": "",
            "show": "",
        }
        if not passed:
            line["show"] = f"{self._show_command} {scored.lost_at or scored.step}"
            if self._with_text:
                line["text"] = scored.stage.quote(probe)
                line["detail"] = redact(f"{answer.detail}\n{answer.reply}".strip())[:LONGEST_QUOTE] if answer else ""
        return line

    def _count_total(self, scored: Scored, passed: bool) -> None:
        totals, probe = self._row.totals, scored.probe
        totals.probes += 1
        totals.passed += passed
        if not passed:
            totals.recallable += scored.recallable
            totals.lost_on_arrival += probe.source is not None and scored.lost_at == scored.stage.arrival(probe)

    def _count_slices(self, keys: Mapping[str, str], scored: Scored, passed: bool, apart: bool) -> None:
        for breakdown, key in keys.items():
            slices = self._row.slices.setdefault(breakdown, {})
            counts = slices.get(key) or slices.setdefault(key, SliceCounts(apart=apart))
            counts.probes += 1
            counts.passed += passed
            counts.recallable += scored.recallable and not passed

    def _note_miss(self, scored: Scored, line: ProbeRow, slices: Mapping[str, str]) -> None:
        row, kind = self._row, scored.probe.kind
        listed = self._listed.setdefault(kind, set())
        is_first_of_a_slice = not self._shown.issuperset(slices.items())
        if is_first_of_a_slice or (len(listed) < LISTED_OF_A_KIND and scored.probe.text not in listed):
            self._shown.update(slices.items())
            listed.add(scored.probe.text)
            blanks = {name: None for name in ("text", "detail", "lost_at_step") if not line.get(name)}
            row.failures.append(Failure.model_validate({**line, **blanks, "session": row.session, "slices": slices}))
        if self._last_miss.get(kind) != scored.step:
            row.slices["kind"][kind].steps_missing += 1
            self._last_miss[kind] = scored.step


def _slices_of(scored: Scored, answer: Answer | None, age: int) -> Mapping[str, str]:
    probe = scored.probe
    if answer and answer.apart:
        return answer.labels
    if probe.apart:
        return {"kind": probe.kind}
    slices = {
        "kind": probe.kind,
        **slices_by_place(None if probe.source is None else age, scored.rounds),
        **probe.labels,
    }
    if answer:
        slices |= {"context": "in context" if scored.found in PASSING else "not in context", **answer.labels}
    return slices


def slices_by_place(age: int | None, rounds: int) -> dict[str, str]:
    """`age` is None for text in the prefix."""
    return {
        "age": AGES[-1 if age is None else bisect_right(_AGE_LIMITS, age)],
        "round": ROUNDS[bisect_right(_ROUND_LIMITS, rounds)],
    }


def _joined(labels: Mapping[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in labels.items()) if labels else ""
