"""What the built-in loop gives a model, and what it keeps from it."""

from pathlib import Path

import pytest

from tests.gate.support import LOOKUP, ROOT, RULE, SKILL, helped, passed, write, write_server, write_tasks
from tests.support.fake_server import Say

SAMPLE = ROOT / "traces" / "sample-01.jsonl.gz"


def reads(*paths):
    return lambda seen: "\n".join(seen.results) or Say(calls=[("read_file", {"path": path}) for path in paths])


def answers(results):
    return {trial["arm"]: trial["answer"] for trial in results["trials"]}


def test_a_model_reads_the_tasks_and_the_skills_files(gate, skill):
    write("answers/notes/more.md", "It is still tangerine.")
    write_tasks(5, each={"files": {"src/a.py": "x = 42"}})
    results, _ = gate(skill, reads("src", "src/a.py", ".agents/skills/answers/notes/more.md", "notes/more.md"))
    assert answers(results)["with"] == "a.py\nx = 42\nIt is still tangerine.\nIt is still tangerine."
    assert passed(results) == {"without": 0, "with": 5, "sham": 0}


def test_no_arm_finds_the_package_or_the_answers_in_its_workspace(gate, agents_md, tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("outside") / "answer.txt", "tangerine")
    Path("link.txt").symlink_to(outside)
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    write(".git/objects", "tangerine")
    write_tasks(5, workspace=".")
    paths = ("AGENTS.md", "CLAUDE.md", "tasks.yaml", ".git/objects", "link.txt", str(outside), "../home", "\0", ".")
    results, _ = gate(agents_md, reads(*paths), "--out", "out", exit_code=3)
    assert passed(results) == {"without": 0, "with": 0, "sham": 0}
    assert answers(results)["without"].endswith("\nlink.txt")


def test_no_arm_finds_the_file_that_a_check_compares_with(gate, agents_md):
    write("expected.txt", "tangerine\n")
    write("notes.txt", "Notes.")
    write_tasks(5, [{"command": ["grep", "-qf", "{tasks}/expected.txt"]}], workspace=".")
    results, _ = gate(agents_md, reads("expected.txt", "."), exit_code=3)
    assert passed(results) == {"without": 0, "with": 0, "sham": 0}
    assert answers(results)["without"].startswith("There is no such file.\nnotes.txt")


def test_a_checks_file_inside_the_skill_is_pointed_out(gate, skill):
    write("answers/expected.txt", "tangerine\n")
    write_tasks(5, [{"command": ["grep", "-qf", "{tasks}/answers/expected.txt"]}])
    assert any("a file inside a skill" in note for note in gate(skill, helped)[0]["notes"])


def test_a_task_file_inside_the_skill_is_no_part_of_it(cli_json, fake_server, skill):
    write_tasks(5)
    tasks = Path("tasks.yaml").rename("answers/tasks.yaml")
    write("answers/other.md", "Other.")
    server = fake_server(reads(".agents/skills/answers"))
    results = cli_json("gate", skill, "--tasks", tasks, "--trials", 1, *server.options(), exit_code=3)
    assert answers(results)["with"] == "other.md"


def test_tools_that_every_arm_has_are_never_executed(gate, agents_md):
    tool = {"name": "shell", "parameters": {"type": "object", "properties": {"command": {"type": "string"}}}}
    write_tasks(5, [{"calls": {"tool": "shell", "matches": "^touch"}}], tools=[tool], replies={"shell": "done"})
    command = {"command": f"touch {Path('ran').resolve()}"}
    results, _ = gate(
        agents_md, lambda seen: Say(calls=[("shell", command)] * (RULE in seen.text and not seen.results))
    )
    assert passed(results) == {"without": 0, "with": 5, "sham": 0}
    assert not Path("ran").exists()


def test_a_call_can_be_checked_by_its_bare_name(gate):
    write_tasks(5, [{"calls": "lookup"}])
    assert passed(gate(write("tools.json", [LOOKUP]), helped)[0]) == {"without": 0, "with": 5, "sham": 0}


def test_a_command_checks_the_answer_in_the_workspace(gate, agents_md):
    write("judge.sh", 'grep -qf expected.txt && test -z "$OPENAI_API_KEY"')
    write_tasks(5, [{"command": ["sh", "{tasks}/judge.sh"]}], each={"files": {"expected.txt": "tangerine\n"}})
    assert passed(gate(agents_md, helped)[0]) == {"without": 0, "with": 5, "sham": 0}


def test_a_skill_that_needs_scripts_is_said_to(gate, skill):
    write("answers/SKILL.md", (skill / "SKILL.md").read_text() + "Then run tidy.py.")
    write("answers/bin/tidy.py", "print()")
    write_tasks(5)
    assert any("--agent" in note for note in gate(skill, helped)[0]["notes"])


def test_a_saved_tool_list_gets_canned_replies(gate):
    write_tasks(
        5, replies={"lookup": [{"matches": "^name$", "reply": "no"}, {"matches": "pass", "reply": "tangerine"}]}
    )
    results, server = gate(write("tools.json", {"tools": [LOOKUP]}), helped)
    assert passed(results) == {"without": 0, "with": 5, "sham": 0}
    assert {tuple(seen.tools) for seen in server.seen} == {(), ("lookup",), ("river",)}


def test_a_real_server_is_called_only_with_live_tools_and_starts_afresh(gate, monkeypatch):
    monkeypatch.setenv("AREA", "north")
    package = write_server(REGION="${AREA}")
    write_tasks(2)
    options = ("--env", "AREA", "--require", "no-harm", "--margin", 0.6)
    assert "returned nothing" in "".join(seen.text for seen in gate(package, helped, *options, exit_code=3)[1].seen)
    _, server = gate(package, helped, *options, "--live-tools")
    assert [seen.results for seen in server.seen if seen.results] == [["tangerine (call 1, key None, north)"]] * 2


def test_in_a_session_the_package_displaces_history(gate):
    write_tasks(5)
    package = write("AGENTS.md", RULE + " More words." * 1000)
    results, server = gate(package, helped, "--history", SAMPLE, "--strategy", "window", "--budget", "8k")
    held = {name: arm["history"]["tokens"] for name, arm in results["arms"].items()}
    assert 0 < held["with"] == held["sham"] < 8000 - 3000 < held["without"]
    assert all(2_000 < seen.tokens <= 8_000 and seen.question.startswith("Question") for seen in server.seen)


def test_a_package_at_the_start_of_a_session_can_be_compacted_away(gate, agents_md):
    write_tasks(5)
    options = ("--history", SAMPLE, "--place", "start", "--budget", "4k")
    results, _ = gate(agents_md, helped, *options, "--strategy", "window", exit_code=3)
    assert results["arms"]["with"]["passed"] == 0
    assert any("compacted away" in note for note in results["notes"])


def test_a_secret_in_the_history_is_not_sent(gate, skill):
    secret = "ghp_" + "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"
    log = write(
        "log.json", [{"role": "user", "content": f"My token is {secret}"}, {"role": "assistant", "content": "Ok"}]
    )
    write_tasks(5)
    results, server = gate(skill, helped, "--history", log, "--place", "start")
    assert results["arms"]["with"]["history"]["package_in_context"]
    assert all("My token is [REDACTED]" in seen.text for seen in server.seen)


@pytest.mark.parametrize("tool", ["load_skill", "lookup"])
def test_a_real_skill_and_a_real_server_run_on_a_real_model(cli_json, real_server, shared, tool):
    """The tiny model only imitates its template's examples. It makes the call, but cannot use what it gets."""
    text = (shared / "data/packages/skills/brand-guidelines/SKILL.md.txt").read_text()
    package = write("brand/SKILL.md", text) if tool == "load_skill" else write_server()
    task = {"id": "a", "prompt": f"Call {tool} on src", "checks": [{"contains": "not to be guessed"}]}
    write("tasks.yaml", {"system": "Hello.", "tasks": [task]})
    options = ("--tasks", "tasks.yaml", "--trials", 1, "--require", "no-harm", "--margin", 0.96, "--concurrency", 1)
    options += ("--trial-tokens", 250, "--live-tools", *real_server.options())
    results = cli_json("gate", package, *options, exit_code=3)
    assert (results["tasks_scored"], results["arms"]["with"]["loaded"]) == (1, 1)
    assert all(arm["errors"] == 0 and 0 < arm["tokens"] <= 250 for arm in results["arms"].values())


def in_turn(*calls):
    """Makes the calls one after another, then answers with what they gave."""
    return lambda seen: Say(calls=[calls[len(seen.results)]]) if calls[len(seen.results) :] else "\n".join(seen.results)


def test_a_model_writes_and_edits_files_that_checks_then_read(gate, agents_md):
    checks = [{"file": "new/a.txt", "equals": "tangerine"}, {"command": ["cmp", "b.txt", "want.txt"]}]
    write_tasks(5, checks, each={"files": {"b.txt": "x = 1\r\ny = 1\r\n", "want.txt": "x = 2\r\ny = 2\r\n"}})
    work = in_turn(
        ("write_file", {"path": "new/a.txt", "content": "tangerine"}),
        ("edit_file", {"path": "b.txt", "old_text": "1\ny = 1", "new_text": "2\ny = 2"}),
    )
    results, _ = gate(agents_md, lambda seen: work(seen) if RULE in seen.text else "No.")
    assert passed(results) == {"without": 0, "with": 5, "sham": 0}


def test_a_model_changes_nothing_outside_its_workspace(gate, agents_md):
    mine = write("mine/a.txt", "Mine.")
    write("repo/twice.txt", "a a")
    Path("repo/link").symlink_to(mine.parent.resolve())
    write_tasks(5, workspace="../repo", at="gate/tasks.yaml")
    paths = ("link/a.txt", str(mine.resolve()), "../a.txt", "\0", ".")
    calls = [("write_file", {"path": path, "content": "Changed."}) for path in paths]
    calls += [("edit_file", {"path": "twice.txt", "old_text": "a", "new_text": "b"}), ("write_file", {"path": "a"})]
    results, _ = gate(agents_md, in_turn(*calls), "--tasks", "gate/tasks.yaml", exit_code=3)
    said = answers(results)["with"].splitlines()
    assert said[:4] == ["Only files inside the workspace can be changed."] * 4
    assert [line.split()[0] for line in said[4:]] == ["Cannot", "old_text", "write_file"]
    assert mine.read_text() == "Mine."


def test_a_skill_that_only_a_user_can_start_is_given_only_when_a_prompt_starts_it(gate, skill):
    write("answers/SKILL.md", SKILL.replace("\n---", "\ndisable-model-invocation: true\n---"))
    write_tasks(5)
    results, server = gate(skill, helped, exit_code=3)
    assert not any("answer questions" in seen.text or seen.tools for seen in server.seen)
    assert any("no prompt opens that way" in note for note in results["notes"])
    write_tasks(5, each={"prompt": "/answers now"})
    assert passed(gate(skill, helped)[0]) == {"without": 0, "with": 5, "sham": 0}
