"""The leading actions, on logs whose right answers can be worked out by hand."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from ppe_eval import importers
from ppe_eval.audit.bill import Bill
from ppe_eval.audit.timeline import Timeline
from tests.audit.logs import START, Log, findings

READ, WRITE, LONG_WRITE, OUTPUT = 0.3e-6, 3.75e-6, 6e-6, 15e-6
PAGE = "".join(f"line {n} of the build log\n" for n in range(250))
DAY = 86_400


def actions(results):
    both = (one for action in results["actions"] for one in (action, action["instead"]) if one)
    return {action["kind"]: action for action in both}


def polling(polls=120):
    log = Log(prefix=50_000).user("Build it.").tool("Bash", command="make")
    for _ in range(polls):
        log.tool("TaskOutput", "running", task_id="b1", block=False)
    return log.reply()


def pausing(log):
    log.user("Go.").reply()
    for _ in range(12):
        log.user("More.").reply(idle=900, cached=0)
    return log


def growing(log, pages=120):
    log.user("Go.")
    for n in range(pages):
        log.tool("Bash", PAGE, command=f"make part-{n}")
    return log.steps(100)


def test_polls_are_priced_and_all_but_one_for_each_long_wait_are_saved(cli_json):
    results = cli_json("audit", polling().write())
    (found,) = findings(results, "polling")
    assert "120 calls" in found["sentence"] and "1 would do" in actions(results)["polling"]["why"]
    assert actions(results)["polling"]["saving_usd"] == pytest.approx(found["usd"] * 119 / 120, rel=0.01)


@pytest.mark.parametrize(
    ("name", "arguments", "waits"),
    [
        ("write_stdin", {"session_id": 1, "chars": ""}, True),
        ("write_stdin", {"session_id": 1, "chars": "y\n"}, False),
        ("exec", {"input": 'text(await tools.write_stdin({session_id: 1, chars: ""}))'}, True),
        ("exec", {"input": 'text(await tools.write_stdin({session_id: 1, chars: "q"}))'}, False),
        ("Bash", {"command": "sleep 20; gh pr checks"}, True),
        ("Bash", {"command": "make && sleep 1"}, False),
    ],
)
def test_which_calls_only_wait(name, arguments, waits):
    trace = importers.load(Log().user("Go.").tool(name, **arguments).write())[0]
    assert Timeline(trace).calls[0].only_waits == waits


def test_a_line_that_the_instruction_file_has_is_not_advised(cli_json):
    log = polling().tool("Read", "Do not poll.", file_path="CLAUDE.md").reply()
    assert "polling" not in actions(cli_json("audit", log.write()))


def test_the_longer_cache_saves_the_rewrites_less_its_higher_price(cli_json):
    action = actions(cli_json("audit", pausing(Log(prefix=50_000)).write()))["cache lifetime"]
    assert action["saving_usd"] == pytest.approx(50_000 * (12 * (WRITE - READ) - (LONG_WRITE - WRITE)), rel=0.01)
    assert json.loads(action["change"]) == {"promptCacheTtl": "1h"}


def test_the_longer_cache_is_not_advised_once_it_is_in_use(cli, cli_json):
    pausing(Log(prefix=50_000)).write("logs/old.jsonl")
    newer = Log("s2", start=START + DAY).user("Go.").reply().user("More.").reply(idle=9000, cached=0)
    for usage in (record["message"]["usage"] for record in newer.records if record["type"] == "assistant"):
        usage["cache_creation"] = {"ephemeral_1h_input_tokens": usage["cache_creation_input_tokens"]}
    newer.write("logs/new.jsonl")
    assert "cache lifetime" not in actions(cli_json("audit", "logs"))
    assert "longer cache" not in " ".join(cli("audit", "logs").stdout.split())


def test_a_threshold_and_wrap_are_one_choice_each_with_its_loss(cli, cli_json):
    log = growing(Log()).write()
    results = cli_json("audit", log)
    assert len(results["actions"]) == 1 and set(actions(results)) == {"threshold", "wrap"}
    assert all(1 < one["saving_usd"] < results["cost_usd"] and one["loses"] for one in actions(results).values())
    assert "CLAUDE_CODE_AUTO_COMPACT_WINDOW" in json.loads(actions(results)["threshold"]["change"])["env"]
    shown = cli("audit", log).stdout
    assert shown.startswith("1 thing worth doing") and all(one["change"] in shown for one in actions(results).values())


def test_a_threshold_that_the_harness_keeps_to_is_not_advised(cli_json):
    growing(Log()).write("logs/old.jsonl")
    advised = actions(cli_json("audit", "logs"))["threshold"]
    size = int(re.search(r"(\d+)k", advised["title"])[1]) * 1000
    Log("s2", start=START + DAY).user("Go.").reply().trim(10_000 - size).reply().compact("Went.").reply().write(
        "logs/new.jsonl"
    )
    assert actions(cli_json("audit", "logs")).get("threshold", {}).get("change") != advised["change"]


def test_no_dollar_is_saved_twice(cli_json):
    log = growing(Log())
    for _ in range(200):
        log.tool("TaskOutput", "running", task_id="b1")
    results = cli_json("audit", pausing(log).write())
    savings = [action["saving_usd"] for action in results["actions"]]
    assert len(savings) == 3 and savings == sorted(savings, reverse=True)
    bill = Bill.of(Timeline(importers.load(log.write())[0]), {})
    alone = {"polling": bill.with_long_waits(), "cache lifetime": bill.with_long_cache()}
    for action in results["actions"][1:]:
        assert action["kind"] not in alone or action["saving_usd"] < bill.usd - alone[action["kind"]].usd
    assert sum(savings) < results["cost_usd"] == pytest.approx(bill.usd)


def test_an_added_compaction_pays_for_its_summary_and_a_new_cache():
    bill = Bill.of(Timeline(importers.load(growing(Log(), pages=40).write())[0]), {})
    bill = replace(bill, calls=tuple(call._replace(quotes_step=2) if call.step == 99 else call for call in bill.calls))
    compacted = bill.compacting_at(80_000)
    summary, first = next(
        pair for pair in zip(compacted.calls, compacted.calls[1:], strict=False) if pair[0].output > 100
    )
    assert (compacted.added_compactions, compacted.lost_quotes) == (1, 1)
    assert summary.usd > 80_000 * READ + 4_000 * OUTPUT and first.usd > 18_000 * WRITE
    assert bill.compacting_at(bill.peak).usd == bill.usd


def test_a_correction_typed_in_two_sessions_is_offered_as_a_line(cli_json):
    said = ["Don't use npm here, use pnpm.", "no, use pnpm, not npm", "Commit and push.", "Commit and push."]
    for n, text in enumerate(said):
        Log(f"s{n}", start=START + n * DAY).user(f"Task {n}.").reply().user(text).reply().write(f"logs/{n}.jsonl")
    results = cli_json("audit", "logs")
    (found,) = findings(results, "repeated correction")
    assert found["evidence"][1:] == [f"2026-03-0{n + 1}, {n}.jsonl, turn 2: {said[n]}" for n in (0, 1)]
    assert actions(results)["instructions"]["change"] == f"- {found['evidence'][0]}"
    assert "pnpm" not in json.dumps(cli_json("audit", "logs", "--no-text"))

    later = Log("s9", start=START + 9 * DAY).user("Go.").tool("Read", "\n".join(said[:2]), file_path="CLAUDE.md")
    later.write("logs/9.jsonl")
    assert not findings(cli_json("audit", "logs"), "repeated correction")


def test_a_large_prefix_is_priced_at_its_logged_cache_hits(cli_json):
    log = Log(prefix=40_000).user("Go.")
    for n in range(9):
        log.tool("Bash", PAGE, command=f"make {n}")
    (found,) = findings(cli_json("audit", log.reply().write()), "resident tax")
    assert found["usd"] == pytest.approx(40_000 * (WRITE + 9 * READ), rel=0.001)


def test_the_history_of_a_resumed_session_is_not_its_prefix(cli_json):
    log = Log().trim(-90_000).user("Go on.").steps(4).compact("Went.").steps(2)
    assert not findings(cli_json("audit", log.write()), "resident tax")


def test_small_change_is_folded_away(cli):
    log = polling().tool("Bash", PAGE * 6, command="make docs").steps(3).write()
    shown = cli("audit", log, "--out", "out").stdout
    assert "Small change" in shown and "make docs" not in shown and "make docs" in Path("out/report.md").read_text()


def test_each_session_has_a_chart_with_its_compactions_breaks_and_findings(cli):
    polling().compact("Built.").steps(2).reply(cached=0, idle=400).write("logs/a.jsonl")
    Log("s2").user("Go.").steps(2).write("logs/b.jsonl")
    cli("audit", "logs", "--out", "out")
    _, first, second = Path("out/report.html").read_text().split("</section>")[0].split('<details class="card"')
    assert all(text in first for text in ("Compaction before step 123", "Step 125 missed the cache", "only waited"))
    assert "<polygon" in second and "only waited" not in second
