from pathlib import Path

PUBLISHED = Path(__file__).resolve().parents[2] / "reports" / "with-prefix"


def test_published_results_still_open_and_give_the_published_report(cli):
    cli("report", PUBLISHED, "--out", "page")
    assert Path("page/report.md").read_text() == (PUBLISHED / "report.md").read_text()


def test_results_of_the_first_release_render_and_compare_with_costs_untested(cli, cli_json, shared):
    released = shared / "released" / "711e5d8" / "run"
    assert cli("report", released, "--out", "page").stdout.startswith("Pick ")
    compared = cli_json("report", released, released, "--out", "both")
    assert "no real change" in compared["finding"]
    assert any("costs are not tested" in note for note in compared["notes"])
