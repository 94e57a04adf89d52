"""Unusual flips, `plausible`, and what a row with no flip says."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dfest_cli import UserError, explain


@pytest.fixture(scope="module")
def accounts():
    """A total is about months times the monthly charge, and only a line has a speed."""
    rng = np.random.default_rng(0)
    n = 2000
    table = pd.DataFrame({"months": rng.integers(1, 73, n), "monthly": rng.integers(20, 120, n)})
    table["total"] = (table.months * table.monthly * rng.lognormal(0, 0.04, n)).round(2)
    table["line"] = rng.choice(["none", "copper", "fibre"], n)
    table["television"] = np.where(table.line == "none", "no line", rng.choice(["on", "off"], n))
    table["speed"] = rng.integers(10, 500, n) * (table.line != "none")
    table["fees"] = rng.integers(0, 90, n)
    table["taxes"] = rng.integers(0, 90, n)
    table["extras"] = table.fees + table.taxes
    table.loc[rng.random(n) < 0.1, "fees"] = np.nan
    table.loc[[3, 4, 5], "extras"] = 170
    return table


@pytest.mark.parametrize(
    ("where", "model", "cause"),
    [
        ("months > 50", lambda t: t.months < 20, "does not go with"),
        ("taxes < 40 and fees > 0", lambda t: t.taxes > 50, "does not go with"),
        ("line == 'none'", lambda t: t.speed > 50, "speed is high for line none, as in no row"),
        ("line == 'none'", lambda t: t.television == "on", "line none goes with television on"),
    ],
)
def test_each_kind_of_relation_marks_the_flip_that_breaks_it(accounts, where, model, cause):
    rows = accounts[10:].query(where).head(3)
    for result in explain(model, rows, data=accounts, max_queries=1000):
        assert cause in result.simplest[0].unusual
        assert cause in str(result.simplest[0])
        assert cause in str(result)


def test_unrelated_columns_mark_nothing():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(800, 8)), columns=list("abcdefgh"))
    table["kind"] = rng.choice(list("xyz"), len(table))
    results = explain(lambda t: t.a * t.b > t.c + 3, table[:15], data=table, max_queries=300)
    assert {flip.unusual for result in results for flip in result.flips} == {""}


def test_what_is_unusual_in_the_row_is_not_held_against_its_flips(mortgages):
    table = mortgages.drop(columns="ltv")
    row = table[:1].assign(amount=450, price=300)
    result = explain(lambda t: (t.income > 190) | (t.amount < 400), row, data=table, options=2)[0]
    assert len(result.options) == 2
    assert {flip.unusual for flip in result.flips} == {""}


def test_an_audit_gives_the_share_and_every_file_has_the_cause(mortgages, tmp_path):
    table = mortgages.drop(columns="ltv")
    rows = table.query("amount < 300").head(12)
    results = explain(lambda t: t.amount >= 300, rows, data=table, max_queries=500, vary="amount")
    is_impossible = rows.price < 300
    assert 0 < is_impossible.sum() < 12
    assert results.segments().unusual_share[0] == pytest.approx(is_impossible.mean())
    assert list(results.to_frame().unusual != "") == list(is_impossible)
    points = results.points()
    assert list(points.dfest_unusual != "") == list(points.amount > points.price)
    assert "of the nearest flips are unusual" in str(results)
    assert "amount is above price" in results.report(tmp_path).read_text()


def test_without_data_nothing_is_judged(mortgages):
    row = mortgages[["income"]][:1]
    results = explain(lambda t: t.income > 250, row, scale=100)
    assert results[0].nearest.unusual is None
    assert np.isnan(results.segments().unusual_share[0])
    with pytest.raises(UserError, match="plausible: what is usual is learnt from a table"):
        explain(lambda t: t.income > 250, row, scale=100, plausible=True)


def test_plausible_moves_along_the_relations_that_it_was_not_told(mortgages, spy, points_of):
    table = mortgages[["amount", "price", "ltv", "income"]]
    model = spy(lambda t: t.amount > 400)
    rows = table.query("price < 350").head(4)
    results = explain(model, rows, data=table, plausible=True, max_queries=1500)
    points = points_of([flip for result in results for flip in result.flips])
    assert [result.status for result in results] == ["ok"] * 4
    assert (points.amount <= points.price).all()
    assert np.allclose(points.ltv, points.amount / points.price, rtol=1e-4)


def test_plausible_stays_clear_of_the_edge_of_a_loose_relation(accounts, points_of):
    table = accounts[["months", "monthly", "total"]]
    rows = table.query("months > 50").head(4)
    results = explain(lambda t: t.months < 20, rows, data=table, plausible=True, max_queries=1500)
    points = points_of([result.nearest for result in results])
    assert np.allclose(points.total, points.months * points.monthly, rtol=0.1)


@pytest.fixture(scope="module")
def scorer(mortgages):
    table = mortgages[["income", "years", "age"]]
    labels = np.where(table.income + 2 * table.years + 0.1 * table.age > 190, "yes", "no")
    return table, make_pipeline(StandardScaler(), LogisticRegression(C=0.05)).fit(table, labels)


def test_a_row_with_no_flip_has_its_best_score_and_the_constraint_in_its_way(scorer):
    table, model = scorer
    row = pd.DataFrame({"income": [100.0], "years": [5], "age": [40]})
    constraints = {"income": {"max_change": "20%"}, "years": {"max": 8}, "age": "fixed"}
    results = explain(model, row, data=table, constraints=constraints)
    result = results[0]
    best = model.predict_proba(row.assign(income=120, years=8))[0, 1]
    assert result.status == "none found"
    assert result.best_score == pytest.approx(best, rel=0.01)
    assert result.obstacle == "income may change by at most 20%"
    assert f"{result.best_score:.4g} for yes" in str(result)
    assert "at most 20%; without that, it flips" in str(result)
    assert results.to_frame().obstacle[0] == result.obstacle


@pytest.mark.parametrize(
    ("settings", "obstacle"),
    [
        ({"fixed": ["age", "income"]}, "income is fixed"),
        ({"constraints": {"years": "down", "age": "up"}}, "years may only go down"),
        ({"require": ["age >= old(age)", "income < 100"]}, "the rule `income < 100`"),
        ({"constraints": {"region": {"values": ["south"]}}}, "region may take only some values"),
        ({"categories": "fixed"}, "region is fixed"),
        ({"fixed": ["income", "region"]}, ""),
    ],
)
def test_the_obstacle_is_found_from_labels_alone(mortgages, settings, obstacle):
    row = mortgages.query("income < 80 and years < 5 and region == 'east'").head(1)

    def model(rows):
        return (rows.income > 150) & (rows.years > 10) & (rows.region == "north")

    result = explain(model, row, data=mortgages, max_queries=2000, **settings)[0]
    assert (result.status, result.obstacle, result.best_score) == ("none found", obstacle, None)


def test_a_model_may_fail_on_what_a_constraint_rules_out(mortgages):
    row = mortgages[:1]

    def model(rows):
        assert (rows.income == row.income.item()).all()
        return rows.income > 500

    result = explain(model, row, data=mortgages, fixed="income", max_queries=200)[0]
    assert (result.status, result.obstacle) == ("none found", "")


def test_the_data_s_range_is_named_without_a_query_outside_it(mortgages, spy):
    table = mortgages[["income", "years"]]
    model = spy(lambda t: 3 * t.income + t.years)
    result = explain(model, table[:1], data=table, target_min=900)[0]
    assert result.best_score == pytest.approx(3 * table.income.max() + table.years.max())
    assert result.obstacle == "income stays in the data's range"
    assert model.asked.income.max() <= table.income.max()
