"""File text that a strategy brings back, against the next real read of that file."""

import pytest

from ppe_eval.replay.probes import ProbedRequest
from ppe_eval.replay.suites.reloads import ReloadChecker
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, Prompt
from tests.replay.logs import step, strategies, write_log

OLD = [f"total_{n} = price_of_item({n}) * count_of_item({n})" for n in range(30)]
NEW = [*OLD[:10], "total_10 = free_of_charge()", *OLD[11:]]
EDIT = {"file_path": "/repo/src/cart.py", "old_string": "price_of_item(10) * count_of_item(10)"}
EDIT["new_string"] = "free_of_charge()"
PATCH = f"*** Begin Patch\n*** Update File: src/cart.py\n@@\n {OLD[9]}\n-{OLD[10]}\n+{NEW[10]}\n*** End Patch"


def read(number, lines, **window):
    listing = "\n".join(f"{n:>6}→{line}" for n, line in enumerate(lines, 1))
    note = "\n<system-reminder>\nOne.\nTwo.\n</system-reminder>"
    return step(number, "Read", {"file_path": "/repo/src/cart.py", **window}, listing + note)


def shell_read(number, lines):
    echo = f"Command: /bin/zsh -lc \"sed -n '1,{number}00p' /home/someone/projects/repo/src/cart.py\"\n"
    output = echo + "Exit code: 0\nWall time: 0.1 seconds\nOutput:\n" + "\n".join(lines)
    return step(number, "exec_command", {"cmd": "sed -n '1,200p' src/cart.py", "workdir": "/repo"}, output)


def note(*lines, heading="[src/cart.py as seen at e2]"):
    return [Message(Event("user", "\n".join([heading, *lines])), "files")]


def verdicts(messages, last_read, between=(), visible=False):
    events = [Event("user", "Go."), *read(1, OLD), *between, *last_read]
    shown = [Message(event, event.role, ref) for ref, event in enumerate(between, 3) if visible]
    request = ProbedRequest(Prompt("", (), [*messages, *shown], 0, 0), position=len(events) - 2)
    checker, checked = ReloadChecker(events, "/repo"), set()
    found = [probe.score(request) for probe in checker.probes(request, checked)]
    assert not checker.probes(request, checked)
    return found


@pytest.mark.parametrize("heading", ["[src/cart.py as seen at e2]", "# /repo/src/cart.py", '<file path="cart.py">'])
@pytest.mark.parametrize("reading", [read, shell_read])
def test_each_passage_is_judged_under_any_heading(heading, reading):
    shown = note(*OLD[:4], "...", *OLD[8:13], heading=heading)
    assert verdicts(shown, reading(2, OLD)) == ["verbatim", "verbatim"]
    assert verdicts(shown, reading(2, NEW)) == ["verbatim", "stale"]


def test_lines_shown_as_neighbours_must_be_neighbours():
    assert verdicts(note(*OLD[:4], *OLD[8:13]), read(2, OLD)) == ["stale"]


def test_text_under_the_name_of_another_file_is_not_judged():
    assert verdicts(note(*OLD, heading="# src/other.py"), read(2, NEW)) == []


def test_a_read_of_a_part_judges_only_what_it_overlaps():
    assert verdicts(note(*OLD[:12]), read(2, NEW[15:], offset=16)) == []
    assert verdicts(note(*OLD[:25]), read(2, NEW[11:], offset=12)) == ["verbatim"]
    assert verdicts(note(*OLD[:25]), read(2, NEW[5:], offset=6)) == ["stale"]


@pytest.mark.parametrize(
    "call", [("Edit", EDIT), ("apply_patch", PATCH), ("Bash", {"command": "sed -i s/a/b/ cart.py"})]
)
def test_a_change_by_an_edit_that_the_model_can_see_does_not_mislead(call):
    edit = step("edit", *call, "ok")
    assert verdicts(note(*OLD), read(2, NEW), edit, visible=True) == ["verbatim"]
    assert verdicts(note(*OLD), read(2, NEW), edit, visible=False) == ["stale"]


def test_a_visible_edit_excuses_nothing_else():
    edit = step("edit", "Edit", EDIT, "ok")
    assert verdicts(note(*OLD), read(2, [*NEW[:20], *NEW[21:]]), edit, visible=True) == ["stale"]
    assert verdicts(note(*NEW), read(2, OLD), edit, visible=True) == ["stale"]  # it never took effect


def test_what_is_left_of_a_result_in_its_place_is_history_unless_the_strategy_calls_it_files():
    call, result = read(1, OLD)
    for layer, expected in (("masked", []), ("files", ["stale"])):
        kept = [Message(call, "assistant", 1), Message(result.with_text("\n".join(OLD[:15])), layer, 2)]
        assert verdicts(kept, read(2, NEW)) == expected


def test_a_run_reports_it_for_a_plug_in_and_apart_from_the_score(run, tmp_path):
    reload = "\n".join(["Reloaded src/cart.py:", *OLD])
    kept = f"[messages[0], {{'role': 'user', 'content': {reload!r}}}, *messages[-2:]]"
    code = f"def keep(messages):\n    return {kept} if len(messages) > 4 else messages\n"
    (tmp_path / "reloading.py").write_text(code)
    builds = [event for n in range(9) for event in step(f"b{n}", "Bash", {"command": "make"}, "built it all " * 150)]
    write_log("logs/s.jsonl", [Event("user", "Go."), *read(1, OLD), *builds, *read(2, NEW)], cwd="/repo")
    mine, window = run(*strategies("reloading.py:keep", "window"), budget=2000)["cells"]
    assert [mine["misleading"][key] for key in ("checked", "contradicted", "share")] == [1, 1, 1]
    assert mine["probes"] == window["probes"] and window["misleading"]["share"] is None


@pytest.mark.parametrize(("ref", "expected"), [(4, []), (8, ["stale"])])
def test_results_merged_in_their_own_place_are_history_but_not_once_they_are_moved(ref, expected):
    listing, last = (step(name, "Bash", {"command": "ls"}, "src") for name in ("first", "last"))
    between = [*listing, *read(3, OLD), *last]
    merged = Message(Event("tool", "\n".join(["src", "[Read src/cart.py]", *OLD[8:13]])), "masked", ref)
    following = Message(between[4], "assistant", 7)
    assert verdicts([merged, following], read(2, NEW), between) == expected
