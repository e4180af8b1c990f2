"""`cmd:COMMAND`."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from ppe_eval import Engine, InputError
from ppe_eval.strategies import expand, make_strategy
from tests.replay.logs import write_logs
from tests.strategies.sessions import Session, edited

EXAMPLE = Path(__file__).parents[2] / "examples" / "drop_steps.js"


def program(body):
    Path("my program.py").write_text(
        "import json, os, sys, time\n"
        "def say(**answer): print(json.dumps({'id': asked['id'], **answer}), flush=True)\n"
        f"for asked in map(json.loads, sys.stdin):\n    {body}\n"
    )
    return f"cmd:{shlex.quote(sys.executable)} 'my program.py' --set=a,b:c+d"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_node_example_drops_steps_and_keeps_what_was_typed():
    session = Session(f"cmd:node {shlex.quote(str(EXAMPLE))}", 4_000).until(edited, output=300)
    assert session.texts("user") == ["Request 0.", "Request 5.", "Request 10."]
    assert 1_600 < session.context.view.tokens <= 2_000
    assert session.context.tally.backstops == 0


def test_one_process_serves_all_sessions_and_each_gets_its_own_state_back():
    spec = program(
        "n = (asked['state'] or 0) + 1; "
        "say(state=n, messages=[{'role': 'user', 'content': f'{os.getpid()} {n}'}, len(asked['tokens']) - 1])"
    )
    one, two = Session(spec).say("A.").say("B é."), Session(spec).say("C.")
    (process, count), (same_process, other_count) = (each.texts("summary")[0].split() for each in (one, two))
    assert (process, count, other_count) == (same_process, "2", "1")
    assert one.texts("user") == ["B é."]
    fork = one.engine.fork()
    fork.add({"role": "user", "content": "D."})
    assert fork.prompt().messages[0].event.text == one.say("E.").texts("summary")[0] == f"{process} 3"


def test_a_store_never_runs_the_command_that_it_names():
    with Engine(program("say(messages=[0])"), store="s.db") as engine:
        engine.add({"role": "user", "content": "Go."})
        engine.prompt()
    with pytest.raises(InputError, match="needs its strategy named"):
        Engine(after="s.db")
    with Engine(store="s.db") as engine:
        assert engine.context.strategy.recall  # so it is `ppe`


def test_a_command_takes_modifiers():
    spec = program("say(messages=[len(asked['messages']) - 1])") + "+pin+recall"
    assert expand([spec]) == [spec]
    session = Session(spec).say("Never touch billing.").say("Go on.")
    assert "Never touch billing." in session.texts("pins")[0]
    assert [tool["name"] for tool in session.engine.prompt().tools] == ["recall"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("sys.exit(7)", "exited with code 7"),
        ("print('Starting up', flush=True)", "not a JSON object.*'Starting up'"),
        ("say(messages=[0]); say(messages=[0])", 'not a JSON object with "id": 2'),
        ("say()", 'no list of "messages"'),
        ("say(messages=[5])", "5 is neither a message nor a position from 0 to 0"),
        ("say(messages=[{'role': 'pirate'}])", "cmd:.* failed"),
        ("say(error='out of credit')", "reported: out of credit"),
    ],
)
def test_a_crash_or_a_bad_line_is_named(body, message):
    with pytest.raises(InputError, match=message):
        Session(program(body)).say("Go.").say("Again.")


@pytest.mark.parametrize("size", [1, 50_000])  # the larger fills the pipe
def test_a_hang_is_named_even_if_a_child_holds_the_pipes(size, monkeypatch):
    monkeypatch.setenv("PPE_EVAL_STRATEGY_TIMEOUT", "0.2")
    with pytest.raises(InputError, match=r"no answer in 0\.2 s"):
        Session("cmd:sh -c 'sleep 600 & sleep 600'", 200_000).say("word " * size)


@pytest.mark.parametrize(
    ("spec", "message"), [("cmd:", "name the program"), ("cmd:no-such x", "no program no-such"), ("cmd:sh 'a", "quot")]
)
def test_a_faulty_command_is_refused_before_any_run(spec, message):
    with pytest.raises(InputError, match=message):
        make_strategy(spec)


def test_run_scores_a_command_and_does_not_resume_once_it_is_edited(cli, cli_json):
    run = ("run", "--suite", "next-action", "--traces", write_logs(2), "--jobs", 2, "--out", "out", "--strategy")
    spec = program("say(messages=asked['messages'])")
    assert [(cell["strategy"], cell["errors"]) for cell in cli_json(*run, spec)["cells"]] == [(spec, 0)]
    assert "another run" in cli(*run, program("say(messages=[])"), exit_code=2).stderr
