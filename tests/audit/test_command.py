import cProfile
import json
import os
import pstats
import re
import shutil
import time
from pathlib import Path

import pytest

from ppe_eval.audit import findings, results
from tests.audit.logs import START, Log, forgetful

SECRET = "ghp_" + "sbUsUmRNn8X74dFU0DJ9Fm1mvdCgtH474T38"


def claude_folder(project):
    return Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))


def codex_log(name, cwd):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": name}]}
    records = [{"type": "session_meta", "payload": {"id": name, "cwd": str(cwd)}}]
    records.append({"type": "response_item", "timestamp": "2026-01-01T00:00:00Z", "payload": message})
    path = Path.home() / ".codex" / "sessions" / "2026" / "01" / "01" / f"rollout-{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, records)))


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "my_shop"
    for folder in (root / ".git", root / "src"):
        folder.mkdir(parents=True)
    monkeypatch.chdir(root / "src")
    places = {"old": root, "new": root / "src", "neighbour": tmp_path / "my_shop-two"}
    for name, cwd in places.items():
        start = time.time() - 3600 if name == "new" else START
        Log(name, cwd=str(cwd), start=start).user("Go.").reply().write(claude_folder(cwd) / f"{name}.jsonl")
    codex_log("ours", root)
    codex_log("theirs", tmp_path)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), {"old", "new", "ours"}),
        (("--last",), {"new"}),
        (("--since", "2d"), {"new"}),
        (("--since", "2026-02-01"), {"old", "new"}),
        (("--all",), {"old", "new", "neighbour", "ours", "theirs"}),
    ],
)
def test_with_no_path_it_finds_the_projects_logs(project, cli_json, options, expected):
    assert {session["id"] for session in cli_json("audit", *options)["sessions"]} == expected
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "no logs of"),
        (("missing.jsonl",), "no such file"),
        (("notes.json",), "notes.json"),
        (("session.jsonl", "--since", "soon"), "not a date"),
        (("session.jsonl", "--since", "1h"), "as recent as"),
        (("session.jsonl", "--find", " "), "needs some text"),
        (("session.jsonl", "--all"), "takes no PATH"),
    ],
)
def test_bad_input_gets_one_clear_error(cli, arguments, message):
    forgetful().write()
    Path("notes.json").write_text('{"a": 1}')
    assert message in cli("audit", *arguments, exit_code=2).stderr


def test_a_bad_file_in_a_folder_is_listed_and_the_rest_audited(cli_json):
    forgetful().write("logs/good.jsonl")
    Path("logs/settings.json").write_text('{"a": 1}')
    results = cli_json("audit", "logs")
    assert (len(results["sessions"]), [one["reason"] for one in results["skipped"]]) == (1, ["not a log"])


def test_the_result_does_not_depend_on_the_number_of_processes(cli_json):
    forgetful().write("logs/a.jsonl")
    Log("b").user("Go.").steps(2).write("logs/b.jsonl")
    assert cli_json("audit", "logs", "--jobs", 2) == cli_json("audit", "logs", "--jobs", 1)


def test_the_reports_can_be_rebuilt_and_are_kept_from_another_audit(cli):
    log = forgetful().write()
    cli("audit", log, "--out", "out")
    written = {name: Path("out", name).read_text() for name in ("report.md", "report.html")}
    assert all("The refunds package is frozen until May." in text for text in written.values())
    cli("report", "out", "--out", "again")
    assert {name: Path("again", name).read_text() for name in written} == written
    cli("audit", log, "--out", "out")
    assert "another" in cli("audit", Log().user("Go.").reply().write("b.jsonl"), "--out", "out", exit_code=2).stderr


def everything_written(cli, *arguments):
    shown = cli(*arguments, "--out", "out")
    return shown.output + "".join(path.read_text() for path in Path("out").iterdir())


@pytest.mark.parametrize("options", [(), ("--find", "token")])
def test_secrets_and_markup_from_a_log_stay_harmless(cli, options):
    log = Log().user(f"Always use the token {SECRET} and never <script>alert(1)</script> \x1b[2J [/bold] here.")
    log.tool("Bash", f"token {SECRET}\n" + "a line of output\n" * 3000, command=f"{'x' * 660} curl -u {SECRET}")
    written = everything_written(cli, "audit", log.steps(3).compact("Nothing.").reply().write(), *options)
    assert "[REDACTED]" in written and SECRET[:12] not in written and "\x1b" not in written
    assert "<script>" not in Path("out/report.html").read_text()


@pytest.mark.parametrize("options", [(), ("--find", "zebra")])
def test_no_text_leaves_out_words_paths_and_ids(cli, options):
    log = Log("zebra-id", cwd="/zebra").user("Never touch the zebra folder.")
    log.tool("TodoWrite", todos=[{"content": "Feed the zebra", "status": "pending"}])
    log.tool("mcp__zebra__read", "zebra stripes\n" * 4000, file_path="/zebra/zebra.py").steps(3).compact("Nothing.")
    log.tool("Read", "zebra stripes\n" * 400, file_path="/zebra/zebra.py").reply().write("zebra/zebra.jsonl")
    Path("zebra/zebra.json").write_text("{}")
    Path("zebra/zebra.jsonl.gz").write_bytes(b"\x1f\x8b zebra")
    other = Log("zebra-2", version="zebra").user("Go.").tool("zebra_lookup").reply(model="zebra-7b").compact("None.")
    other.records[-2]["compactMetadata"]["trigger"] = "zebra"
    other.records.append({"type": "zebra-record"})
    other.write("zebra/other.jsonl")
    assert "zebra" not in everything_written(cli, "audit", "zebra", "--no-text", *options).lower()


def test_no_text_drops_a_field_that_it_does_not_list(cli_json):
    class AuditResults(results.AuditResults):
        added_later: str = ""

    full = AuditResults(**cli_json("audit", forgetful().write()), added_later="zebra")
    assert "zebra" not in full.without_text().model_dump_json()
    assert full.without_text().without_text() == full.without_text()


def holds(new, old):
    if isinstance(old, dict):
        return all(
            holds(new["typed" if key == "rules" and "typed" in new else key], value) for key, value in old.items()
        )
    if isinstance(old, list):
        return all(holds(*pair) for pair in zip(new, old, strict=True))
    return new == old


def test_the_first_releases_results_open_whole(cli, cli_json, shared):
    stored = shutil.copyfile(shared / "released" / "711e5d8" / "audit" / "results.json", "results.json")
    opened = cli_json("report", stored, "--out", "out")
    assert holds(opened, json.loads(Path(stored).read_text()))
    assert all(text in Path("out/report.html").read_text() for text in ("Never edit the migr", "1 rule went missing"))
    assert "migrations" not in cli("report", stored, "--no-text", "--out", "bare").output


GREETINGS = """
from ppe_eval.audit.findings import Finder

class Greetings(Finder):
    kind, title, fix = "greeting", "Greetings", "Get to the point."

    def in_session(self, line):
        yield self.finding(line.trace.source, "It opened with a greeting.", [line.events[0].text])
"""


def test_a_finding_is_added_by_one_file(cli, monkeypatch, request, tmp_path):
    (tmp_path / "greetings.py").write_text(GREETINGS)
    monkeypatch.setattr(findings, "__path__", [*findings.__path__, str(tmp_path)])
    request.addfinalizer(findings.all_finders.cache_clear)
    findings.all_finders.cache_clear()
    cli("audit", Log().user("Hello there.").reply().write(), "--out", "out")
    assert "Greetings" in Path("out/report.md").read_text()


def test_work_grows_no_faster_than_the_rules(cli):
    def calls_made(rules):
        log = Log()
        for n in range(rules):
            log.user(f"Never edit the generated file number {rules + n} by hand.").reply()
            if n % 10 == 9:
                log.compact("Nothing much has happened.")
        profile = cProfile.Profile()
        profile.runcall(cli, "audit", log.reply().write(), "--json")
        return pstats.Stats(profile).total_calls

    calls_made(1)  # loads what is loaded once
    assert calls_made(300) < 13 * calls_made(30)


@pytest.mark.parametrize("command", ["audit", "rules"])
def test_a_torn_line_is_reported(cli, command):
    log = forgetful().write()
    lines = log.read_text().splitlines()
    log.write_text("\n".join([*lines[:2], lines[2][:40], *lines[3:]]))
    assert "line 3" in cli(command, log).output


def test_unread_logs_are_counted_at_the_top(cli):
    forgetful().write("logs/good.jsonl")
    Path("logs/bad.jsonl").write_text("no log at all")
    assert "1 log could not be read" in " ".join(cli("audit", "logs").stdout.split("\n\n")[0].split())
