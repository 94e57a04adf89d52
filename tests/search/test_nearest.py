"""The nearest flip: close to the exact optimum, in few queries and calls, and never missed."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import gmean
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dfest_cli import explain

ROWS, LABELS = load_breast_cancer(return_X_y=True)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression()).fit(ROWS, LABELS)


def distances(model, rows, data=ROWS, **settings):
    return np.array([each.nearest.distance for each in explain(model, rows, data=data, **settings)])


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (LOGISTIC, {"max_queries": 150}),
        (lambda z: LOGISTIC.predict_proba(z)[:, 1] ** 3, {"max_queries": 150, "threshold": 0.125}),
        (
            lambda z: LOGISTIC.predict_proba(z)[:, 1].round(2),
            {"max_queries": 900, "threshold": 0.505},
        ),
        (LOGISTIC, {"max_queries": 600, "labels_only": True}),
        (
            lambda z: LOGISTIC.predict_proba(z)[:, 1].round(),
            {"max_queries": 2000, "threshold": 0.5},
        ),
    ],
)
def test_logistic_regression_within_two_percent(model, settings):
    cut = 0.02 * (settings.get("threshold") == 0.505)
    exact = np.abs(LOGISTIC.decision_function(ROWS[:24]) - cut) / np.linalg.norm(
        6 * LOGISTIC[-1].coef_
    )
    assert gmean(distances(model, ROWS[:24], bounds=None, **settings) / exact) <= 1.02


@pytest.mark.parametrize(("curve", "cut"), [(np.positive, 0.5), (np.square, 0.25)])
def test_trees_behind_a_function_come_close_to_the_optimum(german_credit, curve, cut):
    credit = pd.get_dummies(german_credit[0], dtype=int), german_credit[1]
    kinds, ratios = (RandomForestClassifier, GradientBoostingClassifier), {2500: [], None: []}
    for (rows, labels), kind in product((credit, (ROWS, LABELS)), kinds):
        model = kind(n_estimators=25, max_depth=4, random_state=0).fit(rows[40:], labels[40:])
        exact = distances(model, rows[:6], rows, exact=True)

        def function(rows, model=model):
            return curve(model.predict_proba(rows)[:, 1])

        for budget, found in ratios.items():
            settings = {"threshold": cut + 1e-9, "max_queries": budget}
            found.extend(distances(function, rows[:6], rows, **settings) / exact)
    assert gmean(ratios[2500]) <= 1.06
    assert gmean(ratios[None]) <= 1.03


@pytest.mark.parametrize("labels_only", [False, True])
@pytest.mark.parametrize(
    "model", [LOGISTIC, RandomForestClassifier(9, random_state=0).fit(ROWS, LABELS)]
)
def test_few_calls_and_no_point_twice_but_to_verify(model, labels_only):
    sent = []

    def spy(rows):
        sent.append(rows.copy())
        return model.predict_proba(rows)

    (result,) = explain(spy, ROWS[3], data=ROWS, threshold=0.5, labels_only=labels_only)
    assert len(sent) <= 100
    searched = np.concatenate(sent[1:-7])
    assert len(np.unique(searched, axis=0)) >= 0.995 * len(searched)
    assert result.nearest.synergy is None or not labels_only


class OwnRule:
    """Its labels are not those of its scores."""

    classes_ = np.array([0, 1])

    def __init__(self, cut):
        self.cut = cut

    def predict_proba(self, rows):
        return expit(np.outer(rows[:, 0] + rows[:, 1] - 1, [-1, 1]))

    def predict(self, rows):
        return (rows[:, 0] + rows[:, 1] > self.cut).astype(int)


@pytest.mark.parametrize("cut", [0.5, 1, 1.02, 2])
def test_predict_decides_whatever_the_scores_say(cut):
    data = np.random.default_rng(0).normal(size=(300, 3))
    found = distances(OwnRule(cut), np.zeros(3), data, scale=1.0)
    assert found == pytest.approx(cut / 2**0.5, rel=0.01)


def test_a_small_space_is_tried_whole():
    data = pd.DataFrame({"years": np.arange(99) % 16, "hours": np.arange(99)})
    (result,) = explain(lambda t: (t.years == 14) & (t.hours == 77), data[9:10], data=data)
    assert str(result.nearest) == "hours 9 -> 77 and years 9 -> 14"
    (result,) = explain(lambda t: t.years > 99, data[9:10], data=data)
    assert (result.status, "every point" in result.reason) == ("none found", True)


@pytest.mark.parametrize("seed", range(4))
def test_bands_and_lone_rows_of_the_data_are_found(seed):
    data = np.random.default_rng(seed).normal(size=(5000, 20))
    for model in (
        lambda z: ((z[:, :3] > 0.5) & (z[:, :3] < 0.75)).all(axis=1),
        lambda z: np.abs(z - data[4321]).max(axis=1) < 0.3,
    ):
        assert explain(model, np.zeros(20), data=data, seed=seed)[0].status == "ok"


def test_none_found_is_said_only_after_the_budget():
    (result,) = explain(lambda z: z[:, 0] * 0, ROWS[0], data=ROWS, max_queries=20_000)
    assert (result.status, result.queries > 19_000) == ("none found", True)


@pytest.mark.parametrize("labels_only", [False, True])
def test_small_budgets_leave_categories_that_are_too_far(labels_only):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(2000, 10))).add_prefix("x")
    numbers, weights = list(data), rng.normal(size=10)
    for name, count in {"county": 80, "trade": 40}.items():
        data[name] = rng.integers(count, size=2000).astype(str).astype(object) + name

    def model(rows):
        return expit(rows[numbers].to_numpy() @ weights)

    exact = np.abs(data[numbers][:12] @ weights) / np.linalg.norm(weights * 6 * data[numbers].std())
    settings = {"threshold": 0.5, "max_queries": 150, "labels_only": labels_only, "bounds": None}
    assert gmean(distances(model, data[:12], data, **settings) / exact) <= 1.01 + 0.1 * labels_only


@pytest.mark.parametrize("labels_only", [False, True])
def test_a_category_of_thousands_of_values_hides_no_near_flip(labels_only):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(size=6000), "shop": np.arange(6000) % 3000})
    data["shop"] = "shop " + data.shop.astype(str)
    data.loc[0, "x"] = 0.0

    def model(rows):
        return expit(9 * (rows.x - 0.99) + 8 * (rows.shop == "shop 2718"))

    (result,) = explain(model, data[:1], data=data, threshold=0.5, labels_only=labels_only)
    exact = np.hypot(1 / 3, (0.99 - 8 / 9) / (6 * data.x.std()))
    assert result.nearest.distance == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("width", [50, 2])
def test_a_narrow_range_is_met_across_it(width):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"area": rng.uniform(40, 200, 400), "floor": rng.integers(30, size=400)})
    rows = data[:12]
    results = explain(
        lambda t: 2000 * t.area + 900 * t.floor,
        rows,
        data=data,
        target_min=250_000,
        target_max=250_000 + width,
    )
    by_area_alone = np.abs(250_000 - rows @ [2000, 900]) / (2000 * 6 * data.area.std(ddof=0))
    assert ([each.nearest.distance for each in results] <= 1.002 * by_area_alone).all()


@pytest.mark.parametrize("labels_only", [False, True])
def test_more_queries_do_no_worse(labels_only):
    model = GradientBoostingClassifier(n_estimators=50, random_state=0).fit(ROWS, LABELS)
    settings = {"threshold": 0.5, "labels_only": labels_only}
    found = [
        gmean(
            distances(
                lambda z: model.predict_proba(z)[:, 1], ROWS[::40], max_queries=each, **settings
            )
        )
        for each in (150, 500, 2000, None)
    ]
    assert (np.diff(np.log(found)) <= 0.005).all()


def test_a_plane_in_many_features_from_labels():
    rng = np.random.default_rng(0)
    data, weights = rng.normal(size=(500, 80)), rng.normal(size=80)
    exact = np.abs(data[:3] @ weights) / np.linalg.norm(6 * weights * data.std(axis=0))
    found = distances(lambda z: z @ weights > 0, data[:3], data, bounds=None, max_queries=2500)
    assert found == pytest.approx(exact, rel=0.01)


def test_from_labels_the_usual_budget_is_not_left_half_unspent():
    model = GradientBoostingClassifier(n_estimators=50, random_state=0).fit(ROWS, LABELS)
    results = explain(model, ROWS[[40, 360]], data=ROWS, labels_only=True)
    assert min(each.queries for each in results) > 6000


@pytest.mark.parametrize("is_read", [False, True])
def test_a_row_on_a_threshold_flips_by_next_to_nothing(is_read):
    data = np.random.default_rng(0).normal(size=(400, 4))
    model = HistGradientBoostingClassifier(max_iter=10).fit(data, data[:, 2] > 0.3)
    row = data[0].copy()
    row[2] = model._predictors[0][0].nodes["num_threshold"][0]
    settings = {} if is_read else {"threshold": 0.5}
    hidden = model if is_read else lambda z: model.predict_proba(z)[:, 1]
    (result,) = explain(hidden, row, data=data, **settings)
    assert result.nearest.distance < 1e-11
    assert model.predict(result.nearest.point[None]) != model.predict(row[None])
