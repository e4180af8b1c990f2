import pytest

from ppe_eval import importers
from ppe_eval.replay.run import replay_sessions
from tests.replay.logs import cells_of, strategies, write_logs


def test_its_rows_add_up_to_the_cells_of_a_run(run):
    write_logs(2)
    cells = cells_of(run(*strategies("window", "none"), "--prefix", 100))
    traces = [trace for log in importers.find_logs(["logs"]) for trace in importers.load(log)]
    rows = list(replay_sessions(traces, ["window", "none"], [1000], prefix=100))
    assert [row.strategy for row in rows] == ["window", "none"] * 2
    for name, cell in cells.items():
        own = [row for row in rows if row.strategy == name]
        assert [[row.totals.passed, row.totals.probes] for row in own] == cell["session_scores"]
        assert sum(row.totals.agent_usd for row in own) == pytest.approx(cell["costs"]["agent_usd"])
        assert sum(row.of_kind("quote").probes for row in own) == 6
