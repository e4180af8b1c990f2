"""Every billed call is counted, or said to be missing."""

import pytest

from ppe_eval import importers
from ppe_eval.cost import price
from ppe_eval.trace.events import Usage
from ppe_eval.trace.session import LoggedSideCall
from tests.importers.logs import ClaudeLog, CodexLog, read, story, write


def with_usage(log, model="claude-x", **usage):
    log[-1]["message"]["usage"] |= usage
    log[-1]["message"]["model"] = model
    return log


def cost_state(input, output, model="claude-x", started=1):
    totals = {model: {"inputTokens": input, "outputTokens": output}}
    return {"type": "cost-state", "startTime": started, "modelUsage": totals}


def delegation(agent="a1", **details):
    log = ClaudeLog().user("go").call("t", "Agent")
    return log.result("t", "done", toolUseResult={"agentId": agent, **details})


def test_fast_mode_has_its_own_price_or_none():
    [_, reply] = read(with_usage(ClaudeLog().user("go").reply("ok"), "claude-opus-4-6", speed="fast")).events
    assert price(reply.model, reply.usage) == pytest.approx(6 * price("claude-opus-4-6", reply.usage))
    assert price("claude-haiku-4-5:fast", reply.usage) is None


def test_the_advisor_is_billed_once_however_many_records_repeat_it():
    steps = [
        {"type": "message", "input_tokens": 10, "output_tokens": 1},
        {"type": "advisor_message", "model": "claude-y", "input_tokens": 900, "output_tokens": 50},
    ]
    log = with_usage(ClaudeLog().user("go").reply("one", "m"), iterations=steps)
    trace = read(with_usage(log.reply("two", "m"), iterations=steps))
    assert trace.side_calls == (LoggedSideCall(2, "advisor", "claude-y", Usage(900, output=50)),)
    assert (trace.counts.model_calls, trace.counts.usage) == (1, Usage(910, output=51))


def test_streamed_replies_share_the_output_that_the_result_gives():
    log = ClaudeLog(session_id="s").reply("word " * 300, tokens=(10, 1, None)).reply("word " * 100, tokens=(20, 1))
    trace = read([*log, {"type": "result", "usage": {"input_tokens": 30, "output_tokens": 402}}])
    assert trace.counts.usage == Usage(30, output=402)
    assert trace.events[0].usage.output == pytest.approx(300, abs=5)


def test_subagent_calls_in_the_parents_log_are_billed_apart():
    inner = ClaudeLog("inner").reply("looking", "m1", tokens=(500, 5))[0]
    log = ClaudeLog().user("go").call("t", "Agent")
    for _ in range(2):
        log.add("progress", data={"type": "agent_progress", "agentId": "a1", "message": inner})
    log.result("t", "done", toolUseResult={"agentId": "a1", "usage": {"input_tokens": 600, "output_tokens": 6}})
    trace = read(log)
    assert (trace.counts.subagent_usage, trace.counts.usage) == (Usage(1100, output=11), Usage(10, output=1))
    assert (trace.counts.model_calls, trace.counts.side_calls, trace.warnings) == (1, 2, ())
    write([inner | {"isSidechain": True, "agentId": "a1"}], "log/subagents/agent-a1.jsonl")
    assert read(log).side_calls == ()


def test_sidechain_calls_are_billed_apart():
    log = ClaudeLog().user("go").call("t", "Task").reply("looking", tokens=(500, 5), isSidechain=True)
    trace = read(log.result("t", "done"))
    assert (trace.counts.subagent_usage, trace.counts.calls_without_usage) == (Usage(500, output=5), 0)


def test_a_missing_subagent_log_and_an_unlogged_summary_are_said_to_be_missing():
    trace = read(delegation().compact("So far."))
    assert [(call.purpose, call.usage) for call in trace.side_calls] == [("sub-agent", None), ("compaction", None)]
    assert trace.counts.calls_without_usage == 2
    assert trace.warnings == ("the logs of 1 sub-agent(s) are missing, so their cost is unknown",)


@pytest.mark.parametrize("model", ["claude-x", "claude-x[1m]", "a-gateways-name"])
def test_the_harnesses_own_total_adds_only_what_no_record_shows(model):
    write(ClaudeLog(isSidechain=True, agentId="a1").reply("ok", tokens=(500, 5)), "log/subagents/agent-a1.jsonl")
    log = delegation().compact("So far.")
    after = ClaudeLog(records=log).reply("not in the total yet")[-1]
    trace = read([*log, cost_state(510, 6, model), cost_state(8510, 306, model), after])
    assert [(call.purpose, call.usage) for call in trace.side_calls] == [("other", Usage(8000, output=300))]
    assert (trace.counts.usage, trace.counts.calls_without_usage) == (Usage(8020, output=302), 0)


def test_a_fork_does_not_pay_again_for_the_side_calls_that_it_copied():
    advice = [{"type": "advisor_message", "input_tokens": 900, "output_tokens": 50}]
    original = with_usage(ClaudeLog().user("go").reply("one"), iterations=advice)
    fork = ClaudeLog("s2", original, forkedFrom={"sessionId": "s1"}).user("more").reply("two")
    traces = [read(original), read(fork)]
    prints = [importers.fingerprint(trace) for trace in traces]
    assert importers.totals(prints).usage == Usage(920, output=52)
    own = map(importers.own_side_calls, traces, importers.inherited(prints))
    assert [len(calls) for calls in own] == [1, 0]


def test_codexs_summary_call_is_billed_and_is_no_step():
    log = CodexLog().user("go").message("assistant", "Done.").tokens(100, 100)
    log.message("assistant", "So far.").tokens(300, 200).add("compacted", message="A summary follows.\nSo far.")
    trace = read(log)
    assert story(trace.events) == [("human", "go"), ("assistant", "Done.")]
    assert trace.side_calls == (LoggedSideCall(2, "compaction", "gpt-x", Usage(200, output=1)),)
    assert (trace.counts.model_calls, trace.counts.usage.input) == (1, 300)


def test_codexs_remote_compaction_is_billed_from_its_usage_record():
    def record(id, input):
        return log.add("token_usage_record", response_id=id, usage={"input_tokens": input, "output_tokens": 1})

    log = CodexLog().user("go").message("assistant", "Done.")
    record("r1", 100).tokens(100, 100)
    trace = read(record("r2", 900).add("compacted", message="", compaction_response_id="r2"))
    assert (trace.counts.model_calls, trace.counts.usage.input, len(trace.events)) == (1, 1000, 2)
    assert [call.usage.input for call in trace.side_calls] == [900]
