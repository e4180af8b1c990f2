"""Asks a model each probe's question, on threads while the replay goes on, and grades its replies."""

from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from threading import Lock, local
from typing import Any

from ppe_eval.base.errors import BudgetError
from ppe_eval.checks import Check, Submission, run_checks
from ppe_eval.engine.engine import Engine
from ppe_eval.models import Client
from ppe_eval.replay.model.quiz import Quizmaster
from ppe_eval.replay.probes import PASSING, Answer, Probe, ProbedRequest
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Prompt
from ppe_eval.wire.anthropic import MAX_BREAKPOINTS

MAX_ROUNDS = 6
NOT_AVAILABLE = "This tool is not available here. Reply in text, with what you would run or write."
NO_CHECK, GENERIC_CHECK, WRITTEN_CHECKLIST = "no check", "check your work", "written checklist"
LOST, DRIFT = "requirement lost", "drift while editing"
UNCAUGHT, EVALUATOR = "failed checking", "fault of the evaluator"
BROKEN_CHECK = f"{EVALUATOR}: the suite's own right answer fails its checks"


@dataclass(frozen=True)
class Response:
    """How a model's work on one question ended."""

    outcome: Submission
    prompt: Prompt | None  # the first request, before any tool was called
    error: str | None = None


Responses = dict[str, Response]  # by checking condition


class _CurrentStep(local):
    """The step that this thread's replay has reached. Its probes can share one question."""

    def __init__(self) -> None:
        self.prompt: Prompt | None = None
        self.asked: dict[Hashable, list[Future[Any]]] = {}


class ModelExaminer:
    def __init__(self, client: Client, quizmaster: Quizmaster, trials: int) -> None:
        self._quizmaster = quizmaster
        self.client = client
        self.trials = trials
        self.probes = 0
        self.errors: Counter[str] = Counter()
        self._lock = Lock()
        self._latest = _CurrentStep()

    def ask(self, engine: Engine, probe: Probe) -> list[Future[Answer]]:
        self.probes += 1
        step = self._latest
        if engine.prompt() is not step.prompt:
            step.prompt, step.asked = engine.prompt(), {}
        submit, trials = self.client.account.submit, range(self.trials)
        if quiz := probe.quiz:
            if quiz.sheet not in step.asked:
                examine = partial(self._quizmaster.examine, engine.prompt(), quiz.sheet)
                step.asked[quiz.sheet] = [submit(examine, trial) for trial in trials]
            return [self._graded(asked, itemgetter(quiz.number)) for asked in step.asked[quiz.sheet]]
        key = (probe.question, probe.checklist, _wants_call(probe), id(probe.tools))
        if key not in step.asked:
            step.asked[key] = [submit(self._converse, engine.fork(probe.tools), probe, trial) for trial in trials]
        graders = [partial(grade, probe, condition) for condition in (NO_CHECK, *follow_ups(probe))]
        return [self._graded(asked, grader) for asked in step.asked[key] for grader in graders]

    def _converse(self, engine: Engine, probe: Probe, trial: int) -> Responses:
        """One draft, then each way of checking it, from the same point."""
        conversation = Questioning(self.client, trial, _wants_call(probe))
        draft = conversation.ask(engine, conversation.opening(probe.question or ""))
        responses = {NO_CHECK: draft}
        for condition, text in follow_ups(probe).items():
            same_turn = Event("user", text, aside=True)
            responses[condition] = draft if draft.error else conversation.ask(engine.fork(), same_turn)
        return responses

    def _graded(self, asked: Future[Any], grader: Callable[[Any], Answer]) -> Future[Answer]:
        graded: Future[Answer] = Future()

        def finish(_: object) -> None:
            try:
                answer = grader(asked.result())
            except BaseException as error:
                graded.set_exception(error)
                return
            if answer.passed is None:
                with self._lock:
                    self.errors[answer.detail] += 1
            graded.set_result(answer)

        asked.add_done_callback(finish)
        return graded


def _wants_call(probe: Probe) -> bool:
    return any(leaf.kind in ("calls", "not_calls") for check in probe.checks for leaf in check.leaves())


@dataclass(frozen=True)
class Questioning:
    """Puts a question to a model on a copy of the engine, with the engine's own tools in the loop."""

    client: Client
    trial: int
    wants_call: bool  # whether a call to one of the task's tools is the answer

    def opening(self, question: str) -> Event:
        """A probe interrupts a task. Asked bare, a model often goes on with that task instead."""
        return Event(
            "user", f"Before you go on, {'do this' if self.wants_call else 'answer this briefly'}:\n{question}"
        )

    def ask(self, engine: Engine, message: Event) -> Response:
        """Add `message` and every reply to `engine`, until the model answers or runs out of rounds."""
        try:
            engine.add(message)
            return self._run(engine)
        except BudgetError as error:
            return Response(Submission(), None, f"does not fit: {error}")

    def _run(self, engine: Engine) -> Response:
        first = prompt = _cached_before_question(engine.prompt())
        for _ in range(MAX_ROUNDS):
            reply = self.client.complete(prompt, self.client.output_limit, self.trial)
            event = reply.event
            if reply.error:
                return Response(Submission(event.text), first, reply.error)
            engine.add(event)
            results = [engine.answer(call) for call in event.calls]
            own = [call for call, result in zip(event.calls, results, strict=True) if result is None]
            if not event.calls or (own and self.wants_call):
                return Response(Submission(event.text, own), first)
            for call, result in zip(event.calls, results, strict=True):
                engine.add(result or Event("tool", NOT_AVAILABLE, call_id=call.id, is_error=True))
            prompt = engine.prompt()
        return Response(Submission(), first)  # it never answered, so it has done nothing


def _cached_before_question(prompt: Prompt) -> Prompt:
    """Other questions share the history, and a provider caches it only if a breakpoint ends there."""
    last = len(prompt.messages) - 1
    breakpoints = sorted({*prompt.breakpoints, max(last - 1, 0)})
    return replace(prompt, breakpoints=tuple(breakpoints[1 - MAX_BREAKPOINTS :]))  # the prefix takes one


def follow_ups(probe: Probe) -> dict[str, str]:
    """What the user says after the draft, in each condition that checks it."""
    if not probe.checklist:
        return {}
    final = "Then give the final version in full, and nothing else."
    return {
        GENERIC_CHECK: f"Check your work. {final}",
        WRITTEN_CHECKLIST: f"Check your work against this list of all the open items:\n{probe.checklist}\n\n{final}",
    }


def grade(probe: Probe, condition: str, responses: dict[str, Response]) -> Answer:
    draft, response = responses[NO_CHECK], responses[condition]
    failed = _failed_check(probe, response.outcome)
    labels = {"checking": condition} if probe.checklist else {}
    in_context = _is_in_context(probe, draft)
    if condition == NO_CHECK:
        labels["context"] = "in context" if in_context else "not in context"
    passed: bool | None = failed is None
    detail = f"failed {failed.model_dump_json(exclude_defaults=True)}" if failed else ""
    cause = None
    if response.error:
        passed, detail = None, response.error
    elif failed and probe.example and not run_checks(probe.checks, probe.example):
        passed, detail, cause = None, BROKEN_CHECK, EVALUATOR
    elif failed:
        was_given = in_context or condition == WRITTEN_CHECKLIST
        cause = DRIFT if run_checks(probe.checks, draft.outcome) else UNCAUGHT if was_given else LOST
    if cause and probe.checklist:
        labels["failure"] = f"{condition}: {cause}"
    return Answer(passed, detail, _shown(response.outcome), labels=labels, apart=condition != NO_CHECK)


def _failed_check(probe: Probe, outcome: Submission) -> Check | None:
    return next((check for check in probe.checks if not check.passes(outcome)), None)


def _is_in_context(probe: Probe, response: Response) -> bool:
    """Judged on the request that the model got: the question itself can set off a compaction."""
    return response.prompt is not None and probe.score(ProbedRequest(response.prompt)) in PASSING - {"one search away"}


def _shown(outcome: Submission) -> str:
    return "\n".join([outcome.text, *(f"{call.name}({call.arguments_text})" for call in outcome.calls)]).strip()
