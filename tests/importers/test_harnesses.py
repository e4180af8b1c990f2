"""What is particular to each of the other formats."""

import io
import json

import pytest

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.importers.unpacking import zipfile
from ppe_eval.trace.events import Usage
from tests.importers import samples
from tests.importers.logs import read, story, typed, write
from tests.importers.samples import ANSWER, OUTPUT, TASK, message, text


def pi_entry(id, parent, kind="message", **fields):
    return {"type": kind, "id": id, "parentId": parent, **fields}


def test_pi_follows_the_live_branch_and_leaves_out_aborted_replies():
    log = [
        *samples.pi(),
        pi_entry("x1", "e3", message=message("user", "a wrong turn")),
        pi_entry("x2", "e3", message=message("user", "the right turn")),
        pi_entry("x3", "x2", message=message("assistant", text("cut sh"), stopReason="aborted")),
        pi_entry("x4", "x3", "compaction", summary="so far", firstKeptEntryId="e3", tokensBefore=900),
    ]
    trace = read(log)
    assert [event.text for event in trace.events[3:]] == [ANSWER, "the right turn"]
    assert (trace.counts.human_turns, trace.counts.model_calls) == (3, 3)
    assert (trace.compactions[0].summary, trace.compactions[0].kept) == ("so far", trace.events[3:])


def test_atif_copied_context_is_history_that_does_not_count_and_children_attach():
    document = samples.atif() | {"subagent_trajectories": [samples.atif() | {"session_id": "child"}]}
    for step in document["steps"][:2]:
        step["is_copied_context"] = True
    document["steps"][2]["observation"] = {"results": [{"content": "$ "}]}
    parent, child = importers.load(write(document))
    assert (parent.counts.human_turns, parent.counts.model_calls, parent.counts.tool_calls) == (0, 1, 0)
    assert typed(parent) == [TASK] and parent.events[-1].call_id == parent.events[-2].calls[0].id
    assert (child.parent, child.is_subagent, typed(child)) == (parent.id, True, [])


def test_openhands_condensations_accumulate():
    def condensation(id, **arguments):
        return {"id": id, "source": "agent", "action": "condensation", "args": {"summary": f"s{id}", **arguments}}

    first = condensation(5, forgotten_events_start_id=2, forgotten_events_end_id=3)
    trace = read([*samples.openhands_v0(), first, condensation(6, forgotten_event_ids=[4])])
    assert [[event.text for event in fold.kept] for fold in trace.compactions] == [[TASK, ANSWER], [TASK]]


def test_an_openhands_folder_is_one_log_in_the_order_of_its_numbers():
    events = samples.openhands_v0()
    for number, event in zip((2, 9, 10, 11), events, strict=True):
        write(event, f"sessions/one/events/{number}.json")
    write('{"id": 5, "sou', "sessions/one/events/12.json")
    [log] = importers.find_logs(["sessions"])
    [trace] = importers.load(log)
    assert (trace.events, trace.skipped) == (read(events).events, {"unreadable event file": 1})


def test_openhands_sdk_rejections_and_condensations():
    rejection = {"kind": "UserRejectObservation", "tool_call_id": "c1", "rejection_reason": "not on main"}
    condensation = {"kind": "Condensation", "forgotten_event_ids": ["e1", "r"], "summary": "so far"}
    trace = read([*samples.openhands_v1()[:2], {"id": "r", **rejection}, {"id": "c", **condensation}])
    assert story(trace.events)[-1] == ("aside", "not on main")
    assert story(trace.compactions[0].kept) == [("human", TASK)]


def test_gemini_amendments_replace_rewind_and_summarise():
    header, task, call, answer = samples.gemini_cli_lines()
    results = {"id": "r", "type": "user", "content": call["toolCalls"][0]["result"]}
    summary = {"id": "s", "type": "user", "content": "<state_snapshot>tidy</state_snapshot>"}
    log = [header, task, {**call, "toolCalls": []}, call, results, answer, {"$set": {"messages": [summary, answer]}}]
    log += [{"id": "x", "type": "user", "content": "oops"}, {"$rewindTo": "x"}, {"$set": {"lastUpdated": "now"}}]
    trace = read(log)
    assert [event.text for event in trace.events] == [TASK, "", OUTPUT, ANSWER]
    assert (trace.compactions[0].summary, trace.compactions[0].kept) == (summary["content"], trace.events[3:])


def test_opencode_summary_is_a_compaction_and_no_call():
    document = samples.opencode()
    document["messages"] += [
        {"info": {"role": "user"}, "parts": [{"type": "compaction", "auto": True, "tail_start_id": "m3"}]},
        {"info": {"role": "assistant", "summary": True}, "parts": text("so far")},
        {"info": {"role": "user"}, "parts": [{"type": "text", "text": "Continue", "synthetic": True}]},
    ]
    trace = read(document)
    assert (trace.counts.human_turns, trace.counts.model_calls) == (1, 2)
    assert (trace.compactions[0].summary, story(trace.compactions[0].kept)) == ("so far", [("assistant", ANSWER)])


def test_roo_tags_count_only_where_the_harness_writes_them():
    log = samples.cline()
    log[2]["content"] += text("see <feedback>quoted</feedback>") + text(
        "The user said:\n<feedback>\nslower\n</feedback>"
    )
    trace = read(log)
    assert typed(trace) == [TASK, "slower"]
    assert "quoted" in next(event.text for event in trace.events if event.role == "tool")


def test_roo_keeps_the_history_that_a_summary_hides():
    log = [{**item, "condenseParent": "k"} for item in samples.cline()]
    trace = read([*log, message("user", "so far", isSummary=True, condenseId="k")])
    assert typed(trace) == [TASK] and not trace.warnings
    assert (trace.compactions[0].summary, trace.compactions[0].kept) == ("so far", ())


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_inspect_archive_has_a_session_for_each_sample(compression):
    header, packed = samples.inspect(), io.BytesIO()
    [sample] = header.pop("samples")
    sample["events"].insert(0, {"event": "compaction", "type": "trim", "tokens_before": 900})
    with zipfile.ZipFile(packed, "w", compression) as archive:
        archive.writestr("header.json", json.dumps(header))
        for epoch in (1, 2):
            archive.writestr(f"samples/1_epoch_{epoch}.json", json.dumps({**sample, "epoch": epoch}))
    first, second = importers.load(write(packed.getvalue(), "run.eval"))
    assert first.id != second.id and typed(second) == [TASK]
    assert (first.compactions[0].index, first.compactions[0].tokens_before) == (1, 900)
    with pytest.raises(InputError, match="unfinished zip"):
        importers.load(write(packed.getvalue()[:-40], "run.eval"))


def test_stacked_spans_are_one_call_and_spans_without_content_say_so():
    document = samples.otel()
    spans = document["resourceSpans"][0]["scopeSpans"][0]["spans"]
    spans += list(spans)
    assert read(document).counts.usage == Usage(input=40, cache_read=60, output=7)
    with pytest.raises(InputError, match="no message content"):
        read([{"trace_id": "t", "attributes": {"gen_ai.usage.input_tokens": 5}}])


def test_interleaved_requests_are_sorted_into_their_conversations():
    ours = samples.openai_chat_requests()
    theirs = json.loads(json.dumps(ours).replace("Tidy", "Print"))
    traces = importers.load(write([request for pair in zip(ours, theirs, strict=True) for request in pair]))
    assert [(typed(trace)[0][:4], trace.counts.model_calls) for trace in traces] == [("Tidy", 2), ("Prin", 2)]


@pytest.mark.parametrize("wrap", [lambda messages: messages, lambda messages: {"messages": json.dumps(messages)}])
def test_a_conversation_a_line(wrap):
    first, second = importers.load(write([wrap(samples.openai_chat()), wrap([message("user", "hi")])]))
    assert (typed(first), first.system, typed(second)) == ([TASK], "Be brief.", ["hi"])


@pytest.mark.parametrize(
    "row",
    [
        {
            "trajectory": [
                {"role": role, "text": said, "mask": False}
                for role, said in [("user", TASK), ("ai", "```\nls\n```"), ("user", OUTPUT)]
            ]
        },
        {"messages": [message("user", TASK), message("assistant", "ls"), message("user", f"OBSERVATION:\n{OUTPUT}")]},
        {
            "trial_name": "t",
            "conversations": [
                {"from": "human", "value": TASK},
                {"from": "gpt", "value": "ls"},
                {"from": "human", "value": OUTPUT},
            ],
        },
    ],
)
def test_outputs_that_a_dataset_stores_as_user_messages_are_tool_results(row):
    trace = read([row])
    assert [speaker for speaker, _ in story(trace.events)] == ["human", "assistant", "tool"]
    assert trace.events[2].call_id == trace.events[1].calls[0].id


def test_inspect_finds_what_a_compaction_kept_and_the_call_behind_a_rewritten_reply():
    document = samples.inspect()
    [sample] = document["samples"]
    sample["messages"][0]["id"] = "m1"
    sample["messages"].insert(3, message("user", "so far", metadata={"summary": True}))
    sample["events_data"] = {"messages": sample["messages"]}

    def call(words, tokens, **fields):
        output = {
            "choices": [{"message": message("assistant", words, id=words)}],
            "usage": {"input_tokens": tokens, "output_tokens": 0},
        }
        return {"event": "model", "output": output, **fields}

    compaction = {"event": "compaction", "type": "summary"}
    sample["events"] += [call("so far", 900), compaction, call(ANSWER[:5], 30, input_refs=[[0, 1], [3, 4]])]
    trace = read(document)
    assert (trace.events[-1].usage, typed(trace)) == (Usage(input=30), [TASK])
    assert (trace.compactions[0].summary, trace.compactions[0].kept) == ("so far", trace.events[:1])
