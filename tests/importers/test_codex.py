import json

from ppe_eval import importers
from ppe_eval.importers.unpacking import zstd
from ppe_eval.trace.events import Usage
from tests.importers.logs import CodexLog, lines, read, story, typed, write


def test_restated_totals_are_not_added_and_cached_tokens_are_part_of_the_input():
    log = CodexLog().user("go").message("assistant", "a").tokens(100, 100).tokens(100, 100)
    log.add("event_msg", type="token_count", info=None).message("assistant", "b").tokens(250, 150, cached=5)
    trace = read(log)
    assert (trace.counts.model_calls, trace.counts.usage.prompt) == (2, 250)
    assert (trace.events[-1].usage, trace.events[-1].model) == (Usage(input=145, cache_read=5, output=1), "gpt-x")


def test_usage_logged_after_the_outputs_belongs_to_the_reply_before_them():
    log = CodexLog().user("go").item("reasoning", summary=[]).message("assistant", "Patching.")
    log.item("custom_tool_call", call_id="a", name="apply_patch", input="*** Begin Patch")
    log.item("custom_tool_call_output", call_id="a", output="Exit code: 1\nOutput:\nno").tokens(50, 50)
    _, reply, result = read(log).events
    assert (reply.text, reply.calls[0].arguments, reply.usage.input) == ("Patching.", "*** Begin Patch", 50)
    assert result.is_error


def test_an_exit_code_in_a_commands_own_output_is_no_failure():
    log = CodexLog().user("go").item("function_call", call_id="a", name="exec_command", arguments="{}")
    log.item("function_call_output", call_id="a", output="Process exited with code 0\nOutput:\nExit code: 1")
    assert not read(log).events[-1].is_error


def test_only_announced_messages_are_the_persons():
    log = CodexLog(base_instructions={"text": "You are Codex."})
    log.message("developer", "sandbox").message("user", "# AGENTS.md instructions")
    log.user("# Files mentioned by the user:\n\n## a.png\n\n## My request for Codex:\nFix it")
    log.add("event_msg", type="user_message", message="review")
    log.item("function_call", call_id="q", name="request_user_input", arguments="{}")
    log.item("function_call_output", call_id="q", output=json.dumps({"answers": {"db": {"answers": ["SQLite"]}}}))
    trace = read(log)
    assert typed(trace) == ["Fix it", "SQLite"] and trace.events[-1].aside
    assert (trace.counts.human_turns, trace.system) == (1, "You are Codex.")


def test_a_compactions_history_is_what_it_kept_and_no_new_turn():
    log = CodexLog().user("keep tabs").message("assistant", "ok").tokens(9, 9)
    kept = [{"type": "message", "role": "user", "content": text} for text in ("<environment_context/>", "keep tabs")]
    log.add("compacted", message="", replacement_history=[*kept, {"type": "compaction"}]).tokens(10, 0)
    trace = read(log)
    [compaction] = trace.compactions
    assert (len(trace.events), trace.counts.model_calls, compaction.index, compaction.summary) == (2, 1, 2, None)
    assert story(compaction.kept) == [("injected", "<environment_context/>"), ("human", "keep tabs")]


def test_turns_that_were_rolled_back_leave_the_history():
    log = CodexLog().user("one").user("two").message("assistant", "2").tokens(9, 9).user("three")
    trace = read(log.add("event_msg", type="thread_rolled_back", num_turns=2).user("four"))
    assert story(trace.events) == [("human", "one"), ("human", "four")]
    assert (trace.counts.human_turns, trace.counts.model_calls) == (4, 1)


def numbered(log, start=0):
    return [record | {"ordinal": n} for n, record in enumerate(log, start)]


def test_history_is_inherited_through_a_chain_of_rollouts():
    first = CodexLog("one").user("Keep the lock file.").message("assistant", "Yes.").tokens(100, 100)
    kept = len(first)
    packed = zstd.compress(lines(numbered(first.user("after the fork"))).encode())
    write(packed, "home/archived_sessions/rollout-one.jsonl.zst")
    second = CodexLog("two", history_base={"thread_id": "one", "end_ordinal_exclusive": kept}).user("Go on.")
    write(numbered(second, kept), "home/sessions/2026/01/rollout-two.jsonl")
    third = CodexLog("three", history_base={"thread_id": "two", "end_ordinal_exclusive": 99}).user("Finish.")
    [trace] = importers.load(write(numbered(third, 99), "home/sessions/2026/02/rollout-three.jsonl"))
    assert (trace.id, typed(trace), trace.warnings) == ("three", ["Keep the lock file.", "Go on.", "Finish."], ())


def test_inherited_history_that_is_missing_or_circular_is_named():
    write(CodexLog("one", history_base={"thread_id": "one", "end_ordinal_exclusive": 9}), "rollout-one.jsonl")
    for thread in ("gone", "one"):
        trace = read(CodexLog(history_base={"thread_id": thread, "end_ordinal_exclusive": 9}).user("go"))
        assert trace.warnings == (f"the history inherited from thread {thread} is missing: no readable log has it",)


def test_what_a_subagent_inherited_is_context_and_counts_for_nothing():
    log = CodexLog(source={"subagent": "x"}, subagent_history_start_ordinal=5).user("Delegate.")
    log.item("function_call", call_id="c", name="spawn_agent", arguments="{}").message("assistant", "Hi.").tokens(9, 9)
    trace = read(numbered(log))
    assert story(trace.events) == [("injected", "Delegate."), ("injected", "spawn_agent\n{}"), ("assistant", "Hi.")]
    assert (trace.counts.model_calls, trace.counts.tool_calls, trace.counts.calls_without_usage) == (1, 0, 0)


def test_a_prompt_is_typed_wherever_its_event_stands():
    log = CodexLog().message("user", "apart").add("turn_context").add("event_msg", type="user_message", message="apart")
    log.add("event_msg", type="user_message", message="event first").message("user", "event first")
    kinds = {"content_item_kinds": ["user.text"]}
    log.item("message", role="user", content="no event", internal_chat_message_metadata_passthrough=kinds)
    log.message("user", "<turn_aborted/>").add("turn_context").add("event_msg", type="user_message", message="Review")
    assert typed(read(log)) == ["apart", "event first", "no event"]


def test_the_editors_context_is_not_typed_but_comments_and_answers_are():
    log = CodexLog().user("# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request:\nFix it.")
    log.user("# Diff comments:\nRename this.\n\n## My request for Codex:\nSee above.")
    tag = "send_user_message_question_reply"
    log.user(f'<{tag}>[{{"question": "Always rebase?", "answer": "No"}}]</{tag}>')
    assert typed(read(log)) == ["Fix it.", "Rename this.\n\nSee above.", "No"]
