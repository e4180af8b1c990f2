"""Reading packages and tasks, shams, and the static checks."""

import random
import sys
from pathlib import Path

import pytest

from ppe_eval.gate.package import load_package
from ppe_eval.gate.resident import on_demand_tokens, resident_tokens
from ppe_eval.gate.sham import make_sham
from tests.gate.support import LOOKUP, RULE, SKILL, write, write_server, write_tasks

SHORT_SESSION = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}] * 10


@pytest.fixture
def static(cli_json):
    history = write("session.json", SHORT_SESSION)
    return lambda *options, exit_code=0: cli_json(
        "gate", *options, "--static", "--history", history, exit_code=exit_code
    )


@pytest.fixture
def refused(cli, fake_server):
    server = fake_server()

    def run(package):
        message = cli("gate", package, "--tasks", "tasks.yaml", *server.options(), exit_code=2).stderr
        assert server.seen == []
        return message

    return run


def assert_sham_matches(path):
    package = load_package(path, {})
    sham = make_sham(package)
    for size in (resident_tokens, on_demand_tokens):
        assert size(sham) == pytest.approx(size(package), rel=0.02), path


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("SKILL.md", "---\nname: a\nx:\n  - a\n b: c\n---\nBody", "SKILL.md:5: not valid YAML"),
        ("SKILL.md", "\n", "the file is empty"),
        ("SKILL.md", "---\nname: a\ndescription: b\nBody", "no closing"),
        ("inner/skill.md", SKILL, "only under the name SKILL.md"),
        ("AGENTS.md.txt", RULE, "only under the name AGENTS.md"),
        ("AGENTS.md", RULE.encode("utf-16"), "save it as UTF-8"),
        ("TOOLS.JSON", [LOOKUP, LOOKUP], "two tools are named"),
        ("AGENTS.md", " \n", "AGENTS.md: the file is empty"),
        ("notes.txt", "Hello", "not a package"),
        ("tools.json", '{"tools": [{"name": "a", "description": "b"},', "tools.json"),
        ("tools.jsonl", '{"name": "a", "description": "b"}\n{"name": "c", "descr\n', "line 2"),
        ("tools.json", {"tools": []}, "no tools"),
        ("tools.json", [LOOKUP, LOOKUP], "two tools are named 'lookup'"),
        ("tools.json", [{"description": "b"}], "has no name"),
        (".mcp.json", {"mcpServers": {"a": {"url": "http://127.0.0.1:1"}}}, "remote server"),
        (".mcp.json", {"mcpServers": {"a": {"command": "no-such-program"}}}, "server 'a' failed"),
        (".mcp.json", {"mcpServers": {"a": {"command": sys.executable, "args": ["-c", "exit('no db')"]}}}, "no db"),
        (
            ".mcp.json",
            {"mcpServers": {"a": {"command": "true", "args": ["${OPENAI_API_KEY}"]}}},
            "--env OPENAI_API_KEY",
        ),
    ],
)
def test_a_package_that_would_not_load_is_refused_before_any_trial(refused, name, content, fault):
    write_tasks(5)
    write(f"package/{name}", content)
    assert fault in refused("package")


def test_a_package_cannot_pull_in_a_file_from_outside_itself(refused, skill):
    write_tasks(5)
    (skill / "notes.md").symlink_to(write("private.txt", "Private.").resolve())
    assert "leads out of the skill" in refused(skill)
    assert "outside its folder" in refused(write("package/CLAUDE.md", "See @../private.txt"))
    assert "no such file" in refused("missing")


def test_a_misspelt_skill_is_not_taken_for_an_instruction_file(refused):
    write_tasks(5)
    assert "only under the name SKILL.md" in refused(write("skill.md", SKILL))


TASK = {"id": "a", "prompt": "b", "checks": [{"contains": "c"}]}


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("", "tasks.yaml:1: the file is empty"),
        ("tasks: []", "at least 1"),
        ([TASK], "start with `tasks:`"),
        ("tasks:\n  - id: a\n    prompt: b\n    checks:\n      - contian: c\n", "tasks.yaml:5"),
        ({"tasks": [TASK | {"checks": []}]}, "checks"),
        ({"tasks": [TASK, TASK]}, "2 tasks have the id 'a'"),
        ({"tasks": [TASK | {"files": {"../a": ""}}]}, "inside the workspace"),
        ({"tasks": [TASK], "workspace": "missing"}, "not a folder"),
        ({"tasks": [TASK], "workspace": "a\0b"}, "not a folder"),
        ({"tasks": [TASK | {"workspace": "a" * 5000}]}, "not a folder"),
        ({"tasks": [TASK | {"checks": [{"command": ["true"], "file": "a"}]}]}, "beside a check on text"),
        ({"tasks": [TASK | {"checks": [{"contains": "c", "file": "../a"}]}]}, "inside the workspace"),
        ({"tasks": [TASK | {"checks": [{"calls": {"tool": "load_skill"}}]}]}, "never scored"),
        ({"tasks": [TASK | {"checks": [{"not_calls": {"tool": "shel"}}]}]}, "which no arm has"),
        ({"tasks": [TASK | {"checks": [{"command": ["no-such-program"]}]}]}, "cannot find the program"),
        ({"tasks": [TASK | {"checks": [{"command": ["sh", "{tasks}/gone.sh"]}]}]}, "{tasks}/gone.sh, which is not in"),
        ({"tasks": [TASK | {"checks": [{"command": ["sh", "{tasks}/./a/gone.sh"]}]}]}, "gone.sh, which is not in"),
        ({"tasks": [TASK | {"checks": [{"command": "grep -q a"}]}]}, "no shell reads them"),
        ({"tasks": [TASK | {"checks": [{"command": ["sh", "\0"]}]}]}, "NUL"),
        ({"tasks": [TASK | {"files": {"a": "", "a/b": ""}}]}, "both a file and a folder"),
        ("tasks:\n- {id: a, prompt: b, checks: [contains: c], files: {version: 3.10}}", "in quotes"),
        ("tasks:\n- {id: a, prompt: b, checks: [contains: [T-1]]}", "in quotes"),
        ("tasks:\n- id: a\n  prompt: b\n  checks:\n  - contains: ### Fixed", "in quotes"),
    ],
)
def test_a_faulty_task_file_is_refused_before_any_trial(refused, agents_md, content, fault):
    write("tasks.yaml", content)
    assert fault in refused(agents_md)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("", "either --tasks FILE or --static"),
        ("--tasks tasks.yaml", "either --model or --agent"),
        ("--static --require no-harm", "--require needs --tasks"),
        ("--tasks tasks.yaml --agent true --max-resident 5", "needs --static"),
        ("--tasks tasks.yaml --agent true --budget 8k", "needs --history"),
        ("--tasks tasks.yaml --agent true --margin 0", "--margin"),
        ("--tasks tasks.yaml --agent no-such-program", "cannot find the program"),
        ("--static --dry-run", "--dry-run needs --tasks"),
        ("--all --static", "PACKAGE does not go with --all"),
        ("--tasks bundled:short --agent true", "bundled:long"),
        ("--tasks tasks.yaml --model openai/m --versus full", "--versus needs --agent"),
        ("--tasks tasks.yaml --agent true --versus ppe", "must differ"),
        ("--tasks tasks.yaml --agent true --versus nonsense", "nonsense"),
        ("--tasks tasks.yaml --agent true --versus full --no-proxy", "needs the proxy"),
        ("--static --env UNSET=value", "UNSET is not"),
        ("--static --strategy nonsense", "nonsense"),
    ],
)
def test_bad_usage_is_named(cli, agents_md, options, fault):
    write_tasks(5)
    assert fault in cli("gate", agents_md, *options.split(), exit_code=2).stderr


def test_a_folder_holds_each_part_once(static):
    write("team/AGENTS.md", RULE)
    write("team/CLAUDE.md", "@AGENTS.md")
    write("team/.agents/skills/answers/SKILL.md", SKILL)
    Path("team/.claude/skills").mkdir(parents=True)
    Path("team/.claude/skills/answers").symlink_to("../../.agents/skills/answers")
    write("team/vault.json", {"result": {"tools": [LOOKUP]}})
    write("team/deploy.json", {"servers": {"web": {"command": "never-run-this"}}})
    write("team/package.json", {"name": "app", "description": "Not a tool."})
    assert static("team")["package"]["parts"] == ["CLAUDE.md", "skill answers", "MCP server tools (tools: 1)"]
    assert RULE in load_package(Path("team/CLAUDE.md"), {}).instructions[0].text


def test_the_hash_follows_content_and_not_place_or_line_endings(static, skill):
    write("elsewhere/SKILL.md", "").write_bytes(("\ufeff" + SKILL).replace("\n", "\r\n").encode())
    first = static(skill)["package"]["hash"]
    assert static("elsewhere/SKILL.md")["package"]["hash"] == first
    write("elsewhere/more.md", "More.")
    assert static("elsewhere")["package"]["hash"] != first


def test_results_inside_a_skill_do_not_become_part_of_it(static, skill):
    first = static(skill, "--out", skill / "first")["package"]["hash"]
    assert static(skill, "--out", skill / "second")["package"]["hash"] == first


def test_the_action_as_a_submodule_is_no_part_of_the_package(static, agents_md):
    write(".github/actions/ppe-eval/examples/answers/SKILL.md", SKILL)
    assert static(".")["package"]["parts"] == ["AGENTS.md"]


def test_a_package_larger_than_the_stated_budget_fails(static):
    assert not static(write("AGENTS.md", "word " * 5000), "--budget", "4k", exit_code=1)["static"]["displacement"][
        "fits"
    ]


def test_a_sham_has_the_length_of_any_package():
    chance = random.Random(0)
    words = ["rule", "测试", "`a_b()`", "\n\n", "é.", "12345", "<|endoftext|>", '"']

    def text(most):
        return "a" + " ".join(chance.choices(words, k=chance.randrange(most)))

    for most in [2, 5, 30, 400] * 10:
        assert_sham_matches(write("AGENTS.md", text(most)))
        assert_sham_matches(write("skill/SKILL.md", SKILL + text(most)))
        tools = [{"name": f"t{n}", "description": text(most)} for n in range(chance.randrange(1, 9))]
        assert_sham_matches(write("tools.json", tools))


def test_real_packages_load_pass_the_static_checks_and_have_shams(static, shared):
    sources = sorted((shared / "data/packages").glob("*/*/*.md.txt"))
    paths = [write(f"{source.parent.name}/{source.stem}", source.read_text()) for source in sources]
    assert len(paths) == 10
    for path in [*paths, shared / "data/mcp-tools/tools.jsonl.gz"]:
        lacks_its_references = "mcp-builder" in str(path)
        assert static(path, exit_code=int(lacks_its_references))["verdict"] == "static"
        assert_sham_matches(path)


def test_resident_tokens_are_held_to_the_limit_and_priced(static, agents_md):
    results = static(agents_md, "--model", "openai/gpt-4.1")
    size = results["package"]["resident_tokens"]
    assert results["static"]["session_usd"] == pytest.approx(size * (2 + 9 * 0.5) / 1e6)
    static(agents_md, "--max-resident", size)
    assert static(agents_md, "--max-resident", size - 1, exit_code=1)["verdict"] == "static"


@pytest.mark.parametrize(
    ("line", "exit_code"),
    [
        ("Current time: 2026-03-01T09:30:00Z", 1),
        ("Today is {{ current_date }}.", 1),
        ("<!-- Generated at 2026-03-01 09:30 -->", 1),
        ("Built $(date +%s)", 1),
        ("The API froze on 2026-03-01 at 09:30.", 0),
        ("Name backups `$(date +%s).tar`.\n```\necho ${TIMESTAMP}\n```", 0),
    ],
)
def test_text_that_would_break_the_cache_fails(static, line, exit_code):
    results = static(write("AGENTS.md", f"{RULE}\n{line}"), exit_code=exit_code)
    findings = results["static"]["checks"][1]["findings"]
    assert [finding.partition(":")[0] for finding in findings] == ["AGENTS.md, line 2"] * exit_code


def test_the_headline_names_the_check_that_failed(cli):
    printed = cli("gate", write("AGENTS.md", "Today is {{ date }}."), "--static", exit_code=1).stdout
    assert printed.startswith("Failed the static checks on prompt cache.")
    assert "changes: {{ date }}\n" in printed


def test_a_server_that_changes_between_starts_fails(static):
    results = static(write_server(RESTLESS="1"), exit_code=1)
    assert "differ between two starts" in results["static"]["checks"][1]["findings"][0]


def test_results_are_not_reused_once_a_strategys_file_is_edited(cli, agents_md):
    write("mine.py", "def keep(messages):\n    return messages\n")
    history = write("session.json", SHORT_SESSION)
    options = ("gate", agents_md, "--static", "--history", history, "--strategy", "mine.py:keep", "--out", "out")
    cli(*options)
    write("mine.py", "def keep(messages):\n    return messages[-1:]\n")
    assert "another run" in cli(*options, exit_code=2).stderr


def test_a_server_that_fails_does_not_give_away_a_variable_passed_to_it(cli, monkeypatch):
    monkeypatch.setenv("VAULT_WORD", "plain old words")
    entry = {"command": sys.executable, "args": ["-c", "import os; exit('refused ' + os.environ['VAULT_WORD'])"]}
    package = write(".mcp.json", {"mcpServers": {"vault": entry}})
    assert "refused [REDACTED]" in cli("gate", package, "--static", "--env", "VAULT_WORD", exit_code=2).stderr


def test_a_large_package_pushes_history_out(cli_json):
    moved = cli_json("gate", write("AGENTS.md", "word " * 12_000), "--static")["static"]["displacement"]
    assert moved["history_tokens"][0] - moved["history_tokens"][1] > 4_000
    assert moved["compactions"][0] < moved["compactions"][1]


def test_a_history_can_be_a_bundled_session(cli_json, agents_md):
    first, second = (cli_json("gate", agents_md, "--static", "--history", f"bundled:sample-0{n}") for n in (1, 2))
    assert first["static"] == cli_json("gate", agents_md, "--static")["static"] != second["static"]
