"""Each rule of the validator refuses a request that breaks it."""

import pytest

from ppe_eval import wire

MARK = {"cache_control": {"type": "ephemeral"}}
GO = {"role": "user", "content": "Go"}


def text(value="x", **more):
    return {"type": "text", "text": value, **more}


def says(role, *parts):
    return {"role": role, "content": list(parts)}


def use(id="a", name="f", input=None):
    return {"type": "tool_use", "id": id, "name": name, "input": {} if input is None else input}


def result(id="a", **more):
    return {"type": "tool_result", "tool_use_id": id, "content": "ok", **more}


def calls(id="a", name="f", arguments="{}"):
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call]}


def answers(id="a", content="ok"):
    return {"role": "tool", "tool_call_id": id, "content": content}


CALL = {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "ok"}
STEP = [says("assistant", use()), says("user", result())]
BROKEN = {
    "anthropic": [
        ([], "start and end"),
        ([says("assistant", text()), GO], "start and end"),
        ([GO, says("assistant", text())], "start and end"),
        ([GO, says("assistant", use()), GO], "answers the calls"),
        ([says("user", result())], "answers the calls"),
        ([GO, says("assistant", use()), says("user", text(), result())], "before other content"),
        ([GO, *STEP, *STEP], "used twice"),
        ([GO, says("assistant", use("a|b")), says("user", result("a|b"))], "not allowed"),
        ([GO, says("assistant", use(name="a.b")), says("user", result())], "not allowed"),
        ([GO, says("assistant", use(input="text")), says("user", result())], "must be an object"),
        ([GO, STEP[0], says("user", result(content="", is_error=True))], "error result is empty"),
        ([says("user", text(" "))], "blank"),
        ([says("user")], "content"),
        ([{**GO, "name": "me"}], "unknown field"),
        ([says("user", {"type": "image_url", "image_url": {}})], "another API"),
        ([GO, says("assistant", {"type": "image", "source": {}}), GO], "under the role"),
        ([GO, says("assistant", {"type": "thinking", "thinking": "x"}, text()), GO], "no signature"),
        ([says("user", *[text(**MARK)] * 5)], "5 cache breakpoints"),
        ([says("user", text(**MARK), text(cache_control={"type": "ephemeral", "ttl": "1h"}))], "one-hour"),
        ([GO, says("system", text()), GO], "a system message must"),
        ([GO, says("assistant", {"type": "web_search_tool_result", "tool_use_id": "s"}), GO], "no call of the server"),
        (["Go"], "not shaped like a request"),
    ],
    "openai-chat": [
        ([], "empty list"),
        ([GO, answers()], "no open call"),
        ([GO, calls(), GO, answers()], "before the results"),
        ([GO, calls()], "no result"),
        ([GO, calls(), answers(), calls(), answers()], "used twice"),
        ([GO, calls("x" * 41), answers("x" * 41)], "not allowed"),
        ([GO, calls(arguments={}), answers()], "must be a string"),
        ([GO, calls(), answers(content=[{"type": "image_url"}])], "under the role"),
        ([GO, {"role": "assistant", "content": None}], "no content"),
        ([GO, calls(), {**answers(), "is_error": True}], "unknown field"),
    ],
    "openai-responses": [
        ([], "empty"),
        ([GO, OUTPUT], "no open call"),
        ([GO, CALL], "no output"),
        ([GO, CALL, OUTPUT, CALL, OUTPUT], "used twice"),
        ([GO, {**CALL, "name": "a b"}, OUTPUT], "not allowed"),
        ([says("user", text())], "under the role"),
        ([GO, {"type": "reasoning", "id": "rs", "summary": []}, GO], "leads to nothing"),
        ([{**GO, "tool_calls": []}], "unknown field"),
        ([GO, CALL, {**OUTPUT, "type": "custom_tool_call_output"}], "cannot answer"),
        ([GO, {"type": "shell_call", "call_id": "a", "action": {}}], "no output"),
    ],
}


@pytest.mark.parametrize(("format", "history", "fault"), [(name, *case) for name in BROKEN for case in BROKEN[name]])
def test_an_invalid_history_is_refused(format, history, fault):
    request = {"input" if format == "openai-responses" else "messages": history}
    assert fault in "; ".join(wire.validate(request, format))


@pytest.mark.parametrize(
    ("tools", "fault"),
    [
        ([{"type": "function", "function": {"name": "f"}}], "not in the shape"),
        ([{"name": "a.b", "input_schema": {"type": "object"}}], "not allowed"),
        ([{"name": "f", "input_schema": {"type": "object"}}] * 2, "used twice"),
        ([{"name": "f", "input_schema": {"anyOf": []}}], "plain object"),
        ([{"name": "f", "input_schema": {"type": "object"}, "defer_loading": True, **MARK}], "defer_loading"),
    ],
)
def test_invalid_tools_are_refused(tools, fault):
    assert fault in "; ".join(wire.validate({"messages": [GO], "tools": tools}, "anthropic"))
