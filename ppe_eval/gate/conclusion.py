"""From trials to a gate's results. An error is a third outcome, never a failure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ppe_eval import stats
from ppe_eval.gate import notes, resident
from ppe_eval.gate.inputs import GateInputs, describe
from ppe_eval.gate.results import (
    Arm,
    ArmComparison,
    CostComparison,
    GateResults,
    GateSettings,
    HistoryHeld,
    StaticReport,
    TaskText,
    Trial,
)
from ppe_eval.gate.tasks import TaskFile
from ppe_eval.gate.trials import LONGEST_TEXT
from ppe_eval.gate.verdict import Decision, decide

Number = TypeVar("Number", int, float)
MOST_ERRORS = 0.1  # of an arm's trials
TASKS_NAMED = 5


class PassRates:
    """Each arm's pass rate on each task that has a scored trial in every arm."""

    def __init__(self, trials: Iterable[Trial], arms: Sequence[str]) -> None:
        """`arms` are the baseline, the one under test, and the sham if there is one."""
        self.arms = arms
        outcomes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        for trial in trials:
            if trial.result != "error":
                outcomes[trial.task][trial.arm].append(trial.result == "passed")
        self.tasks = sorted(task for task, scored in outcomes.items() if len(scored) == len(arms))
        self.of: dict[str, NDArray[np.float64]] = {
            arm: np.array([np.mean(outcomes[task][arm]) for task in self.tasks]) for arm in arms
        }

    def decide(self, settings: GateSettings) -> Decision:
        baseline, tested, *sham = self.of.values()
        return decide(tested, baseline, sham[0] if sham else baseline, settings.require, settings.margin)

    def always_passed(self, arm: str) -> int:
        return int((self.of[arm] == 1).sum())

    def comparisons(self, decision: Decision) -> Iterator[ArmComparison]:
        baseline, tested, *sham = self.arms
        for versus, contrast in zip([baseline, *sham], [decision.baseline, decision.sham], strict=False):
            ours, theirs, tasks = self.always_passed(tested), self.always_passed(versus), len(self.tasks)
            p, is_informative = stats.fisher_p(ours, tasks, theirs, tasks), 0 < ours + theirs < 2 * tasks
            yield ArmComparison(versus=versus, contrast=contrast, fisher_p=p, fisher_informative=is_informative)


def _driven_by_run_outs(trials: Sequence[Trial], inputs: GateInputs, decision: Decision) -> bool:
    """Whether the trials that kept within their budget would, by themselves, decide otherwise."""
    kept_within = (trial for trial in trials if trial.result != "ran out")
    within = PassRates(kept_within, list(inputs.arms)).decide(inputs.settings)
    return (within.verdict, within.status) != (decision.verdict, decision.status)


def _arm(inputs: GateInputs, arm: str, trials: Sequence[Trial], rates: PassRates, held: HistoryHeld | None) -> Arm:
    package = inputs.arms[arm]
    own = [trial for trial in trials if trial.arm == arm]
    scored = [trial for trial in own if trial.result != "error"]
    can_load, loaded = bool(package.skills or package.servers), _total([trial.loaded for trial in scored])
    return Arm(
        trials=len(scored),
        passed=sum(trial.result == "passed" for trial in scored),
        ran_out=sum(trial.result == "ran out" for trial in scored),
        errors=len(own) - len(scored),
        rate=float(rates.of[arm].mean()) if rates.tasks else None,
        interval=stats.share_interval((rate, 1) for rate in rates.of[arm]),
        tasks_passed=rates.always_passed(arm),
        loaded=loaded if can_load else None,
        loaded_unknown=can_load and loaded is None,
        reached=_total([trial.reached for trial in scored]) if scored else None,
        outgrew=sum(trial.outgrew for trial in scored) if inputs.settings.versus else None,
        resident_tokens=resident.resident_tokens(package),
        on_demand_tokens=resident.on_demand_tokens(package),
        tokens=_total([trial.tokens for trial in own]),
        cost_usd=_total([trial.cost_usd for trial in own]),
        history=held,
    )


def _cost_comparison(trials: Sequence[Trial], rates: PassRates) -> CostComparison | None:
    costs = defaultdict(list)
    for trial in trials:
        if trial.result != "error":
            if trial.cost_usd is None:
                return None
            costs[trial.task, trial.arm].append(trial.cost_usd)
    baseline, tested = (np.array([np.mean(costs[task, arm]) for task in rates.tasks]) for arm in rates.arms)
    if not baseline.sum():
        return None
    return CostComparison(ratio=float(tested.sum() / baseline.sum()), paired_p=stats.paired_p(tested - baseline))


def _total(amounts: Sequence[Number | None]) -> Number | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if len(known) == len(amounts) else None


def static_results(inputs: GateInputs, report: StaticReport) -> GateResults:
    status = "pass" if all(check.passed for check in report.checks) else "fail"
    remarks = list(notes.on_the_size(inputs.package))
    return _results(inputs, verdict="static", status=status, evidence="static", static=report, notes=remarks)


def too_few_results(inputs: GateInputs, tasks: TaskFile, fewest: int) -> GateResults:
    rates = PassRates([], list(inputs.arms))
    return _results(
        inputs,
        verdict="inconclusive",
        status="inconclusive",
        evidence="model",
        tasks=len(tasks.tasks),
        too_few_tasks=True,
        tasks_needed=fewest,
        arms={arm: _arm(inputs, arm, [], rates, None) for arm in inputs.arms},
        notes=notes.before_the_trials(inputs, tasks),
    )


def trial_results(
    inputs: GateInputs, tasks: TaskFile, trials: Sequence[Trial], held: Mapping[str, HistoryHeld], stopped: str | None
) -> GateResults:
    settings = inputs.settings
    rates = PassRates(trials, list(inputs.arms))
    arms = {arm: _arm(inputs, arm, trials, rates, held.get(arm)) for arm in inputs.arms}
    decision = rates.decide(settings)
    unfinished = stopped or _what_is_missing(tasks, trials, rates, arms)
    tested = arms[rates.arms[1]]
    arms_were_alike = not any(trial.rewritten for trial in trials) if settings.versus else tested.reached == 0
    status: str = decision.status
    if arms_were_alike or (status == "pass" and not tested.passed):
        status = "inconclusive"  # broken checks or a budget too small tie every task, which shows nothing
    results = _results(
        inputs,
        verdict="inconclusive" if unfinished or arms_were_alike else decision.verdict,
        status="unfinished" if unfinished else status,
        evidence="model",
        budget=_budget_kept(bool(settings.agent), trials),
        tasks=len(tasks.tasks),
        tasks_scored=len(rates.tasks),
        tasks_needed=None if unfinished or arms_were_alike else decision.tasks_needed,
        detectable_loss=decision.detectable_loss,
        arms_were_alike=arms_were_alike,
        driven_by_run_outs=not unfinished and _driven_by_run_outs(trials, inputs, decision),
        arms=arms,
        comparisons=list(rates.comparisons(decision)),
        cost=_cost_comparison(trials, rates) if settings.versus else None,
        unfinished=unfinished,
        task_texts=_task_texts(inputs, tasks),
        trials=trials,
    )
    remarks = [*notes.on_the_outcome(results), *notes.before_the_trials(inputs, tasks)]
    return results.model_copy(update={"notes": remarks})


def _task_texts(inputs: GateInputs, tasks: TaskFile) -> dict[str, TaskText]:
    texts = [text for task in tasks.tasks for text in (task.prompt, *(check.expectation for check in task.checks))]
    clean = (text[:LONGEST_TEXT] for text in inputs.without_secrets(texts))
    return {
        task.id: TaskText(prompt=next(clean), expected=list(islice(clean, len(task.checks)))) for task in tasks.tasks
    }


def _results(inputs: GateInputs, **findings: Any) -> GateResults:
    request = inputs.request
    may_hold_secrets = request.settings.model_dump(include={"agent", "base_url"}, exclude_none=True)
    clean = dict(zip(may_hold_secrets, inputs.without_secrets(list(may_hold_secrets.values())), strict=True))
    return GateResults(
        run_id=inputs.run_id,
        on_inconclusive=request.on_inconclusive,
        settings=request.settings.model_copy(update=clean),
        package=describe(inputs.package, request.package) if request.package else None,
        against=describe(inputs.old, request.against) if inputs.old and request.against else None,
        package_notes=notes.on_the_package(inputs),
        **findings,
    )


def _what_is_missing(tasks: TaskFile, trials: Sequence[Trial], rates: PassRates, arms: dict[str, Arm]) -> str | None:
    causes = Counter(trial.reason for trial in trials if trial.result == "error").most_common(1)
    if missing := sorted({task.id for task in tasks.tasks}.difference(rates.tasks)):
        more = len(missing) - TASKS_NAMED
        names = ", ".join(missing[:TASKS_NAMED]) + (f" and {more} more" if more > 0 else "")
        return f"an arm has no scored trial for {names}. The commonest error: {causes[0][0]}"
    for name, arm in arms.items():
        if arm.errors > MOST_ERRORS * (arm.errors + arm.trials):
            share = f"{arm.errors} of {arm.errors + arm.trials}"
            return f"{share} trials of the {name} arm ended in errors. The commonest: {causes[0][0]}"
    return None


def _budget_kept(by_agent: bool, trials: Sequence[Trial]) -> str:
    graded = [trial for trial in trials if trial.result in ("passed", "failed")]
    if not by_agent or (any(trial.metered for trial in trials) and all(trial.metered for trial in graded)):
        return "enforced"
    counted = all(trial.tokens is not None for trial in graded)
    return "budget checked afterwards" if counted else "budget not checked"
