"""The `handover` suite, with and without questions and a model."""

import json
import re
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Compaction
from tests.replay.logs import cells_of, noise, rows_of, step, strategies, write_log

PORT, QUEUE = "The staging port is 7431.", "The queue is called heron-low."


def builds(name, count):
    random = Random(name)
    return [event for n in range(count) for event in step(f"{name}{n}", "Bash", {"command": "make"}, noise(random))]


FIRST_TURN = [Event("user", PORT), Event("assistant", thinking="Hm."), *builds("a", 10), Event("assistant", "Built.")]
HISTORY = [*FIRST_TURN, Event("user", "Go on."), *builds("b", 1), Event("assistant", QUEUE)]
CUT = len(HISTORY)
EVENTS = [*HISTORY, Event("user", "Next, then."), *builds("c", 10), Event("assistant", "Done.")]


def question(name, answer, evidence, **fields):
    row = {"id": name, "session": "s.jsonl.gz", "cut": CUT, "kind": name, "question": f"Which {name}?"}
    return row | {"answer": answer, "evidence": evidence} | fields


QUESTIONS = [
    question("port", "7431", [["never said"], ["staging  port", "is\n7431"]]),
    question("queue", "heron-low", [["heron-low"]]),
]


@pytest.fixture
def handover(run):
    def call(*arguments, questions=QUESTIONS, **options):
        if not Path("logs").exists():
            summary = Compaction(CUT, "Staging listens on 7431.")
            write_log("logs/s.jsonl", EVENTS, compactions=(summary,))
        Path("q.jsonl").write_text("".join(json.dumps(row) + "\n" for row in questions or ()))
        given = ["--questions", "q.jsonl"] if questions else []
        return run(*given, *arguments, suite="handover", **options)

    return call


def by(cell, breakdown):
    return {part["key"]: (part["probes_passed"], part["probes"]) for part in cell["by"].get(breakdown, [])}


def model(seen):
    """Answers from what it is shown, grades by the reference, and writes two good questions and an invented one."""
    if seen.question.startswith("Grade"):
        items = [json.loads(line) for line in seen.question.splitlines() if line.startswith('{"number"')]
        grades = {True: "full", False: "unknown"}
        return json.dumps({item["number"]: grades[item["reference"] in item["answer"]] for item in items})
    if "Write 2 questions" in seen.question:
        rows = [("port", "7431", PORT), ("queue", "heron-low", QUEUE), ("moon", "blue", "The moon is quite blue.")]
        return json.dumps({"questions": [question(*row[:2], [[row[2]]], kind="exact") for row in rows]})
    known = " ".join(re.findall("7431|heron-low", seen.question)) or "I don't know"
    return f"```json\n{json.dumps({1: known, 2: known})}\n```"


def test_evidence_is_looked_for_at_the_cut_itself_and_at_later_steps(handover):
    results = handover(*strategies("full", "none", "recorded"))
    full, none, recorded = results["cells"]
    assert by(full, "when") == {"at the cut": (2, 2), "later": (4, 4)}
    assert by(none, "when") == {"at the cut": (1, 2), "later": (0, 4)}  # the next message had not yet been typed
    assert by(none, "kind") == {"port": (0, 3), "queue": (1, 3)}
    assert (recorded["probes"], recorded["unknown_sessions"]) == (0, 1)
    assert any("lower bound" in note for note in results["notes"])


def test_a_failure_is_shown_by_its_own_command(handover, cli_json):
    failure = handover("--strategy", "window")["cells"][0]["failures"][0]
    lost = [probe for probe in cli_json(*failure["show"].split()[1:])["probes"] if probe["lost_here"]]
    assert {probe["text"] for probe in lost} == {failure["text"]} == {"Which port?"}


def test_a_cut_counts_the_events_of_the_whole_log_across_a_clear(handover):
    write_log("logs/s.jsonl", [*builds("old", 2), *EVENTS], clears=(4,))
    [none] = handover("--strategy", "none", questions=[row | {"cut": CUT + 4} for row in QUESTIONS])["cells"]
    assert by(none, "when")["at the cut"] == (1, 2)


def test_questions_that_cannot_be_scored_are_said_to_be_so(handover):
    extra = [question("moon", "blue", [["the moon"]]), question("far", "x", [["x"]], session="other.jsonl")]
    results = handover("--strategy", "full", questions=QUESTIONS + extra)
    [full] = results["cells"]
    assert full["rate"] == 1 and by(full, "kind")["evidence not in the log"] == (0, 1)
    assert any("1 of the 4 questions" in note for note in results["notes"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cut": 999}, "has a cut of 999"),
        ({"cut": -1}, "question 1: cut"),
        ({"evidence": [[" "]]}, "question 1: evidence.0.0"),
        ({"evidence": "7431"}, "question 1: evidence"),
        ({"session": "t.jsonl"}, "pass t.jsonl with --traces"),
        ({"session": "s.jsonl"}, "could be about 2 sessions"),
    ],
)
def test_a_faulty_question_is_named(cli, change, message):
    write_log("logs/a/s.jsonl", EVENTS)
    write_log("logs/b/s.jsonl", builds("other", 2))
    Path("q.jsonl").write_text(json.dumps(QUESTIONS[0] | {"session": "a/s.jsonl"} | change))
    arguments = ["--suite", "handover", "--traces", "logs", "--questions", "q.jsonl", "--jobs", 1]
    assert message in cli("run", *arguments, exit_code=2).stderr


def test_a_model_answers_in_one_request_and_a_blind_judge_grades(handover, fake_server):
    server = fake_server(model)
    cells = cells_of(handover(*strategies("full", "window", "recorded"), *server.options()))
    assert by(cells["full"], "grade") == {"full": (2, 2)}
    assert by(cells["window"], "kind") == {"port": (0, 1), "queue": (1, 1)}
    assert by(cells["recorded"], "kind") == {"port": (1, 1), "queue": (0, 1)}  # from the summary's other words
    assert by(cells["recorded"], "grade") == {"full": (1, 1), "unknown": (0, 1)}
    judged = [seen.text for seen in server.seen if seen.question.startswith("Grade")]
    assert (len(server.seen), len(judged)) == (6, 3)
    assert not any(re.search("window|recorded|make", text) for text in judged)
    assert not any(seen.tools or "Next, then." in seen.text for seen in server.seen)


def test_another_model_can_judge_and_a_dry_run_counts_its_calls(handover, fake_server):
    server = fake_server(model)
    arguments = [*strategies("full", "window"), *server.options(), "--judge", "openai-chat/strict"]
    assert handover(*arguments, "--dry-run")["calls"] == 4
    handover(*arguments)
    assert sorted(seen.model for seen in server.seen if seen.question.startswith("Grade")) == ["strict"] * 2


@pytest.mark.parametrize("reply", ["No idea.", '{"1": "7431"}'])
def test_an_unreadable_reply_is_an_error_and_not_a_failure(handover, fake_server, reply):
    server = fake_server(lambda seen: model(seen) if PORT in seen.text or "Grade" in seen.text else reply)
    full, window = handover(*strategies("full", "window"), *server.options())["cells"]
    assert (full["probes_passed"], window["probes"], window["errors"]) == (2, 0, 2)


def test_a_model_writes_questions_which_are_checked_and_saved(handover, run, fake_server):
    server = fake_server(model)
    assert handover("--strategy", "full", *server.options(), "--dry-run", questions=None)["calls"] == 3
    results = handover("--strategy", "full", *server.options(), "--out", "out", questions=None)
    assert (results["cells"][0]["probes_passed"], len(server.seen)) == (2, 3)
    assert any("1 of the 3 questions written" in note for note in results["notes"])
    [none] = run("--questions", "out/written-questions.jsonl", "--strategy", "none", suite="handover")["cells"]
    assert by(none, "when")["at the cut"] == (0, 2)


def test_through_files_each_pass_writes_every_request_that_it_can(handover, cli):
    write_log("logs/s.jsonl", EVENTS)
    arguments = ["--budget", 2000, *strategies("full", "none"), "--model", "files/ask", "--out", "out"]
    common = ["--suite", "handover", "--traces", "logs", "--budget", 1000]
    for waiting in ("1 request in ask", "2 requests in ask", "2 requests in ask"):  # to write, to answer, to grade
        assert waiting in cli("run", *common, *arguments, exit_code=4).stderr
        assert not Path("out/results.json").exists()
        for prompt in Path("ask/requests").glob("*.prompt.txt"):
            text = prompt.read_text().split(" user\n", 1)[1]
            Path(str(prompt).replace("prompt", "answer")).write_text(model(SimpleNamespace(question=text)))
    cells = handover(*arguments, questions=None)["cells"]
    assert [(cell["probes_passed"], cell["probes"]) for cell in cells] == [(2, 2), (0, 2)] * 2


def test_without_questions_the_probes_are_what_was_typed_replied_planned_and_given(handover):
    asked = "Shall I move the invoices to the new table?"
    plan = "First copy the invoices across.\nThen drop the table that they left."
    opening = [
        Event("user", "The working folder is /srv/billing.", origin="injected"),
        Event("user", "Have a look at the billing code."),
        *step("plan", "ExitPlanMode", {"plan": plan}, "Approved."),
        *step("other", "ExitPlanMode", {"plan": plan.replace("invoices", "refunds")}, "No."),
        Event("assistant", asked),
        Event("user", "yes"),
        Event("assistant", "Moved."),
    ]
    opening[5] = Event("tool", "No.", call_id="call-other", is_error=True)
    write_log("logs/s.jsonl", [*opening, Event("user", "Build."), *builds("a", 60)])
    full, none = handover(*strategies("full", "none"), "--out", "out", questions=None, budget="32k")["cells"]
    assert full["rate"] == 1 and by(full, "kind").keys() == {"typed", "reply", "plan", "setup"}
    missed = {row["text"] for row in rows_of("out") if row["outcome"] == "fail"}
    assert {f"{asked}\nyes", asked, "The working folder is /srv/billing.", *plan.split("\n")} <= missed
    assert none["rate"] < 0.2 and not any("refunds" in text for text in missed)


def test_the_whole_history_holds_the_evidence_for_every_real_question(run, shared):
    questions = shared / "data" / "handover" / "questions.jsonl"
    arguments = ["--questions", questions, *strategies("full", "none")]
    full, none = run(*arguments, suite="handover", traces=shared / "sessions", budget="32k")["cells"]
    assert by(full, "when")["at the cut"] == (288, 288)
    assert full["rate"] == 1 and none["rate"] < 0.25
