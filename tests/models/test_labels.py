"""A label is what the model's own `predict` says. `test_last_word.py` draws the boosters' cases."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neural_network import MLPClassifier

from dfest_cli import UserError, explain

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(400, 3)).round(3), columns=list("abc"))
SCORE = TABLE @ [3, 1, -0.3] + rng.normal(0, 0.5, 400)
LABELS = (SCORE > 0).astype(int)
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def run(model, table=TABLE, max_queries=400, **settings):
    return explain(model, table[:6], data=table, max_queries=max_queries, top_k=2, **settings)


class Wrapper:
    """Its `classes_` are codes, whatever it predicts."""

    def __init__(self, names=("declined", "approved"), cut_off=0.5, scores=lambda shares: shares):
        self.inner = LogisticRegression().fit(TABLE, LABELS)
        self.classes_ = self.inner.classes_
        self.names, self.cut_off, self.scores = np.array(names), cut_off, scores

    def predict(self, rows):
        return self.names[(self.inner.predict_proba(rows)[:, 1] > self.cut_off).astype(int)]

    def predict_proba(self, rows):
        return self.scores(self.inner.predict_proba(rows))


@pytest.mark.parametrize("names", [("declined", "approved"), (1, 2), (1, 0)])
# A cut-off near 0.5 may go unnoticed, and a tenth of the budget must then pay for a second try.
@pytest.mark.parametrize(("cut_off", "budget"), [(0.5, 400), (0.55, 800), (0.95, 400)])
def test_names_that_are_not_in_classes(flips_hold, names, cut_off, budget):
    model = Wrapper(names, cut_off)
    flips_hold(run(model, max_queries=budget), TABLE, model.predict)
    results = run(model, max_queries=budget, target_class=names[1])
    for result, label in zip(results, model.predict(TABLE), strict=False):
        assert result.status == ("already target" if label == names[1] else "ok")


def test_scores_still_guide_a_model_that_predicts_names():
    model = Wrapper()
    weights = model.inner.coef_[0] * 6 * TABLE.std(ddof=0)
    exact = np.abs(model.inner.decision_function(TABLE[:6])) / np.linalg.norm(weights)
    results = run(model, bounds=None, places=None)
    assert [each.nearest.distance for each in results] == pytest.approx(exact, rel=0.01)
    assert all(each.nearest.synergy is not None for each in results)


def test_a_target_may_be_a_rare_decision_that_is_no_class():
    class Referring(Wrapper):
        def predict(self, rows):
            return np.where(rows.c > 2, "refer", super().predict(rows))

    model = Referring()
    model.classes_ = model.names
    for result in run(model, target_class="refer"):
        assert (result.nearest.label, result.nearest.point["c"]) == ("refer", pytest.approx(2, 0.1))
    with pytest.raises(UserError, match=r"no class 'aproved'\. Did you mean 'approved'"):
        run(model, target_class="aproved")


@pytest.mark.parametrize(
    "scores",
    [
        np.log,
        lambda shares: 100 * shares,
        lambda shares: np.log(shares[:, 1] / shares[:, 0]),
        lambda shares: shares[:, ::-1],
        lambda shares: np.hstack([shares, shares]),
        lambda shares: shares * np.nan,
        lambda shares: 1 / 0,
    ],
)
def test_scores_that_are_no_probabilities_guide_or_are_ignored(flips_hold, scores):
    model = Wrapper((0, 1), scores=scores)
    flips_hold(run(model), TABLE, model.predict)


def raw_margins():
    xgboost = pytest.importorskip("xgboost")
    return xgboost.XGBClassifier(objective="binary:logitraw", n_estimators=5).fit(TABLE, LABELS)


def one_against_all():
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostClassifier(9, loss_function="MultiClassOneVsAll", **QUIET)
    return model.fit(TABLE, np.digitize(SCORE, [-1, 1]))


def ridge():
    return RidgeClassifier().fit(TABLE, LABELS)


@pytest.mark.parametrize(
    ("make", "refused", "message", "remedy"),
    [
        (raw_margins, {"threshold": 0.5}, "raw margins.*Remove it", {}),
        (lambda: Wrapper(scores=np.log), {"threshold": 0.5}, "Remove the threshold", {}),
        (one_against_all, {"threshold": 0.5, "positive_class": 1}, "one-against-all", {}),
        (ridge, {"target_min": 1}, r"Remove the range\.$", {}),
        (lambda: lambda t: t.a, {}, "no label.*--target-min", {"target_min": 2}),
        (lambda: lambda t: t.a, {"threshold": 0.5}, "give --target-min", {"target_min": 2}),
        (lambda: Wrapper().predict_proba, {}, "give a threshold", {"threshold": 0.5}),
    ],
)
def test_the_remedy_that_a_refusal_names_works(make, refused, message, remedy):
    model = make()
    with pytest.raises(UserError, match=message):
        run(model, **refused)
    assert {result.status for result in run(model, **remedy)} == {"ok"}


@pytest.mark.parametrize("settings", [{}, {"threshold": 0.5}])
@pytest.mark.filterwarnings("ignore:Cannot compute class")
def test_lightgbm_under_an_own_objective_is_sent_to_a_function(settings):
    def objective(labels, margins):
        return 1 / (1 + np.exp(-margins)) - labels, np.full(len(labels), 0.25)

    model = pytest.importorskip("lightgbm").LGBMClassifier(objective=objective, verbose=-1)
    with pytest.raises(UserError, match="Give a function that returns its labels"):
        run(model.fit(TABLE, LABELS), **settings)
    assert {result.status for result in run(lambda t: model.predict(t) > 0)} == {"ok"}


def test_a_classifier_that_predicts_fractions_is_refused():
    with pytest.raises(UserError, match=r"0\.25, which is no label\. Give a function"):
        run(Wrapper(names=(0.25, 0.25)))


@pytest.mark.parametrize("settings", [{}, {"threshold": 0.5}])
@pytest.mark.parametrize("place", ["m.cbm", "m.json", "booster.json", "m.joblib"])
@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_a_multi_label_model_is_refused_in_any_file(place, settings):
    targets = (TABLE > 0).to_numpy().astype(int)
    if place == "m.cbm":
        model = pytest.importorskip("catboost").CatBoostClassifier
        model(3, loss_function="MultiLogloss", **QUIET).fit(TABLE, targets).save_model(place)
    elif place == "m.joblib":
        joblib.dump(MLPClassifier(2, max_iter=2).fit(TABLE, targets), place)
    else:
        model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=2).fit(TABLE, targets)
        (model if place == "m.json" else model.get_booster()).save_model(place)
    with pytest.raises(UserError, match=r"multi-label.*Give a function"):
        run(place, **settings)


@pytest.mark.parametrize("kind", ["cbm", "json"])
def test_a_catboost_file_keeps_its_cut_off(flips_hold, kind):
    model = pytest.importorskip("catboost").CatBoostClassifier(20, **QUIET).fit(TABLE, LABELS)
    model.set_probability_threshold(0.8)
    model.save_model("model", kind)
    flips_hold(run("model"), TABLE, type(model)().load_model("model", kind).predict)


@pytest.mark.parametrize("place", ["m.joblib", "m.ubj"])
@pytest.mark.parametrize("first", [1, 40])
def test_codes_that_xgboost_was_told_of_reach_it_unchanged(flips_hold, place, first):
    xgboost = pytest.importorskip("xgboost")
    table = TABLE.assign(c=first + np.arange(400) % 6)
    model = xgboost.XGBClassifier(n_estimators=9, enable_categorical=True, feature_types=[*"qqc"])
    model.fit(table, table.a + 2 * (table.c % 2) > 1)
    model.save_model(place) if place == "m.ubj" else joblib.dump(model, place)
    assert flips_hold(run(place, table), table, model.predict).c.isin(table.c).all()


@pytest.mark.parametrize("values", [["west", "east", "north"], [700, 300, 500]])
def test_the_order_of_categories_that_xgboost_has_lost_is_not_guessed(dfest, write, values):
    xgboost = pytest.importorskip("xgboost")
    table = TABLE.assign(c=pd.Categorical.from_codes(np.arange(400) % 3, values))
    model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True)
    model.fit(table, table.c == values[0]).get_booster()[:5].save_model("m.json")
    table.to_csv("t.csv", index=False)
    flags = ["explain", "--model", "m.json", "--rows", "0-5", "--max-queries", 100, "--out", "out"]
    assert (
        "does not store the categories of 'c'" in dfest(*flags, "--data", "t.csv", status=2).stderr
    )
    table.to_pickle("t.pickle")
    write("t.py", "import pandas\ntable = pandas.read_pickle('t.pickle')\n")
    dfest(*flags, "--data", "t.py:table")
    assert pd.read_csv("out/rows.csv").label.tolist() == [1, 0, 0, 1, 0, 0]


def test_a_statsmodels_fit_gets_its_columns_by_name(flips_hold):
    api = pytest.importorskip("statsmodels.api")
    design = api.add_constant(TABLE)
    model = api.Logit(LABELS, design).fit(disp=0)
    shuffled = design[["c", "a", "const", "b"]].assign(unused=1.5)
    for given in (model, model.predict):
        results = run(given, shuffled, threshold=0.5)
        flips_hold(results, design, lambda t: (model.predict(t[design.columns]) >= 0.5) * 1)


def test_a_boosters_method_gets_its_columns_by_name(flips_hold):
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMClassifier(n_estimators=9, verbose=-1).fit(TABLE, LABELS)
    flips_hold(run(model.predict, TABLE[["c", "b", "a"]]), TABLE, model.predict)


@pytest.mark.parametrize("takes", ["array", "frame"])
def test_a_gap_in_whole_numbers_is_sent_as_nan(takes):
    table = TABLE.assign(c=pd.array(np.arange(400) % 50, "Int64")).mask(TABLE > 0.5)
    assert table.c[:6].isna().any()
    cells = table.to_numpy(float, na_value=np.nan)
    fitted = HistGradientBoostingClassifier(max_iter=9).fit(cells, LABELS)
    model = fitted if takes == "array" else lambda rows: fitted.predict(rows.to_numpy())
    assert [result.label for result in run(model, table)] == fitted.predict(cells[:6]).tolist()
