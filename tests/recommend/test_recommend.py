import re
import shlex
from pathlib import Path

import pytest

from ppe_eval import Engine
from ppe_eval.trace.events import Event, Usage
from tests.importers import samples
from tests.importers.logs import write
from tests.replay.logs import coding_events, strategies, write_log, write_logs

BUDGETS = [f"--budget={budget}" for budget in (1500, 2500, 4000, 6000)]
QUICK = ["--jobs=1", "--suite=next-action"]


@pytest.fixture
def logs():
    """Twelve sessions of about 8,000 tokens, in which an edit quotes what was read some 2,000 tokens before."""
    return f"--traces={write_logs(12, turns=8, builds=6)}"


def replayed(cli_json, sources, *options):
    return cli_json("run", *(f"--traces={source}" for source in sources), *QUICK, *options)["cells"]


def total(cell):
    return cell["cost_usd"] + cell["costs"]["refetch_usd"] / cell["sessions_replayed"]


def test_the_pick_is_what_replaying_every_setting_finds_and_its_figures_are_from_other_sessions(cli_json, logs):
    rivals = strategies("window-batched", "mask-batched", "cmv")
    found = cli_json("recommend", logs, *QUICK, *BUDGETS, *rivals)
    assert found["outcome"] == "recommended"
    assert len(found["chosen_on"]) == len(found["reported_on"]) == 6
    assert not set(found["chosen_on"]) & set(found["reported_on"])

    every = replayed(cli_json, found["chosen_on"], *BUDGETS, *rivals)
    good = [cell for cell in every if all(kind["rate"] >= 0.95 for kind in cell["by"]["kind"])]
    best = min(good, key=total)
    assert total(min(every, key=total)) <= total(best) and len(good) < len(every)
    assert (found["strategy"], found["budget"]) == (best["strategy"], best["budget"])
    assert found["runner_up"]["strategy"] != found["strategy"]

    again = [f"--budget={found['budget']}", *strategies(found["strategy"], "full")]
    pick, full = replayed(cli_json, found["reported_on"], *again)
    assert found["saving"] == pytest.approx(1 - total(pick) / total(full))
    assert 0 < found["saving_interval"][0] < found["saving"] < found["saving_interval"][1]


def test_the_printed_lines_apply_the_pick(cli, cli_json, logs):
    options = [logs, *QUICK, *BUDGETS, "--strategy=cmv", "--strategy=mask-batched"]
    found, output = cli_json("recommend", *options), cli("recommend", *options, env={"COLUMNS": "80"}).stdout
    assert output.startswith(f"Use {found['strategy']} at ") and "Runner-up" in output
    assert max(map(len, output.splitlines())) <= 80
    with eval(re.search(r"Engine\(.*\)", output)[0], {"Engine": Engine}) as engine:
        assert engine.context.budget == found["budget"]
    cli(
        *shlex.split(
            re.search("ppe-eval (wrap .*) YOUR_AGENT", output)[1].replace("wrap", "wrap --upstream http://127.0.0.1:9")
        ),
        "true",
    )


def test_a_kind_is_judged_apart_so_nothing_may_be_within_the_margin(cli, cli_json, logs):
    options = [logs, *QUICK, "--budget=1500", "--strategy=window-batched+index"]
    found = cli_json("recommend", *options)
    assert (found["outcome"], found["pick"], found["saving"]) == ("nothing within the margin", None, 0)
    kept = {measure["kind"]: measure["kept"] for measure in found["closest"]["measures"]}
    assert kept["quote"] < 0.5 < kept["name"]
    assert cli("recommend", *options).stdout.startswith("No setting tried stays within 5 points")


def test_a_pick_that_fails_on_the_other_sessions_is_said_to(cli, cli_json):
    for seed in range(12):  # by size they take turns, and every second one quotes from much further back
        events = coding_events(seed, turns=3, builds=20) if seed % 2 else coding_events(seed, turns=14, builds=2)
        padding = 14_000 - 300 * seed - sum(event.tokens for event in events)
        write_log(f"logs/s{seed}.jsonl", [*events, Event("user", "pad " * padding), Event("assistant", "Done.")])
    options = ["--traces=logs", *QUICK, "--budget=4000", "--strategy=window-batched"]
    assert cli_json("recommend", *options)["outcome"] == "missed the margin"
    assert "it missed the margin" in " ".join(cli("recommend", *options).stdout.split())


def test_a_setting_that_costs_more_than_the_whole_history_is_not_recommended(cli_json, logs):
    found = cli_json("recommend", logs, *QUICK, "--budget=6000", "--strategy=window")
    assert (found["outcome"], found["strategy"], found["apply"]) == ("no saving", "full", {})


@pytest.mark.parametrize(("pause", "is_long"), [(20, False), (900, True)])
def test_the_cache_lifetime_follows_the_pauses(cli_json, pause, is_long):
    for seed in range(2):
        events = coding_events(seed, turns=20)
        timed = [Event(one.role, one.text, one.calls, one.call_id, at=1e9 + pause * n) for n, one in enumerate(events)]
        write_log(f"logs/s{seed}.jsonl", timed)
    found = cli_json(
        "recommend", "--traces=logs", *QUICK, "--budget=16k", "--prefix=8k", "--strategy=cmv", "--margin=1"
    )
    assert ("cache" in found["strategy"]) == is_long
    assert "--strategy cmv --budget 16k" in found["apply"]["wrap"] and found["strategy"] in found["apply"]["engine"]
    # These logs bought no long cache, and `wrap` does not add one.
    assert (found["wrap_cost_usd"] > 2 * found["pick"]["cost_usd"]) == is_long


def test_each_session_carries_the_prefix_that_it_was_billed_for_and_one_that_cannot_fit_is_sent_whole(cli_json):
    for seed, billed in enumerate([3000, 3000, 30_000]):
        first, *rest = coding_events(seed, turns=8)
        reply = Event("assistant", "I will.", usage=Usage(input=billed + first.tokens), model="gpt-5")
        write_log(f"logs/s{seed}.jsonl", [first, reply, Event("user", "Go on."), *rest])
    found = cli_json("recommend", "--traces=logs", *QUICK, "--budget=7k", "--strategy=cmv", "--margin=1")
    assert (found["prefix_tokens"], found["price_model"]) == (3000, "gpt-5")
    assert any(note.startswith("1 of the sessions") for note in found["notes"])


def test_it_finds_this_projects_logs_and_says_that_they_are_too_few(cli):
    assert "--traces PATH" in cli("recommend", exit_code=2).stderr
    folder = Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(Path.cwd()))
    folder.mkdir(parents=True)
    write(samples.claude_code(), folder / "session.jsonl")
    assert cli("recommend", "--all", "--jobs=1").stdout.startswith("Too few sessions")


def test_processes_change_no_figure_and_an_unknown_price_gives_no_dollars(cli, cli_json, logs):
    options = [logs, "--budget=4000", "--strategy=cmv", "--strategy=ppe", "--price-model=unheard-of", "--sessions=3"]
    assert cli_json("recommend", *options, "--jobs=2") == cli_json("recommend", *options, "--jobs=1")
    assert "$" not in cli("recommend", *options, "--jobs=1").stdout


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--strategy=full", "only bounds a table"),
        ("--strategy=nonesuch", "nonesuch"),
        ("--suite=rot", "measures a model"),
        ("--prefix=missing.txt", "missing.txt"),
        ("--prefix=900k --budget=32k", "no session fits"),
        ("--all", "takes no --traces"),
    ],
)
def test_bad_options_get_one_message(cli, option, message):
    assert message in cli("recommend", f"--traces={write_logs(1)}", "--jobs=1", *option.split(), exit_code=2).stderr
