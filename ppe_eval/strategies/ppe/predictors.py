"""The chance that the agent is about to quote a passage: first which file, then where in it.

Both are logistic regressions, whose weights `python -m benchmarks.fit_ppe` writes.
"""

import json
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import chain
from math import exp, log, log1p
from operator import mul

from ppe_eval.strategies.ppe.known_file import NEVER, KnownFile, Passage
from ppe_eval.strategies.ppe.workspace import Workspace

CANDIDATE_FILES = 24
LATELY = 8  # steps: the half-life of a sign's slower feature. That of its faster one is a single step
NEAR_LINES = 15
SESSION_SIGNS = ("turn", "edit", "command", "plan", "failure")
WANTED_SIGNS = ("said", "asked", "planned", "hinted")
PASSAGE_FEATURES = (
    *("length", "lag", "views", "read size", "seen now", "edited", "edited lately", "below the last edit"),
    *("after the last edit", "first", "last", "line named", "topical", "most topical", "beside the topical"),
)
Features = dict[str, float]


def file_chances(workspace: Workspace) -> Iterator[tuple[KnownFile, float]]:
    """For each file touched lately, the chance that one of the next few steps quotes it."""
    weights = _weights()["file"]
    shared, by_file = file_features(workspace)
    bias = weights["bias"] + sum([weights[name] * value for name, value in shared.items()])
    for file, features in by_file.items():
        yield file, 1 / (1 + exp(-bias - sum(map(mul, map(weights.__getitem__, features), features.values()))))


def passage_chances(workspace: Workspace, file: KnownFile, passages: list[Passage]) -> list[float]:
    """If the file is quoted, the chance for each of its passages."""
    weights = _weights()["passage"]
    bias, factors = weights["bias"], [weights[name] for name in PASSAGE_FEATURES]
    return [1 / (1 + exp(-bias - sum(map(mul, factors, row)))) for row in passage_features(workspace, file, passages)]


def file_features(workspace: Workspace) -> tuple[Features, dict[KnownFile, Features]]:
    """The features that all the files share, and each file's own."""
    step, shared = workspace.step, {}
    since = {sign: step - workspace.last.get(sign, NEVER) for sign in SESSION_SIGNS}
    for sign, age in since.items():
        shared[f"any {sign} now"], shared[f"any {sign} lately"] = 1 / (1 + age), LATELY / (LATELY + age)
    candidates = [file for file in reversed(workspace.files.values()) if file.runs][:CANDIDATE_FILES]
    if not candidates:
        return shared, {}
    latest = max(candidates, key=lambda file: file.last.get("edit", NEVER))
    editing, turn = max(2 / (2 + since["edit"]), 1 / (1 + since["plan"])), step - since["turn"]
    by_file = {}
    for rank, file in enumerate(candidates):
        edited, read = file.last.get("edit", NEVER), file.last.get("read", NEVER)
        features = by_file[file] = {
            "rank": log1p(rank),
            "edits": log1p(file.edits),
            "length": log(sum(map(len, file.runs))),
            "read this turn": read > turn,
        }
        for sign, when in file.last.items():
            features[sign] = 1 / (1 + step - when)
            features[f"{sign} lately"] = LATELY / (LATELY + step - when)
            if when > edited and sign in WANTED_SIGNS:
                features["wanted since its edit"] = 1
        if read > edited:
            features["read since its edit"] = LATELY / (LATELY + step - read)
            features["awaiting its edit"] = editing * (read > turn)
        if file is not latest and file.folder == latest.folder:
            features["beside the last edit"] = editing
        if file.is_test and not latest.is_test:
            features["test after code"] = editing
    return shared, by_file


def passage_features(workspace: Workspace, file: KnownFile, passages: list[Passage]) -> list[tuple[float, ...]]:
    step, last = workspace.step, len(passages) - 1
    last_edit, edit_place = max([(passage.edited, place) for place, passage in enumerate(passages)])
    editing, newest = 4 / (4 + step - last_edit), max([passage.seen for passage in passages])
    topical = _topicality(workspace, passages)
    most, logs, length = max(topical) + 0.3, [0.0, *map(log1p, topical), 0.0], log(len(passages))
    named = _named_lines(file, passages, step) if file.lines_named else [0.0] * len(passages)
    return [
        (
            length,
            log1p(newest - passage.seen),
            log(passage.views),
            log(passage.read_size),
            1 / (1 + step - passage.seen),
            passage.edited > NEVER,
            LATELY / (LATELY + step - passage.edited),
            editing if place > edit_place else 0.0,
            editing / (place - edit_place) if place > edit_place else 0.0,
            passage.first_line == 1,
            place == last,
            named[place],
            logs[place + 1],
            topical[place] / most,
            logs[place] + logs[place + 2],
        )
        for place, passage in enumerate(passages)
    ]


def _topicality(workspace: Workspace, passages: list[Passage]) -> list[float]:
    """How much of the session's current words each passage holds. A word counts for less the more passages hold it."""
    topics, step = workspace.topics, workspace.step
    current = set(topics)
    held = [passage.words & current for passage in passages]
    weights = {}
    for word, holders in Counter(chain.from_iterable(held)).items():
        weight, when, half_life = topics[word]
        weights[word] = round(1024 * weight * half_life / (half_life + step - when) / holders)
    # Whole numbers add up alike in whatever order a set gives them, so every process builds the same request.
    return [sum(map(weights.__getitem__, words)) / 1024 for words in held]


def _named_lines(file: KnownFile, passages: list[Passage], step: int) -> list[float]:
    fresh = [(line, 3 / (3 + step - when)) for line, when in file.lines_named.items()][-20:]
    named = []
    for passage in passages:
        first = passage.first_line or NEVER
        end = first + len(passage.lines)
        near = [
            sign if first <= line < end else sign / 4
            for line, sign in fresh
            if first - NEAR_LINES < line < end + NEAR_LINES
        ]
        named.append(max(near) if near else 0.0)
    return named


@cache
def _weights() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = json.loads((files(__package__) / "weights.json").read_bytes())
    return weights
