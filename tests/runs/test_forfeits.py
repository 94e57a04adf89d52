"""An explainer never gains by failing."""

import pandas as pd
import pytest

PLUG_IN = """
import os
import numpy as np
from dfest_cli.core import CannotRun, Explanation

def explain(problem, rng, *, how: str = "admits"):
    tried = np.vstack([np.eye(problem.n_features), -np.eye(problem.n_features)]) * 0.4
    flips = tried[problem.oracle.flips(tried)]
    if len(flips) or how == "admits":
        return Explanation.from_flips(flips)
    if how == "overruns":
        problem.oracle.flips(np.tile(tried, (100, 1)))
    if how == "lies":
        return Explanation.from_flips(tried / 100)
    if how == "dies":
        os._exit(1)
    raise CannotRun("too hard") if how == "declines" else ValueError("too hard")
"""


def run(dfest, write, how, task="nearest", status=0, flags=()):
    write("p.py", PLUG_IN)
    explainers = f"{{admits: {{use: p.py:explain}}, other: {{use: p.py:explain, how: {how}}}}}"
    text = f"{{model: linear, dims: 6, seeds: 12, task: {task}, max_queries: 150, "
    config = write("c.yaml", f"{text}explainers: {explainers}}}")
    printed = dfest("run", config, "--out", "out", *flags, status=status).stdout
    admits, other = (line for _, line in pd.read_csv("out/loss.csv").iterrows())
    return admits, other, printed


@pytest.mark.parametrize(
    ("how", "column", "status", "flags"),
    [
        ("overruns", "overran", 0, []),
        ("lies", "failed", 1, []),
        ("crashes", "failed", 1, []),
        ("dies", "failed", 1, ["--jobs", 2]),
    ],
)
def test_a_failure_scores_as_no_answer(dfest, write, how, column, status, flags):
    admits, other, _ = run(dfest, write, how, status=status, flags=flags)
    assert 0 < admits.valid_mean < 1
    assert (other.valid_mean, other.nearness_mean) == (admits.valid_mean, admits.nearness_mean)
    assert other[column] == round(12 * (1 - admits.valid_mean))
    tests = pd.read_csv("out/comparisons.csv").set_index("metric")
    assert tests.pairs[["nearness", "valid"]].tolist() == [12, 12]


def test_so_it_does_for_clusters(dfest, write):
    admits, other, _ = run(dfest, write, "overruns", task="clusters")
    means = ["ranking_loss_mean", "precision_at_k_mean", "instability_ratio_mean", "nearness_mean"]
    assert other.overran > 0
    assert other[means].tolist() == admits[means].tolist()


def test_one_that_declines_is_left_out_and_cannot_win_by_it(dfest, write):
    admits, other, printed = run(dfest, write, "declines")
    assert (other.valid_mean, other.skipped) == (1, round(12 * (1 - admits.valid_mean)))
    assert "admits has no rival on 12 rows" in printed


def test_the_gate_fails_a_trial_that_begins_to_overrun(dfest, write):
    run(dfest, write, "admits")
    dfest("merge", "out", "--out", "baseline")
    run(dfest, write, "overruns")
    lenient = ["--tolerance", "valid=1", "--query-tolerance", 9]
    assert (
        "max_queries" in dfest("check", "out", "--baseline", "baseline", *lenient, status=1).stdout
    )
