"""Fit the rule detector's weights by logistic regression, on the tuning half only.

Rules come from rule_data/rules.txt (model-written) and the one-sentence statements of `data/directives`. Other
sentences come from rule_data/others.txt (model-written), `data/directives`, the tuning repositories' user turns except
those that may hold a rule (model-labelled), and their assistants' replies, which read like pasted reviews.
"""

import gzip
import json
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.split import SHARED, is_for_tuning, real_logs
from ppe_eval.importers import load
from ppe_eval.text.prose import sentences, split_pasted
from ppe_eval.text.wording import WEIGHTS, features, marked_clauses

DATA = Path(__file__).with_name("rule_data")
FOLDS = 5
PENALTY = 0.8
REPLY_SENTENCES = 3000
SMALLEST_WEIGHT = 0.03
EXAMPLE_WEIGHTS = {"rules": 2.8, "others": 1.0, "user turns": 1.5, "replies": 0.15, "directives": 0.4}
# By a feature's first word. A cue stands for many phrases, so it may take a larger weight than a word.
SCALES = {"for": 2.5, "against": 2.5, "bias": 2.5, "question": 2.5, "shape": 0.6, "length": 0.6}


class Example(NamedTuple):
    source: str
    text: str
    is_rule: bool


def written_examples() -> list[Example]:
    files = {name: (DATA / f"{name}.txt").read_text(encoding="utf-8") for name in ("rules", "others")}
    return [Example(name, line, name == "rules") for name, text in files.items() for line in text.splitlines()]


def real_examples() -> list[Example]:
    left_out = json.loads((DATA / "tuning_turns_left_out.json").read_bytes())
    typed, replies = set(), set()
    for log in real_logs("tuning"):
        events = load(log)[0].events
        turns = enumerate(event.text for event in events if event.is_human)
        typed.update(one for n, text in turns if n not in left_out.get(log.name, ()) for one in prose_of(text))
        replies.update(one for event in events if event.role == "assistant" for one in prose_of(event.text))
    sample = Random(0).sample(sorted(reply for reply in replies if len(reply) > 25), REPLY_SENTENCES)
    return [Example("user turns", one, False) for one in sorted(typed)] + [
        Example("replies", one, False) for one in sample
    ]


def prose_of(text: str) -> list[str]:
    return [one for pasted, part in split_pasted(text) if not pasted for one in sentences(part)]


def directives() -> list[dict]:
    with gzip.open(SHARED / "data" / "directives" / "statements.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def directive_examples() -> list[Example]:
    rows = [(row, sentences(row["text"])) for row in directives() if is_for_tuning(row["repo"])]
    return [Example("directives", said[0], row["directive"]) for row, said in rows if len(said) == 1]


def fit(rows: dict[Example, list[str]]) -> dict[str, float]:
    # A feature counts only if a written example has it, which keeps the logs' own vocabulary out of the weights.
    written = {name for example, row in rows.items() if example.source in ("rules", "others") for name in row}
    counts = Counter(name for row in rows.values() for name in row)
    names = sorted(name for name in written if counts[name] >= 2)
    scale = np.array([SCALES.get(name.split()[0], 1.0) for name in names])
    table = DictVectorizer().fit([dict.fromkeys(names, 1)])
    matrix = table.transform({name: SCALES.get(name.split()[0], 1.0) for name in row} for row in rows.values())
    model = LogisticRegression(C=1 / PENALTY, fit_intercept=False, max_iter=1000)
    model.fit(matrix, [one.is_rule for one in rows], [EXAMPLE_WEIGHTS[one.source] for one in rows])
    best = model.coef_[0] * scale
    return {name: round(float(x), 2) for name, x in zip(names, best, strict=True) if abs(x) >= SMALLEST_WEIGHT}


def cross_validate(rows: dict[Example, list[str]]) -> None:
    called, examples = Counter(), list(rows)
    for fold in range(FOLDS):
        weights = fit({example: rows[example] for n, example in enumerate(examples) if n % FOLDS != fold})
        for example in examples[fold::FOLDS]:
            called[example.source, example.is_rule] += sum(weights.get(name, 0) for name in rows[example]) >= 0
    print(f"Called a rule, in {FOLDS}-fold cross-validation:")
    for (source, is_rule), total in sorted(Counter((example.source, example.is_rule) for example in rows).items()):
        print(f"  {source:<10} {'rules' if is_rule else 'not rules':<9} {called[source, is_rule]:>4} of {total}")


def main() -> None:
    examples = written_examples() + real_examples() + directive_examples()
    rows = {example: features(marked_clauses(example.text), example.text.endswith("?")) for example in examples}
    cross_validate(rows)
    WEIGHTS.write_text(json.dumps(fit(rows), indent=0, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
