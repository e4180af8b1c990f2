"""A run with a model: what it says first, what it counts as an error, and how it stops and resumes."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ppe_eval.jobs.workers import Workers
from tests.models import scripted
from tests.support.fake_server import KEY, PROVIDERS, Fail, Say

SECRET = "ghp_" + "sbUsUmRNn8X74dFU0DJ9Fm1mvdCgtH474T38"


def command(sessions, server, *more, provider="openai-chat", model="fake"):
    arguments = ["run", "--suite", "recall", "--traces", sessions, "--strategy", "full"]
    return [str(word) for word in (*arguments, *server.options(provider, model), *more)]


def written(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def test_a_dry_run_needs_no_key_sends_nothing_and_foretells_the_run(cli, cli_json, sessions, fake_server, monkeypatch):
    server = fake_server(scripted.obeys_what_it_sees)
    arguments = command(sessions, server, provider="openai", model="gpt-5")
    with monkeypatch.context() as patch:
        patch.delenv("OPENAI_API_KEY")
        plan = cli_json(*arguments, "--dry-run")
    assert (server.seen, list(Path().iterdir())) == ([], [])
    assert (plan["sessions"], plan["detectable_effect"]) == (2, None)

    real = cli(*arguments, "--json")
    results = json.loads(real.stdout)
    assert f"To {server.url()} (openai/gpt-5): {len(server.seen)} calls" in real.stderr
    assert plan["calls"] == len(server.seen) == results["model_usage"]["calls"]
    assert plan["models"][0]["input_tokens"] == pytest.approx(results["model_usage"]["input"], rel=0.15)
    assert plan["cost_usd"] > results["model_cost_usd"] > 0

    again = cli_json(*arguments, "--dry-run")
    assert (again["calls"], again["cost_usd"], again["models"][0]["cached_calls"]) == (0, 0, plan["calls"])


def test_errors_are_counted_apart_and_are_all_that_a_rerun_sends(cli_json, sessions, fake_server):
    faults = iter([Say("No.", ending="refused"), Say("It was", ending="cut off"), Fail(400, "too long")])
    server = fake_server(lambda seen: next(faults, None) or scripted.obeys_what_it_sees(seen))
    first = cli_json(*command(sessions, server))
    calls = len(server.seen)
    [broken], [whole] = first["cells"], cli_json(*command(sessions, server))["cells"]
    assert (broken["errors"], broken["probes"], broken["rate"]) == (3, whole["probes"] - 3, 1)
    assert "1 HTTP 400, 1 cut off (raise --max-output), 1 refused" in " ".join(first["notes"])
    assert (whole["errors"], len(server.seen)) == (0, calls + 3)


def test_too_many_errors_make_a_run_inconclusive(cli_json, sessions, fake_server):
    calls = itertools.count()
    server = fake_server(lambda seen: scripted.obeys_what_it_sees(seen) if next(calls) % 4 else Fail(400, "too long"))
    results = cli_json(*command(sessions, server), "--fail-under", "0.5", exit_code=3)
    [cell], [guard] = results["cells"], results["guards"]
    assert (cell["rate"], guard["outcome"]) == (1, "inconclusive")
    assert f"{cell['probes']} scored probes and {cell['errors']} errors" in guard["sentence"]


def test_a_run_of_nothing_but_errors_does_not_succeed(cli_json, sessions, fake_server):
    server = fake_server(lambda seen: Say("No.", ending="refused"))
    [cell] = cli_json(*command(sessions, server), exit_code=4)["cells"]
    assert (cell["probes"], cell["rate"]) == (0, None) and cell["errors"] > 20


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_refused_key_stops_the_run_and_appears_nowhere(cli, sessions, fake_server, provider):
    server = fake_server()
    server.key = "another"
    output = cli(*command(sessions, server, provider=provider), exit_code=4).output
    assert "refused the API key" in output
    assert KEY not in output and KEY.encode() not in written(".") + written(Path.home())


def test_a_missing_key_stops_the_run_before_anything_is_done(cli, sessions, fake_server, monkeypatch):
    server = fake_server()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "set ANTHROPIC_API_KEY" in cli(*command(sessions, server, provider="anthropic"), exit_code=4).output
    assert (server.seen, list(Path().iterdir())) == ([], [])


def test_no_part_of_a_secret_is_sent_even_where_a_strategy_cuts_it(run, fake_server, tmp_path):
    logs = scripted.write_sessions(tmp_path / "logs", 1, turns=6, lines=90, output=f"GITHUB_TOKEN={SECRET}")
    server = fake_server(lambda seen: "A summary, or an answer.")
    run("recall", "window api-compact", *server.options(), "--writer", "anthropic/fake", traces=logs)
    sent = json.dumps([seen.body for seen in server.seen])
    assert {seen.format for seen in server.seen} == {"anthropic", "openai-chat"}
    assert "[REDACTED]" in sent and SECRET[:7] not in sent and SECRET[-6:] not in sent


def test_a_run_stops_at_its_spend_cap_and_goes_on_without_paying_twice(cli, cli_json, sessions, fake_server):
    server = fake_server(scripted.obeys_what_it_sees)
    arguments = command(sessions, server, "--out", "out", model="gpt-5")
    assert "spend cap of $0.2" in cli(*arguments, "--max-spend", 0.2, exit_code=4).output
    assert 0.1 < sum(seen.tokens for seen in server.seen) * 1.25e-6 <= 0.2
    [cell] = cli_json(*arguments)["cells"]
    assert cell["probes_passed"] == len(server.seen)


@pytest.mark.parametrize(("stop", "exit_code"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 4)])
def test_a_run_that_is_killed_or_interrupted_twice_resumes(cli, cli_json, sessions, fake_server, stop, exit_code):
    stops, reached, release = [], threading.Semaphore(0), threading.Semaphore(0)

    def script(seen):
        if len(server.seen) in stops:
            reached.release()
            release.acquire(timeout=60)
        return scripted.obeys_what_it_sees(seen)

    server = fake_server(script)
    arguments = command(sessions, server, "--out", "out", "--concurrency", 1)
    for calls in (31, 2):  # the second stop comes just after resuming
        stops.append(len(server.seen) + calls)
        with subprocess.Popen([sys.executable, "-m", "ppe_eval", *arguments], stderr=subprocess.PIPE) as process:
            assert reached.acquire(timeout=120)
            process.send_signal(stop)
            release.release()
            assert b"Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == exit_code
    cli(*arguments, "--seed", 1, exit_code=2)
    [cell] = cli_json(*arguments)["cells"]
    assert cell["probes_passed"] == cell["probes"] > max(stops)
    assert len(server.seen) <= cell["probes"] + 2 * (stop == signal.SIGKILL)  # a kill loses the reply under way


def test_ctrl_c_is_noticed_when_a_thread_other_than_the_waiting_one_receives_it():
    noticed, in_time = threading.Event(), []

    def work(_):
        time.sleep(0.2)  # until the main thread waits for this result
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        in_time.append(noticed.wait(10))

    with ThreadPoolExecutor(1) as threads:
        with pytest.raises(KeyboardInterrupt):
            list(Workers(threads, 1).map(work, [None]))
        noticed.set()
    assert in_time == [True]
