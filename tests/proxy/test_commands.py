import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from ppe_eval import InputError, importers
from ppe_eval.cli.proxy import state_folder
from ppe_eval.cost import price
from ppe_eval.proxy import Proxy, connect_agent
from ppe_eval.trace.events import Usage
from tests.proxy.client import BUDGET, FORMATS, RULE, SYSTEM, Client, post, proxy_process
from tests.support.fake_server import KEY

WRAP = [sys.executable, "-m", "ppe_eval", "wrap"]
ONE_CALL = """
import os, sys
from urllib.request import Request, urlopen
body = b'{"model": "unheard-of", "messages": [{"role": "user", "content": "Hi"}]}'
reply = urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, {"x-api-key": sys.argv[1]}))
reply.read()  # hanging up would end the call before its usage is known
print(reply.status)
sys.exit(7)
"""


def test_on_exit_it_gives_the_measured_cost_and_a_simulated_one(provider, start_proxy):
    with proxy_process(provider.root, "--json") as process:
        Client(process.url).run(60)
        process.send_signal(signal.SIGINT)
        document, said = process.communicate()
    totals = json.loads(document)
    assert process.returncode == 0 and totals["calls"] == 60 and 40 < totals["rewritten"] < 55
    assert Usage(**totals["usage"]).prompt == sum(seen.tokens for seen in provider.seen)
    assert "Measured: " in said and "Simulated without the proxy: " in said

    unchanged = start_proxy(provider, strategy="full")
    Client(unchanged.url, task=f"Review the project! {RULE}").run(61)
    bill = sum(price(call.model, call.usage) for call in unchanged.calls[:60])
    assert totals["simulated_cost_usd"] == pytest.approx(bill, rel=0.05)


def test_its_files_are_private_hold_no_text_and_expire(provider, monkeypatch):
    with Proxy(provider.root, budget=BUDGET, folder=state_folder()) as proxy:
        Client(proxy.url).run(20)
    files = list(state_folder().iterdir())
    assert not any(path.stat().st_mode & 0o077 for path in [state_folder(), *files] if os.name == "posix")
    assert not any(text.encode() in path.read_bytes() for path in files for text in (KEY, RULE, "def "))

    def calls_kept(days):
        now = time.time()
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now + days * 24 * 3600)
            with Proxy(provider.root, folder=state_folder()):
                pass
        with closing(sqlite3.connect(state_folder() / "calls-1.db")) as database:
            return database.execute("SELECT count(*) FROM calls").fetchone()[0]

    assert (calls_kept(29), calls_kept(31)) == (20, 0)


@pytest.mark.parametrize("format", FORMATS)
def test_a_recording_is_one_whole_redacted_trace_across_a_restart(format, provider, tmp_path, cli_json):
    secret = "postgres://admin:Zq8vLx2Rt7Kp@db.example.test/app"
    client = Client("", format, task=f"Connect to {secret}. {RULE}")
    for _ in range(2):
        with Proxy(provider.root, budget=BUDGET, folder=state_folder(), record=tmp_path / "traces") as proxy:
            client.url = proxy.url
            Client(proxy.url, format, task="Write a title.", tools=()).run()
            client.run(12)

    [path] = (tmp_path / "traces").glob("*.jsonl")
    [trace] = importers.load(path)
    assert "Zq8vLx2Rt7Kp" not in path.read_text() and KEY not in path.read_text()
    assert SYSTEM in trace.system and len(trace.tools) == 1
    assert trace.counts.usage.prompt == sum(seen.tokens for seen in provider.seen if RULE in seen.text)
    [session] = cli_json("audit", path)["sessions"]
    assert (session["human_turns"], session["model_calls"], session["tool_calls"]) == (1, 24, 24)
    options = ["--suite", "next-action", "--strategy", "ppe", "--prefix", "recorded", "--budget", "8k", "--jobs", 1]
    assert cli_json("run", "--traces", path, *options)["cells"][0]["resident_tokens"] > 2000


def test_wrap_sends_any_program_to_its_own_server_and_exits_with_its_code(provider):
    environment = os.environ | {"OPENAI_BASE_URL": f"{provider.root}/v1"}
    command = [*WRAP, "--json", "--", sys.executable, "-c", ONE_CALL, KEY]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    totals = json.loads(done.stdout)
    assert (done.returncode, totals["exit_code"], totals["calls"], totals["cost_usd"]) == (7, 7, 1, None)
    assert "at an unknown price" in done.stderr and provider.seen[0].question == "Hi"


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_wrap_outlives_ctrl_c_and_passes_on_a_request_to_stop(provider):
    agent = [sys.executable, "-c", "import time; print('up', flush=True); time.sleep(60)"]
    with subprocess.Popen([*WRAP, "--upstream", provider.root, "--", *agent], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM


def test_bad_usage_names_its_cause(cli, provider):
    upstream = ["--upstream", provider.root]
    assert "cannot find the program" in cli("wrap", *upstream, "--", "no-such-agent", exit_code=2).output
    assert "http or https" in cli("wrap", "--upstream", "localhost", "--", sys.executable, exit_code=2).output
    assert "pep" in cli("wrap", *upstream, "--strategy", "pep", "--", sys.executable, exit_code=2).output
    taken = ["--port", provider.server_port]
    assert "cannot listen on port" in cli("wrap", *upstream, *taken, "--", sys.executable, exit_code=2).output


@pytest.mark.parametrize(
    ("command", "file", "text"),
    [
        (["claude"], "project/.claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}'),
        (["claude"], "home/.claude/settings.json", "{broken"),
        (["codex", "--profile", "work"], "home/.codex/config.toml", ""),
        (["codex"], "home/.codex/config.toml", 'model_provider = "elsewhere"'),
    ],
)
def test_wrap_does_not_guess_where_a_key_belongs(command, file, text, tmp_path):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(text)
    with Proxy() as proxy, pytest.raises(InputError, match=r"--upstream|cannot read"):
        connect_agent(command, {"HOME": str(tmp_path / "home")}, proxy, tmp_path, tmp_path / "project")


def test_claudes_settings_outrank_its_environment_in_naming_its_server(provider, streaming_server, tmp_path):
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": provider.root}}))
    environment = {"HOME": str(tmp_path), "ANTHROPIC_BASE_URL": (other := streaming_server()).root}
    with Proxy() as proxy:
        url = connect_agent(["claude"], environment, proxy, tmp_path, tmp_path)[1]["ANTHROPIC_BASE_URL"]
        assert url.endswith(provider.root.removeprefix("http://"))
        post(proxy.url, url.removeprefix(proxy.url) + "/v1/messages", json.dumps(Client(url).body())).read()
    assert (len(provider.seen), other.received) == (1, [])


def test_wrap_keeps_the_settings_that_claude_was_given(provider, tmp_path):
    with Proxy(provider.root) as proxy:
        words, _ = connect_agent(["claude", "--settings", '{"model": "opus"}', "-p", "Hi"], {}, proxy, tmp_path)
    settings = json.loads(Path(words[2].removeprefix("--settings=")).read_text())
    assert words[3:] == ["-p", "Hi"] and (settings["model"], settings["env"]) == (
        "opus",
        {"ANTHROPIC_BASE_URL": proxy.url},
    )
