"""`--agent`: a team's own harness."""

import base64
import json
import os
import random
import shlex
import sys
from pathlib import Path

import pytest

from ppe_eval.gate.package import ServerCommand
from ppe_eval.gate.package.stdio import connect
from tests.gate.support import LOOKUP, ROOT, RULE, passed, write, write_server, write_tasks

ONE_TASK_CAN_PASS = ("--require", "no-harm", "--margin", 0.95)


@pytest.fixture
def agent(cli_json):
    def run(package, script, *options, exit_code=0):
        write("agent.sh", script)
        options = ("--tasks", "tasks.yaml", "--trials", 1, "--agent", "sh agent.sh", *options)
        return cli_json("gate", package, *options, exit_code=exit_code)

    return run


def claude_log(tokens, content, **counts):
    usage = {"input_tokens": 10, "cache_read_input_tokens": tokens, "output_tokens": 5, **counts}
    reply = {"id": "m1", "role": "assistant", "model": "claude-sonnet-5-6", "content": content, "usage": usage}
    rows = [
        {"type": "user", "uuid": "1", "parentUuid": None, "message": {"role": "user", "content": "Question?"}},
        {"type": "assistant", "uuid": "2", "parentUuid": "1", "message": reply},
    ]
    log = "\n".join(json.dumps({"sessionId": "s", **row}) for row in rows)
    return f'mkdir -p ~/.claude/projects/p; printf "%s\\n" {shlex.quote(log)} > ~/.claude/projects/p/s.jsonl\n'


def test_the_worked_example_passes(cli):
    example = ROOT / "examples" / "gate"
    command = shlex.join([sys.executable, "-S", str(example / "toy_agent.py")])
    result = cli("gate", example / "changelog", "--tasks", example / "tasks.yaml", "--agent", command, "--trials", 1)
    assert "verdict: helps" in result.stdout
    assert "budget checked afterwards" in result.stdout


def test_each_trial_has_a_fresh_workspace_and_home_and_only_named_variables(agent, agents_md, monkeypatch):
    monkeypatch.setenv("NAMED", "a-passed-value")
    monkeypatch.setenv("UNNAMED", "withheld")
    write("repo/code.py", "")
    write("repo/AGENTS.md", "An earlier tangerine.")
    write("repo/CLAUDE.md", "An earlier tangerine.")
    write_tasks(5, [{"command": ["grep", "-q", "tangerine", "made.txt"]}], workspace="repo")
    script = 'echo "$(ls -A ~)|$(ls code.py made.txt)|$NAMED|$UNNAMED"; touch ~/seen; cat CLAUDE.md > made.txt; true'
    results = agent(agents_md, script, "--env", "NAMED")
    assert passed(results) == {"without": 0, "with": 5, "sham": 0}
    assert {trial["answer"] for trial in results["trials"]} == {"|code.py|[REDACTED]|\n"}
    assert results["budget"] == "budget not checked"
    assert sorted(os.listdir("repo")) == ["AGENTS.md", "CLAUDE.md", "code.py"]


def test_only_an_interpreters_script_is_taken_from_outside_the_workspace(cli_json, agents_md):
    write_tasks(5, each={"files": {"notes.txt": "plain"}})
    write("notes.txt", "tangerine")
    write("agent.sh", "cat AGENTS.md notes.txt; true")
    options = ("gate", agents_md, "--tasks", "tasks.yaml", "--trials", 1, "--agent")
    assert passed(cli_json(*options, "sh -u agent.sh")) == {"without": 0, "with": 5, "sham": 0}
    assert {trial["answer"] for trial in cli_json(*options, "cat notes.txt", exit_code=3)["trials"]} == {"plain"}


@pytest.mark.parametrize("edited", ["agent.sh", "judge.sh"])
def test_trials_are_not_reused_once_the_agent_or_a_judge_is_edited(cli, agents_md, edited):
    write("agent.sh", "cat AGENTS.md; true")
    write("judge.sh", "grep -q tangerine")
    write_tasks(5, [{"command": ["sh", "{tasks}/judge.sh"]}])
    options = ("gate", agents_md, "--tasks", "tasks.yaml", "--trials", 1, "--agent", "sh agent.sh", "--out", "out")
    cli(*options)
    write(edited, "false")
    assert "another run" in cli(*options, exit_code=2).stderr


def test_task_text_reaches_the_agent_as_data(agent, agents_md):
    prompt = f"$(touch {Path('ran').resolve()}) `id`; \"quoted\" 'é'"
    write("tasks.yaml", {"tasks": [{"id": f"t{n}", "prompt": prompt, "checks": [{"equals": prompt}]} for n in (1, 2)]})
    assert set(passed(agent(agents_md, "cat", *ONE_TASK_CAN_PASS)).values()) == {2}
    assert not Path("ran").exists()


def test_a_task_file_written_as_json_keeps_its_emoji(agent, agents_md):
    tasks = [{"id": f"t{n}", "prompt": "Ship it 🚀 \udcb2", "checks": [{"contains": "🚀 \ufffd"}]} for n in (1, 2)]
    write("tasks.yaml", json.dumps({"tasks": tasks}))
    assert set(passed(agent(agents_md, "cat", *ONE_TASK_CAN_PASS)).values()) == {2}


def test_installing_never_writes_through_a_link_in_the_workspace(agent, skill):
    write("mine/answers/SKILL.md", "My own.")
    Path("repo/.claude").mkdir(parents=True)
    Path("repo/.claude/skills").symlink_to(Path("mine").resolve())
    write_tasks(5, workspace="repo")
    assert passed(agent(skill, "cat .claude/skills/answers/SKILL.md; true"))["with"] == 5
    assert Path("mine/answers/SKILL.md").read_text() == "My own."


def test_tokens_come_from_the_log_and_count_afterwards(agent, skill):
    write_tasks(6, [{"not_calls": {}}])
    load = [{"type": "tool_use", "id": "c", "name": "Skill", "input": {"skill": "answers"}}]
    script = f"if [ -d .claude/skills ]; then\n{claude_log(2000, load)}else\n{claude_log(100, 'Done.')}fi"
    results = agent(skill, script, "--trial-tokens", "1k", exit_code=1)
    assert [(arm["tokens"], arm["ran_out"]) for arm in results["arms"].values()] == [(690, 0), (12090, 6), (12090, 6)]
    assert (results["budget"], results["arms"]["with"]["loaded"]) == ("budget checked afterwards", 6)
    assert passed(agent(skill, script, exit_code=3))["with"] == 6  # loading the skill is not a call that counts


def test_the_spend_cap_stops_an_agent(agent, agents_md):
    write_tasks(30)
    results = agent(agents_md, claude_log(1_000_000, "Done."), "--max-spend", 0.3, "--concurrency", 1, exit_code=4)
    assert "--max-spend" in results["unfinished"]
    assert len(results["trials"]) < 5


@pytest.mark.parametrize(
    ("script", "options", "cause"),
    [
        ("echo tangerine; echo no key >&2; exit 7", [], "exited with 7: no key"),
        ("", ["--trial-tokens", "9k"], "no log"),
    ],
)
def test_an_agent_that_cannot_be_graded_never_passes(agent, agents_md, script, options, cause):
    write_tasks(5)
    assert cause in agent(agents_md, script, *options, exit_code=4)["unfinished"]


def test_the_time_limit_ends_all_that_the_agent_started(agent, agents_md):
    write_tasks(2)
    os.mkfifo("held")
    reader = os.open("held", os.O_RDONLY | os.O_NONBLOCK)
    script = f"sleep 600 > {Path('held').resolve()} & wait"
    results = agent(agents_md, script, "--time-limit", 1, "--concurrency", 6, *ONE_TASK_CAN_PASS, exit_code=3)
    assert {trial["reason"] for trial in results["trials"]} == {"out of time"}
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # the pipe ends only once no process holds it
    os.close(reader)


@pytest.mark.parametrize("live", [False, True])
def test_an_agent_reaches_the_mcp_server_through_its_configuration(cli_json, live):
    write_tasks(1, replies={"lookup": "a canned tangerine"})
    package = write_server() if live else write("tools.json", [LOOKUP])
    command = shlex.join([sys.executable, str(Path(__file__).with_name("mcp_agent.py"))])
    options = ("--trials", 1, "--require", "no-harm", "--margin", 0.96, *["--live-tools"] * live)
    results = cli_json("gate", package, "--tasks", "tasks.yaml", "--agent", command, *options)
    answers = {trial["arm"]: trial["answer"] for trial in results["trials"]}
    assert answers["with"].startswith("tangerine (call 1" if live else "a canned tangerine")
    assert (answers["without"], answers["sham"][:12]) == ("", "A slow river")


KEY_LINES = [base64.b64encode(random.Random(line).randbytes(48)).decode() for line in range(12)]
KEY_BLOCK = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES]) + "-----END RSA PRIVATE KEY-----"
TOKEN = "ghp_" + "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"


@pytest.mark.parametrize(
    ("script", "secret"),
    [
        (f"printf '%1990s' ''; echo {TOKEN}", TOKEN[:9]),  # where the answer is cut
        (f"echo 'failed with {TOKEN}' >&2; exit 1", TOKEN[4:]),
        (f"echo '{KEY_BLOCK}' >&2; exit 1", KEY_LINES[-1]),
        ("echo $PASSED; echo $PASSED >&2; exit 1", "and its tail"),
    ],
    ids=["cut", "error", "key block", "passed variable"],
)
def test_no_secret_in_an_agents_output_reaches_a_report(cli, agents_md, monkeypatch, script, secret):
    monkeypatch.setenv("PASSED", f"{TOKEN} and its tail")
    write_tasks(2)
    write("agent.sh", script)
    options = ("--agent", f"sh agent.sh {TOKEN}", "--env", "PASSED", "--trials", 1, "--out", "out", *ONE_TASK_CAN_PASS)
    result = cli("gate", agents_md, "--tasks", "tasks.yaml", *options, exit_code=4 if "exit 1" in script else 3)
    assert "[REDACTED]" in Path("out/report.html").read_text()
    for text in (result.output, *(path.read_text() for path in Path("out").iterdir())):
        assert secret not in text


@pytest.mark.parametrize("counts", [{"output_tokens": None}, {"input_tokens": None, "cache_read_input_tokens": None}])
def test_a_missing_count_makes_the_cost_unknown_and_is_charged_at_its_most(agent, agents_md, counts):
    write_tasks(30)
    results = agent(agents_md, claude_log(50, "Done.", **counts), "--max-spend", 0.05, "--concurrency", 1, exit_code=4)
    assert "--max-spend" in results["unfinished"]
    assert {(trial["cost_usd"], trial["tokens"] > 0) for trial in results["trials"]} == {(None, True)}


def test_trials_that_left_no_log_have_unknown_tokens(agent, agents_md):
    write_tasks(5)
    arms = agent(agents_md, "exit 1", exit_code=4)["arms"]
    assert {(arm["tokens"], arm["cost_usd"]) for arm in arms.values()} == {(None, None)}


def test_loading_is_unknown_where_no_log_is_read(cli, agent, skill):
    write_tasks(5)
    results = agent(skill, "echo Hello", "--out", "out", exit_code=3)
    assert (results["arms"]["with"]["loaded"], results["arms"]["with"]["loaded_unknown"]) == (None, True)
    report = Path("out/report.md").read_text()
    assert "| unknown |" in report
    assert "reached the model is unknown" in report
    assert "No trial loaded" not in report


def test_an_unrelated_instruction_file_stays_as_it_is_in_every_arm(agent, agents_md):
    write("repo/CLAUDE.md", "Use tabs.\n")
    write_tasks(5, workspace="repo")
    results = agent(agents_md, "cat CLAUDE.md", exit_code=3)
    assert {trial["answer"] for trial in results["trials"]} == {"Use tabs.\n"}
    assert any("a CLAUDE.md of its own" in note for note in results["notes"])
    answers = {trial["arm"]: trial["answer"] for trial in agent(write("style.md", RULE), "cat CLAUDE.md")["trials"]}
    assert (answers["without"], answers["with"]) == ("Use tabs.\n", f"Use tabs.\n\n{RULE}\n")


def test_the_workspaces_own_servers_stay(agent):
    write("repo/.mcp.json", {"mcpServers": {"mine": {"command": "a"}, "tools": {"command": "the old version"}}})
    write_tasks(5, workspace="repo")
    trials = agent(write("tools.json", [LOOKUP]), "cat .mcp.json", exit_code=3)["trials"]
    servers = {trial["arm"]: list(json.loads(trial["answer"])["mcpServers"]) for trial in trials}
    assert servers == {"without": ["mine"], "with": ["mine", "tools"], "sham": ["mine", "items"]}


def test_the_canned_server_needs_no_mcp_library_and_serves_the_official_client():
    script = {"name": "a", "instructions": "Ask.", "tools": [LOOKUP], "replies": {"lookup": [{"reply": "tangerine"}]}}
    start = "import sys, runpy; sys.modules['mcp'] = None; "
    start += "runpy.run_module('ppe_eval.gate.canned_server', None, '__main__')"
    command = ServerCommand(sys.executable, ("-c", start, str(write("script.json", script))), {}, Path.cwd())
    with connect("a", command, {}) as server:
        assert ([tool.name for tool in server.tools()], server.instructions) == (["lookup"], "Ask.")
        assert server.call("lookup", {"key": "é"}) == ("tangerine", False)
