"""What a gate would do and cost, worked out before anything is spent."""

import math
from bisect import bisect_left

import numpy as np
from pydantic import BaseModel

from ppe_eval import stats
from ppe_eval.base.numbers import usd
from ppe_eval.cost import price_model
from ppe_eval.gate import notes
from ppe_eval.gate.agent import OwnAgent
from ppe_eval.gate.inputs import GateInputs, describe
from ppe_eval.gate.loop import BuiltInLoop
from ppe_eval.gate.results import GateSettings, PackageInfo
from ppe_eval.gate.tasks import TaskFile
from ppe_eval.gate.trials import Solver
from ppe_eval.gate.verdict import fewest_tasks
from ppe_eval.trace.events import Usage

SIMULATIONS, POWER = 150, 0.8
MOST_SIMULATED_TASKS = 60  # beyond that, the effect shrinks with the root of their number
OUTPUT_SHARE = 0.02  # of a trial's tokens, in the cost at the limit: each request sends the history again
_PRICED_REQUEST = 10_000  # tokens; small enough for a model's lowest rates


class GatePlan(BaseModel):
    dry_run: bool = True
    package: PackageInfo | None
    tasks: int
    arms: list[str]
    trials: int
    trial_tokens: int
    price_model: str
    cost_usd: float | None  # a guess, for the built-in loop only; None also where no price is listed
    cost_at_limit_usd: float | None  # if every trial used all its tokens, and the provider's cache saved nothing
    max_spend: float
    smallest_effect: float | None  # where each task always ends the same way; None with too few tasks
    smallest_effect_if_noisy: float | None  # where every trial is a matter of chance
    warnings: list[str]


def make_plan(inputs: GateInputs, tasks: TaskFile, solver: Solver, priced_as: str, max_spend: float) -> GatePlan:
    settings, count = inputs.settings, len(tasks.tasks)
    prices = price_model(settings.model or priced_as)
    trials = count * len(inputs.arms) * settings.trials
    output = round(_PRICED_REQUEST * OUTPUT_SHARE)
    request_usd = prices.usd(Usage(input=_PRICED_REQUEST - output, output=output))
    requests = trials * settings.trial_tokens / _PRICED_REQUEST * (prices.token_scale if settings.model else 1)
    at_limit = None if request_usd is None else request_usd * requests
    cost = None
    if isinstance(solver, BuiltInLoop) and prices.rates:
        calls = (call for task in tasks.tasks for arm in inputs.arms for call in solver.likely_calls(task, arm))
        cost = settings.trials * sum(prices.usd(call) or 0.0 for call in calls)
    warnings = [*notes.on_the_package(inputs), *notes.before_the_trials(inputs, tasks)]
    warnings += solver.notes if isinstance(solver, BuiltInLoop) else []
    fewest = fewest_tasks(settings.require, settings.margin)
    if count < fewest:
        warnings.append(f"No outcome on so few tasks could pass, so none would be run. It takes at least {fewest}.")
    elif settings.require == "no-harm" and count < (ties := _ties_to_pass(settings)):
        warnings.append(f"If every task ties, it takes {ties} tasks to rule out a loss as large as the margin.")
    if cost and cost > max_spend:
        warnings.append(f"The run would probably stop at --max-spend ${max_spend:g} before its end.")
    elif isinstance(solver, OwnAgent) and (at_limit or 0) > max_spend:
        warnings.append(f"--max-spend ${max_spend:g} allows {usd(max_spend / trials)} a trial, and then stops the run.")
    alpha = stats.ALPHA if settings.require == "gain" else stats.ALPHA / 2
    rivals = len(inputs.arms) - 1 if settings.require == "gain" else 1
    return GatePlan(
        package=describe(inputs.package, inputs.request.package) if inputs.request.package else None,
        tasks=count,
        arms=list(inputs.arms),
        trials=trials,
        trial_tokens=settings.trial_tokens,
        price_model=prices.name,
        cost_usd=cost,
        cost_at_limit_usd=at_limit,
        max_spend=max_spend,
        smallest_effect=stats.detectable_effect(np.zeros(count), alpha),
        smallest_effect_if_noisy=_smallest_noisy_effect(count, settings.trials, rivals, alpha),
        warnings=warnings,
    )


def _smallest_noisy_effect(tasks: int, trials: int, rivals: int, alpha: float) -> float | None:
    """Simulated: pass rates lie either side of a half, and the tested arm must beat each of its rivals."""
    simulated = min(tasks, MOST_SIMULATED_TASKS)
    draws = np.random.default_rng(0).random((SIMULATIONS, 1 + rivals, simulated, trials))

    def is_found(points: int) -> bool:
        ours, theirs = (draws[:, :1] < 0.5 + points / 200).mean(-1), (draws[:, 1:] < 0.5 - points / 200).mean(-1)
        found = sum(all(stats.paired_p(each, "greater") <= alpha for each in run) for run in ours - theirs)
        return found >= POWER * SIMULATIONS

    points = bisect_left(range(101), True, key=is_found)
    return points / 100 * math.sqrt(simulated / tasks) if points <= 100 else None


def _ties_to_pass(settings: GateSettings) -> int:
    return int(stats.units_to_bound([0.0], settings.margin, stats.ALPHA))
