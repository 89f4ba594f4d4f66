import os
import signal
import subprocess
import sys
import time

import pytest

from spinelearn.cli import main
from spinelearn.study import growth_exponents, read_results, scaling_study
from spinelearn.study.families import FAMILIES

PLAN = (["spine", "poisson"], ["grid"], [200, 800])


def outcomes(rows):
    return [(row["method"], row["size"], row["status"], row["mistakes"], row["accuracy"]) for row in rows]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return scaling_study(tmp_path_factory.mktemp("study") / "results.csv", *PLAN, n_jobs=2)


def test_a_study_records_every_case(expected):
    assert [(row["method"], row["revealed"], row["status"]) for row in expected[:2]] == [
        ("spine", "online", "ok"),
        ("poisson", "0.01", "ok"),
    ]
    assert all(row["seconds"] > 0 and row["peak_bytes"] > 10**7 and row["numpy"] and row["machine"] for row in expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_families_have_about_the_edges_asked_for(family):
    graph, labels = FAMILIES[family](20_000, 0)
    assert 17_000 < graph.n_edges < 23_000 and len(labels) == graph.n_vertices


def test_exponents_are_slopes(expected):
    rows = [row | {"seconds": row["edges"] ** 1.5} for row in expected]
    assert list(growth_exponents(rows).values()) == pytest.approx([1.5, 1.5])


def test_failures_and_limits_are_recorded(tmp_path):
    (row,) = scaling_study(tmp_path / "a.csv", {"noisy-spine": {"alpha": 7}}, ["path"], [10])
    assert row["status"] == "failed" and "alpha must lie" in row["error"]
    assert (
        scaling_study(tmp_path / "b.csv", ["auto"], ["grid"], [10**4], revealed="online", time_limit=0.2)[0]["status"]
        == "timeout"
    )
    assert scaling_study(tmp_path / "c.csv", ["spine"], ["grid"], [10**8], memory_limit=2**28)[0]["status"] == "memory"


def test_a_killed_study_resumes(tmp_path, expected, capsys):
    path = tmp_path / "results.csv"
    arguments = ["study", str(path), "-m", "spine,poisson", "--families", "grid", "--sizes", "200,8e2"]
    with subprocess.Popen([sys.executable, "-m", "spinelearn", *arguments]) as child:
        while child.poll() is None and (not path.exists() or path.read_text().count("\n") < 2):
            time.sleep(0.02)
        child.kill()
    before = path.read_text()
    path.write_text(before + "poisson,{},0.01,gr")
    assert main([*arguments, "--plot", str(tmp_path / "plot.png")]) == 0
    assert path.read_text().startswith(before) and outcomes(read_results(path)) == outcomes(expected)
    assert "time exponent" in capsys.readouterr().out and (tmp_path / "plot.png").stat().st_size


def test_another_file_is_left_alone(tmp_path):
    (tmp_path / "notes.csv").write_text("precious\nnotes")
    with pytest.raises(ValueError, match="not the file of a scaling study"):
        scaling_study(tmp_path / "notes.csv", *PLAN)
    assert (tmp_path / "notes.csv").read_text() == "precious\nnotes"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_dask_cluster_survives_the_loss_of_a_worker(tmp_path, expected):
    import joblib
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        workers, killed = client.run(os.getpid), []

        def kill_a_busy_worker(row):
            if not killed:
                busy = [address for address, tasks in client.processing().items() if tasks]
                killed.append(workers[(busy or list(workers))[0]])
                os.kill(killed[0], signal.SIGKILL)

        with joblib.parallel_config(backend="dask"):
            rows = scaling_study(tmp_path / "results.csv", *PLAN, n_jobs=-1, report=kill_a_busy_worker)
    assert killed and outcomes(rows) == outcomes(expected) and len(read_results(tmp_path / "results.csv")) == 4
