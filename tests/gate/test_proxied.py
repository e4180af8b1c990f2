"""An agent through the proxy: metering, the token limit, and arms that differ only in strategy."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.gate.support import HERE, RULE, helped, passed, write, write_tasks
from tests.support.fake_server import Fail, Say

AGENT = shlex.join([sys.executable, "-S", str(HERE / "chat_agent.py")])
ONE_TASK_CAN_PASS = ("--require", "no-harm", "--margin", 0.96)
STEPS = 8


@pytest.fixture
def proxied(cli_json, fake_server):
    def run(script, *options, agent=AGENT, exit_code=0):
        server = fake_server(script)
        options += ("--tasks", "tasks.yaml", "--trials", 1, "--agent", agent, "--env", "OPENAI_API_KEY")
        return cli_json("gate", *options, "--base-url", server.url(), exit_code=exit_code), server

    return run


def reads_on(shell=lambda command: ("shell", {"command": command}), lines=500):
    """Is told the password by its first step, reads on, and gives the password at the end if it still sees it."""

    def script(seen):
        step = max(map(int, re.findall(r"step (\d+) done", seen.text)), default=0)
        if step == STEPS or not seen.tools:
            return "tangerine" if "tangerine" in seen.text else "I forget."
        text = f"seq {step}001 {step + 1}000 | head -{lines}" if step else "cat secret.txt"
        return Say(calls=[shell(f"{text}; echo step $(({step} + 1)) done")])

    return script


def test_an_agent_that_leaves_no_log_is_metered_exactly(proxied, agents_md):
    write_tasks(5)
    results, server = proxied(helped, agents_md)
    arms, bill = results["arms"], server.bill
    assert (results["verdict"], results["budget"]) == ("helps", "enforced")
    assert sum(arm["tokens"] for arm in arms.values()) == bill.prompt + bill.output
    assert sum(arm["cost_usd"] for arm in arms.values()) == pytest.approx((2 * bill.prompt + 8 * bill.output) / 1e6)
    assert [arm["reached"] for arm in arms.values()] == [None, 5, 5]


def test_a_package_that_never_reached_the_model_cannot_pass(proxied, agents_md):
    write_tasks(2)
    results, _ = proxied(lambda seen: "tangerine", agents_md, *ONE_TASK_CAN_PASS, agent=f"{AGENT} --deaf", exit_code=3)
    assert (results["arms"]["with"]["passed"], results["arms"]["with"]["reached"]) == (2, 0)
    assert any("never reached the model" in note for note in results["notes"])


def test_a_skill_counts_as_loaded_once_its_text_is_in_a_request(proxied, skill):
    write_tasks(1, [{"contains": "tangerine"}, {"calls": {"tool": "shell", "matches": "^grep"}}])
    look = Say(calls=[("shell", {"command": "grep -rh . .agents"})])
    results, _ = proxied(lambda seen: helped(seen) if seen.results else look, skill, *ONE_TASK_CAN_PASS)
    assert [(arm["loaded"], arm["passed"]) for arm in results["arms"].values()] == [(None, 0), (1, 1), (1, 0)]


def test_the_token_limit_stops_an_agent_during_its_trial(proxied, agents_md):
    write_tasks(1)
    endless = Say(calls=[("shell", {"command": "seq 100"})])
    results, server = proxied(lambda seen: endless, agents_md, "--trial-tokens", "3k", *ONE_TASK_CAN_PASS, exit_code=3)
    assert {trial["reason"] for trial in results["trials"]} == {"out of tokens"}
    assert all(1_500 < trial["tokens"] <= 3_000 for trial in results["trials"])
    assert len(server.seen) < 20


def test_the_spend_cap_stops_an_agent_during_its_trial(proxied, agents_md):
    write_tasks(5)
    dear = Say(calls=[("shell", {"command": "true"})], input_tokens=100_000)
    results, server = proxied(lambda seen: dear, agents_md, "--max-spend", 0.5, "--concurrency", 1, exit_code=4)
    assert ("--max-spend" in results["unfinished"], len(server.seen)) == (True, 3)
    assert {trial["result"] for trial in results["trials"]} == {"error"}


def test_a_providers_fault_is_an_error_even_if_the_agent_hides_it(proxied, agents_md):
    write_tasks(1)
    write("agent.sh", f"{AGENT}; true")
    results, _ = proxied(lambda seen: Fail(529), agents_md, *ONE_TASK_CAN_PASS, agent="sh agent.sh", exit_code=4)
    assert "status 529" in results["unfinished"]


def test_two_strategies_are_compared_on_success_cost_and_outgrowing(proxied, cli):
    write_tasks(6, each={"files": {"secret.txt": RULE}})
    options = ("--strategy", "window", "--versus", "full", "--budget", "4k", "--out", "out")
    results, _ = proxied(reads_on(), *options, exit_code=1)
    assert (results["verdict"], passed(results)) == ("harms", {"full": 6, "window": 0})
    assert [arm["outgrew"] for arm in results["arms"].values()] == [6, 6]
    full, window = (arm["cost_usd"] for arm in results["arms"].values())
    assert results["cost"] == pytest.approx({"ratio": window / full, "paired_p": 2 / 2**6})
    assert window < full
    printed = cli("report", "out").stdout
    assert "Under window the pass rate changes by −100.0 points against full" in printed
    assert "12 of 12 trials outgrew the budget of 4k" in printed


def test_strategies_that_were_never_at_work_cannot_pass(proxied):
    write_tasks(1, each={"files": {"secret.txt": RULE}})
    results, _ = proxied(reads_on(lines=1), "--versus", "full", *ONE_TASK_CAN_PASS, exit_code=3)
    assert passed(results) == {"full": 1, "ppe": 1}
    assert any("No trial outgrew" in note for note in results["notes"])


def test_strategies_cannot_be_compared_on_an_agent_that_goes_round_the_proxy(proxied):
    write_tasks(5)
    results, _ = proxied(helped, "--versus", "full", agent="echo tangerine", exit_code=4)
    assert "no model call came through the proxy" in results["unfinished"]


def test_claude_code_runs_under_two_strategies(cli_json, coding_agent, streaming_server, monkeypatch):
    server = streaming_server(lambda seen: reads_on(agent.shell, lines=1000)(seen))
    agent = coding_agent("claude", server.root)
    passed_on = [name for name in agent.environment if name not in ("PATH", "HOME", "TMPDIR", "ANTHROPIC_BASE_URL")]
    for name in ("PATH", *passed_on):
        monkeypatch.setenv(name, agent.environment[name])
    write_tasks(1, [{"matches": "tangerine|I forget"}], each={"files": {"secret.txt": RULE}})
    options = ["--tasks", "tasks.yaml", "--trials", 1, "--agent", "claude -p --allowedTools Bash", "--out", "out"]
    options += ["--strategy", "ppe", "--versus", "full", "--budget", "24k", "--base-url", server.root]
    results = cli_json("gate", *options, *ONE_TASK_CAN_PASS, *(f"--env={name}" for name in passed_on))
    full, ppe = results["arms"].values()
    assert (results["budget"], full["outgrew"], ppe["outgrew"]) == ("enforced", 1, 1)
    assert ppe["tokens"] < full["tokens"]
    assert ppe["tokens"] + full["tokens"] == server.bill.prompt + server.bill.output
    assert not any(trial["fell_back"] for trial in results["trials"])
    assert "ppe against full" in Path("out/report.html").read_text()


@pytest.mark.parametrize(("words", "reached"), [("pi -p", 0), ("pi --approve -p", 1), ("opencode run", 1)])
def test_whether_a_skill_reached_a_real_agents_model_is_seen(
    cli_json, coding_agent, streaming_server, skill, words, reached
):
    server = streaming_server(lambda seen: "tangerine")
    agent = coding_agent(words.split()[0], server.root)
    # A script gives the agent its settings, which take the proxy's address from the environment.
    settings = f"""cp -r {agent.home}/. ~
        find ~ -name '*.json' -exec sed -i "s|{server.root}|$ANTHROPIC_BASE_URL|" {{}} +"""
    variables = [f"{name}={value}" for name, value in agent.environment.items() if name not in ("HOME", "TMPDIR")]
    write("agent.sh", f'{settings}\nexec env {shlex.join(variables)} {words} "$(cat)"')
    write_tasks(1)
    options = ("--tasks", "tasks.yaml", "--trials", 1, "--agent", "sh agent.sh", "--base-url", server.root)
    results = cli_json("gate", skill, *options, *ONE_TASK_CAN_PASS, exit_code=0 if reached else 3)
    assert [results["arms"]["with"][figure] for figure in ("passed", "reached", "loaded")] == [1, reached, 0]
