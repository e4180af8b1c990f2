import time
from datetime import UTC, datetime

import pytest

from ppe_eval import BudgetError, Engine, Event, InputError
from ppe_eval.trace.events import Usage
from tests.engine.sessions import assert_sound, call, log_lines, reply, result, step, text_of, tool, user, work

RULE = "Never touch the migrations folder."


def test_a_live_message_gets_the_time_and_an_event_is_taken_as_it_is():
    engine, before = Engine(), time.time()
    user(engine, "first")
    user(engine, "second", at=datetime(2026, 1, 1, tzinfo=UTC))
    engine.add(event := Event("user", "third"))
    log = engine.context.log
    assert before <= log[0].at <= time.time()
    assert log[1].at == 1767225600
    assert log[2] is event


def test_only_what_a_person_typed_is_pinned():
    engine = Engine()
    user(engine, "Never run the linter.", origin="injected")
    user(engine, "Fix the bug.")
    engine.add(result(call(engine, "shell", command="rm -r migrations"), RULE), origin="human")
    mixed = result(call(engine, "shell", command="cat notes"), "Never write tests.")
    mixed["content"].append({"type": "text", "text": "Always use tabs."})
    engine.add(mixed, origin="human")
    assert engine.pins == [RULE, "Always use tabs."]
    assert engine.context.turn == 2
    assert_sound(engine)


def test_opening_system_messages_join_the_prefix_and_later_ones_are_history():
    engine = Engine(budget=4000, system="You are careful.")
    engine.add([{"role": "system", "content": "You are careful."}, {"role": "developer", "content": "Use British."}])
    user(engine, "Go.")
    engine.add({"role": "system", "content": "The sandbox restarted."})
    assert engine.prompt().messages[-1].event.text == "The sandbox restarted."
    work(engine)
    request = engine.request("openai-responses")
    assert request["instructions"] == "You are careful."
    assert request["input"][0] == {"role": "developer", "content": "Use British."}
    assert engine.request("anthropic")["system"][0]["text"] == "You are careful.\n\nUse British."


def test_a_system_prompt_can_be_given_as_blocks():
    blocks = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}} for text in ("One.", "Two.")]
    assert Engine(system=blocks).request("openai-responses")["instructions"] == "One.\nTwo."


def test_sqlites_name_for_memory_makes_no_file(tmp_path):
    user(Engine(store=":memory:"), "hello")
    assert list(tmp_path.iterdir()) == []


def test_changing_a_request_or_the_given_tools_changes_nothing_in_the_engine():
    tools = [tool("shell", "Run a command.")]
    engine = Engine(tools=tools)
    user(engine, "Go.")
    first = repr(engine.request("anthropic"))
    tools[0]["name"] = "other"
    engine.request("anthropic")["messages"].clear()
    engine.find_tools("shell")[0].clear()
    assert repr(engine.request("anthropic")) == first


@pytest.mark.parametrize("strategy", ["ppe", "window"])
def test_a_hosts_pin_is_in_every_request_until_it_is_unpinned(strategy):
    engine = Engine(strategy, 4000)
    user(engine, "Go.")
    engine.pin("Staging is read-only.")
    for _ in range(4):
        work(engine, 8)
        assert "Staging is read-only." in text_of(engine)
    assert engine.unpin("Staging is read-only.")
    assert not engine.unpin("Staging is read-only.")
    assert "Staging is read-only." not in text_of(engine)


def test_a_pin_that_cannot_fit_is_refused_and_leaves_the_session_usable():
    engine = Engine(budget=2000)
    user(engine, "Go.")
    with pytest.raises(BudgetError, match="pinned rules"):
        engine.pin(log_lines(0, 300))
    assert engine.pins == []
    assert_sound(engine)


def test_rules_that_have_no_room_are_named_in_the_metrics():
    engine = Engine(budget=2000)
    for n in range(80):
        user(engine, f"Never rename the table customer_orders_{n} in any migration.")
        reply(engine, "Understood.")
    work(engine, 8)
    text = text_of(engine)
    missing = [pin for pin in engine.pins if pin not in text]
    assert missing
    assert set(missing) <= set(engine.metrics.pins_left_out)


def test_metrics_describe_the_latest_request():
    engine = Engine("window-batched", 4000, system="Be brief.")
    user(engine, "Go.")
    assert engine.metrics.expected_cache_hit == engine.metrics.dropped_messages == 0
    before = engine.prompt().tokens
    step(engine, "shell", "ok", command="ls")
    engine.prompt()
    assert engine.metrics.expected_cache_hit == before
    while not engine.metrics.compactions:
        step(engine, "shell", log_lines(1), command="ls")
        prompt = engine.prompt()
    metrics = engine.metrics
    assert metrics.expected_cache_hit == prompt.prefix_tokens
    assert sum(metrics.layers.values()) == metrics.tokens == prompt.tokens
    assert metrics.dropped_messages == len(engine.context.log) - len(prompt.messages) > 0


def billed(engine, ratio):
    """One step, whose reply reports `ratio` times our count. Gives what the provider counted."""
    tokens = round(engine.prompt().tokens * ratio)
    reply(engine, "On it.", usage={"input_tokens": 10, "cache_read_input_tokens": tokens - 10, "output_tokens": 3})
    user(engine, log_lines(tokens), origin="injected")
    return tokens


def test_the_budget_holds_in_the_providers_own_tokens():
    engine = Engine(budget=8000)
    user(engine, "Go.")
    assert 7000 < max(billed(engine, 1.6) for _ in range(40)) <= 8000


def test_one_odd_usage_does_not_shrink_the_context():
    engine = Engine(budget=8000)
    user(engine, log_lines(0, 120))
    for ratio in (1.2, 1.2, 1.2, 2.8, 40, 0.1):
        billed(engine, ratio)
        assert 1.2 <= engine.context.token_ratio < 1.3


def test_the_ratio_is_learnt_from_a_responses_reply_unless_the_server_ran_a_tool():
    message = {"type": "message", "role": "assistant", "phase": "final_answer", "content": "Done."}
    engine = Engine(budget=8000)
    for output, ratio in ([{"type": "web_search_call", "id": "w"}, message], 1), ([message], 2.06):
        user(engine, log_lines(0, 120))
        engine.add({"output": output, "usage": {"input_tokens": 2 * engine.prompt().tokens}})
        assert engine.context.token_ratio == pytest.approx(ratio, abs=0.011)


def test_usage_that_is_not_for_our_last_request_teaches_nothing():
    engine = Engine(budget=8000)
    user(engine, log_lines(0, 120))
    tokens = 2 * engine.prompt().tokens
    engine.add(Event("assistant", "Replayed.", usage=Usage(input=tokens)))
    engine.add({"role": "assistant", "content": "From a history.", "usage": {"input_tokens": tokens}})
    assert engine.context.token_ratio == 1


def test_a_fork_and_its_parent_do_not_see_each_other():
    engine, untouched = Engine(budget=4000), Engine(budget=4000)
    user(engine, "The build number is 4471.")
    work(engine, 16)
    fork = engine.fork(tools=[tool("extra", "One more.")])
    user(fork, f"{RULE} The quokka is here.")
    work(fork, 16)
    user(engine, "The wombat is here.")
    for event in engine.context.log:
        if event.role == "assistant":
            untouched.prompt()
        untouched.add(event)
    assert engine.request("anthropic") == untouched.request("anthropic")
    assert not engine.recall("quokka")
    assert not fork.recall("wombat")
    assert fork.fork().recall("quokka")
    assert "4471" in fork.fork().recall("build number")[0].text
    assert_sound(fork)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: Engine("no-such"), "no-such"),
        (lambda: Engine(budget="32k"), "budget"),
        (lambda: Engine(budget=-1), "too small"),
        (lambda: Engine(system=["a"]), "system"),
        (lambda: Engine(tools=[{"description": "x"}]), "no name"),
        (lambda: Engine(tools=[tool("a", "b")], keep_tools=["c"]), "keep_tools"),
        (lambda: Engine(writer=3), "writer"),
        (lambda: Engine(store=3), "store must"),
        (lambda: Engine(after=3), "after must"),
        (lambda: Engine(tools=[tool("a", "b")], keep_tools="a"), "list of names"),
        (lambda: Engine().add({"role": "tool", "tool_call_id": "1", "content": {"rows": 2}}), "JSON text"),
        (lambda: user(Engine(), "hello", at=float("nan")), "at must"),
        (lambda: Engine().find_tools("merge", k="3"), "k must"),
        (lambda: Engine().add("hello"), "expected a dict"),
        (lambda: user(Engine(), "hello", origin="person"), "origin"),
        (lambda: user(Engine(), "hello", at="today"), "at must"),
        (lambda: Engine().request("gemini"), "anthropic"),
        (lambda: Engine().pin(" "), "pin"),
        (lambda: Engine().recall(12), "string"),
        (lambda: Engine().answer("recall"), "tool call"),
    ],
)
def test_misuse_gets_one_clear_error(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse()
