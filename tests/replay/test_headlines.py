"""The opening sentence must not flatter the reference."""

import pytest

from ppe_eval.replay.comparisons import headline
from ppe_eval.results.run import Cell, Comparison

PLACE = {"suite": "constraints", "budget": 32_000}


def sentence(rate, **rivals):
    """Each rival is its score, the reference's effect against it, and the verdict."""
    cells = [Cell(**PLACE, strategy=name, rate=score) for name, (score, _, _) in rivals.items()]
    common = {**PLACE, "strategy": "ppe", "sessions": 24, "interval": (-1, 1), "demo": False}
    common |= {"sessions_needed": 40, "holm_p": 1, "fisher_p": 1, "fisher_informative": True}
    family = [
        Comparison(**common, versus=name, effect=effect, verdict=verdict, paired_p=0.01 if effect else 1)
        for name, (_, effect, verdict) in rivals.items()
    ]
    reference = Cell(**PLACE, strategy="ppe", rate=rate, probes=100, sessions=24)
    return headline("constraints", reference, cells, family, margin=0.05, demo=False).sentence


@pytest.mark.parametrize(
    ("rival", "ending"),
    [
        ((0.7, 0.2, "better"), "70.0% for combo: a clear lead."),
        ((0.89, 0.01, "better"), "89.0% for combo: a small lead."),
        ((0.9, 0, "inconclusive"), "90.0% for combo: a tie."),
        ((0.8, 0.1, "inconclusive"), "not conclusive (needs about 40 sessions)."),
        ((0.91, -0.01, "worse"), "a small loss."),
        ((0.99, -0.09, "worse"), "a clear loss."),
        ((0.95, 0.1, "better"), "point opposite ways."),
    ],
)
def test_the_words_match_the_size_of_the_difference(rival, ending):
    assert sentence(0.9, combo=rival).endswith(ending)


def test_the_strongest_rival_does_not_hide_another():
    combo = (0.8, 0.1, "better")
    assert sentence(0.9, codex=(0.5, 0.4, "better"), combo=combo).endswith(
        "combo, the strongest of 2 rivals: a clear lead."
    )
    assert sentence(0.9, codex=(0.7, 0.1, "inconclusive"), combo=combo).endswith("though none is shown over codex.")
