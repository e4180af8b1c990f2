import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ppe_eval import Engine, Event, InputError, PpeError, ToolCall
from tests.engine.sessions import CATALOGUE, ask_engine, assert_sound, reply, text_of, tool_names, user, work
from tests.support.nasty_sessions import nasty_session

RULE = "Never touch the migrations folder."
THINKING = {
    "role": "assistant",
    "content": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, {"type": "text", "text": "Yes."}],
}


class CountingWriter:
    calls = 0

    def write(self, job):
        self.calls += 1
        if self.calls == 2:
            raise TimeoutError
        return f"Summary number {self.calls} of the work so far."


def busy_session(engine):
    user(engine, RULE)
    reply(engine, "The build number is 4471.")
    engine.pin("Staging is read-only.")
    engine.pin("Temporary.")
    work(engine, 12)
    reply(engine, "Counted.", usage={"input_tokens": int(engine.prompt().tokens * 1.3)})
    engine.unpin("Temporary.")
    user(engine, "Merge them.")
    ask_engine(engine, "search_tools", query="merge PDFs")
    ask_engine(engine, "recall", query="build number", turns=3)
    engine.configure(system="Be thorough.")
    work(engine, 8)


def test_reopening_resumes_to_the_same_request_and_goes_on_alike():
    with Engine(budget=4000, system="Be brief.", tools=CATALOGUE, store="deep/s.db") as engine:
        busy_session(engine)
        twin = engine.branch("twin.db")
    with twin, Engine(budget=4000, store="deep/s.db") as resumed:
        assert resumed.metrics == twin.metrics
        assert resumed.metrics.token_ratio > 1.3
        assert resumed.pins == [RULE, "Staging is read-only."]
        assert "pdf_merger" in tool_names(resumed)
        for event in nasty_session(1, steps=15):
            assert resumed.request("anthropic") == twin.request("anthropic")
            resumed.add(event)
            twin.add(event)


@pytest.mark.parametrize("seed", range(4))
def test_a_session_reopened_often_matches_one_in_memory(seed):
    memory, stored = Engine(budget=4000), Engine(budget=4000, store="s.db")
    for n, event in enumerate(nasty_session(seed, steps=20)):
        if n % 17 == 16:
            stored.close()
            stored = Engine(budget=4000, store="s.db")
        if event.role == "assistant":
            assert stored.request("openai-responses") == memory.request("openai-responses")
        memory.add(event)
        stored.add(event)
    stored.close()


def test_resuming_does_not_ask_the_writer_again():
    writer = CountingWriter()
    with Engine("ppe-paper", 4000, store="s.db", writer=writer) as engine:
        work(engine)
        request, calls = engine.request("anthropic"), writer.calls
    assert "Summary number 3" in str(request)
    for given in (writer, None):
        with Engine("ppe-paper", 4000, store="s.db", writer=given) as engine:
            assert engine.request("anthropic") == request
    assert writer.calls == calls


def test_a_writer_can_be_a_models_name(fake_server, monkeypatch):
    server = fake_server(lambda seen: "The model's own summary.")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url())
    engine = Engine("ppe-paper", 4000, writer="openai-chat/fake")
    work(engine, 12)
    assert "The model's own summary." in text_of(engine)
    assert not [file for file in Path.home().rglob("*") if file.is_file() and b"own summary" in file.read_bytes()]


def test_other_settings_apply_to_the_whole_history_and_void_its_signed_thinking():
    with Engine("full", store="s.db") as engine:
        user(engine, RULE)
        work(engine, 20)
        engine.add(THINKING)
        user(engine, "Go on.")
        assert "c2ln" in str(engine.request("anthropic"))
    with Engine("full", store="s.db") as engine:
        assert "c2ln" in str(engine.request("anthropic"))
    with Engine("ppe", 4000, store="s.db") as engine:
        assert RULE in text_of(engine)
        assert "c2ln" not in str(engine.request("anthropic"))
        assert_sound(engine)


def test_every_add_that_returned_survives_a_kill_and_the_writer_is_alone_until_then():
    script = """
import itertools
from ppe_eval import Engine
engine = Engine("window", store="s.db")
for n in itertools.count():
    engine.add({"role": "user", "content": f"message number{n}"})
    print(n, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        try:
            assert [int(child.stdout.readline()) for _ in range(150)][-1] == 149
            with pytest.raises(InputError, match="another engine"):
                Engine("window", store="s.db")
        finally:
            child.kill()
        last = int([b"149", *child.stdout.read().split(b"\n")[:-1]][-1])
    with Engine("window", store="s.db") as engine:
        assert [event.text for event in engine.context.log][: last + 1] == [
            f"message number{n}" for n in range(last + 1)
        ]
        assert engine.recall(f"number{last}")[0].ref == f"e{last}"


def test_a_second_engine_in_one_process_is_refused_until_the_first_is_gone():
    Engine(store="s.db").close()
    first = Engine(store="s.db")
    with pytest.raises(InputError, match="another engine"):
        Engine(store="s.db")
    user(first, "Still mine.")
    del first
    with Engine(store="s.db") as second:
        assert "Still mine." in text_of(second)
    with pytest.raises(PpeError, match="closed"):
        user(second, "Too late.")


@pytest.mark.parametrize("exists", [False, True])
def test_a_store_and_its_side_files_are_private(exists):
    old = os.umask(0)
    try:
        if exists:
            Path("s.db").touch(0o666)
        with Engine(store="s.db") as engine:
            user(engine, "A secret.")
            engine.snapshot("copy.db")
            modes = {file.name: file.stat().st_mode & 0o777 for file in Path().iterdir()}
    finally:
        os.umask(old)
    assert modes == dict.fromkeys(["s.db", "s.db-wal", "copy.db"], 0o600)


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("my notes\n" * 200), "not a ppe-eval store"),
        (lambda path: path.write_text("x"), "not a ppe-eval store"),
        (lambda path: run_sql(path, "CREATE TABLE events (id)"), "not a ppe-eval store"),
        (lambda path: (Engine(store=path).close(), run_sql(path, "PRAGMA user_version = 3")), "format 3"),
    ],
)
def test_a_foreign_or_newer_file_is_refused_and_left_alone(make, cause):
    make(path := Path("s.db"))
    before = path.read_bytes(), path.stat().st_mode
    with pytest.raises(InputError, match=cause):
        Engine(store=path)
    assert (path.read_bytes(), path.stat().st_mode) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:6000]),
        lambda path: run_sql(path, "UPDATE events SET event = '{' WHERE ref = 1"),
        lambda path: run_sql(path, "UPDATE operations SET detail = '{'"),
    ],
)
def test_a_damaged_store_is_named(damage):
    with Engine(store="s.db") as engine:
        work(engine, 3)
    damage(Path("s.db"))
    with pytest.raises(PpeError, match=r"s\.db"):
        Engine(store="s.db")


def test_an_event_that_cannot_be_stored_is_refused_whole():
    with Engine(store="s.db") as engine:
        with pytest.raises(InputError, match="cannot be stored"):
            engine.add(Event("assistant", calls=(ToolCall("c", "read", {"path": Path("a")}),)))
        user(engine, "Fine.")
    with Engine(store="s.db") as engine:
        assert [event.text for event in engine.context.log] == ["Fine."]


def test_a_store_of_format_1_still_opens():
    run_sql("s.db", Path(__file__).with_name("store_format_1.sql").read_text())
    with Engine(budget=4000, store="s.db") as engine:
        assert engine.pins == [RULE, "Staging is read-only."]
        assert engine.prompt().system == "Be brief."
        assert tool_names(engine) == ["recall", "shell"]
        assert engine.recall("kestrel")[0].source == "tool output"
        assert_sound(engine)


def test_a_snapshot_of_a_session_in_memory_opens_and_never_overwrites():
    engine = Engine(budget=4000, tools=CATALOGUE)
    busy_session(engine)
    engine.snapshot("s.db")
    with pytest.raises(InputError, match="exists"):
        engine.snapshot("s.db")
    with Engine(budget=4000, store="s.db") as saved:
        assert saved.request("anthropic") == engine.request("anthropic")


def test_a_branch_goes_its_own_way():
    with Engine(store="s.db") as trunk, trunk.branch("b.db") as branch:
        user(trunk, "The wombat is here.")
        user(branch, "The quokka is here.")
        assert not trunk.recall("quokka")
    with Engine(store="b.db") as branch:
        assert text_of(branch).strip() == "The quokka is here."


@pytest.mark.parametrize("strategy", ["ppe", "ppe-paper+pin"])
def test_a_new_session_starts_from_an_old_ones_rules_and_notes(strategy):
    with Engine(strategy, 4000, store="old.db") as old:
        user(old, f"{RULE}\nPort the invoice exporter to the kestrel API.")
        work(old, 12)
        old.prompt()
    for _ in range(2):  # resuming does not carry them over again
        with Engine(budget=8000, store="new.db", after="old.db") as new:
            assert new.pins == [RULE]
            assert "kestrel" in text_of(new)
            assert len(new.context.log) == 1
    with pytest.raises(InputError, match="no store"):
        Engine(after="missing.db")


def test_a_store_is_resumed_with_its_own_budget_and_strategy():
    with Engine("mask:keep=20", 120_000, store="s.db") as engine:
        work(engine, 30)
        user(engine, "word " * 40_000)
        request = engine.request("anthropic")
    with Engine(store="s.db") as engine:
        assert engine.prompt().tokens > 40_000
        assert engine.request("anthropic") == request


def test_opening_a_store_does_not_run_a_file_that_it_names():
    Path("mine.py").write_text("def mine(messages):\n    return messages[-1:]")
    with Engine("mine.py:mine", store="s.db") as engine:
        user(engine, "One.")
        user(engine, "Two.")
    with Engine(store="s.db") as engine:
        assert "One." in text_of(engine)


def test_the_calls_that_a_crash_left_without_a_result_are_listed():
    calls = tuple(ToolCall(f"c{n}", "shell", {"command": f"make part{n}"}) for n in range(3))
    with Engine(store="s.db") as engine:
        assert engine.unanswered_calls == []
        user(engine, "Build it.")
        engine.add([Event("assistant", calls=calls[:2]), Event("assistant", calls=calls[2:])])
        engine.add(Event("tool", "Built.", call_id="c1"))
    with Engine(store="s.db") as engine:
        assert engine.unanswered_calls == [calls[0], calls[2]]
        engine.add([Event("tool", "Not run.", call_id=call.id) for call in engine.unanswered_calls])
        assert engine.unanswered_calls == []


def test_a_released_store_opens_whole(shared):
    shutil.copyfile(shared / "released" / "711e5d8" / "store.db", "s.db")
    with closing(sqlite3.connect("s.db")) as database:
        texts = [json.loads(line).get("text", "") for (line,) in database.execute("SELECT event FROM events")]
    assert len(texts) == 124
    for _ in range(2):  # and again, once this version has written to it
        with Engine(store="s.db") as engine:
            assert [event.text for event in engine.context.log] == texts
            assert engine.context.budget == 8000
            assert "Reply in British English." in engine.pins
            assert all(rule in text_of(engine) for rule in ("British English", "Never edit the migrations folder."))
            assert "E_LOCK_42 in worker 7" in engine.recall("E_LOCK_42")[0].text
            assert_sound(engine)


def test_an_index_of_an_older_version_is_made_anew(monkeypatch):
    with monkeypatch.context() as old:
        old.setattr("ppe_eval.store.passages.INDEX_VERSION", 0)
        old.setattr("ppe_eval.store.passages.searchable", str)
        with Engine(store="s.db") as engine:
            user(engine, "Release ＡＢＣ１２３ is out.")
            assert not engine.recall("ABC123")
    with Engine(store="s.db") as engine:
        assert [hit.ref for hit in engine.recall("ABC123")] == ["e0"]
