import html
import json

import pytest
from markdown_it import MarkdownIt

from ppe_eval.base.files import bundled
from ppe_eval.report.escape import one_line
from tests.report.alter import HOSTILE, cell_of, with_hostile_text


def row_of(output, strategy):
    """In the first table of scores, which follows the ranking."""
    lines = output.partition("\nconstraints")[2].splitlines()
    return next(line.split() for line in lines if line.startswith(f"{strategy}  "))


def reports_in(folder):
    return html.unescape((folder / "report.html").read_text()) + (folder / "report.md").read_text()


@pytest.mark.parametrize("columns", [80, 100])
def test_the_terminal_leads_with_the_pick_and_fits(cli, saved, results, columns):
    cell_of(results, "window").update(rate=0.4321, interval=[0.3, 0.6], sessions_passed=1, resident_tokens=12_345)
    next(test for test in results["comparisons"] if test["versus"] == "window")["verdict"] = "equivalent"
    output = cli("report", saved(results), env={"COLUMNS": str(columns)}).stdout
    assert output.startswith("Pick mask-batched+pin at ")
    assert results["headlines"][0]["sentence"] in " ".join(output.split())
    assert "Evidence: in-context" in output
    assert max(map(len, output.splitlines())) <= columns
    row = row_of(output, "window")
    assert row[1:5] + row[-1:] == ["43.2%", "30–60%", "1/3", "12.3k", "equivalent"]
    assert row_of(output, "full")[-2:] == ["(not", "ranked)"]


def test_a_significant_difference_under_the_margin_is_called_slight(cli, saved, results):
    test = next(test for test in results["comparisons"] if test["versus"] == "window")
    test.update(verdict="better", effect=0.01, interval=[0, 0.169])
    folder = saved(results)
    assert row_of(cli("report", folder).stdout, "window")[-1] == "better*"
    assert all(words in reports_in(folder) for words in ["slightly better", ">0 to +16.9"])


def test_sessions_that_outgrew_the_budget_are_scored_apart_where_some_did_not(cli, saved, results):
    assert "Long only" not in cli("report", saved(results)).stdout
    cell_of(results, "window")["outgrown"].update(sessions=1, rate=0.123)
    folder = saved(results)
    assert "12.3%" in row_of(cli("report", folder).stdout, "window")
    assert reports_in(folder).count("Long sessions only") == 2


def test_an_unknown_price_is_shown_as_unknown(cli, saved, results):
    for cell in results["cells"]:
        cell["cost_usd"] = cell["costs"]["agent_usd"] = cell["costs"]["writer_usd"] = None
        cell["series"]["cost_usd"] = [None] * len(cell["series"]["step"])
    folder = saved(results)
    output = cli("report", folder).stdout
    assert "unknown" in row_of(output, "window")
    assert "$" not in output + reports_in(folder)
    assert "Mean request in tokens" in reports_in(folder)


def test_hostile_text_stays_text_in_the_terminal_and_in_markdown(cli, saved, results):
    folder = saved(with_hostile_text(results))
    output = cli("report", folder, env={"COLUMNS": "200"}).stdout
    assert "\x1b" not in output
    assert one_line(HOSTILE) in output
    page = MarkdownIt("commonmark").enable("table").render((folder / "report.md").read_text())
    assert not any(tag in page for tag in ["<img", "<a ", "<em>", "<!--", "</script>"])
    assert f"<td>{one_line(HOSTILE)}</td>" in html.unescape(page)


def test_no_text_leaves_out_quotes_and_paths_and_keeps_the_results(cli, saved, results, tmp_path):
    failure = cell_of(results, "window")["failures"][0]
    failure.update(text="a private sentence", detail="a private reply")
    private = [failure["text"], failure["detail"], failure["session"]]
    folder = saved(results)
    cli("report", folder)
    assert all(text in reports_in(folder) for text in private)
    output = cli("report", folder, "--no-text", "--json", "--out", tmp_path / "shared").stdout
    assert not any(text in reports_in(tmp_path / "shared") + output for text in private)
    cli("report", folder, "--no-text")
    assert not any(text in reports_in(folder) for text in private)
    assert json.loads((folder / "results.json").read_text()) == results


@pytest.mark.parametrize("long_name", ["mask-batched:tuned+index+pin", f"plug_ins/{'a' * 50}.py:Strategy"])
def test_at_80_columns_every_name_is_whole_beside_a_long_one(cli, saved, results, long_name):
    folder = saved(json.loads(json.dumps(results).replace('"window"', json.dumps(long_name))))
    for arguments in ([folder], [folder, folder]):
        output = cli("report", *arguments, env={"COLUMNS": "80"}).stdout
        assert max(map(len, output.splitlines())) <= 80
        first_words = [line.split()[0] for line in output.splitlines() if line.strip()]
        assert min(first_words.count(name) for name in [long_name, "mask-batched+pin", "window-batched"]) >= 2
        assert "%" in row_of(output, "window-batched")[1]


def test_a_table_with_many_columns_goes_on_below_and_loses_none(cli, saved, results):
    suites = [f"a-suite-with-a-long-name-{number}" for number in range(6)]
    results["smallest_budgets"] = [{"suite": suite, "strategy": "window", "budget": 777_000} for suite in suites]
    output = cli("report", saved(results), env={"COLUMNS": "80"}).stdout
    assert max(map(len, output.splitlines())) <= 80
    assert all(suite in output for suite in suites) and output.count("777k") == len(suites)


def test_reports_use_no_statisticians_name_and_say_what_a_probe_is(cli, saved, results):
    folder = saved(results)
    output = " ".join(cli("report", folder).stdout.split())
    for text in [output, *((folder / name).read_text() for name in ("report.md", "report.html"))]:
        assert "A probe is one thing" in text and "Holm" not in text and "Fisher" not in text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "needs a newer ppe-eval"),
        ({"kind": "other"}, "not the results of"),
        ({"cells": [{}]}, "cells.0"),
        ({"model_cost_usd": float("nan")}, "NaN is not a number"),
        ({"model_cost_usd": "NaN"}, "model_cost_usd"),
        ({"session_count": 10**400}, "not a number that a result can hold"),
        ({"model_cost_usd": -1}, "model_cost_usd"),
    ],
)
def test_faulty_results_get_one_message(cli, saved, results, change, message):
    assert message in cli("report", saved(results | change), exit_code=2).stderr


def test_a_folder_without_results_unrelated_runs_and_another_runs_folder_are_refused(cli, saved, results, tmp_path):
    assert "results.json" in cli("report", tmp_path, exit_code=2).stderr
    first, other = saved(results), saved(results | {"cells": []}, "other")
    assert "in common" in cli("report", first, other, exit_code=2).stderr
    assert "holds another run" in cli("report", first, "--out", other, exit_code=2).stderr
    assert "Nothing was scored" in cli("report", other).stdout


@pytest.mark.parametrize("job", ["audit", "gate"])
def test_audit_and_gate_reports_are_rebuilt_as_they_were(cli, tmp_path, job):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "SKILL.md").write_text("---\nname: notes\ndescription: Use for changelogs.\n---\nBe brief.\n")
    arguments = {"audit": [bundled("traces") / "sample-01.jsonl.gz"], "gate": ["notes", "--static"]}[job]
    cli(job, *arguments, "--out", "first")
    written = (tmp_path / "first" / "results.json").read_bytes()
    cli("report", "first", "--out", "again")
    assert (tmp_path / "again" / "report.html").read_text() == (tmp_path / "first" / "report.html").read_text()
    cli("report", "first", "--no-text")
    assert (tmp_path / "first" / "results.json").read_bytes() == written
    assert "not the results of `ppe-eval run`" in cli("report", "first", "first", exit_code=2).stderr
