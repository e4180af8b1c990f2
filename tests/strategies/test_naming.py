"""Names, settings and `ppe-eval list`."""

import pytest

from benchmarks.tune import CHOICES
from ppe_eval import InputError
from ppe_eval.strategies import DEFAULT, expand, make_strategy
from tests.strategies.sessions import Session, edited

NAMES = """full none recorded window window-batched mask mask-batched mask-hybrid claude-code clear-tools api-compact
codex gemini opencode roo pi openhands fold agentfold lcm cmv observational evict offload notes subagent combo
ppe-paper ppe""".split()


def test_all_is_every_strategy_once_and_takes_modifiers():
    assert sorted(expand(["ppe", "all", *DEFAULT])) == sorted([*NAMES, "mask-batched+pin"])
    assert sorted(expand(["all+pin"])) == sorted(f"{name}+pin" for name in NAMES)
    assert sorted(expand(["all:tuned+index"])) == sorted(f"{name}:tuned+index" for name in CHOICES)


@pytest.mark.parametrize("spec", ["trigger=0.3", "trigger=30%+pin", "keep=2,trigger=6k", "trigger=6000:keep=2"])
def test_a_size_is_a_share_or_tokens(spec):
    assert 6_000 < Session(f"clear-tools:{spec}").until(edited, output=400).offered < 6_450


def test_a_typed_setting_overrides_a_tuned_one():
    tuned, changed = (
        Session(spec).until(edited, prose=400) for spec in ("opencode:tuned", "opencode:tuned,trigger=0.8")
    )
    assert 16_000 < changed.offered < 16_450 < 17_450 < tuned.offered


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "unknown strategy ''"),
        ("my_module:trim", "unknown strategy 'my_module'"),
        ("all", "only `run` takes it"),
        ("Codex", "did you mean codex?"),
        ("codex,ppe", "write each setting as name=value"),
        ("codex+pins", "unknown modifier +pins; choose from +pin, +triage"),
        ("mask:kept=5", "has no setting 'kept': its settings are keep, every"),
        ("full:keep=5", "it takes no settings"),
        ("mask:keep=", "name=value"),
        ("mask:keep=-1", "keep must be a whole number, 0 or more, not '-1'"),
        ("mask:keep=2.5", "must be a whole number"),
        ("mask:keep=1,keep=2", "keep is set twice"),
        ("pi:trigger=80", "a share of the room (0.8 or 80%) or at least 100 tokens (20k), or turn, not '80'"),
        ("pi:trigger=nan", "not 'nan'"),
        ("combo:stub=tiny", "must be bare or size or preview or lines"),
        ("subagent:isolate=maybe", "true or false"),
        ("window:tuned", "has no tuned setting; these do:"),
        ("ppe:nonsense=1", "has no setting 'nonsense'"),
    ],
)
def test_a_faulty_name_says_what_is_wrong(spec, message):
    with pytest.raises(InputError) as error:
        make_strategy(spec)
    assert message in str(error.value)


def test_list_describes_every_strategy_modifier_suite_and_format(cli, cli_json):
    listing = cli_json("list")
    rows = {row["name"]: row for row in listing["strategies"]}
    assert sorted(rows) == sorted(NAMES)
    assert all(row["description"] and row["source"] for row in rows.values())
    assert [name for name, row in rows.items() if not row["ranked"]] == ["full", "none", "recorded"]
    assert (rows["codex"]["label"], rows["claude-code"]["label"]) == ("rule-based", "approximated")
    assert rows["mask"]["settings"] == {"keep": 10, "every": 1}
    assert {name for name, row in rows.items() if row["tuned"]} == set(CHOICES)
    printed = cli("list").stdout
    assert all(word in printed for word in ("agentfold", "keep=10", "+triage", "next-action", "mini-swe-agent"))
    assert list(cli_json("list", "modifiers")) == ["modifiers"]
