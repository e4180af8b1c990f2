"""What goes into an engine comes out as equal JSON, until a strategy edits it."""

import copy
import random
from dataclasses import replace

import pytest

from ppe_eval import Engine, strategies, wire
from ppe_eval.trace.native import from_event, to_event
from ppe_eval.trace.prompt import Message, Prompt
from tests.wire.histories import HISTORIES
from tests.wire.test_messages import scramble

each_format = pytest.mark.parametrize("format", wire.FORMATS)
each_strategy = pytest.mark.parametrize("strategy", strategies.built_in_names())


def origin_of(text):
    return "injected" if text.startswith("<system-reminder>") else "human"


def unmarked(messages, given):
    """Without cache marks. A string that became a text block, to carry one, is a string again."""
    plain = []
    for message in messages:
        bare = wire.without_marks(message)
        if bare != message and bare not in given and len(bare["content"]) == 1:
            bare["content"] = bare["content"][0].get("text", bare["content"])
        plain.append(bare)
    return plain


def session(history, format, steps, engine):
    """Yield all that has been given so far, and the request that follows it."""
    given = []
    for messages in history.turns(steps):
        given += copy.deepcopy(messages)
        engine.add(messages, origin=origin_of, format=format if history.random.random() < 0.5 else None)
        request = engine.request(format)
        assert wire.validate(request, format) == []
        assert wire.render(engine.prompt(), format, copy=False) == request
        yield given, request


def whole_events(engine, message):
    """The events of the log that the message holds, if it says just what they said. A reply's items are several."""
    log, event, read = engine.context.log, message.event, []
    if message.ref is None or not event.original:
        return []
    while sum(len(each.original.items) for each in read) < len(event.original.items):
        read.append(log[message.ref + len(read)])
    text = "\n\n".join(each.text for each in read if each.text)
    said = (text, sum((each.calls for each in read), ()), sum((each.blocks for each in read), ()))
    return read if said == (event.text, event.calls, event.blocks) else []


def is_unedited(engine):
    prompt = engine.prompt()
    held = [len(whole_events(engine, message)) for message in prompt.messages]
    opening = sum(part.ref is not None for part in prompt.system_parts)
    return all(held) and opening + sum(held) == len(engine.context.log)


@each_strategy
@each_format
def test_a_history_that_no_strategy_has_edited_goes_back_equal(format, strategy):
    compared = 0
    for seed in range(4):
        history = HISTORIES[format](f"{strategy} {seed}")
        engine = Engine(strategy, 200_000, system=history.system, tools=history.tools)
        for given, request in session(history, format, 8, engine):
            assert wire.without_marks(request["tools"][-len(history.tools) :]) == history.tools
            assert wire.without_marks(request.get("system", request.get("instructions"))) == history.system
            if not is_unedited(engine):
                break
            assert unmarked(request[history.key], given) == given
            compared += 1
    assert compared >= (36 if strategy in ("full", "ppe") else 1 if strategy == "none" else 4)


@each_strategy
@each_format
def test_after_a_fold_each_message_kept_whole_is_equal_and_every_format_is_valid(format, strategy):
    history, kept = HISTORIES[format](strategy, 25), 0
    engine = Engine(strategy, 3000, system=history.system, tools=history.tools)
    for given, request in session(history, format, 20, engine):
        sent, bare = unmarked(request[history.key], given), wire.without_marks(request[history.key])
        for message in engine.prompt().messages:
            for item in message.event.original.items if whole_events(engine, message) else ():
                is_part = item not in given or any(old.get("tool_use_id") for old in parts_of(item))
                may_move = format == "anthropic" and item["role"] == "system"
                if is_part:
                    assert [part for part in parts_of(item) if not any(part in parts_of(other) for other in bare)] == []
                elif not may_move:
                    assert item in sent
                    kept += 1
        assert [wire.validate(engine.request(other), other) for other in wire.FORMATS] == [[], [], []]
    assert kept > 5
    assert engine.metrics.compactions or strategy in ("full", "recorded")


def parts_of(item):
    return item["content"] if isinstance(item.get("content"), list) else []


@each_format
@pytest.mark.parametrize("strategy", ["full", "mask-batched", "ppe"])
def test_a_request_built_step_by_step_is_the_one_built_afresh_and_shares_nothing(format, strategy):
    history, engine = HISTORIES[format](2, 25), Engine(strategy, 4000)
    for messages in history.turns(16):
        engine.add(messages, origin=origin_of)
        prompt = engine.prompt()
        afresh = replace(prompt, messages=[Message(old.event, old.layer, old.ref) for old in prompt.messages])
        for target in wire.FORMATS:
            scramble(engine.request(target))
            assert engine.request(target) == wire.render(afresh, target)


@each_format
def test_originals_outlast_a_store_and_the_native_format(format):
    history = HISTORIES[format](1)
    with Engine("ppe", 50_000, system=history.system, tools=history.tools, store="s.db") as engine:
        *_, (given, request) = session(history, format, 12, engine)
    with Engine("ppe", 50_000, store="s.db") as engine:
        assert engine.request(format) == request
    engine = Engine("full")
    engine.add([from_event(to_event(event)) for event in wire.parse(given)])
    assert unmarked(engine.request(format)[history.key], given) == given


def edited(event, chance):
    """One of the edits that strategies make."""
    calls = tuple(call for call in event.calls if chance.random() < 0.6)
    cut = tuple(replace(call, arguments=chance.choice([{}, "cut", {"path": "cut"}])) for call in event.calls)
    edits = [event, event.with_text("stub"), replace(event, text=f"{event.text}\nappended"), replace(event, blocks=())]
    if event.role == "assistant":
        edits += [replace(event, calls=calls), replace(event, calls=cut), replace(event, text="", calls=calls)]
        edits += [replace(event, text="only words", calls=(), blocks=())]
    return chance.choice(edits)


@each_format
@pytest.mark.parametrize("seed", range(25))
def test_any_edit_is_valid_in_every_format_and_says_what_the_event_says(format, seed):
    history, chance, engine = HISTORIES[format](seed), random.Random(seed), Engine("full")
    for messages in history.turns(8):
        engine.add(messages, origin=origin_of)
    messages, called = [], set()
    for message in engine.prompt().messages:
        event = edited(message.event, chance)
        called |= {call.id for call in event.calls}
        if event.role != "tool" or event.call_id in called:
            messages.append(Message(event, message.layer, message.ref))
    for target in wire.FORMATS:
        request = wire.render(Prompt("", (), messages, 0, 0, (len(messages) - 1,)), target)
        assert wire.validate(request, target) == []
        read = wire.parse(request.get("messages") or request["input"])
        text, calls = "\n".join(event.text for event in read), {call.id: call for event in read for call in event.calls}
        assert set(calls) == called
        for event in (message.event for message in messages):
            assert [line for line in event.text.splitlines() if line not in text] == []
            for call in event.calls:  # a free-text tool can hold an object only as text
                assert calls[call.id].arguments in (call.arguments, call.arguments_object, call.arguments_text)
