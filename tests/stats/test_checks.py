import pytest

from ppe_eval.base.errors import InputError
from ppe_eval.base.yaml import load_yaml
from ppe_eval.checks import Check, Submission
from ppe_eval.trace.events import ToolCall

OUTCOME = Submission(
    'Done in 42 steps.\n### Fixed\n```json\n{"files": [{"ok": true, "lines": 1}]}\n```',
    [ToolCall("1", "shell", {"command": 'git commit -m "fix"'})],
)


@pytest.fixture
def check(tmp_path):
    def load(source):
        (tmp_path / "check.yaml").write_text(source)
        return load_yaml(Check, tmp_path / "check.yaml")

    return load


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ("contains: 42", "contains: done"),
        ("{contains: done, ignore_case: true}", "{not_contains: done, ignore_case: true}"),
        ("not_contains: Added", "not_contains: Fixed"),
        ("matches: '^### Fixed$'", "matches: ^Fixed"),
        ("not_matches: ^Fixed", r"not_matches: \d+ steps"),
        ("json: {path: files.0.ok, equals: true}", "json: {path: files.0.lines, equals: true}"),
        ("json: {path: files.0, equals: {ok: true, lines: 1}}", "json: {path: files.3.ok, equals: null}"),
        ("""calls: {tool: shell, matches: '-m "fix"'}""", "calls: {tool: edit, matches: fix}"),
        ("not_calls: {matches: git push}", "not_calls: {}"),
        ("any_of: [{equals: Done}, {contains: Done}]", "any_of: [{equals: Done}, {calls: {tool: edit}}]"),
    ],
)
def test_each_kind_can_pass_and_fail(check, passing, failing):
    assert check(passing).passes(OUTCOME)
    assert not check(failing).passes(OUTCOME)


def test_equals_ignores_outer_space(check):
    assert check("equals: Done").passes(Submission(" Done\n"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("contians: x", "unknown key"),
        ("{contains: x, matches: y}", "exactly one"),
        ("contains:", "has no value"),
        ("contains: ''", "at least 1 character"),
        ("contains: 3.10", "in quotes"),
        ("contains: 007", "in quotes"),
        ("matches: '('", "not a regular expression"),
        ("command: pytest -q", "no shell"),
        ("just words", "a key and a value"),
    ],
)
def test_a_faulty_check_is_refused(check, source, cause):
    with pytest.raises(InputError, match=cause):
        check(source)
