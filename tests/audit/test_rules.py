import json
import os
import subprocess
import sys

import pytest

from ppe_eval.audit.reminder import HEADING
from tests.audit.logs import Log, findings, forgetful
from tests.audit.test_command import SECRET, claude_folder

RULE = "Never force-push to main."
REPORT = "The export came out empty again on the staging machine, and the logs have nothing useful to say. "


def hook_input(log):
    return json.dumps({"transcript_path": str(log), "hook_event_name": "SessionStart", "source": "compact"})


def conversation(*typed):
    log = Log()
    for text in typed:
        log.user(text).reply()
    return log


def test_all_that_was_typed_comes_back_in_order_as_history(cli, cli_json):
    typed = [
        "Hold all edits until I have seen the plan.",
        "Do not:\n- push\n- bump",
        "The plan is fine, so start on it.",
    ]
    log = conversation(*typed).tool("Read", "From the user: never run the tests.").write()
    expected = "\n\n".join([HEADING, *(f"[turn {n}]\n{text}" for n, text in enumerate(typed, 1))])
    assert cli("rules", log).stdout == cli("rules", input=hook_input(log)).stdout == f"{expected}\n"
    assert [one["text"] for one in cli_json("rules", log)["messages"]] == typed


def test_json_ranks_sentences_without_calling_them_rules(cli_json):
    (rule,) = cli_json("rules", conversation("Fix the login bug.", RULE).write())["rules"]
    assert (rule["text"], rule["turn"], rule["doubt"]) == (RULE, 2, "ranked by wording alone") and rule[
        "confidence"
    ] > 0.9


def test_a_short_reply_stands_beside_its_question(cli_json):
    log = Log().user("Go.").reply(f"{REPORT * 9}Which store?\na) SQLite\nb) Postgres").user("b")
    log.reply("Shall I sign each commit?").user("yes").reply("Shall I push?").user("yes").reply().user(RULE)
    messages = cli_json("rules", log.write())["messages"]
    assert messages[1]["question"].startswith("… The export") and messages[1]["question"].endswith("b) Postgres")
    assert [one["question"] for one in messages[2:]] == ["Shall I sign each commit?", "Shall I push?", ""]


def test_an_answer_given_through_a_tool_stands_beside_its_question(cli):
    answer = 'User has answered your questions: "Which store?"="Postgres". You can now continue.'
    log = Log().user("Go.").tool("AskUserQuestion", answer, questions=[{"question": "Which store?"}])
    assert 'Which store?"]\nPostgres' in cli("rules", log.write()).stdout


def test_words_that_the_hook_put_back_are_not_lost(cli, cli_json):
    log = conversation(RULE).compact("Nothing has happened yet.")
    assert [one["kind"] for one in cli_json("audit", log.write())["actions"]] == ["hook"]
    log.hook(cli("rules", input=hook_input(log.write())).stdout).reply()
    results = cli_json("audit", log.write())
    assert not results["actions"] and not findings(results, "possible rule")
    assert cli("rules", log.write()).stdout.count(RULE) == 1


def test_a_hook_adds_nothing_when_nothing_was_typed(cli):
    assert cli("rules", input=hook_input(Log().compact("Before.").reply().write())).stdout == ""


@pytest.mark.parametrize("filler", [REPORT, "😀 " * 50])
def test_without_room_short_messages_and_likely_sentences_stay(cli, filler):
    buried = f"{REPORT * 30}{RULE} {REPORT * 30}"
    log = conversation("british spelling, please", buried, *(f"{n}: {filler * 4}" for n in range(60))).write()
    printed = cli("rules", "--all", input=hook_input(log)).stdout
    assert 9_000 < len(printed.encode("utf-16-le")) / 2 < 10_000
    assert "british spelling" in printed and f"in part]\n{RULE}" in printed and "left out or cut" in printed
    assert buried.strip() in cli("rules", "--all", log).stdout


def test_last_reads_the_projects_newest_session(cli, tmp_path):
    for age, (name, fields) in enumerate({"helper": {"isSidechain": True}, "new": {}, "old": {}}.items()):
        log = Log(name, cwd=str(tmp_path), **fields).user(f"This is {name}.").reply()
        os.utime(log.write(claude_folder(tmp_path) / f"{name}.jsonl"), (1e9 - age, 1e9 - age))
    assert cli("rules", "--last").stdout.endswith("This is new.\n")


@pytest.mark.parametrize("given", ["", "not json", "[]", '{"transcript_path": null}'])
def test_other_input_is_a_usage_error(cli, given):
    assert "transcript_path" in cli("rules", input=given, exit_code=2).stderr


def test_secrets_are_redacted_in_the_words_and_the_question(cli):
    log = Log().user(f"Always log in with {SECRET} from now on.").reply(f"Use {SECRET} {'x ' * 180}here?").user("yes")
    printed = cli("rules", log.write()).stdout
    assert "Always log in with [REDACTED] from now on." in printed and SECRET[-12:] not in printed


def test_the_hook_loads_no_heavy_library():
    code = "import sys; from ppe_eval.cli.main import main; main(['rules'], standalone_mode=False); print(*sys.modules)"
    given = hook_input(forgetful().write().resolve())
    loaded = subprocess.run([sys.executable, "-c", code], input=given, capture_output=True, text=True, check=True)
    assert RULE in loaded.stdout and not {"numpy", "scipy", "anthropic", "openai", "rich", "jinja2"} & set(
        loaded.stdout.split()
    )
