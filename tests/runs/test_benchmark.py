"""Tables as families, the nearest flip as a task, tracks, own metrics, and merged runs."""

import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

HEAD = "import numpy as np\nfrom dfest_cli.core import *\n"
# Finite differences on the log-odds give the normal of `linear`, whose boundary is 0.3 away.
STRETCHED = (
    HEAD
    + """
def explain(problem, rng, *, times: float = 1.0):
    d = problem.n_features
    scores = problem.oracle.scores(np.tri(d + 1, d, -1) / 100)
    normal = np.diff(np.log(scores / (1 - scores)))
    flips = [normal / np.linalg.norm(normal) * 0.3 * times * (1 + 1e-9)]
    return Explanation.from_flips(flips if times else [])
"""
)


def trials(folder="out"):
    return pd.read_csv(f"{folder}/trials.csv")


@pytest.mark.parametrize("task", ["clusters", "nearest"])
def test_nearness_is_the_optimum_over_the_distance(dfest, write, task):
    write("p.py", STRETCHED)
    explainers = "{p: {use: p.py:explain, times: [1, 10, 0]}, gradient: {}, exact: {}}"
    text = f"{{model: linear, dims: 5, seeds: 2, task: {task}, explainers: {explainers}}}"
    dfest("run", write("c.yaml", text), "--out", "out")
    assert trials().nearness.tolist() == pytest.approx([1, 0.1, 0, 1, 1] * 2)
    assert trials().changes.fillna(0).tolist() == [5, 5, 0, 5, 5] * 2
    assert set(trials().reference) == {"exact"}
    assert "exact (sees inside)" in Path("out/tables.md").read_text()


def test_no_explainer_passes_any_familys_optimum(dfest):
    flags = ["--model", "paper,sphere,basins,rules,trained", "--dims", 5, "--seeds", 3]
    dfest("sweep", *flags, "--task", "nearest", "--explainers", "dfest,exact", "--out", "out")
    distances = trials().pivot(index=["model", "seed"], columns="explainer", values="distance")
    assert (distances.exact <= distances.dfest * (1 + 1e-5)).all()
    assert (distances.exact / distances.dfest).median() > 0.99


def test_a_table_runs_a_plugin_for_numbers_and_follows_its_file(dfest, write, configs, loans):
    loans.to_csv("loans.csv", index=False)
    model = "{table: {data: loans.csv, target_column: decision, kind: [mlp, forest], trees: 5}}"
    explainers = f"[dfest, nice, exact, '{configs}/my_explainer.py:explain']"
    config = write("c.yaml", f"{{model: {model}, seeds: 3, explainers: {explainers}}}")
    dfest("run", config, "--out", "out")
    ran = trials().query("status == 'ok'")
    assert len(ran) == 21  # the solver cannot read the MLP
    assert ran.groupby("model").reference.first().tolist() == ["exact", "best known"]
    assert (ran.groupby(["model", "seed"]).nearness.max() == 1).all()
    assert (ran.nearness > 0).all()
    assert ran.ranking_loss.isna().all()
    loans[1:].to_csv("loans.csv", index=False)
    assert "already done" not in dfest("run", config, "--out", "out").stderr


def test_a_table_takes_the_users_model_and_the_task_of_clusters(dfest, write):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 4)), columns=list("abcd"))
    joblib.dump(LogisticRegression().fit(table, table @ [1, 2, 3, 4] > 0), "m.joblib")
    table.to_csv("t.csv", index=False)
    text = "{model: {table: {data: t.csv, model: m.joblib}}, task: clusters, explainers: gradient}"
    dfest("run", write("c.yaml", text), "--out", "out")
    assert (trials()[["precision_at_k", "nearness"]] > 0.999).all(axis=None)


def test_tracks_are_never_mixed(dfest, write):
    write(
        "p.py",
        HEAD + "def explain(problem, rng):\n"
        "    seen = problem.oracle.scores(rng.normal(size=(999, 4)) / 3)\n"
        "    return Explanation.from_flips([]).noting(values=len(set(seen)))\n",
    )
    text = "{model: linear, dims: 4, seeds: 2, scores: [true, False, Rounded], "
    printed = dfest(
        "run", write("c.yaml", text + "explainers: [p.py:explain, cgba]}"), "--out", "out"
    )
    values = trials().groupby("scores")["values"].max()
    assert (values["true"] > 900, 50 < values["rounded"] <= 101, values["false"]) == (True, True, 2)
    assert printed.stdout.count("Ranking loss on linear") == 3
    assert set(pd.read_csv("out/comparisons.csv").pairs) == {2}
    assert len(list(Path("out/figures").glob("loss_*.svg"))) == 3


def test_an_own_metric_is_a_column_everywhere_and_gated(dfest, write):
    write("m.py", "def found(explanation, truth):\n    return len(explanation.offsets)\n")
    text = "{model: linear, dims: 4, seeds: 2, explainers: [dfest, random, gradient], metrics: "
    text += "{found: {use: ./m.py:found, direction: higher, tolerance: 0.5}}}"
    assert "found" in dfest("run", write("c.yaml", text), "--out", "out").stdout
    assert trials().groupby("explainer").found.min().clip(upper=8).tolist() == [8, 1, 0]
    assert "found_ci_low" in pd.read_csv("out/loss.csv")
    assert "Explainers by found" in Path("out/tables.tex").read_text()
    dfest("sweep", "c.yaml", "--max-queries", 6, "--out", "new")
    Path("m.py").unlink()
    assert re.search("found .* worse", dfest("check", "new", "--baseline", "out", status=1).stdout)
    write("c.yaml", "{dims: 2, metrics: {queries: m.py:found}}")
    assert "Choose another" in dfest("run", "c.yaml", status=2).stderr


def test_merged_runs_equal_one_run_and_conflicts_are_refused(dfest, write):
    def run(explainers, out):
        text = "model: {trained: {kind: mlp}}\ndims: 3\nseeds: 2\ntask: nearest\n"
        text += f"explainers: {explainers}"
        dfest("run", write(f"{out}.yaml", text), "--out", out)

    run("[dfest, nice]", "whole")
    run("[nice]", "second")
    run("[dfest]", "first")
    assert (trials("second").nearness == 1).all()
    dfest("merge", "first", "second", "whole", "--out", "out")
    merged, whole = (
        trials(out).set_index(["explainer", "seed"]).sort_index() for out in ("out", "whole")
    )
    assert merged.nearness.equals(whole.nearness)
    assert re.search(
        r"\| dfest \| \*\*1.000 ± 0.000\*\* \| 1.0 \|", Path("out/tables.md").read_text()
    )

    run("{dfest: {use: cgba}}", "renamed")
    assert "conflict" in dfest("merge", "first", "renamed", "--out", "no", status=2).stderr
    journal = Path("second/records.jsonl")
    journal.write_text(journal.read_text().replace('"queries":', '"queries":1'))
    assert "different results" in dfest("merge", "whole", "second", "--out", "no", status=2).stderr
    assert not Path("no").exists()


@pytest.mark.parametrize("order", [["broken", "mended"], ["mended", "broken"]])
def test_in_a_merge_a_failed_trial_gives_way_to_one_that_ran(dfest, write, order):
    body = "    open('mended.txt').close()\n    return Explanation.from_flips([])\n"
    write("p.py", f"{HEAD}def explain(problem, rng):\n{body}")
    flags = ["sweep", "--dims", 2, "--seeds", 1, "--explainers", "p.py:explain"]
    dfest(*flags, "--out", "broken", status=1)
    write("mended.txt", "")
    dfest(*flags, "--out", "mended")
    dfest("merge", *order, "--out", "out")
    assert trials().status.tolist() == ["ok"]
