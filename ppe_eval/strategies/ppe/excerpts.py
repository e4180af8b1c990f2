"""Chooses the passages worth showing again, and writes them out under their paths."""

from itertools import groupby
from typing import NamedTuple

from ppe_eval.strategies.ppe.known_file import KnownFile, Passage, Run, lines_in
from ppe_eval.strategies.ppe.predictors import file_chances, passage_chances
from ppe_eval.strategies.ppe.workspace import Workspace
from ppe_eval.trace.prompt import ref_tag
from ppe_eval.trace.tokens import count_tokens

MARGIN_LINES = 2  # of each neighbouring passage, so that a quote across the seam can be found whole
LONGEST_MARGIN = 400  # characters
MOST_WORTH = 2.0  # about the most that a hidden passage is worth when its file is sure to be edited
SPILL = 0.5  # of a passage's worth goes to each neighbour, as a quote often runs on


class Candidate(NamedTuple):
    """A passage that could be brought back."""

    worth: float  # its chance for each thousand tokens
    chance: float  # that one of the next few steps quotes it
    file: KnownFile
    passage: Passage


def worth_showing(workspace: Workspace, least_worth: float) -> list[Candidate]:
    """The passages that the view lacks and that are worth at least this much, best first."""
    found = []
    for file, chance in file_chances(workspace):
        if file.wanted_again == workspace.step:
            found += [Candidate(1000.0, 1.0, file, passage) for passage in file.passages if not passage.shown]
        elif chance * MOST_WORTH >= least_worth:
            found += _worth_showing_of(workspace, file, chance, least_worth)
    return sorted(found, key=lambda candidate: -candidate.worth)


def _worth_showing_of(workspace: Workspace, file: KnownFile, file_chance: float, least: float) -> list[Candidate]:
    passages = file.passages
    if all([passage.shown for passage in passages]):  # noqa: C419  # a list is quicker, and this runs at every step
        return []
    chances = passage_chances(workspace, file, passages)
    scale = 1000 * file_chance
    own = [0.0 if one.shown else scale * chance / one.tokens for one, chance in zip(passages, chances, strict=True)]
    spilled = [SPILL * (before + after) for before, after in zip([0.0, *own], [*own[1:], 0.0], strict=False)]
    return [
        Candidate(worth, file_chance * chance, file, passage)
        for worth, chance, passage in zip(map(max, own, spilled), chances, passages, strict=True)
        if worth >= least and not passage.shown
    ]


def total_chance(candidates: list[Candidate]) -> float:
    return sum([candidate.chance for candidate in candidates])


def within(candidates: list[Candidate], tokens: float) -> list[Candidate]:
    chosen = []
    for candidate in candidates:
        if candidate.passage.tokens <= tokens:
            tokens -= candidate.passage.tokens
            chosen.append(candidate)
    return chosen


def written_within(candidates: list[Candidate], tokens: int) -> tuple[list[Candidate], str]:
    """The best candidates that fit `tokens` once written out, and their text."""
    allowance = float(tokens)
    while chosen := within(candidates, allowance):
        text = _write_out(chosen)
        if (size := count_tokens(text)) <= tokens:
            return chosen, text
        allowance = 0.95 * sum(candidate.passage.tokens for candidate in chosen) * tokens / size
    return [], ""


def _write_out(chosen: list[Candidate]) -> str:
    by_file: dict[KnownFile, set[Passage]] = {}
    for candidate in chosen:
        by_file.setdefault(candidate.file, set()).add(candidate.passage)
    parts = []
    for file, passages in reversed(by_file.items()):  # the likeliest last
        excerpts = []
        for run in file.runs:
            start = 0
            for is_chosen, stretch in groupby(run, passages.__contains__):
                end = start + len(list(stretch))
                if is_chosen:
                    excerpts.append(_excerpt(run, start, end))
                start = end
        parts += [_heading(file, passages), "\n...\n".join(excerpts)]
    return "\n".join(parts)


def _heading(file: KnownFile, passages: set[Passage]) -> str:
    seen = ", ".join(map(ref_tag, sorted({passage.ref for passage in passages})))
    edited = "" if file.edit_ref is None else f", with your edits up to {ref_tag(file.edit_ref)}"
    return f"[{' '.join(file.path.split())} as seen at {seen}{edited}]"


def _excerpt(run: Run, start: int, end: int) -> str:
    before = _margin(run[start - 1].lines[::-1])[::-1] if start else []
    after = _margin(run[end].lines) if end < len(run) else []
    return "\n".join([*before, *lines_in(run[start:end]), *after])


def _margin(lines: list[str]) -> list[str]:
    filled = [number for number, line in enumerate(lines, 1) if line.strip()][:MARGIN_LINES]
    margin = lines[: filled[-1]] if filled else []
    return margin if sum(map(len, margin)) < LONGEST_MARGIN else []
