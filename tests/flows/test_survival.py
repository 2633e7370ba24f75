"""Kills, a full disk, runs at once, and a cluster that loses a worker.

TABMILL_KILLS sets how many times the run is killed.
"""

import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import dagster as dg
import numpy as np
import polars as pl
import pytest
from tables import churn, cli, run, trained, write

import tabmill
from tabmill.errors import TabmillError
from tabmill.fit import executors

pytestmark = pytest.mark.usefixtures("folder")
RUN = [sys.executable, "-m", "tabmill", "run", "t"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def champion_scores():
    return tabmill.load("t").predict(churn(5))["prediction"].null_count() == 0


def test_killed_at_random_moments():
    write(churn(300))
    start = time.time()
    subprocess.run(RUN, check=True, **QUIET)
    whole, rng = time.time() - start, np.random.default_rng(0)
    for kill in range(int(os.environ.get("TABMILL_KILLS", "3"))):
        write(churn(300), models={"logistic": {"C": 2 + kill}})
        with subprocess.Popen(RUN, **QUIET) as process:
            time.sleep(whole * rng.uniform(0.4, 0.95))  # Before that it is only importing.
            process.kill()
        assert champion_scores()
        if "TABMILL_KILLS" in os.environ:
            assert cli("run", "t")[0] == 0
    assert cli("run", "t")[0] == 0
    with dg.DagsterInstance.from_config(".tabmill/dagster") as instance:
        assert dg.DagsterRunStatus.STARTED not in {found.status for found in instance.get_runs()}
    assert list(Path(".tabmill/pipelines/t/stages").rglob(".unfinished-*")) == []


def no_room():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


def test_writes_that_fail_as_on_a_full_disk():
    trained(churn(300))
    write(churn(3000))
    script = "import tabmill; tabmill.train('t.csv', 'churned', models={'linear': {}})"
    result = subprocess.run(
        [sys.executable, "-c", script], preexec_fn=no_room, capture_output=True, text=True
    )
    assert "File too large" in result.stderr
    assert champion_scores()
    assert run().version == 2


def test_a_disk_too_full_for_dagster_gets_a_plain_message():
    write(churn(100))
    cli("run", "t")
    result = subprocess.run(RUN, preexec_fn=no_room, capture_output=True, text=True)
    assert result.stderr.startswith("error: the disk is full")
    assert cli("run", "t")[0] == 0


def test_two_runs_at_once_beside_predict():
    trained(churn(300), models={"tree": {"max_depth": 1}})
    write(churn(300))
    runs = [subprocess.Popen(RUN, **QUIET) for _ in range(2)]
    while any(process.poll() is None for process in runs):
        assert champion_scores()
        time.sleep(0.1)
    assert [process.returncode for process in runs] == [0, 0]
    assert [(row["version"], row["champion"]) for row in cli("models", "t", "--json")[1]] == [
        (1, False),
        (2, True),
    ]


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(folder, monkeypatch):
    distributed = pytest.importorskip("distributed")
    local = trained(churn(600), models="auto")
    churn(6000, 1).write_csv("new.csv")
    cli("predict", "t", "new.csv", "-o", "local.parquet")
    monkeypatch.setenv("TABMILL_HOME", "other")
    on_loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **on_loopback) as cluster:
        victim, state = cluster.workers[0].pid, cluster.scheduler

        def kill_midway():
            for _ in range(6000):
                if sum(task.state == "memory" for task in list(state.tasks.values())) > 12:
                    os.kill(victim, signal.SIGKILL)
                    return
                time.sleep(0.01)

        threading.Thread(target=kill_midway, daemon=True).start()
        remote = trained(None, models="auto", cluster=cluster.scheduler_address)
        assert cluster.workers[0].pid != victim
        assert (
            cli(
                "predict",
                "t",
                "new.csv",
                "-o",
                "remote.parquet",
                "--cluster",
                cluster.scheduler_address,
            )[0]
            == 0
        )
    assert (remote.cv_score, remote.test_score) == (local.cv_score, local.test_score)
    assert pl.read_parquet("remote.parquet").equals(pl.read_parquet("local.parquet"))


def test_an_unreachable_cluster(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(TabmillError, match="no Dask scheduler"):
            trained(churn(100), cluster=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
