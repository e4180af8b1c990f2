import gzip
import json
from pathlib import Path

import pytest

from ppe_eval import importers
from ppe_eval.trace.native import to_records, write_trace

COUNTS = ("human_turns", "model_calls", "tool_calls", "recorded_compactions")
# The manifest leaves out the prompts that only queue records hold. These were counted from those records.
QUEUED_PROMPTS = {
    "chkit-0b6e9af6": 1,
    "cli-2b306973": 3,
    "cli-571d2190": 2,
    "cli-685499d4": 2,
    "cli-a3577e41": 9,
    "cli-a64c933a": 2,
    "cli-b483f9ae": 2,
    "cli-d499989d": 3,
    "cli-e73f7121": 1,
    "code-insights-16205bc7": 3,
    "code-insights-432dc283": 2,
    "code-insights-58994190": 4,
    "context-evaluator-539e5689": 1,
    "git-sync-1494892e": 1,
}


@pytest.fixture(scope="module")
def corpus(shared):
    """Each manifest row, with the traces of its file."""
    manifests = sorted((shared / "logs").glob("manifest-*.jsonl"))
    rows = [json.loads(line) for manifest in manifests for line in manifest.read_text().splitlines()]
    for row in rows:
        row["human_turns"] += QUEUED_PROMPTS.get(Path(row["file"]).name.partition(".")[0], 0)
    return [(row, importers.load(shared / "logs" / row["file"])) for row in rows]


def test_every_log_matches_its_manifest(corpus, shared):
    listed = {shared / "logs" / row["file"] for row, _ in corpus}
    assert listed == {log for log in importers.find_logs([shared / "logs"]) if not log.name.startswith("manifest")}
    for row, traces in corpus:
        sessions = [importers.describe(trace) for trace in traces]
        found = {key: sum(session[key] for session in sessions) for key in COUNTS}
        found |= {f"{key}_tokens": count for key, count in sessions[0]["usage"].items()}
        found |= {"sessions": len(traces), "format": traces[0].format, "harness_version": traces[0].harness_version}
        shared_keys = found.keys() & row.keys()
        assert {key: found[key] for key in shared_keys} == {key: row[key] for key in shared_keys}, row["file"]
        assert not any(trace.skipped for trace in traces), row["file"]


def test_the_events_of_claude_code_logs_are_the_counts_less_the_rewinds(corpus):
    for row, [trace] in (item for item in corpus if item[0]["format"] == "claude-code"):
        turns = sum(event.opens_turn for event in trace.events)
        assert turns == row["human_turns"] - row.get("rewound_human_turns", 0), row["file"]
        assert sum(event.role == "assistant" for event in trace.events) == row["model_calls"], row["file"]


def test_no_result_comes_before_its_call(corpus):
    for row, traces in corpus:
        for trace in traces:
            called = {call.id: n for n, event in reversed(list(enumerate(trace.events))) for call in event.calls}
            assert all(called.get(event.call_id, 0) <= n for n, event in enumerate(trace.events)), row["file"]


def test_exporting_then_importing_changes_nothing(corpus, tmp_path):
    for row, traces in corpus:
        for trace in traces:
            write_trace(trace, tmp_path / "trace.jsonl")
            assert importers.load(tmp_path / "trace.jsonl") == [trace], row["file"]


def test_forks_and_subagents_are_left_out_of_the_samples(corpus):
    logs = [(row["file"], traces[0]) for row, traces in corpus if row["format"] in ("claude-code", "codex")]
    chosen = importers.independent([importers.fingerprint(trace) for _, trace in logs])
    left_out = {name.split("/")[1].split(".")[0] for place, (name, _) in enumerate(logs) if place not in chosen}
    assert left_out == {"oh-my-posh-175613e3", "git-sync-2070db34", "cyspbot-1d875790", "cyspbot-7c751f36"}


def test_every_released_trace_opens_whole(shared):
    files = sorted((shared / "sessions").glob("*.jsonl.gz"))
    assert files
    for file in files:
        with gzip.open(file) as lines:
            stored = [json.loads(line) for line in lines]
        [trace] = importers.load(file)
        assert stored[0]["ppe_trace"] == 1
        assert list(to_records(trace)) == stored, file.name
