"""A benchmark's table obeys each `explain` key that it accepts, and counts every row it sends."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dfest_cli.config.about import declarations
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.table_family import TableFamily
from dfest_cli.problems.study import Study

MODELS = """
import numpy as np
from sklearn.linear_model import LogisticRegression

def seen(rows):
    with open("sent", "a") as log:
        print(len(rows), file=log)
    return np.asarray(rows, float).sum(axis=1)

class Own:
    classes_ = np.array([0, 1])
    def __init__(self, cut):
        self.cut = cut
    def predict(self, rows):
        return (seen(rows) > self.cut).astype(int)
    def predict_proba(self, rows):
        return 1 / (1 + np.exp(np.outer(seen(rows), [1, -1])))

disagrees, nearly_agrees = Own(0.3), Own(1e-4)
plain = LogisticRegression().fit(np.eye(4) - np.eye(4)[::-1] + [[1], [-1], [1], [-1]], [1, 0, 1, 0])
margins = plain.decision_function
plain.decision_function = lambda rows: (seen(rows), margins(rows))[1]
"""
# It runs a built-in explainer, and notes how many rows the model was sent meanwhile.
COUNTED = """
from importlib import import_module
from pathlib import Path

def explain(problem, rng, *, method: str):
    def sent():
        return sum(map(int, Path("sent").read_text().split()))
    before = sent()
    answer = import_module(f"dfest_cli.explainers.{method}").explain(problem, rng)
    return answer.noting(sent=sent() - before)
"""


@pytest.fixture
def run(dfest, write):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    table.assign(y=np.where(table.sum(axis=1) > 0, "good", "bad")).to_csv("d.csv", index=False)
    write("m.py", MODELS)
    write("counted.py", COUNTED)

    def run(options, more="explainers: [dfest, exact]", status=0):
        table = f"{{data: d.csv, target_column: y, {options}}}"
        config = write("c.yaml", f"seeds: 4\nmax_queries: 500\nmodel:\n  table: {table}\n{more}\n")
        result = dfest("run", config, "--out", "out", status=status)
        return result.stderr if status else pd.read_csv("out/trials.csv")

    return run


@pytest.mark.parametrize("model", ["disagrees", "nearly_agrees", "plain"])
def test_the_queries_recorded_are_the_rows_that_the_model_was_sent(run, model):
    methods = ["dfest", "hill_climb", "gradient", "nice", "lime", "cgba"]
    listed = ", ".join(f"{name}: {{use: counted.py:explain, method: {name}}}" for name in methods)
    trials = run(f"model: 'm.py:{model}'", f"explainers: {{{listed}}}")
    assert set(trials.status) == {"ok"}
    assert trials.queries.tolist() == trials.sent.tolist()
    most = trials.groupby("explainer").queries.max()
    assert (most <= 500).all()
    # Whatever a margin costs, each of these can still spend the whole budget.
    assert (most[["hill_climb", "lime", "cgba"]] >= 490).all()
    slopes = trials.query("explainer == 'gradient'").queries.min()
    assert slopes == 3 + 5 * (1 if model == "plain" else 2)


def test_a_plugin_that_plans_by_affordable_still_answers_where_margins_cost_two(run, write):
    write(
        "p.py",
        "from dfest_cli.core import Explanation\ndef explain(problem, rng):\n"
        "    z = rng.normal(size=(problem.oracle.affordable(9999), 4))\n"
        "    return Explanation.from_flips(z[problem.oracle.margins(z) > 0])\n",
    )
    trials = run("model: 'm.py:disagrees'", "explainers: p.py:explain")
    assert (set(trials.status), set(trials.queries), set(trials.calls)) == ({"ok"}, {500}, {2})


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ("max_changes: 2", "judged on its nearest"),
        ("durable: 0.02", "need not last"),
        ("top_k: 3", "`top_k` at the top"),
        ("max_queries: 200", "`max_queries` at the top"),
        ("seed: 3", "`seeds` at the top"),
        ("Labels-Only: true", "`scores: false`"),
        ("exact: true", "Add `exact`"),
        ("exact_seconds: 5", "beside `data`"),
        ("batch_size: 5", "of your own"),
        ("target_column: a", "Keep one"),
        ("target_min: 0.5", "is a classifier"),
        ("target_class: god", "Did you mean 'good'"),
    ],
)
def test_a_key_that_would_not_be_obeyed_is_refused_with_its_place(run, keys, remedy):
    said = run(f"explain: {{{keys}}}", status=2)
    assert said.startswith("Error: c.yaml, line 4: model.table: ")
    assert remedy in said


def test_each_key_that_is_accepted_has_been_weighed():
    accepted = {each.name for each in declarations(ExplainSettings) if each.about.in_benchmarks}
    table = {"id_column", "target_column", "batch_size"}
    goal = {"target_class", "threshold", "positive_class", "target_min", "target_max"}
    moves = {"fixed", "categories", "bounds", "scale", "constraints", "one_hot", "require"}
    assert accepted == table | goal | moves | {"max_radius", "distance", "vary", "places"}


def test_a_threshold_and_constraints_move_the_optimum(run):
    usual = run("").query("explainer == 'exact'").distance
    fixed = run("explain: {fixed: [a, b]}").query("explainer == 'exact'")
    assert (fixed.distance > usual).all()
    assert set(fixed.changes) == {2}
    strict = run("explain: {threshold: 0.99, positive_class: good, target_class: good}")
    # The plane moves by one distance for every row, whichever side of the old one it is on.
    strict = strict.query("explainer == 'exact'").distance
    shift = (strict - usual).max()
    assert shift > 0.1
    assert (np.isclose(strict - usual, shift, 1e-3) | np.isclose(strict + usual, shift, 1e-3)).all()


def test_no_flip_past_max_radius_counts(run):
    explainers = "explainers: [dfest, nice, exact]"
    usual = run("", explainers)
    radius = usual.query("explainer == 'exact'").distance.median()
    near = run(f"explain: {{max_radius: {radius}}}", explainers)
    assert near.distance.max() <= radius < usual.query("explainer == 'nice'").distance.max()
    assert (near.status == "skipped").sum() == 2 * 3


def test_batch_size_caps_each_call_and_the_calls_are_counted(run):
    trials = run("model: 'm.py:plain', explain: {batch_size: 50}", "explainers: lime")
    assert max(map(int, Path("sent").read_text().split())) == 50
    assert (trials.calls >= 10).all()


def test_under_the_task_of_clusters_a_fixed_feature_stays_fixed_and_a_bound_is_refused(run):
    task = "task: clusters\nexplainers: exact"
    assert set(run("explain: {constraints: {a: fixed, b: {scale: 2}}}", task).dims) == {3}
    for keys in ("constraints: {a: up}", "bounds: data", "require: [a < b]"):
        assert "task: nearest" in run(f"explain: {{{keys}}}", task, status=2)


def test_the_rows_to_explain_are_held_out_from_fitting():
    study = Study(TableFamily("wine"), Path(), "nearest")
    held_out = {tuple(point[:-1]) for point in study.subject.schema.points}
    fitted_on = {tuple(point[:-1]) for point in study.subject.background}
    assert (len(held_out), len(fitted_on)) == (35, 143)
    assert held_out.isdisjoint(fitted_on)
