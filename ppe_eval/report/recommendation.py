"""Prints what `ppe-eval recommend` found."""

from collections.abc import Iterator

from rich.console import Console

from ppe_eval.base.numbers import compared, percent, plural, span, tokens, usd
from ppe_eval.recommend.choice import Setting
from ppe_eval.recommend.job import FEWEST_SESSIONS, SMALLEST_SAVING
from ppe_eval.recommend.results import CheckedSetting, Recommendation
from ppe_eval.report.grid import Grid, print_figures
from ppe_eval.report.terminal import print_prose, text


def print_recommendation(found: Recommendation, console: Console) -> None:
    print_prose(console, " ".join(_verdict(found)), "bold")
    print_prose(console, _basis(found))
    if found.apply:
        console.print()
        for line in found.apply.values():
            console.print(text(f"  {line}", "cyan"), soft_wrap=True)
        for note in _against_today(found):
            console.print()
            print_prose(console, note)
    for grid in (_costs(found), _losses(found)):
        if grid.rows:
            console.print(text(f"\n{grid.title}", "bold cyan"))
            print_figures(grid, console)
    console.print()
    for note in found.notes:
        print_prose(console, note, "dim", bullet="- ")


def _name(setting: CheckedSetting) -> str:
    return str(Setting(setting.strategy, setting.budget))


def _verdict(found: Recommendation) -> Iterator[str]:
    margin, pick = f"{found.margin * 100:g} points", found.pick
    if found.outcome == "too few sessions":
        yield (
            f"Too few sessions to recommend a setting: that takes {FEWEST_SESSIONS} that outgrow "
            f"{tokens(found.budgets[0])} tokens."
        )
    if pick:
        lead = {"recommended": "Use", "too few sessions": "A first guess is"}.get(found.outcome, "The best found is")
        yield f"{lead} {_name(pick)}. It {_saving(pick)} against keeping the whole history,"
        worst = pick.measures[0] if pick.measures else None
        if pick.within_margin or not worst:
            yield f"and stays within {margin} of it on every measure."
        else:
            yield (
                f"but on the sessions that did not choose it, it missed the margin of {margin}: it lost "
                f"{worst.loss * 100:.1f} on {worst.name}. A larger budget is safer."
            )
    elif closest := found.closest:
        if found.outcome == "no saving" or (found.outcome == "too few sessions" and closest.within_margin):
            yield f"Keep the whole history: nothing within {margin} of it on every measure is cheaper."
        else:
            yield f"No setting tried stays within {margin} of the whole history on every measure."
        yield f"The closest is {_name(closest)}, which {_saving(closest)}."


def _saving(setting: CheckedSetting) -> str:
    interval = f" (95% interval {_interval(setting)})" if setting.saving_interval else ""
    return f"saves {_signed(setting.saving)}{interval}"


def _signed(share: float) -> str:
    return ("−" if share <= -0.005 else "") + f"{abs(share):.0%}"


def _interval(setting: CheckedSetting) -> str:
    return " to ".join(map(_signed, setting.saving_interval or ()))


def _basis(found: Recommendation) -> str:
    chosen = f"Chosen from {plural(len(found.tried), 'setting')} on {plural(len(found.chosen_on), 'session')}"
    if found.outcome == "too few sessions":
        halves = f"{chosen} and measured on the same, which flatters it."
    else:
        halves = f"{chosen}; every figure is from the other {len(found.reported_on)}."
    return (
        f"{halves} The system prompt and tools take {tokens(found.prefix_tokens)} tokens in the median session. "
        f"Priced as {found.price_model}."
    )


def _shown(found: Recommendation) -> dict[str, CheckedSetting]:
    settings = {"Pick": found.pick, "Runner-up": found.runner_up, "Closest": found.closest}
    return {role: setting for role, setting in settings.items() if setting}


def _costs(found: Recommendation) -> Grid:
    rows = [
        [f"{role}: {_name(one)}", usd(one.cost_usd), _signed(one.saving), _interval(one)]
        for role, one in _shown(found).items()
    ]
    others = {
        "As your agent ran it": found.as_logged_cost_usd,
        "The whole history, one-hour cache": found.full_long_cache_cost_usd,
    }
    if whole := found.full_cost_usd:
        rows += [[name, usd(cost), _signed(1 - cost / whole), ""] for name, cost in others.items() if cost]
        rows.append(["The whole history (full)", usd(whole), "", ""])
    return Grid(
        "Cost of the mean session, with fetching lost text again", ["", "Cost", "Saving", "95% interval"], rows, "lrrr"
    )


def _losses(found: Recommendation) -> Grid:
    shown = _shown(found)
    by_name = [{measure.name: measure for measure in one.measures} for one in shown.values()]
    lossy = dict.fromkeys(name for measures in by_name for name, measure in measures.items() if measure.loss > 0)
    rows = [
        [
            name,
            *(f"{percent(one[name].kept, 1)} ({span(one[name].interval)})" if name in one else "–" for one in by_name),
        ]
        for name in lossy
    ]
    if others := len({name for measures in by_name for name in measures} - set(lossy)):
        rows.append([f"{plural(others, 'other measure' if lossy else 'measure')}", *["nothing lost"] * len(shown)])
    return Grid("What is kept, with 95% intervals", ["", *shown], rows, "l" + "r" * len(shown))


def _against_today(found: Recommendation) -> Iterator[str]:
    """The saving is against the whole history, which few agents really keep."""
    if found.wrap_cost_usd and found.as_logged_cost_usd:
        yield (
            f"Only Engine sets the cache lifetime; wrap keeps your agent's. Under wrap the pick costs "
            f"{usd(found.wrap_cost_usd)} a session, {compared(found.wrap_cost_usd, found.as_logged_cost_usd)} "
            "the way your agent ran it."
        )
    cost, with_long_cache = found.pick.cost_usd if found.pick else None, found.full_long_cache_cost_usd
    if cost and with_long_cache and found.saving > 0 and with_long_cache < cost * (1 + SMALLEST_SAVING):
        yield "Keeping the whole history with a one-hour cache saves as much, and loses nothing."
