"""From trials to a gate's results. An error is a third outcome, never a failure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ppe_eval import stats
from ppe_eval.base.redact import redact, without_values
from ppe_eval.gate import notes, resident
from ppe_eval.gate.inputs import GateInputs, describe
from ppe_eval.gate.package import Package
from ppe_eval.gate.results import (
    PACKAGE_ARM,
    SHAM_ARM,
    Arm,
    ArmComparison,
    GateResults,
    GateSettings,
    HistoryHeld,
    StaticReport,
    Trial,
)
from ppe_eval.gate.tasks import TaskFile
from ppe_eval.gate.verdict import Contrast, Decision, decide

Number = TypeVar("Number", int, float)
MOST_ERRORS = 0.1  # of an arm's trials


class PassRates:
    """Each arm's pass rate on each task that has a scored trial in every arm."""

    def __init__(self, trials: Iterable[Trial], baseline: str) -> None:
        self.baseline = baseline
        outcomes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        for trial in trials:
            if trial.result != "error":
                outcomes[trial.task][trial.arm].append(trial.result == "passed")
        self.tasks = sorted(task for task, arms in outcomes.items() if len(arms) == 3)
        self.of: dict[str, NDArray[np.float64]] = {
            arm: np.array([np.mean(outcomes[task][arm]) for task in self.tasks])
            for arm in (baseline, PACKAGE_ARM, SHAM_ARM)
        }

    def decide(self, settings: GateSettings) -> Decision:
        rates = self.of
        return decide(rates[PACKAGE_ARM], rates[self.baseline], rates[SHAM_ARM], settings.require, settings.margin)

    def always_passed(self, arm: str) -> int:
        return int((self.of[arm] == 1).sum())

    def comparison(self, versus: str, contrast: Contrast) -> ArmComparison:
        ours, theirs, tasks = self.always_passed(PACKAGE_ARM), self.always_passed(versus), len(self.tasks)
        p = stats.fisher_p(ours, tasks, theirs, tasks)
        return ArmComparison(
            versus=versus, contrast=contrast, fisher_p=p, fisher_informative=0 < ours + theirs < 2 * tasks
        )


def driven_by_run_outs(trials: Sequence[Trial], baseline: str, settings: GateSettings, decision: Decision) -> bool:
    """Whether the trials that kept within their budget would, by themselves, decide otherwise."""
    within = PassRates((trial for trial in trials if trial.result != "ran out"), baseline).decide(settings)
    return (within.verdict, within.status) != (decision.verdict, decision.status)


def arm_figures(arm: str, package: Package, trials: Sequence[Trial], rates: PassRates, held: HistoryHeld | None) -> Arm:
    own = [trial for trial in trials if trial.arm == arm]
    scored = [trial for trial in own if trial.result != "error"]
    return Arm(
        trials=len(scored),
        passed=sum(trial.result == "passed" for trial in scored),
        ran_out=sum(trial.result == "ran out" for trial in scored),
        errors=len(own) - len(scored),
        rate=float(rates.of[arm].mean()) if rates.tasks else None,
        interval=stats.share_interval((rate, 1) for rate in rates.of[arm]),
        tasks_passed=rates.always_passed(arm),
        loaded=sum(trial.loaded for trial in scored) if package.skills or package.servers else None,
        resident_tokens=resident.resident_tokens(package),
        on_demand_tokens=resident.on_demand_tokens(package),
        tokens=_total([trial.tokens for trial in own]),
        cost_usd=_total([trial.cost_usd for trial in own]),
        history=held,
    )


def _total(amounts: list[Number | None]) -> Number | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if len(known) == len(amounts) else None


def static_results(inputs: GateInputs, report: StaticReport) -> GateResults:
    status = "pass" if all(check.passed for check in report.checks) else "fail"
    return _results(inputs, verdict="static", status=status, evidence="static", static=report)


def too_few_results(inputs: GateInputs, tasks: TaskFile, fewest: int) -> GateResults:
    rates = PassRates([], inputs.baseline)
    arms = {arm: arm_figures(arm, package, [], rates, None) for arm, package in inputs.arms.items()}
    return _results(
        inputs,
        verdict="inconclusive",
        status="inconclusive",
        evidence="model",
        tasks=len(tasks.tasks),
        too_few_tasks=True,
        tasks_needed=fewest,
        arms=arms,
    )


def trial_results(
    inputs: GateInputs, tasks: TaskFile, trials: Sequence[Trial], held: Mapping[str, HistoryHeld], stopped: str | None
) -> GateResults:
    settings = inputs.request.settings
    rates = PassRates(trials, inputs.baseline)
    arms = {arm: arm_figures(arm, package, trials, rates, held.get(arm)) for arm, package in inputs.arms.items()}
    decision = rates.decide(settings)
    unfinished = stopped or _what_is_missing(tasks, trials, rates, arms)
    status: str = "unfinished" if unfinished else decision.status
    if status == "pass" and not arms[PACKAGE_ARM].passed:
        status = "inconclusive"  # broken checks or a budget too small tie every task, which shows nothing
    results = _results(
        inputs,
        verdict="inconclusive" if unfinished else decision.verdict,
        status=status,
        evidence="model",
        budget=_budget_kept(bool(settings.agent), trials),
        tasks=len(tasks.tasks),
        tasks_scored=len(rates.tasks),
        tasks_needed=None if unfinished else decision.tasks_needed,
        detectable_loss=decision.detectable_loss,
        driven_by_run_outs=not unfinished and driven_by_run_outs(trials, inputs.baseline, settings, decision),
        arms=arms,
        comparisons=[rates.comparison(inputs.baseline, decision.baseline), rates.comparison(SHAM_ARM, decision.sham)],
        unfinished=unfinished,
        trials=trials,
    )
    remarks = [*notes.on_the_outcome(results), *notes.on_the_inputs(inputs.arms, tasks, settings)]
    remarks += [notes.JUDGE_IN_A_SKILL] * inputs.skills_hold_a_judge
    return results.model_copy(update={"notes": remarks})


def _results(inputs: GateInputs, **findings: Any) -> GateResults:
    request = inputs.request
    may_hold_secrets = request.settings.model_dump(include={"agent", "base_url"}, exclude_none=True)
    clean = {name: redact(without_values(text, inputs.variables.values())) for name, text in may_hold_secrets.items()}
    return GateResults(
        run_id=inputs.run_id,
        on_inconclusive=request.on_inconclusive,
        settings=request.settings.model_copy(update=clean),
        package=describe(inputs.package, request.package),
        against=describe(inputs.old, request.against) if inputs.old and request.against else None,
        **findings,
    )


def _what_is_missing(tasks: TaskFile, trials: Sequence[Trial], rates: PassRates, arms: dict[str, Arm]) -> str | None:
    causes = Counter(trial.reason for trial in trials if trial.result == "error").most_common(1)
    if missing := sorted({task.id for task in tasks.tasks}.difference(rates.tasks)):
        names = ", ".join(missing[:5]) + (f" and {len(missing) - 5} more" if len(missing) > 5 else "")
        return f"an arm has no scored trial for {names}. The commonest error: {causes[0][0]}"
    for name, arm in arms.items():
        if arm.errors > MOST_ERRORS * (arm.errors + arm.trials):
            share = f"{arm.errors} of {arm.errors + arm.trials}"
            return f"{share} trials of the {name} arm ended in errors. The commonest: {causes[0][0]}"
    return None


def _budget_kept(by_agent: bool, trials: Sequence[Trial]) -> str:
    if not by_agent:
        return "enforced"
    counted = all(trial.tokens is not None for trial in trials if trial.result in ("passed", "failed"))
    return "budget checked afterwards" if counted else "budget not checked"
