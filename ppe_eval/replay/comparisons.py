"""Sets the reference strategy against its rivals, and says in a sentence how it stands against the strongest."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ppe_eval import stats
from ppe_eval.base.numbers import percent
from ppe_eval.replay.cells import CellSum, Pair, Pairs, leave_each_out
from ppe_eval.results.run import Cell, Comparison, Difference, Headline, Standing

MOST_ERRORS = 0.1  # of a cell's probes: with more, those that were scored may not stand for the rest
_KEPT = {
    "constraints": "kept the user's rules in context",
    "checklist": "kept the checklist's true state in context",
    "recall": "kept planted facts in context",
    "handover": "kept in context what an agent that takes over needs",
    "tools": "kept the tools that a task needs within reach",
}
_WORDS: dict[Standing, str] = {
    "better": "a clear lead",
    "slightly better": "a small lead",
    "tied": "a tie",
    "equivalent": "as good as a tie",
    "inconclusive": "not conclusive",
    "mixed": "mixed, as the mean session and the total point opposite ways",
    "slightly worse": "a small loss",
    "worse": "a clear loss",
}
_LEADS = ("better", "slightly better")
_LOSSES = ("worse", "slightly worse")


def compare_family(
    reference: CellSum, rivals: Sequence[CellSum], repositories: Sequence[str | None], margin: float, demo: bool
) -> list[Comparison]:
    """One suite and budget. The rivals form one Holm family, and again for each kind of probe that is compared."""
    by_kind = {
        kind: _compare(pairs, {rival.strategy: rival.pairs_by_kind[kind] for rival in rivals}, margin)
        for kind, pairs in sorted(reference.pairs_by_kind.items())
        if reference.compares_kinds
    }
    family = _compare(reference.pairs, {rival.strategy: rival.pairs for rival in rivals}, margin)
    comparisons = []
    for rival in rivals:
        result = family[rival.strategy]
        difference = _difference(result)
        if has_many_errors(reference) or has_many_errors(rival):
            difference.verdict = "inconclusive"
        comparisons.append(
            Comparison(
                **dict(difference),
                suite=reference.suite,
                strategy=reference.strategy,
                versus=rival.strategy,
                budget=reference.budget,
                fisher_p=result.fisher_p,
                fisher_informative=result.fisher_informative,
                demo=demo,
                without_each_repository=_effect_range(reference.pairs.by_place(), rival.pairs.by_place(), repositories),
                by_kind={kind: _difference(results[rival.strategy]) for kind, results in by_kind.items()},
            )
        )
    return comparisons


def has_many_errors(cell: CellSum) -> bool:
    return cell.totals.errors > MOST_ERRORS * (cell.totals.probes + cell.totals.errors)


def _compare(reference: Pairs, rivals: Mapping[str, Pairs], margin: float) -> dict[str, stats.PairedTest]:
    def keyed(pairs: Pairs) -> dict[str, Pair]:
        return {str(place): pair for place, pair in pairs.by_place().items()}

    return stats.compare(keyed(reference), {name: keyed(pairs) for name, pairs in rivals.items()}, margin)


def _difference(result: stats.PairedTest) -> Difference:
    return Difference(**{name: getattr(result, name) for name in Difference.model_fields})


def _effect_range(
    ours: dict[int, Pair], theirs: dict[int, Pair], repositories: Sequence[str | None]
) -> tuple[float, float] | None:
    shared = ((place, ours[place], theirs[place]) for place in ours if place in theirs)
    return leave_each_out((repositories[place], a[0] / a[1] - b[0] / b[1], 1) for place, a, b in shared)


def headline(
    kind: str, reference: Cell, rivals: Sequence[Cell], family: Sequence[Comparison], margin: float, demo: bool
) -> Headline:
    """`rivals` are the ranked cells of the same suite and budget."""
    # Names are cheap to win and outnumber quotes, so each kind meets its own strongest rival.
    kinds: list[str | None]
    kinds = [one.key for one in reversed(reference.by.get("kind", [])) if one.steps_missing is not None]
    claims, strongest = [], []
    for probe_kind in kinds or [None]:
        field = _field(reference, rivals, family, probe_kind, margin)
        claims.append(_claim(kind, probe_kind, reference) + _against(field))
        strongest += field[:1]
    budget = f"{reference.budget // 1000}k" if reference.budget % 1000 == 0 else f"{reference.budget:,}"
    sessions = f"{reference.sessions:,} {'synthetic ' * demo}session{'s' * (reference.sessions != 1)}"
    sentence = f"Over {sessions}{' (demo)' * demo} at {budget} tokens, {reference.strategy} {'; and '.join(claims)}."
    return Headline(
        suite=reference.suite,
        budget=reference.budget,
        strategy=reference.strategy,
        versus=strongest[0].name if strongest else None,
        sentence=sentence if reference.probes else f"{reference.strategy} has no scored probe in {reference.suite}.",
        standings=[rival.standing for rival in strongest],
    )


class _Rival(NamedTuple):
    name: str
    rate: float
    standing: Standing  # the reference's, against it
    sessions_needed: int | None


def _field(
    reference: Cell, rivals: Sequence[Cell], family: Sequence[Comparison], probe_kind: str | None, margin: float
) -> list[_Rival]:
    """The rivals, strongest first: by score, and then by cost."""
    tests = {test.versus: test.by_kind.get(probe_kind) if probe_kind else test for test in family}
    field = []
    for cell in sorted(rivals, key=lambda cell: (-_rate(cell, probe_kind), cell.cost_usd or 0)):
        if test := tests.get(cell.strategy):
            rate, standing = _rate(cell, probe_kind), test.standing(margin)
            # The test weighs sessions alike and the score weighs probes alike, so the two can disagree.
            gap = _rate(reference, probe_kind) - rate
            is_mixed = (standing in _LEADS and gap <= 0) or (standing in _LOSSES and gap >= 0)
            field.append(_Rival(cell.strategy, rate, "mixed" if is_mixed else standing, test.sessions_needed))
    return field


def _rate(cell: Cell, probe_kind: str | None) -> float:
    return next((one.rate for one in cell.by.get("kind", []) if one.key == probe_kind), cell.rate or 0)


def _claim(kind: str, probe_kind: str | None, cell: Cell) -> str:
    score = percent(_rate(cell, probe_kind), 1)
    if probe_kind:
        return f"kept in context {score} of the {probe_kind}s that the agent used next"
    if cell.evidence == "model" and kind == "handover":
        return f"had the model answer {score} of the hand-over questions in full"
    if cell.evidence == "model":
        return f"had the model {'obey the rule' if kind == 'constraints' else 'get it right'} on {score} of probes"
    return f"{_KEPT.get(kind, 'passed')} on {score} of probes"


def _against(field: list[_Rival]) -> str:
    """The strongest rival, and any other that the verdict against it would hide."""
    if not field:
        return ""
    first, *others = field
    name = f"{first.name}, the strongest of {len(field)} rivals" if others else first.name
    words = f", against {percent(first.rate, 1)} for {name}: {_WORDS[first.standing]}"
    if first.standing == "inconclusive" and first.sessions_needed:
        words += f" (needs about {first.sessions_needed:,} sessions)"
    ahead = [rival.name for rival in others if rival.standing in _LOSSES]
    unbeaten = [rival.name for rival in others if rival.standing not in _LEADS]
    if ahead and first.standing not in _LOSSES:
        return f"{words}, and a loss to {ahead[0]}"
    return f"{words}, though none is shown over {unbeaten[0]}" if unbeaten and first.standing in _LEADS else words
