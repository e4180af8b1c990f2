import json
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ppe_eval import importers
from tests.importers import samples
from tests.importers.logs import typed, write


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


def runs(count, column="messages", name="run"):
    keys = {"tool_calls": None, "tool_call_id": None}
    messages = [{**keys, **message} for message in samples.openai_chat()]
    return datasets.Dataset.from_list([{"instance_id": f"{name}{n}", column: messages} for n in range(count)])


def labels(document):
    return [row["id"].partition("-")[0] for row in document["sessions"]]


@pytest.mark.parametrize(
    ("save", "path"), [("to_parquet", "a[1].parquet"), ("to_json", "a.jsonl"), ("save_to_disk", "a")]
)
def test_rows_of_a_local_table_are_sessions(cli_json, save, path):
    getattr(runs(3), save)(path)
    document = cli_json("import", path, "--limit", 2)
    assert labels(document) == ["run0", "run1"]
    [trace] = importers.load(document["sessions"][0]["trace"])
    assert typed(trace) == [samples.TASK] and trace.events[1].calls[0].arguments == samples.ARGUMENTS


def test_a_column_can_be_named(cli, cli_json):
    runs(1, "dialogue").to_parquet("a.parquet")
    assert "--column" in cli("import", "a.parquet", exit_code=2).stderr
    assert "the first row has instance_id, dialogue" in cli("import", "a.parquet", "--column", "x", exit_code=2).stderr
    assert labels(cli_json("import", "a.parquet", "--column", "dialogue")) == ["run0"]


@pytest.mark.parametrize("sample", [samples.atif, samples.opencode, samples.openhands_v0])
def test_a_column_can_hold_a_whole_log(cli_json, sample):
    write([{"log": json.dumps(sample())}] * 2)
    rows = cli_json("import", "log.jsonl", "--column", "log")["sessions"]
    assert [(row["format"], row["model_calls"]) for row in rows] == [(samples.SAMPLES[sample][0], 2)] * 2


@pytest.mark.parametrize("address", ["owner/name", "hf://owner/name"])
def test_a_split_is_chosen_in_a_folder_or_by_the_datasets_library(cli, cli_json, address):
    """`datasets` takes a folder for a Hub repository of the same name, so no network is needed."""
    for split in ("train", "test"):
        runs(1, name=split).to_parquet(f"owner/name/data/{split}-00000-of-00001.parquet")
    assert labels(cli_json("import", address, "--split", "test")) == ["test0"]
    assert "split 'dev'" in cli("import", address, "--split", "dev", exit_code=2).stderr


def test_a_dataset_that_cannot_be_reached_gives_one_message(cli):
    assert "hf://owner/name: cannot read the dataset" in cli("import", "owner/name", "--split", "a", exit_code=2).stderr


def test_load_dataset_reads_what_import_writes(cli):
    for sample in samples.SAMPLES:
        write(sample(), f"logs/{sample.__name__}.json")
    cli("import", "logs", "--out", "out", "--parquet", "all.parquet")
    table = datasets.load_dataset("parquet", data_files="all.parquet", split="train")
    assert len(table) == len(samples.SAMPLES)
    assert all(row["counts"]["model_calls"] == 2 and row["events"][-1]["text"] == samples.ANSWER for row in table)
    traces = [trace for file in Path("out").glob("*.jsonl") for trace in importers.load(file)]
    assert importers.load("all.parquet") == sorted(traces, key=lambda trace: trace.source)


@pytest.mark.parametrize(("messages", "characters"), [(2_000_000, 1), (3000, 1_000_000), (1, 40_000_000)])
def test_a_tiny_table_that_unpacks_hugely_is_refused(cli, messages, characters):
    def repeated(text):
        return pa.DictionaryArray.from_arrays(pa.repeat(0, messages), [text])

    items = pa.StructArray.from_arrays([repeated("user"), repeated("a" * characters)], ["role", "content"])
    table = pa.table({"messages": pa.ListArray.from_arrays([0, messages], items)})
    pq.write_table(table, "a.parquet", compression="zstd", store_schema=False, dictionary_pagesize_limit=2**30)
    assert Path("a.parquet").stat().st_size < 10_000
    assert "a.parquet: unpacks to over the limit" in cli("import", "a.parquet", exit_code=2).stderr
