"""`ppe` and its rivals on the held-out repositories: `python -m benchmarks.held_out [PART]...`

Each part is a run through the command line, kept in reports/runs/PART, so that a second call only prints its tables.
"""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.split import HELD_OUT_REPOSITORIES, SHARED, real_paths, repository_of

RUNS = Path("reports/runs")
SUITES = ["handover", "next-action", "constraints", "checklist-held-out", "recall-held-out", "tools"]
RIVALS = ["full", "none", "window-batched", "mask-batched", "cmv", "claude-code", "codex", "combo", "fold"]
STRENGTHENED = [
    *("cmv+index+pin", "combo:tuned", "combo:tuned+index", "mask-batched:tuned+index+pin"),
    *("fold+index", "window-batched+index", "agentfold", "observational"),
]
ABLATION = {
    "The dialogue, the standing context and a line for each call": "ppe:detail=0,names=0,files=0,idle=0",
    "Keep more of each call's arguments and output": "ppe:names=0,files=0,idle=0",
    "Add names": "ppe:files=0,idle=0",
    "Add file text at each fold": "ppe:prefetch=false,idle=0",
    "Add file text between folds": "ppe:idle=0",
    "Fold on a cold cache, and pick its lifetime: `ppe`": "ppe",
}


def run(name, suites, strategies, budgets, *options, traces=None):
    traces = real_paths("held-out") if traces is None else traces
    given = {"--suite": suites, "--traces": traces, "--strategy": strategies, "--budget": budgets}
    arguments = [str(word) for option, values in given.items() for value in values for word in (option, value)]
    if not (RUNS / name / "results.json").exists():
        command = [sys.executable, "-m", "ppe_eval", "run", *arguments, *options, "--no-text", "--out", RUNS / name]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return json.loads((RUNS / name / "results.json").read_bytes())


def print_table(heads, rows):
    print(*(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows]), sep="\n", end="\n\n")


def part_of(cell, breakdown, key):
    return next(row for row in cell["by"][breakdown] if row["key"] == key)


def figures(cell):
    quotes, names, costs = part_of(cell, "kind", "quote"), part_of(cell, "kind", "name"), cell["costs"]
    usd, misleading = costs["agent_usd"] + costs["writer_usd"], cell.get("misleading")
    return [
        *(f"{share:.2%}" for share in (quotes["steps_missing"], names["steps_missing"])),
        f"{quotes['rate']:.1%}",
        *(f"${amount / cell['sessions']:.2f}" for amount in (usd, usd + costs["refetch_usd"])),
        f"{misleading['contradicted']} of {misleading['checked']}" if misleading else "",
    ]


FIGURES = ["Steps missing a quote", "A name", "Quotes kept", "Cost", "With refetches", "Misleading"]


def compare(results):
    """The next action's figures, and then each suite: `ppe`, the best rival, and the best that costs no more."""
    cells = [cell for cell in results["cells"] if cell["suite"] == "next-action"]
    print(f"{results['session_count']} sessions, {cells[0]['steps']:,} steps")
    print_table(["Budget", "Strategy", *FIGURES], [[f"{c['budget']:,}", c["strategy"], *figures(c)] for c in cells])
    verdicts = {(one["suite"], one["budget"], one["versus"]): one["verdict"] for one in results["comparisons"]}
    rows = []
    for ours in (cell for cell in results["cells"] if cell["strategy"] == "ppe" and cell["probes"]):
        place = ours["suite"], ours["budget"]
        rivals = [cell for cell in results["cells"] if (cell["suite"], cell["budget"]) == place]
        rivals = [cell for cell in rivals if cell["strategy"] not in ("ppe", "full", "none")]
        row = [place[0], f"{place[1]:,}", f"{ours['rate']:.1%}"]
        for some in (rivals, [cell for cell in rivals if cell["cost_usd"] <= ours["cost_usd"]]):
            best = max(some, key=lambda cell: cell["rate"], default=None)
            row.append(f"{best['rate']:.1%} {best['strategy']}: {verdicts[*place, best['strategy']]}" if best else "")
        rows.append(row)
    print_table(["Suite", "Budget", "`ppe`", "Best rival", "Best that costs no more"], rows)


def history_only():
    compare(run("history-only", SUITES, [*RIVALS, "ppe"], ["16k", "32k"]))


def with_prefix():
    compare(run("with-prefix", SUITES, [*RIVALS, "ppe"], ["84k", "128k", "200k"], "--prefix", "20k"))


def strengthened():
    """Rivals with tuned settings or added parts, and those that cost more."""
    compare(run("strengthened", SUITES, [*STRENGTHENED, "ppe"], ["32k"]))


def evidence(name, strategies, half):
    """For each strategy, the hand-over questions whose evidence is missing at their cut, and how many there are."""
    questions = SHARED / "data" / "handover" / "questions.jsonl"
    asked = {json.loads(line)["session"] for line in questions.read_text().splitlines()}
    paths = [SHARED / "sessions" / session for session in sorted(asked)]
    paths = [path for path in paths if (repository_of(path) in HELD_OUT_REPOSITORIES) == (half == "held-out")]
    results = run(f"{name}-{half}", ["handover"], strategies, ["32k"], "--questions", questions, traces=paths)
    at_the_cut = {cell["strategy"]: part_of(cell, "when", "at the cut") for cell in results["cells"] if cell["probes"]}
    return {spec: (row["probes"] - row["probes_passed"], row["probes"]) for spec, row in at_the_cut.items()}


def handover():
    halves = [evidence("evidence", ["all", "all:tuned"], half) for half in ("held-out", "tuning")]
    rows = [[spec, *(f"{half[spec][0]} of {half[spec][1]}" for half in halves)] for spec in halves[0]]
    print_table(["Strategy", "Missing, held out", "Tuning"], sorted(rows, key=lambda row: int(row[1].split()[0])))


def ablation():
    cells = {cell["strategy"]: cell for cell in run("ablation", ["next-action"], ABLATION.values(), ["32k"])["cells"]}
    missing = evidence("ablation", ABLATION.values(), "held-out")
    rows = [[change, str(missing[spec][0]), *figures(cells[spec])] for change, spec in ABLATION.items()]
    print_table(["Change", "Evidence missing", *FIGURES], rows)


if __name__ == "__main__":
    parts = {
        part.__name__.replace("_", "-"): part for part in (history_only, with_prefix, strengthened, handover, ablation)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
