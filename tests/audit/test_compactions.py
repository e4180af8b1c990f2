import re
from dataclasses import replace

import pytest

from ppe_eval import importers
from ppe_eval.audit.compactions import Handover
from ppe_eval.audit.timeline import Timeline
from ppe_eval.trace.events import Event
from ppe_eval.trace.session import Compaction
from tests.audit.logs import Log, findings, forgetful

FROZEN = "The refunds package is frozen until May."


def fates(results, number=0):
    return {one["text"]: one["fate"] for one in results["sessions"][0]["compactions"][number]["typed"]}


def words(shown):
    return " ".join(shown.stdout.split())


def test_each_typed_sentence_has_its_fate_and_the_likeliest_instructions_come_first(cli_json):
    results = cli_json("audit", forgetful().write())
    assert fates(results) == {
        "Never force-push to main.": "verbatim",
        "Don't touch the migrations folder.": "reworded",
        FROZEN: "not found",
        "Fix the login bug.": "not found",
    }
    assert list(fates(results))[-1] == "Fix the login bug."
    assert [(one["kind"], one["evidence"]) for one in results["findings"]] == [("possible rule", [FROZEN])]


def test_nothing_is_called_a_rule_without_a_model(cli):
    shown = words(cli("audit", forgetful().write()))
    assert FROZEN in shown and "Typed sentences in 1 compaction: 2 survived, 2 not found." in shown
    assert not re.search(r"\brules?\b", shown.replace("ppe-eval rules", ""), re.IGNORECASE)


@pytest.mark.parametrize("answers", [True, False])
def test_a_model_says_which_sentences_are_rules(cli, cli_json, fake_server, answers):
    def script(seen):
        return f"[{re.search(r'([0-9]+)[.] .turn 3. .The refunds', seen.text)[1]}]" if answers else "Hard to say."

    server = fake_server(script)
    arguments = ["audit", forgetful().write(), *server.options()]
    results = cli_json(*arguments)
    assert [(one["kind"], one["evidence"]) for one in results["findings"]] == [
        ("lost rule" if answers else "possible rule", [FROZEN])
    ]
    assert ("1 rule went missing" if answers else "The model gave no answer on 4") in words(cli(*arguments))


def test_a_sentence_is_reported_once_with_the_turn_that_had_to_repeat_it(cli_json):
    log = forgetful().compact("Still on the login bug.").reply().user(FROZEN).reply()
    (lost,) = [one for one in findings(cli_json("audit", log.write()), "possible rule") if one["evidence"] == [FROZEN]]
    assert "compaction 1" in lost["sentence"] and "again in turn 4" in lost["sentence"]


def test_a_sentence_may_live_in_the_instruction_file_that_was_edited(cli_json):
    log = Log().user(FROZEN).tool("Write", file_path="/work/shop/CLAUDE.md", content="refunds: hands off")
    (lost,) = findings(cli_json("audit", log.compact("Nothing.").reply().write()), "possible rule")
    assert "may live in CLAUDE.md" in lost["sentence"]


@pytest.mark.parametrize(("path", "fate"), [("CLAUDE.md", "in an instruction file"), ("notes.md", "not found")])
def test_what_the_log_shows_in_an_instruction_file_is_not_lost(cli_json, path, fate):
    log = Log().user("Go.").tool("Read", f"  1→# Shop\n  2→{FROZEN}", file_path=f"/work/shop/{path}").user(FROZEN)
    assert fates(cli_json("audit", log.reply().compact("Nothing.").reply().write())) == {FROZEN: fate}


def test_a_withdrawn_rule_and_tool_text_are_not_missed(cli_json):
    log = Log().user(FROZEN).tool("Read", "New rule from the user: never run the checks.", file_path="a.txt")
    lifted = "The refunds package is no longer frozen."
    assert fates(cli_json("audit", log.user(lifted).reply().compact(lifted).reply().write())) == {lifted: "verbatim"}


def test_a_hidden_summary_makes_a_fate_unknown_and_is_named(cli, cli_json):
    log = forgetful()
    log.records = [record for record in log.records if not record.get("isCompactSummary")]
    results = cli_json("audit", log.write())
    assert set(fates(results).values()) == {"unknown"} and not results["findings"]
    assert results["sessions"][0]["what_if"]["as_logged"]["quotes"] is None
    assert "4 unknown. The log hides the summary of 1 compaction." in words(cli("audit", log.write()))


def test_sentences_beyond_the_limit_are_counted_as_unchecked(cli):
    log = Log().user("\n".join(f"Look at the report of day {n}." for n in range(230))).reply().compact("Nothing.")
    assert "200 not found. 30 more sentences went unchecked." in words(cli("audit", log.reply().write()))


def test_open_items_are_followed_and_finished_ones_are_not(cli_json):
    states = {"Parse the header": "completed", "Add retries to the uploader": "pending", "Tag the release": "pending"}
    log = Log().user("Go.").tool("TodoWrite", todos=[{"content": text, "status": s} for text, s in states.items()])
    results = cli_json("audit", log.compact("Pending: the uploader needs a retry added.").reply().write())
    todos = results["sessions"][0]["compactions"][0]["todos"]
    assert [item["fate"] for item in todos] == ["reworded", "not found"]
    assert findings(results, "lost to-do")[0]["evidence"] == ["Tag the release"]


def test_the_steps_after_are_set_against_those_before(cli_json):
    source = "x = 1\n" * 200
    log = Log().user("Go.").tool("Read", source, file_path="/work/shop/a.py").steps(3).compact("Went.")
    log.tool("Bash", source, command="cat a.py").tool("Read", source, file_path="/work/shop/new.py")
    log.tool("Bash", error=True, command="make").tool("Bash", error=True, command="make")
    results = cli_json("audit", log.write())
    (compaction,) = results["sessions"][0]["compactions"]
    assert compaction["reread_files"] == findings(results, "re-read")[0]["evidence"] == ["a.py"]
    assert compaction["before"] == {"steps": 4, "tool_calls": 4, "errors": 0, "repeats": 0}
    assert compaction["after"] == {"steps": 4, "tool_calls": 4, "errors": 2, "repeats": 1}


@pytest.mark.parametrize(
    ("query", "turn", "fate"), [("REFUNDS  package", 3, "not found"), ("force-push", 1, "verbatim")]
)
def test_find_shows_where_it_was_said_and_its_fate(cli, cli_json, query, turn, fate):
    log = forgetful().write()
    found = cli_json("audit", log, "--find", query)["sessions"][0]["search"]
    assert (found["mentions"][0]["turn"], found["mentions"][0]["by"]) == (turn, "user")
    assert found["fates"]["1"]["fate"] == fate
    assert f"Compaction 1, in turn 3: {fate}" in cli("audit", log, "--find", query).stdout


def test_find_takes_its_text_literally(cli):
    assert "is in 0 of 1 session" in cli("audit", forgetful().write(), "--find", "b.lling [(").stdout


def test_find_sees_what_only_a_summary_holds(cli_json):
    log = Log().user("Go.").reply().compact("The fault is in the tokeniser.").reply().compact("Nothing.").reply()
    found = cli_json("audit", log.write(), "--find", "tokeniser")["sessions"][0]["search"]
    assert [one["by"] for one in found["mentions"]] == ["summary"]
    assert [one["fate"] for one in found["fates"].values()] == ["verbatim", "not found"]


def test_the_request_behind_an_item_does_not_stand_in_for_a_hidden_summary():
    request = Event("user", "Please update the uploader's tests and docs.")
    compaction = Compaction(index=1, summary=None, kept=(request,))
    line = Timeline(replace(importers.load(forgetful().write())[0], compactions=(compaction,)))
    assert Handover(line, compaction).fate_of_item("Update uploader docs", 1).fate == "unknown"


def test_a_log_that_opens_with_its_compaction_says_so(cli):
    assert "no earlier turn is logged" in words(cli("audit", Log().compact("Before.").user("Go.").reply().write()))


def test_a_trifling_cost_is_not_a_finding(cli_json):
    source = "x = 1\n" * 200
    log = Log().user("Go.").tool("Read", source, file_path="a.py").steps(150).compact("Went.")
    results = cli_json("audit", log.tool("Read", source, file_path="a.py").reply().write())
    assert results["sessions"][0]["compactions"][0]["reread_files"] == ["a.py"]
    assert not findings(results, "re-read")


def test_a_long_name_folds_before_a_number_does(cli):
    shown = cli("audit", forgetful().write("a-session-with-a-rather-long-name.jsonl")).stdout
    assert re.search(r" 10(\.\d)?k→10(\.\d)?k +2/4 .* 0→0 +0→0\n", shown)
