from pathlib import Path

import pytest

from ppe_eval.trace.events import Event
from tests.replay.logs import coding_events, step, strategies, write_log, write_logs

PLUG_IN = "from pathlib import Path\ndef keep(messages):\n    return messages[-int(Path('count').read_text()):]\n"
MINE = ["--strategy", "mine.py:keep"]


def keep_last(messages):
    """The number is read on each call, as a process loads a plug-in only once."""
    Path("count").write_text(str(messages))
    Path("mine.py").write_text(PLUG_IN)


def outcomes(results):
    return [(guard["strategy"], guard["outcome"]) for guard in results["guards"]]


def test_fail_under_holds_every_ranked_strategy_to_the_floor(run):
    write_logs(2)
    arguments = [*strategies("window", "mask:keep=1", "none"), "--fail-under"]
    assert outcomes(run(*arguments, "90%", budget="8k", exit_code=1)) == [("window", "pass"), ("mask:keep=1", "fail")]
    assert outcomes(run(*arguments, 0, budget="8k")) == [("window", "pass"), ("mask:keep=1", "pass")]


def test_a_run_with_no_probes_does_not_pass(run):
    write_log("logs/a.jsonl", [Event("user", "Hello."), Event("assistant", "Hello.")])
    assert outcomes(run("--strategy", "window", "--fail-under", 0, exit_code=3)) == [("window", "inconclusive")]


def test_a_baseline_catches_a_regression_in_a_teams_own_code(run):
    write_logs(2)
    keep_last(100)
    run(*MINE, "--out", "good", budget="8k")
    assert "+0.0 points" in run(*MINE, "--baseline", "good/results.json", budget="8k")["guards"][0]["sentence"]
    keep_last(6)
    (guard,) = run(*MINE, "--baseline", "good", "--out", "bad", budget="8k", exit_code=1)["guards"]
    assert "-100.0 points" in guard["sentence"]
    keep_last(1000)
    assert "+100.0 points" in run(*MINE, "--baseline", "bad", budget="8k")["guards"][0]["sentence"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"--traces": "logs/s0.jsonl"}, "lacks 1 of its sessions, such as logs/s1.jsonl"),
        ({"--strategy": "mask"}, "lacks the strategy window"),
        ({"--budget": "2k"}, "lacks the budget 1000"),
        ({"--suite": "tools"}, "next-action is not in this run"),
        ({"--seed": "1"}, "another --seed"),
    ],
)
def test_a_run_that_lacks_what_the_baseline_has_is_refused(run, cli, change, message):
    write_logs(2, turns=2)
    run("--strategy", "window", "--out", "old")
    options = {"--suite": "next-action", "--traces": "logs", "--strategy": "window", "--budget": 1000} | change
    arguments = [word for pair in options.items() for word in pair]
    assert message in cli("run", *arguments, "--baseline", "old", "--jobs", 1, exit_code=2).stderr


@pytest.mark.parametrize(("broken", "outcome", "exit_code"), [(1, "pass", 0), (2, "inconclusive", 3)])
def test_a_guard_is_inconclusive_when_over_a_tenth_of_the_logs_were_not_read(run, broken, outcome, exit_code):
    write_logs(9, turns=2, builds=0)
    Path("logs/settings.json").write_text("{}")
    run("--strategy", "window", "--out", "old")
    for number in range(broken):
        Path(f"logs/broken{number}.jsonl").write_text("no log\n")
    guards = run("--strategy", "window", "--fail-under", 0.5, "--baseline", "old", exit_code=exit_code)["guards"]
    assert [guard["outcome"] for guard in guards] == [outcome] * 2
    assert ("2 of the 11 logs were not read" in guards[0]["sentence"]) == (broken == 2)


def write_logs_of_many_names():
    """Each call repeats the names in the message before it, so any strategy keeps them."""
    names = " ".join(f"symbol_{n}" for n in range(150))
    more = [*step("list", "Bash", {"command": "ls"}, names), *step("use", "Bash", {"command": names}, "ok")]
    for seed in range(2):
        write_log(f"logs/s{seed}.jsonl", [*coding_events(seed, turns=2), *more])


def test_names_do_not_drown_quotes_under_a_floor_or_in_the_smallest_budget(run):
    write_logs_of_many_names()
    results = run("--strategy", "window", "--budget", "8k", "--fail-under", 0.9, "--target", 0.9, exit_code=1)
    assert results["cells"][0]["rate"] > 0.9
    assert [guard["outcome"] for guard in results["guards"]] == ["fail", "pass"]
    assert "its weakest kind, quote, has 0" in results["guards"][0]["sentence"]
    assert results["smallest_budgets"][0]["budget"] == 8000


def test_names_do_not_drown_quotes_against_a_baseline(run):
    write_logs_of_many_names()
    keep_last(100)
    good = run(*MINE, "--out", "good", budget="8k")
    keep_last(6)
    bad = run(*MINE, "--baseline", "good", budget="8k", exit_code=1)
    assert good["cells"][0]["rate"] - bad["cells"][0]["rate"] < 0.05
    assert "in the kind quote, is -100.0 points" in bad["guards"][0]["sentence"]
