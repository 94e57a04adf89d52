"""A researcher's own table: its name and rows, the stored flips, and metrics of them."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from dfest_cli.problems.fitted import classifier_of
from dfest_cli.problems.quick_trees import quick_predict_proba

# It leaves a mark for each run, so that tests can count them.
PLUG_IN = """
from dfest_cli.core import Explanation

def explain(problem, rng):
    with open("runs.txt", "a") as marks:
        marks.write("x")
    rows = problem.space.project(problem.background)
    return Explanation.from_flips(rows[problem.oracle.flips(rows)])
"""
METRICS = """
def holds(explanation, truth):
    own = truth.predict(truth.row.to_frame().T.infer_objects())
    return (truth.predict(explanation.points) != own).mean()

def income(explanation, truth):
    return abs(explanation.points.income[0] - truth.row["income"]) / truth.data.income.std()

def count(explanation, truth):
    return len(explanation.points)

def broken(explanation, truth):
    return 1 / 0
"""


@pytest.fixture
def bench(dfest, write, loans, pipeline):
    loans.drop(columns="id").to_csv("loans.csv", index=False)
    joblib.dump(pipeline, "m.joblib")
    write("p.py", PLUG_IN)
    write("metrics.py", METRICS)

    def run(table="", rest="", explainers="[dfest, p.py:explain]", status=0, flags=()):
        family = f"{{data: loans.csv, target_column: decision, name: Loans & co, {table}}}"
        text = f"model: {{table: {family}}}\nseeds: 4\nmax_queries: 900\n"
        write("c.yaml", f"{text}explainers: {explainers}\n{rest}")
        result = dfest("run", "c.yaml", "--out", "out", *flags, status=status)
        return result if status == 2 else pd.read_csv("out/trials.csv")

    return run


def flips():
    (path,) = Path("out/flips").iterdir()
    return pd.read_csv(path)


def test_flips_are_written_in_the_tables_own_columns(bench, loans, pipeline):
    trials = bench("model: m.joblib")
    written = flips()
    assert set(trials.model) == set(written.dfest_model) == {"Loans & co"}
    assert (pipeline.predict(written) != pipeline.predict(loans.iloc[written.dfest_row])).all()
    nearest = written[written.dfest_rank == 1]
    assert nearest.dfest_distance.tolist() == pytest.approx(trials.distance)
    assert "Loans \\& co" in Path("out/tables.tex").read_text()
    assert "table(" not in Path("out/report.html").read_text()


@pytest.mark.parametrize("model", ["model: m.joblib", "kind: forest, trees: 5"])
def test_a_metric_sees_tables_and_reruns_no_explainer(bench, model):
    before = bench(model, "top_k: 3")
    n_runs = len(Path("runs.txt").read_text())
    metrics = "{holds: metrics.py:holds, moved: metrics.py:income, count: metrics.py:count}"
    after = bench(model, f"top_k: 3\nmetrics: {metrics}")
    # A resume repeats one trial for a plug-in, and one for the user's model.
    assert len(Path("runs.txt").read_text()) <= n_runs + 2
    pd.testing.assert_frame_equal(after[before.columns], before)
    assert (after.holds == 1).all()
    assert after.groupby("explainer")["count"].max().tolist() == [3, 3]
    assert after.moved.max() > 0
    fresh = bench(model, f"top_k: 3\nmetrics: {metrics}", flags=["--fresh"])
    assert fresh.moved.equals(after.moved)
    assert not fresh.seconds.equals(after.seconds)


def test_a_broken_metric_loses_no_answer_and_a_removed_one_leaves(bench):
    before = bench(explainers="[dfest]")
    broken = bench(explainers="[dfest]", rest="metrics: {m: metrics.py:broken}", status=1)
    assert broken.reason.str.contains("ZeroDivisionError").all()
    mended = bench(explainers="[dfest]", rest="metrics: {m: metrics.py:count}")
    assert mended.seconds.equals(before.seconds)
    assert (mended.m > 0).all()
    pd.testing.assert_frame_equal(bench(explainers="[dfest]"), before)


def test_a_metric_that_reads_a_changed_file_is_scored_again(bench, write):
    write("n.py", "def f(explanation, truth):\n    return float(open('n.txt').read())\n")
    for value in (1, 2):
        write("n.txt", str(value))
        assert set(bench(explainers="[dfest]", rest="metrics: {n: n.py:f}").n) == {value}


def test_an_own_metric_may_keep_a_name_that_is_built_in(bench):
    assert set(bench(rest="metrics: {plausibility: metrics.py:holds}").plausibility) == {1}


@pytest.mark.parametrize("model", ["model: m.joblib", "kind: logistic"])
def test_rows_come_from_a_file_as_people_save_it(bench, loans, model):
    chosen = loans.drop(columns=["id", "decision"]).iloc[[200, 7, 31]]
    chosen.to_csv("rows.csv", index=False)
    clean = bench(f"{model}, rows: rows.csv")
    assert clean.status.tolist() == ["ok"] * 6 + ["skipped"] * 2
    assert flips().dfest_row.equals(flips().dfest_seed)
    chosen.rename(columns=str.upper).to_csv("rows.csv", index=False, sep=";")
    assert bench(f"{model}, rows: rows.csv").distance.equals(clean.distance)

    chosen.drop(columns="income").to_csv("rows.csv", index=False)
    assert "income" in bench(f"{model}, rows: rows.csv", status=2).stderr


def test_with_a_target_every_seed_picks_a_row_that_lacks_it(bench, loans, pipeline):
    for target in pipeline.classes_:
        trials = bench(f"model: m.joblib, explain: {{target_class: {target}}}")
        assert set(trials.status) == {"ok"}
        assert flips().dfest_row.nunique() == 4
        assert (pipeline.predict(loans.iloc[flips().dfest_row]) != target).all()


def test_several_models_under_one_name_are_told_apart(bench):
    trials = bench("kind: [logistic, forest], trees: 3", explainers="[nice]")
    assert set(trials.model) == {"Loans & co, logistic", "Loans & co, forest"}


def test_clusters_stay_euclidean(bench):
    refusal = bench("explain: {distance: manhattan}", "task: clusters", status=2).stderr
    assert "Euclidean" in refusal


@pytest.mark.parametrize("kind", ["forest", "boosting"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_quick_trees_answer_as_scikit_learn_does(kind, n_classes):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(400, 5)).round(1)
    labels = (matrix[:, 0] * matrix[:, 1] + rng.normal(size=400)).astype(int) % n_classes
    model = classifier_of(kind, 30).fit(matrix, labels)
    # Values halfway between those of the data lie on the thresholds.
    asked = np.vstack([matrix, matrix + 0.05, rng.normal(size=(3000, 5))])
    quick = quick_predict_proba(model, matrix)
    assert quick != model.predict_proba
    assert quick(asked) == pytest.approx(model.predict_proba(asked), abs=1e-11)


def test_a_tables_caption_states_its_terms_and_its_ranks_agree(bench):
    trials = bench("explain: {Distance: Manhattan, scale: MAD, target_class: approved}")
    text = Path("out/tables.md").read_text(encoding="utf-8")
    assert (
        "Manhattan, over each feature's median absolute deviation. The target class is approved."
        in text
    )
    assert "The budget is 900 queries a row." in text
    first, second = (
        line.split(" | ")
        for line in text.splitlines()
        if line.startswith("| dfest | ") and "**" in line
    )
    assert first[-1] == second[-1]
    assert f"**{trials[trials.explainer == 'dfest'].distance.mean():.2f}**" in first
