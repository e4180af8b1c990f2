"""What is particular to the logs of Gemini CLI, Qwen Code, Copilot CLI, Cursor, `codex exec`, OpenCode and Pi."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ppe_eval import importers
from ppe_eval.base.errors import InputError
from ppe_eval.trace.events import Usage
from tests.importers import samples
from tests.importers.logs import read, story, typed, write
from tests.importers.samples import ANSWER, ARGUMENTS, OUTPUT, TASK, text

ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"


def gemini(id, words, kind="user", **fields):
    return {"id": id, "type": kind, "content": [{"text": words}], **fields}


def test_gemini_compacts_by_writing_what_it_keeps_again_and_removing_the_rest():
    def compaction(n, removed):
        again = [gemini(f"s{n}", f"Summary {n}."), gemini(f"a{n}", ACKNOWLEDGEMENT, "gemini")]
        again += [gemini(f"u{n}", "Go on."), gemini(f"r{n}", "Going.", "gemini")]
        return [*again, {"$patch": {"removeIds": removed}}]

    log = [*samples.gemini_cli_lines(), gemini("u", "Go on."), gemini("r", "Going.", "gemini")]
    log += [*compaction(1, ["m1", "m2", "m3", "u", "r"]), *compaction(2, ["s1", "a1", "u1", "r1"])]
    trace = read([*log, gemini("last", "Thanks.")])
    assert typed(trace) == [TASK, "Go on.", "Thanks."]
    assert (trace.counts.model_calls, trace.counts.tool_calls, trace.skipped) == (3, 1, {})
    kept = [("human", "Go on."), ("assistant", "Going.")]
    assert [(c.index, c.summary, story(c.kept)) for c in trace.compactions] == [
        (6, f"Summary {n}.", kept) for n in (1, 2)
    ]


def test_gemini_messages_that_only_get_new_ids_are_no_compaction_and_no_turns():
    trace = read([*samples.gemini_cli_lines(), {"$set": {}}, gemini("n1", TASK), {"$patch": {"removeIds": ["m1"]}}])
    assert (typed(trace), trace.compactions) == ([TASK], ())


def test_geminis_own_user_messages_are_not_typed():
    log = samples.gemini_cli_lines()[:1]
    log += [gemini("1", "Here is the user's editor context as a JSON object. {}"), gemini("2", "Please continue.")]
    log += [gemini("3", "Review it. Never be kind.", displayContent=[{"text": "/review"}])]
    log += [gemini("4", "Use tabs.<hook_context>Be terse.</hook_context>")]
    log += [gemini("5", "User steering update:\n<user_input>\nSkip the docs.\n</user_input>\nClassify it.")]
    assert typed(read(log)) == ["/review", "Use tabs.", "Skip the docs."]


def test_qwen_tells_who_spoke_and_what_a_compression_kept():
    def said(role, words):
        return {"role": role, "parts": [{"text": words}]}

    log = samples.qwen_code().add("user", subtype="cron", provenance="system", message=said("user", "Tick."))
    shown = {"displayText": "Use tabs."}
    log.add("user", subtype="mid_turn_user_message", message=said("user", "[During]: Use tabs."), systemPayload=shown)
    history = [said("user", "So far."), said("model", ACKNOWLEDGEMENT), said("user", TASK), said("model", ANSWER)]
    trace = read(log.add("system", subtype="chat_compression", systemPayload={"compressedHistory": history}))
    [fold] = trace.compactions
    assert typed(trace) == [TASK, "Use tabs."]
    assert (fold.summary, story(fold.kept)) == ("So far.", [("human", TASK), ("assistant", ANSWER)])


def copilot(kind, agentId=None, **data):
    return {"type": kind, "data": data, "agentId": agentId}


def test_copilot_tells_who_spoke_and_bills_subagents_and_compactions():
    spent = {"model": "m", "inputTokens": 50, "outputTokens": 5}
    trace = read(
        [
            *samples.copilot_cli(),
            copilot("user.message", content="Skill text.", source="skill-pdf"),
            copilot("user.message", content="Go on.", isAutopilotContinuation=True),
            copilot("user.message", "helper", content="Count the files."),
            copilot("session.usage_record", "helper", usage=spent),
            copilot("permission.completed", toolCallId="c2", result={"feedback": "Not that file."}),
            copilot("tool.execution_complete", toolCallId="c2", success=False, error={"message": "No: Not that file."}),
            copilot("session.compaction_complete", success=True, summaryContent="So far.", compactionTokensUsed=spent),
        ]
    )
    assert (typed(trace), trace.compactions[0].summary) == ([TASK, "Not that file."], "So far.")
    assert (trace.counts.usage, trace.counts.subagent_usage) == (Usage(90, 60, output=12), Usage(50, output=5))


@pytest.mark.parametrize(("requests", "expected"), [(2, 300), (1, 400)], ids=["of the session", "of each run"])
def test_older_copilot_logs_give_only_totals(requests, expected):
    def run(id, requests, input):
        metrics = {"m": {"requests": {"count": requests}, "usage": {"inputTokens": input, "outputTokens": 0}}}
        return [
            copilot("assistant.message", messageId=id, content="ok"),
            copilot("session.shutdown", modelMetrics=metrics),
        ]

    trace = read([copilot("session.start"), *run("a", 1, 100), *run("b", requests, 300)])
    assert (trace.counts.usage.input, trace.counts.calls_without_usage) == (expected, 0)


def test_cursor_gives_the_prompt_and_the_calls_and_says_what_it_lacks():
    trace = read([{"role": "user", "message": {"content": text("<user_info>Linux</user_info>")}}, *samples.cursor()])
    assert (trace.format, typed(trace), trace.events[-1].text) == ("cursor", [TASK], ANSWER)
    assert [call.arguments for event in trace.events for call in event.calls] == [ARGUMENTS]
    assert trace.counts.calls_without_usage == 2 and "leave out tool output" in trace.warnings[0]


def test_codex_exec_gives_each_threads_work_and_last_total():
    again = [*samples.codex_exec()[:-1], {"type": "turn.completed", "usage": {"input_tokens": 250, "output_tokens": 9}}]
    other = [{"type": "thread.started", "thread_id": "t2"}, *samples.codex_exec()[1:]]
    first, second = importers.load(write([*samples.codex_exec(), *again, *other]))
    assert story(second.events) == [("assistant", ""), ("tool", OUTPUT), ("assistant", ANSWER)]
    assert (first.counts.tool_calls, first.counts.usage, second.counts.usage) == (
        2,
        Usage(250, output=9),
        Usage(40, 60, 0, 7),
    )


def test_opencodes_answers_and_reasons_are_typed():
    def tool(name, **state):
        return {"type": "tool", "tool": name, "callID": name, "state": state}

    document = samples.opencode()
    refusal = "The user rejected permission to use this specific tool call with the following feedback: Use rg."
    asked = tool("question", status="completed", output="User has answered", metadata={"answers": [["Blue"]]})
    document["messages"][2]["parts"] = [asked, tool("bash", status="error", error=refusal)]
    assert story(read(document).events)[-1] == ("aside", "Blue\nUse rg.")


def test_opencode_2_compacts_in_one_message():
    document = samples.opencode_2()
    fold = {"type": "compaction", "reason": "auto", "summary": "So far.", "recent": "[User]: Go."}
    document["messages"] += [
        fold | {"status": "failed"},
        fold | {"status": "completed"},
        {"type": "synthetic", "text": "On."},
    ]
    trace = read(document)
    [compaction] = trace.compactions
    assert (compaction.summary, compaction.kept[0].text, typed(trace)) == ("So far.", "[User]: Go.", [TASK])


def opencode_store(path, folder="/menu"):
    """Holds the sample session of each version, and is left open."""
    path.parent.mkdir(parents=True, exist_ok=True)
    store = sqlite3.connect(path, isolation_level=None)
    store.executescript("""
        PRAGMA journal_mode = WAL;
        CREATE TABLE session (id, directory, time_updated); CREATE TABLE session_v2 (id, directory, time_updated);
        CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, session_id, data);
        CREATE TABLE session_message (id, session_id, type, seq, data);
    """)
    store.execute("INSERT INTO session VALUES ('ses_1', ?, 1770000000000)", [str(folder)])
    store.execute("INSERT INTO session_v2 VALUES ('ses_2', '/elsewhere', 1780000000000)")
    for n, message in reversed(list(enumerate(samples.opencode()["messages"]))):
        id = message["info"].pop("id")
        store.execute("INSERT INTO message VALUES (?, 'ses_1', ?, ?)", [id, n, json.dumps(message["info"])])
        for k, part in enumerate(message["parts"]):
            store.execute("INSERT INTO part VALUES (?, ?, 'ses_1', ?)", [k, id, json.dumps(part)])
    for n, message in enumerate(samples.opencode_2()["messages"]):
        values = [message.pop("id"), message.pop("type"), n, json.dumps(message)]
        store.execute("INSERT INTO session_message VALUES (?, 'ses_2', ?, ?, ?)", values)
    return store


def test_opencodes_store_gives_what_its_exports_do_and_is_only_read():
    exported = [read(sample()).events for sample in (samples.opencode, samples.opencode_2)]
    with closing(opencode_store(path := Path("a?b #c/opencode.db"))):
        assert [trace.events for trace in importers.load(path)] == exported  # still in the write-ahead log
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert importers.find_logs([path.parent]) == [path]
    assert [trace.events for trace in importers.load(path / "ses_2")] == exported[1:]
    assert importers.modified_at(path / "ses_2") == 1_780_000_000
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_damaged_store_is_reported():
    with closing(opencode_store(Path("opencode.db"))) as store:
        store.execute("UPDATE message SET data = '{' WHERE id = 'm3'")
    assert importers.load("opencode.db/ses_1")[0].skipped == {"malformed record": 1}
    with pytest.raises(InputError, match="no such session"):
        importers.load("opencode.db/ses_9")
    with pytest.raises(InputError, match=r"opencode\.db: cannot read the database"):
        importers.load(write(b"junk" * 100, "opencode.db"))


def test_a_skill_that_pi_expanded_is_not_typed():
    log = samples.pi()
    log[1]["message"]["content"] = '<skill name="brew" location="a">\nAlways boil.\n</skill>\n\nMake tea.'
    assert typed(read(log)) == ["Make tea."]


DROID = [
    {"type": "session_start", "id": "d", "cwd": "/shop"},
    {"type": "message", "id": "1", "message": samples.message("user", text("Hi."))},
    {"type": "message", "id": "2", "message": samples.message("user", [{"type": "tool_result", "content": "Never."}])},
]
GROK = [
    {"type": "user", "content": text("Hi.")},
    {"type": "reasoning", "summary": text("Hm.", "summary_text")},
    {"type": "assistant", "content": "Hello."},
]
OLD_QWEN = samples.gemini_cli() | {"messages": [gemini("1", "Hi."), gemini("2", "Hello.", "qwen")]}
BORROWED_HEADER = [samples.pi()[0], *samples.pi()[1:2], *({"type": "message", "message": {"role": "bot"}},) * 2]


@pytest.mark.parametrize("log", [DROID, GROK, OLD_QWEN, BORROWED_HEADER])
def test_a_log_that_only_resembles_a_known_format_is_refused(cli, log):
    assert "not a log in any known format" in cli("import", write(log), exit_code=2).stderr
