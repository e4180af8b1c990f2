"""The reports, the dry run, and the GitHub Action."""

import glob
import html
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from junitparser import Failure, JUnitXml, Skipped
from ruamel.yaml import YAML

from benchmarks.gate_calibration import power
from ppe_eval.gate.verdict import contrast_of, verdict_of
from tests.gate.support import LOOKUP, ROOT, RULE, SKILL, git, harmed, helped, unmoved, write, write_tasks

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
        assert "AGENTS.md" in public
        assert not any(text in public for text in ("tangerine", "script", "Question", "127.0.0.1"))
    page = Path("out/report.html").read_text()
    assert "tangerine &lt;/script&gt;&lt;!-- &amp; \\x1b[31m" in page

    Path("out/report.html").unlink()
    cli("report", "out")
    assert Path("out/report.html").read_text() == page
    cli("report", "out", "--no-text", "--out", "shared")
    assert "tangerine" not in Path("shared/report.html").read_text()


def test_a_failed_task_shows_its_prompt_what_was_expected_and_what_came_back(cli, fake_server, agents_md):
    checks = [
        {"contains": "mango"},
        {"command": ["sh", "-c", "echo 3 tests failed; exit 2"]},
        {"file": "a", "matches": "b"},
    ]
    write_tasks(5, checks)
    options = ("--tasks", "tasks.yaml", *fake_server(helped).options(), "--out", "out")
    printed = cli("gate", agents_md.resolve(), *options, exit_code=3).stdout
    assert 'Prompt   Question 0?\n  Expected the answer contains "mango"\n  Found    tangerine\n' in printed
    assert "With AGENTS.md the pass rate" in printed
    page = html.unescape(Path("out/report.html").read_text())
    for text in ("Question 4?", 'contains "mango"', "it exited with 2\n3 tests failed", "there is no text file a"):
        assert text in page
    cli("report", "out", "--no-text", "--out", "shared")
    assert not any(text in Path("shared/report.html").read_text() for text in ("Question", "mango", "tests failed"))


def test_a_dry_run_gives_cost_effect_and_warnings_and_spends_nothing(cli, cli_json, fake_server, monkeypatch):
    server = fake_server(lambda seen: "word " * 500)
    package = write("tools.json", [LOOKUP])
    write_tasks(30, each={"review": "nothing passes"})
    options = ("gate", package, "--tasks", "tasks.yaml", *server.options("openai", "gpt-4.1"), "--max-spend", 0.01)
    monkeypatch.delenv("OPENAI_API_KEY")
    plan = cli_json(*options, "--dry-run")
    assert (plan["trials"], server.seen, os.path.exists("reports")) == (270, [], False)
    assert plan["smallest_effect"] == pytest.approx(0.206, abs=1e-3)
    assert plan["cost_at_limit_usd"] == pytest.approx(270 * (98_000 * 2 + 2_000 * 8) / 1e6)
    assert 270 * 512 * 8 / 1e6 < plan["cost_usd"] < plan["cost_at_limit_usd"]
    printed = cli(*options, "--dry-run").stdout
    for text in ("Cost: about $", "21 points", "No task has `replies`", "marked for review", "stop at --max-spend"):
        assert text in printed


def test_warnings_come_before_the_first_trial(cli):
    write_tasks(5)
    said = cli("gate", write("tools.json", [LOOKUP]), "--tasks", "tasks.yaml", "--agent", "true", exit_code=3).stderr
    assert said.index("No task has `replies`") < said.index("45 trials of")


def test_the_smallest_effect_is_found_four_times_in_five(cli_json, agents_md):
    write_tasks(40)
    plan = cli_json("gate", agents_md, "--tasks", "tasks.yaml", "--agent", "true", "--dry-run")
    effect, noisy = plan["smallest_effect"], plan["smallest_effect_if_noisy"]
    assert 0.7 < power(0.5 - noisy / 2, 0.5 + noisy / 2, tasks=40, trials=3) < 0.9
    assert plan["warnings"] == ["--max-spend $5 allows $0.01 a trial, and then stops the run."]
    wins = np.random.default_rng(0).random((300, 40)) < effect
    assert 0.7 < np.mean([verdict_of(*[contrast_of(won * 1.0)] * 2, 0.1) == "helps" for won in wins]) < 0.9


def run_action(**inputs):
    if not os.path.exists("temp"):
        write("temp/ppe-eval/README", "")
        Path("temp/ppe-eval/bin").symlink_to(Path(sys.executable).parent)
    step = ACTION["runs"]["steps"][-1]
    env = {
        **os.environ,
        **dict.fromkeys(step["env"], ""),
        "GITHUB_OUTPUT": "output",
        "RUNNER_TEMP": f"{Path.cwd()}/temp",
    }
    env |= {f"GATE_{name.upper()}": value for name, value in inputs.items()}
    code = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env).returncode
    return code, dict(line.split("=") for line in Path("output").read_text().splitlines())


def test_the_actions_script_passes_inputs_as_data_and_keeps_the_exit_code():
    code, outputs = run_action(
        package=str(write("$(touch ran) x/AGENTS.md", RULE)), args="--max-resident 5\n--budget 16k"
    )
    assert (code, outputs["verdict"], JUnitXml.fromfile(outputs["junit"]).failures) == (1, "static", 1)
    assert not Path("ran").exists()


def test_the_action_gates_the_packages_that_changed(cli, agents_md):
    for name in "ab":
        write(f"skills/{name}/SKILL.md", SKILL)
    cli("init")
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(*words)
    assert run_action(changed_since="HEAD")[0] == 0
    write("AGENTS.md", "Changed.")
    write("skills/b/more.md", "New.")
    git("commit", "-am", "Second")
    code, outputs = run_action(changed_since="HEAD^1")
    assert (code, outputs["verdict"]) == (0, "static static")
    assert sorted(Path(path).parent.name for path in glob.glob(outputs["junit"])) == ["agents-md", "skills-b"]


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
