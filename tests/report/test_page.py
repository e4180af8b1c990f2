import json
from functools import partial
from itertools import pairwise

import pytest

from ppe_eval.report.escape import printable
from tests.models import scripted
from tests.report.alter import HOSTILE, cell_of, set_figures, with_hostile_text, with_thirty_strategies

PHONE = 390
DRAWN_SIZES = "texts => texts.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
# For each figure that opens a sheet: its column's title, and the commands that the sheet lists.
OPENED = """table => [...table.querySelectorAll('td.heat button')].map(button => [
    button.closest('tr').cells[0].textContent,
    table.rows[0].cells[button.closest('td').cellIndex].textContent,
    [...button.popoverTargetElement.querySelectorAll('li')].map(item => item.textContent)])"""


def table_under(page, title):
    rows = page.locator(".card:visible", has=page.get_by_role("heading", name=title)).locator("tbody tr").all()
    return [[" ".join(text.split()) for text in row.locator("th, td").all_inner_texts()] for row in rows]


def test_the_page_opens_with_the_pick_and_every_table_marks_it_at_the_same_cost(view, results):
    set_figures(results, "window-batched", cost=0.07, rate=0.99)
    page = view(results)
    assert page.inner_text("h1").startswith("Pick window-batched at 16k")
    assert "$0.07 a session" in page.inner_text("h1") and "99.0%" in page.inner_text("header")
    assert page.locator(".ranking tbody th").first.inner_text() == "window-batched at 16k"
    for table in (".ranking", ".scores", ".tradeoff"):
        assert all(part in page.inner_text(f"{table}:visible .pick") for part in ["window-batched", "$0.07"])
    assert page.locator(".notes li").all_inner_texts() == results["notes"]
    counts = {".sawtooth": 2, ".tradeoff": 1, ".multiples svg": 10}
    assert {chart: page.locator(f"{chart}:visible").count() for chart in counts} == counts


@pytest.mark.parametrize("way_out", ["Escape", "Close"])
def test_a_cell_opens_its_failures_and_closing_keeps_the_place(view, results, way_out):
    page = view(results)
    page.click("nav:visible >> text=constraints at 32k")
    opener = page.locator(".tradeoff:visible").get_by_role("button", name="window", exact=True)
    opener.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    opener.click()
    failures = cell_of(results, "window", 32_000)["failures"]
    items = page.locator(".sheet:visible li").all_inner_texts()
    assert len(items) == len(failures) > 0
    for failure, item in zip(failures, items, strict=True):
        expected = [failure["text"], failure["show"], f"Lost at step {failure['lost_at_step']}."]
        assert all(part in item for part in expected)
    page.keyboard.press("Escape") if way_out == "Escape" else page.click(".close:visible")
    assert page.locator(".sheet:visible").count() == 0
    assert page.evaluate("scrollY") == place > 0
    assert page.inner_text(".panel:visible > h2") == "constraints at 32k tokens"


@pytest.mark.parametrize("records_slices", [True, False])
def test_each_figure_of_a_breakdown_opens_failures_that_are_its_own(view, results, records_slices):
    shown = json.loads(json.dumps(results))
    if not records_slices:
        for failure in (failure for cell in shown["cells"] for failure in cell["failures"]):
            del failure["slices"]
    tables = view(shown).locator("#table-1 details table.rows:has(td.heat)").all()
    opened = [figure for table in tables for figure in table.evaluate(OPENED)]
    assert len(opened) > 40
    for strategy, title, items in opened:
        key = title.removesuffix(" (scored apart)")
        own = [failure for failure in cell_of(results, strategy)["failures"] if key in failure["slices"].values()]
        assert all(any(one["show"] in item and one["text"] in item for one in own) for item in items)
        assert items or not records_slices
    assert sum(bool(items) for _, _, items in opened) > 30


def test_the_frontier_holds_the_ranked_strategies_that_none_beats(view, results):
    figures = {"mask-batched+pin": (2, 0.9), "window-batched": (1, 0.5), "window": (3, 0.9), "full": (0.5, 1)}
    for strategy, (cost, rate) in figures.items():
        set_figures(results, strategy, cost, rate)
    frontier = view(results).locator(".tradeoff:visible .frontier th").all_inner_texts()
    assert frontier == ["window-batched", "mask-batched+pin"]


@pytest.mark.parametrize(("width", "scheme", "dark"), [(1200, "light", False), (PHONE, "dark", True)])
def test_charts_stay_readable_with_thirty_strategies_and_close_leaders(view, results, width, scheme, dark):
    results = with_thirty_strategies(results)
    set_figures(results, "mask-batched+pin", cost=0.01, rate=0.998)
    set_figures(results, "window-batched", cost=0.0101, rate=0.98)
    page = view(results, width, scheme)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    red = page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (red < 128) == dark
    dots = [dot.bounding_box() for dot in page.locator(".tradeoff:visible tbody b").all()]
    assert len(dots) >= 30 and all(below["y"] - above["y"] > 20 for above, below in pairwise(dots))
    assert dots[0]["x"] - dots[1]["x"] > 40
    assert min(page.locator("svg text:visible").evaluate_all(DRAWN_SIZES)) >= 10.5


def test_a_rot_run_shows_where_the_model_fails_and_opens_those_failures(view, cli_json, fake_server, tmp_path):
    suite = scripted.edited_suite("rot", tmp_path, sessions=1, lengths=[500, 4000], rule_counts=[3])
    server = fake_server(partial(scripted.reads_settings, within=4000))
    page = view(cli_json("run", "--suite", suite, *server.options()), PHONE)
    assert "100% at 0.5k, 33% at 4k" in page.inner_text("header")
    grid = [[text.split()[0] for text in row] for row in table_under(page, "Context rot")]
    assert grid == [["start", "100%", "0%"], ["middle", "100%", "0%"], ["end", "100%", "100%"]]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    page.locator(".rot tr", has_text="middle").get_by_role("button").click()
    probes = page.locator(".sheet:visible li p:first-child b").all_inner_texts()
    assert probes and all("4k middle" in probe for probe in probes)


def test_a_run_with_a_model_tells_ignored_from_forgotten(view, cli_json, fake_server, tmp_path):
    server, sessions = fake_server(scripted.obeys_what_it_sees), scripted.write_sessions(tmp_path)
    options = ["--suite=recall", f"--traces={sessions}", "--budget=3000", "--strategy=window", "--strategy=full"]
    results = cli_json("run", *options, *server.options())
    page, window = view(results, PHONE), results["cells"][0]
    passed, failed = window["probes_passed"], window["probes"] - window["probes_passed"]
    assert failed and table_under(page, "Ignored or forgotten")[0] == ["window", str(passed), "0", "0", str(failed)]
    assert "Answered" in page.inner_text(".scores thead") and "Evidence: model" in page.inner_text("header")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE


def test_hostile_text_stays_text(view, results):
    page = view(with_hostile_text(results), width=360)
    assert page.locator("script, img, [onerror]").count() == 0
    assert page.locator(".tally").first.text_content() == printable(HOSTILE)
    assert set(page.locator("blockquote").all_text_contents()) == {printable(HOSTILE)}
    assert page.locator("footer").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
