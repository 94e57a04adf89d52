"""Runs resume, keep to their own files, and give the same results on any workers."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dfest_cli.core import Explanation
from dfest_cli.core.truth import Truth
from dfest_cli.metrics.ranking_loss import ranking_loss
from dfest_cli.runs.storage.folder import locked

SMALL = "{dims: [3, 6], seeds: 3, explainers: [dfest, random]}"
LONG = "{dims: 32, seeds: 40, explainers: {dfest: {}, dfest-paper: {precursors: 2000}}}"


def results(folder):
    trials = pd.read_csv(f"{folder}/trials.csv")
    return trials.drop(columns=trials.filter(like="seconds").columns)


def stored(folder):
    journal = Path(folder, "records.jsonl")
    return journal.read_bytes().count(b"\n") if journal.exists() else 0


def wait_for(folder, count, process):
    deadline = time.monotonic() + 120
    while stored(folder) < count:
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_outputs_and_an_audit_of_each_record(dfest, write):
    result = dfest("run", write("c.yaml", SMALL))
    assert "trial/s" not in result.stdout
    columns = pd.read_csv("results/c/trials.csv").columns.tolist()
    first = "model dims seed explainer status ranking_loss queries calls seconds precursors"
    assert columns[:11] == [*first.split(), "astar_budget"]
    searched = results("results/c").query("explainer == 'dfest'")
    assert (searched.uniform_queries + searched.cluster_queries == searched.queries).all()

    def clusters(texts):
        return np.array([["-0+".index(sign) - 1 for sign in text] for text in texts], np.int8)

    for line in Path("results/c/records.jsonl").read_text().splitlines():
        record = json.loads(line)
        kept = record["truth"]
        truth = Truth(clusters(kept["clusters"]), np.array(kept["distances"]), kept["k"], None)
        loss = ranking_loss(Explanation(clusters(record["answer"]["clusters"])), truth)
        assert loss == record["metrics"]["ranking_loss"]
        assert record["versions"]["numpy"] == np.__version__


def test_only_what_changed_runs_again(dfest, write):
    dfest("run", write("c.yaml", SMALL))
    dfest("run", write("c.yaml", "{dims: [6, 3], seeds: 4, explainers: [random, dfest]}"))
    assert stored("results/c") == 16
    result = dfest("run", write("c.yaml", "{dims: 3, seeds: 2, explainers: dfest}"))
    assert "14 earlier trials" in result.stderr
    assert (stored("results/c"), len(results("results/c"))) == (16, 2)


def test_a_run_killed_twice_equals_a_serial_one(dfest, write, command):
    config = write("c.yaml", LONG)
    for count, sent in ((6, signal.SIGKILL), (30, signal.SIGINT)):
        arguments = [*command, "run", config, "--jobs", "2", "--out", "killed"]
        with subprocess.Popen(arguments, start_new_session=True, stderr=subprocess.PIPE) as process:
            wait_for("killed", count, process)
            os.killpg(process.pid, sent)
            errors = process.communicate()[1].decode()
    assert (process.returncode, "Traceback" in errors) == (130, False), errors
    assert stored("killed") < 80
    dfest("run", config, "--jobs", 2, "--out", "killed")
    dfest("run", config, "--out", "serial")
    pd.testing.assert_frame_equal(results("killed"), results("serial"))


def test_a_full_disk_loses_nothing(dfest, write, command):
    resource = pytest.importorskip("resource")
    config = write("c.yaml", SMALL)
    full = subprocess.run(
        [*command, "run", config, "--out", "full"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, "Finished work is kept" in full.stderr) == (2, True), full.stderr
    assert "already done" in dfest("run", config, "--out", "full").stderr
    dfest("run", config, "--out", "whole")
    pd.testing.assert_frame_equal(results("full"), results("whole"))


def test_a_dask_run_that_loses_a_worker_equals_a_serial_one(dfest, write, command):
    distributed = pytest.importorskip("distributed")
    config = write("c.yaml", LONG)
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = list(client.run(os.getpid).values())
        flags = ["--scheduler", cluster.scheduler_address, "--out", "dask"]
        with subprocess.Popen([*command, "run", config, *flags]) as process:
            wait_for("dask", 6, process)
            os.kill(workers[0], signal.SIGKILL)
            assert stored("dask") < 80
        assert process.returncode == 0
    dfest("run", config, "--out", "serial")
    pd.testing.assert_frame_equal(results("dask"), results("serial"))


@pytest.mark.parametrize(("fault", "jobs"), [("raise OSError('no')", 1), ("os._exit(1)", 2)])
def test_a_failing_trial_does_not_stop_the_rest_and_is_not_kept(dfest, write, fault, jobs):
    write(
        "bad.py",
        "import os\nfrom dfest_cli.core import Explanation\ndef explain(problem, rng):\n"
        f"    mended = os.path.exists({str(Path.cwd() / 'ok')!r})\n"
        f"    if problem.n_features == 3 and not mended: {fault}\n"
        "    return Explanation.from_flips([])\n",
    )
    config = write("c.yaml", "{dims: [3, 6], seeds: 1, explainers: [bad.py:explain, dfest]}")
    result = dfest("run", config, "--jobs", jobs, status=1)
    assert results("results/c").status.tolist() == ["failed", "ok", "ok", "ok"]
    assert results("results/c").reason[0] in " ".join(result.stdout.split())
    write("ok", "")
    dfest("run", config, "--jobs", jobs)


def test_other_results_and_own_files_are_safe(dfest, write):
    dfest("run", write("a/c.yaml", SMALL))
    before = Path("results/c/trials.csv").read_bytes()
    other = write("b/c.yaml", SMALL.replace("3, 6", "4"))
    assert "another run" in dfest("run", other, status=2).stderr
    assert Path("results/c/trials.csv").read_bytes() == before

    for name in ("report.html", "records.jsonl", "run.json"):
        mine = write(f"{name}.d/{name}", "mine")
        dfest("run", other, "--out", mine.parent, status=2)
        assert mine.read_text() == "mine"
    notes = write("shared/figures/notes.txt", "mine")
    dfest("run", other, "--out", "shared")
    assert notes.read_text() == "mine"


def test_two_runs_cannot_share_a_folder(write, command):
    with locked(Path("out")):
        arguments = [*command, "run", write("c.yaml", SMALL), "--out", "out"]
        second = subprocess.run(arguments, capture_output=True, text=True)
    assert "Another dfest" in second.stderr


def test_the_committed_records_still_open(dfest, configs):
    baseline = configs.parent / "results" / "baseline" / "quick"
    assert "40 paired trials" in dfest("check", baseline, "--baseline", baseline).stdout


def test_a_newer_format_is_refused(dfest, write):
    write("out/run.json", '{"format": 99}')
    assert "Upgrade dfest" in dfest("report", "out", status=2).stderr
