"""A gate's results in sentences and rows. It names the package, and quotes no package, task or model."""

from ppe_eval.base.numbers import UNKNOWN, p_value, percent, plural, points, tokens, usd
from ppe_eval.gate.plan import GatePlan
from ppe_eval.gate.results import Arm, GateResults, PackageInfo, StaticReport
from ppe_eval.gate.verdict import Contrast
from ppe_eval.report.grid import Grid

STATUS_WORDS = {"pass": "Passed", "fail": "Failed", "inconclusive": "Inconclusive", "unfinished": "Could not finish"}
_VERSUS = {"without": "no package", "old": "the old version", "sham": "the sham"}


def headline(results: GateResults) -> str:
    status = STATUS_WORDS[results.status]
    if results.static and results.package:
        size = results.package.resident_tokens
        failed = " and ".join(check.name for check in results.static.checks if not check.passed)
        cause = f" on {failed}" if failed else ""
        return f"{status} the static checks{cause}. {results.package.name} adds {size:,} tokens to every request."
    if results.too_few_tasks:
        return (
            f"{status}: no outcome on {plural(results.tasks, 'task')} could pass, so nothing was run or spent. "
            f"It takes at least {results.tasks_needed} tasks."
        )
    if results.status == "unfinished":
        return f"{status}: {results.tasks_scored} of {plural(results.tasks, 'task')} were scored in every arm."
    opening = f"{status} (verdict: {results.verdict}, required: {results.settings.require})."
    if results.settings.versus:
        return (
            f"{opening} Under {results.settings.strategy} the pass rate changes by "
            f"{points(results.comparisons[0].contrast.effect)} points against {results.settings.versus}, "
            f"on {plural(results.tasks, 'task')}."
        )
    baseline, sham = results.comparisons
    return (
        f"{opening} With {results.package and results.package.name} the pass rate changes "
        f"by {points(baseline.contrast.effect)} points against {_VERSUS[baseline.versus]} "
        f"and {points(sham.contrast.effect)} against a sham of its length, on {plural(results.tasks, 'task')}."
    )


def explanation(results: GateResults) -> list[str]:
    if results.static and results.package:
        return _static_sentences(results, results.package, results.static)
    sentences = [] if results.too_few_tasks or results.status == "unfinished" else _decision_sentences(results)
    if results.settings.versus and results.tasks_scored:
        sentences += _strategy_sentences(results)
    if results.status == "inconclusive" and results.on_inconclusive == "warn":
        sentences.append("Warning: the exit code is 0 only because of --on-inconclusive warn.")
    return sentences


def _decision_sentences(results: GateResults) -> list[str]:
    if results.arms_were_alike:
        return ["The model saw no difference between the arms, so these trials show nothing."]
    baseline, versus = results.comparisons[0].contrast, results.settings.versus
    other = versus or _VERSUS[results.comparisons[0].versus]
    better_p = " and ".join(p_value(comparison.contrast.better_p) for comparison in results.comparisons)
    margin = f"{results.settings.margin * 100:g} points"
    reasons = {
        "helps": f"It beats {versus or 'both other arms'} (one-sided p {better_p}).",
        "harms": f"It does worse than {other} (p {p_value(baseline.paired_p)}).",
        "no-gain": f"A gain of {margin}{'' if versus else ' from what it says'} is ruled out.",
        "inconclusive": f"No gain or harm is shown, and a gain of {margin} is not ruled out.",
    }
    sentences = [reasons[results.verdict]]
    if results.settings.require == "no-harm" and not results.arms[results.tested_arm].passed:
        sentences.append("No trial passed with it, so these tasks cannot show that it does no harm.")
    elif results.settings.require == "no-harm":
        ruled = "is ruled out" if baseline.at_least > -results.settings.margin else "is not ruled out"
        sentences.append(f"A loss of {margin} {ruled}: the one-sided 95% bound is {points(baseline.at_least)}.")
    if results.tasks_needed:
        sentences.append(f"About {results.tasks_needed:,} tasks like these would decide it.")
    if results.detectable_loss:
        loss = f"{results.detectable_loss * 100:.1f}"
        sentences.append(f"The smallest loss that these tasks would reliably detect is {loss} points.")
    return sentences


def _strategy_sentences(results: GateResults) -> list[str]:
    settings, arms = results.settings, results.arms.values()
    outgrew, trials = sum(arm.outgrew or 0 for arm in arms), sum(arm.trials for arm in arms)
    cost = "The cost is unknown, as a call has no token count or its model no listed price."
    if results.cost:
        cost = f"It costs {results.cost.ratio:.0%} of what {settings.versus} does (p {p_value(results.cost.paired_p)})."
    return [cost, f"{outgrew} of {plural(trials, 'trial')} outgrew the budget of {tokens(settings.budget)}."]


def plan_sentences(plan: GatePlan) -> list[str]:
    subject = f" of {plan.package.name}" if plan.package else ""
    arms = ", ".join(plan.arms)
    sentences = [f"Dry run{subject}: {plural(plan.trials, 'trial')} on {plural(plan.tasks, 'task')} (arms: {arms})."]
    if plan.cost_at_limit_usd is None:
        most = tokens(plan.trials * plan.trial_tokens)
        sentences.append(
            f"Cost: unknown, as {plan.price_model} has no listed price. It would use at most {most} tokens."
        )
    else:
        guess = "unknown until the agent has run" if plan.cost_usd is None else f"about {usd(plan.cost_usd)}"
        sentences.append(
            f"Cost: {guess}. If every trial used its {tokens(plan.trial_tokens)} tokens with no cache, about "
            f"{usd(plan.cost_at_limit_usd)} at the prices of {plan.price_model}. It stops at {usd(plan.max_spend)}."
        )
    if plan.smallest_effect is None or plan.smallest_effect_if_noisy is None:
        return [*sentences, "Smallest detectable effect: none, with so few tasks."]
    steady, noisy = (f"{effect * 100:.0f}" for effect in (plan.smallest_effect, plan.smallest_effect_if_noisy))
    return [
        *sentences,
        f"Smallest detectable effect: {steady} points if each task always ends the same way, "
        f"and {noisy} if every trial is a matter of chance. That is found four times in five.",
    ]


def _static_sentences(results: GateResults, package: PackageInfo, static: StaticReport) -> list[str]:
    moved, settings = static.displacement, results.settings
    session = "the given session" if settings.history else "a synthetic sample session"
    price = f"Over the {moved.requests:,} requests of {session}, they cost {usd(static.session_usd)}"
    sentences = [f"{price} at the cached prices of {static.price_model}."]
    if static.session_usd is None:
        sentences = [f"Their cost is unknown, as {static.price_model} has no listed price."]
    if results.against:
        sentences.append(f"The old version adds {results.against.resident_tokens:,} tokens.")
    if package.on_demand_tokens:
        sentences.append(f"It holds {package.on_demand_tokens:,} more tokens, which load on demand.")
    if not moved.fits:
        sentences.append(f"It leaves no room for a session in a budget of {tokens(settings.budget)}.")
    return sentences


def evidence(results: GateResults) -> str:
    settings = results.settings
    parts = [f"Package {results.package.name} ({results.package.hash[:12]})"] if results.package else []
    if results.against:
        parts.append(f"against {results.against.name} ({results.against.hash[:12]})")
    if results.static:
        return f"{parts[0]}; static evidence: no model ran, so this does not say whether it helps."
    parts += [settings.model or "your own agent", f"{plural(settings.trials, 'trial')} for each task and arm"]
    if results.budget:
        parts.append(f"{tokens(settings.trial_tokens)} tokens a trial ({results.budget})")
    if settings.history:
        parts.append(f"after a session under the {settings.strategy} strategy at {tokens(settings.budget)}")
    sentence = "; ".join(parts)
    return f"{sentence[0].upper()}{sentence[1:]}."


def grids(results: GateResults) -> list[Grid]:
    if results.static:
        return _static_grids(results, results.static)
    if not results.trials:
        return []
    held = [_history_grid(results)] if results.arms[results.tested_arm].history else []
    return [_outcome_grid(results), _comparison_grid(results), _spending_grid(results), *held]


def _share_of_trials(arm: Arm, column: str) -> str:
    count = {"Outgrew": arm.outgrew, "Reached": arm.reached, "Loaded": arm.loaded}[column]
    if count is None:
        return UNKNOWN if column == "Loaded" and arm.loaded_unknown else "–"
    return f"{count}/{arm.trials}"


def _outcome_grid(results: GateResults) -> Grid:
    was_metered = results.arms[results.tested_arm].reached is not None
    seen = ["Outgrew"] if results.settings.versus else [*["Reached"] * was_metered, "Loaded"]
    rows = [
        [
            name,
            percent(arm.rate),
            " to ".join(map(percent, arm.interval)),
            f"{arm.passed}/{arm.trials}",
            str(arm.ran_out),
            str(arm.errors),
            *(_share_of_trials(arm, column) for column in seen),
        ]
        for name, arm in results.arms.items()
    ]
    header = ["Arm", "Pass rate", "95% interval", "Passed", "Ran out", "Errors", *seen]
    return Grid("Arms", header, rows, "l".ljust(len(header), "r"))


def _comparison_grid(results: GateResults) -> Grid:
    rows = [
        [
            row.versus,
            *_contrast_cells(row.contrast),
            p_value(row.fisher_p) if row.fisher_informative else "uninformative",
        ]
        for row in results.comparisons
    ]
    header = ["Against", "Points", "95% interval", "Tasks won/lost", "Paired p", "Fisher p"]
    return Grid(
        f"{results.tested_arm if results.settings.versus else 'The package'} against each other arm",
        header,
        rows,
        "lrrrrr",
    )


def _contrast_cells(contrast: Contrast) -> list[str]:
    interval = " to ".join(map(points, contrast.interval))
    return [points(contrast.effect), interval, f"{contrast.wins}/{contrast.losses}", p_value(contrast.paired_p)]


def _spending_grid(results: GateResults) -> Grid:
    if not results.package:
        rows = [[name, tokens(arm.tokens), usd(arm.cost_usd)] for name, arm in results.arms.items()]
        return Grid("Tokens", ["Arm", "Spent", "Cost"], rows, "lrr")
    rows = [
        [name, f"{arm.resident_tokens:,}", f"{arm.on_demand_tokens:,}", tokens(arm.tokens), usd(arm.cost_usd)]
        for name, arm in results.arms.items()
    ]
    return Grid("Tokens", ["Arm", "Resident", "On demand", "Spent", "Cost"], rows, "lrrrr")


def _history_grid(results: GateResults) -> Grid:
    rows = [
        [name, f"{arm.history.tokens:,}", str(arm.history.compactions)]
        for name, arm in results.arms.items()
        if arm.history
    ]
    return Grid("The session, as each arm held it", ["Arm", "History tokens", "Compactions"], rows, "lrr")


def _static_grids(results: GateResults, static: StaticReport) -> list[Grid]:
    checks = [[check.name, "passed" if check.passed else "failed", check.figures] for check in static.checks]
    moved, settings = static.displacement, results.settings
    measures = {
        "History tokens in the mean request": moved.history_tokens,
        "Compactions": moved.compactions,
    }
    rows = [[name, f"{before:,}", f"{after:,}", f"{after - before:+,}"] for name, (before, after) in measures.items()]
    title = f"What it pushes out, under the {settings.strategy} strategy at {tokens(settings.budget)}"
    displaced = [Grid(title, ["", "Without", "With", "Change"], rows, "lrrr")] if moved.fits else []
    return [Grid("Checks", ["Check", "Result", "Found"], checks, ""), *displaced]
