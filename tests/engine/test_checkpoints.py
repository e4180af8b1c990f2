"""A store resumes from its checkpoint, to exactly where a replay of the whole journal would."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ppe_eval import Engine
from ppe_eval.context.context import Context
from tests.engine.sessions import CATALOGUE, ask_engine, reply, user, work
from tests.support.nasty_sessions import nasty_session

INTERVAL = 10
COUNTER = """
from ppe_eval.strategies import Strategy

class Counter(Strategy):
    seen = 0
    def observe(self, context, event, ref): self.seen += 1
    def prepare(self, context): context.drop_oldest(1000 + self.seen % 7 * 200)
    def checkpoint(self): return self.seen
    def restore(self, context, data): self.seen = data
"""


@pytest.fixture(autouse=True)
def added(monkeypatch):
    """The events that any context has taken in."""
    monkeypatch.setattr("ppe_eval.engine.engine.CHECKPOINT_EVENTS", INTERVAL)
    events, add = [], Context.add
    monkeypatch.setattr(Context, "add", lambda self, event: events.append(event) or add(self, event))
    return events


def killed_copy(path):
    """The files as a kill would leave them."""
    for suffix in ("", "-wal"):
        shutil.copyfile(f"s.db{suffix}", f"{path}{suffix}")
    return path


@pytest.mark.parametrize(
    "strategy", ["ppe", "cmv+pin+recall+search+cheapest-cache", "mask-batched+index", "counter.py:Counter+pin"]
)
def test_after_a_kill_at_any_point_the_session_goes_on_alike(strategy, added):
    Path("counter.py").write_text(COUNTER)
    tools = CATALOGUE if strategy == "ppe" or "search" in strategy else CATALOGUE[:2]
    with Engine(strategy, 5000, "Be brief.", tools, store="s.db") as engine:
        engine.add({"role": "system", "content": "It is Monday."})
        user(engine, "Never touch the migrations folder.")
        engine.pin("Staging is read-only.")
        work(engine, 20)
        reply(engine, "Counted.", usage={"input_tokens": int(engine.prompt().tokens * 1.2), "output_tokens": 1})
        user(engine, "Merge them.")
        engine.configure(system="Be thorough.")
        ask_engine(engine, "recall", query="migrations", turns=3)
        if tools is CATALOGUE:
            ask_engine(engine, "search_tools", query="merge PDFs")
        resumed = []
        for n, event in enumerate(nasty_session(3, steps=30)):
            if n % 13 == 0:
                added.clear()
                resumed.append(Engine(strategy, store=killed_copy(f"{n}.db")))
                assert len(added) < len(engine.context.log) - 20
                assert (resumed[-1].metrics, resumed[-1].pins) == (engine.metrics, engine.pins)
            for each in resumed:
                if event.role == "assistant":
                    assert each.request("anthropic") == engine.request("anthropic")
            for each in (engine, *resumed):
                each.add(event)
        assert resumed[-1].recall("migrations") == engine.recall("migrations")


def run_sql(script):
    with closing(sqlite3.connect("s.db")) as database:
        database.executescript(script)


@pytest.mark.parametrize(
    ("arguments", "damage"),
    [
        ({"budget": 3000}, ""),
        ({"strategy": "window"}, ""),
        ({"read_tools": ["shell"]}, ""),
        ({}, "UPDATE checkpoint SET key = 'that of another version'"),
        ({}, "UPDATE checkpoint SET state = '{'"),
        ({}, "UPDATE checkpoint SET state = json_set(state, '$.context.strategy', 5)"),
    ],
)
def test_a_checkpoint_that_is_stale_or_damaged_is_ignored(arguments, damage, added):
    with Engine("cmv", 4000, store="s.db") as engine:
        work(engine, 30)
        engine.prompt()
        engine.snapshot("journal only.db")
    run_sql(damage)
    added.clear()
    with Engine(store="s.db", **arguments) as engine:
        assert len(added) == len(engine.context.log)
        with Engine(store="journal only.db", **arguments) as replayed:
            assert engine.request("anthropic") == replayed.request("anthropic")
