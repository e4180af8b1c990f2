"""Expected answers, and what git ignores, reach no workspace."""

from pathlib import Path

import pytest

from tests.gate.support import SKILL, git, write, write_tasks

ANSWER = "the expected answer"
WAYS_TO_NAME = {
    "expected/a.txt": ["diff", "-r", "{tasks}/expected", "."],
    "the answer.txt": ["cmp", "{tasks}/the answer.txt"],
    "x": ["grep", "--file={tasks}/x"],
    "y z.txt": ["sh", "-c", 'cat "{tasks}"/"y z.txt"; true'],
    "x.py": ["echo", "{tasks}/x.py::test"],
    "golden/1.txt": ["sh", "-c", "cat {tasks}/golden/*.txt"],
}


@pytest.fixture
def seen(cli_json):
    """All the text that an agent with the package can read in its workspace, links followed."""

    def run(package="AGENTS.md", tasks="tasks.yaml"):
        options = ("--tasks", tasks, "--trials", 1, "--require", "no-harm", "--margin", 0.96, "--no-proxy")
        write(Path.home() / "agent.sh", "grep -Rhs '' .; true")
        results = cli_json(
            "gate", package, *options, "--on-inconclusive", "warn", "--agent", f"sh {Path.home()}/agent.sh"
        )
        return next(trial["answer"] for trial in results["trials"] if trial["arm"] == "with")

    return run


@pytest.mark.parametrize(("folder", "workspace"), [("gate", ".."), (".", "."), ("gate", ".")])
def test_a_file_is_left_out_however_a_check_names_it(seen, agents_md, folder, workspace):
    for name in WAYS_TO_NAME:
        write(f"{folder}/{name}", ANSWER)
    write(f"{folder}/{workspace}/x.txt", "the work")
    write_tasks(1, [{"command": words} for words in WAYS_TO_NAME.values()], workspace=workspace, at=f"{folder}/t.yaml")
    text = seen(tasks=f"{folder}/t.yaml")
    assert ("the work" in text, ANSWER in text) == (True, False)


@pytest.mark.parametrize("workspace", ["..", "repo"])
def test_a_file_that_no_check_names_is_left_out_by_where_it_lies(seen, agents_md, workspace):
    hidden = write("gate/data/golden.txt", ANSWER)
    work = write(f"gate/{workspace}/src/a.py", "the work")
    for name, target in {"file": hidden, "folder": hidden.parent, "root": Path()}.items():
        (work.parent / name).symlink_to(target.resolve())
    write_tasks(1, [{"command": ["sh", "-c", "cd {tasks} && cat data/*"]}], workspace=workspace, at="gate/t.yaml")
    text = seen(tasks="gate/t.yaml")
    assert ("the work" in text, ANSWER in text) == (True, False)


@pytest.mark.parametrize(
    "command", ["cd {tasks}; cat a", "cat {tasks}/*.txt", "cat {tasks}/$NAME", "cat {tasks}/repo/*"]
)
def test_answers_that_cannot_be_told_from_the_work_are_refused(cli, agents_md, command):
    write("repo/a.txt", ANSWER)
    write_tasks(5, [{"command": ["sh", "-c", command]}], workspace="repo" if "repo" in command else ".")
    assert (
        "folder of their own" in cli("gate", agents_md, "--tasks", "tasks.yaml", "--agent", "true", exit_code=2).stderr
    )


def test_answers_in_a_skills_folder_are_not_installed_with_it(seen, skill):
    write("answers/SKILL.md", f"{SKILL}Check your work with lint.sh.")
    write("answers/lint.sh", "echo the linter")
    write("answers/expected.txt", ANSWER)
    write("answers/evals/golden.txt", ANSWER)
    checks = [{"command": ["sh", "{tasks}/../lint.sh", "{tasks}/../expected.txt"]}]
    write_tasks(1, checks, at="answers/evals/t.yaml")
    text = seen(skill, "answers/evals/t.yaml")
    assert ("the linter" in text, ANSWER in text) == (True, False)


@pytest.mark.parametrize("repository", [".", "repo", None])
def test_what_git_ignores_is_left_out_unless_it_is_asked_for(seen, repository):
    write("repo/.gitignore", ".env\n/local/\n*.pem\n!public.pem\n")
    write("repo/src/.gitignore", "settings.py\n")
    write("repo/inner/.gitignore", "keys\n")
    for name in (".env", "src/.env", "local/key", "src/settings.py", "a.pem", "inner/keys", "skills/answers/.env"):
        write(f"repo/{name}", "private")
    for name in ("public.pem", "local/modules/a.js", "src/a.py"):
        write(f"repo/{name}", f"the text of {name}")
    Path("repo/link").symlink_to(Path("repo/local/key").resolve())
    git("init", "repo/inner")
    if repository:
        git("init", repository)
    write_tasks(1, workspace="repo", copy_ignored=["local/modules"])
    text = seen(write("repo/skills/answers/SKILL.md", SKILL))
    assert (text.count("the text of"), "private" in text) == (3, False)


def test_a_workspace_inside_an_ignored_folder_is_still_copied(seen, agents_md):
    write(".gitignore", "scratch/\n")
    write("scratch/repo/a.py", "the work")
    write("scratch/repo/.env", "private")
    git("init")
    write_tasks(1, workspace="scratch/repo")
    text = seen()
    assert ("the work" in text, "private" in text) == (True, False)
