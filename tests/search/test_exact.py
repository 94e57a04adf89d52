"""The exact solver, against brute force and closed forms."""

from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

from dfest_cli import UserError, explain

VALUES = {"n": range(-10, 20), "m": [0, 3, 4, 9], "colour": list("rgby"), "yes": [False, True]}
GRID = pd.DataFrame(product(*VALUES.values()), columns=list(VALUES)).astype({"colour": "category"})


def encoded(model, sparse=0):
    columns = make_column_transformer(
        (OneHotEncoder(), ["colour"]),
        (StandardScaler(), ["n", "m"]),
        remainder="passthrough",
        sparse_threshold=sparse,
    )
    return make_pipeline(columns, model)


def xgboost(kind="Classifier", **options):
    return getattr(pytest.importorskip("xgboost"), f"XGB{kind}")(
        n_estimators=5, max_depth=3, n_jobs=1, enable_categorical=True, **options
    )


def lightgbm(kind="Classifier"):
    small = {"min_child_samples": 3, "min_data_per_group": 3, "max_cat_to_onehot": 1}
    return getattr(pytest.importorskip("lightgbm"), f"LGBM{kind}")(
        n_estimators=5, learning_rate=0.5, num_leaves=6, n_jobs=1, verbose=-1, **small
    )


MODELS = {
    "tied votes": lambda: encoded(ensemble.RandomForestClassifier(4, random_state=0)),
    "extra trees": lambda: encoded(ensemble.ExtraTreesClassifier(3, max_depth=4, random_state=0)),
    "boosting": lambda: encoded(
        ensemble.GradientBoostingClassifier(n_estimators=9, random_state=0)
    ),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(
        max_iter=9, categorical_features=["colour"]
    ),
    "logistic": lambda: encoded(LogisticRegression()),
    "xgboost": lambda: xgboost(max_cat_to_onehot=1),
    "sparse xgboost": lambda: encoded(xgboost(), sparse=1),
    "lightgbm": lightgbm,
    "ridge regressor": lambda: encoded(Ridge()),
    "forest regressor": lambda: encoded(ensemble.RandomForestRegressor(3, random_state=0)),
    "xgboost regressor": lambda: xgboost("Regressor"),
    "lightgbm regressor": lambda: lightgbm("Regressor"),
}
SPREADS = {
    None: lambda column: 6 * column.std(ddof=0),
    "mad": lambda column: (column - column.median()).abs().median(),
    "range": lambda column: column.max() - column.min(),
}
RULES = [
    {},
    {"n": "up", "yes": "fixed"},
    {"n": {"min": 2, "max": 8}, "colour": "fixed", "m": "down"},
]


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
@given(
    st.integers(0, 10**6),
    st.sampled_from(RULES),
    st.sampled_from(["two", "cut", "3", "to 2"]),
    st.sampled_from([None, "mad", "range"]),
)
@settings(max_examples=6)
def test_it_equals_brute_force(kind, distance, seed, rules, goal, scale):
    rng = np.random.default_rng(seed)
    table = GRID.sample(200, random_state=seed % 1000)
    score = np.sin(table.n / 4) + table.m / 9 + table.yes + rng.normal(0, 0.5, 200)
    score += rng.normal(size=4)[table.colour.cat.codes]
    labels = pd.qcut(score, 2 if goal in ("two", "cut") else 3, labels=False)
    model = MODELS[kind]().fit(table, score if "regressor" in kind else labels)
    answers, asked = model.predict(GRID), {"target_class": 2} if goal == "to 2" else {}
    if "regressor" in kind:
        asked = {"target_min": score.quantile(0.7), "target_max": score.quantile(0.9)}
    elif goal == "cut":
        answers, asked = model.predict_proba(GRID)[:, 1] >= 0.75, {"threshold": 0.75}
    asked |= {"distance": distance, "scale": scale}
    results = explain(
        model, table[:4], data=GRID, constraints=rules, exact=True, max_queries=100, **asked
    )

    for result, (line, row) in zip(results, table[:4].iterrows(), strict=True):
        flips = answers == 2 if goal == "to 2" else answers != answers[line]
        if "regressor" in kind:
            flips = (answers >= asked["target_min"]) & (answers <= asked["target_max"])
        if rules == RULES[1]:
            flips &= (GRID.n >= row.n) & (GRID.yes == row.yes)
        elif rules:
            flips &= GRID.n.between(2, 8) | (GRID.n == row.n)
            flips &= (GRID.colour == row.colour) & (GRID.m <= row.m)
        moves = [(GRID[c] - row[c]) / SPREADS[scale](GRID[c]) for c in "nm"]
        moves += [(GRID[c] != row[c]) / (1 if scale else 3) for c in ("colour", "yes")]
        distances = np.linalg.norm(moves, ord=1 if distance == "manhattan" else 2, axis=0)
        best = distances[flips].min(initial=np.inf)
        assert result.status == {0: "already target", np.inf: "none exists"}.get(best, "ok")
        if best:
            assert result.proved
            assert best * 0.999 <= result.lower_bound <= best
        if result.nearest:
            assert result.nearest.distance == pytest.approx(best)


def test_logistic_regression_equals_its_closed_form():
    rows, labels = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(rows, labels)
    exact = np.abs(model.decision_function(rows[:3])) / np.linalg.norm(6 * model[-1].coef_)
    results = explain(model, rows[:3], data=rows, bounds=None, exact=True, max_queries=100)
    assert [each.nearest.distance for each in results] == pytest.approx(exact, rel=1e-4)
    assert all(each.proved for each in results)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("make", [xgboost, lightgbm, lambda: ensemble.RandomForestClassifier(6)])
def test_real_numbers_are_proved_and_no_bound_passes_a_known_flip(make, dtype):
    rows, labels = load_breast_cancer(return_X_y=True)
    rows = rows[:, :8].astype(dtype)
    model = make_pipeline(StandardScaler(), make().set_params(random_state=0)).fit(rows, labels)
    proved = explain(model, rows[:6], data=rows, exact=True, max_queries=100)
    for exact, searched in zip(proved, explain(model, rows[:6], data=rows), strict=True):
        assert exact.proved
        assert exact.lower_bound <= searched.nearest.distance
        assert exact.nearest.distance <= exact.lower_bound * 1.002


def test_at_its_time_limit_it_gives_the_best_so_far(dfest, loan_files, loans):
    rows, labels = load_breast_cancer(return_X_y=True)
    model = ensemble.RandomForestClassifier(random_state=0).fit(rows, labels)
    (result,) = explain(model, rows[0], data=rows, exact=True, exact_seconds=1e-3)
    assert (result.status, result.proved) == ("ok", False)
    assert 0 <= result.lower_bound < result.nearest.distance

    assert "proved" in dfest("explain", *loan_files, "--exact", "--rows", 0).stdout
    line = pd.read_csv("out/rows.csv").iloc[0]
    assert (line.proved, line.lower_bound) == (True, pytest.approx(line.nearest_distance, rel=1e-3))


@pytest.mark.parametrize(
    ("model", "more", "name"),
    [
        (make_pipeline(PolynomialFeatures(), LogisticRegression()), [], "PolynomialFeatures"),
        (CalibratedClassifierCV(LogisticRegression()), [], "CalibratedClassifierCV"),
        (MLPClassifier(2, solver="lbfgs", tol=1), [], "MLPClassifier"),
    ],
)
def test_what_it_cannot_read_is_refused_by_name(dfest, write, model, more, name):
    table = GRID[["n", "m"]]
    joblib.dump(model.fit(table, table.n > 3), "m.joblib")
    table.to_csv("t.csv", index=False)
    job = write("job.yaml", "\n".join(["model: m.joblib", "data: t.csv", "rows: 0", *more]))
    assert name in dfest("explain", job, "--exact", status=2).stderr
    with pytest.raises(UserError, match="a function"):
        explain(lambda rows: rows.n > 3, table[:1], data=table, exact=True)
