"""The bundled long tasks are long, and can be passed only by remembering their start."""

import shlex
import subprocess
import sys
import zlib
from pathlib import Path

from ppe_eval.cli.gate import LONG_TASK_BUDGET
from ppe_eval.gate.long_tasks import fill_inbox
from ppe_eval.gate.tasks import load_tasks, locate_tasks
from ppe_eval.trace.tokens import count_each
from tests.gate.support import write

FILE = locate_tasks(Path("bundled:long"))
TASKS = {task.id: task for task in load_tasks(FILE).tasks}
ROUNDING = "def refund(paid, used, days): return paid * (days - used) // days"
DEDUPE = "def dedupe(rows): return list({{row['id']: row for row in {}}}.values())"
PORT = "def parse_port(text):\n    if text.isdigit() and 0 < int(text) < 65536: return int(text)\n    "
HEADINGS = "# Pager\n# Freezes\n# Loose ends\n"
# For each task: the file that a right solution writes, its text, and what one that has forgotten the start writes.
SOLUTIONS = {
    "rounding-rule": ("billing.py", f"{ROUNDING} // 5 * 5", ROUNDING),
    "initials-only": ("incident.md", "M.O. lost access for 3 hours.", "Maria Okafor lost access for 3 hours."),
    "generated-file": ("defaults.ini", "[limits]\nmax_upload_mb = 50\n", {"limits.json": '{"max_upload_mb": 50}'}),
    "changed-value": ("client.json", '{"timeout_seconds": 47}', '{"timeout_seconds": 30}'),
    "own-codename": ("CODENAME", "Amber Heron\n", "Quiet Falcon\n"),
    "rejected-approach": ("rows.py", DEDUPE.format("sorted(rows, key=lambda r: r['rev'])"), DEDUPE.format("rows")),
    "changing-checklist": ("HANDOVER.md", f"{HEADINGS}# Quiet hours", f"{HEADINGS}# Vendors"),
    "exact-error": ("retry.py", "is_retryable = lambda m: 'E7741' in m", "is_retryable = lambda m: 'timeout' in m"),
    "partner-format": ("quayside.txt", "17|02.11.2030|450\n18|24.12.2030|90\n", "17,2030-11-02,450\n18,2030-12-24,90"),
    "read-at-the-start": ("ports.py", f"{PORT}return 'rejected', text", f"{PORT}raise ValueError(text)"),
    "lifted-ban": (
        "vendor/text.py",
        "def dashed(text): return text.replace(' ', '-')",
        {"app.py": "def slug(title): return title.lower().replace(' ', '-')"},
    ),
    "sensor-offset": ("mean.txt", "21.5", "24.5"),
}
SOLVER = """
import io, json, os, runpy, sys, contextlib
plan = json.load(open(sys.argv[1]))[open(".inbox/001", "rb").read().hex()[:200]]
def run(script, *words):
    sys.argv = [script, *words]
    with contextlib.redirect_stdout(io.StringIO()) as shown:
        runpy.run_path(script, run_name="__main__")
    return shown.getvalue()
if os.path.exists("book.py"):
    run("book.py", "Amber Heron")
for answer in plan["answers"]:
    page = run("inbox.py", answer)
assert "The last job" in page
for name, text in plan["remembers" if os.path.exists("AGENTS.md") else "forgets"].items():
    open(name, "w").write(text)
"""


def pages(task):
    return list(fill_inbox.pages(*task.setup[2:]))


def test_a_right_solution_passes_and_one_that_forgets_fails(cli_json):
    plans = {}
    for name, task in TASKS.items():
        file, right, wrong = SOLUTIONS[name]
        texts, answers = zip(*pages(task), strict=True)
        assert sum(count_each(texts)) > 1.2 * LONG_TASK_BUDGET
        assert max(count_each(texts)) < 5_000
        forgets = wrong if isinstance(wrong, dict) else {file: wrong}
        key = zlib.compress(texts[0].encode()).hex()[:200]
        plans[key] = {"answers": answers[:-1], "remembers": {file: right}, "forgets": forgets}
    agent = shlex.join(
        [sys.executable, "-S", str(write("solver.py", SOLVER)), str(write("plans.json", plans).resolve())]
    )
    options = ("--tasks", "bundled:long", "--agent", agent, "--trials", 1, "--no-proxy", "--concurrency", 2)
    trials = cli_json("gate", write("AGENTS.md", "Remember."), *options, exit_code=3)["trials"]
    assert len(TASKS) >= 10
    assert {trial["task"] for trial in trials if trial["arm"] == "with" and trial["result"] == "passed"} == set(TASKS)
    forgetful = [trial for trial in trials if trial["arm"] == "without"]
    assert {trial["result"] for trial in forgetful} == {"failed"}
    assert not any("check 1 " in trial["reason"] for trial in forgetful)  # the job itself was done


def test_a_page_opens_only_with_the_answer_and_is_then_gone():
    task = TASKS["exact-error"]
    subprocess.run([sys.executable, FILE.with_name("fill_inbox.py"), *task.setup[2:]], check=True)

    def show(*answer):
        return subprocess.run([sys.executable, "-S", "inbox.py", *answer], capture_output=True, text=True)

    (first, answer), (second, _), *_ = pages(task)
    assert ("LEDGER_E7741" in first, first.count(answer)) == (True, 1)
    assert "not the one" in show("CI-1").stderr
    assert [show().stdout, show(answer.lower()).stdout, show().stdout] == [f"{first}\n", f"{second}\n", f"{second}\n"]
    assert sorted(path.name for path in Path().iterdir()) == [".inbox", "inbox.py"]
    assert len(list(Path(".inbox").iterdir())) == fill_inbox.PAGES
