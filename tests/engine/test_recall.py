import random
from pathlib import Path

import pytest

from ppe_eval import Engine, Event, InputError
from ppe_eval.strategies import Strategy
from ppe_eval.trace.tokens import count_tokens
from tests.engine.sessions import (
    ask_engine,
    assert_sound,
    call,
    log_lines,
    reply,
    step,
    text_of,
    tool,
    tool_names,
    user,
    work,
)

ERROR = "panic: lease on volume kestrel expired at block 70413"


@pytest.fixture
def engine():
    engine = Engine(budget=4000)
    user(engine, "Look into the outage.")
    step(engine, "shell", f"{log_lines('a', 400)}\n{ERROR}\n{log_lines('b', 400)}", command="cat run.log")
    work(engine, 16)
    return engine


@pytest.mark.parametrize("strategy", ["window", "none", "full"])
def test_recall_works_under_a_strategy_that_offers_the_model_no_tool(strategy):
    engine = Engine(strategy, 4000)
    user(engine, "The staging password hint is marmalade.")
    work(engine, 10)
    assert tool_names(engine) == []
    assert engine.recall("password hint")[0].ref == "e0"


@pytest.mark.parametrize("query", ["kestrel lease", "Which disk's leasing ran out?", "estre"])
def test_a_hit_is_an_excerpt_around_the_match(engine, query):
    hit = engine.recall(query)[0]
    assert ERROR in hit.text
    assert len(hit.text) < 400
    assert engine.context.log[2].text[hit.start :].startswith(hit.text)


def test_a_ref_pages_through_the_whole_original(engine):
    pages, ref = [], engine.recall("kestrel")[0].ref
    while ref:
        [hit] = engine.recall(ref, max_tokens=500)
        assert count_tokens(hit.text) <= 500
        pages.append(hit.text)
        ref = hit.next
    assert "".join(pages) == engine.context.log[2].text
    assert engine.recall("e2", page=3, max_tokens=500)[0].text == pages[2]
    assert engine.recall("e2", page=len(pages) + 1, max_tokens=500) == []


def test_pages_of_a_search_keep_to_the_cap_and_do_not_repeat(engine):
    pages = [engine.recall(pattern=r"batch 39 of", page=page, max_tokens=300) for page in range(1, 30)]
    assert all(sum(count_tokens(hit.text) for hit in page) <= 300 for page in pages)
    places = [(hit.ref, hit.start) for page in pages for hit in page]
    assert len(places) == len(set(places)) == 18


@pytest.mark.parametrize(
    "update",
    [
        "The staging gateway listens on port 9443.",
        "We moved the gateway to port 9443 after the audit, since the old one clashed with the proxy.",
        "Correction: the port is 9443.",
    ],
)
def test_the_current_value_comes_before_the_one_it_replaced(update):
    engine = Engine(budget=4000)
    for text in ("The staging gateway listens on port 8081.", update, "Which port does the staging gateway listen on?"):
        user(engine, text)
        work(engine, 4)
    assert "9443" in engine.recall("Which port does the staging gateway listen on?")[0].text


def test_no_query_is_a_syntax_error(engine):
    pieces = [
        '"',
        "*",
        "(",
        ")",
        "NEAR",
        "AND",
        "NOT",
        "-",
        ":",
        "^",
        "\0",
        "\udcb2",
        "中",
        "'",
        " ",
        "prose:",
        "_",
        "é",
    ]
    generator = random.Random(1)
    for _ in range(150):
        query = "".join(generator.choices(pieces, k=generator.randint(0, 6)))
        assert ERROR in engine.recall(f"kestrel lease {query}")[0].text
        engine.recall(query)
        engine.find_tools(query)


@pytest.mark.parametrize("pattern", ["(unclosed", "(a{60000}){60000}", r"(a|aa)+(?<!a)b$"])
def test_a_bad_or_endless_pattern_is_an_error_that_the_model_can_read(engine, pattern, monkeypatch):
    monkeypatch.setattr("ppe_eval.store.hits.PATTERN_SECONDS", 0.05)
    user(engine, "a" * 80 + "b")
    answer = ask_engine(engine, "recall", pattern=pattern)
    assert answer.is_error
    assert "pattern" in answer.text


@pytest.mark.parametrize(
    "asked",
    [
        {"type": "tool_use", "id": "c1", "name": "recall", "input": {"query": "kestrel", "page": "one"}},
        {"type": "function", "id": "c1", "function": {"name": "recall", "arguments": '{"pattern": "kestrel.*"}'}},
        {"type": "function_call", "call_id": "c1", "name": "recall", "arguments": "kestrel"},
    ],
)
def test_a_call_in_any_format_is_answered(engine, asked):
    answer = engine.answer(asked)
    assert answer.call_id == "c1"
    assert ERROR in answer.text


def test_other_tools_are_left_to_the_host_even_one_named_recall():
    engine = Engine(tools=[tool("recall", "Recall a faulty product.")])
    assert tool_names(engine) == ["context_recall", "recall"]
    assert engine.answer({"type": "tool_use", "id": "c1", "name": "recall", "input": {}}) is None
    assert engine.answer({"type": "text", "text": "hello"}) is None


def test_recalled_text_leaves_with_its_turn_and_is_not_found_again(engine):
    answer = ask_engine(engine, "recall", query="kestrel")
    assert answer.text in text_of(engine)
    reply(engine, "Found it.")
    user(engine, "Thanks.")
    assert answer.text not in text_of(engine)
    assert [hit.ref for hit in engine.recall("kestrel")] == ["e2"]
    assert_sound(engine)


def test_what_the_model_said_beside_a_recall_call_is_found_and_the_call_is_not(engine):
    call = {"type": "tool_use", "id": "c1", "name": "recall", "input": {"query": "heron"}}
    engine.add({"role": "assistant", "content": [{"type": "text", "text": "The osprey plan is chosen."}, call]})
    assert "Nothing found" in engine.answer(call).text
    assert engine.recall("osprey")


def test_recalled_text_stays_through_compactions_for_the_turns_asked(engine):
    answer = ask_engine(engine, "recall", query="kestrel", turns=2)
    user(engine, "Next.")
    for _ in range(20):
        work(engine, 1, turn_every=0)
        assert [one.event.role for one in engine.prompt().messages if answer.text in one.event.text] == ["tool"]
        assert_sound(engine)
    user(engine, "And next.")
    assert answer.text not in text_of(engine)


@pytest.mark.parametrize(
    ("said", "query"),
    [("版本号ＡＢＣ１２３已发布", "ABC123"), ("Version ABC123 is out", "ａｂｃ１２３"), ("ｻｰﾊﾞｰを再起動", "サーバー")],
)
def test_full_width_and_half_width_letters_match_their_plain_forms(engine, said, query):
    user(engine, said)
    assert engine.recall(query)[0].text == said


def test_a_hit_names_its_file_and_says_when_that_has_changed_since():
    engine = Engine(budget=8000)
    user(engine, "Go.")
    step(engine, "Read", "PORT = heron", file_path="/repo/app/config.py")
    step(engine, "Edit", "Done.", file_path="/repo/myapp/config.py", old_string="a", new_string="b")
    refused = call(engine, "Edit", file_path="app/config.py", old_string="a", new_string="b")
    engine.add(Event("tool", "Permission denied", call_id=refused["id"], is_error=True))
    [hit] = engine.recall("heron")
    assert (hit.files, hit.changed_since) == (("/repo/app/config.py",), False)

    step(engine, "Edit", "Done.", file_path="./app/config.py", old_string="PORT", new_string="EGRET")
    assert engine.recall("heron")[0].changed_since
    assert not engine.recall("egret")[0].changed_since
    assert "/repo/app/config.py, which has changed since" in ask_engine(engine, "recall", query="heron").text


def test_declared_tools_and_reported_changes_reach_hits_and_the_strategy_and_the_store():
    class Listener(Strategy):
        def __init__(self):
            self.heard = []

        def files_changed(self, context, paths):
            self.heard.append((len(context.log), paths, set(context.read_tools), set(context.write_tools)))

    with Engine(Listener(), store="s.db", read_tools=["peek"], write_tools=["poke"]) as engine:
        for name in ("heron", "egret", "ibis"):
            step(engine, "peek", f"Here is {name.upper()}X.", what=f"src/{name}.py")
        step(engine, "poke", "Done.", what="src/heron.py", how="tidy it")
        engine.files_changed(Path("/repo/src/egret.py"))
        user(engine, "Go on.")
    with Engine(listener := Listener(), store="s.db") as engine:
        assert listener.heard == [(8, ("/repo/src/egret.py",), {"peek"}, {"poke"})]
        hits = [engine.recall(pattern=name)[0] for name in ("HERONX", "EGRETX", "IBISX")]
        assert [hit.changed_since for hit in hits] == [True, True, False]
        assert hits[2].files == ("src/ibis.py",)
        with pytest.raises(InputError, match="path must be"):
            engine.files_changed(["a.py"])
    with pytest.raises(InputError, match="read_tools must be a list of names"):
        Engine(read_tools="peek")
