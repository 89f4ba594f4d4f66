import os
import signal
import subprocess
import sys
import time

import pytest

import spinelearn as sl
from spinelearn.cli import main
from spinelearn.study import growth_exponents, plots, read_results, scaling, scaling_study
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


@pytest.fixture
def tried(monkeypatch):
    """Cases are not run, but listed here, and end as their family says."""
    cases = []

    def run_case(case, **limits):
        cases.append(case["family"])
        return case | limits | {"status": {"grid": "timeout", "path": "memory", "tree": "failed"}.get(cases[-1], "ok")}

    monkeypatch.setattr(scaling, "run_case", run_case)
    return cases


def test_a_case_is_tried_again_once_its_limit_is_higher(tmp_path, tried):
    def resume(seconds, size):
        tried.clear()
        families = ["grid", "path", "tree", "knn"]
        scaling_study(tmp_path / "a.csv", ["spine"], families, [9], time_limit=seconds, memory_limit=size)
        return tried

    assert len(resume(5, 100)) == 4
    assert resume(5, 100) == [] and resume(4, 99) == []
    assert resume(6, 100) == ["grid", "tree"]
    assert resume(6, 101) == ["path", "tree"]
    assert resume(6, 101) == []
    assert [row["time_limit"] for row in read_results(tmp_path / "a.csv")] == [6, 6, 6, 5]


def test_a_file_without_the_optional_columns_resumes(tmp_path, tried):
    rows = [f"spine,{{}},online,{case}{',' * 14}" for case in ("knn,9,0,ok", "grid,9,0,timeout")]
    (tmp_path / "a.csv").write_text("\n".join([",".join(scaling.REQUIRED), *rows, ""]))
    assert len(scaling_study(tmp_path / "a.csv", ["spine"], ["knn", "grid"], [9])) == 2
    assert tried == ["grid"] and len(read_results(tmp_path / "a.csv")) == 2


def test_memory_exponents_leave_out_the_interpreter(tmp_path):
    rows = scaling_study(tmp_path / "a.csv", ["spine"], ["grid"], [200_000, 1_600_000])
    assert all(10**7 < row["base_bytes"] < row["peak_bytes"] for row in rows)
    assert growth_exponents(rows, "peak_bytes") == {"spine on grid, online": pytest.approx(1, abs=0.25)}


def test_own_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("from,to\nann,bo\nbo,cy\ncy,ann\ncy,di\ndi,ed\ned,flo\nflo,di\n")
    (tmp_path / "labels.csv").write_text("id,label\nann,x\nbo,x\ned,y\nflo,y\n")
    sl.save("grid.spl", sl.generators.grid(9, 9)[0])
    assert main(["study", "a.csv", "-m", "harmonic", "--graph", "edges.csv", "labels.csv", "--graph", "grid.spl"]) == 0
    found = [(row["graph"], row["edges"], row["tested"], row["accuracy"]) for row in read_results("a.csv")]
    assert found == [("edges.csv", 7, 2, 1), ("grid.spl", 144, None, None)]
    assert "harmonic on files" in capsys.readouterr().out
    with pytest.raises(FileNotFoundError):
        scaling_study("a.csv", ["spine"], graphs=["absent.csv"])


@pytest.mark.filterwarnings("ignore:some cases ask for")
def test_strong_and_weak_scaling(tmp_path):
    rows = scaling_study(tmp_path / "a.csv", ["spine"], ["path"], [100], threads=[1, 2], weak=True)
    assert [(row["threads"], row["edges"]) for row in rows] == [(1, 100), (2, 200)]
    assert [axes.get_title() for axes in plots.speedup(rows).axes] == ["weak scaling"]
    rows += scaling_study(tmp_path / "a.csv", ["spine"], ["path"], [100], threads=[1, 2])
    assert len(read_results(tmp_path / "a.csv")) == 3
    strong, weak = plots.speedup([row | {"seconds": row["size"] / row["threads"]} for row in rows]).axes
    assert strong.lines[0].get_ydata().tolist() == [1, 2] and weak.lines[0].get_ydata().tolist() == [1, 1]


def test_workers_give_the_labels_of_one_process(tmp_path, expected):
    (row,) = scaling_study(tmp_path / "a.csv", ["poisson"], ["grid"], [800], workers=[2], n_jobs=2)
    assert outcomes([row]) == outcomes(expected[-1:])
    assert row["workers"] == 2 and row["base_bytes"] > 2 * expected[-1]["base_bytes"]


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
