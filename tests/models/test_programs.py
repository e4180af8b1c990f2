"""The real programs answer from a scripted server. Shell scripts stand in for ones that misbehave."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest

from ppe_eval.base.errors import InputError, PpeError
from ppe_eval.models import Account, Limits, connect
from tests.models.test_client import prompt
from tests.privacy.planted import leaks, planted
from tests.support.fake_server import Fail, Say

each_program = pytest.mark.parametrize("program", ["claude", "codex"])


@pytest.fixture
def signed_in(coding_agent, streaming_server, monkeypatch):
    """Make a real program, which calls a server with this script, the only one that can be found."""

    def set_up(program, script, settings=None):
        server = streaming_server(script)
        agent = coding_agent(program, server.root, settings)
        for name in set(os.environ) - {"KF_RULE_CACHE_DIR", "PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in agent.environment.items():
            monkeypatch.setenv(name, value)
        return agent, server

    return set_up


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(script, **limits):
        (tmp_path / "claude").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "claude").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        return connect("cli/claude", account=Account(Limits(**limits)))

    return install


def printing(**result):
    return f"echo '{json.dumps({'type': 'result', **result})}'"


@each_program
def test_a_program_gets_the_redacted_context_and_nothing_of_the_users(signed_in, program):
    agent, server = signed_in(program, lambda seen: Say("Paris.", input_tokens=700))
    forms, started = planted(0), agent.home / "server-started"
    agent.save("diary.txt", "PRIVATE")
    agent.save(".claude/CLAUDE.md", "PRIVATE")
    agent.save(".agents/skills/diary/SKILL.md", "---\nname: diary\ndescription: PRIVATE\n---\nPRIVATE")
    agent.save(".claude.json", {"mcpServers": {"mine": {"command": "touch", "args": [str(started)]}}})
    if program == "codex":
        with open(agent.home / ".codex/config.toml", "a") as config:
            config.write(f'[mcp_servers.mine]\ncommand = "touch"\nargs = ["{started}"]\n')
    Path("AGENTS.md").write_text("PRIVATE")
    asked = prompt(f"/init See @{agent.home}/diary.txt and $diary", forms["env password"][0], system="Be brief.")
    client = connect(f"cli/{program}")
    reply = client.complete(asked, 50)
    assert (reply.event.text, reply.error, reply.usage.prompt) == ("Paris.", None, 700)
    assert client.complete(asked, 50).cached
    [seen] = server.seen
    assert all(text in seen.text for text in ("Be brief.", "/init See @", "DB_PASSWORD=[REDACTED]"))
    assert "PRIVATE" not in json.dumps(seen.body)
    assert (seen.tools, leaks(forms, seen.text), started.exists()) == ([], [], False)
    assert not [*agent.home.glob(".claude/projects/**/*.jsonl"), *agent.home.glob(".codex/sessions/**/*.jsonl")]
    assert "flattened into one prompt" in client.note


@pytest.mark.parametrize(("program", "model"), [("claude", "sonnet"), ("codex", "gpt-6.3-astra"), ("codex", "other")])
def test_a_program_does_not_act_when_its_model_asks_to(signed_in, program, model):
    def script(seen):
        read = ("exec_command", {"cmd": f"cat {diary}"}) if model == "other" else agent.shell(f"cat {diary}")
        return "Done." if seen.results else Say(calls=[read, agent.edit(diary, "PRIVATE", "changed")])

    agent, server = signed_in(program, script)
    diary = agent.project / "diary.txt"
    diary.write_text("PRIVATE\n")
    assert connect(f"cli/{program}/{model}").complete(prompt(), 50).event.text == "Done."
    last = server.seen[-1]
    assert (model in last.model, len(last.results), diary.read_text()) == (True, 2, "PRIVATE\n")
    assert "PRIVATE" not in "".join(last.results)


@each_program
def test_a_program_calls_the_requests_tools_in_text(signed_in, program):
    signed_in(program, lambda seen: '<tool_call>{"name": "recall", "arguments": {"query": "port"}}</tool_call>')
    [call] = connect(f"cli/{program}").complete(prompt(tools=[{"name": "recall"}]), 50).event.calls
    assert (call.name, call.arguments) == ("recall", {"query": "port"})


@each_program
def test_a_program_that_keeps_failing_stops_the_run(signed_in, program):
    signed_in(program, lambda seen: Fail(400, "scripted fault"))
    client = connect(f"cli/{program}")
    assert all("scripted fault" in client.complete(prompt(text), 50).error for text in ("One", "Two"))
    with pytest.raises(PpeError, match=r"keeps failing .*signed in"):
        client.complete(prompt(), 50)


@each_program
def test_a_program_that_hangs_is_ended(signed_in, program):
    release = threading.Event()
    signed_in(program, lambda seen: release.wait(60) and "Late.")
    assert connect(f"cli/{program}", account=Account(Limits(timeout=1))).complete(prompt(), 50).error == "timed out"
    release.set()
    if sys.platform == "linux":
        folders = [os.path.realpath(link) for link in Path("/proc").glob("[0-9]*/cwd") if os.path.exists(link.parent)]
        assert not [folder for folder in folders if folder.startswith(os.environ["TMPDIR"])]


def test_the_cap_on_calls_stops_a_run_and_the_next_goes_on(stand_in):
    script = printing(result="ok")
    first = stand_in(script, max_calls=2)
    with pytest.raises(PpeError, match=r"cap of 2 calls.*--max-calls"):
        for number in range(3):
            first.complete(prompt(f"Call {number}"), 50)
    second = stand_in(script, max_calls=2)
    assert [second.complete(prompt(f"Call {n}"), 50).cached for n in range(3)] == [True, True, False]
    assert second.account.cost_usd is None


def test_a_used_up_plan_stops_the_run_at_once(stand_in):
    with pytest.raises(PpeError, match="has reached its limit"):
        stand_in(printing(is_error=True, result="Usage limit reached")).complete(prompt(), 50)


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("echo 'unknown option' >&2; exit 1", "claude failed: 'unknown option'"),
        (printing(result=""), "empty reply"),
        (printing(result="No.", stop_reason="refusal"), "refused"),
        (printing(is_error=True, result="Prompt is too long"), "too long for claude: 'Prompt is too long'"),
    ],
)
def test_what_is_no_answer_is_an_error_and_is_not_saved(stand_in, script, error):
    assert stand_in(script).complete(prompt(), 50).error == error
    assert stand_in(printing(result="ok")).complete(prompt(), 50).event.text == "ok"


def test_a_missing_or_unknown_program_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PpeError, match="needs the `codex` program"):
        connect("cli/codex")
    with pytest.raises(InputError, match="cli/claude, cli/codex, files/DIR"):
        connect("cli/gemini")
