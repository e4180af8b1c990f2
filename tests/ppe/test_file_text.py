"""File text that `ppe` brings back is the file's current text, however the agent came to know it."""

import random

import pytest

from ppe_eval import Engine
from tests.engine.sessions import step, user
from tests.ppe.support import LINES, MADE, PATH, back_after_a_fold, brought_back, fold, numbered

EDIT = {"file_path": PATH, "old_string": LINES[4], "new_string": "price_of_item_5 = 0"}


def started(**options):
    engine = Engine("ppe:thrift=0.001", 8000, **options)
    user(engine, "Fix the prices.")
    return engine


@pytest.fixture
def engine():
    engine = started()
    step(engine, "Read", numbered(LINES), file_path=PATH)
    return engine


def test_a_file_comes_back_with_its_edits_applied_and_says_when_it_was_seen(engine):
    step(engine, "Edit", MADE, **EDIT)
    shown = back_after_a_fold(engine)
    assert f"[{PATH} as seen at e2, with your edits up to e4]\n{LINES[0]}" in shown
    assert "\n".join([LINES[3], "price_of_item_5 = 0", LINES[5]]) in shown
    assert LINES[4] not in shown


@pytest.mark.parametrize("answer", ["Permission denied", "Error: the file is locked", "No changes were made."])
def test_a_refused_edit_leaves_the_text_as_it_was(engine, answer):
    step(engine, "Edit", answer, **EDIT)
    shown = back_after_a_fold(engine)
    assert LINES[4] in shown and "= 0" not in shown


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Queued for review",
        "File changed since it was read",
        "Edit applied (dry run)",
        "Error: old_string not found",
    ],
)
def test_after_an_edit_that_may_or_may_not_stand_neither_text_is_shown(engine, answer):
    step(engine, "Edit", answer, **EDIT)
    assert "lookup(" not in back_after_a_fold(engine)


def test_an_undone_edit_is_not_shown_as_made(engine):
    step(engine, "str_replace_editor", MADE, command="str_replace", path=PATH, old_str=LINES[4], new_str="x = 0")
    step(engine, "str_replace_editor", "Last edit undone.", command="undo_edit", path=PATH)
    assert "lookup(" not in back_after_a_fold(engine)


@pytest.mark.parametrize(
    "command",
    [
        *("git switch topic", "git stash", "git -C . rebase main", "git reset --hard HEAD", "git apply ../fix.patch"),
        *("gh pr checkout 7", f"git restore {PATH}", "patch -p1 < fix.diff", "git status && git pull --rebase"),
        *("ruff format .", "make fmt", "npx prettier --write src", f"black {PATH}", "npm run lint:fix"),
        *(
            f"sed -i s/lookup/find/ {PATH}",
            "grep -rl lookup | xargs sed -i s/lookup/find/",
            "perl -pi -e 's/a/b/' *.py",
        ),
        *(f"echo x >> {PATH}", f"cat > {PATH} <<EOF\nx = 1\nEOF", f"cp /tmp/new.py {PATH}", "rm -r src/shop"),
        *(f"./migrate {PATH}", f"python - <<'END'\nopen('{PATH}', 'w')\nEND", "cd src/shop; node fix.js prices.py"),
    ],
)
def test_text_is_not_brought_back_after_a_command_that_probably_changed_it(engine, command):
    step(engine, "shell", "", command=command)
    assert "lookup(" not in back_after_a_fold(engine)


@pytest.mark.parametrize(
    "command",
    [
        *("git checkout -b topic", f"git add {PATH}", f"git commit -m 'Format {PATH}; git pull'", "git stash list"),
        *(f"pytest {PATH}", f"grep -n format {PATH} > /tmp/out", "ruff format --check .", "black src/other.py"),
        *("rm -rf dist", "git log --format=%h", "make build"),
    ],
)
def test_a_command_that_cannot_have_changed_it_costs_nothing(engine, command):
    step(engine, "shell", "", command=command)
    assert LINES[4] in back_after_a_fold(engine)


@pytest.mark.parametrize("formatter", ["make fmt", f"black {PATH}"])
def test_a_formatter_run_again_changes_only_what_was_written_since(engine, formatter):
    step(engine, "shell", "", command=formatter)
    step(engine, "Read", numbered(LINES), file_path=PATH)
    step(engine, "Edit", MADE, **EDIT)
    step(engine, "shell", "", command=formatter)
    shown = back_after_a_fold(engine)
    assert LINES[-1] in shown and "price_of_item_5 =" not in shown


@pytest.mark.parametrize("tool", ["mcp__editor__replace_content", "search_and_replace", "review_and_rewrite", "Task"])
def test_an_unknown_tool_that_names_the_file_may_have_changed_it(engine, tool):
    step(engine, tool, "OK", target="shop/prices.py")
    assert "lookup(" not in back_after_a_fold(engine)


def test_a_caller_can_declare_its_tools_and_report_changes():
    def after(act):
        engine = started(read_tools=["peek"], write_tools=["mend", "regenerate"])
        step(engine, "peek", "\n".join(LINES), where=PATH)
        act(engine)
        return back_after_a_fold(engine)

    assert LINES[4] in after(lambda engine: engine.files_changed("src/shop/other.py"))
    assert "price_of_item_5 = 0" in after(lambda engine: step(engine, "mend", "", **EDIT))
    assert "lookup(" not in after(lambda engine: step(engine, "regenerate", "", module="all"))
    assert "lookup(" not in after(lambda engine: engine.files_changed(f"/home/dev/repo/{PATH}"))


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (f"cat {PATH}", f"cat: {PATH}: No such file or directory"),
        (f"cat {PATH} src/shop/tax.py", "\n".join(LINES)),
        (f"cat {PATH} | grep lookup", "\n".join(LINES[::2])),
        (f"cat {PATH} && pytest", "\n".join([*LINES, "3 passed"])),
    ],
)
def test_output_that_is_not_one_files_own_text_is_never_shown_as_such(command, output):
    engine = started()
    step(engine, "shell", output, command=command)
    assert "as seen at" not in back_after_a_fold(engine)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (f"sed -n '1,20p' {PATH} && sed -n 5,14p src/tax.py", "\n".join(LINES)),
        (f"nl -ba {PATH}; nl -ba src/tax.py | sed -n '5,99p'", f"{numbered(LINES[:20])}\n{numbered(LINES[20:], 5)}"),
    ],
)
def test_several_files_are_parted_where_it_is_sure_where_each_starts(command, output):
    engine = started()
    step(engine, "shell", output, command=command)
    shown = back_after_a_fold(engine)
    assert f"[{PATH} as seen at e2]\n" + "\n".join(LINES[:20]) in shown
    assert "[src/tax.py as seen at e2]\n" + "\n".join(LINES[20:]) in shown


def test_a_change_that_the_harness_reports_replaces_what_was_read():
    engine = started()
    user(engine, "\n".join([f"[file {PATH}]", *LINES]), origin="injected")
    changed = [*LINES[2:4], "price_of_item_5 = 0", *LINES[5:8]]
    user(engine, f"[edited_text_file {PATH}]\n{numbered(changed, 3)}", origin="injected")
    shown = back_after_a_fold(engine)
    assert "\n".join(changed) in shown and LINES[4] not in shown


@pytest.mark.parametrize(("command", "is_current"), [("git diff", True), ("git diff v1..v2", False)])
def test_a_diff_counts_as_a_read_if_its_new_side_is_the_work_tree(command, is_current):
    engine = started()
    hunk = [f" {LINES[2]}", f" {LINES[3]}", f"-{LINES[4]}", "+price_of_item_5 = 0", f" {LINES[5]}"]
    step(engine, "shell", "\n".join([f"--- a/{PATH}", f"+++ b/{PATH}", "@@ -3,4 +3,4 @@", *hunk]), command=command)
    shown = back_after_a_fold(engine)
    assert ("\n".join([*LINES[2:4], "price_of_item_5 = 0", LINES[5]]) in shown) == is_current
    assert LINES[4] not in shown


def test_a_read_that_only_points_back_at_faded_text_brings_that_text_back():
    engine = Engine("ppe:thrift=100", 8000)
    step(engine, "Read", numbered(LINES), file_path=PATH)
    fold(engine)
    assert LINES[4] not in brought_back(engine)
    step(engine, "Read", "File unchanged since last read.", file_path=PATH)
    assert "\n".join(LINES) in brought_back(engine)


@pytest.mark.parametrize("seed", range(20))
def test_whatever_is_read_and_edited_every_stretch_brought_back_is_in_the_true_file(seed):
    choose, engine = random.Random(seed), started()
    lines = [f"value_number_{number} = compute({number})" for number in range(120)]
    for turn in range(40):
        start = choose.randrange(len(lines) - 3)
        if choose.random() < 0.5:
            size = choose.randint(3, 50)
            listing = numbered(lines[start : start + size], start + 1)
            step(engine, "Read", listing, file_path=PATH, offset=start + 1, limit=size)
        else:
            new = [f"changed_in_turn_{turn}_{number} = 1" for number in range(choose.randint(1, 6))]
            old, lines[start : start + 2] = lines[start : start + 2], new
            step(engine, "Edit", MADE, file_path=PATH, old_string="\n".join(old), new_string="\n".join(new))
    fold(engine)
    stretches = brought_back(engine).partition(f"[{PATH} as seen")[2].partition("\n")[2].split("\n...\n")
    assert all(stretches) and all(stretch in "\n".join(lines) for stretch in stretches)


@pytest.mark.parametrize(
    "change", [lambda e: step(e, "shell", "", command="git pull"), lambda e: e.files_changed(PATH)]
)
def test_text_that_was_brought_back_is_taken_away_again_when_the_file_changes(engine, change):
    assert LINES[4] in back_after_a_fold(engine)
    change(engine)
    assert "lookup(" not in brought_back(engine)


def test_a_read_that_shows_an_unseen_change_discredits_the_rest_of_the_file(engine):
    changed = [*LINES[10:16], "someone_else_wrote = this_line()", *LINES[16:22]]
    step(engine, "Read", numbered(changed, 11), file_path=PATH, offset=11, limit=13)
    shown = back_after_a_fold(engine)
    assert "\n".join(changed) in shown and LINES[0] not in shown


def shell_result(command, output, exit_code=0):
    """As Codex writes it, with or without the command in front."""
    opening = f"Command: /bin/zsh -lc '{command}'\n" if command else ""
    return f"{opening}Chunk ID: 4b47\nWall time: 0.1 seconds\nProcess exited with code {exit_code}\nOutput:\n{output}"


@pytest.mark.parametrize("echoed", ["", f"cat {PATH}", f"cd .\ncat {PATH}"])
def test_a_shell_tools_header_is_not_taken_for_the_files_text(echoed):
    engine = started()
    step(engine, "exec_command", shell_result(echoed, "\n".join(LINES)), cmd=f"cat {PATH}")
    assert f"[{PATH} as seen at e2]\n{LINES[0]}" in back_after_a_fold(engine)


def test_a_failure_is_seen_behind_a_long_header(engine):
    command = f"cat {'deep/' * 80}{PATH}"
    step(engine, "exec_command", shell_result(command, "\n".join(["unreadable = True"] * 9), 1), cmd=command)
    assert "unreadable" not in back_after_a_fold(engine)


@pytest.mark.parametrize("tool", ["write_stdin", "BashOutput"])
def test_collecting_a_running_commands_output_changes_no_file_that_it_names(engine, tool):
    step(engine, tool, f"{PATH}:12: expected 3", session_id=7)
    assert LINES[4] in back_after_a_fold(engine)
