"""`init`, and gating all of a repository's packages."""

import json
import shlex
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from ppe_eval.gate.scaffold import WORKFLOW
from tests.gate.support import RULE, SKILL, git, harmed, helped, write, write_tasks


def read(path):
    return YAML(typ="safe").load(Path(path))


def listed():
    return {entry["package"]: entry["tasks"] for entry in read("ppe-gate/packages.yaml")["packages"]}


@pytest.fixture
def repository(cli):
    write("AGENTS.md", RULE)
    write("CLAUDE.md", "Be brief. @docs/style.md")
    write("docs/style.md", "Use tabs.")
    write(".agents/skills/answers/SKILL.md", SKILL)
    Path(".claude/skills").mkdir(parents=True)
    Path(".claude/skills/answers").symlink_to("../../.agents/skills/answers")
    return cli("init").stdout


def test_what_init_writes_runs(cli, cli_json, fake_server):
    made = cli_json("init")
    static, dry_run, _ = (shlex.split(command)[1:] for command in made["commands"])
    assert cli(*static).stdout.startswith("Passed")
    assert cli(*dry_run).stdout.startswith("Dry run")
    server = fake_server()
    results = cli_json("gate", made["package"], "--tasks", "ppe-gate/tasks.yaml", *server.options(), exit_code=3)
    assert results["tasks_scored"] == 6


def test_init_overwrites_nothing_and_needs_no_key(cli_json, skill):
    mine = write("ppe-gate/tasks.yaml", "mine")
    made = cli_json("init", skill, "--model", "openai/gpt-5")
    assert made["created"] == ["ppe-gate/packages.yaml", WORKFLOW]
    assert any("No tasks were drafted" in note and "OPENAI_API_KEY" in note for note in made["notes"])
    assert list(read(WORKFLOW)["jobs"]["gate"]["steps"][-1]["env"]) == ["OPENAI_API_KEY"]
    assert mine.read_text() == "mine"


def test_init_takes_every_package_and_a_second_init_adds_the_new_ones(cli, repository):
    assert list(listed()) == ["AGENTS.md", "CLAUDE.md", ".claude/skills/answers"]
    assert all(f"Gating {package} with {tasks}" in repository for package, tasks in listed().items())
    assert "gated already" in cli("init").stdout
    write("ppe-gate/packages.yaml", Path("ppe-gate/packages.yaml").read_text() + "# My comment\n")
    write("skills/new/SKILL.md", SKILL)
    assert "skills/new is not in" in cli("gate", "--all", "--static").stderr
    assert "Added skills/new" in cli("init").stdout
    assert Path(listed()["skills/new"]).exists()
    assert "# My comment" in Path("ppe-gate/packages.yaml").read_text()


def test_a_workflow_for_one_package_is_pointed_out(cli, agents_md):
    write(WORKFLOW, "name: Gate the package")
    assert "delete it and run init again" in cli("init").stdout


@pytest.mark.parametrize(
    ("changed", "gated"),
    [
        ("README.md", []),
        ("AGENTS.md", ["AGENTS.md"]),
        ("docs/style.md", ["CLAUDE.md"]),
        (".agents/skills/answers/new.md", [".claude/skills/answers"]),
        ("ppe-gate/judge.sh", ["AGENTS.md"]),
    ],
)
def test_only_the_packages_that_changed_are_gated(cli_json, repository, changed, gated):
    write("ppe-gate/judge.sh", "true")
    write_tasks(5, [{"command": ["sh", "{tasks}/judge.sh"]}], at=listed()["AGENTS.md"])
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(*words)
    write(changed, "Changed.")
    results = cli_json("gate", "--changed-since", "HEAD", "--static")["packages"]
    assert [each["package"]["path"] for each in results] == gated


def test_a_commit_that_git_does_not_know_is_bad_input(cli, repository):
    git("init")
    assert "--changed-since" in cli("gate", "--changed-since=--output=ran", "--static", exit_code=2).stderr
    assert not Path("ran").exists()


def test_the_worst_outcome_of_all_packages_is_the_exit_code(cli_json, fake_server, repository):
    for tasks in listed().values():
        write_tasks(6, at=tasks)
    for script, verdicts, code in ((helped, "helps inconclusive helps", 3), (harmed, "harms", 1)):
        results = cli_json("gate", "--all", "--trials", 1, *fake_server(script).options(), exit_code=code)["packages"]
        assert " ".join(each["verdict"] for each in results).startswith(verdicts)


def test_a_model_drafts_tasks_which_are_tried_and_marked(cli_json, fake_server, agents_md):
    def task(name, check, **more):
        return {"id": name, "prompt": f"Question {name}:\n  yes?", "checks": [check], **more}

    drafts = [
        task("fair", {"contains": "tangerine"}, files={"a.txt": " é\n\tb\n"}),
        task("easy", {"not_contains": "mango"}),
        task("hard", {"contains": "### Mango"}),
        task("runs", {"command": ["touch", str(Path("ran").resolve())]}),
        task("copies", {"contains": "a"}, workspace=str(Path.cwd())),
        task("faulty", {"matches": "("}),
    ]
    reply = f"Here they are:\n```json\n{json.dumps({'tasks': drafts})}\n```"
    server = fake_server(lambda seen: reply if RULE in seen.question else helped(seen))
    made = cli_json("init", *server.options(), "--draft", 3)
    assert read("ppe-gate/tasks.yaml")["tasks"] == [
        drafts[0],
        drafts[1] | {"review": "passes without the package (2 of 2 tries)"},
        drafts[2] | {"review": "nothing passes"},
    ]
    assert "2 of them marked for review. 3 more drafts were unusable" in made["notes"][0]
    assert (len(server.seen), Path("ran").exists()) == (1 + 3 * 2 * 2, False)

    options = ("--trials", 1, "--require", "no-harm", "--margin", 0.9, "--on-inconclusive", "warn", *server.options())
    cli_json("gate", agents_md, "--tasks", "ppe-gate/tasks.yaml", *options)
    assert len(server.seen) == 13 + 3 * 3  # no sample that chose a task is used again
    assert cli_json("init", *server.options(), "--draft", 3)["created"] == ["ppe-gate/tasks.draft.yaml"]


def test_a_model_that_drafts_nothing_usable_leaves_no_file(cli, fake_server, agents_md):
    assert "no usable task" in cli("init", *fake_server(lambda seen: "Sorry: [").options(), exit_code=4).stderr
    assert not Path("ppe-gate").exists()
