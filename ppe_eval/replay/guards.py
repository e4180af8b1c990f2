"""`--fail-under` and `--baseline`: whether a run is good enough to merge."""

from collections.abc import Iterator, Sequence
from typing import Any

from ppe_eval import stats
from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.base.numbers import effect_span, percent
from ppe_eval.replay.cells import Pair, Pairs
from ppe_eval.replay.comparisons import has_many_errors
from ppe_eval.replay.corpus import Corpus
from ppe_eval.replay.plan import Plan
from ppe_eval.replay.scoreboard import Scoreboard
from ppe_eval.results.run import Cell, Guard, GuardOutcome, RunResults

_MUST_MATCH = ("seed", "prefix")


def exit_code(results: RunResults) -> int:
    if any(cell.errors for cell in results.cells) and not any(c.probes for c in results.cells if c.evidence == "model"):
        raise PpeError("every model call ended in an error; probes.jsonl.gz has the causes")
    outcomes = {guard.outcome for guard in results.guards}
    return 1 if "fail" in outcomes else 3 if "inconclusive" in outcomes else 0


def judge(
    results: RunResults, board: Scoreboard, corpus: Corpus, floor: float | None, baseline: RunResults | None
) -> list[Guard]:
    """The outcome of each guard that was asked for."""
    guards: list[Guard] = []
    if floor is not None:
        guards += _check_floor(results, board, floor)
    if baseline:
        guards += _check_baseline(results, board, baseline)
    if corpus.report.too_much_unread:
        for guard in guards:
            guard.outcome = "inconclusive"
            guard.sentence += f" But {corpus.report.unread_logs:,} of the {corpus.report.logs:,} logs were not read."
    return guards


def _check_floor(results: RunResults, board: Scoreboard, floor: float) -> Iterator[Guard]:
    for cell in _guarded(results):
        outcome: GuardOutcome
        if (weakest := cell.weakest_kind) is None or has_many_errors(
            board.sums[cell.suite, cell.budget, cell.strategy]
        ):
            outcome, words = "inconclusive", f"has {cell.probes:,} scored probes and {cell.errors:,} errors"
        else:
            outcome = "pass" if weakest.rate >= floor else "fail"
            relation = f"{'at least' if outcome == 'pass' else 'under'} {floor:g}"
            words = f"passed {cell.probes_passed:,} of {cell.probes:,} probes ({percent(cell.rate, 1)})"
            if weakest.probes < cell.probes:
                words += f"; its weakest kind, {weakest.key}, has {percent(weakest.rate, 1)}"
            words += f", {relation}"
        yield Guard(option="fail-under", outcome=outcome, **_about(cell, words))


def require_comparable(baseline: RunResults, plan: Plan, corpus: Corpus) -> None:
    """Raise unless this run will score all that the baseline did, with the same probes."""
    settings, old = plan.settings, baseline.settings
    suites = {info.name: info.sha256 for info in plan.suite_infos()}
    sessions = {session.fingerprint for session in corpus.sessions}
    cells = [cell for cell in _guarded(baseline) if cell.probes]
    faults = [f"it has another --{name}" for name in _MUST_MATCH if getattr(settings, name) != getattr(old, name)]
    if bool(settings.model) != bool(old.model):
        faults.append("only one of the two runs names a --model")
    if not cells:
        faults.append("it has no scored probe")
    for info in baseline.suites:
        if suites.get(info.name) != info.sha256:
            faults.append(f"the suite {info.name} {'has changed' if info.name in suites else 'is not in this run'}")
    faults += [f"this run lacks the budget {budget}" for budget in old.budgets if budget not in settings.budgets]
    absent = dict.fromkeys(cell.strategy for cell in cells if cell.strategy not in settings.strategies)
    faults += [f"this run lacks the strategy {name}" for name in absent]
    if missing := [info.source for info in baseline.sessions if info.fingerprint not in sessions]:
        faults.append(f"this run lacks {len(missing):,} of its sessions, such as {missing[0]}")
    if faults:
        raise InputError(f"--baseline cannot be compared with this run: {'; '.join(faults)}")


def _check_baseline(results: RunResults, board: Scoreboard, baseline: RunResults) -> Iterator[Guard]:
    margin = results.settings.margin
    for old in (cell for cell in _guarded(baseline) if cell.probes):
        new = board.sums[old.suite, old.budget, old.strategy]
        is_exact = old.evidence == "in-context" and not results.settings.writer
        before = _by_fingerprint(baseline, old.session_scores)
        change = _change(board, new.pairs, before, margin)
        outcome, words = _outcome(change, is_exact), _change_in_words(change, is_exact)
        # A rare kind's loss is drowned in the total. The kinds share one chance of a false alarm.
        for kind, scores in old.session_scores_by_kind.items():
            part = _change(board, new.pairs_by_kind[kind], _by_fingerprint(baseline, scores), margin)
            is_clear = part.effect < 0 and part.paired_p * len(old.session_scores_by_kind) <= stats.ALPHA
            if outcome != "fail" and (is_clear or (is_exact and part.effect < -margin)):
                outcome, words = "fail", f"in the kind {kind}, {_change_in_words(part, is_exact)}"
        if outcome == "pass" and (change.sessions < len(before) or not before or has_many_errors(new)):
            outcome, words = "inconclusive", f"{words}, but not all that the baseline scored could be scored"
        yield Guard(option="baseline", outcome=outcome, **_about(old, words))


def _by_fingerprint(baseline: RunResults, scores: Sequence[Pair | None]) -> dict[str, Pair]:
    return {info.fingerprint: pair for info, pair in zip(baseline.sessions, scores, strict=False) if pair}


def _change(board: Scoreboard, pairs: Pairs, before: dict[str, Pair], margin: float) -> stats.PairedTest:
    now = {board.fingerprints[place]: pair for place, pair in pairs.by_place().items()}
    return stats.compare(now, {"baseline": before}, margin)["baseline"]


def _outcome(change: stats.PairedTest, is_exact: bool) -> GuardOutcome:
    """Without a model there is no noise: a drop on these sessions is a fact, however few they are."""
    if change.verdict == "worse" or (is_exact and change.effect < -change.margin):
        return "fail"
    return "pass" if is_exact or change.interval[0] > -change.margin else "inconclusive"


def _change_in_words(change: stats.PairedTest, is_exact: bool) -> str:
    limits = [limit for limit in (change.detectable_effect, change.margin if is_exact else None) if limit is not None]
    reach = f"a drop of {100 * min(limits):.1f} points would be caught" if limits else "too few to catch any drop"
    span = effect_span(change.interval, change.verdict, lambda end: f"{100 * end:+.1f}")
    return (
        f"is {100 * change.effect:+.1f} points from the baseline (95% interval {span}; "
        f"{change.losses:,} of {change.sessions:,} sessions worse; {reach})"
    )


def _guarded(results: RunResults) -> list[Cell]:
    """The ranked strategies' cells, or every cell where there is none."""
    ranked = {info.name for info in results.strategies if info.ranked}
    return [cell for cell in results.cells if cell.strategy in ranked or not ranked]


def _about(cell: Cell, words: str) -> dict[str, Any]:
    sentence = f"{cell.strategy}, on {cell.suite} at {cell.budget:,} tokens, {words}."
    return {"suite": cell.suite, "strategy": cell.strategy, "budget": cell.budget, "sentence": sentence}
