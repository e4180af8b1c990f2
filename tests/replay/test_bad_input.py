import json
from pathlib import Path

import pytest

from tests.replay.logs import coding_events, write_log, write_logs

FILES = {
    "empty.yaml": "",
    "list.yaml": "- a\n",
    "kind.yaml": "name: x\nkind: riddles\n",
    "typo.yaml": "kind: next-action\nname: x\nprobs: 3\n",
    "twin.yaml": "kind: next-action\nname: next-action\n",
    "broken.yaml": "kind: tools\nname: [x\n",
    "date.yaml": "kind: tools\nname: 2026-02-30\n",
    "merged.yaml": "<<: {kind: riddles}\n",
    "weight.yaml": "kind: constraints\nname: x\nplacements: {turn: .inf}\nrules: [{id: a, text: Never push.}]\n",
    "absent.yaml": "kind: tools\nname: x\ncatalogue: nowhere.jsonl\ntasks: []\n",
    "lacking.yaml": "kind: tools\nname: x\ncatalogue: [{name: a}]\ntasks: [{query: q, tools: [b]}]\n",
    "task.yaml": "kind: tools\nname: x\ncatalogue: [{name: a}]\ntasks:\n  - query: q\n    tools: a\n",
    "prose.txt": "Dear diary",
    "gate.json": '{"kind": "gate", "format_version": 1}',
    "newer.json": '{"kind": "run", "format_version": 99}',
    "mine/report.md": "my own report",
}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--traces nowhere", "nowhere: no such file"),
        ("--traces bundled:nope", "the samples are bundled:sample-01 to"),
        ("--base-url http://127.0.0.1:9", "needs --model or --writer"),
        ("--trials 3", "needs --model"),
        ("--strategy windw", "did you mean window"),
        ("--reference codex", "not among the strategies"),
        ("--suite riddles", "no suite 'riddles'"),
        ("--suite rot", "--model"),
        ("--suite empty.yaml", "empty.yaml:1: the file is empty"),
        ("--suite list.yaml", "list.yaml:1: kind"),
        ("--suite kind.yaml", "kind.yaml:2: kind"),
        ("--suite typo.yaml", "typo.yaml:3: probs: unknown key"),
        ("--suite twin.yaml", "the same `name`"),
        ("--suite broken.yaml", "broken.yaml:3: not valid YAML"),
        ("--suite date.yaml", "date.yaml: not valid YAML"),
        ("--suite merged.yaml", "merged.yaml:1: kind"),
        ("--suite weight.yaml", "weight.yaml:3: placements.turn"),
        ("--strategy ~no-such-user/mine.py:keep", "no such strategy file"),
        ("--suite absent.yaml", "nowhere.jsonl"),
        ("--suite lacking.yaml", "lacking.yaml: task task-1 needs b, which the catalogue lacks"),
        ("--suite task.yaml", "task.yaml:6: tasks.list.0.tools"),
        ("--budget 100", "too small"),
        ("--budget lots", "not a number of tokens"),
        ("--prefix 40k", "too small"),
        ("--prefix nowhere.txt", "--prefix nowhere.txt"),
        ("--prefix recorded --budget 1000", "no session fits a budget of 1,000"),
        ("--fail-under 90", "not a share"),
        ("--fail-under nan", "not a share"),
        ("--baseline prose.txt", "not valid JSON"),
        ("--baseline gate.json", "not the results of `ppe-eval run`"),
        ("--baseline newer.json", "needs a newer ppe-eval"),
        ("--out prose.txt", "cannot use prose.txt as a folder"),
        ("--out mine", "already holds a report.md"),
        ("--dry-run", "neither --model nor --writer"),
    ],
)
def test_bad_input_gets_one_message_and_exit_2(cli, arguments, message):
    write_log("logs/a.jsonl", coding_events(0, turns=2), system="word " * 2000)
    Path("mine").mkdir()
    for name, content in FILES.items():
        Path(name).write_text(content)
    common = ["run", "--suite", "next-action", "--traces", "logs", "--strategy", "window", "--jobs", 1]
    result = cli(*common, *arguments.split(), exit_code=2)
    assert message in result.stderr
    assert not result.stdout
    assert Path("mine/report.md").read_text() == "my own report"


def test_one_bad_log_in_a_folder_is_named_and_the_rest_run(cli):
    Path(write_logs(1), "bad.jsonl").write_text("{oops")
    result = cli("run", "--suite", "next-action", "--traces", "logs", "--strategy", "full", "--jobs", 1)
    assert "logs/bad.jsonl" in result.stderr
    assert "1 session" in result.stdout


def test_a_file_that_is_no_log_is_refused(cli):
    Path("prose.txt").write_text("Dear diary")
    assert "prose.txt" in cli("run", "--suite", "recall", "--traces", "prose.txt", "--jobs", 1, exit_code=2).stderr


def test_a_crashing_strategy_is_named_and_exits_4(cli):
    write_logs(1)
    plug_in = "from ppe_eval.context.context import Strategy\nclass Bad(Strategy):\n    prepare = lambda *_: 1 / 0\n"
    Path("bad.py").write_text(plug_in)
    result = cli("run", "--suite", "recall", "--traces", "logs", "--strategy", "bad.py:Bad", "--jobs", 1, exit_code=4)
    assert "Bad" in result.stderr
    assert "ZeroDivisionError" in result.stderr


def test_run_and_show_name_a_torn_line_and_an_unread_log(cli):
    write_logs(1, turns=2)
    log = Path("logs/s0.jsonl")
    lines = log.read_text().splitlines()
    log.write_text("\n".join([*lines[:4], lines[4][:20], *lines[5:]]))
    Path("logs/other.jsonl").write_text("no log\n")
    ran = cli("run", "--suite", "next-action", "--traces", "logs", "--strategy", "none", "--jobs", 1, "--json")
    assert "logs/s0.jsonl" in ran.stderr and "unreadable line: line 5" in ran.stderr
    assert "logs/other.jsonl" in ran.stderr
    assert "line 5" in json.loads(ran.stdout)["sessions"][0]["damage"]
    assert "line 5" in " ".join(cli("show", log, "--strategy", "none", "--brief").stdout.split())
