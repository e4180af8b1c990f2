"""Adds sessions up into cells. A cell keeps two numbers for each session, for the paired tests, and no more."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest

from ppe_eval import stats
from ppe_eval.replay.probes import Suite
from ppe_eval.replay.rows import Row, SliceCounts, Totals
from ppe_eval.replay.scoring import AGES, ROUNDS
from ppe_eval.replay.suites import reloads
from ppe_eval.results.run import (
    MAX_FAILURES_LISTED,
    MAX_SESSIONS_LISTED,
    Cell,
    Costs,
    Evidence,
    Failure,
    Interval,
    Misleading,
    Score,
    Series,
    Slice,
)

Pair = tuple[int, int]  # one session's probes passed, and probes scored


@dataclass
class Pairs:
    """A pair for each session, by its place in the run."""

    _passed: "array[int]" = field(default_factory=lambda: array("I"))
    _probes: "array[int]" = field(default_factory=lambda: array("I"))

    def put(self, place: int, passed: int, probes: int) -> None:
        gap = [0] * (place - len(self._probes))
        self._passed.extend([*gap, passed])
        self._probes.extend([*gap, probes])

    def __bool__(self) -> bool:
        return bool(self._probes)

    def by_place(self) -> dict[int, Pair]:
        return {place: pair for place, pair in enumerate(zip(self._passed, self._probes, strict=True)) if pair[1]}


@dataclass
class _ScoreSum:
    pairs: Counter[Pair] = field(default_factory=Counter)
    errors: int = 0

    def add(self, passed: int, probes: int, errors: int = 0) -> None:
        self.errors += errors
        if probes:
            self.pairs[passed, probes] += 1

    def score(self) -> Score:
        pairs = list(self.pairs.elements())
        if not pairs:
            return Score(errors=self.errors)
        passed, probes = map(sum, zip(*pairs, strict=True))
        perfect = sum(some == every for some, every in pairs)
        return Score(
            sessions=len(pairs),
            sessions_passed=perfect,
            probes=probes,
            probes_passed=passed,
            errors=self.errors,
            rate=passed / probes,
            interval=_interval(tuple(sorted(self.pairs.items()))),
            sessions_interval=stats.wilson(perfect, len(pairs)),
        )


@lru_cache(maxsize=1024)
def _interval(counted: tuple[tuple[Pair, int], ...]) -> Interval:
    """Many slices and strategies have the same scores, and an interval takes milliseconds."""
    return stats.share_interval(pair for pair, count in counted for _ in range(count))


@dataclass
class _SliceSum:
    scores: _ScoreSum = field(default_factory=_ScoreSum)
    recallable: int = 0
    steps_missing: int = 0
    apart: bool = True

    def add(self, counts: SliceCounts) -> None:
        self.scores.add(counts.passed, counts.probes)
        self.recallable += counts.recallable
        self.steps_missing += counts.steps_missing
        self.apart &= counts.apart

    def slice(self, key: str, steps: int | None) -> Slice:
        score = self.scores.score().model_dump(include={"probes", "probes_passed", "rate", "interval"})
        missing = self.steps_missing / steps if steps and not self.apart else None
        return Slice(**score, key=key, recallable=self.recallable, apart=self.apart, steps_missing=missing)


class CellSum:
    """The rows of one suite, strategy and budget, added up."""

    def __init__(self, suite: Suite, strategy: str, budget: int, evidence: Evidence, most_failures: int) -> None:
        self.suite, self.strategy, self.budget = suite.name, strategy, budget
        self.compares_kinds = suite.follows_actions
        self.pairs = Pairs()
        self.pairs_by_kind: defaultdict[str, Pairs] = defaultdict(Pairs)
        self.totals = Totals()
        self._evidence = evidence
        self._most_failures = most_failures
        self._follows_actions = suite.follows_actions
        self._tries_recall = suite.tries_recall
        self._replayed = 0
        self._unknown = 0
        self._whole, self._outgrown, self._single_turn = _ScoreSum(), _ScoreSum(), _ScoreSum()
        self._found: Counter[str] = Counter()
        self._slices: defaultdict[str, defaultdict[str, _SliceSum]] = defaultdict(lambda: defaultdict(_SliceSum))
        self._failures: defaultdict[str, list[Failure]] = defaultdict(list)  # by kind
        self._first_failures: dict[tuple[str, str], Failure] = {}  # by breakdown and key
        self._usd: dict[int, float] = {}  # by place
        self._series: Series | None = None

    def add(self, place: int, row: Row, is_single_turn: bool) -> None:
        if row.unknown:
            self._unknown += 1
            return
        totals = row.totals
        self._replayed += 1
        self.totals.add(totals)
        self.pairs.put(place, totals.passed, totals.probes)
        self._whole.add(totals.passed, totals.probes, totals.errors)
        if row.outgrew:
            self._outgrown.add(totals.passed, totals.probes, totals.errors)
        if is_single_turn:
            self._single_turn.add(totals.passed, totals.probes, totals.errors)
        self._found.update(row.found)
        for breakdown, slices in row.slices.items():
            for key, counts in slices.items():
                self._slices[breakdown][key].add(counts)
                if breakdown == "kind" and not counts.apart:
                    self.pairs_by_kind[key].put(place, counts.passed, counts.probes)
        if place < MAX_SESSIONS_LISTED:
            self._usd[place] = round(row.usd_with_refetches, 5)
        for failure in row.failures:
            for key_in_breakdown in failure.slices.items():
                self._first_failures.setdefault(key_in_breakdown, failure)
            if len(self._failures[failure.kind]) < self._most_failures:
                self._failures[failure.kind].append(failure)
        self._series = self._series or row.series

    def cell(self, repositories: Sequence[str | None], has_prices: bool, has_recall: bool) -> Cell:
        """`repositories` has an entry for each session of the run."""
        totals, pairs = self.totals, self.pairs.by_place()
        priced = has_prices and self._replayed > 0
        listed = range(min(len(repositories), MAX_SESSIONS_LISTED))
        by_kind = {kind: of_kind.by_place() for kind, of_kind in sorted(self.pairs_by_kind.items()) if of_kind}
        return Cell(
            **dict(self._whole.score()),
            suite=self.suite,
            strategy=self.strategy,
            budget=self.budget,
            evidence=self._evidence,
            resident_tokens=round(totals.resident_tokens / totals.steps, 1) if totals.steps else None,
            peak_tokens=totals.peak_tokens,
            cost_usd=(totals.agent_usd + totals.writer_usd) / self._replayed if priced else None,
            costs=self._costs(priced),
            sessions_replayed=self._replayed,
            steps=totals.steps,
            rounds=totals.rounds,
            backstops=totals.backstops,
            oversized=totals.oversized,
            unknown_sessions=self._unknown,
            found=dict(self._found.most_common()),
            recallable=totals.recallable if has_recall and self._tries_recall else None,
            lost_on_arrival=totals.lost_on_arrival,
            outgrown=self._outgrown.score(),
            single_turn=self._single_turn.score(),
            by={name: self._breakdown(name) for name in self._breakdown_names()},
            without_each_repository=leave_each_out((repositories[place], *pair) for place, pair in pairs.items()),
            session_scores=[pairs.get(place) for place in listed],
            session_scores_by_kind={kind: [scores.get(place) for place in listed] for kind, scores in by_kind.items()},
            session_usd=[self._usd.get(place) for place in listed] if priced else [],
            misleading=self._misleading(),
            failures=self._listed_failures(),
            series=self._series,
        )

    def _listed_failures(self) -> list[Failure]:
        """As few as give every slice one of its own, and then each kind in turn while there is room."""
        candidates, unshown = list(self._first_failures.values()), set(self._first_failures)
        listed: list[Failure] = []
        while unshown and len(listed) < MAX_FAILURES_LISTED:
            listed.append(max(candidates, key=lambda failure: len(unshown.intersection(failure.slices.items()))))
            unshown.difference_update(listed[-1].slices.items())
        for turn in zip_longest(*self._failures.values()):
            for failure in filter(None, turn):
                if len(listed) < self._most_failures and failure not in listed:
                    listed.append(failure)
        return listed

    def _misleading(self) -> Misleading | None:
        if not self._follows_actions:
            return None
        of_kind = self._slices["kind"].get(reloads.KIND) if "kind" in self._slices else None
        agreed = of_kind.scores.score() if of_kind else Score()
        if agreed.rate is None or agreed.interval is None:
            return Misleading()
        interval = (1 - agreed.interval[1], 1 - agreed.interval[0])
        contradicted = agreed.probes - agreed.probes_passed
        return Misleading(checked=agreed.probes, contradicted=contradicted, share=1 - agreed.rate, interval=interval)

    def _costs(self, priced: bool) -> Costs:
        totals = self.totals
        return Costs(
            agent_usd=totals.agent_usd if priced else None,
            writer_usd=totals.writer_usd if priced else None,
            refetch_usd=totals.refetch_usd if priced and self._follows_actions else None,
            cache_read_tokens=totals.cache_read,
            cache_write_tokens=totals.cache_write,
            uncached_tokens=totals.uncached,
            writer_calls=totals.writer_calls,
        )

    def _breakdown_names(self) -> list[str]:
        return [name for name in dict.fromkeys(["kind", "age", "round", *self._slices]) if name in self._slices]

    def _breakdown(self, name: str) -> list[Slice]:
        slices = self._slices[name]
        fixed = {"age": AGES, "round": ROUNDS}.get(name)
        keys = sorted(slices, key=fixed.index) if fixed else sorted(slices, key=_numbers_by_value)
        steps = self.totals.steps if name == "kind" and self._follows_actions else None
        return [slices[key].slice(key, steps) for key in keys]


def leave_each_out(parts: Iterable[tuple[str | None, float, float]]) -> tuple[float, float] | None:
    """The range of a ratio of sums, from (group, numerator, denominator), as each named group is left out."""
    tops: defaultdict[str | None, float] = defaultdict(float)
    bottoms: defaultdict[str | None, float] = defaultdict(float)
    for group, top, bottom in parts:
        tops[group] += top
        bottoms[group] += bottom
    named = tops.keys() - {None}
    if len(named) < 2:
        return None
    top, bottom = sum(tops.values()), sum(bottoms.values())
    ratios = [(top - tops[group]) / (bottom - bottoms[group]) for group in named]
    return min(ratios), max(ratios)


def _numbers_by_value(key: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), key)
