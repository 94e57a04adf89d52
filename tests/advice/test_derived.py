"""`vary`, `derived`, `old` and the functions of a formula."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from dfest_cli import UserError, explain

DERIVED = {"ltv": "amount / price", "age": "old(age) + years - old(years)"}


def test_a_derived_column_follows_in_every_query_and_costs_nothing(mortgages, spy):
    model = spy(lambda rows: (rows.ltv < 0.5) & (rows.years >= 12))
    rows = mortgages.query("ltv > 0.7 and years < 8 and price > 200").head(3)
    results = explain(model, rows, data=mortgages, derived=DERIVED, vary=["amount", "years"])

    asked, own = model.asked, mortgages.loc[model.asked.index]
    assert np.array_equal(asked.ltv, asked.amount / asked.price)
    assert np.array_equal(asked.age - own.age, asked.years - own.years)
    assert asked[["price", "income", "region"]].equals(own[["price", "income", "region"]])
    for result, (_, row) in zip(results, rows.iterrows(), strict=True):
        flip = result.nearest
        assert {change.feature for change in flip.changes} == {"amount", "years"}
        assert {change.feature for change in flip.following} == {"ltv", "age"}
        assert flip.point["age"] == row.age + 12 - row.years
        moves = np.array([(row.price - 1) // 2 - row.amount, 12 - row.years])
        scales = 6 * mortgages[["amount", "years"]].std(ddof=0).to_numpy()
        assert flip.distance == pytest.approx(np.hypot(*(moves / scales)), rel=0.01)
        assert "following: " in str(result)
        assert set(result.held) == {"price", "income", "region"}


def test_a_chain_of_formulas_is_worked_out_in_order_and_keeps_each_column_s_places(spy):
    table = pd.DataFrame({"a": np.arange(1, 200)})
    table = table.assign(b=(table.a / 3).round(2), is_high=table.a > 150)
    table["c"] = np.sqrt(table.b).round(1)
    model = spy(lambda rows: (rows.c > 7) & rows.is_high)
    derived = {"c": "sqrt(b)", "is_high": "a > 150", "b": "a / 3"}
    point = explain(model, table[:1], data=table, derived=derived)[0].nearest.point
    assert point.to_dict() == {"a": 151, "b": 50.33, "is_high": True, "c": 7.1}
    assert np.array_equal(model.asked.b, (model.asked.a / 3).round(2))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("abs(a - 50)", lambda a: abs(a - 50)),
        ("log(a)", np.log),
        ("min(a, 70, 2 * a - 30)", lambda a: np.minimum(np.minimum(a, 70), 2 * a - 30)),
        ("MAX(a - 40, 0)", lambda a: np.maximum(a - 40, 0)),
        ("round(a / 7, 1)", lambda a: np.round(a / 7, 1)),
        ("round(a, -1) + round(a / 3)", lambda a: np.round(a, -1) + np.round(a / 3)),
    ],
)
def test_each_function_agrees_with_numpy(formula, expected, spy):
    table = pd.DataFrame({"a": np.arange(1, 100)}).assign(b=lambda rows: expected(rows.a))
    model = spy(lambda rows: rows.a > 80)
    explain(model, table[:1], data=table, derived={"b": formula})
    assert model.asked.a.nunique() == 99
    assert np.allclose(model.asked.b, expected(model.asked.a))


def test_no_query_divides_by_zero(spy):
    table = pd.DataFrame({"a": np.r_[-30:0, 1:30]}).assign(b=lambda rows: 7 / rows.a)
    model = spy(lambda rows: rows.a >= 0)
    assert explain(model, table[:1], data=table, derived={"b": "7 / a"})[0].nearest.point["a"] == 1
    assert np.isfinite(model.asked.b).all()


def test_a_gap_in_a_derived_column_stays_a_gap(mortgages):
    row = mortgages[:1].assign(ltv=np.nan)
    flip = explain(lambda t: t.amount > 500, row, data=mortgages, derived=DERIVED)[0].nearest
    assert np.isnan(flip.point["ltv"])


@pytest.mark.parametrize("price", [np.nan, -9])
def test_an_input_stays_where_another_is_a_gap_or_a_code(mortgages, price):
    settings = {"derived": DERIVED, "constraints": {"price": {"special": [-9]}}, "max_queries": 300}
    row = mortgages[:1].assign(price=price)
    result = explain(lambda t: (t.amount > 590) | (t.income > 199), row, data=mortgages, **settings)
    assert {change.feature for flip in result[0].flips for change in flip.changes} == {"income"}


def test_a_constraint_on_a_derived_column_bounds_its_inputs(mortgages):
    row = mortgages.query("age == 50 and years < 20").head(1)

    def result(most):
        constraints = {"age": {"max": most}}
        settings = {"derived": DERIVED, "vary": ["years"], "constraints": constraints}
        needed = row.years.item() + 10
        return explain(lambda t: t.years >= needed, row, data=mortgages, **settings)[0]

    assert result(60).nearest.point["age"] == 60
    assert (result(59).status, result(59).obstacle) == ("none found", "age has a max of 59")


def test_old_is_the_row_s_own_value_in_a_rule(mortgages):
    rules = ["income <= 1.5 * old(income)", "region == old(region) or old(region) == 'east'"]
    rows = mortgages.head(12)
    results = explain(
        lambda t: (t.income > 150) | (t.region == "north"), rows, data=mortgages, require=rules
    )
    for result, (_, row) in zip(results, rows.iterrows(), strict=True):
        if not result.label:
            assert (result.status == "ok") == (row.income > 100 or row.region == "east")


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        (
            {"ltv": "price / amount"},
            r"derived.ltv: `price / amount` gives .* for row 0 of the data",
        ),
        ({"ltv": "amount / price", "amount": "ltv * price"}, "follows itself: (ltv|amount) needs"),
        ({"age": "age + 1"}, "age needs age"),
        ({"ltw": "amount / price"}, "'ltw' is no feature.*ltv"),
        ({"ltv": "amount / cost"}, "derived.ltv: in `amount / cost`, 'cost' is no feature"),
        ({"region": "amount"}, "Only a number or a yes/no column"),
        ({"ltv": "__import__('os').getcwd()"}, "is not allowed"),
        ({"ltv": "exp(amount)"}, "is not allowed"),
        ({"ltv": "min(amount)"}, "two values or more"),
        ({"ltv": "round(amount, price)"}, "its decimal places"),
        ({"ltv": "old(ltv)"}, "no column is named outside old"),
        ({"ltv": 3}, "needs a formula"),
    ],
)
def test_a_wrong_formula_is_refused_with_its_place(mortgages, derived, message):
    with pytest.raises(UserError, match=message):
        explain(lambda t: t.ltv > 0.5, mortgages[:1], data=mortgages, derived=derived)


def test_one_row_that_disagrees_is_named(mortgages):
    table = mortgages.copy()
    table.loc[700, "ltv"] += 0.01
    with pytest.raises(UserError, match=r"row 700 of the data.* in 1 of 1,500 rows"):
        explain(lambda t: t.ltv > 0.5, table[:1], data=table, derived=DERIVED)


def test_exact_refuses_a_column_that_follows_a_moving_one(mortgages):
    table = mortgages.drop(columns="region")
    model = LogisticRegression(max_iter=2000).fit(table, table.income > 100)
    with pytest.raises(UserError, match=r"derived\.\w+: the exact solver cannot read"):
        explain(model, table[:1], data=table, derived=DERIVED, exact=True)
    assert explain(model, table[:1], data=table, derived=DERIVED, exact=True, vary="income")[
        0
    ].proved


def test_vary_takes_a_group_by_its_name_and_refuses_an_unknown_one(mortgages):
    table = pd.get_dummies(mortgages[["income", "region"]])
    row = table[table.region_east].head(1)
    flip = explain(lambda t: t.region_north, row, data=table, vary=["region"])[0].nearest
    assert str(flip) == "region east -> north"
    assert explain(lambda t: t.region_north, row, data=table, vary="income")[0].nearest is None
    with pytest.raises(UserError, match=r"vary\.incom: 'incom' is no feature"):
        explain(lambda t: t.region_north, row, data=table, vary=["incom"])


def test_the_files_have_what_follows_and_a_resume_reuses_them(mortgages, dfest):
    table = mortgages.drop(columns="region")
    model = HistGradientBoostingClassifier(max_iter=20).fit(table, table.ltv > 0.6)
    joblib.dump(model, "model.joblib")
    table.to_csv("loans.csv", index=False)
    flags = ["--model", "model.joblib", "--data", "loans.csv", "--rows", "0-1", "--out", "out"]
    flags += ["--vary", "amount,income", "--derived", "ltv=amount / price", "--options", 2]
    first = dfest("explain", *flags, "--jobs", 2).stdout
    assert "(following: ltv" in first

    points = pd.read_csv("out/points.csv")
    assert "option" in set(points.dfest_kind)
    assert np.allclose(points.ltv, points.amount / points.price)
    assert (points.dfest_changes == 1).all()
    assert (model.predict(points[table.columns]) == points.dfest_to).all()
    again = dfest("explain", *flags)
    assert "has changed" not in again.output
    assert first.split("2 rows")[0] == again.stdout.split("2 rows")[0]
