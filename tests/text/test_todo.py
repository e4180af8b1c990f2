import pytest

from ppe_eval.text.todo_tools import ToolList
from ppe_eval.trace.events import Event, ToolCall


def follow(*events):
    todo = ToolList()
    for event in events:
        todo.update(event)
    return todo


def states(*events):
    return [item.state for item in follow(*events).items.values()]


def call(name, id="c", **arguments):
    return Event("assistant", calls=(ToolCall(id, name, arguments),))


@pytest.mark.parametrize(
    "event",
    [
        call("TodoWrite", todos=[{"content": "a", "status": "completed"}, {"content": "b", "status": "in_progress"}]),
        call("update_plan", plan=[{"step": "a", "status": "completed"}, {"step": "b", "status": "in_progress"}]),
        call("task_tracker", task_list=[{"title": "a", "status": "done"}, {"title": "b", "status": "in_progress"}]),
        call("update_todo_list", todos="[x] a\n[-] b"),
        call("track_work", jobs=[{"task": "a", "done": True}, {"task": "b", "state": "in-progress"}]),
    ],
)
def test_a_tool_call_replaces_the_agents_list(event):
    todo = follow(call("TodoWrite", todos=[{"content": "old", "status": "pending"}]), event)
    assert [(item.text, item.state) for item in todo.items.values()] == [("a", "done"), ("b", "in progress")]


def test_tasks_are_updated_by_the_id_that_the_harness_gave():
    events = [
        call("TaskCreate", id="x", subject="Parse"),
        Event("tool", "Task #7 created successfully: Parse", call_id="x"),
        call("TaskCreate", id="y", subject="Render"),
        Event("tool", "Task #8 created successfully: Render", call_id="y"),
        call("TaskUpdate", taskId="8", status="completed"),
    ]
    assert [(item.text, item.state) for item in follow(*events).items.values()] == [
        ("Parse", "open"),
        ("Render", "done"),
    ]


def test_a_failed_call_changes_nothing():
    first = call("TodoWrite", todos=[{"content": "a", "status": "pending"}])
    failed = [call("TodoWrite", id="d", todos=[]), Event("tool", "invalid", call_id="d", is_error=True)]
    assert states(first, *failed) == ["open"]
