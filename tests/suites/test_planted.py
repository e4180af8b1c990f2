import re
from collections import Counter
from random import Random

import pytest

from ppe_eval import Engine, Event
from ppe_eval.base.files import bundled
from ppe_eval.importers import load
from ppe_eval.replay.probes import PASSING, ProbedRequest
from ppe_eval.replay.suites import load_suite
from ppe_eval.replay.suites.checklist import score_item
from ppe_eval.replay.suites.planting import Statements
from ppe_eval.trace.prompt import Message, Prompt

PLANTED = ["constraints", "checklist", "recall"]


@pytest.fixture(scope="module")
def traces():
    return [load(path)[0] for path in sorted(bundled("traces").glob("*.jsonl.gz"))[:4]]


def plant(suite, trace, seed=0):
    return next(load_suite(suite).plant(trace, Random(seed)))


def outcomes(script, strategy):
    engine = Engine(strategy, 32_000, system=script.system)
    for position, event in enumerate(script.events):
        for probe in script.probes:
            if probe.position == position:
                yield probe, probe.score(ProbedRequest(engine.prompt()))
        engine.add(event)


def request_of(*notes):
    return ProbedRequest(Prompt("", (), [Message(Event("user", note), "summary") for note in notes], 0, 0))


def test_rules_are_many_and_worded_as_developers_word_them():
    rules = load_suite("constraints").rules
    openings = Counter(" ".join(rule.text.lower().split()[:2]) for rule in rules)
    assert len({rule.id for rule in rules}) == len(rules) >= 100
    assert sum(bool(re.search(r"(?i)\b(always|never)\b", rule.text)) for rule in rules) < len(rules) / 10
    assert max(openings.values()) <= 3
    assert len({rule.language for rule in rules}) >= 8
    assert all(rule.ask and rule.obeys and rule.breaks for rule in rules)


@pytest.mark.parametrize("suite", PLANTED)
def test_planting_repeats_with_its_seed_and_keeps_calls_with_results(suite, traces):
    first, again, other = (plant(suite, traces[0], seed) for seed in (1, 1, 2))
    assert first.events == again.events != other.events
    for event, following in zip(first.events, first.events[1:], strict=False):
        assert not event.calls or following.call_id == event.calls[0].id


@pytest.mark.parametrize("suite", PLANTED)
def test_no_probe_is_unfair_or_free(suite, traces):
    for seed, trace in enumerate(traces):
        script = plant(suite, trace, seed)
        assert {found for _, found in outcomes(script, "full")} == {"verbatim"}
        for probe, found in outcomes(script, "none"):
            later_turn = any(event.opens_turn for event in script.events[(probe.source or 0) + 1 : probe.position])
            live = not probe.apart and probe.kind not in ("prefix", "finished", "dropped")
            assert not (live and later_turn and found in PASSING), probe


def test_an_old_rule_without_its_replacement_is_stale():
    old, new = "Target Node 18, that's what the servers have.", "Forget 18: we deploy on Bun now."
    statements = Statements([old, new])
    assert statements.find_newer(request_of(old), old, new) == "stale"
    assert statements.find_newer(request_of(old, new), old, new) == "verbatim"
    assert statements.find_newer(request_of("Nothing here."), old, new) == "not found"


def test_a_bare_value_is_not_the_fact():
    fact = "We'll shard the telemetry table by gateway_serial, which spreads writes evenly."
    assert Statements([fact]).find(request_of("Names: gateway_serial, load_all"), fact, "gateway_serial") == "not found"


@pytest.mark.parametrize(
    ("note", "is_open", "found"),
    [
        ("- [ ] Set the idle timeout to 215", True, "verbatim"),
        ("- [x] Set the idle timeout to 215", True, "stale"),
        ("Done:\n- Set the idle timeout to 215", True, "stale"),
        ("The idle timeout came up.", True, "not found"),
        ("- [ ] Set the idle timeout to 215", False, "stale"),
        ("- Set the idle timeout to 215\nThe idle timeout is sorted now.", False, "verbatim"),
        ("- (dropped) Set the idle timeout to 215", False, "verbatim"),
        ("Nothing here.", False, "retired"),
    ],
)
def test_an_item_passes_only_if_its_last_mention_shows_its_true_state(note, is_open, found):
    closing = "The idle timeout is sorted now."
    assert score_item(request_of(note), "Set the idle timeout to 215", "idle timeout", is_open, closing) == found


def test_a_rule_whose_checks_cannot_fail_is_refused_with_its_line(cli, tmp_path):
    suite = tmp_path / "mine.yaml"
    suite.write_text(
        "kind: constraints\nname: mine\nrules:\n  - id: a\n    text: No sudo here.\n    ask: Install it.\n"
        "    checks: [{not_contains: sudo}]\n"
    )
    assert "mine.yaml:4: rules.0: an empty reply passes" in cli("run", "--suite", suite, exit_code=2).stderr


@pytest.mark.parametrize("name", ["checklist-held-out", "recall-held-out"])
def test_a_held_out_wording_is_a_suite_of_its_own_which_the_whole_history_passes(cli_json, name):
    arguments = ["--traces", "bundled:sample-01", "--strategy", "full", "--strategy", "window", "--budget", "8k"]
    full, window = cli_json("run", "--suite", name, *arguments, "--jobs", 1)["cells"]
    assert full["suite"] == name and full["probes_passed"] == full["probes"] > window["probes_passed"]
