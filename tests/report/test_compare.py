"""Two runs side by side."""

import copy
import random

import pytest

from ppe_eval.report.run.changes import Pairing, judge
from ppe_eval.results.run import RunResults
from tests.report.alter import cell_of


def with_sessions(results, count, seed):
    """Made-up sessions, on which every cell has the same true score and cost under any seed."""
    results, chance = copy.deepcopy(results), random.Random(seed)
    results["sessions"] = [{**results["sessions"][0], "fingerprint": f"session-{n}"} for n in range(count)]
    for cell in results["cells"]:
        cell["session_scores"] = [[sum(chance.random() < 0.8 for _ in range(40)), 40] for _ in range(count)]
        cell["session_usd"] = [(1 + n) * chance.uniform(0.97, 1.03) for n in range(count)]
    return results


def test_a_new_seed_is_no_real_change(cli, cli_json):
    for seed in (0, 1):
        traces = ["--traces=bundled:sample-02", "--traces=bundled:sample-11"]
        cli("run", "--suite=recall", *traces, "--strategy=window-batched", "--seed", seed, "--jobs=1", "--out", seed)
    compared = cli_json("report", 0, 1)
    [changes] = [cell["changes"] for cell in compared["cells"]]
    assert changes["score"]["change"] and changes["cost"]["change"]
    assert all(change["verdict"] == "no real change" and change["interval"] for change in changes.values())
    assert "no real change" in compared["finding"]


def test_a_real_drop_and_a_real_rise_in_cost_get_intervals_and_verdicts(cli, cli_json, saved, results, browser):
    before, after = with_sessions(results, 20, seed=0), with_sessions(results, 20, seed=1)
    cell_of(after, "window")["session_scores"] = [[a - 8, b] for a, b in cell_of(after, "window")["session_scores"]]
    cell_of(after, "full")["session_usd"] = [usd * 1.3 for usd in cell_of(after, "full")["session_usd"]]
    after["cells"].remove(cell_of(after, "none"))
    first, second = saved(before, "first"), saved(after, "second")
    compared = cli_json("report", first, second)
    score, cost = cell_of(compared, "window")["changes"]["score"], cell_of(compared, "full")["changes"]["cost"]
    assert score["interval"][0] < -0.2 < score["interval"][1] < 0 < cost["interval"][0] < 0.3 < cost["interval"][1]
    assert "1 worse" in compared["finding"] and "1 dearer" in compared["finding"]
    assert cell_of(compared, "none")["second"] is None
    assert "| dearer |" in (first / "comparison.md").read_text()
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.goto((first / "comparison.html").as_uri())
        assert page.locator(".badge").all_inner_texts() == ["worse", "dearer"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    swapped = cli_json("report", second, first)
    assert cell_of(swapped, "window")["change"] == pytest.approx(-score["change"])
    assert "1 better" in swapped["finding"] and "1 cheaper" in swapped["finding"]


def test_a_large_change_on_few_or_other_sessions_is_not_certain(cli_json, saved, results):
    later = copy.deepcopy(results)
    cell = cell_of(later, "window")
    cell.update(session_scores=[[0, probes] for _, probes in cell["session_scores"]], rate=0, interval=[0, 0.5])
    assert "no change is certain" in cli_json("report", saved(results, "a"), saved(later, "b"))["finding"]
    for session in later["sessions"]:
        session["fingerprint"] += "-other"
    compared = cli_json("report", saved(results, "a"), saved(later, "b"))
    assert cell_of(compared, "window")["changes"]["score"]["verdict"] == "not certain"
    assert any("nothing is tested" in note for note in compared["notes"])


def test_chance_alone_seldom_gives_a_verdict_and_intervals_cover_the_truth(results):
    for cell in results["cells"]:
        cell.update(failures=[], by={}, series=None)
    alarms, covered, pages = 0, [], 100
    for seed in range(pages):
        a, b = (RunResults.model_validate(with_sessions(results, 12, f"{seed}{side}")) for side in "ab")
        pairing, cells = Pairing(a, b), list(zip(a.cells, b.cells, strict=True))
        changes = [change for pair in cells for change in (pairing.scores(*pair), pairing.costs(*pair))]
        judge(changes, margin=0.05, only_seed_differs=True)
        alarms += any(change.is_real for change in changes)
        covered += [change.interval[0] <= 0 <= change.interval[1] for change in changes]
    assert alarms <= 0.08 * pages and sum(covered) >= 0.92 * len(covered)
