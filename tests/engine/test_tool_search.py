import gzip
import json
import re
from statistics import mean

import pytest

from ppe_eval import Engine, InputError
from ppe_eval.context.context import definition_tokens
from ppe_eval.store.embeddings import DownloadError
from tests.engine.sessions import CATALOGUE, ask_engine, assert_sound, reply, step, tool, tool_names, user


@pytest.fixture
def engine():
    engine = Engine(budget=4000, tools=CATALOGUE, keep_tools=["fetch"])
    user(engine, "Go.")
    return engine


def test_a_small_catalogue_is_resident_and_a_large_one_waits(engine):
    assert tool_names(Engine(tools=CATALOGUE[:2])) == ["recall", "pdf_merger", "write_file"]
    assert tool_names(engine) == ["recall", "search_tools", "fetch"]


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("merge two PDFs", "pdf_merger"),
        ("weather in Oslo", "getWeather"),
        ("搜索新闻", "bing_search"),
        ("put the customer report for region 7 together and save it as ~/out/a.md", "write_file"),
    ],
)
@pytest.mark.parametrize("strategy", ["ppe", "full"])
def test_definitions_are_found_as_they_were_given(strategy, task, name):
    found = Engine(strategy, 4000, tools=CATALOGUE).find_tools(task, k=2)
    assert next(given for given in CATALOGUE if given["name"] == name) in found


def test_the_models_search_makes_tools_callable_and_the_hosts_does_not(engine):
    engine.find_tools("merge two PDFs")
    assert "pdf_merger" not in tool_names(engine)
    assert "pdf_merger" in ask_engine(engine, "search_tools", query="merge two PDFs").text
    assert "pdf_merger" in tool_names(engine)


def test_many_searches_keep_to_a_quarter_of_the_budget_and_keep_the_tools_in_use(engine):
    step(engine, "getWeather", "Rain.", target="Oslo")
    for n in range(0, 120, 10):
        ask_engine(engine, "search_tools", query=f"crm_report_{n} customers")
        assert {"fetch", "getWeather", f"crm_report_{n}"} <= set(tool_names(engine))
        assert sum(definition_tokens((one,)) for one in engine.prompt().tools[2:]) <= 1000
        assert_sound(engine)


def test_a_tool_too_large_to_load_is_said_to_be_so():
    engine = Engine(budget=4000, tools=[*CATALOGUE, tool("whale", "Swim. " * 900)])
    assert "whale" in ask_engine(engine, "search_tools", query="whale").text.split("no room")[1]
    assert_sound(engine)


def test_tools_in_use_stay_when_the_host_changes_the_catalogue(engine):
    step(engine, "getWeather", "Rain.", target="Oslo")
    engine.configure(tools=[tool("newcomer", "Just arrived."), *CATALOGUE[2:]])
    assert tool_names(engine) == ["recall", "search_tools", "getWeather", "fetch"]
    assert engine.find_tools("newcomer", k=1)[0]["name"] == "newcomer"


def long_tools(tokens):
    return [tool(f"Tool{n}", "word " * (tokens // 12 - 60)) for n in range(12)]


@pytest.mark.parametrize(("budget", "system", "tokens"), [(24_000, 2_000, 15_200), (32_000, 0, 11_000)])
def test_a_catalogue_stays_whole_while_the_conversation_has_room(budget, system, tokens):
    engine = Engine(budget=budget, system="word " * system, tools=long_tools(tokens))
    assert list(engine.prompt().tools[1:]) == long_tools(tokens)
    assert engine.prompt().prefix_tokens > tokens


@pytest.mark.parametrize("cause", ["a system message", "configure", "the provider's count"])
def test_a_catalogue_waits_once_something_else_has_taken_that_room(cause):
    engine = Engine(budget=24_000, tools=long_tools(15_000))
    if cause == "a system message":
        engine.add({"role": "system", "content": "word " * 5000})
    user(engine, "Go.")
    step(engine, "Tool7", "Done.")
    if cause == "configure":
        engine.configure(system="word " * 5000)
    elif cause == "the provider's count":
        reply(engine, "Done.", usage={"input_tokens": int(engine.prompt().tokens * 1.6), "output_tokens": 1})
    assert tool_names(engine) == ["recall", "search_tools", "Tool7"]
    assert_sound(engine)


def test_every_waiting_tool_is_named_and_the_hosts_own_search_never_waits():
    served = [tool(f"mcp__github__{verb}_issue", "On GitHub.") for verb in ("open", "close")]
    engine = Engine(budget=4000, tools=[*CATALOGUE, *served, tool("ToolSearch", "Load deferred tools.")])
    assert tool_names(engine) == ["recall", "search_tools", "ToolSearch"]
    listed = json.dumps(engine.prompt().tools[1])
    assert {given["name"] for given in CATALOGUE} <= set(re.findall(r"\w+", listed))
    assert "mcp__github__{open_issue,close_issue}" in listed


def test_more_names_than_fit_still_leave_room():
    engine = Engine(budget=4000, tools=[tool(f"report_{n}", "A report.") for n in range(3000)])
    assert "and more" in json.dumps(engine.prompt().tools[1])
    assert engine.context.room > 2000


def test_a_host_can_turn_the_engines_own_tools_off():
    hint = "Ask the memory server for a ref."
    with Engine(budget=10_000, tools=CATALOGUE, own_tools=False, recall_hint=hint, store="s.db") as engine:
        assert engine.request("anthropic")["tools"][:-1] == CATALOGUE[:-1]
    with Engine(store="s.db") as engine:
        assert (list(engine.prompt().tools), engine.context.recall_hint) == (CATALOGUE, hint)
    assert tool_names(Engine(budget=10_000, tools=CATALOGUE)) == ["recall", "search_tools"]
    assert "recall tool" in Engine().context.recall_hint
    assert Engine(own_tools=False).context.recall_hint == Engine("window").context.recall_hint == ""


def test_the_tools_that_real_tasks_need_are_found(shared):
    folder = shared / "data" / "mcp-tools"
    engine = Engine(
        tools=[json.loads(line) for line in gzip.decompress((folder / "tools.jsonl.gz").read_bytes()).splitlines()]
    )
    tasks = [task for task in map(json.loads, (folder / "tasks.jsonl").read_bytes().splitlines()) if task["tools"]]
    found = [{tool["name"] for tool in engine.find_tools(task["query"])} for task in tasks]
    assert mean(mean(name in names for name in task["tools"]) for task, names in zip(tasks, found, strict=True)) >= 0.48


def test_embeddings_find_a_tool_that_shares_no_word_with_the_task():
    try:
        engine = Engine(tools=CATALOGUE[:5], embeddings=True)
    except DownloadError as error:
        pytest.skip(str(error))
    task = "will it rain tomorrow"
    assert Engine(tools=CATALOGUE[:5]).find_tools(task) == []
    assert engine.find_tools(task)[0]["name"] == "getWeather"


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"tokenizer\.json"):
        Engine(tools=CATALOGUE[:5], embeddings=tmp_path)
