"""Two runs side by side, in every format."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from ppe_eval.base.errors import InputError
from ppe_eval.base.files import write_atomic
from ppe_eval.base.numbers import percent, plural, points, tokens, usd
from ppe_eval.recommend.choice import OWN_HISTORIES, RunChoice, costing_suite
from ppe_eval.report.escape import markdown
from ppe_eval.report.grid import Grid, grid_markdown, print_figures, print_grid
from ppe_eval.report.page import render_page
from ppe_eval.report.run import tables
from ppe_eval.report.run.changes import Change, Pairing, judge
from ppe_eval.report.run.sections import sections
from ppe_eval.report.terminal import print_prose
from ppe_eval.results.run import Cell, RunResults

FEW_SESSIONS = 12  # with fewer, a page of tests can miss even a large change
KINDS_APART = {"next-action": ("quote", "name")}
COST = "cost"


@dataclass(frozen=True)
class CellPair:
    """One suite, budget and strategy in both runs."""

    suite: str
    budget: int
    strategy: str
    first: Cell | None
    second: Cell | None
    changes: dict[str, Change]  # `score` or its kinds, and `cost`

    @property
    def title(self) -> str:
        return f"{self.suite} at {tokens(self.budget)}"


class SideBySide:
    def __init__(self, first: RunResults, second: RunResults, names: tuple[str, str]) -> None:
        self.runs = (first, second)
        self.legend = f"A is {names[0]}, and B is {names[1]}."
        self._choices = [RunChoice(run) for run in self.runs]
        a, b = (
            {(cell.suite, cell.budget, cell.strategy): cell for part in sections(run, choice) for cell in part.cells}
            for run, choice in zip(self.runs, self._choices, strict=True)
        )
        if not a.keys() & b.keys():
            raise InputError(f"{names[0]} and {names[1]} have no suite, budget and strategy in common")
        shared_suites = [suite for suite, budget, strategy in a if (suite, budget, strategy) in b]
        self._cost_suite = costing_suite(second, shared_suites)
        self._pairing = Pairing(first, second)
        self.pairs = [CellPair(*key, a.get(key), b.get(key), self._changes(a.get(key), b.get(key))) for key in a | b]
        judge([change for _, _, change in self._all_changes()], second.settings.margin, self._only_seed_differs)

    def _changes(self, first: Cell | None, second: Cell | None) -> dict[str, Change]:
        if not (first and second):
            return {}
        suite_kind = next((info.kind for info in self.runs[0].suites if info.name == first.suite), "")
        kinds = {f"{kind}s": self._pairing.scores(first, second, kind) for kind in KINDS_APART.get(suite_kind, ())}
        changes = {"score": self._pairing.scores(first, second), **kinds}
        if first.suite == self._cost_suite or suite_kind in OWN_HISTORIES:  # a session has one cost, as in a report
            changes[COST] = self._pairing.costs(first, second)
        return {name: change for name, change in changes.items() if change}

    def _all_changes(self) -> Iterator[tuple[CellPair, str, Change]]:
        return ((pair, name, change) for pair in self.pairs for name, change in pair.changes.items())

    @property
    def _has_same_sessions(self) -> bool:
        a, b = (sorted(session.fingerprint for session in run.sessions) for run in self.runs)
        return a == b

    @property
    def _only_seed_differs(self) -> bool:
        return self._has_same_sessions and [row[0] for row in self._differing_settings] == ["Seed"]

    @property
    def _differing_settings(self) -> list[list[str]]:
        a, b = map(tables.settings, self.runs)
        return [[name, a.get(name, "–"), b.get(name, "–")] for name in a | b if a.get(name) != b.get(name)]

    @property
    def finding(self) -> str:
        changes = list(self._all_changes())
        verdicts = Counter(change.verdict for _, _, change in changes)
        notable = [found for found in changes if found[2].is_real]
        notable = notable or [found for found in changes if found[2].verdict == "not certain"]
        if not notable:
            cause = "what a new seed gives by chance" if self._only_seed_differs else "chance, or too small to matter"
            return f"From A to B, no real change: all {len(changes):,} differences in score and cost are {cause}."
        pair, name, change = max(notable, key=lambda found: abs(found[2].size))
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        lead = "From A to B" if change.is_real else "From A to B, no change is certain"
        return (
            f"{lead}: of {plural(len(changes), 'figure')}, {counts}. The largest is {amount(change)}"
            f"{'' if change.is_cost else ' points'} in the {name} of {pair.strategy} on {pair.title}."
        )

    @property
    def notes(self) -> list[str]:
        shared, notes = len(self._pairing.places), []
        if all(picks := [choice.pick for choice in self._choices]):
            a, b = (pick.setting for pick in picks if pick)
            notes.append(f"The pick is {a} in both." if a == b else f"The pick is {a} in A, and {b} in B.")
        notes.append(f"Evidence: {self.runs[0].evidence} in A, {self.runs[1].evidence} in B.")
        if not shared:
            notes.append("The runs replayed different sessions, which alone can move a figure, so nothing is tested.")
        elif not self._has_same_sessions:
            notes.append(f"The runs replayed different sessions. Figures here are for the {shared:,} that they share.")
        if 0 < shared < FEW_SESSIONS:
            notes.append(f"With only {plural(shared, 'session')}, even a large change may not be certain.")
        if shared and any(change.is_cost and change.p is None for _, _, change in self._all_changes()):
            notes.append("A run's results lack each session's cost, so costs are not tested. Run it again for that.")
        if alone := sum(not (pair.first and pair.second) for pair in self.pairs):
            notes.append(f"Rows that only one run has: {alone}.")
        if any(run.demo for run in self.runs):
            notes.append("Synthetic sessions make this a demo.")
        notes.append(
            "A verdict allows for the number of figures compared, so one interval may miss zero by chance. "
            '"Not certain" is a large change that these sessions do not prove.'
        )
        return notes

    @property
    def settings_grids(self) -> list[Grid]:
        rows = self._differing_settings
        return [Grid("Settings that differ", ["Setting", "A", "B"], rows)] if rows else []

    def change_grids(self) -> list[Grid]:
        """One for each suite, budget and figure."""
        rows: dict[str, list[list[str]]] = {}
        for pair in self.pairs:
            if not pair.changes:
                figures = (tables.score(cell) if cell else "–" for cell in (pair.first, pair.second))
                rows.setdefault(f"{pair.title}: score", []).append([pair.strategy, *figures, "–", "–", ""])
            for name, change in pair.changes.items():
                rows.setdefault(f"{pair.title}: {name}", []).append([pair.strategy, *_figures(change)])
        header = ["Strategy", "A", "B", "Change", "95% interval", "Verdict"]
        return [Grid(title, header, lines, "lrrrrl") for title, lines in rows.items()]

    def document(self) -> dict[str, object]:
        return {"finding": self.finding, "notes": self.notes, "cells": list(map(_pair_document, self.pairs))}


def amount(change: Change, size: float | None = None) -> str:
    return points(change.size if size is None else size) + ("%" if change.is_cost else "")


def _figures(change: Change) -> list[str]:
    values = (usd(value) if change.is_cost else percent(value, 1) for value in (change.first, change.second))
    interval = " to ".join(amount(change, end) for end in change.interval) if change.interval else "–"
    return [*values, amount(change), interval, change.verdict]


def _pair_document(pair: CellPair) -> dict[str, object]:
    first, second = (
        cell.model_dump(include={"rate", "interval", "cost_usd", "resident_tokens"}) if cell else None
        for cell in (pair.first, pair.second)
    )
    changes = {
        name: {"first": one.first, "second": one.second, "change": one.size}
        | {"interval": one.interval, "paired_p": one.p, "verdict": one.verdict}
        for name, one in pair.changes.items()
    }
    score = pair.changes.get("score")
    place = {"suite": pair.suite, "budget": pair.budget, "strategy": pair.strategy}
    return {**place, "change": score.size if score else None, "first": first, "second": second, "changes": changes}


def write_comparison(both: SideBySide, folder: Path) -> None:
    opening = [f"**{markdown(both.finding)}**", markdown(" ".join([both.legend, *both.notes]))]
    grids = (grid_markdown(grid, "##") for grid in both.settings_grids + both.change_grids())
    write_atomic(folder / "comparison.md", "\n\n".join(["# Two runs side by side", *opening, *grids]) + "\n")
    write_atomic(folder / "comparison.html", render_page("compare.html", both=both))


def print_comparison(both: SideBySide, console: Console) -> None:
    print_prose(console, both.finding, "bold")
    print_prose(console, " ".join([both.legend, *both.notes]))
    for grid in both.settings_grids:
        print_grid(grid, console)
    for grid in both.change_grids():
        console.print()
        print_prose(console, grid.title, "bold cyan")
        print_figures(grid, console)
