"""A long stream of real steps, as the OpenAI Chat messages that a live agent would hand over."""

import json
from itertools import cycle, islice

from benchmarks.split import real_logs
from ppe_eval import importers

SYSTEM = "You are a coding agent. Work in the user's repository until the request is done."


def real_steps(count):
    """For each of `count` model calls, the messages that arrived since the call before.

    The held-out sessions run end to end, and start again if they run out. Every call has its result, as peers need.
    """
    traces = (trace for log in cycle(real_logs("held-out")) for trace in importers.load(log))
    return islice(steps_of(trace for trace in traces if not trace.is_subagent), count)


def steps_of(traces):
    arrived, steps = [], 0
    for trace in traces:
        results = {event.call_id: event.text for event in trace.events if event.role == "tool"}
        for event in trace.events:
            if event.role == "user" and event.is_human and event.text.strip():
                arrived.append({"role": "user", "content": event.text})
            elif event.role == "assistant" and arrived and (event.calls or event.text.strip()):
                yield arrived
                steps += 1
                arrived = _step(event, results, steps)


def _step(event, results, step):
    calls = {f"call_{step}_{n}": call for n, call in enumerate(event.calls)}
    reply = {"role": "assistant", "content": event.text}
    if calls:
        reply["tool_calls"] = [
            {
                "id": id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments_object)},
            }
            for id, call in calls.items()
        ]
    return [
        reply,
        *({"role": "tool", "tool_call_id": id, "content": results.get(call.id, "")} for id, call in calls.items()),
    ]
