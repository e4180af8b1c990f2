"""Fit the rule detector's weights by logistic regression, on the tuning repositories only. Needs the `fit` extra.

The examples are the sentences of `data/real-turns` (model-labelled), the one-sentence statements of `data/directives`,
and rule_data/rules.txt and others.txt (model-written), which make up for how rare real rules are.
"""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.split import SHARED, TUNING_REPOSITORIES, is_for_tuning
from ppe_eval.text.prose import sentences, split_pasted
from ppe_eval.text.wording import WEIGHTS, features, marked_clauses

DATA = Path(__file__).with_name("rule_data")
WRITTEN = "written"
PENALTY = 3.5
SMALLEST_WEIGHT = 0.03
FEWEST_REPOSITORIES = 3  # that use a word which no written example has, so that no project's own words are kept
# Of a rule, and of any other sentence. Missing a rule costs more than keeping a sentence that is none.
EXAMPLE_WEIGHTS = {"real": (8.0, 1.0), "directives": (0.4, 0.4), WRITTEN: (16.0, 2.0)}
# By a feature's first word. A cue stands for many phrases, so it may take a larger weight than a word.
SCALES = {"for": 2.5, "against": 2.5, "bias": 2.5, "question": 2.5, "length": 0.6}


class Example(NamedTuple):
    source: str
    repository: str
    text: str
    is_rule: bool


def data_rows(name: str) -> list[dict]:
    with gzip.open(SHARED / "data" / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def real_turns(for_tuning: bool) -> list[dict]:
    turns = data_rows("real-turns/turns")
    return [turn for turn in turns if (turn["repo"].split("/")[1] in TUNING_REPOSITORIES) == for_tuning]


def written(name: str) -> list[str]:
    return (DATA / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def examples() -> Iterator[Example]:
    for name in ("rules", "others"):
        yield from (Example(WRITTEN, WRITTEN, line, name == "rules") for line in written(name))
    for row in data_rows("directives/statements"):
        if is_for_tuning(row["repo"]) and len(said := sentences(row["text"])) == 1:
            yield Example("directives", row["repo"], said[0], row["directive"])
    for turn in real_turns(for_tuning=True):
        for one in (one for pasted, part in split_pasted(turn["text"]) if not pasted for one in sentences(part)):
            labels = {span["label"] for span in turn["spans"] if span["span"] in one or one in span["span"]}
            if labels != {"task"}:  # a limit on the current work is worded as a rule is, and worth keeping too
                yield Example("real", turn["repo"], one, bool(labels))


def fit(rows: dict[Example, list[str]]) -> dict[str, float]:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    users = defaultdict(Counter)
    for example, row in rows.items():
        for name in row:
            users[name][example.repository] += 1
    scales = {
        name: SCALES.get(name.split()[0], 1.0)
        for name, counts in users.items()
        if len(counts) >= FEWEST_REPOSITORIES or (WRITTEN in counts and counts.total() > 1)
    }
    table = DictVectorizer()
    matrix = table.fit_transform({name: scales[name] for name in row if name in scales} for row in rows.values())
    model = LogisticRegression(C=1 / PENALTY, fit_intercept=False, max_iter=1000)
    model.fit(matrix, [one.is_rule for one in rows], [EXAMPLE_WEIGHTS[one.source][not one.is_rule] for one in rows])
    weights = {name: float(x) * scales[name] for name, x in zip(table.feature_names_, model.coef_[0], strict=True)}
    return {name: round(weight, 2) for name, weight in weights.items() if abs(weight) >= SMALLEST_WEIGHT}


def main() -> None:
    rows = {example: features(marked_clauses(example.text), example.text.endswith("?")) for example in examples()}
    WEIGHTS.write_text(json.dumps(fit(rows), indent=0, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
