"""The reports, `init`, and the GitHub Action."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from junitparser import Failure, JUnitXml, Skipped
from ruamel.yaml import YAML

from ppe_eval.gate.scaffold import WORKFLOW
from tests.gate.support import ROOT, RULE, harmed, helped, unmoved, write, write_tasks

ACTION = YAML(typ="safe").load(ROOT / "action.yml")


@pytest.mark.parametrize(
    ("script", "options", "exit_code", "marks"),
    [
        (helped, [], 0, []),
        (harmed, [], 1, [Failure]),
        (unmoved, [], 3, [Failure]),
        (unmoved, ["--on-inconclusive", "warn"], 0, [Skipped]),
    ],
)
def test_junit_agrees_with_the_exit_code(gate, agents_md, script, options, exit_code, marks):
    write_tasks(6)
    gate(agents_md, script, "--out", "out", *options, exit_code=exit_code)
    [[case]] = JUnitXml.fromfile("out/junit.xml")
    assert [type(mark) for mark in case.result] == marks


def test_public_outputs_hold_figures_and_the_page_shows_text_as_text(gate, cli, agents_md, monkeypatch):
    summary = write("summary.md", "An earlier step.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    write_tasks(5)
    gate(agents_md, lambda seen: helped(seen) + " </script><!-- & \x1b[31m \ud83d", "--out", "out")
    assert summary.read_text() == "An earlier step.\n\n" + Path("out/report.md").read_text()
    for public in (summary.read_text(), Path("out/junit.xml").read_text()):
        assert "helps" in public
        assert not any(text in public for text in ("tangerine", "script", "Question", "127.0.0.1", "AGENTS"))
    page = Path("out/report.html").read_text()
    assert "tangerine &lt;/script&gt;&lt;!-- &amp; \\x1b[31m" in page

    Path("out/report.html").unlink()
    cli("report", "out")
    assert Path("out/report.html").read_text() == page
    cli("report", "out", "--no-text", "--out", "shared")
    assert "tangerine" not in Path("shared/report.html").read_text()


def test_what_init_writes_runs(cli, cli_json, fake_server):
    made = cli_json("init")
    assert cli(*shlex.split(made["commands"][0])[1:]).stdout.startswith("Passed")
    server = fake_server()
    results = cli_json("gate", made["package"], "--tasks", "ppe-gate/tasks.yaml", *server.options(), exit_code=3)
    assert results["tasks_scored"] == 6


def test_init_watches_the_package_and_overwrites_nothing(cli_json, skill):
    mine = write("ppe-gate/tasks.yaml", "mine")
    assert cli_json("init", skill, "--model", "openai/gpt-5")["created"] == [WORKFLOW]
    workflow = YAML(typ="safe").load(Path(WORKFLOW))
    assert workflow["on"]["pull_request"]["paths"][0] == "answers/**"
    assert list(workflow["jobs"]["gate"]["steps"][-1]["env"]) == ["OPENAI_API_KEY"]
    assert mine.read_text() == "mine"


def test_the_actions_script_passes_inputs_as_data_and_keeps_the_exit_code(tmp_path):
    write("temp/ppe-eval/README", "")
    Path("temp/ppe-eval/bin").symlink_to(Path(sys.executable).parent)
    step = ACTION["runs"]["steps"][-1]
    package = write("$(touch ran) x/AGENTS.md", RULE)
    env = {**os.environ, **dict.fromkeys(step["env"], ""), "GITHUB_OUTPUT": "output", "RUNNER_TEMP": f"{tmp_path}/temp"}
    env |= {"GATE_PACKAGE": str(package), "GATE_ARGS": "--max-resident 5\n--budget 16k"}
    assert subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env).returncode == 1
    outputs = dict(line.split("=") for line in Path("output").read_text().splitlines())
    assert (outputs["verdict"], JUnitXml.fromfile(outputs["junit"]).failures) == ("static", 1)
    assert not Path("ran").exists()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_the_action_and_the_workflow_pass_actionlint(cli):
    cli("init")
    write(".git/HEAD", "")
    write(".github/actions/ppe-eval/action.yml", (ROOT / "action.yml").read_text())
    # actionlint reads only an action's metadata, so its steps are checked as a workflow's.
    called = {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    write(".github/workflows/steps.yml", json.dumps({"on": called, "jobs": {"steps": job}}))
    lint = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (lint.returncode, lint.stdout) == (0, "")


def holds(new, old):
    """Whether every value in `old` is in `new`, at the same place."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return all(holds(*pair) for pair in zip(new, old, strict=True))
    return new == old


def test_results_of_the_first_release_open_whole(cli, cli_json, shared):
    source = shared / "released/711e5d8/gate/results.json"
    assert holds(cli_json("report", source, "--out", "out"), json.loads(source.read_text()))
    assert "verdict: helps" in cli("report", source, "--out", "again").stdout
    assert "This release fixes a crash on empty input. [T-1]" in Path("again/report.html").read_text()
