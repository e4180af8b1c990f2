import json
import re
import shutil
from pathlib import Path

import pytest

from ppe_eval.base.errors import InputError
from ppe_eval.models import Account, Limits, Pending, connect
from ppe_eval.models.dry import DryClient
from tests.models.test_client import prompt
from tests.privacy.planted import leaks, planted

FOLDER = Path("asked")


def ask(*questions, max_tokens=50, limits=None, **settings):
    """One run. Gives each question's reply, or None, and the message that the run stops with, if it does."""
    account, replies = Account(limits), []
    client = connect(f"files/{FOLDER}", account=account)
    for question in questions:
        try:
            replies.append(client.complete(prompt(question, **settings), max_tokens))
        except Pending:
            replies.append(None)
    try:
        account.raise_if_pending()
    except Pending as pending:
        return replies, str(pending)
    assert account.cost_usd is None
    return replies, None


def waiting():
    """The batch lines that wait, by their last message."""
    lines = [json.loads(file.read_text()) for file in FOLDER.glob("requests/*.request.jsonl")]
    return {line["body"]["messages"][-1]["content"]: line for line in lines}


def output_line(id, text, finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    body = {"object": "chat.completion", "choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}
    line = {"id": "batch_req_1", "custom_id": id, "response": {"status_code": 200, "body": body}, "error": None}
    return json.dumps(line, ensure_ascii=False) + "\n"


@pytest.fixture
def ids():
    ask("One", "Two")
    return waiting()["One"]["custom_id"], waiting()["Two"]["custom_id"]


def test_every_request_is_written_once_as_a_private_batch_line():
    replies, message = ask("One", "Two", "One", limits=Limits(batch_model="gpt-6-sol"))
    assert replies == [None] * 3
    assert message.startswith("2 requests in asked wait for answers.")
    line = waiting()["One"]
    body = {"model": "gpt-6-sol", "max_completion_tokens": 50, "messages": [{"role": "user", "content": "One"}]}
    assert line == {"custom_id": line["custom_id"], "method": "POST", "url": "/v1/chat/completions", "body": body}
    assert "\nOne\n" in (FOLDER / "requests" / f"{line['custom_id']}.prompt.txt").read_text()
    assert (FOLDER.stat().st_mode & 0o777, (FOLDER / ".gitignore").read_text()) == (0o700, "*\n")
    ask("One", max_tokens=99)
    assert (len(waiting()), waiting()["One"]["custom_id"]) == (2, line["custom_id"])


def test_a_rerun_reads_both_kinds_of_answer_and_goes_on(ids):
    (FOLDER / "answers" / "batch.jsonl").write_text(output_line(ids[0], "Un"))
    replies, message = ask("One", "Two")
    assert (replies[0].event.text, replies[0].usage.output, replies[1]) == ("Un", 2, None)
    assert message.startswith("1 request in asked waits")
    assert list(waiting()) == ["Two"]
    (FOLDER / "requests" / f"{ids[1]}.answer.txt").write_text("Deux\n")
    for _ in range(2):
        replies, message = ask("One", "Two")
        assert ([reply.event.text for reply in replies], message, waiting()) == (["Un", "Deux"], None, {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_answers_are_read_as_people_save_them(ids, encoding):
    spread = json.dumps([json.loads(output_line(ids[0], "Ünë"))], indent=2, ensure_ascii=False)
    (FOLDER / "output.json").write_text(spread, encoding, newline="\r\n")
    (FOLDER / "sent.jsonl").write_text(json.dumps(waiting()["One"]))
    (FOLDER / "answers" / f"{ids[1]}.txt").write_text("Deux\nzwölf\n", encoding, newline="\r\n")
    assert [reply.event.text for reply in ask("One", "Two")[0]] == ["Ünë", "Deux\nzwölf"]


def test_a_text_answer_can_call_a_tool():
    tools = [{"name": "fs.read", "description": "Read a file."}]
    ask("One", tools=tools)
    [shown] = FOLDER.glob("requests/*.prompt.txt")
    name = waiting()["One"]["body"]["tools"][0]["function"]["name"]
    assert "Read a file." in shown.read_text()
    call = json.dumps({"name": name, "arguments": {"path": "a.py"}})
    Path(str(shown).replace("prompt", "answer")).write_text(f"Looking.\n<tool_call>{call}</tool_call>")
    event = ask("One", tools=tools)[0][0].event
    assert (event.text, [(call.name, call.arguments) for call in event.calls]) == (
        "Looking.",
        [("fs.read", {"path": "a.py"})],
    )


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("ID.answer.txt", " \n", "answer.txt is empty"),
        ("errors.jsonl", '{"custom_id": "ID", "response": null, "error": {"message": "expired"}}', "line 1: .*expired"),
        ("errors.jsonl", '{"custom_id": "ID", "response": {"body": {"error": {"message": "busy"}}}}', "busy"),
        ("out.jsonl", output_line("ID", ""), "the reply is empty"),
        ("out.jsonl", output_line("another", "Un"), "1 answer to no request here"),
        ("my answer.docx", "Un", "is not read"),
    ],
)
def test_what_is_no_answer_leaves_the_request_waiting_and_is_named(ids, name, content, said):
    (FOLDER / "answers" / name.replace("ID", ids[0])).write_text(content.replace("ID", ids[0]))
    replies, message = ask("One", "Two")
    assert replies == [None, None]
    assert re.search(said, message)


@pytest.mark.parametrize(
    ("second_line", "said"),
    [
        (output_line("ID", "Un")[:60], "out.jsonl, line 2: not whole JSON"),
        ('{"text": "Un"}', "line 2: no `custom_id`"),
        ('{"custom_id": "ID", "text": "Un"}', "line 2: no reply at"),
        (output_line("ID", "Eins"), "two different answers: .*line 1, or in .*line 2"),
    ],
)
def test_a_damaged_or_contradictory_file_is_refused(ids, second_line, said):
    (FOLDER / "answers" / "out.jsonl").write_text((output_line("ID", "Un") + second_line).replace("ID", ids[0]))
    with pytest.raises(InputError, match=said):
        ask("One")


def test_a_cut_off_answer_is_an_error_until_a_whole_one_comes_and_copies_do_no_harm(ids):
    (FOLDER / "answers" / "b.jsonl").write_text(output_line(ids[0], "U", "length"))
    assert ask("One")[0][0].error == "cut off"
    for name in ("a", "c"):
        (FOLDER / "answers" / f"{name}.jsonl").write_text(output_line(ids[0], "Un"))
    [reply] = ask("One")[0]
    assert (reply.event.text, reply.error) == ("Un", None)


def test_a_folder_with_another_use_is_left_alone():
    FOLDER.mkdir()
    (FOLDER / ".gitignore").write_text("build/")
    with pytest.raises(InputError, match="holds other files"):
        ask("One")
    assert (FOLDER / ".gitignore").read_text() == "build/"
    shutil.rmtree(FOLDER)
    FOLDER.write_text("")
    with pytest.raises(InputError, match="Not a directory"):
        ask("One")


def test_a_dry_run_writes_nothing():
    client = DryClient(connect(f"files/{FOLDER}"))
    client.complete(prompt(), 50)
    assert (client.estimate.calls, FOLDER.exists()) == (1, False)


def test_requests_hold_no_secret():
    forms = planted(0)
    ask(*(text for text, _ in forms.values()))
    written = "\n".join(file.read_text() for file in FOLDER.glob("requests/*"))
    assert written.count("[REDACTED]") >= len(forms)
    assert leaks(forms, written) == []
