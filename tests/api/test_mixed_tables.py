"""Categories, constraints and regression, against brute force and closed forms."""

import shutil
from decimal import Decimal
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from dfest_cli import UserError, explain

NORMAL = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))


def encoded(model):
    text = make_column_selector(dtype_exclude="number")
    encoder = OneHotEncoder(sparse_output=False)
    return make_pipeline(
        make_column_transformer((encoder, text), remainder=StandardScaler()), model
    )


def flips_of(result):
    return [result.nearest, *result.simplest, *result.interactions]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.booleans(), st.booleans(), st.integers(0, 190))
def test_saved_points_flip_and_keep_every_constraint(dfest, applicants, regression, trees, first):
    table, job = applicants.table, {"model": "m.joblib", "data": "t.csv", **applicants.settings}
    if regression:
        model = RandomForestRegressor(5, random_state=0) if trees else LinearRegression()
        job |= {"target_min": 1.5, "target_max": 2.5}
    else:
        model = RandomForestClassifier(5, random_state=0) if trees else LogisticRegression()
    model = encoded(model).fit(table, applicants.score if regression else applicants.score > 0)
    joblib.dump(model, "m.joblib")
    table.to_csv("t.csv", index=False)
    Path("job.yaml").write_text(yaml.safe_dump(job))
    shutil.rmtree("out", ignore_errors=True)
    flags = ["explain", "job.yaml", "--rows", f"{first}-{first + 5}", "--out", "out"]
    dfest(*flags, "--figures", 0, "--max-queries", 1500)
    assert "already done" in dfest(*flags, "--figures", 1, "--max-queries", 1500).stderr

    saved = pd.read_csv("out/points.csv", float_precision="round_trip")
    assert applicants.check(saved, saved.dfest_row) == pytest.approx(saved.dfest_distance)
    answers = model.predict(saved[table.columns])
    if regression:
        assert answers == pytest.approx(saved.dfest_to)
        assert saved.dfest_to.between(1.5, 2.5).all()
    else:
        assert (answers != model.predict(table.iloc[saved.dfest_row])).all()
    assert "special codes -7" in Path("out/report.html").read_text()


@given(st.integers(0, 10**6), st.lists(st.integers(2, 4), min_size=2, max_size=6))
@settings(max_examples=25)
def test_on_categories_alone_the_simplest_flip_equals_brute_force(seed, sizes):
    rng = np.random.default_rng(seed)
    codes = np.array(list(product(*map(range, sizes))))
    table = pd.DataFrame(np.array(list("abcd"))[codes]).rename(columns=str)
    labels = np.zeros(len(codes), dtype=bool)
    labels[rng.choice(np.arange(1, len(codes)), 2)] = True
    lookup = dict(zip(table.sum(axis=1), labels, strict=True))
    (result,) = explain(lambda t: t.sum(axis=1).map(lookup), table[:1], data=table)
    fewest = np.count_nonzero(codes[labels], axis=1).min()
    assert len(result.simplest[0].changes) == fewest
    assert result.nearest.distance == pytest.approx(fewest**0.5 / 3)


@pytest.mark.parametrize("model", [LogisticRegression(), HistGradientBoostingClassifier()])
def test_german_credit_flips_by_its_categories(german_credit, model):
    table, labels = german_credit
    fixed = ["credit_amount", "duration_in_month", "age_in_years"]
    results = explain(
        encoded(model).fit(table[20:], labels[20:]), table[:20], data=table, fixed=fixed
    )
    assert sum(result.status == "ok" for result in results) >= 19


def test_linear_regression_matches_its_closed_form():
    table = NORMAL * [1, 50, 0.01]
    model = LinearRegression().fit(table, NORMAL @ [3, -2, 1])
    results = explain(model, table[:10], data=table, bounds=None, target_min=12)
    exact = (12 - model.predict(table[:10])) / np.linalg.norm(model.coef_ * 6 * table.std(ddof=0))
    assert [result.nearest.distance for result in results] == pytest.approx(exact, rel=0.01)
    assert {flip.synergy for result in results for flip in flips_of(result)} == {0}
    assert "-> 12.0" in results[0].headline
    assert explain(model, table[:1], data=table, target_max=99)[0].status == "already target"


def test_synergy_is_interaction_and_no_bystander_is_named():
    row = NORMAL[:1] * 0

    def explained(margin):
        return explain(lambda t: expit(margin(t)), row, data=NORMAL, threshold=0.5)[0]

    additive = explained(lambda t: t.a + t.b**3 - 3)
    assert {flip.synergy for flip in flips_of(additive)} == {0}
    assert {change.feature for flip in flips_of(additive) for change in flip.changes} == {"a", "b"}
    flip = explained(lambda t: t.a + t.b + t.a * t.b - 3).nearest
    assert flip.synergy == pytest.approx(flip.point.a * flip.point.b / 3, abs=0.005)


def test_a_row_outside_its_range_moves_into_it():
    rules = {"a": {"min": 1, "max": 2}}
    (result,) = explain(lambda t: t.a > 0.5, NORMAL[:1] * 0, data=NORMAL, constraints=rules)
    assert str(result.nearest) == "a 0 -> 1"


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (lambda t: expit(t.a).round(), {"target_min": 1, "threshold": 0.5}, "Keep one"),
        (lambda t: expit(t.a), {}, "Give a threshold"),
        (lambda t: t.a * 9, {"threshold": 0.5}, "from 0 to 1"),
        (lambda t: expit(t.to_numpy()), {"threshold": 0.5}, "multi-label"),
        (OneVsRestClassifier(LogisticRegression()).fit(NORMAL, NORMAL > 0), {}, "multi-label"),
        (RandomForestClassifier(2).fit(NORMAL, NORMAL > 0), {"target_class": 1}, "multi-label"),
        (LinearRegression().fit(NORMAL, NORMAL.a), {}, "target_min"),
    ],
)
def test_answers_that_do_not_suit_the_goal_are_refused(model, settings, message):
    with pytest.raises(UserError, match=message):
        explain(model, NORMAL[:3], data=NORMAL, **settings)


@pytest.mark.parametrize(("other", "wanted"), [(-1, 1), ("a", "A"), ("<=50K", ">50K"), ("A-", "A")])
def test_class_names_match_exactly(other, wanted):
    model = LogisticRegression().fit(NORMAL, np.where(NORMAL.a > 0, wanted, other))
    for form in (model, lambda t: model.predict(t)):
        results = explain(form, NORMAL[:6], data=NORMAL, target_class=str(wanted), max_queries=400)
        assert [each.status == "ok" for each in results] == list(model.predict(NORMAL[:6]) == other)


def test_an_unknown_target_lists_the_classes_seen():
    def decide(rows):
        return np.where(rows.a > 1, "approved", "declined")

    (result,) = explain(decide, NORMAL[:1], data=NORMAL, target_class="aproved")
    assert "approved, declined" in result.reason
    assert explain(decide, NORMAL[:1], data=NORMAL, target_class="APPROVED")[0].status == "ok"


@pytest.mark.parametrize("library", ["arrow", "polars"])
def test_other_frames_keep_their_names_and_kind(applicants, library):
    table = applicants.table.astype({"housing": "category"}).assign(
        big=pd.array([2**60 + 1, None] * 100)
    )
    convert = pytest.importorskip("polars").from_pandas if library == "polars" else pa.table
    model = encoded(LogisticRegression()).fit(applicants.table, applicants.score > 0)
    other = convert(table[table.columns[::-1]])
    results = explain(model, other[:4], data=other, max_queries=300)
    assert [each.label for each in results] == list(model.predict(applicants.table[:4]))

    def native(rows):
        assert (type(rows), rows.schema) == (type(other), other.schema)
        assert pa.table(rows)["big"][0].as_py() == 2**60 + 1
        return np.array(pa.table(rows)["housing"].to_pylist()) == "own"

    (result,) = explain(native, other[:1], data=other)
    assert str(result.nearest).startswith("housing"), result


def test_a_function_gets_its_rows_own_index_if_it_can_bear_repeats():
    table = NORMAL.set_index(pd.date_range("2026-01-01", periods=200, freq="h", tz="Asia/Tokyo"))
    (result,) = explain(lambda t: t.a > t.index.hour / 4, table.iloc[4], data=table)
    assert result.nearest.point["a"] == pytest.approx(1, abs=0.02)
    (result,) = explain(lambda t: t[["a"]].join(t.b).a > 1, table.iloc[4], data=table)
    assert result.status == "ok"


@pytest.mark.parametrize(
    ("column", "cut", "rules", "reached"),
    [
        (pd.array(range(100), "int8"), 200, {"max": 365}, 201),
        (np.arange(100, dtype="uint8"), 200, {"max": 365}, 201),
        (np.arange(100) + 2**60 + 1, 2**60 + 50, {}, 2**60 + 51),
        ([Decimal(n) / 4 for n in range(100)], Decimal("0.5"), {}, Decimal("0.51")),
        (pd.array([*map(Decimal, range(100))], pd.ArrowDtype(pa.decimal128(5, 1))), 3, {}, 3.1),
        (pd.arrays.SparseArray(np.arange(100.0), fill_value=0), 7, {}, 8),
        (pd.array([*range(99), None], "Int64"), 7, {}, 8),
    ],
)
def test_every_dtype_keeps_its_values(column, cut, rules, reached):
    table = pd.DataFrame({("x", "max"): column, ("gap", ""): pd.array([None, 1] * 50, "Int64")})
    model, constraints = lambda t: t["x", "max"] > cut, {"x max": rules}
    (result,) = explain(model, table[:1], data=table, constraints=constraints)
    (change,) = result.nearest.changes
    assert (change.feature, change.before, str(change.after)) == (
        ("x", "max"),
        column[0],
        str(reached),
    )


def test_a_series_with_a_nullable_gap():
    table = NORMAL.assign(n=[None, *range(199)]).convert_dtypes()
    model = HistGradientBoostingClassifier(max_iter=5).fit(table, NORMAL.a > 0)
    series, frame = (explain(model, row, data=table)[0] for row in (table.iloc[0], table[:1]))
    assert (series.status, str(series)) == ("ok", str(frame))


def test_batch_size_caps_each_call_and_changes_no_result():
    sizes = []

    def spy(rows):
        sizes.append(len(rows))
        return rows.a > 1

    capped = explain(spy, NORMAL[:3], data=NORMAL, batch_size=17, max_queries=500)
    assert max(sizes) == 17
    assert str(capped) == str(explain(spy, NORMAL[:3], data=NORMAL, max_queries=500))
