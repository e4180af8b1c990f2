import json
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from ppe_eval import importers
from ppe_eval.trace.events import Block, Event, ToolCall, Usage
from ppe_eval.trace.native import write_trace
from ppe_eval.trace.session import Compaction, Counts, Trace
from tests.importers import samples
from tests.importers.logs import ClaudeLog, read, typed, write

PASSWORD = "kV9mQ2xT7pLw4ZrB"
URL = f"postgres://admin:{PASSWORD}@db.internal.net:5432/shop"


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).glob("*.jsonl")}


def test_the_default_folder_is_private_and_a_second_import_adds_nothing(cli):
    write(samples.claude_code())
    assert "Imported 1 session into traces/imported" in cli("import", ".").stdout
    folder = Path("traces/imported")
    first = contents(folder)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700 and (folder / ".gitignore").read_text() == "*\n"
    assert "Imported 1 session" in cli("import", ".").stdout
    assert contents(folder) == first and len(first) == 1


def test_secrets_reach_no_file_and_no_output(cli):
    log = ClaudeLog(cwd=URL).user(f"use {URL}").call("a", arguments={"env": {"db": URL, URL: 1}}).result("a", PASSWORD)
    source = write(log.reply([{"type": "thinking", "thinking": URL}]).compact(f"uses {URL}").add(URL))
    before = source.read_bytes()
    result = cli("import", source, "--out", "out", "--json", "--parquet", "all.parquet")
    [written] = contents("out").values()
    assert PASSWORD not in written.decode() + result.output + repr(importers.load("all.parquet"))
    assert b"use postgres://" in written and source.read_bytes() == before


def test_a_bad_log_is_named_and_the_rest_are_imported(cli):
    write(samples.codex(), "logs/good.jsonl")
    write('{\n "steps": [', "logs/bad\x1b[2J.json")
    write({"name": "x"}, "logs/package.json")
    write("words", "logs/notes.txt")
    write(samples.pi(), "logs/node_modules/other.jsonl")
    result = cli("import", "logs", "--json")
    document = json.loads(result.stdout)
    assert [row["source"] for row in document["sessions"]] == ["logs/good.jsonl"]
    assert [fault["source"] for fault in document["ignored"]] == ["logs/package.json"]
    assert "Not read: logs/bad\\x1b[2J.json: the JSON is cut short" in result.stderr


def test_names_never_collide_or_leave_the_folder(cli_json):
    for folder in "ab":
        write(ClaudeLog("../../up").user(folder), f"logs/{folder}/full.jsonl")
    write([samples.openai_chat()] * 2, "logs/twice.jsonl")
    rows = cli_json("import", "logs", "--out", "out")["sessions"]
    assert len(contents("out")) == 4
    assert [typed(importers.load(row["trace"])[0]) for row in rows] == [["a"], ["b"], [samples.TASK], [samples.TASK]]


def test_importing_traces_again_changes_nothing(cli_json):
    for sample in samples.SAMPLES:
        write(sample(), f"logs/{sample.__name__}.json")
    first = cli_json("import", "logs", "--out", "one")
    second = cli_json("import", "one", "--out", "two")
    assert contents("one") == contents("two") and len(contents("one")) == len(samples.SAMPLES)
    assert first["totals"] == second["totals"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere: no such file or folder"),
        (["owner/name"], "write hf://owner/name"),
        (["empty"], "no logs in this folder"),
        (["log.jsonl", "--format", "word"], "unknown format 'word'"),
        (["log.jsonl", "--out", "log.jsonl/under"], "cannot use log.jsonl/under as a folder"),
        (["log.jsonl", "--parquet", "log.jsonl"], "one of the inputs"),
    ],
)
def test_bad_usage_gives_one_message(cli, arguments, cause):
    write(samples.pi())
    Path("empty").mkdir()
    assert cause in cli("import", *arguments, exit_code=2).stderr


FIRST = Event("user", "Laisse les migrations telles qu’elles sont.", at=1772359200.0, id="u1")
EVERY_FIELD = Trace(
    id="t1",
    source="logs/t1.jsonl",
    format="claude-code",
    events=(
        FIRST,
        Event("user", "a reminder", origin="injected", blocks=(Block("media", "anthropic", {"type": "image"}, 85),)),
        Event(
            "assistant",
            "Editing.",
            (ToolCall("c1", "Edit", {"path": "a.py", "lines": [1, 2]}), ToolCall("c2", "apply_patch", "*** Begin")),
            thinking="hm",
            usage=Usage(1, 2, 4, 5, 3),
            model="m",
        ),
        Event("tool", "refused", call_id="c1", is_error=True),
        Event("user", "not that file", aside=True),
    ),
    counts=Counts(1, 1, 2, 1, Usage(1, 2, 4, 5, 3)),
    compactions=(Compaction(5, "so far", (FIRST,), "auto", 900),),
    clears=(1,),
    system="Be brief.",
    tools=({"name": "Edit", "input_schema": {"type": "object"}},),
    cwd="/shop",
    harness_version="2.1.0",
    parent="t0",
    is_subagent=True,
    synthetic=True,
    skipped={"unreadable line": 1},
    warnings=("unreadable line: line 3",),
)
FORMAT_1 = Path(__file__).parent / "data" / "format-1.jsonl"


def test_a_trace_of_format_1_still_opens():
    assert importers.load(FORMAT_1) == [EVERY_FIELD]


def test_a_trace_always_gives_the_same_bytes(tmp_path):
    for name in ("a.jsonl.gz", "b.jsonl.gz"):
        write_trace(EVERY_FIELD, tmp_path / name)
    packed = (tmp_path / "a.jsonl.gz").read_bytes()
    assert packed == (tmp_path / "b.jsonl.gz").read_bytes()
    assert packed[4:8] == bytes(4)  # gzip's time stamp
    assert read(packed) == EVERY_FIELD


def test_a_trace_that_lost_lines_says_so():
    trace = read(b"".join(FORMAT_1.read_bytes().splitlines(True)[:3]))
    assert "2 events read of the 5 written" in trace.warnings
    assert trace.compactions[0].index == 2


def test_the_table_holds_every_field(cli):
    cli("import", FORMAT_1, "--parquet", "all.parquet")
    assert importers.load("all.parquet") == [EVERY_FIELD]


def test_a_format_is_added_by_one_file():
    """The file is the example in the manual."""
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    package = Path(shutil.copytree(Path(importers.__file__).parents[1], "ppe_eval"))
    write(manual.partition("```py\n")[2].partition("```")[0], package / "importers/formats/toy.py")
    program = "from ppe_eval.importers import load; [t] = load('log.jsonl'); print(t.format, t.events[0].text)"
    write([{"toy_said": "hello"}])
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "toy hello\n"


def test_a_secret_in_an_instruction_file_is_not_written(cli):
    files = [{"path": "CLAUDE.md", "content": f"The database is postgres://shop:{PASSWORD}@db.example.org/shop"}]
    log = ClaudeLog().user("go").add("attachment", attachment={"type": "instructions", "files": files})
    cli("import", write(log), "--out", "out")
    [written] = Path("out").glob("*.jsonl")
    assert importers.load(written)[0].prefix_parts and PASSWORD not in written.read_text()
