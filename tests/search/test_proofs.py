"""No proof is false: at special values, far away, behind bins, under rules, or when misread."""

from dataclasses import replace
from itertools import count, product

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, svm
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
)

from dfest_cli import UserError, explain
from dfest_cli.core.moves import Axis
from dfest_cli.models import inside, lightgbm_trees
from dfest_cli.search.exact import deadline, programme
from dfest_cli.search.exact.lattice import Lattice

pytestmark = pytest.mark.filterwarnings("ignore")
need = pytest.importorskip

rng = np.random.default_rng(0)
REALS = pd.DataFrame(rng.integers(-14, 15, (900, 2)) * 0.37, columns=["a", "b"])
REALS.loc[::9, "a"] = 0.0
AT_ZERO = REALS.a == 0
ABOVE = REALS.a + REALS.b + rng.normal(size=900) > 1
# Brute force can try every row that this table's columns allow.
GRID = pd.DataFrame(product(range(60), range(25), [0, 3, 9]), columns=["a", "b", "m"])
WHOLE = GRID.sample(1500, random_state=0)
GOOD = (np.sin(WHOLE.a / 9) + WHOLE.b / 12 + WHOLE.m / 9 + rng.normal(0, 0.3, 1500) > 2).astype(int)


def prove(model, rows, data, **settings):
    settings = {"places": None, "max_queries": 100, "top_k": 1} | settings
    return explain(model, rows, data=data, exact=True, **settings)


def nearest_on_grid(model, row, keeps=lambda grid, row: True):
    flips = GRID[(model.predict(GRID) != model.predict(row.to_frame().T)) & keeps(GRID, row)]
    return np.linalg.norm((flips - row) / GRID.std(ddof=0) / 6, axis=1).min(initial=np.inf)


def assert_equals_brute_force(model, keeps=lambda grid, row: True, **settings):
    results = prove(model, WHOLE[:5], GRID, **settings)
    for result, (_, row) in zip(results, WHOLE.iterrows(), strict=False):
        best = nearest_on_grid(model, row, keeps)
        assert result.proved
        assert best * 0.998 <= result.lower_bound <= best
        assert (result.nearest.distance if result.nearest else np.inf) == pytest.approx(best, 2e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: need("lightgbm").LGBMClassifier(n_estimators=20, verbose=-1),
        lambda: need("lightgbm").LGBMClassifier(n_estimators=20, verbose=-1, zero_as_missing=True),
        lambda: make_pipeline(SimpleImputer(missing_values=0, add_indicator=True), svm.LinearSVC()),
        lambda: make_pipeline(
            SimpleImputer(missing_values=0, strategy="constant", fill_value=99),
            RandomForestClassifier(5, max_features=None),
        ),
    ],
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_flip_at_exactly_zero_is_found(make, dtype):
    table = REALS.astype(dtype)
    model = make().fit(table, AT_ZERO)
    rows = table[table.a.abs() > 1][:3]
    for result, a in zip(prove(model, rows, table), rows.a, strict=True):
        assert (result.proved, result.nearest.point["a"]) == (True, 0)
        assert result.lower_bound == pytest.approx(abs(a) / 6 / REALS.a.std(ddof=0), rel=1e-4)


@pytest.mark.parametrize("scale", [1e-7, 1e-3, 1e5])
def test_a_flip_is_proved_however_far_or_near_it_is(scale):
    model = LogisticRegression().fit(REALS, ABOVE)
    exact = np.abs(model.decision_function(REALS[:3])) / np.linalg.norm(model.coef_) / scale
    results = prove(model, REALS[:3], REALS, scale=scale, bounds=None)
    assert [each.nearest.distance for each in results] == pytest.approx(exact, rel=1e-4)
    assert all(each.proved for each in results)


@pytest.mark.parametrize("last", [LogisticRegression(), RandomForestClassifier(5, max_depth=2)])
def test_none_exists_where_a_number_has_no_bound_but_cannot_help(last):
    model = last.fit(REALS[["a"]], REALS.a > 1)
    row = pd.DataFrame({"a": [2.5]})
    (up,) = prove(model, row, None, scale=1, constraints={"a": "up"})
    assert (up.status, up.proved) == ("none exists", True)
    (down,) = prove(model, row, None, scale=1e-5, constraints={"a": "down"})
    assert (down.status, down.proved) == ("ok", True)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("last", [LogisticRegression(), RandomForestClassifier(9, random_state=0)])
def test_a_proof_keeps_to_the_decimal_places_and_equals_brute_force(last, dtype):
    table = REALS.round(1).astype(dtype)
    model = last.fit(table, ABOVE)
    grid = pd.DataFrame(product(np.arange(-52, 53) / 10, repeat=2), columns=["a", "b"])
    labels = model.predict(grid.astype(dtype))
    for at, result in enumerate(prove(model, table[:6], table, places="data")):
        moves = (grid[labels != result.label] - table.iloc[at]) / (6 * table.std(ddof=0))
        assert result.proved
        assert result.nearest.distance == pytest.approx(np.hypot(moves.a, moves.b).min(), rel=1e-4)


@pytest.mark.parametrize("size", [1e11, 1e17])
def test_large_whole_numbers(size):
    table = REALS.assign(b=((REALS.b + 14) * size).astype("int64"))
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(table, ABOVE)
    exact = np.abs(model.decision_function(table[:4])) / np.linalg.norm(6 * model[-1].coef_)
    for result, best in zip(prove(model, table[:4], table, bounds=None), exact, strict=True):
        assert result.proved
        assert best * 0.999 < result.lower_bound < best


@pytest.mark.parametrize("last", [LogisticRegression(), RandomForestClassifier(3, random_state=0)])
def test_steps_that_float32_rounds(last):
    table = (REALS[["a"]] + 10_000).astype("float32")
    model = make_pipeline(StandardScaler(), last).fit(table, REALS.a > 0)
    rules = {"a": {"step": 0.3, "min": 9999.7, "max": 10_004}}
    results = prove(model, table[:12], table, constraints=rules)
    for result, own in zip(results, table.a.tolist(), strict=False):
        steps = pd.DataFrame({"a": own + 0.3 * np.arange(-40, 40)}).query("9999.7 <= a <= 10004")
        sent = steps.astype("float32").astype(float)
        flips = sent.a[model.predict(steps.astype("float32")) != result.label]
        best = (flips - own).abs().min() / 6 / table.a.astype(float).std(ddof=0)
        assert result.proved
        assert result.lower_bound < best == pytest.approx(result.nearest.distance)


def test_the_end_of_a_range_may_be_a_prediction_in_float32():
    model = need("xgboost").XGBRegressor(n_estimators=8, max_depth=2)
    model.fit(WHOLE, 500_000 + 30 * (WHOLE.a + WHOLE.b))
    values = model.predict(GRID)
    best = GRID[values == values.max()]
    for result in prove(model, WHOLE[:4], GRID, target_min=float(values.max())):
        moves = (best - result.origin.astype(float)) / GRID.std(ddof=0) / 6
        distance = np.linalg.norm(moves, axis=1).min()
        assert (result.proved, result.nearest.distance) == (True, pytest.approx(distance))


class Step(TransformerMixin, BaseEstimator):
    def __init__(self, change):
        self.change = change

    def fit(self, rows, labels):
        return self

    def transform(self, rows):
        return self.change(rows)


def by_hand(rows):
    """Points from a table, with a narrow bin between two that are alike."""
    points = pd.cut(rows.a, [-1, 10, 12, 30, 99], labels=[0, 2, 0, -1], ordered=False)
    return rows.assign(a=points.astype(float))


def of_feature_engine():
    bins = need("feature_engine.discretisation").EqualFrequencyDiscretiser(q=5, return_object=True)
    return [bins, need("feature_engine.encoding").MeanEncoder()]


BINS = {
    "one-hot bins": lambda: [KBinsDiscretizer(6)],
    "scaled, then bins": lambda: [StandardScaler(), KBinsDiscretizer(6, encode="ordinal")],
    "bins, then an encoder": lambda: [KBinsDiscretizer(6, encode="ordinal"), OneHotEncoder()],
    "one column in bins": lambda: [
        make_column_transformer((KBinsDiscretizer(8), ["a"]), remainder="passthrough")
    ],
    "binarizer": lambda: [MinMaxScaler(), Binarizer(threshold=0.4)],
    "own step": lambda: [Step(by_hand)],
    "own function": lambda: [FunctionTransformer(lambda rows: rows // 7)],
    "feature-engine": of_feature_engine,
    "optbinning": lambda: [need("optbinning").BinningProcess(list(GRID), special_codes=[7])],
}


@pytest.mark.parametrize("name", BINS)
def test_a_scorecard_equals_brute_force(name):
    assert_equals_brute_force(make_pipeline(*BINS[name](), LogisticRegression()).fit(WHOLE, GOOD))


def test_optbinnings_own_scorecard_equals_brute_force():
    bins = need("optbinning").BinningProcess(list(GRID))
    assert_equals_brute_force(
        need("optbinning").Scorecard(bins, LogisticRegression()).fit(WHOLE, GOOD)
    )


def test_a_real_number_crosses_the_edge_of_its_bin_and_no_more():
    bins = KBinsDiscretizer(4, strategy="uniform")
    model = make_pipeline(bins, LogisticRegression()).fit(REALS[["a"]], REALS.a > 2.6)
    (result,) = prove(model, pd.DataFrame({"a": [1.0]}), REALS[["a"]])
    assert result.proved
    assert result.nearest.point["a"] == pytest.approx(bins.bin_edges_[0][3], abs=1e-4)


def test_a_bin_that_no_row_of_the_data_is_in_is_still_found():
    narrow = Step(lambda rows: (rows > 1.23456) & (rows < 1.23457))
    model = make_pipeline(narrow, LogisticRegression(C=99))
    model.fit(pd.DataFrame({"a": [0, 1.234565]}), [0, 1])
    (result,) = prove(model, REALS[["a"]][:1], REALS[["a"]])
    assert result.proved
    assert 1.23456 < result.nearest.point["a"] < 1.23457


def test_a_sampler_is_skipped():
    steps = StandardScaler(), need("imblearn.over_sampling").SMOTE(random_state=0)
    model = need("imblearn.pipeline").make_pipeline(*steps, LogisticRegression())
    assert_equals_brute_force(model.fit(WHOLE, GOOD))


@pytest.mark.parametrize("last", [LogisticRegression(), RandomForestClassifier(5, random_state=0)])
@pytest.mark.parametrize(
    ("settings", "keeps"),
    [
        (
            {"require": ["a + 2 * b <= 55"]},
            lambda g, row: (g.a + 2 * g.b <= 55) | ((g.a == row.a) & (g.b == row.b)),
        ),
        (
            {"require": ["m == 0 or b < 9"]},
            lambda g, row: (g.m == 0) | (g.b < 9) | ((g.m == row.m) & (g.b == row.b)),
        ),
    ],
)
def test_a_rule_on_few_values_is_proved(last, settings, keeps):
    assert_equals_brute_force(last.fit(WHOLE, GOOD), keeps, **settings)


def test_a_special_code_within_the_range_is_stepped_over():
    table = pd.DataFrame({"a": range(100)})
    model = LogisticRegression().fit(table, table.a >= 50)
    (result,) = prove(model, table[40:41], table, constraints={"a": {"special": [50, 51]}})
    assert (result.proved, result.nearest.point["a"]) == (True, 52)


def test_a_rule_on_real_numbers_gives_a_true_bound_and_a_proof_where_it_does_not_bind():
    model = LogisticRegression().fit(REALS, ABOVE)
    row = pd.DataFrame({"a": [-2.0], "b": [-2.0]})
    (free,) = prove(model, row, REALS)
    (loose,) = prove(model, row, REALS, require=["a <= b + 4"])
    assert (loose.proved, loose.lower_bound) == (True, pytest.approx(free.lower_bound, rel=1e-4))
    (tight,) = prove(model, row, REALS, max_queries=None, require=["a <= b - 3"])
    assert (tight.proved, tight.lower_bound) == (False, pytest.approx(free.lower_bound, rel=1e-4))
    assert tight.nearest.point["a"] <= tight.nearest.point["b"] - 3


def behind(*steps):
    return make_pipeline(*steps, LogisticRegression())


def lightgbm(kind, **settings):
    return getattr(need("lightgbm"), f"LGBM{kind}")(n_estimators=3, verbose=-1, **settings)


def xgboost(kind, **settings):
    return getattr(need("xgboost"), f"XGB{kind}")(n_estimators=3, **settings)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (KernelRidge, "KernelRidge"),
        (lambda: svm.OneClassSVM(kernel="linear"), "OneClassSVM"),
        (svm.SVC, "SVC, unless its kernel is linear"),
        (linear_model.PoissonRegressor, "PoissonRegressor"),
        (lambda: lightgbm("Regressor", objective="binary"), "LGBMRegressor with .* binary"),
        (lambda: lightgbm("Regressor", objective="l1", reg_sqrt=True), "reg_sqrt"),
        (lambda: lightgbm("Classifier", objective="regression"), "LGBMClassifier with .* regr"),
        (lambda: lightgbm("Classifier", pred_early_stop=True), "pred_early_stop"),
        (lambda: xgboost("Regressor", objective="binary:logistic"), "XGBRegressor with .* binary"),
        (lambda: xgboost("Classifier", objective="reg:squarederror"), "XGBClassifier with .* reg"),
        (lambda: behind(MinMaxScaler(clip=True)), "clip=True"),
        (lambda: behind(StandardScaler(), SimpleImputer(missing_values=0)), "behind another step"),
        (lambda: behind(FunctionTransformer(np.tanh)), "the step FunctionTransformer"),
        (lambda: behind(Step(lambda rows: rows * 2)), "the step Step"),
        (lambda: behind(Step(lambda rows: (rows + 7).astype("float32"))), "the step Step"),
        (lambda: behind(Step(lambda rows: rows.clip(-2, 2))), "Step, which bends"),
        (lambda: behind(Step(lambda t: t.assign(a=t.a > t.b))), "Step, which makes a column from"),
        (lambda: behind(Step(lambda t: t > t.median())), "Step, which makes a column from"),
        (
            lambda: behind(Step(lambda t: t == REALS.a.quantile(0.2))),
            "Step, which treats single values",
        ),
    ],
)
def test_what_is_not_listed_is_refused_by_name(make, name):
    model = make().fit(REALS, ABOVE.astype(int))
    goal = {"target_min": 2} if "Regressor" in repr(model) or "Ridge" in name else {}
    with pytest.raises(UserError, match=f"The exact solver cannot read .*{name}"):
        prove(model, REALS[:1], REALS, **goal)


def test_sparse_weights_are_read():
    assert_equals_brute_force(LogisticRegression().fit(WHOLE, GOOD).sparsify())
    bins = KBinsDiscretizer(4)
    assert_equals_brute_force(make_pipeline(bins, svm.SVC(kernel="linear")).fit(WHOLE, GOOD))


def test_a_threshold_that_is_misread_by_a_hair_is_caught(monkeypatch):
    read = inside.read_inside

    def misread(model):
        right = read(model)
        return replace(right, scorer=replace(right.scorer, threshold=right.scorer.threshold + 1e-7))

    monkeypatch.setattr(inside, "read_inside", misread)
    model = RandomForestClassifier(3, random_state=0).fit(REALS, ABOVE)
    with pytest.raises(UserError, match="differ from the model's own"):
        prove(model, REALS[:1], REALS)


def test_a_link_that_is_overlooked_is_caught(monkeypatch):
    monkeypatch.setitem(lightgbm_trees._FOR_VALUES, "poisson", "value")
    model = lightgbm("Regressor", objective="poisson").fit(REALS, ABOVE * 5)
    with pytest.raises(UserError, match="predictions do not follow"):
        prove(model, REALS[:1], REALS, target_min=9)


@pytest.mark.parametrize("claim", [np.inf, 1e4])
def test_a_solvers_claim_that_a_flip_refutes_is_no_proof(monkeypatch, claim):
    monkeypatch.setattr(
        programme.Programme, "solve", lambda *_: programme.Solved(None, claim, True)
    )
    (result,) = prove(LogisticRegression().fit(REALS, ABOVE), REALS[:1], REALS)
    assert (result.status, result.proved, result.lower_bound) == ("ok", False, 0)


def test_a_programme_that_highs_rejects_is_not_taken_for_infeasible():
    faulty = programme.Programme()
    faulty.require(faulty.variables(2, cost=1, whole=True), [1e18, 1], least=1)
    assert faulty.solve(deadline.Deadline.after(9)).bound < np.inf
    infeasible = programme.Programme()
    infeasible.require(infeasible.variables(2, cost=1), [1, 1], least=3)
    assert infeasible.solve(deadline.Deadline.after(9)).bound == np.inf


def test_the_time_limit_covers_building_the_programme(monkeypatch):
    """Each look at this clock takes a second, and the trees have far more leaves than that."""
    ticks = count()
    monkeypatch.setattr(deadline, "monotonic", lambda: next(ticks))
    monkeypatch.setattr(programme.Programme, "solve", lambda *_: pytest.fail("it went on to solve"))
    model = RandomForestClassifier(40, random_state=0).fit(REALS, ABOVE)
    (result,) = prove(model, REALS[:1], REALS, exact_seconds=40)
    assert (result.status, result.proved, result.lower_bound) == ("ok", False, 0)
    assert next(ticks) == 41


@pytest.mark.parametrize("narrow", [None, np.float32, np.float16])
def test_neighbouring_places_are_neighbouring_floats(narrow):
    lattice, dtype = Lattice(Axis(0, 1.0, narrow=narrow)), narrow or np.float64
    values = np.array([-700.3, -1, -1e-3, 0.1, 2, 5000], dtype=dtype)
    places = lattice.at_or_above(values.astype(float))
    assert lattice.values(places).tolist() == values.tolist()
    assert lattice.values(places + 1).tolist() == np.nextafter(values, dtype(np.inf)).tolist()
    below, above = lattice.values(lattice.around([np.pi]))
    assert below <= np.pi <= above <= np.nextafter(dtype(below), dtype(9))
