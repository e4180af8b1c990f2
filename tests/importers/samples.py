"""One made-up conversation, written in every format: a task, a call, its output, and an answer.

A list stands for a record a line, and a dict for one document. Where a format has usage, the first call took
100 tokens, 60 of them cached, and wrote 7.
"""

import json

from tests.importers.logs import AT, ClaudeLog, CodexLog

TASK, COMMAND, OUTPUT, ANSWER = "Tidy the café’s menu.", "ls -l", "menu.txt", "It is tidy."
ARGUMENTS = {"command": COMMAND}
_CHAT_CALL = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": json.dumps(ARGUMENTS)}}
_CHAT_USAGE = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}}
_USE = {"type": "tool_use", "id": "c1", "name": "bash", "input": ARGUMENTS}
_ITEM_CALL = {"type": "function_call", "call_id": "c1", "name": "bash", "arguments": json.dumps(ARGUMENTS)}


def text(words, kind="text"):
    return [{"type": kind, "text": words}]


def message(role, content, **fields):
    return {"role": role, "content": content, **fields}


def claude_code():
    return ClaudeLog().user(TASK).reply([_USE], tokens=(40, 7, 60)).result("c1", OUTPUT).reply(ANSWER, tokens=())


def codex():
    log = CodexLog().user(TASK).add("response_item", **_ITEM_CALL).tokens(100, 100, 60, 7)
    return log.item("function_call_output", call_id="c1", output=OUTPUT).message("assistant", ANSWER).tokens(230, 130)


def pi():
    call = {"type": "toolCall", "id": "c1", "name": "bash", "arguments": ARGUMENTS}
    messages = [
        message("user", text(TASK)),
        message("assistant", [call], usage={"input": 40, "cacheRead": 60, "output": 7}),
        message("toolResult", text(OUTPUT), toolCallId="c1"),
        message("assistant", text(ANSWER)),
    ]
    entries = [
        {"type": "message", "id": f"e{n}", "parentId": f"e{n - 1}" if n else None, "timestamp": AT, "message": item}
        for n, item in enumerate(messages)
    ]
    return [{"type": "session", "version": 3, "id": "p1", "cwd": "/menu"}, *entries]


def atif():
    step = {
        "source": "agent",
        "message": "",
        "tool_calls": [{"tool_call_id": "c1", "function_name": "bash", "arguments": ARGUMENTS}],
        "observation": {"results": [{"source_call_id": "c1", "content": OUTPUT}]},
        "metrics": {"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 7},
    }
    steps = [{"source": "user", "message": TASK}, step, {"source": "agent", "message": ANSWER}]
    return {"schema_version": "ATIF-v1.7", "session_id": "a1", "agent": {"name": "x"}, "steps": steps}


def openhands_v0():
    reply = message("assistant", None, tool_calls=[_CHAT_CALL])
    metadata = {"tool_call_id": "c1", "model_response": {"id": "r1", "choices": [{"message": reply}]}}
    metadata["model_response"]["usage"] = _CHAT_USAGE
    return [
        {"id": 1, "source": "user", "action": "message", "args": {"content": TASK}},
        {"id": 2, "source": "agent", "action": "run", "args": ARGUMENTS, "tool_call_metadata": metadata},
        {"id": 3, "source": "agent", "observation": "run", "cause": 2, "content": OUTPUT},
        {"id": 4, "source": "agent", "action": "message", "args": {"content": ANSWER}},
    ]


def openhands_v1():
    call = {"tool_name": "bash", "tool_call_id": "c1"}
    events = [
        ("MessageEvent", "user", {"llm_message": message("user", text(TASK))}),
        ("ActionEvent", "agent", {**call, "tool_call": _CHAT_CALL["function"], "llm_response_id": "r1"}),
        ("ObservationEvent", "environment", {**call, "observation": {"content": text(OUTPUT)}}),
        ("MessageEvent", "agent", {"llm_message": message("assistant", text(ANSWER))}),
    ]
    return [{"id": f"e{n}", "kind": kind, "source": source, **rest} for n, (kind, source, rest) in enumerate(events)]


def gemini_cli():
    result = [{"functionResponse": {"id": "c1", "name": "bash", "response": {"output": OUTPUT}}}]
    calls = [{"id": "c1", "name": "bash", "args": ARGUMENTS, "status": "success", "result": result}]
    tokens = {"input": 100, "cached": 60, "output": 5, "thoughts": 2}
    messages = [
        {"id": "m1", "type": "user", "content": [{"text": TASK}]},
        {"id": "m2", "type": "gemini", "content": "", "toolCalls": calls, "tokens": tokens},
        {"id": "m3", "type": "gemini", "content": ANSWER},
    ]
    return {"sessionId": "g1", "projectHash": "abc", "messages": messages}


def gemini_cli_lines():
    header = gemini_cli()
    messages = header.pop("messages")
    return [header, *messages]


def qwen_code():
    call = {"functionCall": {"id": "c1", "name": "bash", "args": ARGUMENTS}}
    result = {"functionResponse": {"id": "c1", "name": "bash", "response": {"output": OUTPUT}}}
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 7}
    log = ClaudeLog("q1").add("user", message={"role": "user", "parts": [{"text": TASK}]})
    log.add("assistant", message={"role": "model", "parts": [call]}, usageMetadata=usage)
    log.add("tool_result", message={"role": "user", "parts": [result]})
    return log.add("assistant", message={"role": "model", "parts": [{"text": ANSWER}]})


def copilot_cli():
    usage = {"apiCallId": "r1", "inputTokens": 100, "cacheReadTokens": 60, "outputTokens": 7}
    requests = [{"toolCallId": "c1", "name": "bash", "arguments": ARGUMENTS}]
    events = [
        ("session.start", {"sessionId": "k1", "context": {"cwd": "/menu"}}),
        ("user.message", {"content": TASK}),
        ("session.usage_record", {"usage": usage}),
        ("assistant.message", {"messageId": "m1", "apiCallId": "r1", "content": "", "toolRequests": requests}),
        ("tool.execution_complete", {"toolCallId": "c1", "success": True, "result": {"content": OUTPUT}}),
        ("assistant.message", {"messageId": "m2", "content": ANSWER}),
    ]
    return [{"type": kind, "data": data, "id": f"e{n}", "timestamp": AT} for n, (kind, data) in enumerate(events)]


def cursor():
    asked = f"<timestamp>Monday</timestamp>\n<user_query>\n{TASK}\n</user_query>"
    said = [("user", text(asked)), ("assistant", [{"type": "tool_use", "name": "Shell", "input": ARGUMENTS}])]
    records = [{"role": role, "message": {"content": parts}} for role, parts in [*said, ("assistant", text(ANSWER))]]
    return [*records, {"type": "turn_ended", "status": "success"}]


def codex_exec():
    command = {"id": "item_0", "type": "command_execution", **ARGUMENTS}
    return [
        {"type": "thread.started", "thread_id": "t1"},
        {"type": "item.started", "item": command},
        {"type": "item.completed", "item": {**command, "aggregated_output": OUTPUT, "status": "completed"}},
        {"type": "item.completed", "item": {"id": "item_1", "type": "agent_message", "text": ANSWER}},
        {"type": "turn.completed", "usage": {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 7}},
    ]


def opencode_2():
    state = {"status": "completed", "input": ARGUMENTS, "content": text(OUTPUT)}
    call = {"type": "tool", "id": "c1", "name": "bash", "state": state}
    tokens = {"input": 40, "output": 5, "reasoning": 2, "cache": {"read": 60, "write": 0}}
    messages = [
        {"id": "m1", "type": "user", "text": TASK},
        {"id": "m2", "type": "assistant", "model": {"id": "x"}, "tokens": tokens, "content": [call]},
        {"id": "m3", "type": "assistant", "content": text(ANSWER)},
    ]
    return {"info": {"id": "ses_2", "location": {"directory": "/menu"}}, "messages": messages}


def opencode():
    state = {"status": "completed", "input": ARGUMENTS, "output": OUTPUT}
    tokens = {"input": 40, "output": 7, "cache": {"read": 60}}
    call = {"type": "tool", "tool": "bash", "callID": "c1", "state": state}
    messages = [
        {"info": {"id": "m1", "role": "user", "summary": {"diffs": []}}, "parts": text(TASK)},
        {"info": {"id": "m2", "role": "assistant", "tokens": tokens}, "parts": [{"type": "step-start"}, call]},
        {"info": {"id": "m3", "role": "assistant"}, "parts": text(ANSWER)},
    ]
    return {"info": {"id": "ses_1"}, "messages": messages}


def inspect():
    messages = [
        message("user", "attachment://a1"),
        message("assistant", "", id="m2", tool_calls=[{"id": "c1", "function": "bash", "arguments": ARGUMENTS}]),
        message("tool", OUTPUT, tool_call_id="c1"),
        message("assistant", ANSWER, id="m3"),
    ]
    usage = {"input_tokens": 40, "input_tokens_cache_read": 60, "output_tokens": 7, "total_tokens": 107}
    events = [{"event": "model", "timestamp": AT, "output": {"choices": [{"message": messages[1]}], "usage": usage}}]
    sample = {"id": 1, "epoch": 1, "messages": messages, "events": events, "attachments": {"a1": TASK}}
    return {"version": 2, "eval": {"task": "menu"}, "samples": [sample]}


def otel():
    turns = [
        {"role": "user", "parts": [{"type": "text", "content": TASK}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "bash", "arguments": ARGUMENTS}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": OUTPUT}]},
        {"role": "assistant", "parts": [{"type": "text", "content": ANSWER}]},
    ]

    def span(n, **usage):
        values = {f"gen_ai.usage.{name}": {"intValue": str(count)} for name, count in usage.items()}
        values["gen_ai.input.messages"] = {"stringValue": json.dumps(turns[:n])}
        values["gen_ai.output.messages"] = {"stringValue": json.dumps([turns[n]])}
        attributes = [{"key": key, "value": value} for key, value in values.items()]
        return {"traceId": "t1", "startTimeUnixNano": f"177000000{n}000000000", "attributes": attributes}

    spans = [span(3), span(1, input_tokens=100, cache_read_input_tokens=60, output_tokens=7)]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def swe_chat():
    rows = [
        message("user", TASK, turn_type="user_prompt"),
        message("tool_use", "", tool_name="bash", tool_call_id="c1", tool_input_json=json.dumps(ARGUMENTS)),
        message("tool_result", OUTPUT, tool_call_id="c1"),
        message("assistant", ANSWER),
    ]
    return [{"session_id": "w1", "turn_number": n, **row} for n, row in enumerate(rows)]


def mini_swe_agent():
    messages = [
        message("user", TASK),
        message("assistant", f"```bash\n{COMMAND}\n```", extra={"response": {"usage": _CHAT_USAGE}}),
        message("user", OUTPUT),
        message("assistant", ANSWER),
        message("exit", "a patch"),
    ]
    return {"trajectory_format": "mini-swe-agent-1", "messages": messages}


def swe_agent():
    action = message("assistant", f"```\n{COMMAND}\n```", thought="", action=COMMAND)
    history = [message("user", TASK), action, message("user", OUTPUT), message("assistant", ANSWER)]
    return {"trajectory": [{"action": COMMAND}], "history": history, "info": {}}


def cline():
    return [
        message("user", text(f"<task>\n{TASK}\n</task>") + text("<environment_details>x</environment_details>")),
        message("assistant", text(f"<execute_command>\n<command>{COMMAND}</command>\n</execute_command>")),
        message("user", text("[execute_command for 'ls'] Result:") + text(OUTPUT)),
        message("assistant", text(ANSWER)),
    ]


def openai_responses():
    return [
        message("user", text(TASK, "input_text"), type="message"),
        {"type": "reasoning", "summary": []},
        _ITEM_CALL,
        {"type": "function_call_output", "call_id": "c1", "output": OUTPUT},
        message("assistant", text(ANSWER, "output_text"), type="message"),
    ]


def anthropic_messages():
    usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 7}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": text(OUTPUT)}
    messages = [message("user", TASK), message("assistant", [_USE], usage=usage), message("user", [result])]
    return {"system": "Be brief.", "messages": [*messages, message("assistant", ANSWER)]}


def openai_chat():
    return [
        message("system", "Be brief."),
        message("user", TASK),
        message("assistant", None, tool_calls=[_CHAT_CALL]),
        message("tool", OUTPUT, tool_call_id="c1"),
        message("assistant", ANSWER),
    ]


def openai_chat_requests():
    *history, answer = openai_chat()
    first = {"choices": [{"message": history[2]}], "usage": _CHAT_USAGE}
    return [
        {"request": {"messages": history[:2]}, "response": {"error": "overloaded"}},
        {"request": {"messages": history[:2]}, "response": first},
        {"request": {"messages": history}, "response": {"choices": [{"message": answer}]}},
    ]


# Each builder, with its format and whether it records usage.
SAMPLES = {
    claude_code: ("claude-code", True),
    codex: ("codex", True),
    pi: ("pi", True),
    atif: ("atif", True),
    openhands_v0: ("openhands", True),
    openhands_v1: ("openhands", False),
    gemini_cli: ("gemini-cli", True),
    gemini_cli_lines: ("gemini-cli", True),
    opencode: ("opencode", True),
    opencode_2: ("opencode", True),
    qwen_code: ("qwen-code", True),
    copilot_cli: ("copilot-cli", True),
    inspect: ("inspect", True),
    otel: ("otel", True),
    swe_chat: ("swe-chat", False),
    mini_swe_agent: ("mini-swe-agent", True),
    swe_agent: ("swe-agent", False),
    cline: ("cline", False),
    openai_responses: ("openai-responses", False),
    anthropic_messages: ("anthropic-messages", True),
    openai_chat: ("openai-chat", False),
    openai_chat_requests: ("openai-chat", True),
}
# These formats leave out a part of the conversation.
PARTIAL_SAMPLES = {cursor: "cursor", codex_exec: "codex-exec"}
