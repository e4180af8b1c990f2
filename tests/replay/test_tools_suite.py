import gzip
import json
from pathlib import Path

import pytest

from tests.replay.logs import cells_of, rows_of, strategies, write_logs

FILLER = [{"name": f"widget_{n}", "description": f"Adjusts gadget number {n}."} for n in range(60)]
TOOLS = [*FILLER, {"type": "function", "function": {"name": "join_files", "description": "Merge PDF documents."}}]
TASKS = [
    {"id": "findable", "query": "merge two PDF documents", "tools": ["join_files"], "category": "office"},
    {"id": "obscure", "query": "zzz", "tools": ["join_files"]},
    {"id": "needs-nothing", "query": "hello", "tools": []},
]


def lines(records):
    return "\n".join(map(json.dumps, records)).encode()


def write_suite(catalogue, name="tools.jsonl"):
    Path("suite").mkdir()
    Path("suite", name).write_bytes(catalogue)
    Path("suite/tasks.jsonl").write_bytes(lines(TASKS))
    Path("suite/mine.yaml").write_text(f"kind: tools\nname: mine\ncatalogue: {name}\ntasks: tasks.jsonl\n")
    return "suite/mine.yaml"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tools.jsonl.gz", gzip.compress(lines(TOOLS))),
        ("tools.json", json.dumps(TOOLS, indent=2).encode()),
        ("tools.json", json.dumps({"tools": TOOLS}).encode()),
        ("tools.json", json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}}).encode()),
    ],
    ids=["lines", "list", "tools/list result", "tools/list reply"],
)
def test_a_tool_is_resident_one_search_away_or_lost(run, name, content):
    write_logs(1, turns=1)
    cells = cells_of(run(*strategies("full", "ppe"), "--out", "out", suite=write_suite(content, name), budget="3k"))
    assert {(row["strategy"], row["probe"]): row["found"] for row in rows_of("out")} == {
        ("full", "findable"): "verbatim",
        ("full", "obscure"): "verbatim",
        ("ppe", "findable"): "one search away",
        ("ppe", "obscure"): "not found",
    }
    assert cells["ppe"]["resident_tokens"] < cells["full"]["resident_tokens"] / 2


def test_a_damaged_catalogue_is_refused(cli):
    suite = write_suite(lines(TOOLS[:30]) + b'\n{"name": "torn\n' + lines(TOOLS[30:]))
    assert "line 31" in cli("run", "--suite", suite, exit_code=2).stderr


def test_the_built_in_catalogue_is_cut_off_where_it_cannot_fit(run):
    write_logs(2, turns=1)
    cells = cells_of(run(*strategies("full", "window"), suite="tools", budget="8k"))
    assert cells["full"]["probes_passed"] == cells["window"]["probes"] == 16
    assert 0 < cells["window"]["probes_passed"] < 16
    assert cells["window"]["peak_tokens"] <= 8000


def test_a_real_catalogue_with_repeated_names_is_measured(run, shared):
    write_logs(1, turns=1)
    data = shared / "data/mcp-tools"
    files = {"catalogue": str(data / "tools.jsonl.gz"), "tasks": str(data / "tasks.jsonl")}
    Path("mcp.yaml").write_text(json.dumps({"kind": "tools", "name": "mcp", "tasks_per_session": 100, **files}))
    cells = cells_of(run(*strategies("full", "ppe"), suite="mcp.yaml", budget="32k"))
    assert cells["full"]["probes_passed"] == cells["full"]["probes"] == 62
    assert 0 < cells["ppe"]["found"]["one search away"] == cells["ppe"]["probes_passed"]
