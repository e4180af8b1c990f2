"""Logs that the real agents write against a scripted model give what that model served."""

from types import SimpleNamespace

import pytest

from ppe_eval import importers, wire
from ppe_eval.trace.events import Usage
from tests.importers.logs import typed, write
from tests.support.fake_server import Say

TURNS = ["Read a.py. Never edit the lock file.", "Grow.", "Read a.py again.", "Thanks."]
SUMMARY = "The file was read."
# For each agent: its format, the settings and reported prompt size that make it compact, and the purposes of the
# calls whose usage it does not log.
AGENTS = {
    "claude": ("claude-code", {}, 990_000, ()),
    "codex": ("codex", {"model_auto_compact_token_limit": 50_000}, 95_000, ()),
    "opencode": ("opencode", {}, 990_000, ("title",)),
    "pi": ("pi", {"model": {"contextWindow": 100_000}, "compaction": {"keepRecentTokens": 10}}, 95_000, ()),
    "gemini": ("gemini-cli", {"model": {"compressionThreshold": 0.01}}, None, ("summary",)),
}


@pytest.fixture
def session(coding_agent, streaming_server, monkeypatch):
    """Start an agent whose model is `script`, which returns each call's purpose and reply. Calls are recorded."""

    def start(name, script, settings=None):
        served = []

        def record(path, headers, body):
            reply = answer(path, headers, body)
            served[-1].usage = wire.parse(reply)[-1].usage
            return reply

        def reply_to(seen):
            purpose, said = script(seen)
            served.append(SimpleNamespace(purpose=purpose, calls=len(said.calls)))
            return said

        server = streaming_server(reply_to)
        answer, server.answer = server.answer, record
        agent = coding_agent(name, server.root, settings)
        monkeypatch.setenv("HOME", str(agent.home))
        monkeypatch.chdir(agent.project)
        return agent, served

    return start


def total(served):
    return sum((call.usage for call in served), Usage())


@pytest.mark.parametrize("name", AGENTS)
def test_a_log_gives_the_turns_calls_usage_and_compactions_that_were_served(name, session, cli_json):
    format, settings, grown, unlogged = AGENTS[name]

    def script(seen):
        question = seen.question.lower()
        if "title generator" in seen.system:
            return "title", Say("A title")
        if "<state_snapshot>" in question or (len(question) > 300 and "summar" in question):
            return "summary", Say(SUMMARY)
        if "read a.py" in question and not seen.results:
            return "step", Say(calls=[agent.read("a.py")])
        return "step", Say("Done.", input_tokens=grown if "grow" in question else None)

    agent, served = session(name, script, settings)
    write("x = 1\n" * 3000, agent.project / "a.py")
    write("Indent with tabs.\n", agent.project / agent.instruction_file)
    options = {"claude": ["--output-format", "stream-json", "--verbose"], "codex": ["--json"]}.get(name, [])
    printed = "".join(agent.turn(turn, *options).stdout for turn in TURNS)

    [log] = importers.usual_logs(every_project=False)
    [trace] = importers.load(log)
    steps = [call for call in served if call.purpose == "step"]
    assert (trace.format, trace.skipped, trace.warnings) == (format, {}, ())
    assert [words.strip('"') for words in typed(trace)] == TURNS  # `opencode run` quotes its argument
    assert [event.usage for event in trace.events if event.role == "assistant"] == [step.usage for step in steps]
    counts = trace.counts
    assert (counts.human_turns, counts.model_calls, counts.tool_calls) == (4, len(steps), 2)
    assert counts.usage == total(call for call in served if call.purpose not in unlogged)
    assert counts.calls_without_usage == ("summary" in unlogged)
    [compaction] = trace.compactions
    assert SUMMARY in compaction.summary
    if name != "opencode":  # it logs no prefix
        assert [part.text for part in trace.prefix_parts if part.kind == "instructions"] == ["Indent with tabs."]
    if name in ("claude", "codex", "pi"):
        assert trace.system and agent.read("a.py")[0] in [tool["name"] for tool in trace.tools]
    [row] = cli_json("audit")["sessions"]
    assert (row["model_calls"], row["usage"]["output"]) == (len(steps), counts.usage.output)
    if options:
        [streamed] = importers.load(write(printed, "printed.jsonl"))
        assert (streamed.counts.model_calls, streamed.counts.tool_calls, streamed.skipped) == (len(steps), 2, {})
        assert streamed.counts.usage == counts.usage
    if name == "opencode":
        agent.run(["sh", "-c", f"opencode export {trace.id} > export.json"])  # into a pipe, it can exit too early
        [exported] = importers.load(agent.project / "export.json")
        assert (exported.events, exported.counts) == (trace.events, counts)


def test_a_claude_code_subagent_is_billed_once(session):
    def script(seen):
        task = {"description": "Count", "prompt": "Count the files.", "run_in_background": False}
        delegates = "Delegate." in seen.question and not seen.results
        return "step", Say(calls=[("Agent", task)]) if delegates else Say("Done.")

    agent, served = session("claude", script)
    agent.turn("Delegate.")
    traces = [trace for log in importers.usual_logs(every_project=False) for trace in importers.load(log)]
    counts = importers.totals([importers.fingerprint(trace) for trace in traces])
    assert sorted(trace.is_subagent for trace in traces) == [False, True]
    assert (counts.model_calls, counts.side_calls, counts.usage) == (3, 0, total(served))


def test_a_codex_fork_has_its_parents_history_and_does_not_pay_for_it(session):
    agent, served = session("codex", lambda seen: ("step", Say("Done.")))
    agent.turn("Keep the lock file.")
    [[parent]] = map(importers.load, importers.usual_logs(every_project=False))
    agent.run(["codex", "exec", "fork", parent.id, "Go on."])
    traces = [importers.load(log)[0] for log in importers.usual_logs(every_project=False)]
    counts = importers.totals([importers.fingerprint(trace) for trace in traces])
    assert [typed(trace) for trace in traces if trace.parent] == [["Keep the lock file.", "Go on."]]
    assert (counts.human_turns, counts.model_calls, counts.usage) == (2, 2, total(served))
