"""Results of format version 1, as the first release wrote them."""

import json
import shutil
from pathlib import Path

import pytest

from ppe_eval.results.json_file import read_results
from ppe_eval.results.run import RunResults
from tests.replay.logs import rows_of, write_logs


@pytest.fixture
def released(shared):
    return shared / "released" / "711e5d8" / "run"


def assert_holds(new, old):
    """`new` may have more keys, at any depth, but nothing less or other."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_they_open_whole(released):
    stored = json.loads((released / "results.json").read_text())
    assert stored["cells"]
    assert_holds(read_results(RunResults, released).model_dump(mode="json"), stored)


def test_their_report_is_made_again(released, cli):
    Path("old").mkdir()
    shutil.copyfile(released / "results.json", "old/results.json")
    cli("report", "old")
    headline = read_results(RunResults, released).headlines[0]
    assert headline.versus in Path("old/report.md").read_text()


def test_probe_rows_keep_their_columns(released, run):
    write_logs(1)
    run("--strategy", "window", "--out", "new")
    assert rows_of(released)[0].keys() <= rows_of("new")[0].keys()
