"""With scripted models, each suite gives the scores that must follow."""

from collections import defaultdict
from functools import partial
from random import Random

import pytest

from ppe_eval import importers
from ppe_eval.checks import Submission, run_checks
from tests.models import scripted
from tests.models.scripted import edited_suite, suite
from tests.support.fake_server import PROVIDERS, Say


def cells(results):
    return {cell["strategy"]: cell for cell in results["cells"]}


def by(cell, breakdown):
    return {part["key"]: (part["probes_passed"], part["probes"]) for part in cell["by"].get(breakdown, [])}


@pytest.mark.parametrize("name", ["constraints", "recall"])
def test_a_model_that_uses_what_it_sees_passes_exactly_what_is_in_context(run, fake_server, name):
    server = fake_server(scripted.obeys_what_it_sees)
    results = run(name, "full window none", *server.options())
    full, window, none = results["cells"]
    assert results["evidence"] == "model"
    assert full["probes_passed"] == full["probes"] > window["probes_passed"] > none["probes_passed"]
    cross = by(window, "context")
    assert cross["in context"] == (window["probes_passed"],) * 2
    assert cross["not in context"] == (0, window["probes"] - window["probes_passed"])


@pytest.mark.parametrize("model", [scripted.ignores_rules, lambda seen: ""])
def test_a_model_that_ignores_rules_or_does_nothing_fails_with_all_of_them_in_context(run, fake_server, model):
    [full] = run("constraints", "full", *fake_server(model).options())["cells"]
    assert by(full, "context") == {"in context": (0, full["probes"])}
    assert full["probes"] > 50 and full["errors"] == 0


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_model_that_recalls_gets_back_what_left_the_context_within_the_budget(run, fake_server, provider):
    server = fake_server(scripted.always_recalls)
    without, with_recall = run("recall", "window window+recall", *server.options(provider))["cells"]
    assert by(without, "context")["not in context"][0] == 0
    recalled, lost = by(with_recall, "context")["not in context"]
    assert recalled > 0.8 * lost > 5
    assert max(seen.tokens for seen in server.seen) <= 3000


def test_a_model_that_never_stops_calling_tools_has_failed(run, fake_server):
    server = fake_server(lambda seen: Say(calls=[("shell", {"command": "ls"})]))
    [cell] = run("recall", "none", *server.options())["cells"]
    assert (cell["probes_passed"], cell["errors"]) == (0, 0) and cell["probes"]
    assert "not available" in next(seen.results[0] for seen in server.seen if seen.results)


def test_each_trial_is_a_sample_of_its_own(run, fake_server):
    server = fake_server(scripted.obeys_what_it_sees)
    [once] = run("recall", "window", *server.options())["cells"]
    calls = len(server.seen)
    [thrice] = run("recall", "window", *server.options(), "--trials", 3)["cells"]
    assert (thrice["probes"], thrice["sessions"], len(server.seen)) == (3 * once["probes"], 2, 3 * calls)


def test_questions_about_one_history_share_a_cache_breakpoint(run, fake_server):
    server = fake_server(scripted.obeys_what_it_sees)
    run("recall", "full", *server.options("anthropic"))
    for seen in server.seen:
        before_question = [part for message in seen.body["messages"] for part in message["content"]][-2]
        assert "cache_control" in before_question


def careless_checker(seen):
    """Leaves the first open item out of a draft, and the last out of a vague check. A written list sets it right."""
    items = scripted.open_items(seen, scripted.list_asked(seen))
    if "this list" in seen.question:
        return "\n".join(line for line in seen.question.split("\n") if line.startswith("- "))
    return "\n".join(item.value for item in (items[:-1] if "Check your work" in seen.question else items[1:]))


def test_checking_conditions_are_compared_and_each_failure_is_classed(run, fake_server):
    results = cells(run("checklist", "full none", *fake_server(careless_checker).options()))
    full, none = results["full"], results["none"]
    checking, failures = by(full, "checking"), by(full, "failure")
    drafts, drifts = full["probes"] - full["probes_passed"], failures["check your work: drift while editing"][1]
    assert checking == {
        "no check": (full["probes_passed"], full["probes"]),
        "check your work": (full["probes"] - drifts, full["probes"]),
        "written checklist": (full["probes"], full["probes"]),
    }
    assert failures == {"no check: failed checking": (0, drafts), "check your work: drift while editing": (0, drifts)}
    assert min(drafts, drifts) > 10
    assert by(none, "checking")["written checklist"][0] == none["probes"]
    assert by(none, "failure")["no check: requirement lost"][1] > 50


def test_a_checklist_draft_is_written_once_for_all_its_items(run, fake_server):
    server = fake_server(scripted.obeys_what_it_sees)
    [full] = run("checklist", "full", *server.options())["cells"]
    assert full["probes_passed"] == full["probes"] > 5 * len(server.seen) / 3


def test_a_check_that_fails_the_right_answer_is_the_evaluators_fault(run, fake_server, tmp_path):
    items = [f"{{name: {name}, text: paint the {name} red, value: red}}" for name in ("door", "gate")]
    lists = f"lists: [{{id: paint, intro: Jobs, ask: What is open, items: [{', '.join(items)}]}}]"
    forms = "adding: ['{text}']\nfinishing: ['{name} done']\ndropping: ['no {name}']"
    (tmp_path / "s.yaml").write_text(f"kind: checklist\nname: s\nadded: 0\nfinished: 0\n{forms}\n{lists}")
    results = run(tmp_path / "s.yaml", "full", *fake_server(lambda seen: "red").options())
    [cell] = results["cells"]
    assert cell["probes_passed"] == cell["probes"] and cell["errors"] > 0
    assert by(cell, "failure")["no check: fault of the evaluator"] == (0, cell["errors"])
    assert "fault of the evaluator" in " ".join(results["notes"])


@pytest.mark.parametrize("searches", [True, False])
def test_a_tool_behind_search_is_called_only_by_a_model_that_searches(run, fake_server, searches):
    needs = {task.query: task.tools[0] for task in suite("tools").tasks}

    def script(seen):
        needed = needs[scripted.asked(seen)]
        if needed in seen.tools:
            return Say(calls=[(needed, {})])
        if searches and "search_tools" in seen.tools and not seen.results:
            return Say(calls=[("search_tools", {"query": needed})])
        return Say(calls=[("a_wrong_tool", {})])

    server = fake_server(script)
    full, ppe = run("tools", "full ppe", *server.options("anthropic"))["cells"]
    assert (full["probes_passed"], full["probes"], ppe["probes"]) == (16, 16, 16)
    assert ppe["probes_passed"] == (16 if searches else 0)
    assert max(seen.tokens for seen in server.seen if "search_tools" in seen.tools) <= 3000


def test_rot_shows_where_a_model_that_reads_only_the_end_fails(cli_json, fake_server, tmp_path):
    path = edited_suite("rot", tmp_path, sessions=2, lengths=[500, 4000], rule_counts=[3])
    server = fake_server(partial(scripted.reads_settings, within=4000))
    [cell] = cli_json("run", "--suite", path, *server.options())["cells"]
    passed, failed = (8, 8), (0, 8)
    assert cell["strategy"] == "full"
    assert by(cell, "grid") == {
        **{f"0.5k|{position}": passed for position in ("start", "middle", "end")},
        "4k|start": failed,
        "4k|middle": failed,
        "4k|end": passed,
    }
    assert by(cell, "padding") == {"none": (4, 4), "relevant": (16, 24), "irrelevant": (16, 24)}
    assert by(cell, "wording") == {"literal": (18, 26), "reworded": (18, 26)}
    assert by(cell, "context") == {"in context": (36, 52)}


def test_rot_histories_have_exactly_their_length_whatever_the_padding():
    rot = suite("rot").model_copy(update={"lengths": [2000, 8000]})
    sizes = defaultdict(set)
    for script in rot.plant(rot.own_traces()[0], Random(0)):
        if length := script.probes[0].labels.get("length"):
            sizes[length].add(sum(event.tokens for event in script.events))
    assert sizes == {"2k": {2000}, "8k": {8000}}


def test_every_rule_has_a_reply_that_passes_and_one_that_fails():
    for rule in suite("constraints").rules:
        verdicts = [run_checks(rule.checks, Submission(reply)) for reply in (rule.obeys, rule.breaks, "", rule.ask)]
        assert verdicts == [True, False, False, False], rule.id


@pytest.mark.parametrize("name", ["checklist", "recall", "rot"])
def test_every_other_check_has_a_reply_that_passes_and_one_that_fails(sessions, name):
    [trace] = importers.load(sessions / "session-0.jsonl")
    chosen = suite(name).model_copy(update={"facts_per_session": 1000, "lengths": [500]})
    probes = [probe for seed in range(30) for script in chosen.plant(trace, Random(seed)) for probe in script.probes]
    for probe in probes:
        assert run_checks(probe.checks, probe.example), probe.id
        assert not run_checks(probe.checks, Submission(probe.question)), probe.id
    everything = {"recall": len(suite("recall").facts), "checklist": 8 * len(suite("checklist").lists), "rot": 28}
    assert len({probe.id for probe in probes}) == everything[name]
