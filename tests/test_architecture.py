"""Each example in docs/architecture.md is one new file that works with no other change."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ppe_eval

PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"


def run(*arguments):
    return json.loads(subprocess.check_output([sys.executable, "-m", "ppe_eval", *map(str, arguments), "--json"]))


def test_a_strategy_a_format_and_a_finding_are_each_added_by_one_file():
    package = Path(shutil.copytree(Path(ppe_eval.__file__).parent, "ppe_eval"))
    shutil.copytree(PAGE.parents[1] / "suites", "suites")
    examples = re.findall(r"^In `(\S+)`.*?^```py\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    assert len(examples) == 3
    for path, source in examples:
        (package / path).write_text(source)

    listed = {row["name"]: row for row in run("list", "strategies")["strategies"]}
    assert listed["newest-half"]["settings"] == {"level": 0.5}
    trace = PAGE.parents[1] / "traces" / "sample-01.jsonl.gz"
    options = ("--traces", trace, "--budget", "8k", "--jobs", 1, "--strategy", "newest-half:level=0.4")
    [cell] = run("run", "--suite", "next-action", *options)["cells"]
    assert 0 < cell["probes_passed"] < cell["probes"]

    Path("log.jsonl").write_text('{"toy_said": "STOP"}\n{"toy_said": "please"}\n')
    audit = run("audit", "log.jsonl")
    assert [(session["format"], session["human_turns"]) for session in audit["sessions"]] == [("toy", 2)]
    assert [(finding["kind"], finding["evidence"]) for finding in audit["findings"]] == [("shouting", ["STOP"])]


def test_every_file_and_class_that_the_page_names_exists():
    package = Path(ppe_eval.__file__).parent
    text = PAGE.read_text()
    examples = re.findall(r"^In `(\S+)`", text, re.MULTILINE)
    names = set(re.findall(r"`([^`\s]+)`", re.sub(r"(?ms)^```.*?^```$", "", text))) - set(examples)
    paths = [
        path.as_posix() + "/" * path.is_dir() for top in (package, PAGE.parents[1] / "tests") for path in top.rglob("*")
    ]
    paths += [f"{package.as_posix()}/"]
    source = "\n".join(path.read_text() for path in package.rglob("*.py"))

    files = {name for name in names if name.endswith((".py", "/"))}
    classes = {name.partition(".")[0] for name in names if re.fullmatch(r"[A-Z][a-z][\w.]+", name)}
    assert files and classes
    assert [name for name in files if not any(path.endswith(f"/{name}") for path in paths)] == []
    assert [name for name in classes if not re.search(rf"^class {name}\b", source, re.MULTILINE)] == []
