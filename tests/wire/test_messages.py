import copy
import json
import random

import pytest

from ppe_eval import Engine, wire
from ppe_eval.base.errors import InputError
from ppe_eval.trace.events import Event, ToolCall, Usage

each_format = pytest.mark.parametrize("format", wire.FORMATS)
PIXEL = "iVBORw0KGgo="
IMAGES = {
    "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}},
    "openai-chat": {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}},
    "openai-responses": {"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}", "detail": "auto"},
}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
DEFINITIONS = [
    {"name": "read", "description": "Read.", "input_schema": SCHEMA},
    {"name": "read", "description": "Read.", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}},
    {"type": "function", "name": "read", "description": "Read.", "parameters": SCHEMA},
    {"type": "function", "function": {"name": "read", "description": "Read.", "parameters": SCHEMA}},
]


def user(content):
    return {"role": "user", "content": content}


def step(id="a", name="read", arguments=None, result="x = 1"):
    call = ToolCall(id, name, {"path": "a.py"} if arguments is None else arguments)
    return [Event("assistant", calls=(call,)), Event("tool", result, call_id=id)]


def request(messages, format, **settings):
    engine = Engine("full", **settings)
    engine.add(messages)
    rendered = engine.request(format)
    assert wire.validate(rendered, format) == []
    json.dumps(rendered, ensure_ascii=False, allow_nan=False).encode()
    return rendered


def history(rendered):
    return rendered.get("messages") or rendered["input"]


def meaning(events):
    return [(event.role, event.text, [(call.name, call.arguments) for call in event.calls]) for event in events]


@each_format
@pytest.mark.parametrize("source", wire.FORMATS)
def test_a_history_means_the_same_in_every_format(source, format):
    events = [Event("user", "Read a.py"), *step(), Event("assistant", "It sets x."), Event("user", "Thanks")]
    given = history(request(events, source))
    assert meaning(wire.parse(history(request(given, format)))) == meaning(events)


@each_format
@pytest.mark.parametrize("source", wire.FORMATS)
def test_images_are_converted(source, format):
    [part] = history(request(user([IMAGES[source]]), format))[0]["content"]
    part.pop("cache_control", None)
    assert part == IMAGES[format]


def test_chat_shows_a_results_image_after_the_last_result_of_the_step():
    calls = [{"type": "tool_use", "id": id, "name": "look", "input": {}} for id in "ab"]
    results = [{"type": "tool_result", "tool_use_id": id, "content": [IMAGES["anthropic"]]} for id in "ab"]
    messages = request([user("Look"), {"role": "assistant", "content": calls}, user(results)], "openai-chat")[
        "messages"
    ]
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "tool", "user", "user"]
    assert messages[-1]["content"] == [IMAGES["openai-chat"]]


@each_format
def test_reasoning_goes_back_only_to_its_own_provider(format):
    thinking = {"type": "thinking", "thinking": "", "signature": "signed"}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    said = {"type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer", "status": "completed"}
    messages = [
        user("One"),
        {"role": "assistant", "content": [thinking, {"type": "text", "text": "1"}]},
        user("Two"),
        {"object": "response", "output": [reasoning, {**said, "content": [{"type": "output_text", "text": "2"}]}]},
        user("Three"),
    ]
    sent = json.dumps(request(messages, format))
    assert (json.dumps(thinking) in sent) == (format == "anthropic")
    assert (json.dumps(reasoning) in sent) == ("final_answer" in sent) == (format == "openai-responses")
    assert ("msg_1" in sent) == (format == "openai-responses")


@each_format
@pytest.mark.parametrize("arguments", ['{"path": "a', "*** Begin Patch\n+é", "[1, 2]"])
def test_arguments_that_are_no_json_object_are_kept(arguments, format):
    call = {"type": "function_call", "call_id": "a", "name": "edit", "arguments": arguments}
    [sent] = wire.parse(history(request([user("Go"), call], format)))[1].calls
    assert sent.arguments == (arguments if format == "openai-responses" else {"input": arguments})


def test_a_free_text_tool_gets_its_calls_back_as_free_text():
    call = {"type": "custom_tool_call", "call_id": "a", "name": "patch", "input": "*** Begin"}
    output = {"type": "custom_tool_call_output", "call_id": "a", "output": "Done"}
    tool = {"type": "custom", "name": "patch", "format": {"type": "text"}}
    rendered = request([user("Go"), call, output], "openai-responses", tools=[tool])
    assert (rendered["input"][1:], rendered["tools"]) == ([call, output], [tool])


@each_format
@pytest.mark.parametrize("definition", DEFINITIONS)
def test_tool_definitions_are_converted(definition, format):
    [tool] = request(user("Go"), format, tools=[definition])["tools"]
    assert wire.tool_spec(tool) == ("read", "Read.", SCHEMA)
    assert "annotations" not in tool


@each_format
def test_names_that_a_provider_refuses_are_changed_and_stay_distinct(format):
    names = ["fs.read", "fs/read", "fs_read", "x" * 70, "x" * 71]
    rendered = request([user("Go"), *step(name="fs.read")], format, tools=[{"name": name} for name in names])
    offered = [wire.tool_spec(tool)[0] for tool in rendered["tools"]]
    assert len(set(offered)) == len(names)
    assert wire.parse(history(rendered))[1].calls[0].name == offered[0]


@each_format
def test_a_providers_own_tool_is_offered_only_to_it(format):
    tools = [{"type": "web_search_20250305", "name": "web_search"}, {"type": "web_search"}]
    expected = {"anthropic": tools[:1], "openai-responses": tools[1:], "openai-chat": []}[format]
    assert [tool["type"] for tool in request(user("Go"), format, tools=tools).get("tools", [])] == [
        tool["type"] for tool in expected
    ]


def test_cache_breakpoints_are_at_the_prefix_and_the_end_and_never_the_callers():
    marked = {"type": "text", "text": "Go", "cache_control": {"type": "ephemeral"}}
    rendered = request([user([marked])] * 6, "anthropic", system="Be brief.", tools=DEFINITIONS[:1])
    assert json.dumps(rendered).count("cache_control") == 2
    assert "cache_control" in rendered["system"][0]
    assert "cache_control" in rendered["messages"][-1]["content"][-1]


def scramble(value):
    for inner in list(value.values() if isinstance(value, dict) else value):
        if isinstance(inner, dict | list):
            scramble(inner)
    value.clear()


@each_format
def test_changing_a_request_or_an_added_message_changes_no_other_request(format):
    call = {"type": "tool_use", "id": "a", "name": "read", "input": {"paths": [{"name": "a.py"}]}}
    messages = [user([copy.deepcopy(IMAGES["anthropic"])]), {"role": "assistant", "content": [call]}]
    engine = Engine("full", system="Be brief.", tools=DEFINITIONS[:1])
    engine.add(messages)
    scramble(messages)
    first, second = engine.request(format), engine.request(format)
    expected = copy.deepcopy(first)
    scramble(first)
    assert second == engine.request(format) == expected
    assert "a.py" in json.dumps(expected) and PIXEL in json.dumps(expected)


@each_format
def test_any_sequence_of_events_gives_a_valid_request(format):
    texts = ["", " \n", "text", "\udcb2", "名前"]
    ids = ["", "a", "a", "b|c", "b.c", "x" * 90, "\udcb2"]
    for seed in range(150):
        choose = random.Random(seed).choice
        events = []
        for _ in range(choose(range(9))):
            arguments = choose([{}, {"n": float("nan")}, {"t": "\udcb2"}, "free", ""])
            calls = tuple(ToolCall(choose(ids), choose(["", "a.b", "ok"]), arguments) for _ in range(choose(range(3))))
            thinking = {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": "x", "signature": choose("s ").strip()}],
            }
            kinds = [
                Event(choose(["user", "system"]), choose(texts)),
                Event("assistant", choose(texts), calls),
                Event("tool", choose(texts), call_id=choose(ids), is_error=choose([True, False])),
                {"role": choose(["user", "assistant"]), "content": [IMAGES[choose(wire.FORMATS)]]},
                {"role": choose(["user", "assistant"]), "content": [{"type": "novel", "x": 1}]},
                thinking,
                {"type": "reasoning", "id": "rs", "summary": []},
            ]
            events.append(choose(kinds))
        request(events, format, system=choose(texts))


@pytest.mark.parametrize(
    "reply",
    [
        {
            "role": "assistant",
            "content": [{"type": "text", "text": "Hi"}],
            "usage": {
                "input_tokens": 10,
                "cache_read_input_tokens": 80,
                "cache_creation_input_tokens": 10,
                "output_tokens": 5,
            },
        },
        {
            "choices": [{"message": {"role": "assistant", "content": "Hi"}}],
            "usage": {
                "prompt_tokens": 100,
                "completion_tokens": 5,
                "prompt_tokens_details": {"cached_tokens": 80, "cache_write_tokens": 10},
            },
        },
        {
            "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]}],
            "usage": {
                "input_tokens": 100,
                "output_tokens": 5,
                "input_tokens_details": {"cached_tokens": 80, "cache_write_tokens": 10},
            },
        },
    ],
)
def test_usage_is_normalised(reply):
    [event] = wire.parse(reply)
    assert (event.text, event.usage) == ("Hi", Usage(input=10, cache_read=80, cache_write=10, output=5))


def nested_in_itself():
    message = user([])
    message["content"].append(message)
    return message


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hello", "expected a dict"),
        (None, "expected a dict"),
        ({"content": "hello"}, "no `role`"),
        ({"role": "robot", "content": "x"}, "unknown role 'robot'"),
        ({"role": "user"}, "needs `content`"),
        (user(7), "`content`"),
        (user(["text"]), "must be an object"),
        (user([{"text": "x"}]), "`type`"),
        (user([{"type": "text", "text": 7}]), "`text`"),
        (user(b"bytes"), "bytes"),
        (user([{"type": "tool_use", "id": "a", "name": "f", "input": {}}]), "tool_use"),
        ({"role": "tool", "content": "x"}, "`tool_call_id`"),
        ({"role": "assistant", "tool_calls": [{"id": "a"}]}, "`function`"),
        ({"role": "assistant", "content": None, "function_call": {"name": "f"}}, "tool_calls"),
        ({"type": "function_call", "name": "f"}, "`call_id`"),
        ({"choices": []}, "no choices"),
        ({"choices": [{"delta": {"content": "x"}}]}, "chunk of a stream"),
        (nested_in_itself(), "holds itself"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        wire.parse(message)
