"""Claude Code, Codex, OpenCode and Pi each finish a long session through `wrap`."""

import json
import sys
from itertools import pairwise

import pytest

from ppe_eval.cost import price
from tests.proxy.client import RULE, source_file
from tests.support.fake_server import Say

NAMES = ("claude", "codex", "opencode", "pi")
WRAP = [sys.executable, "-m", "ppe_eval", "wrap", "--json"]
BUDGET = 40_000
FILES = 72  # each is read, and every second one is edited
INSTRUCTION = "Indent with tabs, and sign commits as Quillon."
FACT = "The staging passphrase hint is marmalade-lighthouse."


class Session:
    """A model that works through a project in two turns, and at the end needs a line of the first file again."""

    def __init__(self, agent, recalls, files=FILES):
        self.agent, self.recalls, calls = agent, recalls, []
        (agent.project / agent.instruction_file).write_text(f"{INSTRUCTION}\n")
        for n in range(files):
            lines = source_file(f"m{n}", 150).splitlines()
            lines[75:75] = [f"# {FACT}"] * (n == 0)
            (agent.project / f"m{n}.py").write_text("\n".join([f"STATE_{n} = 'old'", *lines, ""]))
            calls.append(agent.read(f"m{n}.py"))
            if n % 2:
                calls.append(agent.edit(f"m{n}.py", f"STATE_{n} = 'old'", f"STATE_{n} = 'new'"))
        half = len(calls) // 6 * 3
        self.steps = [*calls[:half], None, *calls[half:], *[agent.recall("staging passphrase hint")] * recalls, None]
        self.requests = []

    def __call__(self, seen):
        if not (seen.tools or "additional_tools" in json.dumps(seen.body)):
            return "A title"
        self.requests.append(seen)
        call = self.steps[len(self.requests) - 1]
        return Say("Done." if call is None else "", [call] if call else (), thinking=f"Step {len(self.requests)}.")

    def run(self, through=()):
        turns = (f"Update every second module. {RULE}", "Go on with the rest.")
        return [self.agent.turn(text, through=through) for text in turns]


def set_up(name, coding_agent, streaming_server, **options):
    server = streaming_server()
    server.reports_cache = True
    server.script = Session(coding_agent(name, server.root), **options)
    return server, server.script


def bill_of(server):
    return sum(price(seen.model, usage) for seen, usage in zip(server.seen, server.bills, strict=True))


@pytest.mark.parametrize("name", NAMES)
def test_a_long_session_with_a_restart_keeps_its_rules_and_costs_less(name, coding_agent, streaming_server):
    server, session = set_up(name, coding_agent, streaming_server, recalls=True)
    turns = session.run([*WRAP, "--budget", BUDGET, "--upstream", server.root, "--"])

    requests, reports = session.requests, [json.loads(turn.stdout) for turn in turns]
    assert len(requests) == len(session.steps) > 100
    assert all("'new'" in (session.agent.project / f"m{n}.py").read_text() for n in range(1, FILES, 2))
    assert [(report["notices"], report["errors"], report["calls_without_usage"]) for report in reports] == [
        ([], 0, 0)
    ] * 2
    assert max(seen.tokens for seen in requests) <= BUDGET
    assert sum(after.tokens < 0.9 * before.tokens for before, after in pairwise(requests)) >= 3
    assert RULE in requests[-1].text and INSTRUCTION in requests[-1].text
    assert FACT not in requests[-2].text and FACT in requests[-1].results[-1]
    assert requests[-1].body.get("tools") == requests[0].body.get("tools")

    restart = session.steps.index(None) + 1
    assert requests[restart].text.startswith(requests[restart - 1].text)

    plain_server, plain = set_up(name, coding_agent, streaming_server, recalls=False)
    plain.run()
    assert bill_of(server) < bill_of(plain_server)
    assert sum(report["cost_usd"] for report in reports) == pytest.approx(bill_of(server))
    assert sum(report["simulated_cost_usd"] for report in reports) == pytest.approx(bill_of(plain_server), rel=0.05)
    print(f"{name}: ${bill_of(server):.2f} through the proxy, ${bill_of(plain_server):.2f} without")


@pytest.mark.parametrize("name", NAMES)
def test_with_no_upstream_the_agents_own_server_is_used_and_no_settings_change(name, coding_agent, streaming_server):
    agent = coding_agent(name, (server := streaming_server()).root)
    settings = {path: path.read_bytes() for path in agent.home.rglob("*.*") if path.is_file()}
    report = json.loads(agent.turn("Say ok.", through=[*WRAP, "--"]).stdout)
    assert report["calls"] == len(server.seen) > 0
    assert not any(b"ppe" in path.read_bytes() for path in settings)


def test_codex_with_its_built_in_provider_falls_back_from_websocket(coding_agent, streaming_server):
    server = streaming_server()
    agent = coding_agent("codex", server.root, {"model_provider": "openai", "openai_base_url": f"{server.root}/v1"})
    agent.environment["CODEX_API_KEY"] = agent.environment["OPENAI_API_KEY"]
    report = json.loads(agent.turn("Say ok.", "-c", "model_reasoning_effort=high", through=[*WRAP, "--"]).stdout)
    assert report["calls"] == len(server.seen) == 1 and server.seen[0].body["reasoning"]["effort"] == "high"


def test_claude_codes_own_compaction_tool_search_and_sub_agents_work_over_the_budget(coding_agent, streaming_server):
    server, session = set_up("claude", coding_agent, streaming_server, recalls=False, files=16)
    through = [*WRAP, "--budget", 24_000, "--upstream", server.root, "--"]
    session.run(through)

    task = {"description": "Look", "prompt": "Count the modules.", "run_in_background": False}
    calls = [("ToolSearch", {"query": "select:WebFetch"}), ("Agent", task)]
    replies = iter([Say(calls=[call], thinking=f"Use {call[0]}.") for call in calls])
    server.script = lambda seen: next(replies, Say("<summary>Sixteen modules.</summary>"))
    reports = [
        json.loads(session.agent.turn(text, through=through).stdout) for text in ("Delegate.", "/compact", "Hi.")
    ]
    assert [(report["calls"], report["rewritten"], report["notices"]) for report in reports] == [
        (4, 3, []),
        (1, 1, []),
        (1, 0, []),
    ]
    assert "Sixteen modules." in server.seen[-1].text
