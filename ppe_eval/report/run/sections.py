"""Results arranged as every format shows them: one section for each suite and budget."""

from collections import defaultdict
from dataclasses import dataclass

from ppe_eval.base.numbers import plural, tokens, usd
from ppe_eval.recommend.choice import OWN_HISTORIES, RunChoice, Setting
from ppe_eval.results.run import Cell, Comparison, RunResults, Slice

SHORT_NAME = 12  # letters: a longer name would crowd a column of verdicts
POSITIONS = {"start": 0, "middle": 1, "end": 2}
PROBE_MEANING = "A probe is one thing looked for at one step, such as a rule that the user gave."
BREAKDOWN_TITLES = {"kind": "By kind", "round": "By compaction round", "age": "By age in tokens"}


@dataclass(frozen=True)
class Section:
    """One suite at one budget."""

    suite: str
    kind: str
    description: str
    budget: int
    measure: str  # what passing means here, as a column's title
    headline: str
    reference: str
    rival: str | None
    margin: float
    ranked: list[Cell]  # best first
    bounds: list[Cell]  # the lines that bound a table
    comparisons: dict[str, Comparison]  # by rival
    choice: RunChoice

    @property
    def pick(self) -> str | None:
        """The run's pick over all suites, if it has this budget."""
        pick = self.choice.pick
        return pick.setting.strategy if pick and pick.setting.budget == self.budget else None

    @property
    def leader(self) -> str:
        """The strategy that charts draw behind the others."""
        return self.pick or self.reference

    @property
    def cost_unit(self) -> str:
        return "replay" if self.kind in OWN_HISTORIES else "session"

    @property
    def cost_note(self) -> str:
        if self.cost_unit == "session":
            return f"Costs are those of the ranking, from the {self.choice.cost_suite} replay."
        steps = max(cell.per_session(cell.steps) or 0 for cell in self.cells)
        return f"Costs are for this suite's own short replay, of about {plural(round(steps), 'step')}."

    def cost(self, cell: Cell) -> float | None:
        """A session has one cost in every table, though each suite plants a little text of its own."""
        if self.cost_unit == "replay":
            return cell.total_usd
        return (self.choice.cell(Setting(cell.strategy, self.budget), self.choice.cost_suite) or cell).total_usd

    @property
    def title(self) -> str:
        return f"{self.suite} at {tokens(self.budget)}"

    @property
    def cells(self) -> list[Cell]:
        return self.ranked + self.bounds

    @property
    def size(self) -> str:
        """How much was measured."""
        cell = max(self.cells, key=lambda cell: cell.probes)
        return (
            f"{plural(cell.probes, 'probe')} in {plural(cell.sessions, 'session')}, "
            f"of which {cell.outgrown.sessions:,} outgrew the budget"
        )

    @property
    def breakdowns(self) -> list[str]:
        """Those whose slices are shares. `failure` and `grade` hold counts."""
        names = (name for cell in self.cells for name, parts in cell.by.items() if parts)
        return [name for name in dict.fromkeys(names) if name not in ("failure", "grade")]

    def cell(self, strategy: str | None) -> Cell | None:
        return next((cell for cell in self.cells if cell.strategy == strategy), None)

    def outcome(self, test: Comparison) -> str:
        """A verdict for a rival's row, where a bare "better" would seem to be said of the rival."""
        standing = test.standing(self.margin)
        return (
            f"{self.reference if len(self.reference) <= SHORT_NAME else 'reference'} {standing}"
            if test.verdict in ("better", "worse")
            else standing
        )

    def is_bound(self, cell: Cell) -> bool:
        return any(cell is bound for bound in self.bounds)

    def grid_axes(self) -> tuple[list[str], list[str]]:
        """The lengths and the positions of the `rot` grid, whose slices are keyed `length|position`."""
        pairs = [key.partition("|") for key in self.keys("grid")]
        positions = sorted({pair[2] for pair in pairs}, key=lambda name: (POSITIONS.get(name, len(POSITIONS)), name))
        return list(dict.fromkeys(pair[0] for pair in pairs)), positions

    def keys(self, breakdown: str) -> list[str]:
        """The slices that any cell has, in the order that the cells agree on."""
        keys: list[str] = []
        for cell in sorted(self.cells, key=lambda cell: -len(cell.by.get(breakdown, ()))):
            position = 0
            for part in cell.by.get(breakdown, ()):
                if part.key not in keys:
                    keys.insert(position, part.key)
                position = keys.index(part.key) + 1
        return keys


def slices(cell: Cell, breakdown: str) -> dict[str, Slice]:
    return {part.key: part for part in cell.by.get(breakdown, ())}


def breakdown_title(name: str) -> str:
    return BREAKDOWN_TITLES.get(name, f"By {name}")


def sections(results: RunResults, choice: RunChoice) -> list[Section]:
    places = dict.fromkeys((cell.suite, cell.budget) for cell in results.cells)
    return [_section(results, choice, suite, budget) for suite, budget in places]


def _section(results: RunResults, choice: RunChoice, suite: str, budget: int) -> Section:
    place = (suite, budget)
    info = next((info for info in results.suites if info.name == suite), None)
    kind = info.kind if info else suite
    headline = next((line for line in results.headlines if (line.suite, line.budget) == place), None)
    unranked = {strategy.name for strategy in results.strategies if not strategy.ranked}
    cells = sorted((cell for cell in results.cells if (cell.suite, cell.budget) == place), key=_standing)
    with_model = "Obeyed" if kind == "constraints" else "Answered"
    return Section(
        suite=suite,
        kind=kind,
        description=info.description if info else "",
        budget=budget,
        measure=with_model if cells[0].evidence == "model" else "In context",
        headline=headline.sentence if headline else "",
        reference=results.settings.reference,
        rival=headline.versus if headline else None,
        margin=results.settings.margin,
        ranked=[cell for cell in cells if cell.strategy not in unranked],
        bounds=[cell for cell in cells if cell.strategy in unranked],
        comparisons={test.versus: test for test in results.comparisons if (test.suite, test.budget) == place},
        choice=choice,
    )


def _standing(cell: Cell) -> tuple[float, float, str]:
    """Best score first; the cheaper of two equals first."""
    return (1 if cell.rate is None else -cell.rate, cell.cost_usd or 0, cell.strategy)


def evidence(results: RunResults) -> str:
    if results.evidence == "model":
        spent = "" if results.model_cost_usd is None else f" Its calls cost {usd(results.model_cost_usd)}."
        is_judged = any("grade" in cell.by for cell in results.cells)
        grading = "hand-over answers were graded by a model" if is_judged else "a program graded each reply"
        return f"{results.settings.model} was asked, and {grading}.{spent}"
    return "No model was asked, so a score is a ceiling on what one could use."


def tally(results: RunResults) -> str:
    """Where the reference stands against the strongest rival of each table, by name."""
    places: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for line in results.headlines:
        place = f"{line.suite} at {tokens(line.budget)}" if len(results.settings.budgets) > 1 else line.suite
        for standing in line.standings:
            places[standing][place + (" (in part)" if len(set(line.standings)) > 1 else "")] = None
    if len(results.headlines) < 2 or not places:
        return ""
    named = "; ".join(f"{standing} in {', '.join(names)}" for standing, names in places.items())
    return f"Against the strongest rival in each suite, {results.settings.reference} is {named}."


def skipped(results: RunResults) -> str:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in results.skipped_counts.items() if count)
    return f"Logs left out: {counts}." if counts else ""
