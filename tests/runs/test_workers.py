"""Workers change nothing but the time."""

import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dfest_cli
from dfest_cli import UserError, explain

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
TAGGED = TABLE.assign(tag=np.arange(30.0))


def explained(model, table=TABLE, **settings):
    return explain(model, table, data=table, max_queries=200, **settings)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_scikit_learns_global_config_reaches_workers():
    with sklearn.config_context(transform_output="pandas"):
        by_name = make_column_transformer((StandardScaler(), ["a", "b"]))
        model = make_pipeline(SimpleImputer(), by_name, LogisticRegression())
        model.fit(TABLE, TABLE.a > 0)
        here, there = explained(model), explained(model, jobs=2)
    assert {result.status for result in here} == {"ok"}
    assert list(map(str, there)) == list(map(str, here))


def test_a_call_from_inside_joblib():
    def job(jobs):
        return list(map(str, explain(lambda t: t.a > 0, TABLE[:4], data=TABLE, jobs=jobs)))

    assert joblib.Parallel(2)([joblib.delayed(job)(2)]) == [job(1)]


@pytest.mark.parametrize(
    ("fault", "how", "reason"),
    [
        (lambda: os._exit(1), {"jobs": 2}, "died"),
        (lambda: time.sleep(600), {"timeout": 3}, "timeout of 3 s"),
    ],
)
def test_a_row_that_crashes_or_hangs_fails_alone(fault, how, reason):
    def model(rows):
        if (rows.tag == 7).any():
            fault()
        return rows.a > 0

    results = explained(model, TAGGED[:10], fixed=["tag"], **how)
    assert [result.status for result in results] == ["ok"] * 7 + ["failed", "ok", "ok"]
    assert reason in results[7].reason


def test_a_trial_that_hangs_fails_alone(dfest, write):
    write(
        "slow.py",
        "import time\nfrom dfest_cli.core import Explanation\ndef explain(problem, rng):\n"
        "    time.sleep(600 * (problem.n_features == 3))\n    return Explanation.from_flips([])\n",
    )
    flags = ["--dims", "2,3,4", "--seeds", 1, "--explainers", "slow.py:explain", "--out", "out"]
    dfest("sweep", *flags, "--timeout", 3, status=1)
    assert pd.read_csv("out/trials.csv").status.tolist() == ["ok", "failed", "ok"]
    assert "--timeout" in dfest("sweep", *flags, "--timeout", "nan", status=2).stderr


def test_one_job_stays_here_and_an_unsendable_model_is_named():
    lock, callers = threading.Lock(), set()

    def model(rows):
        with lock:
            callers.add(os.getpid())
        return rows.a > 0

    explained(model)
    assert callers == {os.getpid()}
    with pytest.raises(UserError, match="cannot be sent to workers"):
        explained(model, jobs=2)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_models_warning_is_shown_once(command, write, jobs):
    TABLE.to_csv("d.csv", index=False)
    write("m.py", "import warnings\ndef f(t):\n    warnings.warn('odd rows')\n    return t.a > 0\n")
    flags = f"explain --model m.py:f --data d.csv --max-queries 200 --figures 0 --jobs {jobs}"
    done = subprocess.run([*command, *flags.split()], capture_output=True, text=True, check=True)
    assert done.stderr.count("odd rows") == 1


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads /proc")
@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_dfest(command, write, sent):
    def is_alive(pid):
        try:
            return "Z" not in Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()[0]
        except OSError:
            return False

    def workers():
        return [path.stem for path in Path().glob("*.pid") if path.stem != str(process.pid)]

    TABLE.to_csv("d.csv", index=False)
    write(
        "m.py",
        "import os, sys, time\ndef f(t):\n    open(f'{os.getpid()}.pid', 'w').close()\n"
        "    time.sleep(600 * ('explain' not in sys.argv))\n    return t.a > 0\n",
    )
    flags = ["explain", "--model", "m.py:f", "--data", "d.csv", "--jobs", "2"]
    with subprocess.Popen([*command, *flags]) as process:
        until(lambda: len(workers()) == 2)
        process.send_signal(sent)
    until(lambda: not any(map(is_alive, workers())))


@contextmanager
def cluster(workers=1, threads=1, **options):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    with distributed.LocalCluster(
        n_workers=workers, threads_per_worker=threads, **local, **options
    ) as started:
        yield started


def test_dask_threads_do_not_share_global_seeds(dfest, write):
    write(
        "noisy.py",
        "import time\nimport numpy as np\nfrom dfest_cli.core import Explanation\n"
        "def explain(problem, rng):\n    np.random.seed(rng.integers(999))\n    time.sleep(0.2)\n"
        "    return Explanation.from_weights(np.random.randn(problem.n_features))\n",
    )
    flags = ["sweep", "--dims", 8, "--seeds", 6, "--explainers", "noisy.py:explain"]
    dfest(*flags, "--out", "here")
    with cluster(threads=3) as started:
        dfest(*flags, "--out", "there", "--scheduler", started.scheduler_address)
    here, there = (pd.read_csv(f"{out}/trials.csv").ranking_loss for out in ("here", "there"))
    assert here.equals(there)


def test_a_dask_worker_with_other_code_is_refused(command):
    other = Path("other").absolute()
    shutil.copytree(Path(dfest_cli.__file__).parent, other / "dfest_cli")
    with (other / "dfest_cli" / "limits.py").open("a") as file:
        file.write("# another checkout\n")
    with cluster() as started:
        flags = f"sweep --dims 2 --seeds 1 --out out --scheduler {started.scheduler_address}"
        done = subprocess.run(
            [*command, *flags.split()],
            env=os.environ | {"PYTHONPATH": str(other)},
            capture_output=True,
            text=True,
        )
    assert (done.returncode, "other dfest code" in done.stderr) == (2, True), done.stderr
    assert not Path("out/records.jsonl").read_text()


def test_waiting_for_a_worker_and_a_lost_scheduler_are_said(command):
    log = Path("log")
    with log.open("w") as errors, cluster(workers=0) as started:
        flags = f"sweep --dims 2 --seeds 1 --out out --scheduler {started.scheduler_address}"
        process = subprocess.Popen([*command, *flags.split()], stderr=errors)
        until(lambda: "has no worker" in log.read_text())
    assert process.wait(120) == 2
    assert "Finished work is kept" in log.read_text()
    assert "Traceback" not in log.read_text()
