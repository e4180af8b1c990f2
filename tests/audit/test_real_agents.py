"""The hook and the advised settings, with the real agents and their own compactions."""

import json
import sys
from pathlib import Path

import pytest

from ppe_eval.audit import advice
from ppe_eval.audit.advice import HARNESSES, HOOK
from ppe_eval.audit.reminder import HEADING
from tests.support.fake_server import Say

RULE = "Tabs in this house, whatever the formatter thinks."
ROOT = Path(__file__).parents[2]


def start(coding_agent, name, server, settings=None):
    agent = coding_agent(name, server.root, settings)
    agent.save("bin/ppe-eval", f'#!/bin/sh\nPYTHONPATH="{ROOT}" exec "{sys.executable}" -m ppe_eval "$@"\n')
    (agent.home / "bin" / "ppe-eval").chmod(0o755)
    agent.environment["PATH"] += f":{agent.home / 'bin'}"
    return agent


def growing_to(tokens):
    """A model whose summaries keep nothing, and which reports a large window when it is told to grow."""
    sizes = [tokens]

    def script(seen):
        return Say("Noted.", input_tokens=sizes.pop() if sizes and "Grow now." in seen.text else 5_000)

    return script


@pytest.mark.parametrize("has_hook", [True, False])
def test_claude_code_gets_the_words_back_after_each_compaction(coding_agent, streaming_server, cli_json, has_hook):
    server = streaming_server(growing_to(70_000))
    settings = json.loads(HARNESSES["claude-code"].window_setting(100_000)) | (HOOK if has_hook else {})
    agent = start(coding_agent, "claude", server, settings)
    for text in (RULE, "Look at the parser.", "Grow now.", "Carry on."):
        agent.turn(text)
    assert (RULE in server.seen[-1].text) == has_hook
    agent.turn("/compact")
    agent.turn("And the lexer.")
    assert (RULE in server.seen[-1].text) == has_hook

    compactions = cli_json("audit", agent.home / ".claude" / "projects")["sessions"][0]["compactions"]
    assert [(one["trigger"], one["had_hook"]) for one in compactions] == [("auto", has_hook), ("manual", has_hook)]
    fate = next(one["fate"] for one in compactions[0]["typed"] if one["text"] == RULE)
    assert fate == ("verbatim" if has_hook else "not found")


def test_claude_code_does_not_compact_below_the_advised_threshold(coding_agent, streaming_server):
    harness = HARNESSES["claude-code"]
    server = streaming_server(growing_to(100_000 - harness.reserve - 3_000))
    agent = start(coding_agent, "claude", server, json.loads(harness.window_setting(100_000)))
    for text in (RULE, "Look at the parser.", "Grow now.", "Carry on."):
        agent.turn(text)
    assert RULE in server.seen[-1].text


def test_a_rule_that_claude_code_loads_from_its_file_is_not_lost(coding_agent, streaming_server, cli_json):
    agent = start(coding_agent, "claude", streaming_server(growing_to(0)))
    (agent.project / "CLAUDE.md").write_text(f"{RULE}\n")
    for text in (RULE, "Look at the parser.", "/compact", "Carry on."):
        agent.turn(text)
    (compaction,) = cli_json("audit", agent.home / ".claude" / "projects")["sessions"][0]["compactions"]
    assert next(one["fate"] for one in compaction["typed"] if one["text"] == RULE) in (
        "verbatim",
        "in an instruction file",
    )


def test_codex_runs_the_same_hook(coding_agent, streaming_server, cli_json):
    server = streaming_server(growing_to(90_000))
    name, _, value = HARNESSES["codex"].window_setting(80_000).partition(" = ")
    agent = start(coding_agent, "codex", server, {name: int(value)})
    agent.save(".codex/hooks.json", HOOK)
    for text in (RULE, "Grow now.", "Carry on."):
        agent.turn(text, "--dangerously-bypass-hook-trust")
    assert f"{HEADING}\n\n[turn 1]\n{RULE}" in server.seen[-1].text

    (session,) = cli_json("audit", agent.home / ".codex" / "sessions")["sessions"]
    assert (session["model_calls"], session["side_calls"], session["compactions"][0]["had_hook"]) == (3, 1, True)


@pytest.mark.parametrize(
    ("name", "folder", "size", "settings"),
    [
        ("pi", ".pi/agent/extensions", 390_000, {"compaction": {"keepRecentTokens": 1}}),
        ("opencode", ".config/opencode/plugins", 990_000, {"compaction": {"tail_turns": 0}}),
    ],
)
def test_the_example_hooks_run(coding_agent, streaming_server, name, folder, size, settings):
    server = streaming_server(growing_to(size))
    agent = start(coding_agent, name, server, settings)
    agent.save(f"{folder}/my-words.js", (ROOT / "examples" / "hooks" / f"{name}.js").read_text())
    for text in (RULE, "Grow now.", "Carry on."):
        agent.turn(text)
    assert HEADING in server.seen[-1].text and RULE in server.seen[-1].text.partition(HEADING)[2]


SERVER = """
import json, sys
tool = {"name": "forecast", "description": "Tells the weather. " * 300, "inputSchema": {"type": "object"}}
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "w", "version": "1"}}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = hello if request["method"] == "initialize" else {"tools": [tool]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def test_the_advised_settings_take_effect_in_claude_code(coding_agent, streaming_server, cli_json, monkeypatch):
    monkeypatch.setattr(advice, "LEAST_USD", 1e-6)
    monkeypatch.setattr(advice, "LEAST_SHARE", 0)
    server = streaming_server(lambda seen: "Noted.")
    agent = start(coding_agent, "claude", server)
    agent.save(".claude.json", {"mcpServers": {"weather": {"command": sys.executable, "args": ["-c", SERVER]}}})
    for name in ("origami", "knitting"):
        agent.save(f".claude/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: All about {name}.\n---\nHello.")
    for text in ("Look at the parser.", "/knitting", "And the lexer."):
        agent.turn(text, resume=False)
    sent = json.dumps(server.seen[-1].body)
    assert "mcp__weather" in sent and "origami" in sent and '"ttl": "1h"' not in sent

    actions = cli_json("audit", agent.home / ".claude" / "projects")["actions"]
    change = next(json.loads(action["change"]) for action in actions if action["kind"] == "unused")
    (agent.project / ".claude").mkdir(exist_ok=True)
    (agent.project / HARNESSES["claude-code"].settings_file).write_text(json.dumps(change | advice.LONG_CACHE))
    agent.turn("And the printer.", resume=False)
    sent = json.dumps(server.seen[-1].body)
    assert "mcp__weather" not in sent and "origami" not in sent and "knitting" in sent and '"ttl": "1h"' in sent
