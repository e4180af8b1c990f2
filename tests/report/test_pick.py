"""The opening of a run's report."""

import json

import pytest

from ppe_eval.base.numbers import usd
from tests.report.alter import cell_of, set_figures


@pytest.fixture
def printed(cli, saved):
    return lambda results: " ".join(cli("report", saved(results), env={"COLUMNS": "200"}).stdout.split())


@pytest.fixture
def at_16k(results):
    results["cells"] = [cell for cell in results["cells"] if cell["budget"] == 16_000]
    set_figures(results, "full", cost=4, rate=1)
    return results


def test_the_pick_is_the_cheapest_within_the_margin_and_not_the_best_score(printed, at_16k):
    for strategy, cost, rate in [("mask-batched+pin", 3, 1), ("window", 2, 0.96), ("window-batched", 1, 0.9)]:
        set_figures(at_16k, strategy, cost, rate)
    output = printed(at_16k)
    assert output.startswith("Pick window at 16k: the cheapest that stays within 5 points")
    assert "$2.00 a session, 50% less" in output and "Runner-up: mask-batched+pin at 16k" in output


def test_one_rare_kind_beyond_the_margin_rules_a_strategy_out(printed, at_16k):
    set_figures(at_16k, "mask-batched+pin", cost=3, rate=0.97)
    set_figures(at_16k, "window", cost=2, rate=1)["by"]["kind"][0]["rate"] = 0.9
    output = printed(at_16k)
    assert output.startswith("Pick mask-batched+pin") and "10.0 points on planted rules (approval)" in output


def test_with_nothing_within_the_margin_it_says_so_and_that_the_whole_history_is_cheaper(printed, at_16k):
    for strategy, cost, rate in [("mask-batched+pin", 6, 0.8), ("window", 5, 0.78), ("window-batched", 1, 0.5)]:
        set_figures(at_16k, strategy, cost, rate)
    output = printed(at_16k)
    assert output.startswith("Pick window at 16k: the cheapest of those that lose least")
    assert "Nothing here stays within 5 points" in output and "The whole history is cheaper" in output


def test_a_strategy_with_no_score_is_never_the_pick(printed, at_16k):
    cell_of(at_16k, "window").update(probes=0, probes_passed=0, rate=None, interval=None, by={}, cost_usd=0.001)
    assert printed(at_16k).startswith("Pick mask-batched+pin")


def test_over_suites_a_session_has_one_cost_with_refetches_and_a_loss_is_named(cli, tmp_path):
    suites = ["--suite=tools", "--suite=constraints", "--suite=next-action"]
    options = ["--traces=bundled:sample-02", "--strategy=codex", "--strategy=mask-batched", "--budget=20k", "--jobs=1"]
    cli("run", *suites, *options, "--out=run")
    results = json.loads((tmp_path / "run" / "results.json").read_text())
    [cell] = [cell for cell in results["cells"] if (cell["suite"], cell["strategy"]) == ("next-action", "codex")]
    assert cell["costs"]["refetch_usd"] > 0.05
    total = usd(cell["cost_usd"] + cell["costs"]["refetch_usd"])
    _, ranking, tools, *others, _ = (tmp_path / "run" / "report.md").read_text().split("\n## ")
    for section in [ranking, *others]:
        assert total in next(line for line in section.splitlines() if line.startswith("| codex |"))
    assert "short replay, of about" in tools and "mean session" not in tools and "Cost a session" not in tools

    results["headlines"][1]["standings"] = ["worse"]
    (tmp_path / "run" / "results.json").write_text(json.dumps(results))
    cli("report", "run")
    assert "worse in constraints" in (tmp_path / "run" / "report.md").read_text()
