"""`explain` from Python: right answers, constraints, and models that misbehave."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from dfest_cli import UserError, explain
from dfest_cli.core import directions
from dfest_cli.core.clusters import all_clusters
from dfest_cli.ground_truth.trained import classifier

WEIGHTS = np.array([3.0, -2.0, 1.0, 0.5, -0.25, 0.125])


def plane(rows):
    return np.asarray(rows) @ WEIGHTS > 1


def flips_of(result):
    return [result.nearest, *result.simplest, *result.interactions]


def test_a_plane_matches_its_closed_forms():
    (result,) = explain(plane, np.zeros(6), scale=1.0)
    assert result.nearest.distance == pytest.approx(1 / np.linalg.norm(WEIGHTS), rel=3e-3)
    sparse = [1 / np.linalg.norm(WEIGHTS[:size]) for size in range(1, 5)]
    assert [flip.distance for flip in result.simplest[:4]] == pytest.approx(sparse, rel=4e-3)
    best = np.sort(directions(all_clusters(6)) @ WEIGHTS)[::-1][:8]
    assert [flip.instability for flip in result.interactions] == pytest.approx(best, rel=1e-5)
    for flip in result.interactions:
        assert flip.synergy is None
        assert isinstance(flip.point, np.ndarray)


def test_a_conjunction_is_pure_synergy():
    def rule(rows):
        return 0.1 + 0.8 * ((rows[:, 1] > 0.3) & (rows[:, 4] < -0.1) & (rows[:, 7] > 0.2))

    (result,) = explain(rule, np.zeros(12), scale=1.0, threshold=0.5)
    (flip,) = result.simplest
    assert [change.feature for change in flip.changes] == [1, 7, 4]
    assert flip.distance == pytest.approx(0.14**0.5, rel=5e-3)
    assert flip.synergy == 1


def test_bounds_bend_the_nearest_flip():
    (result,) = explain(plane, np.zeros(6), scale=1.0, constraints={0: {"max": 0.1}, 1: "up"})
    rest = 0.7 / np.linalg.norm(WEIGHTS[2:])
    assert result.nearest.distance == pytest.approx(np.hypot(0.1, rest), rel=3e-3)


def test_a_real_logistic_model_is_within_half_a_percent_in_8000_queries():
    rows, labels = load_breast_cancer(return_X_y=True)
    model = classifier("logistic", 0).fit(rows, labels)
    exact = np.abs(model.decision_function(rows[:6])) / np.linalg.norm(6 * model[-1].coef_)
    results = explain(model, rows[:6], data=rows, bounds=None)
    assert [result.nearest.distance for result in results] == pytest.approx(exact, rel=5e-3)
    assert max(result.queries for result in results) <= 8000


def test_simplest_on_a_forest_is_minimal_and_beats_a_grid():
    rows, labels = load_wine(return_X_y=True)
    rows = rows[:, [0, 6, 9, 11]]
    model = RandomForestClassifier(15, random_state=0).fit(rows, labels)
    grid = np.linspace(rows.min(axis=0), rows.max(axis=0), 40)
    for row, result in zip(rows[::40], explain(model, rows[::40], data=rows), strict=True):
        for flip in result.simplest:
            for change in flip.changes:
                undone = flip.point
                undone[change.column] = change.before
                assert model.predict([undone])[0] == result.label
        tried = []
        for i, j in combinations(range(4), 2):
            points = np.tile(row, (1600, 1))
            points[:, [i, j]] = np.stack(np.meshgrid(grid[:, i], grid[:, j]), -1).reshape(-1, 2)
            tried.append(points[model.predict(points) != result.label])
        best = np.linalg.norm((np.vstack(tried) - row) / (6 * rows.std(axis=0)), axis=1).min()
        assert min(f.distance for f in result.simplest if len(f.changes) <= 2) <= best * 1.005


def test_a_pipeline_gets_its_own_names_order_and_dtypes(loans, pipeline):
    shuffled = loans[loans.columns[::-1]].rename(columns=str.upper)
    first, gap = explain(pipeline, shuffled.iloc[:2], data=shuffled, id_column="id")
    fixed = {"TERM": "constant"}
    assert (first.held, gap.held, gap.id) == (fixed, fixed | {"SAVINGS": "missing"}, "00001")
    for result in (first, gap):
        points = pd.DataFrame([flip.point for flip in flips_of(result)]).rename(columns=str.lower)
        assert (pipeline.predict(points) != result.label).all()
        assert points["late payments"].dtype.kind == "i"
    assert points.savings.isna().all()
    assert f"{gap.label} -> {gap.nearest.label}" in str(gap).splitlines()[2]


def test_constraints_hold_for_every_query_and_queries_are_counted(loans, pipeline):
    features, sent = loans.drop(columns=["id", "decision"]), []

    def spy(rows):
        sent.append(rows.copy())
        return pipeline.predict(rows)

    rules = {"income": {"direction": "up", "max": 60_000}, "savings": "fixed", "region": "fixed"}
    (result,) = explain(spy, features.iloc[0], data=features, constraints=rules, max_queries=900)
    asked, row = pd.concat(sent), features.iloc[0]
    assert len(asked) == result.queries <= 900
    assert asked.dtypes.equals(features.dtypes)
    assert asked.income.between(row.income, 60_000).all()
    assert asked.utilisation.between(0.05, 0.95).all()
    assert (asked[["savings", "region", "term"]] == row[["savings", "region", "term"]]).all(
        axis=None
    )


def test_rows_share_calls_and_results_do_not_depend_on_company_or_workers():
    rows, calls = np.random.default_rng(0).normal(size=(40, 6)), []
    together = explain(lambda z: calls.append(1) or plane(z), rows, data=rows)
    assert len(calls) < 400
    assert list(map(str, explain(plane, rows, data=rows, jobs=2))) == list(map(str, together))
    (alone,) = explain(plane, rows[7], data=rows)
    assert alone.sections() == together[7].sections()


def test_target_class_and_threshold():
    wine = load_wine(as_frame=True)
    rows = (wine.data - wine.data.mean()) / wine.data.std()
    model = LogisticRegression().fit(rows, np.array(["a", "b", "c"])[wine.target])
    first, last = explain(model, rows.iloc[[0, -1]], data=rows, target_class="C")
    assert {flip.label for flip in flips_of(first)} == {"c"}
    assert last.status == "already target"
    (result,) = explain(model, rows.iloc[[0]], data=rows, threshold=0.9, positive_class="a")
    assert 0.89 < model.predict_proba(pd.DataFrame([result.nearest.point]))[0, 0] < 0.9


def test_a_row_outside_the_data_is_explained_and_large_integers_survive():
    data = pd.DataFrame(
        {"a": np.linspace(0, 1, 50), "n": 2**60 + 1, "b": np.arange(50, dtype="u1")}
    )
    row = data.iloc[[3]].assign(a=5.0)
    (result,) = explain(lambda t: (t.a > 0.5) & (t.n == 2**60 + 1), row, data=data)
    assert result.nearest.point["a"] == pytest.approx(0.5, abs=0.02)
    assert result.nearest.point["n"] == 2**60 + 1


def raises_for_one(rows):
    if (rows[:, 5] == 7).any():
        raise RuntimeError("boom")
    return plane(rows)


def scribbles(rows):
    labels = plane(rows)
    rows[:] = 99
    return labels


@pytest.mark.parametrize(
    ("model", "statuses", "reason"),
    [
        (raises_for_one, ["ok", "failed", "ok"], "RuntimeError: boom"),
        (lambda z: np.where(z[:, 5] == 7, np.nan, plane(z)), ["ok", "failed", "ok"], "NaN"),
        (lambda z: plane(z)[:-1], ["failed"] * 3, "one label a row"),
        (lambda z: np.zeros(len(z)), ["none found"] * 3, "one may exist"),
        (lambda z: np.random.default_rng().integers(9, size=len(z)), ["unstable"] * 3, "seed"),
        (scribbles, ["ok"] * 3, ""),
    ],
)
def test_a_misbehaving_model_gets_a_status_and_the_batch_goes_on(model, statuses, reason):
    rows = np.zeros((3, 6))
    rows[1, 5] = 7
    results = explain(model, rows, scale=1.0, constraints={5: "fixed"})
    assert [result.status for result in results] == statuses
    assert reason in results[1].reason
    assert all(plane(result.nearest.point) for result in results if result.status == "ok")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"constraints": {"incme": "fixed"}}, "Did you mean 'income'"),
        ({"constraints": {"income": {"mn": 1}}}, "Did you mean 'min'"),
        ({"constraints": {"income": {"min": 2, "max": 1}}}, "above max"),
        ({"constraints": {"region": "up"}}, "text column"),
        ({"target_class": "aproved"}, "Did you mean 'approved'"),
        ({"threshold": 70}, "less than 1"),
        ({"data": None}, "'income' needs a scale"),
    ],
)
def test_bad_settings_are_named(loans, pipeline, settings, message):
    with pytest.raises(UserError, match=message):
        explain(pipeline, loans.head(1), **{"data": loans} | settings)


def test_the_notebook_form_escapes_names():
    data = pd.DataFrame({"<b>x</b>": np.linspace(0, 1, 9)})
    (result,) = explain(lambda rows: rows["<b>x</b>"] > 0.5, data.head(1), data=data)
    assert "&lt;b&gt;x&lt;/b&gt; 0 -&gt; 0.5" in result._repr_html_()


def test_interactions_are_found_where_most_features_can_move_one_way_only():
    def rule(rows):
        return (rows[:, 3] > 0.2) & (rows[:, 11] > 0.2)

    (result,) = explain(rule, np.zeros(30), scale=1.0, constraints=dict.fromkeys(range(30), "up"))
    assert [np.flatnonzero(flip.cluster).tolist() for flip in result.interactions] == [[3, 11]]


@pytest.mark.parametrize("budget", [100, 150, 200, 300, 500, 1000])
def test_synergy_is_right_or_absent_at_any_budget(budget):
    def probability(rows):
        return expit(rows @ WEIGHTS - 1)

    (result,) = explain(probability, np.zeros(6), scale=1.0, threshold=0.5, max_queries=budget)
    assert result.queries <= budget
    assert result.nearest.synergy is not None or budget < 300
    assert {flip.synergy for flip in flips_of(result)} <= {0, None}


def test_a_model_without_names_needs_one_order_of_columns():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    model = LogisticRegression().fit(table.to_numpy(), table.a > 0)
    assert explain(model, table.iloc[[10]], data=table, fixed=["b"])[0].id == 10
    with pytest.raises(UserError, match="another order"):
        explain(model, table.head(1), data=table[["b", "a"]])


@pytest.mark.parametrize(
    ("max_changes", "sizes"), [(1, [1]), (3, [1, 2, 3]), (None, [1, 2, 3, 4, 5])]
)
def test_max_changes_bounds_the_simplest_flips_but_not_the_nearest(max_changes, sizes):
    def all_alike(rows):
        return rows.sum(axis=1) > 1

    (result,) = explain(all_alike, np.zeros(7), scale=1.0, max_changes=max_changes)
    assert [len(flip.changes) for flip in result.simplest] == sizes
    assert len(result.nearest.changes) == 7


def test_max_changes_below_the_fewest_leaves_no_simplest_flip_and_says_why():
    def needs_three(rows):
        return (rows[:, :3] > 0.1).all(axis=1)

    (result,) = explain(needs_three, np.zeros(5), scale=1.0, max_changes=2)
    assert (result.simplest, len(result.nearest.changes)) == ([], 3)
    assert "within max_changes" in result.reason


def test_an_id_is_the_index_label_wherever_the_row_stands():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 6)))

    def ids(rows):
        return [result.id for result in explain(plane, rows, data=table, max_queries=100)]

    assert ids(table.head(3)) == [0, 1, 2]
    assert ids(table.iloc[5:7]) == [5, 6]
    assert ids(table.iloc[0]) == [0]
    assert ids(table.to_numpy()[:2]) == [None, None]
