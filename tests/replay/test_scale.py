import json
import signal
import subprocess
import sys
from pathlib import Path

from ppe_eval.jobs.folder import open_progress
from tests.replay.logs import write_logs

# Notes each session that it starts, and kills its own process once, in the session that holds the word in `fuse`.
SABOTEUR = """
import os, signal
from pathlib import Path
from ppe_eval.context.context import Strategy

HERE = Path({folder!r})

class Saboteur(Strategy):
    def observe(self, context, event, ref):
        if ref == 1:
            with (HERE / "started").open("a") as file:
                file.write(event.calls[0].arguments["file_path"] + "\\n")
            if (HERE / "fuse").exists() and (HERE / "fuse").read_text() in event.plain_text:
                (HERE / "fuse").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
"""


def command(folder):
    write_logs(6, turns=2)
    Path("saboteur.py").write_text(SABOTEUR.format(folder=str(folder)))
    strategies = ["--strategy", f"{folder}/saboteur.py:Saboteur", "--strategy", "codex"]
    return ["run", "--suite", "next-action", "--suite", "recall", "--traces", "logs", "--budget", "1200", *strategies]


def outputs(folder):
    return [Path(folder, name).read_bytes() for name in ("results.json", "probes.jsonl.gz", "report.md")]


def test_a_killed_run_resumes_without_repeating_work(cli, tmp_path):
    run = [*command(tmp_path), "--jobs", "1"]
    cli(*run, "--out", "whole")
    Path("fuse").write_text("part4x")
    killed = subprocess.run([sys.executable, "-m", "ppe_eval", *run, "--out", "out"], capture_output=True)
    assert killed.returncode == -signal.SIGKILL
    assert not Path("out/results.json").exists()
    assert "holds another run" in cli(*run, "--seed", 1, "--out", "out", exit_code=2).stderr
    Path("started").unlink()
    assert "4 of 6" in cli(*run, "--out", "out").stderr
    assert set(Path("started").read_text().split()) == {"src/part4x0.py", "src/part5x0.py"}
    assert outputs("out") == outputs("whole")


def test_a_folder_in_use_or_holding_another_run_is_refused(cli, tmp_path):
    run = [*command(tmp_path), "--jobs", 1, "--out", "out"]
    cli(*run)
    first = outputs("out")
    with open_progress(Path("out"), json.loads(first[0])["run_id"]):
        assert "another run is writing" in cli(*run, exit_code=2).stderr
    cli(*run)
    write_logs(7, turns=2)
    assert "holds another run" in cli(*run, exit_code=2).stderr
    assert outputs("out") == first


def test_processes_give_the_same_results_and_a_dead_one_ends_the_run(cli, tmp_path):
    run = command(tmp_path)
    cli(*run, "--jobs", 1, "--out", "one")
    Path("fuse").write_text("part4x")
    assert "a worker process died" in cli(*run, "--jobs", 2, "--out", "two", exit_code=4).stderr
    cli(*run, "--jobs", 2, "--out", "two")
    assert outputs("two") == outputs("one")


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(cli, tmp_path):
    from distributed import LocalCluster

    run = command(tmp_path)
    cli(*run, "--jobs", 1, "--out", "one")
    Path("fuse").write_text("part3x")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path / "dask")}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        cli(*run, "--scheduler", cluster.scheduler_address, "--out", "cluster")
    assert not Path("fuse").exists()
    assert outputs("cluster") == outputs("one")
