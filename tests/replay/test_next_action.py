import json

import pytest

from ppe_eval.replay.probes import ProbedRequest
from ppe_eval.replay.suites import load_suite
from ppe_eval.trace.events import Event
from ppe_eval.trace.prompt import Message, Prompt
from ppe_eval.trace.session import Trace
from tests.replay.logs import cells_of, step, strategies

CODE = [
    "func loadConfig(path string) error {",
    "\tdata, err := os.ReadFile(path)",
    "\tif err != nil {",
    "\t\treturn err",
]
EDIT = {"file_path": "cmd/config.go", "old_string": "\n".join(CODE), "new_string": ""}
PATCH = "*** Begin Patch\n*** Update File: cmd/config.go\n@@\n {}\n-{}\n+\tnew()\n {}\n {}\n*** End Patch".format(*CODE)


def probes(history, arguments, kind, cwd=None):
    events = [Event("user", "Go."), *step(1, "Look", {}, history), *step(2, "Act", arguments, "ok")]
    (script,) = load_suite("next-action").plant(Trace("t", "", "", tuple(events), cwd=cwd), None)
    return [probe for probe in script.probes if probe.kind == kind]


def found(probe, *texts):
    return probe.score(ProbedRequest(Prompt("", (), [Message(Event("user", text), "summary") for text in texts], 0, 0)))


@pytest.mark.parametrize("action", [EDIT, PATCH, f"await tools.apply_patch({json.dumps(PATCH)})"])
@pytest.mark.parametrize("margin", ["", "    ", "{:>6}→", "{}\t", "cmd/config.go:{}:", "{}-", "+", "{} | "])
def test_a_quote_is_found_whatever_its_margin(action, margin):
    listing = "\r\n\r\n".join(margin.format(number) + line for number, line in enumerate(CODE, 98))
    (quote,) = probes(listing, action, "quote")
    assert found(quote, listing) == found(quote, "\n".join(line.strip() for line in CODE)) == "verbatim"


@pytest.mark.parametrize(
    "texts",
    [
        CODE,
        ["\n".join(reversed(CODE))],
        ["\n...\n".join(CODE)],
        ["\n".join(CODE[:3])],
        ["\n".join(CODE[:2]), "\n".join(CODE[2:])],
        ["loadConfig ReadFile cmd/config.go"],
    ],
    ids=["one line a message", "out of order", "with gaps", "in part", "in pairs", "only names"],
)
def test_scattered_lines_do_not_pass_for_a_quote(texts):
    (quote,) = probes("\n".join(CODE), EDIT, "quote")
    assert found(quote, *texts) == "not found"


def test_only_what_the_history_held_is_a_probe():
    assert not probes("nothing of use", EDIT, "quote") + probes("nothing of use", EDIT, "name")
    (quote,) = probes("\n".join(CODE[:3]), EDIT, "quote")
    assert found(quote, "\n".join(CODE[:3])) == "verbatim"


@pytest.mark.parametrize("old", ["}\n}\n}", "aVeryLongIdentifierAllOnItsOwn"])
def test_a_trivial_text_or_a_lone_name_is_no_quote(old):
    assert not probes(old, EDIT | {"old_string": old}, "quote")


@pytest.mark.parametrize(
    ("history", "command", "cwd", "names"),
    [
        ("src/api/users.ts", "cat /home/me/app/src/api/users.ts", "/home/me/app", ["api/users.ts"]),
        ("README.md in /home/me/app", "cd /home/me/app && cat /home/me/app/README.md", "/home/me/app", ["README.md"]),
        ("src/prompt/engine.go", r"type D:\posh\src\prompt\engine.go", r"D:\posh", ["prompt/engine.go"]),
        ("call parseHeader() or MAX_ROWS", "rg 'parseHeader|MAX_ROWS|newThing'", None, ["parseHeader", "MAX_ROWS"]),
        ("commit 9fceb02 is bad, and/or worse", "git revert 9fceb02 # bad and/or worse", None, ["9fceb02"]),
        ("parseHeaders", "rg parseHeader", None, []),
    ],
)
def test_names_are_paths_symbols_and_ids(history, command, cwd, names):
    assert [probe.text for probe in probes(history, {"command": command}, "name", cwd)] == names


def test_a_file_of_the_same_name_elsewhere_is_not_the_path():
    (name,) = probes("src/api/index.ts", {"file_path": "src/api/index.ts"}, "name")
    assert found(name, "src/db/index.ts") == "not found"
    assert found(name, "Edited `/repo/src/api/index.ts`.") == "verbatim"


def test_on_real_logs_full_misses_nothing_and_a_window_misses_both_kinds(cli_json, shared):
    logs = [shared / "logs/claude-code/cli-90151f42.jsonl.gz", *shared.glob("logs/codex/session-bridge-eaf*")]
    traces = [word for log in logs for word in ("--traces", log)]
    options = ["--budget", "8k", "--jobs", 1, *strategies("full", "window-batched")]
    cells = cells_of(cli_json("run", "--suite", "next-action", *traces, *options))
    assert cells["full"]["sessions_passed"] == 2
    assert [(one["key"], one["steps_missing"]) for one in cells["full"]["by"]["kind"]] == [("name", 0), ("quote", 0)]
    assert all(0 < one["steps_missing"] < 0.5 for one in cells["window-batched"]["by"]["kind"])
