"""With room for only a little of what was read, `ppe` brings back the part that the signs point at."""

import json

import pytest

from ppe_eval import Engine
from ppe_eval.strategies.ppe import predictors
from tests.engine.sessions import step, user
from tests.ppe.support import brought_back, fold, narrate, numbered

MODULES = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot"]


def source(module):
    blocks = [
        [f"def {module}_rule_{n}(order):", *(f"    step_{n}_{m}(order)" for m in range(6)), ""] for n in range(16)
    ]
    return [line for block in blocks for line in block]


def has_come_back(sign):
    engine = Engine("ppe:files=400,names=0,thrift=0.3", 16_000)
    user(engine, "Look around.")
    for module in MODULES:
        step(engine, "Read", numbered(source(module)), file_path=f"src/{module}.py")
    fold(engine)
    wanted = "def charlie_rule_11(order):\n    step_11_0(order)"
    assert wanted not in brought_back(engine)
    sign(engine)
    return wanted in brought_back(engine)


def an_error_names_the_line(engine):
    step(engine, "shell", "Exit code 1\nsrc/charlie.py:91: undefined name", command="mypy")


def the_agent_edits_just_above_and_names_it(engine):
    narrate(engine, "Then charlie_rule_11 needs the same.", "ok", command="echo ok")
    change = {"old_string": "def charlie_rule_8(order):", "new_string": "def charlie_rule_8(order, when):"}
    step(engine, "Edit", "The file has been updated.", file_path="src/charlie.py", **change)


SIGNS = [an_error_names_the_line, the_agent_edits_just_above_and_names_it]


@pytest.mark.parametrize("sign", SIGNS)
def test_the_passage_that_a_sign_points_at_comes_back(sign):
    assert has_come_back(sign)


@pytest.mark.parametrize("predictor", ["file", "passage"])
@pytest.mark.parametrize("sign", SIGNS)
def test_it_takes_both_predictors(sign, predictor, monkeypatch):
    weights = json.loads(json.dumps(predictors._weights()))
    weights[predictor] = dict.fromkeys(weights[predictor], 0) | {"bias": weights[predictor]["bias"]}
    monkeypatch.setattr(predictors, "_weights", lambda: weights)
    assert not has_come_back(sign)
