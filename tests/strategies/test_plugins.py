"""Strategies from a file or an entry point, and ours against LangChain's."""

import sys
from pathlib import Path

import pytest

from ppe_eval import InputError
from ppe_eval.strategies import make_strategy, registry
from tests.replay.logs import write_logs
from tests.strategies.sessions import Session, edited

EXAMPLES = Path(__file__).parents[2] / "examples"
SUBCLASS = "from ppe_eval.strategies import Strategy\nclass mine(Strategy):\n"


def plug_in(source):
    Path("mine.py").write_text(source)
    return "mine.py:mine"


@pytest.mark.parametrize(("ours", "theirs"), [("window", "trim"), ("clear-tools", "clear")])
def test_ours_keeps_what_langchain_keeps(ours, theirs):
    sessions = [Session(spec, 6_000) for spec in (ours, f"{EXAMPLES}/langchain_strategies.py:{theirs}")]
    for step in range(45):
        for session in sessions:
            if step % 4 == 0:
                session.say(f"Request {step}.")
            session.step(output=100 + step * 137 % 700, text=f"Étape {step}.", command=f"make 目标{step}")
        assert sessions[0].engine.request("openai-chat") == sessions[1].engine.request("openai-chat")
    assert sessions[0].context.tally.rounds == sessions[1].context.tally.rounds > 4


def test_a_function_gets_chat_messages_and_its_settings():
    spec = plug_in("def mine(messages, last=9):\n    return messages[-last:]")
    session = Session(f"{spec}:last=3").say("Go.").step(output="one").step(output="two")
    assert session.texts("user", "tool") == ["two"]  # the result "one" had lost its call


def test_a_file_can_import_its_neighbour_and_a_function_can_yield(monkeypatch):
    monkeypatch.setattr("sys.path", [entry for entry in sys.path if entry])
    Path("my_sizes.py").write_text("LAST = 4")
    spec = plug_in(
        "from my_sizes import LAST\ndef mine(messages, share=1):\n    yield from messages[-int(LAST * share):]"
    )
    assert Session(f"{spec}:share=0.5").say("One.").say("Two.").say("Three.").texts("user") == ["Two.", "Three."]


def test_a_function_can_put_a_stub_in_place_of_arguments():
    spec = plug_in(
        "def mine(messages):\n"
        "    for call in messages[-2:][0].get('tool_calls', ()):\n"
        "        call['function']['arguments'] = '[gone]'\n"
        "    return messages"
    )
    text = Session(spec).say("Go.").step(output="kept", command="secret").text
    assert ("[gone]" in text, "kept" in text, "secret" in text) == (True, True, False)


def test_a_class_keeps_its_cache_marks_under_a_modifier():
    spec = plug_in(f"{SUBCLASS}    def cached_messages(self, context): return 1")
    assert Session(f"{spec}+pin").say("Go.").step().engine.prompt().breakpoints == (0,)


def test_what_a_function_returns_is_made_valid_and_fitted_to_the_budget():
    spec = plug_in(
        "def mine(messages):\n"
        "    return [{'role': 'system', 'content': 'Note. ' * 900}, *(m for m in messages if m['role'] != 'tool')]"
    )
    session = Session(spec, 1_000).say("Go.").step(output="gone")
    assert session.texts("tool", "masked") == ["[cleared]"]
    assert session.context.view.tokens <= 1_000


@pytest.mark.parametrize("kind", ["function", "class"])
def test_a_plug_in_takes_modifiers(kind):
    spec = plug_in("def mine(messages):\n    return messages[-2:]")
    if kind == "class":
        spec = f"{EXAMPLES}/custom_strategy.py:DropSteps:level=0.2"
    session = Session(f"{spec}+pin+index+recall", 3_000).say("Never touch billing.").step("see lost_name")
    session.until(edited, output=400).step()
    assert "Never touch billing." in session.text
    assert "lost_name" in session.texts("index")[0]
    assert [tool["name"] for tool in session.engine.prompt().tools] == ["recall"]


def test_run_scores_a_plug_in(cli_json):
    spec = plug_in("def mine(messages):\n    return messages")
    trace = min((EXAMPLES.parent / "traces").glob("*.gz"))
    run = cli_json(
        "run", "--suite", "next-action", "--traces", trace, "--budget", "2m", "--jobs", 1, "--strategy", spec
    )
    (cell,) = run["cells"]
    assert (cell["strategy"], cell["probes_passed"]) == (spec, cell["probes"])
    assert cell["probes"] > 0


def test_a_file_can_be_named_from_the_home_folder_and_a_run_is_not_resumed_once_it_is_edited(cli, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("home.py").write_text("def mine(messages):\n    return messages\n")
    run = ("run", "--suite", "next-action", "--traces", write_logs(1), "--jobs", 1, "--strategy=~/home.py:mine")
    cli(*run, "--out", "out")
    Path("home.py").write_text("def mine(messages):\n    return messages[-1:]\n")
    assert "another run" in cli(*run, "--out", "out", exit_code=2).stderr


def test_an_entry_point_is_listed_and_runs(tmp_path, monkeypatch, request, cli_json):
    Path("their_package.py").write_text('def newest(messages):\n    """The newest only."""\n    return messages[-1:]')
    info = tmp_path / "theirs-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0")
    (info / "entry_points.txt").write_text("[ppe_eval.strategies]\nnewest = their_package:newest\nbroken = gone:x")
    monkeypatch.syspath_prepend(tmp_path)
    registry.installed.cache_clear()
    request.addfinalizer(registry.installed.cache_clear)
    assert Session("newest").say("One.").say("Two.").texts("user") == ["Two."]
    rows = {row["name"]: row for row in cli_json("list", "strategies")["strategies"]}
    assert (rows["newest"]["description"], rows["newest"]["label"]) == ("The newest only.", "plug-in")
    assert "No module named 'gone'" in rows["broken"]["description"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def mine(:", "cannot load .*mine.py: SyntaxError"),
        ("other = 1", "mine.py defines no mine"),
        ("class mine: ...", "must be a subclass of Strategy, or a function"),
        ("def mine(messages): pass", "returned NoneType, not a list of messages"),
        ("def mine(messages): return 1 / 0", "mine.py:mine failed: ZeroDivisionError"),
        ("def mine(messages): raise SystemExit(3)", "mine.py:mine failed: SystemExit"),
        ("async def mine(messages): return messages", "is async: give a plain function"),
        (f"{SUBCLASS}    def __init__(self): raise OSError('no disk')", "cannot make .*: OSError: no disk"),
        ("def mine(messages): return messages * 2", "the same tool call twice"),
    ],
)
def test_a_faulty_plug_in_is_named(source, message):
    with pytest.raises(InputError, match=message):
        Session(plug_in(source)).say("Go.").step()


@pytest.mark.parametrize(("spec", "message"), [("gone.py:Mine", "no such strategy file"), ("a.py", "a.py:MyStrategy")])
def test_a_missing_file_or_name_is_reported(spec, message):
    with pytest.raises(InputError, match=message):
        make_strategy(spec)
