"""The tables of a run, as plain text that any format can lay out."""

from collections.abc import Callable

from ppe_eval.base.numbers import UNKNOWN, effect_span, p_value, percent, plural, points, span, tokens, usd
from ppe_eval.report.grid import Grid
from ppe_eval.report.run.sections import Section, breakdown_title, slices
from ppe_eval.results.run import Cell, Comparison, Difference, RunResults, Score, Slice

Column = tuple[str, Callable[[Cell], str]]


def score(cell: Cell) -> str:
    return UNKNOWN if cell.rate is None and cell.unknown_sessions else percent(cell.rate, digits=1)


def with_interval(part: Score | Slice | None) -> str:
    return "–" if part is None or part.rate is None else f"{percent(part.rate)} ({span(part.interval)})"


def effect(difference: Difference) -> str:
    return f"{points(difference.effect)} ({effect_span(difference.interval, difference.verdict)})"


def verdict(difference: Difference, margin: float) -> str:
    standing = difference.standing(margin)
    needed = difference.sessions_needed if standing == "inconclusive" else None
    return f"{standing} (needs about {plural(needed, 'session')})" if needed else standing


def fisher(test: Comparison) -> str:
    return p_value(test.fisher_p) if test.fisher_informative else "uninformative"


def all_passed(cell: Score) -> str:
    return f"{cell.sessions_passed:,}/{cell.sessions:,}"


def recallable(cell: Cell) -> str:
    return "–" if cell.recallable is None or not cell.probes else f"+{percent(cell.recallable / cell.probes)}"


def misleading(cell: Cell) -> str:
    return percent(cell.misleading.share) if cell.misleading and cell.misleading.checked else "–"


def cost_column(section: Section) -> Column:
    return f"Cost a {section.cost_unit}", lambda cell: usd(section.cost(cell))


def _cost_parts(section: Section) -> list[Column]:
    """Fetching again has a column only where the suite can estimate it."""
    columns: list[Column] = [
        ("Agent", lambda cell: usd(cell.per_session(cell.costs.agent_usd))),
        ("Writer", lambda cell: usd(cell.per_session(cell.costs.writer_usd))),
    ]
    if any(cell.costs.refetch_usd is not None for cell in section.cells):
        columns.append(("Refetch", lambda cell: usd(cell.per_session(cell.costs.refetch_usd))))
    return columns


def extra_columns(section: Section) -> list[Column]:
    """What the score alone would hide: quotes apart from the far more numerous names, recall, and errors."""

    def kind(key: str) -> Column:
        return f"{key.capitalize()}s", lambda cell: percent(getattr(slices(cell, "kind").get(key), "rate", None), 1)

    def graded(grade: str) -> Column:
        return grade.capitalize(), lambda cell: f"{getattr(slices(cell, 'grade').get(grade), 'probes', 0):,}"

    def at_the_cut(cell: Cell) -> str:
        return percent(getattr(slices(cell, "when").get("at the cut"), "rate", None), digits=1)

    columns = [kind(key) for key in ("name", "quote") if section.kind == "next-action" and key in section.keys("kind")]
    if any(cell.misleading and cell.misleading.checked for cell in section.cells):
        columns.append(("Misleading", misleading))
    if "later" in section.keys("when"):
        columns.append(("At the cut", at_the_cut))
    if section.keys("grade"):
        columns += map(graded, ("part", "unknown", "wrong"))
    if any(cell.recallable for cell in section.cells):
        columns.append(("One recall away", recallable))
    if any(cell.errors for cell in section.cells):
        columns.append(("Errors", lambda cell: f"{cell.errors:,}"))
    return columns


def outgrown_column(section: Section) -> list[Column]:
    """Sessions that fit the budget pass under most strategies, and so dilute the score."""
    is_diluted = any(0 < cell.outgrown.sessions < cell.sessions for cell in section.cells)
    return [("Long sessions only", lambda cell: percent(cell.outgrown.rate, digits=1))] * is_diluted


def _by_cell(section: Section, title: str, columns: list[Column], note: str = "") -> Grid:
    names = [cell.strategy for cell in section.ranked] + [f"{cell.strategy} (not ranked)" for cell in section.bounds]
    rows = [[name, *(read(cell) for _, read in columns)] for name, cell in zip(names, section.cells, strict=True)]
    return Grid(title, ["Strategy", *(name for name, _ in columns)], rows, "l" + "r" * len(columns), note)


def scores(section: Section) -> Grid:
    columns: list[Column] = [
        (section.measure, score),
        ("95% interval", lambda cell: span(cell.interval)),
        ("Probes", lambda cell: f"{cell.probes_passed:,}/{cell.probes:,}"),
        ("Sessions with all passed", lambda cell: f"{all_passed(cell)} ({span(cell.sessions_interval)})"),
        *outgrown_column(section),
        *extra_columns(section),
        ("Mean request", lambda cell: tokens(cell.resident_tokens)),
        cost_column(section),
    ]
    return _by_cell(section, "Scores", columns, section.cost_note)


def differences(section: Section) -> list[Grid]:
    """The paired comparisons, and the same for each kind of probe that is tested apart."""
    tests = [section.comparisons[cell.strategy] for cell in section.cells if cell.strategy in section.comparisons]
    if not tests:
        return []
    margin = section.margin
    header = [
        "Against",
        "Difference (95% interval)",
        "Paired p",
        "Adjusted p",
        "All-passed p",
        f"{section.reference} is",
    ]
    rows = [
        [test.versus, effect(test), p_value(test.paired_p), p_value(test.holm_p), fisher(test), verdict(test, margin)]
        for test in tests
    ]
    if any(test.without_each_repository for test in tests):
        header.append("Leaving out each repository")
        for row, test in zip(rows, tests, strict=True):
            row.append(" to ".join(map(points, test.without_each_repository or ())))
    grids = [Grid("Paired differences", header, rows, "lrrrrlr"[: len(header)], difference_note(section))]
    for kind in dict.fromkeys(kind for test in tests for kind in test.by_kind):
        parts = [(test.versus, test.by_kind[kind]) for test in tests if kind in test.by_kind]
        rows = [
            [name, effect(part), p_value(part.paired_p), p_value(part.holm_p), verdict(part, margin)]
            for name, part in parts
        ]
        grids.append(Grid(f"Paired differences: {kind} only", header[:4] + header[5:6], rows, "lrrr"))
    return grids


def difference_note(section: Section) -> str:
    demo = " These verdicts are a demo." if any(test.demo for test in section.comparisons.values()) else ""
    return (
        f"The score of {section.reference} minus each rival's, in points, averaged over sessions. A p is the chance of "
        "so large a difference if there were none. The verdict uses the adjusted p, which allows for the number of "
        f"rivals; the all-passed p counts only whether a session had no failure.{demo}"
    )


def breakdown(section: Section, name: str) -> Grid:
    def column(key: str) -> Column:
        return slice_title(section, name, key), lambda cell: with_interval(slices(cell, name).get(key))

    return _by_cell(section, breakdown_title(name), [column(key) for key in section.keys(name)])


def slice_title(section: Section, name: str, key: str) -> str:
    apart = any(part.apart for cell in section.cells for part in cell.by.get(name, ()) if part.key == key)
    return key.replace("|", ", ") + (" (scored apart)" if apart else "")


def steps_missing(section: Section) -> list[Grid]:
    def column(key: str) -> Column:
        return key, lambda cell: percent(getattr(slices(cell, "kind").get(key), "steps_missing", None), digits=1)

    parts = [part for cell in section.cells for part in cell.by.get("kind", ()) if part.steps_missing is not None]
    columns = [column(key) for key in dict.fromkeys(part.key for part in parts)]
    return [_by_cell(section, "Steps that lack something", columns, "Lower is better.")] if columns else []


def causes(section: Section) -> list[Grid]:
    """Why a model failed, in counts."""

    def count(name: str, key: str, title: str, read: Callable[[Slice], int]) -> Column:
        return title, lambda cell: f"{read(part) if (part := slices(cell, name).get(key)) else 0:,}"

    def passed(part: Slice) -> int:
        return part.probes_passed

    def failed(part: Slice) -> int:
        return part.probes - part.probes_passed

    outcomes = [
        count("context", "in context", "In context, passed", passed),
        count("context", "in context", "In context, failed (ignored)", failed),
        count("context", "not in context", "Not in context, passed", passed),
        count("context", "not in context", "Not in context, failed (forgotten)", failed),
    ]
    classes = [count("failure", key, key, lambda part: part.probes) for key in section.keys("failure")]
    note = "Counts of the model's answers, by whether the text that it needed was in the request."
    grids = [_by_cell(section, "Ignored or forgotten", outcomes, note)] if section.keys("context") else []
    return [*grids, _by_cell(section, "Kinds of failure", classes)] if classes else grids


def subsets(section: Section) -> Grid:
    def found(state: str) -> Column:
        return state.capitalize(), lambda cell: f"{cell.found.get(state, 0):,}"

    columns: list[Column] = [("Sessions that outgrew the budget", lambda cell: with_interval(cell.outgrown))]
    if any(cell.single_turn.sessions for cell in section.cells):
        columns.append(("Single-turn sessions", lambda cell: with_interval(cell.single_turn)))
    if any(cell.without_each_repository for cell in section.cells):
        columns.append(("Leaving out each repository", lambda cell: span(cell.without_each_repository)))
    columns += map(found, dict.fromkeys(state for cell in section.cells for state in cell.found))
    columns.append(("Lost on arrival", lambda cell: f"{cell.lost_on_arrival:,}"))
    if any(cell.unknown_sessions for cell in section.cells):
        columns.append(("Sessions unknown", lambda cell: f"{cell.unknown_sessions:,}"))
    return _by_cell(section, "Subsets, and how the probes stood", columns)


def costs(section: Section) -> Grid:
    columns: list[Column] = [
        *_cost_parts(section),
        ("Read from cache", _cache_share),
        ("Mean request", lambda cell: tokens(cell.resident_tokens)),
        ("Peak request", lambda cell: tokens(cell.peak_tokens)),
        ("Compactions", lambda cell: f"{cell.rounds:,}"),
        ("Writer calls", lambda cell: f"{cell.costs.writer_calls:,}"),
        ("Backstops", lambda cell: f"{cell.backstops:,}"),
        ("Cut for size", lambda cell: f"{cell.oversized:,}"),
    ]
    note = (
        f"Amounts are for this suite's mean {section.cost_unit}, and counts are totals. The writer makes summaries, a "
        "refetch gets lost text again, and a backstop is a cut that the budget forced."
    )
    return _by_cell(section, "Cost in detail", columns, note)


def _cache_share(cell: Cell) -> str:
    sent = cell.costs.cache_read_tokens + cell.costs.cache_write_tokens + cell.costs.uncached_tokens
    return percent(cell.costs.cache_read_tokens / sent if sent else None)


def smallest_budgets(results: RunResults) -> list[Grid]:
    found = {(entry.strategy, entry.suite): entry.budget for entry in results.smallest_budgets}
    suites = list(dict.fromkeys(suite for _, suite in found))
    rows = [
        [strategy, *(tokens(budget) if (budget := found.get((strategy, suite))) else "–" for suite in suites)]
        for strategy in dict.fromkeys(strategy for strategy, _ in found)
    ]
    title = f"Smallest budget that reaches {percent(results.settings.target)}"
    grid = Grid(title, ["Strategy", *suites], rows, "l" + "r" * len(suites), "A dash: none of those tried.")
    return [grid] if rows else []


def about(results: RunResults) -> list[Grid]:
    """What was run, and on what."""
    strategies = [[info.name, info.label, info.description, info.source] for info in results.strategies]
    left_out = [
        [item.source, item.reason + (f" ({item.suite} at {tokens(item.budget)})" if item.suite else ""), item.detail]
        for item in results.skipped
    ]
    grids = [
        Grid("Settings", ["Setting", "Value"], [list(pair) for pair in settings(results).items()]),
        Grid("Strategies", ["Strategy", "Label", "What it does", "Source"], strategies),
        Grid("Logs left out", ["Log", "Why", "Detail"], left_out),
    ]
    return [grid for grid in grids if grid.rows]


def settings(results: RunResults) -> dict[str, str]:
    chosen = results.settings
    values = {
        "Evidence": results.evidence,
        "Sessions": f"{results.session_count:,}" + (", synthetic ones among them" if results.demo else ""),
        "Prefix": chosen.prefix or "history only",
        "Summaries": chosen.writer or "stand-in writer",
        "Priced as": chosen.price_model,
        "Reference": chosen.reference,
        "Equivalent within": f"{chosen.margin * 100:g} points",
        "Seed": str(chosen.seed),
    }
    if rates := results.prices.get("rates"):
        values["USD a million tokens"] = ", ".join(
            f"{name} {rate}" for name, rate in rates[0].items() if name != "above"
        )
        values["Cache"] = ", ".join(
            f"{name} {results.prices.get(name)}" for name in ("cache", "lifetime", "token_scale")
        )
    if chosen.model:
        values |= {"Model": chosen.model, "Spent on the model": usd(results.model_cost_usd)}
    return values | results.versions | {f"Suite {suite.name}": suite.sha256[:12] for suite in results.suites}
