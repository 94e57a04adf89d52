"""The gate fails when results get worse, and says what moved."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import dfest_cli

BASE = "{dims: [4, 8], scores: false, seeds: 3, explainers: {dfest: {}, random: {}}}"


@pytest.fixture
def gate(dfest, write):
    dfest("run", write("base.yaml", BASE), "--out", "base")

    def check(text, status):
        dfest("run", write("new.yaml", text), "--out", "new")
        return dfest("check", "new", "--baseline", "base", status=status).stdout

    return check


def test_the_gate_passes_a_rerun_and_a_larger_run(gate):
    assert "PASS: 12 paired" in gate(BASE, 0)
    assert "new" in gate(BASE.replace("seeds: 3", "seeds: 4"), 0)


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("dfest: {}", "dfest: {max_queries: 40}", "ranking_loss .* worse"),
        ("dfest: {}", "dfest: {precursors: 2000}", "queries .* worse"),
        (", random: {}", "", "random .* missing"),
        ("seeds: 3", "seeds: 2", "1 of 3 trials .* missing"),
        ("seeds: 3", "seeds: 3, top_k: 2", "incomparable"),
        ("random: {}", "random: {use: lime, max_queries: 8}", "failed"),
    ],
)
def test_the_gate_fails(gate, old, new, finding):
    assert re.search(finding, gate(BASE.replace(old, new), 1))


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        (
            "answer = Explanation.from_flips([])",
            r"precision_at_k +1.000 -> 0.700 +0: 1.000 -> 0.000",
        ),
        ("problem.oracle.flips([[0] * 6] * 9000)", "queries .* worse"),
        ("answer = Explanation(answer.clusters[::-1])", "instability_ratio .* worse"),
    ],
)
def test_a_fault_on_three_seeds_of_ten_is_no_noise(dfest, write, fault, finding):
    for out, body in (("base", "pass"), ("new", fault)):
        write(
            "mine.py",
            "from dfest_cli.core import Explanation\nfrom dfest_cli.explainers import dfest\n"
            "seen = []\ndef explain(problem, rng):\n    answer = dfest.explain(problem, rng)\n"
            f"    seen.append(1)\n    if len(seen) <= 3: {body}\n    return answer\n# {Path.cwd()}",
        )
        dfest("sweep", "--dims", 6, "--explainers", "mine.py:explain", "--out", out)
    assert re.search(finding, dfest("check", "new", "--baseline", "base", status=1).stdout)


def test_every_setting_that_differs_is_named(gate):
    printed = gate(BASE.replace("dfest: {}", "dfest: {max_queries: 90000}"), 0)
    assert re.search("dfest: max_queries +None +90000", printed)


def test_a_new_metric_is_one_file(command):
    package = Path("copy/dfest_cli")
    shutil.copytree(Path(dfest_cli.__file__).parent, package)
    (package / "metrics" / "count.py").write_text(
        "from dfest_cli.core import Metric\n"
        "METRICS = [Metric('count', lambda answer, truth: len(answer.clusters) / 8)]\n"
    )

    def run(*flags):
        environment = os.environ | {"PYTHONPATH": str(package.parent.absolute())}
        return subprocess.run([*command, *flags], env=environment, capture_output=True, text=True)

    flags = ["sweep", "--dims", "4", "--seeds", "2", "--explainers", "dfest,random"]
    assert "count" in run(*flags, "--out", "base").stdout
    assert "count_ci_low" in pd.read_csv("base/loss.csv")
    assert "count" in set(pd.read_csv("base/comparisons.csv").metric)
    run(*flags, "--out", "new", "--max-queries", "2")
    assert re.search("count .* worse", run("check", "new", "--baseline", "base").stdout)


def test_a_metric_that_the_run_lacks_fails(dfest, write):
    write("m.py", "def one(explanation, truth):\n    return 1\n")
    plain = "dims: 2\nseeds: 1\nexplainers: random\n"
    metrics = "metrics: {one: {use: m.py:one, direction: higher}}"
    dfest("run", write("base.yaml", plain + metrics), "--out", "base")
    dfest("run", write("new.yaml", plain), "--out", "new")
    assert "the run lacks it" in dfest("check", "new", "--baseline", "base", status=1).stdout
