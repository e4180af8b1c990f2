import json

import pytest

from tests.audit.logs import START, Log, findings

BULK = "".join(f"line {n} of the build log\n" for n in range(1500))


def test_the_cost_is_the_logged_usage_at_list_prices(cli_json):
    results = cli_json("audit", Log().user("Go.").steps(3).reply().write())
    usage = results["sessions"][0]["usage"]
    expected = (usage["cache_read"] * 0.3 + usage["cache_write"] * 3.75 + usage["output"] * 15) / 1e6
    assert results["cost_usd"] == pytest.approx(expected)
    assert results["findings"] == []


def test_an_unlisted_model_costs_unknown_not_nothing(cli, cli_json):
    log = Log().user("Go.").reply(model="homemade-7b").write()
    results = cli_json("audit", log)
    assert results["cost_usd"] is results["sessions"][0]["cost_usd"] is results["by_layer"][0]["usd"] is None
    assert "$0" not in cli("audit", log).stdout


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"idle": 400}, "idling"), ({"model": "claude-sonnet-4-6"}, "model switch"), ({}, "changed prefix")],
)
def test_a_cache_break_has_a_cause_and_a_price(cli_json, change, cause):
    log = Log().user("Go.").steps(2).reply(cached=0, **change)
    (found,) = findings(cli_json("audit", log.write()), "cache break")
    assert cause in found["sentence"]
    assert 10_000 < found["tokens"] < 10_100
    assert found["usd"] == pytest.approx(found["tokens"] * (3.75 - 0.3) / 1e6)


def test_a_break_behind_a_cached_start_is_not_blamed_on_the_system_prompt(cli_json):
    log = Log().user("Go.").tool("Read", BULK).steps(1).tool("Skill", skill="review").reply(cached=10_000)
    (found,) = findings(cli_json("audit", log.write()), "cache break")
    assert "its start was still cached" in found["sentence"] and "timestamps" not in found["fix"]
    assert found["evidence"][0].endswith("after Skill")


def test_output_that_the_harness_cut_is_named_as_the_cause(cli_json):
    log = Log().user("Go.").tool("Read", BULK).tool("Read", BULK).steps(1).trim(15_000).reply(cached=10_000)
    (found,) = findings(cli_json("audit", log.write()), "cache break")
    assert "cutting earlier messages" in found["sentence"]


def test_a_pause_that_the_cache_outlasted_is_no_break(cli_json):
    assert not findings(cli_json("audit", Log().user("Go.").steps(2).reply(idle=4000).write()), "cache break")


def test_a_flood_is_charged_only_until_the_next_compaction(cli_json):
    log = Log().user("Go.").tool("Bash", BULK, command="make all").steps(4).compact("Built.").steps(9)
    results = cli_json("audit", log.write())
    (flood,) = findings(results, "flood")
    assert "sent 4 times, from Bash: make all" in flood["evidence"][0]
    assert results["by_tool"][0]["name"] == "Bash"


@pytest.mark.parametrize(("edit_fails", "stale"), [(False, 1), (True, 0)])
def test_a_copy_goes_stale_when_an_edit_succeeds(cli_json, edit_fails, stale):
    log = Log().user("Go.").tool("Read", BULK[:9000], file_path="/work/shop/a.py")
    log.tool("Edit", error=edit_fails, file_path="/work/shop/a.py", old_string="1", new_string="2").steps(4)
    assert len(findings(cli_json("audit", log.write()), "stale copy")) == stale


def test_history_that_a_fork_copied_is_counted_once(cli_json, tmp_path):
    log = Log().user("Go.").tool("Bash", BULK, command="make all").steps(4)
    log.write("logs/parent.jsonl")
    alone = cli_json("audit", log.reply().write("logs/fork.jsonl"))
    both = cli_json("audit", "logs")
    assert both["cost_usd"] == pytest.approx(alone["cost_usd"])
    assert (both["totals"]["model_calls"], len(findings(both, "flood"))) == (6, 1)


def test_a_copy_of_a_log_without_ids_is_paid_for_once(cli_json):
    log = Log().user("Go.").steps(2).reply()
    for record in log.records:
        record["message"].pop("id", None)
    alone = cli_json("audit", log.write("logs/one.jsonl"))
    log.write("logs/copy.jsonl")
    assert cli_json("audit", "logs")["cost_usd"] == alone["cost_usd"]


@pytest.mark.parametrize(("prefix", "fat"), [(120_000, 1), (15_000, 0)])
def test_a_sub_agent_that_starts_large_is_a_fat_fork(cli_json, prefix, fat):
    log = Log(prefix=prefix, isSidechain=True, agentId="a1").user("Look into it.").steps(3)
    assert len(findings(cli_json("audit", log.write()), "fat fork")) == fat


def test_a_prefix_that_grows_and_stays_is_a_tax_and_points_to_the_gate(cli_json):
    for day, prefix in enumerate([15_000, 15_500, 40_000, 40_200]):
        Log(f"s{day}", prefix, start=START + day * 86_400).user("Go.").steps(3).write(f"logs/{day}.jsonl")
    results = cli_json("audit", "logs")
    assert len(findings(results, "resident tax")) == 2
    assert [one["sentence"][:13] for one in findings(results, "unmeasured package")] == ["On 2026-03-03"]


def test_tools_that_were_defined_and_never_called_are_named(cli_json, tmp_path):
    tools = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in ("used", "idle")]
    messages = [{"role": "user", "content": "Go."}]
    for id in "abc":
        call = {"id": id, "type": "function", "function": {"name": "used", "arguments": "{}"}}
        messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": id, "content": "ok"}]
    (tmp_path / "chat.json").write_text(json.dumps({"messages": messages, "tools": tools}))
    assert findings(cli_json("audit", "chat.json"), "unused tools")[0]["evidence"] == ["idle"]


def test_on_real_logs_the_layers_add_up_to_the_measured_cost(cli_json, shared):
    logs = [shared / "logs" / name for name in ("claude-code/cli-685499d4.jsonl.gz", "codex/agentv-c2c3a914.jsonl.gz")]
    results = cli_json("audit", *logs, "--jobs", 1)
    assert sum(layer["usd"] for layer in results["by_layer"]) == pytest.approx(results["cost_usd"], rel=1e-3)
    assert sum(band["usd"] for band in results["by_size"]) == pytest.approx(results["cost_usd"])
    assert all(0 < band["used_tokens"] < band["tokens"] for band in results["by_size"])
    assert 1 < results["cost_per_doubling"] < 2.5


@pytest.mark.parametrize("count", [None, -5, "many"])
def test_a_bad_token_count_makes_the_cost_unknown(cli, cli_json, count):
    log = Log().user("Go.").reply()
    log.records[-1]["message"]["usage"]["input_tokens"] = count
    assert cli_json("audit", log.write())["cost_usd"] is None
    top = " ".join(cli("audit", log.user("More.").reply().write()).stdout.split("\n\n")[0].split())
    assert "at least $" in top and "cost is unknown" in top and "measured" not in top


def test_a_compaction_whose_own_call_is_not_logged_makes_the_cost_a_lower_bound(cli):
    shown = " ".join(cli("audit", Log().user("Go.").reply().compact("Went.").reply().write()).stdout.split())
    assert "at least $" in shown and "for 1 of the calls" in shown
