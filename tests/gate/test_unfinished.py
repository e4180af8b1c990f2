"""Errors, stops and resuming."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest
from junitparser import Error, JUnitXml

from tests.gate.support import RULE, helped, number, write, write_tasks
from tests.support.fake_server import Fail


def test_a_rare_error_is_a_third_outcome(gate, agents_md):
    write_tasks(6)
    calls = itertools.count()
    results, _ = gate(agents_md, lambda seen: helped(seen) if next(calls) else Fail(400), trials=2)
    assert sorted((arm["errors"], arm["trials"]) for arm in results["arms"].values()) == [(0, 12), (0, 12), (1, 11)]
    assert results["arms"]["with"]["rate"] == 1


def test_a_task_that_one_arm_lacks_is_named_and_tried_again(gate, fake_server, agents_md):
    write_tasks(12)
    server = fake_server(lambda seen: Fail(400) if number(seen) == 7 and RULE in seen.text else helped(seen))
    results, _ = gate(agents_md, server, "--out", "out", "--no-cache", exit_code=4)
    assert (results["verdict"], results["tasks_scored"]) == ("inconclusive", 11)
    assert "t7" in results["unfinished"]
    [[case]] = JUnitXml.fromfile("out/junit.xml")
    assert isinstance(case.result[0], Error)

    server.script = helped
    assert gate(agents_md, server, "--out", "out", "--no-cache")[0]["verdict"] == "helps"
    assert len(server.seen) == 36 + 1


def test_a_run_of_nothing_but_errors_stops_early(gate, agents_md):
    write_tasks(100)
    results, server = gate(agents_md, lambda seen: Fail(400, "too long"), "--concurrency", 2, exit_code=4)
    assert "all ended in errors" in results["unfinished"]
    assert len(server.seen) < 20


def test_a_stopped_run_resumes_without_repeating_a_trial(gate, fake_server, agents_md):
    write_tasks(10)
    server = fake_server(helped)
    options = ("--out", "out", "--no-cache")
    stopped, _ = gate(agents_md, server, *options, "--token-cap", 1500, exit_code=4)
    assert 0 < len(stopped["trials"]) == len(server.seen) < 30
    resumed, _ = gate(agents_md, server, *options)
    assert len(resumed["trials"]) == len(server.seen) == 30


@pytest.mark.parametrize("change", ["package", "tasks", "workspace", "settings"])
def test_another_runs_folder_is_refused(gate, cli, agents_md, change):
    write("repo/a.txt", "one")
    write_tasks(5, workspace="repo")
    _, server = gate(agents_md, helped, "--out", "out")
    write_tasks(5 + (change == "tasks"), workspace="repo")
    write({"package": "AGENTS.md", "workspace": "repo/a.txt"}.get(change, "unrelated.txt"), "changed")
    options = ("--tasks", "tasks.yaml", "--trials", 1 + (change == "settings"), *server.options(), "--out", "out")
    assert "another run" in cli("gate", agents_md, *options, exit_code=2).stderr


def test_another_tools_junit_file_is_not_overwritten(cli, agents_md):
    theirs = write("out/junit.xml", "theirs")
    cli("gate", agents_md, "--static", "--out", "out", exit_code=2)
    assert theirs.read_text() == "theirs"


def test_a_cancelled_run_ends_its_agent_and_resumes(cli_json, agents_md):
    write_tasks(5)
    calls, held = Path("calls").resolve(), Path("held").resolve()
    os.mkfifo(held)
    write("agent.sh", f"echo >> {calls}; [ $(wc -l < {calls}) = 8 ] && sleep 600 > {held}; cat AGENTS.md; true")
    options = ["gate", "AGENTS.md", "--tasks", "tasks.yaml", "--trials", "1", "--agent", "sh agent.sh", "--out", "out"]
    with (
        subprocess.Popen([sys.executable, "-m", "ppe_eval", *options, "--concurrency", "1"]) as run,
        held.open() as pipe,
    ):
        run.terminate()
        assert (run.wait(), pipe.read()) == (4, "")
    assert cli_json(*options)["verdict"] == "helps"
    assert calls.read_text().count("\n") == 15 + 1
